"""`& | ^ ~`: three-valued on booleans, and bit by bit on integers."""

from __future__ import annotations

import operator

import numpy as np

from nock._compute import exprs
from nock._compute.arithmetic import Operator, arrow_operand
from nock._compute.operands import Operand, family_of, kind_of
from nock._compute.probe import probe
from nock._decline import Decline
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, call

FUNCTIONS: dict[Operator, tuple[str, str]] = {
    operator.and_: ("and", "bit_and"),
    operator.or_: ("or", "bit_or"),
    operator.xor: ("bit_xor", "bit_xor"),
}


def logical(rows: Rows, op: Operator, left: Operand, right: Operand) -> Column:
    kinds = {kind_of(left), kind_of(right)}
    families = (family_of(left), family_of(right))
    if families == (Family.MASKED, Family.ARROW) and kinds == {"b"} and not exprs.any_null(rows, right.expr):
        right = Column(exprs.null_as(rows, right.expr, False), np.dtype(bool))  # as pandas reads it
    elif Family.OBJECT in families or families == (Family.MASKED, Family.ARROW):
        raise Decline("the result depends on which values are missing")
    if not (kinds == {"b"} or kinds <= set("iu")):
        raise Decline("the operands are neither both boolean nor both integers")
    outcome = probe(op, (left, right), any_values=True)
    engine = dtypes.required_type(outcome.dtype)
    of_booleans, of_integers = FUNCTIONS[op]
    if kinds == {"b"}:
        return Column(call(of_booleans, exprs.typed(left, engine), exprs.typed(right, engine)), outcome.dtype)
    if engine.kind not in "iu":
        raise Decline("the integers have no common type")
    convert = arrow_operand if outcome.family is Family.ARROW else exprs.typed
    return Column(call(of_integers, convert(left, engine), convert(right, engine)), outcome.dtype)


def inverted(column: Column) -> Column:
    outcome = probe(operator.invert, (column,), any_values=True)
    kind = kind_of(column)
    if kind not in "biu" or outcome.family is Family.OBJECT:
        raise Decline(f"nock cannot invert the dtype {column.dtype}")
    return Column(exprs.negated(column.expr) if kind == "b" else call("bit_not", column.expr), outcome.dtype)


def condition_of(column: Column) -> Expr:
    """The values of a column that serves as a mask; null where it is NA."""
    if column.dtype.kind != "b":
        raise Decline(f"a mask has the dtype {column.dtype}")
    return column.expr
