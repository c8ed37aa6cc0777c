"""Times whole runs of the `nock` program, from its start to its exit.

python -m bench.cli [--program PATH] [--rows 1000000]
"""

from __future__ import annotations

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.arguments import positive
from bench.datasets import write_spreadsheet

COUNT_TARGET_SECONDS = 0.020


def report(program: str, words: list[str], folder: str, last_line: str, runs: int) -> float:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        printed = subprocess.run(
            [program, *words, "-q"], cwd=folder, stdout=subprocess.PIPE, check=True
        ).stdout
        seconds.append(time.perf_counter() - start)
        if not printed.decode().endswith(last_line):
            raise SystemExit(f"nock {' '.join(words)} prints {printed[-200:]!r}, not {last_line!r}")
    median = statistics.median(seconds)
    print(f"{' '.join(words):<48}{median * 1000:8.1f} ms")
    return median


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="nock", help="default: the one on the path")
    parser.add_argument("--rows", type=positive, default=1_000_000)
    arguments = parser.parse_args()
    found = shutil.which(arguments.program) or parser.error(f"there is no program {arguments.program}")
    program, rows = str(Path(found).absolute()), arguments.rows
    print("Median of several runs, wall time.")
    with tempfile.TemporaryDirectory() as folder:
        write_spreadsheet(Path(folder, "x.csv"), rows)
        report(program, ["convert", "x.csv", "x.parquet"], folder, "", 3)
        for name in ("x.csv", "x.parquet"):
            report(
                program, ["head", "-n", "2", name], folder, "1,0.25,2020-01-02,a remark of some length\n", 11
            )
        count = report(program, ["sql", "select count(*) from 'x.parquet'"], folder, f"\n{rows}\n", 41)
    is_met = count < COUNT_TARGET_SECONDS
    print(f"The count {'meets' if is_met else 'MISSES'} its target of {COUNT_TARGET_SECONDS * 1000:.0f} ms.")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
