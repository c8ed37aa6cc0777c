"""Writes to some of an object's rows: `.loc[rows, x] = `, `.iloc[rows, i] = ` and `obj[mask] = `."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock._callback import call_back
from nock._compute import choice, exprs, lookup
from nock._compute.casts import broadcast
from nock._compute.logic import condition_of
from nock._compute.operands import Operand, family_of, kind_of, scalar
from nock._compute.probe import probe
from nock._decline import Decline, Delegated, Skip
from nock._deferred import align, frame_of, is_deferred, length_of, rebind
from nock._model import Column, Frame, Labels, Rows, dtypes
from nock._model.dtypes import Family
from nock._model.relatives import over_common_rows
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate import subsets
from nock._translate.arguments import require_plain_array
from nock._translate.indexing import alignment, facts, labels, matching, positions
from nock._translate.indexing.keys import is_everything, is_mask, label_list, loc_parts, masked, resolved_key
from nock._translate.slicing import in_slice

_BOOL = np.dtype(bool)


def _leave_few_to_pandas(obj: Any, count: int) -> None:
    if count == 1 and not is_deferred(obj):
        raise Skip  # as for a scalar key
    positions.leave_few_to_pandas(obj, count)


def _labelled_rows(obj: Any, key: Any) -> tuple[Frame, Expr]:
    """The frame, and which of its rows the key of `.loc` selects."""
    if is_mask(key):
        return masked(obj, key)
    if is_everything(key):
        return frame_of(obj), exprs.TRUE
    if type(key) is slice:
        if not is_deferred(obj):
            raise Skip
        frame = frame_of(obj)
        found = key if key.start is key.stop is None else labels.label_range(frame, key)
        return in_slice(frame, found) if isinstance(found, slice) else (frame, found)
    wanted = matching.as_index(key)
    _leave_few_to_pandas(obj, len(wanted))
    if len(wanted) == 0:
        raise Decline("no label is listed")
    frame = frame_of(obj)
    table, own = labels.found_labels(frame, frame.index.levels[0], wanted)
    return labels.marked(frame, own, table)


def _placed_rows(obj: Any, key: Any) -> tuple[Frame, Expr]:
    """The same for `.iloc`."""
    if is_mask(key) and not isinstance(key, pd.Series):
        return masked(obj, key)
    if type(key) is slice:
        if not is_deferred(obj):
            raise Skip
        return (frame_of(obj), exprs.TRUE) if is_everything(key) else in_slice(frame_of(obj), key)
    wanted = positions.as_positions(key)
    _leave_few_to_pandas(obj, len(wanted))
    frame = frame_of(obj)
    table = positions.position_table(frame, wanted)
    frame, position = frame.with_positions()
    return labels.marked(frame, position, table)


def _require_rows(frame: Frame, condition: Expr) -> None:
    if not facts.has_rows(frame.rows.plan.filter(condition)):
        raise Decline("no row is selected, and then pandas' minor versions differ")


def _rebind_written(obj: Any, frame: Frame, condition: Expr, columns: Sequence[Column]) -> None:
    if any(old.dtype != new.dtype for old, new in zip(frame.columns, columns, strict=True) if old is not new):
        _require_rows(frame, condition)
    rebind(obj, frame.with_columns(columns))


def _aligned(
    frame: Frame, condition: Expr, value: Any, keeps_dtype: bool = False
) -> tuple[Frame, Expr, Sequence[Column]]:
    """The frame and the condition again, and over their rows the columns of a Series or DataFrame."""
    given = frame_of(value)
    width = len(frame.columns)
    carrier = frame.with_columns((*frame.columns, Column(condition, _BOOL)), Labels(range(width + 1)))

    def unpacked(both: Frame, columns: Sequence[Column]) -> tuple[Frame, Expr, Sequence[Column]]:
        return both.with_columns(both.columns[:-1], frame.labels), both.columns[-1].stored, columns

    part = subsets.side_by_side(carrier, given)
    may_fail = any(column.stored.can_fail for column in given.columns)  # in the rows that are not selected
    if part is not None and part[0].columns[-1].stored == part[2] and not may_fail:
        return unpacked(part[0], part[1].columns)
    found = alignment.same_rows(carrier, given)
    if found is not None:
        if condition is not exprs.TRUE and not facts.is_unique(frame):
            raise Decline("the index has duplicates, by which pandas cannot align the values")
        return unpacked(found.left, found.right.columns)
    found = alignment.by_labels(carrier, given)
    assert found.right_gap is not None
    if not keeps_dtype:
        _require_rows(frame, condition)
    is_lacking = call("and", condition, call("is_null", found.right_gap.witness))
    if facts.has_rows(found.left.rows.plan.filter(is_lacking)):
        return unpacked(found.left, found.right.columns)
    moved = [new.stored for new in found.right.columns]
    return unpacked(found.left, [old.like(expr) for old, expr in zip(given.columns, moved, strict=True)])


def _is_array(value: object) -> bool:
    return (type(value) is np.ndarray and value.ndim == 1) or isinstance(
        value, pd.api.extensions.ExtensionArray
    )


def _goes_forward(rows: object) -> bool:
    return type(rows) is slice and rows.step is None


def _in_turn(frame: Frame, condition: Expr, values: Any) -> tuple[Frame, Column]:
    """An array with a value for each selected row, as a column."""
    require_plain_array(values)
    chosen = frame if condition is exprs.TRUE else frame.filter(condition)
    if length_of(chosen) != len(values) or len(values) < 2:
        raise Decline("the array does not have a value for each of several rows")
    if chosen is frame:
        return lookup.by_position(frame, values, may_move=True)
    one = literal(dtypes.INT64, 1)
    counted = call("if_else", condition, one, literal(dtypes.INT64, None))
    rows, (count,) = frame.rows.windowed([call("running_sum", counted)])
    return lookup.by_code(frame.rebased(rows, None), call("subtract", count, one), values)


def _values(
    frame: Frame, condition: Expr, value: Any, count: int | None
) -> tuple[Frame, Expr, list[Operand]]:
    """What to write to each of `count` columns, or with None to the only one."""
    if pd.api.types.is_scalar(value):
        return frame, condition, [scalar(value)] * (1 if count is None else count)
    if type(value) in (list, tuple) and len(value) == count != 1 and len(set(map(type, value))) == 1:
        return frame, condition, [scalar(item) for item in value]
    raise Decline(f"nock cannot write a {type(value).__name__} there")


@translates("DataFrame.loc.__setitem__", "Series.loc.__setitem__")
def set_located(obj: Any, key: Any, value: Any) -> Any:
    resolved = resolved_key(obj, key)
    if resolved is not None:
        return Delegated(call_back(operator.setitem, obj.loc, resolved, value))
    rows, wanted = loc_parts(obj, key)
    if pd.api.types.is_scalar(rows):
        raise Skip
    frame, condition = _labelled_rows(obj, rows)
    if len(frame.index.levels) > 1 and not (is_mask(rows) or is_everything(rows)):
        raise Decline("nock writes under a MultiIndex only by mask")
    names = _names(frame, wanted) if obj.ndim == 2 else [frame.name]
    is_one = obj.ndim == 1 or type(wanted) in (str, int)
    operands: Sequence[Operand]
    if (
        isinstance(value, pd.Series)
        and is_one
        and len(frame.index.levels) == len(frame_of(value).index.levels)
    ):
        if isinstance(rows, matching.LISTS) and not is_mask(rows) and not facts.is_unique(frame):
            raise Decline("the index has duplicates, by which pandas cannot align the values")
        if type(rows) is slice and not is_everything(rows):
            _require_rows(frame, condition)
        own = frame.column(names[0]) if obj.ndim == 2 and names[0] in frame.labels else None
        keeps_dtype = own is not None and own.dtype == frame_of(value).only.dtype
        frame, condition, operands = _aligned(frame, condition, value, keeps_dtype)
    elif isinstance(value, pd.DataFrame) and not is_one and (is_mask(rows) or is_everything(rows)):
        given = frame_of(value).labels
        if len(frame.index.levels) > 1 or not given.is_plain or not all(name in given for name in names):
            raise Decline("the values lack a column, or the index has levels")
        frame, condition, columns = _aligned(frame, condition, value)
        operands = [columns[given.position(name)] for name in names]
    elif _is_array(value) and is_one and (is_mask(rows) or _goes_forward(rows)):
        frame, column = _in_turn(frame, condition, value)
        operands = [column]
    else:
        frame, condition, operands = _values(frame, condition, value, None if is_one else len(names))

    if obj.ndim == 1:
        return rebind(obj, frame.with_columns([_written(frame.rows, frame.only, condition, operands[0])]))
    for name, operand in zip(names, operands, strict=True):
        if name in frame.labels:
            column = _written(frame.rows, frame.column(name), condition, operand)
        elif is_one and (is_mask(rows) or is_everything(rows)):
            column = _enlarged(frame, condition, operand)
        else:
            raise Decline(f"there is no column {name!r}")
        frame = frame.assign(name, column)
    return rebind(obj, frame)


def _names(frame: Frame, wanted: Any) -> Sequence[Any]:
    if not frame.labels.is_unique or not (frame.labels.is_plain or frame.labels.to_index().nlevels == 1):
        raise Decline("the columns' labels are not distinct names")
    if type(wanted) is slice:
        span = frame.labels.to_index().slice_indexer(wanted.start, wanted.stop, wanted.step)
        if type(span) is not slice:
            raise Decline("the labels are not a run of columns")
        return frame.labels.values[span]
    names = label_list([wanted] if type(wanted) in (str, int) else wanted)
    if len(set(names)) < len(names):
        raise Decline("a column is named twice")
    return names


@translates("DataFrame.iloc.__setitem__", "Series.iloc.__setitem__")
def set_placed(obj: Any, key: Any, value: Any) -> None:
    rows, wanted = loc_parts(obj, key)
    if pd.api.types.is_scalar(rows):
        raise Skip
    frame, condition = _placed_rows(obj, rows)
    everywhere = np.arange(len(frame.columns))
    if type(wanted) is slice and all(
        type(bound) in (int, type(None)) for bound in (wanted.start, wanted.stop)
    ):
        places = everywhere[wanted]
    else:
        places = positions.as_positions([wanted] if type(wanted) is int else wanted)
    if not all(-len(everywhere) <= place < len(everywhere) for place in places):
        raise Decline("a position is out of bounds, which pandas reports")
    if _is_array(value) and type(wanted) is int and (is_mask(rows) or _goes_forward(rows)):
        frame, column = _in_turn(frame, condition, value)
        operands = [column]
    else:
        frame, condition, operands = _values(frame, condition, value, len(places))
    columns = list(frame.columns)
    for place, operand in zip(places, operands, strict=True):
        columns[place] = _written(frame.rows, frame.columns[place], condition, operand)
    _rebind_written(obj, frame, condition, columns)


@translates("Series.__setitem__")
def set_masked(obj: Any, key: Any, value: Any) -> None:
    if pd.api.types.is_scalar(key) or (type(key) is slice and not is_deferred(obj)):
        raise Skip
    if type(key) is slice and all(type(bound) in (int, type(None)) for bound in (key.start, key.stop)):
        return set_placed(obj, key, scalar(value))
    if not is_mask(key):
        if obj.ndim == 2 or not isinstance(key, matching.LISTS):
            raise Decline(f"the key is a {type(key).__name__}")
        return set_located(obj, key, scalar(value))
    if obj.ndim == 2 and isinstance(key, pd.Series) and alignment.if_equal(obj, key) is None:
        raise Decline("the mask has other labels")
    frame, condition = masked(obj, key)
    writer = choice.by_mask if obj.ndim == 1 else choice.by_loc
    if isinstance(value, pd.Series) and obj.ndim == 1:
        # pandas aligns the values with all the rows, so gaps anywhere would make floats of integers.
        if frame_of(value).only.dtype.kind in "biu" and over_common_rows([frame, frame_of(value)]) is None:
            raise Decline("the values are integers, and have other labels")
        if not facts.is_unique(frame):
            raise Decline("the index has duplicates, by which pandas cannot align the values")
        frame, condition, (operand,) = _aligned(frame, condition, value)
        if operand.dtype != frame.only.dtype:
            raise Decline(f"the dtype {frame.only.dtype} may not hold values of the dtype {operand.dtype}")
    else:
        operand = scalar(value)
    written = [_written(frame.rows, column, condition, operand, writer) for column in frame.columns]
    if obj.ndim == 2:
        return _rebind_written(obj, frame, condition, written)
    return rebind(obj, frame.with_columns(written))


def set_cells(obj: pd.DataFrame, mask: pd.DataFrame, value: Any) -> None:
    """`obj[mask] = value`, where the mask has a bool for each cell."""
    frame, given = align(obj, mask)
    if not frame.labels.to_index().identical(given.labels.to_index()):
        raise Decline("the frames have different columns")
    if any(column.dtype != _BOOL for column in given.columns):
        raise Decline("the mask does not hold plain bools")
    columns = [
        choice.replace(frame.rows, column, condition_of(chosen), scalar(value), choice.by_where_in_place)
        for column, chosen in zip(frame.columns, given.columns, strict=True)
    ]
    rebind(obj, frame.with_columns(columns))


def _written(
    rows: Rows, column: Column, condition: Expr, value: Operand, writer: choice.Writer = choice.by_loc
) -> Column:
    if type(value) is Column and value.dtype != column.dtype:
        value = _converted(rows, value, condition, column)
    return choice.replace(rows, column, condition, value, writer)


def _converted(rows: Rows, value: Column, condition: Expr, column: Column) -> Column:
    """NumPy numbers in the column's dtype, if all those that are written survive."""
    old, new = value.expr.type, column.expr.type
    if {family_of(value), family_of(column)} != {Family.NUMPY} or not {old.kind, new.kind} <= set("iuf"):
        raise Decline(f"the dtype {column.dtype} may not hold values of the dtype {value.dtype}")
    converted = exprs.cast(value.expr, new)
    if not exprs.holds_all(new, old) and new != dtypes.FLOAT64:
        survives = call("is_true", call("equal", exprs.cast(converted, old), value.expr))
        is_lost = call("and", condition, call("not", survives))
        if new.kind != "i" or old.kind == "u" or facts.has_rows(rows.plan.filter(is_lost)):
            raise Decline(f"the dtype {column.dtype} may not hold the new values")
    return Column(converted, column.dtype)


def _enlarged(frame: Frame, condition: Expr, value: Operand) -> Column:
    """A new column, missing where the condition does not hold."""
    if facts.is_empty(frame):
        raise Decline("the frame has no rows")
    if condition is exprs.TRUE:
        return value if type(value) is Column else broadcast(value)
    if type(value) is bool and probe(_new_by_mask, (value,)).dtype == dtypes.OBJECT:
        flag = call("if_else", condition, literal(dtypes.BOOL, value), literal(dtypes.BOOL, None))
        return Column(flag, dtypes.OBJECT, missing=np.nan)
    if kind_of(value) not in "ifU" or family_of(value) not in (None, Family.NUMPY, Family.STR):
        raise Decline("nock adds a column by mask only from numbers, strings and bools")
    dtype = probe(_new_by_mask, (value,)).dtype
    engine = dtypes.required_type(dtype)
    if engine.kind not in "fU":
        raise Decline(f"the new column has the dtype {dtype}")
    return Column(call("if_else", condition, exprs.typed(value, engine), literal(engine, None)), dtype)


def _new_by_mask(value: Any) -> pd.Series:
    frame = pd.DataFrame({"other": [0, 0]})
    frame.loc[np.array([True, False]), "value"] = value
    return frame["value"]
