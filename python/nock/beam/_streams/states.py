"""An aggregation in two halves, with the engine's partial groups in between."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from nock import _native
from nock._native import Expr, Plan
from nock.beam._batch import Batch
from nock.beam._program import Program
from nock.beam._streams.flow import computed, stand_in, types_of


class Aggregation(NamedTuple):
    """As `Plan.aggregate` takes it."""

    function: str
    argument: Expr | None
    option: float = 0.0


def saved(plan: Plan, keys: Sequence[Expr], aggregations: Sequence[Aggregation]) -> Plan:
    """Rows of partial groups, which start with their keys."""
    return _native.save_groups(plan.aggregate(keys, [tuple(own) for own in aggregations]))  # type: ignore[misc]


class States:
    """What a worker can do with the rows that `saved` gives for the same arguments. It can be pickled."""

    def __init__(self, plan: Plan, keys: Sequence[Expr], aggregations: Sequence[Aggregation]) -> None:
        scan = stand_in(types_of(plan))
        saving = saved(scan, keys, aggregations)
        self._saving = Program(saving, [scan])
        self._no_rows = Batch.empty(types_of(plan))
        self.none = Batch.empty(types_of(saving))

    def of(self, rows: Batch) -> Batch:
        return self._saving.run([rows])

    def compacted(self, states: Batch) -> Batch:
        return computed(_native.merge_groups(states.dataset().scan(), self._like, False))

    def finished(self, states: Batch) -> Batch:
        """The keys and the aggregations' results."""
        return computed(_native.merge_groups(states.dataset().scan(), self._like))

    @functools.cached_property
    def _like(self) -> Plan:
        return self._saving.plan([self._no_rows])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_like"}
