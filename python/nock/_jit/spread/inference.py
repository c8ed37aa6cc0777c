"""Which of a function's variables are distributed, from its text.

A variable is replicated if any use of it, or of a name or view for the same memory, needs all of it. Of the
others, those are distributed that lead to a reduction, a product or the rows of a `prange` loop. Both spread
backwards through assignments, to a fixed point.
"""

from __future__ import annotations

import ast
import enum
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from nock._jit.liveness import Names, read_by
from nock._jit.reductions import SIZES, Uses
from nock._jit.spread.effects import INNER_SCOPES, is_row_of, resolved
from nock._jit.spread.operations import Use, rule_of
from nock._jit.spread.sources import is_maker
from nock._jit.values import ABSENT

Parameters = list[tuple[str, Use]]  # of a `nock.jit` function: EACH for one that may be either

OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.MatMult: "matmul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.BitAnd: "and_",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}


class Need(enum.Enum):
    """What is asked of a value."""

    EITHER = enum.auto()
    SHARES = enum.auto()
    WHOLE = enum.auto()


class Way(enum.Enum):
    """How an operation has to be rewritten."""

    AS_IT_IS = enum.auto()
    CALL = enum.auto()
    JIT = enum.auto()  # a call of another `nock.jit` function
    MAKE = enum.auto()  # `np.zeros`
    FRAME = enum.auto()  # `frame.values`, which stays as it is around another frame


class _Form(NamedTuple):
    way: Way
    operands: list[tuple[ast.expr, Use]]


