"""`+ - * / // % **` and the signs. NumPy's and the nullable integers wrap; Arrow's raise on overflow."""

from __future__ import annotations

import datetime
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.errors import OutOfBoundsDatetime, OutOfBoundsTimedelta

from nock import _errors
from nock._compute import decimals, exprs
from nock._compute.operands import Operand, as_stored, constant, family_of, is_missing, kind_of
from nock._compute.probe import probe
from nock._decline import Decline, Unsettled
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, Type, call, literal

Operator: TypeAlias = Callable[[Any, Any], Any]

FUNCTIONS: dict[Operator, str] = {
    operator.add: "add",
    operator.sub: "subtract",
    operator.mul: "multiply",
    operator.truediv: "divide",
    operator.floordiv: "floor_divide",
    operator.mod: "modulo",
    operator.pow: "power",
}
_RING = ("add", "subtract", "multiply")
_MAX_CHECKED_EXPONENT = 8
_MAX_DIGITS = 15
_FLOAT32_POWERS = 10  # of ten, which it holds exactly
_MAX_SHIFT = 100_000  # days; pandas makes a Timedelta of it


def arithmetic(rows: Rows, op: Operator, left: Operand, right: Operand) -> Column:
    function = FUNCTIONS[op]
    kinds = {kind_of(left), kind_of(right)}
    dtype = probe(op, (left, right), any_values=True).dtype
    family = dtypes.family(dtype)
    if kinds == {"U"} and function == "add":
        joined = call("concat", exprs.typed(left, dtypes.STRING), exprs.typed(right, dtypes.STRING))
        return Column(joined, dtype, missing=np.nan)
    if kinds == {"d", "f"} and family is Family.ARROW and dtypes.engine_type(dtype) == dtypes.FLOAT64:
        left, right = decimals.as_arrow_floats(rows, left), decimals.as_arrow_floats(rows, right)
        kinds = {kind_of(left), kind_of(right)}
    if "d" in kinds and kinds <= set("diu") and function in _RING:
        return decimals.arithmetic(rows, function, left, right, dtype)
    if kinds <= set("diu") and function == "divide" and family is Family.ARROW and dtype.kind == "O":
        return decimals.quotient(left, right, dtype)
    if kinds == {"D", "m"} and family is Family.OBJECT and type(left) is Column and type(right) is not Column:
        return _shifted_dates(op, left, right, probe(op, (left, right)).absent)
    if Family.OBJECT not in (family, family_of(left), family_of(right)):
        engine = dtypes.required_type(dtype)
        is_null = (
            left is pd.NA
            or right is pd.NA
            or (family is Family.ARROW and any(map(is_missing, (left, right))))
        )
        if is_null and family in (Family.MASKED, Family.ARROW) and function != "power":
            return Column(literal(engine, None), dtype)
        if "b" in kinds and function in ("floor_divide", "modulo", "power"):
            raise Decline(f"nock cannot {function} booleans")
        if kinds <= set("biuf") and family is Family.ARROW:
            return Column(_arrow_numbers(rows, function, left, right, engine), dtype)
        if kinds <= set("biuf"):
            return _numpy_numbers(rows, function, left, right, dtype)
        if kinds <= set("MmD") and function in ("add", "subtract"):
            return Column(_times(function, left, right, engine, family), dtype)
        if kinds == {"m"} and function == "divide" and family is Family.NUMPY:
            return Column(_ratio_of_durations(left, right), dtype)
    raise Decline(f"nock cannot {function} these types")


def signed(op: Callable[[Any], Any], column: Column) -> Column:
    """`-x`, `+x` or `abs(x)`."""
    kind = kind_of(column)
    outcome = probe(op, (column,), any_values=True)
    if kind not in "iufmd" or outcome.family is Family.OBJECT:
        raise Decline(f"nock cannot change the sign of the dtype {column.dtype}")
    if op is operator.pos:
        return column
    function = "negate" if op is operator.neg else "abs"
    if outcome.family is Family.ARROW and kind in "ium":
        tag = _errors.may_fail(pa.ArrowInvalid, "overflow")
        return Column(_on_ticks(f"{function}_checked", column.expr, tag), outcome.dtype)
    return Column(_on_ticks(function, column.expr, 0), outcome.dtype)


