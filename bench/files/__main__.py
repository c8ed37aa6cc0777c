"""Time the reading and writing of files under nock and its peers, and check every answer."""

import argparse
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from bench.arguments import engine_names, positive, version
from bench.files.cases import NAMES, Case
from bench.files.convert import convert
from bench.files.timing import Job, measure
from bench.report import SpeedReport, Times
from bench.tpch import data
from bench.worker import CLOCKS, PEERS, Worker

TARGET = 1.2


class _Report(SpeedReport):
    def add(self, label: str, times: Times) -> None:
        ratio = self._ratio("vs peer", times) if {"nock", *PEERS} <= times.keys() else None
        note = "" if ratio is None else f"target {TARGET}x: {'holds' if ratio >= TARGET else 'MISSED'}"
        self._print_times(label, times, note)


def _cases(text: str) -> list[str]:
    chosen = []
    for item in text.split(","):
        found = [name for name in (*NAMES, "convert") if set(item.split("-")) <= set(name.split("-"))]
        if not found:
            raise argparse.ArgumentTypeError(f"{item!r} matches none of {', '.join(NAMES)}, convert")
        chosen += found
    return list(dict.fromkeys(chosen))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.files", description=__doc__)
    add = parser.add_argument
    add(
        "-c",
        "--cases",
        type=_cases,
        default=NAMES,
        help="such as csv-read,json-taxi (default: all but convert)",
    )
    add("-e", "--engines", type=engine_names, default=["nock", *PEERS], help="from nock,polars,duckdb,pandas")
    add("--scale", type=data.scale_factor, default=1.0, help="1, the default, is 1.5M orders and 1M trips")
    add("--gigabytes", type=data.scale_factor, default=5.0, help="the size of convert's CSV (default: 5)")
    add("--data", type=Path, default=data.DEFAULT_ROOT, help="where sf<scale>/ is, or is made")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="default: every CPU")
    add("--repeats", type=positive, default=5, help="timed runs after the warm-up; the best counts")
    add("--clock", choices=CLOCKS, default="wall", help="cpu is steadier on a busy machine")
    return parser


def _compare(args: argparse.Namespace, names: list[str]) -> list[str]:
    """Print the table; return a description of each failure."""
    cases = [
        Case(form, action, table, args.scale, args.data)
        for form, action, table in (name.split("-") for name in names)
    ]
    for case in cases:
        case.source()
    print(f"Files at scale {args.scale:g}")
    print(", ".join(map(version, dict.fromkeys([*args.engines, "pandas"]))))
    print(f"Threads: {args.threads}. Best of {args.repeats} after a warm-up, {args.clock} time.\n")
    report = _Report(args.engines, label_width=max(map(len, NAMES)))
    failures = []
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Worker(name, args.threads))) for name in args.engines]
        for case in cases:
            times: Times = {}
            for worker in workers:
                outcome = worker.run(Job(case, args.repeats, args.clock), measure)
                times[worker.engine] = None if outcome.error else outcome.seconds
                if outcome.error:
                    failures.append(f"FAILED {case.name} on {worker.engine}: {outcome.error}")
            report.add(case.name, times)
    return failures


def _benchmark(args: argparse.Namespace) -> list[str]:
    timed = [name for name in args.cases if name != "convert"]
    failures = _compare(args, timed) if timed else []
    if "convert" in args.cases:
        try:
            convert(args.gigabytes, args.data, args.threads)
        except AssertionError as failure:
            failures.append(f"FAILED convert: {failure}")
    return failures


def main() -> int:
    args = _parser().parse_args()
    try:
        failures = _benchmark(args)
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    for failure in failures:
        print(f"\n{failure}", file=sys.stderr)
    if not failures:
        print("\nEvery answer is right.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
