"""From a function to its syntax tree, and from a changed tree to a function with the same surroundings."""

from __future__ import annotations
import __future__

import ast
import copy
import dis
import inspect
from collections.abc import Mapping
from types import CellType, CodeType, FunctionType
from typing import Any


class NoSource(Exception):
    pass


def has_loops(code: CodeType) -> bool:
    return any("BACKWARD" in instruction.opname for instruction in dis.get_instructions(code))


def tree_of(function: FunctionType) -> ast.FunctionDef | None:
    """With the lines and columns of its file. None for a lambda, which has no statements."""
    code = function.__code__
    if code.co_name == "<lambda>":
        return None
    try:
        lines, first = inspect.getsourcelines(code)
        is_indented = lines[0][0] in " \t"
        tree: Any = ast.parse("if 1:\n" * is_indented + "".join(lines)).body[0]
    except (OSError, SyntaxError, IndexError):
        raise NoSource(f"the source of {code.co_name} is not available") from None
    tree = ast.increment_lineno(tree.body[0] if is_indented else tree, first - 1 - is_indented)
    if not isinstance(tree, ast.FunctionDef) or not _is_source_of(_compiled(tree, code, ()), code):
        raise NoSource(f"the source of {code.co_name} differs from the code that is running")
    return tree


def _is_source_of(fresh: CodeType, running: CodeType) -> bool:
    """Their instructions may differ, since the compiler treats a module's imported names specially."""

    def outline(code: CodeType) -> tuple[object, ...]:
        numbers = [value for value in code.co_consts if isinstance(value, int | float)]
        operators = [
            one.arg for one in dis.get_instructions(code) if one.opname in ("BINARY_OP", "COMPARE_OP")
        ]
        return code.co_names, code.co_varnames, code.co_freevars, repr(numbers), operators

    return outline(fresh) == outline(running)


def _compiled(tree: ast.FunctionDef, model: CodeType, more_cells: tuple[str, ...]) -> CodeType:
    """Inside a function that has its free variables, in a class that mangles names as its own does."""
    tree = copy.copy(tree)
    tree.decorator_list, tree.name = [], "_nock_function"
    scopes = model.co_qualname.split(".")[:-1]
    classes = [
        name
        for name, after in zip(scopes, [*scopes[1:], ""], strict=False)
        if "<locals>" not in (name, after)
    ]
    cells = ", ".join((*model.co_freevars, *more_cells))
    module: Any = ast.parse(f"class {classes[-1] if classes else '_'}:\n def outer({cells}): 0")
    module.body[0].body[0].body = [tree]
    flags = model.co_flags & __future__.annotations.compiler_flag
    code = compile(ast.fix_missing_locations(module), model.co_filename, "exec", flags, dont_inherit=True)
    for _ in ("class", "outer", "function"):
        code = [value for value in code.co_consts if isinstance(value, CodeType)][-1]
    return code.replace(co_name=model.co_name, co_qualname=model.co_qualname)


def rebuilt(function: FunctionType, tree: ast.FunctionDef, hidden: Mapping[str, object]) -> FunctionType:
    """The function with this body, which can also read the `hidden` values by name."""
    model = function.__code__
    code = _compiled(tree, model, tuple(hidden))
    cells = dict(zip(model.co_freevars, function.__closure__ or (), strict=True))
    cells |= {name: CellType(value) for name, value in hidden.items()}
    closure = tuple(cells[name] for name in code.co_freevars)
    result = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result
