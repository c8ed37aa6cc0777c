"""A step that holds rows in Beam's state until the watermark says that no earlier ones will come.

Every row starts with its *due* time: the millisecond from which its bin, or its second, is closed. A DoFn
cannot read the watermark, so each part learns of it from its own timers. A row is late if its part has closed
its time already.
"""

from __future__ import annotations

import abc
import functools
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.transforms import userstate
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp

from nock._compute.exprs import cast
from nock._compute.wall_clock import int64
from nock._model import dtypes
from nock._native import Expr, Plan, call
from nock.beam import _rejects, _settings
from nock.beam._batch import Batch, BatchCoder, EmptyBins
from nock.beam._expand import Expansion
from nock.beam._streams.flow import Flow, SortKey, computed, hashed, integers, refusal

NEVER = -(2**62)
_LATEST = 2**53 // 1000 * 1000  # Beam's times end a little later
_MOST_PIECES = 64
_SORTABLE = "biufMmUSDd"  # kinds of types
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Closing(NamedTuple):
    """What a part has after a timer.

    Attributes:
        results: batches, each with the due time that it goes out at.
        held: what stays in the state, and `waiting` the due times of that which has yet to give a result.
        memory: for the next closing.
        rest: how many milliseconds the next should wait, at least.
    """

    results: list[tuple[int, Batch]]
    held: Batch
    waiting: Any
    memory: Batch | None = None
    rest: int = 0


class Closer(abc.ABC):
    """What is held, and what becomes of it. It can be pickled.

    Attributes:
        ahead: a row gives its result so many milliseconds after it is due.
    """

    ahead = 0
    compacts = False

    def to_hold(self, rows: Batch) -> Batch:
        return rows

    def compacted(self, held: Batch) -> Batch:
        """The same in less room, if it `compacts`."""
        return held

    @abc.abstractmethod
    def close(self, held: Batch, memory: Batch | None, before: int, now: int) -> Closing:
        """The watermark has gone from `before` to `now`."""


def where_due(batch: Batch, comparison: str, time: int) -> Batch:
    scan = batch.dataset().scan()
    return computed(scan.filter(call(comparison, scan.columns[0], int64(time))))


def in_time_order(scan: Plan, times: Expr, order: Sequence[SortKey]) -> Plan:
    """Ties that `order` leaves go by the other values, so that it does not matter which row came first."""
    keys = [(times, False, False), *order]
    used = {key for key, *_ in keys}
    others = [
        (own, False, False) for own in scan.columns[1:] if own not in used and own.type.kind in _SORTABLE
    ]
    return scan.sort([*keys, *others])


