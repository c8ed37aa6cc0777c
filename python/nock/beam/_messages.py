"""Messages of JSON or CSV to batches, with the event time that each brings."""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
import pandas as pd
import pyarrow as pa

from nock import _native
from nock import _pandas_private as private
from nock._model import dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Dataset, Expr, Type, call
from nock.beam import _sources
from nock.beam._batch import Batch, held_as
from nock.beam._rows import Layout
from nock.beam._streams.flow import computed, int64, integers, runs
from nock.beam._streams.holding import NEVER, TICKS_PER_SECOND

_NULL_WORDS = tuple(word.encode() for word in sorted(private.NULL_WORDS))
_MICROS = 10**6
_CLOCK_SKEW = 3600 * _MICROS  # a time further ahead of the clock is taken for a mistake
_LATEST = 2**53 * 1000 // 2  # well within the times that Beam has


class Parsed(NamedTuple):
    """`places` are those of the rows among the messages, and `faults` of the others, with why."""

    columns: list[pa.Array]
    places: pa.Array
    faults: list[tuple[int, str]]


class Parser:
    """It can be pickled. The column `time`, if there is one, needs a value in every message."""

    def __init__(self, schema: Any, format: str, sep: str, date_unit: str | None, time: Hashable) -> None:
        if format not in ("json", "csv"):
            raise ValueError(f"format is 'json' or 'csv', not {format!r}")
        if not (isinstance(sep, str) and len(sep) == 1 and sep.isascii() and sep not in '"\r\n\0'):
            raise ValueError(f"sep is one ASCII character, and no quote or line break, not {sep!r}")
        if date_unit is not None and date_unit not in TICKS_PER_SECOND:
            raise ValueError(f"date_unit is 's', 'ms', 'us' or 'ns', not {date_unit!r}")
        self.names, types, self.dtypes = _columns_of(schema)
        self.arrow = list(map(held_as, types))
        if time is not None and (time not in self.names or types[self.names.index(time)].kind != "M"):
            raise ValueError(f"time names a column of datetime64 in the schema, and {time!r} is none")
        self._time = time
        self._date_unit = date_unit
        self._separator = sep.encode() if format == "csv" else b"\0"

    def parse(self, messages: tuple[bytes | None, ...]) -> Parsed:
        columns = []
        for name, arrow, dtype in zip(self.names, self.arrow, self.dtypes, strict=True):
            engine = dtypes.from_arrow_type(arrow)
            assert engine is not None
            counted = Type("duration", unit=self._date_unit or engine.unit or "s")
            columns.append((name, engine, name != self._time and _sources.may_hold_nulls(dtype), counted))
        _, arrays, faults = _native.parse_messages(messages, tuple(columns), self._separator, _NULL_WORDS)
        *values, places = map(pa.array, arrays)
        return Parsed(values, places, faults)


def _columns_of(schema: Any) -> tuple[list[str], list[Type], list[Dtype]]:
    if isinstance(schema, Mapping | pd.Series):
        names = list(schema.keys())
        known = [pd.api.types.pandas_dtype(dtype) for _, dtype in schema.items()]
        types = [dtypes.STRING if dtype == dtypes.OBJECT else dtypes.engine_type(dtype) for dtype in known]
    elif isinstance(schema, type):
        layout = Layout.of_element_type(schema)
        names, types, known = layout.names, list(layout.types), layout.dtypes
    else:
        raise TypeError(f"schema is a dict of dtypes or a NamedTuple class, not a {type(schema).__name__}")
    if not names or not all(isinstance(name, str) and "\0" not in name for name in names):
        raise ValueError("the schema needs at least one column, and strings for their names")
    for name, engine, dtype in zip(names, types, known, strict=True):
        if engine is None or engine.kind not in "biufUMD" or dtypes.family(dtype) is Family.CATEGORY:
            raise TypeError(
                f"the column {name!r} cannot be read as {dtype}: messages give bools, numbers, strings, "
                "dates and datetime64. A nested value can be read as its text, with 'str'"
            )
    return names, [engine for engine in types if engine is not None], known


class Timed(NamedTuple):
    """Batches with their event times in microseconds, the places of the late rows, and the new watermark."""

    batches: list[tuple[int, Batch]]
    late: list[int]
    watermark: int


class Timing(NamedTuple):
    """The watermark follows the latest time so far by `delay` microseconds, and a row before it is late.

    A batch has only rows of one `pane`, a length and an offset of time within which the windows agree.
    """

    column: int
    delay: int
    keeps_late: bool
    pane: tuple[int, int] | None

    @staticmethod
    def pane_of(windows: Any) -> tuple[int, int] | None:
        if type(windows) is beam.window.GlobalWindows:
            return None
        if type(windows) is beam.window.FixedWindows:
            return windows.size.micros, windows.offset.micros
        if type(windows) is beam.window.SlidingWindows:
            return math.gcd(windows.size.micros, windows.period.micros), windows.offset.micros
        return 1, 0

    def timed(self, batch: Batch, watermark: int) -> Timed:
        """The batch's last column has each row's place, and is not passed on."""
        scan = batch.dataset().scan()
        *columns, place = scan.columns
        micros, now = _microseconds(columns[self.column]), int64(time.time_ns() // 1000)
        is_sane = call("less", micros, call("add", now, int64(_CLOCK_SKEW)))
        believed = call("if_else", is_sane, call("minimum", micros, now), int64(NEVER))
        plan = scan.window((), (), [call("running_max", believed)])
        reached = call("maximum", call("subtract", plan.columns[-1], int64(self.delay)), int64(watermark))
        marked = computed(plan.project([*columns, micros, call("less", micros, reached), place, reached]))
        scan = marked.dataset().scan()
        *columns, micros, is_late, place, _ = scan.columns
        late = integers(computed(scan.filter(is_late).project([place])), 0).tolist()
        kept = scan if self.keeps_late else scan.filter(call("not", is_late))
        return Timed(list(self._by_pane(kept, columns, micros)), late, int(integers(marked, -1)[-1]))

    def _by_pane(self, plan: Any, columns: Sequence[Expr], micros: Expr) -> Iterator[tuple[int, Batch]]:
        pane = int64(0)
        if self.pane is not None:
            pane = call("floor_divide", call("subtract", micros, int64(self.pane[1])), int64(self.pane[0]))
            plan = plan.sort([(pane, False, False)])
        for _, part in runs(computed(plan.project([*columns, micros, pane]))):
            yield int(integers(part, -1).min()), Batch(part.table.remove_column(len(columns)))


def _microseconds(times: Expr) -> Expr:
    ticks, per_second = call("cast", times, type=dtypes.INT64), TICKS_PER_SECOND[str(times.type.unit)]
    if per_second > _MICROS:
        return call("floor_divide", ticks, int64(per_second // _MICROS))
    factor = _MICROS // per_second
    held = call("maximum", call("minimum", ticks, int64(_LATEST // factor)), int64(-_LATEST // factor))
    return call("multiply", held, int64(factor))


def picked(columns: Sequence[pa.Array], places: pa.Array) -> list[Any]:
    """The columns' values at these places, which ascend."""
    if not columns or len(places) == len(columns[0]):
        return list(columns)
    table = Batch.of(columns, len(columns[0])).dataset().scan().row_number()
    wanted: Dataset = Batch.of([places], len(places)).dataset()
    scan = wanted.scan()
    kept = table.join(scan, "semi", table.columns[-1:], scan.columns, False)
    return list(computed(kept.project(kept.columns[:-1])).table.columns)
