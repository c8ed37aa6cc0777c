"""The `.dt` accessor's methods: rounding, units, text, weeks and periods."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.errors import OutOfBoundsDatetime, OutOfBoundsTimedelta
from pandas.tseries.frequencies import to_offset

from nock import _errors
from nock._compute import exprs, wall_clock
from nock._compute.arithmetic import in_unit
from nock._compute.probe import probe
from nock._compute.wall_clock import SECONDS_PER_DAY, int64, ticks, ticks_in
from nock._decline import Decline
from nock._deferred import frame_of, length_of, new_frame, new_series
from nock._evaluate import Query, evaluate
from nock._model import Column, Frame, Labels, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, Type, call, literal
from nock._registry import translates
from nock._translate.row_index import index_of_columns


def _call(series: pd.Series, name: str, *args: Any) -> Any:
    return getattr(series.dt, name)(*args)


def prepare(series: pd.Series, name: str, kinds: str, *args: Any) -> tuple[Frame, Expr, Dtype]:
    """The frame, its times, and the dtype that pandas' method gives for these arguments."""
    frame = frame_of(series)
    column = frame.only
    if dtypes.family(column.dtype) not in (Family.NUMPY, Family.ARROW) or column.expr.type.kind not in kinds:
        raise Decline(f"nock has no {name} of the dtype {column.dtype}")
    wall_clock.require_readable(frame.rows, column)
    return frame, column.expr, probe(_call, (column,), name, *args).dtype


def _is_arrow(dtype: Dtype) -> bool:
    return dtypes.family(dtype) is Family.ARROW


