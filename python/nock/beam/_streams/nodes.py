"""A plan's nodes as Python sees them, and which of their columns anything reads.

| kind       | `details`                                                                  |
|------------|----------------------------------------------------------------------------|
| scan       | the dataset's columns that it delivers                                     |
| filter     | the predicate                                                              |
| project    | its expressions                                                            |
| explode    | the lists                                                                  |
| sort       | its keys: (column, descending, nulls first)                                |
| limit      | the offset and the count                                                   |
| join       | its kind, the left keys, the right keys, whether nulls are equal           |
| aggregate  | the keys, and each (function, column or None, option, needs an order)      |
| distinct   | the keys, and which rows are kept                                          |
| window     | the keys, the order as a sort's, and each (call, needs an order)           |
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

from nock import _native
from nock._native import Expr, Plan


@dataclasses.dataclass(eq=False)
class Node:
    """`built` is the plan that Python holds for it. The projections that compute keys have none."""

    kind: str
    columns: tuple[Expr, ...]
    inputs: list[Node]
    details: tuple[Any, ...]
    built: Plan | None
    live: set[int] = dataclasses.field(default_factory=set)

    def plan(self) -> Plan:
        return self.built or self.inputs[0].plan().project(self.details)


def reads(exprs: Iterable[Expr | None]) -> set[int]:
    found, seen = set(), set()
    pending = [expr for expr in exprs if expr is not None]
    while pending:
        expr = pending.pop()
        if expr.position is not None:
            found.add(expr.position)
        elif expr not in seen:
            seen.add(expr)
            pending += expr.arguments
    return found


def nodes_of(root: Plan) -> list[Node]:
    """Each comes after its inputs, so the last is the root's."""
    built: dict[int, Plan] = {}
    pending = [root]
    while pending:
        plan = pending.pop()
        if (key := _native.describe_step(plan)[0]) not in built or built[key].dataset is None:
            pending += plan.inputs if built.get(key) is not plan else ()
            built[key] = plan
    nodes: dict[int, Node] = {}
    pending = [root]
    while pending:
        key, inputs, details = _native.describe_step(pending[-1])
        keys = [_native.describe_step(one)[0] for one in inputs]
        waiting = [one for one, own in zip(inputs, keys, strict=True) if own not in nodes]
        if not waiting:
            plan = pending.pop()
            below = [nodes[own] for own in keys]
            if plan.kind == "join" and key not in nodes:
                *details, outputs = details  # type: ignore[assignment]
                if outputs is not None:
                    nodes[-key] = _whole_join(below, tuple(details))
                    picked = tuple(nodes[-key].columns[place] for place in outputs)
                    nodes[key] = Node("project", plan.columns, [nodes[-key]], picked, built.get(key))
            nodes.setdefault(key, Node(plan.kind, plan.columns, below, tuple(details), built.get(key)))
        pending += waiting
    ordered = list(nodes.values())
    ordered[-1].live = set(range(len(root.columns)))
    for node in reversed(ordered):
        for source, wanted in zip(node.inputs, _wanted(node), strict=True):
            source.live |= wanted
    return ordered


def _whole_join(inputs: list[Node], details: tuple[Any, ...]) -> Node:
    """A right join is a left one that delivers its columns in another order, which its last detail gives."""
    types = [column.type for side in inputs for column in side.columns]
    return Node("join", tuple(map(_native.column_at, range(len(types)), types)), inputs, details, None)


def appended(node: Node, items: Iterable[Any], first: int) -> list[tuple[int, Any]]:
    """Of the items that make its columns from `first` on, those that are live, with their places."""
    return [(place, item) for place, item in enumerate(items, first) if place in node.live]


def _wanted(node: Node) -> list[set[int]]:
    """What the node reads of each input."""
    if node.kind in ("scan", "concat"):
        return [node.live] * len(node.inputs)
    width = len(node.inputs[0].columns)
    passed = {place for place in node.live if place < width}
    match node.kind, node.details:
        case "project", exprs:
            return [reads(exprs[place] for place in node.live)]
        case "filter" | "explode", exprs:
            return [passed | reads(exprs)]
        case "sort", keys:
            return [passed | reads(key for key, *_ in keys)]
        case "distinct", (keys, _):
            return [passed | reads(keys)]
        case "aggregate", (keys, aggregations):
            return [reads([*keys, *(own[1] for _, own in appended(node, aggregations, len(keys)))])]
        case "window", (keys, order, calls) if live := appended(node, calls, width):
            return [passed | reads([*keys, *(key for key, *_ in order), *(own[0] for _, own in live)])]
        case "join", (how, left, right, _):
            joined = set() if how == "mark" else {place - width for place in node.live - passed}
            return [passed | reads(left), joined | reads(right)]
        case _:
            return [passed]
