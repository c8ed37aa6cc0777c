"""Arithmetic, comparison and logic on Series and DataFrames, as operators and as named methods."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import arithmetic, casts, choice, comparison, exprs, logic
from nock._compute.arithmetic import Operator
from nock._compute.offsets import with_offset
from nock._compute.operands import Operand, is_missing, kind_of, scalar
from nock._decline import Decline, Misaligned
from nock._deferred import align, frame_of, is_elsewhere, new_like, rebind, taken_from
from nock._model import Column, Frame, Labels, Rows, dtypes
from nock._native import call, literal
from nock._registry import translates
from nock._translate.arguments import across_columns, operands_of, require_rows_axis, shared_name
from nock._translate.indexing import alignment, matching

_COMPUTE: dict[Operator, Callable[[Rows, Operator, Operand, Operand], Column]] = {
    **dict.fromkeys(arithmetic.FUNCTIONS, arithmetic.arithmetic),
    **dict.fromkeys(comparison.FUNCTIONS, comparison.compare),
    **dict.fromkeys(logic.FUNCTIONS, logic.logical),
}
_OTHER_NAMES = {
    "sub": ("subtract",),
    "mul": ("multiply",),
    "truediv": ("div", "divide"),
    "rtruediv": ("rdiv",),
}


def binary(op: Operator, obj: Any, other: Any, is_reflected: bool = False) -> Frame:
    """`op(obj, other)`, or reflected `op(other, obj)`."""
    if isinstance(other, pd.offsets.BaseOffset):
        frame = frame_of(obj)
        return frame.with_columns(
            [with_offset(frame.rows, op, column, other, is_reflected) for column in frame.columns]
        )
    compute = _COMPUTE[op]
    if isinstance(obj, pd.Series):
        frame, others = operands_of(obj, other)
    else:
        frame, others = _against_frame(obj, other, op)
    columns = [
        compute(frame.rows, op, operand, column) if is_reflected else compute(frame.rows, op, column, operand)
        for column, operand in zip(frame.columns, others, strict=True)
    ]
    if isinstance(obj, pd.Series):
        return frame.series(columns[0], shared_name(obj, other))
    return frame.with_columns(columns)


def _on_any_labels(compute: Callable[..., Frame], op: Operator, obj: Any, other: Any, *rest: Any) -> Frame:
    """`compute(op, obj, other, *rest)`. Arithmetic on rows with different labels is over their union."""
    try:
        return compute(op, obj, other, *rest)
    except Misaligned:
        if op not in arithmetic.FUNCTIONS and (
            is_elsewhere(obj, other) or not matching.are_equal(obj.index, other.index)
        ):
            raise
    found = alignment.united(obj, other)
    right = found.right.with_index(found.left.index)
    return compute(op, new_like(obj, found.left), new_like(other, right), *rest)


def _against_frame(obj: pd.DataFrame, other: Any, op: Operator) -> tuple[Frame, list[Operand]]:
    """What each column is combined with."""
    if not isinstance(other, pd.DataFrame):
        frame = frame_of(obj)
        operands = across_columns(frame, other, op in arithmetic.FUNCTIONS)
        if op in (operator.floordiv, operator.mod, operator.pow) and np.ndim(other):
            raise Decline("the dtypes depend on which columns pandas stores together")
        is_numpy = isinstance(getattr(other, "dtype", np.dtype(int)), np.dtype)
        if np.ndim(other) and frame.columns and is_numpy:  # its dtype counts in full, unlike a scalar's
            wide = [
                casts.astype(frame.rows, one, np.result_type(one.dtype, operands[0].dtype))
                for one in frame.columns
            ]
            frame = frame.with_columns(wide)
        return frame, operands
    frame, given = align(obj, other)
    if frame.labels.to_index().identical(given.labels.to_index()):
        return frame, list(given.columns)
    if op not in arithmetic.FUNCTIONS or not all(
        one.labels.is_plain and one.labels.is_unique for one in (frame, given)
    ):
        raise Decline("the frames have different columns")
    names = sorted({*frame.labels, *given.labels})
    absent = Column(literal(dtypes.FLOAT64, None), np.dtype(np.float64))
    for side, opposite in ((frame, given), (given, frame)):
        if any(
            side.column(name).dtype not in (np.int64, np.float64)
            for name in side.labels
            if name not in opposite.labels
        ):
            raise Decline("a column that only one frame has is not of int64 or float64")
    if op is operator.pow and len(names) > min(len(frame.labels), len(given.labels)):
        raise Decline("a power of a column that is not there may be 1")
    mine, theirs = (
        [one.column(name) if name in one.labels else absent for name in names] for one in (frame, given)
    )
    return frame.with_columns(mine, Labels(names)), list(theirs)


def _down_columns(op: Operator, obj: pd.DataFrame, other: pd.Series, is_reflected: bool) -> Frame:
    frame, (operand,) = operands_of(obj, other)
    pairs = [(operand, column) if is_reflected else (column, operand) for column in frame.columns]
    return frame.with_columns([_COMPUTE[op](frame.rows, op, *pair) for pair in pairs])


def _with_fill_value(op: Operator, obj: Any, other: Any, value: Any, is_reflected: bool) -> Frame:
    if isinstance(obj, pd.Series):
        frame, others = operands_of(obj, other)
    elif op in (operator.floordiv, operator.mod):
        raise Decline("with fill_value, a frame divides by zero as NumPy does")
    elif isinstance(other, pd.DataFrame):
        frame, others = _against_frame(obj, other, op)
    else:
        frame = frame_of(obj)
        others = [scalar(other)] * len(frame.columns)
    columns = []
    for column, operand in zip(frame.columns, others, strict=True):
        pair = _filled_pair(frame.rows, op, column, operand, scalar(value))
        columns.append(arithmetic.arithmetic(frame.rows, op, *(pair[::-1] if is_reflected else pair)))
    return frame.series(columns[0], shared_name(obj, other)) if obj.ndim == 1 else frame.with_columns(columns)


def _filled_pair(
    rows: Rows, op: Operator, column: Column, operand: Operand, filler: Operand
) -> list[Operand]:
    """A value that is missing on one side only is filled first."""
    if is_missing(operand) or op not in arithmetic.FUNCTIONS or kind_of(filler) not in "if":
        raise Decline("nock does not support this use of fill_value")
    if type(operand) is not Column:
        return [choice.fill(rows, column, filler, choice.by_fillna), operand]
    absent = [exprs.is_missing_in(side) for side in (column, operand)]
    return [
        side
        if isinstance(side.dtype, np.dtype) and side.dtype.kind in "biu"
        else choice.replace(rows, side, call("and", mine, exprs.negated(theirs)), filler, choice.by_mask)
        for side, mine, theirs in zip((column, operand), absent, absent[::-1], strict=True)
    ]


def _register_operator(name: str, op: Operator, is_reflected: bool) -> None:
    @translates(f"Series.__{name}__", f"DataFrame.__{name}__")
    def apply_operator(obj: Any, other: Any, /) -> Any:
        if isinstance(obj, pd.Series) and isinstance(other, pd.DataFrame):
            return NotImplemented  # as in pandas: the DataFrame's own operator comes next
        return new_like(obj, _on_any_labels(binary, op, obj, other, is_reflected))


def _register_in_place(name: str, op: Operator) -> None:
    @translates(f"Series.__i{name}__", f"DataFrame.__i{name}__")
    def apply_in_place(obj: Any, other: Any, /) -> Any:
        result = binary(op, obj, other)
        if obj.ndim == 2 and result.labels.values != frame_of(obj).labels.values:
            raise Decline("the frames have different columns")
        rebind(obj, result.series(result.only, obj.name) if isinstance(obj, pd.Series) else result)
        return obj


def _register_methods(name: str, op: Operator, is_reflected: bool) -> None:
    names = (name, *_OTHER_NAMES.get(name, ()))

    @translates(*(f"Series.{alias}" for alias in names))
    def of_series(series: pd.Series, other: Any, *, fill_value: Any = None, axis: Any = 0) -> pd.Series:
        require_rows_axis(axis)
        if fill_value is not None:
            return new_like(
                series, _on_any_labels(_with_fill_value, op, series, other, fill_value, is_reflected)
            )
        return new_like(series, _on_any_labels(binary, op, series, other, is_reflected))

    @translates(*(f"DataFrame.{alias}" for alias in names))
    def of_frame(
        obj: pd.DataFrame, other: Any, axis: Any = "columns", *, fill_value: Any = None
    ) -> pd.DataFrame:
        if axis not in (0, 1, "index", "columns"):
            raise Decline(f"the axis is {axis!r}")
        if fill_value is not None:
            return new_like(obj, _on_any_labels(_with_fill_value, op, obj, other, fill_value, is_reflected))
        if axis in (0, "index") and isinstance(other, list | tuple):
            raise Decline("a list goes down the columns")
        if isinstance(other, pd.Series | np.ndarray) and other.ndim == 1 and axis in (0, "index"):
            return new_like(obj, _on_any_labels(_down_columns, op, obj, other, is_reflected))
        return new_like(obj, _on_any_labels(binary, op, obj, other, is_reflected))


def _register_binary(op: Operator) -> None:
    name = op.__name__.rstrip("_")
    spellings = [(name, False)] if op in comparison.FUNCTIONS else [(name, False), (f"r{name}", True)]
    for spelling, is_reflected in spellings:
        _register_operator(spelling, op, is_reflected)
        if op not in logic.FUNCTIONS:
            _register_methods(spelling, op, is_reflected)
    if op not in comparison.FUNCTIONS:
        _register_in_place(name, op)


for _op in _COMPUTE:
    _register_binary(_op)


def unary(op: Callable[[Any], Any], obj: Any) -> Any:
    frame = frame_of(obj)
    columns = [
        logic.inverted(column) if op is operator.invert else arithmetic.signed(op, column)
        for column in frame.columns
    ]
    return taken_from(obj, new_like(obj, frame.with_columns(columns)))


@translates("Series.__neg__", "DataFrame.__neg__")
def negative(obj: Any) -> Any:
    return unary(operator.neg, obj)


@translates("Series.__pos__", "DataFrame.__pos__")
def positive(obj: Any) -> Any:
    return unary(operator.pos, obj)


@translates("Series.__invert__", "DataFrame.__invert__")
def invert(obj: Any) -> Any:
    return unary(operator.invert, obj)


@translates("Series.abs", "Series.__abs__", "DataFrame.abs", "DataFrame.__abs__")
def absolute(obj: Any) -> Any:
    return unary(operator.abs, obj)


@translates("Series.round", "Series.__round__", "DataFrame.round", "DataFrame.__round__")
def rounded(obj: Any, decimals: Any = 0) -> Any:
    frame = frame_of(obj)
    is_frame = isinstance(obj, pd.DataFrame)
    by_label = decimals if is_frame and type(decimals) is dict else dict.fromkeys(frame.labels, decimals)
    if not all(type(digits) is int for digits in by_label.values()):
        raise Decline("the number of decimals is not an integer")
    columns = [
        arithmetic.rounded(frame.rows, column, by_label[label], is_frame) if label in by_label else column
        for label, column in zip(frame.labels, frame.columns, strict=True)
    ]
    return taken_from(obj, new_like(obj, frame.with_columns(columns)))
