"""`sort_values`, `sort_index`, `nlargest` and `nsmallest`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from nock import _run
from nock._convert import inward
from nock._decline import Decline, Invalid, Skip
from nock._deferred import frame_of, is_deferred, new_like
from nock._model import Column, Frame, LookUp, dtypes
from nock._model.dtypes import Family
from nock._model.rows import lend_integers
from nock._native import call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.in_place import UNSET, deliver
from nock._translate.indexing import facts
from nock._translate.indexing.columns import COLUMNS, relabelled
from nock._translate.keys import column_or_level, present, require_flags

_ALGORITHMS = ("quicksort", "mergesort", "heapsort", "stable")  # ours is stable, which all of them allow


def sorted_by(frame: Frame, keys: Sequence[Column], descending: Sequence[bool], nulls_first: bool) -> Frame:
    exprs = [present(key) for key in keys]
    if len(keys) == 1 and key_columns.is_arrow_float(keys[0]) and (descending[0] or nulls_first):
        # Arrow keeps NaN between the numbers and the nulls, whatever the direction.
        exprs = [call("nan_to_null", exprs[0]), call("is_null", exprs[0])]
        descending = [descending[0], nulls_first]
    return frame.sort(exprs, descending, nulls_first)


def _directions(ascending: Any, count: int) -> list[bool]:
    """Whether each key descends."""
    flags = ascending if type(ascending) in (list, tuple) else [ascending] * count
    if len(flags) != count:
        raise Decline("there is not one direction for each key")
    require_flags(*(flag for flag in flags if type(flag) is not int))
    return [not flag for flag in flags]


def _nulls_first(axis: object, kind: object, na_position: object, key: object) -> bool:
    """Also checks the options that all sorts share."""
    if key is not None or axis not in (0, "index") or kind not in _ALGORITHMS:
        raise Decline("the sort has a key function, or is not of rows")
    if na_position not in ("first", "last"):
        raise Invalid(f"{na_position!r} is not a place for missing values")
    return na_position == "first"


def _deliver(obj: Any, result: Frame, ignore_index: bool, inplace: bool, method: str) -> Any:
    require_flags(ignore_index)
    return deliver(obj, result.renumbered() if ignore_index else result, inplace, method)


@functools.cache
def _ties_nan_with_infinity() -> bool:
    """Whether this pandas, sorting by several keys, puts a NaN first by making it infinite."""
    trial = pd.DataFrame({"a": [-np.inf, np.nan], "b": 0})
    return bool(trial.sort_values(["a", "b"], na_position="first").index[0] == 0)


def _nan_as_infinity(key: Column, descending: bool) -> Column:
    if not isinstance(key.dtype, np.dtype) or key.dtype.kind != "f":
        return key
    first = literal(key.expr.type, np.inf if descending else -np.inf)
    return Column(call("coalesce", present(key), first), key.dtype)


@translates("DataFrame.sort_values")
def sort_frame(
    obj: Any,
    by: Any,
    *,
    axis: object = 0,
    ascending: Any = True,
    inplace: bool = UNSET,
    kind: str = "quicksort",
    na_position: str = "last",
    ignore_index: bool = False,
    key: None = None,
) -> Any:
    nulls_first = _nulls_first(axis, kind, na_position, key)
    frame = frame_of(obj)
    keys = [column_or_level(frame, label) for label in key_columns.as_list(by)]
    if not keys:
        raise Decline("there are no keys")
    descending = _directions(ascending, len(keys))
    if nulls_first and len(keys) > 1 and _ties_nan_with_infinity():
        keys = list(map(_nan_as_infinity, keys, descending))
    result = sorted_by(frame, keys, descending, nulls_first)
    return _deliver(obj, result, ignore_index, inplace, "sort_values")


@translates("Series.sort_values")
def sort_series(
    obj: Any,
    *,
    axis: object = 0,
    ascending: Any = True,
    inplace: bool = UNSET,
    kind: str = "quicksort",
    na_position: str = "last",
    ignore_index: bool = False,
    key: None = None,
) -> Any:
    nulls_first = _nulls_first(axis, kind, na_position, key)
    frame = frame_of(obj)
    if key_columns.is_inferred(frame.only) and frame.only.expr.type == dtypes.STRING and _sort_infers_str():
        raise Decline("pandas infers a dtype for sorted objects")
    result = sorted_by(frame, frame.columns, _directions(ascending, 1), nulls_first)
    return _deliver(obj, result, ignore_index, inplace, "sort_values")


@functools.cache
def _sort_infers_str() -> bool:
    return bool(pd.Series(["b", "a"], dtype=object).sort_values().dtype != object)


@translates("DataFrame.sort_index", "Series.sort_index")
def sort_index(
    obj: Any,
    *,
    axis: object = 0,
    level: Any = None,
    ascending: Any = True,
    inplace: bool = UNSET,
    kind: str = "quicksort",
    na_position: str = "last",
    sort_remaining: bool = True,
    ignore_index: bool = False,
    key: None = None,
) -> Any:
    require_flags(sort_remaining, ignore_index)
    if axis in COLUMNS and obj.ndim == 2 and key is None:
        if not is_deferred(obj):
            raise Skip
        given: Any = {"level": level, "ascending": ascending, "kind": kind, "na_position": na_position}
        given |= {"sort_remaining": sort_remaining, "ignore_index": ignore_index}
        ordered = relabelled(frame_of(obj), lambda shell: shell.sort_index(axis=1, **given))
        return deliver(obj, ordered, inplace, "sort_index")
    nulls_first = _nulls_first(axis, kind, na_position, key)
    frame = frame_of(obj)
    index = frame.index
    numbers = list(range(len(index.levels)))
    is_listed = type(ascending) in (list, tuple)
    if level is not None:
        named = key_columns.level_numbers(index, level)
        if not named or type(ascending) is tuple or (len(numbers) == 1 and named != [0]):
            raise Decline("no level is named, or the directions are a tuple")
        remaining = [number for number in numbers if number not in named]
        numbers = named + (remaining if sort_remaining and not is_listed else [])
    if is_listed and len(index.levels) == 1:
        raise Decline("a plain index is given a list of directions")
    descending = _directions(ascending, len(numbers))
    if index.basis is not None and index.basis.lists_missing and (any(descending) or nulls_first):
        raise Decline("pandas sorts the missing keys of groups as values")
    is_sorted = len(index.levels) == 1 and not descending[0] and facts.is_plainly_ascending(frame)
    if len(index.levels) == 1 and nulls_first == descending[0] and not is_sorted:
        is_sorted = _passes_for_sorted(frame, descending[0])
    if isinstance(index.origin, pd.MultiIndex) and index.positions is not None:
        frame = _sorted_by_codes(
            frame.with_index(index.with_sorted_levels()), numbers, descending, nulls_first
        )
    elif not is_sorted and (index.span is None or (index.span[1] < 0) != descending[0]):
        frame = sorted_by(frame, [index.levels[number] for number in numbers], descending, nulls_first)
        frame = frame.with_index(frame.index.with_sorted_levels())
    return _deliver(obj, frame, ignore_index, inplace, "sort_index")


def _passes_for_sorted(frame: Frame, descending: bool) -> bool:
    """pandas leaves categories as they are if their codes are in order, and a missing one's is the least."""
    (level,) = frame.index.levels
    if not isinstance(level.narrow_dtype, pd.CategoricalDtype) or not facts.has_missing(frame, [level.expr]):
        return False
    engine = level.expr.type
    code = call("coalesce", level.expr, literal(engine, -1))
    rows, (before,) = frame.rows.windowed(
        [call("shift", code, literal(dtypes.INT64, 1), literal(engine, None))]
    )
    return not _run.has_rows(rows.plan.filter(call("greater" if descending else "less", code, before)))


