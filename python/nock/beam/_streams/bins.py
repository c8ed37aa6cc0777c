"""Aggregations over bins of event time. Each open bin is held as partial groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nock import _native
from nock._compute.exprs import cast
from nock._compute.wall_clock import int64
from nock._model import dtypes
from nock._native import Dataset, Expr, Plan, call, literal
from nock.beam._batch import Batch, EmptyBins, Traits
from nock.beam._bins import Ruler
from nock.beam._expand import Expansion
from nock.beam._program import Program
from nock.beam._streams import holding
from nock.beam._streams.flow import Flow, computed, integers, runs, stand_in, types_of
from nock.beam._streams.holding import Closer, Closing, where_due
from nock.beam._streams.states import Aggregation, States

_MOST_EMPTY_BINS = 10_000_000  # that one closing may give


def binned(
    within: Expansion,
    flow: Flow,
    times: Expr,
    keys: Sequence[Expr],
    aggregations: Sequence[Aggregation],
    needs_order: bool,
    ruler: Ruler,
    fills: bool,
) -> Flow:
    """The keys, each bin's label, and the results. If it `fills`, a key has all bins up to its last."""
    grace = holding.grace_of(flow, "resample")
    flow = flow.but(plan=flow.plan.filter(call("not", call("is_null", times))))
    end = call("add", ruler.start(times), int64(ruler.step))
    due = call("add", holding.in_milliseconds(end, ruler.unit), int64(grace))
    ties = (flow.order or ()) if needs_order else ()
    arguments = [own.argument for own in aggregations if own.argument]
    shipped = list(dict.fromkeys([*keys, times, *arguments, *(key for key, *_ in ties)]))
    scan = stand_in([due.type, *(expr.type for expr in shipped)])
    moved = dict(zip(shipped, scan.columns[1:], strict=True))
    groups = [scan.columns[0], *(moved[key] for key in keys), ruler.label(moved[times])]
    asked = [own._replace(argument=own.argument and moved[own.argument]) for own in aggregations]
    ordered = holding.in_time_order(
        scan, moved[times], [(moved[key], down, nulls) for key, down, nulls in ties]
    )
    whole = ordered.aggregate(groups, [tuple(own) for own in asked])  # type: ignore[misc]

    counts = [own.function.startswith("count") for own in aggregations]
    filler = _Filler(len(keys), ruler.step, counts) if fills else None
    closer = (
        _Rows(Program(whole, [scan]), filler) if needs_order else _Groups(States(scan, groups, asked), filler)
    )
    results = holding.held_until_due(within, "resample", flow, due, shipped, keys, closer)
    step = -(-ruler.step * 10**6 // holding.TICKS_PER_SECOND[ruler.unit])
    empty_bins = EmptyBins.NONE if not fills else EmptyBins.BY_KEY if keys else EmptyBins.IN_ORDER
    traits = Traits(lag=1000 * grace + step + 1000, empty_bins=empty_bins)
    return Flow.of(traits.on(results), types_of(whole)[1:])


class _Filler(NamedTuple):
    """Adds the empty bins. It remembers each key's last label, as ticks after the keys."""

    key_count: int
    step: int
    counts: list[bool]  # which aggregations are 0 for no rows

    def filled(self, bins: Batch, memory: Batch | None) -> tuple[Batch, Batch]:
        scan = bins.dataset().scan()
        due, *keys, label = scan.columns[: self.key_count + 2]
        marks = scan.project([*keys, cast(label, dtypes.INT64), due])
        if memory is not None:
            earlier = memory.dataset().scan()
            marks = _native.concat([earlier.project([*earlier.columns, int64(0)]), marks])
        *keys, ticks, due = marks.columns
        previous = call("shift", ticks, int64(1), literal(dtypes.INT64, None))
        lined_up = marks.window(keys, [(ticks, False, False)], [previous])
        previous = lined_up.columns[-1]
        missing = call(
            "subtract", call("floor_divide", call("subtract", ticks, previous), int64(self.step)), int64(1)
        )
        gaps = computed(
            lined_up.filter(call("greater", missing, int64(0))).project([due, *keys, previous, missing])
        )
        if gaps.rows:
            bins = Batch.concat([self._empty_bins(gaps, scan), bins])
        return bins, computed(marks.aggregate(keys, [("max", ticks)]))

    def _empty_bins(self, gaps: Batch, like: Plan) -> Batch:
        sizes = integers(gaps, -1)
        if sizes.sum(dtype=np.float64) > _MOST_EMPTY_BINS:
            raise ValueError(
                f"resample would give over {_MOST_EMPTY_BINS:,} empty bins at once, since some times lie far "
                "from the others. Filter those out, or group by a pandas.Grouper in a list, which gives none"
            )
        starts = np.concatenate([[0], sizes.cumsum()])
        numbers = Dataset.from_arrays([], int(starts[-1])).scan().row_number()
        place = call("latest_edge", numbers.columns[0], literal(dtypes.BINARY, starts.tobytes()))
        table = Batch.of([*gaps.table.columns[:-1], starts[:-1]], gaps.rows).dataset().scan().row_number()
        joined = numbers.join(table, "inner", [place], table.columns[-1:], False)
        number, due, *keys, previous, start, _ = joined.columns
        steps = call("add", call("subtract", number, start), int64(1))
        label, *results = like.columns[self.key_count + 1 :]
        label = cast(call("add", previous, call("multiply", steps, int64(self.step))), label.type)
        values = [
            literal(own.type, 0 if is_count else None)
            for own, is_count in zip(results, self.counts, strict=True)
        ]
        return computed(joined.project([due, *keys, label, *values]))


class _Bins(Closer):
    def __init__(self, filler: _Filler | None) -> None:
        self._filler = filler

    def closed(self, bins: Batch, held: Batch, memory: Batch | None) -> Closing:
        if self._filler is not None and bins.rows:
            bins, memory = self._filler.filled(bins, memory)
        scan = bins.dataset().scan()
        due, *columns = scan.columns
        results = list(runs(computed(scan.sort([(due, False, False)]).project([*columns, due]))))
        return Closing(results, held, integers(held, 0), memory)


class _Groups(_Bins):
    compacts = True

    def __init__(self, states: States, filler: _Filler | None) -> None:
        super().__init__(filler)
        self._states = states

    def to_hold(self, rows: Batch) -> Batch:
        return self._states.of(rows)

    def compacted(self, held: Batch) -> Batch:
        return self._states.compacted(held)

    def close(self, held: Batch, memory: Batch | None, before: int, now: int) -> Closing:
        bins = self._states.finished(where_due(held, "less_equal", now))
        return self.closed(bins, self.compacted(where_due(held, "greater", now)), memory)


class _Rows(_Bins):
    """For `first`, `last` and their kin, which need a bin's rows in the order of their times."""

    def __init__(self, program: Program, filler: _Filler | None) -> None:
        super().__init__(filler)
        self._program = program

    def close(self, held: Batch, memory: Batch | None, before: int, now: int) -> Closing:
        bins = self._program.run([where_due(held, "less_equal", now)])
        return self.closed(bins, where_due(held, "greater", now), memory)
