"""Timestamps as their zone's clocks show them, and the way back."""

from __future__ import annotations

import datetime
import locale
import re
import zoneinfo
from typing import Any

import pandas as pd
import pyarrow as pa

from nock import _errors, _run
from nock._compute import exprs
from nock._compute.operands import TICKS_PER_SECOND
from nock._decline import Decline
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Dtype
from nock._native import Expr, Type, call, literal

SECONDS_PER_DAY = 86400
_START_OF_2038 = 2145916800
_FAILS, _IS_NULL, _TAKES_FIRST, _TAKES_LAST = range(4)  # the rules of `from_local`
_STRFTIME = re.compile(r"(?:[^%\0]|%[%ABDFGHIMRSTUVWYabdefjmpuwy]){1,60}")  # NK_TIME_DIRECTIVES, less %z
_ARROW_STRFTIME = re.compile(r"(?:[^%\0]|%[%ABFHIMYabdjmpy]){1,60}")  # its seconds show their fraction
_NAMES = re.compile(r"%[ABabp]")
FOUR_DIGIT_YEARS = (-354285 + 7, 2932897 - 7)  # in days, with a week to spare for zones and ISO years


def int64(value: int) -> Expr:
    return literal(dtypes.INT64, value)


def ticks(expr: Expr) -> Expr:
    return exprs.cast(expr, dtypes.INT64)


def ticks_in(expr: Expr, seconds: int) -> int:
    return seconds * TICKS_PER_SECOND[expr.type.unit]


def whole_ticks(span: Any, unit: str | None) -> int:
    """A timedelta, or an offset of fixed length, in that unit."""
    span = pd.Timedelta(span)
    count, rest = divmod(int(span.asm8.view("i8")) * TICKS_PER_SECOND[unit], TICKS_PER_SECOND[span.unit])
    if rest or abs(count) >= 2**62:
        raise Decline(f"{span} is not a whole number of the unit {unit!r}, or too many")
    return count


def require_known_rules(dtype: Dtype) -> None:
    """pytz and dateutil read the files of zones in ways of their own."""
    zone = getattr(dtype, "tz", None)
    if zone is not None and not isinstance(zone, zoneinfo.ZoneInfo | datetime.timezone):
        raise Decline(f"the time zone is a {type(zone).__name__}")


def require_strftime(date_format: object, is_arrow: bool = False) -> None:
    """Declines unless the engine's `format_time` writes the same."""
    known = _ARROW_STRFTIME if is_arrow else _STRFTIME
    if type(date_format) is not str or not known.fullmatch(date_format) or not date_format.isprintable():
        raise Decline(f"nock cannot write times as {date_format!r}")
    if _NAMES.search(date_format) and locale.setlocale(locale.LC_TIME).split(".")[0] not in ("C", "en_US"):
        raise Decline("nock knows only the English names")


def require_readable(rows: Rows, column: Column) -> None:
    """Declines unless pandas and the engine see the same wall-clock times within a day of the column's."""
    require_known_rules(column.dtype)
    if isinstance(column.dtype, pd.ArrowDtype):
        require_arrow_rules(rows, column.expr, column.expr.type.zone, within_a_day=True)


def require_arrow_rules(rows: Rows, expr: Expr, zone: str | None, within_a_day: bool = False) -> None:
    """Arrow keeps for ever the offset that a zone has as 2037 ends.

    `within_a_day` lets later instants pass if the zone does have that offset around them.
    """
    if not zone or zone == "UTC" or zone[0] in "+-":
        return
    end = int64(ticks_in(expr, _START_OF_2038))
    differs = call("greater", ticks(expr), end)
    if within_a_day:
        day = ticks_in(expr, SECONDS_PER_DAY)
        late = call("minimum", call("maximum", ticks(expr), end), int64(2**63 - 1 - 2 * day))
        around = (call("add", late, int64(shift)) for shift in (-day, 0, day))
        changes = [call("not_equal", _offset(one, expr.type), _offset(end, expr.type)) for one in around]
        differs = call("and", differs, exprs.combined("or", changes))
    if exprs.any_row(rows, differs):
        raise Decline("Arrow knows no daylight saving after 2037")


def _offset(instant: Expr, zoned: Type) -> Expr:
    return call("subtract", ticks(shown(exprs.cast(instant, zoned))), instant)


def shown(expr: Expr) -> Expr:
    return expr if expr.type.zone is None else call("local_time", expr)


def day_of(expr: Expr) -> Expr:
    return exprs.cast(shown(expr), dtypes.DATE)


def floored(expr: Expr, step: int) -> Expr:
    """A time or duration, rounded down to a multiple of `step` ticks."""
    count = call("floor_divide", ticks(expr), int64(step))
    return exprs.cast(call("multiply", count, int64(step)), expr.type)


def midnight(expr: Expr) -> Expr:
    """The start of the day, on the wall clock."""
    return floored(shown(expr), ticks_in(expr, SECONDS_PER_DAY))


def localized(
    rows: Rows, wall: Expr, engine: Type, ambiguous: Any = "raise", nonexistent: Any = "raise"
) -> Expr:
    """The instants at which the clocks of `engine`'s zone show these times, by pandas' two rules."""
    if engine.zone is None:
        return wall
    if type(ambiguous) is bool:
        if_twice = _TAKES_FIRST if ambiguous else _TAKES_LAST
    elif type(ambiguous) is str and ambiguous in ("raise", "NaT"):
        if_twice = _FAILS if ambiguous == "raise" else _IS_NULL
    else:
        raise Decline("nock settles ambiguous times only by 'raise', 'NaT' or one bool")
    if type(nonexistent) is not str or nonexistent not in ("raise", "NaT", "shift_forward", "shift_backward"):
        raise Decline(f"nock cannot treat nonexistent times by {nonexistent!r}")
    instants = _from_local(wall, engine, if_twice, _FAILS if nonexistent == "raise" else _IS_NULL)
    if nonexistent in ("raise", "NaT"):
        return instants

    # pandas moves to the next whole hour, or to just before the last, which is sound if the gap is that hour.
    hour = ticks_in(wall, 3600)
    before, after = (
        _from_local(exprs.cast(call("add", ticks(floored(wall, hour)), int64(step)), wall.type), engine)
        for step in (-1, hour)
    )
    is_skipped = call("is_null", _from_local(wall, engine, _TAKES_FIRST))
    is_sound = call("is_true", call("equal", call("subtract", ticks(after), ticks(before)), int64(1)))
    is_odd = call("not", call("or", is_sound, call("is_null", wall)))
    if _run.has_rows(rows.plan.filter(is_skipped).filter(is_odd)):
        raise Decline("the clocks skip something other than one whole hour")
    return call("if_else", is_skipped, after if nonexistent == "shift_forward" else before, instants)


def localized_by_arrow(wall: Expr, engine: Type) -> Expr:
    """The same with Arrow's error, for a time that the clocks show twice or never."""
    return _from_local(wall, engine, _FAILS, _FAILS, pa.ArrowInvalid) if engine.zone else wall


def _from_local(
    wall: Expr,
    engine: Type,
    if_twice: int = _IS_NULL,
    if_never: int = _IS_NULL,
    exception: type[Exception] = ValueError,
) -> Expr:
    tag = _errors.may_fail(exception)
    return call("from_local", wall, int64(if_twice), int64(if_never), type=engine, tag=tag)
