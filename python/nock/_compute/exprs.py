"""Small pieces of expression that many operations share."""

from __future__ import annotations

from nock import _errors, _run
from nock._compute.operands import Operand, bounds, constant
from nock._model import Column, Gap, Rows, dtypes
from nock._model.dtypes import Dtype
from nock._native import Expr, Type, call, literal

TRUE = literal(dtypes.BOOL, True)
FALSE = literal(dtypes.BOOL, False)


def cast(expr: Expr, engine: Type) -> Expr:
    return expr if expr.type == engine else call("cast", expr, type=engine)


def typed(operand: Operand, engine: Type) -> Expr:
    """A column or a scalar as an expression of that type, converted as NumPy does it."""
    return cast(operand.expr, engine) if type(operand) is Column else constant(operand, engine)


def holds_all(wide: Type, narrow: Type) -> bool:
    """Whether one type of numbers has every value of another."""
    if wide == narrow or narrow.kind == "b":
        return True
    if wide.kind == "b" or (narrow.kind == "f" and wide.kind != "f"):
        return False
    return wide.width > narrow.width and (wide.kind != "u" or narrow.kind == "u")


def exact_integers(engine: Type) -> tuple[int, int]:
    """The range in which a type of numbers has every integer."""
    if engine.kind != "f":
        return bounds(engine)
    limit = 2**53 if engine.width == 8 else 2**24
    return -limit, limit


def outside(expr: Expr, least: int, greatest: int) -> Expr:
    """Whether an integer is beyond these limits, which its own type need not hold."""
    lowest, highest = bounds(expr.type)
    below = call("less", expr, literal(expr.type, max(least, lowest)))
    return call("or", below, call("greater", expr, literal(expr.type, min(greatest, highest))))


def guarded(expr: Expr, is_bad: Expr, exception: type[Exception], message: str) -> Expr:
    """`expr`, but computing it raises `exception` if `is_bad` is true. Null where either is."""
    return call("fail_if", expr, is_bad, tag=_errors.may_fail(exception, message))


def safely_cast(expr: Expr, engine: Type, exception: type[Exception]) -> Expr:
    """Integers as other numbers, raising `exception` for one that may not survive."""
    if expr.type.kind in "iu" and not holds_all(engine, expr.type):
        is_bad = outside(expr, *exact_integers(engine))
        expr = guarded(expr, is_bad, exception, f"an integer is out of the range of {engine.name}")
    return cast(expr, engine)


def with_nulls(column: Column) -> Expr:
    """The values, with a null for each that is missing."""
    expr = column.expr
    return nan_to_null(expr) if dtypes.nan_is_missing(column.dtype) else expr


def with_nans(rows: Rows, expr: Expr) -> Expr:
    """Floats, with a NaN for each null."""
    return call("coalesce", expr, literal(expr.type, float("nan"))) if rows.plan.may_be_null(expr) else expr


def nan_to_null(expr: Expr) -> Expr:
    return expr if expr.type.kind != "f" or expr.function == "nan_to_null" else call("nan_to_null", expr)


def is_negative_zero(expr: Expr) -> Expr:
    """Never null."""
    is_negative = call("less", call("divide", literal(expr.type, 1.0), expr), literal(expr.type, 0.0))
    return call("is_true", call("and", call("equal", expr, literal(expr.type, 0.0)), is_negative))


def is_missing_in(column: Column) -> Expr:
    """Never null. This does not need the dtype to be settled."""
    column.require_values()
    stored = column.stored
    return call("is_null", nan_to_null(stored) if dtypes.nan_is_missing(column.narrow_dtype) else stored)


def null_as(rows: Rows, condition: Expr, value: bool) -> Expr:
    """A condition that is never null."""
    if not rows.plan.may_be_null(condition):
        return condition
    return call("not", call("is_true", negated(condition))) if value else call("is_true", condition)


def negated(condition: Expr) -> Expr:
    return condition.arguments[0] if condition.function == "not" else call("not", condition)


def combined(function: str, exprs: list[Expr]) -> Expr:
    """One or more operands of an associative function, as a balanced tree."""
    if len(exprs) == 1:
        return exprs[0]
    half = len(exprs) // 2
    return call(function, combined(function, exprs[:half]), combined(function, exprs[half:]))


def by_presence(expr: Expr, present: bool | None, absent: bool | None) -> Expr:
    """A condition that depends only on whether `expr` is null."""
    if present == absent:
        return literal(dtypes.BOOL, present)
    return call("if_else", call("is_null", expr), literal(dtypes.BOOL, absent), literal(dtypes.BOOL, present))


def numpy_integers(rows: Rows, expr: Expr, dtype: Dtype) -> Column:
    """A column of a NumPy integer dtype, which is float64 instead if any of `rows` has a null."""
    gaps = (Gap(rows, expr),) if rows.plan.may_be_null(expr) else ()
    return Column(expr, dtype, gaps, float("nan"))


def any_row(rows: Rows, condition: Expr) -> bool:
    """Runs a query, for when the dtype of a result or the way to compute it depends on values."""
    return _run.has_rows(rows.plan.filter(condition))


def any_null(rows: Rows, expr: Expr) -> bool:
    return rows.plan.may_be_null(expr) and any_row(rows, call("is_null", expr))
