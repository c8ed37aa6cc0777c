"""`groupby`: its keys, the selection of columns, and the shape of a result."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy

from nock import _pandas_private as private
from nock._decline import Decline, Invalid, Skip
from nock._deferred import (
    align,
    frame_of,
    is_deferred,
    may_be_a_copy,
    new_frame,
    new_series,
    snapshot,
)
from nock._model import Column, Frame, Labels
from nock._model.column import stored_in
from nock._model.index import ListedLevel
from nock._registry import translates
from nock._stand_in import StandIn
from nock._translate import keys as key_columns
from nock._translate import period_keys
from nock._translate.group_keys import (
    is_array,
    is_list_of_values,
    with_array,
    with_class_of,
    with_mapped_index,
)
from nock._translate.groups import Request, group, with_inferred_keys
from nock._translate.keys import is_label, require_flags
from nock._translate.presorted import with_wide_means
from nock._translate.times import groupers
from nock._translate.times.bins import BinKey, Bins
from nock._translate.times.edges import edges_of


@dataclass(frozen=True, slots=True)
class Grouping:
    """A group-by. The labels of `keys` are the names of the result's index levels."""

    source: Any
    keys: Frame
    excluded: tuple[Hashable, ...]
    as_index: bool
    sort: bool
    dropna: bool
    observed: bool
    selection: tuple[Hashable, ...] | None = None
    group_keys: bool = True
    is_listed: bool = False  # whether the name of a group is a tuple
    is_by_index: bool = False  # whether the only key is the whole index
    has_plain_labels: bool = False  # of the DataFrame that was grouped
    bins: Bins | None = None  # if the groups are bins of time, which `aggregated` alone understands
    is_by_values: bool = False  # some key fits only these rows, so the call cannot be replayed on a dummy
    looked_up: list[None] = field(default_factory=list, init=False)
    first_seen: list[Any] = field(default_factory=list, init=False)

    @property
    def is_series(self) -> bool:
        return isinstance(self.source, pd.Series)


class Bound(NamedTuple):
    """A grouping's values, and its keys over the same rows."""

    frame: Frame
    keys: tuple[Column, ...]


# Making a group-by.


@translates("DataFrame.groupby", "Series.groupby", counted=False)
def groupby(
    obj: Any,
    by: Any = None,
    level: Any = None,
    *,
    as_index: bool = True,
    sort: bool = True,
    group_keys: bool = True,
    observed: bool = True,
    dropna: bool = True,
) -> StandIn:
    require_flags(as_index, sort, group_keys, observed, dropna)
    is_series = isinstance(obj, pd.Series)
    if (by is None) == (level is None) or (is_series and not as_index):
        raise Decline("the arguments are not an ordinary grouping")
    cls = SeriesGroupBy if is_series else DataFrameGroupBy
    if any(isinstance(key, pd.Grouper) for key in (by if type(by) is list else [by])):
        options = groupers.bin_options(by[0] if type(by) is list else by)
        if not (sort and dropna and observed) or (type(by) is list and len(by) == 1 and options):
            raise Decline("a Grouper is alone in a list, or the group-by has options")
        if type(by) is not list and options:
            grouping = binned(obj, by.key, by.level, options)
            return StandIn(cls, replace(grouping, as_index=as_index, group_keys=group_keys))
        if type(by) is not list:
            sort, by = False, groupers.plain_key(frame_of(obj), is_series, by)
    if level is None:
        is_one = type(by) is not list or is_list_of_values(obj, frame_of(obj), by)
        keys, excluded = _keys_by(obj, [by] if is_one else by)
        is_listed = not is_one
    else:
        frame = frame_of(obj)
        numbers = key_columns.level_numbers(frame.index, level)
        is_listed = isinstance(level, list | tuple)
        if len(numbers) > len(frame.index.levels):
            raise Decline("more levels are listed than the index has")
        names = Labels([frame.index.names[number] for number in numbers])
        keys, excluded = frame.with_columns([frame.index.levels[number] for number in numbers], names), []
    if not keys.columns:
        raise Invalid("there are no keys")
    levels = keys.index.levels
    for place, key in enumerate(keys.columns):
        if isinstance(key.narrow_dtype, pd.PeriodDtype) and observed and key not in levels:
            keys = period_keys.with_calendar(keys, place)
        else:
            key.require_values()
    index = keys.index
    is_index = (
        not excluded
        and len(index.levels) == 1
        and keys.columns[0] is index.levels[0]
        and len(keys.columns) == 1
    )
    grouping = Grouping(
        obj,
        keys,
        tuple(excluded),
        as_index,
        sort,
        dropna,
        observed,
        group_keys=group_keys,
        is_listed=is_listed,
        is_by_index=is_index,
        is_by_values=any(
            is_array(key) or type(key) is dict for key in (by if is_listed and type(by) is list else [by])
        ),
        has_plain_labels=not is_series and frame_of(obj).labels.is_plain,
    )
    return StandIn(cls, grouping)


