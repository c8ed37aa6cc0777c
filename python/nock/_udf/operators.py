"""Python's operators, on any values. Each takes values that may be a `Choice`."""

from __future__ import annotations

import operator
import types

import pandas as pd

from nock._compute.comparison import FUNCTIONS
from nock._compute.exprs import FALSE, TRUE, cast
from nock._decline import Decline
from nock._model.dtypes import INT64
from nock._native import Expr, call
from nock._udf import formats, numbers, prelude, text, times
from nock._udf.constants import fold, sample
from nock._udf.context import Context
from nock._udf.numbers import Operation
from nock._udf.paths import any_of, both, opposite
from nock._udf.values import (
    Items,
    Model,
    Reference,
    Scalar,
    Symbolic,
    Table,
    Value,
    always,
    class_of,
    describe,
    expr_of,
    flag,
    tuple_of,
)

_EQUALITIES = (operator.eq, operator.ne)
_ALWAYS_TRUE = (types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.ModuleType)


def truth(context: Context, value: Value) -> Expr:
    if type(value) is Scalar and value.cls is bool:
        return value.expr
    return expr_of(context.each(_truth, value))


def _truth(context: Context, value: Value) -> Value:
    value = context.view(value)
    if type(value) is bool or type(value) in _ALWAYS_TRUE:
        return bool(value)
    if not isinstance(value, Symbolic):
        return fold(context, bool, value)
    if isinstance(value, Model):
        return value.truth()
    if type(value) is Items:
        return flag(any_of(guard for guard, _ in value.entries))
    if type(value) is Table:
        return bool(value.contents)
    if type(value) is not Scalar or value.expr.type.kind in "MD":
        return True
    if value.cls is str:
        return flag(opposite(text.is_empty(value.expr)))
    if not numbers.is_number(value):
        value = text.length(value) if value.cls is list else Scalar(int, cast(value.expr, INT64))
    return flag(opposite(numbers.equals(value, 0)))


def unary(context: Context, operation: Operation, value: Value) -> Value:
    return context.each(_unary, operation, value)


def _unary(context: Context, operation: Operation, value: Value) -> Value:
    if isinstance(value, Model):
        return value.operate(context, operation, value)
    if not isinstance(value, Symbolic):
        return fold(context, operation, value)
    if type(value) is Scalar and numbers.is_number(value):
        return numbers.unary(context, operation, value)
    sample(context, operation, value)
    if type(value) is Scalar and value.expr.type.kind == "m":
        ticks = numbers.unary(context, operation, Scalar(int, cast(value.expr, INT64)))
        return Scalar(value.cls, cast(ticks.expr, value.expr.type))
    raise Decline(f"`{operation.__name__}` of {describe(value)}")


def binary(context: Context, operation: Operation, a: Value, b: Value) -> Value:
    """Arithmetic, or a comparison."""
    if isinstance(a, Model) or isinstance(b, Model):
        return _binary(context, operation, a, b)
    return context.each(_binary, operation, a, b)


def _binary(context: Context, operation: Operation, a: Value, b: Value) -> Value:
    a, b = context.view(a), context.view(b)
    if not isinstance(a, Symbolic) and not isinstance(b, Symbolic):
        if operation in (operator.pow, operator.mul, operator.lshift):
            _require_modest(operation, a, b)
        result = fold(context, operation, a, b)
        return context.new(list, Items(list, always(result))) if type(result) is list else result
    for operand in (a, b):
        if isinstance(operand, Model):
            return operand.operate(context, operation, a, b)
    compares = operation in FUNCTIONS
    if class_of(a) is str or class_of(b) is str:
        a, b = text.plain(a), text.plain(b)
    if numbers.is_number(a) and numbers.is_number(b):
        return (numbers.compare if compares else numbers.arithmetic)(context, operation, a, b)
    if times.is_time(a) and times.is_time(b):
        return (times.compare if compares else times.arithmetic)(context, operation, a, b)
    classes = class_of(a), class_of(b)
    if classes == (str, str) and compares:
        return Scalar(bool, call(FUNCTIONS[operation], expr_of(a), expr_of(b)))
    if classes == (str, str) and operation is operator.add:
        return formats.concatenated(context, a, b)
    if operation is operator.mod and classes[0] is str:
        if type(a) is not str:
            raise Decline("a template that differs between rows")
        return formats.interpolated(context, a, b)
    if classes in ((tuple, tuple), (list, list)) and Scalar not in (type(a), type(b)):
        return _of_sequences(context, operation, a, b)
    return _of_unlike(context, operation, a, b)


