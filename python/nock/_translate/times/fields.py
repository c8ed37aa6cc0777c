"""The `.dt` accessor: fields of dates, timestamps and durations."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import pandas as pd
import pyarrow as pa

from nock import _errors
from nock._compute import exprs, wall_clock
from nock._compute.operands import TICKS_PER_SECOND
from nock._compute.probe import Outcome, probe
from nock._decline import Decline
from nock._deferred import frame_of, new_series
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate.trials import REFUSED, trial

_FIELDS = {
    **{
        name: name
        for name in ("year", "month", "day", "quarter", "day_of_week", "day_of_year", "days_in_month")
    },
    **{name: name for name in ("is_leap_year", "hour", "minute", "second", "microsecond", "nanosecond")},
    "dayofweek": "day_of_week",
    "weekday": "day_of_week",
    "dayofyear": "day_of_year",
    "daysinmonth": "days_in_month",
}


def _read(series: pd.Series, name: str) -> Any:
    value = getattr(series.dt, name)
    return value() if callable(value) else value


def _prepare(series: pd.Series, name: str, kinds: str) -> tuple[Frame, Expr, Outcome]:
    frame = frame_of(series)
    column = frame.only
    if dtypes.family(column.dtype) not in (Family.NUMPY, Family.ARROW) or column.expr.type.kind not in kinds:
        raise Decline(f"nock has no {name} of the dtype {column.dtype}")
    wall_clock.require_readable(frame.rows, column)
    return (
        frame,
        column.expr,
        probe(_read, (column,), name, any_values=True, may_be_deprecated=name in _FIELDS),
    )


def _deliver(frame: Frame, expr: Expr, outcome: Outcome) -> pd.Series:
    if outcome.family is Family.ARROW:
        column = Column(exprs.cast(expr, dtypes.required_type(outcome.dtype)), outcome.dtype)
    elif expr.type.kind == "b":
        column = Column(exprs.null_as(frame.rows, expr, False), outcome.dtype)
    elif expr.type.kind == "i":
        column = exprs.numpy_integers(frame.rows, expr, dtypes.dtype_for(Family.NUMPY, expr.type))
    else:
        column = Column(expr, outcome.dtype)
    return new_series(frame.with_columns([column]))


def _register_field(name: str, function: str) -> None:
    @translates(f"Series.dt.{name}")
    def field(series: pd.Series) -> pd.Series:
        frame, expr, outcome = _prepare(series, name, "MD")
        result = _deliver(frame, call(function, expr), outcome)
        for warning in outcome.deprecations:
            warnings.warn(str(warning.message), warning.category, stacklevel=_errors.user_stack_level())
        return result


for _name, _function in _FIELDS.items():
    _register_field(_name, _function)


def _register_boundary(period: str, months: int, end: str) -> None:
    name = f"is_{period}_{end}"

    @translates(f"Series.dt.{name}")
    def boundary(series: pd.Series) -> pd.Series:
        frame, expr, outcome = _prepare(series, name, "MD")
        day, month = call("day", expr), call("month", expr)
        is_end = end == "end"
        on_day = call("equal", day, call("days_in_month", expr) if is_end else literal(day.type, 1))
        place = call("modulo", month, literal(month.type, months))
        in_month = call("equal", place, literal(month.type, 0 if is_end else 1 % months))
        return _deliver(frame, call("and", on_day, in_month), outcome)


for _period, _months in {"month": 1, "quarter": 3, "year": 12}.items():
    _register_boundary(_period, _months, "start")
    _register_boundary(_period, _months, "end")


@translates("Series.dt.date")
def date(series: pd.Series) -> pd.Series:
    frame, expr, outcome = _prepare(series, "date", "MD")
    if outcome.family is Family.ARROW:
        return _deliver(frame, wall_clock.day_of(expr), outcome)
    if frame.rows.plan.may_be_null(expr) and not exprs.any_row(
        frame.rows, call("not", call("is_null", expr))
    ):
        raise Decline("every time is missing, which changes the dtype")
    return new_series(frame.with_columns([Column(wall_clock.day_of(expr), dtypes.OBJECT, missing=pd.NaT)]))


@translates("Series.dt.normalize")
def normalize(series: pd.Series) -> pd.Series:
    frame, expr, outcome = _prepare(series, "normalize", "M")
    if outcome.family is Family.ARROW:
        return _deliver(frame, wall_clock.localized_by_arrow(wall_clock.midnight(expr), expr.type), outcome)
    return _deliver(frame, wall_clock.localized(frame.rows, wall_clock.midnight(expr), expr.type), outcome)


def _ticks_in(expr: Expr, seconds: int) -> Expr:
    return wall_clock.int64(wall_clock.ticks_in(expr, seconds))


@translates("Series.dt.days")
def days(series: pd.Series) -> pd.Series:
    frame, expr, outcome = _prepare(series, "days", "m")
    whole_days = call(
        "floor_divide", exprs.cast(expr, dtypes.INT64), _ticks_in(expr, wall_clock.SECONDS_PER_DAY)
    )
    return _deliver(frame, whole_days, outcome)


@functools.cache
def _arrow_follows_timedelta(name: str) -> bool:
    """In pandas 3.0 the seconds of an Arrow duration stop at 59, and the microseconds at 999."""
    span = pd.Timedelta("-1 days +01:02:03.004005006")
    return bool(_read(pd.Series([span], dtype="duration[ns][pyarrow]"), name).iloc[0] == getattr(span, name))


def _register_part(name: str, nanoseconds: int, count: int) -> None:
    """A part of a duration, which counts up to `count` of so many nanoseconds."""

    @translates(f"Series.dt.{name}")
    def part(series: pd.Series) -> pd.Series:
        frame, expr, outcome = _prepare(series, name, "m")
        if outcome.family is Family.ARROW and not _arrow_follows_timedelta(name):
            raise Decline(f"this pandas gives the {name} of Arrow's durations another meaning")
        per_tick = TICKS_PER_SECOND["ns"] // TICKS_PER_SECOND[expr.type.unit]
        period = literal(dtypes.INT64, max(nanoseconds * count // per_tick, 1))
        rest = call("modulo", exprs.cast(expr, dtypes.INT64), period)
        rest = call("multiply", rest, literal(dtypes.INT64, per_tick))
        value = call("floor_divide", rest, literal(dtypes.INT64, nanoseconds))
        return _deliver(frame, exprs.cast(value, dtypes.INT32), outcome)


_register_part("seconds", 10**9, wall_clock.SECONDS_PER_DAY)
_register_part("microseconds", 10**3, 10**6)
_register_part("nanoseconds", 1, 10**3)


@functools.cache
def _arrow_refuses_long_durations() -> bool:
    spans = pd.Series([2**60], dtype="duration[ns][pyarrow]")
    return trial(lambda: _read(spans, "total_seconds")) is REFUSED


@translates("Series.dt.total_seconds")
def total_seconds(series: pd.Series) -> pd.Series:
    frame, expr, outcome = _prepare(series, "total_seconds", "m")
    ticks = exprs.cast(expr, dtypes.INT64)
    if outcome.family is Family.ARROW and _arrow_refuses_long_durations():
        ticks = exprs.safely_cast(ticks, dtypes.FLOAT64, pa.ArrowInvalid)
    ticks = exprs.cast(ticks, dtypes.FLOAT64)
    return _deliver(frame, call("divide", ticks, exprs.cast(_ticks_in(expr, 1), dtypes.FLOAT64)), outcome)
