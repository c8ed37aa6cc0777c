"""Brings the arguments of an operation on columns together, as operands over the same rows."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._callback import call_back
from nock._compute import lookup
from nock._compute.operands import Operand, scalar
from nock._decline import Decline
from nock._deferred import align, frame_of, length_of
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Family
from nock._model.index import are_identical

_SEQUENCES = (np.ndarray, pd.api.extensions.ExtensionArray)


def operands_of(obj: Any, *values: Any) -> tuple[Frame, list[Operand]]:
    """The frame of `obj`, and over its rows a column for each Series or array, or else a scalar."""
    series = [value for value in values if isinstance(value, pd.Series)]
    frame, *others = align(obj, *series) if series else [frame_of(obj)]
    remaining = iter(others)
    operands = []
    for value in values:
        if isinstance(value, pd.Series):
            operands.append(next(remaining).only)
        elif isinstance(value, _SEQUENCES) and value.ndim == 1:
            require_plain_array(value)
            if len(value) != length_of(frame):
                raise Decline("an array does not have a value for each row")
            frame, column = lookup.by_position(
                frame, value, may_move=Column not in map(type, operands) and not others
            )
            operands.append(column)
        else:
            operands.append(scalar(value))
    return frame, operands


def across_columns(frame: Frame, other: Any, may_reorder: bool = False) -> list[Operand]:
    """A scalar for each column, given one for all or a row of numbers.

    With `may_reorder`, for arithmetic, a Series may be of a nullable dtype, and may list sorted labels in any
    order, since pandas sorts the union.
    """
    if not isinstance(other, list | pd.Series | np.ndarray) or getattr(other, "ndim", 1) != 1:
        return [scalar(other)] * len(frame.columns)
    if isinstance(other, pd.Series):
        frame_of(other)  # declines subclasses and attrs
        labels = frame.labels.to_index()
        if may_reorder and labels.is_unique and labels.is_monotonic_increasing and other.index.nlevels == 1:
            other = other.sort_index() if other.index.dtype == labels.dtype else other
        if not are_identical(labels, other.index):
            raise Decline("the Series is not labelled as the columns are")
    row = pd.Series(other)
    if (
        may_reorder
        and isinstance(other, pd.Series)
        and _are_wide_and_nullable(frame, row)
        and not row.hasnans
    ):
        return list(row)
    if len(row) != len(frame.columns) or row.dtype not in (np.int64, np.float64):
        raise Decline("the row does not have an int64 or a float64 for each column")
    if any(
        not isinstance(column.dtype, np.dtype) or column.dtype.kind not in "iuf" for column in frame.columns
    ):
        raise Decline("a row is combined with columns that are not NumPy's numbers")
    return list(row.to_numpy())


def _are_wide_and_nullable(frame: Frame, row: pd.Series) -> bool:
    """Then it makes no difference to the dtypes whether a column meets the row or one of its scalars."""
    found = {row.dtype, *(column.dtype for column in frame.columns)}
    return {dtypes.family(dtype) for dtype in found} in ({Family.MASKED}, {Family.ARROW}) and all(
        dtypes.engine_type(dtype) in (dtypes.INT64, dtypes.FLOAT64) for dtype in found
    )


def require_plain_array(values: Any) -> None:
    """Declines the arrays that `pandas.Series` would convert, or that bring their own rules."""
    is_subclass = isinstance(values, np.ndarray) and type(values) is not np.ndarray
    if is_subclass or (isinstance(values.dtype, np.dtype) and values.dtype.kind not in "biufMm"):
        raise Decline(f"an array is a {type(values).__name__} of dtype {values.dtype}")


def is_function(value: object) -> bool:
    """Whether pandas would call this argument with the object, and use the result in its place."""
    return isinstance(value, private.Expression) or callable(value)


def applied(value: Any, obj: Any) -> Any:
    if isinstance(value, private.Expression):
        value = getattr(value, private.EVALUATE_EXPRESSION)
    return call_back(value, obj) if callable(value) else value


def shared_name(series: pd.Series, other: object) -> Hashable:
    """The name of the result of an operation between a Series and anything."""
    if not isinstance(other, pd.Series):
        return series.name
    mine, theirs = series.name, other.name
    if type(mine) in (str, type(None)) and type(theirs) in (str, type(None)):
        return mine if mine == theirs else None
    return (pd.Series([0], name=mine) + pd.Series([0], name=theirs)).name


def require_rows_axis(axis: object) -> None:
    if axis not in (None, 0, "index"):
        raise Decline(f"the axis is {axis!r}")
