"""Tuples, lists, dicts and sets: loops over them, `in`, subscripts and look-ups."""

from __future__ import annotations

import collections
import functools
import math
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock import _ranks
from nock._compute import tables
from nock._compute.exprs import FALSE, TRUE, cast
from nock._compute.operands import as_stored, require_encodable
from nock._decline import Decline
from nock._model.dtypes import INT64
from nock._native import Expr, call, literal
from nock._udf import numbers, text
from nock._udf.constants import COLLECTIONS, FORGIVING_MAPPINGS, MAPPINGS, SETS, fold, is_plain, sample
from nock._udf.context import MAX_CASES, Context, Raises, kind_of
from nock._udf.operators import same, then_also
from nock._udf.paths import any_of, both, either, opposite
from nock._udf.values import (
    Choice,
    Each,
    Guarded,
    Items,
    Model,
    Once,
    Reference,
    Scalar,
    Symbolic,
    Table,
    Unroll,
    Value,
    always,
    class_of,
    describe,
    expr_of,
    flag,
    span_of,
    tuple_of,
    type_of,
)

MAX_ITEMS = 1000  # of a loop
MAX_PIECES = 16
_FEW_KEYS = 3  # which are compared in turn, with no table
_USED: Any = object()


class Slice(Symbolic):
    __slots__ = ("bounds",)
    cls = slice

    def __init__(self, *bounds: Value) -> None:
        self.bounds = bounds


def _is_collection(value: Value) -> bool:
    """A real one, whose items may be anything."""
    return type(value) in COLLECTIONS or is_named_tuple(value)


def is_named_tuple(value: Value) -> bool:
    cls = type(value)
    uses_own = any(name in vars(base) for base in cls.__mro__[:-2] for name in ("__iter__", "__getitem__"))
    return isinstance(value, tuple) and hasattr(cls, "_fields") and not uses_own


def looped_over(context: Context, value: Value) -> Guarded | Each:
    """What a loop over it meets, for one that may be the engine's."""
    if not context.looped:
        return entries(context, value)
    if type(value) is Choice:
        value = context.each(_iterable, value)
    if type(value) is Once:
        return _produced(context, value)
    if holds_each(context, value):
        each: Each = context.read(value)
        return each
    return (
        Each.of(value.expr)
        if type(value) is Scalar and value.cls in context.looped
        else entries(context, value)
    )


def holds_each(context: Context, value: Value) -> bool:
    return type(value) is Reference and type(context.heap[value]) is Each


def _iterable(context: Context, value: Value) -> Value:
    if value is None or numbers.is_number(value) or value is pd.NA:
        raise Raises(TypeError)
    return value


def _produced(context: Context, iterator: Once) -> Guarded | Each:
    if iterator in context.heap:
        raise Decline("a second use of an iterator")
    context.write(iterator, _USED)
    return iterator.produce()


def entries(context: Context, value: Value) -> Guarded:
    """Its items, one by one."""
    if type(value) is Choice:
        found: list[tuple[Expr, Value]] = []

        def collect(context: Context, option: Value) -> None:
            here = context.reached()
            found.extend((both(here, guard), item) for guard, item in entries(context, option))

        context.each(collect, value)
        return found
    value = context.view(value)
    if type(value) is Items:
        return value.entries
    if type(value) is Table:
        return always(value.contents)
    if isinstance(value, Model):
        return value.entries(context)
    if type(value) is Once:
        produced = _produced(context, value)
        if isinstance(produced, Each):
            raise Unroll
        return produced
    if _is_collection(value) or type(value) in (str, range):
        if len(value[: MAX_ITEMS + 1] if type(value) is range else value) > MAX_ITEMS:
            raise Decline(f"a loop over more than {MAX_ITEMS} items")
        return always(value)
    if type(value) is Scalar and value.cls is list:
        return _pieces(context, value)
    sample(context, iter, value)
    is_text = class_of(value) is str
    raise Decline(
        "such a loop over the characters of a string" if is_text else f"a loop over {describe(value)}"
    )


