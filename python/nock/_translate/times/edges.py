"""Where bins of time begin, and their labels. pandas lays them out, given only the first and last time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._compute import exprs, wall_clock
from nock._compute.wall_clock import int64, ticks
from nock._decline import Decline
from nock._deferred import evaluate_now, frame_of
from nock._model import Column, Frame, Labels, LookUp, RowIndex, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, call, literal
from nock._translate.trials import REFUSED, trial

_INT64 = np.dtype(np.int64)
_LONGEST_SPAN = 2**63 - 2**60  # which leaves room for the first and the last bin
_MOST_UNEVEN = 1 << 24


class Scale:
    """Rising int64 marks, which are often evenly spaced."""

    def __init__(self, marks: np.ndarray, step: int | None = None) -> None:
        self.marks = marks
        self.first = int(marks[0])
        if step is None and len(marks) > 1:
            gaps = np.diff(marks)
            if gaps.min() <= 0 or len(marks) > _MOST_UNEVEN:
                raise Decline("the bins are very many, or some have no length")
            step = int(gaps[0]) if gaps.min() == gaps.max() else None
        self.step = step

    @staticmethod
    def of(labels: Any) -> Scale:
        is_fixed = isinstance(labels.freq, pd.offsets.Tick) and labels.freq.n > 0
        return Scale(labels.asi8, wall_clock.whole_ticks(labels.freq, labels.unit) if is_fixed else None)

    def place(self, value: Expr) -> Expr:
        """Of the last mark that is not above `value`, which must lie between the first mark and the last."""
        if self.step is None:
            return call("latest_edge", value, literal(dtypes.BINARY, self.marks.tobytes()))
        return call("floor_divide", call("subtract", value, int64(self.first)), int64(self.step))

    def mark(self, rows: Rows, place: Expr) -> tuple[Rows, Expr]:
        if self.step is not None:
            return rows, call("add", call("multiply", place, int64(self.step)), int64(self.first))
        table = frame_of(pd.Series(self.marks))
        numbered, position = table.rows.numbered()
        step = LookUp(numbered.plan.project([position, table.only.expr]))
        rows, (_, mark) = rows.append(step, [place])
        return rows, mark


class Span(NamedTuple):
    """The first and last of some times, and whether any is missing."""

    ends: Any  # a DatetimeIndex
    has_missing: bool


def span_of(frame: Frame, times: Column, name: Any) -> Span:
    rows, index = frame.rows, frame.index
    if dtypes.family(times.dtype) is not Family.NUMPY or times.dtype.kind != "M":
        raise Decline(f"nock has no bins for the dtype {times.dtype}")
    wall_clock.require_known_rules(times.dtype)
    expr = times.expr
    if (known := rising_index(index, expr)) is not None:
        return _checked(private.flat_index(private.index_values(known)[[0, -1]], name), False)
    totals = Rows(
        rows.plan.aggregate((), [("min", expr), ("max", expr), ("count", expr), ("count_rows", None)]), 1
    )
    kinds = (times.dtype, times.dtype, _INT64, _INT64)
    first, last, present, count = evaluate_now(totals, list(map(Column, totals.plan.columns, kinds)))
    rows.remember_count(int(count[0]))
    if not present[0]:
        raise Decline("there are no times")
    return _checked(private.flat_index(private.concatenated([first, last]), name), present[0] < count[0])


def rising_index(index: RowIndex, times: Expr) -> pd.Index | None:
    """The concrete index that these times are, if they never fall. pandas remembers that of an Index."""
    origin = index.origin
    if origin is None or not index.whole or len(index.levels) > 1 or times != index.levels[0].stored:
        return None
    if isinstance(origin.dtype, pd.ArrowDtype):  # its labels are not laid out as the engine's times
        return None
    return origin if len(origin) > 1 and origin.is_monotonic_increasing and origin[0] is not pd.NaT else None


def _checked(ends: Any, has_missing: bool) -> Span:
    if int(ends.asi8[1]) - int(ends.asi8[0]) >= _LONGEST_SPAN:
        raise Decline("the times are too far apart")
    return Span(ends, bool(has_missing))


def laid_out(ends: pd.Index, resample: Callable[[pd.Series], Any]) -> Any:
    """pandas' resampler of just these times."""
    resampler = trial(lambda: resample(pd.Series(0, ends)))
    if resampler is REFUSED:
        raise Decline("pandas refuses these bins, or warns of them")
    return resampler


class Edges(NamedTuple):
    starts: Scale  # the first instant in each bin, and then the first after them all
    labels: Any  # a DatetimeIndex
    resampler: Any
    span: Span

    def labelled(self, rows: Rows, place: Expr) -> tuple[Rows, Column]:
        rows, label = Scale.of(self.labels).mark(rows, place)
        return rows, Column(exprs.cast(label, dtypes.required_type(self.labels.dtype)), self.labels.dtype)


def edges_of(frame: Frame, times: Column, name: Any, options: dict[str, Any]) -> Edges:
    """`options` are the arguments of `resample`."""
    span = span_of(frame, times, name)
    resampler = laid_out(span.ends, lambda series: series.resample(**options))
    labels, edges = private.bin_labels(resampler), private.bin_edges(resampler)
    if len(labels) == 0 or len(edges) <= len(labels):
        raise Decline("pandas lays these bins out in a way of its own")
    step = Scale.of(labels).step if isinstance(labels.freq, pd.offsets.Tick) else None
    starts = edges[: len(labels) + 1]
    starts = starts + 1 if resampler.closed == "right" else starts
    if span.has_missing:
        with_gap = laid_out(span.ends.insert(0, pd.NaT), lambda series: series.resample(**options))
        if not labels.equals(labels := private.bin_labels(with_gap)):
            raise Decline("a missing time changes pandas' bins")
    if int(starts[-1]) - int(starts[0]) >= 2**63:
        raise Decline("the times are too far apart")
    if not starts[0] <= span.ends.asi8[0] <= span.ends.asi8[1] < starts[-1]:
        raise Decline("some times fall outside pandas' bins")
    return Edges(Scale(starts, step), labels, resampler, span)


def with_labels(rows: Rows, place: Expr, columns: list[Column], names: Labels, labels: Any) -> Frame:
    """A frame indexed by `labels`, given rows that are numbered by `place`, one for each in order."""
    rows.remember_count(len(labels))
    rows, label = Scale.of(labels).mark(rows, place)
    level = Column(exprs.cast(label, dtypes.required_type(labels.dtype)), labels.dtype)
    index = RowIndex((level,), labels.names)
    index.origin, index.whole = labels, True
    index.positions = None if labels.freq is None else place
    return Frame(rows, columns, names, index)


def is_in_order(rows: Rows, times: Expr, strictly: bool = False) -> bool:
    """Whether the times that are not missing never fall, and with `strictly` never repeat."""
    present = Rows(rows.plan.filter(call("not", call("is_null", times))).project([ticks(times)]))
    (value,) = present.plan.columns
    present, (earlier,) = present.windowed([call("shift", value, int64(1), literal(dtypes.INT64, None))])
    return not exprs.any_row(present, call("less_equal" if strictly else "less", value, earlier))
