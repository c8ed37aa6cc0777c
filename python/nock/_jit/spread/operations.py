"""NumPy's operations on distributed arrays.

A rule gives NotImplemented for operands that it does not cover. It decides by their types and whole shapes
alone, so all ranks decide alike.
"""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Callable
from types import BuiltinMethodType
from typing import Any, NamedTuple

import numpy as np

from nock._jit.spread.shares import (
    Method,
    Share,
    from_all,
    is_int,
    is_numeric,
    of_own,
    on_each,
    own_rows,
    whole,
)

Function = Callable[..., Any]


class Use(enum.Enum):
    """What an operation does with an operand."""

    SIZE = enum.auto()  # asks for its size or type
    VIEW = enum.auto()  # gives its very memory
    EACH = enum.auto()  # works on each element
    SPAN = enum.auto()  # reduces or multiplies it, which gains from the ranks
    WHOLE = enum.auto()


class Rule(NamedTuple):
    use: Use
    run: Function  # takes the function, and then its arguments
    operands: int = 1  # how many of the first arguments may be distributed


def _as_operand(value: Any) -> Any:
    """None unless NumPy would do plain arithmetic with it."""
    if type(value) in (list, tuple) and all(type(item) in (int, float) for item in value):
        value = np.array(value)
    is_number = type(value) in (bool, int, float, complex) or isinstance(value, np.number | np.bool_)
    return value if is_number or type(value) is Share or is_numeric(value) else None


def _is_by_rows(value: Any) -> bool:
    return type(value) is Share and not value.is_turned


def _lined_up(given: tuple[Any, ...]) -> tuple[int, list[Any]] | None:
    """The rows of an element-wise result, and what this rank needs of each operand."""
    operands = list(map(_as_operand, given))
    if any(one is None for one in operands):
        return None
    shapes: list[tuple[int, ...]] = [getattr(one, "shape", ()) for one in operands]
    try:
        result = np.broadcast_shapes(*shapes)
    except ValueError:
        return None
    has_rows = [len(shape) == len(result) and shape[0] == result[0] for shape in shapes]
    is_cut = [has and _is_by_rows(one) for one, has in zip(operands, has_rows, strict=True)]
    if not any(is_cut):
        return None
    # Gathering one array also changes its views, so it comes first.
    operands = [one if cut else whole(one) for one, cut in zip(operands, is_cut, strict=True)]
    return result[0], [
        one.own() if type(one) is Share else one[own_rows(result[0])] if has else one
        for one, has in zip(operands, has_rows, strict=True)
    ]


