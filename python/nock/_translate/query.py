"""`DataFrame.query` and `DataFrame.eval`: each part of the expression is translated as a call on Series."""

from __future__ import annotations

import ast
import functools
import operator
import re
import sys
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from nock import _errors
from nock._compute.operands import scalar
from nock._decline import Decline
from nock._deferred import frame_of, new_frame, new_series
from nock._model import Frame
from nock._registry import translates
from nock._translate.delegation import translated
from nock._translate.in_place import UNSET, deliver
from nock._translate.indexing.keys import is_mask, masked
from nock._translate.keys import is_inferred

MAX_LENGTH = 2000
_MAX_DEPTH = 50
_TOKEN = re.compile(r"""'(?:[^'\\]|\\[^`'"])*'|"(?:[^"\\]|\\[^`'"])*"|`[^`]*`|@[^\W\d]\w*|[&|'"`@#\n]""")
_WORDS = {"&": " and ", "|": " or "}  # which is how they come to bind less tightly than comparisons
_ARITHMETIC: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
}
_COMPARISONS: dict[type, tuple[str, str]] = {  # with the name that holds if the operands change places
    ast.Eq: ("eq", "eq"),
    ast.NotEq: ("ne", "ne"),
    ast.Lt: ("lt", "gt"),
    ast.LtE: ("le", "ge"),
    ast.Gt: ("gt", "lt"),
    ast.GtE: ("ge", "le"),
}
_FUNCTIONS = frozenset(
    {
        *("abs", "arccos", "arcsin", "arctan", "arctan2", "ceil", "cos", "cosh", "exp", "expm1", "floor"),
        *("log", "log10", "log1p", "sin", "sinh", "sqrt", "tan", "tanh"),
    }
)
_METHODS = frozenset(
    {
        *("abs", "astype", "between", "clip", "cumsum", "diff", "duplicated", "fillna", "isin", "isna"),
        *("isnull", "max", "mean", "median", "min", "notna", "notnull", "pct_change", "quantile", "rank"),
        *("round", "shift", "std", "sum"),
    }
)
_NUMBERS = frozenset({int, float, np.float64})
_LISTS = (list, tuple, set, frozenset, range, np.ndarray, pd.Index)


@translates("DataFrame.query")
def query(obj: pd.DataFrame, expr: str, *, inplace: bool = UNSET, **keywords: Any) -> Any:
    evaluator = Evaluator(frame_of(obj), **keywords)
    target, mask = evaluator.statement(short(expr))
    if target is not None or type(mask) is not pd.Series or not is_mask(mask):
        raise Decline("the expression is not a condition")
    frame, condition = masked(new_frame(evaluator.frame), mask)
    return deliver(obj, frame.filter(condition), inplace, "query")


@translates("DataFrame.eval")
def evaluate(obj: pd.DataFrame, expr: str, *, inplace: bool = UNSET, **keywords: Any) -> Any:
    evaluator = Evaluator(frame_of(obj), **keywords)
    lines = [line for line in short(expr).splitlines() if line.strip()]
    for line in lines:
        target, value = evaluator.statement(line)
        if target is None:
            if len(lines) > 1 or inplace is not UNSET or type(value) is not pd.Series:
                raise Decline("a line is not an assignment")
            return value
        if inplace is True and target in evaluator.frame.labels:
            raise Decline("pandas writes the values into the old column")
        result = new_frame(evaluator.frame)
        translated("DataFrame.__setitem__", result, target, value)
        evaluator.frame = frame_of(result)
    return deliver(obj, evaluator.frame, inplace, "eval")


def short(expr: object) -> str:
    if type(expr) is not str or len(expr) > MAX_LENGTH or not expr.strip():
        raise Decline("the expression is not a short string")
    return expr