def _round(
    name: str, series: pd.Series, freq: Any, ambiguous: Any = "raise", nonexistent: Any = "raise"
) -> pd.Series:
    if not all(isinstance(rule, str | bool) for rule in (ambiguous, nonexistent)):
        raise Decline("the rules for changes of the clocks are not names")
    frame, expr, dtype = prepare(series, name, "Mm", freq, ambiguous, nonexistent)
    offset = to_offset(freq)
    step = wall_clock.whole_ticks(pd.Timedelta(offset.nanos), expr.type.unit)
    is_arrow = _is_arrow(dtype)
    if is_arrow and expr.type.kind == "M" and offset.nanos > SECONDS_PER_DAY * 10**9:
        wall_clock.require_arrow_rules(frame.rows, expr, expr.type.zone)
    if step <= 0 or (is_arrow and ticks_in(expr, SECONDS_PER_DAY) % step):
        raise Decline(f"nock cannot {name} the dtype {dtype} to {freq!r}")
    if is_arrow and expr.type.zone:
        return new_series(frame.with_columns([Column(_rounded_by_arrow(name, expr, step), dtype)]))
    wall = wall_clock.shown(expr)
    value = ticks(wall)
    count = call("floor_divide", value, int64(step))
    rest = call("subtract", value, call("multiply", count, int64(step)))
    if name != "floor":
        least = int64(1 if name == "ceil" else (step + 1) // 2)
        if name == "round" and step % 2 == 0 and not is_arrow:  # a half goes to the even neighbour
            rest = call("add", rest, call("bit_and", count, int64(1)))
            least = int64(step // 2 + 1)
        count = call("add", count, ticks(call("greater_equal", rest, least)))
    tag = _errors.may_fail(OutOfBoundsDatetime if expr.type.kind == "M" else OutOfBoundsTimedelta)
    rounded = exprs.cast(call("multiply_checked", count, int64(step), tag=tag), wall.type)
    result = wall_clock.localized(frame.rows, rounded, expr.type, ambiguous, nonexistent)
    return new_series(frame.with_columns([Column(result, dtype)]))


def _rounded_by_arrow(name: str, expr: Expr, step: int) -> Expr:
    """Arrow finds the neighbours on the wall clock, and chooses between them as instants."""
    wall = wall_clock.floored(wall_clock.shown(expr), step)
    below = wall_clock.localized_by_arrow(wall, expr.type)
    if name == "floor":
        return below
    later = exprs.cast(call("add", ticks(wall), int64(step)), wall.type)
    above = wall_clock.localized_by_arrow(call("if_else", call("less", below, expr), later, wall), expr.type)
    if name == "ceil":
        return above
    down, up = call("subtract", ticks(expr), ticks(below)), call("subtract", ticks(above), ticks(expr))
    return call("if_else", call("less", down, up), below, above)


for _name in ("floor", "ceil", "round"):
    translates(f"Series.dt.{_name}")(functools.partial(_round, _name))


@translates("Series.dt.as_unit")
def as_unit(series: pd.Series, unit: str) -> pd.Series:
    frame, expr, dtype = prepare(series, "as_unit", "Mm", unit)
    exception: type[Exception] = OutOfBoundsDatetime if expr.type.kind == "M" else OutOfBoundsTimedelta
    engine = dtypes.required_type(dtype)
    if _is_arrow(dtype):
        exception = pa.ArrowInvalid
        if ticks_in(literal(engine, 0), 1) < ticks_in(expr, 1):
            raise Decline("Arrow has rules of its own for a coarser unit")
    return new_series(frame.with_columns([Column(in_unit(frame.only, engine, exception), dtype)]))


def _spelled(frame: Frame, expr: Expr, pattern: str, dtype: Dtype) -> pd.Series:
    wall = wall_clock.shown(expr) if expr.type.kind == "M" else exprs.cast(expr, Type("timestamp", unit="s"))
    text = call("format_time", wall, literal(dtypes.STRING, pattern))
    return new_series(frame.with_columns([Column(text, dtype, missing=np.nan)]))


def _name_of(name: str, pattern: str, series: pd.Series, locale: None = None) -> pd.Series:
    if locale is not None:
        raise Decline("nock knows only the English names")
    frame, expr, dtype = prepare(series, name, "MD")
    return _spelled(frame, expr, pattern, dtype)


translates("Series.dt.day_name")(functools.partial(_name_of, "day_name", "%A"))
translates("Series.dt.month_name")(functools.partial(_name_of, "month_name", "%B"))


@translates("Series.dt.strftime")
def strftime(series: pd.Series, date_format: str) -> pd.Series:
    frame, expr, dtype = prepare(series, "strftime", "M", date_format)
    wall_clock.require_strftime(date_format, _is_arrow(dtype))
    if expr.type.unit != "ns":
        day = ticks_in(expr, SECONDS_PER_DAY)
        first, last = wall_clock.FOUR_DIGIT_YEARS
        if exprs.any_row(frame.rows, exprs.outside(ticks(expr), first * day, last * day)):
            raise Decline("a year is not of four digits")
    return _spelled(frame, expr, date_format, dtype)


def _iso_part(series: pd.Series, label: str) -> Any:
    return series.dt.isocalendar()[label]


@translates("Series.dt.isocalendar")
def isocalendar(series: pd.Series) -> pd.DataFrame:
    frame = frame_of(series)
    column, labels = frame.only, ("year", "week", "day")
    is_arrow = _is_arrow(column.dtype)
    if column.expr.type.kind != "M" or (is_arrow and not _arrow_calendar_has_labels()):
        raise Decline(f"nock has no isocalendar of the dtype {column.dtype}")
    wall_clock.require_readable(frame.rows, column)
    date = wall_clock.day_of(column.expr)
    weekday = ticks(call("day_of_week", date))
    thursday = exprs.cast(call("add", call("subtract", ticks(date), weekday), int64(3)), dtypes.DATE)
    week = call("floor_divide", call("add", ticks(call("day_of_year", thursday)), int64(6)), int64(7))
    columns = []
    for label, part in zip(
        labels, (call("year", thursday), week, call("add", weekday, int64(1))), strict=True
    ):
        outcome = probe(_iso_part, (column,), label)
        value = exprs.cast(part, dtypes.required_type(outcome.dtype))
        if outcome.absent is not pd.NA:  # pandas shows what Arrow stores under a null
            value = call("coalesce", value, literal(value.type, int(outcome.absent)))
        columns.append(Column(value, outcome.dtype))
    result = frame.with_columns(columns, Labels(labels))
    return new_frame(result if is_arrow else _index_set(result))


@functools.cache
def _arrow_calendar_has_labels() -> bool:
    return bool(_iso_part(pd.Series([0], [7], "timestamp[s][pyarrow]"), "week").index[0] == 7)


def _index_set(frame: Frame) -> Frame:
    """pandas gives the index to `set_index`, which makes a range of integers that are evenly spaced."""
    index = frame.index
    (level, *others) = index.levels
    if others or index.span is not None or level.narrow_dtype.kind != "i" or length_of(frame) == 1:
        return frame
    result = index_of_columns(frame.assign("index", level), ["index"], drop=True)
    return result.with_index(result.index.renamed(index.names))


@translates("Series.dt.to_period")
def to_period(series: pd.Series, freq: str) -> pd.Series:
    """The engine cannot hold periods, so their numbers are computed at once."""
    if type(freq) is not str:
        raise Decline("the frequency is not a name")
    frame, expr, dtype = prepare(series, "to_period", "M", freq)
    ordinal = call("coalesce", _ordinal(expr, dtype), int64(-(2**63)))
    (result,) = evaluate([Query.of(frame.with_columns([Column(ordinal, np.dtype(np.int64))]))])
    periods = pd.arrays.PeriodArray(result.arrays[0], dtype=dtype)
    return pd.Series(periods, result.index_labels, name=frame.name, copy=False)


def _ordinal(expr: Expr, dtype: Dtype) -> Expr:
    """The number of each time's period. Periods of one length differ by where they start."""
    offset = dtype.freq
    code = offset.rule_code.split("-")[0]
    if code in ("ME", "QE", "YE"):
        years = call("subtract", ticks(call("year", expr)), int64(1970))
        count = call("add", call("multiply", years, int64(12)), ticks(call("month", expr)))
        count, length = call("subtract", count, int64(1)), {"ME": 1, "QE": 3, "YE": 12}[code]
        starts = [pd.Timestamp(1970, month + 1, 1) for month in range(length)]
    elif code == "W":
        count, length = ticks(wall_clock.day_of(expr)), 7
        starts = [pd.Timestamp(1970, 1, day + 1) for day in range(length)]
    elif code in ("D", "h", "min", "s"):
        return call("floor_divide", ticks(expr), int64(ticks_in(expr, offset.base.nanos // 10**9)))
    else:
        raise Decline(f"nock has no periods of {offset.rule_code!r}")
    # Over one period's length from the epoch, the ordinals sum to what must be added before dividing.
    shift = sum(start.to_period(dtype.name[len("period[") : -1]).ordinal for start in starts)
    return call("floor_divide", call("add", count, int64(shift)), int64(length))
