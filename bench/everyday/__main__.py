"""Time everyday pandas code with nock and without it, and check every answer."""

import argparse
import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator

import nock
from bench.arguments import positive, version
from bench.everyday import loops
from bench.everyday.calls import CALLS
from bench.everyday.tables import Tables
from bench.everyday.timing import SLOWEST, Effort, Timing, bound, check, compare, compiled, once
from bench.worker import CLOCKS

PARTS = ("calls", "small", "long", "import")
STEEPEST = 1.5  # the cost of a step in a long loop, over that in a loop a quarter as long
IMPORT_SECONDS = 0.05
PATIENCE = 1.5  # seconds; pandas is given fewer rows where it would take longer, and is sure to lose

_EVERY_CALL = {name: code for calls in CALLS.values() for name, code in calls.items()}
_IMPORT = """
import time, pandas
large = pandas.Series(range(100_000))
start = time.{0}()
import nock.pandas
imported = time.{0}()
large.head()
print(imported - start, time.{0}() - imported)
"""


def _calls(text: str) -> dict[str, str]:
    chosen = {}
    for item in text.split(","):
        found = CALLS.get(item) or {name: code for name, code in _EVERY_CALL.items() if name == item}
        if not found:
            raise argparse.ArgumentTypeError(f"{item!r} is no call, and no topic: {', '.join(CALLS)}")
        chosen.update(found)
    return chosen


def _sizes(text: str) -> list[int]:
    return [positive(str(int(float(item)))) for item in text.split(",")]


def _parts(text: str) -> list[str]:
    for part in text.split(","):
        if part not in PARTS:
            raise argparse.ArgumentTypeError(f"{part!r} is not one of {', '.join(PARTS)}")
    return text.split(",")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.everyday", description=__doc__)
    add = parser.add_argument
    add("-p", "--parts", type=_parts, help=f"from {','.join(PARTS)} (default: all; with -c or -x, calls)")
    add("-c", "--calls", type=_calls, default={}, help="calls or topics, such as merge,strings")
    add("-x", "--code", action="append", default=[], help="code of your own, such as 'df.f.round(2)'")
    add("-r", "--rows", type=_sizes, default=[10**4, 10**5, 10**6, 10**7], help="default: 1e4,1e5,1e6,1e7")
    add("--steps", type=positive, default=loops.LONG_STEPS, help="of a long loop (default: %(default)s)")
    add("--threads", type=positive, default=nock.options.threads, help="default: every CPU")
    add("--repeats", type=positive, default=3, help="turns after the checked one; thrice that for a miss")
    add("--in-full", action="store_true", help="give pandas all the rows, however long it takes")
    add("--clock", choices=CLOCKS, default="wall", help="cpu is steadier on a busy machine")
    return parser


class _Report:
    def __init__(self, in_full: bool) -> None:
        self.in_full = in_full
        self.earlier: dict[str, tuple[int, Timing]] = {}  # of each code, with the rows
        self.misses = 0
        self.failures: list[str] = []

    def verdict(self, holds: bool) -> str:
        self.misses += not holds
        return "" if holds else "MISSED"

    @contextlib.contextmanager
    def checking(self, what: str) -> Iterator[None]:
        try:
            yield
        except AssertionError as failure:
            self.failures.append(f"WRONG {what}: {failure}")

    def timings(self, title: str, codes: dict[str, str], rows: int, effort: Effort) -> None:
        print(f"\n{title:<30}{'pandas ms':>12}{'nock ms':>12}{'nock/pandas':>13}")
        tables = Tables(rows)
        missed = {}
        for name, code in codes.items():
            with self.checking(f"{name} on {rows} rows"):
                timing = self._timing(code, tables, rows, effort)
                if timing.ratio <= SLOWEST:
                    self._line(name, timing)
                else:
                    missed[name] = timing
        for name, timing in missed.items():
            with self.checking(f"{name} on {rows} rows"):
                self._line(name, timing.best_with(compare(compiled(codes[name], tables), effort)))

    def _timing(self, code: str, tables: Tables, rows: int, effort: Effort) -> Timing:
        run = compiled(code, tables)
        if code in self.earlier and not self.in_full:
            fewer, known = self.earlier[code]
            share = max(0.1, 1.7 * known.ratio)
            is_slow = known.pandas * rows / fewer > PATIENCE
            if is_slow and share < 0.7 and (found := bound(run, compiled(code, tables.head(share)), effort)):
                return found
        timing = compare(run, effort)
        self.earlier[code] = rows, timing
        return timing

    def _line(self, name: str, timing: Timing) -> None:
        more, less = (">", "<") if timing.is_bound else ("", "")
        in_pandas, ratio = f"{more}{timing.pandas * 1e3:.3f}", f"{less}{timing.ratio:.2f}"
        times = f"{in_pandas:>12}{timing.nock * 1e3:>12.3f}{ratio:>13}"
        print(f"{name[:30]:<30}{times}  {timing.route:<9}{self.verdict(timing.ratio <= SLOWEST)}", flush=True)


