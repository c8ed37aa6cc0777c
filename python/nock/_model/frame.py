"""A DataFrame or Series, as expressions over a plan."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from nock._model.column import Column, Gap, all_moved, stored_in
from nock._model.index import RowIndex
from nock._model.labels import Labels
from nock._model.rows import DistinctStep, LimitStep, Rows, SortStep, Step, filter_step
from nock._native import Expr, substitute


class Frame:
    """Columns and an index over `rows`. A Series is a frame of one column, labelled with its name."""

    __slots__ = ("columns", "index", "labels", "rows")

    def __init__(self, rows: Rows, columns: Sequence[Column], labels: Labels, index: RowIndex) -> None:
        self.rows = rows
        self.columns = tuple(columns)
        self.labels = labels
        self.index = index

    @staticmethod
    def numbered(rows: Rows, columns: Sequence[Column], labels: Labels) -> Frame:
        """A frame with the default index."""
        rows, position = rows.numbered()
        return Frame(rows, columns, labels, RowIndex.counting(position))

    @property
    def only(self) -> Column:
        """The column of a Series."""
        return self.columns[0]

    @property
    def name(self) -> Hashable:
        """The name of a Series."""
        return self.labels.values[0]

    def column(self, label: Hashable) -> Column:
        return self.columns[self.labels.position(label)]

    # The same rows, with other columns or labels.

    def series(self, column: Column, name: Hashable) -> Frame:
        return Frame(self.rows, (column,), Labels((name,)), self.index)

    def with_columns(self, columns: Sequence[Column], labels: Labels | None = None) -> Frame:
        return Frame(self.rows, columns, self.labels if labels is None else labels, self.index)

    def with_index(self, index: RowIndex) -> Frame:
        return Frame(self.rows, self.columns, self.labels, index)

    def renumbered(self) -> Frame:
        """With the default index."""
        return Frame.numbered(self.rows, self.columns, self.labels)

    def with_positions(self) -> tuple[Frame, Expr]:
        """This frame over a plan that numbers its rows from zero, and those numbers."""
        rows, position = self.rows.numbered()
        return self.rebased(rows, None), position

    def select(self, positions: Sequence[int]) -> Frame:
        return self.with_columns(
            [self.columns[position] for position in positions], self.labels.take(positions)
        )

    def assign(self, label: Hashable, column: Column) -> Frame:
        """With the column of that label replaced, or added at the end."""
        columns = self.columns
        if label not in self.labels:
            return self.with_columns((*columns, column), self.labels.insert(len(columns), label))
        position = self.labels.position(label)
        return self.with_columns((*columns[:position], column, *columns[position + 1 :]))

    def append(self, step: Step, operands: Sequence[Expr]) -> tuple[Frame, tuple[Expr, ...]]:
        """This frame over a plan that has more columns (a mark join, say), and those columns."""
        rows, appended = self.rows.append(step, operands)
        return Frame(rows, self.columns, self.labels, self.index), appended

    # Other rows, with the index that pandas would give them. Every expression stays valid.

    def filter(self, predicate: Expr) -> Frame:
        """The rows where `predicate` is true, and not null."""
        return self._taken(filter_step, (predicate,))

    def sort(self, keys: Sequence[Expr], descending: Sequence[bool], nulls_first: bool = False) -> Frame:
        return self._taken(SortStep(tuple(descending), nulls_first), keys)

    def distinct(self, keys: Sequence[Expr], keep: str) -> Frame:
        """Of each set of rows with equal keys, the "first", the "last" or, unless it is alone, "none"."""
        return self._taken(DistinctStep(keep), keys)

    def slice(self, offset: int, count: int | None) -> Frame:
        """At most `count` rows from `offset` on; neither is negative."""
        rows = self.rows.derive(LimitStep(offset, count))
        return Frame(rows, self.columns, self.labels, self.index.sliced_from(self.rows, offset))

    def _taken(self, step: Step, operands: Sequence[Expr]) -> Frame:
        return Frame(
            self.rows.derive(step, operands), self.columns, self.labels, self.index.taken_from(self.rows)
        )

    # Through a join or a concatenation.

    def stored(self) -> list[Expr]:
        """What a plan must pass on for `carried` to rebuild the columns. There may be more than one each."""
        return stored_in(self.columns)

    def carried(self, exprs: Sequence[Expr], gap: Gap | None = None) -> list[Column]:
        """The columns, where `exprs` now hold what `stored()` did.

        For the side of an outer join that may find no match, pass a `gap` over the joined rows.

            left_plan = left.rows.plan.project([*left_keys, *left.stored()])
            right_plan = right.rows.plan.project([*right_keys, *right.stored(), literal(BOOL, True)])
            rows = Rows(left_plan.join(right_plan, "left", ...))
            columns = right.carried(rows.plan.columns[start:-1], Gap(rows, rows.plan.columns[-1]))
        """
        columns = all_moved(self.columns, exprs)
        return columns if gap is None else [column.with_gap(gap) for column in columns]

    def rebased(self, rows: Rows, mapping: Sequence[Expr] | None) -> Frame:
        """This frame over the same rows in another plan, where plan column i is now `mapping[i]`."""
        if mapping is None:
            return self if rows is self.rows else Frame(rows, self.columns, self.labels, self.index)
        exprs = iter(substitute(self.stored() + self.index.stored(), mapping))
        columns = [column.moved(exprs) for column in self.columns]
        return Frame(rows, columns, self.labels, self.index.moved(exprs))
