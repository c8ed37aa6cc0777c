"""Statements that describe a column, a row or a group."""

import numpy as np
import pandas as pd

from generated.choices import NoCandidate
from generated.expressions import ANY, NUMBER, floats_of, has_negative_zero, is_nullable


def _numbers(builder, f, most):
    """Labels of columns whose values are moderate, so that no rounding or overflow decides a result."""
    labels = f.apart(builder.choose.some(f.labels(*NUMBER), most))
    for series in map(f.frame.__getitem__, labels):
        values = floats_of(series)
        if not len(values) or not (np.abs(values) < 1e9).all():
            raise NoCandidate
        if ((values != 0) & (np.abs(values) < 1e-9)).any():
            raise NoCandidate
        builder.note_inexact(float(np.abs(values).max(initial=1)))
        if series.dtype.kind == "f" and series.dtype.itemsize == 4:
            builder.leeway["float_width"] = 4  # pandas computes in it, and may then widen the result
    return labels


def _quantile(choose):
    way = choose.pick("linear", "lower", "higher", "midpoint", "nearest")
    return f"quantile({choose.pick(0.5, 0.1, 1.0, [0.25, 0.7])}, interpolation={way!r})"


def describe_values(builder, f):
    choose = builder.choose
    if choose.one_in(3):
        label = f.label(*ANY)
        if has_negative_zero(f.frame[label]):
            raise NoCandidate
        return f"{f.column(label)}.{choose.pick('mode()', 'unique()', 'unique()', 'is_unique', 'hasnans')}"
    labels = _numbers(builder, f, 3)
    if choose.one_in(2):
        return f"{f.column(labels[0])}.{choose.pick('describe()', 'idxmax()', 'argmin()', _quantile(choose))}"
    return f"{f.name}[{labels}].{choose.pick('describe()', 'corr()', 'sem()', _quantile(choose))}"


def pick_extremes(builder, f):
    choose, label = builder.choose, f.label(*NUMBER)
    method = f"{choose.pick('nlargest', 'nsmallest')}({choose.pick(1, 3, 5)}"
    return choose.pick(f"{f.name}.{method}, {label!r})", f"{f.column(label)}.{method})")


def reduce_rows(builder, f):
    function = builder.choose.pick("sum", "mean", "min", "max", "count", "any", "std")
    labels = _numbers(builder, f, 4)
    if any(is_nullable(dtype) and dtype.itemsize < 8 for dtype in f.frame[labels].dtypes):
        raise NoCandidate
    return f"{f.name}[{labels}].{function}(axis=1)"


def describe_groups(builder, f):
    choose = builder.choose
    key, (label,) = f.label(*ANY), _numbers(builder, f, 1)
    keys = f.frame[key]
    if (
        key == label
        or has_negative_zero(keys)
        or keys.isna().all()
        or isinstance(f.frame.index, pd.MultiIndex)
    ):
        raise NoCandidate
    if choose.one_in(5):
        pair = [label, *_numbers(builder, f, 1)]
        if len({key, *pair}) < 3:
            raise NoCandidate
        return f"{f.name}.groupby({key!r})[{pair}].corr()"
    method = choose.pick(
        "describe()", "sem()", "quantile(0.3)", "quantile([0.2, 0.9])", "transform('median')"
    )
    return f"{f.name}.groupby({key!r}{choose.keywords(sort=(False,))})[{label!r}].{method}"


STEPS = (describe_values, describe_values, pick_extremes, reduce_rows, describe_groups)
