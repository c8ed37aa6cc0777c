"""Checks that Ctrl-C is heard within 100 ms in every operator, and that many queries leave nothing behind.

python -m bench.endurance [interrupts | queries] [--rows 10000000] [--queries 10000]
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import itertools
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import nock
import nock.pandas as pd
from bench.arguments import positive
from bench.worker import status_bytes

INTERRUPT_TARGET_SECONDS = 0.1
RESIDENT_TARGET_BYTES = 8 << 20

# Of a frame, and the stem of its files.
OPERATORS: dict[str, Callable[[Any, str], Any]] = {
    "arithmetic": lambda df, _: np.sin(df.v) * df.k,
    "filter": lambda df, _: df[df.v > 0.5],
    "strings": lambda df, _: df.s.str.replace(r"\d+", "-", regex=True),
    "explode": lambda df, _: df.s.str.split("1").explode(),
    "join": lambda df, _: df[["k", "v"]].merge(df[["k", "n"]], on="k", how="outer"),
    "join on strings": lambda df, _: df[["s"]].merge(df[["s", "n"]].drop_duplicates("s"), on="s"),
    "group": lambda df, _: df.groupby("k").v.agg(["sum", "min"]),
    "group by strings": lambda df, _: df.groupby("s", sort=False).v.sum(),
    "group medians": lambda df, _: df.groupby(df.k % 3).v.agg(["median", "nunique", "std"]),
    "reductions": lambda df, _: (df.v.median(), df.s.nunique(), df.v.quantile([0.1, 0.9])),
    "products": lambda df, _: (df.v + 0.5).groupby(df.k % 2).prod(),
    "string_agg": lambda df, _: nock.sql("select string_agg(left(s, 1)) from df group by k % 2", df=df),
    "labels": lambda df, _: df.groupby([df.k % 5, df.k // 7]).v.sum(),
    "distinct": lambda df, _: df.drop_duplicates(["k", "s"]),
    "sort": lambda df, _: df.sort_values("v"),
    "sort strings": lambda df, _: df.sort_values(["s", "k"]),
    "rank": lambda df, _: df.v.rank(),
    "running totals": lambda df, _: df.assign(v=df.v.cumsum(), n=df.groupby("k").n.cumsum()),
    "rolling": lambda df, _: df.v.rolling(100).median(),
    "rolling in groups": lambda df, _: df.groupby(df.k % 5).v.rolling(10).mean(),
    "decaying": lambda df, _: df.v.ewm(span=9).std(),
    "concat": lambda df, _: pd.concat([df, df]),
    "write Parquet": lambda df, stem: df.to_parquet(f"{stem}.parquet"),
    "read Parquet": lambda _, stem: pd.read_parquet(f"{stem}.parquet"),
    "write CSV": lambda df, stem: df.to_csv(f"{stem}.csv", index=False),
    "read CSV": lambda _, stem: pd.read_csv(f"{stem}.csv"),
    "write gzip": lambda df, stem: df[["n"]].to_csv(f"{stem}.csv.gz", index=False),
    "read gzip": lambda _, stem: pd.read_csv(f"{stem}.csv.gz"),
    "write JSON": lambda df, stem: df.to_json(f"{stem}.json", orient="records", lines=True),
    "read JSON": lambda _, stem: pd.read_json(f"{stem}.json", lines=True),
}


def _table(rows: int) -> Any:
    random = np.random.default_rng(0)
    df = pd.DataFrame(
        {"n": np.arange(rows), "k": random.integers(0, rows, rows) * 7, "v": random.random(rows)}
    )
    return nock.collect(df.assign(s=df.k.astype(str) + " and some words"))


def _finish(result: object) -> None:
    if isinstance(result, pd.DataFrame | pd.Series):
        nock.collect(result)


def _longest_deafness(work: Callable[[], object]) -> float:
    """A signal is always pending, so its handler runs whenever Ctrl-C's could. In the thread's CPU time."""
    heard = [time.thread_time()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.thread_time()))
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    try:
        _finish(work())
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_IGN)  # the last may still be on its way
    return max(later - earlier for earlier, later in itertools.pairwise([*heard, time.thread_time()]))


def interrupts(rows: int, chosen: str, stem: str) -> bool:
    """On one thread, which then does every task."""
    df = _table(rows)
    nock.options.threads = 1
    print(f"The longest time for which Ctrl-C would go unheard, on {rows:,} rows:")
    longest = 0.0
    for name, operator in OPERATORS.items():
        if any(word in name for word in chosen.split(",")):
            seconds = _longest_deafness(lambda: operator(df, stem))  # noqa: B023
            print(f"  {name:<20}{seconds * 1000:7.0f} ms", flush=True)
            longest = max(longest, seconds)
    return longest < INTERRUPT_TARGET_SECONDS


def _usage() -> list[int]:
    gc.collect()
    counts = [len(os.listdir(f"/proc/self/{name}")) for name in ("fd", "task")]
    return [status_bytes("VmRSS"), nock.memory().current, *counts]


def queries(count: int, stem: str) -> bool:
    """Every operator in turn, with SQL, `nock.open` and a query that fails."""
    df = _table(1000)
    kinds = [
        *OPERATORS.values(),
        lambda df, _: nock.sql("select k % 7, count(*) from df group by 1", df=df),
        lambda _, stem: nock.open(f"{stem}.csv", cache=False),
        lambda df, _: (df.v / 0).astype(int),
    ]
    usages = []
    for share in (count // 10, count):
        for kind in itertools.islice(itertools.cycle(kinds), share):
            with contextlib.suppress(ValueError) if kind is kinds[-1] else contextlib.nullcontext():
                _finish(kind(df, stem))
        usages.append(_usage())
    resident, *exact = (after - before for before, after in zip(*usages, strict=True))
    print(
        f"Growth over {count:,} queries, after a warm-up: resident memory {resident / 2**20:+.1f} MiB, ",
        end="",
    )
    print("the engine's memory {:+} bytes, descriptors {:+}, threads {:+}".format(*exact))
    return resident < RESIDENT_TARGET_BYTES and max(exact) <= 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["interrupts", "queries"], help="default: both")
    parser.add_argument("--rows", type=positive, default=10_000_000)
    parser.add_argument("--queries", type=positive, default=10_000)
    parser.add_argument("-c", "--cases", default="", help="the operators that have one of these words")
    arguments = parser.parse_args()
    nock.options.min_rows, nock.options.on_fallback, nock.options.progress = 0, "raise", False
    with tempfile.TemporaryDirectory() as folder:
        stem = str(Path(folder, "table"))
        is_met = arguments.part == "interrupts" or queries(arguments.queries, stem)
        is_met &= arguments.part == "queries" or interrupts(arguments.rows, arguments.cases, stem)
    print("The targets are met." if is_met else "A target is MISSED.")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
