"""`Series.map`."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import categories, exprs, lookup, tables
from nock._compute.classes import Classes, members_of, shown
from nock._compute.operands import family_of, kind_of
from nock._decline import Decline
from nock._deferred import force, frame_of, is_deferred, new_series
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Family
from nock._registry import translates
from nock._translate.functions.rows import mapped
from nock._translate.keys import has_rows

_MAX_LABELS = 1024  # of a Series that is treated as a dictionary; a longer one is joined


@translates("Series.map")
def map_values(series: pd.Series, /, func: Any, na_action: Any = None, **kwargs: Any) -> pd.Series:
    frame = frame_of(series)
    column = frame.only
    if na_action not in (None, "ignore"):
        raise Decline(f"na_action is {na_action!r}")
    if "engine" in kwargs or (kwargs and (categories.is_categorical(column) or not callable(func))):
        raise Decline("an engine is given, or keywords that nock cannot pass on")
    if categories.is_categorical(column):
        result = _of_categories(frame, func, na_action)
    elif type(func) in (dict, collections.OrderedDict, collections.Counter):
        result = _by_keys(frame, func, list(func), na_action)
    elif type(func) is pd.Series and not is_deferred(func) and 0 < len(func) <= _MAX_LABELS:
        if isinstance(func.index.dtype, pd.IntervalDtype | pd.PeriodDtype):
            raise Decline("the labels are ranges")
        result = _by_keys(frame, func, func.index.tolist(), na_action)
    elif type(func) is pd.Series:
        frame, result = lookup.by_labels(frame, column, frame_of(func))
    else:
        return mapped(frame, func, na_action, (), kwargs)
    return new_series(frame.with_columns([result]))


def _of_categories(frame: Frame, func: Any, na_action: Any) -> Column:
    """pandas, too, maps each category once, used or not, and a missing value only if there is one."""
    column = frame.only
    if not (callable(func) or isinstance(func, dict | pd.Series)):
        raise Decline(f"the mapping is a {type(func).__name__}")
    if not len(column.dtype.categories):
        raise Decline("there are no categories")
    force(func)
    has_missing = exprs.any_null(frame.rows, column.expr)
    return categories.spread(column, categories.every_value(column, has_missing).map(func, na_action))


def _by_keys(frame: Frame, mapping: Any, keys: list[Any], na_action: Any) -> Column:
    column = frame.only
    members = members_of(column, keys)
    if (
        type(mapping) is dict
        and len(members) == len(keys)
        and _is_plain(column, mapping)
        and has_rows(frame.rows)
    ):
        return _plainly(frame, members, list(mapping.values()))
    classes = Classes(frame.rows, column, members)
    return classes.spread(shown(lambda sample: sample.map(mapping, na_action), classes.occurring()))


def _is_plain(column: Column, mapping: dict[Any, Any]) -> bool:
    """Whether each key finds just itself, and the dtype is the entries' unless integers get a gap."""
    key_types, value_types = set(map(type, mapping)), set(map(type, mapping.values()))
    is_integer = kind_of(column) == "i" and key_types == {int} and family_of(column) is Family.NUMPY
    is_string = (
        kind_of(column) == "U" and key_types == {str} and family_of(column) in (Family.STR, Family.OBJECT)
    )
    return (is_integer or is_string) and (value_types == {str} or value_types <= {int, float})


def _plainly(frame: Frame, members: list[Any], values: list[Any]) -> Column:
    entries = shown(pd.Series, values)  # type: ignore[arg-type]
    if entries.dtype not in (np.int64, np.float64, dtypes.STR):
        raise Decline("an integer of the dictionary is too large")
    engine = dtypes.required_type(entries.dtype)
    found = tables.stored_at(
        tables.place_in(frame.only.expr, members), tables.to_arrow(entries, engine), engine
    )
    if engine.kind == "i":
        return exprs.numpy_integers(frame.rows, found, entries.dtype)
    return Column(found, entries.dtype)
