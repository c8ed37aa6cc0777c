"""The functions of Python, NumPy and pandas that the compiler knows."""

from __future__ import annotations

import abc
import datetime
import decimal
import functools
import inspect
import math
import numbers as towers
import operator
import re
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from nock._compute.comparison import FUNCTIONS as COMPARISONS
from nock._decline import Decline
from nock._native import Gate
from nock._udf import containers, formats, mathematics, numbers, operators, prelude, regex, text
from nock._udf.constants import fold, is_plain, sample
from nock._udf.context import Context, Raises
from nock._udf.paths import opposite
from nock._udf.values import (
    Each,
    Items,
    Model,
    Once,
    Scalar,
    Symbolic,
    Table,
    Value,
    always,
    class_of,
    describe,
    flag,
    tuple_of,
)

ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "@": operator.matmul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
}


def original(function: Any) -> Any:
    """pandas' own function, for the gate that stands in for it."""
    return inspect.unwrap(function) if type(function) is Gate else function


def _is_missing(context: Context, value: Value, /) -> Value:
    if type(value) is not Scalar or value.cls is list:
        raise Decline(f"`isna` of {describe(value)}")
    return flag(numbers.float_test("is_nan", value))


def _is_present(context: Context, value: Value, /) -> Value:
    return flag(opposite(operators.truth(context, _is_missing(context, value))))


def _rounded(context: Context, /, number: Value, ndigits: Value = None) -> Value:
    def to_digits(context: Context, digits: Value) -> Value:
        if type(number) is not Scalar and not isinstance(digits, Symbolic):
            return fold(context, round, number, digits)
        if type(number) is not Scalar or not numbers.is_number(number):
            sample(context, round, number, digits)
            raise Decline("`round` with these arguments")
        return numbers.rounded(context, number, digits)

    return context.each(to_digits, context.spelled_out(ndigits))


def _class(context: Context, value: Value, /) -> Value:
    if class_of(value) is object and isinstance(value, Symbolic):
        raise Decline("the class of this object")
    return class_of(value)


def _is_instance(context: Context, value: Value, classes: Value, /) -> Value:
    if type(classes) in (tuple, types.UnionType):
        options = classes if type(classes) is tuple else classes.__args__
        return any(_is_instance(context, value, one) for one in options)
    is_standard = type(classes) is abc.ABCMeta and classes.__module__ in (towers.__name__, "collections.abc")
    if type(classes) is not type and not is_standard:
        raise Decline("`isinstance` with this class")
    return issubclass(_class(context, value), classes)


def _to_bool(context: Context, value: Value = False, /) -> Value:
    return flag(operators.truth(context, value))


def _to_tuple(context: Context, items: Value = (), /) -> Value:
    return tuple_of(containers.fixed(context, items))


def _to_list(context: Context, items: Value = (), /) -> Value:
    found = containers.looped_over(context, items)
    return context.new(list, found if isinstance(found, Each) else Items(list, found))


def _to_dict(context: Context, pairs: Value = (), /, **named: Value) -> Value:
    return context.new(dict, Table(dict_contents(context, pairs) | named))


def dict_contents(context: Context, pairs: Value) -> dict[Any, Value]:
    """Of a dict, or of a list of pairs."""
    pairs = context.view(pairs)
    if class_of(pairs) is dict:
        return dict(pairs.contents if type(pairs) is Table else pairs)
    listed = [containers.fixed(context, pair) for pair in containers.fixed(context, pairs)]
    if any(len(pair) != 2 for pair in listed):
        raise Raises(ValueError)
    return {constant_key(context, key): value for key, value in listed}


def constant_key(context: Context, key: Value) -> Any:
    if isinstance(key, Symbolic):
        raise Decline("a dict or a set whose keys differ between rows")
    fold(context, hash, key)
    return key


def _enumerated(context: Context, items: Value, /, start: Value = 0) -> Value:
    if type(start) is not int:
        raise Decline("`enumerate` from this start")
    return Once(lambda: always(map(tuple_of, enumerate(containers.fixed(context, items), start))))


def _zipped(context: Context, /, *columns: Value, strict: Value = False) -> Value:
    def produce() -> Any:
        lists = [containers.fixed(context, column) for column in columns]
        if strict is not False and len(set(map(len, lists))) > 1:
            raise Decline("a strict `zip` of different lengths")
        return always(map(tuple_of, zip(*lists, strict=False)))

    return Once(produce)


def _reversed(context: Context, items: Value, /) -> Value:
    if class_of(items) not in (list, tuple, range, str, dict, type({}.items()), type({}.keys())):
        raise Decline(f"`reversed` of {describe(items)}")
    if type(items) is Scalar:
        return context.call(iter, containers.subscript(context, items, slice(None, None, -1)))
    return Once(lambda: containers.entries(context, items)[::-1])


def _next(context: Context, items: Value, /, *default: Value) -> Value:
    if type(items) is not Once:
        raise Decline(f"`next` of {describe(items)}")
    return context.call(prelude.next_, items, *default)


def _inlined(function: Callable[..., Any]) -> Callable[..., Value]:
    return lambda context, /, *args, **kwargs: context.call(function, *args, **kwargs)


def _reducing(general: Callable[..., Any], of_each: Callable[..., Any]) -> Callable[..., Value]:
    """`of_each` is written so that its loop can be the engine's."""

    def reduced(context: Context, items: Value, /, *args: Value, **kwargs: Value) -> Value:
        found = containers.looped_over(context, items)
        return context.call(of_each if type(found) is Each else general, Once(lambda: found), *args, **kwargs)

    return reduced


