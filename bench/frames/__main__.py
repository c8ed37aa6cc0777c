"""Time a suite of questions on frames in memory under nock and its peers, and check every answer."""

import argparse
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from bench.arguments import add_timing_options, describe, engine_names
from bench.frames.engines import Job, measure
from bench.frames.suites import SUITES
from bench.frames.totals import Totals, assert_same_totals
from bench.report import SpeedReport, Times
from bench.worker import PEERS, Worker

_USUAL_ROWS = 10**7
_HOPELESS = 3  # times the faster peer, and at least a second


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.frames", description=__doc__)
    add = parser.add_argument
    add("suite", choices=SUITES)
    add("-c", "--cases", default="", help="such as q1,q3 or sort: those with all the words of one item")
    add("-v", "--variants", default="", help="likewise, such as plain-strings,nulls")
    add("-e", "--engines", type=engine_names, default=["nock", *PEERS, "pandas"], help="also: fireducks")
    add("-r", "--rows", type=lambda text: int(float(text)), default=_USUAL_ROWS, help="default: 1e7")
    add_timing_options(parser, repeats=3)
    return parser


def _is_chosen(name: str, items: str) -> bool:
    return not items or any(set(item.split("-")) <= set(name.split("-")) for item in items.split(","))


def _times(job: Job, workers: list[Worker], failures: list[str]) -> Times:
    """The first engine's totals are those that the others must give."""
    times: Times = {"pandas": None}
    expected: Totals | None = None
    for worker in workers:
        outcome = worker.run(job, measure)
        times[worker.engine] = None
        try:
            if outcome.error is not None:
                raise AssertionError(outcome.error)
            expected = expected or outcome.answers[0]
            for answer in outcome.answers:
                assert_same_totals(answer, expected)
        except AssertionError as failure:
            failures.append(f"FAILED {job.variant} {job.case.name} on {worker.engine}: {failure}")
        else:
            times[worker.engine] = outcome.seconds
            times["pandas"] = times["pandas"] or outcome.pandas_seconds
            if worker.engine in PEERS:
                job = replace(job, hopeless=min(job.hopeless, max(1, _HOPELESS * outcome.seconds)))
    return times


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    suite = SUITES[args.suite]
    variants = [variant for variant in suite.variants if _is_chosen(variant, args.variants)]
    cases = [case for case in suite.cases if _is_chosen(case.name, args.cases)]
    if not variants or not cases:
        parser.error(f"nothing matches; the cases are {', '.join(case.name for case in suite.cases)}")
    with_pandas = "pandas" in args.engines
    if with_pandas and "nock" not in args.engines:
        parser.error("pandas runs only beside nock")

    print(f"{args.suite} on {args.rows:,} rows")
    facts = describe(args.engines, args.threads, args)
    labels = {(variant, case): f"{variant} {case.name}".strip() for variant in variants for case in cases}
    report = SpeedReport(args.engines, suite.target, max(map(len, [*labels.values(), "geomean"])))
    failures: list[str] = []
    for variant in variants:
        # Fresh processes give back the last variant's memory.
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nock-bench-")))
            names = [name for name in args.engines if name != "pandas"]
            workers = [stack.enter_context(closing(Worker(name, args.threads))) for name in names]
            for case in cases:
                job = Job(args.suite, variant, case, args.rows, args.repeats, args.clock, with_pandas, folder)
                report.add(labels[variant, case], _times(job, workers, failures))
    is_whole = len(labels) == len(suite.variants) * len(suite.cases)
    report.finish(is_whole and args.rows == _USUAL_ROWS and args.clock == "wall")
    if args.record:
        report.record(args.record, **facts)
    for failure in failures:
        print(f"\n{failure}", file=sys.stderr)
    if not failures:
        print("The engines' totals agree" + (", and nock's answers are pandas'." if with_pandas else "."))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
