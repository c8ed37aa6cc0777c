"""The labels of a frame's rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._model import dtypes
from nock._model.column import Column, stored_in
from nock._model.rows import Rows
from nock._native import Expr, call, literal

_INT64 = np.dtype(np.int64)


class ListedLevel(Column):
    """A level of a `Basis` whose values are known: `labels`, whether or not they occur."""

    __slots__ = ("labels",)

    def __init__(self, level: Column, labels: pd.Index) -> None:
        super().__init__(level.stored, level.narrow_dtype)
        self.labels = labels

    def listed(self, sort: bool) -> pd.Index:
        return self.labels.sort_values() if sort and not self.labels.is_monotonic_increasing else self.labels


class Basis(NamedTuple):
    """The rows from which a MultiIndex was made, and its levels over them.

    Its levels list their values for good, whichever rows remain, and `unstack` orders by that list.
    """

    rows: Rows
    levels: tuple[Column, ...]
    is_grouped: bool = False  # then a level of categories lists only those that occur
    lists_missing: bool = False  # a missing value is one of a level's values, not the lack of one
    as_found: int = 0  # so many of the last levels are never sorted
    sorts_unlisted: bool = False  # only a `ListedLevel` is ever out of order


class RowIndex:
    """`RowIndex(levels, names)` stands for an Index, or with several levels a MultiIndex.

    Attributes:
        levels: a column for each level, whatever the kind of index.
        sorted_levels: whether a MultiIndex lists each level's values sorted, or as they first appear.
        basis: where a MultiIndex gets those values, if not from its own rows.
        span: (start, step), if this is a RangeIndex for sure.
        history: not None, if this was a RangeIndex. pandas keeps that class for as long as every
            selection leaves the labels evenly spaced; these are the labels at each earlier stage.
        inferred: whether that RangeIndex was itself inferred from labels, which takes at least two.
        ranges: for each level of a MultiIndex that may list its values as a RangeIndex, by its number:
            rows that had that index, and the index.
        origin: the concrete index that this was taken from, if there is one.
        positions: the place of each row in `origin`, if the levels alone would not rebuild it.
        stages: if `origin` has a frequency, `positions` at each earlier stage, any of which may lose it.
        whole: whether the rows are still exactly `origin`'s.
    """

    __slots__ = (
        "basis",
        "history",
        "inferred",
        "levels",
        "names",
        "origin",
        "positions",
        "ranges",
        "sorted_levels",
        "span",
        "stages",
        "whole",
    )

    def __init__(
        self,
        levels: Sequence[Column],
        names: Sequence[Hashable],
        sorted_levels: bool = True,
        basis: Basis | None = None,
    ) -> None:
        self.levels = tuple(levels)
        self.names = tuple(names)
        self.sorted_levels = sorted_levels
        self.basis = basis if len(self.levels) > 1 else None
        self.span: tuple[int, int] | None = None
        self.history: tuple[tuple[Rows, Expr], ...] | None = None
        self.inferred = False
        self.ranges: dict[int, tuple[Rows, RowIndex]] = {}
        self.origin: pd.Index | None = None
        self.positions: Expr | None = None
        self.stages: tuple[tuple[Rows, Expr], ...] = ()
        self.whole = False

    @staticmethod
    def counting(position: Expr, start: int = 0, step: int = 1, name: Hashable = None) -> RowIndex:
        """A RangeIndex, given the column that numbers the rows from zero."""
        label = position
        if step != 1:
            label = call("multiply", label, literal(dtypes.INT64, step))
        if start != 0:
            label = call("add", label, literal(dtypes.INT64, start))
        index = RowIndex((Column(label, _INT64),), (name,))
        index.span = (start, step)
        return index

    def renamed(self, names: Sequence[Hashable]) -> RowIndex:
        index = self._copy()
        index.names = tuple(names)
        return index

    def with_levels(self, levels: Sequence[Column]) -> RowIndex:
        """The same labels, held in another way."""
        index = self._copy()
        index.levels = tuple(levels)
        return index

    def listing(self, rows: Rows, listed: Sequence[pd.Index | None]) -> RowIndex:
        """This MultiIndex of `rows`, with these values for the levels that are given any."""
        basis = self.basis or Basis(rows, self.levels)
        levels = [
            level if labels is None else ListedLevel(level, labels)
            for level, labels in zip(basis.levels, listed, strict=True)
        ]
        index = self._copy()
        index.basis = basis._replace(levels=tuple(levels))
        return index

    def with_sorted_levels(self) -> RowIndex:
        index = self._copy()
        index.sorted_levels = True
        if isinstance(self.origin, pd.MultiIndex):
            index.origin = private.with_sorted_levels(self.origin)
        return index

    def taken_from(self, rows: Rows) -> RowIndex:
        """This index of `rows`, once some of them are dropped or their order is changed."""
        index = self._copy()
        index.span = None
        index.whole = False
        if self.basis is None and self.origin is None and len(self.levels) > 1:
            index.basis = Basis(rows, self.levels)
        if self.span is not None:
            index.history = ()
        elif self.history is not None:
            index.history = (*self.history, (rows, self.levels[0].stored))
        elif self.positions is not None and not self.whole and getattr(self.origin, "freq", None) is not None:
            index.stages = (*self.stages, (rows, self.positions))
        return index

    def sliced_from(self, rows: Rows, offset: int) -> RowIndex:
        """This index of `rows`, once only a run of them that starts at `offset` is left."""
        if self.span is None:
            return self.taken_from(rows)
        index = self._copy()
        start, step = self.span
        index.span = (start + offset * step, step)
        return index

    def stored(self) -> list[Expr]:
        exprs = stored_in(self.levels)
        if self.positions is not None:
            exprs.append(self.positions)
        return exprs

    def moved(self, exprs: Iterator[Expr]) -> RowIndex:
        """The same labels of the same rows, held by `exprs` in place of `stored()`."""
        index = self._copy()
        index.levels = tuple([level.moved(exprs) for level in self.levels])
        if self.positions is not None:
            index.positions = next(exprs)
        return index

    def is_same_as(self, other: RowIndex) -> bool:
        """Whether two indexes of the same rows are known to be identical."""
        if self is other:
            return True
        if self.names != other.names:
            return False
        if self.span is not None or other.span is not None:
            return self.span == other.span
        if self.whole and other.whole and self.origin is not None and other.origin is not None:
            return are_identical(self.origin, other.origin)
        return (
            self.stored() == other.stored()
            and (self.history is None) == (other.history is None)
            and all(
                mine.narrow_dtype == theirs.narrow_dtype and mine.source is theirs.source
                for mine, theirs in zip(self.levels, other.levels, strict=True)
            )
        )

    def _copy(self) -> RowIndex:
        index = RowIndex(self.levels, self.names, self.sorted_levels, self.basis)
        index.span = self.span
        index.history = self.history
        index.inferred = self.inferred
        index.ranges = self.ranges
        index.origin = self.origin
        index.positions = self.positions
        index.stages = self.stages
        index.whole = self.whole
        return index


def are_identical(first: pd.Index, second: pd.Index) -> bool:
    """Whether pandas, aligning the two, would match rows by position and keep `first` as it is."""
    if first.is_(second):
        return bool(first.names == second.names)
    return bool(first.dtype == second.dtype and first.names == second.names and first.equals(second))
