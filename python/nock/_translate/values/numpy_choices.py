"""`numpy.where` and `numpy.select` on deferred Series: one query, of only the columns that they read.

What the engine cannot do is handed to NumPy, as any other array of a Series is.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock import _elsewhere
from nock._compute import exprs
from nock._compute.classes import shown
from nock._compute.operands import Operand, constant, family_of, is_missing, kind_of, scalar
from nock._decline import Decline, Skip
from nock._deferred import evaluate_now, force, frame_of
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Family
from nock._model.relatives import over_common_rows
from nock._model.source import NeedsValues
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate.keys import has_rows, not_null
from nock._translate.trials import Kind

_MAX_CHOICES = 24
_Chooser = Callable[[list[Any], list[Any]], Any]  # NumPy's function, of conditions and one value more


@translates("numpy.where")
def where(*args: Any, **kwargs: Any) -> np.ndarray:
    if len(args) != 3 or kwargs:
        raise Skip
    return _or_by_numpy(args[:1], args[1:], lambda conditions, values: np.where(*conditions, *values))


@translates("numpy.select")
def select(condlist: Any, choicelist: Any, default: Any = 0) -> np.ndarray:
    are_listed = type(condlist) in (list, tuple) and type(choicelist) in (list, tuple)
    if not are_listed or not 0 < len(condlist) == len(choicelist) <= _MAX_CHOICES:
        raise Skip
    return _or_by_numpy(
        condlist,
        [*choicelist, default],
        lambda conditions, values: np.select(conditions, values[:-1], values[-1]),
    )


def _or_by_numpy(conditions: Sequence[Any], values: Sequence[Any], chooser: _Chooser) -> np.ndarray:
    try:
        return _chosen(conditions, values, chooser)
    except NeedsValues as need:
        if need.source.dtype == dtypes.OBJECT:
            raise  # for the dispatcher to convert
    except Decline:
        pass
    force(*conditions, *values)  # together, where NumPy would ask for one after another
    raise Skip


def _chosen(conditions: Sequence[Any], values: Sequence[Any], chooser: _Chooser) -> np.ndarray:
    given = [*conditions, *values]
    frames = over_common_rows(
        [frame_of(one) for one in given if isinstance(one, pd.Series)] or [frame_of(None)]
    )
    if frames is None or not all(isinstance(condition, pd.Series) for condition in conditions):
        raise Decline("the operands are not of the same rows")
    rows, columns = frames[0].rows, (frame.only for frame in frames)
    operands = [next(columns) if isinstance(one, pd.Series) else scalar(one) for one in given]
    tests = [_condition(rows, column) for column in operands[: len(conditions)]]
    choices = operands[len(conditions) :]

    places = np.arange(len(choices))
    samples = [_sample(rows, choice, len(choices)) for choice in choices]
    example = shown(functools.partial(chooser, [places == place for place in places[:-1]]), samples)  # type: ignore[arg-type]
    if holder := _elsewhere.holder_of(rows.plan):
        return holder.array(frames[0].series(_as_column(rows, tests, choices, example), None))
    if Column not in map(type, choices) and example.dtype.kind not in "biuf":
        chosen = _first_true(tests, [literal(dtypes.INT64, int(place)) for place in places])
        boxed: np.ndarray = example.take(evaluate_now(rows, [Column(chosen, places.dtype)])[0])
        return boxed
    results, missing = _results(choices, example)
    result = Column(_first_true(tests, results), example.dtype, missing=missing)
    return np.asarray(evaluate_now(rows, [result])[0])


def _as_column(rows: Rows, tests: list[Expr], choices: list[Operand], example: np.ndarray) -> Column:
    """What a frame would make of the result."""
    if example.dtype.kind not in "OU":
        return Column(_first_true(tests, _results(choices, example)[0]), example.dtype)
    if Column in map(type, choices):
        texts = _results(choices, example)[0]
    elif all(type(one) is str or one is None for one in example.tolist()):
        texts = [literal(dtypes.STRING, one) for one in example.tolist()]
    else:
        raise Decline("the result holds objects of several types")
    chosen = _first_true(tests, texts)
    if example.dtype == dtypes.OBJECT and not has_rows(Rows(rows.plan.filter(not_null(chosen)))):
        raise Decline("the result has no value from which pandas could infer its dtype")
    return Column(chosen, dtypes.STR)


def _condition(rows: Rows, column: Column) -> Expr:
    if column.dtype.kind != "b" or exprs.any_null(rows, column.expr):
        raise Decline("a condition is not true or false in every row")
    return column.expr


def _sample(rows: Rows, choice: Operand, count: int) -> Any:
    """What NumPy sees of a choice: a nullable column has another dtype if any value is missing."""
    if type(choice) is not Column:
        return choice
    is_nullable = family_of(choice) in (Family.MASKED, Family.ARROW) and kind_of(choice) != "U"
    has_missing = is_nullable and exprs.any_null(rows, choice.expr)
    return np.asarray(Kind.of(choice).series([True, not has_missing]))[:1].repeat(count)


def _results(choices: list[Operand], example: np.ndarray) -> tuple[list[Expr], Any]:
    """The choices in the result's type, and what stands for a null if it is objects."""
    columns = [choice for choice in choices if type(choice) is Column]
    kinds = set(map(kind_of, columns))
    values = [
        choice if type(choice) is Column else held for choice, held in zip(choices, example, strict=True)
    ]
    if example.dtype == dtypes.OBJECT:
        absent = [
            one.missing if one.dtype == dtypes.OBJECT else one.dtype.na_value
            for one in columns
            if kinds == {"U"}
        ]
        absent += filter(is_missing, values)
        are_text = all(type(value) in (Column, str) or is_missing(value) for value in values)
        if (
            kinds != {"U"}
            or not are_text
            or len(set(map(type, absent))) > 1
            or any(one.witness for one in columns)
        ):
            raise Decline("the result holds objects of several types")
        null = literal(dtypes.STRING, None)
        return [null if is_missing(value) else exprs.typed(value, dtypes.STRING) for value in values], absent[
            0
        ]
    engine = dtypes.required_type(example.dtype)
    is_time = engine.kind in "Mm" and all(
        type(one) is Column and one.dtype == example.dtype for one in choices
    )
    if not is_time and not kinds | {engine.kind} <= set("biuf"):
        raise Decline("NumPy converts the values in its own way")
    return [
        exprs.cast(one.expr, engine) if type(one) is Column else constant(one, engine) for one in values
    ], None


def _first_true(tests: list[Expr], results: list[Expr]) -> Expr:
    chosen = results[-1]
    for test, result in zip(reversed(tests), reversed(results[:-1]), strict=True):
        chosen = call("if_else", test, result, chosen)
    return chosen
