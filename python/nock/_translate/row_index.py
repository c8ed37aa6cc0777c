"""`reset_index` and `set_index`."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock._compute.exprs import any_row
from nock._decline import Decline, Invalid
from nock._deferred import frame_of, new_frame
from nock._evaluate import is_evenly_spaced
from nock._model import Column, Frame, Labels, RowIndex, dtypes, missing_objects
from nock._native import call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.in_place import UNSET, deliver
from nock._translate.indexing import relabel
from nock._translate.indexing.levels import with_levels
from nock._translate.keys import require_flags


@translates("DataFrame.reset_index", rowless=True)
def reset_frame_index(
    obj: pd.DataFrame, level: Any = None, *, drop: bool = False, inplace: bool = UNSET, names: Any = None
) -> Any:
    return deliver(obj, _reset(frame_of(obj), level, drop, names), inplace, "reset_index")


@translates("Series.reset_index", rowless=True)
def reset_series_index(
    obj: pd.Series, level: Any = None, *, drop: bool = False, name: Any = UNSET, inplace: bool = UNSET
) -> Any:
    require_flags(drop)
    frame = frame_of(obj)
    if drop:
        return deliver(obj, _reset(frame, level, True, None), inplace, "reset_index")
    if inplace is not UNSET:
        raise Invalid("a Series cannot become a DataFrame in place")
    if name is UNSET:
        name = 0 if frame.name is None else frame.name
    if not isinstance(name, Hashable):
        raise Invalid("the name is not a label")
    labels = Labels((name,)) if type(name) is str else Labels.from_index(pd.Index([name]))
    return new_frame(_reset(frame.with_columns(frame.columns, labels), level, False, None))


def _reset(frame: Frame, level: Any, drop: bool, names: Any) -> Frame:
    require_flags(drop)
    index = frame.index
    everything = range(len(index.levels))
    moved = list(everything) if level is None else sorted(key_columns.level_numbers(index, level))
    if not moved or len(set(moved)) < len(moved):
        raise Decline("no level is named, or one twice")
    if not drop:
        frame = _with_levels_as_columns(frame, moved, _column_labels(frame, names))
    staying = [number for number in everything if number not in moved]
    if not staying:
        return frame.renumbered()
    return with_levels(frame, staying)


def _column_labels(frame: Frame, names: Any) -> Sequence[Hashable]:
    """The label that each level would have as a column."""
    own = frame.index.names
    if names is not None:
        labels = key_columns.as_list(names)
        if len(labels) != len(own) or not all(type(label) is str and label for label in labels):
            raise Decline("the names are not a string for each level")
        return labels
    if len(own) > 1:
        return [f"level_{number}" if name is None else name for number, name in enumerate(own)]
    return own if own[0] is not None else ["level_0" if "index" in frame.labels else "index"]


def _with_levels_as_columns(frame: Frame, numbers: list[int], names: Sequence[Hashable]) -> Frame:
    labels, levels = frame.labels, [frame.index.levels[number] for number in numbers]
    depth = 1 if labels.is_plain else labels.to_index().nlevels
    for number in reversed(numbers):
        name = names[number]
        if depth > 1:
            parts = name if type(name) is tuple else (name,)
            name = (*parts, *[""] * (depth - len(parts)))
        if name in labels:
            raise Invalid(f"the label {name!r} is taken")
        labels = labels.insert(0, name)
    levels = [key_columns.as_inferred(frame.rows, level) for level in levels]
    if len(frame.index.levels) == 1 and _holds_only_nan(frame, levels[0]):
        levels = [Column(literal(dtypes.FLOAT64, None), np.dtype(np.float64))]
    return frame.with_columns((*levels, *frame.columns), labels)


def _holds_only_nan(frame: Frame, column: Column) -> bool:
    if column.narrow_dtype != dtypes.OBJECT or not frame.rows.plan.may_be_null(column.stored):
        return False
    is_other = key_columns.not_null(missing_objects.witness_of(column))
    return not any_row(frame.rows, is_other) and key_columns.has_rows(frame.rows)


@translates("DataFrame.set_index")
def set_index(
    obj: pd.DataFrame, keys: Any, *, drop: bool = True, append: bool = False, inplace: bool = UNSET
) -> Any:
    require_flags(drop, append)
    if isinstance(keys, pd.Index) and keys.dtype.kind not in "iO" and not append:
        result = relabel.with_labels(frame_of(obj), keys)
    else:
        result = index_of_columns(frame_of(obj), keys if type(keys) is list else [keys], drop, append)
    return deliver(obj, result, inplace, "set_index")


def index_of_columns(
    frame: Frame, keys: list[Any], drop: bool, append: bool = False, infers: bool = True
) -> Frame:
    """The keys are labels of columns, or Series of the same rows. `infers` as in `set_index`."""
    if not keys:
        raise Decline("there are no keys")
    labels = key_columns.as_list([key for key in keys if not isinstance(key, pd.Series)])
    places = [frame.labels.position(label) for label in labels]
    frame, *given = relabel.beside(frame, [key for key in keys if isinstance(key, pd.Series)])
    others = iter(given)
    levels = [next(others).only if isinstance(key, pd.Series) else frame.column(key) for key in keys]
    names = [key.name if isinstance(key, pd.Series) else key for key in keys]
    if append:
        levels, names = [*frame.index.levels, *levels], [*frame.index.names, *names]
    for level in levels:
        level.require_values()
    if infers and _set_index_infers():
        levels = [key_columns.as_inferred(frame.rows, level) for level in levels]
    if len(levels) == 1:
        index = _flat_index(frame, levels[0], names[0])
    else:
        index = RowIndex([_as_level(level) for level in levels], names)
        if append and key_columns.may_be_range(frame.index):
            index.ranges = {0: (frame.rows, frame.index)}
    if drop:
        frame = frame.select([place for place in range(len(frame.columns)) if place not in places])
    return frame.with_index(index)


@functools.cache
def _set_index_infers() -> bool:
    return bool(pd.DataFrame({"a": ["a"]}, dtype=object).set_index("a").index.dtype != object)


def _as_level(column: Column) -> Column:
    """A MultiIndex does not keep what stood for a missing object."""
    is_object = column.narrow_dtype == dtypes.OBJECT
    return Column(column.stored, dtypes.OBJECT, missing=np.nan) if is_object else column


def _flat_index(frame: Frame, column: Column, name: Hashable) -> RowIndex:
    """pandas makes a RangeIndex, and so int64, of signed integers that are evenly spaced."""
    dtype = column.narrow_dtype
    if not isinstance(dtype, np.dtype) or dtype.kind != "i" or column.dtype.kind != "i":
        return RowIndex((column,), (name,))
    if dtype.itemsize < 8:
        labels = call("cast", column.stored, type=dtypes.INT64)
        if not is_evenly_spaced(frame.rows, labels, if_alone=False):
            return RowIndex((column,), (name,))
    else:
        labels = column.stored
    index = RowIndex((Column(labels, np.dtype(np.int64)),), (name,))
    index.history = ()
    index.inferred = True
    return index
