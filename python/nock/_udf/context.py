"""One compilation: where it is, how values merge after a branch, and what can go wrong in which rows.

The engine computes every branch for every row, so no expression may fail. What would raise in Python is noted
as a `Hazard` instead, with the condition under which a row meets it.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import math
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from types import CodeType
from typing import Any, NamedTuple

from nock._compute.exprs import FALSE, TRUE
from nock._decline import Decline
from nock._model.source import NeedsValues
from nock._native import Expr, PlanError
from nock._udf.paths import Path, any_of, both, choose, either, opposite
from nock._udf.values import (
    Choice,
    Each,
    Guarded,
    Items,
    Reference,
    Scalar,
    Symbolic,
    Table,
    Unroll,
    Value,
    View,
    class_of,
    expr_of,
    flag,
    span_of,
    tuple_of,
    type_of,
)

# The engine walks an expression as a tree, so a larger one becomes a column, which counts as one node.
_MAX_SIZE = 300
_MAX_DEPTH = 60
_CONDITIONS_AT_ONCE = 64
MAX_CASES = 64

Heap = dict[Symbolic, Value]  # never changed in place


class Raises(Exception):
    """Python raises `cls` in all the rows that get here."""

    def __init__(self, cls: type) -> None:
        self.cls = cls


class DeadEnd(Exception):
    """No row gets past here, and the hazards already say why."""


class TooLarge(Decline):
    """Ends the compilation, whether or not a row would get here."""


class Trouble(enum.Enum):
    RAISES = enum.auto()
    WARNS = enum.auto()  # NumPy does, and the value is right
    UNKNOWN = enum.auto()  # the engine's answer may not be Python's


class Hazard(NamedTuple):
    """`detail` is the exception's class, or for UNKNOWN the construct."""

    trouble: Trouble
    detail: Any
    path: Path
    condition: Expr
    heap: Heap
    place: tuple[CodeType | None, int]

    @property
    def reason(self) -> str:
        code, line = self.place
        where = "" if code is None else f" at {code.co_filename}:{line}"
        if self.trouble is Trouble.UNKNOWN:
            return f"nock does not compile {self.detail}{where}"
        return f"the function meets {self.detail.__name__}{where}"


