"""The objects that pandas passes to a function of a value or of a row.

Their classes depend on the call, the dtype, the other columns and pandas' version, so pandas is asked: it
applies a function that only looks, to a made-up value and a missing one.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock._compute import exprs, wall_clock
from nock._decline import Decline, Invalid
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, call, literal
from nock._translate.functions import usual
from nock._translate.strings.subject import has_string_categories, strings_in
from nock._translate.trials import REFUSED, Kind, trial
from nock._udf import containers, numbers
from nock._udf.context import Context
from nock._udf.values import (
    NUMBERS,
    Guarded,
    Model,
    Native,
    Scalar,
    Value,
    always,
    specimen_of,
    tuple_of,
    type_of,
)

_ITERATING = (all, any, enumerate, filter, list, map, max, min, sum, tuple, zip)
_OBJECTS = Kind(dtypes.OBJECT, dtypes.STRING)


class Scope:
    """The frame whose rows a function runs over. Its plan gains columns as the function is compiled."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.rows_stand_alone = True  # whether pandas would pass a row the same without the others

    def store(self, expr: Expr) -> Expr:
        rows, (column,) = self.frame.rows.computed([expr])
        self.frame = self.frame.rebased(rows, None)
        return column


class _Passed(NamedTuple):
    """What pandas passes for a value, for one in a column that has missing values, and for a missing one."""

    alone: Any
    beside_missing: Any
    missing: Any


def _looked_at(kind: Kind, apply: Callable[[pd.Series, Callable[[Any], None]], Any]) -> _Passed:
    seen: list[Any] = []
    for present in ([True], [True, not kind.holds_missing]):
        if trial(functools.partial(apply, kind.series(present), seen.append)) is REFUSED:
            raise Decline(f"a function of the dtype {kind.dtype}")
    return _Passed(*seen)


@functools.lru_cache(maxsize=1024)
def _passed_alone(kind: Kind) -> _Passed:
    if known := usual.passed(kind.dtype):
        return _Passed(known[0], *known)
    return _looked_at(kind, lambda series, look: series.map(look))


@functools.lru_cache(maxsize=1024)
def _passed_in_row(kind: Kind, others: tuple[Kind, ...]) -> _Passed:
    in_row = usual.row_dtype([one.dtype for one in (kind, *others)])
    if in_row is not None and (known := usual.passed(kind.dtype, in_row)):
        return _Passed(known[0], *known)

    def apply(series: pd.Series, look: Callable[[Any], None]) -> None:
        columns = [series, *(other.series([True] * len(series)) for other in others)]
        pd.DataFrame(dict(enumerate(columns))).apply(lambda row: look(row[0]), axis=1)

    return _looked_at(kind, apply)


def _value(context: Context, scope: Scope, column: Column, passed: _Passed) -> Value:
    rows, present, missing = scope.frame.rows, passed.alone, passed.missing
    if column.witness is not None:
        raise Decline("a function of objects among which are both None and NaN")
    if type(passed.beside_missing) is not type(present):
        scope.rows_stand_alone = False
        present = passed.beside_missing if exprs.any_null(rows, column.expr) else present
    if column.dtype == dtypes.OBJECT:
        missing = column.missing
    cls, expr = type(present), column.expr
    is_nan = isinstance(missing, float | np.floating)
    if cls in NUMBERS and expr.type.kind in "biuf":
        if is_nan and type(missing) is cls:
            return Scalar(cls, exprs.with_nans(rows, exprs.cast(expr, NUMBERS[cls])))
        expr = exprs.with_nulls(column)
        own = Scalar(np.dtype(expr.type.name).type, expr)
        value = (
            numbers.to_integer(context, own) if cls is int else Scalar(cls, exprs.cast(expr, NUMBERS[cls]))
        )
    else:
        value = _not_a_number(column, present)
    if not rows.plan.may_be_null(expr):
        return value
    if is_nan and (missing is not np.nan or column.dtype == dtypes.OBJECT):  # an object that nobody knows
        missing = Scalar(type(missing), literal(NUMBERS[type(missing)], math.nan))
    return context.merge(call("is_null", expr), missing, value)


def _not_a_number(column: Column, present: Any) -> Scalar:
    cls, engine = type(present), column.expr.type
    if cls is pd.Timestamp and engine.zone is not None:
        wall_clock.require_known_rules(column.dtype)
        own = specimen_of(cls, engine)
        is_followed = (own.unit, own.tz) == (present.unit, present.tz) and isinstance(
            column.dtype, pd.DatetimeTZDtype
        )
    else:
        is_followed = type_of(present) == engine and cls not in NUMBERS
    if not is_followed:
        raise Decline(f"a function of the dtype {column.dtype}")
    return Scalar(cls, column.expr)


def element(context: Context, scope: Scope, column: Column) -> Value:
    """For `Series.apply` and `map`."""
    if dtypes.family(column.dtype) is Family.CATEGORY:
        raise Decline("a function of categories, which pandas calls once for each")
    return _value(context, scope, column, _passed_alone(Kind.of(column)))


def _kind_in_row(dtype: Dtype) -> Kind:
    """All that decides the dtype of a row."""
    if isinstance(dtype, pd.CategoricalDtype):
        if not has_string_categories(dtype):
            raise Decline("rows with categories that are not strings")
        return Kind(pd.CategoricalDtype(["a"]), dtypes.INT8)
    engine = dtypes.STRING if dtype == dtypes.OBJECT else dtypes.engine_type(dtype)
    return _OBJECTS if engine is None or engine.kind == "V" else Kind(dtype, engine)


