"""A row for each of some regular times, taken from the row at that time, before it or after it."""

from __future__ import annotations

import functools
from typing import Any

import pandas as pd

from nock import _pandas_private as private
from nock._compute import exprs
from nock._compute.operands import TICKS_PER_SECOND
from nock._compute.wall_clock import int64, ticks
from nock._decline import Decline
from nock._deferred import frame_of, is_deferred, new_like
from nock._model import Frame, Gap, LookUp, Rows
from nock._native import Expr, call, literal
from nock._options import options
from nock._registry import translates
from nock._translate.group_by import Grouping
from nock._translate.indexing.neighbours import require_gain
from nock._translate.times.edges import Scale, is_in_order, laid_out, span_of, with_labels
from nock._translate.times.groupers import picked
from nock._translate.trials import trial

_METHODS = {None: None, "ffill": "ffill", "pad": "ffill", "bfill": "bfill", "backfill": "bfill"}


@translates("DataFrame.asfreq", "Series.asfreq")
def asfreq(obj: Any, freq: Any, method: str | None = None) -> Any:
    if not (method is None or type(method) is str) or method not in _METHODS:
        raise Decline(f"nock cannot fill by {method!r}")
    require_gain(obj)
    frame = frame_of(obj)
    times, name = picked(frame, False, None, None)
    ends, has_missing = span_of(frame, times, name)
    labels = laid_out(ends, lambda _: pd.date_range(ends[0], ends[1], freq=freq, name=name, unit=ends.unit))
    if has_missing:
        raise Decline("some times are missing")
    return new_like(obj, _at(_in_order(frame, method is None), labels, _METHODS[method], None))


def _upsampled(method: str | None, grouping: Grouping, limit: int | None = None) -> Any:
    bins = grouping.bins
    assert bins is not None
    if len(bins.keys.columns) > 1 or not bins.is_index or bins.edges.span.has_missing:
        raise Decline("the times are in groups, are not the index, or are missing")
    if bins.arrow_dtype is not None:
        raise Decline("the times are Arrow's")
    if limit is not None and (type(limit) is not int or not 0 < limit < 2**62):
        raise Decline("the limit is not a positive integer")
    require_gain(grouping.source)
    frame = _in_order(frame_of(grouping.source), True)
    return new_like(
        grouping.source, _at(frame, private.upsampled_labels(bins.edges.resampler), method, limit)
    )


translates("Resampler.ffill")(functools.partial(_upsampled, "ffill"))
translates("Resampler.bfill")(functools.partial(_upsampled, "bfill"))


@translates("Resampler.asfreq")
def resampled_asfreq(grouping: Grouping) -> Any:
    return _upsampled(None, grouping)


def leave_finer_bins_to_pandas(obj: Any, rule: Any) -> None:
    """With more bins than rows, laying them out is most of the work, and pandas would then do it again."""
    if (
        not options.min_rows
        or is_deferred(obj)
        or not isinstance(obj.index, pd.DatetimeIndex)
        or len(obj) < 2
    ):
        return
    step = trial(lambda: pd.tseries.frequencies.to_offset(rule))
    times = obj.index.asi8
    nanos_apart = (int(times[-1]) - int(times[0])) * 10**9 // TICKS_PER_SECOND[obj.index.unit]
    if (
        isinstance(step, pd.offsets.Tick)
        and nanos_apart > len(times) * step.nanos
        and obj.index[0] is not pd.NaT
    ):
        require_gain(obj)


def _in_order(frame: Frame, may_sort: bool) -> Frame:
    times = frame.index.levels[0].expr
    if is_in_order(frame.rows, times, strictly=True):
        return frame
    if may_sort and is_in_order((frame := frame.sort([times], [False])).rows, times, strictly=True):
        return frame
    raise Decline("some times repeat, or are out of order")


def _neighbours(times: Expr, labels: Any) -> tuple[Expr, Expr]:
    """The places of the last label that is not later than each time, and of the first that is not earlier."""
    scale, last = Scale.of(labels), int(labels.asi8[-1])

    def place(value: Expr) -> Expr:
        within = scale.place(call("minimum", value, int64(last)))
        return call("if_else", call("less", value, int64(scale.first)), int64(-1), within)

    return place(times), call("add", place(call("subtract", times, int64(1))), int64(1))


def _at(frame: Frame, labels: Any, method: str | None, limit: int | None) -> Frame:
    if len(labels) == 0 or labels.freq is None or labels.freq.n < 0 or not frame.columns:
        raise Decline("there are no labels, or no columns")
    before, after = _neighbours(ticks(frame.index.levels[0].expr), labels)
    slot = after if method == "ffill" else before
    rows, place = Rows.in_memory((), len(labels)).numbered()
    wanted = place
    if method is None:
        source = frame.rows.plan.filter(call("equal", before, after))
    else:
        source = frame.rows.plan.distinct([slot], "last" if method == "ffill" else "first")
        source = source.filter(call("not", exprs.outside(slot, 0, len(labels) - 1)))
        # `other` is the label on a row's far side, from which the limit counts.
        other = before if method == "ffill" else after
        rows, found = rows.append(LookUp(source.project([slot, other])), [place])
        fill = "fill_forward" if method == "ffill" else "fill_backward"
        rows, (wanted, other) = rows.windowed([call(fill, value, int64(len(labels))) for value in found])
        if limit is not None:
            is_near = call("less_equal", call("abs", call("subtract", place, other)), int64(limit))
            wanted = call("if_else", is_near, wanted, literal(wanted.type, None))
    look_up = LookUp(source.project([slot, *frame.stored()]))
    rows, (witness, *stored) = rows.append(look_up, [wanted])
    return with_labels(rows, place, frame.carried(stored, Gap(rows, witness)), frame.labels, labels)
