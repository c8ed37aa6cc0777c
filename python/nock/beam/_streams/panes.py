"""Steps that bring the rows of one of Beam's windows together, whenever its trigger fires."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.transforms import trigger

from nock._native import Expr
from nock.beam import _settings
from nock.beam._batch import Batch, Traits
from nock.beam._expand import Expansion, is_windowed
from nock.beam._sources import has_plain_trigger
from nock.beam._streams.flow import LABELLED, Flow, hashed, refusal, stand_in, types_of
from nock.beam._streams.states import Aggregation, States, saved

_MOST_PIECES = 16  # of an accumulator, before they are merged
_WINDOWS = (
    "Give it windows with beam.WindowInto or read_kafka's `window`, or use resample or rolling over its times"
)


def fires_once(elements: beam.PCollection) -> bool:
    return has_plain_trigger(elements) and not elements.windowing.allowed_lateness.micros


def _counts_elements(elements: beam.PCollection) -> bool:
    return "element_count" in str(elements.windowing.triggerfn.to_runner_api(None))


def _require_first(flow: Flow, what: str) -> None:
    if flow.traits.repeats:
        raise refusal(
            f"{what} after an aggregation",
            "the trigger fires more than once, or the windows merge, so it would see a group repeatedly",
        )


def aggregated(
    within: Expansion, flow: Flow, keys: Sequence[Expr], aggregations: Sequence[Aggregation]
) -> Flow:
    """Its columns are the keys and the results.

    Beam fires a trigger, counts elements and merges windows for each key. Where that shows, Beam's keys must
    be the groups and its elements perhaps the rows; otherwise whole batches of groups travel together.
    """
    elements = flow.elements
    _require_first(flow, "an aggregation")
    is_default = isinstance(elements.windowing.triggerfn, trigger.DefaultTrigger)
    if not is_windowed(elements) and (is_default or fires_once(elements)):
        raise refusal("an aggregation of all rows", f"they never end. {_WINDOWS}")
    by_group = not fires_once(elements) or elements.windowing.windowfn.is_merging()
    by_row = _counts_elements(elements)
    if by_row:
        numbered = flow.plan.project(
            [*keys, *(own.argument for own in aggregations if own.argument)]
        ).row_number()
        arguments = iter(numbered.columns[len(keys) :])
        single = [own._replace(argument=own.argument and next(arguments)) for own in aggregations]
        partial = saved(numbered, [numbered.columns[-1], *numbered.columns[: len(keys)]], single)
        partial = partial.project(partial.columns[1:])
        states = States(numbered, numbered.columns[: len(keys)], single)
    else:
        partial, states = saved(flow.plan, keys, aggregations), States(flow.plan, keys, aggregations)
    parts = None if by_group else _settings.parts(within.pipeline, None)
    sent = flow.scatter(within, partial, hashed(partial.columns[: len(keys)], parts), by_row)
    combine = beam.CombinePerKey(_Merge(states)).with_output_types(LABELLED)
    finished = (
        sent
        | within.label("Merge groups") >> combine
        | within.label("Finish groups") >> beam.FlatMap(_finished, states).with_output_types(Batch)
    )
    result = flow.plan.aggregate(keys, [tuple(own) for own in aggregations])  # type: ignore[misc]
    return Flow.of(Traits(repeats=by_group).on(finished), types_of(result), order=None if keys else ())


class _Merge(beam.CombineFn):
    """An accumulator is a list of batches. The first has been compacted, and the others must be as
    large together, so that no group is merged more than a few times for each that is added."""

    def __init__(self, states: States) -> None:
        super().__init__()
        self._states = states

    def create_accumulator(self) -> list[Batch]:
        return []

    def add_input(self, pieces: list[Batch], batch: Batch) -> list[Batch]:
        pieces.append(batch)
        is_due = len(pieces) % _MOST_PIECES == 0 and sum(one.nbytes for one in pieces) >= 2 * pieces[0].nbytes
        return self.compact(pieces) if is_due else pieces

    def merge_accumulators(self, accumulators: Iterable[list[Batch]]) -> list[Batch]:
        merged: list[Batch] = []
        for pieces in accumulators:
            for batch in pieces:
                merged = self.add_input(merged, batch)
        return merged

    def compact(self, pieces: list[Batch]) -> list[Batch]:
        return [self._states.compacted(Batch.concat(pieces))] if len(pieces) > 1 else pieces

    def extract_output(self, pieces: list[Batch]) -> Batch:
        return Batch.concat(pieces or [self._states.none])


def _finished(labelled: tuple[int, Batch], states: States) -> list[Batch]:
    return [states.finished(labelled[1])] if labelled[1].rows else []


def gathered(
    within: Expansion, what: str, sides: Sequence[tuple[Flow, Sequence[Expr], set[int]]]
) -> list[Flow]:
    """Flows over the same elements, each of which has all of a window's rows for some keys, in their order.

    A side is a flow, its keys and its live columns. The keys become the first columns of its plan.
    """
    sent, narrowed = [], []
    for place, (flow, keys, live) in enumerate(sides):
        _require_first(flow, what)
        if not is_windowed(flow.elements):
            raise refusal(what, f"it needs all the rows, and they never end. {_WINDOWS}")
        if not fires_once(flow.elements) or flow.elements.windowing.windowfn.is_merging():
            raise refusal(
                what,
                "it needs all of a window's rows at once. Only aggregations follow early and late firings, "
                "allowed_lateness and sessions",
            )
        own = flow.but(origin=(), time=None).narrowed(live, keys)
        label = hashed(own.plan.columns[: len(keys)], _settings.parts(within.pipeline, None))
        tag = beam.Map(_tagged, place).with_output_types(tuple[int, LABELLED])
        sent.append(own.scatter(within, own.plan, label) | within.label("Tag") >> tag)
        narrowed.append(own)
    empty = [Batch.empty(types_of(own.plan)) for own in narrowed]
    elements = (
        within.flattened(sent)
        | within.label("Shuffle") >> beam.GroupByKey()
        | within.label("Join batches") >> beam.Map(_joined, empty).with_output_types(Any)
    )
    inputs = tuple(stand_in(types_of(own.plan)) for own in narrowed)
    return [
        own.but(elements=elements, inputs=inputs, sides=(), plan=scan.sort(own.order) if own.order else scan)
        for own, scan in zip(narrowed, inputs, strict=True)
    ]


def _tagged(labelled: tuple[int, Batch], side: int) -> tuple[int, tuple[int, Batch]]:
    return labelled[0], (side, labelled[1])


def _joined(group: tuple[int, Iterable[tuple[int, Batch]]], empty: list[Batch]) -> tuple[Batch, ...]:
    sides = [[batch] for batch in empty]
    for side, batch in group[1]:
        sides[side].append(batch)
    return tuple(Batch.concat(batches[1:] or batches) for batches in sides)
