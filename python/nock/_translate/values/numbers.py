"""`to_numeric`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import categories, exprs, numerals
from nock._compute.classes import shown
from nock._compute.numerals import Numeral
from nock._compute.operands import bounds, family_of, kind_of
from nock._decline import Decline
from nock._deferred import evaluate_now, frame_of, new_series
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, Type, call, literal
from nock._registry import translates

_SIGNED = (dtypes.INT8, dtypes.INT16, dtypes.INT32, dtypes.INT64)
_NARROWER = {
    "integer": _SIGNED,
    "signed": _SIGNED,
    "unsigned": (dtypes.UINT8, dtypes.UINT16, dtypes.UINT32, dtypes.UINT64),
}
_EXAMPLES = {Numeral.MISSING: None, Numeral.NO_NUMBER: "x", Numeral.EMPTY: ""}
_EXAMPLES |= dict.fromkeys(numerals.WHOLES, "1") | {Numeral.FRACTION: "0.5", Numeral.LONG_FRACTION: "0.5"}
_WHOLE_TOLERANCE = 1e-8  # within which pandas takes a float for the integer below it
_FLOAT32_TOLERANCE = 5e-4


@translates("pandas.to_numeric")
def to_numeric(arg: Any, errors: Any = "raise", downcast: Any = None) -> pd.Series:
    if not isinstance(arg, pd.Series):
        raise Decline(f"the values are a {type(arg).__name__}")
    if errors not in ("raise", "coerce") or downcast not in (None, "float", *_NARROWER):
        raise Decline("errors or downcast is unknown")
    frame = frame_of(arg)
    column = frame.only
    if categories.is_categorical(column):
        result = categories.per_occurring(
            frame.rows, column, lambda used: pd.to_numeric(used, errors, downcast)
        )
        return new_series(frame.with_columns([result]))
    if kind_of(column) == "U":
        column = _parsed(frame.rows, column, errors == "coerce")
    elif kind_of(column) not in "biuf" or family_of(column) is Family.OBJECT:
        raise Decline(f"nock cannot make numbers of the dtype {column.dtype}")
    if downcast is not None:
        column = _narrowed(frame.rows, column, downcast)
    return new_series(frame.with_columns([column]))


@functools.cache
def _reads_nearest_floats() -> bool:
    texts = [repr(number / 7) for number in range(1, 200)]
    return bool(pd.to_numeric(pd.Series(texts)).tolist() == list(map(float, texts)))


def _parsed(rows: Rows, column: Column, coerces: bool) -> Column:
    text, family = column.expr, family_of(column)
    occurring = numerals.Occurring(rows, text)
    if occurring.has_any({Numeral.ODDITY} if coerces else {Numeral.ODDITY, Numeral.NO_NUMBER}):
        raise Decline("some of the strings are not plain numbers")
    others = set(Numeral) - numerals.WHOLES - ({Numeral.MISSING} if family is Family.ARROW else set())
    engine = dtypes.FLOAT64 if occurring.has_any(others) else dtypes.INT64
    if family is Family.STRING:  # only some ways of being no number make floats of the others
        sample = pd.Series([_EXAMPLES[kind] for kind in sorted(occurring.kinds)], dtype=column.dtype)
        engine = dtypes.required_type(shown(lambda texts: pd.to_numeric(texts, "coerce"), sample).dtype)
    if (
        engine.kind == "f"
        and not _reads_nearest_floats()
        and occurring.has_any({Numeral.LONG_WHOLE, Numeral.LONG_FRACTION})
    ):
        raise Decline("pandas rounds long numbers in its own way")
    dtype = dtypes.dtype_for(family or Family.NUMPY, engine)
    number = call("numeral_value", text, type=engine)
    # pandas leaves NaN among Arrow's values.
    if family is Family.ARROW and occurring.has_any({Numeral.NO_NUMBER, Numeral.EMPTY}):
        number = call("if_else", call("is_null", text), number, exprs.with_nans(rows, number))
    return Column(call("coalesce", number, literal(engine, 0)) if dtype == np.int64 else number, dtype)


def _narrowed(rows: Rows, column: Column, downcast: str) -> Column:
    own, family = column.expr.type, family_of(column) or Family.NUMPY
    if own.kind == "b":
        raise Decline("nock does not narrow booleans")
    engine = (
        _narrowest_float(rows, column) if downcast == "float" else _narrowest_integer(rows, column, downcast)
    )
    values = exprs.cast(column.expr, engine)
    if family is Family.NUMPY and own.kind == "f" and engine.kind != "f":
        values = call("coalesce", values, literal(engine, 0))  # there is no null
    return Column(values, dtypes.dtype_for(family, engine))


def _narrowest_float(rows: Rows, column: Column) -> Type:
    own = column.expr.type
    if own.width < dtypes.FLOAT32.width or own == dtypes.FLOAT32:
        return own
    single = exprs.cast(exprs.cast(column.expr, dtypes.FLOAT32), dtypes.FLOAT64)
    error = call("abs", call("subtract", single, exprs.cast(column.expr, dtypes.FLOAT64)))
    if not exprs.any_row(rows, call("greater", error, literal(dtypes.FLOAT64, _FLOAT32_TOLERANCE))):
        return dtypes.FLOAT32
    return dtypes.FLOAT64 if own.width == dtypes.FLOAT64.width else own


def _narrowest_integer(rows: Rows, column: Column, downcast: str) -> Type:
    values, own = column.expr, column.expr.type
    if own.kind == "f":
        floats = exprs.with_nans(rows, values) if family_of(column) is Family.NUMPY else values
        rest = call("abs", call("subtract", floats, call("trunc", floats)))
        if exprs.any_row(rows, call("not", call("less_equal", rest, literal(own, _WHOLE_TOLERANCE)))):
            return own
    limits = value_range(rows, values)
    if limits is None:
        raise Decline("there are no values")
    limits = int(limits[0]), int(limits[1])
    for engine in _NARROWER[downcast]:
        least, greatest = bounds(engine)
        if engine.width <= own.width and least <= limits[0] and limits[1] <= greatest:
            return engine
    return own


def value_range(rows: Rows, values: Expr) -> tuple[Any, Any] | None:
    """The least and the greatest number, if there is any. This runs a query."""
    found = Rows(rows.plan.aggregate([], [("min", values), ("max", values)]))
    dtype = dtypes.dtype_for(Family.ARROW, values.type)
    (least,), (greatest,) = evaluate_now(found, [Column(limit, dtype) for limit in found.plan.columns])
    return None if least is pd.NA else (least, greatest)