def rounded(rows: Rows, column: Column, digits: int, in_frame: bool) -> Column:
    """A DataFrame passes over the columns that are not numbers, where a Series may refuse."""
    dtype = column.narrow_dtype
    family = dtypes.family(dtype)
    if in_frame and family in (Family.STR, Family.STRING, Family.CATEGORY):
        return column
    if in_frame and kind_of(column) not in "iuf" and _is_passed_over(column):
        return column
    kind = kind_of(column) if family is not Family.OBJECT else "O"
    if kind == "d" and column.expr.type.scale <= digits <= _MAX_DIGITS:
        return column
    if kind == "d" and column.expr.type.scale - column.expr.type.precision < digits < column.expr.type.scale:
        return decimals.rounded(rows, column, digits)
    if kind in "iu" and digits >= 0 and family is not Family.ARROW:
        return column
    if (
        abs(digits) > _MAX_DIGITS
        or kind not in "iuf"
        or (kind != "f" and (digits < 0 or family is not Family.ARROW))
    ):
        raise Decline(f"nock cannot round the dtype {dtype} to {digits} decimals")
    expr = column.expr
    if kind != "f":
        return column
    result = call("round", expr, literal(dtypes.INT64, digits))
    if family is Family.ARROW:
        if digits < 0 or (expr.type != dtypes.FLOAT64 and digits > _FLOAT32_POWERS):
            raise Decline("Arrow rounds these in its own way")
        # Arrow leaves alone a value that has no fraction once it is scaled, and fails if scaling overflows.
        scaled = call("multiply", expr, literal(expr.type, 10.0**digits))
        overflows = call("and", call("is_infinite", scaled), call("is_finite", expr))
        result = call("if_else", call("equal", scaled, call("floor", scaled)), expr, result)
        if digits > 0:
            result = exprs.guarded(result, overflows, pa.ArrowInvalid, "overflow occurred during rounding")
    return Column(result, column.dtype)


def _is_passed_over(column: Column) -> bool:
    engine = column.expr.type
    if engine.kind == "d" and (engine.scale == 0 or family_of(column) is Family.ARROW):
        return False  # rounding would not show on the made-up value
    return bool(probe(_stays_when_rounded, (column,)).present)


def _stays_when_rounded(series: pd.Series) -> pd.Series:
    return pd.Series([series.to_frame("value").round(0)["value"].equals(series)])


def _on_ticks(function: str, expr: Expr, tag: int) -> Expr:
    number = exprs.cast(expr, dtypes.INT64) if expr.type.kind == "m" else expr
    return exprs.cast(call(function, number, tag=tag), expr.type)


def _numpy_numbers(rows: Rows, function: str, left: Operand, right: Operand, dtype: Dtype) -> Column:
    engine = dtypes.required_type(dtype)
    is_masked = dtypes.family(dtype) is Family.MASKED
    first, second = exprs.typed(left, engine), exprs.typed(right, engine)
    if engine.kind == "b" and function in ("add", "multiply"):
        return Column(call("bit_or" if function == "add" else "bit_and", first, second), dtype)
    if kind_of(left) == kind_of(right) == "b":
        raise Decline(f"nock cannot {function} two booleans")
    if engine == dtypes.FLOAT32 and function == "floor_divide" and not (second.is_literal and right != 0):
        if is_masked:
            raise Decline("the dtype depends on what is stored under the missing divisors")
        is_zero = call("equal", second, literal(engine, 0.0))
        if exprs.any_row(rows, call("and", is_zero, call("not", call("is_nan", first)))):
            return Column(exprs.cast(call(function, first, second), dtypes.FLOAT64), np.dtype(np.float64))
    if engine.kind == "f":
        if function == "power":
            result = _float_power(rows, first, second, right)
        else:
            result = call(function, _keeping_nan(first), _keeping_nan(second))
        return Column(exprs.nan_to_null(result) if is_masked else result, dtype)
    if function == "power":
        return Column(_integer_power(rows, first, second, right, is_masked), dtype)
    if function in _RING or (second.is_literal and right != 0):
        return Column(call(function, first, second), dtype)
    if is_masked:
        if family_of(left) is not Family.MASKED:
            raise Decline("the dtype depends on what is stored under the missing divisors")
        return Column(call(function, first, second), dtype)
    return _integer_division(rows, function, first, second, dtype)


