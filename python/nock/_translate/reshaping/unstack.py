"""`unstack`, on which the pivots stand too.

The result's columns depend on the data, so it is computed at once. The engine numbers its cells column by
column and joins the values to that series; the one long column that comes back is then cut up.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock import _run
from nock._compute import exprs
from nock._compute.operands import constant, kind_of, scalar
from nock._decline import Decline
from nock._deferred import evaluate_now, force, frame_of
from nock._model import Column, Gap, LookUp, Rows, dtypes
from nock._model.dtypes import ArrayLike
from nock._native import Expr, Plan, call, literal
from nock._pandas_private import IS_PANDAS_3_0
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.trials import REFUSED, Kind, trial

_MOST_CELLS = 2**31 - 1  # past which pandas warns


@translates("DataFrame.unstack", "Series.unstack")
def unstack(obj: Any, level: Any = -1, fill_value: Any = None, sort: bool = True) -> pd.DataFrame:
    frame = frame_of(obj)
    depth = len(frame.index.levels)
    moved = key_columns.level_numbers(frame.index, level) if depth > 1 else []
    kept = [number for number in range(depth) if number not in moved]
    if not moved or not kept or len(moved) + len(kept) != depth or not frame.columns:
        raise Decline("the result is not a table with levels on both axes")
    if sort is not True and (sort is not False or IS_PANDAS_3_0):
        raise Decline("this pandas lays out an unsorted table in a way of its own")
    force(obj)
    index = obj.index
    if len(moved) > 1 and isinstance(obj, pd.DataFrame) and obj.columns.nlevels > 1:
        raise Decline("several levels join columns that have levels already")
    if not len(index):
        raise Decline("there are no rows")

    long = level_codes(index)
    codes = long.columns
    row_labels, row_count, rows, row = _rows_of_result(index, long, kept, sort)
    found = _distinct(index, long, moved)
    column_count = len(found[0])
    is_whole = len(moved) > 1 or (column_count == len(index.levels[moved[0]]) and found[0].min() == 0)
    if not sort and not is_whole and not all(isinstance(one.dtype, np.dtype) for one in frame.columns):
        raise Decline("pandas labels the unsorted columns of extension arrays in a way of its own")
    if row_count * column_count > _MOST_CELLS:
        raise Decline("the result has more cells than pandas makes without a warning")
    labels, found = _columns_of_result(obj, moved, found, sort)
    if len(moved) == 1 and np.array_equal(found[0], np.arange(column_count)):
        column = exprs.cast(codes[moved[0]], dtypes.INT64)
    else:
        rows, column = _places_among(rows, [codes[number] for number in moved], found)
    cell = call("add", call("multiply", column, literal(dtypes.INT64, row_count)), row)
    values = _cells(obj, rows, cell, row_count, column_count, fill_value)
    arrays = [
        whole[start : start + row_count] for whole in values for start in range(0, len(whole), row_count)
    ]
    return private.frame_from_arrays(arrays, labels, row_labels)


def coded_index(levels: Any, codes: Any, names: Any) -> pd.MultiIndex:
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)


def level_codes(index: pd.MultiIndex) -> Plan:
    return Rows.of_integers(*map(np.asarray, index.codes)).plan


def _integers(plan: Plan) -> list[np.ndarray]:
    return [np.frombuffer(array.values(0), array.type.name) for array in _run.run(plan).arrays]


def _distinct(index: pd.MultiIndex, long: Plan, numbers: Sequence[int]) -> list[np.ndarray]:
    """The combinations of these levels' codes that occur, as they first appear."""
    found = _integers(long.aggregate([long.columns[number] for number in numbers], ()))
    if any(
        codes.min() < 0 and index.levels[number].hasnans for number, codes in zip(numbers, found, strict=True)
    ):
        raise Decline("a level has missing labels of two kinds")
    return found


def _places_among(rows: Rows, keys: Sequence[Expr], table: Sequence[np.ndarray]) -> tuple[Rows, Expr]:
    rows, appended = rows.append(LookUp(Rows.of_integers(*table).plan.row_number()), keys)
    return rows, appended[-1]


