"""Statements on times: the accessor's methods, zones, offsets, parsing, and bins."""

import pandas as pd

from generated.choices import NoCandidate
from generated.expressions import NUMBER, is_nullable
from generated.grouping import aggregation

_RULES = "ambiguous='NaT', nonexistent='shift_forward'"
_METHODS = (
    *("floor('h')", "ceil('D')", "round('30min')", "normalize()", "day_name()", "strftime('%Y-%m %d')"),
    *("isocalendar().week", "date", "is_month_end", "days_in_month"),
)
_OFFSETS = ("Day(3)", "MonthEnd()", "QuarterBegin(0)", "BDay(2)", "DateOffset(months=5)")
_ZONES = ("Europe/Berlin", "America/New_York", "UTC", "Asia/Kolkata")
_DAYS_IN_BIN = {"2h": 1 / 12, "D": 1, "W": 7, "MS": 30, "1000h": 41, "QE": 91, "YE": 365, "5YS": 1826}
_MOST_BINS = 300


def _times(f, of_numpy=False):
    """The label of a column of times. pandas has no offsets of its own for Arrow's."""
    label = f.label("time")
    f.require_values(label)
    if of_numpy and isinstance(f.frame[label].dtype, pd.ArrowDtype):
        raise NoCandidate
    return label


def _has_zone(dtype):
    return getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None) is not None


def read_times(builder, f):
    choose = builder.choose
    if choose.one_in(4):
        moved = (
            f"{f.column(_times(f, of_numpy=True))} {choose.among('+-')} pd.offsets.{choose.among(_OFFSETS)}"
        )
        return f.assigned(moved)
    label, method = _times(f), choose.among(_METHODS)
    if "isocalendar" in method and builder.nullable == "arrow" and not is_nullable(f.frame[label].dtype):
        method += ".astype('float64')"  # a masked dtype would meet Arrow's
    return f.assigned(f"{f.column(label)}.dt.{method}")


def measure_spans(builder, f):
    label = f.label("time", "duration")
    span = f.column(label)
    if f.kinds[label] == "time":
        span = f"({span} - {f.column(f.alike(f, label))}.shift())"
    return f.assigned(f"{span}.dt.{builder.choose.pick('days', 'total_seconds()')}")


def change_zone(builder, f):
    choose, label = builder.choose, _times(f)
    dtype, zone = f.frame[label].dtype, choose.among(_ZONES)
    if isinstance(dtype, pd.ArrowDtype) and f.frame[label].max().year > 2037:
        zone = "UTC"  # Arrow's zones stop changing their clocks then
    if _has_zone(dtype):
        method = choose.pick(f"tz_convert({zone!r})", f"tz_convert({zone!r}).dt.hour", "tz_localize(None)")
    elif isinstance(dtype, pd.ArrowDtype) or choose.one_in(3):
        method = f"tz_localize({zone!r})"
    else:
        method = f"tz_localize({zone!r}, {_RULES})"
    return f.assigned(f"{f.column(label)}.dt.{method}")


def parse_times(builder, f):
    choose = builder.choose
    if choose.one_in(3):
        label = f.label("int")
        f.require_values(label)
        return f.assigned(f"pd.to_datetime({f.column(label)}.clip(0, 100), unit={choose.pick('s', 'D')!r})")
    layout = choose.pick("%Y-%m-%d", "%d/%m/%Y %H:%M")
    options = choose.keywords(utc=(True,), errors=("coerce",))
    return f.assigned(
        f"pd.to_datetime({f.column(_times(f))}.dt.strftime({layout!r}), format={layout!r}{options})"
    )


def bin_times(builder, f):
    choose, label, value = builder.choose, _times(f), f.label(*NUMBER)
    times = f.frame[label].array
    days = (times.max().toordinal() - times.min().toordinal()) + 1
    rule = choose.among([rule for rule, size in _DAYS_IN_BIN.items() if days < size * _MOST_BINS][:3])
    options = choose.keywords(closed=("left", "right"), label=("left", "right")) if choose.one_in(4) else ""
    grouper = f"pd.Grouper(key={label!r}, freq={rule!r}{options})"
    match choose.number(0, 3):
        case 0:
            grouped = f"resample({rule!r}, on={label!r}{options})"
        case 1:
            grouped = f"set_index({label!r}).resample({rule!r}{options})"
        case 2:
            grouped = f"groupby({grouper})"
        case _:
            grouped = f"groupby([{f.other_label([value], 'int', 'text')!r}, {grouper}])"
    function = aggregation(builder, f, value, True)
    return f"{f.name}.{grouped}[{value!r}].{function}()" + choose.pick("", ".to_frame('bin').reset_index()")


STEPS = (*[read_times, bin_times] * 4, *[change_zone, parse_times, measure_spans] * 2)
