"""`corr` and `cov`. One pass finds the columns' means and another sums products of distances from them, so
no values are held however many pairs there are."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock import _ranks, _run
from nock._compute.exprs import cast, nan_to_null
from nock._decline import Decline, Invalid, concerning
from nock._deferred import align, evaluate_now, frame_of
from nock._model import Column, Frame, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate.group_by import numeric_columns
from nock._translate.keys import not_null, require_flags
from nock._translate.measures import ROW_COUNT, Aggregate

_MOST_COLUMNS = 64  # beyond them, pandas' product of matrices is faster
_SUMS_AT_ONCE = 256
_LEAST_REMAINDER = 1e-4  # of a sum of squares, once the mean's part is taken off; less has lost digits
_ZERO = literal(dtypes.FLOAT64, 0.0)


def as_floats(column: Column) -> Expr:
    """The values as pandas correlates them; NaN is as good as a null."""
    with concerning(column):
        if dtypes.family(column.dtype) not in (Family.NUMPY, Family.MASKED, Family.ARROW):
            raise Decline(f"pandas makes floats of the dtype {column.dtype} one by one, if it can")
        if column.expr.type.kind not in "biuf":
            raise Decline(f"the engine does not correlate the dtype {column.dtype}")
    return cast(column.expr, dtypes.FLOAT64)


def finite(value: Expr) -> Expr:
    if _integers_under(value) is not None:
        return value
    return call("if_else", call("is_finite", value), value, literal(dtypes.FLOAT64, None))


def _integers_under(floats: Expr) -> Expr | None:
    source = floats.arguments[0] if floats.function == "cast" else floats
    is_whole = source.type.kind in "biu" and source.type != dtypes.UINT64
    return cast(source, dtypes.INT64) if is_whole else None


def not_nan(value: Expr) -> Expr:
    return nan_to_null(value) if _integers_under(value) is None else value


def paired(function: str, x: Expr, y: Expr) -> tuple[str, Expr]:
    """The aggregate, "correlation" or "co_deviations", in its form for these floats, and its argument."""
    whole_x, whole_y = _integers_under(x), _integers_under(y)
    if whole_x is None or whole_y is None:
        return function, call("pair", x, y)
    return f"integer_{function}", call("pair", whole_x, whole_y)


def least_periods(min_periods: object) -> int:
    if min_periods is not None and (type(min_periods) is not int or not 0 <= min_periods < 2**31):
        raise Decline("min_periods is not a count")
    return 1 if min_periods is None else min_periods


def _totals(rows: Rows, aggregates: Sequence[Aggregate]) -> dict[Aggregate, float]:
    """NaN for a null."""
    asked = list(dict.fromkeys(aggregates))
    found: dict[Aggregate, float] = {}
    for start in range(0, len(asked), _SUMS_AT_ONCE):
        part = asked[start : start + _SUMS_AT_ONCE]
        plan = rows.plan.aggregate((), part)
        columns = [Column(cast(column, dtypes.FLOAT64), np.dtype(float)) for column in plan.columns]
        found.update(
            zip(part, (float(array[0]) for array in evaluate_now(Rows(plan, 1), columns)), strict=True)
        )
    return found


class _Variable(NamedTuple):
    """`distance` is from about the mean, and 0 without a value. `weight` is None if none is missing."""

    values: Expr
    distance: Expr
    weight: Expr | None


class _Moments(NamedTuple):
    """Of the rows in which both of two variables have a value."""

    rows: float
    first: float
    second: float
    product: float

    def correlation(self) -> float:
        divisor = math.sqrt(self.first * self.second)
        return max(-1.0, min(1.0, self.product / divisor)) if divisor else math.nan


def _variables(rows: Rows, exprs: Sequence[Expr]) -> tuple[list[_Variable], float]:
    """And the number of rows."""
    present = [call("nan_to_null", expr) for expr in exprs]
    names = ("count", "mean", "min", "max")
    totals = _totals(rows, [ROW_COUNT, *((name, value) for value in present for name in names)])
    variables = []
    for expr, value in zip(exprs, present, strict=True):
        count, mean, least, most = (totals[name, value] for name in names)
        if count and (max(-least, most) > 1e70 or 0 < most - least < 1e-70):
            raise Decline("a value is infinite, or products of values leave the range of floats")
        centre = literal(dtypes.FLOAT64, 0.0 if count == 0 else least if least == most else mean)
        if count == totals[ROW_COUNT]:
            variables.append(_Variable(expr, call("subtract", expr, centre), None))
        else:
            distance = call("coalesce", call("subtract", value, centre), _ZERO)
            variables.append(_Variable(value, distance, cast(not_null(value), dtypes.FLOAT64)))
    return variables, totals[ROW_COUNT]


def _sums(x: _Variable, y: _Variable) -> list[Aggregate]:
    def total(*factors: Expr | None) -> Aggregate:
        given = [factor for factor in factors if factor is not None]
        return ("sum", functools.reduce(functools.partial(call, "multiply"), given)) if given else ROW_COUNT

    a, b = x.distance, y.distance
    return [
        total(x.weight, y.weight),
        total(a, y.weight),
        total(b, x.weight),
        total(a, a, y.weight),
        total(b, b, x.weight),
        total(a, b),
    ]


def _moments(rows: Rows, pairs: Sequence[tuple[_Variable, _Variable]]) -> list[_Moments]:
    asked = [_sums(*pair) for pair in pairs]
    totals = _totals(rows, list(itertools.chain.from_iterable(asked)))
    found = []
    for pair, sums in zip(pairs, asked, strict=True):
        count, a, b, aa, bb, ab = map(totals.__getitem__, sums)
        if not count > 1:
            found.append(_Moments(count if count > 0 else 0, 0, 0, 0))
            continue
        moments = _Moments(count, aa - a * a / count, bb - b * b / count, ab - a * b / count)
        is_rough = moments.first < aa * _LEAST_REMAINDER or moments.second < bb * _LEAST_REMAINDER
        found.append(_exact_moments(rows, count, *pair) if is_rough else moments)
    return found


def _exact_moments(rows: Rows, count: float, x: _Variable, y: _Variable) -> _Moments:
    """For two variables whose common rows lie far from their means."""
    common = Rows(rows.plan.filter(call("and", not_null(x.values), not_null(y.values))))
    asked: list[Aggregate] = [("squared_deviations", x.values), ("squared_deviations", y.values)]
    asked.append(paired("co_deviations", x.values, y.values))
    return _Moments(count, *map(_totals(common, asked).__getitem__, asked))


def _columns(obj: pd.DataFrame, numeric_only: bool) -> tuple[Frame, list[Expr]]:
    require_flags(numeric_only)
    frame = numeric_columns(frame_of(obj)) if numeric_only else frame_of(obj)
    if not 0 < len(frame.columns) <= _MOST_COLUMNS:
        raise Decline("there are no columns, or very many")
    return frame, list(map(as_floats, frame.columns))


def _matrix(frame: Frame, values: Sequence[float]) -> pd.DataFrame:
    """From the upper triangle, row by row."""
    matrix = np.empty((len(frame.columns),) * 2)
    upper = np.triu_indices(len(matrix))
    matrix[upper] = matrix[upper[::-1]] = values
    return pd.DataFrame(matrix, frame.labels.to_index(), frame.labels.to_index())


def _ranked(rows: Rows, exprs: Sequence[Expr]) -> tuple[Rows, list[Expr]]:
    """Twice the average rank of each value."""
    if any(_run.has_rows(rows.plan.filter(call("is_null", finite(expr)))) for expr in exprs):
        raise Decline("pandas ranks each pair of columns anew where values are missing")
    ranks = []
    for expr in exprs:
        rows, bounds = rows.windowed([call("least_rank"), call("greatest_rank")], (), [(expr, False, False)])
        ranks.append(cast(call("add", *bounds), dtypes.FLOAT64))
    if _ranks.are_joined():  # none of them may be able to hold the columns
        return rows, ranks
    held = _run.run(rows.plan.project(ranks))
    rows = Rows.in_memory(held.arrays, held.rows)
    return rows, list(rows.plan.columns)


@translates("DataFrame.corr")
def correlate_columns(
    obj: pd.DataFrame, method: Any = "pearson", min_periods: Any = 1, numeric_only: bool = False
) -> pd.DataFrame:
    if type(method) is not str or method not in ("pearson", "spearman"):
        raise Decline("the engine has only Pearson's and Spearman's coefficients")
    least = least_periods(min_periods)
    frame, exprs = _columns(obj, numeric_only)
    rows, exprs = (
        (frame.rows, list(map(finite, exprs))) if method == "pearson" else _ranked(frame.rows, exprs)
    )
    pairs = list(itertools.combinations_with_replacement(_variables(rows, exprs)[0], 2))
    return _matrix(
        frame, [one.correlation() if one.rows >= least else math.nan for one in _moments(rows, pairs)]
    )


@translates("DataFrame.cov")
def covary_columns(
    obj: pd.DataFrame, min_periods: Any = None, ddof: Any = 1, numeric_only: bool = False
) -> pd.DataFrame:
    least = least_periods(min_periods)
    frame, exprs = _columns(obj, numeric_only)
    variables, length = _variables(frame.rows, exprs)
    if type(ddof) is not int or length <= max(ddof, 0):
        raise Decline("ddof leaves no degree of freedom")
    if any(variable.weight is not None for variable in variables):
        ddof = 1  # pandas ignores it then
    found = _moments(frame.rows, list(itertools.combinations_with_replacement(variables, 2)))
    return _matrix(
        frame,
        [one.product / (one.rows - ddof) if one.rows >= max(least, ddof + 1) else math.nan for one in found],
    )


def _of_two(obj: pd.Series, other: Any) -> _Moments:
    if not isinstance(other, pd.Series):
        raise Invalid("the other operand is not a Series")
    first, second = align(obj, other)
    x, y = _variables(first.rows, [as_floats(first.only), as_floats(second.only)])[0]
    (moments,) = _moments(first.rows, [(x, y)])
    if moments.rows < 2:
        raise Decline("NumPy warns of so few values")
    return moments


@translates("Series.corr")
def correlate(obj: pd.Series, other: Any, method: Any = "pearson", min_periods: Any = None) -> Any:
    if type(method) is not str or method != "pearson":
        raise Decline("pandas leaves the other coefficients to SciPy")
    least, moments = least_periods(min_periods), _of_two(obj, other)
    if not moments.first or not moments.second:
        raise Decline("NumPy warns of values that are all the same")
    return np.float64(moments.correlation()) if moments.rows >= least else np.nan


@translates("Series.cov")
def covary(obj: pd.Series, other: Any, min_periods: Any = None, ddof: Any = 1) -> Any:
    least, moments = least_periods(min_periods), _of_two(obj, other)
    if type(ddof) is not int or moments.rows <= ddof:
        raise Decline("ddof leaves no degree of freedom")
    return np.float64(moments.product / (moments.rows - ddof)) if moments.rows >= least else np.nan
