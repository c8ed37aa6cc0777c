"""Columns as the keys of joins, groups and sorts."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _elsewhere, _run
from nock._compute.exprs import any_row, cast, is_negative_zero, safely_cast
from nock._decline import Decline, Invalid
from nock._model import Column, Frame, RowIndex, Rows, dtypes
from nock._native import Expr, Type, call

_LABEL_TYPES = (str, int, float, np.generic)


def is_label(key: object) -> bool:
    if type(key) is tuple:
        return all(map(is_label, key))
    return isinstance(key, _LABEL_TYPES)


def as_list(keys: object) -> list[Hashable]:
    """One label or a list of them, as a list."""
    labels = keys if type(keys) is list else [keys]
    if not all(map(is_label, labels)):
        raise Decline("a key is not the label of a column")
    return labels


def require_flags(*flags: object) -> None:
    for flag in flags:
        if flag is not True and flag is not False and type(flag) is not np.bool_:
            raise Decline(f"{flag!r} is given where a bool is expected")


def names_level(frame: Frame, label: Hashable) -> bool:
    return label is not None and label in frame.index.names


def column_or_level(frame: Frame, label: Hashable) -> Column:
    """What a DataFrame's methods take the label of a key to mean."""
    if not names_level(frame, label):
        return frame.column(label)
    if label in frame.labels:
        raise Invalid(f"{label!r} is both an index level and a column")
    return frame.index.levels[level_number(frame.index, label)]


def level_number(index: RowIndex, level: object) -> int:
    """Which level a name or a number stands for."""
    count = len(index.levels)
    if type(level) is str:
        if index.names.count(level) != 1:
            raise Invalid(f"there is no one index level {level!r}")
        return index.names.index(level)
    if type(level) is not int or not all(name is None or type(name) is str for name in index.names):
        raise Decline("an index level is given by neither its name nor its number")
    if not -count <= level < count:
        raise Decline(f"there is no index level {level}")
    return level % count


def level_numbers(index: RowIndex, levels: object) -> list[int]:
    return [
        level_number(index, level) for level in (levels if isinstance(levels, list | tuple) else [levels])
    ]


def may_be_range(index: RowIndex) -> bool:
    return index.span is not None or index.history is not None


def has_frequency(index: RowIndex) -> bool:
    return getattr(index.origin, "freq", None) is not None


def present(column: Column) -> Expr:
    """The column's values, null wherever pandas sees a missing one."""
    expr = column.expr
    # A column of integers that was widened holds no NaN of its own.
    return call("nan_to_null", expr) if dtypes.nan_is_missing(column.narrow_dtype) else expr


def zero_signs(columns: Iterable[Column]) -> list[Expr]:
    """Further keys to hash these columns by: Arrow, unlike NumPy and the engine, tells -0.0 from 0.0."""
    return [is_negative_zero(column.expr) for column in columns if is_arrow_float(column)]


def has_negative_zeros(rows: Rows, columns: Iterable[Column]) -> bool:
    """Whether `zero_signs` ever matter. This runs a query if there are any."""
    signs = zero_signs(columns)
    return bool(signs) and _run.has_rows(rows.plan.filter(any_of(signs)))


def is_arrow_float(column: Column) -> bool:
    return isinstance(column.narrow_dtype, pd.ArrowDtype) and column.expr.type.kind == "f"


def may_be_missing(rows: Rows, column: Column, expr: Expr) -> bool:
    """Whether `expr`, which is `present(column)`, can be null."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return dtype.kind == "f"
    return rows.plan.may_be_null(expr)


def has_rows(rows: Rows) -> bool:
    if rows.count is not None:
        return rows.count > 0
    holder = _elsewhere.holder_of(rows.plan)
    return holder.has_rows(rows.plan, usually=True) if holder else _run.has_rows(rows.plan)


def seems_to_have_rows(rows: Rows) -> bool:
    """For where only the dtypes of an empty result depend on it. Rows that are elsewhere are not asked."""
    return (rows.count is None and _elsewhere.holder_of(rows.plan) is not None) or has_rows(rows)


def has_nulls(rows: Rows, exprs: Iterable[Expr]) -> bool:
    """Whether any of `exprs` is ever null. Runs a query unless the plan rules that out, or is a stream."""
    tests = [call("is_null", expr) for expr in exprs if rows.plan.may_be_null(expr)]
    return bool(tests) and (_elsewhere.is_stream(rows.plan) or _run.has_rows(rows.plan.filter(any_of(tests))))


def in_common_dtype(part: Column, dtype: dtypes.Dtype, engine: Type) -> Expr:
    """Among nullable numbers NumPy's NaN becomes a null, and Arrow refuses to round an integer."""
    family = dtypes.family(dtype)
    if family not in (dtypes.Family.MASKED, dtypes.Family.ARROW) or part.narrow_dtype == dtype:
        return cast(part.stored, engine)
    values = present(part)
    return (
        safely_cast(values, engine, pa.ArrowInvalid)
        if family is dtypes.Family.ARROW
        else cast(values, engine)
    )


def common_decimal(types: Sequence[Type]) -> Type | None:
    """The type that holds the Decimal objects of all these types unchanged, if there is one."""
    if all(engine.kind == "d" and engine.scale == types[0].scale for engine in types):
        return max(types, key=lambda engine: engine.precision)
    return None


def is_inferred(column: Column) -> bool:
    """Whether these are objects to which pandas gives a proper dtype as soon as they are labels."""
    return column.dtype == dtypes.OBJECT and column.expr.type.kind not in "DdS"


def as_inferred(rows: Rows, column: Column) -> Column:
    """Objects that are strings become `str` when pandas makes a new column or index of them."""
    if column.narrow_dtype.kind not in "bO" or not is_inferred(column):
        return column
    expr = column.expr
    if expr.type != dtypes.STRING:
        raise Decline("pandas infers a dtype for the objects")
    return Column(expr, dtypes.STR) if any_row(rows, not_null(expr)) else column


def all_of(conditions: Iterable[Expr]) -> Expr:
    return functools.reduce(functools.partial(call, "and"), conditions)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return functools.reduce(functools.partial(call, "or"), conditions)


def not_null(expr: Expr) -> Expr:
    return call("not", call("is_null", expr))


def is_same_dtype(first: dtypes.Dtype, second: dtypes.Dtype) -> bool:
    """Equal, and held alike: unordered categoricals are equal whatever the order of their categories."""
    if first is second:
        return True
    if type(first) is not type(second) or first != second:
        return False
    return not isinstance(first, pd.CategoricalDtype) or bool(first.categories.equals(second.categories))
