"""Attributes and methods: of scalars, of collections, and of the plain objects that a function refers to."""

from __future__ import annotations

import collections
import functools
import inspect
import re
import types
from typing import Any

from nock._compute.exprs import TRUE
from nock._decline import Decline
from nock._native import call
from nock._udf import containers, formats, library, mathematics, numbers, prelude, regex, text, times
from nock._udf.constants import COLLECTIONS, FORGIVING_MAPPINGS, MAPPINGS, fold, is_plain, require_constants
from nock._udf.context import Context, Raises
from nock._udf.values import (
    TIMES,
    Each,
    Items,
    Model,
    Once,
    Reference,
    Scalar,
    Symbolic,
    Table,
    Unroll,
    Value,
    View,
    always,
    class_of,
    describe,
    method,
    tuple_of,
)

_READERS = frozenset({"get", "keys", "values", "items", "index", "count", "copy"})
_VIEWS = {name: type(getattr({}, name)()) for name in ("keys", "values", "items")}
_IMPURE = frozenset({"now", "utcnow", "today", "dump", "tofile"})
_FIELDS = (types.MemberDescriptorType, type(collections.namedtuple("Pair", "first").first))  # type: ignore[attr-defined]
_ABSENT: Any = object()


def attribute(context: Context, value: Value, name: str) -> Value:
    if isinstance(value, Model):
        return value.attribute(context, name)
    cls = class_of(value)
    if cls is types.ModuleType:
        if name not in vars(value):
            raise Decline(f"`{value.__name__}.{name}`")
        return vars(value)[name]
    is_data = type(value) in (Scalar, Items, Reference) or cls in COLLECTIONS or is_plain(context, value)
    if cls is type or not (is_data or cls in FORGIVING_MAPPINGS):
        return _of_object(context, value, name)
    if not hasattr(cls, name):
        raise Raises(AttributeError)
    if name.startswith("_") or name in _IMPURE:
        raise Decline(f"`.{name}` of {describe(value)}")
    if type(value) is Scalar and times.is_time(value):
        return times.attribute(context, value, name)
    if callable(getattr(cls, name)):
        return method(method_called, value, name)
    if isinstance(value, Symbolic) or cls in FORGIVING_MAPPINGS:
        raise Decline(f"`.{name}` of {describe(value)}")
    return fold(context, getattr, value, name)


def _of_object(context: Context, value: Value, name: str) -> Value:
    """Of a class or an instance that keeps its attributes in the usual way."""
    cls, is_class = type(value), isinstance(value, type)
    reader = type if is_class else tuple if isinstance(value, tuple) else object
    is_usual = cls is types.SimpleNamespace or cls.__getattribute__ is reader.__getattribute__
    if isinstance(value, Symbolic) or not is_usual or (not is_class and library.is_numpy_or_pandas(cls)):
        raise Decline(f"`.{name}` of {describe(value)}")
    found = inspect.getattr_static(value, name, _ABSENT)
    is_own = not is_class and found is not inspect.getattr_static(cls, name, _ABSENT)
    if found is not _ABSENT and (is_own or not hasattr(type(found), "__get__")):
        return found
    if type(found) in (staticmethod, classmethod, types.FunctionType, types.MethodDescriptorType):
        return getattr(value, name)
    if not is_class and type(found) in _FIELDS and hasattr(value, name):
        return getattr(value, name)
    if not is_class and type(found) is property:
        return context.call(found.fget, value)
    raise Decline(f"`.{name}` of {value.__name__ if is_class else describe(value)}")


