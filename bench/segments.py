"""Times the query of examples/customer_segments.py in SQL and in pandas' spelling, both under nock.

python -m bench.segments [--rows 10000000]
"""

import argparse
import math
import runpy
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import nock
from bench.arguments import add_timing_options, describe, positive
from bench.report import SpeedReport, Times
from bench.tpch.engines import force
from bench.worker import time_runs

EXAMPLE = Path(__file__).parents[1] / "examples" / "customer_segments.py"


def in_pandas(sales: pd.DataFrame, items: pd.DataFrame, classes: int) -> pd.DataFrame:
    rows = sales.merge(items, on="item_id")
    rows = rows[(rows["category"] == "Books") & rows["customer_id"].notna()]
    is_of_class = {f"class_{number}": rows["class_id"] == number for number in range(1, classes + 1)}
    counts = (
        rows.assign(**is_of_class)
        .groupby("customer_id")
        .agg(bought=("item_id", "count"), **{name: (name, "sum") for name in is_of_class})
    )
    return counts[counts["bought"] > 5].drop(columns="bought").reset_index()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=positive, default=10_000_000)
    add_timing_options(parser, repeats=9)
    args = parser.parse_args()
    example = runpy.run_path(str(EXAMPLE))
    tables = example["invent_tables"](args.rows)
    expected = in_pandas(**tables, classes=example["CLASSES"])
    nock.install()
    nock.options.threads, nock.options.on_fallback = args.threads, "raise"
    runs: dict[str, Callable[[], pd.DataFrame]] = {
        "nock": lambda: force(in_pandas(**tables, classes=example["CLASSES"])),
        "nock-sql": lambda: force(nock.sql(example["QUERY"], **tables)),
    }
    facts = describe(list(runs), args.threads, args)
    best = dict.fromkeys(runs, math.inf)
    for _ in range(args.repeats):  # in turns, so that a drift in the machine's speed meets both
        for engine, run in runs.items():
            best[engine] = min(best[engine], time_runs([run], 1, args.clock).seconds)
    answers = [run() for run in runs.values()]
    nock.uninstall()
    for answer in answers:
        pd.testing.assert_frame_equal(answer, expected, check_dtype=False)
    times: Times = {**best}
    report = SpeedReport(list(runs))
    report.add("segments", times)
    report.finish(args.clock == "wall")
    if args.record:
        report.record(args.record, **facts)
    return 0


if __name__ == "__main__":
    sys.exit(main())
