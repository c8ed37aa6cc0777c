"""The rows that a call looks along, and the window that computes all of its columns together."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from nock._decline import Decline, Invalid, MixedMissing, concerning
from nock._deferred import frame_of, new_frame, new_series
from nock._model import Column, Frame, Rows, dtypes
from nock._native import Expr, call, literal
from nock._translate import keys as key_columns
from nock._translate import period_keys
from nock._translate.group_by import Bound, Grouping, bind, values_of

UNLIMITED = 2**62


class Job(NamedTuple):
    """Calls of window functions, and what makes a column of their results over the windowed rows."""

    calls: Sequence[Expr]
    finish: Callable[..., Column]

    @staticmethod
    def done(column: Column) -> Job:
        return Job((), lambda rows: column)

    def then(self, function: Callable[[Rows, Column], Column]) -> Job:
        return Job(self.calls, lambda rows, *results: function(rows, self.finish(rows, *results)))


class Scope:
    """The columns of `frame`, as a whole or in partitions by `keys`.

    `stray` is true in the rows that belong to no group, or is None if there can be none.
    """

    __slots__ = ("_has_strays", "frame", "is_series", "keys", "stray")

    def __init__(
        self, frame: Frame, is_series: bool, keys: Sequence[Expr] = (), stray: Expr | None = None
    ) -> None:
        self.frame = frame
        self.is_series = is_series
        self.keys = tuple(keys)
        self.stray = stray
        self._has_strays: bool | None = None

    @staticmethod
    def whole(obj: Any, axis: object = 0) -> Scope:
        if axis not in (0, "index") or type(axis) is bool:
            raise Decline(f"the axis is {axis!r}")
        return Scope(frame_of(obj), isinstance(obj, pd.Series))

    @staticmethod
    def grouped(grouping: Grouping, numeric_only: bool = False) -> Scope:
        """Over the columns that a transformation works on."""
        bound = bind(grouping)
        if numeric_only and grouping.is_series:
            raise Decline("numeric_only is given for a Series")
        return Scope.bound(grouping, bound, values_of(grouping, bound.frame, numeric_only))

    @staticmethod
    def bound(grouping: Grouping, bound: Bound, frame: Frame) -> Scope:
        columns = period_keys.as_integers(bound.keys)
        keys = [key_columns.present(key) for key in columns]
        absent = [
            call("is_null", expr)
            for key, expr in zip(columns, keys, strict=True)
            if grouping.dropna and key_columns.may_be_missing(frame.rows, key, expr)
        ]
        stray = key_columns.any_of(absent) if absent else None
        return Scope(frame, grouping.is_series, keys + key_columns.zero_signs(bound.keys), stray)

    @property
    def rows(self) -> Rows:
        return self.frame.rows

    def has_strays(self) -> bool:
        """May run a query."""
        if self._has_strays is None:
            self._has_strays = self.stray is not None and key_columns.has_rows(
                self.frame.filter(self.stray).rows
            )
        return self._has_strays

    def is_computed_as_floats(self, column: Column) -> bool:
        """pandas' compiled transformations make integers floats, to have a NaN for rows without a group."""
        kind = column.dtype.kind
        is_time = kind in "Mm"
        is_affected = is_time or is_never_missing(column) or (kind in "biu" and _masks_become_floats())
        if not is_affected or not self.has_strays():
            return False
        if is_time:
            raise Decline("pandas takes times for floats where some rows belong to no group")
        return True

    def in_groups(self, value: Expr, otherwise: Expr | None = None) -> Expr:
        """`value`, but `otherwise` or a null in the rows that belong to no group."""
        if self.stray is None or self._has_strays is False:
            return value
        return call(
            "if_else", self.stray, literal(value.type, None) if otherwise is None else otherwise, value
        )

    def computed(self, plan: Planner) -> Frame:
        jobs = []
        for column in self.frame.columns:
            with concerning(column):
                jobs.append(plan(self, column))
        calls = list(dict.fromkeys(itertools.chain.from_iterable(job.calls for job in jobs)))
        rows, outputs = self.rows.windowed(calls, self.keys) if calls else (self.rows, ())
        results = dict(zip(calls, outputs, strict=True))
        columns = []
        for column, job in zip(self.frame.columns, jobs, strict=True):
            with concerning(column):
                columns.append(job.finish(rows, *map(results.__getitem__, job.calls)))
        return Frame(rows, columns, self.frame.labels, self.frame.index)

    def deliver(self, frame: Frame) -> Any:
        return new_series(frame) if self.is_series else new_frame(frame)

    def run(self, plan: Planner) -> Any:
        return self.deliver(self.computed(plan))


Planner: TypeAlias = Callable[[Scope, Column], Job]


@functools.cache
def _masks_become_floats() -> bool:
    """Whether the installed pandas does the same to nullable integers, which need no NaN."""
    return pd.Series([1, 0], dtype="Int64").groupby([0, np.nan]).cummax().dtype.kind == "f"


def called(series: pd.Series, is_grouped: bool, name: str, *keywords: tuple[str, Any]) -> pd.Series:
    """For `probe`: the method of that name, on the Series or on one group of all its rows."""
    subject = series.groupby(np.zeros(len(series), int)) if is_grouped else series
    result: pd.Series = getattr(subject, name)(**dict(keywords))
    return result


def whole_number(value: Any, name: str) -> int:
    if not pd.api.types.is_integer(value):
        raise Invalid(f"{name} is not an integer")
    if abs(int(value)) >= 2**31:
        raise Decline(f"{name} is too large")
    return int(value)


def integer(value: int) -> Expr:
    return literal(dtypes.INT64, value)


def null_where(condition: Expr, value: Expr) -> Expr:
    return call("if_else", condition, literal(value.type, None), value)


def is_never_missing(column: Column) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu"


def require_one_kind_of_missing(column: Column) -> None:
    if column.witness is not None and column.dtype == dtypes.OBJECT:
        raise MixedMissing
