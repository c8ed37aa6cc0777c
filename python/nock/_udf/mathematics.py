"""The functions of numbers in `math` and NumPy."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from nock._compute.exprs import FALSE, cast
from nock._compute.operands import bounds
from nock._decline import Decline
from nock._model.dtypes import BOOL, FLOAT64
from nock._native import Expr, call, literal
from nock._udf import numbers, text
from nock._udf.constants import fold, sample
from nock._udf.context import Context
from nock._udf.numbers import float_test, typed
from nock._udf.paths import both, either, opposite
from nock._udf.values import NUMBERS, Scalar, Value, class_of, describe, flag

_SAME_NAMES = ("sqrt", "cbrt", "exp", "exp2", "expm1", "log2", "log10", "log1p", "sin", "cos", "tan")
_ARCS = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2"}
_REAL = (*_SAME_NAMES, "sinh", "cosh", "tanh", "hypot")
_OVERFLOWING = ("exp", "exp2", "expm1", "sinh", "cosh")
_SAME_BITS = ("sqrt", "arctan2", "hypot")  # in the engine as in the C library, which Python calls
_LIBM = "libm_"
_SMOOTH = ("add", "subtract", "multiply", "negate", "abs", "if_else")
_TESTS = {"isnan": "is_nan", "isinf": "is_infinite", "isfinite": "is_finite"}
_ANGLES = {"radians": math.pi / 180, "degrees": 180 / math.pi}
_OPERATORS = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.mod: operator.mod,
    np.power: operator.pow,
}


def _result_class(context: Context, function: Any, *args: Value) -> type:
    """Python refuses what is no number. Any other error of a specimen says nothing of the rows."""
    cls = type(sample(context, function, *args))
    if cls not in NUMBERS or not all(map(numbers.is_number, args)):
        raise Decline(f"`{function.__name__}` of {describe(args[0])}")
    return cls


def _outside_domain(name: str, x: Expr) -> Expr:
    def compared(function: str, value: Expr, limit: float) -> Expr:
        return call(function, value, literal(x.type, limit))

    if name in ("log", "log2", "log10", "log1p"):
        return compared("less_equal", x, -1.0 if name == "log1p" else 0.0)
    if name in ("arcsin", "arccos"):
        return compared("greater", call("abs", x), 1.0)
    if name in ("sin", "cos", "tan"):
        return call("is_infinite", x)
    return compared("less", x, 0.0) if name == "sqrt" else FALSE


def _real(function: Any, name: str, context: Context, /, *args: Value) -> Value:
    cls = _result_class(context, function, *args)
    if len(args) != 1 + (name in ("arctan2", "hypot")):
        raise Decline(f"`{function.__name__}` of {len(args)} arguments")
    operands = [typed(value, NUMBERS[cls]) for value in args]
    rough, is_outside = call(name, *operands), _outside_domain(name, operands[0])
    result = call(_LIBM + name, *operands) if name not in _SAME_BITS and rough.type == FLOAT64 else rough
    if cls is not float:
        context.warns_if(is_outside)
        return Scalar(cls, result)
    context.raises_if(is_outside, ValueError)
    if name in _OVERFLOWING:
        context.raises_if(both(call("is_infinite", rough), float_test("is_finite", args[0])), OverflowError)
    return Scalar(float, result)


def hastened(result: Expr) -> Expr:
    """With the engine's quicker functions wherever only sums and products lie between them and the result.

    They may differ from Python's in the last bit, which `int(math.log(x, 10))` or a format would magnify.
    """
    function = result.function or ""
    if function.startswith(_LIBM):
        return call(function.removeprefix(_LIBM), *result.arguments)
    if function == "divide":
        return call(function, hastened(result.arguments[0]), result.arguments[1])
    is_smooth = function in _SMOOTH and result.type == FLOAT64
    return call(function, *map(hastened, result.arguments)) if is_smooth else result


def _logarithm(context: Context, /, *args: Value) -> Value:
    if len(args) != 2:
        return _real(math.log, "log", context, *args)
    parts = [
        _real(math.log, "log", context, one) if type(one) is Scalar else fold(context, math.log, one)
        for one in args
    ]
    return numbers.arithmetic(context, operator.truediv, *parts)


def _tested(function: Any, name: str, context: Context, value: Value, /) -> Value:
    return flag(float_test(name, value), _result_class(context, function, value))


def _whole(function: Any, context: Context, value: Value, /) -> Value:
    cls, name = _result_class(context, function, value), function.__name__
    if cls is int:
        is_by_float = numbers.is_numpy(value.cls) and not numbers.is_float(value)
        return numbers.to_integer(context, to_float(context, value) if is_by_float else value, name)
    x = typed(value, NUMBERS[cls])
    return Scalar(cls, call(name, x) if x.type.kind == "f" else x)


def _in_units(function: Any, factor: float, context: Context, value: Value, /) -> Value:
    cls = _result_class(context, function, value)
    return Scalar(cls, call("multiply", typed(value, NUMBERS[cls]), literal(NUMBERS[cls], factor)))


def _size(function: Any, context: Context, value: Value, /) -> Value:
    cls = _result_class(context, function, value)
    x = typed(value, NUMBERS[cls])
    return Scalar(cls, x if x.type == BOOL else call("abs", x))


def _power(context: Context, base: Value, exponent: Value, /) -> Value:
    _result_class(context, math.pow, base, exponent)
    return numbers.power(context, float, base, exponent, ValueError, ValueError)


def _as_numpy(context: Context, cls: type, value: Value) -> Value:
    if class_of(value) is int and NUMBERS[cls].kind in "iu":
        context.raises_if(numbers.outside(value, *bounds(NUMBERS[cls])), OverflowError)
    return Scalar(cls, typed(value, NUMBERS[cls]))


def _operated(function: Any, context: Context, a: Value, b: Value, /) -> Value:
    cls = _result_class(context, function, a, b)
    a, b = (_as_numpy(context, cls, value) for value in (a, b))
    if function in _OPERATORS:
        return numbers.arithmetic(context, _OPERATORS[function], a, b)
    if a.expr.type == BOOL:
        return Scalar(cls, (both if function is np.minimum else either)(a.expr, b.expr))
    if a.expr.type.kind == "f":
        is_negative = [
            call("less", call("divide", typed(1, x.type), x), typed(0, x.type)) for x in (a.expr, b.expr)
        ]
        are_zeros = both(numbers.equals(a, 0), numbers.equals(b, 0))
        context.doubts_if(both(are_zeros, call("not_equal", *is_negative)), "an extreme of 0.0 and -0.0")
    return Scalar(cls, call(function.__name__, a.expr, b.expr))


def _clipped(context: Context, value: Value, low: Value, high: Value, /) -> Value:
    cls = _result_class(context, np.clip, value, low, high)
    if NUMBERS[cls].width != 8:
        raise Decline("`clip` of a narrow number")
    return _operated(
        np.minimum, context, _operated(np.maximum, context, _as_numpy(context, cls, value), low), high
    )


def _sign(context: Context, value: Value, /) -> Value:
    cls = _result_class(context, np.sign, value)
    return Scalar(cls, cast(call("sign", typed(value, FLOAT64)), NUMBERS[cls]))


def _squared(context: Context, value: Value, /) -> Value:
    cls = _result_class(context, np.square, value)
    return Scalar(cls, call("multiply", *[typed(value, NUMBERS[cls])] * 2))


def numpy_round(context: Context, value: Value, /, decimals: Value = 0) -> Value:
    if type(value) is not Scalar or decimals is None or value.expr.type == BOOL:
        raise Decline("`round` with these arguments")
    return numbers.rounded(context, value, decimals, as_numpy=True)


def to_float(context: Context, value: Value, /) -> Value:
    if value.cls is str:
        return text.parsed(context, value, float)
    _result_class(context, float, value)
    return Scalar(float, cast(value.expr, FLOAT64))


def to_int(context: Context, value: Value, /) -> Value:
    if value.cls is str:
        return text.parsed(context, value, int)
    _result_class(context, int, value)
    return numbers.to_integer(context, value)


def _converted(cls: type, context: Context, value: Value, /) -> Value:
    """`np.float64(value)` and its like."""
    engine = NUMBERS[_result_class(context, cls, value)]
    if engine.kind in "iu" and numbers.is_float(value):
        whole = numbers.to_integer(context, value)
        context.doubts_if(
            numbers.outside(whole, *bounds(engine)), f"`{cls.__name__}` of a float out of range"
        )
        value = whole
    return _as_numpy(context, cls, value)


def is_whole(context: Context, value: Scalar) -> Value:
    if not numbers.is_float(value):
        return True
    has_fraction = call("not_equal", call("floor", value.expr), value.expr)
    return flag(both(call("is_finite", value.expr), opposite(has_fraction)))


_partial = functools.partial
FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **{
        getattr(math, name): _partial(_real, getattr(math, name), _ARCS.get(name, name))
        for name in (*_REAL, *_ARCS)
    },
    **{
        getattr(np, name): _partial(_real, getattr(np, name), name)
        for name in (*_REAL, *_ARCS.values(), "log")
    },
    **{function: _partial(_operated, function) for function in (*_OPERATORS, np.minimum, np.maximum)},
    **{function: _partial(_size, function) for function in (math.fabs, np.fabs, np.abs)},
    **{cls: _partial(_converted, cls) for cls in NUMBERS if numbers.is_numpy(cls)},
    np.deg2rad: _partial(_in_units, np.deg2rad, _ANGLES["radians"]),
    np.rad2deg: _partial(_in_units, np.rad2deg, _ANGLES["degrees"]),
    np.rint: _partial(_whole, np.rint),
    np.round: numpy_round,
    np.around: numpy_round,
    np.clip: _clipped,
    np.sign: _sign,
    np.square: _squared,
    math.log: _logarithm,
    math.pow: _power,
    float: to_float,
    int: to_int,
}
for _module in (math, np):
    for _name in ("floor", "ceil", "trunc"):
        FUNCTIONS[getattr(_module, _name)] = _partial(_whole, getattr(_module, _name))
    for _name, _test in _TESTS.items():
        FUNCTIONS[getattr(_module, _name)] = _partial(_tested, getattr(_module, _name), _test)
    for _name, _factor in _ANGLES.items():
        FUNCTIONS[getattr(_module, _name)] = _partial(_in_units, getattr(_module, _name), _factor)
