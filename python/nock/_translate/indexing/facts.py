"""Whether an index is unique or sorted: from its plan where that proves it, and otherwise by a query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from nock import _elsewhere, _errors, _native
from nock import _pandas_private as private
from nock._compute import exprs
from nock._deferred import evaluate_now
from nock._evaluate import is_a_range
from nock._model import Column, Frame, RowIndex, Rows, dtypes
from nock._model.rows import DistinctStep, LimitStep, SortStep, filter_step
from nock._model.source import Source
from nock._native import Expr, Plan, call, literal
from nock._translate.keys import present

ROW_COUNT = ("count_rows", None)
_NAT = np.iinfo(np.int64).min
_ONE = literal(dtypes.INT64, 1)


def has_rows(plan: Plan) -> bool:
    """Unlike a bare query, this keeps the joins and groups beneath it that the result will need again."""
    if holder := _elsewhere.holder_of(plan):
        return holder.has_rows(plan)
    rows = Rows(plan.project([exprs.TRUE]).limit(0, 1))
    return len(evaluate_now(rows, [Column(rows.plan.columns[0], np.dtype(bool))])[0]) > 0


def is_empty(frame: Frame) -> bool:
    if frame.rows.count is not None:
        return frame.rows.count == 0
    holder = _elsewhere.holder_of(frame.rows.plan)
    return not (holder.has_rows(frame.rows.plan, usually=True) if holder else has_rows(frame.rows.plan))


def extent(plan: Plan, position: Expr) -> list[int]:
    """The number of rows, and the least and the greatest of their positions, or -1."""
    rows = Rows(plan.aggregate((), [ROW_COUNT, ("min", position), ("max", position)]), 1)
    values = [call("coalesce", expr, literal(dtypes.INT64, -1)) for expr in rows.plan.columns]
    return [int(array[0]) for array in evaluate_now(rows, [Column(v, np.dtype(np.int64)) for v in values])]


def _lineage(rows: Rows, in_order: bool) -> Iterator[Rows]:
    """These rows, and those of which they are a selection; with `in_order`, one that kept their order."""
    while True:
        yield rows
        root = rows.root
        keeps_order = root.step is filter_step or isinstance(root.step, LimitStep | DistinctStep)
        if root.parent is None or (in_order and not keeps_order):
            return
        rows = root.parent


def has_numbers_as_labels(frame: Frame, in_order: bool = False) -> bool:
    """Whether the labels are the positions that these rows once had."""
    label = frame.index.levels[0]
    return label.source is None and any(
        rows.is_position(label.stored) for rows in _lineage(frame.rows, in_order)
    )


def _integer_labels(frame: Frame) -> np.ndarray | None:
    """The labels of the first level, if they lie in memory as 64-bit integers or times."""
    level, arrays = frame.index.levels[0], frame.rows.root.arrays
    source: object = None
    if level.source is not None:
        source = level.source if frame.index.whole and len(frame.index.levels) == 1 else None
    elif arrays is not None and level.stored.position in range(len(arrays)):
        source = arrays[level.stored.position or 0].owner
    if not isinstance(source, Source) or dtypes.family(source.dtype) is not dtypes.Family.NUMPY:
        return None
    if source.dtype.kind not in "iMm" or source.dtype.itemsize != 8:
        return None
    values = source.values if source.dtype.kind == "i" else private.backing_ndarray(source.values)
    return values.view(np.int64) if values.flags.c_contiguous and values.flags.aligned else None


def is_unique(frame: Frame) -> bool:
    if frame.index.span is not None or has_numbers_as_labels(frame):
        return True
    labels = _integer_labels(frame) if len(frame.index.levels) == 1 else None
    if labels is not None:
        with _errors.translated():
            answer = _native.are_distinct(labels)
        if answer is not None:
            return answer
    sizes = frame.rows.plan.aggregate([present(level) for level in frame.index.levels], [ROW_COUNT])
    return not has_rows(sizes.filter(call("greater", sizes.columns[-1], _ONE)))


def with_range_ruled_out(frame: Frame) -> Frame:
    """The same frame, whose index now has a `history` only if it is a RangeIndex."""
    index = frame.index
    if index.history is None:
        return frame
    if is_a_range(frame.rows, index):
        return frame
    return frame.with_index(RowIndex(index.levels, index.names))


def has_missing(frame: Frame, keys: Sequence[Expr]) -> bool:
    plan = frame.rows.plan
    tests = [call("is_null", key) for key in keys if plan.may_be_null(key)]
    return bool(tests) and has_rows(plan.filter(exprs.combined("or", tests)))


def rising_bounds(frame: Frame) -> tuple[int, int] | None:
    """The first and last label, if they are int64 that are seen without a query to rise."""
    span, count = frame.index.span, frame.rows.count
    if span is not None and span[1] > 0 and count:
        return span[0], span[0] + span[1] * (count - 1)
    labels = _integer_labels(frame) if len(frame.index.levels) == 1 and count else None
    if labels is None or frame.index.levels[0].dtype != np.int64 or not _native.ascends(labels):
        return None
    return (int(labels[0]), int(labels[-1])) if is_unique(frame) else None


def is_plainly_ascending(frame: Frame) -> bool | None:
    """`ascends`, or None if that takes a query."""
    if frame.index.span is not None and frame.index.span[1] > 0:
        return True
    if has_numbers_as_labels(frame, in_order=True):
        return True
    for rows in _lineage(frame.rows, in_order=True):
        labels = _integer_labels(frame.rebased(rows, None))
        if labels is not None:
            is_nat_first = len(labels) > 0 and labels[0] == _NAT  # if they ascend, any NaT is there
            if not is_nat_first and _native.ascends(labels):
                return True
            return False if rows is frame.rows and not is_nat_first else None
    return None


def ascends(frame: Frame) -> bool:
    """Whether no label of the first level is missing, or less than the one before it."""
    answer = is_plainly_ascending(frame)
    if answer is not None:
        return answer
    key = present(frame.index.levels[0])
    *_, start = _lineage(frame.rows, in_order=True)
    step = start.root.step
    if isinstance(step, SortStep) and start.root.operands[0] == key and not step.descending[0]:
        return not has_missing(frame, [key])
    rows, (before,) = frame.rows.windowed([call("shift", key, _ONE, literal(key.type, None))])
    return not has_rows(rows.plan.filter(call("or", call("is_null", key), call("less", key, before))))
