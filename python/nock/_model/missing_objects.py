"""Columns of objects in which some missing values are NaN and others are None, or the like.

The engine has one kind of null. `Column.witness` tells the two apart while they are only moved.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from nock import _run
from nock._decline import MixedMissing
from nock._model import dtypes
from nock._model.column import Column
from nock._model.frame import Frame
from nock._model.rows import Rows
from nock._native import Expr, call, literal

PRESENT = literal(dtypes.BOOL, True)
ABSENT = literal(dtypes.BOOL, None)


def witness_of(column: Column) -> Expr:
    """Null exactly where the column has NaN."""
    source = column.stored if _is_nan(column.missing) else column.witness
    return PRESENT if source is None else call("if_else", call("is_null", source), ABSENT, PRESENT)


def shared_missing(kinds: Iterable[object]) -> object:
    """The one kind of missing value among these that is not NaN, or else NaN."""
    others = {id(kind): kind for kind in kinds if not _is_nan(kind)}
    if len(others) > 1:
        raise MixedMissing
    return next(iter(others.values()), np.nan)


def either(rows: Rows, condition: Expr, first: Column, second: Column) -> Column:
    """Objects from `first` where the condition is true, and from `second` elsewhere."""
    expr = call("if_else", condition, first.expr, second.expr)
    lacking = [side for side in (first, second) if rows.plan.may_be_null(side.stored)]
    missing = shared_missing(side.missing for side in lacking)
    if _is_nan(missing) or all(side.missing is missing and side.witness is None for side in lacking):
        return Column(expr, dtypes.OBJECT, missing=missing)
    witness = call("if_else", condition, witness_of(first), witness_of(second))
    return Column(expr, dtypes.OBJECT, missing=missing, witness=witness)


def settled(frame: Frame) -> Frame:
    """The frame, where only the columns that do hold two kinds still say so. This runs queries."""
    return frame.with_columns([_settled(frame.rows, column) for column in frame.columns])


def _settled(rows: Rows, column: Column) -> Column:
    is_held = column.source is None and (column.narrow_dtype == dtypes.OBJECT or column.witness is not None)
    if not is_held or _is_nan(column.missing):
        return column
    nulls = rows.plan.filter(call("is_null", column.stored))
    is_nan = call("is_null", witness_of(column))
    if not _run.has_rows(nulls.filter(call("not", is_nan))):
        return Column(column.stored, column.narrow_dtype, column.gaps, np.nan)
    if column.witness is None or _run.has_rows(nulls.filter(is_nan)):
        return column
    return Column(column.stored, column.narrow_dtype, column.gaps, column.missing)


def _is_nan(missing: object) -> bool:
    return isinstance(missing, float)