@functools.lru_cache(maxsize=1024)
def _row_dtype(kinds: tuple[Kind, ...]) -> Dtype:
    if (known := usual.row_dtype([kind.dtype for kind in kinds])) is not None:
        return known
    frame = pd.DataFrame({place: kind.series([True]) for place, kind in enumerate(kinds)})
    return trial(lambda: frame.iloc[0].dtype)


def _kinds_in_row(context: Context, frame: Frame) -> tuple[Kind, ...]:
    """Those of the columns, or fewer that make the same rows."""
    narrow = tuple(dict.fromkeys(_kind_in_row(column.narrow_dtype) for column in frame.columns))
    is_text = [kind.type == dtypes.STRING or isinstance(kind.dtype, pd.CategoricalDtype) for kind in narrow]
    if any(is_text) and any(
        kind.type.kind in "biuf" and not text for kind, text in zip(narrow, is_text, strict=True)
    ):
        return (_OBJECTS,)
    if any(
        column.is_carried or dtypes.family(column.narrow_dtype) is Family.OTHER for column in frame.columns
    ):
        raise Decline("rows of these dtypes")
    kinds = tuple(dict.fromkeys(_kind_in_row(column.dtype) for column in frame.columns))
    dtype = _row_dtype(kinds)
    if dtype is REFUSED or isinstance(dtype, pd.CategoricalDtype):
        raise Decline("rows of categories, or of dtypes that pandas does not combine")
    if len(kinds) > 1 and isinstance(dtype, pd.ArrowDtype):
        if not all(kind.type.kind in "iuf" for kind in kinds):
            raise Decline("rows whose values pandas converts to one Arrow dtype")
        for column in frame.columns if dtype.kind == "f" else ():
            if column.expr.type.kind != "f":  # Arrow refuses to round one, whether or not it is used
                is_huge = exprs.outside(column.expr, -numbers.EXACT, numbers.EXACT)
                context.doubts_if(call("is_true", is_huge), "a row of Arrow floats with a huge integer")
    return kinds


class Row(Model):
    name = "a row"
    cls = pd.Series

    def __init__(self, context: Context, scope: Scope) -> None:
        self._scope = scope
        self._kinds = _kinds_in_row(context, scope.frame)

    def _at(self, context: Context, place: int) -> Value:
        scope = self._scope
        column = scope.frame.columns[place]
        passed = _passed_in_row(Kind.of(column), self._kinds)
        if dtypes.family(column.dtype) is Family.CATEGORY:
            scope.frame, strings = strings_in(scope.frame, column)
            return _value(context, scope, Column(strings, dtypes.STR), passed)
        if column.expr.type.kind == "f" and dtypes.family(column.dtype) is not Family.NUMPY:
            context.doubts_if(call("is_true", call("is_nan", column.expr)), "a row with NaN beside NA")
        return _value(context, scope, column, passed)

    def _place(self, label: Value) -> int | None:
        if type(label) not in (str, int):
            raise Decline("a row's subscript that is not a constant label")
        try:
            return self._scope.frame.labels.position(label)
        except Invalid:
            return None

    def _found(self, context: Context, label: Value, otherwise: Callable[[], Value]) -> Value:
        def look_up(context: Context, label: Value) -> Value:
            place = self._place(label)
            return otherwise() if place is None else self._at(context, place)

        return context.each(look_up, context.spelled_out(label))

    def item(self, context: Context, key: Value) -> Value:
        return self._found(context, key, functools.partial(containers.throw, KeyError))

    def _get(self, context: Context, /, key: Value, default: Value = None) -> Value:
        return self._found(context, key, lambda: default)

    def _by_place(self, context: Context, place: Value) -> Value:
        count = len(self._scope.frame.columns)
        if type(place) is not int:
            raise Decline("a row's position that is not a constant")
        return self._at(context, place) if -count <= place < count else containers.throw(IndexError)

    def attribute(self, context: Context, name: str) -> Value:
        if name == "get":
            return Native(self._get)
        index = self._scope.frame.index
        if name == "name" and index.span is not None:
            return Scalar(int, index.levels[0].expr)
        if name in ("loc", "at", "iloc", "iat"):
            return Locator(self._by_place if name.startswith("i") else self.item)
        if hasattr(pd.Series, name) or name.startswith("_"):
            return super().attribute(context, name)
        return self._found(context, name, functools.partial(containers.throw, AttributeError))

    def operate(self, context: Context, operation: Callable[..., Any], *operands: Value) -> Value:
        if operation is operator.contains:
            return self._place(operands[1]) is not None
        return super().operate(context, operation, *operands)

    def given_to(self, context: Context, function: Any, /, *args: Value, **kwargs: Value) -> Value:
        if function is len:
            return len(self._scope.frame.columns)
        if function not in _ITERATING or (function in (min, max) and len(args) > 1):
            return super().given_to(context, function)
        values = tuple_of(containers.fixed(context, self))
        return context.call(function, *(values if one is self else one for one in args), **kwargs)

    def entries(self, context: Context) -> Guarded:
        """A loop is given Python's numbers for NumPy's."""
        dtype = _row_dtype(self._kinds)
        if not isinstance(dtype, np.dtype) and dtype != dtypes.STR:
            raise Decline(f"a loop over a row of the dtype {dtype}")
        values = [self._at(context, place) for place in range(len(self._scope.frame.columns))]
        return always(context.each(numbers.to_python, one) if dtype.kind in "biuf" else one for one in values)


class Locator(Model):
    """`.loc` and its like."""

    name = "an indexer"

    def __init__(self, locate: Callable[[Context, Value], Value]) -> None:
        self._locate = locate

    def item(self, context: Context, key: Value) -> Value:
        return self._locate(context, key)
