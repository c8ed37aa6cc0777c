"""`pandas.to_datetime` and `pandas.to_timedelta`, of text, numbers and frames of parts."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.errors import OutOfBoundsDatetime, OutOfBoundsTimedelta

from nock import _elsewhere, _errors, _run
from nock._compute import exprs
from nock._compute.operands import TICKS_PER_SECOND, family_of, kind_of
from nock._compute.probe import probe
from nock._compute.wall_clock import int64, ticks
from nock._convert.outward import to_pandas
from nock._csv.dates import guessed_format
from nock._decline import Decline, Skip
from nock._deferred import frame_of, is_deferred, new_series
from nock._model import Column, Frame, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, Plan, Type, call, literal
from nock._registry import translates
from nock._translate.in_place import warn_like
from nock._translate.keys import any_of, has_rows, not_null, require_flags

_FIRST_TEXTS = 16
_MOST_ODD_TEXTS = 1000
_NO_TIMES = ("", "NaT", "nat", "NAT", "nan", "NaN", "NAN")
_SOME_TIME = pd.Timestamp("2001-02-03 04:05:06.7", tz="UTC")
_NANOSECONDS = {
    "D": 86400 * 10**9,
    "h": 3600 * 10**9,
    "m": 60 * 10**9,
    "min": 60 * 10**9,
    "s": 10**9,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
}
_CLOCK_PARTS = {"hour": 3600, "minute": 60, "second": 1}


@translates("pandas.to_datetime")
def to_datetime(
    arg: Any,
    errors: str = "raise",
    dayfirst: bool = False,
    *,
    utc: bool = False,
    format: str | None = None,
    unit: str | None = None,
    cache: bool = True,
) -> pd.Series:
    require_flags(dayfirst, utc)
    if errors not in ("raise", "coerce") or not (format is None or type(format) is str):
        raise Decline("nock does not support this errors or format")
    if unit is not None and format is not None:
        raise Decline("there is both a format and a unit")
    frame, pending = frame_of(arg), list[Warning]()
    if isinstance(arg, pd.DataFrame):
        return new_series(frame.series(_assembled(frame, utc), None))
    rows, column = frame.rows, frame.only
    kind = kind_of(column)
    if kind in "iuf" and format is None:
        result = _counted(rows, column, errors, _from_epoch, unit or "ns", utc)
    elif kind in "iu" and format is not None and "%" in format and family_of(column) is not Family.ARROW:
        digits = Column(exprs.cast(column.expr, dtypes.STRING), dtypes.STR)
        result = _parsed_times(rows, digits, errors, format, dayfirst, utc, pending)
        warn_like(_parsing_of_integers)
    elif kind == "U" and unit is None:
        result = _parsed_times(rows, column, errors, format, dayfirst, utc, pending)
    elif kind in "MD" and unit is None:
        result = _kept_times(rows, column, format, utc)
    else:
        raise Decline(f"nock cannot make datetimes of the dtype {column.dtype} in this way")
    for warning in pending:
        warnings.warn(warning, stacklevel=_errors.user_stack_level())
    return new_series(frame.with_columns([result]))


def _parsing_of_integers() -> None:
    pd.to_datetime(pd.Series([2000]), format="%Y")


@translates("pandas.to_timedelta")
def to_timedelta(arg: Any, unit: str | None = None, errors: str = "raise") -> pd.Series:
    if not isinstance(arg, pd.Series) or errors not in ("raise", "coerce"):
        raise Decline("the values are not a Series, or errors is unknown")
    frame = frame_of(arg)
    rows, column = frame.rows, frame.only
    kind = kind_of(column)
    if kind in "iuf":
        result = _counted(rows, column, errors, _from_count, unit or "ns")
    elif kind == "U" and unit is None:
        read = functools.partial(pd.to_timedelta, errors=errors)  # type: ignore[call-overload,unused-ignore]
        result = _parsed(rows, column, _first_texts(rows, column.expr), read, _parse_durations)
    elif kind == "m" and unit is None and family_of(column) is Family.NUMPY:
        if not is_deferred(arg):
            raise Skip
        result = column
    else:
        raise Decline(f"nock cannot make durations of the dtype {column.dtype} in this way")
    return new_series(frame.with_columns([result]))


# Values that are dates or times already.


def _as_datetimes(series: pd.Series, layout: str | None) -> pd.Series:
    return pd.to_datetime(series, format=layout)


def _kept_times(rows: Rows, column: Column, layout: str | None, utc: bool) -> Column:
    dtype, expr = probe(_as_datetimes, (column,), layout).dtype, column.expr
    if expr.type.kind == "M" and family_of(column) is Family.ARROW:
        is_known = dtype == column.dtype or exprs.any_row(rows, not_null(expr))
        if utc or not is_known or dtypes.engine_type(dtype) != expr.type:
            raise Decline("pandas infers the unit from the times that it finds")
    engine = dtypes.required_type(dtype)
    expr = exprs.cast(expr, engine)
    if not utc:
        return Column(expr, dtype)
    engine = Type("timestamp", unit=engine.unit, zone="UTC")
    return Column(exprs.cast(expr, engine), dtypes.dtype_for(Family.NUMPY, engine))


# Text.


def _texts(plan: Plan, text: Expr, most: int) -> list[str]:
    return list(to_pandas(_run.run(plan.limit(0, most).project([text])).arrays[0], dtypes.OBJECT))


def _may_be_a_time(text: Expr) -> Expr:
    return call("not", call("is_in", text, *(literal(dtypes.STRING, word) for word in _NO_TIMES)))


def _first_texts(rows: Rows, text: Expr, layout: str | None = None) -> list[str]:
    """Rows that are elsewhere cannot be looked at, but a format says what they should look like."""
    if layout and layout != "mixed" and _elsewhere.holder_of(rows.plan):
        return [_SOME_TIME.strftime("%Y-%m-%d" if layout == "ISO8601" else layout)]
    found = _texts(rows.plan.filter(_may_be_a_time(text)), text, _FIRST_TEXTS)
    if not found:
        raise Decline("pandas infers the unit from the values, and there are none")
    return found


def _parsed(
    rows: Rows,
    column: Column,
    first: list[str],
    read: Callable[[pd.Series], Any],
    parse: Callable[[Expr, Dtype], Expr],
) -> Column:
    """The engine's parser is stricter than pandas', so pandas is asked about the few texts that it refuses.

    It must take them for missing values too. If it raises, that is the error that the user would have got.
    """

    def ask(texts: list[str]) -> Any:
        with warnings.catch_warnings(record=True, action="always") as caught:
            answer = read(pd.Series(texts, dtype=column.dtype))
        if caught or dtypes.family(answer.dtype) is not Family.NUMPY or answer[: len(first)].isna().all():
            raise Decline("the first values are not times, or pandas warns of them")
        return answer

    text, dtype = column.expr, ask(first).dtype
    for _ in ("the first values' unit", "a finer one"):
        parsed = parse(text, dtype)
        refused = rows.plan.filter(call("and", call("is_null", parsed), not_null(text)))
        if _elsewhere.holder_of(refused):
            if _run.has_rows(refused.filter(_may_be_a_time(text))):
                raise Decline("some of the texts are not times of this format, to the microsecond")
            return Column(parsed, dtype)
        odd = _texts(refused.distinct([text], "first"), text, _MOST_ODD_TEXTS + 1)
        answer = ask(first + odd) if odd else None
        if answer is None or answer.dtype == dtype:
            if len(odd) > _MOST_ODD_TEXTS or (answer is not None and answer[len(first) :].notna().any()):
                break
            return Column(parsed, dtype)
        dtype = answer.dtype
    raise Decline("pandas reads some of the texts that the engine refuses, or there are many such")


def _parsed_times(
    rows: Rows,
    column: Column,
    errors: Any,
    layout: str | None,
    dayfirst: bool,
    utc: bool,
    pending: list[Warning],
) -> Column:
    first = _first_texts(rows, column.expr, layout)
    if layout == "mixed":
        raise Decline("pandas finds a format for each date")
    time_format = guessed_format(first[0], dayfirst, pending) if layout is None else layout
    # Binding the call refuses an unknown format, before pandas is asked anything.
    arguments = literal(dtypes.STRING, time_format), literal(dtypes.INT32, None)
    call("parse_time", column.expr, *arguments, type=Type("timestamp", unit="us"))

    def parse(text: Expr, dtype: Dtype) -> Expr:
        engine = dtypes.required_type(dtype)
        if not utc:
            offset = int(dtype.tz.utcoffset(None).total_seconds()) if engine.zone else None
            return call("parse_time", text, arguments[0], literal(dtypes.INT32, offset), type=engine)
        zoned = pd.to_datetime(first[:1], format=time_format, errors="coerce").tz is not None
        written = engine if zoned else Type("timestamp", unit=engine.unit)
        return exprs.cast(call("parse_time", text, *arguments, type=written), engine)

    read = functools.partial(pd.to_datetime, format=time_format, errors=errors, utc=utc, dayfirst=dayfirst)
    return _parsed(rows, column, first, read, parse)


def _parse_durations(text: Expr, dtype: Dtype) -> Expr:
    return call("parse_duration", text, type=dtypes.required_type(dtype))


# Numbers.


def _from_epoch(series: pd.Series, unit: Any, utc: bool) -> pd.Series:
    return pd.Series(pd.to_datetime(series, unit=unit, utc=utc))


def _from_count(series: pd.Series, unit: Any) -> pd.Series:
    return pd.Series(pd.to_timedelta(series, unit=unit))


def _counted(
    rows: Rows, column: Column, errors: str, convert: Callable[..., pd.Series], unit: str, *options: Any
) -> Column:
    """Numbers of `unit`s. A fraction among them makes the result's unit nanoseconds."""
    kind, family = kind_of(column), family_of(column)
    is_usual = family is Family.NUMPY or (family in (Family.MASKED, Family.ARROW) and kind != "f")
    if type(unit) is not str or unit not in _NANOSECONDS or not is_usual:
        raise Decline(f"nock cannot count the unit {unit!r} in the dtype {column.dtype}")
    dtype, size = probe(convert, (column,), unit, *options).dtype, _NANOSECONDS[unit]
    value = exprs.with_nulls(column)
    may_be_floats = kind != "f" and value.type.width == 8 and (kind == "u" or family is Family.ARROW)
    if may_be_floats and exprs.any_row(rows, exprs.outside(value, -(2**53), 2**53)):
        raise Decline("pandas may read large integers as floats, or refuse them")
    if kind == "f":
        value = exprs.cast(value, dtypes.FLOAT64)
        if exprs.any_row(rows, call("not_equal", value, call("trunc", value))):
            return _fractions(rows, value, size, dtypes.required_type(dtype))
    is_inferred = kind == "f" or (family is not Family.NUMPY and unit == "ns")
    if is_inferred and not exprs.any_row(rows, not_null(value)):
        raise Decline("pandas infers the unit from the values, and there are none")
    engine = dtypes.required_type(dtype)
    factor = size * TICKS_PER_SECOND[engine.unit] // 10**9
    if kind == "f" or errors == "coerce":
        _require_within(rows, exprs.cast(value, dtypes.FLOAT64), factor)
    counts = ticks(value)
    counts = call("if_else", call("equal", counts, int64(-(2**63))), literal(dtypes.INT64, None), counts)
    if factor > 1:
        tag = _errors.may_fail(OutOfBoundsDatetime if engine.kind == "M" else OutOfBoundsTimedelta)
        counts = call("multiply_checked", counts, int64(factor), tag=tag)
    return Column(exprs.cast(counts, engine), dtype)