def _operator(operation: Callable[..., Any]) -> Callable[..., Value]:
    return lambda context, a, b, /: operators.binary(context, operation, a, b)


def _extreme(beats: Callable[..., Any], general: Callable[..., Any]) -> Callable[..., Value]:
    def extreme(context: Context, /, *args: Value, **kwargs: Value) -> Value:
        if len(args) != 2 or kwargs:
            return context.call(general, *args, **kwargs)
        first, second = args
        return context.merge(
            operators.truth(context, operators.binary(context, beats, second, first)), second, first
        )

    return extreme


# These take any values, as they are.
_GENERAL: dict[Any, Callable[..., Value]] = {
    **{operation: _operator(operation) for operation in (*ARITHMETIC.values(), *COMPARISONS)},
    **{function: _inlined(getattr(prelude, f"{function.__name__}_")) for function in (map, filter, divmod)},
    any: _reducing(prelude.any_, prelude.any_of_each),
    all: _reducing(prelude.all_, prelude.all_of_each),
    sum: _reducing(prelude.sum_, prelude.sum_of_each),
    min: _extreme(operator.lt, prelude.min_),
    max: _extreme(operator.gt, prelude.max_),
    bool: _to_bool,
    abs: lambda context, value, /: operators.unary(context, operator.abs, value),
    pow: _operator(operator.pow),
    tuple: _to_tuple,
    iter: lambda context, items, /: Once(lambda: containers.looped_over(context, items)),
    format: formats.formatted,
    dict: _to_dict,
    enumerate: _enumerated,
    zip: _zipped,
    next: _next,
}
# These are called for each thing that an argument can be.
_OF_OPTIONS: dict[Any, Callable[..., Value]] = {
    len: containers.length,
    type: _class,
    isinstance: _is_instance,
    list: _to_list,
    reversed: _reversed,
}
# So are these, unless all arguments are constants: then the real function is.
_OF_SCALARS: dict[Any, Callable[..., Value]] = {
    **mathematics.FUNCTIONS,
    **{getattr(re, name): functools.partial(regex.function, name) for name in regex.METHODS},
    str: formats.to_text,
    repr: formats.to_repr,
    round: _rounded,
    ord: text.code_point,
    original(pd.isna): _is_missing,
    original(pd.notna): _is_present,
}
_OF_CONSTANTS = frozenset(
    {
        *(
            range,
            sorted,
            set,
            frozenset,
            chr,
            slice,
            str.maketrans,
            re.compile,
            re.escape,
            decimal.Decimal,
        ),
        *(datetime.date, datetime.datetime, datetime.timedelta, pd.Timestamp, pd.Timedelta),
        *(function for function in vars(math).values() if callable(function)),
    }
)
_KNOWN = {id(function): function for function in (*_GENERAL, *_OF_OPTIONS, *_OF_SCALARS, *_OF_CONSTANTS)}
_OWN_MEANING = (bool, isinstance, type, dict, *ARITHMETIC.values(), *COMPARISONS)


def is_known(function: Any) -> bool:
    return id(function) in _KNOWN


def called(context: Context, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    """A function that `is_known`."""
    has_model = any(isinstance(value, Model) for value in args)
    if has_model and function not in _OWN_MEANING:
        return on_model(context, function, *args, **kwargs)
    if function in _GENERAL:
        if function in (min, max, sum) and len(args) == 1 and not containers.holds_each(context, args[0]):
            items = context.view(args[0])
            if all(is_plain(context, value) for value in (items, *kwargs.values())):
                return fold(context, function, items, **kwargs)
        return _GENERAL[function](context, *args, **kwargs)
    return each_argument(context, functools.partial(_of_options, function), args, kwargs)


def on_model(context: Context, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    model: Model = next(value for value in args if isinstance(value, Model))
    return model.given_to(context, function, *args, **kwargs)


def each_argument(
    context: Context, function: Callable[..., Value], args: tuple[Value, ...], kwargs: dict[str, Value]
) -> Value:
    """`Context.each`, for a function that takes keywords too."""
    if not kwargs:
        return context.each(function, *args)

    def with_keywords(context: Context, *values: Value) -> Value:
        return function(context, *values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True)))

    return context.each(with_keywords, *args, *kwargs.values())


def _of_options(function: Any, context: Context, /, *args: Value, **kwargs: Value) -> Value:
    if function not in _OWN_MEANING and any(isinstance(value, Model) for value in args):
        return on_model(context, function, *args, **kwargs)
    if function in _OF_OPTIONS:
        return _OF_OPTIONS[function](context, *args, **kwargs)
    views = list(map(context.view, args))
    varying = [value for value in (*views, *kwargs.values()) if isinstance(value, Symbolic)]
    if not varying:
        if function is pd.Timestamp and any(
            isinstance(value, str) and not value[:4].isdigit() for value in (*views, kwargs.get("ts_input"))
        ):
            raise Decline("a Timestamp that may depend on the day when it is made")
        return fold(context, function, *views, **kwargs)
    if function not in _OF_SCALARS:
        raise Decline(f"`{function.__name__}` of a value that differs between rows")
    if any(type(value) is not Scalar for value in varying):
        raise Decline(f"`{function.__name__}` of {describe(varying[0])}")
    return _OF_SCALARS[function](context, *views, **kwargs)


def is_numpy_or_pandas(function: Any) -> bool:
    module = getattr(function, "__module__", None)
    return type(function) is np.ufunc or (
        type(module) is str and module.partition(".")[0] in ("numpy", "pandas")
    )
