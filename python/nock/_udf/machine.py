"""Runs one call of a function on symbols.

A branch on a symbol splits the state in two. States wait where ways meet and are merged there, so the work
grows with the length of the code, and not with the number of ways through it.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from typing import NamedTuple

from nock._compute.exprs import TRUE
from nock._decline import Decline
from nock._udf import operators, prelude
from nock._udf.bytecode import Handler, Instruction, Program
from nock._udf.context import FAILURES, Context, DeadEnd, Heap, TooLarge, Trouble, may_be_an_error
from nock._udf.paths import Path, both, common, selector, united
from nock._udf.steps import Cursor, Function, Steps
from nock._udf.values import Each, Value, flag, thrown

MAX_STEPS = 40_000
MAX_WHILE_LAPS = 100
_CONTROL = frozenset({"jump", "jump_if", "jump_unless", "next", "return_"})


class State(NamedTuple):
    path: Path
    heap: Heap
    variables: list[Value]
    stack: list[Value]


class Machine(Steps):
    def __init__(self, context: Context, function: Function, program: Program) -> None:
        super().__init__(context, function)
        self._program = program
        self._is_users = function.scopes[0] is not vars(prelude)
        self._waiting: dict[tuple[float, int, Hashable], list[State]] = {}
        self._returned: list[State] = []
        self._laps: dict[int, int] = {}

    def run(self, variables: list[Value]) -> Value:
        """The result, in the rows that have one."""
        context = self.context
        path, heap, place = context.path, context.heap, context.place
        self._waiting[0, 0, ()] = [State(path, heap, variables, [])]
        self._run_waiting()
        context.path, context.heap, context.place = path, heap, place
        if not self._returned:
            raise DeadEnd
        _, context.heap, _, (result,) = self._merged(self._returned)
        return result

    def _run_waiting(self) -> None:
        while self._waiting:
            key = min(self._waiting, key=lambda key: key[0])
            self._resume(key[1], self._merged(self._waiting.pop(key)))

    def _merged(self, states: list[State]) -> State:
        """Neighbours that parted last are merged first, which rebuilds the nesting of the branches."""
        shared = [common(a.path, b.path).depth for a, b in itertools.pairwise(states)]
        while shared:
            at = shared.index(max(shared))
            del shared[at]
            states[at : at + 2] = [self._merged_pair(*states[at : at + 2])]
        return states[0]

    def _merged_pair(self, a: State, b: State) -> State:
        context = self.context
        condition = context.kept(selector(a.path, b.path))

        def merged(first: list[Value], second: list[Value]) -> list[Value]:
            pairs = zip(first, second, strict=True)
            return [
                x if x is y or type(x) is type(y) is Cursor else context.merge(condition, x, y)
                for x, y in pairs
            ]

        heap = context.merge_heaps(condition, a.heap, b.heap)
        return State(united(a.path, b.path), heap, merged(a.variables, b.variables), merged(a.stack, b.stack))

    def _wait(self, source: int, target: int, state: State) -> None:
        program = self._program
        rank: float = program.ranks[target]
        if rank <= program.ranks[source]:
            rank = program.lap_ranks[target]
            if program.instructions[target].name != "next":
                laps = self._laps[target] = self._laps.get(target, 0) + 1
                if laps > MAX_WHILE_LAPS:
                    self.context.path = state.path
                    self.context.doubts_if(TRUE, f"a `while` loop of more than {MAX_WHILE_LAPS} laps")
                    return
        loops = tuple((id(value.entries), value.place) for value in state.stack if type(value) is Cursor)
        self._waiting.setdefault((rank, target, loops), []).append(state)

    def _state(self, path: Path) -> State:
        return State(path, self.context.heap, self.variables.copy(), self.stack.copy())

    def _resume(self, number: int, state: State) -> None:
        """Runs up to the next place where states meet."""
        context, program = self.context, self._program
        context.path, context.heap, self.variables, self.stack = state
        while True:
            instruction = program.instructions[number]
            context.steps += 1
            if context.steps > MAX_STEPS:
                raise TooLarge(f"a function that takes more than {MAX_STEPS} steps")
            if self._is_users:
                context.place = self.function.code, instruction.line
            if not self._executed(number, instruction):
                return
            number += 1
            if number in program.joins:
                self._wait(number - 1, number, self._state(context.path))
                return

    def _executed(self, number: int, instruction: Instruction) -> bool:
        """Whether any row goes on to the next instruction."""
        context, (name, argument, _, handler) = self.context, instruction
        path, known, goes_on, condition = context.path, len(context.hazards), True, TRUE
        held = None if handler is None else self.stack[: handler.depth]
        try:
            if name not in _CONTROL:
                getattr(self, name)(argument)
            elif name in ("jump_if", "jump_unless"):
                condition = operators.truth(context, self.stack.pop())
            elif name == "next":
                return self._advanced(number, argument)
        except FAILURES as error:
            context.path, goes_on = path, False
            context.note_failure(error)
        if handler is not None and held is not None and len(context.hazards) > known:
            goes_on &= self._caught(number, handler, held, known)
        if not goes_on or name not in _CONTROL:
            return goes_on
        if name == "return_":
            self._returned.append(State(context.path, context.heap, [], [self.stack.pop()]))
            return False
        jumping, staying = context.path.fork(context.kept(condition))[:: -1 if name == "jump_unless" else 1]
        if jumping is not None:
            self._wait(number, argument, self._state(jumping))
        context.path = staying or path
        return staying is not None

    def _advanced(self, number: int, end: int) -> bool:
        """Pushes the loop's next item, and whether it is there."""
        cursor = self.stack.pop()
        if type(cursor) is not Cursor or isinstance(cursor.entries, Each):
            raise Decline("a loop over this iterator")
        self._require_unchanged(cursor)
        if cursor.place == len(cursor.entries):
            self._wait(number, end, self._state(self.context.path))
            return False
        guard, item = cursor.entries[cursor.place]
        self.stack += (cursor._replace(place=cursor.place + 1), item, flag(guard))
        return True

    def _require_unchanged(self, cursor: Cursor) -> None:
        if any(self.context.read(source) is not contents for source, contents in cursor.sources):
            raise Decline("a change to what a loop runs over, during that loop")

    def _caught(self, number: int, handler: Handler, held: list[Value], known: int) -> bool:
        """Sends the rows in which the last instruction raises to its handler. False if all rows do."""
        context = self.context
        start, hazards = context.path, context.hazards[known:]
        context.hazards[known:] = [hazard for hazard in hazards if hazard.trouble is not Trouble.RAISES]
        for hazard in hazards:
            if hazard.trouble is Trouble.WARNS and may_be_an_error(hazard.detail):
                context.hazards.append(
                    hazard._replace(trouble=Trouble.UNKNOWN, detail="a warning that is caught")
                )
            if hazard.trouble is Trouble.RAISES:
                raising, others = context.path.fork(
                    context.kept(both(hazard.path.since(start), hazard.condition))
                )
                if raising is not None:
                    stack = [*held, *[None] * handler.takes_place, thrown(hazard.detail)]
                    self._wait(
                        number, handler.target, State(raising, hazard.heap, self.variables.copy(), stack)
                    )
                if others is None:
                    return False
                context.path = others
        return True
