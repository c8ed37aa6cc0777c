"""Group-by methods that give each group several figures: `quantile`, `describe`, `ohlc`, `corr` and `cov`."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock._compute.exprs import cast, exact_integers, outside
from nock._decline import Decline, concerning
from nock._deferred import align, frame_of, new_frame, new_series
from nock._model import Column, Frame, Labels, RowIndex, Rows, dtypes
from nock._model.dtypes import Family
from nock._model.index import Basis
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate.correlation import as_floats, finite, least_periods, not_nan, paired
from nock._translate.describe import described_columns, percentiles_of, sample_description
from nock._translate.group_by import Bound, Grouping, aggregated, bind, deliver_groups, selected, values_of
from nock._translate.groups import Formula, Request, group, with_inferred_keys
from nock._translate.keys import all_of, any_of, has_nulls, has_rows, may_be_range, not_null, present
from nock._translate.measures import Aggregates, Function, Measure, function, quantile_function
from nock._translate.quantiles import shares_of
from nock._translate.trials import REFUSED, Kind

_FLOAT64 = np.dtype(np.float64)
_MOST_CORRELATED = 24


def _stacked(
    grouping: Grouping, bound: Bound, requests: Sequence[Sequence[Request]], inner: pd.Index, labels: Labels
) -> Frame:
    """A row for each group and each label of `inner`. Each column has a request for each of those."""
    if not inner.is_unique:
        raise Decline("the labels within each group repeat")
    flat = [request for column in requests for request in column]
    options: dict[str, Any] = {
        "sort": grouping.sort,
        "dropna": grouping.dropna,
        "observed": grouping.observed,
    }
    groups = with_inferred_keys(group(bound.frame.rows, bound.keys, flat, **options))
    steps = frame_of(pd.Series(inner, dtype=inner.dtype))
    numbered, step = steps.rows.numbered()
    table = numbered.plan.project([step, steps.only.expr])
    rows = Rows(groups.rows.plan.join(table, "inner", (), (), False))
    step, label = rows.plan.columns[-2:]
    columns = []
    for start in range(0, len(flat), len(inner)):
        first, *rest = groups.results[start : start + len(inner)]
        value = first.expr
        for place, column in enumerate(rest, 1):
            value = call("if_else", call("equal", step, literal(dtypes.INT64, place)), column.expr, value)
        columns.append(Column(value, first.dtype))
    levels = (*groups.keys, Column(label, inner.dtype))
    found = groups.found or groups.rows
    # The levels list the keys that were found, in order if they are sorted, and then `inner` as it is.
    listing = found.plan.project([key.stored for key in groups.keys]).join(table, "inner", (), (), False)
    listed = [
        Column(expr, level.dtype, missing=level.missing)
        for expr, level in zip((*listing.columns[:-2], listing.columns[-1]), levels, strict=True)
    ]
    basis = Basis(
        Rows(listing),
        tuple(listed),
        is_grouped=len(groups.keys) == 1 or not groups.is_sparse,
        lists_missing=not grouping.dropna,
        as_found=1,
    )
    index = RowIndex(levels, (*grouping.keys.labels.values, inner.name), grouping.sort, basis)
    return Frame(rows, columns, labels, index)


@translates("DataFrameGroupBy.quantile", "SeriesGroupBy.quantile")
def quantile(
    grouping: Grouping, q: Any = 0.5, interpolation: str = "linear", numeric_only: bool = False
) -> Any:
    shares, is_listed = shares_of(q)
    functions = [quantile_function(share, interpolation) for share in shares]
    bound = bind(grouping)
    values = values_of(grouping, bound.frame, numeric_only)
    requests = [[Request(how, column) for how in functions] for column in values.columns]
    if is_listed:
        result = _stacked(grouping, bound, requests, pd.Index(shares, np.float64), values.labels)
    else:
        result = aggregated(grouping, bound, [request for (request,) in requests], values.labels)
    return deliver_groups(grouping, result, grouping.is_series)


def _figure(how: Function, rows: Rows, column: Column, dtype: dtypes.Dtype) -> Request:
    """A function as a group's Series computes it."""
    aggregates = Aggregates(rows, [])
    measure = Measure(how, rows, column, grouped=False)
    measure.require_support()
    value = measure.result(aggregates)
    is_arrow = dtypes.family(column.dtype) is Family.ARROW
    if (
        measure.values.type == dtypes.FLOAT32 and not is_arrow
    ):  # pandas keeps the width, but for a complete quantile
        wide, narrow = cast(value, dtypes.FLOAT64), cast(cast(value, dtypes.FLOAT32), dtypes.FLOAT64)
        if how.name != "count":
            value = (
                call("if_else", measure.is_complete(aggregates), wide, narrow)
                if how.name == "quantile"
                else narrow
            )
    if is_arrow and value.type.kind in "iu":  # Arrow refuses to round them
        measure.doubts.append(outside(value, *exact_integers(dtypes.FLOAT64)))
    misfit = any_of(measure.doubts) if measure.doubts else None
    return Formula(aggregates.asked, cast(value, dtypes.FLOAT64), misfit, None, dtype).request()


