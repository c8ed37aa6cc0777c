"""Runs frames, and gives their columns and indexes as pandas holds them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock import _run, _sharing
from nock._convert.codes import factorized
from nock._convert.outward import to_pandas
from nock._model import Column, Frame, Gap, RowIndex, Rows, dtypes
from nock._model.dtypes import ArrayLike
from nock._model.index import ListedLevel
from nock._model.rows import DistinctStep, SortStep
from nock._model.source import Source
from nock._native import Array, Expr, Plan, call, literal
from nock._options import options, switches

_FIRST_LABELS = 64


class Evaluated(NamedTuple):
    arrays: list[ArrayLike]
    loans: list[object]  # for each array that is still an input's, what it shares with that input
    index_labels: pd.Index

    def unshared(self) -> Evaluated:
        """With copies of the arrays that are still inputs'."""
        pairs = zip(self.arrays, self.loans, strict=True)
        arrays = [array if loan is None else array.copy() for array, loan in pairs]
        return Evaluated(arrays, [None] * len(arrays), self.index_labels)


class Query:
    """The plan that computes some columns, and the way from its result to pandas arrays."""

    def __init__(
        self,
        rows: Rows,
        columns: Sequence[Column],
        index: RowIndex | None,
        whole: _sharing.Whole | None = None,
    ) -> None:
        """`whole` are rows in memory of which `rows` are known to be all."""
        self.rows = rows
        self.whole = whole
        self.columns = columns
        self.index = index
        self.unchanged = [_unchanged_source(rows, column) or _source_in(whole, column) for column in columns]
        computed = [column for column, source in zip(columns, self.unchanged, strict=True) if source is None]
        extra = []
        self.shared_labels: Source | None = None
        self.level_queries = [] if index is None else _level_queries(rows, index)
        if index is not None and index.span is None and not index.whole:
            if index.positions is not None:
                extra.append(index.positions)
            elif (source := _unchanged_labels(rows, index)) is not None:
                self.shared_labels = source
            else:
                computed += index.levels
        # A gap that arose in these very rows is seen in the same query, with no need for one of its own.
        gaps = dict.fromkeys(gap for column in computed for gap in column.gaps if gap.found is None)
        self.gaps: list[Gap] = [gap for gap in gaps if rows.extends(gap.rows)]
        self.exprs = [gap.witness for gap in self.gaps]
        for column in computed:
            self.exprs.append(_delivered(rows, column))
            if column.witness is not None:
                self.exprs.append(call("is_null", column.witness))
        self.exprs += extra

    @staticmethod
    def of(frame: Frame) -> Query:
        return Query(frame.rows, frame.columns, frame.index)

    def sparing_copies(self) -> Query:
        """This query, or one without the columns that turn out to be inputs as they are."""
        whole = None if len(self.columns) < _sharing.LEAST_COLUMNS else _sharing.whole_of(self.rows)
        if whole is None or not whole.is_long():
            return self
        shared = sum(_source_in(whole, column) is not None for column in self.columns)
        if shared < _sharing.LEAST_COLUMNS or not whole.is_kept():
            return self
        return Query(self.rows, self.columns, self.index, whole)

    def plan(self) -> Plan:
        plan, whole = self.rows.plan, self.whole
        if whole and whole.width == len(plan.columns) and not any(link.merged for link in whole.links):
            plan = whole.rows.plan
        return plan.project(self.exprs)

    def is_needed(self) -> bool:
        return bool(self.exprs) or self.rows.count is None

    def finish(self, result: _run.Result, level_values: Sequence[ArrayLike] = ()) -> Evaluated:
        self.rows.remember_count(result.rows)
        outputs = iter(result.arrays)
        for gap in self.gaps:
            gap.found = next(outputs).null_count > 0
        together: dict[Expr, list[Source]] = {}
        for column in self.columns:
            if column.source is not None:
                together.setdefault(column.stored, []).append(column.source)
        arrays = [
            _column_values(column, outputs, together) if source is None else source.values[:]
            for column, source in zip(self.columns, self.unchanged, strict=True)
        ]
        loans = [None if source is None else source.loan for source in self.unchanged]
        whole = None if self.whole else _sharing.whole_of(self.rows)
        if whole and whole.rows.count == result.rows and not any(link.merged for link in whole.links):
            for place, column in enumerate(self.columns):  # the copies are dropped, as pandas makes none
                if (source := _source_in(whole, column)) is not None:
                    arrays[place], loans[place] = source.values[:], source.loan
        if self.index is None:
            return Evaluated(arrays, loans, pd.RangeIndex(result.rows))
        return Evaluated(
            arrays, loans, _index(self.index, outputs, result.rows, level_values, self.shared_labels)
        )


