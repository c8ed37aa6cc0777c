"""pandas 3.1 takes a short cut when rows are already in group order, and then a float32 mean is float64."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nock import _elsewhere, _run
from nock._decline import Decline
from nock._model import Column, Rows, dtypes
from nock._native import Expr, Plan, call, literal
from nock._translate.groups import Request
from nock._translate.keys import any_of, has_nulls, has_rows, present
from nock._translate.measures import ROW_COUNT, converted

_FIRST_ROWS = 1024  # they are enough to show that most data is not in order


def with_wide_means(
    requests: Sequence[Request],
    rows: Rows,
    keys: Sequence[Column],
    *,
    sort: bool,
    dropna: bool,
    in_blocks: bool,
) -> Sequence[Request]:
    """The requests, with float64 columns for those means that pandas gives as float64.

    There are no `keys` for bins of time, by which pandas sorts the rows first.
    """
    narrow = {
        place: request.column
        for place, request in enumerate(requests)
        if request.how.name == "mean" and request.column and request.column.narrow_dtype == np.float32
    }
    if not narrow or not _has_short_cut() or _elsewhere.is_stream(rows.plan) or not has_rows(rows):
        return requests
    exprs = [present(key) for key in keys]
    parts = rows.plan.limit(0, _FIRST_ROWS), rows.plan
    if keys and not all(_is_in_order(plan, exprs, sort, dropna) for plan in parts):
        return requests
    if keys and dropna and not _strays_lead(rows.plan, exprs):
        return requests
    complete = {place: column for place, column in narrow.items() if not has_nulls(rows, [present(column)])}
    if in_blocks and 0 < len(complete) < len(narrow):
        raise Decline("the dtypes of float32 means depend on how pandas has stored the columns")
    wide = list(requests)
    for place, column in complete.items():
        wide[place] = wide[place]._replace(
            column=Column(converted(column.expr, dtypes.FLOAT64), np.dtype(np.float64))
        )
    return wide


@functools.cache
def _has_short_cut() -> bool:
    return bool(pd.Series([1, 2], dtype="float32").groupby([0, 0]).mean().dtype == np.float64)


def _is_stray(keys: list[Expr]) -> Expr:
    return any_of(call("is_null", key) for key in keys)


def _strays_lead(plan: Plan, keys: list[Expr]) -> bool:
    """Whether some rows belong to a group, and those that do not come before them all."""
    strays = plan.row_number().filter(_is_stray(keys)).row_number()
    is_late = call("not_equal", *strays.columns[-2:])
    return _run.has_rows(plan.filter(call("not", _is_stray(keys)))) and not _run.has_rows(
        strays.filter(is_late)
    )


def _is_in_order(plan: Plan, keys: list[Expr], sort: bool, dropna: bool) -> bool:
    """Whether each group is one run of rows and, with `sort`, the runs ascend."""
    numbered = (plan.filter(call("not", _is_stray(keys))) if dropna else plan).row_number()
    position = numbered.columns[-1]
    runs = numbered.aggregate(keys, [("min", position), ("max", position), ROW_COUNT]).row_number()
    *labels, first, last, size, appearance = runs.columns
    broken = call("not_equal", call("add", call("subtract", last, first), literal(dtypes.INT64, 1)), size)
    if sort:
        runs = runs.sort([(label, False, False) for label in labels]).row_number()
        broken = call("or", broken, call("not_equal", appearance, runs.columns[-1]))
    return not _run.has_rows(runs.filter(broken))
