"""Dates, timestamps and durations: fields, comparisons and differences, computed on their ticks."""

from __future__ import annotations

import datetime
import operator

import pandas as pd

from nock._compute import wall_clock
from nock._compute.exprs import cast
from nock._compute.operands import TICKS_PER_SECOND, as_stored
from nock._compute.wall_clock import SECONDS_PER_DAY
from nock._decline import Decline
from nock._model.dtypes import DATE, INT64, STRING
from nock._native import Expr, Type, call, literal
from nock._udf import numbers
from nock._udf.constants import sample
from nock._udf.context import Context
from nock._udf.numbers import Operation
from nock._udf.paths import both
from nock._udf.values import (
    TIMES,
    Guarded,
    Model,
    Scalar,
    Value,
    always,
    class_of,
    describe,
    expr_of,
    flag,
    method,
    specimen,
    type_of,
)

# For each attribute, the engine's function and the span of its values.
_FIELDS = {
    "year": ("year", (-(2**31), 2**31)),
    "month": ("month", (1, 12)),
    "day": ("day", (1, 31)),
    "hour": ("hour", (0, 23)),
    "minute": ("minute", (0, 59)),
    "second": ("second", (0, 59)),
    "microsecond": ("microsecond", (0, 999_999)),
    "nanosecond": ("nanosecond", (0, 999)),
    "quarter": ("quarter", (1, 4)),
    **dict.fromkeys(("dayofweek", "day_of_week"), ("day_of_week", (0, 6))),
    **dict.fromkeys(("dayofyear", "day_of_year"), ("day_of_year", (1, 366))),
    **dict.fromkeys(("daysinmonth", "days_in_month"), ("days_in_month", (28, 31))),
}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_EDGES = {f"is_{period}_{end}" for period in _MONTHS_IN for end in ("start", "end")}
_DURATIONS = (pd.Timedelta, datetime.timedelta)
_SECONDS = Type("timestamp", unit="s")
_DATE_SPAN = (-719162, 2932896)  # the days of the years 1 to 9999


def is_time(value: Value) -> bool:
    return class_of(value) in TIMES


def _field(value: Scalar, name: str) -> Scalar:
    function, span = _FIELDS[name]
    return Scalar(int, cast(call(function, value.expr), INT64), span)


def _type(value: Value) -> Type:
    if type(value) is datetime.datetime:
        return Type("timestamp", unit="us")
    return type_of(value) or Type("timestamp", unit=value.unit)


def _per_day(engine: Type) -> int:
    return 1 if engine == DATE else TICKS_PER_SECOND[engine.unit] * SECONDS_PER_DAY


def _ticks(context: Context, value: Value, per_day: int) -> Value:
    """In a unit that is no coarser than its own."""
    engine = _type(value)
    factor = per_day // _per_day(engine)
    if type(value) is not Scalar:
        return int(as_stored(value, engine)) * factor
    own = Scalar(int, cast(value.expr, INT64), _DATE_SPAN if engine == DATE else None)
    return own if factor == 1 else numbers.arithmetic(context, operator.mul, own, factor)


def _sort(value: Value) -> str:
    cls = class_of(value)
    if cls in _DURATIONS or cls is datetime.date:
        return "duration" if cls in _DURATIONS else "date"
    return "naive" if specimen(value).tzinfo is None else "zoned"


def compare(context: Context, operation: Operation, a: Value, b: Value) -> Value:
    found = sample(context, operation, a, b)
    if _sort(a) != _sort(b):
        return found
    per_day = max(_per_day(_type(a)), _per_day(_type(b)))
    return numbers.compare(context, operation, _ticks(context, a, per_day), _ticks(context, b, per_day))


def arithmetic(context: Context, operation: Operation, a: Value, b: Value) -> Value:
    found = sample(context, operation, a, b)
    if operation in (operator.truediv, operator.floordiv) and numbers.is_number(found):
        per_day = max(_per_day(_type(a)), _per_day(_type(b)))
        ratio = numbers.arithmetic(
            context, operation, _ticks(context, a, per_day), _ticks(context, b, per_day)
        )
        if class_of(ratio) is type(found):
            return ratio
    if operation not in (operator.add, operator.sub) or type(found) is datetime.datetime:
        raise Decline(f"`{operation.__name__}` of {describe(a)} and {describe(b)}")
    if type(found) is datetime.date:  # Python ignores the part of a day
        if pd.Timedelta in (class_of(a), class_of(b)):
            raise Decline("a date and a Timedelta together")
        a, b = (a, b) if class_of(a) is datetime.date else (b, a)
        days = _in_days(context, b) if type(b) is Scalar else b.days
        moved = numbers.arithmetic(context, operation, _ticks(context, a, 1), days)
        context.raises_if(numbers.outside(moved, *_DATE_SPAN), OverflowError)
        return Scalar(datetime.date, cast(moved.expr, DATE))
    engine = _type(found)
    if type(found) is pd.Timestamp:
        moment = b if class_of(a) in _DURATIONS else a
        if type(moment) is not Scalar and moment.tzinfo is not None:
            raise Decline("a constant time with a zone, moved by a duration")
        engine = Type("timestamp", unit=found.unit, zone=_type(moment).zone)
    if _per_day(engine) < max(_per_day(_type(a)), _per_day(_type(b))):
        raise Decline(f"`{operation.__name__}` of times in these units")
    ticks = (_ticks(context, value, _per_day(engine)) for value in (a, b))
    return Scalar(type(found), cast(numbers.arithmetic(context, operation, *ticks).expr, engine))


