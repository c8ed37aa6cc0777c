"""Loops over the pieces or the characters of a string, which differ in number between rows.

The body is compiled once, for any item, and becomes a loop of the engine's. That takes a loop that either
collects (appends, yields, counts or concatenates) or searches (has no effect until it leaves), and that reads
nothing of its row but the item. Any other raises `Unroll`.
"""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Sequence

from nock._compute.exprs import FALSE, TRUE
from nock._model.dtypes import INT64, STRING
from nock._native import Expr, call, literal
from nock._udf import formats, numbers
from nock._udf.bytecode import Handler, Program
from nock._udf.context import Context, Hazard, Heap, Trouble
from nock._udf.machine import Machine, State
from nock._udf.paths import Path, any_of, choose, opposite
from nock._udf.steps import STALE, Cursor, Function
from nock._udf.values import (
    Each,
    Items,
    Once,
    Reference,
    Scalar,
    Symbolic,
    Unroll,
    Value,
    class_of,
    expr_of,
    flag,
    serial,
    type_of,
    unknown,
)

_MAX_HAZARDS = 32


class Looping(Machine):
    def _advanced(self, number: int, end: int) -> bool:
        cursor = self.stack[-1]
        if type(cursor) is not Cursor or type(cursor.entries) is not Each:
            return super()._advanced(number, end)
        self._require_unchanged(cursor)
        lap = _Lap(self.context, self.function, self._program, number, end)
        lap.try_once(self._state(self.context.path), cursor.entries.only_where(self.context.reached()))
        if any(self.context.heap[source] is not lap.last.heap[source] for source, _ in cursor.sources):
            raise Unroll
        self.stack[-1] = Cursor(self._searched(lap) if lap.exits else (), 0, ())
        return bool(lap.exits or self._collected(lap, number)) and super()._advanced(number, end)

    def _searched(self, lap: _Lap) -> Sequence[tuple[Expr, Value]]:
        """The first item at which anything happens. The loop is run for that one alone."""
        if lap.yielded or lap.appended or any(term is not None for term in lap.terms.values()):
            raise Unroll
        self._forget(lap)
        each, value = lap.each, lap.each.value
        first = each.looped("list_first", lap.is_eventful, expr_of(value))
        span = value.span if type(value) is Scalar else None
        return [(opposite(call("is_null", first)), Scalar(class_of(value), first, span))]

    def _forget(self, lap: _Lap) -> None:
        """What the laps before the last leave behind is not known."""
        for slot in lap.assigned:
            self.variables[slot] = STALE
        for cell in lap.assigned_cells:
            self.context.write(cell, STALE)

    def _collected(self, lap: _Lap, number: int) -> bool:
        """Whether any row gets through the loop."""
        context, each, starts = self.context, lap.each, self.variables.copy()
        self._forget(lap)
        if not self._met(lap, number):
            return False
        for slot, term in lap.terms.items():
            self.variables[slot] = starts[slot] if term is None else _total(context, starts[slot], each, term)
        for reference, (guard, value) in lap.appended.items():
            context.write(reference, each.giving(guard, value))
        for guard, value in lap.yielded:
            self.yielded.append((context.path, each.giving(guard, value)))
        return True

    def _met(self, lap: _Lap, number: int) -> bool:
        """Notes the first of the body's hazards that each row meets."""
        context, known = self.context, len(self.context.hazards)
        if not lap.hazards:
            return True
        # A handler could see a list that is half made, unless it is a comprehension's.
        is_seen = any(all(value is not held for value in self.stack) for held in lap.appended)
        if is_seen and context.has_handlers and any(one.trouble is Trouble.RAISES for _, one in lap.hazards):
            raise Unroll
        which = literal(INT64, None)
        for place, (meets, _) in reversed(list(enumerate(lap.hazards))):
            which = choose(meets, literal(INT64, place), which)
        first = context.kept(lap.each.looped("list_first", TRUE, which))
        for place, (_, hazard) in enumerate(lap.hazards):
            condition = call("is_true", call("equal", first, literal(INT64, place)))
            context.hazards.append(hazard._replace(path=context.path, condition=condition, heap=context.heap))
        handler = self._program.instructions[number].handler
        return handler is None or self._caught(number, handler, self.stack[: handler.depth], known)


def _total(context: Context, start: Value, each: Each, term: Expr) -> Value:
    if term.type == STRING:
        joined = call("list_join", each.looped("list_map", TRUE, term), expr_of(""))
        return formats.concatenated(context, start, Scalar(str, joined))
    total = context.kept(each.looped("list_sum", TRUE, term))
    context.doubts_if(call("is_null", total), numbers.BIG)
    return numbers.arithmetic(context, operator.add, start, Scalar(int, total))


