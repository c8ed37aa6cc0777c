"""`rolling` over a length of time. Rows wait until their order is known, and stay while in reach."""

from __future__ import annotations

from collections.abc import Sequence

from nock._compute.wall_clock import int64
from nock._native import Expr, call
from nock.beam._batch import Batch, EmptyBins, Traits
from nock.beam._expand import Expansion
from nock.beam._program import Program
from nock.beam._streams import holding
from nock.beam._streams.flow import Flow, integers, refusal, stand_in, types_of
from nock.beam._streams.holding import TICKS_PER_SECOND, Closer, Closing, where_due

_STEP = 1000  # milliseconds that close together
# Each closing reads all that is held, so many rows close less often: this many times in a window's length.
_MANY_ROWS = 1 << 14
_CLOSINGS_PER_WINDOW = 16


def clock_of(calls: Sequence[Expr]) -> Expr | None:
    """The times, if all these window functions reach a length of time along the same."""
    clocks = {_reach(own)[0] if _is_timed(own) else None for own in calls}
    ticks = clocks.pop() if len(clocks) == 1 else None
    if ticks is None or ticks.function != "cast" or ticks.arguments[0].type.kind != "M":
        return None
    return ticks.arguments[0]


def _is_timed(own: Expr) -> bool:
    return str(own.function).startswith("moving_") and str(own.function).endswith("_by")


def _reach(own: Expr) -> tuple[Expr, int, int]:
    """The positions, and how far before and after a row's own the call looks."""
    place = max(at for at, argument in enumerate(own.arguments) if not argument.is_literal)
    position, first, last = own.arguments[place : place + 3]
    assert isinstance(first.value, int) and isinstance(last.value, int)
    return position, max(-first.value, 0), max(last.value, 0)


def _whole_steps(ticks: int, unit: str) -> int:
    return -(-ticks // TICKS_PER_SECOND[unit]) * _STEP


def rolled(
    within: Expansion, flow: Flow, live: set[int], keys: Sequence[Expr], calls: Sequence[Expr]
) -> Flow:
    """The flow with a column for each call, after those that it has."""
    times = clock_of(calls)
    assert times is not None and times.type.unit is not None
    unit = times.type.unit
    back = _whole_steps(max(_reach(own)[1] for own in calls), unit)
    ahead = _whole_steps(max(_reach(own)[2] for own in calls), unit)
    grace = holding.grace_of(flow, "rolling", EmptyBins.NONE if ahead else EmptyBins.IN_ORDER)
    if next((descending for key, descending, _ in flow.order or () if key not in keys), False):
        raise refusal("rolling over falling times", "rows are taken in the order of their times")
    ticks = _reach(calls[0])[0]
    second = call("floor_divide", ticks, int64(TICKS_PER_SECOND[unit]))
    due = call("add", holding.in_milliseconds(second, "s"), int64(_STEP + grace))

    operands = list(dict.fromkeys(one for own in calls for one in own.arguments if not one.is_literal))
    shipped = [*keys, *operands]
    wanted = [own for place, own in enumerate(flow.columns) if own is not None and place in live]
    shipped = list(dict.fromkeys([*shipped, *wanted, *(key for key, *_ in flow.order or ())]))
    scan = stand_in([due.type, *(expr.type for expr in shipped)])
    moved = dict(zip(shipped, scan.columns[1:], strict=True))
    order = tuple((moved[key], down, nulls) for key, down, nulls in flow.order or ())
    ordered = holding.in_time_order(scan, moved[ticks], order)
    rebuilt = [call(str(own.function), *(moved.get(one, one) for one in own.arguments)) for own in calls]
    plan = ordered.window([moved[key] for key in keys], (), rebuilt)

    has_empty_bins = bool(flow.traits.empty_bins)  # which would be late if a closing waited beyond its rows
    rest = 0 if has_empty_bins else (back + ahead) // _CLOSINGS_PER_WINDOW // _STEP * _STEP
    closer = _Rolling(Program(plan, [scan]), back, ahead, rest)
    results = holding.held_until_due(within, "rolling", flow, due, shipped, keys, closer)
    empty_bins = EmptyBins.BY_KEY if has_empty_bins and keys else flow.traits.empty_bins
    traits = Traits(lag=1000 * (grace + ahead + rest + _STEP), empty_bins=empty_bins)
    result = Flow.of(traits.on(results), types_of(plan))
    columns = [
        moved[own] if own is not None and place in live else None for place, own in enumerate(flow.columns)
    ]
    names = {own: name for name, own in flow.origin}
    origin = tuple((names.get(own, str(place)), moved[own]) for place, own in enumerate(shipped))
    return result.but(
        columns=(*columns, *plan.columns[len(scan.columns) :]), order=order or flow.order, origin=origin
    )


class _Rolling(Closer):
    def __init__(self, program: Program, back: int, ahead: int, rest: int) -> None:
        self._program = program
        self._back = back
        self.ahead = ahead
        self._rest = rest

    def close(self, held: Batch, memory: Batch | None, before: int, now: int) -> Closing:
        known = now - self.ahead
        results = where_due(
            self._program.run([where_due(held, "less_equal", now)]), "greater", before - self.ahead
        )
        results = where_due(results, "less_equal", known) if self.ahead else results
        held = where_due(held, "greater", known - self._back)
        dues = integers(held, 0)
        rest = self._rest if held.rows > _MANY_ROWS else 0
        return Closing([(now, results)] if results.rows else [], held, dues[dues > known], rest=rest)
