"""A `nock.jit` function, rewritten as the inference says.

    x = frame.values                x = cut(in_shares(frame).values)
    print(x @ w)                    print(whole(prepared(operator.matmul, x, w)()))

It is rewritten at its first call, when the functions that it calls exist.
"""

from __future__ import annotations

import ast
import functools
import linecache
import operator
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from nock import _deferred, _ranks
from nock._jit import rewrite, source
from nock._jit.liveness import Names, sees_every_variable
from nock._jit.scope import SPREAD
from nock._jit.spread import effects, operations, shares, sources
from nock._jit.spread.inference import OPERATORS, Inference, Need, Parameters, Way
from nock._jit.spread.loop import Loop
from nock._jit.spread.operations import Use
from nock._jit.spread.shares import Share

Function = Callable[..., Any]

_USES = {Need.EITHER: Use.EACH, Need.SHARES: Use.SPAN, Need.WHOLE: Use.WHOLE}


class _Rewritten(NamedTuple):
    call: Function  # may return a `Share`
    parameters: Parameters
    inference: Inference
    loops: list[Any]


class _Array(NamedTuple):
    """A variable, as a call left it."""

    name: str
    shape: tuple[int, ...]
    is_share: bool
    holds_all: bool
    why_gathered: str | None


class Spread:
    def __init__(self, function: FunctionType, alone: Function, wrap: Callable[[Function], Function]) -> None:
        """`alone` is the decorated function of one rank, and `wrap` makes such a thing of another body."""
        self.function = function
        self._wrap = wrap
        self.is_being_rewritten = False
        self._arrays: list[_Array] | None = None

        @functools.wraps(alone)
        def jitted(*args: Any, **kwargs: Any) -> Any:
            # The engine calls a registered function on whichever rank and thread has the rows.
            if not _ranks.are_joined() or _deferred.current.functions or self.rewritten is None:
                return alone(*args, **kwargs)
            with shares.one_call():
                return shares.whole(self.rewritten.call(*args, **kwargs))

        setattr(jitted, SPREAD, self)
        self.jitted = jitted

    @functools.cached_property
    def rewritten(self) -> _Rewritten | None:
        try:
            tree = source.tree_of(self.function)
        except source.NoSource:
            return None
        self.is_being_rewritten = True
        try:
            return None if tree is None else self._rewrite(tree)
        finally:
            self.is_being_rewritten = False

    def _rewrite(self, tree: ast.FunctionDef) -> _Rewritten:
        function, code = self.function, self.function.__code__
        hidden = sees_every_variable(tree) or any(map(_is_query_in_a_variable, ast.walk(tree)))
        offers = rewrite.Rewriter(function, tree, Loop)
        offers.generic_visit(tree)
        variables: Names = frozenset() if hidden else frozenset(code.co_varnames) - offers.shared
        variables -= {one.arg for one in (tree.args.vararg, tree.args.kwarg) if one}
        inference = Inference(
            tree, variables, effects.outside_of(function), offers.is_parallel, _parameters_of
        )
        needs = {
            name: inference.need_of(name)
            for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        }
        entry = "\n".join(f"{name} = _nock_cut({name})" for name in needs if needs[name] is Need.SHARES)
        body = [*tree.body, ast.copy_location(ast.Return(None), tree.body[-1])]
        tree.body = [*ast.parse(entry).body, *map(_Rewriter(inference).visit, body)]
        for statement in tree.body[: -len(body)]:
            for part in ast.walk(statement):
                ast.copy_location(part, body[0])
        names = {
            "_nock_cut": shares.cut,
            "_nock_whole": shares.whole,
            "_nock_call": operations.prepared,
            "_nock_jit": _prepared,
            "_nock_make": sources.made,
            "_nock_frame": sources.in_shares,
            "_nock_operator": operator,
            "_nock_leave": self._leave,
        }
        call = self._wrap(source.rebuilt(function, tree, names | offers.hidden))
        return _Rewritten(
            call, [(name, _USES[need]) for name, need in needs.items()], inference, offers.loops
        )

    def _leave(self, result: Any, variables: Mapping[str, Any]) -> Any:
        self._arrays = [
            _Array(name, value.shape, True, value.holds_all, value.why_gathered)
            if type(value) is Share
            else _Array(name, value.shape, False, True, None)
            for name, value in variables.items()
            if type(value) in (Share, np.ndarray) and not name.startswith("_nock_")
        ]
        return result

    def explain(self) -> str:
        name = self.function.__name__
        if self.rewritten is None:
            return f"{name} runs whole on every rank, as its source is not available"
        if self._arrays is None:
            return f"{name} has not returned from a call on the ranks yet"
        lines = [f"{name}, as its last call on {_ranks.count()} ranks left it:"]
        for array in self._arrays:
            lines.append(
                f"  {array.name} {list(array.shape)}: {self._state(array, self.rewritten.inference)}"
            )
        for loop in self.rewritten.loops:
            if loop.outcome is not None:
                lines.append(f"  prange at line {loop.shape.node.lineno}: {loop.outcome}")
        return "\n".join(lines)

    def _state(self, array: _Array, inference: Inference) -> str:
        if array.why_gathered:
            return f"gathered, as {array.why_gathered}"
        if array.is_share:
            return "distributed, though every rank holds all of it" if array.holds_all else "distributed"
        if array.name not in inference.variables:
            return "replicated, as other code may read it"
        if (line := inference.replicated.get(array.name)) is not None:
            text = linecache.getline(self.function.__code__.co_filename, line).strip()
            return f"replicated, as line {line} needs all of it: {text}"
        if array.name in inference.distributed:
            return "replicated, as it has fewer than min_rows rows, or is not of numbers"
        return "replicated, as it leads to no reduction, product or prange loop"


