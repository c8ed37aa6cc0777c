"""The methods of `str`, its subscripts, and numbers read from it."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable

import numpy as np

from nock._compute import characters
from nock._compute.exprs import FALSE, TRUE, cast
from nock._decline import Decline
from nock._model import dtypes
from nock._model.dtypes import FLOAT64, INT64, STRING
from nock._native import Expr, call, literal
from nock._udf import numbers
from nock._udf.constants import fold, sample
from nock._udf.context import Context, Raises
from nock._udf.paths import any_of, choose, opposite
from nock._udf.values import (
    Items,
    Scalar,
    Symbolic,
    Value,
    class_of,
    describe,
    expr_of,
    flag,
    specimen,
    tuple_of,
)

LONGEST = 2**31 - 1
_LONGEST_REPEAT = 10_000
_EMPTY = literal(STRING, "")
_ZERO = literal(INT64, 0)


def plain(value: Value) -> Value:
    """NumPy's strings compare, hash and concatenate as Python's do."""
    return str.__str__(value) if type(value) is np.str_ else value


def constant_text(value: Value) -> Expr:
    if type(value) is not str:
        raise Decline("an argument that must be a constant string")
    return expr_of(value)


def constant_count(value: Value) -> Expr:
    """None is a null."""
    if value is not None and (isinstance(value, Symbolic) or not abs(value) <= LONGEST):
        raise Decline("an argument that must be a small constant integer")
    return literal(INT64, None if value is None else int(value))


def only_here(context: Context, expr: Expr) -> Expr:
    """Null in the rows that do not get here, for a function that might fail or be slow in them."""
    reached = context.reached()
    return expr if reached is TRUE else call("if_else", reached, expr, literal(expr.type, None))


def length(value: Value) -> Value:
    if type(value) is not Scalar:
        return len(value)
    return Scalar(int, call("length" if value.cls is str else "list_length", value.expr), (0, LONGEST))


def is_empty(text: Expr) -> Expr:
    return call("equal", text, _EMPTY)


def sliced(context: Context, text: Value, start: Value, stop: Value, step: Value = None) -> Scalar:
    if not any(isinstance(bound, Symbolic) for bound in (start, stop, step)):
        fold(context, operator.getitem, "", slice(start, stop, step))
        return Scalar(str, call("slice", expr_of(text), *map(constant_count, (start, stop, step))))
    if not all(bound is None or numbers.is_integer(bound) for bound in (start, stop)):
        sample(context, operator.getitem, "", slice(specimen(start), specimen(stop)))
    if step is not None:
        raise Decline("a slice with a step, whose bounds differ between rows")
    first = _from_front(context, text, 0 if start is None else start)
    last = _from_front(context, text, LONGEST if stop is None else stop)
    count = call("maximum", call("subtract", last, first), _ZERO)
    return Scalar(str, call("substring", expr_of(text), call("add", first, literal(INT64, 1)), count))


def _from_front(context: Context, text: Value, bound: Value) -> Expr:
    """A slice's bound, where a negative one counts from the end."""
    place = numbers.to_integer(context, bound).expr if type(bound) is Scalar else constant_count(bound)
    from_end = call("maximum", call("add", place, expr_of(length(text))), _ZERO)
    return context.kept(
        choose(numbers.is_below(bound, 0), from_end, call("minimum", place, literal(INT64, LONGEST)))
    )


def character(context: Context, text: Value, place: Value) -> Value:
    if not numbers.is_integer(place):
        sample(context, operator.getitem, "", place)
        raise Decline(f"a subscript that is {describe(place)}")
    if type(place) is Scalar:
        place = numbers.to_integer(context, place)
        after = context.merge(
            numbers.equals(place, -1), LONGEST, numbers.arithmetic(context, operator.add, place, 1)
        )
    else:
        after = int(place) + 1 or None
    found = sliced(context, text, place, after)
    context.raises_if(is_empty(found.expr), IndexError)
    return found


def code_point(context: Context, text: Scalar, /) -> Value:
    """`ord`."""
    sample(context, ord, text)
    context.raises_if(opposite(numbers.equals(length(text), 1)), TypeError)
    return Scalar(int, cast(call("code_point", text.expr), INT64), (0, sys.maxunicode))


