"""Registered functions, called on Series or given to a group-by."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock import _deferred, _dispatch, _errors, _install
from nock._callback import call_back
from nock._compute import exprs, operands
from nock._decline import Decline, Misaligned
from nock._functions.registered import Aggregate, Registered, Scalar
from nock._functions.signature import Signature
from nock._model import Column, Frame, Gap, Labels, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, PlanError, Type, call, literal
from nock._options import options
from nock._report import totals
from nock._translate.groups import Formula, Request, group, with_inferred_keys
from nock._translate.measures import Aggregates
from nock._translate.trials import Kind, trial


def call_scalar(function: Scalar, arguments: Sequence[Any]) -> Any:
    result = _translated(_scalar, function, arguments, ())
    return result if any(map(_is_column, arguments)) else result.array[0]


def call_aggregate(function: Aggregate, arguments: Sequence[Any], by: Any) -> Any:
    keys = [] if by is None else by if isinstance(by, list) else [by]
    if by is not None and not (keys and all(isinstance(key, pd.Series) for key in keys)):
        raise TypeError("by must be a Series, or a list of them")
    return _translated(_aggregate, function, arguments, keys)


def _is_column(value: Any) -> bool:
    return isinstance(value, pd.Series | list | tuple) or np.ndim(value) > 0


def _translated(
    build: Callable[..., Any], function: Any, arguments: Sequence[Any], keys: Sequence[Any]
) -> Any:
    name, count = function.__name__, len(function._signature.arguments)
    if len(arguments) != count:
        raise TypeError(f"{name} takes {count} argument{'s' * (count > 1)}, not {len(arguments)}")
    _install.require_supported(name)
    _install.load()
    try:
        result = _dispatch.translate(build, (function, _as_series(arguments, keys), keys), {})
    except Misaligned:
        raise ValueError(f"the Series given to {name} must have the same index") from None
    except (Decline, PlanError) as error:
        raise TypeError(f"{name} cannot take these arguments: {error}") from None
    totals.native_calls += 1
    if options.eager or _errors.user_has_handler():
        _deferred.force(result)
    return result


def _as_series(arguments: Sequence[Any], keys: Sequence[Any]) -> list[Any]:
    """Plain Series and scalars, with at least one Series."""
    given = list(arguments) if any(map(_is_column, arguments)) else [[arguments[0]], *arguments[1:]]
    model = next((value for value in (*given, *keys) if isinstance(value, pd.Series)), None)
    for place, value in enumerate(given):
        if isinstance(value, pd.DataFrame):
            raise TypeError("a registered function takes Series, not a DataFrame")
        if not _is_column(value):
            continue
        if not isinstance(value, pd.Series):
            value = pd.Series(value, index=None if model is None else model.index)
        elif type(value) is not pd.Series:
            value = pd.Series(value.array, index=value.index, name=value.name)
        elif value.attrs:
            value = value.copy(deep=False)
            value.attrs = {}
        frame = _deferred.plan_of(value)
        dtype = value.dtype if frame is None else frame.only.narrow_dtype
        if isinstance(dtype, pd.CategoricalDtype):
            plain = dtype.categories.dtype
            if plain.kind in "biu":
                plain = dtypes.dtype_for(Family.MASKED, dtypes.required_type(plain))
            value = call_back(value.astype, plain)
        given[place] = value
    return given


def _converts(held: Type, wanted: Type) -> bool:
    """Numbers may widen or become floats, and times may get a finer unit or another zone."""
    if held.kind in "biuf" and wanted.kind in "iuf":
        return wanted.kind == "f" or exprs.holds_all(wanted, held)
    if held.kind in "Mm" and wanted.kind == held.kind and (held.zone is None) == (wanted.zone is None):
        return operands.TICKS_PER_SECOND[held.unit] <= operands.TICKS_PER_SECOND[wanted.unit]
    return held.kind == "d" and wanted.kind == "f"


def _argument(operand: Any, wanted: Type) -> Expr:
    if type(operand) is not Column:
        if operands.is_missing(operand):
            return literal(wanted, None)
        kind = operands.kind_of(operand)
        if kind != wanted.kind and not (kind in "biu" and wanted.kind in "iufd"):
            raise Decline(f"{operand!r} is not {dtypes.arrow_type(wanted)}")
        return operands.constant(operand, wanted)
    operand.require_held()
    if dtypes.family(operand.narrow_dtype) is Family.CATEGORY:
        raise Decline("a column is categorical")
    value = (
        exprs.nan_to_null(operand.stored) if dtypes.nan_is_missing(operand.narrow_dtype) else operand.stored
    )
    if value.type == wanted:
        return value
    if not _converts(value.type, wanted):
        raise Decline(
            f"a column of {operand.dtype} is not {dtypes.arrow_type(wanted)}; convert it with astype"
        )
    return call("cast_checked" if wanted.kind in "Mm" else "cast", value, type=wanted)


def _bound(function: Registered, given: Sequence[Any], keys: Sequence[Any]) -> tuple[list[Frame], list[Expr]]:
    """The frames of the Series and then of the keys, over the same rows; and the function's arguments."""
    frames = _deferred.align(*(value for value in given if isinstance(value, pd.Series)), *keys)
    columns = (frame.only for frame in frames)
    values = [next(columns) if isinstance(value, pd.Series) else operands.scalar(value) for value in given]
    return frames, list(map(_argument, values, function._signature.arguments))