class Evaluator:
    def __init__(self, frame: Frame, **keywords: Any) -> None:
        engine, variables = keywords.pop("engine", None), keywords.pop("local_dict", None)
        if keywords or engine not in (None, "python") or not isinstance(variables, dict | None):
            raise Decline("the engine or another keyword is not supported")
        if not frame.labels.is_plain or not frame.labels.is_unique:
            raise Decline("the columns' labels are not distinct strings")
        caller = _errors.user_frame()
        self.variables: Mapping[str, Any] = ChainMap(variables or caller.f_locals, caller.f_globals)
        self.frame = frame
        self.has_numexpr = engine is None and "numexpr" in sys.modules
        self.quoted: dict[str, str] = {}

    def statement(self, text: str) -> tuple[str | None, Any]:
        """The name that is assigned to, if any, and the value."""
        try:
            tree = ast.parse(_TOKEN.sub(self._rewrite, text).strip())
        except (SyntaxError, ValueError, RecursionError):
            raise Decline("nock cannot parse the expression") from None
        match tree.body:
            case [ast.Expr(value)]:
                return None, self._value(value, 0)
            case [ast.Assign([ast.Name(name)], value)] if name not in self.quoted:
                return name, self._value(value, 0)
        raise Decline("the expression is neither a value nor an assignment to a column")

    def _rewrite(self, match: re.Match[str]) -> str:
        """Turns a token of pandas' into one of Python's."""
        token = match[0]
        if token in _WORDS:
            return _WORDS[token]
        if len(token) == 1:
            raise Decline(f"nock cannot parse the expression at {token!r}")
        if token[0] in "'\"":
            return token
        name = f"__nock_{len(self.quoted)}"
        self.quoted[name] = token
        return f" {name} "

    def _series(self, node: ast.expr, depth: int) -> pd.Series:
        value = self._value(node, depth)
        if type(value) is not pd.Series:
            raise Decline("a part of the expression has no column")
        return value

    def _value(self, node: ast.expr, depth: int) -> Any:
        """A Series, a scalar or a list."""
        depth += 1
        if depth > _MAX_DEPTH:
            raise Decline(f"the expression is nested more than {_MAX_DEPTH} deep")
        match node:
            case ast.Name(name):
                return self._named(self.quoted.get(name, f"`{name}`"))
            case ast.Constant(value):
                return scalar(value)
            case ast.UnaryOp(ast.USub(), operand):
                inner = self._value(operand, depth)
                return -inner if type(inner) in (int, float) else self._unary("neg", inner)
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return self._unary("invert", self._value(operand, depth))
            case ast.List(items) | ast.Tuple(items) if not any(type(item) is ast.Name for item in items):
                return [scalar(self._value(item, depth)) for item in items]
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return self._arithmetic(
                    _ARITHMETIC[type(op)], self._value(left, depth), self._value(right, depth)
                )
            case ast.BoolOp(op, values):
                return _joined(
                    "and" if type(op) is ast.And else "or", [self._series(v, depth) for v in values]
                )
            case ast.Compare(left, ops, rest):
                nodes = [left, *rest]
                return _joined(
                    "and", [self._compared(op, *nodes[i : i + 2], depth=depth) for i, op in enumerate(ops)]
                )
            case ast.Attribute(ast.Attribute(subject, "dt"), name) if isinstance(
                getattr(type(pd.Series(dtype="M8[s]").dt), name, None), property
            ):
                return translated(f"Series.dt.{name}", self._series(subject, depth))
            case ast.Call(function, arguments, keywords) if all(
                k.arg not in (None, "inplace") for k in keywords
            ):
                given = [self._value(argument, depth) for argument in arguments]
                named = {str(keyword.arg): self._value(keyword.value, depth) for keyword in keywords}
                return self._called(function, given, named, depth)
        raise Decline(f"nock cannot evaluate {ast.unparse(node)!r}")

    def _level_names(self) -> dict[Any, int]:
        names = self.frame.index.names
        found = {f"ilevel_{n}" if name is None else name: n for n, name in enumerate(names)}
        return found | {"index": 0} if len(names) == 1 else found

    def _named(self, token: str) -> Any:
        if token[0] == "@":
            value = self.variables.get(token[1:], UNSET)
            return value if type(value) is pd.Series or isinstance(value, _LISTS) else scalar(value)
        frame, name = self.frame, token[1:-1]
        if name in frame.labels:
            return new_series(frame.series(frame.column(name), name))
        number = self._level_names().get(name)
        if number is None or not name.isidentifier():
            if name == "inf":
                return np.inf
            raise Decline(f"{token} is not a column")
        if is_inferred(frame.index.levels[number]):
            raise Decline("pandas infers a dtype for an index of objects")
        return new_series(frame.series(frame.index.levels[number], frame.index.names[number]))

    @staticmethod
    def _unary(name: str, operand: Any) -> Any:
        if type(operand) is not pd.Series:
            raise Decline("a part of the expression has no column")
        return translated(f"Series.__{name}__", operand)

    def _called(self, function: ast.expr, given: list[Any], named: dict[str, Any], depth: int) -> Any:
        match function:
            case ast.Attribute(ast.Attribute(subject, "str"), name) if not name.startswith("_"):
                return translated(f"Series.str.{name}", self._series(subject, depth), *given, **named)
            case ast.Attribute(subject, name) if name in _METHODS:
                return translated(f"Series.{name}", self._series(subject, depth), *given, **named)
            case ast.Name(name) if name in _FUNCTIONS and name not in (
                *self.frame.labels,
                *self._level_names(),
            ):
                ufunc = getattr(np, name)
                if (
                    len(given) == ufunc.nin
                    and type(given[0]) is pd.Series
                    and not (named or self.has_numexpr)
                ):
                    return translated("Series.__array_ufunc__", given[0], ufunc, "__call__", *given)
        raise Decline(f"nock cannot call {ast.unparse(function)!r}")

    def _arithmetic(self, name: str, left: Any, right: Any) -> Any:
        if {type(left), type(right)} <= _NUMBERS and name in ("add", "sub", "mul"):
            return getattr(operator, name)(left, right)
        for operand in (left, right):
            if type(operand) is not pd.Series:
                continue
            dtype = operand.dtype
            if dtype.kind not in "iuf":
                raise Decline("nock cannot evaluate an operation on these types")
            if self.has_numexpr and (
                dtype not in (np.int64, np.float64) or name in ("floordiv", "mod", "pow")
            ):
                raise Decline("numexpr has its own rules for this operation")
        return _binary(name, f"r{name}", left, right)

    def _compared(self, op: ast.cmpop, *nodes: ast.expr, depth: int) -> Any:
        left, right = (self._value(node, depth) for node in nodes)
        is_equality = type(op) in (ast.Eq, ast.NotEq)
        # pandas reads `x == "a"` as `x in ["a"]`, which is never NA.
        if type(op) in (ast.In, ast.NotIn) or (
            is_equality and any(isinstance(v, list | str) for v in (left, right))
        ):
            if not all(type(node) not in (ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare) for node in nodes):
                raise Decline("only a column can be looked for in a list")
            if isinstance(left, list | str):
                left, right = right, left
            if type(left) is not pd.Series:
                raise Decline("only a column can be looked for in a list")
            found = translated("Series.isin", left, [right] if isinstance(right, str) else right)
            return found if type(op) in (ast.Eq, ast.In) else translated("Series.__invert__", found)
        if type(op) not in _COMPARISONS:
            raise Decline("nock cannot evaluate this comparison")
        return _binary(*_COMPARISONS[type(op)], left, right)


