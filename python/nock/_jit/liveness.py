"""Which variables a statement reads, binds, and needs from before it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

LoopNode: TypeAlias = ast.For | ast.While
Names: TypeAlias = frozenset[str]

_SEE_EVERY_VARIABLE = frozenset({"locals", "vars", "eval", "exec", "breakpoint"})
_RUN_LATER = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.GeneratorExp)


def _names(nodes: Iterable[ast.AST], *contexts: type) -> Names:
    found = (one for node in nodes for one in ast.walk(node) if isinstance(one, ast.Name))
    return frozenset(one.id for one in found if isinstance(one.ctx, contexts))


def read_by(*nodes: ast.AST) -> Names:
    updated = (one.target for node in nodes for one in ast.walk(node) if isinstance(one, ast.AugAssign))
    return _names(nodes, ast.Load, ast.Del) | _names(updated, ast.Store)


def bound_by(*nodes: ast.AST) -> Names:
    """Without the variables of comprehensions, which are their own."""
    names, pending = set(), list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        pending += (
            [node.iter, *node.ifs] if isinstance(node, ast.comprehension) else ast.iter_child_nodes(node)
        )
    return frozenset(names)


def seen_from_elsewhere(function: ast.FunctionDef) -> Names:
    """What may be read at any time: by inner functions, through `global`, or as `@name` in a `query`."""
    if sees_every_variable(function):
        return bound_by(function)
    names: set[str] = set()
    for node in ast.walk(function):
        if isinstance(node, ast.Global | ast.Nonlocal):
            names.update(node.names)
        elif isinstance(node, _RUN_LATER) and node is not function:
            names |= read_by(node) - _own_variables(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.update(re.findall(r"@(\w+)", node.value))
    return frozenset(names)


def sees_every_variable(function: ast.FunctionDef) -> bool:
    return any(
        getattr(node, "id", None) in _SEE_EVERY_VARIABLE or getattr(node, "attr", None) == "eval"
        for node in ast.walk(function)
    )


def _own_variables(scope: ast.AST) -> Names:
    if isinstance(scope, ast.GeneratorExp):
        return bound_by(*(clause.target for clause in scope.generators))
    if not isinstance(scope, ast.FunctionDef | ast.Lambda):
        return frozenset()
    parameters = {one.arg for one in ast.walk(scope.args) if isinstance(one, ast.arg)}
    return bound_by(*scope.body) | parameters if isinstance(scope, ast.FunctionDef) else frozenset(parameters)


class _Exits(NamedTuple):
    """What is needed where a `break` or a `continue` leads, and by the handlers of an exception."""

    broken: Names = frozenset()
    continued: Names = frozenset()
    raised: Names = frozenset()


class Liveness:
    """Works backwards through statements, and notes what is needed after each loop, and by its handlers."""

    def __init__(self) -> None:
        self.after: dict[LoopNode, Names] = {}
        self.on_error: dict[LoopNode, Names] = {}

    def before(self, block: Sequence[ast.stmt], live: Names, exits: _Exits | None = None) -> Names:
        exits = exits or _Exits()
        for statement in reversed(block):
            live = self._before(statement, live, exits) | exits.raised
        return live

    def _before(self, node: ast.stmt, live: Names, exits: _Exits) -> Names:
        match node:
            case ast.Assign() | ast.AnnAssign(value=ast.expr()):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                return live - bound_by(*targets) | read_by(node)
            case ast.Return() | ast.Raise():
                return read_by(node)
            case ast.Break():
                return exits.broken
            case ast.Continue():
                return exits.continued
            case ast.If():
                branches = self.before(node.body, live, exits) | self.before(node.orelse, live, exits)
                return branches | read_by(node.test)
            case ast.For() | ast.While():
                return self._before_loop(node, live, exits)
            case ast.With():
                return self.before(node.body, live, exits) | read_by(*node.items)
            case ast.Try() | ast.TryStar():
                return self._before_try(node, live, exits)
            case ast.Match():
                cases = (self.before(case.body, live, exits) for case in node.cases)
                return live.union(read_by(node), *cases)
        return live | read_by(node)

    def _before_loop(self, node: LoopNode, live: Names, exits: _Exits) -> Names:
        self.after[node] = live | self.after.get(node, frozenset())
        self.on_error[node] = exits.raised | self.on_error.get(node, frozenset())
        at_head = self.before(node.orelse, live, exits)
        is_for = isinstance(node, ast.For)
        head = node.target if isinstance(node, ast.For) else node.test
        while True:
            body = self.before(node.body, at_head, _Exits(live, at_head, exits.raised))
            needed = at_head | read_by(head) | (body - bound_by(head) if is_for else body)
            if needed == at_head:
                return needed | read_by(node.iter) if isinstance(node, ast.For) else needed
            at_head = needed

    def _before_try(self, node: ast.Try | ast.TryStar, live: Names, exits: _Exits) -> Names:
        ending = self.before(node.finalbody, live, exits)
        exits = exits._replace(raised=exits.raised | read_by(*node.finalbody))
        handled = exits.raised.union(
            read_by(*(handler.type for handler in node.handlers if handler.type)),
            *(self.before(handler.body, ending, exits) for handler in node.handlers),
        )
        return self.before(node.body, self.before(node.orelse, ending, exits), exits._replace(raised=handled))
