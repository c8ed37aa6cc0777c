"""Conditions, and the ways through a function's branches.

A condition is never null in a row that reaches it. In other rows it may be anything, and so may every value.
"""

from __future__ import annotations

from collections.abc import Iterable

from nock._compute.exprs import FALSE, TRUE, combined, negated
from nock._native import Expr, call


def opposite(condition: Expr) -> Expr:
    return FALSE if condition is TRUE else TRUE if condition is FALSE else negated(condition)


def both(a: Expr, b: Expr) -> Expr:
    if a is TRUE or b is FALSE:
        return b
    return a if b is TRUE or a is FALSE or a == b else call("and", a, b)


def either(a: Expr, b: Expr) -> Expr:
    if a is FALSE or b is TRUE:
        return b
    return a if b is FALSE or a is TRUE or a == b else call("or", a, b)


def any_of(conditions: Iterable[Expr]) -> Expr:
    possible = [condition for condition in dict.fromkeys(conditions) if condition is not FALSE]
    return TRUE if TRUE in possible else combined("or", possible or [FALSE])


def choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if condition is TRUE or then == otherwise:
        return then
    if condition is FALSE:
        return otherwise
    if then is TRUE:
        return either(condition, otherwise)
    if otherwise is FALSE:
        return both(condition, then)
    if then is FALSE:
        return both(opposite(condition), otherwise)
    if otherwise is TRUE:
        return either(opposite(condition), then)
    return call("if_else", condition, then, otherwise)


class Path:
    """The rows of `parent` where `condition` holds. `twin` has its other rows, and `parts` make it up."""

    __slots__ = ("condition", "depth", "facts", "parent", "parts", "twin", "whole")

    def __init__(self, parent: Path | None = None, condition: Expr = TRUE) -> None:
        self.parent = parent
        self.condition = condition
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.twin: Path | None = None
        self.parts: tuple[Path, ...] = ()
        self.whole: Expr | None = TRUE if parent is None else None  # see `Context.reached`
        self.facts: dict[Expr, bool] = {} if parent is None else parent.facts.copy()
        self._learn(condition, True)

    def _learn(self, condition: Expr, holds: bool) -> None:
        function = condition.function
        if function == "not":
            self._learn(condition.arguments[0], not holds)
        elif condition not in self.facts:
            self.facts[condition] = holds
            if function == ("and" if holds else "or"):
                for part in condition.arguments:
                    self._learn(part, holds)

    def decides(self, condition: Expr, depth: int = 2) -> bool | None:
        """The condition's value in all of these rows, if the branches that were taken show it."""
        if condition is FALSE:
            return False
        known, function = self.facts.get(condition), condition.function
        if known is not None or depth == 0 or function not in ("not", "and", "or"):
            return known
        found = [self.decides(part, depth - (function != "not")) for part in condition.arguments]
        deciding = function == "or"
        if function != "not" and deciding in found:
            return deciding
        return None if None in found else not found[0] if function == "not" else not deciding

    def fork(self, condition: Expr) -> tuple[Path | None, Path | None]:
        """The rows where it holds, and the others. None for a way that no row can take."""
        known = self.decides(condition)
        if known is not None:
            return (self, None) if known else (None, self)
        then, otherwise = Path(self, condition), Path(self, opposite(condition))
        then.twin, otherwise.twin = otherwise, then
        return then, otherwise

    def since(self, ancestor: Path) -> Expr:
        """What tells these rows from the others of `ancestor`."""
        conditions, path = [], self
        while path is not ancestor and path.parent is not None:
            conditions.append(path.condition)
            path = path.parent
        return combined("and", conditions[::-1] or [TRUE])


def common(a: Path, b: Path) -> Path:
    """Their nearest shared ancestor."""
    while a is not b:
        if a.depth < b.depth:
            a, b = b, a
        assert a.parent is not None
        a = a.parent
    return a


def selector(a: Path, b: Path) -> Expr:
    """True in the rows of `a` and false in those of `b`. They have none in common."""
    ancestor = common(a, b)
    first, second = a, b
    while first.parent is not ancestor and first.parent is not None:
        first = first.parent
    while second.parent is not ancestor and second.parent is not None:
        second = second.parent
    if first.twin is second:
        return first.condition
    return a.since(ancestor) if a.depth <= b.depth else opposite(b.since(ancestor))


def united(a: Path, b: Path) -> Path:
    """The rows of both. Where all the ways out of a branch meet again, that is the path before it."""
    if a.twin is b and a.parent is not None:
        return a.parent
    members: dict[Path, None] = {}
    pending = [b, a]
    while pending:
        path = pending.pop()
        if path.twin in members and path.twin is not None and path.parent is not None:
            del members[path.twin]
            if not members and not pending:
                return path.parent
            pending.append(path.parent)
        elif path.parts:
            pending += path.parts
        else:
            members[path] = None
    if len(members) == 1:
        return next(iter(members))
    ancestor = common(a, b)
    union = Path(ancestor, either(a.since(ancestor), b.since(ancestor)))
    union.parts = tuple(members)
    return union