def _rows_of_result(
    index: pd.MultiIndex, long: Plan, kept: list[int], sort: bool
) -> tuple[pd.Index, int, Rows, Expr]:
    """The result's index and its length; and `long`, with the place in that index of each row.

    pandas first drops the values of a level that no row has, and then lists the others as they appear.
    """
    rows, levels, codes = Rows(long), [], []
    lacks_labels = False
    for number in kept:
        level, code = index.levels[number], long.columns[number]
        (used,) = _distinct(index, long, [number])
        absent = int(used.argmin())
        lacks = int(used[absent] < 0)
        if len(used) - lacks < len(level):
            if lacks:  # it changes places with the first, and keeps its code of -1
                used[[0, absent]] = used[[absent, 0]]
            level = level.take(used[lacks:])
            rows, code = _places_among(rows, [code], [used])
            code = call("subtract", code, literal(code.type, lacks))
        levels.append(level)
        codes.append(code)
        lacks_labels |= bool(lacks)
    if len(kept) == 1 and sort and not lacks_labels:
        count = len(levels[0])
        return levels[0].take(np.arange(count)), count, rows, exprs.cast(codes[0], dtypes.INT64)
    groups = rows.plan.aggregate(codes, ())
    listed = _integers(groups.sort([(code, False, False) for code in groups.columns]) if sort else groups)
    labels: pd.Index = coded_index(levels, listed, [index.names[number] for number in kept])
    if len(kept) == 1:
        absent_label: Any = np.nan if levels[0].dtype.kind not in "Mm" else pd.NaT
        labels = (levels[0].insert(len(levels[0]), absent_label) if lacks_labels else levels[0]).take(
            listed[0]
        )
    return labels, len(labels), *_places_among(rows, codes, listed)


def _columns_of_result(
    obj: Any, moved: list[int], found: list[np.ndarray], sort: bool
) -> tuple[pd.Index, list[np.ndarray]]:
    """Their labels, and the combinations of codes in their order: asked of pandas, by unstacking one row."""
    count = len(found[0])
    index = coded_index(
        [[0], *(obj.index.levels[number] for number in moved)],
        [np.zeros(count, np.int8), *found],
        [None, *(obj.index.names[number] for number in moved)],
    )
    sample: Any = pd.Series(np.arange(count), index)
    if isinstance(obj, pd.DataFrame):
        sample = pd.DataFrame(np.arange(count).repeat(obj.shape[1]).reshape(count, -1), index, obj.columns)
    row = sample.unstack(list(range(1, index.nlevels)), sort=sort)
    if row.shape[1] != sample.size:
        raise Decline("pandas gives a column to a label that no row has")
    order = row.to_numpy()[0, :count]
    return row.columns, [codes[order] for codes in found]


def _cells(obj: Any, coded: Rows, cell: Expr, height: int, width: int, fill_value: Any) -> list[ArrayLike]:
    """For each column of `obj`, the values of all the result's cells. `cell` says where each row goes."""
    frame = frame_of(obj)
    numbered, position = frame.rows.numbered()
    coded, own_position = coded.numbered()
    placed = coded.plan.project([own_position, cell])
    values = numbered.plan.project([position, *frame.stored()])
    placed = placed.join(values, "inner", placed.columns[:1], values.columns[:1], False)
    grid = Rows.in_memory([], height * width).plan.row_number()
    rows = Rows(grid.join(placed, "left", grid.columns, placed.columns[1:2], False))
    witness, held = rows.plan.columns[1], rows.plan.columns[4:]
    if len(obj.index) == height * width:
        columns = frame.carried(held)
        if _run.has_rows(rows.plan.filter(call("is_null", witness))):
            raise Decline("two rows have the same labels")
    elif fill_value is None:
        gap = Gap(rows, witness)
        gap.found = True
        columns = frame.carried(held, gap)
    else:
        columns = [_filled(column, witness, fill_value) for column in frame.carried(held)]
    arrays = evaluate_now(rows, columns)
    if rows.count != height * width:
        raise Decline("two rows have the same labels")
    return arrays


def _filled(column: Column, witness: Expr, fill_value: Any) -> Column:
    kinds = kind_of(column) + kind_of(scalar(fill_value))
    is_plain = kinds in ("UU", "bb") or (set(kinds) <= set("iuf") and np.isfinite(float(fill_value)))
    dtype = _filled_dtype(Kind.of(column), fill_value) if is_plain else REFUSED
    if dtype is REFUSED or dtype == dtypes.OBJECT or dtypes.engine_type(dtype) is None:
        raise Decline(f"a column of dtype {column.dtype} is filled with {fill_value!r}")
    engine = dtypes.required_type(dtype)
    if engine.kind in "iu" and fill_value != int(fill_value):
        raise Decline(f"a column of dtype {column.dtype} is filled with a fraction")
    filler, value = constant(fill_value, engine), exprs.cast(column.expr, engine)
    return Column(call("if_else", call("is_null", witness), filler, value), dtype)


@functools.lru_cache(maxsize=256, typed=True)
def _filled_dtype(kind: Kind, fill_value: Any) -> Any:
    if isinstance(kind.dtype, pd.CategoricalDtype):
        return REFUSED
    sample = kind.series([True, True]).set_axis(pd.MultiIndex.from_arrays([[0, 1], [0, 1]]))
    return trial(lambda: sample.unstack(fill_value=fill_value).dtypes.iloc[0])
