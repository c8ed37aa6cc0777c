"""Check time, answers and resident memory under a memory limit: TPC-H, and jobs larger than the limit."""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from bench.arguments import add_timing_options, describe, positive
from bench.limit import large, runs
from bench.report import Report, Times, verdict
from bench.tpch import data
from bench.tpch.answers import assert_right
from bench.tpch.engines import Job
from bench.tpch.spellings import SPELLINGS
from bench.tpch.tables import QUERIES, Tables
from bench.worker import Worker

# What the interpreter, its libraries and the allocator may add to the limit.
RESIDENT_SLACK = 300e6
MOST_SLOWDOWN = 2.0


class LimitReport(Report):
    def __init__(self) -> None:
        ratios = {"vs no limit": (["no limit"], "nock"), "vs duckdb": (["duckdb"], "nock")}
        super().__init__(["nock", "no limit", "duckdb"], dict(ratios))

    def _verdicts(self) -> list[str]:
        verdicts = []
        for name, target in (("vs no limit", 1 / MOST_SLOWDOWN), ("vs duckdb", 1.0)):
            ratios = [self._ratio(name, row) for row in self._rows.values()]
            least = None if None in ratios else min(filter(None, ratios))
            verdicts.append(verdict(f"The least speed of a query {name}", least, target))
        return verdicts


def _is_within(limit: int, peak: int) -> bool:
    return peak < limit + RESIDENT_SLACK


def _tpch(args: argparse.Namespace, tables: Tables, limit: int) -> list[str]:
    failures = []
    peaks: dict[str, int] = {}
    describe(["nock", "duckdb"], args.threads, args)
    report = LimitReport()
    columns = {"nock": ("nock", limit), "no limit": ("nock", None), "duckdb": ("duckdb", limit)}
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(closing(Worker(columns[name][0], args.threads))) for name in columns
        }
        for query in args.queries:
            job = Job(tables, SPELLINGS["naive"], query, args.repeats, args.clock)
            times: Times = dict.fromkeys(columns)
            for name, worker in workers.items():
                outcome = worker.run((columns[name][1], job), runs.run_query)
                peaks[name] = max(peaks.get(name, 0), outcome.peak_bytes)
                try:
                    assert_right(outcome, worker.engine, job, args.threads)
                    times[name] = outcome.seconds
                except AssertionError as failure:
                    failures.append(f"q{query} on {name}: {failure}")
            report.add(f"q{query}", times)
    report.finish(args.scale == 10 and len(args.queries) == len(QUERIES) and args.clock == "wall")
    print("Peak resident memory, MB:", ", ".join(f"{name} {peak / 1e6:.0f}" for name, peak in peaks.items()))
    return failures + ([] if _is_within(limit, peaks["nock"]) else ["nock exceeded the limit"])


def _large(args: argparse.Namespace, tables: Tables, limit: int, name: str) -> list[str]:
    source = tables.path("lineitem")
    with tempfile.TemporaryDirectory() as folder, closing(Worker("nock", args.threads)) as worker:
        target = os.path.join(folder, "result.parquet")
        outcome = worker.run((limit, name, source, target, args.clock), runs.run_large)
        if outcome.error is not None:
            return [f"{name}: {outcome.error}"]
        print(
            f"{name:9}{outcome.seconds:7.1f} s, peak resident {outcome.peak_bytes / 1e6:.0f} MB, "
            f"spilled {outcome.answers[0] / 1e9:.1f} GB, wrote {os.path.getsize(target) / 1e9:.1f} GB",
            flush=True,
        )
        try:
            large.check(large.CASES[name], source, target)
        except AssertionError as failure:
            return [f"{name}: {failure}"]
    return [] if _is_within(limit, outcome.peak_bytes) else [f"{name}: nock exceeded the limit"]


def main() -> int:
    suites = ["tpch", *large.CASES]
    parser = argparse.ArgumentParser(prog="python -m bench.limit", description=__doc__)
    add = parser.add_argument
    add("-c", "--cases", nargs="+", choices=suites, default=suites, help="default: all")
    add("-q", "--queries", nargs="+", type=int, choices=QUERIES, default=QUERIES, metavar="N")
    add("--limit", type=positive, default=1024, help="in MiB (default: 1024)")
    add("--scale", type=data.scale_factor, default=10.0, help="scale factor (default: 10)")
    add("--data", type=Path, default=data.DEFAULT_ROOT, help="where sf<scale>/ is, or is made")
    add_timing_options(parser, repeats=1)
    args = parser.parse_args()
    tables = Tables(data.generate(args.scale, args.data), args.scale)
    limit = args.limit << 20
    print(f"Scale factor {args.scale:g} under a limit of {args.limit} MiB")
    failures = []
    for name in args.cases:
        failures += _tpch(args, tables, limit) if name == "tpch" else _large(args, tables, limit, name)
    for failure in failures:
        print(f"\nFAILED {failure}", file=sys.stderr)
    if not failures:
        print("Every answer is right, and resident memory stayed within the limit plus 300 MB.")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
