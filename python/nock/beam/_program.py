"""A plan that can be pickled, and run in a worker."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from nock import _errors, _native, _run
from nock._native import Dataset, Plan, PlanError
from nock.beam._batch import Batch

_ALL_ROWS = 2**63 - 1


class Bound(NamedTuple):
    """A dataset, and the positions that a split scan of it reads."""

    dataset: Dataset
    first: int = 0
    end: int = _ALL_ROWS


class Program:
    """Its inputs are the nodes in `inputs`, and then `datasets`. It carries the rows of any other dataset.

    Raises PlanError if the plan calls a function that only this process has.
    """

    def __init__(self, plan: Plan, inputs: Sequence[Plan] = (), datasets: Sequence[Dataset] = ()) -> None:
        self._bytes, scanned, tags = _native.serialize(plan, inputs)
        self._sites = _errors.sites_of(tags)
        places = {_native.dataset_key(one): len(inputs) + place for place, one in enumerate(datasets)}
        self._slots: list[int | Batch] = list(range(len(inputs)))
        for dataset, _, columns in scanned:
            place = places.get(_native.dataset_key(dataset))
            self._slots.append(_rows_of(dataset, columns) if place is None else place)

    def run(self, batches: Sequence[Batch], optimize: bool = False) -> Batch:
        bound = [Bound(batch.dataset()) for batch in batches]
        return Batch.from_result(*_run.run(self._plan(bound))) if optimize else self.run_piece(bound)

    def plan(self, batches: Sequence[Batch]) -> Plan:
        return self._plan([Bound(batch.dataset()) for batch in batches])

    def run_piece(self, inputs: Sequence[Bound], piece: int = 0, pieces: int = 1) -> Batch:
        return Batch.from_result(*_run.run_piece(self._plan(inputs), piece, pieces))

    def _plan(self, inputs: Sequence[Bound]) -> Plan:
        bound = [inputs[slot] if isinstance(slot, int) else slot for slot in self._loaded_slots]
        try:
            return _native.deserialize(
                self._bytes, [one.dataset for one in bound], [one[1:] for one in bound]
            )
        except PlanError as error:
            raise RuntimeError(
                f"a worker cannot run its part of the pipeline: {error}. Workers need the version of nock "
                "that built the pipeline, and files that have not changed since"
            ) from None

    @functools.cached_property
    def _loaded_slots(self) -> list[int | Bound]:
        _errors.learn_sites(self._sites)
        return [slot if isinstance(slot, int) else Bound(slot.dataset()) for slot in self._slots]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_loaded_slots"}


def _rows_of(dataset: Dataset, columns: Sequence[int]) -> Batch:
    """The columns that are not read only keep their places."""
    read = Batch.from_result(*_run.run(dataset.scan(columns)))
    arrays = dict(zip(columns, read.table.columns, strict=True))
    width = max(columns, default=-1) + 1
    return Batch.of([arrays.get(place, pa.nulls(read.rows)) for place in range(width)], read.rows)
