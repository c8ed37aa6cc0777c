"""Arithmetic, as Python and NumPy each do it. Which class a result has is asked of them, with specimens.

Integers carry the span that they lie in, so most cannot overflow and need no check.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from nock._compute.comparison import FUNCTIONS
from nock._compute.exprs import FALSE, TRUE, cast
from nock._compute.operands import bounds
from nock._decline import Decline
from nock._model.dtypes import BOOL, FLOAT64, INT64, UINT64
from nock._native import Expr, Type, call, literal
from nock._udf.constants import sample
from nock._udf.context import Context
from nock._udf.paths import both, choose, either, opposite
from nock._udf.values import NUMBERS, Scalar, Value, class_of, flag, span_of

Operation = Callable[..., Any]
BIG = "an integer beyond 64 bits"
EXACT = 2**53  # up to here a float holds every integer
_RING: dict[Operation, str] = {operator.add: "add", operator.sub: "subtract", operator.mul: "multiply"}
_DIVISIONS: dict[Operation, str] = {
    operator.truediv: "divide",
    operator.floordiv: "floor_divide",
    operator.mod: "modulo",
}
_BITS: dict[Operation, str] = {operator.and_: "bit_and", operator.or_: "bit_or", operator.xor: "bit_xor"}
_MAX_DIGITS = 22


def is_number(value: Value) -> bool:
    return class_of(value) in NUMBERS


def is_float(value: Value) -> bool:
    return class_of(value) in (float, np.float64, np.float32)


def is_integer(value: Value) -> bool:
    """Bools count."""
    return is_number(value) and not is_float(value)


def is_numpy(cls: type) -> bool:
    return issubclass(cls, np.generic)


def typed(value: Value, engine: Type) -> Expr:
    if type(value) is Scalar:
        return cast(value.expr, engine)
    if engine.kind == "b":
        return TRUE if value else FALSE
    if engine == INT64 and not -(2**63) <= int(value) < 2**63:
        raise Decline(BIG)
    return literal(engine, float(value) if engine.kind == "f" else int(value))


def outside(value: Value, least: int, greatest: int) -> Expr:
    """Whether an integer is beyond these limits."""
    low, high = span_of(value)
    if high < least or low > greatest:
        return TRUE
    if least <= low and high <= greatest:
        return FALSE
    expr = cast(value.expr, INT64) if value.expr.type == BOOL else value.expr
    below = call("less", expr, literal(expr.type, least)) if low < least else FALSE
    return either(below, call("greater", expr, literal(expr.type, greatest)) if high > greatest else FALSE)


def equals(value: Value, number: int) -> Expr:
    if type(value) is not Scalar:
        return TRUE if value == number else FALSE
    if not is_float(value) and not span_of(value)[0] <= number <= span_of(value)[1]:
        return FALSE
    if value.expr.type == BOOL:
        return value.expr if number else opposite(value.expr)
    return call("equal", value.expr, typed(number, value.expr.type))


def float_test(function: str, value: Value) -> Expr:
    """`is_nan`, `is_infinite` or `is_finite`, of any number."""
    if not is_float(value):
        return TRUE if function == "is_finite" else FALSE
    if type(value) is Scalar:
        return call(function, value.expr)
    test = {"is_nan": math.isnan, "is_infinite": math.isinf, "is_finite": math.isfinite}[function]
    return TRUE if test(value) else FALSE


def is_below(value: Value, limit: int) -> Expr:
    if type(value) is not Scalar:
        return TRUE if value < limit else FALSE
    if is_float(value):
        return call("less", value.expr, typed(limit, value.expr.type))
    return outside(value, limit, 2**64)


def _overflows_if(context: Context, cls: type, condition: Expr) -> None:
    """NumPy's integers wrap, as the engine's do. Python's grow."""
    if is_numpy(cls):
        context.warns_if(condition)
    else:
        context.doubts_if(condition, BIG)


def _divides_by(context: Context, cls: type, divisor: Value) -> None:
    if is_numpy(cls):
        context.warns_if(equals(divisor, 0))
    else:
        context.raises_if(equals(divisor, 0), ZeroDivisionError)


