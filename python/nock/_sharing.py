"""Finds rows that turn out to be all of some rows in memory, whose columns then need no copy.

A filter may drop nothing, there may be no duplicates, and a merge may give each left row one match. Where
that would spare several long columns, small queries ask first. Most of them end at their first batch.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nock import _run
from nock._model import Column, Rows
from nock._model.rows import DistinctStep, filter_step
from nock._native import Expr, Plan, call
from nock._options import switches

LEAST_COLUMNS = 3
_MOST_LINKS = 8
_LEAST_FILTERED_MORSELS = 16  # a filter seldom keeps every row, so asking must cost next to nothing
_LEFT_ROWS_PER_RIGHT = 4  # so that asking whether the right keys repeat costs little


class Whole(NamedTuple):
    """Rows in memory, and the filters, searches for duplicates and merges that lead from them, last first."""

    rows: Rows
    links: Sequence[Rows]
    width: int  # the columns of `rows`, after which a link may have more

    def column(self, column: Column) -> Column | None:
        """The same values over `rows`, if they come from there."""
        stored: Expr | None = column.stored
        for link in self.links:
            if link.merged is not None and stored is not None:
                stored = link.merged.left_columns.get(stored)
        if stored is None or stored.position is None or stored.position >= self.width:
            return None
        return column.moved(iter([stored])) if column.witness is None else None

    def is_long(self) -> bool:
        morsels = _LEAST_FILTERED_MORSELS if self.links[-1].step is filter_step else 1
        return (self.rows.count or 0) > morsels * switches.morsel_rows

    def is_kept(self) -> bool:
        """Whether every link keeps each row once. This may run queries."""
        count = self.rows.count or 0
        for link in reversed(self.links):
            if link.count is None and _keeps_each_row(link, count):
                link.remember_count(count)
            if link.count != count or (link.merged is not None and not _has_unique_keys(link, count)):
                return False
        return True


def whole_of(rows: Rows) -> Whole | None:
    """The rows in memory of which these may be all, in order."""
    links: list[Rows] = []
    while rows.root.arrays is None and len(links) < _MOST_LINKS:
        root = rows.root
        links.append(root)
        if root.merged is not None:
            rows = root.merged.left
        elif root.parent is not None and (root.step is filter_step or type(root.step) is DistinctStep):
            rows = root.parent
        else:
            return None
    is_found = links and rows.root.arrays is not None
    return Whole(rows, links, len(rows.plan.columns)) if is_found else None


def _keeps_each_row(link: Rows, count: int) -> bool:
    if link.merged is not None:
        unmatched = link.merged.unmatched
        return _has_unique_keys(link, count) and (unmatched is None or not _run.has_rows(unmatched()))
    assert link.parent is not None and link.step is not None
    plan = link.parent.plan
    if link.step is filter_step:
        return not _run.has_rows(plan.filter(call("not", call("is_true", link.operands[0]))))
    first = min(switches.batch_rows, count)
    if _count(link.step(plan.limit(0, first), link.operands)) < first:
        return False
    link.remember_count(_count(link.plan))
    return link.count == count


def _has_unique_keys(link: Rows, count: int) -> bool:
    merged = link.merged
    assert merged is not None
    if merged.is_unique is None:
        right = merged.right
        is_small = right.root.arrays is not None and (right.count or 0) * _LEFT_ROWS_PER_RIGHT <= count
        merged.is_unique = is_small and _count(right.plan.aggregate(merged.right_keys, ())) == right.count
    return merged.is_unique


def _count(plan: Plan) -> int:
    return _run.run(plan.project(())).rows
