"""The variants of a computation as transforms, of which the rows decide which has anything to do."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import apache_beam as beam

from nock import _deferred
from nock._elsewhere import NeedsRows
from nock.beam import _sources, _steps
from nock.beam._batch import Batch
from nock.beam._expand import Expansion, Gate, is_windowed
from nock.beam._questions import when_run
from nock.beam._scalars import Boxing
from nock.beam._shape import Shape, Table
from nock.beam._sources import FileReader, Files, Source
from nock.beam._steps import Condition, Message
from nock.beam._variants import Output, Planned, Structure, Variant, variants_of_results


class Result(NamedTuple):
    """One output of one variant.

    Attributes:
        messages: with rows of `table`. Without one, with the parcel of stage `place`.
        gaps: the answers to the table's, where they were asked for.
    """

    messages: beam.PCollection
    table: Table | None = None
    gaps: Sequence[beam.PCollection] = ()
    boxing: Boxing | None = None
    place: int = 0


class Call(NamedTuple):
    """How to call a function where all the rows are."""

    function: Callable[..., Any]
    takes: Structure
    gives: Structure


@dataclasses.dataclass(frozen=True)
class Job:
    """The variants that gather their inputs make the `call`."""

    sources: Sequence[Source]
    variants: Sequence[Variant]
    width: int
    call: Call | None = None

    @property
    def working(self) -> list[Variant]:
        return [variant for variant in self.variants if variant.error is None]

    def expand(self, own: Expansion, collects: bool, asks_gaps: bool) -> list[list[Result]]:
        """For each output, its result in each of the `working` variants."""
        failures = {
            tuple(answer for _, answer in variant.conditions): _steps.failure(when_run(variant.error))
            for variant in self.variants
            if variant.error is not None
        }
        gates: dict[tuple[bool, ...], Gate] = {(): own.begin(self.sources)}
        answers: dict[tuple[bool, ...], beam.PCollection] = {}
        results: list[list[Result]] = [[] for _ in range(self.width)]
        for variant in self.working:
            path: tuple[bool, ...] = ()
            for question, has_rows in variant.conditions:
                if path not in answers:
                    answers[path] = own.answer(question.plan, gates[path])
                condition = Condition(has_rows, failures.get((*path, not has_rows)))
                gates[(*path, has_rows)] = [*gates[path], (answers[path], condition)]
                path = (*path, has_rows)
            for found, result in zip(
                results, self._results(own, variant, gates[path], collects, asks_gaps), strict=True
            ):
                found.append(result)
        return results

    def _results(
        self, own: Expansion, variant: Variant, gate: Gate, collects: bool, asks_gaps: bool
    ) -> list[Result]:
        if variant.outputs is None:
            gathered = self._gathered(own, variant, gate)
            return [Result(gathered, place=place) for place in range(self.width)]
        tables = {
            place: _whole(output) if collects else output.elements
            for place, output in enumerate(variant.outputs)
            if isinstance(output, Planned)
        }
        rows = dict(
            zip(tables, own.messages([table.plan for table in tables.values()], collects, gate), strict=True)
        )
        results = []
        for place, output in enumerate(variant.outputs):
            if isinstance(output, Planned):
                gaps = [own.answer(plan, gate) for plan in tables[place].gaps if asks_gaps or output.boxing]
                results.append(Result(rows[place], tables[place], gaps, output.boxing))
            else:
                results.append(Result(_once(own, _Give(output, gate, own.hands_on_errors), gate, [])))
        return results

    def _gathered(self, own: Expansion, variant: Variant, gate: Gate) -> beam.PCollection:
        assert self.call is not None
        inputs: list[_Gathered | FileReader] = []
        sides = []
        for given in variant.inputs:
            if isinstance(given, Table):
                inputs.append(_Gathered(given.shape, Batch.empty(given.types), len(given.gaps)))
                sides += [
                    *own.messages([given.plan], True, gate),
                    *(own.answer(gap, gate) for gap in given.gaps),
                ]
            else:
                inputs.append(given)
        return _once(own, _CallOnAllRows(self.call, inputs, gate, own.hands_on_errors), gate, sides)


def job_making(make: Callable[[], Sequence[Output]], objects: Sequence[Any]) -> Job:
    """`make` gives an output for each of these deferred objects."""
    own = _sources.sources_of(*objects)
    variants = variants_of_results(make, _sources.is_stream(own))
    others = _sources.sources_in(*(plan for variant in variants for plan in variant.plans()))
    return Job(list(dict.fromkeys([*own, *others])), variants, len(objects))


def _whole(output: Planned) -> Table:
    if isinstance(output.whole, NeedsRows):
        raise output.whole
    return output.whole


def gathering(obj: Any) -> Table | FileReader:
    """Files that nothing has been done to are read where they are needed."""
    frame = _deferred.frame_of(obj, with_metadata=True)
    for source in _sources.sources_in(frame.rows.plan):
        if isinstance(source, Files) and source.frame is frame:
            return source.reader
    return Table.of(obj, frame.index.span is None)


def _once(own: Expansion, step: beam.DoFn, gate: Gate, sides: Sequence[beam.PCollection]) -> beam.PCollection:
    """In each window."""
    sides = [*(answer for answer, _ in gate), *sides]
    main = own.grouped([side for side in sides if is_windowed(side)], is_seeded=True)
    return own.with_sides(main, "On one worker", step, sides, _steps.MESSAGE_HINT)


class _Gated(_steps.Step):
    def __init__(self, gate: Gate, hands_on_errors: bool) -> None:
        self._conditions = [condition for _, condition in gate]
        self._hands_on_errors = hands_on_errors

    def parcels(self, sides: list[list[Message]]) -> list[Batch]:
        raise NotImplementedError

    def process(self, element: Any, *sides: list[Message]) -> Iterable[Message]:
        try:
            if not _steps.are_met(self._conditions, sides):
                return []
            parcels = self.parcels(list(sides[len(self._conditions) :]))
        except Exception as error:
            if not self._hands_on_errors or not _steps.is_lasting(error):
                raise
            return [_steps.failure(error)]
        return [(0, (place, 0, parcel)) for place, parcel in enumerate(parcels)]


class _Give(_Gated):
    def __init__(self, parcel: Batch, gate: Gate, hands_on_errors: bool) -> None:
        super().__init__(gate, hands_on_errors)
        self._parcel = parcel

    def parcels(self, sides: list[list[Message]]) -> list[Batch]:
        return [self._parcel]


class _Gathered(NamedTuple):
    shape: Shape
    empty: Batch
    gap_count: int


class _CallOnAllRows(_Gated):
    def __init__(
        self, call: Call, inputs: Sequence[_Gathered | FileReader], gate: Gate, hands_on_errors: bool
    ) -> None:
        super().__init__(gate, hands_on_errors)
        self._call = call
        self._inputs = inputs

    def parcels(self, sides: list[list[Message]]) -> list[Batch]:
        frames = []
        for given in self._inputs:
            if not isinstance(given, _Gathered):
                frames.append(given.frame())
                continue
            letters = [letter for _, letter in sides.pop(0)]
            _steps.require_success(letters)
            gaps = [_steps.any_rows(sides.pop(0)) for _ in range(given.gap_count)]
            frames.append(given.shape.to_pandas(letters[0][2] if letters else given.empty, gaps))
        function, takes, gives = self._call
        return [_steps.parcel(item) for item in gives.items(takes.call(function, frames))]
