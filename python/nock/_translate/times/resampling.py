"""`resample`, and its aggregations, which are those of a group-by over bins."""

from __future__ import annotations

import functools
import inspect
from dataclasses import replace
from typing import Any

import pandas as pd
from pandas.api.typing import Resampler

from nock import _pandas_private as private
from nock._decline import Decline, Skip
from nock._deferred import frame_of, snapshot
from nock._dispatch import translate
from nock._model import Labels
from nock._registry import TRANSLATIONS, translates
from nock._stand_in import StandIn
from nock._translate.group_by import Grouping, bind, binned, select
from nock._translate.keys import require_flags
from nock._translate.times.bins import Bins
from nock._translate.times.edges import edges_of
from nock._translate.times.groupers import picked
from nock._translate.times.upsampling import leave_finer_bins_to_pandas

_AGGREGATIONS = (
    *("sum", "prod", "min", "max", "first", "last", "mean", "median", "std", "var", "sem"),
    *("count", "size", "nunique", "quantile", "ohlc"),
)


@translates("DataFrame.resample", "Series.resample", counted=False)
def resample(
    obj: Any,
    rule: Any,
    closed: Any = None,
    label: Any = None,
    *,
    on: Any = None,
    level: Any = None,
    origin: Any = "start_day",
    offset: Any = None,
    group_keys: bool = False,
) -> StandIn:
    require_flags(group_keys)
    if on is None:
        leave_finer_bins_to_pandas(obj, rule)
    options = {"rule": rule, "closed": closed, "label": label, "origin": origin, "offset": offset}
    return StandIn(private.DatetimeResampler, binned(obj, on, level, options))


@translates("DataFrameGroupBy.resample", "SeriesGroupBy.resample", counted=False)
def resample_groups(
    grouping: Grouping,
    rule: Any,
    *,
    on: Any = None,
    closed: Any = None,
    label: Any = None,
    origin: Any = "start_day",
    offset: Any = None,
) -> StandIn:
    if not (
        grouping.as_index and grouping.sort and grouping.dropna and grouping.observed and grouping.group_keys
    ):
        raise Decline("the group-by has options that change how pandas joins the groups' results")
    frame, keys = bind(grouping, is_live=True)
    if not frame.columns:
        raise Decline("there are no columns")
    for key in keys:
        key.require_values()
        if isinstance(key.narrow_dtype, pd.CategoricalDtype):
            raise Decline("a key is categorical")
    selection = grouping.selection
    if on is not None and (on in grouping.excluded or (selection is not None and on not in selection)):
        raise Decline(f"the groups have no column {on!r}")
    times, name = picked(frame, grouping.is_series, on, None)
    options = {"rule": rule, "closed": closed, "label": label, "origin": origin, "offset": offset}
    edges = edges_of(frame, times, name, options)
    if edges.span.has_missing:
        raise Decline("some times are missing")
    bins = Bins(
        frame.with_columns([*keys, times], Labels([*grouping.keys.labels.values, name])), edges, on is None
    )
    result = replace(
        grouping,
        source=snapshot(grouping.source),
        excluded=grouping.excluded if on is None else (*grouping.excluded, on),
        selection=selection and tuple(label for label in selection if label != on),
        keys=bins.hidden_keys(),
        bins=bins,
    )
    return StandIn(private.GroupedResampler, result)


@translates("Resampler.__getitem__", counted=False)
def select_columns(grouping: Grouping, key: Any) -> StandIn:
    if grouping.is_series:
        raise Decline("the selection is from a Series")
    assert grouping.bins is not None
    *others, name = grouping.bins.keys.labels.values
    if not others:
        return select(grouping, key)
    wanted = key if type(key) is list else [key]
    if not all(type(label) is str and label not in grouping.excluded for label in wanted):
        raise Decline("a key of the groups is selected")
    if not grouping.bins.is_index and (type(key) is list or frame_of(grouping.source).index.span != (0, 1)):
        # pandas appends `name` to the user's list, and takes a Series' labels for positions.
        raise Decline(f"pandas finds the times {name!r} of such a selection in a way of its own")
    return StandIn(private.GroupedResampler, select(grouping, key).state)


@translates("Resampler.__getattr__", counted=False)
def select_attribute(grouping: Grouping, attr: str) -> StandIn:
    if grouping.is_series or private.is_resampler_name(attr) or attr not in frame_of(grouping.source).labels:
        raise Skip
    return select_columns(grouping, attr)


def _of_groups(name: str, grouping: Grouping, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    translation = TRANSLATIONS[f"{'Series' if grouping.is_series else 'DataFrame'}GroupBy.{name}"]
    return translate(translation.function, (grouping, *args), kwargs)


def _aggregate(name: str, grouping: Grouping, /, *args: Any, **kwargs: Any) -> Any:
    try:
        named = inspect.signature(getattr(Resampler, name)).bind(grouping, *args, **kwargs).arguments
    except TypeError as error:
        raise Decline(f"its arguments are not supported ({error})") from None
    del named["self"]
    if name == "size" and grouping.selection is not None:
        raise Decline("pandas names the sizes after the selection")
    return _of_groups(name, grouping, (), named.pop("kwargs", {}) | named)


for _name in _AGGREGATIONS:
    translates(f"Resampler.{_name}")(functools.partial(_aggregate, _name))


@translates("Resampler.agg", "Resampler.aggregate", "Resampler.apply")
def aggregate(grouping: Grouping, /, func: Any = None, *args: Any, **kwargs: Any) -> Any:
    assert grouping.bins is not None
    if (
        len(grouping.bins.keys.columns) > 1
        and not grouping.is_series
        and isinstance(func, list | tuple | dict)
    ):
        # pandas selects each column from the group-by anew, keys and all.
        if type(func) is not dict or grouping.selection is not None:
            raise Decline("pandas aggregates more columns than were selected")
        for label in func:
            select_columns(grouping, label)
    if type(func) is not str:
        return _of_groups("agg", grouping, (func, *args), kwargs)
    if func not in _AGGREGATIONS:
        raise Decline(f"the engine has no aggregation {func!r} of bins")
    return _aggregate(func, grouping, *args, **kwargs)


@translates("Resampler.transform")
def transform(grouping: Grouping, /, arg: Any) -> Any:
    if grouping.bins is None or not grouping.bins.is_index:
        raise Decline("the times are not the index")
    return _of_groups("transform", grouping, (arg,), {})
