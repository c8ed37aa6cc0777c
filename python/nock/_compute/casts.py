"""`astype`, and the column that a scalar becomes."""

from __future__ import annotations

from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.errors import IntCastingNaNError, OutOfBoundsDatetime, OutOfBoundsTimedelta

from nock import _errors
from nock._compute import decimals, exprs, numerals, printing
from nock._compute.arithmetic import in_unit
from nock._compute.numerals import Numeral
from nock._compute.operands import (
    MISSING,
    TICKS_PER_SECOND,
    Operand,
    constant,
    decimal_type,
    family_of,
    kind_of,
)
from nock._compute.probe import probe
from nock._decline import Decline
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, Type, call, literal

_OBJECT_TYPES = {"D": dtypes.DATE, "U": dtypes.STRING, "S": dtypes.BINARY, MISSING: dtypes.STRING}


def broadcast(value: Operand) -> Column:
    """A scalar in every row, in the dtype that pandas gives a new column."""
    dtype = probe(_as_new_column, (value,)).dtype
    if dtypes.family(dtype) is not Family.OBJECT:
        return Column(constant(value, dtypes.required_type(dtype)), dtype)
    kind = kind_of(value)
    if kind not in _OBJECT_TYPES and kind != "d":
        raise Decline(f"a column would hold {type(value).__name__} objects")
    engine = decimal_type(value) if kind == "d" else _OBJECT_TYPES[kind]
    return Column(constant(value, engine), dtype, missing=value if kind == MISSING else None)


def _as_new_column(value: Any) -> pd.Series:
    return pd.DataFrame(index=range(2)).assign(value=value)["value"]


def astype(rows: Rows, column: Column, dtype: Dtype) -> Column:
    if column.dtype == dtype and dtypes.family(dtype) is not Family.CATEGORY:
        return column
    source, target = family_of(column), dtypes.family(dtype)
    kind = kind_of(column)
    if target is Family.OBJECT and kind in "UDd" and source is not Family.OBJECT:
        return Column(column.expr, dtype, missing=column.dtype.na_value)
    if target is Family.CATEGORY:
        raise Decline("nock cannot convert to given categories")
    engine = dtypes.required_type(dtype)
    if kind in "biuf" and engine.kind in "biuf" and source is not Family.OBJECT:
        return Column(_numbers(rows, column, engine, target), dtype)
    if kind == "U" and engine.kind == "b" and target is Family.NUMPY and source is Family.STR:
        is_empty = call("equal", column.expr, literal(dtypes.STRING, ""))
        return Column(exprs.null_as(rows, exprs.negated(is_empty), True), dtype)  # NaN is true
    if kind == "b" and source is Family.OBJECT and target is Family.MASKED and engine.kind == "b":
        return Column(column.expr, dtype)
    if kind in "Mm" and source is Family.NUMPY and dtype == "int64":
        ticks = exprs.cast(column.expr, engine)
        return Column(call("coalesce", ticks, literal(engine, -(2**63))), dtype)
    if kind == "U" and engine.kind in "if" and target is Family.NUMPY:
        return Column(_parsed_numbers(rows, column, engine), dtype)
    if kind == "d" and engine == dtypes.FLOAT64 and source is target is Family.ARROW:
        return decimals.as_arrow_floats(rows, column)
    if kind == "d" and engine == dtypes.FLOAT64 and target is Family.NUMPY and column.missing is not pd.NA:
        return Column(exprs.cast(column.expr, engine), dtype)
    if engine.kind == "U" and (kind == "U" or (kind in "iu" and _prints_integers(rows, column))):
        return Column(exprs.cast(column.expr, engine), probe(_converted, (column,), dtype).dtype)
    if target in (Family.STR, Family.STRING) and kind in "bfDMm":
        return Column(printing.printed(rows, column), probe(_converted, (column,), dtype).dtype)
    if kind in "DMm" and engine.kind in "DMm":
        return Column(_times(rows, column, engine, probe(_converted, (column,), dtype).family), dtype)
    raise Decline(f"nock cannot convert the dtype {column.dtype} to {dtype}")


def _converted(series: pd.Series, dtype: Dtype) -> pd.Series:
    return series.astype(dtype)


def _prints_integers(rows: Rows, column: Column) -> bool:
    """pandas may read nullable integers that have an NA as floats."""
    return family_of(column) is Family.NUMPY or not exprs.any_null(rows, column.expr)