def _require_within(rows: Rows, value: Expr, factor: int) -> None:
    if exprs.any_row(rows, call("greater", call("abs", value), literal(value.type, 9.2e18 / factor))):
        raise Decline("a time is out of bounds, or nearly")


def _fractions(rows: Rows, value: Expr, size: int, coarse: Type) -> Column:
    """As pandas does it: the whole part exactly, and the rest rounded to about a nanosecond's place."""
    _require_within(rows, value, size)
    whole = call("trunc", value)
    fraction = call("subtract", value, whole)
    if size > 1:
        fraction = call("round", fraction, int64(int(math.log10(size))))
    fine = ticks(call("multiply", fraction, literal(dtypes.FLOAT64, float(size))))
    engine = Type(coarse.name, unit="ns", zone=coarse.zone)
    total = call("add", call("multiply", ticks(whole), int64(size)), fine)
    return Column(exprs.cast(total, engine), dtypes.dtype_for(Family.NUMPY, engine))


# Frames of parts.


def _assembled(frame: Frame, utc: bool) -> Column:
    names = [label.lower().removesuffix("s") if type(label) is str else None for label in frame.labels]
    parts = dict(zip(names, frame.columns, strict=True))
    required = ("year", "month", "day")
    if len(parts) < len(names) or not {*required} <= parts.keys() <= {*required, *_CLOCK_PARTS}:
        raise Decline("the columns are not a year, a month, a day and the parts of a clock")
    if not all(isinstance(part.dtype, np.dtype) and part.dtype.kind == "i" for part in parts.values()):
        raise Decline("a part of the dates is not of NumPy's integers")
    year, month, day = (ticks(parts[name].expr) for name in required)
    date = call("make_date", year, month, day)
    clock = {name: ticks(parts[name].expr) for name in _CLOCK_PARTS if name in parts}
    limits = [(year, 1000, 9999), (month, 1, 12), (day, 1, 31)]
    limits += [(part, 0, 23 if name == "hour" else 59) for name, part in clock.items()]
    misfits = [exprs.outside(*limit) for limit in limits]
    if not has_rows(frame.rows) or exprs.any_row(frame.rows, any_of([*misfits, call("is_null", date)])):
        raise Decline("a part of a date is out of its range")
    seconds = call("multiply", ticks(date), int64(86400))
    for name, part in clock.items():
        seconds = call("add", seconds, call("multiply", part, int64(_CLOCK_PARTS[name])))
    engine = Type("timestamp", unit="us", zone="UTC" if utc else None)
    total = call("multiply", seconds, int64(TICKS_PER_SECOND["us"]))
    return Column(exprs.cast(total, engine), dtypes.dtype_for(Family.NUMPY, engine))
