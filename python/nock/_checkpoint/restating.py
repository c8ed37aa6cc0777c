"""A frame over stored tables in place of its plans.

Its index and dtypes may depend on other rows than its own: the labels that a filter has dropped, a join's
unmatched rows. What they say is stored too, as facts or further tables, so no old plan is run again.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

from nock import _run
from nock._evaluate import is_a_range, lists_own_rows, told_apart
from nock._model import Column, Frame, Gap, RowIndex, Rows, dtypes
from nock._model.column import stored_in
from nock._model.index import Basis, ListedLevel
from nock._model.rows import DistinctStep
from nock._native import Expr, Plan, call, literal


class Keeper(Protocol):
    """Equal frames make the same calls in the same order."""

    def table(self, rows: Rows, exprs: Sequence[Expr]) -> tuple[Rows, Sequence[Expr]]:
        """The same rows, and the same values over them."""

    def fact(self, about: Sequence[Plan], settle: Callable[[], bool]) -> bool:
        """What `settle` says, which follows from these plans and the tables."""


def restated(frame: Frame, keeper: Keeper) -> Frame:
    rows, columns, index = _moved(keeper, frame.rows, frame.columns, frame.index)
    assert index is not None
    return Frame(rows, columns, frame.labels, index)


def _moved(
    keeper: Keeper, old_rows: Rows, columns: Sequence[Column], index: RowIndex | None
) -> tuple[Rows, list[Column], RowIndex | None]:
    every = (*columns, *(index.levels if index else ()))
    old_gaps = list(dict.fromkeys(gap for column in every for gap in column.gaps))
    signs = {gap: call("is_null", gap.witness) for gap in old_gaps if old_rows.extends(gap.rows)}
    exprs = [*stored_in(tuple(columns)), *(index.stored() if index else ()), *signs.values()]
    rows, mapping = _table(keeper, old_rows, exprs, index)
    gaps = {gap: _gap(keeper, gap, rows, mapping[signs[gap]] if gap in signs else None) for gap in old_gaps}

    def moved(column: Column) -> Column:
        result = column.moved(mapping[expr] for expr in stored_in((column,)))
        result.gaps = tuple(gaps[gap] for gap in column.gaps)
        return result

    if index is None:
        return rows, list(map(moved, columns)), None
    labels = index.moved(mapping[expr] for expr in index.stored()).with_levels(list(map(moved, index.levels)))
    _settle_history(keeper, rows, labels)
    labels.stages = tuple(_stage(keeper, *stage) for stage in index.stages)
    labels.ranges = {number: _earlier(keeper, *earlier) for number, earlier in index.ranges.items()}
    if index.basis is not None:
        is_own = lists_own_rows(old_rows, index) and stored_in(index.basis.levels) == stored_in(index.levels)
        labels.basis = _with(index.basis, rows, labels.levels) if is_own else _basis(keeper, index.basis)
    return rows, list(map(moved, columns)), labels


def _table(
    keeper: Keeper, old_rows: Rows, exprs: Sequence[Expr], index: RowIndex | None
) -> tuple[Rows, dict[Expr, Expr]]:
    """What only counts the rows is not stored."""
    spans = {expr: (0, 1) for expr in exprs if old_rows.is_position(expr)}
    if index is not None and index.span is not None:
        spans[index.levels[0].stored] = index.span
    stored = [expr for expr in dict.fromkeys(exprs) if expr not in spans]
    rows, read = keeper.table(old_rows, stored)
    mapping = dict(zip(stored, read, strict=True))
    for expr, span in spans.items():
        rows, position = rows.numbered()
        mapping[expr] = RowIndex.counting(position, *span).levels[0].stored
    return rows, mapping


def _gap(keeper: Keeper, old: Gap, rows: Rows, sign: Expr | None) -> Gap:
    settle = old.exists
    if old.found is None and sign is not None:
        settle = functools.partial(_run.has_rows, rows.plan.filter(sign))
    gap = Gap(rows, literal(dtypes.BOOL, True))
    gap.found = keeper.fact([old.rows.plan.project([old.witness])], settle)
    return gap


def _settle_history(keeper: Keeper, rows: Rows, index: RowIndex) -> None:
    if not index.history:
        return
    inferred = literal(dtypes.BOOL, index.inferred)
    stages = [earlier.plan.project([labels, inferred]) for earlier, labels in index.history]
    is_range = keeper.fact(stages, lambda: is_a_range(rows, index))
    index.history, index.inferred = () if is_range else None, False


def _stage(keeper: Keeper, old_rows: Rows, positions: Expr) -> tuple[Rows, Expr]:
    rows, mapping = _table(keeper, old_rows, [positions], None)
    return rows, mapping[positions]


def _earlier(keeper: Keeper, old_rows: Rows, index: RowIndex) -> tuple[Rows, RowIndex]:
    rows, _, moved = _moved(keeper, old_rows, (), index)
    assert moved is not None
    return rows, moved


def _basis(keeper: Keeper, basis: Basis) -> Basis:
    """Only the values of its levels matter, and the order in which they first appear."""
    keys = [key for level in basis.levels for key in told_apart(level)]
    rows, levels, _ = _moved(keeper, basis.rows.derive(DistinctStep("first"), keys), basis.levels, None)
    return _with(basis, rows, levels)


def _with(basis: Basis, rows: Rows, levels: Sequence[Column]) -> Basis:
    listed = [
        ListedLevel(level, old.labels) if isinstance(old, ListedLevel) else level
        for old, level in zip(basis.levels, levels, strict=True)
    ]
    return basis._replace(rows=rows, levels=tuple(listed))
