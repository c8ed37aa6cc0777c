"""The bytecode of CPython 3.11 to 3.13, as one set of instructions, in an order that lets branches meet."""

from __future__ import annotations

import dis
import functools
import inspect
import itertools
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any, NamedTuple

from nock._decline import Decline
from nock._errors import handlers_of

VERSIONS = ((3, 11), (3, 12), (3, 13))
_VERSION = sys.version_info[:2]

_Steps = list[tuple[str, Any]]
_JUMPS = ("jump", "jump_if", "jump_unless", "next")
_ENDS = ("jump", "return_", "raise_", "unsupported")
_NOTHING = ("RESUME", "NOP", "PRECALL", "EXTENDED_ARG", "COPY_FREE_VARS")
_CONVERSIONS = (None, "s", "r", "a")

# Those that differ from CPython's only by name. They keep its argument.
_RENAMED = {
    **dict.fromkeys(("LOAD_FAST", "LOAD_FAST_CHECK"), "load"),
    "LOAD_CLOSURE": "load",
    "STORE_FAST": "store",
    "DELETE_FAST": "delete",
    "MAKE_CELL": "make_cell",
    "LOAD_FAST_AND_CLEAR": "take",
    "LOAD_DEREF": "load_cell",
    "STORE_DEREF": "store_cell",
    "POP_TOP": "pop",
    "POP_EXCEPT": "pop",
    "COPY": "copy",
    "SWAP": "swap",
    "PUSH_NULL": "null",
    "BINARY_SUBSCR": "subscript",
    "STORE_SUBSCR": "store_item",
    "BUILD_SLICE": "build_slice",
    "BUILD_TUPLE": "build_tuple",
    "BUILD_LIST": "build_list",
    "BUILD_SET": "build_set",
    "BUILD_MAP": "build_dict",
    "BUILD_CONST_KEY_MAP": "build_keyed",
    "BUILD_STRING": "build_string",
    "LIST_APPEND": "append",
    "LIST_EXTEND": "extend",
    "SET_UPDATE": "update_set",
    "MAP_ADD": "add_item",
    "DICT_MERGE": "merge_dict",
    "DICT_UPDATE": "update_dict",
    "LIST_TO_TUPLE": "to_tuple",
    "UNPACK_SEQUENCE": "unpack",
    "GET_ITER": "iterate",
    "YIELD_VALUE": "yield_",
    "RETURN_VALUE": "return_",
    "IS_OP": "is_",
    "CONTAINS_OP": "in_",
    "UNARY_NOT": "not_",
    "TO_BOOL": "to_bool",
    "CALL": "call",
    "CALL_FUNCTION_EX": "call_spread",
    "SET_FUNCTION_ATTRIBUTE": "equip",
    "CHECK_EXC_MATCH": "matches",
    "PUSH_EXC_INFO": "enter_handler",
}
_CONSTRUCTS = {
    **dict.fromkeys(("STORE_GLOBAL", "DELETE_GLOBAL"), "an assignment to a global"),
    **dict.fromkeys(("STORE_ATTR", "DELETE_ATTR"), "an assignment to an attribute"),
    **dict.fromkeys(("MATCH_CLASS", "MATCH_MAPPING", "MATCH_SEQUENCE"), "this pattern of `match`"),
    "BEFORE_WITH": "`with`",
    "LOAD_BUILD_CLASS": "`class`",
    "DELETE_SUBSCR": "`del`",
    "UNPACK_EX": "a starred assignment",
    "GET_YIELD_FROM_ITER": "`yield from`",
    "SET_ADD": "a set comprehension",
    "STORE_SLICE": "an assignment to a slice",
}


class Handler(NamedTuple):
    target: int
    depth: int
    takes_place: bool


class Instruction(NamedTuple):
    """`name` is a method of the machine's. A jump's `argument` is the number of an instruction."""

    name: str
    argument: Any
    line: int
    handler: Handler | None


