"""Replaces some of a column's values, for `where`, `mask`, `fillna`, `clip` and assignment by mask.

pandas changes the dtype, or refuses, only if a value that does not fit is really written. The common
case, in which it fits, needs no look at the rows; the others run a query to see.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from nock._compute import exprs
from nock._compute.categories import codes_among
from nock._compute.operands import (
    Operand,
    bounds,
    constant,
    decimal_type,
    family_of,
    is_missing,
    kind_of,
    scalar,
)
from nock._compute.probe import probe
from nock._decline import Decline
from nock._model import Column, Rows, dtypes, missing_objects
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, Type, call, literal

Writer: TypeAlias = Callable[[pd.Series, Any], pd.Series]
"""Has pandas write a scalar into the last row of a Series, in one of the ways that users can."""

_FLOAT64 = np.dtype(np.float64)
_FIRST_ROW = np.array([True, False])


def by_where(series: pd.Series, value: Any) -> pd.Series:
    return series.where(_FIRST_ROW, value)


def by_where_in_place(series: pd.Series, value: Any) -> pd.Series:
    series.where(_FIRST_ROW, value, inplace=True)
    return series


def by_fillna(series: pd.Series, value: Any) -> pd.Series:
    return series.fillna(value)


def by_fillna_in_place(series: pd.Series, value: Any) -> pd.Series:
    series.fillna(value, inplace=True)
    return series


def by_mask(series: pd.Series, value: Any) -> pd.Series:
    series[~_FIRST_ROW] = value
    return series


def by_loc(series: pd.Series, value: Any) -> pd.Series:
    frame = series.to_frame("value")
    frame.loc[~_FIRST_ROW, "value"] = value
    return frame["value"]


def replace(rows: Rows, column: Column, replaced: Expr, other: Operand, writer: Writer) -> Column:
    """`other` in the rows where `replaced` is true, and the column's own value elsewhere."""
    if dtypes.family(column.narrow_dtype) is Family.CATEGORY:
        return column.like(_if_else(replaced, _code(rows, column, other), column.stored))
    if type(other) is Column:
        return _from_column(rows, column, replaced, other, writer)
    if _plainly_fits(column.dtype, other):  # a loop over many values would otherwise pay for a trial of each
        return Column(_if_else(replaced, _written(other, column.expr.type), column.expr), column.dtype)
    outcome = probe(writer, (column,), other)
    expr = column.expr
    if outcome.dtype == column.dtype:
        if outcome.family is Family.OBJECT:
            return _into_objects(rows, column, replaced, outcome.absent)
        return Column(_if_else(replaced, _written(outcome.absent, expr.type), expr), outcome.dtype)
    if column.dtype == bool and kind_of(other) == "f" and is_missing(other) and writer is by_where:
        return exprs.numpy_integers(rows, _if_else(replaced, literal(expr.type, None), expr), column.dtype)
    if outcome.family is not Family.NUMPY or not {expr.type.kind, outcome.dtype.kind} <= set("iuf"):
        raise Decline(f"the dtype {column.dtype} cannot hold {other!r}")
    is_eager = writer is by_loc  # it makes room for the value even if no row gets it
    if outcome.dtype == _FLOAT64 and expr.type.kind != "f" and is_missing(other) and not is_eager:
        return exprs.numpy_integers(rows, _if_else(replaced, literal(expr.type, None), expr), column.dtype)
    if not exprs.any_row(rows, exprs.TRUE if is_eager else replaced):
        return column
    wider = dtypes.required_type(outcome.dtype)
    return Column(_if_else(replaced, _written(outcome.absent, wider), exprs.cast(expr, wider)), outcome.dtype)


def fill(rows: Rows, column: Column, other: Operand, writer: Writer) -> Column:
    """`other` in place of each missing value."""
    narrow = column.narrow_dtype
    if isinstance(narrow, np.dtype) and narrow.kind in "biu":
        if not column.gaps:
            return column
        if narrow.kind != "b" and type(other) in (int, float) and other in range(128):  # any width holds it
            return column.like(call("coalesce", column.stored, constant(other, column.stored.type)))
        if column.dtype == narrow:
            return column
    if column.witness is not None and (type(other) is Column or not is_missing(other)):
        column = Column(column.expr, column.dtype)  # both kinds of missing value go
    return replace(rows, column, exprs.is_missing_in(column), other, writer)


def _plainly_fits(dtype: Dtype, value: object) -> bool:
    if type(value) is int:
        return abs(value) <= 2**53 and (dtype == _FLOAT64 or dtype == np.dtype(np.int64))
    return type(value) is float and dtype == _FLOAT64


def _if_else(replaced: Expr, new: Expr, old: Expr) -> Expr:
    if replaced.function == "is_null" and replaced.arguments[0] in (old, exprs.nan_to_null(old)):
        return call("coalesce", replaced.arguments[0], new)  # the engine sees that this has no nulls
    return call("if_else", replaced, new, old)


