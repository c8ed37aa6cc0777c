"""Rows by position: `head`, `tail`, `[a:b]` and `.iloc[key]`."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
import pandas as pd

from nock._callback import call_back
from nock._compute import exprs
from nock._decline import Decline, Delegated, Skip
from nock._deferred import (
    frame_of,
    is_deferred,
    labels_of,
    length_of,
    new_like,
    new_series,
    plan_of,
    taken_from,
)
from nock._model import Frame, RowIndex, dtypes
from nock._model.relatives import is_cheap_to_reread
from nock._model.rows import SortStep
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate.indexing import columns, positions
from nock._translate.indexing.keys import is_everything, is_mask, loc_parts, masked, resolved_key
from nock._translate.keys import has_frequency

_MOST_ROWS = 2**62
_ROWS_PER_LOOKUP = 50_000  # reading so many takes about as long as a query for one


def _bound(value: object) -> int | None:
    if value is None:
        return None
    if type(value) is not int and not isinstance(value, np.integer):
        raise Decline("a bound of the slice is not an integer")
    return min(int(value), _MOST_ROWS)


def sliced(frame: Frame, rows: slice) -> Frame:
    """The rows at these positions. A bound that counts from the end runs a query for the length."""
    start, stop = _bound(rows.start) or 0, _bound(rows.stop)
    if _bound(rows.step) not in (None, 1):
        return _stepped(frame, rows)
    if start < 0 or (stop is not None and stop < 0):
        start, stop, _ = slice(start, stop).indices(length_of(frame))
    if start == 0 and stop is None:
        return frame
    return frame.slice(start, None if stop is None else max(stop - start, 0))


def in_slice(frame: Frame, rows: slice) -> tuple[Frame, Expr]:
    """The frame, and whether each of its rows is at one of these positions."""
    start, stop, step = _bound(rows.start), _bound(rows.stop), _bound(rows.step)
    if step == 0:
        raise Decline("the slice has a step of zero")
    counts_back = min(start or 0, stop or 0, step or 0) < 0
    chosen = range(length_of(frame) if counts_back else _MOST_ROWS)[start:stop:step]
    frame, position = frame.with_positions()
    if not chosen:
        return frame, exprs.FALSE
    first, last = (literal(dtypes.INT64, bound) for bound in sorted((chosen[0], chosen[-1])))
    tests = [call("greater_equal", position, first), call("less_equal", position, last)]
    if abs(chosen.step) > 1:
        rest = call("modulo", call("subtract", position, first), literal(dtypes.INT64, abs(chosen.step)))
        tests.append(call("equal", rest, literal(dtypes.INT64, 0)))
    return frame, exprs.combined("and", tests)


def _stepped(frame: Frame, rows: slice) -> Frame:
    span, is_reversed = frame.index.span, rows.step < 0
    if is_reversed and not is_cheap_to_reread(frame.rows):
        raise Skip  # once computed, as they must be to be counted, pandas reverses rows without moving them
    numbered, is_chosen = in_slice(frame, rows)
    result = numbered.filter(is_chosen)
    if has_frequency(frame.index) and len(range(length_of(frame))[rows]) < 2:
        # The step shows only in the frequency, which the positions of so few rows cannot give.
        labels = labels_of(frame)[rows]
        result.rows.remember_count(len(labels))
        result, position = result.with_positions()
        index = RowIndex(result.index.levels, result.index.names)
        index.origin, index.positions, index.whole = labels, position, True
        return result.with_index(index)
    if is_reversed:
        descending = result.rows.derive(SortStep((True,), False), [numbered.rows.numbered()[1]])
        result = result.rebased(descending, None)
    if frame.rows.count is None:
        return result
    chosen = range(frame.rows.count)[rows]
    result.rows.remember_count(len(chosen))
    if span is None:
        return result
    result, position = result.with_positions()
    start, step = span[0] + span[1] * chosen.start, span[1] * chosen.step
    fits = max(abs(start), abs(step)) < _MOST_ROWS
    return (
        result.with_index(RowIndex.counting(position, start, step, frame.index.names[0])) if fits else result
    )


@translates("DataFrame.head", "Series.head", rowless=True)
def head(obj: Any, n: int = 5) -> Any:
    return new_like(obj, sliced(frame_of(obj), slice(n)))


@translates("DataFrame.tail", "Series.tail", rowless=True)
def tail(obj: Any, n: int = 5) -> Any:
    count = _bound(n)
    if count is None:
        raise Decline("the number of rows is None")
    return new_like(obj, sliced(frame_of(obj), slice(-count, None) if count else slice(0)))


def _one_row(obj: Any, row: int, wanted: object) -> Any:
    """A file is read at just that row, until a loop has asked for so many that reading it all is cheaper."""
    frame = plan_of(obj)
    if frame is None or (type(wanted) is not int and (type(wanted) is not slice or wanted != slice(None))):
        raise Skip
    root = frame.rows.root
    count = root.count
    if root.plan.dataset is None or root.arrays is not None or count is None:
        raise Skip
    root.lookups += 1
    if root.lookups * _ROWS_PER_LOOKUP > count:
        raise Skip
    if not -count <= row < count:
        raise IndexError(
            "single positional indexer is out-of-bounds"
            if type(wanted) is slice
            else f"index {row} is out of bounds for axis 0 with size {count}"
        )
    one = new_like(obj, frame_of(obj).slice(row % count, 1))
    return one.iloc[0, wanted] if type(wanted) is int else one.iloc[0]


@translates("DataFrame.iloc.__getitem__", "Series.iloc.__getitem__")
def by_position(obj: Any, key: Any) -> Any:
    resolved = resolved_key(obj, key)
    if resolved is not None:
        if type(key) is not tuple and type(resolved) is tuple:
            raise ValueError("Returning a tuple from a callable with iloc is not allowed.")
        return Delegated(call_back(operator.getitem, obj.iloc, resolved))
    rows, wanted = loc_parts(obj, key)
    if pd.api.types.is_integer(rows):
        return _one_row(obj, int(rows), wanted)
    if type(rows) is slice:
        if not is_deferred(obj):
            raise Skip
        frame = sliced(frame_of(obj), rows)
    elif is_mask(rows) and not isinstance(rows, pd.Series):
        frame, condition = masked(obj, rows)
        frame = frame.filter(condition)
    else:
        places = positions.as_positions(rows)
        positions.leave_few_to_pandas(obj, len(places))
        frame = positions.taken(frame_of(obj), places)
    if is_everything(wanted):
        return new_like(obj, frame)
    if type(wanted) is int and -len(frame.columns) <= wanted < len(frame.columns) and frame.labels.is_plain:
        column = new_series(frame.series(frame.columns[wanted], frame.labels.values[wanted]))
        return taken_from(obj, column) if is_everything(rows) else column
    return columns.selected(frame, lambda shell: shell.iloc[:, wanted])
