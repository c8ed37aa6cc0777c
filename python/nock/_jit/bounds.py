"""Checks a loop's indexes once, before it starts, so that its kernel need not check each one.

That is possible if every index is a constant, or the counter of a `range` plus a constant, and neither the
arrays nor the ranges' bounds are rebound in the loop.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from nock._jit.liveness import Names, bound_by, read_by


class _Unknown(Exception):
    pass


class Reach(NamedTuple):
    """`array` is indexed on `axis` with each of a range, whose arguments are `counter`, plus `offset`."""

    array: str
    axis: int
    counter: CodeType | None
    offset: int


def _is_fixed(node: ast.AST, variables: Names) -> bool:
    """Whether it is made of sizes and of these variables alone, by arithmetic that cannot fail."""
    match node:
        case ast.Constant(int()):
            return True
        case ast.Name(name):
            return name in variables
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return _is_fixed(left, variables) and _is_fixed(right, variables)
        case ast.UnaryOp(ast.USub(), inner) | ast.Call(ast.Name("len"), [inner]):
            return _is_fixed(inner, variables)
        case ast.Subscript(ast.Attribute(inner, "shape"), ast.Constant(int())):
            return _is_fixed(inner, variables)
    return False


def _counter_of(loop: ast.For, variables: Names, is_parallel: bool) -> CodeType | None:
    call = loop.iter
    if not isinstance(call, ast.Call) or not (is_parallel or getattr(call.func, "id", None) == "range"):
        return None
    if bound_by(loop.target) & bound_by(*loop.body) or not all(
        _is_fixed(one, variables) for one in call.args
    ):
        return None
    bounds = ast.fix_missing_locations(ast.Expression(ast.Tuple(call.args, ast.Load())))
    return compile(bounds, "<range>", "eval")


def _reach(array: str, axis: int, index: ast.expr, counters: Mapping[str, CodeType | None]) -> Reach:
    match index:
        case ast.Constant(int(offset)):
            return Reach(array, axis, None, offset)
        case ast.Name(name) if counters.get(name):
            return Reach(array, axis, counters[name], 0)
        case ast.BinOp(ast.Name(name), ast.Add() | ast.Sub() as sign, ast.Constant(int(offset))) if (
            counters.get(name)
        ):
            return Reach(array, axis, counters[name], offset if isinstance(sign, ast.Add) else -offset)
    raise _Unknown


def _reaches(
    node: ast.AST, variables: Names, counters: Mapping[str, CodeType | None], is_parallel: bool = False
) -> Iterator[Reach]:
    if isinstance(node, ast.comprehension | ast.Lambda | ast.FunctionDef):
        raise _Unknown
    if isinstance(node, ast.Subscript) and not _is_fixed(node, variables):
        if not isinstance(node.value, ast.Name) or node.value.id not in variables:
            raise _Unknown
        indexes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        yield from (_reach(node.value.id, axis, index, counters) for axis, index in enumerate(indexes))
    inner = counters
    if isinstance(node, ast.For) and isinstance(node.target, ast.Name):
        inner = {**counters, node.target.id: _counter_of(node, variables, is_parallel)}
    for child in ast.iter_child_nodes(node):
        yield from _reaches(
            child, variables, inner if isinstance(node, ast.For) and child in node.body else counters
        )


def reaches_of(loop: ast.AST, data: Names, is_parallel: bool) -> list[Reach] | None:
    """None if some index cannot be foreseen."""
    methods = {one.attr for one in ast.walk(loop) if isinstance(one, ast.Attribute)}
    if {"range", "len"} & (data | bound_by(loop)) or methods & {"take", "item", "itemset", "take_along_axis"}:
        return None
    try:
        return list(set(_reaches(loop, (data & read_by(loop)) - bound_by(loop), {}, is_parallel)))
    except _Unknown:
        return None


def are_within(reaches: list[Reach], data: dict[str, Any]) -> bool:
    for name, axis, counter, offset in reaches:
        array = data[name]
        try:
            steps = (
                range(1) if counter is None else range(*eval(counter, {"__builtins__": {"len": len}}, data))
            )
        except (TypeError, ValueError, IndexError, AttributeError):
            return False
        if not isinstance(array, np.ndarray) or axis >= array.ndim:
            return False
        size = array.shape[axis]
        if steps and not (-size <= steps[0] + offset < size and -size <= steps[-1] + offset < size):
            return False
    return True
