"""Time TPC-H under nock and its peers, and check every answer."""

import argparse
import itertools
import math
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from bench.arguments import add_timing_options, describe, engine_names, positive
from bench.report import Report, ScalingReport, SpeedReport, Times, verdict
from bench.tpch import data, serial
from bench.tpch.answers import assert_right, oracle
from bench.tpch.engines import Job, measure
from bench.tpch.spellings import SPELLINGS
from bench.tpch.tables import BACKENDS, QUERIES, Tables
from bench.worker import PEERS, Outcome, Worker

_TARGET = 1.5


def _queries(text: str) -> list[int]:
    numbers: list[int] = []
    for part in text.split(","):
        first, _, last = part.partition("-")
        if not (int(first) in QUERIES and int(last or first) in QUERIES and int(first) <= int(last or first)):
            raise argparse.ArgumentTypeError(f"{part} is not a query or a range within 1-22")
        numbers += range(int(first), int(last or first) + 1)
    return list(dict.fromkeys(numbers))


def _spelling(text: str) -> Path:
    path = SPELLINGS.get(text, Path(text))
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a file nor one of {', '.join(SPELLINGS)}")
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.tpch", description=__doc__)
    add = parser.add_argument
    add("-q", "--queries", type=_queries, default="1-22", help="such as 1,6,17-20 (default: all)")
    add(
        "-e", "--engines", type=engine_names, help="nock,polars,duckdb (default), nock-sql, pandas, fireducks"
    )
    add("--scale", type=data.scale_factor, default=1.0, help="scale factor (default: 1)")
    add("--data", type=Path, default=data.DEFAULT_ROOT, help="where sf<scale>/ is, or is made")
    add("--backend", choices=BACKENDS, default="default", help="the dtypes that read_parquet gives")
    add("--spelling", type=_spelling, default="naive", help=f"{', '.join(SPELLINGS)}, or a file of q1 to q22")
    add("--in-memory", action="store_true", help="start from tables that each engine has loaded")
    add_timing_options(parser, repeats=5)
    add("--rounds", type=positive, default=1, help="passes over all the queries; the best counts")
    add("--scaling", action="store_true", help="compare 2 threads with 1 (default engine: nock)")
    add("--serial", action="store_true", help="each query's serial fraction, under nock alone")
    return parser


def _checked(worker: Worker, job: Job, threads: int, how: Callable[..., Outcome] = measure) -> Outcome:
    outcome = worker.run(job, how)
    assert_right(outcome, worker.engine, job, threads)
    return outcome


def _print_peaks(peaks: dict[str, int]) -> None:
    listed = ", ".join(f"{column} {peak / 1e6:.0f}" for column, peak in peaks.items())
    print(f"Peak resident memory of each process, MB: {listed}")
    if {"nock", "duckdb"} <= peaks.keys():
        print(verdict("DuckDB's peak over nock's", peaks["duckdb"] / peaks["nock"], 1.0))


def _print_serial_fractions(args: argparse.Namespace, tables: Tables) -> None:
    fractions = []
    with closing(Worker("nock", serial.THREADS)) as worker:
        for query in args.queries:
            job = Job(tables, args.spelling, query, args.repeats)
            fractions.append(_checked(worker, job, args.threads, serial.measure).seconds)
            print(f"q{query:<4}{fractions[-1]:6.1%}", flush=True)
    print(serial.conclusion(fractions))


def _benchmark(args: argparse.Namespace) -> list[str]:
    """Print the table; return a description of each failure."""
    engines = args.engines or (["nock"] if args.scaling else ["nock", *PEERS])
    tables = Tables(data.generate(args.scale, args.data), args.scale, args.backend, args.in_memory)
    source = "memory" if args.in_memory else "Parquet"
    print(f"TPC-H at scale factor {args.scale:g} from {source}: {args.spelling.name}, {args.backend} dtypes")
    if args.serial:
        _print_serial_fractions(args, tables)
        return []
    facts = describe(engines, "1 and 2" if args.scaling else args.threads, args, args.rounds)

    report: Report
    if args.scaling:
        report = ScalingReport(engines)
        workers = {ScalingReport.column(name, n): Worker(name, n) for name in engines for n in (1, 2)}
    else:
        report = SpeedReport(engines, _TARGET)
        workers = {name: Worker(name, args.threads) for name in engines}

    failures = []
    peaks: dict[str, int] = {}
    with ExitStack() as stack:
        for worker in workers.values():
            stack.enter_context(closing(worker))
        # Engines take turns query by query, so that a drift in the machine's speed meets them alike.
        best: dict[int, Times] = {query: dict.fromkeys(workers, math.inf) for query in args.queries}
        for rounds_left, query in itertools.product(reversed(range(args.rounds)), args.queries):
            job = Job(tables, args.spelling, query, args.repeats, args.clock)
            times = best[query]
            for column, worker in workers.items():
                if (earlier := times[column]) is None:
                    continue
                try:
                    outcome = _checked(worker, job, args.threads)
                except AssertionError as failure:
                    times[column] = None
                    failures.append(f"FAILED q{query} on {column}: {failure}")
                else:
                    times[column] = min(earlier, outcome.seconds)
                    peaks[column] = max(peaks.get(column, 0), outcome.peak_bytes)
            if not rounds_left:
                report.add(f"q{query}", times)
    report.finish(len(args.queries) == len(QUERIES) and args.scale >= 1 and args.clock == "wall")
    if not args.in_memory:
        _print_peaks(peaks)
    if args.record:
        report.record(args.record, **facts, peak_bytes=peaks)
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
        print(f"Every answer agrees with that of {oracle(args.scale)}.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