def evaluate(queries: Sequence[Query], keep: Sequence[Plan] = ()) -> list[Evaluated]:
    """Runs the queries together, so that they share work."""
    queries = [query.sparing_copies() for query in queries]
    parts = [part for query in queries for part in (*query.level_queries, query)]
    needed = [part for part in parts if part.is_needed()]
    ran = _run.run_together([part.plan() for part in needed], keep) if needed else ()
    results = dict(zip(needed, ran, strict=True))

    def finish(query: Query) -> Evaluated:
        level_values = [finish(level).arrays[0] for level in query.level_queries]
        result = results.pop(query) if query in results else _run.Result(query.rows.count or 0, [])
        return query.finish(result, level_values)

    return [finish(query) for query in queries]


def _delivered(rows: Rows, column: Column) -> Expr:
    """The engine's threads widen integers and put NaN for nulls faster than a pass over the result would."""
    if column.source is not None:
        return column.stored
    is_wide = any(gap.found for gap in column.gaps)
    expr = column.expr if is_wide else column.stored
    is_long = rows.count is not None and rows.count > switches.morsel_rows
    if (
        is_long
        and expr.type.kind == "f"
        and (is_wide or dtypes.nan_is_missing(column.narrow_dtype))
        and rows.plan.may_be_null(expr)
    ):
        return call("coalesce", expr, literal(expr.type, np.nan))
    return expr


def _level_queries(rows: Rows, index: RowIndex) -> list[Query]:
    """For the values that each level of a MultiIndex lists, unless `rows` themselves show them."""
    basis = index.basis
    if basis is None or all(type(level) is ListedLevel for level in basis.levels):
        return []
    if lists_own_rows(rows, index):
        return []
    first = DistinctStep("first")
    return [Query(basis.rows.derive(first, told_apart(level)), [level], None) for level in basis.levels]


def lists_own_rows(rows: Rows, index: RowIndex) -> bool:
    """Whether `rows` show the values of the levels as well as the index's basis does."""
    basis = index.basis
    assert basis is not None
    root = rows.root
    while (
        index.sorted_levels
        and root is not basis.rows.root
        and isinstance(root.step, SortStep)
        and root.parent
    ):
        root = root.parent.root
    return root is basis.rows.root


def told_apart(level: Column) -> list[Expr]:
    """Keys that differ wherever the labels do: Arrow takes -0.0 and 0.0 for two."""
    value = level.stored
    if value.type.kind != "f" or not isinstance(level.narrow_dtype, pd.ArrowDtype):
        return [value]
    return [value, call("less", call("divide", literal(value.type, 1.0), value), literal(value.type, 0.0))]


def count_rows(rows: Rows, keep: Sequence[Plan] = ()) -> int:
    if rows.count is None:
        rows.remember_count(_run.run(rows.plan.project(()), keep).rows)
    return rows.count or 0


def _source_in(whole: _sharing.Whole | None, column: Column) -> Source | None:
    own = whole and whole.column(column)
    return _unchanged_source(whole.rows, own) if whole and own else None


def whole_arrow_input(rows: Rows, column: Column) -> ArrayLike | None:
    """The input that this column is, if it is one whose buffers can be shared because they never change."""
    source = None if rows.root.arrays is None else _unchanged_source(rows, column)
    return source.values if source and isinstance(source.values, pd.arrays.ArrowExtensionArray) else None


def _unchanged_source(rows: Rows, column: Column) -> Source | None:
    """The input of which this column is the whole, in order, and with which it can share memory."""
    arrays, pieces = rows.root.arrays, rows.root.pieces
    if pieces and column.stored in pieces and pieces[column.stored][0].dtype == column.narrow_dtype:
        return Source(private.concatenated(pieces[column.stored]), None)  # which copies no value
    if arrays is None or column.gaps or column.witness is not None:
        return None
    source: object = None
    position = column.stored.position
    if column.source is not None:
        source = column.source if rows.is_position(column.stored) else None
    elif position is not None and position < len(arrays):
        source = arrays[position].owner
        if column.narrow_dtype == dtypes.OBJECT and arrays[position].null_count:
            return None  # the operation may have changed what stands for a missing value
    if not isinstance(source, Source) or source.loan is None or len(source.values) != rows.count:
        return None
    return source if source.dtype is column.narrow_dtype or source.dtype == column.narrow_dtype else None


def _unchanged_labels(rows: Rows, index: RowIndex) -> Source | None:
    return _unchanged_source(rows, index.levels[0]) if len(index.levels) == 1 else None


def _column_values(column: Column, outputs: Iterator[Array], together: dict[Expr, list[Source]]) -> ArrayLike:
    array = next(outputs)
    if column.source is not None:
        return column.source.take(_positions(array), together.get(column.stored, [column.source]))
    dtype = dtypes.widened(column.narrow_dtype) if column.gaps and array.null_count else column.dtype
    values = to_pandas(array, dtype, column.missing)
    if column.witness is not None:
        unmatched = to_pandas(next(outputs), np.dtype(bool))
        if dtype == dtypes.OBJECT:
            values[unmatched] = np.nan
    return values


def _positions(array: Array) -> np.ndarray:
    return np.frombuffer(array.values(-1), np.int64)


