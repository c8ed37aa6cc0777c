"""Calls that change labels, or which columns there are, and no value: `rename`, `drop`, `copy`, ..."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import pandas as pd

from nock._decline import Decline, Invalid, Skip
from nock._deferred import deep_copy, frame_of, is_deferred, new_frame, new_like, plan_of, rebind, taken_from
from nock._model import Frame, Labels
from nock._registry import translates
from nock._translate.in_place import UNSET, deliver
from nock._translate.indexing import relabel
from nock._translate.indexing.columns import COLUMNS, ROWS, relabelled
from nock._translate.indexing.labels import without_labels
from nock._translate.keys import level_number


def _by_axis(positional: Any, axis: object, index: Any, columns: Any) -> tuple[Any, Any]:
    """The arguments for the rows and for the columns, of `f(x, axis=a)` or `f(index=x, columns=y)`."""
    if positional is None and axis is UNSET and (index is not None or columns is not None):
        return index, columns
    if positional is not None and index is None and columns is None:
        if axis in COLUMNS:
            return None, positional
        if axis is UNSET or axis in ROWS:
            return positional, None
    raise Decline("the labels are given in two ways, or in none")


def _require_bool(inplace: object) -> None:
    if inplace is not UNSET and type(inplace) is not bool:
        raise Decline("inplace is not a bool")


@translates("DataFrame.rename", rowless=True)
def rename(
    obj: pd.DataFrame,
    mapper: Any = None,
    *,
    index: Any = None,
    columns: Any = None,
    axis: Any = UNSET,
    inplace: bool = UNSET,
    level: Any = None,
    errors: Any = "ignore",
) -> Any:
    frame, (labels, names) = frame_of(obj), _by_axis(mapper, axis, index, columns)
    _require_bool(inplace)
    if labels is not None:
        if level is not None or errors != "ignore":
            raise Decline("the labels of rows are renamed by level, or strictly")
        frame = relabel.with_renamed_labels(frame, labels)
    is_simple = type(names) is dict and frame.labels.is_plain and level is None and errors == "ignore"
    if names is None:
        result = frame
    elif is_simple and all(type(name) is str for name in names.values()):
        result = frame.with_columns(frame.columns, Labels([names.get(name, name) for name in frame.labels]))
    else:
        result = relabelled(frame, lambda shell: shell.rename(columns=names, level=level, errors=errors))
    return deliver(obj, result, inplace, "rename")


@translates("Series.rename", rowless=True)
def rename_series(series: pd.Series, index: Any = None, *, inplace: bool = UNSET) -> Any:
    frame = frame_of(series)
    if not (pd.api.types.is_scalar(index) or (type(index) is tuple and pd.api.types.is_hashable(index))):
        return deliver(series, relabel.with_renamed_labels(frame, index), inplace, "rename")
    result = deliver(series, frame.series(frame.only, index), inplace, "rename")
    return series if result is None else result


@translates("DataFrame.drop", "Series.drop")
def drop(
    obj: Any,
    labels: Any = None,
    *,
    axis: Any = UNSET,
    index: Any = None,
    columns: Any = None,
    level: Any = None,
    inplace: bool = UNSET,
    errors: Any = "raise",
) -> Any:
    rows, names = _by_axis(labels, axis, index, columns)
    if rows is None and not is_deferred(obj):
        raise Skip
    if errors not in ("raise", "ignore") or (names is not None and obj.ndim == 1):
        raise Decline("the errors are unknown, or a Series is asked to drop columns")
    frame = frame_of(obj)
    if rows is not None:
        if (level is None) != (len(frame.index.levels) == 1):
            raise Decline("nock drops rows of a MultiIndex only by level")
        number = 0 if level is None else level_number(frame.index, level)
        frame = without_labels(frame, rows, number, errors == "raise")
    if names is not None:
        frame = _without_columns(frame, names, level, errors)
    return deliver(obj, frame, inplace, "drop")


def _without_columns(frame: Frame, names: Any, level: Any, errors: Any) -> Frame:
    listed = [names] if type(names) is str else names
    is_simple = type(listed) is list and frame.labels.is_plain and level is None
    if is_simple and all(type(name) is str and name in frame.labels for name in listed):
        dropped = set(listed)
        return frame.select([place for place, name in enumerate(frame.labels) if name not in dropped])
    return relabelled(frame, lambda shell: shell.drop(columns=names, level=level, errors=errors))


def _labels(frame: Frame, names: Any) -> Labels:
    if type(names) is list and len(names) == len(frame.columns) and Labels(names).is_plain:
        return Labels(names)
    return relabelled(frame, lambda shell: shell.set_axis(names, axis=1)).labels


@translates("DataFrame.columns=", rowless=True)
def set_columns(obj: pd.DataFrame, names: Any) -> None:
    if plan_of(obj) is None:
        raise Skip
    frame = frame_of(obj)
    rebind(obj, frame.with_columns(frame.columns, _labels(frame, names)))


@translates("DataFrame.set_axis", "Series.set_axis", rowless=True)
def set_axis(obj: Any, labels: Any, *, axis: Any = 0) -> Any:
    frame = frame_of(obj)
    rows, names = _by_axis(labels, axis, None, None)
    if names is None:
        return new_like(obj, relabel.with_labels(frame, rows))
    if obj.ndim == 1:
        raise Decline("a Series has no columns")
    return new_frame(frame.with_columns(frame.columns, _labels(frame, names)))


@translates("DataFrame.add_prefix", rowless=True)
def add_prefix(obj: pd.DataFrame, prefix: str) -> pd.DataFrame:
    return new_frame(relabelled(frame_of(obj), lambda shell: shell.add_prefix(prefix)))


@translates("DataFrame.add_suffix", rowless=True)
def add_suffix(obj: pd.DataFrame, suffix: str) -> pd.DataFrame:
    return new_frame(relabelled(frame_of(obj), lambda shell: shell.add_suffix(suffix)))


@translates("DataFrame.filter", rowless=True)
def filter_columns(
    obj: pd.DataFrame, items: Any = None, like: Any = None, regex: Any = None, axis: Any = 1
) -> pd.DataFrame:
    if callable(items) or isinstance(items, pd.Series) or axis not in COLUMNS:
        raise Decline("the call may be about rows")
    return new_frame(relabelled(frame_of(obj), lambda shell: shell.filter(items, like=like, regex=regex)))


@translates("DataFrame.copy", "Series.copy", rowless=True)
def copy(obj: Any, deep: bool = True) -> Any:
    return deep_copy(obj) if deep else taken_from(obj, new_like(obj, frame_of(obj)))


@translates("Series.to_frame", rowless=True)
def to_frame(series: pd.Series, name: Hashable = UNSET) -> pd.DataFrame:
    frame = frame_of(series)
    label = frame.name if name is UNSET else name
    if type(label) is str:
        return new_frame(frame.with_columns(frame.columns, Labels((label,))))
    if not pd.api.types.is_hashable(label):
        raise Invalid("the name is not hashable")
    index = pd.RangeIndex(1) if name is UNSET and label is None else pd.Index([label])
    return new_frame(frame.with_columns(frame.columns, Labels.from_index(index)))