def _in_days(context: Context, value: Scalar) -> Value:
    per_day = _per_day(value.expr.type)
    return numbers.arithmetic(context, operator.floordiv, _ticks(context, value, per_day), per_day)


def _total_seconds(context: Context, value: Scalar) -> Value:
    """pandas adds the microseconds to the whole seconds, and ignores nanoseconds or not by its version."""
    per_second = TICKS_PER_SECOND[value.expr.type.unit]
    ticks = Scalar(int, cast(value.expr, INT64))
    if value.cls is datetime.timedelta:
        return numbers.arithmetic(context, operator.truediv, ticks, per_second)
    whole, rest = (
        numbers.arithmetic(context, op, ticks, per_second) for op in (operator.floordiv, operator.mod)
    )
    if per_second > 10**6:
        nanoseconds = numbers.arithmetic(context, operator.mod, rest, 1000)
        context.doubts_if(numbers.outside(nanoseconds, 0, 0), "`total_seconds` of nanoseconds")
    fraction = numbers.arithmetic(context, operator.truediv, rest, per_second)
    return numbers.arithmetic(context, operator.add, whole, fraction)


def _wall(value: Scalar) -> Expr:
    return cast(value.expr, _SECONDS) if value.expr.type == DATE else wall_clock.shown(value.expr)


def require_four_digits(context: Context, value: Scalar) -> None:
    if value.expr.type.unit != "ns":
        first, last = (day * _per_day(value.expr.type) for day in wall_clock.FOUR_DIGIT_YEARS)
        ticks = Scalar(int, cast(value.expr, INT64))
        context.doubts_if(numbers.outside(ticks, first, last), "a year without four digits")


def spelled(context: Context, value: Scalar, pattern: Value) -> Value:
    """`strftime`."""
    if type(pattern) is not str or not pattern or value.cls in _DURATIONS:
        raise Decline(f"this text of {describe(value)}")
    wall_clock.require_strftime(pattern)
    require_four_digits(context, value)
    return Scalar(str, call("format_time", _wall(value), literal(STRING, pattern)))


def _name(context: Context, value: Scalar, pattern: str) -> Value:
    return Scalar(str, call("format_time", _wall(value), literal(STRING, pattern)))


def _date(context: Context, value: Scalar) -> Value:
    require_four_digits(context, value)
    wall = Scalar(pd.Timestamp, _wall(value))
    return Scalar(datetime.date, cast(_in_days(context, wall).expr, DATE))


def _weekday(context: Context, value: Scalar, first: int) -> Value:
    day = _field(value, "day_of_week")
    return numbers.arithmetic(context, operator.add, day, first) if first else day


def _is_at_edge(context: Context, value: Scalar, period: str, end: str) -> Value:
    edge = _field(value, "days_in_month") if end == "end" else 1
    is_that_day = expr_of(numbers.compare(context, operator.eq, _field(value, "day"), edge))
    months = _MONTHS_IN[period]
    place = numbers.arithmetic(context, operator.mod, _field(value, "month"), months)
    return flag(both(is_that_day, numbers.equals(place, int(end == "start") % months)))


class _WeekDate(Model):
    """A week belongs to the year of its Thursday."""

    name = "an ISO date"
    cls = type(datetime.date.min.isocalendar())

    def __init__(self, context: Context, value: Scalar, /) -> None:
        day, weekday = _ticks(context, _date(context, value), 1), _field(value, "day_of_week")
        monday = call("subtract", day.expr, weekday.expr)
        thursday = Scalar(datetime.date, cast(call("add", monday, expr_of(3)), DATE))
        days = call("add", _field(thursday, "day_of_year").expr, expr_of(6))
        week = Scalar(int, call("floor_divide", days, expr_of(7)), (1, 53))
        self._fields = {
            "year": _field(thursday, "year"),
            "week": week,
            "weekday": _weekday(context, value, 1),
        }

    def attribute(self, context: Context, name: str) -> Value:
        return self._fields[name] if name in self._fields else super().attribute(context, name)

    def item(self, context: Context, key: Value) -> Value:
        is_place = type(key) is int and -3 <= key < 3
        return list(self._fields.values())[key] if is_place else super().item(context, key)

    def entries(self, context: Context) -> Guarded:
        return always(self._fields.values())


def attribute(context: Context, value: Scalar, name: str) -> Value:
    """One that the class has."""
    if value.cls in _DURATIONS:
        if name == "days":
            return _in_days(context, value)
        if name == "seconds":
            ticks, per_second = Scalar(int, cast(value.expr, INT64)), TICKS_PER_SECOND[value.expr.type.unit]
            seconds = numbers.arithmetic(context, operator.floordiv, ticks, per_second)
            return numbers.arithmetic(context, operator.mod, seconds, SECONDS_PER_DAY)
        if name == "total_seconds":
            return method(_total_seconds, value)
    elif name in _FIELDS:
        return _field(value, name)
    elif name == "is_leap_year":
        return Scalar(bool, call(name, value.expr))
    elif name in _EDGES:
        return _is_at_edge(context, value, *name.split("_")[1:])
    elif name in ("week", "weekofyear"):
        return _WeekDate(context, value).attribute(context, "week")
    elif name == "isocalendar":
        return method(_WeekDate, value)
    elif name in ("weekday", "isoweekday"):
        return method(_weekday, value, int(name == "isoweekday"))
    elif name in ("day_name", "month_name"):
        return method(_name, value, "%A" if name == "day_name" else "%B")
    elif name in ("strftime", "date"):
        return method(spelled if name == "strftime" else _date, value)
    raise Decline(f"`.{name}` of {describe(value)}")