def _integer(cls: type, expr: Expr, low: int, high: int) -> Scalar:
    least, greatest = bounds(expr.type)
    if least <= low and high <= greatest:
        return Scalar(cls, expr, (low, high))
    return Scalar(cls, expr, None if is_numpy(cls) else (max(low, least), min(high, greatest)))


def arithmetic(context: Context, operation: Operation, a: Value, b: Value) -> Value:
    if operation in (operator.lshift, operator.rshift):
        return _shifted(context, operation, a, b)
    if operation is operator.pow and class_of(a) in (int, bool) and class_of(b) in (int, bool):
        return context.branch(
            is_below(b, 0),
            lambda: _float_power(context, float, a, b),
            lambda: _integer_power(context, int, a, b),
        )
    cls = type(sample(context, operation, a, b))
    engine = NUMBERS.get(cls)
    if engine is None:
        raise Decline(f"arithmetic that gives a {cls.__name__}")
    if engine == BOOL:
        x, y = typed(a, BOOL), typed(b, BOOL)
        if operation is operator.xor:
            return flag(choose(x, opposite(y), y), cls)
        return flag((both if operation in (operator.and_, operator.mul) else either)(x, y), cls)
    if engine.kind == "f":
        return _of_floats(context, operation, cls, a, b)
    for operand in (a, b):
        if cls is not int and class_of(operand) is int:
            context.raises_if(outside(operand, *bounds(engine)), OverflowError)
    if operation is operator.pow:
        context.raises_if(is_below(b, 0), ValueError)
        return _integer_power(context, cls, a, b)
    return _of_integers(context, operation, cls, a, b)


def _of_floats(context: Context, operation: Operation, cls: type, a: Value, b: Value) -> Value:
    if operation is operator.pow:
        return _float_power(context, cls, a, b)
    if operation in _DIVISIONS:
        _divides_by(context, cls, b)
        if cls is float and is_integer(a) and is_integer(b):  # Python divides these exactly, then rounds
            inexact = either(outside(a, -EXACT, EXACT), outside(b, -EXACT, EXACT))
            context.doubts_if(inexact, "`/` of an integer beyond 2**53")
    if any(type(operand) is not Scalar and operand != operand for operand in (a, b)):
        return cls(math.nan)
    engine = NUMBERS[cls]
    return Scalar(cls, call((_RING | _DIVISIONS)[operation], typed(a, engine), typed(b, engine)))