def _long_loops(report: _Report, steps: int, clock: Callable[[], float]) -> None:
    few, tables = max(steps // 4, 1), Tables(max(loops.LONG_ROWS, steps + 5))
    print(f"\n{f'{steps:,} steps':<30}{'pandas s':>12}{'nock s':>12}{'step growth':>13}")
    usual, nock.options.min_rows = nock.options.min_rows, 0
    for name, code in loops.LONG.items():
        short, long = (compiled(code.replace("STEPS", str(count)), tables) for count in (few, steps))
        in_pandas, expected = once(long, False, clock)
        in_nock, actual = once(long, True, clock)
        growth = (in_nock / steps) / (once(short, True, clock)[0] / few)
        verdict = report.verdict(growth <= STEEPEST)
        print(f"{name:<30}{in_pandas:>12.2f}{in_nock:>12.2f}{growth:>13.2f}  {verdict}")
        with report.checking(name):
            check(actual, expected)
    nock.options.min_rows = usual


def _import(report: _Report, clock: str, repeats: int) -> None:
    code = _IMPORT.format("process_time" if clock == "cpu" else "perf_counter")
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    runs = [
        subprocess.check_output([sys.executable, "-c", code], env=environment) for _ in range(repeats + 1)
    ]
    seconds, loading = (min(float(run.split()[place]) for run in runs) for place in range(2))
    print(f"\nimport nock.pandas adds {seconds * 1e3:.1f} ms  {report.verdict(seconds < IMPORT_SECONDS)}")
    print(f"the first call on large data adds {loading * 1e3:.1f} ms")


def main(arguments: list[str] | None = None) -> int:
    args = _parser().parse_args(arguments)
    calls = {**args.calls, **{code: code for code in args.code}}
    parts = args.parts or (["calls"] if calls else PARTS)
    nock.options.threads = args.threads
    effort = Effort(CLOCKS[args.clock], args.repeats, 0.03)
    print(f"{version('nock')}, {version('pandas')}. Threads: {args.threads}. Best {args.clock} time.")

    report = _Report(args.in_full)
    if "calls" in parts:
        for rows in args.rows:
            report.timings(f"{rows:,} rows", calls or _EVERY_CALL, rows, effort)
    if "small" in parts:
        once(compiled("df.dropna()", Tables(nock.options.min_rows)), True, effort.clock)  # all gates go in
        patient = Effort(effort.clock, args.repeats * 3, 0.15)
        report.timings(f"loops over {loops.SMALL_ROWS} rows", loops.SMALL, loops.SMALL_ROWS, patient)
    if "long" in parts:
        _long_loops(report, args.steps, effort.clock)
    if "import" in parts:
        _import(report, args.clock, args.repeats)

    for failure in report.failures:
        print(f"\n{failure}", file=sys.stderr)
    print(f"\nWrong answers: {len(report.failures)}. Targets missed: {report.misses}.")
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
