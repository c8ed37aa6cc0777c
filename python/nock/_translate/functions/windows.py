"""`rolling(...).apply` and `expanding().apply`. A window's reductions become moving statistics, and its items
become shifts, all in one window node."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock._compute.exprs import FALSE, any_row, cast, combined
from nock._decline import Decline
from nock._model import Column, Frame, dtypes
from nock._native import Expr, PlanError, call, column_at, literal, substitute
from nock._registry import translates
from nock._translate.correlation import finite
from nock._translate.functions.arguments import Locator
from nock._translate.windows.making import Window
from nock._translate.windows.reach import UNBOUNDED, Reach, count_of
from nock._translate.windows.results import by_function
from nock._translate.windows.statistics import Calls, numbers
from nock._udf import numbers as arithmetic
from nock._udf import operators
from nock._udf.calls import Compiler
from nock._udf.context import Context, Trouble
from nock._udf.values import (
    Choice,
    Guarded,
    Model,
    Native,
    Scalar,
    Symbolic,
    Value,
    always,
    describe,
    tuple_of,
)

_MAX_ITEMS = 128  # of a window whose items are computed one by one
_NAN = literal(dtypes.FLOAT64, math.nan)
_MOVING = {name: name for name in ("sum", "mean", "min", "max", "median")} | {
    "var": "variance",
    "std": "deviation",
}
_BY_NUMPY = {getattr(np, name): name for name in (*_MOVING, "any", "all")}
_ELEMENTWISE = (abs, np.abs, np.sqrt, np.exp, np.log, np.log1p, np.square, np.sign)


class _Windows:
    """Collects the calls of window functions. Each gets a stand-in for the column that it will be."""

    def __init__(self, frame: Frame, calls: Calls) -> None:
        reach = calls.extent
        assert isinstance(reach, Reach)
        self.reach = reach
        self.wanted: dict[Expr, Expr] = {}
        self._calls = Calls(reach._replace(least=1), calls.clock)
        self._width = len(frame.rows.plan.columns)
        is_bounded = not reach.is_timed and reach.first != UNBOUNDED
        # If there is one, the function only ever sees that many values, and no NaN.
        self.size = reach.least if is_bounded and reach.last - reach.first + 1 == reach.least else None

    def column(self, window_call: Expr) -> Expr:
        if window_call not in self.wanted:
            self.wanted[window_call] = column_at(self._width + len(self.wanted), window_call.type)
        return self.wanted[window_call]

    def moving(self, name: str, values: Expr, *parameters: float) -> Expr:
        return self.column(self._calls.moving(name, [cast(values, dtypes.FLOAT64)], *parameters))

    def count(self, condition: Expr) -> Expr:
        return self.moving("sum", condition)

    def length(self) -> Value:
        if self.size is not None:
            return self.size
        return Scalar(int, cast(self.count(literal(dtypes.BOOL, True)), dtypes.INT64), (1, 2**32))


class _Values(Model):
    """A window: `own` for each of its rows, or else these `items`. It is an ndarray if `is_raw`."""

    name = "a window"

    def __init__(
        self, windows: _Windows, is_raw: bool, own: Scalar | None, items: Sequence[Value] = ()
    ) -> None:
        self.cls = np.ndarray if is_raw else pd.Series
        self._windows = windows
        self._is_raw = is_raw
        self._own = own
        self._items = items

    def _item(self, context: Context, place: Value) -> Value:
        windows, own, size = self._windows, self._own, self._windows.size
        if type(place) is not int or (size is not None and not -size <= place < size):
            raise Decline("a place in a window that is not a constant within it")
        if own is None:
            return self._items[place]
        reach = windows.reach
        if size is not None:
            offset = reach.first + place % size
        elif place == -1 and reach.last == 0 and not (reach.is_timed and reach.ahead):
            offset = 0
        elif place == 0 and arithmetic.is_float(own):
            context.doubts_if(self._has_nan(), "the first item of a window with a missing value")
            return Scalar(own.cls, windows.moving("first", own.expr))
        else:
            raise Decline("this place in a window whose length varies")
        options = literal(dtypes.INT64, -offset), literal(own.expr.type, None)
        return Scalar(own.cls, windows.column(call("shift", own.expr, *options)) if offset else own.expr)

    def _all_items(self, context: Context) -> list[Value]:
        size = self._windows.size
        if size is None or size > _MAX_ITEMS:
            raise Decline(f"work on each item of a window that may lack some, or has more than {_MAX_ITEMS}")
        return [self._item(context, place) for place in range(size)]

    def _has_nan(self) -> Expr:
        assert self._own is not None
        if self._windows.size is not None or not arithmetic.is_float(self._own):
            return FALSE
        return call(
            "greater", self._windows.count(call("is_nan", self._own.expr)), literal(dtypes.FLOAT64, 0.0)
        )

    def item(self, context: Context, key: Value) -> Value:
        return self._item(context, key) if self._is_raw else super().item(context, key)

    def entries(self, context: Context) -> Guarded:
        items = self._all_items(context)
        return always(items if self._is_raw else [arithmetic.to_python(context, item) for item in items])

    def _as_array(self, context: Context | None = None) -> _Values:
        return _Values(self._windows, True, self._own, self._items)

    def attribute(self, context: Context, name: str) -> Value:
        if name in (*_MOVING, "any", "all") and hasattr(self.cls, name):
            return Native(functools.partial(self._reduced, name, int(not self._is_raw)))
        if name in ("size", "shape"):
            return self._windows.length() if name == "size" else tuple_of([self._windows.length()])
        if name == "dot":
            return Native(self._dot)
        if not self._is_raw and name in ("iloc", "iat", "values", "to_numpy", "abs"):
            if name in ("iloc", "iat"):
                return Locator(self._item)
            if name == "abs":
                return Native(lambda context: self.given_to(context, abs, self))
            return self._as_array() if name == "values" else Native(self._as_array)
        return super().attribute(context, name)

    def _elementwise(
        self, context: Context, function: Callable[..., Value], operands: Sequence[Value]
    ) -> Value:
        """`function` takes an item of each operand."""
        operands = list(map(context.view, operands))
        is_raw = all(one._is_raw for one in operands if type(one) is _Values)
        by_rows = [one._own if type(one) is _Values else one for one in operands]
        if all(type(one) in (int, float) or (type(one) is _Values and one._own) for one in operands):
            known = len(context.hazards)
            own = function(*by_rows)
            # NumPy warns of what gives an infinity or a NaN, which the window's own check finds.
            if any(hazard.trouble is not Trouble.WARNS for hazard in context.hazards[known:]):
                raise Decline("this operation on a window")
            del context.hazards[known:]
            if type(own) is Scalar and own.cls in (np.float64, np.bool_):
                return self._derived(context, is_raw, own, by_rows)
        columns = [self._spread(context, one) for one in operands]
        items = [function(*row) for row in zip(*columns, strict=True)]
        if not all(type(item) is Scalar and item.cls in (np.float64, np.bool_) for item in items):
            raise Decline("this operation on a window")
        return _Values(self._windows, is_raw, None, items)

    def _derived(self, context: Context, is_raw: bool, own: Scalar, operands: Sequence[Value]) -> _Values:
        """A moving statistic skips what is not finite, so only a missing value may give that."""
        if own.cls is np.float64:
            were_missing = [
                call("is_nan", one.expr) for one in operands if type(one) is Scalar and one.cls is np.float64
            ]
            is_missing = functools.reduce(functools.partial(call, "or"), were_missing, FALSE)
            is_new = call("not", call("or", call("is_finite", own.expr), is_missing))
            any_new = call("greater", self._windows.count(is_new), literal(dtypes.FLOAT64, 0.0))
            context.doubts_if(any_new, "a window in which arithmetic gives an infinity or a NaN")
        return _Values(self._windows, is_raw, own)

    def _spread(self, context: Context, operand: Value) -> Sequence[Value]:
        size = len(self._all_items(context))
        if type(operand) is _Values:
            return operand._all_items(context)
        if arithmetic.is_number(operand):
            return [operand] * size
        is_listed = type(operand) in (list, tuple) and all(type(item) in (int, float) for item in operand)
        if is_listed or (type(operand) is np.ndarray and operand.dtype in (np.int64, np.float64)):
            weights = np.array(operand)
            if weights.shape == (size,) and weights.dtype in (np.int64, np.float64):
                return list(weights)
        raise Decline(f"a window together with {describe(operand)}")

    def operate(self, context: Context, operation: Callable[..., Any], *operands: Value) -> Value:
        if operation is operator.matmul:
            return self._dot(context, operands[operands[0] is self])
        if operation is operator.contains or any(type(operand) is Choice for operand in operands):
            return super().operate(context, operation)
        compute = operators.unary if len(operands) == 1 else operators.binary
        return self._elementwise(context, functools.partial(compute, context, operation), operands)

    def _dot(self, context: Context, other: Value, /) -> Value:
        if type(other) is not _Values and arithmetic.is_number(other):
            raise Decline("`dot` of a window and a number")
        return (
            self._as_array()
            .operate(context, operator.mul, self, other)
            ._as_array()
            ._reduced("sum", 0, context)
        )

    def given_to(self, context: Context, function: Any, /, *args: Value, **kwargs: Value) -> Value:
        if function is np.dot and len(args) == 2 and not kwargs:
            return self._dot(context, args[args[0] is self])
        if len(args) == 1 and function is np.average and kwargs.keys() == {"weights"}:
            weights = self._spread(context, context.view(kwargs["weights"]))
            if not any(isinstance(weight, Symbolic) for weight in weights) and sum(weights) != 0:
                return operators.binary(
                    context, operator.truediv, self._dot(context, kwargs["weights"]), sum(weights)
                )
        if len(args) == 1 and function in _BY_NUMPY:
            own = self._as_array() if function is np.median else self
            return own._reduced(_BY_NUMPY[function], 0, context, **kwargs)
        if len(args) == 1 and not kwargs:
            if function is len:
                return self._windows.length()
            if function is np.ptp:
                ends = (self._as_array()._reduced(name, 0, context) for name in ("max", "min"))
                return operators.binary(context, operator.sub, *ends)
            if function in _ELEMENTWISE:
                return self._elementwise(context, functools.partial(context.call, function), args)
            if function in (sum, min, max, any, all):  # Python's own skip nothing
                context.doubts_if(
                    FALSE if self._own is None else self._has_nan(), f"`{function.__name__}` of a NaN"
                )
                found = self._reduced(function.__name__, 0, context)
                is_pythons = not self._is_raw or function in (any, all)
                return context.each(arithmetic.to_python, found) if is_pythons else found
        return super().given_to(context, function)

    def _reduced(self, name: str, usual_ddof: int, context: Context, /, *, ddof: Value = None) -> Value:
        windows, own = self._windows, self._own
        if ddof is not None and name not in ("var", "std"):
            raise Decline(f"`{name}` of a window with these arguments")
        if own is None:
            return self._of_items(context, name)
        if (own.cls is np.bool_) != (name in ("any", "all")) and name not in ("sum", "mean"):
            raise Decline(f"`{name}` of a window of {own.cls.__name__}")
        if name in ("any", "all"):
            return Scalar(
                np.bool_, cast(windows.moving("max" if name == "any" else "min", own.expr), dtypes.BOOL)
            )
        lost = [float(count_of(ddof, usual_ddof))] * (name in ("var", "std"))
        value = windows.moving(_MOVING[name], own.expr, *lost)
        if own.cls is np.bool_ and name == "sum":
            return Scalar(np.int64, cast(value, dtypes.INT64), (0, 2**32))
        if self._is_raw:
            context.warns_if(call("is_nan", value) if any(lost) else FALSE)
            value = call("if_else", self._has_nan(), _NAN, value)
        return Scalar(np.float64, value)

    def _of_items(self, context: Context, name: str) -> Value:
        combine = {"sum": "add", "mean": "add", "min": "minimum", "max": "maximum", "any": "or", "all": "and"}
        is_bool = self._items[0].cls is np.bool_
        if name not in combine or (is_bool != (name in ("any", "all")) and name not in ("sum", "mean")):
            raise Decline(f"`{name}` of a window after this arithmetic")
        exprs = [
            item.expr if name in ("any", "all") else cast(item.expr, dtypes.FLOAT64) for item in self._items
        ]
        value = combined(combine[name], exprs)
        if value.type == dtypes.BOOL:
            return Scalar(np.bool_, value)
        context.doubts_if(call("is_nan", value), "a window in which arithmetic gives a NaN")
        if name == "mean":
            value = call("divide", value, literal(dtypes.FLOAT64, float(len(exprs))))
        return (
            Scalar(np.int64, cast(value, dtypes.INT64))
            if is_bool and name == "sum"
            else Scalar(np.float64, value)
        )


def _as_float(context: Context, result: Value) -> Value:
    if not arithmetic.is_number(result):
        raise Decline(f"a window's result that is {describe(result)}")
    return Scalar(float, arithmetic.typed(result, dtypes.FLOAT64))


def _computed(
    run: Callable[[Context, Callable[[bool], Value]], Value],
    frame: Frame,
    calls: Calls,
    keys: Sequence[Expr],
    column: Column,
) -> tuple[Frame, Expr]:
    windows, compiler = _Windows(frame, calls), Compiler()
    if windows.reach.least < 1:
        raise Decline("the function may be given a window without values")
    values = call("coalesce", finite(numbers(column)), _NAN)
    present = windows.count(call("is_finite", values))
    is_called = call("greater_equal", present, literal(dtypes.FLOAT64, float(windows.reach.least)))

    def called() -> Value:
        window = functools.partial(_Values, windows, own=Scalar(np.float64, values))
        return compiler.each(_as_float, run(compiler, window))

    try:
        result = compiler.compile(Native(lambda _: compiler.branch(is_called, called, lambda: math.nan)))
        if type(result) is not Scalar:
            raise Decline(compiler.hazards[-1].reason if compiler.hazards else "the function gives no number")
        tests = [compiler.meets_any(compiler.hazards), *map(compiler.meets, compiler.hazards)]
    except PlanError as error:
        raise Decline(f"nock does not compile a function of this size ({error})") from None
    rows, outputs = frame.rows.windowed(list(windows.wanted), keys)
    value, is_odd, *tests = substitute([result.expr, *tests], (*frame.rows.plan.columns, *outputs))
    if compiler.hazards and any_row(rows, is_odd):
        raise Decline(
            next(
                hazard.reason
                for hazard, test in zip(compiler.hazards, tests, strict=True)
                if any_row(rows, test)
            )
        )
    return frame.rebased(rows, None), value


@translates("Rolling.apply", "Expanding.apply")
def apply(window: Window, func: Any, raw: Any = False, *, args: Any = None, kwargs: Any = None) -> Any:
    if (
        type(raw) is not bool
        or type(args) not in (tuple, type(None))
        or type(kwargs) not in (dict, type(None))
    ):
        raise Decline("raw, args or kwargs has an unusual type")
    if pd.get_option("compute.use_numba"):
        raise Decline("pandas is asked to use Numba")

    def run(context: Context, window_of: Callable[[bool], Value]) -> Value:
        return context.call(func, window_of(raw), *args or (), **kwargs or {})

    return by_function(window, functools.partial(_computed, run))
