"""`stack`. It is computed at once, so that the result's index can have the very levels of the frame's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._compute import exprs
from nock._decline import Decline
from nock._deferred import evaluate_now, force, frame_of
from nock._model import Column, Frame, Labels, LookUp, Rows, dtypes
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.concat import end_to_end
from nock._translate.delegation import translated
from nock._translate.indexing import facts
from nock._translate.reshaping.transpose import as_one_matrix
from nock._translate.reshaping.unstack import coded_index, level_codes

_INT64 = np.dtype(np.int64)
_MOST_CHOICES = 16  # choosing among more columns for each cell costs more than a sort

Parts = Sequence[Column | None]  # of one column of the result: where it comes from under each stacked label


@translates("DataFrame.stack")
def stack(obj: pd.DataFrame, level: Any = -1, *, future_stack: bool = True) -> Any:
    labels = frame_of(obj).labels.to_index()
    if future_stack is not True or not len(labels):
        raise Decline("there are no columns, or the old way of stacking is asked for")
    listed = labels.levels if isinstance(labels, pd.MultiIndex) else [labels]
    if not labels.is_unique or any(labels.get_level_values(number).hasnans for number in range(len(listed))):
        raise Decline("the labels of the columns repeat, or some are missing")
    layout = _layout(labels, level)
    force(obj)
    wide, index = frame_of(obj), obj.index
    if not len(index):
        raise Decline("there are no rows")
    if labels.nlevels == 1 and not _are_alike(wide.columns):
        wide = as_one_matrix(wide) or _refuse_objects()
    places = layout.to_numpy().reshape(len(layout), -1).T
    parts = [[None if np.isnan(place) else wide.columns[int(place)] for place in column] for column in places]

    rows, position = wide.rows.numbered()
    rows, levels, codes = _coded(wide, index, rows, position)
    long, columns = _interleaved(wide.rebased(rows, None), position, parts, codes)
    *outer, number = columns[len(parts) :]
    for inner in layout.index.codes[1:]:
        if np.array_equal(inner, np.arange(len(inner))):
            outer.append(number)
        else:
            table = Rows.of_integers(np.arange(len(inner), dtype=number.dtype), np.asarray(inner)).plan
            long, (_, code) = long.append(LookUp(table, "inner"), [number.stored])
            outer.append(Column(code, inner.dtype))
    arrays = evaluate_now(long, [*columns[: len(parts)], *outer])
    names = [*index.names, *layout.index.names[1:]]
    stacked = coded_index([*levels, *layout.index.levels[1:]], arrays[len(parts) :], names)
    if layout.ndim == 1:
        return private.series_from_array(arrays[0], stacked)
    return private.frame_from_arrays(arrays[: len(parts)], layout.columns, stacked)


def _refuse_objects() -> Frame:
    raise Decline("pandas makes objects of the columns' values")


def _layout(labels: pd.Index, level: Any) -> Any:
    """pandas' result for one row that holds the position of each column."""
    levels = level if type(level) in (list, tuple) else [level]
    names = [name for name in labels.names if name is not None]
    is_number = all(type(one) is int and -labels.nlevels <= one < labels.nlevels for one in levels)
    is_name = all(type(one) is str and one in names for one in levels)
    if not levels or not (is_number or is_name) or not all(type(name) is str for name in names):
        raise Decline("the levels to stack are neither all numbers nor all names")
    return pd.DataFrame([np.arange(len(labels), dtype=float)], columns=labels).stack(level)


def _coded(
    wide: Frame, index: pd.Index, rows: Rows, position: Expr
) -> tuple[Rows, list[pd.Index], list[Expr]]:
    """The levels that the rows' own labels become, and each row's code in them."""
    if isinstance(index, pd.MultiIndex):
        levels, coded = list(index.levels), level_codes(index)
    elif index.dtype != dtypes.OBJECT and not index.hasnans and facts.is_unique(wide):
        return rows, [index], [exprs.cast(position, dtypes.INT32 if len(index) < 2**31 else dtypes.INT64)]
    else:
        numbers, distinct = translated(
            "Series.factorize", pd.Series(index, dtype=index.dtype, copy=False), use_na_sentinel=False
        )
        levels, coded = [distinct], Rows.of_integers(numbers).plan
    rows, (*codes, _) = rows.append(LookUp(coded.row_number(), first_key=len(levels)), [position])
    return rows, levels, codes


def _are_alike(parts: Parts) -> bool:
    first = parts[0]
    return first is not None and all(
        part is not None and key_columns.is_same_dtype(first.dtype, part.dtype) for part in parts
    )


def _chosen(parts: Parts, number: Expr) -> Column | None:
    """The part that `number` says, if they are of one type that the engine can choose among."""
    given = [part for part in parts if part is not None]
    if not _are_alike(parts) or given[0].dtype == dtypes.OBJECT or len({one.expr.type for one in given}) > 1:
        return None
    value = given[0].expr
    for place, column in enumerate(given[1:], 1):
        value = call("if_else", call("equal", number, literal(number.type, place)), column.expr, value)
    return Column(value, given[0].dtype)


def _interleaved(
    wide: Frame, position: Expr, parts: Sequence[Parts], codes: list[Expr]
) -> tuple[Rows, list[Column]]:
    """For each row in turn, one for each stacked label: its values, the `codes`, and that label's number."""
    count = len(parts[0])
    repeated = [Column(code, np.dtype(code.type.name)) for code in codes]
    if count <= _MOST_CHOICES:
        numbers = Rows.of_integers(np.arange(count, dtype=np.int8)).plan
        rows = Rows(wide.rows.plan.join(numbers, "inner", (), (), False))
        number = rows.plan.columns[-1]
        values = [column for choices in parts if (column := _chosen(choices, number)) is not None]
        if len(values) == len(parts):
            return rows, [*values, *repeated, Column(number, np.dtype(np.int8))]
    pieces = [
        [Column(position, _INT64)] * count,
        *parts,
        *([column] * count for column in repeated),
        [Column(literal(dtypes.INT16, place), np.dtype(np.int16)) for place in range(count)],
    ]
    long = end_to_end([wide] * count, pieces, Labels(range(len(pieces))), True)
    return long.sort([long.columns[0].expr], [False]).rows, list(long.columns[1:])