@translates("DataFrameGroupBy.describe", "SeriesGroupBy.describe")
def describe(grouping: Grouping, percentiles: Any = None, include: Any = None, exclude: Any = None) -> Any:
    bound = bind(grouping)
    values, caught = selected(grouping, bound.frame), list[warnings.WarningMessage]()
    if not grouping.is_series:
        values, caught = described_columns(values, include, exclude)
    elif include is not None or exclude is not None:
        raise Decline("pandas may warn that a Series has no columns to pick")
    shares, rows = percentiles_of(percentiles), values.rows
    if caught or not values.labels.is_unique or not (grouping.is_series or values.labels.is_plain):
        raise Decline("the labels of the columns are not distinct strings, or pandas warns of those picked")
    if not has_rows(rows) or (has_nulls(rows, map(present, bound.keys)) and not (grouping.dropna)):
        raise Decline("there are no rows, or the groups of missing keys are reshaped")
    if not grouping.sort and len(bound.keys) > 1:
        raise Decline("pandas reorders these groups as it reshapes them")
    functions = [
        *map(Function, ("count", "mean", "std", "min")),
        *map(quantile_function, shares),
        Function("max"),
    ]
    requests = []
    for column in values.columns:
        with concerning(column):
            sample = sample_description(Kind.of(column), shares)
            if sample is REFUSED or sample.dtype.kind != "f":
                raise Decline("the engine describes only groups of numbers")
            requests += [_figure(how, rows, column, sample.dtype) for how in functions]
    names = sample.index
    if not grouping.is_series:
        outer = values.labels.to_index()
        codes = np.repeat(range(len(outer)), len(names)), np.tile(range(len(names)), len(outer))
        names = pd.MultiIndex([outer, names], codes)  # type: ignore[arg-type,list-item]
    result = aggregated(grouping, bound, requests, Labels.from_index(names))
    if not has_rows(result.rows):
        raise Decline("there are no groups")
    levels = result.index.levels  # they list only the keys that remain
    index = RowIndex(levels, result.index.names, grouping.sort, Basis(result.rows, levels, is_grouped=True))
    return deliver_groups(grouping, result if len(levels) == 1 else result.with_index(index), False)


@translates("SeriesGroupBy.ohlc", "DataFrameGroupBy.ohlc")
def ohlc(grouping: Grouping) -> Any:
    bound = bind(grouping)
    values = values_of(grouping, bound.frame, False)
    for column in values.columns:
        if column.expr.type.kind not in "iuf" or dtypes.family(column.dtype) not in (
            Family.NUMPY,
            Family.MASKED,
        ):
            raise Decline(f"the engine has no ohlc of the dtype {column.dtype}")
    if not grouping.as_index or not grouping.observed or not (grouping.is_series or values.labels.is_plain):
        raise Decline("the keys are to be columns, groups may be empty, or the labels are not strings")
    names = pd.Index(["open", "high", "low", "close"])
    if not grouping.is_series:
        parts = [pd.DataFrame(columns=names)] * len(values.columns)
        names = pd.concat(parts, keys=values.labels.to_index(), axis=1).columns
    functions = [Function(name) for name in ("first", "max", "min", "last")]
    requests = [Request(how, column) for column in values.columns for how in functions]
    return new_frame(aggregated(grouping, bound, requests, Labels.from_index(names)))