def binned(obj: Any, key: Any, level: Any, options: dict[str, Any]) -> Grouping:
    """A group-by over bins of time. pandas keeps the values as they are now."""
    frame = frame_of(obj)
    times, name = groupers.picked(frame, isinstance(obj, pd.Series), key, level)
    times, arrow = groupers.as_numpy_times(times)
    edges = edges_of(frame, times, name, options)
    bins = Bins(frame.series(times, name), edges, key is None and level is None, arrow)
    excluded = () if key is None else (key,)
    return Grouping(snapshot(obj), bins.hidden_keys(), excluded, True, True, True, True, bins=bins)


def _keys_by(obj: Any, by: list[Any]) -> tuple[Frame, list[Hashable]]:
    """The keys, and the labels of those that are columns of `obj`."""
    given = [key for key in by if isinstance(key, pd.Series)]
    frame, *aligned = align(obj, *given) if given else [frame_of(obj)]
    has_columns = isinstance(obj, pd.DataFrame)
    remaining = iter(aligned)
    columns, names, excluded = [], [], []
    for key in by:
        if isinstance(key, pd.Series):
            series = next(remaining)
            column, name = series.only, series.name
            is_own = has_columns and _is_own_column(obj, frame, key, series)
        elif isinstance(key, pd.Grouper):
            (frame, column, name), is_own = (
                groupers.with_key(frame, not has_columns, key),
                key.key is not None,
            )
        elif is_array(key):
            (frame, column), is_own = with_array(frame, key), False
            name = key.name if isinstance(key, pd.Index) else None
        elif type(key) in (dict, FunctionType):
            (frame, column), name, is_own = with_mapped_index(frame, key), frame.index.names[0], False
        elif not is_label(key):
            raise Decline(f"a key is a {type(key).__name__}")
        elif has_columns and key in frame.labels:
            column, name, is_own = key_columns.column_or_level(frame, key), key, True
        elif key_columns.names_level(frame, key):
            column, name, is_own = frame.index.levels[key_columns.level_number(frame.index, key)], key, False
        else:
            raise Invalid(f"there is no column or index level {key!r}")
        if (is_own or isinstance(key, pd.Series)) and column in frame.index.levels:
            column = column.moved(iter(stored_in((column,))))  # only a level itself may pass for one
        columns.append(column)
        names.append(name)
        if is_own:
            excluded.append(name)
    return frame.with_columns(columns, Labels(names)), excluded


def _is_own_column(obj: pd.DataFrame, frame: Frame, key: pd.Series, series: Frame) -> bool:
    if series.name not in frame.labels:
        return False
    own = frame.column(series.name)
    if is_deferred(obj) or is_deferred(key):
        own.require_values()
        if own.stored != series.only.stored or own.narrow_dtype != series.only.narrow_dtype:
            return False
        if may_be_a_copy(key, obj):
            raise Decline("pandas treats a key differently if it is a copy of a column, not a view")
        return True
    return private.is_same_column(obj[series.name], key)


@translates("DataFrameGroupBy.__getitem__", counted=False)
def select(grouping: Grouping, key: Any) -> StandIn:
    if grouping.selection is not None or type(key) is tuple:
        raise Decline("the selection is not an ordinary one")
    frame = frame_of(grouping.source)
    if type(key) is list:
        for label in key_columns.as_list(key):
            frame.labels.position(label)
        return StandIn(DataFrameGroupBy, replace(grouping, selection=tuple(key)))
    (label,) = key_columns.as_list(key)
    position = frame.labels.position(label)
    series = new_series(frame.series(frame.columns[position], frame.labels.values[position]))
    return StandIn(SeriesGroupBy, replace(grouping, source=series))


@translates("DataFrameGroupBy.__getattr__", counted=False)
def select_attribute(grouping: Grouping, attr: str) -> StandIn:
    if private.is_group_by_name(attr):
        raise Skip
    if attr not in frame_of(grouping.source).labels:
        raise AttributeError(f"'DataFrameGroupBy' object has no attribute '{attr}'")
    return select(grouping, attr)