def _keeping_nan(expr: Expr) -> Expr:
    """For a function that passes NaN on, whose result alone then needs turning into nulls."""
    return expr.arguments[0] if expr.function == "nan_to_null" else expr


def _float_power(rows: Rows, base: Expr, exponent: Expr, given: Operand) -> Expr:
    if type(given) is not Column and given == 2:
        return call("multiply", base, base)
    if type(given) is not Column and given == 0.5:  # NumPy takes the root too, which differs at -inf
        return call("sqrt", base)
    return call("power", exprs.with_nans(rows, base), exprs.with_nans(rows, exponent))  # NaN ** 0 is 1


def _integer_power(rows: Rows, base: Expr, exponent: Expr, given: Operand, is_masked: bool) -> Expr:
    if type(given) is not Column and given < 0:
        raise Decline("an integer has a negative exponent")
    tag = 0
    if type(given) is Column:
        tag = _errors.may_fail(ValueError, "Integers to negative integer powers are not allowed")
    if not is_masked:
        return call("power", base, exponent, tag=tag)
    one = literal(base.type, 1)
    is_one = call("or", call("equal", base, one), call("equal", exponent, literal(base.type, 0)))
    if type(given) is Column and exprs.any_row(rows, call("less", exponent, literal(base.type, 0))):
        raise Decline("an integer has a negative exponent")
    return call("if_else", is_one, one, call("power", base, exponent, tag=tag))


def _integer_division(rows: Rows, function: str, dividend: Expr, divisor: Expr, dtype: Dtype) -> Column:
    """One zero among the divisors makes the whole result float64, with infinities and NaN."""
    result = call(function, dividend, divisor)
    is_zero = call("equal", divisor, literal(divisor.type, 0))
    if function == "modulo" and divisor.is_literal:  # which is 0, and widens even a column without rows
        return Column(literal(dtypes.FLOAT64, None), np.dtype(np.float64))
    if function == "modulo":
        return exprs.numpy_integers(rows, call("if_else", is_zero, literal(result.type, None), result), dtype)
    if not exprs.any_row(rows, is_zero):
        return Column(result, dtype)
    by_zero = call("divide", exprs.cast(dividend, dtypes.FLOAT64), literal(dtypes.FLOAT64, 0.0))
    return Column(call("if_else", is_zero, by_zero, exprs.cast(result, dtypes.FLOAT64)), np.dtype(np.float64))


def arrow_operand(operand: Operand, engine: Type) -> Expr:
    """A number as Arrow converts it to a common type: it refuses an integer that may not survive."""
    if type(operand) is Column:
        return exprs.safely_cast(exprs.with_nulls(operand), engine, pa.ArrowInvalid)
    if is_missing(operand):
        return literal(engine, None)
    if kind_of(operand) in "iu":
        least, greatest = exprs.exact_integers(engine)
        if not least <= int(operand) <= min(greatest, 2**63 - 1):
            raise Decline(f"Arrow may refuse to convert {operand}")
    return constant(operand, engine)


def _arrow_numbers(rows: Rows, function: str, left: Operand, right: Operand, engine: Type) -> Expr:
    kinds = {kind_of(left), kind_of(right)}
    if "b" in kinds or function == "modulo" or any(map(is_missing, (left, right))):
        raise Decline(f"nock cannot {function} these types")
    if function == "divide" and "f" not in kinds:
        for operand in (left, right):
            if type(operand) is int:
                constant(operand, dtypes.INT64)
        return exprs.nan_to_null(call(function, exprs.typed(left, engine), exprs.typed(right, engine)))
    if function == "floor_divide" and "f" not in kinds:  # in a common type, and then back to the left one
        common = dtypes.required_type(probe(operator.add, (left, right)).dtype)
        quotient = _arrow_integer_division(arrow_operand(left, common), arrow_operand(right, common), right)
        return exprs.safely_cast(quotient, engine, pa.ArrowInvalid)
    first, second = arrow_operand(left, engine), arrow_operand(right, engine)
    if engine.kind == "f":
        if function == "power":
            return exprs.nan_to_null(call(function, exprs.nan_to_null(first), exprs.nan_to_null(second)))
        first, second = _keeping_nan(first), _keeping_nan(second)
        if function == "floor_divide":
            return exprs.nan_to_null(call("floor", call("divide", first, second)))
        return exprs.nan_to_null(call(function, first, second))
    tag = _errors.may_fail(pa.ArrowInvalid, "overflow")
    if function in _RING:
        return call(f"{function}_checked", first, second, tag=tag)
    if type(right) is Column or not 1 <= right <= _MAX_CHECKED_EXPONENT:
        raise Decline("nock checks only small constant powers for overflow")
    result = first
    for _ in range(right - 1):
        result = call("multiply_checked", result, first, tag=tag)
    return result


