"""`tz_localize` and `tz_convert`, of values and of an index."""

from __future__ import annotations

from typing import Any

import pandas as pd

from nock._compute import exprs, wall_clock
from nock._compute.probe import probe
from nock._decline import Decline, Skip
from nock._deferred import frame_of, is_deferred, new_like, new_series
from nock._model import Column, Frame, RowIndex, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._registry import translates
from nock._translate.keys import has_frequency


def _in_zone(series: pd.Series, name: str, zone: Any) -> Any:
    return getattr(series.dt, name)(zone)


def _target(column: Column, name: str, zone: Any) -> Dtype:
    if dtypes.family(column.dtype) not in (Family.NUMPY, Family.ARROW) or column.expr.type.kind != "M":
        raise Decline(f"the dtype {column.dtype} has no zone")
    dtype = probe(_in_zone, (column,), name, zone).dtype
    wall_clock.require_known_rules(column.dtype)
    wall_clock.require_known_rules(dtype)
    return dtype


def _converted(column: Column, zone: Any) -> Column:
    dtype = _target(column, "tz_convert", zone)
    return Column(exprs.cast(column.expr, dtypes.required_type(dtype)), dtype)


def _localized(rows: Rows, column: Column, zone: Any, ambiguous: Any, nonexistent: Any) -> Column:
    dtype = _target(column, "tz_localize", zone)
    engine = dtypes.required_type(dtype)
    is_usual = type(ambiguous) is type(nonexistent) is str and ambiguous == nonexistent == "raise"
    is_arrow = dtypes.family(dtype) is Family.ARROW
    if not is_usual and (is_arrow or engine.zone is None):
        raise Decline(f"nock cannot give the dtype {column.dtype} that zone by these rules")
    if engine.zone is None:
        wall_clock.require_readable(rows, column)
        return Column(wall_clock.shown(column.expr), dtype)
    if is_arrow:
        wall_clock.require_arrow_rules(rows, column.expr, engine.zone)
        return Column(wall_clock.localized_by_arrow(column.expr, engine), dtype)
    return Column(wall_clock.localized(rows, column.expr, engine, ambiguous, nonexistent), dtype)


@translates("Series.dt.tz_convert", rowless=True)
def convert_values(series: pd.Series, tz: Any) -> pd.Series:
    frame = frame_of(series)
    return new_series(frame.with_columns([_converted(frame.only, tz)]))


@translates("Series.dt.tz_localize")
def localize_values(series: pd.Series, tz: Any, ambiguous: Any = "raise", nonexistent: Any = "raise") -> Any:
    frame = frame_of(series)
    return new_series(frame.with_columns([_localized(frame.rows, frame.only, tz, ambiguous, nonexistent)]))


def _times_of(frame: Frame) -> Column:
    if len(frame.index.levels) > 1 or dtypes.family(frame.index.levels[0].narrow_dtype) is not Family.NUMPY:
        raise Decline("the index is not a DatetimeIndex")
    return frame.index.levels[0]


@translates("DataFrame.tz_convert", "Series.tz_convert", rowless=True)
def convert_index(obj: Any, tz: Any) -> Any:
    frame = frame_of(obj)
    index = frame.index.with_levels([_converted(_times_of(frame), tz)])
    if isinstance(index.origin, pd.DatetimeIndex):
        index.origin = index.origin.tz_convert(tz)
    return new_like(obj, frame.with_index(index))


@translates("DataFrame.tz_localize", "Series.tz_localize")
def localize_index(obj: Any, tz: Any, *, ambiguous: Any = "raise", nonexistent: Any = "raise") -> Any:
    frame = frame_of(obj)
    level = _localized(frame.rows, _times_of(frame), tz, ambiguous, nonexistent)
    if level.expr.type.zone == "UTC" and not is_deferred(obj):
        raise Skip  # the same numbers, under another name
    keeps_frequency = level.expr.type.zone in (None, "UTC", "+00:00") or (frame.rows.count or 0) < 2
    is_fixed = isinstance(getattr(frame.index.origin, "freq", None), pd.offsets.Tick)
    if has_frequency(frame.index) and (keeps_frequency or not is_fixed):
        raise Decline("the index may keep its frequency")
    return new_like(obj, frame.with_index(RowIndex((level,), frame.index.names)))