class _Lap(Looping):
    """One lap of the loop from the instruction `head`, which goes on at `end`.

    Its conditions and values are of the item alone.
    """

    def __init__(self, context: Context, function: Function, program: Program, head: int, end: int) -> None:
        super().__init__(context, function, program)
        self._head = head
        self._ranks = range(program.ranks[head] + 1, program.ranks[end])
        self._ends: list[State] = []
        self.exits: list[State] = []
        self.hazards: list[tuple[Expr, Hazard]] = []
        self.assigned: list[int] = []
        self.assigned_cells: list[Symbolic] = []
        self.terms: dict[int, Expr | None] = {}  # what the lap adds to these variables
        self.appended: dict[Symbolic, tuple[Expr, Value]] = {}

    def _wait(self, source: int, target: int, state: State) -> None:
        if self._program.ranks[target] in self._ranks:
            super()._wait(source, target, state)
        else:
            (self._ends if target == self._head else self.exits).append(state)

    def _caught(self, number: int, handler: Handler, held: list[Value], known: int) -> bool:
        is_around = handler == self._program.instructions[self._head].handler
        return is_around or super()._caught(number, handler, held, known)

    def try_once(self, outer: State, each: Each) -> None:
        context, self.each = self.context, each
        known, read, born = len(context.hazards), len(context.reads), serial()
        with context.apart():
            start = self._start(outer)
            self._resume(self._head + 1, start)
            self._run_waiting()
            self.exits += self._returned
            self.last = self._merged(self._ends) if self._ends else start
            totals = [start.variables[slot].expr for slot in self.terms]
            hazards = (_of_terms(hazard, totals) for hazard in context.hazards[known:])
            self.hazards = [(context.meets(one), one) for one in hazards if one.condition is not FALSE]
            self.yielded = [(context.reached(path), value) for path, value in self.yielded]
            exits = (context.reached(state.path) for state in self.exits)
            self.is_eventful = any_of([*exits, *(meets for meets, _ in self.hazards)])
        del context.hazards[known:]
        has_warnings = any(hazard.trouble is Trouble.WARNS for _, hazard in self.hazards)
        used = (one for one in self.last.heap.keys() - start.heap.keys() if type(one) is Once)
        if has_warnings or len(self.hazards) > _MAX_HAZARDS or len(self.yielded) > 1:
            raise Unroll
        if any(one.serial < born for one in used):
            raise Unroll
        self._compare_variables(start)
        self._compare_heaps(start.heap, context.reads[read:])

    def _start(self, outer: State) -> State:
        """Each variable that the body assigns is a running total, or else may not be read until it does."""
        program, variables, heap = self._program, outer.variables.copy(), dict(outer.heap)
        for number, rank in program.ranks.items():
            name, slot, _, _ = program.instructions[number]
            if rank not in self._ranks or name not in ("store", "store_cell", "delete"):
                continue
            before = program.instructions[number - 1]
            if name == "store_cell":
                heap[outer.variables[slot]] = STALE
            elif before.name == "binary" and before.argument[0] in "+-" and _can_start(outer.variables[slot]):
                own = outer.variables[slot]
                variables[slot] = Scalar(class_of(own), unknown(expr_of(own).type))
                self.terms[slot] = None
            elif slot not in self.terms:
                variables[slot] = STALE
        path = Path(Path(), self.each.guard) if self.each.guard is not TRUE else Path()
        return State(path, heap, variables, [*outer.stack, self.each.value, flag(TRUE)])

    def _compare_variables(self, start: State) -> None:
        pairs = list(zip(start.variables, self.last.variables, strict=True))
        self.assigned = [slot for slot, (before, after) in enumerate(pairs) if after is not before]
        for slot in self.terms.keys() & self.assigned:
            before, after = pairs[slot]
            if type(after) is not Scalar or after.cls is not before.cls:
                raise Unroll
            self.terms[slot] = self._here(_term(after.expr, before.expr))

    def _compare_heaps(self, start: Heap, reads: Sequence[Symbolic]) -> None:
        for reference, before in start.items():
            after = self.last.heap[reference]
            if after is before:
                continue
            if before is STALE:
                self.assigned_cells.append(reference)
                continue
            is_new_list = type(reference) is Reference and type(before) is Items and not before.entries
            if not is_new_list or reference.cls is not list or reference in reads:
                raise Unroll
            if type(after) is not Items or len(after.entries) != 1:
                raise Unroll
            self.appended[reference] = after.entries[0]

    def _here(self, term: Expr) -> Expr:
        return choose(self.each.guard, term, literal(term.type, None))


def _can_start(value: Value) -> bool:
    return class_of(value) in (int, str) and type_of(value) is not None


def _of_terms(hazard: Hazard, totals: Sequence[Expr]) -> Hazard:
    """A running total is checked after the loop, so a lap need only check what it adds."""
    function = hazard.condition.function
    if function in ("add_overflows", "subtract_overflows") and hazard.trouble is Trouble.UNKNOWN:
        first, second = hazard.condition.arguments
        for total in totals:
            if first == total and function == "add_overflows":
                return hazard._replace(condition=FALSE)
            with contextlib.suppress(Unroll):
                return hazard._replace(condition=call(function, _term(first, total), second))
    return hazard


def _term(total: Expr, earlier: Expr) -> Expr:
    """What is added to `earlier` to make `total`."""
    nothing = literal(total.type, "" if total.type == STRING else 0)
    if total == earlier:
        return nothing
    if total.function == "if_else":
        condition, *sides = total.arguments
        return choose(condition, *(_term(side, earlier) for side in sides))
    if total.function not in ("add", "subtract", "concat"):
        raise Unroll
    first, second = _term(total.arguments[0], earlier), total.arguments[1]
    return (
        second if first == nothing and total.function != "subtract" else call(total.function, first, second)
    )
