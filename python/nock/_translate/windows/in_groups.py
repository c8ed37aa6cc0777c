"""Functions given to `transform` that compute over a window, as `lambda s: s.shift().rolling(7).mean()` does.

Each step of the compiled function becomes a window function over all groups.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd

from nock import _elsewhere
from nock._decline import Decline
from nock._deferred import new_series
from nock._model import Column, Frame, dtypes
from nock._native import Expr, call, literal
from nock._translate import keys
from nock._translate.group_by import Bound
from nock._translate.windows import making
from nock._translate.windows.making import Window
from nock._translate.windows.reach import Reach, count_of, number_of
from nock._translate.windows.results import statistic_of
from nock._translate.windows.statistics import MOVING, Calls, numbers
from nock._udf.calls import Compiler
from nock._udf.constants import require_constants
from nock._udf.context import Context
from nock._udf.values import Model, Native, Value

_MAKERS: dict[str, Callable[..., Any]] = {
    "rolling": making.rolling,
    "expanding": making.expanding,
    "ewm": making.ewm,
}
_ARITHMETIC: dict[Any, str] = {
    operator.add: "add",
    operator.sub: "subtract",
    operator.mul: "multiply",
    operator.truediv: "divide",
}
_FLOAT64 = np.dtype(np.float64)
_UNSETTLED = dtypes.OBJECT  # of shifted numbers, which pandas may or may not have widened


class _Groups:
    """The rows, which gain a column with each step."""

    def __init__(self, bound: Bound) -> None:
        self.frame = bound.frame
        self.keys = [*map(keys.present, bound.keys), *keys.zero_signs(bound.keys)]

    def compute(self, calls: list[Expr]) -> tuple[Expr, ...]:
        frame = self.frame
        rows, results = frame.rows.windowed(calls, self.keys)
        self.frame = Frame(rows, frame.columns, frame.labels, frame.index)
        return results


class _Values(Model):
    """A group's Series, as float64. `dtype` is what pandas has, or `_UNSETTLED`."""

    name = "a group"
    cls = pd.Series

    def __init__(self, groups: _Groups, expr: Expr, dtype: Any) -> None:
        self.groups = groups
        self.expr = expr
        self.dtype = dtype

    def operate(self, context: Context, operation: Callable[..., Any], *operands: Value) -> Value:
        if operation not in _ARITHMETIC:
            return super().operate(context, operation)
        if not any(type(side) is _Values and side.dtype == _FLOAT64 for side in operands):
            raise Decline("arithmetic on a group that may not be in float64")
        exprs = (
            side.expr if type(side) is _Values else literal(dtypes.FLOAT64, number_of(side))
            for side in operands
        )
        return _Values(self.groups, call(_ARITHMETIC[operation], *exprs), _FLOAT64)

    def attribute(self, context: Context, name: str) -> Value:
        if name in _MAKERS:
            return Native(functools.partial(self._window, _MAKERS[name]))
        return Native(self._shift) if name == "shift" else super().attribute(context, name)

    def _shift(self, context: Context, /, periods: Value = 1) -> _Values:
        if type(periods) is not int:
            raise Decline("a shift that is not by a constant count")
        offset = count_of(abs(periods)) * (1 if periods > 0 else -1)
        options = literal(dtypes.INT64, offset), literal(dtypes.FLOAT64, math.nan)
        (shifted,) = self.groups.compute([call("shift", self.expr, *options)])
        return _Values(self.groups, shifted, _FLOAT64 if self.dtype == _FLOAT64 else _UNSETTLED)

    def _window(
        self, make: Callable[..., Any], context: Context, /, *args: Value, **kwargs: Value
    ) -> _Window:
        require_constants(context, *args, *kwargs.values())
        window = make(new_series(self.groups.frame), *args, **kwargs).state
        if window.step or window.times is not None:
            raise Decline("a group's window with a step, or times")
        return _Window(self, window)


class _Window(Model):
    name = "a window"

    def __init__(self, values: _Values, window: Window) -> None:
        self._series = values
        self._window = window

    def attribute(self, context: Context, name: str) -> Value:
        return (
            Native(functools.partial(self._compute, name))
            if name in MOVING
            else super().attribute(context, name)
        )

    def _compute(self, name: str, context: Context, /, *args: Value, **kwargs: Value) -> _Values:
        groups, window = self._series.groups, self._window
        require_constants(context, *args, *kwargs.values())
        statistic = statistic_of(window, name, args, kwargs)
        if statistic.is_paired:
            raise Decline("a group's window over two columns")
        is_timed = isinstance(window.extent, Reach) and window.extent.is_timed
        calls = Calls(window.extent, window.clock(groups.frame).expr if is_timed else None)
        results = groups.compute(statistic.start(calls, Column(self._series.expr, _FLOAT64)))
        return _Values(groups, statistic.finish(*results), _FLOAT64)


def uses_window(function: object) -> bool:
    return type(function) is FunctionType and not _MAKERS.keys().isdisjoint(function.__code__.co_names)


def transformed(bound: Bound, function: Any, dropna: bool) -> Frame:
    """What `function` makes of each group of a Series, in the rows' own order."""
    column, groups = bound.frame.only, _Groups(bound)
    if dtypes.family(column.narrow_dtype) is not dtypes.Family.NUMPY or column.narrow_dtype.kind == "b":
        raise Decline(f"the values have the dtype {column.narrow_dtype}")
    is_stream = _elsewhere.is_stream(bound.frame.rows.plan)
    if not is_stream and (
        not keys.has_rows(bound.frame.rows) or keys.has_nulls(bound.frame.rows, groups.keys)
    ):
        raise Decline("there are no groups, or a key is missing")
    compiler = Compiler()
    result = compiler.compile(function, _Values(groups, numbers(column), column.dtype))
    if compiler.hazards:
        raise Decline(compiler.hazards[0].reason)
    if type(result) is not _Values or result.dtype != _FLOAT64:
        raise Decline("the function does not give float64 values")
    values = result.expr
    if is_stream and dropna:
        values = call(
            "if_else", keys.all_of(map(keys.not_null, groups.keys)), values, literal(values.type, None)
        )
    return groups.frame.series(Column(values, _FLOAT64), bound.frame.name)
