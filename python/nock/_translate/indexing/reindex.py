"""Gives an object other labels, and their rows: `reindex`, `reindex_like` and `align`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._compute import exprs
from nock._compute.operands import constant, is_missing, scalar
from nock._compute.probe import probe
from nock._decline import Decline, Skip
from nock._deferred import frame_of, is_deferred, length_of, new_like
from nock._model import Column, Frame, Labels, dtypes
from nock._model.relatives import over_common_rows
from nock._native import call, literal
from nock._registry import translates
from nock._translate.indexing import alignment, columns, facts, matching, neighbours, positions
from nock._translate.keys import may_be_range


@translates("DataFrame.reindex")
def reindex_frame(
    obj: pd.DataFrame,
    labels: Any = None,
    *,
    index: Any = None,
    columns: Any = None,
    axis: Any = None,
    fill_value: Any = np.nan,
    method: Any = None,
    limit: Any = None,
) -> Any:
    fill = neighbours.fill_of(method, limit)
    if labels is not None and columns is not None and index is axis is None:
        index = labels
    elif labels is not None or axis is not None:
        if index is not None or columns is not None or axis not in (None, 0, 1, "index", "columns"):
            raise Decline("the labels are given in two ways")
        index, columns = (None, labels) if axis in (1, "columns") else (labels, None)
    if fill is not None and columns is not None:
        raise Decline("columns are filled from their neighbours")
    if index is None and not is_deferred(obj):
        raise Skip
    frame = frame_of(obj) if index is None else _with_rows(obj, index, fill_value, fill)
    if columns is not None:
        if index is not None and len({column.dtype for column in frame_of(obj).columns}) == 1:
            frame_labels = frame.labels
            if not all(label in frame_labels for label in matching.as_index(columns)):
                raise Decline("pandas reindexes both axes at once, to one dtype")
        frame = _with_columns(frame, columns, fill_value)
    return new_like(obj, frame)


@translates("Series.reindex")
def reindex_series(
    series: pd.Series, index: Any, *, fill_value: Any = None, method: Any = None, limit: Any = None
) -> Any:
    fill = neighbours.fill_of(method, limit)
    if fill_value is None and frame_of(series).only.narrow_dtype == dtypes.OBJECT:
        fill_value = np.nan
    return new_like(series, _with_rows(series, index, np.nan if fill_value is None else fill_value, fill))


@translates("DataFrame.reindex_like", "Series.reindex_like")
def reindex_like(obj: Any, other: Any) -> Any:
    if type(other) is not type(obj):
        raise Decline("the objects are of two classes")
    if obj.ndim == 1:
        return reindex_series(obj, other.index)
    return reindex_frame(obj, index=other.index, columns=other.columns)


def _with_rows(obj: Any, given: Any, fill_value: Any, fill: neighbours.Fill | None) -> Frame:
    target = matching.as_index(given)
    positions.leave_few_to_pandas(obj, len(target))
    if fill is not None:
        neighbours.require_gain(obj)
    frame = facts.with_range_ruled_out(frame_of(obj))
    if len(target) == 0:
        raise Decline("no label is listed")
    if not hasattr(given, "name"):
        target = target.rename(frame.index.names[0])
    if not is_deferred(obj) and matching.are_equal(obj.index, target):
        raise Skip
    if may_be_range(frame.index) and target.dtype.kind == "i" and type(target) is not pd.RangeIndex:
        span = private.as_range(target.to_numpy()) if target.dtype == np.int64 else None
        if target.dtype != np.int64:
            raise Decline("the new labels may become a range")
        target = target if span is None else pd.RangeIndex.from_range(span, name=target.name)
    wanted = matching.frame_with(target)
    is_range = frame.index.span is not None and frame.index.span == wanted.index.span
    if is_range and length_of(frame) == len(target):
        return frame.with_index(frame.index.renamed(target.names))
    if frame.index.origin is not None and frame.index.whole and frame.index.origin.equals(target):
        both = over_common_rows([frame, wanted])
        if both is not None:
            return both[0].with_index(both[1].index)
    found = alignment.by_labels(wanted, frame) if fill is None else neighbours.filled(wanted, frame, fill)
    assert found.right_gap is not None
    if isinstance(fill_value, float) and np.isnan(fill_value):
        return found.right
    is_new = call("is_null", found.right_gap.witness)
    filled = []
    for old, new in zip(frame.columns, found.right.columns, strict=True):
        outcome = probe(_by_reindex, (old,), scalar(fill_value))
        if outcome.dtype != old.dtype or old.dtype == dtypes.OBJECT or old.dtype == "category":
            raise Decline(f"the dtype {old.dtype} may not hold {fill_value!r}")
        engine = old.expr.type
        value = (
            literal(engine, None) if is_missing(outcome.absent) else constant(scalar(outcome.absent), engine)
        )
        filled.append(Column(call("if_else", is_new, value, exprs.cast(new.stored, engine)), old.dtype))
    return found.right.with_columns(filled)


def _by_reindex(series: pd.Series, value: Any) -> pd.Series:
    return series.reindex([0, 9], fill_value=value).reset_index(drop=True)


def _with_columns(frame: Frame, given: Any, fill_value: Any) -> Frame:
    matching.as_index(given)
    places = pd.Series(range(len(frame.columns)), frame.labels.to_index()).reindex(given, fill_value=-1)
    filler = None
    if (places < 0).any():
        if type(fill_value) not in (int, float) or abs(fill_value) >= 2**63:
            raise Decline("nock fills new columns only with numbers")
        dtype = np.dtype(type(fill_value))
        filler = Column(constant(fill_value, dtypes.required_type(dtype)), dtype)
    picked = [filler if place < 0 and filler else frame.columns[place] for place in places.tolist()]
    return frame.with_columns(picked, Labels.from_index(places.index))


@translates("DataFrame.align", "Series.align")
def align_objects(obj: Any, other: Any, join: str = "outer", axis: Any = None) -> tuple[Any, Any]:
    if join not in ("outer", "inner", "left", "right") or type(other) not in (pd.Series, pd.DataFrame):
        raise Decline("the join or the other operand is not supported")
    if axis not in columns.ROWS:
        labels = [frame_of(one).labels.to_index() for one in (obj, other)]
        if axis is not None or obj.ndim != other.ndim or (obj.ndim == 2 and not labels[0].equals(labels[1])):
            raise Decline("the columns are to be aligned")
    found = alignment.united(obj, other, join)
    if (
        found.left.index.names != frame_of(other).index.names
        or found.left.index.names != frame_of(obj).index.names
    ):
        raise Decline("the indexes have different names")
    return new_like(obj, found.left), new_like(other, found.right)
