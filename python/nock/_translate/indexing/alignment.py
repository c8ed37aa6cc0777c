"""Brings operands with different indexes over the same rows, by a join on their labels."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd

from nock import _elsewhere
from nock._compute import exprs
from nock._decline import Decline, Misaligned, Unsettled
from nock._deferred import align, evaluate_now, frame_of, is_elsewhere, length_of
from nock._model import Column, Frame, Gap, Labels, LookUp, RowIndex, Rows, dtypes
from nock._model.dtypes import Family
from nock._model.relatives import over_common_rows
from nock._native import Expr, call
from nock._translate.indexing import facts, listing, matching
from nock._translate.keys import has_frequency, is_same_dtype, may_be_range, not_null

_LABELS_TO_INFER_FROM = 64
_INTEGERS_PER_LABEL = 3
_KINDS: dict[str, Literal["inner", "left", "right", "full"]] = {
    "inner": "inner",
    "left": "left",
    "right": "right",
    "outer": "full",
}


class Aligned(NamedTuple):
    """Two frames with the same rows and index, and where each may have had no such label."""

    left: Frame
    right: Frame
    left_gap: Gap | None = None
    right_gap: Gap | None = None


def by_keys(frame: Frame, keys: Sequence[Expr], other: Frame, other_keys: Sequence[Expr]) -> Aligned:
    """`frame`, and for each of its rows the one of `other` with the same keys, which are unique there."""
    table = other.rows.plan.project([*other_keys, *other.stored(), exprs.TRUE])
    nulls_meet = any(map(frame.rows.plan.may_be_null, keys)) and any(
        map(other.rows.plan.may_be_null, other_keys)
    )
    frame, found = frame.append(LookUp(table, "left", nulls_meet), keys)
    gap = Gap(frame.rows, found[-1])
    columns = other.carried(found[len(keys) : -1], gap)
    return Aligned(frame, frame.with_columns(columns, other.labels), None, gap)


def _keys(left: Frame, right: Frame) -> tuple[Sequence[Expr], Sequence[Expr]]:
    if len(left.index.levels) != len(right.index.levels):
        raise Decline("the indexes differ in their number of levels")
    pairs = [
        matching.comparable(left, mine, right, theirs)
        for mine, theirs in zip(left.index.levels, right.index.levels, strict=True)
    ]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def by_labels(frame: Frame, other: Frame) -> Aligned:
    """`frame`, and `other` reindexed to it."""
    keys, other_keys = _keys(frame, other)
    if not facts.is_unique(other):
        raise Decline("the labels to look among are not unique")
    return by_keys(frame, keys, other, other_keys)


def same_rows(left: Frame, right: Frame) -> Aligned | None:
    """The frames side by side, if their plans prove that their indexes are identical."""
    both = over_common_rows([left, right])
    return Aligned(both[0], both[1]) if both and both[0].index.is_same_as(both[1].index) else None


def if_equal(obj: Any, other: Any) -> Aligned | None:
    """The objects side by side if their labels are equal, in which case pandas goes by position.

    Unless the plans prove it, this evaluates both.
    """
    try:
        first, second = align(obj, other)
    except Misaligned:
        if is_elsewhere(obj, other) or not matching.are_equal(obj.index, other.index):
            return None
        first, second = over_common_rows([frame_of(obj), frame_of(other)]) or []
    return Aligned(first, second)


def conformed(obj: Any, other: Any) -> Aligned:
    """`obj`, and `other` with the rows that pandas takes from it to fill a column of `obj`."""
    frame, given = frame_of(obj), frame_of(other)
    if given.index.span is None and facts.has_numbers_as_labels(given):
        found = same_rows(frame, given)  # if not, the join gives the right rows whether or not they are equal
    else:
        found = if_equal(obj, other)
    return found or by_labels(frame_of(obj), frame_of(other))


def united(obj: Any, other: Any, how: str = "outer") -> Aligned:
    """The operands of an arithmetic operation, or of `align`, over the join of their indexes."""
    found = if_equal(obj, other)
    if found is None and obj.ndim > other.ndim and not facts.is_unique(frame_of(obj)):
        raise Decline("pandas may refuse to align a frame whose labels repeat")
    return found or joined(frame_of(obj), frame_of(other), how, sort=False)


def joined(left: Frame, right: Frame, how: str, sort: bool) -> Aligned:
    """Both frames over the rows that `Index.join` gives."""
    if len(left.index.levels) > 1 and len(right.index.levels) == 1 and how == "left" and not sort:
        return _on_one_level(left, right)
    if len(left.index.levels) > 1 and left.index.names != right.index.names:
        raise Decline("the levels of the indexes have different names")
    sort = sort or how == "outer"
    if _elsewhere.holder_of(left.rows.plan, right.rows.plan):
        return paired(left, right, how, sort, keeps_range=False)  # all else needs a look at the labels
    found = same_rows(left, right)
    if (
        found
        and facts.is_unique(left)
        and (not sort or (len(left.index.levels) == 1 and facts.ascends(left)))
    ):
        return found
    keys, right_keys = _keys(left, right)
    if facts.is_empty(left) or facts.is_empty(right):
        raise Decline("one of the indexes to join is empty")
    if how in ("left", "right") and not sort:
        _require_same_dtypes(left, right)
        if how == "left" and facts.is_unique(right):
            return by_keys(left, keys, right, right_keys)
        if how == "right" and facts.is_unique(left):
            found = by_keys(right, right_keys, left, keys)
            return Aligned(found.right, found.left, found.right_gap)

    left, right = facts.with_range_ruled_out(left), facts.with_range_ruled_out(right)
    may_be_ranges = may_be_range(left.index) or may_be_range(right.index)
    if may_be_ranges:
        _require_plain_rule_for_ranges(left, right, how)
    found = paired(left, right, how, sort, keeps_range=may_be_ranges and how in ("inner", "outer"))
    is_only_right = may_be_range(right.index) and not may_be_range(left.index) and how in ("inner", "outer")
    if is_only_right and _join_may_give_the_right_range() and length_of(found.left) == length_of(right):
        raise Decline("the joined index may be the right one, which is a range")
    if (
        how == "outer"
        and may_have_frequency(found.left)
        and not (facts.ascends(left) and facts.ascends(right))
    ):
        raise Decline("pandas may infer a frequency for the joined index")
    return found


def combined(frames: Sequence[Frame], how: str) -> list[Frame]:
    """The frames over the union or the intersection of their labels, in the order in which they appear."""
    if any(facts.is_empty(frame) or not facts.is_unique(frame) for frame in frames):
        raise Decline("an index to combine is empty, or has duplicates")
    names = frames[0].index.names
    if any(frame.index.names != names for frame in frames):
        if len(names) > 1:
            raise Decline("the levels of the indexes have different names")
        names = (None,)
    result = frames[0]
    for frame in frames[1:]:
        if how == "inner":
            require_no_descending_ranges(result, frame)
        found = paired(result, frame, how, sort=False, keeps_range=True)
        columns = found.left.columns + found.right.columns
        result = found.left.with_columns(columns, Labels(range(len(columns))))
    if may_have_frequency(result):
        raise Decline("pandas may infer a frequency for the combined index")
    remaining, index = iter(result.columns), result.index.renamed(names)
    return [Frame(result.rows, [next(remaining) for _ in one.columns], one.labels, index) for one in frames]


def _on_one_level(left: Frame, right: Frame) -> Aligned:
    name = right.index.names[0]
    if name is None or left.index.names.count(name) != 1:
        raise Decline("the indexes have no level in common")
    level = left.index.levels[left.index.names.index(name)]
    key, right_key = matching.comparable(left, level, right, right.index.levels[0])
    if not is_same_dtype(level.dtype, right.index.levels[0].dtype) or facts.has_missing(left, [key]):
        raise Decline("the common level has two dtypes, or missing labels")
    if not facts.is_unique(right):
        raise Decline("the labels to look among are not unique")
    return by_keys(left, [key], right, [right_key])


def _require_same_dtypes(left: Frame, right: Frame) -> None:
    for mine, theirs in zip(left.index.levels, right.index.levels, strict=True):
        if not is_same_dtype(mine.dtype, theirs.dtype):
            raise Decline("the indexes differ in dtype")


def _require_plain_rule_for_ranges(left: Frame, right: Frame, how: str) -> None:
    """Declines unless the joined index is a RangeIndex just if the left one is and it is evenly spaced."""
    if how in ("left", "right"):
        kept, other = (left, right) if how == "left" else (right, left)
        if may_be_range(kept.index) and not facts.is_unique(other):
            if not _repeats_a_label(kept, other):
                raise Decline("the joined index may be a range")
        elif may_be_range(kept.index) or not facts.is_unique(kept):
            raise Decline("the joined index may be a range")
        return
    if left.index.names != right.index.names or not (facts.is_unique(left) and facts.is_unique(right)):
        raise Decline("a range is joined with an index that has duplicates, or another name")
    if how == "inner":
        require_no_descending_ranges(left, right)


def _repeats_a_label(kept: Frame, other: Frame) -> bool:
    (key,), (other_key,) = _keys(kept, other)
    sizes = other.rows.plan.aggregate([other_key], [facts.ROW_COUNT])
    repeated = sizes.filter(call("greater", sizes.columns[1], exprs.typed(1, dtypes.INT64)))
    return facts.has_rows(kept.rows.plan.join(repeated, "semi", [key], repeated.columns[:1], False))


def require_no_descending_ranges(left: Frame, right: Frame) -> None:
    """pandas does not always intersect two ranges in the order of the left one."""
    if may_be_range(left.index) and may_be_range(right.index) and not facts.ascends(left):
        raise Decline("ranges that may descend are intersected")


@functools.cache
def _join_may_give_the_right_range() -> bool:
    return isinstance(pd.Index([0, 1, 3]).join(pd.RangeIndex(4), how="outer"), pd.RangeIndex)


def may_have_frequency(frame: Frame) -> bool:
    """Whether these are times whose first few are regular."""
    level = frame.index.levels[0]
    if len(frame.index.levels) > 1 or level.stored.type.kind not in "Mm":
        return False
    first: Any = pd.Index(evaluate_now(frame.slice(0, _LABELS_TO_INFER_FROM).rows, [level])[0])
    if not isinstance(first, pd.DatetimeIndex | pd.TimedeltaIndex):
        return False
    return len(first) < 3 or type(first)(first, freq="infer").freq is not None


def paired(left: Frame, right: Frame, how: str, sort: bool, keeps_range: bool) -> Aligned:
    """The join itself. Unsorted, its rows are in the left side's order, and then those of the right alone."""
    keys, right_keys = _keys(left, right)
    _require_same_dtypes(left, right)
    if has_frequency(left.index) or has_frequency(right.index):
        raise Unsettled("an index to join has a frequency")
    if any(dtypes.family(level.dtype) in (Family.OBJECT, Family.CATEGORY) for level in left.index.levels):
        raise Decline("the indexes hold objects or categories")
    if facts.has_missing(left, keys) or facts.has_missing(right, right_keys):
        raise Decline("an index to join has missing labels")
    if how == "outer" and sort and (dense := _dense_union(left, right)) is not None:
        labelled = _index_of(dense[1], left, left, keeps_range)
        return dense[0]._replace(
            left=dense[0].left.with_index(labelled), right=dense[0].right.with_index(labelled)
        )
    count = len(keys)
    first = left.rows.plan.project([*keys, *left.stored()])
    second = right.rows.plan.project([*right_keys, *right.stored()])
    rows = Rows(first.join(second, _KINDS[how], first.columns[:count], second.columns[:count], False))
    mine, theirs = rows.plan.columns[: len(first.columns)], rows.plan.columns[len(first.columns) :]
    if how == "outer":
        labels = [call("coalesce", *pair) for pair in zip(mine[:count], theirs[:count], strict=True)]
    else:
        labels = list((theirs if how == "right" else mine)[:count])
    if sort:
        rows = Frame(rows, (), left.labels, left.index).sort(labels, [False] * count).rows
    index = _index_of(labels, left, right if how == "right" else left, keeps_range)
    left_gap = Gap(rows, mine[0]) if how in ("right", "outer") else None
    right_gap = Gap(rows, theirs[0]) if how in ("left", "outer") else None
    if count > 1 and not _elsewhere.holder_of(rows.plan):
        joined_rows = Frame(rows, (), left.labels, index)
        index = listing.with_listing(index, rows, _listed(joined_rows, left, right, how, left_gap))
    return Aligned(
        Frame(rows, left.carried(mine[count:], left_gap), left.labels, index),
        Frame(rows, right.carried(theirs[count:], right_gap), right.labels, index),
        left_gap,
        right_gap,
    )


