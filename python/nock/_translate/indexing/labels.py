"""Finds rows by their labels: one, a list, a slice, or a part of a date."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._compute import exprs
from nock._decline import Decline, Unsettled
from nock._deferred import length_of
from nock._model import Column, Frame, RowIndex, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, Plan, call, literal
from nock._translate.indexing import facts, matching, positions
from nock._translate.keys import has_frequency, may_be_range

_FINER_FIELDS = ("hour", "minute", "second", "microsecond", "nanosecond")
_FIRST_FINER_FIELD = {"day": 0, "hour": 1, "minute": 2, "second": 3}


@dataclass(frozen=True, slots=True)
class _MarkStep:
    table: Plan

    def __call__(self, plan: Plan, keys: tuple[Expr, ...]) -> Plan:
        return plan.join(self.table, "mark", keys, self.table.columns, False)


def marked(frame: Frame, key: Expr, table: Plan) -> tuple[Frame, Expr]:
    """The frame, and whether each row's key is in the table."""
    frame, (found,) = frame.append(_MarkStep(table), [key])
    return frame, found


def found_labels(frame: Frame, level: Column, labels: pd.Index) -> tuple[Plan, Expr]:
    """`matching.listed`, for labels that must all be there."""
    table, key = matching.listed(frame, level, labels)
    span, count = frame.index.span, frame.rows.count
    if span is not None and span[1] == 1 and count is not None and len(labels):
        are_found = span[0] <= labels.min() and labels.max() < span[0] + count
    else:
        are_found = matching.are_all_found(frame, table, key)
    if not are_found:
        raise Decline("a label is not in the index, which pandas reports")
    return table, key


def with_listed_labels(frame: Frame, given: Any) -> Frame:
    """The rows of each label in turn. Of a MultiIndex, these are labels of the first level."""
    labels = matching.as_index(given)
    index = frame.index.taken_from(frame.rows)
    if len(index.levels) > 1 and not (len(labels) and labels.is_unique):
        raise Decline("no label of the first level is listed, or one twice")
    if has_frequency(index):
        if type(given) is not list or index.origin is None:
            raise Unsettled("the index has a frequency")
        index = RowIndex(index.levels, index.names)
    table, key = found_labels(frame, frame.index.levels[0], labels)
    return positions.gathered(frame, key, table, len(labels), index)


def without_labels(frame: Frame, given: Any, number: int, must_exist: bool) -> Frame:
    """The rows whose label at that level is not one of these."""
    labels = matching.as_index([given] if pd.api.types.is_scalar(given) else given)
    index = frame.index
    if has_frequency(index):
        raise Unsettled("the index has a frequency")
    if len(labels) == 0:
        if len(index.levels) > 1:
            raise Decline("no label is listed")
        return frame
    look_up = found_labels if must_exist or may_be_range(index) else matching.listed
    table, key = look_up(frame, index.levels[number], labels)
    frame, found = marked(frame, key, table)
    frame = frame.filter(call("not", found))
    if may_be_range(index) and private.as_range(labels.to_numpy(np.int64)) is None:
        return frame.with_index(RowIndex(index.levels, index.names))  # however evenly the rest is spaced
    return frame


def is_date_text(level: Column, label: object) -> bool:
    return type(label) is str and dtypes.family(level.dtype) is Family.NUMPY and level.dtype.kind == "M"


def _period(level: Column, text: Any) -> tuple[pd.Timestamp, pd.Timestamp, str]:
    period = private.period_of(level.dtype, text) if type(text) is str else None
    if period is None:
        raise Decline(f"{text!r} is not the text of a time without a zone")
    return period


def in_period(frame: Frame, text: str) -> Expr | None:
    """Whether each time is in the period that `text` names. None if it is as exact as the times are."""
    level = frame.index.levels[0]
    first, last, resolution = _period(level, text)
    if resolution not in ("year", "quarter", "month"):
        if resolution not in _FIRST_FINER_FIELD:
            raise Decline(f"{text!r} has a fraction of a second")
        zero = literal(dtypes.INT32, 0)
        fields = _FINER_FIELDS[_FIRST_FINER_FIELD[resolution] :]
        is_finer = exprs.combined(
            "or", [call("not_equal", call(field, level.expr), zero) for field in fields]
        )
        if not facts.has_rows(frame.rows.plan.filter(is_finer)):
            return None
    return _between(level, first, last)


def exact_label(level: Column, label: Any) -> Any:
    return _period(level, label)[0] if is_date_text(level, label) else label


def _between(level: Column, start: Any, stop: Any) -> Expr:
    tests = [
        call(function, matching.key_of(level), matching.label_value(level, bound))
        for function, bound in (("greater_equal", start), ("less_equal", stop))
        if bound is not None
    ]
    return exprs.combined("and", tests)


def label_range(frame: Frame, key: slice) -> Expr | slice:
    """The rows of a slice of labels that has a bound: a condition, or else their positions."""
    index, level = frame.index, frame.index.levels[0]
    bounds = [key.start, key.stop]
    if index.span is not None and all(type(bound) is int or bound is None for bound in bounds):
        start, step = index.span
        if key.step is None and index.span == (0, 1) and min(bound or 0 for bound in bounds) >= 0:
            return slice(key.start, None if key.stop is None else key.stop + 1)
        labels = pd.RangeIndex(start, start + step * length_of(frame), step)
        return labels.slice_indexer(key.start, key.stop, key.step)
    if key.step is not None or dtypes.family(level.dtype) is Family.CATEGORY:
        raise Decline("a slice of labels has a step, or is of categories")
    has_text = any(is_date_text(level, bound) for bound in bounds)
    if has_text:
        bounds = [
            bound if bound is None else _period(level, bound)[side] for side, bound in enumerate(bounds)
        ]
    elif len({str(getattr(bound, "tzinfo", None)) for bound in bounds if bound is not None}) > 1:
        raise Decline("the bounds are in two zones")
    condition = _between(level, *bounds)
    if len(index.levels) > 1 and (index.origin is not None or not index.sorted_levels or has_text):
        raise Decline("the first level may not list its labels in order, or is sliced by dates")
    if facts.ascends(frame):
        return condition
    if has_text or len(index.levels) > 1:
        raise Decline("the labels to slice are not sorted")
    first, last = (None if bound is None else _run_of(frame, bound) for bound in bounds)
    return slice(first and first.start, last and last.stop)


def _run_of(frame: Frame, label: Any) -> range:
    """The positions of a label in an index that is not sorted."""
    rows, position = frame.rows.numbered()
    matches = rows.plan.filter(matching.has_label(frame.index.levels[0], label))
    count, first, last = facts.extent(matches, position)
    if count != last - first + 1:
        raise Decline("a bound is not one run of labels, in an index that does not ascend")
    return range(first, last + 1)
