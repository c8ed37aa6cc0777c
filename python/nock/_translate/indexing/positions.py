"""Rows at any positions: `take`, `sample` and `.iloc` with a list."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from nock._decline import Decline, Skip
from nock._deferred import frame_of, is_deferred, length_of, new_frame, new_like
from nock._model import Frame, RowIndex, Rows, dtypes
from nock._native import Expr, Plan, call, literal
from nock._options import options
from nock._registry import translates
from nock._translate.indexing import columns, matching
from nock._translate.keys import require_flags

_SPARSE = 4  # with this many rows for each that is wanted, it pays to drop the others before the join


def leave_few_to_pandas(obj: Any, count: float) -> None:
    """pandas finds a few rows of a computed object without reading the others, as a query would."""
    if count < options.min_rows and not is_deferred(obj):
        raise Skip


def gathered(frame: Frame, key: Expr, table: Plan, length: int, index: RowIndex) -> Frame:
    """For each of the `length` values of `table` in turn, the rows with that key, labelled by `index`."""
    passed = list(dict.fromkeys([key, *frame.stored(), *index.stored()]))
    plan = frame.rows.plan.project(passed)
    if frame.rows.count is None or length * _SPARSE < frame.rows.count:
        plan = plan.join(table, "semi", plan.columns[:1], table.columns, False)
    rows = Rows(table.join(plan, "inner", table.columns, plan.columns[:1], False))
    moved = dict(zip(passed, rows.plan.columns[1:], strict=True))
    held = frame.carried([moved[expr] for expr in frame.stored()])
    return Frame(rows, held, frame.labels, index.moved(moved[expr] for expr in index.stored()))


def as_positions(key: Any) -> np.ndarray:
    """A copy of the integers that a user listed."""
    if not isinstance(key, matching.LISTS) or (
        type(key) is list and not set(map(np.isscalar, key)) <= {True}
    ):
        raise Decline("the positions are not a list of integers")
    positions = np.asarray(key)
    if positions.ndim != 1 or not (positions.dtype.kind in "iu" or (type(key) is list and not key)):
        raise Decline("the positions are not a list of integers")
    return positions.astype(np.int64)


def position_table(frame: Frame, positions: np.ndarray) -> Plan:
    """The positions, counted from the start, as a plan."""
    count = length_of(frame)
    least, greatest = (positions.min(), positions.max()) if len(positions) else (0, -1)
    if least < -count or greatest >= count:
        raise Decline("a position is out of bounds, which pandas reports")
    table = matching.frame_with(pd.Index(positions, copy=False))
    position = table.index.levels[0].expr
    if least < 0:
        position = call("modulo", position, literal(dtypes.INT64, count))
    return table.rows.plan.project([position])


def taken(frame: Frame, positions: np.ndarray) -> Frame:
    table = position_table(frame, positions)
    numbered, position = frame.with_positions()
    result = gathered(numbered, position, table, len(positions), frame.index.taken_from(frame.rows))
    result.rows.remember_count(len(positions))
    return result


@translates("DataFrame.take", "Series.take")
def take(obj: Any, indices: Any, axis: Any = 0) -> Any:
    if axis in columns.COLUMNS and obj.ndim == 2:
        if not is_deferred(obj):
            raise Skip
        return new_frame(columns.relabelled(frame_of(obj), lambda shell: shell.take(indices, axis=1)))
    if axis not in columns.ROWS:
        raise Decline(f"the axis is {axis!r}")
    positions = as_positions(indices)
    leave_few_to_pandas(obj, len(positions))
    return new_like(obj, taken(frame_of(obj), positions))


@translates("DataFrame.sample", "Series.sample")
def sample(
    obj: Any,
    n: Any = None,
    frac: Any = None,
    replace: bool = False,
    *,
    random_state: Any = None,
    axis: Any = None,
    ignore_index: bool = False,
) -> Any:
    """The positions must be those that NumPy's generator draws, so pandas draws them from a bare range."""
    require_flags(replace, ignore_index)
    if axis is not None and axis not in columns.ROWS:
        raise Decline(f"the axis is {axis!r}")
    if not isinstance(n, int | np.integer | None) or not isinstance(frac, int | float | None):
        raise Decline("the size of the sample is not a number")
    count = length_of(frame_of(obj)) if is_deferred(obj) else len(obj)
    leave_few_to_pandas(obj, int(n or 0) if frac is None else frac * count)
    frame = frame_of(obj)
    bare: Any = pd.DataFrame(index=pd.RangeIndex(count))
    drawn = bare.sample(n, frac, replace, random_state=random_state)
    result = taken(frame, drawn.index.to_numpy())
    return new_like(obj, result.renumbered() if ignore_index else result)
