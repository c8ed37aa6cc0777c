"""A group-by's `apply`, `transform` and `filter`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nock._decline import Decline
from nock._deferred import new_frame, new_like, new_series
from nock._model import Column, Frame, Gap, Labels, LookUp, dtypes
from nock._native import call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate import period_keys
from nock._translate.functions.groups import applied_formulas, number_formula, transformation
from nock._translate.group_agg import by_method, spec_of
from nock._translate.group_by import (
    Bound,
    Grouping,
    aggregated,
    bind,
    deliver_groups,
    selected,
    values_of,
)
from nock._translate.groups import Formula, Request, group
from nock._translate.keys import may_be_missing, present
from nock._translate.presorted import with_wide_means
from nock._translate.windows import in_groups

_ROW_BY_ROW = (
    *("bfill", "cumcount", "cummax", "cummin", "cumprod", "cumsum"),
    *("diff", "ffill", "ngroup", "pct_change", "rank", "shift"),
)


@translates("DataFrameGroupBy.apply", "SeriesGroupBy.apply")
def apply(grouping: Grouping, /, func: Any, *args: Any, include_groups: bool = False, **kwargs: Any) -> Any:
    if include_groups is not False:
        raise Decline("include_groups is set")
    if type(func) is str:
        return by_method(func, grouping, *args, **kwargs)
    bound = bind(grouping)
    values = selected(grouping, bound.frame)
    compiled = applied_formulas(func, values, grouping.is_series, args, kwargs)
    if isinstance(compiled, dict):
        if grouping.is_series:
            raise Decline("the function gives a Series")
        requests, labels = [formula.request() for formula in compiled.values()], Labels(compiled)
    else:
        requests, labels = [compiled.request()], Labels((values.name if grouping.is_series else None,))
    result = aggregated(grouping, bound, requests, labels)
    if grouping.as_index or grouping.is_series or isinstance(compiled, dict):
        return deliver_groups(grouping, result, not isinstance(compiled, dict))
    # pandas inserts the keys before a column 0, whose label it then drops.
    names = result.index.names
    if not all(type(name) is str for name in names) or len(set(names)) < len(names):
        raise Decline("the names of the keys are not distinct strings")
    labels = Labels.from_index(pd.Series([0]).to_frame(None).columns)
    for name in reversed(names):
        labels = labels.insert(0, name)
    return new_frame(Frame.numbered(result.rows, (*result.index.levels, result.only), labels))


class _Spreader:
    def __init__(self, grouping: Grouping, bound: Bound) -> None:
        self.grouping = grouping
        self.frame, self.keys = bound

    def spread(self, formula: Formula) -> Column:
        result = _for_each_row(
            self.grouping, Bound(self.frame, self.keys), [formula.request()], Labels((None,))
        )
        self.frame = self.frame.rebased(result.rows, None)
        return result.only


def _transform_by_function(grouping: Grouping, bound: Bound, func: Any) -> Any:
    if not grouping.is_series:
        raise Decline("pandas tries the function on a whole group and on each column, and compares the two")
    spreader = _Spreader(grouping, bound)
    compiled = transformation(func, spreader)
    if type(compiled) is Formula:
        column = spreader.spread(compiled)
        return new_series(spreader.frame.with_columns([column]))
    assert type(compiled) is Column
    rows, keys = bound.frame.rows, list(map(present, bound.keys))
    if not key_columns.has_rows(rows):
        raise Decline("there are no rows")
    if grouping.dropna and key_columns.has_nulls(rows, keys):
        if compiled.dtype != np.float64:
            raise Decline("the rows that belong to no group change the dtype")
        is_grouped = key_columns.all_of(map(key_columns.not_null, keys))
        compiled = Column(
            call("if_else", is_grouped, compiled.expr, literal(dtypes.FLOAT64, None)), compiled.dtype
        )
    return new_series(spreader.frame.with_columns([compiled]))


@translates("DataFrameGroupBy.transform", "SeriesGroupBy.transform")
def transform(grouping: Grouping, /, func: Any, *args: Any, **kwargs: Any) -> Any:
    if grouping.bins is not None:
        if func in ("ngroup", "idxmin", "idxmax"):
            raise Decline(f"the {func} of bins depends on the empty ones")
        grouping = replace(grouping, keys=grouping.bins.as_plain_keys(), bins=None)
    bound = bind(grouping)
    if grouping.is_series and in_groups.uses_window(func) and not args and not kwargs:
        return new_series(in_groups.transformed(bound, func, grouping.dropna))
    if callable(func) and not args and not kwargs:
        return _transform_by_function(grouping, bound, func)
    if type(func) is str and func in _ROW_BY_ROW:
        return by_method(func, grouping, *args, **kwargs)
    spec = spec_of(func, args, kwargs)
    is_series = grouping.is_series or func == "size"
    if is_series and not grouping.is_series:
        requests, labels = [Request(spec.how, None)], Labels((None,))
    else:
        values = values_of(grouping, bound.frame, spec.numeric_only)
        requests, labels = (
            [
                Request(spec.how, column, labels=values.index, in_frame=not is_series)
                for column in values.columns
            ],
            values.labels,
        )
    result = _for_each_row(grouping, bound, requests, labels)
    if is_series and result.only.stored.type == dtypes.STRING:
        result = result.with_columns([key_columns.as_inferred(result.rows, result.only)])
    return new_series(result) if is_series else new_frame(result)


@translates("DataFrameGroupBy.filter", "SeriesGroupBy.filter")
def filter_groups(grouping: Grouping, /, func: Any, dropna: bool = True) -> Any:
    bound = bind(grouping, is_live=True)
    values = bound.frame if grouping.selection is None else selected(grouping, bound.frame)
    formula = number_formula(func, values, grouping.is_series)
    if dropna is not True or formula.value.type != dtypes.BOOL or not grouping.dropna:
        raise Decline("rows or missing keys are to be kept, or the function gives no bool")
    flags = _for_each_row(grouping, bound, [formula.request()], Labels((None,)))
    kept = values.rebased(flags.rows, None).filter(call("is_true", flags.only.stored))
    return new_like(grouping.source, kept)


def _for_each_row(grouping: Grouping, bound: Bound, requests: Sequence[Request], labels: Labels) -> Frame:
    """The results of each row's group."""
    frame, keys = bound.frame, period_keys.as_integers(bound.keys)
    exact = with_wide_means(
        requests, frame.rows, keys, sort=grouping.sort, dropna=grouping.dropna, in_blocks=True
    )
    groups = group(frame.rows, keys, exact, sort=False, dropna=grouping.dropna, in_blocks=True)
    table = Frame(groups.rows, groups.results, labels, frame.index)

    exprs = [present(key) for key in keys]
    is_nullable = any(may_be_missing(frame.rows, key, expr) for key, expr in zip(keys, exprs, strict=True))
    has_gaps = is_nullable and grouping.dropna
    table_keys = [key.stored for key in groups.keys] + key_columns.zero_signs(groups.keys)
    plan = groups.rows.plan.project(table_keys + table.stored())
    step = LookUp(plan, "left" if has_gaps else "inner", is_nullable and not has_gaps)
    joined, found = frame.append(step, exprs + key_columns.zero_signs(keys))
    columns = table.carried(found[len(table_keys) :], Gap(joined.rows, found[0]) if has_gaps else None)
    return joined.with_columns(columns, labels)
