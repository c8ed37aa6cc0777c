"""Whether the iterations of a `prange` loop can run at once, and which variables they accumulate into."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nock._jit.liveness import Liveness, Names, bound_by, read_by
from nock._jit.scope import NotCompiled

SIZES = frozenset({"shape", "size", "ndim", "dtype"})


class Fold(NamedTuple):
    combine: Callable[[Any, Any], Any]
    identity: int | None  # None where the first value can be used again and again


_SUM = Fold(operator.add, 0)
_OPERATORS: dict[type, Fold] = {
    ast.Add: _SUM,
    ast.Sub: _SUM,
    ast.Mult: Fold(operator.mul, 1),
    ast.BitXor: Fold(operator.xor, 0),
    ast.BitAnd: Fold(operator.and_, None),
    ast.BitOr: Fold(operator.or_, None),
}
_CALLS = {"min": Fold(min, None), "max": Fold(max, None)}


class Reduction(NamedTuple):
    name: str
    fold: Fold
    is_in_place: bool  # if it is an array

    def start(self, first: Any) -> Any:
        """What one part of the loop begins with."""
        identity = self.fold.identity
        if isinstance(first, np.ndarray):
            return first.copy("K") if identity is None else np.full_like(first, identity)
        return first if identity is None else type(first)(identity)

    def total(self, first: Any, parts: list[Any]) -> Any:
        result = first
        for part in parts:
            result = self.fold.combine(result, part)
        if not (self.is_in_place and isinstance(first, np.ndarray)):
            return result
        first[...] = result
        return first


class Uses:
    """Each place where a loop's body names a variable."""

    def __init__(self, node: ast.AST) -> None:
        self.parents = {child: parent for parent in ast.walk(node) for child in ast.iter_child_nodes(parent)}

    def of(self, name: str) -> list[ast.Name]:
        """Without those that only ask for its size."""
        found = (node for node in self.parents if isinstance(node, ast.Name) and node.id == name)
        return [node for node in found if not self.asks_size(self.parents[node])]

    def asks_size(self, parent: ast.AST) -> bool:
        is_length = isinstance(parent, ast.Call) and getattr(parent.func, "id", None) == "len"
        return is_length or getattr(parent, "attr", None) in SIZES

    def element(self, node: ast.expr) -> ast.expr:
        """The whole of `a[i][j]`, given `a`."""
        while isinstance(parent := self.parents[node], ast.Subscript) and parent.value is node:
            node = parent
        return node

    def indexes(self, node: ast.expr) -> list[ast.expr]:
        parent = self.parents[node]
        if not isinstance(parent, ast.Subscript) or parent.value is not node:
            return []
        return parent.slice.elts if isinstance(parent.slice, ast.Tuple) else [parent.slice]

    def is_written(self, node: ast.expr) -> bool:
        return isinstance(getattr(self.element(node), "ctx", None), ast.Store)


def _fold_of(statement: ast.AST, target: ast.expr) -> Fold | None:
    """For `x += e`, `x = x + e` and `x = max(x, e)`, where x is the target."""
    if isinstance(statement, ast.AugAssign):
        return _OPERATORS.get(type(statement.op))
    if (
        not isinstance(statement, ast.Assign)
        or len(statement.targets) > 1
        or not isinstance(target, ast.Name)
    ):
        return None
    value = statement.value
    if isinstance(value, ast.BinOp):
        operands = [value.left] if isinstance(value.op, ast.Sub) else [value.left, value.right]
        fold = _OPERATORS.get(type(value.op))
    elif isinstance(value, ast.Call) and len(value.args) > 1 and not value.keywords:
        operands, fold = value.args, _CALLS.get(getattr(value.func, "id", ""))
    else:
        return None
    return fold if any(getattr(operand, "id", None) == target.id for operand in operands) else None


def _as_reduction(name: str, uses: Uses) -> Reduction | None:
    """If every use of the variable, or of its elements, is an update of one kind."""
    found = uses.of(name)
    targets = [uses.element(node) for node in found if uses.is_written(node)]
    folds = {_fold_of(uses.parents[target], target) for target in targets}
    rebinds = sum(isinstance(uses.parents[target], ast.Assign) for target in targets)
    fold = folds.pop() if len(folds) == 1 else None
    if fold is None or len(found) != len(targets) + rebinds:
        return None
    return Reduction(name, fold, not rebinds)


def _is_linear(index: ast.expr) -> bool:
    allowed = ast.Name, ast.Constant, ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Load, ast.Slice
    return all(isinstance(part, allowed) for part in ast.walk(index))


def _shares_an_index(name: str, uses: Uses, accepts: Callable[[ast.expr], bool]) -> bool:
    """Whether all uses of an array have the same accepted index on some axis."""
    axes = zip(*map(uses.indexes, uses.of(name)), strict=False)
    return any(accepts(axis[0]) and len(set(map(ast.dump, axis))) == 1 for axis in axes)


def _array_reduction(name: str, counter: str, own: Names, uses: Uses) -> Reduction | None:
    """For an array that the loop writes to. None if the iterations write to places of their own."""
    if _shares_an_index(name, uses, lambda index: getattr(index, "id", None) == counter):
        return None
    if (reduction := _as_reduction(name, uses)) is not None:
        return reduction
    if _shares_an_index(name, uses, lambda index: counter in read_by(index) and _is_linear(index)):
        return None
    places = list(map(uses.element, uses.of(name)))
    if all(
        isinstance(uses.parents[place], ast.Assign) and uses.is_written(place) and read_by(place) & own
        for place in places
    ):
        return None
    raise NotCompiled(f"one iteration may read or overwrite what another writes to {name}")


def _ends_early(node: ast.AST, is_inner: bool = False) -> bool:
    if isinstance(node, ast.Return) or (isinstance(node, ast.Break) and not is_inner):
        return True
    is_inner |= isinstance(node, ast.For | ast.While)
    return any(_ends_early(child, is_inner) for child in ast.iter_child_nodes(node))


def reductions_of(loop: ast.For, inputs: Names, outputs: Names) -> list[Reduction]:
    """Raises unless the iterations are otherwise independent, as far as the loop's own text shows."""
    if not isinstance(loop.target, ast.Name) or loop.orelse or any(map(_ends_early, loop.body)):
        raise NotCompiled("the loop can end early, or has an else")
    counter, bound = loop.target.id, bound_by(*loop.body)
    if counter in bound:
        raise NotCompiled(f"the loop assigns to its counter {counter}")
    uses = Uses(loop)
    found = []
    for name in sorted(bound & (Liveness().before(loop.body, frozenset()) | outputs)):
        reduction = _as_reduction(name, uses) if name in inputs else None
        if reduction is None:
            raise NotCompiled(f"{name} outlives an iteration, and is not updated as in `{name} += ...`")
        found.append(reduction)
    for name in sorted(inputs - bound - {counter}):
        if any(map(uses.is_written, uses.of(name))):
            found += filter(None, [_array_reduction(name, counter, bound | {counter}, uses)])
    return found
