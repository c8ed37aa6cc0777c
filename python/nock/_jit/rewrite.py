"""Puts an offer to run it compiled in front of each loop of a function.

    for i in range(len(df)):            _nock_0_0 = len(df)
        total += x[i]                   _nock_done = _nock_loops[0](_nock_locals())
                                        if _nock_done is None:
                                            for i in range(_nock_0_0):
                                                total += x[i]
                                        else:
                                            if "total" in _nock_done: total = _nock_done["total"]

What a loop runs over is computed first, once and by Python, so that it may be any code.
"""

from __future__ import annotations

import ast
import copy
from types import FunctionType
from typing import Any

import nock
from nock._jit import source
from nock._jit.liveness import Liveness, LoopNode, bound_by, seen_from_elsewhere
from nock._jit.loop import RETURNED, Loop, Shape

_ITERATORS = frozenset({"range", "zip", "enumerate"})


def with_loops_offered(function: FunctionType) -> FunctionType:
    tree = source.tree_of(function)
    if tree is None:
        return function
    rewriter = Rewriter(function, tree, Loop)
    rewriter.generic_visit(tree)
    return source.rebuilt(function, tree, rewriter.hidden)


class Rewriter(ast.NodeTransformer):
    def __init__(self, function: FunctionType, tree: ast.FunctionDef, loop_class: type[Loop]) -> None:
        self.function = function
        self.loop_class = loop_class
        self.loops: list[Loop] = []
        self.hidden: dict[str, Any] = {
            "_nock_loops": self.loops,
            "_nock_locals": locals,
        }  # that the offers read
        self.shared = seen_from_elsewhere(tree)
        self.liveness = Liveness()
        self.liveness.before(tree.body, frozenset())

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr):
            return node
        if not isinstance(node, ast.For | ast.While):
            return self.generic_visit(node)
        if not self.is_parallel(node) and any(map(self.is_parallel, ast.walk(node))):
            return self.generic_visit(node)  # Python drives the parallel loops inside it
        return self._offered(node)

    def is_parallel(self, node: ast.AST) -> bool:
        return (
            isinstance(node, ast.For) and isinstance(node.iter, ast.Call) and self._is_prange(node.iter.func)
        )

    def _is_prange(self, called: ast.expr) -> bool:
        if isinstance(called, ast.Name):
            return called.id == "prange" or self.function.__globals__.get(called.id) is nock.prange
        return isinstance(called, ast.Attribute) and called.attr == "prange"

    def _hoisted(self, node: ast.expr, statements: list[ast.stmt]) -> ast.expr:
        if (
            isinstance(node, ast.Call)
            and (getattr(node.func, "id", None) in _ITERATORS or self._is_prange(node.func))
            and not any(isinstance(argument, ast.Starred) for argument in node.args)
            and all(isinstance(keyword.value, ast.Constant) for keyword in node.keywords)
        ):
            node.args = [self._hoisted(argument, statements) for argument in node.args]
            return node
        name = f"_nock_{len(self.loops)}_{len(statements)}"
        statements.append(ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], node), node))
        return ast.copy_location(ast.Name(name, ast.Load()), node)

    def _offered(self, node: LoopNode) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        bound = bound_by(node)
        walks_rows = False
        if isinstance(node, ast.For):
            called = {getattr(part, "attr", None) for part in ast.walk(node.iter)}
            walks_rows = bool(called & {"iterrows", "itertuples"})
            node.iter = self._hoisted(node.iter, statements)
        shape = Shape(
            node=copy.deepcopy(node),
            outputs=bound & (self.liveness.after[node] | self.shared),
            needed_on_error=bound & self.liveness.on_error[node],
            shared=bound & self.shared,
            is_parallel=self.is_parallel(node),
            walks_rows=walks_rows,
        )
        taken = [
            f"if {name!r} in _nock_done: {name} = _nock_done[{name!r}]" for name in sorted(shape.outputs)
        ]
        offer: Any = ast.parse(
            f"_nock_done = _nock_loops[{len(self.loops)}](_nock_locals())\n"
            "if _nock_done is None: pass\n"
            f"elif {RETURNED!r} in _nock_done: return _nock_done[{RETURNED!r}]\n"
            "else:\n " + "\n ".join([*taken, "del _nock_done"])
        )
        for part in ast.walk(offer):
            ast.copy_location(part, node.iter if isinstance(node, ast.For) else node.test)
        self.loops.append(self.loop_class(self.function, shape))
        offer.body[1].body = [self.generic_visit(node)]
        return [*statements, *offer.body]
