"""A stream's rows, as a plan over each batch of a PCollection."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import apache_beam as beam
import numpy as np

from nock import _run
from nock._compute.wall_clock import int64
from nock._model import dtypes
from nock._native import Expr, Plan, Type, call, literal, substitute
from nock.beam._batch import Batch, Traits
from nock.beam._expand import Expansion
from nock.beam._program import Program
from nock.beam._streams.nodes import reads

SortKey: TypeAlias = tuple[Expr, bool, bool]
LABELLED = tuple[int, Batch]


def refusal(what: str, advice: str) -> ValueError:
    return ValueError(f"{what} cannot run on a stream: {advice}")


@dataclasses.dataclass(frozen=True)
class Flow:
    """The expressions are over `plan`, which reads `inputs`.

    Attributes:
        elements: batches, or pairs of them. `inputs` stand for these, and then for `sides`.
        columns: of the node that it stands for. None if one is not needed, or is the rows' position.
        order: what the rows have been sorted by, or None. No sort is run until something asks for the order.
        origin: the row from which each has come, by its columns' names, in case that is rejected.
        time: each row's event time in microseconds, until a shuffle gives it that of its window or its timer.
        traits: of the rows, but for `has_times`.
    """

    elements: beam.PCollection
    inputs: tuple[Plan, ...]
    sides: tuple[beam.PCollection, ...]
    plan: Plan
    columns: tuple[Expr | None, ...]
    order: tuple[SortKey, ...] | None = None
    origin: tuple[tuple[str, Expr], ...] = ()
    time: Expr | None = None
    traits: Traits = Traits()  # noqa: RUF009

    @staticmethod
    def of(batches: beam.PCollection, types: Sequence[Type], names: Sequence[str] = (), **more: Any) -> Flow:
        """`types` leave out the column of times."""
        traits = Traits.of(batches)
        scan = stand_in([*types, dtypes.INT64] if traits.has_times else types)
        columns, time = scan.columns[: len(types)], scan.columns[-1] if traits.has_times else None
        origin = tuple(zip(names or map(str, itertools.count()), columns, strict=False))
        return Flow(batches, (scan,), (), scan, columns, origin=origin, time=time, traits=traits, **more)

    def but(self, **changes: Any) -> Flow:
        return dataclasses.replace(self, **changes)

    def maybe(self, expr: Expr) -> Expr | None:
        """An expression over the node's columns, over the plan's. None if it reads a position."""
        if any(self.columns[place] is None for place in reads([expr])):
            return None
        return substitute([expr], [UNUSED if column is None else column for column in self.columns])[0]

    def need(self, exprs: Iterable[Expr | None]) -> list[Expr]:
        found = [None if expr is None else self.maybe(expr) for expr in exprs]
        return required(found)

    def narrowed(self, live: set[int], first: Sequence[Expr] = ()) -> Flow:
        """Over a plan whose columns are `first`, and then whatever else is still wanted."""
        columns = [column if place in live else None for place, column in enumerate(self.columns)]
        keys = (key for key, *_ in self.order or ())
        wanted = filter(None, [*columns, *keys, *(own for _, own in self.origin), self.time])
        exprs = [*first, *(expr for expr in dict.fromkeys(wanted) if expr not in first)]
        plan = self.plan.project(exprs)
        moved = dict(zip(reversed(exprs), reversed(plan.columns), strict=True))
        return self.but(
            plan=plan,
            columns=tuple(column and moved[column] for column in columns),
            order=self.order and tuple((moved[key], *ways) for key, *ways in self.order),
            origin=tuple((name, moved[own]) for name, own in self.origin),
            time=self.time and moved[self.time],
        )

    def delivered(self, within: Expansion, columns: Sequence[Expr | None]) -> beam.PCollection:
        """Batches of these columns, of which `of` makes a flow again."""
        batches = self.run(within, self.plan.project([*required(columns), *filter(None, [self.time])]))
        return self.traits._replace(has_times=self.time is not None).on(batches)

    def run(self, within: Expansion, plan: Plan) -> beam.PCollection:
        """The batches that `plan` makes."""
        return self._apply(within, _Run(self._program(plan), self._empty_sides()), Batch)

    def scatter(self, within: Expansion, plan: Plan, label: Expr, singly: bool = False) -> beam.PCollection:
        """The plan's rows, in a batch for each value of an int64, or `singly`."""
        labelled = plan.project([*plan.columns, label])
        ordered = labelled.sort([(labelled.columns[-1], False, False)])
        return self._apply(within, _Scatter(self._program(ordered), self._empty_sides(), singly), LABELLED)

    def _program(self, plan: Plan) -> Program:
        return Program(plan, self.inputs)

    def _empty_sides(self) -> list[Batch]:
        return [Batch.empty(types_of(scan)) for scan in self.inputs[len(self.inputs) - len(self.sides) :]]

    def _apply(self, within: Expansion, step: beam.DoFn, hint: Any) -> beam.PCollection:
        return within.with_sides(self.elements, "Run steps", step, self.sides, hint)


UNUSED = literal(dtypes.INT64, None)


def required(columns: Sequence[Expr | None]) -> list[Expr]:
    if any(column is None for column in columns):
        raise refusal(
            "a call that uses the default index",
            "its rows have no positions. Leave the index out, or call set_index. Series line up only with "
            "the frame that they were computed from, row by row",
        )
    return [column for column in columns if column is not None]


def stand_in(types: Sequence[Type]) -> Plan:
    return Batch.empty(types).dataset().scan()


def types_of(plan: Plan) -> list[Type]:
    return [column.type for column in plan.columns]


def hashed(keys: Sequence[Expr], parts: int | None) -> Expr:
    label = int64(0)
    for key in keys[:32]:
        label = call("key_hash", label, key)
    return label if parts is None else call("modulo", label, int64(parts))


def computed(plan: Plan) -> Batch:
    """For a worker's own small plans, which are run as they are."""
    return Batch.from_result(*_run.run_piece(plan, 0, 1))


def integers(batch: Batch, place: int) -> np.ndarray:
    return np.asarray(batch.table.column(place))


def runs(batch: Batch, singly: bool = False) -> Iterator[tuple[int, Batch]]:
    """Each value of the last column, in which equal ones are neighbours, with the other columns' rows."""
    labels = integers(batch, -1)
    rest = batch.table.remove_column(batch.table.num_columns - 1)
    starts = range(1, batch.rows) if singly else (np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist()
    for start, end in itertools.pairwise([0, *starts, batch.rows] if batch.rows else []):
        part = rest.slice(start, end - start)
        yield int(labels[start]), Batch(part) if part.num_columns else Batch.of([], end - start)


class _Run(beam.DoFn):
    def __init__(self, program: Program, empty_sides: list[Batch]) -> None:
        self._program = program
        self._empty_sides = empty_sides

    def result(self, element: Any, sides: Sequence[list[Batch]]) -> Batch:
        shown = [Batch.concat(side or [empty]) for side, empty in zip(sides, self._empty_sides, strict=True)]
        return self._program.run([*(element if isinstance(element, tuple) else [element]), *shown])

    def process(self, element: Any, *sides: Any) -> Any:
        batch = self.result(element, sides)
        return [batch] if batch.rows else []


class _Scatter(_Run):
    def __init__(self, program: Program, empty_sides: list[Batch], singly: bool) -> None:
        super().__init__(program, empty_sides)
        self._singly = singly

    def process(self, element: Any, *sides: Any) -> Any:
        return runs(self.result(element, sides), self._singly)
