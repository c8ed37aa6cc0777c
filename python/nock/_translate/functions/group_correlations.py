"""`corr` and `cov` in a user's function of a group."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nock._compute.exprs import cast
from nock._model import Column, Frame, dtypes
from nock._native import Expr, call, literal
from nock._translate.correlation import as_floats, finite, not_nan, paired
from nock._translate.functions.arguments import Locator
from nock._translate.groups import Formula, Notice
from nock._translate.measures import Aggregates
from nock._udf import numbers
from nock._udf.context import Context, may_be_an_error
from nock._udf.paths import any_of, both, opposite
from nock._udf.values import Model, Scalar, Value

if TYPE_CHECKING:
    from nock._translate.functions.group_objects import Subset


def of_two(context: Context, name: str, subset: Subset, first: Column, second: Column) -> Value:
    """That method of one Series, given another."""
    x, y = (not_nan(as_floats(column)) for column in (first, second))
    function, pairs = _paired(context, subset, "correlation" if name == "corr" else "co_deviations", x, y)
    count = subset.counted(pairs)
    value = subset.aggregates((function, pairs))
    if name == "cov":
        value = call(
            "divide", value, cast(call("subtract", count.expr, literal(dtypes.INT64, 1)), value.type)
        )
    is_empty = numbers.equals(count, 0)
    is_undefined = both(opposite(is_empty), call("is_nan", value))
    if may_be_an_error(RuntimeWarning):
        context.warns_if(is_undefined)
    else:
        here, is_lone = both(context.reached(), is_undefined), numbers.equals(count, 1)
        lone, flat = (functools.partial(_of_equal_values, name, size) for size in (1, 2))
        subset.notices.append(Notice(both(here, is_lone), lone))
        subset.notices.append(Notice(both(here, opposite(is_lone)), flat, _flatness(subset, x, y)))
    return context.merge(is_empty, np.nan, Scalar(np.float64, value))


def _of_equal_values(name: str, size: int) -> None:
    values = pd.Series([1.0] * size)
    getattr(values, name)(values)


def _flatness(subset: Subset, x: Expr, y: Expr) -> Formula:
    """NumPy finds no variance in equal values only if their mean is exact. It is if there are two, or if they
    have few bits."""
    aggregates = Aggregates(subset.frame.rows, [])
    is_paired = call("not", call("is_null", subset.only(call("pair", x, y))))
    count = aggregates(("sum", is_paired))
    are_flat, are_exact = [], [call("less", count, literal(count.type, 3))]
    for values in (x, y):
        paired = call("if_else", is_paired, values, literal(values.type, None))
        least, greatest = (aggregates((name, paired)) for name in ("min", "max"))
        are_flat.append(call("equal", least, greatest))
        is_short = call("equal", cast(cast(least, dtypes.FLOAT32), least.type), least)
        are_exact.append(both(both(are_flat[-1], is_short), call("less", count, literal(count.type, 2**29))))
    misfit = both(any_of(are_flat), opposite(any_of(are_exact)))
    reason = "pandas correlates the rounding errors of a group whose values are all equal"
    return Formula(aggregates.asked, count, misfit, None, np.dtype(np.int64), ((misfit, reason),))


def _paired(context: Context, subset: Subset, function: str, x: Expr, y: Expr) -> tuple[str, Expr]:
    for values in (x, y):
        if values.function != "cast":
            size = call("abs", values)
            large, small, zero = (literal(size.type, limit) for limit in (1e70, 1e-70, 0.0))
            is_tiny = call("and", call("less", size, small), call("greater", size, zero))
            is_extreme = subset.aggregates(
                ("any", subset.only(call("or", call("greater", size, large), is_tiny)))
            )
            context.doubts_if(call("is_true", is_extreme), "products that may leave the range of floats")
    function, pairs = paired(function, x, y)
    return function, subset.only(pairs)


def correlations(subset: Subset, frame: Frame) -> Value:
    columns = [finite(as_floats(column)) for column in frame.columns]
    return _Correlations(subset, dict(zip(frame.labels, columns, strict=True)))


class _Correlations(Model):
    """A group's matrix of them, or the column of it for `chosen`. Only what is read is computed."""

    name = "a group's correlations"

    def __init__(self, subset: Subset, columns: dict[Any, Expr], chosen: Expr | None = None) -> None:
        self._subset = subset
        self._columns = columns
        self._chosen = chosen

    def item(self, context: Context, key: Value) -> Value:
        if type(key) is not str or key not in self._columns:
            return super().item(context, key)
        if self._chosen is None:
            return _Correlations(self._subset, self._columns, self._columns[key])
        asked = _paired(context, self._subset, "correlation", self._chosen, self._columns[key])
        value = self._subset.aggregates(asked)
        return Scalar(np.float64, call("coalesce", value, literal(value.type, math.nan)))

    def _located(self, by_place: bool, context: Context, key: Value) -> Value:
        labels, found = list(self._columns), self
        for part in key if type(key) is tuple else (key,):
            if type(found) is not _Correlations or by_place != (
                type(part) is int and abs(part) < len(labels)
            ):
                return super().item(context, key)
            found = found.item(context, labels[part] if by_place else part)
        return found

    def attribute(self, context: Context, name: str) -> Value:
        if name in ("loc", "iloc"):
            return Locator(functools.partial(self._located, name == "iloc"))
        if hasattr(pd.DataFrame, name) or hasattr(pd.Series, name):
            return super().attribute(context, name)
        return self.item(context, name)
