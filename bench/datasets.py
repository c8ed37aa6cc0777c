"""Times a folder of many small Parquet files, and `nock.open` on a CSV as a European spreadsheet saves it.

python -m bench.datasets [--files 10000] [--rows 1000000]
"""

from __future__ import annotations

import argparse
import logging
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import nock
import nock.pandas as pd

_PARTITIONS = 100
_ROWS_PER_FILE = 100


def report(name: str, work: Callable[[], object], expected: object, runs: int = 2) -> None:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - start)
        if answer != expected:
            raise SystemExit(f"{name} gives {answer}, not {expected}")
    print(f"{name:<32}{min(seconds):8.3f} s")


def many_files(folder: Path, count: int) -> None:
    contents = pd.DataFrame({f"c{place}": np.arange(_ROWS_PER_FILE) for place in range(8)}).to_parquet()
    for number in range(count):
        partition = folder / f"k={number % _PARTITIONS}"
        partition.mkdir(parents=True, exist_ok=True)
        (partition / f"{number}.parquet").write_bytes(contents)
    total = count * sum(range(_ROWS_PER_FILE))
    report("folder, nock.open", lambda: nock.open(folder)["c1"].sum(), total)
    report("folder, read_parquet", lambda: pd.read_parquet(folder)["c1"].sum(), total)
    report("folder, Polars", lambda: pl.scan_parquet(folder).select("c1").sum().collect().item(), total)
    report("folder, DuckDB", lambda: duckdb.read_parquet(f"{folder}/*/*").sum("c1").fetchall(), [(total,)])


def write_spreadsheet(path: Path, rows: int) -> None:
    numbers = np.arange(rows)
    days = np.datetime64("2020-01-01", "us") + (numbers % 2000).astype("m8[D]")
    table = pd.DataFrame({"n": numbers, "price": numbers / 4, "day": days, "note": "a remark of some length"})
    table.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y", index=False)


def spreadsheet(path: Path, rows: int) -> None:
    write_spreadsheet(path, rows)
    total = rows * (rows - 1) / 8
    report("CSV, first nock.open", lambda: nock.open(path)["price"].sum(), total, runs=1)
    report("CSV, nock.open again", lambda: nock.open(path)["price"].sum(), total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    logging.getLogger("nock.open").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        nock.options.cache_dir = scratch
        many_files(Path(scratch, "many"), arguments.files)
        spreadsheet(Path(scratch, "sheet.csv"), arguments.rows)


if __name__ == "__main__":
    main()