def _numbers(rows: Rows, column: Column, engine: Type, target: Family) -> Expr:
    source, expr = family_of(column), column.expr
    is_lossless = exprs.holds_all(engine, expr.type)
    if target is Family.NUMPY:
        return _to_numpy(rows, column, engine)
    probe(_converted, (column,), dtypes.dtype_for(target, engine))
    expr = exprs.with_nulls(column)
    if is_lossless or (engine.kind == "f" and expr.type.kind == "f"):
        return exprs.cast(expr, engine)
    if engine.kind == "b" or source not in (Family.NUMPY, target):
        raise Decline(f"nock cannot convert the dtype {column.dtype} to a nullable {engine.name}")
    if target is Family.MASKED and (engine.kind == "f" or (source is target and expr.type.kind != "f")):
        return exprs.cast(expr, engine)
    if target is Family.MASKED and source is target:
        raise Decline("the result depends on what is stored under the missing values")
    exception = pa.ArrowInvalid if target is Family.ARROW else TypeError
    if expr.type.kind != "f":
        return exprs.safely_cast(expr, engine, exception)
    if target is Family.MASKED:
        is_infinite = call("is_infinite", expr)
        expr = exprs.guarded(expr, is_infinite, OverflowError, "cannot convert float infinity to integer")
    return call("cast_checked", expr, type=engine, tag=_errors.may_fail(exception, "cannot safely cast"))


def _to_numpy(rows: Rows, column: Column, engine: Type) -> Expr:
    source, expr = family_of(column), column.expr
    kind = expr.type.kind
    if engine.kind == "f":
        return exprs.cast(expr, engine)
    if source is Family.NUMPY and kind == "f":
        floats = exprs.with_nans(rows, expr)
        if engine.kind == "b":
            return call("not_equal", floats, literal(expr.type, 0.0))
        if engine.kind == "i":
            message = "Cannot convert non-finite values (NA or inf) to integer"
            is_bad = call("not", call("is_finite", floats))
            return exprs.cast(exprs.guarded(floats, is_bad, IntCastingNaNError, message), engine)
    if kind == "f":
        limit = literal(expr.type, 2.0 ** (8 * engine.width - 1))
        is_odd = call("not", call("is_true", call("less", call("abs", expr), limit)))
        if engine.kind != "i" or exprs.any_row(rows, is_odd):
            raise Decline(f"some values of the dtype {column.dtype} may not fit {engine.name}")
        return call("coalesce", exprs.cast(expr, engine), literal(engine, 0))
    if rows.plan.may_be_null(expr):
        exception = TypeError if source is Family.ARROW else ValueError
        zero = constant(0, expr.type)
        message = f"cannot convert NA to {engine.name}"
        expr = exprs.guarded(call("coalesce", expr, zero), call("is_null", expr), exception, message)
    return exprs.cast(expr, engine)


def _parsed_numbers(rows: Rows, column: Column, engine: Type) -> Expr:
    """Text that Python may read in another way, such as "1_000", is left to pandas."""
    expr = column.expr
    if family_of(column) is Family.ARROW and engine.width != 8:
        raise Decline(f"nock cannot convert the dtype {column.dtype} to {engine.name}")
    plain = set(numerals.WHOLES)
    if engine.kind == "f":
        plain |= {Numeral.FRACTION, Numeral.LONG_FRACTION}
        plain |= {Numeral.MISSING} if family_of(column) is Family.STR else set()
    if not numerals.are_all(rows, expr, plain):
        raise Decline("some of the strings are not plain numbers")
    if engine.kind == "f":
        return exprs.cast(call("numeral_value", expr, type=dtypes.FLOAT64), engine)
    number = call("coalesce", call("numeral_value", expr, type=dtypes.INT64), literal(dtypes.INT64, 0))
    return exprs.safely_cast(number, engine, OverflowError)


def _times(rows: Rows, column: Column, engine: Type, target: Family) -> Expr:
    own = column.expr.type
    if own == engine:
        return column.expr
    if (own.kind == "m") != (engine.kind == "m") or (own.zone is None) != (engine.zone is None):
        raise Decline(f"nock cannot convert the dtype {column.dtype} in this way")
    if own.kind == "D" and family_of(column) is Family.OBJECT and target is not Family.NUMPY:
        raise Decline("nock converts date objects only to datetime64")
    is_coarser = engine.kind == "D" or (
        own.kind != "D" and TICKS_PER_SECOND[engine.unit] < TICKS_PER_SECOND[own.unit]
    )
    if own.kind == "M" and engine.kind == "D" and target is Family.ARROW:
        return exprs.cast(column.expr, engine)
    if (
        own.kind == engine.kind
        and family_of(column) is Family.ARROW
        and target is Family.NUMPY
        and not is_coarser
    ):
        most = (2**63 - 1) // (TICKS_PER_SECOND[engine.unit] // TICKS_PER_SECOND[own.unit])
        if not exprs.any_row(rows, exprs.outside(exprs.cast(column.expr, dtypes.INT64), -most, most)):
            return exprs.cast(column.expr, engine)
    if Family.ARROW in (family_of(column), target) and (
        is_coarser or (own.kind != "D" and target is not family_of(column))
    ):
        raise Decline("Arrow may refuse to convert these times")
    if target is Family.ARROW:
        return in_unit(column, engine, pa.ArrowInvalid)
    return in_unit(column, engine, OutOfBoundsTimedelta if own.kind == "m" else OutOfBoundsDatetime)
