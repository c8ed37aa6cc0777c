"""The levels and names of an index: `droplevel`, `swaplevel`, `reorder_levels` and `rename_axis`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from nock import _elsewhere
from nock._decline import Decline
from nock._deferred import frame_of, length_of, new_like
from nock._evaluate import count_rows
from nock._model import Frame, Labels, RowIndex, Rows
from nock._model.index import ListedLevel
from nock._registry import translates
from nock._translate.in_place import UNSET, deliver
from nock._translate.indexing import columns, facts
from nock._translate.keys import level_number, level_numbers


def with_levels(frame: Frame, numbers: Sequence[int]) -> Frame:
    """The frame with just these levels of its MultiIndex, in this order."""
    old = frame.index
    basis = old.basis and old.basis._replace(levels=tuple(old.basis.levels[number] for number in numbers))
    names = [old.names[number] for number in numbers]
    index = RowIndex([old.levels[number] for number in numbers], names, old.sorted_levels, basis)
    index.ranges = {place: old.ranges[number] for place, number in enumerate(numbers) if number in old.ranges}
    origin: Any = old.origin
    if len(numbers) == 1:
        listed = None if origin is None else origin.levels[numbers[0]]
        if basis and isinstance(basis.levels[0], ListedLevel):
            listed = basis.levels[0].labels
        is_special = isinstance(listed, pd.RangeIndex) or getattr(listed, "freq", None) is not None
        if is_special and (_any_run_is_a_range() or len(listed) == length_of(frame)):  # type: ignore[arg-type]
            raise Decline("the level that stays may be a range, or have a frequency")
        if index.ranges and not _elsewhere.holder_of(frame.rows.plan):  # workers keep no ranges
            _restore_range(frame.with_index(index), *index.ranges.pop(0))
    elif origin is not None:
        rest = [number for number in range(origin.nlevels) if number not in numbers]
        origin = origin.set_names([None] * origin.nlevels).reorder_levels([*numbers, *rest])
        index.origin = origin.droplevel(list(range(len(numbers), origin.nlevels)))
        index.positions, index.whole = old.positions, old.whole
    return frame.with_index(index)


@functools.cache
def _any_run_is_a_range() -> bool:
    levels: Any = [pd.RangeIndex(3), ["a"]]
    index = pd.MultiIndex(levels, [[0, 1], [0, 0]])
    return isinstance(index.droplevel(1), pd.RangeIndex)


def _restore_range(frame: Frame, rows: Rows, earlier: RowIndex) -> None:
    """A level that stands alone again may be a range, as it was before.

    pandas 3.1 makes it one only if it has every label once and in order.
    """
    if not _any_run_is_a_range():
        if length_of(frame) != count_rows(rows):
            return
        if not facts.ascends(Frame(rows, (), frame.labels, earlier)):
            raise Decline("the level that stays may be a range that descends")
        if not facts.ascends(frame):
            return
    earlier = earlier.taken_from(rows)
    frame.index.history, frame.index.inferred = earlier.history, earlier.inferred


def without_levels(frame: Frame, numbers: Sequence[int]) -> Frame:
    staying = [number for number in range(len(frame.index.levels)) if number not in numbers]
    if not staying or len(set(numbers)) < len(numbers):
        raise Decline("every level is dropped, or one twice")
    return with_levels(frame, staying) if numbers else frame


def _on_axis(
    obj: Any, axis: object, of_rows: Callable[[Frame], Frame], of_columns: Callable[..., Any]
) -> Any:
    frame = frame_of(obj)
    if axis in columns.COLUMNS and obj.ndim == 2:
        return new_like(obj, columns.relabelled(frame, of_columns))
    if axis not in columns.ROWS or len(frame.index.levels) == 1:
        raise Decline("the axis has no levels")
    return new_like(obj, of_rows(frame))


@translates("DataFrame.droplevel", "Series.droplevel", rowless=True)
def drop_level(obj: Any, level: Any, axis: Any = 0) -> Any:
    return _on_axis(
        obj,
        axis,
        lambda frame: without_levels(frame, level_numbers(frame.index, level)),
        lambda shell: shell.droplevel(level, axis=1),
    )


@translates("DataFrame.swaplevel", rowless=True)
def swap_level(obj: Any, i: Any = -2, j: Any = -1, axis: Any = 0) -> Any:
    def swapped(frame: Frame) -> Frame:
        first, second = level_number(frame.index, i), level_number(frame.index, j)
        swaps = {first: second, second: first}
        return with_levels(frame, [swaps.get(number, number) for number in range(len(frame.index.levels))])

    return _on_axis(obj, axis, swapped, lambda shell: shell.swaplevel(i, j, axis=1))


@translates("Series.swaplevel", rowless=True)
def swap_series_level(series: pd.Series, i: Any = -2, j: Any = -1) -> Any:
    return swap_level(series, i, j)


@translates("DataFrame.reorder_levels", rowless=True)
def reorder_levels(obj: Any, order: Any, axis: Any = 0) -> Any:
    def reordered(frame: Frame) -> Frame:
        numbers = level_numbers(frame.index, order)
        if sorted(numbers) != list(range(len(frame.index.levels))):
            raise Decline("the order does not name each level once")
        return with_levels(frame, numbers)

    return _on_axis(obj, axis, reordered, lambda shell: shell.reorder_levels(order, axis=1))


@translates("Series.reorder_levels", rowless=True)
def reorder_series_levels(series: pd.Series, order: Any) -> Any:
    return reorder_levels(series, order)


@translates("DataFrame.rename_axis", "Series.rename_axis", rowless=True)
def rename_axis(obj: Any, mapper: Any = UNSET, *, inplace: bool = UNSET, **keywords: Any) -> Any:
    if not keywords.keys() <= {"index", "columns", "axis"}:
        raise Decline("a keyword is not supported")
    frame = frame_of(obj)
    names = frame.index.names
    if len(names) > 1:
        index: pd.Index = pd.MultiIndex([[]] * len(names), [[]] * len(names), names=names)
    else:
        index = pd.RangeIndex(0, name=names[0])
    shell: Any
    if obj.ndim == 1:
        shell = pd.Series(index=index, dtype=float)
    else:
        shell = pd.DataFrame(index=index, columns=frame.labels.to_index(), dtype=float)
    shell = shell.rename_axis(mapper, **keywords)
    labels = frame.labels if obj.ndim == 1 else Labels.from_index(shell.columns)
    result = Frame(frame.rows, frame.columns, labels, frame.index.renamed(shell.index.names))
    return deliver(obj, result, inplace, "rename_axis")
