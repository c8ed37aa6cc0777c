"""What each instruction does to the stack and the variables. `machine` decides which runs when."""

from __future__ import annotations

import operator
import sys
from types import CellType, CodeType
from typing import Any, NamedTuple

from nock._decline import Decline
from nock._udf import attributes, containers, formats, library, operators
from nock._udf.constants import fold
from nock._udf.context import Context, Raises
from nock._udf.paths import opposite
from nock._udf.values import (
    Choice,
    Each,
    Guarded,
    Items,
    Model,
    Reference,
    Symbolic,
    Table,
    Thrown,
    Unroll,
    Value,
    always,
    class_of,
    describe,
    flag,
    thrown,
    tuple_of,
)

UNBOUND: Any = object()
STALE: Any = object()  # what some lap of one of the engine's loops has assigned
NULL: Any = object()  # fills the one of a call's two slots that has no function
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_EQUIPMENT = {1: "defaults", 2: "keyword_defaults", 4: None, 8: "cells"}


class Function(Symbolic):
    """A Python function: a real one taken apart, or one that the compiled code makes."""

    __slots__ = ("cells", "code", "defaults", "keyword_defaults", "scopes")

    def __init__(self, code: CodeType, scopes: tuple[dict[str, Any], ...]) -> None:
        self.code = code
        self.scopes = scopes  # its globals and its builtins
        self.defaults: Value = ()
        self.keyword_defaults: Value = {}
        self.cells: Value = ()


class Cursor(NamedTuple):
    """A loop's place. Its entries were made from `sources`, which must keep their contents."""

    entries: Guarded | Each
    place: int
    sources: tuple[tuple[Symbolic, Value], ...]


