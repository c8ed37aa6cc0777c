"""What a variable can hold. What is the same in every row is the real object; the rest is `Symbolic`."""

from __future__ import annotations

import datetime
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from nock._compute.exprs import FALSE, TRUE
from nock._compute.operands import bounds, constant
from nock._decline import Decline
from nock._model import dtypes
from nock._native import Expr, PlanError, Type, call, column_at, literal, quote
from nock._udf.paths import both, choose

if TYPE_CHECKING:
    from nock._udf.context import Context

Value: TypeAlias = Any
Guarded: TypeAlias = Sequence[tuple[Expr, Value]]
"""Values, each with the condition under which it is there."""

NUMBERS: dict[type, Type] = {
    bool: dtypes.BOOL,
    int: dtypes.INT64,
    float: dtypes.FLOAT64,
    **{np.dtype(code).type: Type(np.dtype(code).name) for code in "?bhilqBHILQfd"},
}
TIMES = (pd.Timestamp, datetime.datetime, datetime.date, pd.Timedelta, datetime.timedelta)
_FIXED_TYPES = NUMBERS | {
    str: dtypes.STRING,
    datetime.date: dtypes.DATE,
    datetime.timedelta: Type("duration", unit="us"),
}
serial = itertools.count().__next__
_UNKNOWNS = range(2**30, 2**31)  # the positions of columns that no plan has


class Unroll(Exception):
    """A loop cannot be the engine's. The function is compiled again, with a lap for each piece."""


class Symbolic:
    __slots__ = ()
    cls: type = object  # the class that Python would see


class Scalar(Symbolic):
    """An instance of exactly `cls`: a number, a string, a time, or a list of strings.

    An integer lies in `span`. If it is one of at most `case_count` constants, `cases` lists them.
    """

    __slots__ = ("case_count", "cases", "cls", "expr", "span")

    def __init__(self, cls: type, expr: Expr, span: tuple[int, int] | None = None) -> None:
        self.cls = cls
        self.expr = expr
        self.span = span
        self.case_count = 0
        self.cases: Callable[[], Guarded] | None = None


class Choice(Symbolic):
    """Values of different kinds. In each row exactly one is there."""

    __slots__ = ("options",)

    def __init__(self, options: Guarded) -> None:
        self.options = options


class Items(Symbolic):
    """A tuple, or a list as it is at one moment. Only a list has items that are not always there."""

    __slots__ = ("cls", "entries")

    def __init__(self, cls: type, entries: Guarded) -> None:
        self.cls = cls
        self.entries = tuple(entries)

    @property
    def is_fixed(self) -> bool:
        return all(guard is TRUE for guard, _ in self.entries)

    @property
    def values(self) -> list[Value]:
        if not self.is_fixed:
            raise Decline("a place in a list whose length differs between rows")
        return [value for _, value in self.entries]


class Table(Symbolic):
    """A dict as it is at one moment. Its keys are constants."""

    __slots__ = ("contents",)
    cls = dict

    def __init__(self, contents: dict[Any, Value]) -> None:
        self.contents = contents


class Reference(Symbolic):
    """A list, a dict or a closure's cell that the function made. Its contents are in the context's heap."""

    __slots__ = ("cls",)

    def __init__(self, cls: type) -> None:
        self.cls = cls


class Each(Symbolic):
    """`value`, for each piece or character of `source` where `guard` holds. Both read only `item`."""

    __slots__ = ("guard", "item", "source", "value")
    cls = list

    def __init__(self, source: Expr, item: Expr, guard: Expr, value: Value) -> None:
        self.source = source
        self.item = item
        self.guard = guard
        self.value = value

    @staticmethod
    def of(source: Expr) -> Each:
        item = unknown(dtypes.STRING)
        return Each(source, item, TRUE, Scalar(str, item))

    def giving(self, guard: Expr, value: Value) -> Each:
        if type_of(value) is None:
            raise Unroll
        return Each(self.source, self.item, both(self.guard, guard), value)

    def only_where(self, condition: Expr) -> Each:
        """With no items in the other rows."""
        nothing = expr_of("") if self.source.type == dtypes.STRING else no_strings().expr
        return Each(choose(condition, self.source, nothing), self.item, self.guard, self.value)

    def looped(self, function: str, condition: Expr, body: Expr) -> Expr:
        """One of the engine's loops, which skip the items that fail the condition."""
        try:
            quoted = quote(choose(condition, body, literal(body.type, None)), self.item)
        except PlanError:
            raise Unroll from None
        return call(function, self.source, quoted, type=dtypes.python_list())

    def listed(self) -> Scalar:
        if class_of(self.value) is not str:
            raise Unroll
        is_whole = (
            self.guard is TRUE and expr_of(self.value) == self.item and self.source.type != dtypes.STRING
        )
        return Scalar(
            list, self.source if is_whole else self.looped("list_map", self.guard, expr_of(self.value))
        )


class Once(Symbolic):
    """An iterator, whose items `produce` gives when they are asked for. `serial` tells its age."""

    __slots__ = ("produce", "serial")

    def __init__(self, produce: Callable[[], Guarded | Each]) -> None:
        self.produce = produce
        self.serial = serial()


