"""Check that `np.log(a + b)` allocates no full-length temporary: `python -m bench.memory`.

Each case runs in a fresh process, so that the peak of its resident memory is the case's own.
"""

import argparse
import math
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.worker import status_bytes

# How many full-length columns each result needs. A temporary would add one more.
RESULT_COLUMNS = {"np.log(a + b)": 1, "np.log(a + b).sum()": 0}
# Room for blocks, thread stacks and code, as a share of one column.
SLACK = 0.25
MIN_ROWS = 10_000_000


@dataclass
class Usage:
    """Growth in bytes over what the inputs take."""

    resident: int
    pool: int | None
    is_right: bool


def _measure(engine: str, case: str, rows: int) -> Usage:
    random = np.random.default_rng(0)
    left, right = random.uniform(1, 2, rows), random.uniform(1, 2, rows)
    # A copy here would raise the peak before the measurement starts.
    a, b = pd.Series(left, copy=False), pd.Series(right, copy=False)
    if engine == "nock":
        import nock

        nock.install()
        nock.options.on_fallback = "raise"
        pool_before = nock.memory().current
    resident_before = status_bytes("VmRSS")

    logs = np.log(a + b)
    result = np.asarray(logs) if RESULT_COLUMNS[case] else logs.sum()

    resident = status_bytes("VmHWM") - resident_before
    pool = nock.memory().peak - pool_before if engine == "nock" else None
    expected = np.log(left + right)
    if RESULT_COLUMNS[case]:
        is_right = result.shape == expected.shape and np.allclose(result, expected, rtol=1e-9, atol=0)
    else:
        is_right = math.isclose(result, expected.sum(), rel_tol=1e-9)
    return Usage(resident, pool, bool(is_right))


def _in_fresh_process(engine: str, case: str, rows: int) -> Usage:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, engine, case, rows).result()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.memory", description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000, help="default: 50 million")
    rows = parser.parse_args().rows
    if rows < MIN_ROWS:
        parser.error(f"--rows must be at least {MIN_ROWS}, or fixed costs would look like a temporary")

    column = rows * 8
    print(f"{rows:,} rows of float64: one column is {column / 1e6:.0f} MB. Peak growth in MB:\n")
    print(f"{'':22}{'result':>8}{'pandas RSS':>12}{'nock RSS':>10}{'nock pool':>11}")
    failed = False
    for case, columns in RESULT_COLUMNS.items():
        theirs, ours = (_in_fresh_process(engine, case, rows) for engine in ("pandas", "nock"))
        assert ours.pool is not None
        is_lean = max(ours.resident, ours.pool) < (columns + SLACK) * column
        verdict = "no full-length temporary" if is_lean else "MISSED: too much memory"
        if not ours.is_right:
            verdict = "WRONG ANSWER"
        print(
            f"{case:22}{columns * column / 1e6:8.0f}{theirs.resident / 1e6:12.0f}"
            f"{ours.resident / 1e6:10.0f}{ours.pool / 1e6:11.0f}  {verdict}"
        )
        failed |= not (is_lean and ours.is_right)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