class Steps:
    """The methods that `bytecode` names. Each takes the instruction's argument."""

    def __init__(self, context: Context, function: Function) -> None:
        self.context = context
        self.function = function
        self.stack: list[Value] = []
        self.variables: list[Value] = []
        self.keywords: tuple[str, ...] = ()
        self.yielded: list[tuple[Any, Value]] = []

    def _taken(self, count: int) -> list[Value]:
        start = len(self.stack) - count
        taken, self.stack[start:] = self.stack[start:], ()
        return taken

    def _each(self, function: Any, count: int, *more: Any) -> None:
        self.stack.append(self.context.each(function, *self._taken(count), *more))

    # The stack and the variables.

    def constant(self, value: Any) -> None:
        self.stack.append(value)

    def null(self, _: Any) -> None:
        self.stack.append(NULL)

    def pop(self, _: Any) -> None:
        self.stack.pop()

    def copy(self, depth: int) -> None:
        self.stack.append(self.stack[-depth])

    def swap(self, depth: int) -> None:
        self.stack[-1], self.stack[-depth] = self.stack[-depth], self.stack[-1]

    def _push_bound(self, value: Value) -> None:
        """This also drops the options that the branches taken since have ruled out."""
        if value is UNBOUND or value is STALE or type(value) is Choice:
            value = self.context.each(_bound, value)
        self.stack.append(value)

    def load(self, slot: int) -> None:
        self._push_bound(self.variables[slot])

    def store(self, slot: int) -> None:
        self.variables[slot] = self.stack.pop()

    def delete(self, slot: int) -> None:
        self.context.each(_bound, self.variables[slot])
        self.variables[slot] = UNBOUND

    def take(self, slot: int) -> None:
        self.stack.append(self.variables[slot])
        self.variables[slot] = UNBOUND

    def make_cell(self, slot: int) -> None:
        self.variables[slot] = self.context.new(CellType, self.variables[slot])

    def load_cell(self, slot: int) -> None:
        cell = self.variables[slot]
        try:
            value = self.context.read(cell) if type(cell) is Reference else cell.cell_contents
        except ValueError:
            value = UNBOUND
        if value is UNBOUND:
            raise Decline("a closure's variable that has no value")
        self._push_bound(value)

    def store_cell(self, slot: int) -> None:
        if type(self.variables[slot]) is not Reference:
            raise Decline("an assignment to a `nonlocal` variable")
        self.context.write(self.variables[slot], self.stack.pop())

    def load_global(self, name: str) -> None:
        for scope in self.function.scopes:
            if name in scope:
                self.stack.append(scope[name])
                return
        raise Raises(NameError)

    def import_(self, name: str) -> None:
        level, names = self._taken(2)
        if level or name not in sys.modules:
            raise Decline(f"the first import of `{name}`")
        self.stack.append(sys.modules[name if names else name.partition(".")[0]])

    # Operators.

    def attribute(self, name: str) -> None:
        self._each(attributes.attribute, 1, name)

    def subscript(self, _: Any) -> None:
        self._each(containers.subscript, 2)

    def binary(self, symbol: str) -> None:
        operation = library.ARITHMETIC[symbol.removesuffix("=")]
        a, b = self._taken(2)
        if symbol.endswith("="):
            self.stack.append(self.context.each(_in_place, operation, a, b))
        else:
            self.stack.append(operators.binary(self.context, operation, a, b))

    def compare(self, symbol: str) -> None:
        self.stack.append(operators.binary(self.context, _COMPARISONS[symbol], *self._taken(2)))

    def unary(self, name: str) -> None:
        self.stack.append(operators.unary(self.context, getattr(operator, name), self.stack.pop()))

    def to_bool(self, _: Any) -> None:
        self.stack.append(flag(operators.truth(self.context, self.stack.pop())))

    def not_(self, _: Any) -> None:
        self.stack.append(flag(opposite(operators.truth(self.context, self.stack.pop()))))

    def is_(self, is_negated: int) -> None:
        self.stack.append(flag(operators.identical(self.context, *self._taken(2))))
        if is_negated:
            self.not_(None)

    def in_(self, is_negated: int) -> None:
        self.swap(2)
        self._each(containers.contains, 2)
        if is_negated:
            self.not_(None)

    # Text.

    def convert(self, conversion: str | None) -> None:
        self.stack.append(formats.converted(self.context, self.stack.pop(), conversion))

    def format(self, _: Any) -> None:
        self.stack.append(formats.formatted(self.context, *self._taken(2)))

    def build_string(self, count: int) -> None:
        self._each(formats.concatenated, count)

    # Collections.

    def build_tuple(self, count: int) -> None:
        self.stack.append(tuple_of(self._taken(count)))

    def build_list(self, count: int) -> None:
        self.stack.append(self.context.new(list, Items(list, always(self._taken(count)))))

    def build_set(self, count: int) -> None:
        self.stack.append({library.constant_key(self.context, item) for item in self._taken(count)})

    def build_slice(self, count: int) -> None:
        bounds = [*self._taken(count), None][:3]
        is_constant = not any(isinstance(bound, Symbolic) for bound in bounds)
        self.stack.append(slice(*bounds) if is_constant else containers.Slice(*bounds))

    def _push_dict(self, keys: Any, values: list[Value]) -> None:
        contents = {
            library.constant_key(self.context, key): value for key, value in zip(keys, values, strict=True)
        }
        self.stack.append(self.context.new(dict, Table(contents)))

    def build_dict(self, count: int) -> None:
        taken = self._taken(2 * count)
        self._push_dict(taken[::2], taken[1::2])

    def build_keyed(self, count: int) -> None:
        self._push_dict(self.stack.pop(), self._taken(count))

    def append(self, depth: int) -> None:
        item = self.stack.pop()
        attributes.extend(self.context, self.stack[-depth], always([item]))

    def extend(self, depth: int) -> None:
        entries = containers.entries(self.context, self.stack.pop())
        attributes.extend(self.context, self.stack[-depth], entries)

    def update_set(self, depth: int) -> None:
        more = self.context.view(self.stack.pop())
        self.stack[-depth] = fold(self.context, set.union, self.stack[-depth], more)

    def add_item(self, depth: int) -> None:
        key, value = self._taken(2)
        _store_item(self.context, self.stack[-depth], key, value)

    def store_item(self, _: Any) -> None:
        value, container, key = self._taken(3)
        _store_item(self.context, container, key, value)

    def update_dict(self, depth: int, may_repeat: bool = True) -> None:
        more = self.stack.pop()
        if class_of(more) is not dict:
            raise Decline(f"`**` of {describe(more)}")
        old, new = self.context.heap[self.stack[-depth]].contents, library.dict_contents(self.context, more)
        if not may_repeat and old.keys() & new.keys():
            raise Raises(TypeError)
        self.context.write(self.stack[-depth], Table(old | new))

    def merge_dict(self, depth: int) -> None:
        self.update_dict(depth, may_repeat=False)

    def to_tuple(self, _: Any) -> None:
        self.stack.append(tuple_of(containers.fixed(self.context, self.stack.pop())))

    def unpack(self, count: int) -> None:
        self._each(containers.unpacked, 1, count)
        self.stack += reversed(containers.fixed(self.context, self.stack.pop()))

    def iterate(self, _: Any) -> None:
        source = self.stack.pop()
        if type(source) is Cursor:
            self.stack.append(source)
            return
        context = self.context
        heap, known = context.heap, len(context.reads)
        entries = containers.looped_over(context, source)
        # Python makes a generator's items one by one, so it would see a change that the loop's body makes.
        sources = tuple((one, heap[one]) for one in dict.fromkeys(context.reads[known:]) if one in heap)
        self.stack.append(Cursor(entries, 0, sources))

    # Functions.

    def make_function(self, _: Any) -> None:
        self.stack.append(Function(self.stack.pop(), self.function.scopes))

    def equip(self, bit: int) -> None:
        value, function = self._taken(2)
        if (name := _EQUIPMENT[bit]) is not None:
            setattr(function, name, self.context.view(value))
        self.stack.append(function)

    def name_keywords(self, _: Any) -> None:
        self.keywords = self.stack.pop()

    def call(self, count: int) -> None:
        names, self.keywords = self.keywords, ()
        function, *args = (value for value in self._taken(count + 2) if value is not NULL)
        first = len(args) - len(names)
        self.stack.append(
            self.context.call(function, *args[:first], **dict(zip(names, args[first:], strict=True)))
        )

    def call_spread(self, flags: int) -> None:
        kwargs = library.dict_contents(self.context, self.stack.pop()) if flags & 1 else {}
        function, args = (value for value in self._taken(3) if value is not NULL)
        if not all(type(name) is str for name in kwargs):
            raise Raises(TypeError)
        self.stack.append(self.context.call(function, *containers.fixed(self.context, args), **kwargs))

    def yield_(self, _: Any) -> None:
        self.yielded.append((self.context.path, self.stack.pop()))
        self.stack.append(None)

    # Exceptions.

    def raise_(self, count: int) -> None:
        if count == 0:
            raise Decline("a bare `raise`")
        self.context.each(_throw, self._taken(count)[0])

    def enter_handler(self, _: Any) -> None:
        self.stack.insert(-1, None)

    def matches(self, _: Any) -> None:
        classes = self.stack.pop()
        if not all(map(is_exception_class, classes if type(classes) is tuple else (classes,))):
            raise Decline("`except` with these classes")
        self.stack.append(self.context.each(lambda _, error: issubclass(error.cls, classes), self.stack[-1]))

    def unsupported(self, construct: str) -> None:
        raise Decline(construct)


