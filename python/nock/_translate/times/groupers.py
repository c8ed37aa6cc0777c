"""`pandas.Grouper` as the key of a group-by."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import pandas as pd

from nock import _pandas_private as private
from nock._compute.wall_clock import ticks
from nock._decline import Decline
from nock._model import Column, Frame, dtypes
from nock._model.index import ListedLevel
from nock._translate.keys import is_label, level_number
from nock._translate.times.edges import edges_of


def bin_options(grouper: Any) -> dict[str, Any] | None:
    """The arguments of `resample` that give a Grouper's bins; None if it has no frequency."""
    if type(grouper) is not private.TimeGrouper:
        return None
    return {"rule": grouper.freq} | {
        name: getattr(grouper, name) for name in ("closed", "label", "origin", "offset")
    }


def picked(frame: Frame, is_series: bool, key: Any, level: Any) -> tuple[Column, Hashable]:
    """The column or index level that a Grouper, or `resample`, names; and its name."""
    if key is not None:
        if is_series or level is not None or not is_label(key) or key not in frame.labels:
            raise Decline(f"there is no column {key!r}, or there is a level too")
        return frame.column(key), key
    index = frame.index
    if level is None and len(index.levels) > 1:
        raise Decline("the index has several levels")
    number = 0 if level is None else level_number(index, level)
    if len(index.levels) == 1 and level == -1:
        raise Decline("there is no index level -1")
    return index.levels[number], index.names[number]


def as_numpy_times(times: Column) -> tuple[Column, pd.ArrowDtype | None]:
    """The times as pandas bins them, and the dtype that the labels get back if they were Arrow's."""
    if not isinstance(times.dtype, pd.ArrowDtype) or times.expr.type.kind != "M":
        return times, None
    if private.IS_PANDAS_3_0:
        raise Decline("this pandas loses the name of Arrow's times in some of its results")
    return Column(times.expr, dtypes.dtype_for(dtypes.Family.NUMPY, times.expr.type)), times.dtype


def with_key(frame: Frame, is_series: bool, grouper: Any) -> tuple[Frame, Column, Hashable]:
    """A Grouper in a list of keys, where only bins that have rows are groups: their labels, and its name."""
    options = bin_options(grouper)
    if options is None and (type(grouper) is not pd.Grouper or grouper.sort or not grouper.dropna):
        raise Decline("a Grouper has its own order, or its own rule for missing keys")
    if options is None and grouper.key is None and grouper.level is None:
        raise Decline("a Grouper names nothing")
    column, name = picked(frame, is_series, grouper.key, grouper.level)
    if options is None:
        if isinstance(column.narrow_dtype, pd.CategoricalDtype):
            raise Decline("a Grouper names categories")
        return frame, column, name
    column, arrow = as_numpy_times(column)
    if arrow is not None and private.IS_PANDAS_3_0:
        raise Decline("this pandas drops the name of bins of Arrow's times")
    edges = edges_of(frame, column, name, options)
    rows, label = edges.labelled(frame.rows, edges.starts.place(ticks(column.expr)))
    labels = edges.labels
    if arrow is not None:
        label, labels = Column(label.expr, arrow), labels.astype(arrow)
    return Frame(rows, frame.columns, frame.labels, frame.index), ListedLevel(label, labels), name


def plain_key(frame: Frame, is_series: bool, grouper: Any) -> Hashable:
    """A lone Grouper without a frequency: the label of its column. It leaves the groups unsorted."""
    if type(grouper) is not pd.Grouper or grouper.sort or not grouper.dropna or grouper.key is None:
        raise Decline("a Grouper sorts the rows, keeps missing keys, or names no column")
    return picked(frame, is_series, grouper.key, grouper.level)[1]
