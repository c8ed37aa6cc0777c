"""Runs a program as `python` would, with nock installed."""

from __future__ import annotations

import argparse
import contextlib
import importlib.machinery
import os
import runpy
import sys
import types
from collections.abc import Callable
from typing import NoReturn

from nock import _install, _profile, _ranks


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """All ranks have the same command line, so one of them speaks."""
        if _ranks.rank() > 0:
            self.exit(2)
        super().error(message)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="python -m nock",
        usage="%(prog)s [--report] (script.py | -m module | -c code) [argument ...]",
        description="Runs a Python program, unchanged, with its pandas calls on nock's engine.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--report",
        action="store_true",
        help="end with where the time went, and what fell back and why",
    )
    parser.add_argument("-m", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument("-c", nargs=argparse.REMAINDER, help="run a string of code")
    return parser


def main() -> None:
    parser = _parser()
    words = sys.argv[1:]
    if words[:1] == ["--marked"]:  # by `nock run -n`, so that mpiexec takes none of them for its own
        words = [word[1:] for word in words[1:]]
    # argparse would drop a "--" from among the program's own arguments, so it sees only ours.
    split = next((place for place, word in enumerate(words) if not word.startswith("-")), len(words))
    chosen = parser.parse_args(words[:split])
    if split == len(words) or chosen.m or chosen.c:
        parser.error("name a script, a module or some code to run")
    run: Callable[[str], None] = (
        _run_module if chosen.m is not None else _run_code if chosen.c is not None else _run_script
    )
    if run is _run_script and not os.path.exists(words[split]):
        parser.error(f"cannot open {words[split]!r}: no such file")
    sys.argv = words[split:]
    _install.install()
    with _profile.reporting(sys.stderr) if chosen.report and _ranks.rank() == 0 else contextlib.nullcontext():
        try:
            run(words[split])
        except Exception as error:
            _show_as_python_would(error)
            sys.exit(1)


def _run_script(path: str) -> None:
    if not path.endswith(".py") and (os.path.isdir(path) or path.endswith((".pyc", ".pyz", ".zip"))):
        runpy.run_path(path, run_name="__main__")
        return
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    path = os.path.abspath(path)
    with open(path, "rb") as file:
        source = file.read()
    _execute(source, path, __file__=path, __loader__=importlib.machinery.SourceFileLoader("__main__", path))


def _run_module(name: str) -> None:
    runpy.run_module(name, run_name="__main__", alter_sys=True)


def _run_code(code: str) -> None:
    sys.argv[0] = "-c"
    _execute(code, "<string>")


def _execute(source: str | bytes, filename: str, **names: object) -> None:
    """The module stays `__main__` for good, where pickle, threads and exit handlers look for it."""
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module).update(names)
    exec(compile(source, filename, "exec", dont_inherit=True), vars(module))


def _show_as_python_would(error: Exception) -> None:
    trace = error.__traceback__
    while trace is not None and trace.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        trace = trace.tb_next
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, trace
    sys.excepthook(type(error), error.with_traceback(trace), trace)