def _arrow_integer_division(dividend: Expr, divisor: Expr, given: Operand) -> Expr:
    engine = dividend.type
    result = call("floor_divide", dividend, divisor)
    if type(given) is not Column and given > 0:
        return result
    is_bad = call("equal", divisor, literal(engine, 0))
    if engine.kind == "i":
        least = literal(engine, exprs.exact_integers(engine)[0])
        overflows = call("and", call("equal", dividend, least), call("equal", divisor, literal(engine, -1)))
        is_bad = call("or", is_bad, overflows)
    return exprs.guarded(result, is_bad, pa.ArrowInvalid, "divide by zero or overflow")


def in_unit(operand: Operand, engine: Type, exception: type[Exception]) -> Expr:
    """A date, timestamp or duration in a unit that is no coarser than its own."""
    if type(operand) is not Column:
        return constant(operand, engine)
    expr = operand.expr
    if expr.type == engine:
        return expr
    converted = call("cast", expr, type=engine)
    if not converted.can_fail:
        return converted
    return call("cast", expr, type=engine, tag=_errors.may_fail(exception, "the time is out of bounds"))


def _times(function: str, left: Operand, right: Operand, result: Type, family: Family) -> Expr:
    if result.kind not in "Mm" or any(
        type(side) is not Column and kind_of(side) == "D" for side in (left, right)
    ):
        raise Decline(f"nock cannot {function} these types")
    if {family_of(left), family_of(right)} >= {Family.NUMPY, Family.ARROW}:
        raise Decline("Arrow takes NumPy's NaT for an overflow")
    moment = result if result.kind == "M" else Type("timestamp", unit=result.unit)
    span = Type("duration", unit=result.unit)
    first, second = (
        in_unit(side, span, pa.ArrowInvalid if family is Family.ARROW else OutOfBoundsTimedelta)
        if kind_of(side) == "m"
        else in_unit(side, moment, pa.ArrowInvalid if family is Family.ARROW else OutOfBoundsDatetime)
        for side in (left, right)
    )
    if first.type.kind == "m" and second.type.kind == "M":
        first, second = second, first
    tag = _errors.may_fail(pa.ArrowInvalid if family is Family.ARROW else OverflowError, "overflow")
    return call(f"{function}_checked", first, second, tag=tag)


def _shifted_dates(op: Operator, dates: Column, span: Operand, missing: object) -> Column:
    """`date` objects, some whole days earlier or later."""
    is_whole = isinstance(span, datetime.timedelta) and span == datetime.timedelta(span.days)
    if kind_of(dates) != "D" or not is_whole or abs(span.days) > _MAX_SHIFT or dates.witness is not None:
        raise Unsettled("nock shifts date objects only by whole days")
    days = exprs.cast(dates.expr, dtypes.INT32)
    shifted = call("add", days, literal(dtypes.INT32, op(0, span.days)))
    limits = (int(as_stored(limit, dtypes.DATE)) for limit in (datetime.date.min, datetime.date.max))
    checked = exprs.guarded(
        shifted, exprs.outside(shifted, *limits), OverflowError, "date value out of range"
    )
    return Column(exprs.cast(checked, dtypes.DATE), dates.dtype, missing=missing)


def _ratio_of_durations(left: Operand, right: Operand) -> Expr:
    span = Type("duration", unit=np.datetime_data(probe(operator.add, (left, right)).dtype)[0])
    ticks = (exprs.cast(in_unit(side, span, OverflowError), dtypes.INT64) for side in (left, right))
    return call("divide", *(exprs.cast(expr, dtypes.FLOAT64) for expr in ticks))