class Context:
    """`store` gives a plain column for a large expression. Without it, a function must stay small."""

    def __init__(self, store: Callable[[Expr], Expr] | None = None) -> None:
        self.root = self.path = Path()
        self.heap: Heap = {}
        self.hazards: list[Hazard] = []
        self.place: tuple[CodeType | None, int] = None, 0
        self.plain: dict[int, object] = {}  # the collections that were found to hold only constants
        self.reads: list[Symbolic] = []  # from the heap
        self.steps = 0
        self.has_handlers = False
        self.looped: tuple[type, ...] = (str, list)  # by the engine; one less after each `Unroll`
        self._store = store
        self._stored: dict[Expr, Expr] = {}

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        """Calls anything. `calls.Compiler` has the means."""
        raise NotImplementedError

    def kept(self, expr: Expr) -> Expr:
        if self._store is None or (expr.size <= _MAX_SIZE and expr.depth <= _MAX_DEPTH):
            return expr
        if expr not in self._stored:
            self._stored[expr] = self._store(expr)
        return self._stored[expr]

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """For the body of a loop, whose expressions are not of the rows."""
        saved, self._store = (self.path, self.heap, self.place, self._store), None
        try:
            yield
        finally:
            self.path, self.heap, self.place, self._store = saved

    def reached(self, path: Path | None = None) -> Expr:
        """Whether a row takes that path, or the present one."""
        pending, path = [], path or self.path
        while path.whole is None and path.parent is not None:
            pending.append(path)
            path = path.parent
        whole = path.whole or TRUE
        for path in reversed(pending):
            whole = path.whole = self.kept(both(whole, self.kept(path.condition)))
        return whole

    # Hazards.

    def _note(self, trouble: Trouble, detail: Any, condition: Expr) -> None:
        if self.path.decides(condition) is not False:
            self.hazards.append(Hazard(trouble, detail, self.path, condition, self.heap, self.place))

    def raises_if(self, condition: Expr, cls: type) -> None:
        if self.path.decides(condition):
            raise Raises(cls)
        self._note(Trouble.RAISES, cls, condition)

    def warns_if(self, condition: Expr) -> None:
        self._note(Trouble.WARNS, RuntimeWarning, condition)

    def doubts_if(self, condition: Expr, construct: str) -> None:
        self._note(Trouble.UNKNOWN, construct, condition)

    def note_failure(self, error: Exception) -> None:
        """For what ends the present path. It matters only if a row takes that path."""
        if isinstance(error, NeedsValues | TooLarge):
            raise error
        if isinstance(error, Raises):
            self._note(Trouble.RAISES, error.cls, TRUE)
        elif not isinstance(error, DeadEnd):
            self._note(Trouble.UNKNOWN, str(error), TRUE)

    def meets(self, hazard: Hazard) -> Expr:
        return self.kept(both(self.reached(hazard.path), self.kept(hazard.condition)))

    def meets_any(self, hazards: Sequence[Hazard]) -> Expr:
        """True or null or false: only true counts."""
        conditions = list(dict.fromkeys(map(self.meets, hazards)))
        while len(conditions) > _CONDITIONS_AT_ONCE:
            conditions[:_CONDITIONS_AT_ONCE] = [self.kept(any_of(conditions[:_CONDITIONS_AT_ONCE]))]
        return any_of(conditions)

    # Branches.

    def each(self, function: Callable[..., Value], /, *values: Value) -> Value:
        """`function(self, *values)`, for each thing that a `Choice` among them can be."""
        for place, value in enumerate(values):
            if type(value) is Choice:
                before, after = values[:place], values[place + 1 :]
                return self.cases(
                    [
                        (guard, functools.partial(self.each, function, *before, option, *after))
                        for guard, option in value.options
                    ]
                )
        result = function(self, *values)
        if type(result) is Scalar:
            result.expr = self.kept(result.expr)
        return result

    def cases(self, ways: Sequence[tuple[Expr, Callable[[], Value]]]) -> Value:
        """The result of the one way whose condition holds."""
        path, heap = self.path, self.heap
        results = []
        for guard, compute in ways:
            narrowed, others = path.fork(guard)
            if narrowed is None:
                continue
            self.path, self.heap = narrowed, heap
            try:
                results.append((guard, compute(), self.heap))
            except FAILURES as error:
                self.path = narrowed
                self.note_failure(error)
            if others is None:
                break
        self.path, self.heap = path, heap
        if not results:
            raise DeadEnd
        _, result, self.heap = results.pop()
        for guard, value, heap in reversed(results):
            result, self.heap = self.merge(guard, value, result), self.merge_heaps(guard, heap, self.heap)
        return result

    def branch(self, condition: Expr, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        return self.cases([(condition, then), (opposite(condition), otherwise)])

    def spelled_out(self, value: Value) -> Value:
        """For an argument that must be a constant: a `Choice` of them, if it can only be one of a few."""
        if type(value) is Scalar and value.cases is not None:
            return Choice(value.cases())
        return value

    # Merging.

    def merge(self, condition: Expr, then: Value, otherwise: Value) -> Value:
        if then is otherwise or condition is TRUE:
            return then
        if condition is FALSE:
            return otherwise
        condition = self.kept(condition)
        if type(then) is not Choice and type(otherwise) is not Choice and kind_of(then) == kind_of(otherwise):
            return self._join(condition, then, otherwise)
        others = {kind_of(value): (guard, value) for guard, value in options_of(otherwise)}
        options = []
        for guard, value in options_of(then):
            other = others.pop(kind_of(value), None)
            if other is None:
                options.append((both(condition, guard), value))
            else:
                options.append((choose(condition, guard, other[0]), self._join(condition, value, other[1])))
        options += [(both(opposite(condition), guard), value) for guard, value in others.values()]
        if len(options) > 4 * MAX_CASES:
            raise TooLarge(f"a variable that can be more than {4 * MAX_CASES} different objects")
        return Choice([(self.kept(guard), value) for guard, value in options])

    def _join(self, condition: Expr, then: Value, otherwise: Value) -> Value:
        """Two values of one kind."""
        if then is otherwise:
            return then
        cls = class_of(then)
        if cls is tuple:
            pairs = zip(_members(then), _members(otherwise), strict=True)
            return tuple_of(self.merge(condition, *pair) for pair in pairs)
        first, second = expr_of(then), expr_of(otherwise)
        if first == second and not (type(then) is float and math.isnan(then)):
            return then
        expr = self.kept(choose(condition, first, second))
        if first.type.kind == "b":
            return flag(expr, cls)
        joined = Scalar(cls, expr)
        if first.type.kind in "iu":
            spans = span_of(then), span_of(otherwise)
            joined.span = min(spans[0][0], spans[1][0]), max(spans[0][1], spans[1][1])
        counts = [side.case_count if type(side) is Scalar else 1 for side in (then, otherwise)]
        if all(counts) and sum(counts) <= MAX_CASES:
            joined.case_count = sum(counts)
            joined.cases = functools.partial(_cases_of, condition, then, otherwise)
        return joined

    def merge_heaps(self, condition: Expr, then: Heap, otherwise: Heap) -> Heap:
        if then is otherwise:
            return then
        merged = otherwise | then
        for reference, contents in then.items():
            other: Value = otherwise.get(reference, contents)
            if other is contents:
                continue
            if reference.cls is list:
                merged[reference] = self._merge_lists(condition, contents, other)
            elif reference.cls is dict:
                if list(contents.contents) != list(other.contents):
                    raise TooLarge("a dict whose keys differ between rows")
                pairs = contents.contents.items()
                merged[reference] = Table(
                    {key: self.merge(condition, value, other.contents[key]) for key, value in pairs}
                )
            else:
                merged[reference] = self.merge(condition, contents, other)
        return merged

    def _merge_lists(self, condition: Expr, then: Items | Each, otherwise: Items | Each) -> Items | Each:
        if isinstance(then, Each) or isinstance(otherwise, Each):
            for holds, full, other in ((condition, then, otherwise), (opposite(condition), otherwise, then)):
                if type(full) is Each and type(other) is Items and not other.entries:
                    return full.only_where(holds)
            raise Unroll
        entries = []
        for mine, theirs in zip(then.entries, otherwise.entries, strict=False):
            guard = self.kept(choose(condition, mine[0], theirs[0]))
            entries.append((guard, self.merge(condition, mine[1], theirs[1])))
        shared = len(entries)
        for holds, longer in ((condition, then), (opposite(condition), otherwise)):
            entries += [(self.kept(both(holds, guard)), value) for guard, value in longer.entries[shared:]]
        return Items(list, entries)

    # The heap.

    def new(self, cls: type, contents: Value) -> Reference:
        reference = Reference(cls)
        self.write(reference, contents)
        return reference

    def read(self, reference: Symbolic) -> Value:
        self.reads.append(reference)
        return self.heap[reference]

    def write(self, reference: Symbolic, contents: Value) -> None:
        self.heap = {**self.heap, reference: contents}

    def view(self, value: Value) -> Value:
        """A list or a dict of the function's as it is now: a real one, if it holds only constants."""
        if type(value) is not Reference:
            return value.now() if type(value) is View else value
        contents = self.read(value)
        if type(contents) is Each:
            return contents.listed()
        if type(contents) is Table:
            is_real = not any(isinstance(item, Symbolic) for item in contents.contents.values())
            return contents.contents if is_real else contents
        is_real = all(guard is TRUE and not isinstance(item, Symbolic) for guard, item in contents.entries)
        return contents.values if is_real else contents


FAILURES = (Raises, DeadEnd, Decline, PlanError)


def may_be_an_error(warning: type) -> bool:
    return any(
        action == "error" and issubclass(warning, category) for action, _, category, _, _ in warnings.filters
    )


def options_of(value: Value) -> Guarded:
    return value.options if type(value) is Choice else ((TRUE, value),)


def _members(value: Value) -> Sequence[Value]:
    members: Sequence[Value] = value.values if type(value) is Items else value
    return members


def kind_of(value: Value) -> Hashable:
    """Equal for values that one expression, or one tuple of them, can stand for."""
    engine = type_of(value)
    if engine is not None:
        return class_of(value), engine
    return (tuple, len(_members(value))) if class_of(value) is tuple else id(value)


def _cases_of(condition: Expr, then: Value, otherwise: Value) -> Guarded:
    found: dict[Expr, tuple[Expr, Value]] = {}
    for holds, side in ((condition, then), (opposite(condition), otherwise)):
        for guard, value in side.cases() if type(side) is Scalar and side.cases else options_of(side):
            earlier = found.get(expr_of(value), (FALSE,))[0]
            found[expr_of(value)] = either(earlier, both(holds, guard)), value
    return list(found.values())
