"""The forms of single values: labels, the cells of object columns, time zones and frequencies."""

from __future__ import annotations

import datetime as dt
import importlib
import zoneinfo
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._store.items import SCALAR, Item, Refusal, decodes, encodes, form, made_of


def _clock(time: dt.time | dt.datetime) -> tuple[Any, ...]:
    return time.hour, time.minute, time.second, time.microsecond, time.tzinfo, time.fold


def _timestamp(moment: np.datetime64, zone: dt.tzinfo | None) -> pd.Timestamp:
    return pd.Timestamp(moment) if zone is None else pd.Timestamp(moment).tz_localize("UTC").tz_convert(zone)


@encodes(Decimal)
def _decimal(value: Decimal, depth: int) -> Item:
    return Item(SCALAR, "decimal", str(value), ())


@encodes(dt.date)
def _date(value: dt.date, depth: int) -> Item:
    return Item(SCALAR, "date", value.toordinal(), ())


decodes("decimal", Decimal)
decodes("date", dt.date.fromordinal)
form("complex", complex, lambda value: (value.real, value.imag), complex)
form("uuid", UUID, lambda value: (value.hex,), UUID)
form("time", dt.time, _clock, lambda *parts: dt.time(*parts[:-1], fold=parts[-1]))
form("timedelta", dt.timedelta, lambda value: (value.days, value.seconds, value.microseconds), dt.timedelta)
form("NA", type(pd.NA), lambda value: (), lambda: pd.NA)
form("NaT", type(pd.NaT), lambda value: (), lambda: pd.NaT)
form("Timestamp", pd.Timestamp, lambda value: (value.asm8, value.tzinfo), _timestamp)
form("Timedelta", pd.Timedelta, lambda value: (value.asm8,), pd.Timedelta)
form(
    "Period",
    pd.Period,
    lambda value: (value.ordinal, value.freq),
    lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
)
form("Interval", pd.Interval, lambda value: (value.left, value.right, value.closed), pd.Interval)


def _library(name: str) -> Any:
    return importlib.import_module(name)


_ZONES: dict[str, Any] = {
    "utc": lambda: dt.UTC,
    "fixed": dt.timezone,
    "zoneinfo": zoneinfo.ZoneInfo,
    "pytz": lambda name: _library("pytz").timezone(name),
    "pytz fixed": lambda minutes: _library("pytz").FixedOffset(minutes),
    "dateutil": lambda name: _library("dateutil.tz").gettz(name),
    "dateutil utc": lambda: _library("dateutil.tz").tzutc(),
    "dateutil local": lambda: _library("dateutil.tz").tzlocal(),
    "dateutil fixed": lambda name, offset: _library("dateutil.tz").tzoffset(name, offset),
}


def _zone_parts(zone: Any) -> tuple[Any, ...]:
    library, name = type(zone).__module__.partition(".")[0], type(zone).__name__
    if type(zone) is dt.timezone:
        return ("utc",) if zone is dt.UTC else ("fixed", *zone.__getinitargs__())  # type: ignore[attr-defined]
    if type(zone) is zoneinfo.ZoneInfo and zone.key:
        return "zoneinfo", zone.key
    if library == "pytz":
        return (
            ("pytz", zone.zone)
            if zone.zone
            else ("pytz fixed", zone.utcoffset(None) // dt.timedelta(minutes=1))
        )
    if library == "dateutil" and name in ("tzutc", "tzlocal"):
        return (f"dateutil {name[2:]}",)
    if library == "dateutil" and name == "tzoffset":
        return "dateutil fixed", zone.tzname(None), zone.utcoffset(None)
    if library == "dateutil" and _ZONES["dateutil"](key := private.dateutil_key(zone)) == zone:
        return "dateutil", key
    raise Refusal(f"the time zone {zone!r}")


form("zone", dt.tzinfo, _zone_parts, lambda kind, *parts: _ZONES[kind](*parts), subclasses=True)


@encodes(dt.datetime)
def _datetime(value: dt.datetime, depth: int) -> Item:
    """A zone of pytz is a different object for each offset, and only the instant tells which."""
    if type(value.tzinfo).__module__.startswith("pytz.") and value.tzinfo is not None:
        again = value.astimezone(dt.UTC).astimezone(value.tzinfo)
        if again.tzinfo is value.tzinfo:
            return made_of("localized datetime", (value.astimezone(dt.UTC), value.tzinfo), depth)
    return made_of("datetime", (value.year, value.month, value.day, *_clock(value)), depth)


decodes("datetime", lambda *parts: dt.datetime(*parts[:-1], fold=parts[-1]))
decodes("localized datetime", dt.datetime.astimezone)


def _offset(name: str, steps: int, normalize: bool, keywords: dict[str, Any]) -> Any:
    cls = getattr(pd.offsets, name, None)
    if not (isinstance(cls, type) and issubclass(cls, pd.offsets.BaseOffset)):
        raise ValueError(f"pandas has no offset {name!r}")
    return cls(steps, normalize, **keywords)


def _offset_parts(offset: Any) -> tuple[Any, ...]:
    keywords = {name: value for name, value in offset.kwds.items() if name != "calendar"}
    if getattr(offset, "calendar", None) is not None:  # which may be all that was given
        keywords["holidays"] = tuple(offset.calendar.holidays)
    parts = type(offset).__name__, offset.n, offset.normalize, keywords
    if getattr(pd.offsets, parts[0], None) is not type(offset) or _offset(*parts) != offset:
        raise Refusal(f"the frequency {offset!r}")
    return parts


form("offset", pd.offsets.BaseOffset, _offset_parts, _offset, subclasses=True)
