"""What workers run. `src/stage/stages.h` says what stages, pieces, parts and ports are."""

from __future__ import annotations

import bisect
import dataclasses
import itertools
import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Tuple, TypeAlias  # noqa: UP035

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker

from nock._native import PIECE_SHIFT
from nock.beam._batch import Batch
from nock.beam._program import Bound, Program
from nock.beam._sources import FileReader

# The stage that sent some rows, the number of its run, and the rows. A message is a part and a letter.
Letter: TypeAlias = tuple[int, int, Batch]
Message: TypeAlias = tuple[int, Letter]
MESSAGE_HINT = Tuple[int, Tuple[int, int, Batch]]  # noqa: UP006
SEED: Message = (0, (-1, 0, Batch.of([], 0)))  # has part 0 run, though nothing may be sent to it
_FAILED = -1  # in place of a run's number


def parcel(value: object) -> Batch:
    return Batch.of([pa.array([pickle.dumps(value)], pa.large_binary())], 1)


def contents(batch: Batch) -> Any:
    return pickle.loads(batch.table.column(0)[0].as_py())


def failure(error: Exception) -> Message:
    try:
        packed = parcel(error)
        contents(packed)
    except Exception:  # any class may refuse to be pickled, in any way
        packed = parcel(RuntimeError(f"{type(error).__name__}: {error}"))
    return 0, (-1, _FAILED, packed)


def require_success(letters: Iterable[Letter]) -> None:
    for _, number, batch in letters:
        if number == _FAILED:
            raise contents(batch)


def is_lasting(error: Exception) -> bool:
    """Whether another attempt would fail too."""
    return not isinstance(error, OSError | MemoryError)


class Condition(NamedTuple):
    """That a plan has rows, or has none. Given a `failure`, the pipeline fails with that otherwise."""

    has_rows: bool
    failure: Message | None = None


def any_rows(messages: Sequence[Message]) -> bool:
    require_success(letter for _, letter in messages)
    return any(letter[2].rows for _, letter in messages)


def are_met(conditions: Sequence[Condition], answers: Sequence[Sequence[Message]]) -> bool:
    for condition, messages in zip(conditions, answers, strict=False):
        if any_rows(messages) != condition.has_rows:
            require_success([condition.failure[1]] if condition.failure else [])
            return False
    return True


@dataclasses.dataclass(frozen=True)
class Input:
    """One of a stage's.

    Attributes:
        kind: a port's; "batches" or "pieces" for a source that is split, and "files" for one that is not.
        empty: no rows, of its types.
        stage: the one that sends it.
        side: which side input has that stage's messages, if one does.
    """

    kind: Literal["shuffled", "side", "rows_before", "first_number", "once", "batches", "pieces", "files"]
    empty: Batch
    stage: int = -1
    side: int | None = None
    reader: FileReader | None = None


@dataclasses.dataclass(frozen=True)
class Stage:
    """With `hands_on_errors`, an error in the rows becomes a message, which ends up with whoever collects."""

    number: int
    program: Program
    inputs: Sequence[Input]
    is_split: bool
    has_labels: bool
    parts: int
    conditions: Sequence[Condition]
    hands_on_errors: bool


class Step(beam.DoFn):
    """Beam's check of types cannot match any number of side inputs, so it is not shown the annotations."""

    def default_type_hints(self) -> Any:
        return beam.typehints.decorators.IOTypeHints.empty()