def _joined(name: str, conditions: list[Any]) -> Any:
    if len(conditions) > 1 and any(condition.dtype.kind != "b" for condition in conditions):
        raise Decline("a part of the condition is not boolean")
    return functools.reduce(functools.partial(translated, f"Series.__{name}__"), conditions)


def _binary(name: str, reflected: str, left: Any, right: Any) -> Any:
    if type(left) is not pd.Series:
        name, left, right = reflected, right, left
    if type(left) is not pd.Series:
        raise Decline("an operation of the expression has no column")
    return translated(
        f"Series.__{name}__", left, right if type(right) is pd.Series else _converted(right, left)
    )


def _converted(value: Any, series: pd.Series) -> Any:
    """A scalar as pandas converts it to meet that column."""
    dtype, value = series.dtype, scalar(value)
    if dtype == np.float32:
        size: Any = abs(value) if isinstance(value, int | float | np.integer | np.floating) else None
        if size is None or 1e38 <= size < np.inf:
            raise Decline("pandas converts the scalar to float32")
        return np.float32(value)
    if dtype.kind != "M" or frame_of(series).only.expr.type.kind != "M":
        return value
    if pd.api.types.is_number(value):
        raise Decline("pandas reads a number as the text of a time")
    try:
        stamp = pd.Timestamp(value)
    except (ValueError, TypeError, OverflowError):
        raise Decline(f"{value!r} is not a time") from None
    return stamp