def _pieces(context: Context, pieces: Scalar) -> Guarded:
    """The first strings of a list such as `split` gives."""
    count = text.length(pieces)
    context.doubts_if(
        numbers.outside(count, 0, MAX_PIECES), f"such a loop over more than {MAX_PIECES} pieces of a string"
    )
    items = (call("list_item", pieces.expr, literal(INT64, at)) for at in range(MAX_PIECES))
    return [(numbers.outside(count, 0, at), Scalar(str, item)) for at, item in enumerate(items)]


def fixed(context: Context, value: Value) -> list[Value]:
    """Its items, of which every row has the same number."""
    return Items(list, entries(context, value)).values


def unpacked(context: Context, value: Value, count: int) -> Value:
    """A tuple of that many items."""
    if type(value) is Scalar and value.cls is list:
        context.raises_if(opposite(numbers.equals(text.length(value), count)), ValueError)
        return tuple_of(Scalar(str, call("list_item", value.expr, literal(INT64, at))) for at in range(count))
    items = fixed(context, value)
    if len(items) != count:
        raise Raises(ValueError)
    return tuple_of(items)


def length(context: Context, value: Value, /) -> Value:
    value = context.view(value)
    if _is_collection(value) or type(value) is Table:
        return len(value.contents if type(value) is Table else value)
    if not isinstance(value, Symbolic):
        return fold(context, len, value)
    if type(value) is Items:
        present = (context.merge(guard, 1, 0) for guard, _ in value.entries)
        return functools.reduce(functools.partial(_added, context), present, 0)
    sample(context, len, value)
    return text.length(value)


def _added(context: Context, a: Value, b: Value) -> Value:
    is_constant = type(a) is type(b) is int
    return a + b if is_constant else context.each(numbers.arithmetic, operator.add, a, b)


# Searching.


def _members(context: Context, value: Value, keys: Sequence[Any]) -> dict[Any, int] | None:
    """The keys that a string or a number can equal, as the engine holds them, and the first place of each.
    None if it takes Python's own comparison to tell."""
    if (
        type(value) is not Scalar
        or not (value.cls is str or numbers.is_number(value))
        or value.cls is np.float32
    ):
        return None
    if not {str, np.str_, type(None), *numbers.NUMBERS}.issuperset(map(type, keys)):
        return None
    members: dict[Any, int] = {}
    is_float, is_text = numbers.is_float(value), value.cls is str
    low, high = (0, 0) if is_float or is_text else span_of(value)
    for place, key in enumerate(map(text.plain, keys)):
        if key is None or (type(key) is str) != is_text:
            continue
        if is_text:
            members.setdefault(key, place)
        elif key != key:
            context.doubts_if(numbers.float_test("is_nan", value), "a search for NaN, which goes by identity")
        elif type(key) is np.float32 or (numbers.is_float(key) != is_float and _is_inexact(key)):
            return None
        elif is_float:
            members.setdefault(float(key), place)
        elif (
            (not numbers.is_float(key) or math.isfinite(key)) and low <= int(key) <= high and key == int(key)
        ):
            members.setdefault(int(key), place)
    if is_text:
        require_encodable("".join(members))
    return members


def _is_inexact(key: Any) -> bool:
    """Whether integers and floats may differ on it."""
    return (not numbers.is_float(key) or math.isfinite(key)) and abs(int(key)) >= numbers.EXACT


def _searched(value: Value) -> Expr:
    return cast(value.expr, INT64) if value.expr.type.kind == "b" else value.expr


def _require_hashable(context: Context, value: Value) -> None:
    if class_of(value) in (list, dict, set):
        raise Raises(TypeError)
    if type(value) is not Items:
        sample(context, hash, value)
    for item in value.values if type(value) is Items else ():
        context.each(_require_hashable, item)


