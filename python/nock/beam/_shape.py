"""A frame as a plan for its rows, and all else that a worker needs to make a pandas object of them."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock import _deferred, _dispatch, _run
from nock import _pandas_private as private
from nock._convert.outward import to_pandas
from nock._decline import Decline
from nock._elsewhere import NeedsRows
from nock._model import Column, Frame, Gap, Labels, RowIndex, Rows, dtypes
from nock._model.dtypes import ArrayLike, Dtype
from nock._model.missing_objects import ABSENT, PRESENT
from nock._native import Expr, Plan, Type, call, literal
from nock.beam import _sources
from nock.beam._batch import Batch


class RegularLevel(Column):
    """Times that have a frequency, for as long as they stay so far apart."""

    __slots__ = ("frequency",)

    def __init__(self, level: Column, frequency: Any) -> None:
        super().__init__(level.stored, level.narrow_dtype)
        self.frequency = frequency


class Field(NamedTuple):
    """As in a `Column`. `gaps` are places in the table's, and `witness` is a place in its plan."""

    dtype: Dtype
    missing: object
    gaps: tuple[int, ...]
    witness: int | None


@dataclasses.dataclass(frozen=True)
class Shape:
    """It can be pickled. The plan has the levels of the index, the columns, and then their witnesses.

    Attributes:
        fields: for the levels and the columns.
        labels: of the columns; None for a Series.
        name: of a Series.
        index_names: none if the plan leaves the index out, which is then a range as `span` says.
        span: a start, a step and a name.
        range_unless: if not None, evenly spaced labels are a RangeIndex unless there are just so many.
        frequency: of the labels that these were taken from.
    """

    fields: tuple[Field, ...]
    labels: pd.Index | None
    name: Hashable
    index_names: tuple[Hashable, ...]
    span: tuple[int, int, Hashable] = (0, 1, None)
    range_unless: int | None = None
    frequency: Any = None

    @property
    def names(self) -> list[Hashable]:
        """Levels without a name get the one that `reset_index` would give them."""
        levels = [
            name if name is not None else "index" if len(self.index_names) == 1 else f"level_{place}"
            for place, name in enumerate(self.index_names)
        ]
        return [*levels, *([self.name] if self.labels is None else self.labels)]

    @property
    def dtypes(self) -> list[Dtype]:
        return [field.dtype for field in self.fields]

    def to_pandas(self, batch: Batch, gaps: Sequence[bool] | None = None) -> Any:
        """`gaps` says which of the table's exist. Without it, they all do."""
        arrays = _run.run(batch.dataset().scan()).arrays
        values = []
        for field, array in zip(self.fields, arrays, strict=False):
            is_wide = any(gaps is None or gaps[place] for place in field.gaps)
            dtype = dtypes.widened(field.dtype) if is_wide else field.dtype
            values.append(to_pandas(array, dtype, field.missing))
            if field.witness is not None and dtype == dtypes.OBJECT:
                values[-1][to_pandas(arrays[field.witness], np.dtype(bool))] = np.nan
        count = len(self.index_names)
        index, columns = self._index(values[:count], batch.rows), values[count:]
        obj = private.hollow(pd.Series if self.labels is None else pd.DataFrame)
        if self.labels is None:
            vars(obj)[private.SERIES_NAME] = self.name
            vars(obj)[private.MANAGER] = private.series_manager(columns[0], None, index)
        else:
            loans = [None] * len(columns)
            vars(obj)[private.MANAGER] = private.frame_manager(columns, loans, self.labels.view(), index)
        return obj

    def _index(self, levels: Sequence[ArrayLike], rows: int) -> pd.Index:
        if not levels:
            start, step, name = self.span
            return pd.RangeIndex(start, start + step * rows, step, name=name)
        if len(levels) > 1:
            codes, listed = zip(
                *(private.flat_index(one, None).factorize(sort=True) for one in levels), strict=True
            )
            return pd.MultiIndex(listed, codes, names=self.index_names, verify_integrity=False)
        span = None if self.range_unless in (None, rows) else private.as_range(levels[0])
        if span is not None:
            return pd.RangeIndex.from_range(span, name=self.index_names[0])
        index = private.flat_index(levels[0], self.index_names[0])
        if self.frequency is not None:
            _set_frequency(index, self.frequency)
        return index

    def over(self, batches: Any, types: Sequence[Type], gaps: Sequence[Plan] = ()) -> Any:
        """The deferred object whose rows are these batches. `gaps` are the table's."""
        nullable = [_sources.may_hold_nulls(field.dtype) or bool(field.gaps) for field in self.fields]
        source = _sources.Piped(batches, types, list(map(str, self.names)))
        absent = literal(dtypes.BOOL, None)
        own = [Gap(rows, rows.plan.columns[0]) for rows in (Rows(plan.project([absent])) for plan in gaps)]
        return self._over(source.rows(nullable + [False] * (len(types) - len(nullable))), own)

    def over_rows(self, rows: Rows, gaps: Sequence[bool]) -> Any:
        """The deferred object whose plan's columns are those of `rows`. `gaps` says which exist."""
        own = [Gap(rows, literal(dtypes.BOOL, None)) for _ in gaps]
        for gap, exists in zip(own, gaps, strict=True):
            gap.found = exists
        return self._over(rows, own)

    def _over(self, rows: Rows, gaps: Sequence[Gap]) -> Any:
        columns = [_column(field, rows, place, gaps) for place, field in enumerate(self.fields)]
        count = len(self.index_names)
        labels = Labels((self.name,)) if self.labels is None else Labels.from_index(self.labels)
        frame = Frame.numbered(rows, columns[count:], labels)
        if count:
            frame = frame.with_index(RowIndex(columns[:count], self.index_names))
        return _deferred.new_series(frame) if self.labels is None else _deferred.new_frame(frame)


