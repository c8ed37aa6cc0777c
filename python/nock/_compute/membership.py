"""`isin`: a short list is an expression; anything longer, or another column, is a mark join."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock._compute import decimals, exprs
from nock._compute.operands import Operand, as_stored, bounds, family_of, is_missing, kind_of, scalar
from nock._compute.probe import probe
from nock._decline import Decline, MixedMissing
from nock._model import Column, Frame, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Array, Dataset, Expr, Plan, Type, call, literal

MAX_LISTED = 256
_BOOL = np.dtype(bool)


@dataclass(frozen=True, slots=True)
class _MarkStep:
    members: Plan
    nulls_equal: bool

    def __call__(self, plan: Plan, keys: tuple[Expr, ...]) -> Plan:
        return plan.join(self.members, "mark", keys, self.members.columns, self.nulls_equal)


def in_list(frame: Frame, column: Column, values: Any) -> tuple[Frame, Column]:
    """Whether each value of the column is one of these scalars, and the frame over which that is so."""
    if dtypes.family(column.narrow_dtype) is Family.CATEGORY:
        categories = column.dtype.categories
        every_value = pd.Series(pd.Categorical.from_codes([*range(len(categories)), -1], dtype=column.dtype))
        *is_member, has_missing = every_value.isin(values).tolist()
        members: list[Any] = [code for code, found in enumerate(is_member) if found]
        expr, dtype = column.expr, _BOOL
    else:
        values = [scalar(value) for value in values]
        examples = {(type(value), is_missing(value)): value for value in values}
        if family_of(column) is Family.OBJECT and column.witness is not None:
            raise MixedMissing
        outcome = probe(_in_examples, (column, *examples.values()))
        dtype, has_missing = outcome.dtype, any(missing for _, missing in examples) and bool(outcome.absent)
        expr = exprs.with_nulls(column) if has_missing else column.expr
        members = _stored_members(frame.rows, column, [value for value in values if not is_missing(value)])

    if len(members) > MAX_LISTED and expr.type.kind != "d":
        frame, (found,) = frame.append(_MarkStep(_table(members, expr.type), False), [expr])
    elif members:
        listed = call("is_in", expr, *(literal(expr.type, member) for member in members))
        found = exprs.null_as(frame.rows, listed, False)
    else:
        found = exprs.FALSE
    if (
        _tells_zeros_apart(column)
        and len(signs := {math.copysign(1, one) for one in members if one == 0}) == 1
    ):
        is_other = exprs.is_negative_zero(expr if signs == {1} else call("negate", expr))
        found = call("and", found, call("not", is_other))
    if has_missing and frame.rows.plan.may_be_null(expr):
        found = call("or", found, call("is_null", expr))
    return frame, Column(found, dtype)


def _tells_zeros_apart(column: Column) -> bool:
    return family_of(column) is Family.ARROW and column.expr.type.kind == "f"


def _in_examples(series: pd.Series, *examples: Operand) -> pd.Series:
    return series.isin(list(examples))


def _stored_members(rows: Rows, column: Column, values: list[Operand]) -> list[Any]:
    """Those of the scalars that the column can hold, as the engine stores them."""
    engine, family = column.expr.type, family_of(column)
    kinds = {kind_of(value) for value in values}
    if kinds <= {engine.kind} and engine.kind in "US":
        return [str(value) for value in values] if engine.kind == "U" else values
    if kinds <= {"b"} and engine.kind == "b":
        return [bool(value) for value in values]
    is_number = engine.kind in "iuf" and kinds <= set("iuf")
    if is_number and (engine.kind == "f" or "f" in kinds or engine == dtypes.UINT64):
        integers = [value for value in values if engine.kind != "f" or kind_of(value) != "f"]
        if any(not -(2**53) < value < 2**53 for value in integers):
            raise Decline("large integers may be compared as floats")
    if is_number and engine.kind == "f":
        with np.errstate(over="ignore"):
            rounded = [float(np.array(value, engine.name)) for value in values]
        if family is Family.ARROW and all(abs(value) <= 2**24 for value in values if kind_of(value) != "f"):
            return rounded
        held = [near for near, value in zip(rounded, values, strict=True) if near == float(value)]
        if family is Family.ARROW and len(held) < len(values):
            raise Decline("Arrow may refuse to round the list's integers")
        return held
    if kinds == {"M"} and {getattr(value, "tzinfo", None) is None for value in values} != {
        engine.zone is None
    }:
        raise Decline("only some of the times have a zone")
    is_decimal = engine.kind == "d" and kinds <= set("di" if family is Family.OBJECT else "d")
    if not (is_number or is_decimal or (kinds <= {engine.kind} and engine.kind in "DMm")):
        raise Decline(f"the list's values are not of the dtype {column.dtype}")
    least, greatest = bounds(engine)
    stored = [as_stored(value, engine) for value in values]
    held = [int(value) for value in stored if value.denominator == 1 and least <= value <= greatest]
    if len(held) < len(values) and is_number and family is Family.ARROW:
        # Arrow then converts the column to the list's type.
        limits = exprs.exact_integers(dtypes.FLOAT64 if "f" in kinds else dtypes.INT64)
        if engine.width == 8 and exprs.any_row(rows, exprs.outside(column.expr, *limits)):
            raise Decline("Arrow refuses to convert some of the integers")
    elif len(held) < len(values) and (engine.kind in "Mm" or family is Family.ARROW):
        raise Decline("the list's values may be converted to the column's type")
    return held


def _table(members: list[Any], engine: Type) -> Plan:
    array = Array.from_arrow(pa.chunked_array([pa.array(members, dtypes.arrow_type(engine))]), None)
    assert array is not None
    return Dataset.from_arrays([array], len(array)).scan()


def in_column(frame: Frame, column: Column, other: Frame) -> tuple[Frame, Column]:
    """Whether each value of the column occurs in the Series `other`, whose rows are unrelated."""
    members = other.only
    if column.witness is not None or members.witness is not None:
        raise MixedMissing
    key, member = _comparable(frame.rows, column, other.rows, members)
    outcome = probe(_in_series, (column, members))
    can_match_null = frame.rows.plan.may_be_null(key) and other.rows.plan.may_be_null(member)
    keys, listed = [key], [member]
    if _tells_zeros_apart(column):
        keys, listed = ([side, exprs.is_negative_zero(side)] for side in (key, member))
    step = _MarkStep(other.rows.plan.project(listed), can_match_null and bool(outcome.absent))
    frame, (found,) = frame.append(step, keys)
    return frame, Column(found, outcome.dtype)


def _in_series(series: pd.Series, members: pd.Series) -> pd.Series:
    return series.isin(members)


def _comparable(rows: Rows, column: Column, member_rows: Rows, members: Column) -> tuple[Expr, Expr]:
    """The two columns as keys of one type."""
    kinds = {kind_of(column), kind_of(members)}
    family, their_family = family_of(column), family_of(members)
    key, member = exprs.with_nulls(column), exprs.with_nulls(members)
    if kinds <= set("iuf") and Family.OBJECT not in (family, their_family):
        if family is Family.ARROW and kinds == {"f"}:
            return key, exprs.cast(member, key.type)
        if family is Family.ARROW and "f" in kinds:
            raise Decline("Arrow may refuse to compare integers with floats")
        common = dtypes.required_type(np.result_type(key.type.name, member.type.name))
        if family is Family.ARROW and common not in (key.type, member.type):
            raise Decline("Arrow may refuse to convert one kind of integer to the other")
        if family is Family.ARROW and common.kind == "f":
            raise Decline("Arrow may refuse to convert these integers")
        # pandas reads nullable integers that have an NA as floats.
        via_floats = family is not Family.ARROW and their_family is not Family.NUMPY
        if common.kind == "f" or (via_floats and member_rows.plan.may_be_null(member)):
            for side_rows, side in ((member_rows, member), (rows, key)):
                is_wide = side.type.kind != "f" and side.type.width == 8
                if is_wide and exprs.any_row(side_rows, exprs.outside(side, 1 - 2**53, 2**53 - 1)):
                    raise Decline("large integers may be compared as floats")
                if common.kind != "f":
                    break
        return exprs.cast(key, common), exprs.cast(member, common)
    if kinds == {"d"} and family is their_family is Family.OBJECT:
        common = decimals.common_type(key.type, member.type)
        return exprs.cast(key, common), exprs.cast(member, common)
    if key.type == member.type and (family is their_family or kinds <= set("UDb")):
        return key, member
    raise Decline(f"nock cannot look for the dtype {column.dtype} in the dtype {members.dtype}")
