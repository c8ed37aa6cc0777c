"""NumPy's ufuncs on Series and DataFrames."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import exprs
from nock._compute.arithmetic import Operator
from nock._compute.operands import Operand, family_of, kind_of
from nock._compute.probe import probe
from nock._decline import Decline
from nock._deferred import frame_of, new_like, new_series
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, Type, call, literal
from nock._registry import translates
from nock._translate.arguments import operands_of, shared_name
from nock._translate.operators import binary, unary

# pandas turns these into operators.
_BINARY_OPERATORS: dict[np.ufunc, Operator] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.power: operator.pow,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
}
_UNARY_OPERATORS: dict[np.ufunc, Any] = {
    np.negative: operator.neg,
    np.positive: operator.pos,
    np.absolute: operator.abs,
}
_OF_FLOATS = {
    **{
        getattr(np, name): name
        for name in (
            *(
                "floor",
                "ceil",
                "trunc",
                "rint",
                "sqrt",
                "cbrt",
                "exp",
                "exp2",
                "expm1",
                "log",
                "log2",
                "log10",
            ),
            *("log1p", "sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arctan2"),
            *("hypot", "sign"),
        )
    },
    np.fabs: "abs",
}
_TESTS = {np.isnan: "is_nan", np.isfinite: "is_finite", np.isinf: "is_infinite"}
_EXTREMES = {np.minimum: "minimum", np.maximum: "maximum", np.fmin: "minimum", np.fmax: "maximum"}
_CONNECTIVES = {np.logical_and: "and", np.logical_or: "or", np.logical_xor: "bit_xor", np.logical_not: "not"}
_SCALES = {np.radians: np.pi / 180, np.deg2rad: np.pi / 180, np.degrees: 180 / np.pi, np.rad2deg: 180 / np.pi}
_KNOWN = frozenset({*_OF_FLOATS, *_TESTS, *_EXTREMES, *_CONNECTIVES, *_SCALES, np.square, np.invert})


@translates("Series.__array_ufunc__", "DataFrame.__array_ufunc__")
def apply_ufunc(obj: Any, ufunc: np.ufunc, method: str, /, *inputs: Any) -> Any:
    if method != "__call__" or len(inputs) != ufunc.nin:
        raise Decline(f"nock has no translation of {ufunc.__name__}.{method}")
    if ufunc in _UNARY_OPERATORS:
        return unary(_UNARY_OPERATORS[ufunc], obj)
    others = [inputs[1] if inputs[0] is obj else inputs[0]] if len(inputs) == 2 else []
    if isinstance(inputs[0], pd.Series) and isinstance(inputs[-1], pd.DataFrame):
        raise Decline("pandas refuses a ufunc of a Series and then a DataFrame")
    if ufunc in _BINARY_OPERATORS:
        return new_like(obj, binary(_BINARY_OPERATORS[ufunc], obj, others[0], inputs[0] is not obj))
    if ufunc not in _KNOWN:
        raise Decline(f"nock has no translation of the ufunc {ufunc.__name__}")
    if not set(np.geterr().values()) <= {"ignore", "warn"}:
        raise Decline("NumPy is set to act on floating-point errors")
    if isinstance(obj, pd.DataFrame):
        if others:
            raise Decline(f"nock cannot apply {ufunc.__name__} to a DataFrame")
        frame = frame_of(obj)
        return new_like(obj, frame.with_columns([_apply(frame.rows, ufunc, [c]) for c in frame.columns]))
    frame, operands = operands_of(obj, *others)
    operands.insert(0 if inputs[0] is obj else 1, frame.only)
    name = shared_name(obj, others[0]) if others else frame.name
    return new_series(frame.series(_apply(frame.rows, ufunc, operands), name))


def _apply(rows: Rows, ufunc: np.ufunc, operands: list[Operand]) -> Column:
    families = {family_of(operand) for operand in operands} - {None}
    kinds = {kind_of(operand) for operand in operands}
    if not kinds <= set("biuf") or not families <= {Family.NUMPY, Family.MASKED, Family.ARROW}:
        raise Decline(f"nock applies {ufunc.__name__} only to numbers")
    if families == {Family.ARROW} and kinds <= set("iu") and ufunc in _OF_FLOATS and len(operands) == 1:
        return _of_arrow_integers(rows, ufunc, operands[0])
    if Family.ARROW in families and not _is_certain_in_arrow(ufunc, operands):
        raise Decline("the dtype of the result depends on whether values are missing")
    outcome = probe(ufunc, operands, any_values=True)
    engine = dtypes.required_type(outcome.dtype)
    if engine == dtypes.FLOAT32 and "f" not in kinds:
        raise Decline("NumPy may compute this in float16")
    if outcome.family is Family.NUMPY:
        return Column(_computed(rows, ufunc, operands, engine, False), outcome.dtype)
    return Column(exprs.nan_to_null(_computed(rows, ufunc, operands, engine, True)), outcome.dtype)


def _of_arrow_integers(rows: Rows, ufunc: np.ufunc, column: Column) -> Column:
    """pandas gives NumPy the integers as they are, but as float64 if any is missing."""
    own = column.expr.type
    engine = dtypes.required_type(ufunc.resolve_dtypes((np.dtype(own.name), None))[1])
    if engine != dtypes.FLOAT64 and exprs.any_null(rows, column.expr):
        engine = dtypes.FLOAT64
    result = exprs.nan_to_null(_computed(rows, ufunc, [column], engine, True))
    return Column(result, dtypes.dtype_for(Family.ARROW, engine))


def _is_certain_in_arrow(ufunc: np.ufunc, operands: list[Operand]) -> bool:
    if ufunc in _TESTS or ufunc in _CONNECTIVES:
        return False
    if len(operands) > 1:
        columns = [operand for operand in operands if type(operand) is Column]
        return all(family_of(one) is Family.ARROW and one.expr.type == dtypes.FLOAT64 for one in columns)
    engine = operands[0].expr.type
    return bool(engine.kind == "f" or (engine.kind in "iu" and engine.width >= 4 and ufunc in _SCALES))


def _computed(rows: Rows, ufunc: np.ufunc, operands: list[Operand], engine: Type, keeps_nulls: bool) -> Expr:
    if ufunc in _TESTS:
        floats = operands[0].expr if kind_of(operands[0]) == "f" else exprs.typed(operands[0], dtypes.FLOAT64)
        return call(_TESTS[ufunc], floats if keeps_nulls else exprs.with_nans(rows, floats))
    if ufunc in _CONNECTIVES or ufunc is np.invert:
        if (keeps_nulls and len(operands) > 1) or any(kind_of(operand) != "b" for operand in operands):
            raise Decline(f"nock applies {ufunc.__name__} only to booleans")
        return call(_CONNECTIVES.get(ufunc, "not"), *(exprs.typed(operand, engine) for operand in operands))
    values = [exprs.typed(operand, engine) for operand in operands]
    if ufunc is np.square:
        return call("multiply", values[0], values[0])
    if ufunc in _SCALES:
        return call("multiply", values[0], literal(engine, _SCALES[ufunc]))
    if ufunc in (np.fmin, np.fmax) and engine.kind == "f":
        if keeps_nulls:
            raise Decline(f"nock applies {ufunc.__name__} only to NumPy's floats")
        first, second = map(exprs.nan_to_null, values)
        return call("coalesce", call(_EXTREMES[ufunc], first, second), call("coalesce", first, second))
    if ufunc in _EXTREMES:
        return call(_EXTREMES[ufunc], *values)
    if engine.kind != "f":  # floor, ceil, trunc and sign keep integers
        if engine.kind == "b" or ufunc is not np.sign:
            return values[0]
        at_most_one = call("minimum", values[0], literal(engine, 1))
        return at_most_one if engine.kind == "u" else call("maximum", at_most_one, literal(engine, -1))
    if ufunc is np.hypot and not keeps_nulls:  # an infinite side outweighs a NaN
        values = [exprs.with_nans(rows, value) for value in values]
    return call(_OF_FLOATS[ufunc], *values)
