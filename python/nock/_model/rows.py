"""A sequence of rows: a plan, and how it came from other rows.

Every operation here keeps the plan's existing columns where they are, so an expression over some rows
is also valid over all rows made from them. Joins, aggregations and concatenations start afresh, with
`Rows(plan)`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from nock._native import Array, Dataset, Expr, Plan, Type

Step: TypeAlias = Callable[[Plan, tuple[Expr, ...]], Plan]
"""Builds a plan on top of a plan, given operands over it.

To align two relatives, the steps of one are repeated on the other, so a step must take every
expression over its input from its operands. Equal steps with equal operands are the same operation.
"""


def filter_step(plan: Plan, operands: tuple[Expr, ...]) -> Plan:
    return plan.filter(operands[0])


def _number_step(plan: Plan, _operands: tuple[Expr, ...]) -> Plan:
    return plan.row_number()


def _compute_step(plan: Plan, operands: tuple[Expr, ...]) -> Plan:
    return plan.project(plan.columns + operands)


@dataclass(frozen=True, slots=True)
class SortStep:
    descending: tuple[bool, ...]
    nulls_first: bool

    def __call__(self, plan: Plan, keys: tuple[Expr, ...]) -> Plan:
        return plan.sort(
            [(key, down, self.nulls_first) for key, down in zip(keys, self.descending, strict=True)]
        )


@dataclass(frozen=True, slots=True)
class LimitStep:
    offset: int
    count: int | None

    def __call__(self, plan: Plan, _operands: tuple[Expr, ...]) -> Plan:
        return plan.limit(self.offset, self.count)


@dataclass(frozen=True, slots=True)
class DistinctStep:
    keep: str

    def __call__(self, plan: Plan, keys: tuple[Expr, ...]) -> Plan:
        return plan.distinct(keys, self.keep)


@dataclass(frozen=True, slots=True)
class WindowStep:
    """The operands are the partitions' keys, the order's, and the calls."""

    key_count: int
    directions: tuple[tuple[bool, bool], ...]

    def __call__(self, plan: Plan, operands: tuple[Expr, ...]) -> Plan:
        rest = operands[self.key_count :]
        order = [(key, *direction) for key, direction in zip(rest, self.directions, strict=False)]
        return plan.window(operands[: self.key_count], order, rest[len(order) :])


@dataclass(frozen=True, slots=True)
class LookUp:
    """Appends the row of `table` whose columns from `first_key` on equal the operands. At most one does.

    An "inner" look-up promises that every row finds its match.
    """

    table: Plan
    kind: Literal["inner", "left"] = "left"
    nulls_equal: bool = False
    first_key: int = 0

    def __call__(self, plan: Plan, keys: tuple[Expr, ...]) -> Plan:
        own = self.table.columns[self.first_key :][: len(keys)]
        return plan.join(self.table, self.kind, keys, own, self.nulls_equal)


def lend_integers(integers: np.ndarray, null: int | None = None) -> Array:
    """The engine's view of an array that nock made itself, and will not change."""
    array = Array.from_buffer(Type(integers.dtype.name), integers, integers, None, null)
    assert array is not None
    return array


@dataclass(slots=True)
class Merged:
    """How an inner or left join was made, for seeing whether it only added columns to its left rows."""

    left: Rows
    left_columns: dict[Expr, Expr]  # for a column of the join, the expression over `left`
    right: Rows
    right_keys: Sequence[Expr]
    unmatched: Callable[[], Plan] | None  # the left rows that an inner join drops
    is_unique: bool | None = None  # the right keys, once somebody has asked