def has_part(text: Value, part: Value) -> Expr:
    if class_of(part) is not str:
        raise Decline(f"a search for {describe(part)}") if isinstance(part, str) else Raises(TypeError)
    if type(part) is str:
        return call("contains", expr_of(text), expr_of(part)) if part else TRUE
    return call("greater_equal", call("find_text", expr_of(text), part.expr), _ZERO)


def repeated(context: Context, text: Value, count: Value) -> Value:
    is_long = numbers.outside(count, -(2**63), _LONGEST_REPEAT)
    context.doubts_if(is_long, f"more than {_LONGEST_REPEAT} repeats of a string")
    times = numbers.typed(context.merge(is_long, class_of(count)(0), count), INT64)
    return Scalar(str, call("repeat", expr_of(text), only_here(context, times)))


def parsed(context: Context, text: Scalar, cls: type) -> Scalar:
    """`int` or `float` of it."""
    engine = INT64 if cls is int else FLOAT64
    at_once = call("parse_number", text.expr, type=engine)
    unread = call("if_else", call("is_null", at_once), text.expr, literal(STRING, None))
    rest = call("translate", unread, characters.python_table("numerals"))
    number = context.kept(call("coalesce", at_once, call("parse_number", rest, type=engine)))
    if cls is int:
        size = call("abs", call("parse_number", rest, type=FLOAT64))
        is_long = call("greater", call("length", rest), literal(INT64, 18))
        is_big = call("is_true", call("and", is_long, call("greater", size, literal(FLOAT64, 9e18))))
        context.doubts_if(is_big, numbers.BIG)
    context.raises_if(call("is_null", number), ValueError)
    return Scalar(cls, number)


# The methods. Python has already checked the classes of their arguments.


def _recased(name: str, context: Context, text: Value) -> Value:
    return Scalar(str, characters.recased(text.expr, name, False))


def _tested(name: str, context: Context, text: Value) -> Value:
    return Scalar(bool, characters.tested(text.expr, name, False))


def _stripped(functions: tuple[str, ...], context: Context, text: Value, chars: Value = None, /) -> Value:
    expr, removed = expr_of(text), constant_text(characters.WHITESPACE if chars is None else chars)
    for function in functions:
        expr = call(function, expr, removed)
    return Scalar(str, expr)


def _has_affix(is_prefix: bool, context: Context, text: Value, affix: Value, /) -> Value:
    if class_of(affix) is tuple:
        each = affix.values if type(affix) is Items else affix
        return flag(any_of(expr_of(_has_affix(is_prefix, context, text, one)) for one in each))
    if class_of(affix) is not str:
        raise Decline("a prefix or a suffix that is no string")
    if type(affix) is str:
        test = call("starts_with" if is_prefix else "ends_with", expr_of(text), expr_of(affix))
        return flag(test if affix else TRUE)
    start = 0 if is_prefix else numbers.arithmetic(context, operator.sub, length(text), length(affix))
    part = sliced(context, text, start, length(affix) if is_prefix else None)
    return Scalar(bool, call("equal", part.expr, affix.expr))


def _without_affix(is_prefix: bool, context: Context, text: Value, affix: Value, /) -> Value:
    if is_prefix:
        rest = sliced(context, text, length(affix), None)
    elif type(affix) is str:
        rest = sliced(context, text, None, -len(affix) or None)
    else:
        rest = sliced(
            context, text, None, numbers.arithmetic(context, operator.sub, length(text), length(affix))
        )
    return context.merge(expr_of(_has_affix(is_prefix, context, text, affix)), rest, text)


def _place(
    function: str,
    must_find: bool,
    context: Context,
    text: Value,
    part: Value,
    start: Value = None,
    stop: Value = None,
    /,
) -> Value:
    if type(part) is Scalar and function == "find" and start is None and stop is None:
        expr = call("find_text", expr_of(text), part.expr)
    else:
        expr = call(function, expr_of(text), constant_text(part), constant_count(start), constant_count(stop))
    place = Scalar(int, expr, (-1, LONGEST))
    context.raises_if(numbers.is_below(place, 0) if must_find else FALSE, ValueError)
    return place