def _result(signature: Signature, rows: Rows, value: Expr, witness: Expr) -> Column:
    """NumPy's integers and bools widen, as they do in pandas, if `witness` has a null."""
    column = Column(value, signature.dtype, missing=np.nan)
    may_widen = not signature.holds_missing and rows.plan.may_be_null(value)
    return column.with_gap(Gap(rows, witness)) if may_widen else column


def _common_name(frames: Sequence[Frame]) -> Any:
    return frames[0].name if all(frame.name == frames[0].name for frame in frames) else None


def _scalar(function: Scalar, given: Sequence[Any], keys: Sequence[Any]) -> pd.Series:
    frames, arguments = _bound(function, given, keys)
    # Whether there is a gap can be told without calling the function.
    is_missing = exprs.combined("or", [call("is_null", argument) for argument in arguments])
    witness = call("if_else", is_missing, literal(dtypes.BOOL, None), exprs.TRUE)
    column = _result(function._signature, frames[0].rows, function._native.call(arguments), witness)
    return _deferred.new_series(frames[0].series(column, _common_name(frames)))


def _formula(function: Registered, rows: Rows, arguments: Sequence[Expr], dtype: Dtype) -> Formula:
    wanted = function._native, function._native.call(arguments)
    return Formula((wanted,), Aggregates(rows, [])(wanted), None, None, dtype)


def _aggregate(function: Aggregate, given: Sequence[Any], keys: Sequence[Any]) -> Any:
    frames, arguments = _bound(function, given, keys)
    signature, rows = function._signature, frames[0].rows
    formula = _formula(function, rows, arguments, signature.dtype)
    if not keys:
        total = Rows(rows.plan.aggregate((), formula.aggregates), 1)
        column = _result(signature, total, formula.value, formula.value)
        return _deferred.evaluate_now(total, [column])[0][0]
    values, by = frames[: -len(keys)], frames[-len(keys) :]
    groups = with_inferred_keys(
        group(rows, [key.only for key in by], [formula.request()], sort=True, dropna=True)
    )
    value = groups.results[0].stored
    column = _result(signature, groups.rows, value, value)
    index = groups.row_index([key.name for key in by], True, True)
    return _deferred.new_series(Frame(groups.rows, [column], Labels((_common_name(values),)), index))


def request(function: Aggregate, frame: Frame, column: Column) -> Request:
    """For a group-by's `agg`, with the dtype that pandas would infer by calling it on each group."""
    signature = function._signature
    if len(signature.arguments) != 1:
        raise Decline(f"{function.__name__} takes several columns")
    dtype = _inferred_dtype(Kind.of(column), Kind(signature.dtype, signature.result))
    if dtype is None:
        raise Decline(f"pandas infers the dtype of {function.__name__} from its values")
    formula = _formula(function, frame.rows, [_argument(column, signature.arguments[0])], dtype)
    if not (dtypes.nan_is_missing(dtype) and dtypes.nan_is_missing(signature.dtype)):
        formula = formula._replace(misfit=call("is_null", exprs.nan_to_null(formula.value)))
    return formula.request()


@functools.lru_cache(maxsize=256)
def _inferred_dtype(column: Kind, result: Kind) -> Dtype | None:
    """None unless it holds the result as it is, whatever the values."""
    if result.type.kind == "V":
        return None
    is_float = result.type.kind == "f"
    samples: Any = pd.array([1.0, 0.5], result.dtype) if is_float else result.series([True]).array
    groups = column.series([True, True]).groupby([0, 1])

    def dtype_of(place: int) -> Dtype:
        return trial(lambda: groups.agg(lambda _: samples[place]).dtype)

    found = set(map(dtype_of, range(len(samples))))
    dtype = found.pop()
    return dtype if not found and dtypes.engine_type(dtype) == result.type else None
