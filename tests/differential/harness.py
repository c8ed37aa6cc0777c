"""Turns cases into tests, and runs one case on both sides."""

import ast
import dataclasses
import datetime
import functools
import inspect
import itertools
import math
import os
import re
import tempfile
import weakref
import zlib
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import nock
from differential import samples
from differential.compare import assert_agrees
from differential.modes import Raised, frames_in, in_every_mode, on_engine, outcome_of, settings
from differential.reference import once_for_all_ranks, reference_pandas
from nock._deferred import is_deferred
from nock._report import FallbackError, forget_fallbacks

NAMES = {"pd": pd, "np": np, "pa": pa, "datetime": datetime, "math": math, "re": re, "Decimal": Decimal}
SOURCES = ("memory", "parquet")


@dataclasses.dataclass(frozen=True)
class Case:
    program: str | Callable
    backends: tuple[str, ...] = ("numpy",)
    sources: tuple[str, ...] = SOURCES
    tables: Mapping[str, pd.DataFrame] = dataclasses.field(default_factory=dict)  # besides the samples
    raises: bool | None = False  # whether pandas does; None for either, in a sweep over dtypes
    falls_back: bool | None = False  # whether nock does; None for either
    native: bool = True  # False if the engine has nothing to do, as in `df.columns`
    magnitude: float = 1e-3  # see assert_agrees
    zero_signs: bool = True  # False where pandas picks between 0.0 and -0.0 as the CPU likes
    float_width: int = 8  # see assert_agrees
    row_group_size: int = 5
    batch_rows: int = 3  # in the modes with small batches

    @property
    def name(self):
        if isinstance(self.program, str):
            return self.program
        if self.program.__name__ == "<lambda>":
            return f"line {self.program.__code__.co_firstlineno}"
        return self.program.__name__


def each(template, *choices):
    """A string case for each combination of the choices, which fill the template's `{}`."""
    return [template.format(*values) for values in itertools.product(*choices)]


def raises(*programs):
    return _with_fields(programs, raises=True)


def may_raise(*programs):
    return _with_fields(programs, raises=None)


def falls_back(*programs):
    return _with_fields(programs, falls_back=True)


def _with_fields(programs, **fields):
    """Flattens the programs into (program, fields) pairs. Inner fields beat outer ones."""
    found = []
    for program in programs:
        if isinstance(program, list):
            found += _with_fields(program, **fields)
        elif isinstance(program, tuple):
            found.append((program[0], fields | program[1]))
        else:
            found.append((program, fields))
    return found


def cases(*programs, **fields):
    """A test function that checks each of the programs."""
    parameters = []
    for program, own_fields in _with_fields(programs, **fields):
        one = Case(program, **own_fields)
        for backend in one.backends:
            name = one.name if len(one.backends) == 1 else f"{backend}: {one.name}"
            parameters.append(pytest.param(dataclasses.replace(one, backends=(backend,)), id=name))

    @pytest.mark.parametrize("one", parameters)
    def test(one):
        check(one)

    return test


def case(function=None, /, **fields):
    """Makes a function a case: `@case` or `@case(backends=BACKENDS)`."""
    return functools.partial(case, **fields) if function is None else cases(function, **fields)


def check(one, **fields):
    """Checks a Case, or a program with these fields, from each source, and in every mode from one of them."""
    one = one if isinstance(one, Case) else Case(one, **fields)
    function, names = _compile(one.program)
    queries = nock.stats().queries
    for backend, source in itertools.product(one.backends, one.sources):
        known = {**samples.tables(backend), **one.tables}
        inputs = {
            name: Input(known[name], source, backend, one.row_group_size) for name in names if name in known
        }
        expected = once_for_all_ranks(functools.partial(_reference, function, inputs))
        if one.raises is not None and one.raises != isinstance(expected, Raised):
            raise AssertionError(f"the case has raises={one.raises}, but pandas gives {expected}")
        try:
            run = functools.partial(_run, one, function, inputs, expected)
            in_every_mode(run, one.name + source, one.batch_rows, _share(one, backend, source))
        except Exception as error:
            error.add_note(f"case: {one.name}\nfrom: {source}, on the {backend} backend")
            raise
    if one.native and one.falls_back is False and one.raises is False and "parquet" in one.sources:
        assert nock.stats().queries > queries, "the engine ran no query"


