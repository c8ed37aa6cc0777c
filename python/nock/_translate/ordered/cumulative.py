"""`cumsum`, `cumprod`, `cummin` and `cummax`. pandas has NumPy, Arrow and its group-by compute them, and
each of the three has its own rules for overflow, rounding and the sign of zero."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock._compute import exprs
from nock._compute.operands import bounds
from nock._compute.probe import probe
from nock._decline import Decline
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, Type, call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.group_by import Grouping, numeric_columns
from nock._translate.ordered import across
from nock._translate.ordered.scope import Job, Scope, called, integer, is_never_missing, null_where

_FUNCTIONS = {"cumsum": "sum", "cumprod": "product", "cummin": "min", "cummax": "max"}
_EXTREMES = ("cummin", "cummax")
_FLOAT64 = np.dtype(np.float64)


def _register(name: str) -> None:
    @translates(f"Series.{name}")
    def of_series(series: pd.Series, axis: Any = 0, skipna: bool = True) -> Any:
        return _run(Scope.whole(series, 0 if axis is None else axis), name, skipna)

    @translates(f"DataFrame.{name}")
    def of_frame(obj: pd.DataFrame, axis: Any = 0, skipna: bool = True, numeric_only: bool = False) -> Any:
        key_columns.require_flags(numeric_only, skipna)
        if across.is_asked(obj, axis) and not numeric_only:
            return across.accumulate(obj, name, bool(skipna))
        scope = Scope.whole(obj, 0 if axis is None else axis)
        return _run(Scope(numeric_columns(scope.frame), False) if numeric_only else scope, name, skipna)

    @translates(f"SeriesGroupBy.{name}", f"DataFrameGroupBy.{name}")
    def of_groups(grouping: Grouping, numeric_only: bool = False, *, skipna: bool = True) -> Any:
        return _run(Scope.grouped(grouping, numeric_only), name, skipna)


for _name in _FUNCTIONS:
    _register(_name)


def _run(scope: Scope, name: str, skipna: bool) -> Any:
    key_columns.require_flags(skipna)
    return scope.run(functools.partial(_accumulated, name, bool(skipna)))


def _accumulated(name: str, skipna: bool, scope: Scope, column: Column) -> Job:
    values = exprs.with_nulls(column)
    is_grouped = bool(scope.keys)
    keywords = () if skipna else (("skipna", False),)
    dtype = probe(called, (column,), is_grouped, name, *keywords, any_values=scope.rows.count != 0).dtype
    family = dtypes.family(column.dtype)
    if family is Family.OBJECT or values.type.kind not in "biufMmD":
        raise Decline(f"the engine has no {name} of the dtype {column.dtype}")
    if family is Family.CATEGORY:
        dtype = column.dtype
    if scope.is_computed_as_floats(column):
        if not is_never_missing(column):
            raise Decline("this version of pandas takes nullable integers for floats where a key is missing")
        values, dtype = exprs.cast(values, dtypes.FLOAT64), _FLOAT64
    operand = exprs.cast(values, _working_type(values.type))
    extra = []
    if is_grouped:
        total, finish = _in_groups(name, scope, operand, dtype)
    elif family is Family.ARROW:
        total, finish = _as_arrow(name, scope.rows, operand, dtype)
        if name == "cumprod" and operand.type.kind != "f":
            extra = [call("running_product", exprs.cast(operand, dtypes.FLOAT64))]
    else:
        total, finish = _as_numpy(name, operand, dtype, skipna)
    # NumPy's NaN lasts by itself.
    if skipna or not scope.rows.plan.may_be_null(values) or (dtypes.nan_is_missing(dtype) and not is_grouped):
        return Job([total, *extra], lambda rows, result, *more: finish(rows, scope.in_groups(result), *more))

    def finish_at_first_null(rows: Rows, result: Expr, nulls: Expr, *more: Expr) -> Column:
        return finish(rows, scope.in_groups(null_where(call("greater", nulls, integer(0)), result)), *more)

    nulls = call("running_sum", exprs.cast(call("is_null", values), dtypes.INT64))
    return Job([total, nulls, *extra], finish_at_first_null)


_Finish = Callable[..., Column]


def _working_type(engine: Type) -> Type:
    if engine.kind in "fMm":
        return engine
    return dtypes.UINT64 if engine.kind == "u" else dtypes.INT64


def _plain(dtype: Dtype) -> _Finish:
    return lambda _rows, total: Column(exprs.cast(total, dtypes.required_type(dtype)), dtype)


def _overflowed(total: Expr, term: Expr) -> Expr:
    """Whether adding `term` wrapped around on the way to `total`."""
    if total.type.kind == "u":
        return call("less", total, term)
    total, term = exprs.cast(total, dtypes.INT64), exprs.cast(term, dtypes.INT64)
    fell = call("less", total, call("subtract", total, term))
    return call("not_equal", fell, call("less", term, integer(0)))


def _summed_durations(operand: Expr, dtype: Dtype) -> _Finish:
    def finish(rows: Rows, total: Expr) -> Column:
        is_nat = call("equal", exprs.cast(total, dtypes.INT64), integer(-(2**63)))
        if exprs.any_row(rows, call("or", _overflowed(total, operand), is_nat)):
            raise Decline("a sum of durations overflows")
        return Column(total, dtype)

    return finish


def _as_numpy(name: str, operand: Expr, dtype: Dtype, skipna: bool) -> tuple[Expr, _Finish]:
    function, engine = f"running_{_FUNCTIONS[name]}", operand.type
    if dtypes.nan_is_missing(dtype) and not skipna:
        own = operand.arguments[0] if operand.function == "nan_to_null" else operand
        return call(function, call("coalesce", own, literal(engine, np.nan))), _plain(dtype)
    if dtypes.family(dtype) is Family.MASKED and engine.kind == "f" and name in _EXTREMES:
        # pandas puts the greatest finite number in the gaps, which an infinity does not pass.
        largest = float(np.finfo(dtype.numpy_dtype).max)
        filled = call("coalesce", operand, literal(engine, largest if name == "cummin" else -largest))
        is_absent = call("is_null", operand)
        return call(function, filled), lambda _rows, total: Column(null_where(is_absent, total), dtype)
    is_time_sum = name == "cumsum" and engine.kind == "m"
    return call(function, operand), _summed_durations(operand, dtype) if is_time_sum else _plain(dtype)


def _as_arrow(name: str, rows: Rows, operand: Expr, dtype: Dtype) -> tuple[Expr, _Finish]:
    function, engine = f"running_{_FUNCTIONS[name]}", operand.type
    if name in _EXTREMES and engine.kind == "f":
        is_odd = call("or", call("is_nan", operand), exprs.is_negative_zero(operand))
        if not _arrow_starts_from_infinity() or exprs.any_row(rows, is_odd):
            raise Decline("Arrow's extremes treat NaN, infinity and -0.0 in a way of their own")
    if name in _EXTREMES or (engine.kind == "f" and name == "cumprod"):
        return call(function, operand), _plain(dtype)
    if engine.kind == "f":
        zero = literal(engine, 0.0)  # Arrow starts from it, and so never gives -0.0
        return call(function, operand), lambda _rows, total: Column(call("add", total, zero), dtype)

    def finish(_rows: Rows, total: Expr, rough: Expr | None = None) -> Column:
        """A product that has wrapped around is a multiple of 2**64 away from the `rough` one, of floats."""
        own = dtypes.required_type(dtype)
        if rough is None:
            is_bad = _overflowed(total, operand) if own == engine else exprs.outside(total, *bounds(own))
        else:
            error = call("abs", call("subtract", exprs.cast(total, rough.type), rough))
            has_wrapped = call("greater", error, literal(rough.type, 2.0**62))
            is_bad = call("or", has_wrapped, exprs.outside(total, *bounds(own)))
        return Column(exprs.cast(exprs.guarded(total, is_bad, pa.ArrowInvalid, "overflow"), own), dtype)

    return call(function, operand), finish


@functools.cache
def _arrow_starts_from_infinity() -> bool:
    return bool(pd.Series([-np.inf], dtype="double[pyarrow]").cummax().iloc[0] == -np.inf)


def _in_groups(name: str, scope: Scope, operand: Expr, dtype: Dtype) -> tuple[Expr, _Finish]:
    engine, own = operand.type, dtypes.required_type(dtype)
    if name in _EXTREMES:
        return call(f"running_earliest_{_FUNCTIONS[name]}", operand), _plain(dtype)
    if engine.kind == "f":
        total = call("running_compensated_sum" if name == "cumsum" else "running_product", operand)
        if dtypes.nan_is_missing(dtype):
            return total, _plain(dtype)
        return total, lambda _rows, result: Column(exprs.nan_to_null(result), dtype)
    total = call(f"running_{_FUNCTIONS[name]}", operand)
    if engine.kind == "m":
        return total, _summed_durations(operand, dtype)

    def finish(rows: Rows, result: Expr) -> Column:
        """pandas goes back to the column's own width if nothing is lost."""
        if own == engine or not exprs.any_row(rows, exprs.outside(result, *bounds(own))):
            return Column(exprs.cast(result, own), dtype)
        if isinstance(dtype, np.dtype) and sum(other.dtype == dtype for other in scope.frame.columns) > 1:
            raise Decline("the dtypes depend on how pandas has stored the columns")
        return Column(result, dtypes.dtype_for(dtypes.family(dtype), engine))

    return total, finish
