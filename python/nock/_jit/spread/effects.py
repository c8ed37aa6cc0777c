"""Whether a `prange` loop changes anything but its reductions, and the rows that its counter selects.

Threads share memory, so any write will do for them. Ranks must know what to send each other afterwards.
"""

from __future__ import annotations

import ast
import builtins
import math
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from nock._jit import source, values
from nock._jit.liveness import Names, bound_by
from nock._jit.reductions import SIZES, Uses
from nock._jit.scope import ORIGINAL, NotCompiled
from nock._jit.values import ABSENT

INNER_SCOPES = (
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.Lambda,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)

# NumPy's functions and methods that give something new, with the most arguments among which is no output.
_READERS = {
    **dict.fromkeys(["sum", "prod", "min", "max", "mean", "var", "std", "any", "all", "argmin", "argmax"], 2),
    **dict.fromkeys(["dot", "outer", "norm", "searchsorted", "astype", "zeros_like", "empty_like"], 2),
    **dict.fromkeys(["median", "argsort", "cumsum", "copy", "array", "count_nonzero", "permutation"], 1),
    **dict.fromkeys(["where", "choice"], 3),
}
_BUILT_IN_READERS = len, range, abs, int, float, bool, round, sum, any, all


def resolved(node: ast.expr, outside: Mapping[str, Any]) -> Any:
    """What a name such as `np.linalg.norm` stands for, or ABSENT."""
    if isinstance(node, ast.Attribute) and isinstance(owner := resolved(node.value, outside), ModuleType):
        return vars(owner).get(node.attr, ABSENT)
    return outside.get(node.id, ABSENT) if isinstance(node, ast.Name) else ABSENT