def _reference(function, inputs):
    with reference_pandas():
        tables = {name: table.for_pandas() for name, table in inputs.items()}
        return outcome_of(functools.partial(function, **tables))


def _share(one, backend, source):
    """Unless NOCK_TEST_EXHAUSTIVE is set, a case's sources take turns at the modes after the default one."""
    if os.environ.get("NOCK_TEST_EXHAUSTIVE"):
        return 0, 1
    turns = len(one.sources)
    return (one.sources.index(source) + zlib.crc32(f"{one.name}{backend}".encode())) % turns, turns


def _run(one, function, inputs, expected, **mode):
    tables = {name: table.frame.copy() for name, table in inputs.items() if table.path is None}
    took_part = False

    def program():
        nonlocal took_part
        with settings(on_fallback="allow"):
            tables.update({name: table.read() for name, table in inputs.items() if table.path is not None})
        forget_fallbacks()
        before = nock.stats().native_calls
        value = function(**tables)
        took_part = nock.stats().native_calls > before or any(map(is_deferred, frames_in(value)))
        return value

    with on_engine(on_fallback="raise" if one.falls_back is False else "allow", **mode):
        actual = outcome_of(program, expected.type if isinstance(expected, Raised) else ())
    if isinstance(expected, Raised):
        if isinstance(actual, Raised) and issubclass(actual.type, FallbackError | MemoryError):
            raise actual.type(actual.message)
        if not isinstance(actual, Raised) or actual.type is not expected.type:
            raise AssertionError(f"got {actual} where pandas gives {expected}")
        return
    assert_agrees(actual, expected, one.magnitude, one.zero_signs, one.float_width)
    if one.falls_back:
        assert nock.fallbacks(), "no fallback was counted"
    elif one.native and one.falls_back is False:
        assert took_part, "nock took no part: say native=False if there is nothing to compute"


def _compile(program):
    """The program as a function of tables, and the names that may be tables."""
    if not isinstance(program, str):
        return program, list(inspect.signature(program).parameters)
    tree = ast.parse(program)
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    answer = compile(ast.Expression(tree.body.pop().value), "<case>", "eval")
    statements = compile(tree, "<case>", "exec")

    def function(**tables):
        scope = {**NAMES, **tables}
        exec(statements, scope)
        return eval(answer, scope)

    return function, names


class Input:
    """A table in memory, or in a Parquet file of several row groups."""

    def __init__(self, frame, source, backend, row_group_size):
        self.frame = frame
        self.path = None if source == "memory" else _parquet_file(frame, row_group_size)
        self.keywords = {"dtype_backend": "pyarrow"} if backend == "arrow" else {}

    def read(self):
        return pd.read_parquet(self.path, **self.keywords)

    def for_pandas(self):
        if self.path is None:
            return self.frame.copy()
        return _read_once(self.path, **self.keywords).copy()


_files = {}
_file_numbers = itertools.count()


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="nock-differential-")


def _parquet_file(frame, row_group_size):
    """Written once, and removed when the frame goes."""
    key = id(frame), row_group_size
    if key not in _files:
        path = Path(_folder().name, f"{next(_file_numbers)}.parquet")
        frame.to_parquet(path, row_group_size=row_group_size)
        _files[key] = path
        weakref.finalize(frame, lambda: _files.pop(key).unlink(missing_ok=True))
    return _files[key]


@functools.lru_cache(maxsize=64)
def _read_once(path, **keywords):
    return pd.read_parquet(path, **keywords)