class RunStage(Step):
    """An element is what the input at `driver` has for one run. Without a driver it is a part's letters.

    The side inputs are the answers to the stage's conditions, and then those of its inputs.
    """

    def __init__(self, stage: Stage, driver: int | None) -> None:
        self._stage = stage
        self._driver = driver

    def start_bundle(self) -> None:
        self._prepared: dict[int, tuple[object, Any]] = {}

    def finish_bundle(self) -> None:
        self._prepared = {}

    def process(self, element: Any, *sides: list[Message]) -> Iterable[Message]:
        stage = self._stage
        try:
            if not are_met(stage.conditions, sides):
                return []
            return self._run(element, sides[len(stage.conditions) :])
        except Exception as error:
            if not stage.hands_on_errors or not is_lasting(error):
                raise
            return [failure(error)]

    def _run(self, element: Any, sides: Sequence[list[Message]]) -> Iterable[Message]:
        stage = self._stage
        letters: list[Letter] = []
        if self._driver is None:
            number, count, letters = element[0], stage.parts, list(element[1])
            require_success(letters)
        elif (reader := stage.inputs[self._driver].reader) is not None:
            number, count = element, reader.pieces
        else:
            number, count = 0, 1
        bound = [self._bound(place, element, number, letters, sides) for place in range(len(stage.inputs))]
        rows = stage.program.run_piece(bound, number, count)
        if stage.has_labels:
            return ((part, (stage.number, number, batch)) for part, batch in _by_label(rows))
        return [(0, (stage.number, number, rows))] if rows.rows or not stage.is_split else []

    def _bound(
        self, place: int, element: Any, number: int, letters: list[Letter], sides: Sequence[list[Message]]
    ) -> Bound:
        own = self._stage.inputs[place]
        is_part = self._driver is None
        if place == self._driver:
            return own.reader.piece(number) if own.reader else Bound(element.dataset())
        if own.kind == "files" and own.reader:
            return own.reader.whole()
        if own.kind == "first_number":
            return _number(number << PIECE_SHIFT)
        if own.kind == "once":
            return Bound(Batch.of([], int(is_part and number == 0)).dataset())
        if own.kind == "shuffled" and is_part:
            if own.side is not None:
                letters = [letter for part, letter in sides[own.side] if part == number]
            return _joined(own, letters)
        if own.kind == "rows_before":
            numbers, totals = self._from_side(place, sides, _running_totals)
            return _number(totals[bisect.bisect_left(numbers, number)])
        found: Bound = self._from_side(place, sides, _joined)
        return found

    def _from_side(self, place: int, sides: Sequence[list[Message]], prepare: Any) -> Any:
        own = self._stage.inputs[place]
        side = None if own.side is None or own.kind == "shuffled" else sides[own.side]
        if place not in self._prepared or self._prepared[place][0] is not side:
            self._prepared[place] = side, prepare(own, [letter for _, letter in side or ()])
        return self._prepared[place][1]


def _sent_to(own: Input, letters: Sequence[Letter]) -> list[Letter]:
    require_success(letters)
    return sorted((letter for letter in letters if letter[0] == own.stage), key=lambda letter: letter[1])


def _joined(own: Input, letters: Sequence[Letter]) -> Bound:
    return Bound(Batch.concat([letter[2] for letter in _sent_to(own, letters)] or [own.empty]).dataset())


def _running_totals(own: Input, letters: Sequence[Letter]) -> tuple[list[int], list[int]]:
    letters = _sent_to(own, letters)
    counts = (batch.table.column(0)[0].as_py() for _, _, batch in letters)
    return [number for _, number, _ in letters], list(itertools.accumulate(counts, initial=0))


def _number(value: int) -> Bound:
    return Bound(Batch.of([pa.array([value], pa.int64())], 1).dataset())


def _by_label(rows: Batch) -> Iterator[tuple[int, Batch]]:
    *columns, last = rows.table.columns
    labels, first = last.to_numpy(), 0
    while first < len(labels):
        end = int(np.searchsorted(labels, labels[first], "right"))
        yield int(labels[first]), Batch.of([column[first:end] for column in columns], end - first)
        first = end


class ListPieces(beam.DoFn, beam.RestrictionProvider):
    """A splittable source of the numbers of pieces. A runner may share them out again while they are read."""

    def __init__(self, count: int) -> None:
        self._count = count

    def initial_restriction(self, element: Any) -> OffsetRange:
        return OffsetRange(0, self._count)

    def create_tracker(self, restriction: OffsetRange) -> OffsetRestrictionTracker:
        return OffsetRestrictionTracker(restriction)

    def restriction_size(self, element: Any, restriction: OffsetRange) -> int:
        return int(restriction.size())

    def split(self, element: Any, restriction: OffsetRange) -> Iterable[OffsetRange]:
        return list(restriction.split(1))

    def process(self, element: Any, tracker: Any = beam.DoFn.RestrictionParam()) -> Iterator[int]:  # noqa: B008
        for number in itertools.count(tracker.current_restriction().start):
            if not tracker.try_claim(number):
                return
            yield number
