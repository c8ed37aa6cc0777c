"""Order-dependent calls with `axis=1`. They look along the columns, so each is plain arithmetic."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import exprs
from nock._compute.arithmetic import arithmetic
from nock._decline import Decline
from nock._deferred import frame_of, new_frame
from nock._model import Column, Frame, dtypes
from nock._native import Expr, call, literal
from nock._translate import keys as key_columns

_FLOAT64 = np.dtype(np.float64)
_INT64 = np.dtype(np.int64)
_MOST_ACCUMULATED = 100  # each column makes the expression deeper
_STEPS = {"cumsum": ("add", 0.0), "cumprod": ("multiply", 1.0)}


def is_asked(obj: Any, axis: object) -> bool:
    return obj.ndim == 2 and type(axis) in (int, str) and axis in (1, "columns")


def shift(obj: pd.DataFrame, periods: int) -> pd.DataFrame:
    frame = _numbers(obj)
    return new_frame(frame.with_columns(_moved(frame, periods)))


def diff(obj: pd.DataFrame, periods: int) -> pd.DataFrame:
    frame = _numbers(obj)
    pairs = zip(frame.columns, _moved(frame, periods), strict=True)
    return new_frame(frame.with_columns([arithmetic(frame.rows, operator.sub, *pair) for pair in pairs]))


def pct_change(obj: pd.DataFrame, periods: int) -> pd.DataFrame:
    frame = _numbers(obj)
    pairs = zip(frame.columns, _moved(frame, periods), strict=True)
    ratios = [arithmetic(frame.rows, operator.truediv, *pair) for pair in pairs]
    return new_frame(frame.with_columns([arithmetic(frame.rows, operator.sub, ratio, 1) for ratio in ratios]))


def accumulate(obj: pd.DataFrame, name: str, skipna: bool) -> pd.DataFrame:
    frame = _numbers(obj)
    held = {column.dtype for column in frame.columns}
    if name not in _STEPS or not held <= {_INT64, _FLOAT64} or len(frame.columns) > _MOST_ACCUMULATED:
        raise Decline(f"the engine has no {name} across these columns")
    dtype = _FLOAT64 if _FLOAT64 in held else _INT64
    engine = dtypes.required_type(dtype)
    function, neutral = _STEPS[name]
    skips = skipna and dtype == _FLOAT64
    total: Expr | None = None
    columns = []
    for column in frame.columns:
        value = exprs.cast(exprs.with_nulls(column) if skips else column.expr, engine)
        term = call("coalesce", value, literal(engine, neutral)) if skips else value
        total = term if total is None else call(function, total, term)
        shown = call("if_else", call("is_null", value), literal(engine, np.nan), total) if skips else total
        columns.append(Column(shown, dtype))
    return new_frame(frame.with_columns(columns))


def _numbers(obj: pd.DataFrame) -> Frame:
    frame = frame_of(obj)
    if not all(isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf" for column in frame.columns):
        raise Decline("the axis is 1, and not all columns hold NumPy's numbers")
    if not frame.columns or not key_columns.has_rows(frame.rows):
        raise Decline("the axis is 1, and the frame is empty")
    return frame


def _moved(frame: Frame, periods: int) -> list[Column]:
    """pandas fills the vacant places with the outermost column, shifted out of sight."""
    columns = list(frame.columns)
    vacant = min(abs(periods), len(columns))
    outermost = columns[0 if periods > 0 else -1].dtype
    dtype = outermost if outermost.kind == "f" else _FLOAT64
    fillers = [Column(literal(dtypes.required_type(dtype), np.nan), dtype)] * vacant
    return fillers + columns[:-vacant] if periods > 0 else columns[vacant:] + fillers