def grace_of(flow: Flow, what: str, takes: EmptyBins = EmptyBins.NONE) -> int:
    """For how many milliseconds a closed time still takes rows. `takes` says what it copes with."""
    windowing = flow.elements.windowing
    if not isinstance(windowing.windowfn, beam.window.GlobalWindows):
        raise refusal(f"{what} within Beam's windows", "it makes its own from the times, so leave those out")
    if flow.traits.repeats:
        raise refusal(f"{what} after an aggregation", "the trigger gives the same groups more than once")
    if flow.traits.empty_bins > takes:
        raise refusal(
            f"{what} of these bins",
            "the empty ones are known only once a later one has rows, which may be too late. Start from the "
            "rows, or group them by a key and a pandas.Grouper, which gives no empty bins",
        )
    return int(-(-(windowing.allowed_lateness.micros + flow.traits.lag) // 1000))


def in_milliseconds(ticks: Expr, unit: str) -> Expr:
    """Rounded up."""
    per_second = TICKS_PER_SECOND[unit]
    if per_second == 1:
        return call(
            "multiply", call("maximum", call("minimum", ticks, int64(2**52)), int64(-(2**52))), int64(1000)
        )
    return call("negate", call("floor_divide", call("negate", ticks), int64(per_second // 1000)))


def held_until_due(
    within: Expansion,
    what: str,
    flow: Flow,
    due: Expr,
    columns: Sequence[Expr],
    keys: Sequence[Expr],
    how: Closer,
) -> beam.PCollection:
    """The closer's results. It is given `due` and then `columns`, and a part has all the rows of a key."""
    due = call("coalesce", call("minimum", cast(due, dtypes.INT64), int64(_LATEST - how.ahead)), int64(NEVER))
    shipped = list(dict.fromkeys([*columns, *keys, *(own for _, own in flow.origin)]))
    plan = flow.plan.project([due, *shipped])
    places = {expr: place for place, expr in enumerate(shipped, 1)}
    label = hashed([plan.columns[places[key]] for key in keys], _settings.parts(within.pipeline, None))
    origin = {name: places[own] for name, own in flow.origin}
    number = next(vars(within.pipeline).setdefault("_nock_holds", itertools.count()))
    step = _step(number, _Hold(what, how, [0, *(places[column] for column in columns)], origin))
    outputs = flow.scatter(within, plan, label) | within.label(f"Hold for {what}") >> beam.ParDo(
        step
    ).with_outputs(_rejects.TAG, main="results")
    _rejects.add(outputs[_rejects.TAG])
    results = outputs.results
    results.element_type = Batch
    return results


class _Marks(NamedTuple):
    """Due times: the last that is closed, those of the two timers, and the least for the first."""

    closed: int = NEVER
    first: int | None = None
    last: int | None = None
    rested: int = NEVER
    pieces: int = 0


def _instant(due: int) -> Timestamp:
    """The last before that time, as for the end of one of Beam's windows."""
    return Timestamp(micros=max(due, -_LATEST) * 1000 - 1)


def _values_of(column: Any) -> Any:
    try:
        return [None if value != value else value for value in column.to_pylist()]  # JSON has no NaN
    except OverflowError:  # times that Python has no years for
        return list(map(str, column.to_numpy()))


def _step(number: int, hold: _Hold) -> beam.DoFn:
    return _step_class(number)(hold)


@functools.cache
def _step_class(number: int) -> type[beam.DoFn]:
    """Each step names its timers apart: the FnApi runner mixes up those of steps that it fuses."""
    rows = beam.DoFn.StateParam(userstate.BagStateSpec("held", BatchCoder()))
    kept = beam.DoFn.StateParam(userstate.ReadModifyWriteStateSpec("memory", BatchCoder()))
    known = beam.DoFn.StateParam(
        userstate.ReadModifyWriteStateSpec("marks", beam.coders.FastPrimitivesCoder())
    )
    timers = [userstate.TimerSpec(f"{name} {number}", TimeDomain.WATERMARK) for name in ("first", "last")]
    early, late = map(beam.DoFn.TimerParam, timers)

    def callback() -> Any:
        def fire(
            self: Any,
            time: Any = beam.DoFn.TimestampParam,
            held: Any = rows,
            memory: Any = kept,
            marks: Any = known,
            first: Any = early,
            last: Any = late,
        ) -> Any:
            return self.hold.close(time, held, memory, marks, first, last)

        return fire

    class Hold(beam.DoFn):
        def __init__(self, hold: _Hold) -> None:
            self.hold = hold

        def __reduce__(self) -> tuple[Any, ...]:
            return _step, (number, self.hold)

        def process(
            self, element: Any, held: Any = rows, marks: Any = known, first: Any = early, last: Any = late
        ) -> Any:
            return self.hold.add(element, held, marks, first, last)

        on_first, on_last = callback(), callback()

    for timer, name in zip(timers, ("on_first", "on_last"), strict=True):
        getattr(Hold, name).__name__ = name  # by which Beam finds it
        userstate.on_timer(timer)(getattr(Hold, name))
    return Hold


class _Hold:
    """One timer is for the first row that waits. The other is for the last, so that where the watermark leaps
    past them all, as at the end of a stream, a runner that fires both at once closes everything in one go."""

    def __init__(self, what: str, closer: Closer, columns: list[int], origin: dict[str, int]) -> None:
        self._what = what
        self._closer = closer
        self._columns = columns
        self._origin = origin

    def add(self, element: tuple[int, Batch], held: Any, marks: Any, first: Any, last: Any) -> Any:
        batch, known = element[1], _Marks(*marks.read() or ())
        late: list[Any] = []
        if integers(batch, 0).min() <= known.closed:
            late = self._rejected(where_due(batch, "less_equal", known.closed))
            batch = where_due(batch, "greater", known.closed)
        if not batch.rows:
            return late
        held.add(self._closer.to_hold(Batch.of([batch.table.column(at) for at in self._columns], batch.rows)))
        known = known._replace(pieces=known.pieces + 1)
        if known.pieces % _MOST_PIECES == 0 and self._closer.compacts:
            compacted = self._closer.compacted(Batch.concat(held.read()))
            held.clear()
            held.add(compacted)
        marks.write(tuple(self._with_timers(known, integers(batch, 0), first, last)))
        return late

    def close(self, time: Timestamp, held: Any, memory: Any, marks: Any, first: Any, last: Any) -> Any:
        known, now = _Marks(*marks.read()), time.micros // 1000 + 1  # runners keep only the milliseconds
        if now <= known.closed or not known.pieces:
            return []
        closing = self._closer.close(Batch.concat(held.read()), memory.read(), known.closed, now)
        held.clear()
        if closing.held.rows:
            held.add(closing.held)
        if closing.memory is not None:
            memory.write(closing.memory)
        still_set = known.last if known.last is not None and known.last > now else None
        known = _Marks(now, None, still_set, now + closing.rest, int(closing.held.rows > 0))
        marks.write(tuple(self._with_timers(known, closing.waiting, first, last)))
        return [TimestampedValue(batch, _instant(due)) for due, batch in closing.results]

    def _with_timers(self, known: _Marks, waiting: Any, first: Any, last: Any) -> _Marks:
        if not len(waiting):
            return known
        earliest = max(int(waiting.min()) + self._closer.ahead, known.rested)
        latest = max(int(waiting.max()) + self._closer.ahead, earliest)
        if known.first is None or earliest < known.first:
            first.set(_instant(earliest))
            known = known._replace(first=earliest)
        if known.last is None or latest > known.last:
            last.set(_instant(latest))
            known = known._replace(last=latest)
        return known

    def _rejected(self, batch: Batch) -> list[Any]:
        def rows() -> Iterator[_rejects.Rejected]:
            columns = [_values_of(batch.table.column(place)) for place in self._origin.values()]
            for due, *values in zip(integers(batch, 0).tolist(), *columns, strict=True):
                row = json.dumps(dict(zip(self._origin, values, strict=True)), default=str).encode()
                if due == NEVER:
                    yield _rejects.Rejected("malformed", self._what, "its time is missing", row)
                else:
                    yield _rejects.Rejected("late", self._what, "the results for its time have gone out", row)

        return _rejects.counted(list(rows()))