class Program(NamedTuple):
    """States wait at the `joins`, and the one of the lowest rank goes first.

    One that jumps back waits at the rank in `lap_ranks`, until the rest of that lap has run.
    """

    instructions: list[Instruction]
    names: tuple[str, ...]
    joins: frozenset[int]
    ranks: dict[int, int]
    lap_ranks: dict[int, float]
    is_generator: bool


def _tested_jump(name: str, target: int) -> _Steps:
    jump = "jump_if" if name.endswith(("TRUE", "IF_NONE", "TRUE_OR_POP")) else "jump_unless"
    if name.endswith("NONE"):
        return [("constant", None), ("is_", 0), (jump, target)]
    return [("copy", 1), (jump, target), ("pop", None)] if name.endswith("OR_POP") else [(jump, target)]


def _formatting(flags: int) -> _Steps:
    conversion = ("convert", _CONVERSIONS[flags & 3])
    if not flags & 4:
        return [conversion, ("constant", ""), ("format", None)]
    return [("swap", 2), conversion, ("swap", 2), ("format", None)]


def _intrinsic(name: str) -> _Steps:
    known: dict[str, _Steps] = {
        "INTRINSIC_UNARY_POSITIVE": [("unary", "pos")],
        "INTRINSIC_LIST_TO_TUPLE": [("to_tuple", None)],
        "INTRINSIC_STOPITERATION_ERROR": [],
    }
    return known.get(name, [("unsupported", f"the instruction {name}")])


def _made_function(flags: int) -> _Steps:
    """Before 3.13 its closure, annotations and defaults lie under the code."""
    return [("make_function", None), *(("equip", bit) for bit in (8, 4, 2, 1) if flags & bit)]


_NULL = [("null", None)]
_REWRITTEN: dict[str, Callable[[Any], _Steps]] = {
    "LOAD_CONST": lambda i: [("constant", i.argval)],
    "RETURN_CONST": lambda i: [("constant", i.argval), ("return_", None)],
    "LOAD_ASSERTION_ERROR": lambda i: [("constant", AssertionError)],
    "RETURN_GENERATOR": lambda i: [("constant", None)],
    "END_FOR": lambda i: [("constant", None)] * (_VERSION >= (3, 13)),  # for the POP_TOP that follows
    "LOAD_GLOBAL": lambda i: [*_NULL * (i.arg & 1), ("load_global", i.argval)][
        :: 1 if _VERSION < (3, 13) else -1
    ],
    "LOAD_ATTR": lambda i: [("attribute", i.argval), *_NULL * (_VERSION >= (3, 12) and i.arg & 1)],
    "LOAD_METHOD": lambda i: [("attribute", i.argval), *_NULL],
    "LOAD_FAST_LOAD_FAST": lambda i: [("load", i.arg >> 4), ("load", i.arg & 15)],
    "STORE_FAST_LOAD_FAST": lambda i: [("store", i.arg >> 4), ("load", i.arg & 15)],
    "STORE_FAST_STORE_FAST": lambda i: [("store", i.arg >> 4), ("store", i.arg & 15)],
    "IMPORT_NAME": lambda i: [("import_", i.argval)],
    "IMPORT_FROM": lambda i: [("copy", 1), ("attribute", i.argval)],
    "BINARY_OP": lambda i: [("binary", i.argrepr)],
    "COMPARE_OP": lambda i: [("compare", i.argval), *[("to_bool", None)] * i.argrepr.startswith("bool")],
    "UNARY_NEGATIVE": lambda i: [("unary", "neg")],
    "UNARY_POSITIVE": lambda i: [("unary", "pos")],
    "UNARY_INVERT": lambda i: [("unary", "invert")],
    "BINARY_SLICE": lambda i: [("build_slice", 2), ("subscript", None)],
    "CALL_INTRINSIC_1": lambda i: _intrinsic(i.argrepr),
    "CALL_KW": lambda i: [("name_keywords", None), ("call", i.arg)],
    "FORMAT_VALUE": lambda i: _formatting(i.arg),
    "FORMAT_SIMPLE": lambda i: [("constant", ""), ("format", None)],
    "FORMAT_WITH_SPEC": lambda i: [("format", None)],
    "CONVERT_VALUE": lambda i: [("convert", _CONVERSIONS[i.arg])],
    "MAKE_FUNCTION": lambda i: _made_function(i.arg or 0),
    "RERAISE": lambda i: [("raise_", 1)],
    "RAISE_VARARGS": lambda i: [("raise_", i.arg)],
    # An item that is not there in some rows sends those straight back for the next.
    "FOR_ITER": lambda i: [("next", i.argval), ("jump_if", None), ("pop", None), ("jump", i.offset)],
}