def _bound(context: Context, value: Value) -> Value:
    if value is UNBOUND:
        raise Raises(UnboundLocalError)
    if value is STALE:
        raise Unroll
    return value


def _in_place(context: Context, operation: Any, a: Value, b: Value) -> Value:
    if type(a) is Reference and a.cls is list and operation is operator.add:
        attributes.extend(context, a, containers.entries(context, b))
        return a
    if class_of(a) in (list, set, dict, *containers.MAPPINGS) or isinstance(a, Model):
        raise Decline(f"a change to {describe(a)} in place")
    return operators.binary(context, operation, a, b)


def _store_item(context: Context, container: Value, key: Value, value: Value) -> None:
    if type(container) is not Reference or container.cls is not dict:
        raise Decline("an assignment to an item")
    contents = context.heap[container].contents
    context.write(container, Table({**contents, library.constant_key(context, key): value}))


def is_exception_class(value: Value) -> bool:
    return type(value) is type and issubclass(value, BaseException)


def made_exception(cls: type) -> Thrown:
    """Unless making one runs code."""
    if any(
        base.__module__ != "builtins" and {"__init__", "__new__"} & vars(base).keys() for base in cls.__mro__
    ):
        raise Decline(f"the constructor of {cls.__name__}")
    return thrown(cls)


def _throw(context: Context, error: Value) -> None:
    if type(error) is not Thrown and not is_exception_class(error):
        raise Decline(f"`raise` of {describe(error)}")
    raise Raises((error if type(error) is Thrown else made_exception(error)).cls)
