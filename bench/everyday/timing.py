"""Times one piece of code under pandas and under nock, by turns, and checks that the answers agree."""

import ast
import gc
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import nock
from bench.everyday.tables import Tables

SLOWEST = 1.1
_MOST_RUNS = 200
# Slow code gets no further turn once nock's time is this share of pandas'. A first run can take four times
# as long as the next, because its memory is new, so it must show more.
_CLEAR_LEADS = (0.15, 0.7)
_SLOW = 0.03  # seconds


@dataclass(frozen=True)
class Effort:
    clock: Callable[[], float]
    repeats: int
    seconds: float  # quick code is repeated until this much time has gone


@dataclass(frozen=True)
class Timing:
    pandas: float
    nock: float
    route: str  # "native", "fallback", or "pandas" if nock left the data alone
    is_bound: bool = False  # pandas had only some of the rows, so it would take longer

    @property
    def ratio(self) -> float:
        return self.nock / self.pandas

    def best_with(self, other: "Timing") -> "Timing":
        return Timing(min(self.pandas, other.pandas), min(self.nock, other.nock), self.route)


def compiled(code: str, tables: Tables) -> Callable[[], Any]:
    """A function that runs the statements, and returns the last one's value."""
    *statements, last = ast.parse(code).body
    named = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    scope = {"pd": pd, "np": np, **{name: tables[name] for name in tables.makers if name in named}}
    lines = "\n".join([*map(ast.unparse, statements), f"return {ast.unparse(last)}"])
    exec("def run():\n" + "".join(f"    {line}\n" for line in lines.splitlines()), scope)
    run: Callable[[], Any] = scope["run"]
    return run


def forced(result: Any) -> Any:
    if isinstance(result, pd.DataFrame | pd.Series):
        nock.collect(result)
    elif isinstance(result, tuple):
        nock.collect(*(item for item in result if isinstance(item, pd.DataFrame | pd.Series)))
    return result


def _check_labels(actual: pd.Index, expected: pd.Index) -> None:
    if actual.equals(expected):
        actual, expected = actual[:1000], expected[:1000]
    pd.testing.assert_index_equal(actual, expected, exact=True)


def _are_close(actual: pd.Series, expected: pd.Series) -> bool:
    return (
        actual.dtype == expected.dtype == np.float64
        and actual.index.equals(expected.index)
        and np.allclose(actual.to_numpy(), expected.to_numpy(), rtol=1e-9, atol=1e-9, equal_nan=True)
    )


def check(actual: Any, expected: Any) -> None:
    """The same types, dtypes, labels and order, and floats to 1e-9."""
    assert type(actual) is type(expected), f"got a {type(actual).__name__}, not a {type(expected).__name__}"
    close: dict[str, Any] = {"rtol": 1e-9, "atol": 1e-9, "check_index_type": True}
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_index_equal(actual.columns, expected.columns)
        _check_labels(actual.index, expected.index)
        actual, expected = actual.reset_index(drop=True), expected.reset_index(drop=True)
        for position in range(expected.shape[1]):
            check(actual.iloc[:, position], expected.iloc[:, position])
    elif isinstance(expected, pd.Series):
        if actual.equals(expected) or _are_close(actual, expected):  # which are much the quicker
            actual, expected = actual.iloc[:1000], expected.iloc[:1000]
        if expected.dtype.kind != "f":
            close = {"check_index_type": True}
        pd.testing.assert_series_equal(actual, expected, **close)
    elif isinstance(expected, pd.Index | np.ndarray | pd.api.extensions.ExtensionArray):
        check(pd.DataFrame(actual), pd.DataFrame(expected))
    elif isinstance(expected, tuple | list):
        for got, wanted in zip(actual, expected, strict=True):
            check(got, wanted)
    elif isinstance(expected, float):
        same = math.isclose(actual, expected, rel_tol=1e-9, abs_tol=1e-9)
        assert same or (math.isnan(actual) and math.isnan(expected)), f"got {actual}, not {expected}"
    else:
        assert actual == expected, f"got {actual!r}, not {expected!r}"


def once(run: Callable[[], Any], with_nock: bool, clock: Callable[[], float]) -> tuple[float, Any]:
    if with_nock:
        nock.install()
    try:
        start = clock()
        result = forced(run())
        return clock() - start, result
    finally:
        nock.uninstall()


def _best(run: Callable[[], Any], with_nock: bool, effort: Effort) -> float:
    """Installing empties the interpreter's caches, so quick code runs several times in a turn."""
    if with_nock:
        nock.install()
    try:
        times: list[float] = []
        while not times or (sum(times) < effort.seconds / effort.repeats and len(times) < _MOST_RUNS):
            start = effort.clock()
            result = forced(run())
            times.append(effort.clock() - start)
            del result  # freeing it is no part of a run
        return min(times)
    finally:
        nock.uninstall()


def _first_run(run: Callable[[], Any], effort: Effort) -> tuple[float, Any, str]:
    """Under nock: the time, the result and who did the work."""
    before, last = nock.stats(), nock.fallbacks()[-1:]
    seconds, result = once(run, True, effort.clock)
    after = nock.stats()
    if list(map(id, nock.fallbacks()[-1:])) != list(map(id, last)):
        return seconds, result, "fallback"
    is_native = (after.native_calls, after.queries) > (before.native_calls, before.queries)
    return seconds, result, "native" if is_native else "pandas"


def compare(run: Callable[[], Any], effort: Effort) -> Timing:
    """Raises AssertionError if the answers differ."""
    in_nock, actual, route = _first_run(run, effort)
    in_pandas, expected = once(run, False, effort.clock)
    check(actual, expected)
    del actual, expected
    gc.collect()
    best = Timing(in_pandas, in_nock, route)
    for turn in range(3 * effort.repeats):
        is_clear = best.pandas > _SLOW and best.ratio < _CLEAR_LEADS[turn > 0]
        if is_clear or (turn >= effort.repeats and best.ratio <= SLOWEST):
            break
        best = best.best_with(Timing(_best(run, False, effort), _best(run, True, effort), route))
    return best


def bound(run: Callable[[], Any], on_fewer_rows: Callable[[], Any], effort: Effort) -> Timing | None:
    """nock's time, if pandas takes longer than that for only some of the rows."""
    in_nock, result, route = _first_run(run, effort)
    del result
    in_pandas = once(on_fewer_rows, False, effort.clock)[0]
    return Timing(in_pandas, in_nock, route, True) if in_nock <= in_pandas else None
