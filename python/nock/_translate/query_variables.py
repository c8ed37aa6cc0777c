"""`pandas.eval`, whose names are the caller's variables."""

from __future__ import annotations

import ast
import re
from collections import ChainMap
from typing import Any

import pandas as pd

from nock import _errors
from nock._compute.operands import scalar
from nock._decline import Decline, Skip
from nock._deferred import align, frame_of, is_deferred, new_frame, new_series
from nock._model import Frame
from nock._options import options
from nock._registry import translates
from nock._translate.query import Evaluator, short

_NAME = re.compile(r"(?<![.\w])[^\W\d]\w*")


class _OfVariables(Evaluator):
    """A DataFrame that is named as a whole stands for its column at `place`."""

    def __init__(self, frame: Frame, operands: dict[str, Any], **keywords: Any) -> None:
        super().__init__(frame, **keywords)
        self.operands = operands
        self.place = 0
        self.names_a_frame = False
        self.names_a_series = False

    def _value(self, node: ast.expr, depth: int) -> Any:
        match node:
            case ast.Attribute(ast.Name(name), label) if not hasattr(pd.DataFrame, label):
                return self._column(name, label)
            case ast.Subscript(ast.Name(name), ast.Constant(str(label))):
                return self._column(name, label)
            case ast.Call(ast.Attribute()):
                self.names_a_series = True  # a frame's method need not work on each column alike
        return super()._value(node, depth)

    def _column(self, name: str, label: str) -> pd.Series:
        if type(self.operands.get(name)) is not pd.DataFrame:
            raise Decline(f"{name} is not a DataFrame")
        frame = frame_of(self.operands[name])
        if label not in frame.labels:
            raise Decline(f"{name} has no column {label!r}")
        self.names_a_series = True
        return new_series(frame.series(frame.column(label), label))

    def _named(self, token: str) -> Any:
        name = token[1:-1]
        if name not in self.variables or token[0] == "@":
            raise Decline(f"{token} is not a variable")
        value = self.variables[name]
        if type(value) is pd.DataFrame:
            frame = frame_of(value)
            if not frame.labels.is_plain or frame.labels.values != self.frame.labels.values:
                raise Decline("the frames have different columns")
            self.names_a_frame = True
            return new_series(frame.series(frame.columns[self.place], None))
        self.names_a_series |= type(value) is pd.Series
        return value if type(value) in (pd.Series, list) else scalar(value)


@translates("pandas.eval")
def evaluate(expr: Any, *others: Any, **keywords: Any) -> Any:
    caller, given = _errors.user_frame(), keywords.get("local_dict")
    variables = ChainMap(given if type(given) is dict and given else caller.f_locals, caller.f_globals)
    names = _NAME.findall(expr) if type(expr) is str else []
    operands = {
        name: one for name in names if isinstance(one := variables.get(name), pd.DataFrame | pd.Series)
    }
    if not any(is_deferred(one) or len(one.index) >= options.min_rows for one in operands.values()):
        raise Skip
    if others or "`" in expr:
        raise Decline("arguments are given by position, or a name is quoted")
    align(*operands.values())
    frames = [frame_of(one) for one in operands.values() if one.ndim == 2]
    shown = frames[0] if frames else frame_of(pd.DataFrame({"": []}))
    evaluator = _OfVariables(shown, operands, **keywords)
    results = [_series(evaluator, expr)]
    if not evaluator.names_a_frame:
        return results[0]
    if evaluator.names_a_series:
        raise Decline("frames are combined with Series, or a method of theirs is called")
    for place in range(1, len(shown.columns)):
        evaluator.place = place
        results.append(_series(evaluator, expr))
    columns = align(*results)
    return new_frame(columns[0].with_columns([one.only for one in columns], shown.labels))


def _series(evaluator: Evaluator, expr: str) -> pd.Series:
    target, value = evaluator.statement(short(expr))
    if target is not None or type(value) is not pd.Series:
        raise Decline("the expression assigns, or has no value for each row")
    return value