def _sorted_by_codes(frame: Frame, numbers: list[int], descending: list[bool], nulls_first: bool) -> Frame:
    """Sorts by levels of a MultiIndex that pandas made, without spelling their labels out."""
    origin: Any = frame.index.origin
    if not all(level.is_monotonic_increasing for level in origin.levels):
        raise Decline("the labels of a level cannot be put in order")
    carried = frame
    for number in numbers:
        codes = origin.codes[number]
        assert carried.index.positions is not None
        carried, key = inward.fetch(carried, carried.index.positions, lend_integers(codes, -1))
        carried = carried.with_columns((*carried.columns, Column(key, codes.dtype)))
    width = len(frame.columns)
    ordered = carried.sort([key.stored for key in carried.columns[width:]], descending, nulls_first)
    return ordered.with_columns(ordered.columns[:width], frame.labels)


def _extremes(obj: Any, frame: Frame, keys: Sequence[Column], n: object, keep: object, largest: bool) -> Any:
    if not isinstance(n, int | np.integer) or not 0 < n < 2**63 or not keys:
        raise Decline("no row is asked for, or there are no columns")
    for key in keys:
        dtype = key.dtype
        is_time = dtypes.family(dtype) is Family.NUMPY and dtype.kind in "Mm"
        if not is_time and not (dtype.kind in "biuf" and is_numeric_dtype(dtype)):
            raise Invalid(f"pandas may not rank the dtype {dtype}")
    # Where a missing value ties at the cut-off, pandas gives more rows than it was asked for.
    if key_columns.has_nulls(frame.rows, map(present, keys[:-1])):
        raise Decline("a column other than the last has missing values")
    if keep == "first":
        first = sorted_by(frame, keys, [largest] * len(keys), False).slice(0, int(n))
    else:
        first = _with_other_ties(frame, keys, int(n), keep, largest)
    return new_like(obj, first.with_index(frame.index.taken_from(frame.rows)))


def _with_other_ties(frame: Frame, keys: Sequence[Column], n: int, keep: object, largest: bool) -> Frame:
    value = present(keys[0])
    known = frame.rows.plan.filter(key_columns.not_null(value))
    if keep not in ("last", "all") or len(keys) > 1 or not _run.has_rows(known.limit(n, 1)):
        raise Decline("ties are kept in another way, by several columns, or among too few values")
    if keep == "last":
        frame, position = frame.with_positions()
        return frame.sort([value, position], [largest, True]).slice(0, n)
    cut_off = known.sort([(value, largest, False)]).limit(n - 1, 1).project([value])
    frame, (least,) = frame.append(LookUp(cut_off, "inner"), [])
    return frame.filter(call("greater_equal" if largest else "less_equal", value, least)).sort(
        [value], [largest]
    )


def _frame_extremes(largest: bool, obj: Any, n: int, columns: Any, keep: str = "first") -> Any:
    frame = frame_of(obj)
    return _extremes(
        obj, frame, [frame.column(label) for label in key_columns.as_list(columns)], n, keep, largest
    )


def _series_extremes(largest: bool, obj: Any, n: int = 5, keep: str = "first") -> Any:
    frame = frame_of(obj)
    return _extremes(obj, frame, frame.columns, n, keep, largest)


for _name in ("nlargest", "nsmallest"):
    translates(f"DataFrame.{_name}")(functools.partial(_frame_extremes, _name == "nlargest"))
    translates(f"Series.{_name}")(functools.partial(_series_extremes, _name == "nlargest"))