class Inference:
    def __init__(
        self,
        tree: ast.FunctionDef,
        variables: Names,
        outside: Mapping[str, Any],
        is_parallel: Callable[[ast.AST], bool],
        parameters_of: Callable[[Any], Parameters | None],
    ) -> None:
        """`variables` are those that nothing but the function's own statements can read."""
        self.variables = variables
        self._outside = outside
        self._is_parallel = is_parallel
        self._parameters_of = parameters_of
        self.replicated: dict[str, int] = {}  # with the line that needs it whole
        # What is distributed must not spread through a variable that later turns out to be replicated.
        for _ in ("replicated", "distributed"):
            self.distributed: set[str] = set()
            self._holders = {one.arg for one in ast.walk(tree.args) if isinstance(one, ast.arg)}
            known = None
            while known != (known := (len(self.replicated), len(self.distributed), len(self._holders))):
                self.ways: dict[ast.AST, Way] = {}
                self.frames: set[ast.AST] = set()
                self.to_cut: set[ast.AST] = set()
                self.to_gather: set[ast.AST] = set()
                for statement in tree.body:
                    self._visit(statement)

    def need_of(self, name: str) -> Need:
        if name not in self.variables or name in self.replicated:
            return Need.WHOLE
        return Need.SHARES if name in self.distributed else Need.EITHER

    def _ask(self, name: str, need: Need, line: int) -> bool:
        """Says whether the variable may hold a `Share`."""
        if need is Need.WHOLE:
            self.replicated.setdefault(name, line)
        elif need is Need.SHARES:
            self.distributed.add(name)
        return name in self._holders and self.need_of(name) is not Need.WHOLE

    def _visit(self, node: ast.AST) -> None:
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, value)
            case ast.AugAssign(ast.Name(name), _, value) if self.need_of(name) is not Need.WHOLE:
                if self._value(value, self.need_of(name)) or name in self._holders:
                    self._holders.add(name)
                    self.ways[node] = Way.CALL
            case ast.Return(ast.Tuple(values)):
                self.to_gather.update([one for one in values if self._value(one, Need.EITHER)])
            case ast.Return(ast.expr() as value):
                self._value(value, Need.EITHER)
            case ast.expr():
                self._value(node, Need.WHOLE)
            case ast.For(ast.Name(counter)) if self._is_parallel(node):
                self._parallel(node, counter)
            case _:
                self._rest(node, set())

    def _rest(self, node: ast.AST, done: set[ast.expr]) -> None:
        if isinstance(node, INNER_SCOPES):
            for name in read_by(node):
                self._ask(name, Need.WHOLE, node.lineno)
            return
        for child in ast.iter_child_nodes(node):
            if child in done:
                continue
            if done.intersection(ast.iter_child_nodes(child)):  # a method, or a keyword
                self._rest(child, done)
            else:
                self._visit(child)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Name(name), _:
                need = self.need_of(name)
                if self._value(value, need, self.replicated.get(name)) or need is Need.SHARES:
                    self._holders.add(name)
                if need is Need.SHARES:
                    self.to_cut.add(value)
            case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values) and not any(
                isinstance(one, ast.Starred) for one in (*targets, *values)
            ):
                for pair in zip(targets, values, strict=True):
                    self._assign(*pair)
            case _:
                self._visit(target)
                self._visit(value)

    def _parallel(self, loop: ast.For, counter: str) -> None:
        """A kernel gets its arrays from `loop.Loop`. Should Python run the loop, it gathers them."""
        uses = Uses(loop)
        for node, parent in uses.parents.items():
            if isinstance(node, INNER_SCOPES):
                self._rest(node, set())
            elif isinstance(node, ast.Name) and isinstance(parent, ast.AugAssign):
                self._ask(node.id, Need.WHOLE, node.lineno)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                need = Need.SHARES if is_row_of(node, counter, uses) else Need.WHOLE
                if self._ask(node.id, Need.EITHER if uses.asks_size(parent) else need, node.lineno):
                    self.to_gather.add(node)

    def _value(self, node: ast.expr, need: Need, line: int | None = None) -> bool:
        """Says whether the expression may give a `Share`. `line` is the one that needs it whole."""
        line = line or node.lineno
        if isinstance(node, ast.Name) and node.id in self.variables:
            is_share = isinstance(node.ctx, ast.Load) and self._ask(node.id, need, line)
        elif (form := self._form(node, need)) is not None:
            is_share = self._operation(node, form, need, line)
        else:
            self._rest(node, set())
            is_share = need is Need.SHARES and not isinstance(node, ast.Constant | ast.Starred)
            if is_share:
                self.to_cut.add(node)
        if is_share and need is Need.WHOLE:
            self.to_gather.add(node)
        return is_share and need is not Need.WHOLE

    def _operation(self, node: ast.expr, form: _Form, need: Need, line: int) -> bool:
        needs = {
            Use.SIZE: Need.EITHER,
            Use.VIEW: need,
            Use.EACH: Need.SHARES if need is Need.SHARES else Need.EITHER,
            Use.SPAN: Need.SHARES,
            Use.WHOLE: Need.WHOLE,
        }
        uses = [
            use
            for operand, use in form.operands
            if self._value(operand, needs[use], line if use is Use.VIEW else None)
        ]
        self._rest(node, {operand for operand, _ in form.operands})
        if form.way in (Way.FRAME, Way.MAKE):
            self.to_cut.add(node)
        elif form.way is not Way.JIT and not uses:
            return False
        if form.way is Way.FRAME:
            self.frames.add(form.operands[0][0])
        else:
            self.ways[node] = form.way
        return form.way is Way.JIT or uses != [Use.SIZE]

    def _form(self, node: ast.expr, need: Need) -> _Form | None:
        match node:
            case ast.BinOp(left, ast.MatMult(), right):
                return _Form(Way.CALL, [(left, Use.SPAN), (right, Use.SPAN)])
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                return _Form(Way.CALL, [(left, Use.EACH), (right, Use.EACH)])
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return _Form(Way.CALL, [(operand, Use.EACH)])
            case ast.Compare(left, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                return _Form(Way.AS_IT_IS, [(left, Use.SIZE)])
            case ast.Attribute(owner, name, ast.Load()) if name in SIZES or name == "T":
                return _Form(Way.AS_IT_IS, [(owner, Use.VIEW if name == "T" else Use.SIZE)])
            case ast.Subscript(
                owner, ast.Slice(None, None, None) | ast.Tuple([ast.Slice(None, None, None), *_]), ast.Load()
            ):
                return _Form(Way.AS_IT_IS, [(owner, Use.VIEW)])
            case ast.Attribute(owner, "values", ast.Load()) | ast.Call(ast.Attribute(owner, "to_numpy")):
                return _Form(Way.FRAME, [(owner, Use.WHOLE)]) if need is Need.SHARES else None
            case ast.Call() if not any(isinstance(one, ast.Starred) for one in node.args):
                return self._call(node, need)
        return None

    def _call(self, node: ast.Call, need: Need) -> _Form | None:
        function, args = resolved(node.func, self._outside), node.args
        if (parameters := self._parameters_of(function)) is not None:
            by_name = dict(parameters)
            operands = [(one, use) for one, (_, use) in zip(args, parameters, strict=False)]
            operands += [(one.value, by_name[one.arg]) for one in node.keywords if one.arg in by_name]
            return _Form(Way.JIT, operands)
        if is_maker(function):
            return _Form(Way.MAKE, []) if need is Need.SHARES else None
        if function is ABSENT and isinstance(node.func, ast.Attribute):
            function, args = getattr(np.ndarray, node.func.attr, None), [node.func.value, *args]
        rule = rule_of(function)
        if rule is None:
            return None
        # A ufunc's further arguments are written to.
        count = min(rule.operands, getattr(function, "nin", rule.operands))
        return _Form(Way.CALL, [(one, rule.use) for one in args[:count]])