def outside_of(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    found = vars(builtins) | dict(values.surroundings(function))
    return {name: one for name, one in found.items() if name not in (*code.co_varnames, *code.co_cellvars)}


def is_row_of(array: ast.expr, counter: str, uses: Uses) -> bool:
    return any(getattr(index, "id", None) == counter for index in uses.indexes(array)[:1])


def code_used(loop: ast.For, code: Mapping[str, Any]) -> values.Code:
    used = values.Code()
    names = tuple({one.attr for one in ast.walk(loop) if isinstance(one, ast.Attribute)})
    for name, value in code.items():
        used.fingerprint(name, value, names)
    return used


def rows_written(
    loop: ast.For, data: Mapping[str, Any], code: Mapping[str, Any], reductions: Names
) -> list[str]:
    """The arrays to whose row `counter` the loop writes. Raises if it may have another effect."""
    if "print" in code_used(loop, code).read_from_outside or any(value is print for value in code.values()):
        raise NotCompiled("it prints")
    uses, counter = Uses(loop), ast.unparse(loop.target)
    axes = {name: _axes_of(value) for name, value in data.items() if name not in reductions}
    written = [
        name
        for name, value in data.items()
        if name not in reductions
        and type(value) is np.ndarray
        and any(map(uses.is_written, uses.of(name)))
        and all(is_row_of(one, counter, uses) for one in uses.of(name))
    ]
    _Views(axes, code, ()).check(loop, frozenset(written))
    return written


def _axes_of(value: Any) -> float:
    if type(value) is tuple:
        return math.inf if any(map(_axes_of, value)) else 0
    return value.ndim or math.inf if type(value) is np.ndarray else 0


class _Views:
    """Follows the memory of a loop's arrays through variables and calls.

    Of each expression it finds the most axes that it has as a view of that memory: 0 if it is a number or a
    new array, and infinity if it is unknown.
    """

    def __init__(self, axes: dict[str, float], outside: Mapping[str, Any], callers: tuple[Any, ...]) -> None:
        self.axes = axes
        self.outside = outside
        self.callers = callers

    def check(self, body: ast.AST, allowed: Names) -> float:
        """Raises if it may write to an array that is not `allowed`. Gives the axes of what it returns."""
        nodes = list(ast.walk(body))
        has_containers = any(
            isinstance(one, ast.List | ast.ListComp | ast.Dict | ast.DictComp) for one in nodes
        )
        known = None
        while known != (known := dict(self.axes)):
            for node in nodes:
                self._bind(node, has_containers)
        for node in nodes:
            if isinstance(node, ast.FunctionDef | ast.Lambda) and node is not body:
                raise NotCompiled(f"line {node.lineno} defines a function")
            if isinstance(node, ast.Call):
                self._of(node)
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                self._write(node.target, frozenset())
            elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
                self._write(node.value, allowed)
        return max((self._of(one.value) for one in nodes if isinstance(one, ast.Return)), default=0)

    def _write(self, array: ast.expr, allowed: Names) -> None:
        root = array
        while isinstance(root, ast.Subscript):
            root = root.value
        if self._of(array) and getattr(root, "id", None) not in allowed:
            raise NotCompiled(f"line {array.lineno} writes to {ast.unparse(array)}, and not by the counter")

    def _bind(self, node: ast.AST, has_containers: bool) -> None:
        match node:
            case ast.Assign(targets, value):
                axes = self._of(value)
            case ast.AnnAssign(target, _, value) | ast.NamedExpr(target, value):
                targets, axes = [target], self._of(value)
            case ast.AugAssign(target, _, value) if self._of(value) == math.inf and has_containers:
                targets, axes = [target], math.inf
            case ast.For(target, value) | ast.comprehension(target, value):
                targets, axes = [target], self._of(value) - 1
            case ast.Match(value) if self._of(value):
                raise NotCompiled(f"line {value.lineno} matches an array")
            case _:
                return
        for name in bound_by(*targets):
            self.axes[name] = max(self.axes.get(name, 0), axes)
        if axes > 0 and has_containers and any(isinstance(one, ast.Subscript) for one in targets):
            raise NotCompiled(f"line {targets[0].lineno} may put an array in a list")

    def _of(self, node: ast.AST | None) -> float:
        match node:
            case None | ast.Compare():
                return 0
            case ast.Name(name):
                return self.axes.get(name, 0)
            case ast.Subscript(array, index):
                return self._indexed(self._of(array), index.elts if isinstance(index, ast.Tuple) else [index])
            case ast.Attribute(array, name):
                return 0 if name in SIZES else self._of(array) if name == "T" else self._unknown(node)
            case ast.BinOp(left, _, right):  # new, unless it joins tuples
                return math.inf if math.inf in (self._of(left), self._of(right)) else 0
            case ast.UnaryOp():
                return 0
            case ast.Call():
                return self._call(node)
        return self._unknown(node)

    def _unknown(self, node: Any) -> float:
        return math.inf if any(map(self._of, ast.iter_child_nodes(node))) else 0

    def _indexed(self, axes: float, indexes: list[ast.expr]) -> float:
        for index in indexes:
            is_odd = isinstance(index, ast.Constant) and not isinstance(index.value, int)
            if axes and (is_odd or getattr(index, "attr", None) == "newaxis"):
                return math.inf
        return max(0, axes - sum(not isinstance(index, ast.Slice) for index in indexes))

    def _call(self, node: ast.Call) -> float:
        function, args = resolved(node.func, self.outside), node.args
        if function is slice:
            raise NotCompiled(f"line {node.lineno} keeps a slice")
        name = getattr(function, "__name__", None) if values.package_of(function) == "numpy" else None
        if function is ABSENT and isinstance(node.func, ast.Attribute):
            name, args = node.func.attr, [node.func.value, *args]
        axes = list(map(self._of, args))
        named = {str(one.arg): self._of(one.value) for one in node.keywords}
        if not any(axes) and not any(named.values()) and not (function is ABSENT and self._of(node.func)):
            return 0
        is_plain = not any(isinstance(one, ast.Starred) for one in args)
        most = function.nin if type(function) is np.ufunc else _READERS.get(name or "", -1)
        if is_plain and named.keys() <= {"axis"} and len(args) <= most:
            return 0
        if any(function is one for one in _BUILT_IN_READERS) and math.inf not in axes:
            return 0
        if function in (min, max, zip, enumerate):
            if function in (min, max) and len(args) == 1:
                return max(axes[0] - 1, 0)
            return 1 if max(axes, default=0) == 1 and not named else math.inf
        if is_plain and type(function) is FunctionType and not values.is_library_code(function):
            return self._within(getattr(function, ORIGINAL, function), axes, named)
        raise NotCompiled(
            f"line {node.lineno} gives an array to {ast.unparse(node.func)}, which may change it"
        )

    def _within(self, function: FunctionType, axes: list[float], named: dict[str, float]) -> float:
        code = function.__code__
        try:
            tree = source.tree_of(function)
        except source.NoSource as error:
            raise NotCompiled(str(error)) from None
        if tree is None or function in self.callers or len(axes) > code.co_argcount:
            raise NotCompiled(f"it gives an array to {code.co_name}, which may change it")
        given = dict(zip(code.co_varnames, axes, strict=False)) | named
        return _Views(given, outside_of(function), (*self.callers, function)).check(tree, frozenset())
