"""The strings that a method works on, its arguments, and the dtype of its result.

pandas has an implementation for each way of holding strings, and they differ in what they accept and return.
So each call is first tried in pandas on one string and one missing value, and the outcome is remembered.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock._compute import exprs, lookup, tables
from nock._compute.operands import require_encodable
from nock._compute.probe import REFUSALS
from nock._decline import Decline, MixedMissing, Unsettled
from nock._deferred import frame_of, is_deferred, new_series
from nock._model import Column, Frame, Gap, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, call, literal
from nock._translate.in_place import UNSET
from nock._translate.values.numbers import value_range

GROUPS_WARNING = (
    "This pattern is interpreted as a regular expression, and has match groups. "
    "To actually get the groups, use str.extract."
)
_MAX_INDEX = 2**31 - 1
_MAX_REMEMBERED = 4096
_LONG = 10_000


class Outcome(NamedTuple):
    dtype: Dtype  # of a frame's first column
    present: Any  # the result for the string
    absent: Any  # the result for the missing value
    labels: Any  # a frame's


_outcomes: dict[Hashable, Outcome] = {}


class Subject(NamedTuple):
    frame: Frame
    values: Expr  # strings, also for categories; or Python's lists of them

    @property
    def column(self) -> Column:
        return self.frame.only

    @property
    def family(self) -> Family:
        return dtypes.family(self.column.dtype)

    @property
    def is_arrow(self) -> bool:
        """Whether pandas would use Arrow's kernels, where it has one."""
        return getattr(self.column.dtype, "storage", None) == "pyarrow"

    @property
    def is_list(self) -> bool:
        return self.values.type != dtypes.STRING

    def trial(self, method: str, /, *args: Any, sample: str = "a b", **kwargs: Any) -> Outcome:
        """What pandas makes of the call. Keywords that are `UNSET` are left out."""
        kwargs = {name: value for name, value in kwargs.items() if value is not UNSET}
        dtype = self.column.dtype
        held = dtype.categories.dtype if self.family is Family.CATEGORY else dtype
        missing = self.column.missing if self.family is Family.OBJECT else None
        arguments = [(type(value), value) for value in (*args, *kwargs.values())]
        key: Any = (self.family, held, type(missing), self.is_list, method, sample, *kwargs, *arguments)
        try:
            outcome = _outcomes.get(key)
        except TypeError:
            raise Decline("an argument is not a plain value") from None
        if outcome is None:
            strings = pd.Series([[sample] if self.is_list else sample, missing], dtype=held)
            if self.family is Family.CATEGORY:
                strings = pd.Series(pd.Categorical.from_codes([0, -1], pd.Index([sample], dtype=held)))
            if len(_outcomes) >= _MAX_REMEMBERED:
                _outcomes.clear()
            outcome = _outcomes[key] = _tried(strings, method, args, kwargs)
        return outcome

    def require_value(self, result: Expr) -> None:
        """For a result whose dtype or shape pandas infers from its values, and so needs one."""
        rows = self.frame.rows
        if rows.count and not rows.plan.may_be_null(result):
            return
        if not exprs.any_row(rows, call("not", call("is_null", result))):
            raise Decline("the result has no value from which pandas could infer its dtype")

    def series(self, column: Column, inferred: bool = False) -> pd.Series:
        """`inferred` says that pandas infers the dtype even on an Arrow dtype."""
        if self.family in (Family.OBJECT, Family.CATEGORY) or (inferred and self.family is Family.ARROW):
            self.require_value(self.values)
        return new_series(self.frame.with_columns([column]))

    def rewritten(self, result: Expr, outcome: Outcome, inferred: bool = False) -> pd.Series:
        """Strings or lists, which are null where the subject is."""
        column = Column(result, outcome.dtype)
        if outcome.dtype == dtypes.OBJECT:
            column = Column(result, outcome.dtype, missing=outcome.absent, witness=self.column.witness)
        return self.series(column, inferred)

    def picked(self, result: Expr, outcome: Outcome) -> Column:
        """Strings that may be null where the subject is not; among objects those are NaN."""
        if outcome.dtype != dtypes.OBJECT:
            return Column(result, outcome.dtype)
        if isinstance(outcome.absent, float) or not exprs.any_null(self.frame.rows, self.values):
            return Column(result, outcome.dtype, missing=np.nan)
        if self.column.witness is not None:
            raise MixedMissing
        witness = call("if_else", call("is_null", self.values), text(""), result)
        return Column(result, outcome.dtype, missing=outcome.absent, witness=witness)

    def counted(self, count: Expr, outcome: Outcome, inferred: bool = False) -> pd.Series:
        rows = self.frame.rows
        if not isinstance(outcome.dtype, np.dtype):
            column = Column(exprs.cast(count, dtypes.required_type(outcome.dtype)), outcome.dtype)
        elif outcome.dtype.kind == "f" or not exprs.any_null(rows, self.values):
            column = exprs.numpy_integers(rows, count, np.dtype(np.int64))
        else:
            column = _as_objects(rows, count, outcome.absent)
        return self.series(column, inferred)

    def tested(self, condition: Expr, outcome: Outcome) -> pd.Series:
        rows, absent = self.frame.rows, outcome.absent
        if isinstance(absent, bool | np.bool_) and outcome.dtype != dtypes.OBJECT:
            column = Column(exprs.null_as(rows, condition, bool(absent)), outcome.dtype)
        elif outcome.dtype != dtypes.OBJECT:
            column = Column(condition, outcome.dtype)
        elif not rows.plan.may_be_null(condition):
            column = Column(condition, np.dtype(bool))
        elif self.column.witness is None and (absent is None or absent is pd.NA or absent is np.nan):
            column = Column(condition, np.dtype(bool), (Gap(rows, self.column.stored),), absent)
        else:
            raise Unsettled("the result would mix bools with other objects")
        return self.series(column)


