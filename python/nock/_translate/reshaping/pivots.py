"""`pivot`, `pivot_table` and `crosstab`: an index or a group-by, and then `unstack`."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import choice, exprs
from nock._compute.operands import scalar
from nock._decline import Decline, Invalid
from nock._deferred import align, evaluate_now, frame_of, new_frame, new_like, new_series
from nock._model import Column, Frame, Labels, LookUp, Rows, dtypes
from nock._native import call
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.concat import concat
from nock._translate.group_agg import aggregate_frame
from nock._translate.group_by import groupby, select
from nock._translate.in_place import UNSET
from nock._translate.indexing import facts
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
    if index is UNSET and (values is not UNSET or len(frame.index.levels) > 1):
        raise Decline("the index is not made of columns")
    long = index_of_columns(frame, [*down, *across], drop=True, append=index is UNSET)
    if shown:
        long = long.select([long.labels.position(label) for label in shown])
        if len({column.dtype for column in long.columns}) > 1 or _changes_as_values(
            long, type(values) is list
        ):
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
    if not (margins is False and dropna is True and observed is True and sort is True):
        raise Decline("the table has margins, empty rows or columns, or is unsorted")
    if type(aggfunc) is list:
        tables = [pivot_table(data, values, index, columns, each, fill_value) for each in aggfunc]
        return concat(tables, keys=[getattr(each, "__name__", each) for each in aggfunc], axis=1)
    frame = frame_of(data)
    down, across, shown = (_names(frame, labels) for labels in (index, columns, values))
    _require_apart(down, across, shown)
    if not down or (values is not None and not shown):
        raise Decline("the table has no index, or no values")
    grouping = groupby(data, [*down, *across]).state
    groups = aggregate_frame(select(grouping, shown).state if shown else grouping, aggfunc)
    table = _table(groups, len(across), fill_value)
    if shown and type(values) is not list and table.columns.nlevels > 1:
        table = _with_labels(table, table.columns.droplevel(0))
    return table


def _table(groups: Any, across: int, fill_value: Any) -> Any:
    """From the result of a group-by, whose last `across` keys become columns."""
    long = frame_of(groups)
    if isinstance(groups, pd.Series) and not across:
        raise Decline("the table is a Series")
    missing = [exprs.is_missing_in(column) for column in long.columns]
    may_lack_values = any(
        key_columns.may_be_missing(long.rows, c, key_columns.present(c)) for c in long.columns
    )
    if may_lack_values and isinstance(groups, pd.DataFrame):
        long = long.filter(exprs.negated(key_columns.all_of(missing)))
    if may_lack_values and fill_value is not None:
        filler = scalar(fill_value)
        long = long.with_columns([choice.fill(long.rows, c, filler, choice.by_fillna) for c in long.columns])
    depth = len(long.index.levels)
    table = new_like(groups, long)
    if across:
        table = unstack(table, list(range(depth - across, depth)), fill_value)
    elif not key_columns.has_rows(long.rows):
        raise Decline("the table has no rows")
    order = pd.Series(range(len(table.columns)), table.columns).sort_index()
    wide = frame_of(table) if not across or (may_lack_values and len(long.columns) > 1) else None
    if wide is not None and may_lack_values and fill_value is None and len(long.columns) > 1:
        has_values = _has_values(wide)
        order = order[[has_values[place] for place in order]]
    if across or wide is None:
        return _with_labels(table.iloc[:, order.tolist()], order.index)
    return new_frame(
        wide.with_columns([wide.columns[place] for place in order], Labels.from_index(order.index))
    )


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
    if margins is not False or dropna is not True or (values is not None and normalize is not False):
        raise Decline("the table has margins or empty rows or columns, or shares of aggregates")
    down, across = (keys if type(keys) is list else [keys] for keys in (index, columns))
    operands = [*down, *across, *([] if values is None else [values])]
    if not down or not across or not all(isinstance(operand, pd.Series) for operand in operands):
        raise Decline("a key is not a Series")
    frames = align(*operands)
    names = [*_key_names(down, rownames, "row"), *_key_names(across, colnames, "col")]
    labels = Labels([*names, _CELL])
    if not labels.is_plain or not labels.is_unique or not facts.is_unique(frames[0]):
        raise Decline("the keys' names are not distinct strings, or their index has duplicates")
    held = [frame.only for frame in frames]
    if values is None:
        held.append(Column(exprs.cast(exprs.FALSE, dtypes.INT64), np.dtype(np.int64)))
    data = new_frame(frames[0].with_columns(held, labels).renumbered())
    if values is not None:
        return pivot_table(data, _CELL, names[: len(down)], names[len(down) :], aggfunc)
    counts = frame_of(aggregate_frame(groupby(data, names).state, len))
    if normalize is not False:
        counts = _as_shares(counts, len(down), normalize)
    table = _table(new_frame(counts), len(across), 0)
    return _with_labels(table, table.columns.droplevel(0))


def _key_names(keys: list[pd.Series], given: Any, prefix: str) -> list[Hashable]:
    if given is None:
        return [f"{prefix}_{n}" if key.name is None else key.name for n, key in enumerate(keys)]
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