def _paired(rows: Rows, x: Expr, y: Expr, ddof: int | None, least: int, is_strict: bool) -> Request:
    """The covariance or, without a `ddof`, the correlation. `is_strict` where NumPy would warn of a NaN."""
    aggregates = Aggregates(rows, [])
    name, pairs = paired("correlation" if ddof is None else "co_deviations", x, y)
    count, value = aggregates(("count", pairs)), aggregates((name, pairs))
    if ddof is not None:
        freedom = cast(call("subtract", count, literal(dtypes.INT64, ddof)), dtypes.FLOAT64)
        value = call("divide", value, call("maximum", freedom, literal(dtypes.FLOAT64, 0.0)))
    enough = call("greater_equal", count, literal(dtypes.INT64, least))
    misfit = (
        call("and", enough, call("not", call("is_true", call("is_finite", value)))) if is_strict else None
    )
    value = call("if_else", enough, value, literal(dtypes.FLOAT64, math.nan))
    return Formula(aggregates.asked, value, misfit, None, _FLOAT64).request()


def _require_whole_groups(grouping: Grouping, bound: Bound) -> None:
    rows, keys = bound.frame.rows, list(map(present, bound.keys))
    if not grouping.as_index or not has_rows(Rows(rows.plan.filter(all_of(map(not_null, keys))))):
        raise Decline("the keys are to be columns, or there are no groups")
    if not grouping.dropna and has_nulls(rows, keys):
        raise Decline("pandas lists missing keys in a way of its own")


def _matrices(grouping: Grouping, numeric_only: bool, min_periods: Any, ddof: int | None) -> pd.DataFrame:
    bound = bind(grouping)
    values, least = values_of(grouping, bound.frame, numeric_only), least_periods(min_periods)
    _require_whole_groups(grouping, bound)
    if not values.labels.is_plain or len(values.columns) > _MOST_CORRELATED:
        raise Decline("the labels of the columns are not strings, or there are very many")
    exprs = [finite(as_floats(column)) for column in values.columns]
    if ddof is not None and (
        (ddof != 1 and has_nulls(values.rows, exprs))
        or any(
            has_rows(Rows(values.rows.plan.filter(call("is_infinite", as_floats(column)))))
            for column in values.columns
        )
    ):
        raise Decline("pandas has one formula for the groups with missing values, and one for the others")
    places = range(len(exprs))
    requests = [
        [
            _paired(values.rows, exprs[min(i, j)], exprs[max(i, j)], ddof, least, ddof is not None)
            for j in places
        ]
        for i in places
    ]
    return new_frame(_stacked(grouping, bound, requests, values.labels.to_index(), values.labels))


@translates("DataFrameGroupBy.corr")
def correlate_columns(
    grouping: Grouping, method: Any = "pearson", min_periods: Any = 1, numeric_only: bool = False
) -> pd.DataFrame:
    if type(method) is not str or method != "pearson":
        raise Decline("the engine has only Pearson's coefficient of groups")
    return _matrices(grouping, numeric_only, min_periods, None)


@translates("DataFrameGroupBy.cov")
def covary_columns(
    grouping: Grouping, min_periods: Any = None, ddof: Any = 1, numeric_only: bool = False
) -> pd.DataFrame:
    return _matrices(grouping, numeric_only, min_periods, function("cov", ddof=ddof).ddof)


def _with_other(grouping: Grouping, other: Any, min_periods: Any, ddof: int | None) -> pd.Series:
    if not isinstance(other, pd.Series):
        raise Decline("the other operand is not a Series")
    frame, keys, second = align(grouping.source, grouping.keys, other)
    bound = Bound(frame, keys.columns)
    _require_whole_groups(grouping, bound)
    if not may_be_range(frame.index):
        raise Decline("pandas aligns each group with the other Series, by labels that may repeat")
    x, y = (not_nan(as_floats(one.only)) for one in (frame, second))
    request = _paired(frame.rows, x, y, ddof, least_periods(min_periods), True)
    return new_series(aggregated(grouping, bound, [request], frame.labels))


@translates("SeriesGroupBy.corr")
def correlate(grouping: Grouping, other: Any, method: Any = "pearson", min_periods: Any = None) -> pd.Series:
    if type(method) is not str or method != "pearson":
        raise Decline("the engine has only Pearson's coefficient of groups")
    return _with_other(grouping, other, min_periods, None)


@translates("SeriesGroupBy.cov")
def covary(grouping: Grouping, other: Any, min_periods: Any = None, ddof: Any = 1) -> pd.Series:
    return _with_other(grouping, other, min_periods, function("cov", ddof=ddof).ddof)