class View(Symbolic):
    """The keys, values or items of a dict that the function made, which `now` gives as they are then."""

    __slots__ = ("cls", "now")

    def __init__(self, cls: type, now: Callable[[], Value]) -> None:
        self.cls = cls
        self.now = now


class Native(Symbolic):
    """A function of the compiler's own, which takes the context and then the user's arguments."""

    __slots__ = ("function",)

    def __init__(self, function: Callable[..., Value]) -> None:
        self.function = function


class Thrown(Symbolic):
    """An exception, of which only the class is known."""

    __slots__ = ("cls",)

    def __init__(self, cls: type) -> None:
        self.cls = cls


thrown = functools.lru_cache(maxsize=64)(Thrown)


class Model(Symbolic):
    """Stands for an object that is no scalar: a row, a group, a match. It says what each use of it gives."""

    __slots__ = ()
    name = "the argument"

    def attribute(self, context: Context, name: str) -> Value:
        raise Decline(f"`.{name}` of {self.name}")

    def item(self, context: Context, key: Value) -> Value:
        raise Decline(f"this subscript of {self.name}")

    def operate(self, context: Context, operation: Callable[..., Any], *operands: Value) -> Value:
        """`operation` is of the module `operator`, and this is one of the operands."""
        raise Decline(f"the operator `{operation.__name__}` on {self.name}")

    def given_to(self, context: Context, function: Any, /, *args: Value, **kwargs: Value) -> Value:
        """A function of Python, NumPy or pandas. This is the first of `args` that is a model."""
        raise Decline(f"`{getattr(function, '__name__', function)}` of {self.name}")

    def entries(self, context: Context) -> Guarded:
        raise Decline(f"a loop over {self.name}")

    def truth(self) -> bool:
        raise Decline(f"the truth of {self.name}")


def method(function: Callable[..., Value], /, *first: Any) -> Native:
    """`function`, which takes the context, then `first`, then the user's arguments."""
    return Native(lambda context, /, *args, **kwargs: function(context, *first, *args, **kwargs))


def class_of(value: Value) -> type:
    return value.cls if isinstance(value, Symbolic) else type(value)


def flag(condition: Expr, cls: type = bool) -> Value:
    return cls(condition is TRUE) if condition is TRUE or condition is FALSE else Scalar(cls, condition)


def unknown(engine: Type) -> Expr:
    """A variable of a loop's body."""
    return column_at(_UNKNOWNS[serial() % len(_UNKNOWNS)], engine)


def no_strings() -> Scalar:
    return Scalar(list, call("split", expr_of(""), expr_of(""), expr_of(-1), type=dtypes.python_list()))


def always(values: Iterable[Value]) -> Guarded:
    return [(TRUE, value) for value in values]


def tuple_of(values: Iterable[Value]) -> Value:
    listed = tuple(values)
    return Items(tuple, always(listed)) if any(isinstance(one, Symbolic) for one in listed) else listed


def type_of(value: Value) -> Type | None:
    """The engine's type for it, if it is a scalar that the engine holds."""
    cls = type(value)
    if cls is Scalar:
        engine: Type = value.expr.type
        return engine
    if cls is int and not -(2**63) <= value < 2**63:
        return None
    if cls is pd.Timedelta or (cls is pd.Timestamp and value.tz is None):
        return Type("duration" if cls is pd.Timedelta else "timestamp", unit=value.unit)
    return _FIXED_TYPES.get(cls)


def expr_of(value: Value) -> Expr:
    if type(value) is Scalar:
        return value.expr
    engine = type_of(value)
    if engine is None:
        raise Decline("an integer beyond 64 bits" if type(value) is int else f"{describe(value)} here")
    if engine.kind == "b":
        return TRUE if value else FALSE
    return constant(value, engine) if engine.kind in "MmD" else literal(engine, value)


def span_of(value: Value) -> tuple[int, int]:
    """The least and the greatest that an integer or a bool can be."""
    if type(value) is not Scalar:
        return int(value), int(value)
    return value.span or ((0, 1) if value.expr.type.kind == "b" else bounds(value.expr.type))


def describe(value: Value) -> str:
    """Its class, with an article."""
    name = class_of(value).__name__
    return f"{'an' if name[0] in 'aeioAEIO' else 'a'} {name}"


def specimen(value: Value) -> Any:
    """A real object of the value's class, to ask Python which class or which TypeError an operation gives."""
    if type(value) is Scalar:
        return specimen_of(value.cls, value.expr.type)
    if type(value) is Items:
        return value.cls(specimen(item) for _, item in value.entries)
    if isinstance(value, Symbolic):
        raise Decline(f"{describe(value)} here")
    return value


@functools.lru_cache(maxsize=256)
def specimen_of(cls: type, engine: Type) -> Any:
    unit: Any = engine.unit
    if cls is pd.Timestamp:
        return pd.Timestamp("2001-02-03", tz=engine.zone).as_unit(unit)
    if cls is pd.Timedelta:
        return pd.Timedelta(days=1).as_unit(unit)
    if cls is datetime.date:
        return datetime.date(2001, 2, 3)
    return ["1"] if cls is list else cls(1)