def _require_modest(operation: Operation, a: Value, b: Value) -> None:
    """A branch that no row takes must not take all the time or the memory."""
    counts = (
        (b,)
        if operation is not operator.mul
        else ()
        if numbers.is_number(a) == numbers.is_number(b)
        else (a, b)
    )
    if type(a) is not float and any(type(count) is int and count > 10_000 for count in counts):
        raise Decline("a huge constant")


def _of_unlike(context: Context, operation: Operation, a: Value, b: Value) -> Value:
    found = sample(context, operation, a, b)
    if operation is operator.mul and type(found) is str:
        return text.repeated(context, *((a, b) if class_of(a) is str else (b, a)))
    if operation in (operator.and_, operator.or_) and {class_of(a), class_of(b)} == {bool, type(pd.NA)}:
        condition = (a if type(a) is Scalar else b).expr  # the other is NA
        return context.merge(condition, operation(True, pd.NA), operation(False, pd.NA))
    has_missing = any(operand is pd.NA or operand is pd.NaT for operand in (a, b))
    if (
        has_missing
        and operation not in (operator.pow, operator.and_, operator.or_)
        and pd.isna(found) is True
    ):
        return found
    if numbers.is_number(found) and (operation in _EQUALITIES or (has_missing and operation in FUNCTIONS)):
        is_simple = [value is None or class_of(value) is str or numbers.is_number(value) for value in (a, b)]
        if has_missing or all(is_simple) or a is None or b is None:
            return found
        if any(is_simple) and type(found) is bool and not any(map(numbers.is_number, (a, b))):
            return found
    raise Decline(f"`{operation.__name__}` of {describe(a)} and {describe(b)}")


def _of_sequences(context: Context, operation: Operation, a: Value, b: Value) -> Value:
    first, second = (value if type(value) is Items else Items(type(value), always(value)) for value in (a, b))
    if operation is operator.add:
        joined = Items(first.cls, first.entries + second.entries)
        return context.new(list, joined) if first.cls is list else tuple_of(joined.values)
    if operation in _EQUALITIES:
        equal = TRUE if len(first.values) == len(second.values) else FALSE
        for mine, theirs in zip(first.values, second.values, strict=False):
            equal = then_also(context, equal, lambda x=mine, y=theirs: same(context, x, y))
        return flag(equal if operation is operator.eq else opposite(equal))
    if operation in FUNCTIONS:
        return context.call(prelude.ordered, operation, a, b)
    return _of_unlike(context, operation, a, b)


def then_also(context: Context, first: Expr, second: Operation) -> Expr:
    """Both conditions. What the second can raise, it raises only where the first holds."""
    return expr_of(context.branch(first, lambda: flag(second()), lambda: False))


def identical(context: Context, a: Value, b: Value) -> Expr:
    return expr_of(context.each(_identical, a, b))


def _identical(context: Context, a: Value, b: Value) -> Value:
    if a is b or not {Scalar, Items} & {type(a), type(b)}:
        return a is b
    if class_of(a) is not class_of(b) or Reference in (type(a), type(b)):
        return False
    if numbers.NUMBERS.get(class_of(a)) is not None and expr_of(a).type.kind == "b":
        return flag(call("equal", expr_of(a), expr_of(b)))
    are_nan = both(numbers.float_test("is_nan", a), numbers.float_test("is_nan", b))
    may_be = any_of([are_nan, truth(context, binary(context, operator.eq, a, b))])
    context.doubts_if(may_be, f"`is` between {describe(a)} and an equal one")
    return False


def same(context: Context, a: Value, b: Value, is_hashed: bool = False) -> Expr:
    """Whether a collection takes one for the other: a dict or a set if `is_hashed`, else a list."""
    return expr_of(context.each(_same, a, b, is_hashed))


def _same(context: Context, a: Value, b: Value, is_hashed: bool) -> Value:
    if a is b:
        return True
    if is_hashed:
        if a is pd.NA or b is pd.NA or (class_of(a) is tuple) != (class_of(b) is tuple):
            return False
        if class_of(a) is tuple:
            first, second = (value.values if type(value) is Items else value for value in (a, b))
            pairs = zip(first, second, strict=False)
            differences = (opposite(same(context, *pair, is_hashed=True)) for pair in pairs)
            return len(first) == len(second) and flag(opposite(any_of(differences)))
        if numbers.is_number(a) and numbers.is_number(b):  # the hash is of the exact value
            a, b = (numbers.to_python(context, value) for value in (a, b))
    if Scalar in (type(a), type(b)) and class_of(a) is class_of(b):
        are_nan = both(numbers.float_test("is_nan", a), numbers.float_test("is_nan", b))
        context.doubts_if(are_nan, "a search for NaN, which goes by identity")
    return flag(truth(context, _binary(context, operator.eq, a, b)))