def _set_frequency(index: Any, base: Any) -> None:
    """To the multiple of `base` that the labels are apart, if there is one."""
    steps = 1
    with contextlib.suppress(ValueError):
        if len(index) > 1:
            first, second = index[:2]
            if isinstance(base, pd.offsets.Tick):
                steps = (second - first) // pd.Timedelta(base)
            else:
                span = pd.date_range if index.dtype.kind == "M" else pd.timedelta_range
                forward = base if base.n > 0 else -base
                steps = len(span(min(first, second), max(first, second), freq=forward)) - 1
                steps *= 1 if (second > first) == (base.n > 0) else -1
        index.freq = base * steps if steps else None


def _column(field: Field, rows: Rows, place: int, gaps: Sequence[Gap]) -> Column:
    stored = rows.plan.columns[place]
    witness = (
        None if field.witness is None else call("if_else", rows.plan.columns[field.witness], ABSENT, PRESENT)
    )
    missing = np.nan if isinstance(field.missing, float) else field.missing  # the very object
    return Column(stored, field.dtype, tuple(gaps[at] for at in field.gaps), missing, witness)


class Table(NamedTuple):
    """`gaps` have rows if the gap exists on which some dtypes depend."""

    plan: Plan
    shape: Shape
    gaps: list[Plan]

    @property
    def types(self) -> list[Type]:
        return [column.type for column in self.plan.columns]

    @staticmethod
    def of(obj: Any, with_index: bool) -> Table:
        try:
            table: Table = _dispatch.translate(_table_of, (obj, with_index), {})
        except Decline as decline:
            raise NeedsRows(f"this frame cannot pass between workers, because {decline.reason}") from None
        return table


def has_labels(obj: Any) -> bool:
    """Whether the index is more than the numbers that the rows have or had."""
    frame = _deferred.plan_of(obj)
    if frame is None:
        return not isinstance(obj.index, pd.RangeIndex) or obj.index.name is not None
    index = frame.index
    return (index.span is None and index.history is None) or index.inferred or index.names != (None,)


def _table_of(obj: Any, with_index: bool) -> Table:
    frame = _deferred.frame_of(obj, with_metadata=True)
    index = frame.index
    columns = [*(index.levels if with_index else ()), *frame.columns]
    gaps: dict[Gap, int] = {}
    fields, exprs = [], []
    witnesses: list[Expr] = []
    for column in columns:
        column.require_held()
        is_wide = any(gap.found for gap in column.gaps)
        unsettled = [] if is_wide else [gap for gap in column.gaps if gap.found is None]
        places = tuple(gaps.setdefault(gap, len(gaps)) for gap in unsettled)
        witness = None if column.witness is None else len(columns) + len(witnesses)
        fields.append(
            Field(column.dtype if is_wide else column.narrow_dtype, column.missing, places, witness)
        )
        exprs.append(column.expr if is_wide else column.stored)
        witnesses += [] if column.witness is None else [call("is_null", column.witness)]
    is_series = isinstance(obj, pd.Series)
    shape = Shape(
        tuple(fields),
        None if is_series else frame.labels.to_index(),
        frame.name if is_series else None,
        index.names if with_index else (),
        (*(index.span or (0, 1)), index.names[0] if index.span else None),
        (1 if index.inferred else -1) if index.history == () or index.span else None,
        getattr(index.levels[0], "frequency", None) or getattr(index.origin, "freq", None),
    )
    questions = [gap.rows.plan.filter(call("is_null", gap.witness)) for gap in gaps]
    return Table(frame.rows.plan.project(exprs + witnesses), shape, questions)
