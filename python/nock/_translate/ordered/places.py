"""Where a row stands among groups: `cumcount`, `ngroup`, and picking rows by `head`, `tail` and `nth`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._compute import exprs
from nock._decline import Decline
from nock._deferred import new_series
from nock._model import Column, Frame, LookUp, Rows, dtypes
from nock._native import Expr, call
from nock._registry import translates
from nock._stand_in import StandIn
from nock._translate import keys as key_columns
from nock._translate.group_by import Grouping, bind, selected
from nock._translate.ordered.scope import Scope, integer, whole_number

_INT64 = np.dtype(np.int64)
_FLOAT64 = np.dtype(np.float64)


def _both(name: str) -> tuple[str, str]:
    return f"SeriesGroupBy.{name}", f"DataFrameGroupBy.{name}"


def _numbers(scope: Scope, rows: Rows, numbers: Expr) -> pd.Series:
    column = Column(numbers, _INT64)
    if scope.has_strays():
        column = Column(exprs.cast(scope.in_groups(numbers), dtypes.FLOAT64), _FLOAT64)
    return new_series(scope.frame.rebased(rows, None).series(column, None))


@translates(*_both("cumcount"))
def cumcount(grouping: Grouping, ascending: bool = True) -> pd.Series:
    key_columns.require_flags(ascending)
    bound = bind(grouping)
    scope = Scope.bound(grouping, bound, bound.frame)
    rows, (count,) = scope.rows.windowed([call("rows_before" if ascending else "rows_after")], scope.keys)
    return _numbers(scope, rows, count)


@translates(*_both("ngroup"))
def ngroup(grouping: Grouping, ascending: bool = True) -> pd.Series:
    key_columns.require_flags(ascending)
    bound = bind(grouping)
    scope = Scope.bound(grouping, bound, bound.frame)
    if key_columns.has_negative_zeros(scope.rows, bound.keys):
        raise Decline("Arrow orders the groups of 0.0 and -0.0 as it finds them")
    has_categories = any(isinstance(key.dtype, pd.CategoricalDtype) for key in bound.keys)
    if has_categories and not grouping.observed:
        raise Decline("the groups of categories are numbered in a way of their own")
    members = scope.frame if scope.stray is None else scope.frame.filter(exprs.negated(scope.stray))
    groups = members.rows.plan.aggregate(scope.keys, ())
    if grouping.sort:
        groups = groups.sort([(key, False, False) for key in groups.columns])
    groups = groups.window((), (), [call("rows_before" if ascending else "rows_after")])
    rows, found = scope.rows.append(LookUp(groups, "left", True), scope.keys)
    return _numbers(scope, rows, call("coalesce", found[-1], integer(0)))


def _picked(grouping: Grouping, tests: list[tuple[str, str, int]]) -> Any:
    """The rows for which any of these counts compares so with its number."""
    bound = bind(grouping, is_live=grouping.selection is None)
    frame = bound.frame if grouping.selection is None else selected(grouping, bound.frame)
    scope = Scope.bound(grouping, bound, frame)
    functions = list(dict.fromkeys(function for function, _, _ in tests))
    rows, counts = frame.rows.windowed([call(function) for function in functions], scope.keys)
    conditions = [
        call(comparison, counts[functions.index(function)], integer(number))
        for function, comparison, number in tests
    ]
    condition = scope.in_groups(exprs.combined("or", conditions))
    return scope.deliver(Frame(rows, frame.columns, frame.labels, frame.index).filter(condition))


@translates(*_both("head"))
def head(grouping: Grouping, n: Any = 5) -> Any:
    n = whole_number(n, "n")
    return _picked(grouping, [("rows_before", "less", n) if n >= 0 else ("rows_after", "greater_equal", -n)])


@translates(*_both("tail"))
def tail(grouping: Grouping, n: Any = 5) -> Any:
    n = whole_number(n, "n")
    return _picked(grouping, [("rows_after", "less", n) if n >= 0 else ("rows_before", "greater_equal", -n)])


@translates(*_both("nth"), counted=False)
def nth_selector(grouping: Grouping) -> StandIn:
    return StandIn(private.NthSelector, grouping)


@translates("GroupByNthSelector.__call__")
def nth(grouping: Grouping, n: Any, dropna: None = None) -> Any:
    given = n if type(n) in (list, tuple) else [n]
    if dropna is not None or not given or not all(map(pd.api.types.is_integer, given)):
        raise Decline("the rows are not picked by plain numbers")
    numbers = [whole_number(number, "n") for number in given]
    return _picked(
        grouping, [("rows_before", "equal", n) if n >= 0 else ("rows_after", "equal", ~n) for n in numbers]
    )