def contains(context: Context, container: Value, item: Value) -> Value:
    container, item = context.view(container), context.view(item)
    if type(container) is Scalar or type(item) is Scalar:
        container, item = text.plain(container), text.plain(item)
    if isinstance(container, Model):
        return container.operate(context, operator.contains, container, item)
    if class_of(container) in (*MAPPINGS, *FORGIVING_MAPPINGS):
        container = (container.contents if type(container) is Table else container).keys()
    if (
        not isinstance(container, Symbolic)
        and not isinstance(item, Symbolic)
        and is_plain(context, container)
    ):
        return fold(context, operator.contains, container, item)
    if class_of(container) is str:
        return flag(text.has_part(container, item))
    if type(container) is Scalar and container.cls is list and type(item) is str:
        return flag(call("list_has", container.expr, expr_of(item)))
    if type(container) is range and class_of(item) is int and container.step == 1:
        return flag(
            opposite(numbers.outside(item, container.start, container.stop - 1)) if container else FALSE
        )
    is_hashed = type(container) in SETS
    if is_hashed:
        _require_hashable(context, item)
    members = _members(context, item, _ranks.listed(container)) if _is_collection(container) else None
    if members is not None:
        expr = _searched(item)
        return flag(call("is_in", expr, *(literal(expr.type, one) for one in members)) if members else FALSE)
    found = FALSE
    for guard, member in entries(context, _ranks.listed(container) if is_hashed else container):
        test = functools.partial(same, context, member, item, is_hashed)
        found = context.kept(either(found, then_also(context, both(opposite(found), guard), test)))
    return flag(found)


def looked_up(context: Context, mapping: Value, key: Value, otherwise: Callable[[], Value]) -> Value:
    """The value of a key in a dict, or what `otherwise` gives where there is none."""
    contents = mapping.contents if type(mapping) is Table else mapping
    keys, values = list(contents), list(contents.values())
    _require_hashable(context, key)
    if not is_plain(context, keys):
        raise Decline("a dict whose keys are objects")
    if not isinstance(key, Symbolic):
        return contents[key] if key in contents else otherwise()
    members = _members(context, key, keys) if len(keys) > _FEW_KEYS else None
    if members:
        place = context.kept(tables.place_in(_searched(key), list(members)))
        found = functools.partial(_picked, context, place, [values[at] for at in members.values()])
        return context.branch(call("is_null", place), otherwise, found)
    if members is None and len(keys) > MAX_ITEMS:
        raise Decline(f"a look-up of {describe(key)} among more than {MAX_ITEMS} keys")
    tests = [same(context, key, one, True) for one in keys] if members is None else []
    ways = [(test, lambda value=value: value) for test, value in zip(tests, values, strict=False)]
    return context.cases([(opposite(any_of(tests)), otherwise), *ways])


def _picked(context: Context, place: Expr, values: Sequence[Value]) -> Value:
    """The value at each row's place."""
    places: dict[Hashable, list[int]] = {}
    for at, value in enumerate(values):
        places.setdefault(id(value) if isinstance(value, Symbolic) else kind_of(value), []).append(at)
    if len(places) > MAX_CASES:
        raise Decline(f"a choice among more than {MAX_CASES} objects")
    result = _USED
    for group in places.values():
        is_of_group = np.zeros(len(values), bool)
        is_of_group[group] = True
        padded = [value if own else values[group[0]] for value, own in zip(values, is_of_group, strict=True)]
        found = _of_one_kind(context, place, padded)
        result = (
            found if result is _USED else context.merge(tables.flag_at(place, is_of_group), found, result)
        )
    return result


def _of_one_kind(context: Context, place: Expr, values: Sequence[Value]) -> Value:
    first, engine = values[0], type_of(values[0])
    if all(value is first for value in values):
        return first
    if engine is None:
        return tuple_of(_picked(context, place, column) for column in zip(*values, strict=True))
    if engine.kind == "U":
        require_encodable("".join(values))
    stored = [int(as_stored(value, engine)) for value in values] if engine.kind in "MmD" else values
    expr = tables.stored_at(place, tables.stored_array(stored, engine), engine)
    found = Scalar(type(first), expr, (int(min(values)), int(max(values))) if engine.kind in "iu" else None)
    if len(values) <= MAX_CASES:
        found.case_count = len(values)
        found.cases = lambda: [
            (call("equal", place, literal(place.type, at)), one) for at, one in enumerate(values)
        ]
    return found


