"""The engine's predicates in SQL, where the database's meaning is the same."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from nock._native import Expr

# Spells a parameter, given its number from 1 and its value. None is for a database of which nothing is known.
# It gets only what all dialects have, and only integers, as digits, since not all drivers bind values.
Mark: TypeAlias = Callable[[int, Any], str] | None

_OPERATORS = {
    "equal": "=",
    "not_equal": "<>",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_MOST_VALUES = 1000
_EPOCH = datetime.datetime(1970, 1, 1)


class Operand(NamedTuple):
    """A column that the database compares as the engine does.

    Attributes:
        equated, ordered: its spelling for `=`, and for `<`.
        present: if not None, the engine gets a null wherever this is false.
        has_nan: whether it may be NaN, which PostgreSQL puts above all numbers.
        is_compared: if not, it is only tested for nulls.
    """

    equated: str
    ordered: str
    present: str | None = None
    has_nan: bool = False
    is_compared: bool = True


class Condition(NamedTuple):
    """`sql` is None if nothing could be said. `is_whole` if it is the whole predicate."""

    sql: str | None
    values: list[Any]
    is_whole: bool


class _Differs(Exception):
    pass


class _Test(NamedTuple):
    """Where a condition is true, and where it is false. SQL's null counts as neither."""

    true: str
    false: str


def condition(predicate: Expr | None, operands: Sequence[Operand | None], mark: Mark) -> Condition:
    """Of the conjuncts that can be said."""
    writer = _Writer(operands, mark)
    pending, said, is_whole = [] if predicate is None else [predicate], [], True
    while pending:
        part = pending.pop()
        if part.function == "and":
            pending += reversed(part.arguments)
            continue
        bound = len(writer.values)
        try:
            said.append(writer.test(part).true)
        except _Differs:
            del writer.values[bound:]
            is_whole = False
    return Condition(" AND ".join(said) or None, writer.values, is_whole)


class _Writer:
    def __init__(self, operands: Sequence[Operand | None], mark: Mark) -> None:
        self._operands = operands
        self._mark = mark
        self.values: list[Any] = []

    def test(self, expr: Expr) -> _Test:
        function, arguments = expr.function, expr.arguments
        if function in ("and", "or"):
            left, right = map(self.test, arguments)
            own, dual = ("AND", "OR") if function == "and" else ("OR", "AND")
            return _Test(f"({left.true} {own} {right.true})", f"({left.false} {dual} {right.false})")
        if function == "not":
            return _Test(*reversed(self.test(arguments[0])))
        if function == "is_true":
            true = self.test(arguments[0]).true
            if self._mark is None:
                return _Test(true, f"(CASE WHEN {true} THEN 1 ELSE 0 END = 0)")
            return _Test(true, f"(({true}) IS NOT TRUE)")
        if function == "is_null":
            operand = self._operand(arguments[0])
            exists = _both(f"{operand.equated} IS NOT NULL", operand.present)
            return _Test(f"(NOT {exists})" if operand.present else f"{operand.equated} IS NULL", exists)
        operand = self._operand(arguments[0] if function in _OPERATORS or function == "is_in" else expr)
        if not operand.is_compared:
            raise _Differs
        if function == "is_in" and len(arguments) > 1:
            sql = f"{operand.equated} IN ({', '.join(map(self._bound, arguments[1:]))})"
        elif function in _OPERATORS:
            sign = _OPERATORS[function]
            column = operand.equated if sign in ("=", "<>") else operand.ordered
            sql = f"{column} {sign} {self._bound(arguments[1])}"
            sql = _both(sql, f"{operand.equated} <> 'NaN'" if operand.has_nan and sign[0] == ">" else None)
        elif expr.position is not None:
            sql = operand.equated
        else:
            raise _Differs
        return _Test(_both(sql, operand.present), _both(f"NOT ({sql})", operand.present))

    def _operand(self, expr: Expr) -> Operand:
        if expr.position is not None:
            operand = self._operands[expr.position]
            if operand is None:
                raise _Differs
            return operand
        if expr.function not in ("nan_to_null", "cast"):
            raise _Differs
        (inner,) = expr.arguments
        operand = self._operand(inner)
        if expr.function == "nan_to_null" and operand.has_nan:
            return operand._replace(present=f"{operand.equated} <> 'NaN'", has_nan=False)
        if expr.function == "nan_to_null" or (inner.type.kind == "i" and expr.type.name == "int64"):
            return operand
        if inner.type.kind == "i" and expr.type.name == "float64" and self._mark is not None:
            spelled = f"CAST({operand.equated} AS DOUBLE PRECISION)"
            return Operand(spelled, spelled)
        raise _Differs

    def _bound(self, expr: Expr) -> str:
        value: Any = expr.value
        engine = expr.type
        if value is None or len(self.values) >= _MOST_VALUES or (engine.kind == "f" and math.isnan(value)):
            raise _Differs
        if self._mark is None:
            if engine.kind != "i" or value == -(2**63):
                raise _Differs
            self.values.append(value)
            return f"{value:d}"
        try:
            if engine.kind == "U" and b"\0" not in value:
                value = value.decode()
            elif engine.kind == "D":
                value = _EPOCH.date() + datetime.timedelta(days=value)
            elif engine.kind == "M" and engine.unit == "us":
                value = _EPOCH + datetime.timedelta(microseconds=value)
                value = value.replace(tzinfo=datetime.UTC) if engine.zone else value
            elif engine.kind not in "bif":
                raise _Differs
        except (OverflowError, UnicodeError):
            raise _Differs from None
        self.values.append(value)
        return self._mark(len(self.values), value)


def _both(first: str, second: str | None) -> str:
    return f"({first})" if second is None else f"({first} AND {second})"