def _written(value: Any, engine: Type) -> Expr:
    return literal(engine, None) if is_missing(value) else constant(scalar(value), engine)


def _code(rows: Rows, column: Column, value: Operand) -> Expr:
    if type(value) is Column and (family_of(value) is not Family.CATEGORY or value.dtype == column.dtype):
        return codes_among(rows, value, column.dtype)
    categories = column.dtype.categories
    if type(value) is not Column and (value is None or (kind_of(value) == "f" and is_missing(value))):
        return literal(column.stored.type, None)
    code = categories.get_loc(value) if type(value) is not Column and value in categories else None
    if not isinstance(code, int | np.integer):
        raise Decline("the new values may not be categories")
    return literal(column.stored.type, int(code))


def _into_objects(rows: Rows, column: Column, replaced: Expr, value: Any) -> Column:
    expr = column.expr
    if is_missing(value):
        missing = np.nan if isinstance(value, float) else value
        absent = Column(literal(expr.type, None), column.dtype, missing=missing)
        return missing_objects.either(rows, replaced, absent, column)
    kind = kind_of(scalar(value))
    if kind != expr.type.kind or isinstance(value, np.generic):
        raise Decline("an object column would hold values of two types")
    if kind == "d" and value.as_tuple().exponent != -expr.type.scale:
        raise Decline("an object column would hold decimals of two scales")
    if kind == "d":
        expr = exprs.cast(expr, max(expr.type, decimal_type(value), key=lambda engine: engine.precision))
    if column.witness is None:
        written = _if_else(replaced, constant(value, expr.type), expr)
        return Column(written, column.dtype, missing=column.missing)
    own = Column(expr, column.dtype, missing=column.missing, witness=column.witness)
    return missing_objects.either(rows, replaced, Column(constant(value, expr.type), column.dtype), own)


def _from_column(rows: Rows, column: Column, replaced: Expr, other: Column, writer: Writer) -> Column:
    mine, theirs = column.expr, other.expr
    families = (family_of(column), family_of(other))
    if families == (Family.OBJECT, Family.OBJECT) and (common := _common_objects(mine.type, theirs.type)):
        sides = (
            Column(exprs.cast(one.expr, common), one.dtype, missing=one.missing, witness=one.witness)
            for one in (other, column)
        )
        return missing_objects.either(rows, replaced, *sides)
    if column.dtype == other.dtype and mine.type == theirs.type:
        return Column(_if_else(replaced, theirs, mine), column.dtype)
    if {mine.type.kind, kind_of(other)} <= set("iuf"):
        fits = exprs.holds_all(mine.type, theirs.type)
        fits = fits or (mine.type == dtypes.FLOAT64 and families[0] is not Family.ARROW)
        if fits and families[1] in (Family.NUMPY, families[0]) and families[0] is not Family.OBJECT:
            new = theirs if families[0] is Family.NUMPY else exprs.with_nulls(other)
            return Column(_if_else(replaced, exprs.cast(new, mine.type), mine), column.dtype)
        if families == (Family.NUMPY, Family.NUMPY) and writer is by_where:
            return _widened_if_needed(rows, column, replaced, other)
    raise Decline(f"nock cannot put the dtype {other.dtype} into the dtype {column.dtype}")


def _common_objects(first: Type, second: Type) -> Type | None:
    if first.kind == second.kind == "d" and first.scale == second.scale:
        return max(first, second, key=lambda engine: engine.precision)
    return first if first == second else None


def _widened_if_needed(rows: Rows, column: Column, replaced: Expr, other: Column) -> Column:
    """NumPy's numbers keep their dtype if nothing is replaced, or if it holds all the others, used or not."""
    if not exprs.any_row(rows, replaced):
        return column
    mine, theirs = column.expr, other.expr
    dtype = np.result_type(column.dtype, other.dtype)
    common = dtypes.required_type(dtype)
    narrow = exprs.cast(theirs, mine.type)
    if mine.type.kind == "f":
        is_lost = call("not_equal", exprs.cast(narrow, common), exprs.cast(exprs.with_nulls(other), common))
    elif theirs.type.kind == "f":
        survives = call("equal", exprs.cast(narrow, common), exprs.cast(theirs, common))
        is_lost = call("not", call("is_true", survives))
    elif (mine.type.kind, theirs.type.kind) == ("u", "i"):
        is_lost = exprs.outside(theirs, *bounds(mine.type))
    else:
        is_lost = exprs.TRUE  # pandas goes by the dtypes alone
    if exprs.any_row(rows, is_lost):
        return Column(_if_else(replaced, exprs.cast(theirs, common), exprs.cast(mine, common)), dtype)
    if mine.type.kind != "f":
        narrow = call("coalesce", narrow, literal(mine.type, 0))  # there is no null
    return Column(_if_else(replaced, narrow, mine), column.dtype)