def _index(
    index: RowIndex,
    outputs: Iterator[Array],
    count: int,
    level_values: Sequence[ArrayLike],
    shared: Source | None,
) -> pd.Index:
    if index.span is not None:
        start, step = index.span
        return pd.RangeIndex.from_range(range(start, start + step * count, step), name=index.names[0])
    if index.origin is not None and (index.whole or index.positions is not None):
        labels = index.origin.view() if index.whole else index.origin.take(_positions(next(outputs)))
        labels.names = list(index.names)
        if index.stages:
            _settle_frequency(labels, index)
        return labels
    levels = [shared.values[:]] if shared else [_column_values(level, outputs, {}) for level in index.levels]
    if len(levels) > 1:
        return _multi_index(index, levels, level_values or [values[:0] for values in levels])
    if index.history is not None:
        span = private.as_range(levels[0])
        if span is not None and _stayed_a_range(index, count):
            return pd.RangeIndex.from_range(span, name=index.names[0])
    return private.flat_index(levels[0], index.names[0], shared and shared.loan)


def _settle_frequency(labels: Any, index: RowIndex) -> None:
    """`labels` were taken in one step, but pandas takes them in several, and a lost frequency stays lost."""
    origin: Any = index.origin
    for rows, positions in index.stages:
        if labels.freq is None:
            return
        earlier = origin.take(_positions(_run.run(rows.plan.project([positions])).arrays[0])).freq
        if earlier is None or len(labels) < 2:
            labels.freq = earlier


def _multi_index(index: RowIndex, labels: Sequence[ArrayLike], listed: Sequence[ArrayLike]) -> pd.MultiIndex:
    codes, levels = zip(
        *map(functools.partial(_level, index), range(len(labels)), labels, listed), strict=True
    )
    listing = list(levels)
    for number, (rows, earlier) in index.ranges.items():
        if index.basis and index.basis.is_grouped and private.as_range(np.asarray(labels[number])) is None:
            continue  # putting the rows into groups took them out of order
        span = private.as_range(np.asarray(levels[number]))
        if span is not None and is_a_range(rows, earlier):
            listing[number] = pd.RangeIndex.from_range(span)
    return pd.MultiIndex(listing, codes, names=index.names, verify_integrity=False)


def _level(index: RowIndex, number: int, labels: ArrayLike, listed: ArrayLike) -> tuple[np.ndarray, Any]:
    """The codes of `labels`, and a level that has the values of `listed` too, and first."""
    basis = index.basis
    if basis and isinstance(known := basis.levels[number], ListedLevel):
        level: Any = known.listed(index.sorted_levels)
        if (
            len(labels) >= options.min_rows
            and labels.dtype.kind in "OU"
            and (found := factorized(labels, False))
        ):
            return np.append(level.get_indexer(private.flat_index(found[1], None)), -1)[found[0]], level
        return level.get_indexer(private.flat_index(labels, None)), level
    if isinstance(labels, pd.Categorical) and not (basis and basis.is_grouped):
        every = pd.Categorical.from_codes(np.arange(len(labels.categories)), dtype=labels.dtype)
        return labels.codes, private.flat_index(every, None)
    if len(listed):
        parts = [listed, labels]
        labels = np.concatenate(parts) if isinstance(labels, np.ndarray) else private.concatenated(parts)
    lists_missing = basis is not None and basis.lists_missing
    sort = (index.sorted_levels or bool(basis and basis.sorts_unlisted)) and number < len(index.levels) - (
        basis.as_found if basis else 0
    )
    if len(labels) >= options.min_rows and not lists_missing and (found := factorized(labels, sort)):
        return found[0][len(listed) :], private.flat_index(found[1], None)
    values = private.flat_index(labels, None)
    codes, level = values.factorize(sort=sort, use_na_sentinel=not lists_missing)
    return codes[len(listed) :], level


def is_a_range(rows: Rows, index: RowIndex) -> bool:
    """Whether pandas would hold this index of `rows` as a RangeIndex."""
    if index.span is not None or index.history is None:
        return index.span is not None
    return is_evenly_spaced(rows, index.levels[0].stored) and _stayed_a_range(index, count_rows(rows))


def _stayed_a_range(index: RowIndex, count: int) -> bool:
    """Whether the labels, of which there are `count` now, were evenly spaced at every earlier stage."""
    if not index.history:
        return count != 1 or not index.inferred
    if count == 2 and all(rows.count == 2 for rows, _ in index.history):
        return True  # these very labels, which differ, in one order or the other
    first, *later = index.history
    return all(is_evenly_spaced(*stage) for stage in reversed(later)) and is_evenly_spaced(
        *first, if_alone=not index.inferred
    )


def is_evenly_spaced(rows: Rows, labels: Expr, if_alone: bool = True) -> bool:
    """Whether int64 labels are the members of a range. `if_alone` is the answer for a single label."""
    if rows.count is not None and rows.count < 2:
        return if_alone or rows.count == 0
    plan = rows.plan.project([labels])
    first = _positions(_run.run(plan.limit(0, _FIRST_LABELS)).arrays[0])
    if private.as_range(first) is None or (len(first) == 1 and not if_alone):
        return False
    return len(first) < _FIRST_LABELS or private.as_range(_positions(_run.run(plan).arrays[0])) is not None