def _of_integers(context: Context, operation: Operation, cls: type, a: Value, b: Value) -> Value:
    engine = NUMBERS[cls]
    x, y, (a_low, a_high), (b_low, b_high) = typed(a, engine), typed(b, engine), span_of(a), span_of(b)
    least, greatest = bounds(engine)
    if operation in _BITS:
        masks = [high for low, high in (span_of(a), span_of(b)) if low >= 0]
        span = (0, min(masks)) if masks and operation is operator.and_ else None
        return Scalar(cls, call(_BITS[operation], x, y), span)
    if operation in _RING:
        corners = [operation(p, q) for p in (a_low, a_high) for q in (b_low, b_high)]
        if min(corners) < least or max(corners) > greatest:
            _overflows_if(context, cls, _overflow(operation, a, b, engine))
        return _integer(cls, call(_RING[operation], x, y), min(corners), max(corners))
    _divides_by(context, cls, b)
    expr = call(_DIVISIONS[operation], x, y)
    if operation is operator.mod:
        return _integer(cls, expr, min(b_low + 1, 0), max(b_high - 1, 0))
    if engine.kind == "i":
        _overflows_if(context, cls, both(equals(a, least), equals(b, -1)))
    if b_low > 0:
        corners = [p // q for p in (a_low, a_high) for q in (b_low, b_high)]
        return _integer(cls, expr, min(corners), max(corners))
    return _integer(cls, expr, -max(-a_low, a_high), max(-a_low, a_high))


def _overflow(operation: Operation, a: Value, b: Value, engine: Type) -> Expr:
    if operation is operator.mul:  # comparing with limits is faster than a wide product
        varying, factor = (a, b) if type(a) is Scalar else (b, a)
        if type(factor) is not Scalar and factor > 0:
            least, greatest = bounds(engine)
            return outside(varying, -(-least // int(factor)), greatest // int(factor))
    return call(f"{_RING[operation]}_overflows", typed(a, engine), typed(b, engine))


def _integer_power(context: Context, cls: type, base: Value, exponent: Value) -> Value:
    engine, size, most = NUMBERS[cls], max(map(abs, span_of(base))), span_of(exponent)[1]
    times = typed(exponent, engine)
    if type(exponent) is Scalar:
        times = call("maximum", times, literal(engine, 0))
    expr = call("power", typed(base, engine), times)
    if cls is not int:
        return Scalar(cls, expr)
    if 0 <= most < 64 and size**most < 2**63:
        return Scalar(int, expr, (-max(size**most, 1), max(size**most, 1)))
    rough = call("abs", call("power", typed(base, FLOAT64), typed(exponent, FLOAT64)))
    context.doubts_if(call("greater", rough, literal(FLOAT64, 2.0**63 * (1 - 1e-12))), BIG)
    return Scalar(int, expr)


def _float_power(context: Context, cls: type, base: Value, exponent: Value) -> Value:
    return power(context, cls, base, exponent, ZeroDivisionError, None)


def power(
    context: Context, cls: type, base: Value, exponent: Value, at_zero: type, at_root: type | None
) -> Value:
    """`at_zero` is raised for 0 to a negative power, and `at_root` for the root of a negative number."""
    engine = NUMBERS[cls]
    y = typed(exponent, engine)
    result = Scalar(cls, call("power", typed(base, engine), y))
    are_finite = both(float_test("is_finite", base), float_test("is_finite", exponent))
    is_pole = both(both(equals(base, 0), is_below(exponent, 0)), are_finite)
    if not is_float(exponent) or (type(exponent) is not Scalar and float(exponent).is_integer()):
        is_root = FALSE
    else:
        is_fraction = call("not_equal", call("floor", y), y) if type(exponent) is Scalar else TRUE
        is_root = both(both(is_below(base, 0), is_fraction), are_finite)
    if is_numpy(cls):
        context.warns_if(either(is_pole, is_root))
        return result
    context.raises_if(is_pole, at_zero)
    if at_root is None:
        context.doubts_if(is_root, "a power that is a complex number")
    else:
        context.raises_if(is_root, at_root)
    if type(exponent) is Scalar or not 0 <= exponent <= 1:
        context.raises_if(both(call("is_infinite", result.expr), are_finite), OverflowError)
    return result


def _shifted(context: Context, operation: Operation, a: Value, count: Value) -> Value:
    if type(count) is not int or not 0 <= count < 63 or class_of(a) not in (int, bool):
        sample(context, operation, a, count if type(count) is not int else 1)
        raise Decline("a shift other than of a Python integer by a small constant")
    return arithmetic(
        context, operator.mul if operation is operator.lshift else operator.floordiv, a, 1 << count
    )


def compare(context: Context, operation: Operation, a: Value, b: Value) -> Value:
    cls = type(sample(context, operation, a, b))
    if is_integer(a) and is_integer(b):
        (a_low, a_high), (b_low, b_high) = span_of(a), span_of(b)
        if a_high < b_low or b_high < a_low:
            return cls(operation(a_low, b_low))
        held = {value.expr.type for value in (a, b) if type(value) is Scalar}
        engine = held.pop() if len(held) == 1 and BOOL not in held else INT64
        if UINT64 in held:
            context.doubts_if(either(*(outside(value, -(2**63), 2**63 - 1) for value in (a, b))), BIG)
        return Scalar(cls, call(FUNCTIONS[operation], typed(a, engine), typed(b, engine)))
    engine = NUMBERS[type(sample(context, operator.add, a, b))]
    x, y = typed(a, engine), typed(b, engine)
    whole, other = (a, b) if is_integer(a) else (b, a)
    if cls is bool and is_integer(whole) and (type(other) is Scalar or not abs(other) < EXACT):
        is_exact = type(whole) is not Scalar and float(whole) == whole
        is_inexact = FALSE if is_exact else outside(whole, -EXACT, EXACT)
        context.doubts_if(both(is_inexact, call("equal", x, y)), "a comparison of a float and a huge integer")
    return Scalar(cls, call(FUNCTIONS[operation], x, y))


def unary(context: Context, operation: Operation, value: Scalar) -> Value:
    if operation is operator.invert and value.cls is bool:
        raise Decline("`~` of a bool")
    cls = type(sample(context, operation, value))
    engine = NUMBERS[cls]
    x = typed(value, engine)
    if engine == BOOL:
        return Scalar(cls, opposite(x) if operation is operator.invert else x)
    if operation is operator.pos:
        return Scalar(cls, x, None if is_float(value) else span_of(value))
    function = {operator.neg: "negate", operator.abs: "abs", operator.invert: "bit_not"}[operation]
    expr = call(function, x)
    if engine.kind == "f":
        return Scalar(cls, expr)
    low, high = span_of(value)
    if operation is operator.invert:
        return _integer(cls, expr, ~high, ~low)
    if engine.kind == "i":
        _overflows_if(context, cls, equals(value, bounds(engine)[0]))
    elif operation is operator.neg:
        context.warns_if(opposite(equals(value, 0)))
    return _integer(cls, expr, *((-high, -low) if operation is operator.neg else (0, max(-low, high))))


def to_integer(context: Context, value: Scalar, rounding: str = "trunc") -> Scalar:
    """Python's `int` of it. `rounding` is the engine's function that makes a float whole."""
    if not is_float(value):
        context.doubts_if(outside(value, *bounds(INT64)), BIG)
        return _integer(int, cast(value.expr, INT64), *span_of(value))
    x = cast(value.expr, FLOAT64)
    context.raises_if(call("is_nan", x), ValueError)
    context.raises_if(call("is_infinite", x), OverflowError)
    is_big = call("greater_equal", call("abs", x), literal(FLOAT64, 2.0**63))
    context.doubts_if(both(is_big, call("is_finite", x)), BIG)
    return Scalar(int, cast(x if rounding == "trunc" else call(rounding, x), INT64))


def rounded(context: Context, value: Scalar, digits: Value, as_numpy: bool = False) -> Value:
    """`round(value, digits)`, or NumPy's function of that name."""
    cls = type(sample(context, np.round if as_numpy else round, value, digits))
    if digits is None:
        return to_integer(context, value, "rint")
    if not is_integer(digits) or type(digits) is Scalar or abs(digits) > _MAX_DIGITS or cls not in NUMBERS:
        raise Decline("`round` to digits that are not a small constant")
    if not is_float(value) and digits >= 0:
        return Scalar(cls, typed(value, NUMBERS[cls]), span_of(value))
    if is_float(value) and (is_numpy(cls) or digits >= 0):
        function = "round" if is_numpy(cls) else "round_exactly"
        return Scalar(cls, call(function, value.expr, literal(INT64, int(digits))))
    return _to_tens(context, cls, value, 10 ** -int(digits))


def _to_tens(context: Context, cls: type, value: Scalar, unit: int) -> Value:
    """By way of a float quotient. For an integer of this size, that ends in a half only at a true tie."""
    x = cast(value.expr, FLOAT64)
    is_large = call("greater", call("abs", x), literal(FLOAT64, EXACT / 16))
    context.doubts_if(both(is_large, call("is_finite", x)), "`round` of a huge number to tens")
    step = literal(FLOAT64, float(unit))
    whole = call("multiply", call("rint", call("divide", x, step)), step)
    if is_float(value):
        half = call("equal", call("abs", call("subtract", x, whole)), literal(FLOAT64, unit / 2))
        quotient = call("divide", x, step)
        seems_half = call("equal", call("subtract", quotient, call("floor", quotient)), literal(FLOAT64, 0.5))
        context.doubts_if(both(seems_half, opposite(half)), "`round` to tens of a float next to a tie")
        return Scalar(cls, whole)
    if NUMBERS[cls] != INT64:
        raise Decline("`round` of a narrow integer to tens")
    return Scalar(cls, cast(whole, INT64))


def to_python(context: Context, value: Value) -> Value:
    """A NumPy scalar's `item()`."""
    if not is_numpy(class_of(value)):
        return value
    if type(value) is not Scalar:
        return value.item()
    if value.cls is np.bool_:
        return Scalar(bool, value.expr)
    return Scalar(float, cast(value.expr, FLOAT64)) if is_float(value) else to_integer(context, value)
