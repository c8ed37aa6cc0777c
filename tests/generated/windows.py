"""Statements that compute over rolling, expanding and decaying windows."""

import numpy as np

from generated.choices import NoCandidate
from generated.expressions import NUMBER, floats_of

_EXACT = ("count()", "min()", "max()", "first()", "last()", "nunique()", "quantile(0.4, 'lower')")
_ROUNDED = ("sum()", "mean()", "median()", "quantile(0.75)", "var()", "var(ddof=0)")


def _by_rows(choose):
    size = choose.pick(2, 1, 3, 7, 600)
    closed = ("left", "both", "neither")
    return f"rolling({size}{choose.keywords(min_periods=(0, 1), center=(True,), closed=closed)})"


def _grouping(builder, f, label):
    key = f.other_label([label], "int", "text", "category")
    f.require_values(key)
    f.require_flat_index()
    if f.frame.index.dtype in ("object", "category"):
        raise NoCandidate
    return f"{f.name}.groupby({key!r})[{label!r}]"


def over_window(builder, f):
    choose = builder.choose
    label = f.label(*NUMBER)
    subject = _grouping(builder, f, label) if choose.one_in(3) else f.column(label)
    if choose.one_in(4):
        options = choose.keywords(adjust=(False,), ignore_na=(True,), min_periods=(2,))
        window = f"ewm({choose.pick('com=1', 'span=9', 'halflife=2.5', 'alpha=0.9')}{options})"
        statistic = choose.pick("mean()", "var()")
    else:
        window = f"expanding({choose.number(0, 3)})" if choose.one_in(4) else _by_rows(choose)
        statistic = choose.among(_EXACT + _ROUNDED)
    _note_rounding(builder, f.frame[label], statistic)
    return f"{subject}.{window}.{statistic}"


def over_time(builder, f):
    choose, clock, label = builder.choose, f.label("time"), f.label(*NUMBER)
    keys = [f.other_label([label], "int", "text")] if choose.one_in(3) else []
    f.require_values(clock, *keys)
    rows = f"{f.name}.dropna(subset={[clock, *keys]}).sort_values({clock!r}).set_index({clock!r})"
    options = choose.keywords(min_periods=(2,), closed=("left", "both"))
    window = f"rolling({choose.pick('90min', '1D', '400D')!r}{options})"
    statistic = choose.among(_EXACT + _ROUNDED)
    _note_rounding(builder, f.frame[label], statistic)
    return f"{rows}{f'.groupby({keys})' if keys else ''}[{label!r}].{window}.{statistic}"


def _note_rounding(builder, series, statistic):
    if statistic not in _EXACT:
        values = floats_of(series)
        size = float(np.abs(values[np.isfinite(values)]).max(initial=1))
        if size > 1e100:
            raise NoCandidate  # whether it overflows depends on the order of the additions
        builder.note_inexact(size**2 if statistic.startswith("var") else size)


STEPS = (over_window, over_window, over_time)