def _as_objects(rows: Rows, count: Expr, absent: Any) -> Column:
    """Counts as Python's integers, among which `absent` stands for a null."""
    limits = value_range(rows, count)
    if limits is None or limits[1] - limits[0] > tables.MAX_LISTED:
        raise Decline("the counts would be objects, and are none or very many")
    least, greatest = limits
    entries = pd.Series([*range(least, greatest + 1), absent], dtype=object)
    place = call("subtract", exprs.cast(count, dtypes.INT64), integer(least))
    return tables.entry_at(call("coalesce", place, integer(len(entries) - 1)), entries)


def _tried(strings: pd.Series, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Outcome:
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = getattr(strings.str, method)(*args, **kwargs)
            first = result if result.ndim == 1 else result.iloc[:, 0]
        except (*REFUSALS, LookupError, re.error) as error:
            raise Decline(f"pandas may refuse it ({type(error).__name__}: {error})") from None
    for warning in caught or ():
        if str(warning.message) != GROUPS_WARNING:
            raise Decline(f"pandas warns of it ({warning.message})")
    absent = first.array[-1]
    absent = np.nan if isinstance(absent, float) and np.isnan(absent) else absent
    return Outcome(first.dtype, first.array[0], absent, result.columns if result.ndim == 2 else None)


def subject_of(series: pd.Series, takes_lists: bool = False) -> Subject:
    reason = "pandas only has to gather a result for each category"
    if not is_deferred(series) and isinstance(series.dtype, pd.CategoricalDtype) and len(series) >= _LONG:
        raise Decline(f"the values are in memory, where {reason}")  # as below, but sooner
    frame = frame_of(series)
    if dtypes.family(frame.only.narrow_dtype) is Family.CATEGORY:
        decline_if_at_hand(frame, reason)
    return subject_in(frame, takes_lists)


def decline_if_at_hand(frame: Frame, reason: str) -> None:
    """For a call that pandas answers faster than the engine can read a long Series that is in memory."""
    arrays, position = frame.rows.root.arrays, frame.only.stored.position
    if arrays and position is not None and position < len(arrays) and len(arrays[position]) >= _LONG:
        raise Decline(f"the values are in memory, where {reason}")


def subject_in(frame: Frame, takes_lists: bool = False) -> Subject:
    column = frame.only
    if takes_lists and dtypes.is_python_list(column.stored.type):
        return Subject(frame, column.stored)
    frame, values = strings_in(frame, column)
    return Subject(frame, values)


def strings_in(frame: Frame, column: Column) -> tuple[Frame, Expr]:
    """A function of a categorical's strings runs once for each category."""
    dtype = column.dtype
    if dtypes.family(dtype) is Family.CATEGORY and has_string_categories(dtype):
        try:
            frame, column = lookup.by_code(frame, column.expr, dtype.categories.astype(dtypes.STR).array)
        except UnicodeEncodeError:
            raise Decline("a category has no UTF-8") from None
    if column.expr.type != dtypes.STRING:
        raise Decline(f"nock has no string methods for the dtype {dtype}")
    return frame, column.expr


def has_string_categories(dtype: pd.CategoricalDtype) -> bool:
    return len(dtype.categories) > 0 and dtype.categories.inferred_type == "string"


def text(value: object) -> Expr:
    if type(value) is not str:
        raise Decline(f"an argument is a {type(value).__name__}")
    require_encodable(value)
    return literal(dtypes.STRING, value)


def integer(value: Any, may_be_none: bool = False) -> Expr:
    if value is None and may_be_none:
        return literal(dtypes.INT64, None)
    if not pd.api.types.is_integer(value) or abs(int(value)) >= _MAX_INDEX:
        raise Decline("an argument is not a small integer")
    return literal(dtypes.INT64, int(value))


def empty_as_null(values: Expr) -> Expr:
    return call("if_else", call("equal", values, text("")), literal(dtypes.STRING, None), values)
