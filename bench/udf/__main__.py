"""Times `apply` under nock, against hand-written Polars and against pandas. See docs/udf.md."""

import argparse
import functools
import os
import sys
from typing import Any

import numpy as np
import pandas as pd

import nock
from bench.arguments import add_timing_options, describe, positive
from bench.udf.calls import FEW_ROWS, applied, compiled_afresh, in_fresh_processes
from bench.worker import time_runs

ROWS_TARGET = 200  # times pandas' speed
COMPILING_TARGET = 5e-3


def agree(ours: pd.Series, theirs: Any) -> bool:
    if ours.dtype.kind == "f":
        return bool(np.allclose(ours, theirs.to_numpy(), rtol=1e-12, atol=0))
    return bool((ours.array == pd.array(theirs.to_arrow(), ours.dtype)).all())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=positive, default=10**7)
    parser.add_argument("--pandas-rows", type=positive, default=50_000, help="pandas' time is scaled up")
    parser.add_argument("-c", "--cases", default="", help="those whose names contain one of these, by commas")
    add_timing_options(parser, repeats=3)
    args = parser.parse_args()
    os.environ["POLARS_MAX_THREADS"] = str(args.threads)
    import polars as pl

    from bench.udf.cases import CASES, table

    describe(["nock", "polars"], args.threads, args)
    frame = table(args.rows)
    head, few, peer = (
        frame.head(args.pandas_rows).copy(),
        frame.head(FEW_ROWS).copy(),
        pl.from_pandas(frame).lazy(),
    )
    nock.options.threads, nock.options.on_fallback, nock.options.min_rows = args.threads, "raise", 0

    def timed(run: Any, repeats: int = args.repeats) -> tuple[float, Any]:
        outcome = time_runs([run], repeats, args.clock, only_last=True)
        return outcome.seconds, outcome.answers[0]

    print("| Function | nock, ms | Polars, ms | × Polars | × pandas | Compiling, ms | First call, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    misses = []
    for name, case in CASES.items():
        if not any(part in name for part in args.cases.split(",")):
            continue
        some, whole, tiny = (part[case.columns] for part in (head, frame, few))
        in_pandas, expected = timed(functools.partial(applied, some, case.function), 1)
        nock.install()
        ours, answer = timed(functools.partial(applied, whole, case.function))
        compiling, _ = timed(functools.partial(compiled_afresh, tiny, case.function, [10**6]))
        nock.uninstall()
        # Polars has two engines, and the better one counts.
        query = peer.select(case.by_hand)
        engines = [timed(functools.partial(query.collect, engine=one)) for one in ("in-memory", "streaming")]
        theirs, by_hand = min(engines, key=lambda pair: pair[0])
        pd.testing.assert_series_equal(answer.head(len(head)), expected, rtol=1e-12, atol=0)
        if not agree(answer, by_hand.to_series()):
            raise SystemExit(f"{name}: nock and Polars disagree")
        speedup = in_pandas * len(frame) / len(head) / ours
        times = f"{ours * 1e3:.0f} | {theirs * 1e3:.0f} | {theirs / ours:.2f}"
        first = in_fresh_processes(name, args.threads)
        print(f"| {name} | {times} | {speedup:.0f} | {compiling * 1e3:.1f} | {first * 1e3:.1f} |", flush=True)
        if (
            ours > theirs
            or max(compiling, first) > COMPILING_TARGET
            or (type(case.columns) is list and speedup < ROWS_TARGET)
        ):
            misses.append(name)
    print(f"\nBelow a target: {', '.join(misses)}" if misses else "\nEvery target is met.")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