def _counted(context: Context, text: Value, part: Value, /) -> Value:
    if type(part) is str and not part:
        return numbers.arithmetic(context, operator.add, length(text), 1)
    return Scalar(int, call("count_parts", expr_of(text), constant_text(part)), (0, LONGEST))


def _replaced(context: Context, text: Value, old: Value, new: Value, /, count: Value = -1) -> Value:
    if type(old) is str and not old:
        raise Decline("`replace` of the empty string")
    if Scalar in (type(old), type(new)) and type(count) is int and count < 0:
        context.doubts_if(
            is_empty(old.expr) if type(old) is Scalar else FALSE, "`replace` of the empty string"
        )
        return Scalar(str, call("replace_parts", *map(expr_of, (text, old, new))))
    return Scalar(
        str, call("replace", expr_of(text), constant_text(old), constant_text(new), constant_count(count))
    )


def _split(function: str, context: Context, text: Value, /, sep: Value = None, maxsplit: Value = -1) -> Value:
    options = constant_text("" if sep is None else sep), constant_count(maxsplit)
    return Scalar(list, call(function, expr_of(text), *options, type=dtypes.python_list()))


def _partitioned(function: str, context: Context, text: Value, sep: Value, /) -> Value:
    parts = call(function, expr_of(text), constant_text(sep), type=dtypes.python_list())
    return tuple_of(Scalar(str, call("list_item", parts, literal(INT64, place))) for place in range(3))


def _padded(function: str, context: Context, text: Value, width: Value, fill: Value = " ", /) -> Value:
    filler = constant_text("0" if function == "pad_number" else fill)
    return Scalar(str, call(function, expr_of(text), constant_count(width), filler))


def _translated(context: Context, text: Value, table: Value, /) -> Value:
    if type(table) is not dict or not all(type(code) is int and 0 <= code < 0xD800 for code in table):
        raise Decline("`translate` with this table")
    replacements = {chr(code): fold(context, str.translate, chr(code), table) for code in table}
    if any(len(new) > 1000 for new in replacements.values()):
        raise Decline("`translate` with this table")
    return Scalar(str, call("translate", expr_of(text), characters.mapping(replacements)))


_CASES = ("lower", "upper", "title", "capitalize", "swapcase", "casefold")
_TESTS = ("alnum", "alpha", "ascii", "decimal", "digit", "lower", "numeric", "space", "title", "upper")
_partial = functools.partial
METHODS: dict[str, Callable[..., Value]] = {
    **{name: _partial(_recased, name) for name in _CASES},
    **{f"is{name}": _partial(_tested, f"is{name}") for name in _TESTS},
    "strip": _partial(_stripped, ("strip_left", "strip_right")),
    "lstrip": _partial(_stripped, ("strip_left",)),
    "rstrip": _partial(_stripped, ("strip_right",)),
    "startswith": _partial(_has_affix, True),
    "endswith": _partial(_has_affix, False),
    "removeprefix": _partial(_without_affix, True),
    "removesuffix": _partial(_without_affix, False),
    "find": _partial(_place, "find", False),
    "rfind": _partial(_place, "find_last", False),
    "index": _partial(_place, "find", True),
    "rindex": _partial(_place, "find_last", True),
    "count": _counted,
    "replace": _replaced,
    "split": _partial(_split, "split"),
    "rsplit": _partial(_split, "split_right"),
    "partition": _partial(_partitioned, "partition"),
    "rpartition": _partial(_partitioned, "partition_right"),
    "ljust": _partial(_padded, "pad_right"),
    "rjust": _partial(_padded, "pad_left"),
    "center": _partial(_padded, "pad_both"),
    "zfill": _partial(_padded, "pad_number"),
    "translate": _translated,
}


def called(context: Context, name: str, text: Value, /, *args: Value, **kwargs: Value) -> Value:
    """A method, where the string or an argument differs between rows."""
    sample(context, getattr(str, name.replace("index", "find")), text, *args, **kwargs)
    return METHODS[name](context, text, *map(plain, args), **kwargs)
