"""`melt` and `stack`: the rows once for each column, end to end."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._compute import exprs
from nock._compute.operands import constant
from nock._decline import Decline, Invalid
from nock._deferred import evaluate_now, force, frame_of, new_frame
from nock._model import Column, Frame, Labels, LookUp, Rows, dtypes
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.concat import end_to_end
from nock._translate.indexing import facts
from nock._translate.reshaping.unstack import coded_index, level_codes

_INT64 = np.dtype(np.int64)
_MOST_CHOICES = 16  # choosing among more columns for each cell costs more than a sort


def _require_kept_dtype(columns: Sequence[Column]) -> None:
    if any(column.narrow_dtype.kind in "bO" and key_columns.is_inferred(column) for column in columns):
        raise Decline("pandas infers a dtype for the objects")


@translates("DataFrame.melt", "pandas.melt")
def melt(
    frame: pd.DataFrame,
    id_vars: Any = None,
    value_vars: Any = None,
    var_name: Any = None,
    value_name: Hashable = "value",
    col_level: None = None,
    ignore_index: bool = True,
) -> pd.DataFrame:
    key_columns.require_flags(ignore_index)
    wide = frame_of(frame)
    names = Labels(map(str, wide.labels))
    if col_level is not None or not names.is_unique or wide.labels.to_index().dtype != dtypes.STR:
        raise Decline("the labels of the columns are not distinct strings")
    kept = _listed(id_vars)
    melted = [label for label in (names if value_vars is None else _listed(value_vars)) if label not in kept]
    if var_name is None:
        var_name = wide.labels.to_index().name
    labels = Labels([*kept, "variable" if var_name is None else var_name, value_name])
    if not melted or len(set(melted)) < len(melted) or not labels.is_plain:
        raise Decline("there is nothing to melt, or the result's labels are not strings")
    if value_name in names or not labels.is_unique:
        raise Invalid("the name of a new column is taken")
    if not ignore_index and len(wide.index.levels) > 1:
        raise Decline("a MultiIndex is kept")
    identifiers, values = ([wide.column(label) for label in chosen] for chosen in (kept, melted))
    _require_kept_dtype([*identifiers, *values])
    if any(isinstance(column.narrow_dtype, pd.DatetimeTZDtype) for column in values):
        raise Decline("pandas makes one array of times with zones, and infers its dtype")
    variables = [Column(constant(label, dtypes.STRING), dtypes.STR) for label in melted]
    pieces = [*([column] * len(melted) for column in identifiers), variables, values]
    return new_frame(end_to_end([wide] * len(melted), pieces, labels, ignore_index))


def _listed(labels: Any) -> list[Hashable]:
    if isinstance(labels, pd.Index | np.ndarray | tuple):
        labels = list(labels)
    return [] if labels is None else key_columns.as_list(labels)


@translates("DataFrame.stack")
def stack(obj: pd.DataFrame, level: Any = -1, *, future_stack: bool = True) -> pd.Series:
    """Computed at once, so that the result's index can have the very levels of the frame's."""
    wide = frame_of(obj)
    labels = wide.labels.to_index()
    if future_stack is not True or type(level) is not int or level not in (0, -1) or labels.nlevels > 1:
        raise Decline("the columns have levels, or the old way of stacking is asked for")
    found = {column.dtype for column in wide.columns}
    are_numbers = all(isinstance(dtype, np.dtype) and dtype.kind in "if" for dtype in found)
    is_uniform = bool(found) and all(
        key_columns.is_same_dtype(wide.only.dtype, c.dtype) for c in wide.columns
    )
    if not found or not labels.is_unique or labels.hasnans or not (is_uniform or are_numbers):
        raise Decline("the labels of the columns repeat, or pandas makes objects of their values")
    force(obj)
    wide, index = frame_of(obj), obj.index
    rows, position = wide.rows.numbered()
    if isinstance(index, pd.MultiIndex):
        coded = level_codes(index).row_number()
        rows, (_, *codes) = rows.append(LookUp(coded.project(coded.columns[::-1])), [position])
        levels, codes = list(index.levels), codes[::-1]
    elif facts.is_unique(wide) and not index.hasnans and index.dtype != dtypes.OBJECT:
        levels, codes = [index], [position]
    else:
        raise Decline("the index has duplicates, missing labels or objects")
    if not len(index):
        raise Decline("there are no rows")
    numbered = Frame(rows, wide.columns, wide.labels, wide.index)
    narrow = dtypes.INT32 if len(index) < 2**31 else dtypes.INT64
    codes = [exprs.cast(code, narrow) if code == position else code for code in codes]
    long, columns = _interleaved(
        numbered, position, [Column(code, np.dtype(code.type.name)) for code in codes]
    )
    stacked, *all_codes = evaluate_now(long, columns)
    return private.series_from_array(
        stacked, coded_index([*levels, labels], all_codes, [*index.names, labels.name])
    )


def _interleaved(wide: Frame, position: Expr, repeated: list[Column]) -> tuple[Rows, list[Column]]:
    """A row for each cell, row by row: its value, the `repeated` columns, and the number of its column."""
    first, count = wide.columns[0], len(wide.columns)
    are_alike = all(c.dtype == first.dtype and c.expr.type == first.expr.type for c in wide.columns)
    if count <= _MOST_CHOICES and are_alike and first.dtype != dtypes.OBJECT:
        numbers = Rows.of_integers(np.arange(count, dtype=np.int8)).plan
        rows = Rows(wide.rows.plan.join(numbers, "inner", (), (), False))
        number, value = rows.plan.columns[-1], first.expr
        for place, column in enumerate(wide.columns[1:], 1):
            value = call("if_else", call("equal", number, literal(number.type, place)), column.expr, value)
        return rows, [Column(value, first.dtype), *repeated, Column(number, np.dtype(np.int8))]
    pieces = [
        [Column(position, _INT64)] * count,
        wide.columns,
        *([column] * count for column in repeated),
        [Column(literal(dtypes.INT16, number), np.dtype(np.int16)) for number in range(count)],
    ]
    long = end_to_end([wide] * count, pieces, Labels(range(len(pieces))), True)
    return long.sort([long.columns[0].expr], [False]).rows, list(long.columns[1:])
