"""What the benchmarks' command lines have in common."""

import argparse
import os
import re
import shlex
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from bench.tpch.engines import ENGINES
from bench.worker import CLOCKS, FIREDUCKS_PYTHON


def engine_names(text: str) -> list[str]:
    names = list(dict.fromkeys(text.split(",")))
    for name in names:
        if name not in ENGINES:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(ENGINES)}")
    if "fireducks" in names and FIREDUCKS_PYTHON not in os.environ:
        raise argparse.ArgumentTypeError(f"set {FIREDUCKS_PYTHON} to a Python that has FireDucks")
    return names


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def add_timing_options(parser: argparse.ArgumentParser, repeats: int) -> None:
    add = parser.add_argument
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="default: every CPU")
    add("--repeats", type=positive, default=repeats, help="timed runs after the warm-up; the best counts")
    add("--clock", choices=CLOCKS, default="wall", help="cpu is steadier on a busy machine")
    add("--record", type=Path, help="a JSON file for the times, which bench.publish reads")


def describe(
    engines: list[str], threads: object, args: argparse.Namespace, rounds: int = 1
) -> dict[str, str]:
    """Prints how a run is made, and returns the same for its record."""
    runs = args.repeats if rounds == 1 else f"{rounds} rounds of {args.repeats}"
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    # Where files are kept is no part of the method.
    options = re.sub(r"\s*--(data|record)[ =]\S+", "", shlex.join(sys.argv[1:]))
    facts = {
        "command": f"scripts/bench {Path(sys.argv[0]).parent.name} {options.strip()}".strip(),
        "versions": ", ".join(
            map(version, dict.fromkeys([*(name.removesuffix("-sql") for name in engines), "pandas"]))
        ),
        "method": f"Threads: {threads}. Best of {runs} after a warm-up, {args.clock} time.",
        "processor": model[1] if model else os.uname().machine,
    }
    print(facts["versions"], facts["method"], "", sep="\n")
    return facts


def version(package: str) -> str:
    if package == "fireducks":
        code = "from importlib.metadata import version; print('fireducks', version('fireducks'))"
        return subprocess.check_output([os.environ[FIREDUCKS_PYTHON], "-c", code], text=True).strip()
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return package