def _listed(result: Frame, left: Frame, right: Frame, how: str, left_gap: Gap | None) -> list[pd.Index]:
    """What the levels of a joined MultiIndex list."""
    if how != "outer":
        return listing.levels_of(right if how == "right" else left)
    if not (facts.is_unique(left) and facts.is_unique(right)):
        return [level.sort_values() for level in listing.united([left, result])]
    return listing.united([left, right] if left_gap and left_gap.exists() else [left])


def _index_of(labels: Sequence[Expr], left: Frame, named: Frame, keeps_range: bool) -> RowIndex:
    levels = [Column(label, level.dtype) for label, level in zip(labels, left.index.levels, strict=True)]
    index = RowIndex(levels, named.index.names)
    if keeps_range:
        earlier = left.index.taken_from(left.rows)
        index.history, index.inferred = earlier.history, earlier.inferred
    return index


def _dense_union(left: Frame, right: Frame) -> tuple[Aligned, list[Expr]] | None:
    """Two selections from one range need no sort: each integer in turn is looked for on both sides."""
    mine, theirs = facts.rising_bounds(left), facts.rising_bounds(right)
    if mine is None or theirs is None:
        return None
    labels = range(min(mine[0], theirs[0]), max(mine[1], theirs[1]) + 1)
    if labels.stop - labels.start > _INTEGERS_PER_LABEL * max(left.rows.count or 0, right.rows.count or 0):
        return None
    every = matching.frame_with(pd.RangeIndex.from_range(labels))
    keys = [every.index.levels[0].expr]
    first = by_keys(every, keys, left, [left.index.levels[0].expr])
    second = by_keys(first.left, keys, right, [right.index.levels[0].expr])
    assert first.right_gap is not None and second.right_gap is not None
    gaps = first.right_gap, second.right_gap
    rows = second.left.filter(exprs.combined("or", [not_null(gap.witness) for gap in gaps])).rows
    for gap in gaps:
        gap.rows = rows  # an integer that neither side has is no gap
    return Aligned(first.right.rebased(rows, None), second.right.rebased(rows, None), *gaps), keys
