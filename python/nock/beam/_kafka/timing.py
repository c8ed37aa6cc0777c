"""The event times of a partition's rows: its watermark, which rows are late, and batches for windows."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import apache_beam as beam

from nock._compute.wall_clock import int64
from nock._model import dtypes
from nock._native import Expr, call
from nock.beam._batch import Batch
from nock.beam._streams.flow import computed, integers, runs
from nock.beam._streams.holding import NEVER, TICKS_PER_SECOND

_MICROS = 10**6
_CLOCK_SKEW = 3600 * _MICROS  # a time further ahead of the clock is taken for a mistake
_LATEST = 2**53 * 1000 // 2  # well within the times that Beam has
_ANY_LATENESS = 2**63 - 1


class Timed(NamedTuple):
    """Batches, each with its earliest time. Of the late rows, the places of those that are left out and the
    number of those that are not. Times are in microseconds."""

    batches: list[tuple[int, Batch]]
    late: list[int]
    kept: int
    watermark: int


class Timing(NamedTuple):
    """The watermark follows the latest time so far by `delay`. A row behind it is late, and is left out if
    that is by more than `lateness`. The runner's watermark is never further on, so it drops no others.

    A batch has only rows of one `pane`, a length and an offset of time within which the windows agree.
    """

    delay: int
    lateness: int
    pane: tuple[int, int] | None

    @staticmethod
    def of(delay: int, keep_late: bool, windowing: Any) -> Timing:
        pane = windowing and _pane_of(windowing.windowfn)
        if keep_late and pane:
            raise ValueError(
                "keep_late cannot go with windows, since the runner drops what comes after they expire. "
                "Give window=beam.WindowInto(..., allowed_lateness=seconds)"
            )
        allowed = min(windowing.allowed_lateness.micros, _ANY_LATENESS) if windowing else 0
        return Timing(delay, _ANY_LATENESS if keep_late else allowed, pane)

    def timed(self, batch: Batch, column: int, watermark: int) -> Timed:
        """The batch's last column has each row's place. In the results it has each row's time."""
        scan = batch.dataset().scan()
        *columns, place = scan.columns
        micros, now = _microseconds(columns[column]), int64(time.time_ns() // 1000)
        is_sane = call("less", micros, call("add", now, int64(_CLOCK_SKEW)))
        believed = call("if_else", is_sane, call("minimum", micros, now), int64(NEVER))
        plan = scan.window((), (), [call("running_max", believed)])
        reached = call("maximum", call("subtract", plan.columns[-1], int64(self.delay)), int64(watermark))
        behind = call("subtract", call("maximum", reached, micros), micros)
        marked = computed(plan.project([*columns, micros, behind, place, reached]))
        scan = marked.dataset().scan()
        *columns, micros, behind, place, _ = scan.columns
        is_lost = call("greater", behind, int64(self.lateness))
        late = integers(computed(scan.filter(is_lost).project([place])), 0).tolist()
        kept = computed(scan.filter(call("greater", behind, int64(0))).project([place])).rows - len(late)
        batches = self._by_pane(scan.filter(call("not", is_lost)), columns, micros)
        return Timed(list(batches), late, kept, int(integers(marked, -1)[-1]))

    def _by_pane(self, plan: Any, columns: Sequence[Expr], micros: Expr) -> Iterator[tuple[int, Batch]]:
        pane = int64(0)
        if self.pane is not None:
            pane = call("floor_divide", call("subtract", micros, int64(self.pane[1])), int64(self.pane[0]))
            plan = plan.sort([(pane, False, False)])
        for _, part in runs(computed(plan.project([*columns, micros, pane]))):
            yield int(integers(part, -1).min()), part


def _pane_of(windows: Any) -> tuple[int, int] | None:
    if type(windows) is beam.window.GlobalWindows:
        return None
    if type(windows) is beam.window.FixedWindows:
        return windows.size.micros, windows.offset.micros
    if type(windows) is beam.window.SlidingWindows:
        return math.gcd(windows.size.micros, windows.period.micros), windows.offset.micros
    return 1, 0


def _microseconds(times: Expr) -> Expr:
    ticks, per_second = call("cast", times, type=dtypes.INT64), TICKS_PER_SECOND[str(times.type.unit)]
    if per_second > _MICROS:
        return call("floor_divide", ticks, int64(per_second // _MICROS))
    factor = _MICROS // per_second
    held = call("maximum", call("minimum", ticks, int64(_LATEST // factor)), int64(-_LATEST // factor))
    return call("multiply", held, int64(factor))