def spread_of(function: Any) -> Spread | None:
    """Another decorator may have copied the attribute to a function of its own."""
    spread = vars(function).get(SPREAD) if type(function) is FunctionType else None
    return spread if spread is not None and spread.jitted is function else None


def _parameters_of(function: Any) -> Parameters | None:
    spread = spread_of(function)
    if spread is None or spread.is_being_rewritten or spread.rewritten is None:
        return None
    return spread.rewritten.parameters


def _prepared(function: Any, /, *args: Any, **kwargs: Any) -> Callable[[], Any]:
    """The call of what was a `nock.jit` function when its caller was rewritten."""
    spread = spread_of(function)
    if spread is None or spread.rewritten is None:
        return operations.prepared(function, *args, **kwargs)
    code, parameters = spread.function.__code__, spread.rewritten.parameters
    by_place = {
        place for place, (_, use) in enumerate(parameters[: code.co_argcount]) if use is not Use.WHOLE
    }
    by_keyword = {name for name, use in parameters[code.co_posonlyargcount :] if use is not Use.WHOLE}
    given = [one if place in by_place else shares.whole(one) for place, one in enumerate(args)]
    named = {name: one if name in by_keyword else shares.whole(one) for name, one in kwargs.items()}
    return functools.partial(spread.rewritten.call, *given, **named)


def _is_query_in_a_variable(node: ast.AST) -> bool:
    """Its text may name any variable, as `@name`."""
    is_query = isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "query"
    return is_query and not any(isinstance(one, ast.Constant) for one in getattr(node, "args", ()))


def _call(name: str, *args: ast.expr, keywords: Any = ()) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(args), list(keywords))


def _operation(name: str, *operands: ast.expr) -> ast.Call:
    function = ast.Attribute(ast.Name("_nock_operator", ast.Load()), name, ast.Load())
    return ast.Call(_call("_nock_call", function, *operands), [], [])


class _Rewriter(ast.NodeTransformer):
    def __init__(self, inference: Inference) -> None:
        self.inference = inference

    def visit(self, node: Any) -> Any:
        if not isinstance(node, effects.INNER_SCOPES):
            self.generic_visit(node)
        new = self._in_its_way(node, self.inference.ways.get(node, Way.AS_IT_IS))
        if node in self.inference.frames:
            new = _call("_nock_frame", new)
        if node in self.inference.to_cut:
            new = _call("_nock_cut", new)
        if node in self.inference.to_gather:
            new = _call("_nock_whole", new)
        if isinstance(node, ast.Return):
            node.value = _call("_nock_leave", node.value or ast.Constant(None), _call("_nock_locals"))
        return new if new is node else ast.fix_missing_locations(ast.copy_location(new, node))

    def _in_its_way(self, node: Any, way: Way) -> Any:
        match node:
            case _ if way is Way.AS_IT_IS:
                return node
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _operation(OPERATORS[type(op)], left, right)
            case ast.UnaryOp(op, operand):
                return _operation(OPERATORS[type(op)], operand)
            case ast.AugAssign(ast.Name(name) as target, op, value):
                updated = _operation(f"i{OPERATORS[type(op)].rstrip('_')}", ast.Name(name, ast.Load()), value)
                is_cut = self.inference.need_of(name) is Need.SHARES
                return ast.Assign([target], _call("_nock_cut", updated) if is_cut else updated)
        helper = {Way.CALL: "_nock_call", Way.JIT: "_nock_jit", Way.MAKE: "_nock_make"}[way]
        return ast.Call(_call(helper, node.func, *node.args, keywords=node.keywords), [], [])
