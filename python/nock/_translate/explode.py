"""`explode`: a row for each item of a list.

Lists that the engine holds or makes go through its explode node. Python's own lists are taken apart by the
binding, and the other columns follow by a join on the row that each item came from.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _native
from nock._compute import exprs
from nock._decline import Decline, Invalid, Unsettled
from nock._deferred import evaluate_now, frame_of, new_frame, new_series
from nock._model import Column, Frame, Rows, dtypes
from nock._model.rows import lend_integers
from nock._model.source import Source
from nock._native import Array, Expr, call, literal
from nock._registry import translates
from nock._translate.keys import has_frequency
from nock._translate.strings.subject import decline_if_at_hand

_MISMATCH = "columns must have matching element counts"
_STAY_OBJECTS = (int, float, bool, bytes, list, tuple, dict, np.number, np.bool_, np.ndarray)
_MOST_LEADING_MISSING = 10_000


def _item_dtype(column: Column) -> Any:
    dtype = column.narrow_dtype
    arrow = dtypes.arrow_type(column.stored.type)
    if not (pa.types.is_list(arrow) or pa.types.is_large_list(arrow)):
        raise Decline(f"nock does not explode values of {arrow}")
    if isinstance(dtype, pd.ArrowDtype):
        return pd.ArrowDtype(dtype.pyarrow_dtype.value_type)
    if dtype != dtypes.OBJECT or dtypes.from_arrow_type(arrow.value_type) != dtypes.STRING:
        raise Decline("the items would be boxed as objects")
    return dtypes.STR


def _at_least_one(lists: Expr) -> Expr:
    one = literal(dtypes.INT64, 1)
    return call("maximum", call("coalesce", call("list_length", lists), one), one)


def _engine_lists(frame: Frame, places: Sequence[int]) -> Frame:
    item_dtypes = [_item_dtype(frame.columns[place]) for place in places]
    lists = [frame.columns[place].stored for place in places]
    plan = frame.rows.plan
    for other in lists[1:]:
        differ = call("not_equal", _at_least_one(lists[0]), _at_least_one(other))
        plan = plan.filter(exprs.guarded(call("not", differ), differ, ValueError, _MISMATCH))
    rows = Rows(plan.explode(lists))
    columns = list(frame.columns)
    for place, item, dtype in zip(places, rows.plan.columns[-len(lists) :], item_dtypes, strict=True):
        if dtype is dtypes.STR and not exprs.any_row(rows, call("not", call("is_null", item))):
            raise Decline("there is no item from which pandas could infer a dtype")
        columns[place] = Column(item, dtype)
    return Frame(rows, columns, frame.labels, frame.index.taken_from(frame.rows))


def _as_strings(items: np.ndarray) -> Array | None:
    """The items, if pandas infers `str` for them, or None if it leaves them objects."""
    present = (item for item in items[:_MOST_LEADING_MISSING] if item is not None and item is not pd.NA)
    first = next((item for item in present if not (isinstance(item, float) and np.isnan(item))), None)
    if isinstance(first, _STAY_OBJECTS) and not isinstance(first, np.timedelta64):
        return None
    found = Array.from_objects(items, None, pd.NA, True) if type(first) is str else None
    if found is None:
        raise Decline("pandas may infer another dtype for the items")
    return found[0]


def _python_lists(frame: Frame, place: int) -> Frame:
    objects = np.ascontiguousarray(evaluate_now(frame.rows, [frame.columns[place]])[0])
    count = _native.count_items(objects, pd.NA)
    if count is None:
        raise Decline("the objects are not all lists, tuples and plain scalars")
    items, parents = np.empty(count, object), np.empty(count, np.int64)
    _native.fill_items(objects, items, parents, np.nan)
    strings = _as_strings(items)
    arrays = [lend_integers(parents), *([] if strings is None else [strings])]
    left, position = Rows.in_memory(arrays, count).numbered()
    item = Column(position, dtypes.OBJECT, source=Source(items, None))
    if strings is not None:
        item = Column(left.plan.columns[1], dtypes.STR)

    rest = frame.select([other for other in range(len(frame.columns)) if other != place])
    rest = rest.with_index(frame.index.taken_from(frame.rows))
    numbered, number = frame.rows.numbered()
    right = numbered.plan.project([number, *rest.stored(), *rest.index.stored()])
    rows = Rows(left.plan.join(right, "inner", left.plan.columns[:1], right.columns[:1], False), count)
    moved = iter(rows.plan.columns[len(left.plan.columns) + 1 :])
    columns = [column.moved(moved) for column in rest.columns]
    columns.insert(place, item)
    return Frame(rows, columns, frame.labels, rest.index.moved(moved))


def _exploded(frame: Frame, places: Sequence[int]) -> Frame:
    columns = [frame.columns[place] for place in places]
    if all(column.is_carried for column in columns):
        return _engine_lists(frame, places)
    if len(columns) > 1 or columns[0].source is None or columns[0].narrow_dtype != dtypes.OBJECT:
        raise Decline("nock explodes one column of objects, or columns of Arrow's lists or of `.str`'s")
    return _python_lists(frame, places[0])


@translates("Series.explode")
def explode_series(series: pd.Series, ignore_index: bool = False) -> pd.Series:
    frame = frame_of(series)
    if frame.only.is_carried:
        decline_if_at_hand(frame, "Arrow flattens lists without a copy")
    if has_frequency(frame.index):
        raise Unsettled("the index has a frequency")
    frame = _exploded(frame, [0])
    frame.index.history = None  # repeating the labels of a RangeIndex never gives one
    return new_series(frame.renumbered() if ignore_index else frame)


@translates("DataFrame.explode")
def explode_frame(df: pd.DataFrame, column: Any, ignore_index: bool = False) -> pd.DataFrame:
    frame = frame_of(df)
    labels = column if type(column) is list else [column]
    if not frame.labels.is_unique or not labels or not all(map(pd.api.types.is_scalar, labels)):
        raise Invalid("the labels are not distinct scalars")
    if len(set(labels)) < len(labels) or isinstance(frame.labels.to_index(), pd.MultiIndex):
        raise Invalid("a label is repeated, or the columns have several levels")
    frame = _exploded(frame, [frame.labels.position(label) for label in labels])
    return new_frame(frame.renumbered() if ignore_index else frame)