# Subscripts.


def throw(cls: type) -> Value:
    raise Raises(cls)


def _for_missing_key(cls: type) -> Value:
    if cls is collections.defaultdict:
        raise Decline("a key that a defaultdict lacks, and would gain")
    return 0


def subscript(context: Context, container: Value, key: Value) -> Value:
    if isinstance(container, Model):
        return container.item(context, key)
    container, key = context.view(container), context.view(key)
    cls = class_of(container)
    if cls in MAPPINGS:
        return looked_up(context, container, key, functools.partial(throw, KeyError))
    if cls in FORGIVING_MAPPINGS:
        return looked_up(context, container, key, functools.partial(_for_missing_key, cls))
    if class_of(key) is slice and (cls in (str, tuple, list) or is_named_tuple(container)):
        bounds = key.bounds if type(key) is Slice else (key.start, key.stop, key.step)
        return context.each(_sliced, container, *bounds)
    if cls is str and Scalar in (type(container), type(key)):
        return text.character(context, container, key)
    if cls not in (tuple, list) and not is_named_tuple(container):
        if isinstance(container, Symbolic) or isinstance(key, Symbolic):
            sample(context, operator.getitem, container, key)
            raise Decline(f"a subscript of {describe(container)}")
        return fold(context, operator.getitem, container, key)
    if not numbers.is_integer(key) or class_of(key) is np.bool_:
        raise (
            Raises(TypeError) if type(key) is Scalar or is_plain(context, key) else Decline("this subscript")
        )
    if type(container) is Scalar:
        return context.each(_piece, container, context.spelled_out(key))
    values = container.values if type(container) is Items else container
    context.raises_if(numbers.outside(key, -len(values), len(values) - 1) if values else TRUE, IndexError)
    if type(key) is not Scalar:
        return values[key]
    place = numbers.typed(key, INT64)
    if span_of(key)[0] < 0:
        place = call("modulo", place, literal(INT64, len(values)))
    return _picked(context, place, values)


def _piece(context: Context, pieces: Scalar, place: Value) -> Value:
    item = call("list_item", pieces.expr, text.constant_count(place))
    whole, *options = pieces.expr.arguments or (pieces.expr,)
    if pieces.expr.function != "split" or options[0] == expr_of("") or options[1] != expr_of(-1):
        context.raises_if(call("is_null", item), IndexError)
        return Scalar(str, item)
    # No list is made.
    separator, needed = options[0], int(place) if place >= 0 else -int(place) - 1
    if needed == 1:
        context.raises_if(opposite(call("contains", whole, separator)), IndexError)
    elif needed:
        context.raises_if(call("less", call("count_parts", whole, separator), expr_of(needed)), IndexError)
    return Scalar(str, call("split_part", whole, separator, expr_of(int(place) + int(place >= 0))))


def _sliced(context: Context, container: Value, *bounds: Value) -> Value:
    is_constant = not any(isinstance(bound, Symbolic) for bound in bounds)
    if class_of(container) is str and (type(container) is Scalar or not is_constant):
        return text.sliced(context, container, *bounds)
    start, stop, step = bounds
    if type(container) is Scalar and is_constant:
        fold(context, operator.getitem, [], slice(*bounds))
        if step is None or step == 1:
            ends = (
                text.constant_count(start or 0),
                text.constant_count(text.LONGEST if stop is None else stop),
            )
            return Scalar(list, call("list_slice", container.expr, *ends))
        if start is None and stop is None and step == -1:
            return Scalar(list, call("list_reverse", container.expr))
    if type(container) is Scalar or not is_constant:
        raise Decline("a slice of a list, where either differs between rows")
    if type(container) is str:
        return fold(context, operator.getitem, container, slice(*bounds))
    values = container.values if type(container) is Items else container
    kept = [values[at] for at in fold(context, operator.getitem, range(len(values)), slice(*bounds))]
    return context.new(list, Items(list, always(kept))) if class_of(container) is list else tuple_of(kept)
