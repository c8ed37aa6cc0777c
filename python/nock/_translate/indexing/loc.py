"""Reads by label: `.loc[key]`, `series[labels]` and `xs`."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from nock._callback import call_back
from nock._compute import exprs
from nock._decline import Decline, Delegated, Skip
from nock._deferred import frame_of, is_deferred, length_of, new_like, taken_from
from nock._model import Frame, LookUp
from nock._native import Expr
from nock._registry import translates
from nock._translate.indexing import columns, facts, labels, levels, matching, positions
from nock._translate.indexing.keys import (
    EVERYTHING,
    is_everything,
    is_mask,
    loc_parts,
    masked,
    pick_columns,
    resolved_key,
)
from nock._translate.keys import all_of, level_numbers, not_null, require_flags
from nock._translate.slicing import sliced

_MOST_LOOKUPS = 2  # each is a query, so a loop is better off with the whole object and pandas' hash table


def _look_up_once(obj: Any) -> Frame:
    """The frame in which to find one label, unless pandas is the quicker or the cells can be changed."""
    if not is_deferred(obj):
        raise Skip
    frame = frame_of(obj)
    frame.rows.root.lookups += 1
    if frame.rows.root.lookups > _MOST_LOOKUPS or any(column.holds_containers for column in frame.columns):
        raise Skip
    return frame


def _matches(frame: Frame, condition: Expr) -> Frame:
    found = frame.filter(condition)
    if facts.is_empty(found):
        raise Skip  # pandas words the KeyError
    return found


def _at_levels(frame: Frame, numbers: Sequence[int], keys: Sequence[Any]) -> Frame:
    tests = [matching.has_label(frame.index.levels[n], key) for n, key in zip(numbers, keys, strict=True)]
    return _matches(frame, exprs.combined("and", tests))


def _with_label(frame: Frame, label: Any) -> tuple[Frame, bool]:
    """The rows of one label, and whether pandas gives them as a single row."""
    level = frame.index.levels[0]
    if len(frame.index.levels) > 1:
        return levels.without_levels(_at_levels(frame, [0], [label]), [0]), False
    if labels.is_date_text(level, label) and (period := labels.in_period(frame, label)) is not None:
        return _matches(frame, period), False
    found = frame.filter(matching.has_label(level, labels.exact_label(level, label)))
    if length_of(found) == 0:
        raise Skip
    return found, length_of(found) == 1


def _by_levels(obj: Any, key: tuple[Any, ...]) -> Frame:
    """A label or `:` for each of the first levels. Only a Series loses those that have a label."""
    if any(type(part) is list for part in key):
        return _by_lists(obj, key)
    frame = _look_up_once(obj)
    named = [number for number, part in enumerate(key) if not is_everything(part)]
    if len(named) == len(key) and all(map(pd.api.types.is_scalar, key)):
        raise Skip
    if not named or not len(key) <= len(frame.index.levels) > 1:
        raise Decline("the key does not fit the levels of the index")
    found = _at_levels(frame, named, [key[number] for number in named])
    return levels.without_levels(found, named) if obj.ndim == 1 else found


def _by_lists(obj: Any, key: tuple[Any, ...]) -> Frame:
    """A list of labels or `:` for each of the first levels."""
    lists = {number: matching.as_index(part) for number, part in enumerate(key) if not is_everything(part)}
    if not all(len(listed) and listed.is_unique and listed.dtype.kind != "b" for listed in lists.values()):
        raise Decline("a list of labels is empty, has one twice, or may be a mask")
    keeps_order = max(lists) >= len(lists) and _lists_keep_order(obj, lists.values())
    whole = frame = frame_of(obj)
    if not len(key) <= len(frame.index.levels) > 1:
        raise Decline("the key does not fit the levels of the index")
    places = []
    for number, listed in lists.items():
        table, own = labels.found_labels(whole, whole.index.levels[number], listed)
        frame, (_, place) = frame.append(LookUp(table.row_number()), [own])
        places.append(place)
    found = _matches(frame, all_of(map(not_null, places)))
    return found if keeps_order else found.sort(places, [False] * len(places))


def _lists_keep_order(obj: Any, lists: Iterable[pd.Index]) -> bool:
    """pandas puts the rows in the order of the lists, unless both they and the index ascend."""
    index, several = obj.index, [listed for listed in lists if len(listed) > 1]
    if index.nlevels == 1 or any(
        not level.is_monotonic_increasing or level.dtype == "category" for level in index.levels
    ):
        raise Decline("the index has no levels, or does not list their labels in order")
    if any(codes.min(initial=0) < 0 for codes in index.codes):
        raise Decline("a label of the index is missing")
    return bool(index.is_monotonic_increasing and all(listed.is_monotonic_increasing for listed in several))


def _rows(obj: Any, key: Any) -> tuple[Frame, bool]:
    """The rows that a key selects, and whether it names just one."""
    if is_mask(key):
        frame, condition = masked(obj, key)
        return frame.filter(condition), False
    if type(key) is slice:
        if not is_deferred(obj):
            raise Skip
        frame = frame_of(obj)
        found = key if key.start is key.stop is None else labels.label_range(frame, key)
        return (sliced(frame, found) if isinstance(found, slice) else frame.filter(found)), False
    if isinstance(key, matching.LISTS):
        positions.leave_few_to_pandas(obj, 0 if getattr(key, "ndim", 1) == 0 else len(key))
        return labels.with_listed_labels(frame_of(obj), key), False
    if type(key) is tuple:
        return _by_levels(obj, key), False
    frame = _look_up_once(obj)
    try:
        return _with_label(frame, key)
    except Decline as decline:
        if type(decline) is Decline:
            raise Skip from None  # the lookup itself is no work on rows
        raise


@translates("DataFrame.loc.__getitem__", "Series.loc.__getitem__")
def locate(obj: Any, key: Any) -> Any:
    resolved = resolved_key(obj, key)
    if resolved is not None:
        return Delegated(call_back(operator.getitem, obj.loc, resolved))
    rows, wanted = loc_parts(obj, key)
    if type(key) is tuple and not is_mask(rows) and not is_everything(rows):
        if not is_deferred(obj) and not isinstance(rows, matching.LISTS):
            raise Skip
        has_levels = len(frame_of(obj).index.levels) > 1
        if obj.ndim == 2 and has_levels and (rows is key or pd.api.types.is_scalar(rows)):
            raise Skip  # pandas first tries the whole key as a label of the rows
    frame, is_single = _rows(obj, rows)
    if is_everything(wanted):
        result = new_like(obj, frame)
    else:
        result = pick_columns(frame, wanted, lambda shell: shell.loc[:, wanted])
    if not is_single:
        return taken_from(obj, result) if is_everything(rows) and result.ndim < obj.ndim else result
    if result.ndim == 2 and not is_everything(wanted):
        raise Skip  # the row's dtype is that of all the columns
    return result.iloc[0]


@translates("DataFrame.xs", "Series.xs", rowless=True)
def cross_section(obj: Any, key: Any, axis: Any = 0, level: Any = None, drop_level: bool = True) -> Any:
    require_flags(drop_level)
    if axis in columns.COLUMNS and obj.ndim == 2:
        return columns.selected(frame_of(obj), lambda shell: shell.xs(key, 1, level, drop_level))
    if axis not in columns.ROWS:
        raise Decline(f"the axis is {axis!r}")
    count = len(frame_of(obj).index.levels)
    if level is None and (count == 1 or type(key) is tuple):
        raise Skip
    numbers = level_numbers(frame_of(obj).index, 0 if level is None else level)
    keys = key if isinstance(level, list | tuple) else (key,)
    if type(keys) is not tuple or not 0 < len(keys) == len(set(numbers)) == len(numbers) < count:
        raise Decline("there is not one label for each of some levels")
    found = _at_levels(_look_up_once(obj), numbers, keys)
    return new_like(obj, levels.without_levels(found, numbers) if drop_level else found)


@translates("DataFrame.truncate", "Series.truncate", rowless=True)
def truncate(obj: Any, before: Any = None, after: Any = None) -> Any:
    frame = frame_of(obj)
    level = frame.index.levels[0]
    if len(frame.index.levels) > 1 or not facts.ascends(frame):
        raise Decline("the index has levels, or does not ascend")
    if level.dtype.kind == "M":
        before, after = (None if bound is None else pd.to_datetime(bound) for bound in (before, after))
    elif level.dtype.kind not in "iuf":
        raise Decline("the labels may be dates")
    if before is not None and after is not None and before > after:
        raise Decline("the bounds are out of order, which pandas reports")
    return locate(obj, EVERYTHING if before is after is None else slice(before, after))
