"""`obj[key]`, `squeeze` and `get`."""

from __future__ import annotations

import operator
import warnings
from typing import Any

import numpy as np
import pandas as pd

from nock import _errors
from nock import _pandas_private as private
from nock._callback import call_back
from nock._decline import Decline, Delegated, Skip
from nock._deferred import (
    deep_copy,
    frame_of,
    is_deferred,
    is_elsewhere,
    length_of,
    new_like,
    new_series,
    taken_from,
)
from nock._model import Frame, RowIndex
from nock._native import Expr
from nock._options import options
from nock._registry import translates
from nock._translate.arguments import applied, is_function
from nock._translate.indexing import facts, loc
from nock._translate.indexing.keys import is_label, is_mask, masked_by_label, not_function, pick_columns
from nock._translate.keys import has_frequency
from nock._translate.slicing import sliced

_SPARSE = 4
_WIDEST_DEFERRED = 200  # lending more columns takes as long as copying three
_REINDEXED_WARNING = "Boolean Series key will be reindexed to match DataFrame index."


@translates("DataFrame.__getitem__", "Series.__getitem__")
def get_item(obj: Any, key: Any) -> Any:
    if type(key) is not str and is_function(key):
        return Delegated(call_back(operator.getitem, obj, not_function(applied(key, obj))))
    if is_mask(key):
        _leave_sparse_masks_to_pandas(obj, key)
        frame, condition, is_reindexed = masked_by_label(obj, key)
        if is_reindexed and obj.ndim == 2 and _have_other_labels(obj, key):
            warnings.warn(_REINDEXED_WARNING, UserWarning, stacklevel=_errors.user_stack_level())
        return new_like(obj, series_masked(frame, condition) if obj.ndim == 1 else frame.filter(condition))
    if isinstance(key, pd.DataFrame) and obj.ndim == 2:
        return Delegated(call_back(obj.where, key))
    if (is_label(key) or type(key) is slice or obj.ndim == 2) and not is_deferred(obj):
        return Delegated(_copied_later(obj, key))
    if type(key) is slice:
        return _by_slice(obj, key)
    if obj.ndim == 1:
        if is_label(key):
            raise Skip
        return loc.locate(obj, key)
    picked = pick_columns(frame_of(obj), key, lambda shell: shell[key])
    return Delegated(taken_from(obj, picked))  # no work on rows, so not counted


def _copied_later(obj: Any, key: Any) -> pd.DataFrame:
    """Named columns that pandas would copy out of their matrix at once. Most copies are never needed."""
    is_list = type(obj) is pd.DataFrame and type(key) is list and set(map(type, key)) == {str}
    if not options.min_rows or not is_list or obj.shape[1] > _WIDEST_DEFERRED:
        raise Skip
    try:
        frame = frame_of(obj)
    except Decline:
        raise Skip from None
    labels = frame.labels
    if not (labels.is_plain and labels.is_unique and all(name in labels for name in key)):
        raise Skip
    positions = [labels.position(name) for name in key]
    if not private.take_copies(obj, positions):
        raise Skip
    return deep_copy(new_like(obj, frame.select(positions)))


def _leave_sparse_masks_to_pandas(obj: Any, mask: Any) -> None:
    """pandas gathers a few rows of a computed object in less time than planning takes."""
    if not options.min_rows or is_deferred(obj) or type(mask) is not pd.Series or is_deferred(mask):
        return
    if mask.dtype == np.bool_ and np.count_nonzero(mask.to_numpy()) * _SPARSE < options.min_rows:
        raise Skip


def series_masked(frame: Frame, condition: Expr) -> Frame:
    """Unlike a DataFrame's, a Series' index keeps its frequency only if the rows that stay are adjacent."""
    if has_frequency(frame.index) and not _is_one_run(frame, condition):
        frame.index.levels[0].require_values()  # pandas' own array would bring its frequency along
        frame = frame.with_index(RowIndex(frame.index.levels, frame.index.names))
    return frame.filter(condition)


def _is_one_run(frame: Frame, condition: Expr) -> bool:
    frame, position = frame.with_positions()
    count, first, last = facts.extent(frame.rows.plan.filter(condition), position)
    return count in (0, last - first + 1)


def _have_other_labels(obj: Any, mask: Any) -> bool:
    """A mask that is still deferred is of the rows that `obj` was filtered from."""
    if is_elsewhere(mask):
        return False  # only a warning depends on it
    return not is_deferred(mask) or length_of(frame_of(obj)) != length_of(frame_of(mask))


def _by_slice(obj: Any, key: slice) -> Any:
    """Integers are positions, and anything else is a label."""
    if all(bound is None or pd.api.types.is_integer(bound) for bound in (key.start, key.stop)):
        return new_like(obj, sliced(frame_of(obj), key))
    if any(map(pd.api.types.is_number, (key.start, key.stop))):
        raise Decline("a bound of the slice is a number but not a position")
    return loc.locate(obj, key)


@translates("DataFrame.get", rowless=True, counted=False)
def get(obj: pd.DataFrame, key: Any, default: Any = None) -> Any:
    frame = frame_of(obj)
    if type(key) is not str or not frame.labels.is_plain:
        raise Skip
    return pick_columns(frame, key, lambda shell: shell[key]) if key in frame.labels else default


@translates("DataFrame.squeeze", rowless=True, counted=False)
def squeeze(obj: pd.DataFrame, axis: Any = None) -> Any:
    frame = frame_of(obj)
    if axis not in (1, "columns") or len(frame.columns) != 1:
        raise Skip  # whether the result is a scalar depends on the number of rows
    return new_series(frame.series(frame.only, frame.name))