def bind(grouping: Grouping, is_live: bool = False) -> Bound:
    """Unless `is_live`, the values are those at the first aggregation: pandas keeps the columns it picked."""
    source = grouping.source
    if grouping.bins is not None:
        frame, keys = align(source, grouping.bins.keys)
        return Bound(frame, tuple(map(BinKey.of, keys.columns)))
    if not is_live and not grouping.is_series and (grouping.excluded or grouping.selection is not None):
        if not grouping.first_seen:
            grouping.first_seen.append(snapshot(source))
        source = grouping.first_seen[0]
    frame, keys = align(source, grouping.keys)
    return Bound(frame, keys.columns)


def selected(grouping: Grouping, frame: Frame) -> Frame:
    """The columns that are aggregated unless the call names others."""
    if grouping.is_series:
        return frame
    if grouping.selection is not None:
        return frame.select([frame.labels.position(label) for label in grouping.selection])
    excluded = set(map(frame.labels.position, grouping.excluded))
    return frame.select([place for place in range(len(frame.columns)) if place not in excluded])


def numeric_columns(frame: Frame) -> Frame:
    """What `numeric_only=True` leaves."""
    return frame.select([place for place, column in enumerate(frame.columns) if is_numeric(column)])


def is_numeric(column: Column) -> bool:
    return private.is_numeric(column.dtype if column.narrow_dtype.kind == "b" else column.narrow_dtype)


# The shape of a result.


def aggregated(
    grouping: Grouping, bound: Bound, requests: Sequence[Request], labels: Labels, in_blocks: bool = False
) -> Frame:
    """A column for each request, indexed by the keys."""
    if grouping.bins is not None:
        return grouping.bins.aggregated(bound.frame.rows, bound.keys, requests, labels, in_blocks)
    keys = period_keys.as_integers(bound.keys)
    groups = group(
        bound.frame.rows,
        keys,
        with_wide_means(
            requests,
            bound.frame.rows,
            keys,
            sort=grouping.sort,
            dropna=grouping.dropna,
            in_blocks=in_blocks,
        ),
        sort=grouping.sort,
        dropna=grouping.dropna,
        observed=grouping.observed,
        in_blocks=in_blocks,
    )
    groups = with_inferred_keys(groups, [key in grouping.keys.index.levels for key in grouping.keys.columns])
    groups = groups._replace(keys=period_keys.as_labels(groups.keys, bound.keys))
    index = groups.row_index(grouping.keys.labels.values, grouping.sort, grouping.dropna)
    listed = [key.labels if isinstance(key, ListedLevel) else None for key in grouping.keys.columns]
    if any(known is not None for known in listed):
        index = index.listing(groups.rows, listed)
    result = Frame(groups.rows, groups.results, labels, index)
    if grouping.is_by_index and grouping.as_index:
        return with_class_of(grouping.keys, grouping.sort, result)
    return result


def deliver_groups(grouping: Grouping, result: Frame, is_series: bool, may_shadow: bool = True) -> Any:
    """Honours `as_index`. `may_shadow` if pandas then leaves out a key whose name is taken, not raises."""
    if grouping.as_index:
        return new_series(result) if is_series else new_frame(result)
    if is_series and result.name is None:
        result = result.with_columns(result.columns, Labels.from_index(pd.RangeIndex(1)))
    labels, columns, names = result.labels, list(result.columns), result.index.names
    depth = 1 if labels.is_plain else labels.to_index().nlevels
    for number in reversed(range(len(names))):
        name = names[number]
        if name is None:
            name = "index" if len(names) == 1 else f"level_{number}"
        if name in labels:
            if may_shadow:
                continue
            raise Invalid(f"the label {name!r} is taken")
        if depth > 1 and type(name) is not tuple:
            name = (name, *[""] * (depth - 1))
        labels = labels.insert(0, name)
        columns.insert(0, result.index.levels[number])
    return new_frame(Frame.numbered(result.rows, columns, labels))


def values_of(grouping: Grouping, frame: Frame, numeric_only: bool) -> Frame:
    require_flags(numeric_only)
    values = selected(grouping, frame)
    if numeric_only:
        values = numeric_columns(values)
    if not values.columns:
        raise Invalid("there are no columns to aggregate")
    return values
