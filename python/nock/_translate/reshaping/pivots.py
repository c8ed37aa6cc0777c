"""`pivot`, `pivot_table` and `crosstab`: an index or a group-by, and then `unstack`."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._compute import choice, exprs
from nock._compute.operands import scalar
from nock._decline import Decline, Invalid
from nock._deferred import align, evaluate_now, frame_of, is_deferred, new_frame, new_like, new_series
from nock._model import Column, Frame, Labels, LookUp, Rows, dtypes
from nock._native import call
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.concat import concat
from nock._translate.group_agg import aggregate_frame
from nock._translate.group_by import groupby, select
from nock._translate.group_keys import is_array, with_array
from nock._translate.in_place import UNSET
from nock._translate.indexing import facts
from nock._translate.reshaping.margins import with_margins
from nock._translate.reshaping.transpose import as_one_matrix
from nock._translate.reshaping.unstack import unstack
from nock._translate.row_index import index_of_columns

_CELL = "__cell__"


def _names(frame: Frame, labels: Any) -> list[Hashable]:
    names = [] if labels is None or labels is UNSET else key_columns.as_list(labels)
    if not frame.labels.is_plain or not frame.labels.is_unique or len(set(names)) < len(names):
        raise Decline("the labels of the columns are not distinct strings, or one is named twice")
    return names


def _require_apart(*roles: list[Hashable]) -> None:
    if len(set().union(*roles)) < sum(map(len, roles)):
        raise Decline("a column has two roles")


@translates("DataFrame.pivot", "pandas.pivot")
def pivot(data: pd.DataFrame, *, columns: Any, index: Any = UNSET, values: Any = UNSET) -> pd.DataFrame:
    frame = frame_of(data)
    down, across, shown = (_names(frame, labels) for labels in (index, columns, values))
    _require_apart(down, across, shown)
    if not across or (index is not UNSET and not down) or (values is not UNSET and not shown):
        raise Decline("no column is named for a role")
    if index is UNSET and len(frame.index.levels) > 1:
        raise Decline("the index has levels, and is not made of columns")
    long = index_of_columns(frame, [*down, *across], drop=True, append=index is UNSET, infers=not shown)
    if shown:
        long.index.ranges = {}  # pandas makes the levels anew, from the labels
        long = long.select([long.labels.position(label) for label in shown])
        long = as_one_matrix(long) or long
        found = {column.dtype for column in long.columns}
        if len(found) > 1 or _changes_as_values(long, type(values) is list):
            raise Decline("pandas makes one array of the values, and infers its dtype")
    moved = list(range(len(long.index.levels)))[-len(across) :]
    return unstack(new_series(long) if shown and type(values) is not list else new_frame(long), moved)


def _changes_as_values(frame: Frame, are_several: bool) -> bool:
    dtype = frame.columns[0].dtype
    if isinstance(dtype, np.dtype):
        return dtype.kind == "O" and key_columns.is_inferred(frame.columns[0])
    return are_several


@translates("DataFrame.pivot_table", "pandas.pivot_table")
def pivot_table(
    data: pd.DataFrame,
    values: Any = None,
    index: Any = None,
    columns: Any = None,
    aggfunc: Any = "mean",
    fill_value: Any = None,
    margins: bool = False,
    dropna: bool = True,
    margins_name: Hashable = "All",
    observed: bool = True,
    sort: bool = True,
) -> Any:
    if not all(type(flag) is bool for flag in (margins, dropna, observed, sort)):
        raise Decline("a flag is not a bool")
    if type(aggfunc) is list:
        options = fill_value, margins, dropna, margins_name, observed, sort
        tables = [pivot_table(data, values, index, columns, each, *options) for each in aggfunc]
        return concat(tables, keys=[getattr(each, "__name__", each) for each in aggfunc], axis=1)
    frame = frame_of(data)
    down, across, shown = (_names(frame, labels) for labels in (index, columns, values))
    _require_apart(down, across, shown)
    if not (down or across) or (values is not None and not shown):
        raise Decline("the table has no keys, or no values")
    grouping = groupby(data, [*down, *across], sort=sort, observed=observed, dropna=dropna).state
    groups = aggregate_frame(select(grouping, shown).state if shown else grouping, aggfunc)
    table = _table(groups, len(across) if down else 0, fill_value, dropna, sort)
    if aggfunc is len and not observed and pd.api.types.is_integer(fill_value):
        table = table.astype(np.int64)
    if margins:
        counted = shown or [label for label in frame.labels if label not in (*down, *across)]
        table = with_margins(table, frame, (down, across, counted), aggfunc, fill_value, dropna, margins_name)
    if shown and type(values) is not list and table.columns.nlevels > 1:
        table = _with_labels(table, table.columns.droplevel(0))
    if not down:
        table = table.T
    if not dropna:
        return table
    return table.dropna(how="all", axis=1) if margins or not down else _without_empty_columns(table, groups)


def _table(groups: Any, across: int, fill_value: Any, dropna: bool = True, sort: bool = True) -> Any:
    """From the result of a group-by, whose last `across` keys become columns."""
    long = frame_of(groups)
    if isinstance(groups, pd.Series) and not across:
        raise Decline("the table is a Series")
    if _may_lack_values(long):
        if dropna and isinstance(groups, pd.DataFrame):
            long = long.filter(exprs.negated(key_columns.all_of(map(exprs.is_missing_in, long.columns))))
        if fill_value is not None:
            filler = scalar(fill_value)
            long = long.with_columns(
                [choice.fill(long.rows, c, filler, choice.by_fillna) for c in long.columns]
            )
    depth = len(long.index.levels)
    table = new_like(groups, long)
    if across:
        table = unstack(table, list(range(depth - across, depth)), fill_value)
    elif not key_columns.has_rows(long.rows):
        raise Decline("the table has no rows")
    if not dropna:
        table = _with_every_combination(table, fill_value)
    if not sort:
        return table
    order = pd.Series(range(len(table.columns)), table.columns).sort_index()
    return _picked(table, order.tolist(), order.index)


def _may_lack_values(long: Frame) -> bool:
    return any(key_columns.may_be_missing(long.rows, c, key_columns.present(c)) for c in long.columns)


def _with_every_combination(table: pd.DataFrame, fill_value: Any) -> pd.DataFrame:
    for axis in (0, 1):
        if isinstance(labels := table.axes[axis], pd.MultiIndex):
            every = pd.MultiIndex.from_product(labels.levels, names=labels.names)
            table = table.reindex(every, axis=axis, fill_value=fill_value)
    return table


def _without_empty_columns(table: pd.DataFrame, groups: Any) -> pd.DataFrame:
    long = frame_of(groups)
    if not _may_lack_values(long) or (len(long.columns) == 1 and groups.ndim == 2):
        return table  # whose groups without a value have been dropped
    kept = [place for place, has_values in enumerate(_has_values(frame_of(table))) if has_values]
    return table if len(kept) == len(table.columns) else _picked(table, kept, table.columns.take(kept))


def _picked(table: pd.DataFrame, places: list[int], labels: pd.Index) -> pd.DataFrame:
    if not is_deferred(table):
        return _with_labels(table.iloc[:, places], labels)
    wide = frame_of(table)
    return new_frame(wide.with_columns([wide.columns[place] for place in places], Labels.from_index(labels)))


def _has_values(frame: Frame) -> list[bool]:
    counts = Rows(frame.rows.plan.aggregate((), [("count", key_columns.present(c)) for c in frame.columns]))
    found = evaluate_now(counts, [Column(count, np.dtype(np.int64)) for count in counts.plan.columns])
    return [bool(count[0]) for count in found]


def _with_labels(table: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    return table.set_axis(labels, axis=1)


@translates("pandas.crosstab")
def crosstab(
    index: Any,
    columns: Any,
    values: Any = None,
    rownames: Any = None,
    colnames: Any = None,
    aggfunc: Any = None,
    margins: bool = False,
    margins_name: Hashable = "All",
    dropna: bool = True,
    normalize: Any = False,
) -> Any:
    if (values is None) != (aggfunc is None):
        raise Invalid("values and aggfunc go together")
    down, across = (keys if type(keys) is list else [keys] for keys in (index, columns))
    if not down or not across or not (type(margins) is type(dropna) is bool):
        raise Decline("there are no keys, or a flag is not a bool")
    frames = _beside_each_other([*down, *across, *([] if values is None else [values])])
    names = [*_key_names(down, rownames, "row"), *_key_names(across, colnames, "col")]
    inner = [f"key {number}" for number in range(len(names))]
    if not all(isinstance(name, Hashable) for name in names) or (margins and len(set(names)) < len(names)):
        raise Decline("the keys' names are not labels, or some repeat")
    held = [frame.only for frame in frames]
    if values is None:
        held.append(Column(exprs.cast(exprs.FALSE, dtypes.INT64), np.dtype(np.int64)))
    data = new_frame(frames[0].with_columns(held, Labels([*inner, _CELL])).renumbered())
    if values is None and dropna and not margins:
        counts = frame_of(aggregate_frame(groupby(data, inner).state, len))
        if normalize is not False:
            counts = _as_shares(counts, len(down), normalize)
        table = _table(new_frame(counts), len(across), 0)
        table = _with_labels(table, table.columns.droplevel(0))
    else:
        how, filler = (len, 0) if values is None else (aggfunc, None)
        rows, headings = inner[: len(down)], inner[len(down) :]
        table = pivot_table(data, _CELL, rows, headings, how, filler, margins, dropna, margins_name, dropna)
        if normalize is not False:
            table = private.normalized(table, normalize, margins, margins_name)
    renamed = dict(zip(inner, names, strict=True))
    return table.rename_axis(index=renamed, columns=renamed)


def _beside_each_other(operands: list[Any]) -> list[Frame]:
    """Series with one index, and arrays with a value for each of their rows, over the same rows."""
    series = [operand for operand in operands if isinstance(operand, pd.Series)]
    arrays = [operand for operand in operands if not isinstance(operand, pd.Series)]
    if not series or not all(map(is_array, arrays)):
        raise Decline("no key is a Series, or one is neither that nor an array")
    frames = align(*series)
    if not facts.is_unique(frames[0]):
        raise Decline("the keys' index has duplicates")
    frame, columns = frames[0], [one.only for one in frames]
    for place, operand in enumerate(operands):
        if not isinstance(operand, pd.Series):
            frame, column = with_array(frame.with_columns(columns, Labels(range(len(columns)))), operand)
            columns = [*frame.columns[:place], column, *frame.columns[place:]]
    return [frame.series(column, None) for column in columns]


def _key_names(keys: list[Any], given: Any, prefix: str) -> list[Hashable]:
    if given is None:
        own = [key.name if isinstance(key, pd.Series) else None for key in keys]
        return [f"{prefix}_{number}" if name is None else name for number, name in enumerate(own)]
    if type(given) is not list or len(given) != len(keys):
        raise Decline("there is not a name for each key")
    return given


def _as_shares(counts: Frame, down: int, normalize: Any) -> Frame:
    keys = [level.stored for level in counts.index.levels]
    if normalize is True or normalize == "all":
        keys = []
    elif type(normalize) in (str, int) and normalize in ("index", 0, "columns", 1):
        keys = keys[:down] if normalize in ("index", 0) else keys[down:]
    else:
        raise Invalid(f"{normalize!r} is no way to normalize")
    totals = counts.rows.plan.aggregate(keys, [("sum", counts.only.expr)])
    counts, (*_, total) = counts.append(LookUp(totals), keys)
    share = call("divide", *(exprs.cast(number, dtypes.FLOAT64) for number in (counts.only.expr, total)))
    return counts.with_columns([Column(share, np.dtype(np.float64))])
