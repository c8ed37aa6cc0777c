"""The rows of a window over groups: one group after another, under the keys and their own labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from nock import _elsewhere
from nock._decline import Decline
from nock._deferred import align, evaluate_now, labels_of, new_frame, new_series
from nock._evaluate import is_evenly_spaced
from nock._model import Column, Frame, Labels, RowIndex, Rows, dtypes
from nock._model.index import Basis, ListedLevel
from nock._native import Expr, call
from nock._translate import keys as key_columns
from nock._translate.group_by import Grouping
from nock._translate.indexing import listing


class Groups(NamedTuple):
    """`frame` is in the order of the result and has its index, but that `require_listed` may yet decline.

    `unsorted` has the same rows in their first order, and `own` is the index that they had. `given` also has
    the rows that belong to no group.
    """

    frame: Frame
    keys: tuple[Expr, ...]
    unsorted: Rows
    given: Rows
    own: RowIndex
    is_series: bool
    as_index: bool
    times: Expr | None = None


def arrange(grouping: Grouping, times: Any) -> Groups:
    frame, by, *timed = align(grouping.source, grouping.keys, *([] if times is None else [times]))
    names = by.labels.values
    if not grouping.is_series:
        if not frame.labels.is_plain:
            raise Decline("the columns' labels are not plain strings")
        labels = frame.labels.values if grouping.selection is None else grouping.selection
        frame = frame.select([frame.labels.position(label) for label in labels if label not in names])
    keys = [_as_label(key) for key in by.columns]
    exprs = tuple(map(key_columns.present, keys))
    if not grouping.observed and any(isinstance(key.dtype, pd.CategoricalDtype) for key in keys):
        raise Decline("categories that do not occur are asked for")
    if not grouping.sort and len(keys) > 1:
        raise Decline("pandas puts these unsorted groups in an order of its own")
    own, given = frame.index, frame.rows
    if _elsewhere.is_stream(frame.rows.plan):  # whose results come in pieces, each with levels of its own
        frame = (
            frame.filter(key_columns.all_of(map(key_columns.not_null, exprs))) if grouping.dropna else frame
        )
    elif key_columns.has_nulls(frame.rows, exprs):
        if len(keys) > 1 or not grouping.dropna:
            raise Decline("pandas lists groups with missing keys in a way of its own")
        frame = frame.filter(key_columns.not_null(exprs[0]))
    if not key_columns.has_rows(frame.rows):
        raise Decline("there are no groups")
    rows, order = frame.rows, exprs
    if not grouping.sort and not _elsewhere.is_stream(rows.plan):
        rows, position = rows.numbered()
        rows, order = rows.windowed([call("running_min", position)], exprs)
    index = RowIndex(keys, names, grouping.sort)
    index.basis = Basis(frame.rows, tuple(keys), is_grouped=True)
    ordered = Frame(rows, frame.columns, frame.labels, own).sort(order, [False] * len(order))
    clock = timed[0].only.expr if timed else None
    groups = Groups(
        ordered.with_index(index), exprs, frame.rows, given, own, grouping.is_series, grouping.as_index, clock
    )
    return labelled(groups, own)


def _as_label(key: Column) -> Column:
    is_inferred = key_columns.is_inferred(key)
    if key_columns.is_arrow_float(key) or (is_inferred and key.expr.type != dtypes.STRING):
        raise Decline(f"pandas labels groups by keys of dtype {key.dtype} in a way of its own")
    return Column(key.expr, dtypes.STR if is_inferred else key.dtype)


def labelled(groups: Groups, own: RowIndex) -> Groups:
    """With `own` as the index under the keys."""
    index, count = groups.frame.index, len(groups.keys)
    assert index.basis is not None
    levels = (*index.levels[:count], *own.levels)
    basis = index.basis._replace(levels=levels)
    index = RowIndex(levels, (*index.names[:count], *own.names), index.sorted_levels, basis)
    if key_columns.may_be_range(own):
        index.ranges = {count: (groups.unsorted, own)}
    return groups._replace(frame=groups.frame.with_index(index), own=own)


def require_listed(groups: Groups) -> None:
    """Declines unless the levels that the result's index lists by itself are those that pandas gives it."""
    own = groups.own
    for level in own.levels:
        if level.dtype == dtypes.OBJECT or isinstance(level.dtype, pd.CategoricalDtype):
            raise Decline(f"pandas lists an index of dtype {level.dtype} in a way of its own")
        level.require_values()
    if not groups.frame.index.sorted_levels and not _rises(own):
        raise Decline("the groups are unsorted, and so may be the index")
    if len(own.levels) == 1:
        return
    if own.origin is not None or (own.basis and ListedLevel in map(type, own.basis.levels)):
        known = listing.levels_of(Frame(groups.unsorted, (), groups.frame.labels, own))
        is_sorted, listed = all(level.is_monotonic_increasing for level in known), list(map(len, known))
    else:
        is_sorted = own.sorted_levels and not (own.basis and own.basis.lists_missing)
        basis = own.basis or Basis(groups.unsorted.parent or groups.unsorted, own.levels)
        listed = _distinct_counts(basis.rows, basis.levels)
    if not is_sorted or listed != _distinct_counts(groups.unsorted, own.levels):
        raise Decline("the levels of the index are unsorted, or list values that no row has")


def _with_frequency(groups: Groups, result: Frame) -> Frame:
    """Times keep a frequency in their level if the groups leave them evenly spaced."""
    own, rows = groups.own, groups.frame.rows
    if not key_columns.has_frequency(own):
        return result
    if own.positions is not None and not is_evenly_spaced(rows, own.positions):
        return result
    count = len(groups.keys)
    if own.positions is None or not groups.as_index or len(result.index.levels) > count + 1:
        raise Decline("the groups leave the times evenly spaced, so their level has a frequency")
    labels: Any = labels_of(Frame(rows, (), Labels(()), own.taken_from(groups.given)))
    if labels.freq is None:
        return result
    listed = labels if labels.freq.n > 0 else labels[::-1]
    return result.with_index(result.index.listing(result.rows, [*[None] * count, listed]))


def _rises(index: RowIndex) -> bool:
    if index.span is not None:
        return index.span[1] > 0
    origin = index.origin if index.whole and len(index.levels) == 1 else None
    return origin is not None and origin.is_monotonic_increasing


def _distinct_counts(rows: Rows, levels: Sequence[Column]) -> list[int]:
    plan = rows.plan.aggregate((), [("count_distinct", key_columns.present(level)) for level in levels])
    counts = [Column(count, dtypes.dtype_for(dtypes.Family.NUMPY, count.type)) for count in plan.columns]
    return [int(values[0]) for values in evaluate_now(Rows(plan, 1), counts)]


def deliver(groups: Groups, result: Frame, is_series: bool) -> Any:
    """Honours `as_index`."""
    if not _elsewhere.is_stream(result.rows.plan):
        require_listed(groups)
        result = _with_frequency(groups, result)
    if groups.as_index:
        return new_series(result) if is_series else new_frame(result)
    count = len(groups.keys)
    names, levels = result.index.names, result.index.levels
    labels = Labels((*names[:count], *result.labels))
    if not labels.is_plain or not labels.is_unique or len(levels) > count + 1:
        raise Decline("the keys cannot simply become columns")
    if result.index.ranges and is_evenly_spaced(result.rows, levels[count].expr):
        raise Decline("the index that stays may be a range")
    index = RowIndex(levels[count:], names[count:])
    return new_frame(Frame(result.rows, (*levels[:count], *result.columns), labels, index))