class Rows:
    """`plan`, made from `parent` by `step`.

    Rows that only appended columns to their parent share its `root`: they are the same rows.
    """

    __slots__ = (
        "_count",
        "_root",
        "arrays",
        "lookups",
        "merged",
        "operands",
        "parent",
        "pieces",
        "plan",
        "step",
    )

    def __init__(self, plan: Plan, count: int | None = None) -> None:
        self.plan = plan
        self.parent: Rows | None = None
        self.step: Step | None = None
        self.operands: tuple[Expr, ...] = ()
        self.arrays: tuple[Array, ...] | None = None
        # Of a concatenation: for each column that is whole Arrow inputs end to end, those inputs.
        self.pieces: dict[Expr, list[Any]] | None = None
        self.merged: Merged | None = None
        self.lookups = 0  # of single rows, each by a query of its own
        self._root: Rows | None = None  # None for a root, so that no cycle delays freeing the data
        self._count = count

    @staticmethod
    def in_memory(arrays: Sequence[Array], count: int) -> Rows:
        rows = Rows(Dataset.from_arrays(arrays, count).scan(), count)
        rows.arrays = tuple(arrays)
        return rows

    @staticmethod
    def of_integers(*columns: np.ndarray) -> Rows:
        return Rows.in_memory([lend_integers(column) for column in columns], len(columns[0]))

    @property
    def root(self) -> Rows:
        return self._root or self

    @property
    def count(self) -> int | None:
        """The number of rows, if it is known without a query."""
        return self.root._count

    def remember_count(self, count: int) -> None:
        root = self.root
        root._count = count
        while isinstance(root.step, SortStep) and root.parent is not None:
            root = root.parent.root
            root._count = count

    def appended(self) -> Iterator[Rows]:
        """These rows and their ancestors, for as long as each only appended columns to the next."""
        rows = self
        while rows._root is not None and rows.parent is not None:
            yield rows
            rows = rows.parent

    def lineage(self) -> Iterator[Rows]:
        """These rows and all their ancestors."""
        rows: Rows | None = self
        while rows is not None:
            yield rows
            rows = rows.parent

    def extends(self, other: Rows) -> bool:
        """Whether these are `other`'s rows, with all of its columns in place."""
        return other is self.root or other in self.appended()

    @property
    def own_columns(self) -> tuple[Expr, ...]:
        """The columns that the last step appended."""
        return self.plan.columns[len(self.parent.plan.columns) if self.parent else 0 :]

    def append(self, step: Step, operands: Sequence[Expr] = ()) -> tuple[Rows, tuple[Expr, ...]]:
        """The same rows in the same order with the columns that `step` appends, and those columns."""
        operands = tuple(operands)
        for earlier in self.appended():
            if earlier.step == step and earlier.operands == operands:
                return self, earlier.own_columns
        rows = self._then(step, operands, None)
        rows._root = self.root
        return rows, rows.own_columns

    def derive(self, step: Step, operands: Sequence[Expr] = ()) -> Rows:
        """Some of these rows, or the same in another order, with the same columns."""
        count = self.count
        if count is not None and isinstance(step, LimitStep):
            count = len(range(count)[step.offset :][: step.count])
        elif not isinstance(step, SortStep):
            count = None
        return self._then(step, tuple(operands), count)

    def numbered(self) -> tuple[Rows, Expr]:
        """The same rows, and their positions from zero."""
        rows, (position,) = self.append(_number_step)
        return rows, position

    def is_position(self, expr: Expr) -> bool:
        """Whether `expr` is the column that numbers these rows."""
        return any(rows.step is _number_step and rows.own_columns[0] == expr for rows in self.appended())

    def computed(self, exprs: Sequence[Expr]) -> tuple[Rows, tuple[Expr, ...]]:
        """The same rows, and plain columns that hold the values of `exprs`."""
        return self.append(_compute_step, exprs)

    def windowed(
        self, calls: Sequence[Expr], keys: Sequence[Expr] = (), order: Sequence[tuple[Expr, bool, bool]] = ()
    ) -> tuple[Rows, tuple[Expr, ...]]:
        """The same rows, and a column for each call of a window function. See `Plan.window`."""
        step = WindowStep(len(keys), tuple(key[1:] for key in order))
        return self.append(step, (*keys, *(key[0] for key in order), *calls))

    def filtered_from(self) -> tuple[Rows, Expr] | None:
        """The rows and the predicate of which these are the matches, if a filter made them."""
        root = self.root
        if root.step is filter_step and root.parent is not None:
            return root.parent, root.operands[0]
        return None

    def _then(self, step: Step, operands: tuple[Expr, ...], count: int | None) -> Rows:
        rows = Rows(step(self.plan, operands), count)
        rows.parent = self
        rows.step = step
        rows.operands = operands
        return rows