def _each(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    has_output = len(args) > getattr(function, "nin", 3)
    if kwargs or has_output or (function is np.where and len(args) < 3) or not (found := _lined_up(args)):
        return NotImplemented
    rows, operands = found
    return of_own(on_each(rows, lambda: function(*operands)), rows)


def _in_place(function: Function, target: Any, value: Any, /) -> Any:
    if type(target) is not Share:
        return _each(function, target, value) if np.isscalar(target) else NotImplemented
    found = None if target.holds_all or target.is_turned else _lined_up((target, value))
    if found is None or target.holds_all:
        return NotImplemented
    rows, operands = found
    on_each(rows, lambda: function(*operands))
    return target


def _alike(function: Function, array: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For what gives a new array of the same shape, given at most a dtype."""
    if not _is_by_rows(array) or len(args) > 1 or kwargs.keys() - {"dtype"}:
        return NotImplemented
    if function is np.ndarray.astype and not _is_numeric_type(*args, **kwargs):
        return NotImplemented
    return of_own(on_each(array.rows, lambda: function(array.own(), *args, **kwargs)), array.rows)


def _is_numeric_type(*given: Any, dtype: Any = None) -> bool:
    return np.dtype(given[0] if given else dtype).kind in "biufc"


def _length(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    return NotImplemented if kwargs or len(args) > 1 else args[0].shape[0]


def _combined(function: Function, array: Share, axis: int | None, part: Function | None = None) -> Any:
    """`function` of what it, or `part`, gives for each rank that has rows."""
    own = array.own()
    parts = from_all(array.rows, lambda: [(part or function)(own, axis=axis)] if len(own) else [])
    return function(np.stack([one for found in parts for one in found]), axis=0)


def _mean(array: Share, axis: int | None) -> Any:
    total = functools.partial(np.sum, dtype=np.float64 if array.dtype.kind in "biu" else None)
    return _combined(np.sum, array, axis, total) / (array.size if axis is None else array.rows)


def _squares(array: Share, axis: int | None, centre: Any) -> Any:
    return _combined(np.sum, array, axis, lambda own, axis: np.square(own - centre).sum(axis=axis))


def _reduce(function: Function, array: Any, /, *args: Any, **kwargs: Any) -> Any:
    name = function.__name__
    allowed = {"axis", "keepdims", "ddof"} if name in ("var", "std") else {"axis", "keepdims"}
    if not _is_by_rows(array) or len(args) > (0 if name == "norm" or "axis" in kwargs else 1):
        return NotImplemented
    axis, ddof, rows = args[0] if args else kwargs.get("axis"), kwargs.get("ddof", 0), array.rows
    is_valid = axis is None or (is_int(axis) and -array.ndim <= axis < array.ndim)
    if not is_valid or kwargs.keys() - allowed or not is_int(ddof) or not array.size:
        return NotImplemented
    if axis is not None and axis % array.ndim:
        return of_own(on_each(rows, lambda: function(array.own(), *args, **kwargs)), rows)
    count = array.size if axis is None else rows
    if "keepdims" in kwargs or array.dtype.char in "eFDG" or count <= ddof or name in ("argmin", "argmax"):
        return NotImplemented
    if name == "mean":
        return _mean(array, axis)
    if name in ("var", "std"):
        variance = _squares(array, axis, _mean(array, axis)) / int(count - ddof)
        return variance if name == "var" else np.sqrt(variance)
    if name == "norm":
        return np.sqrt(_squares(array, axis, 0.0))
    if name == "prod" and array.dtype.kind == "f":  # where it overflows depends on the order
        return NotImplemented
    return _combined(getattr(np, name), array, axis)


def _product(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    if kwargs or len(args) != 2:
        return NotImplemented
    left, right = map(_as_operand, args)
    if {getattr(one, "ndim", 0) for one in (left, right)} - {1, 2} or left.shape[-1] != right.shape[0]:
        return NotImplemented
    if _is_by_rows(left) and left.ndim == 2:  # X @ w
        right = whole(right)
        return of_own(on_each(left.rows, lambda: function(left.own(), right)), left.rows)
    if type(right) is Share and right.is_turned:  # w @ X.T
        return _product(function, right.T, left.T).T
    rows = right.shape[0]  # X.T @ v, v @ X, v @ v
    left = left.own() if type(left) is Share else left[..., own_rows(rows)]
    right = right.own() if type(right) is Share else right[own_rows(rows)]
    return functools.reduce(np.add, from_all(rows, lambda: function(left, right)))


_ARITHMETIC = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "xor"
_OTHER_OPERATORS = "and_", "or_", "eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "invert"
_REDUCTIONS = "sum", "prod", "min", "max", "any", "all", "mean", "var", "std", "argmin", "argmax"
_EACH = Rule(Use.EACH, _each, 3)
_FUNCTIONS: dict[Rule, list[Any]] = {
    _EACH: [abs, np.where, np.clip, *(getattr(operator, name) for name in _ARITHMETIC + _OTHER_OPERATORS)],
    Rule(Use.EACH, _in_place, 2): [getattr(operator, f"i{name}") for name in (*_ARITHMETIC, "and", "or")],
    Rule(Use.EACH, _alike): [np.zeros_like, np.ones_like, np.empty_like, np.ndarray.astype, np.ndarray.copy],
    Rule(Use.SIZE, _length): [len],
    Rule(Use.SPAN, _reduce): [
        np.linalg.norm,
        *(getattr(owner, name) for owner in (np, np.ndarray) for name in _REDUCTIONS),
    ],
    Rule(Use.SPAN, _product, 2): [operator.matmul, np.matmul, np.dot, np.ndarray.dot],
}
_RULES = {id(function): rule for rule, functions in _FUNCTIONS.items() for function in functions}


def rule_of(function: Any) -> Rule | None:
    # A ufunc that takes only objects is a Python function in disguise, which may do anything.
    is_elementwise = (
        type(function) is np.ufunc
        and (function.nout, function.signature) == (1, None)
        and any("O" not in types for types in function.types)
    )
    return _EACH if is_elementwise else _RULES.get(id(function))


def prepared(function: Any, /, *args: Any, **kwargs: Any) -> Callable[[], Any]:
    """The call, for the user's own frame to make: pandas' gates and warnings look at their caller."""
    if type(function) is Method:
        function, args = function.function, (function.owner, *args)
    elif type(function) is BuiltinMethodType and function.__qualname__ == "ndarray.dot":
        function, args = np.ndarray.dot, (function.__self__, *args)
    rule = rule_of(function) if Share in map(type, args) else None
    if rule is not None and Share not in map(type, (*args[rule.operands :], *kwargs.values())):
        result = rule.run(function, *args, **kwargs)
        if result is not NotImplemented:
            return lambda: result
    return functools.partial(function, *map(whole, args), **{key: whole(kwargs[key]) for key in kwargs})