def method_called(context: Context, owner: Value, name: str, /, *args: Value, **kwargs: Value) -> Value:
    """`owner` is data whose class has that method."""
    cls = class_of(owner)
    if cls is str and name == "format" and type(owner) is str:
        return formats.filled(context, owner, *args, **kwargs)
    if cls is str and name == "join" and len(args) == 1 and not kwargs:
        return context.each(_joined, owner, *args)
    if type(owner) is Reference and name in ("append", "extend") and len(args) == 1 and not kwargs:
        extend(
            context, owner, [(TRUE, args[0])] if name == "append" else containers.entries(context, args[0])
        )
        return None
    if type(owner) is Reference and cls is dict and name in _VIEWS and not args and not kwargs:
        return View(_VIEWS[name], lambda: _of_mapping(context, context.view(owner), name))
    if cls in (*MAPPINGS, *FORGIVING_MAPPINGS) and name in _READERS and not kwargs:
        return _of_mapping(context, context.view(owner), name, *args)
    if (cls in COLLECTIONS or cls in FORGIVING_MAPPINGS) and name not in _READERS:
        raise Decline(f"`.{name}` of {describe(owner)}" + (" from outside" * (type(owner) is not Reference)))
    if cls is str:
        args = tuple(map(context.spelled_out, args))
    return library.each_argument(context, functools.partial(_of_scalar, name), (owner, *args), kwargs)


def extend(context: Context, owner: Reference, entries: Any) -> None:
    if containers.holds_each(context, owner):
        raise Unroll
    context.write(owner, Items(list, (*context.heap[owner].entries, *entries)))


def _joined(context: Context, separator: Value, items: Value) -> Value:
    if type(items) is Scalar and items.cls is list:
        return Scalar(str, call("list_join", items.expr, text.constant_text(separator)))
    found = containers.looped_over(context, items)
    if isinstance(found, Each):
        if type(separator) is not str:
            raise Unroll
        return _joined(context, separator, found.listed())
    listed = Items(list, found)
    if listed.is_fixed and all(class_of(item) is str for item in listed.values):
        return formats.concatenated(
            context, *[part for item in listed.values for part in (separator, item)][1:]
        )
    return context.call(prelude.join, separator, context.new(list, listed))


def _of_mapping(context: Context, mapping: Value, name: str, *args: Value) -> Value:
    if name == "get" and 1 <= len(args) <= 2:
        default = args[1] if len(args) == 2 else None
        return context.each(containers.looked_up, mapping, args[0], lambda: default)
    if args or name in ("get", "index", "count"):
        raise Raises(TypeError)
    contents = mapping.contents if type(mapping) is Table else mapping
    if name == "copy" and class_of(mapping) is dict:
        return context.new(dict, Table(dict(contents)))
    if name == "keys" or (name != "copy" and type(mapping) is not Table):
        return getattr(dict(contents), name)()
    if name == "copy":
        raise Decline(f"`.copy` of {describe(mapping)}")
    return Once(lambda: always(contents.values() if name == "values" else map(tuple_of, contents.items())))


def _of_scalar(name: str, context: Context, owner: Value, /, *args: Value, **kwargs: Value) -> Value:
    owner, *views = map(context.view, (owner, *args))
    cls = class_of(owner)
    if not any(isinstance(value, Symbolic) for value in (owner, *views, *kwargs.values())):
        require_constants(context, owner)
        return fold(context, getattr(owner, name), *views, **kwargs)
    if cls is str and name in text.METHODS:
        return text.called(context, name, owner, *views, **kwargs)
    if cls is re.Pattern and name in regex.METHODS:
        return regex.called(context, name, owner, *views, **kwargs)
    if type(owner) is Scalar and numbers.is_number(owner):
        if name == "round":
            return mathematics.numpy_round(context, owner, *views, **kwargs)
        if name in ("item", "is_integer") and not views and not kwargs:
            return (numbers.to_python if name == "item" else mathematics.is_whole)(context, owner)
    raise Decline(f"`.{name}` of {describe(owner)}")


def is_bound_to_data(function: Any) -> bool:
    """Whether it is a built-in method, such as `rates.get`, of a constant."""
    owner = function.__self__
    return type(owner) in (*COLLECTIONS, *FORGIVING_MAPPINGS, str, re.Pattern, *TIMES)
