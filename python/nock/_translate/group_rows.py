"""Group-by methods that pick or count rows: `value_counts`, `nlargest`, `get_group` and the like."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock import _run
from nock._compute.exprs import cast
from nock._decline import Decline
from nock._deferred import length_of, new_frame, new_like, new_series
from nock._model import Column, Frame, Labels, LookUp, RowIndex, Rows, dtypes
from nock._model.dtypes import Family
from nock._model.index import Basis
from nock._model.rows import SortStep, filter_step
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.group_by import Grouping, bind, selected
from nock._translate.groups import Groups, computed_now, group, size_dtype, with_inferred_keys
from nock._translate.keys import all_of, has_nulls, has_rows, not_null, present, require_flags
from nock._translate.measures import ROW_COUNT
from nock._translate.unobserved import with_unobserved

_FIRST_ROWS = 64
_MOST_LOOKUPS = 4  # of single groups; a loop over more is faster with pandas' table of positions


def _is_category(column: Column) -> bool:
    return isinstance(column.narrow_dtype, pd.CategoricalDtype)


def _counted_columns(grouping: Grouping, frame: Frame, subset: Any) -> Frame:
    values = selected(grouping, frame)
    wanted = values.labels.values if subset is None else key_columns.as_list(subset)
    if subset is not None and (
        type(subset) is not list
        or any(label not in values.labels or label in grouping.excluded for label in wanted)
    ):
        raise Decline("the subset has a key, or a label that is no column's")
    places = [
        place
        for place, label in enumerate(values.labels)
        if label in wanted and label not in grouping.excluded
    ]
    if not places:
        raise Decline("there are no columns to count")
    return values.select(places)


@translates("DataFrameGroupBy.value_counts")
def count_rows(
    grouping: Grouping,
    subset: Any = None,
    normalize: bool = False,
    sort: bool = True,
    ascending: bool = False,
    dropna: bool = True,
) -> Any:
    require_flags(normalize, sort, ascending, dropna)
    frame, keys = bind(grouping)
    values = _counted_columns(grouping, frame, subset)
    columns, count = [*keys, *values.columns], len(keys)
    if key_columns.has_negative_zeros(frame.rows, columns):
        raise Decline("Arrow orders the groups of 0.0 and -0.0 as it finds them")
    if not has_rows(frame.rows):
        raise Decline("there are no rows")
    found = Rows(frame.rows.plan.aggregate(list(map(present, columns)), [ROW_COUNT]))
    found = computed_now(found) if grouping.sort and grouping.as_index else found
    every = [
        place
        for place, column in enumerate(columns)
        if _is_category(column) and (place >= count or not grouping.observed)
    ]
    if every:
        if not grouping.sort or every[0] < count:
            raise Decline("categories that do not occur are counted, in an order of pandas' own")
        found = with_unobserved(found.plan, columns, every, ["count_rows"], False)
    *exprs, size = found.plan.columns[: len(columns) + 1]
    dropped = [expr for place, expr in enumerate(exprs) if (grouping.dropna if place < count else dropna)]
    if len(dropped) < len(exprs) and has_nulls(found, exprs) and (dropped or every or not grouping.sort):
        raise Decline("pandas orders missing values by whether each level drops them")
    rows = found.derive(filter_step, [all_of(map(not_null, dropped))]) if dropped else found
    labels = [Column(expr, column.dtype, missing=np.nan) for expr, column in zip(exprs, columns, strict=True)]
    groups = with_inferred_keys(Groups(rows, labels, [], found))

    rows, result = (
        groups.rows,
        Column(size, size_dtype(values.only) if grouping.is_series else np.dtype(np.int64)),
    )
    if normalize:
        rows, totals = rows.append(
            LookUp(rows.plan.aggregate(exprs[:count], [("sum", size)]), "inner", True), exprs[:count]
        )
        total = call("maximum", totals[-1], literal(dtypes.INT64, 1))
        result = Column(
            call("divide", cast(size, dtypes.FLOAT64), cast(total, dtypes.FLOAT64)),
            dtypes.dtype_for(dtypes.family(result.dtype), dtypes.FLOAT64),
        )
    order = [(expr, False) for expr in exprs[:count] if grouping.sort] + [(size, not ascending)] * bool(sort)
    if order:
        rows = rows.derive(SortStep(tuple(down for _, down in order), False), [expr for expr, _ in order])
    names = (*grouping.keys.labels.values, *values.labels.values)
    basis = Basis(found, tuple(groups.keys), is_grouped=True, lists_missing=not dropped)
    index = RowIndex(groups.keys, names, grouping.sort, basis)
    name = "proportion" if normalize else "count"
    if grouping.as_index:
        as_found = RowIndex(groups.keys, names, grouping.sort, basis._replace(as_found=len(values.columns)))
        if grouping.sort and _is_left_unsorted(Frame(rows, (), Labels(()), as_found)):
            index = as_found
        return new_series(Frame(rows, [result], Labels((name,)), index))
    if not grouping.has_plain_labels or set(map(type, names)) != {str} or name in names:
        raise Decline("the labels of the result's columns are not distinct strings")
    return new_frame(Frame.numbered(rows, [*groups.keys, result], Labels((*names, name))))


def _is_left_unsorted(frame: Frame) -> bool:
    """pandas does not sort the levels of an index whose labels and whose codes both ascend already."""
    for part in (frame.slice(0, _FIRST_ROWS), frame):
        labels: Any = new_frame(part).index
        if private.with_sorted_levels(labels) is not labels:
            return False
    return True


@translates("SeriesGroupBy.value_counts")
def count_values(
    grouping: Grouping,
    normalize: bool = False,
    sort: bool = True,
    ascending: bool = False,
    bins: None = None,
    dropna: bool = True,
) -> Any:
    if bins is not None:
        raise Decline("the values are put in bins")
    return count_rows(grouping, None, normalize, sort, ascending, dropna)


def _extremes(largest: bool, grouping: Grouping, n: Any = 5, keep: str = "first") -> pd.Series:
    frame, keys = bind(grouping)
    column, exprs = frame.only, list(map(present, keys))
    if column.expr.type.kind not in "biufMm" or dtypes.family(column.dtype) not in (
        Family.NUMPY,
        Family.MASKED,
    ):
        raise Decline(f"pandas may not rank the dtype {column.dtype}")
    if type(n) is not int or not 0 < n < 2**62 or keep != "first":
        raise Decline("the engine keeps only the first of ties, and at least one row")
    is_usual = grouping.sort and grouping.as_index and grouping.group_keys and grouping.observed
    if (
        not is_usual
        or any(map(key_columns.is_inferred, (*keys, *frame.index.levels)))
        or key_columns.has_negative_zeros(frame.rows, keys)
    ):
        raise Decline("the options of the group-by are unusual, or its labels are objects")
    if len(frame.index.levels) > 1 or (
        has_nulls(frame.rows, exprs) and (len(keys) > 1 or not grouping.dropna)
    ):
        raise Decline("the index has several levels, or missing keys would be listed in it")
    known = frame.filter(all_of(map(not_null, exprs)))
    if not any(
        _run.has_rows(plan.distinct(exprs, "first").limit(1, 1))
        for plan in (known.slice(0, 1024).rows.plan, known.rows.plan)
    ):
        raise Decline("pandas lists the labels of a lone group in a way of its own")
    value = present(column)
    rows, (before,) = known.rows.windowed([call("rows_before")], exprs, [(value, largest, False)])
    rows = rows.derive(filter_step, [call("less", before, literal(dtypes.INT64, n))])
    rows = rows.derive(SortStep((False,) * (len(keys) + 1), False), [*exprs, before])
    levels = (*keys, *frame.index.levels)
    basis = Basis(rows, levels, is_grouped=not _is_category(levels[-1]))
    index = RowIndex(levels, (*grouping.keys.labels.values, *frame.index.names), True, basis)
    return new_series(Frame(rows, [column], frame.labels, index))


translates("SeriesGroupBy.nlargest")(functools.partial(_extremes, True))
translates("SeriesGroupBy.nsmallest")(functools.partial(_extremes, False))


def _is_key(key: Column, value: Any) -> Expr:
    """Where the key is `value`, for the kinds of value that hash as they compare."""
    if _is_category(key) and type(value) in (str, int) and key.dtype.categories.dtype.kind in "iuO":
        value = int(key.dtype.categories.get_indexer([value])[0])
    elif _is_category(key):
        raise Decline("the name of the group is not a string or an integer")
    held = key.expr.type
    value = value.item() if isinstance(value, np.integer | np.floating | np.bool_) else value
    if (
        type(value) is not {"i": int, "u": int, "f": float, "b": bool, "U": str}.get(held.kind)
        or held == dtypes.FLOAT32
    ):
        raise Decline("the name of the group is not of the type of its key")
    constant: Any = value
    if held.kind in "iu" and not np.iinfo(held.name).min <= constant <= np.iinfo(held.name).max:
        raise Decline("there is no such group")
    return call("equal", key.expr, literal(held, constant))


@translates("DataFrameGroupBy.get_group", "SeriesGroupBy.get_group")
def get_group(grouping: Grouping, name: Any) -> Any:
    grouping.looked_up.append(None)
    if len(grouping.looked_up) > _MOST_LOOKUPS:
        grouping.looked_up.pop()
        raise Decline("many groups are looked up, one by one")
    frame, keys = bind(grouping, is_live=True)
    if (type(name) is tuple) != grouping.is_listed or (grouping.is_listed and len(name) != len(keys)):
        raise Decline("the name does not have one value for each key")
    values = frame if grouping.selection is None else selected(grouping, frame)
    matches = values.filter(all_of(map(_is_key, keys, name if grouping.is_listed else [name])))
    if not has_rows(matches.rows):
        raise Decline("there is no such group")
    return new_like(grouping.source, matches)


@translates("DataFrameGroupBy.ngroups", "SeriesGroupBy.ngroups")
def count_groups(grouping: Grouping) -> int:
    keys = grouping.keys
    groups = group(
        keys.rows, keys.columns, [], sort=False, dropna=grouping.dropna, observed=grouping.observed
    )
    return length_of(Frame.numbered(groups.rows, (), Labels(())))