def _steps_of(instruction: dis.Instruction, code: CodeType) -> _Steps:
    name = instruction.opname
    if name in _RENAMED:
        return [(_RENAMED[name], instruction.arg)]
    if name in _REWRITTEN:
        return _REWRITTEN[name](instruction)
    if name == "KW_NAMES":
        return [("constant", code.co_consts[instruction.arg or 0]), ("name_keywords", None)]
    if name.startswith(("POP_JUMP_", "JUMP_IF_")):
        return _tested_jump(name, instruction.argval)
    if name in ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"):
        return [("jump", instruction.argval)]
    return [] if name in _NOTHING else [("unsupported", _CONSTRUCTS.get(name, f"the instruction {name}"))]


def program_of(code: CodeType) -> Program:
    if _VERSION not in VERSIONS or sys.implementation.name != "cpython":
        raise Decline(f"the bytecode of {sys.implementation.name} {_VERSION[0]}.{_VERSION[1]}")
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise Decline("`async`")
    # Code objects that differ only in these compare equal in some versions.
    return _decoded(code, code.co_linetable, code.co_exceptiontable)


@functools.lru_cache(maxsize=512)
def _decoded(code: CodeType, *_tables: bytes) -> Program:
    steps: list[tuple[str, Any, int, int]] = []
    numbers: dict[int, int] = {}
    line = code.co_firstlineno
    for instruction in dis.get_instructions(code):
        numbers[instruction.offset] = len(steps)
        line = (instruction.positions and instruction.positions.lineno) or line
        steps += [(*step, line, instruction.offset) for step in _steps_of(instruction, code)]
    handlers = {
        2 * unit: Handler(numbers[2 * target], depth >> 1, bool(depth & 1))
        for start, length, target, depth in handlers_of(code)
        for unit in range(start, start + length)
    }
    instructions = []
    for number, (name, argument, line, offset) in enumerate(steps):
        if name in _JUMPS:
            argument = number + 3 if argument is None else numbers[argument]
        instructions.append(Instruction(name, argument, line, handlers.get(offset)))
    cells = [name for name in code.co_cellvars if name not in code.co_varnames]
    names = (*code.co_varnames, *cells, *code.co_freevars)
    return Program(instructions, names, *_ordered(instructions), bool(code.co_flags & inspect.CO_GENERATOR))


def _successors(instructions: list[Instruction], number: int) -> list[int]:
    name, argument, _, handler = instructions[number]
    found = [] if handler is None else [handler.target]
    return found + [argument] * (name in _JUMPS) + [number + 1] * (name not in _ENDS)


def _ordered(instructions: list[Instruction]) -> tuple[frozenset[int], dict[int, int], dict[int, float]]:
    """Reverse postorder. Jumps are followed first, so that what is after a loop ranks after its body."""
    edges = {0: _successors(instructions, 0)}
    finished, pending = [], [(0, iter(edges[0]))]
    while pending:
        following = next((one for one in pending[-1][1] if one not in edges), None)
        if following is None:
            finished.append(pending.pop()[0])
        else:
            edges[following] = _successors(instructions, following)
            pending.append((following, iter(edges[following])))
    ranks = {number: rank for rank, number in enumerate(reversed(finished))}
    lap_ranks: dict[int, float] = {}
    for number, targets in edges.items():
        for target in targets:
            if ranks[target] <= ranks[number]:
                lap_ranks[target] = max(lap_ranks.get(target, 0), ranks[number] + 0.5)
    joins = itertools.chain.from_iterable(
        [target for target in targets if target != number + 1] for number, targets in edges.items()
    )
    return frozenset(joins), ranks, lap_ranks
