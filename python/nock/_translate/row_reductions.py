"""Reductions along `axis=1`: an expression over a row's columns, so they stay deferred."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock._compute.exprs import cast, guarded
from nock._decline import Decline
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Family
from nock._model.source import Source
from nock._native import Expr, Type, call, literal
from nock._pandas_private import index_values
from nock._translate.keys import has_nulls, may_be_missing, not_null, present, seems_to_have_rows
from nock._translate.measures import PLACES, Function
from nock._translate.trials import REFUSED, Kind, trial

_MOST_COLUMNS = 512
_MOST_COMPARED = 24  # each of the columns is compared with each


def is_axis(axis: object, number: int) -> bool:
    return type(axis) in (int, str) and axis in (number, ("index", "columns")[number])


def _folded(function: str, exprs: Sequence[Expr]) -> Expr:
    """From the left, as NumPy adds; in halves where that would nest too deep."""
    if len(exprs) > 16:
        half = len(exprs) // 2
        return call(function, _folded(function, exprs[:half]), _folded(function, exprs[half:]))
    return functools.reduce(functools.partial(call, function), exprs)


def _number(engine: Type, value: float) -> Expr:
    return literal(
        engine, float(value) if engine.kind == "f" else bool(value) if engine.kind == "b" else value
    )


class _Row:
    """The values of a row, null where they are missing."""

    def __init__(self, how: Function, frame: Frame) -> None:
        self.how = how
        self.values = [present(column) for column in frame.columns]
        self.nullable = [
            may_be_missing(frame.rows, *pair) for pair in zip(frame.columns, self.values, strict=True)
        ]

    def filled(self, engine: Type, filler: float) -> list[Expr]:
        return [
            call("coalesce", cast(value, engine), _number(engine, filler))
            if nullable
            else cast(value, engine)
            for value, nullable in zip(self.values, self.nullable, strict=True)
        ]

    def count(self, engine: Type = dtypes.INT64) -> Expr:
        flags = [
            cast(not_null(value), dtypes.INT16)
            for value, nullable in zip(self.values, self.nullable, strict=True)
            if nullable
        ]
        return cast(_folded("add", [literal(dtypes.INT16, len(self.values) - len(flags)), *flags]), engine)

    def given(self, least: int, value: Expr) -> Expr:
        """Null in the rows that have fewer values."""
        if least <= self.nullable.count(False):
            return value
        enough = call("greater_equal", self.count(), literal(dtypes.INT64, least))
        return call("if_else", enough, value, literal(value.type, None))


def _sum(row: _Row, engine: Type) -> Expr:
    zero = [_number(engine, 0)] if engine.kind == "f" else []
    return _folded("add", zero + row.filled(engine, 0))


def _product(row: _Row, engine: Type) -> Expr:
    return _folded("multiply", row.filled(engine, 1))


def _mean(row: _Row, engine: Type) -> Expr:
    return row.given(1, call("divide", _sum(row, engine), row.count(engine)))


def _extreme(row: _Row, engine: Type) -> Expr:
    is_least = row.how.name in ("min", "idxmin")
    held = engine if engine.kind in "fiu" else dtypes.INT64
    if held.kind == "f":
        filler = math.inf if is_least else -math.inf
    else:
        filler = np.iinfo(held.name).max if is_least else np.iinfo(held.name).min
    return cast(row.given(1, _folded("minimum" if is_least else "maximum", row.filled(held, filler))), engine)


def _truth(row: _Row, engine: Type) -> Expr:
    is_all = row.how.name == "all"
    return _folded("and" if is_all else "or", row.filled(engine, is_all))


def _spread(row: _Row, engine: Type) -> Expr:
    wide, how = dtypes.FLOAT64, row.how
    mean, zero = _mean(row, wide), _number(wide, 0)
    distances = [call("coalesce", call("subtract", mean, cast(value, wide)), zero) for value in row.values]
    squares = _folded("add", [call("multiply", distance, distance) for distance in distances])
    variance = call("divide", squares, call("subtract", row.count(wide), _number(wide, how.ddof)))
    if how.name == "sem":
        variance = call("divide", variance, row.count(wide))
    return cast(row.given(how.ddof + 1, variance if how.name == "var" else call("sqrt", variance)), engine)


def _median(row: _Row, engine: Type) -> Expr:
    """An odd-even sorting network, which leaves the missing values last."""
    wide = dtypes.FLOAT64
    ranked = row.filled(wide, math.inf)
    for turn in range(len(ranked)):
        for place in range(turn % 2, len(ranked) - 1, 2):
            pair = ranked[place : place + 2]
            ranked[place : place + 2] = call("minimum", *pair), call("maximum", *pair)
    median = literal(wide, None)
    for count in range(max(row.nullable.count(False), 1), len(ranked) + 1):
        middle = ranked[count // 2]
        if count % 2 == 0:
            middle = call("divide", call("add", ranked[count // 2 - 1], middle), _number(wide, 2))
        median = call("if_else", call("equal", row.count(), literal(dtypes.INT64, count)), middle, median)
    return cast(call("add", median, _number(wide, 0)), engine)


def _distinct(row: _Row) -> Expr:
    news = []
    for place, value in enumerate(row.values):
        repeats = [call("is_true", call("equal", value, earlier)) for earlier in row.values[:place]]
        news.append(call("not", _folded("or", [call("is_null", value), *repeats])))
    if not row.how.skipna:
        news.append(_folded("or", [call("is_null", value) for value in row.values]))
    return cast(_folded("add", [cast(new, dtypes.INT8) for new in news]), dtypes.INT64)


# For each function: its formula, the kinds of engine type it takes, and for how many columns.
_FORMULAS: dict[str, tuple[Callable[[_Row, Type], Expr], str, int]] = {
    "sum": (_sum, "biuf", _MOST_COLUMNS),
    "prod": (_product, "biuf", _MOST_COLUMNS),
    "mean": (_mean, "biuf", _MOST_COLUMNS),
    "median": (_median, "iuf", 8),
    **dict.fromkeys(("min", "max", *PLACES), (_extreme, "biufMm", _MOST_COLUMNS)),
    **dict.fromkeys(("any", "all"), (_truth, "biuf", _MOST_COLUMNS)),
    **dict.fromkeys(("var", "std", "sem"), (_spread, "biuf", 64)),
}


def reduce_rows(how: Function, frame: Frame) -> Frame:
    """The Series of one value for each row."""
    if len(frame.columns) > _MOST_COLUMNS or frame.rows.count == 0:
        raise Decline("there are very many columns, or no rows")
    row = _Row(how, frame)
    if how.name == "count":
        return frame.series(Column(row.count(), np.dtype(np.int64)), None)
    kinds = tuple(dict.fromkeys(map(Kind.of, frame.columns)))
    if how.name == "nunique":
        is_plain = dtypes.family(kinds[0].dtype) in (Family.NUMPY, Family.STR)
        if (
            len(kinds) > 1
            or not is_plain
            or len(row.values) > _MOST_COMPARED
            or not seems_to_have_rows(frame.rows)
        ):
            raise Decline("the columns are many, differ in dtype, or have no rows")
        return frame.series(Column(_distinct(row), np.dtype(np.int64)), None)

    formula, accepted, most = _FORMULAS.get(how.name, (_sum, "", 0))
    families = {dtypes.family(kind.dtype) for kind in kinds}
    dtype = _row_dtype(kinds, {"idxmin": "min", "idxmax": "max"}.get(how.name, how.name), len(row.values) > 1)
    if dtype is REFUSED:
        # pandas' message may quote a value.
        raise Decline(f"pandas has no {how.name} across these dtypes")
    if (
        len(row.values) > most
        or any(kind.type.kind not in accepted for kind in kinds)
        or (len(kinds) > 1 and any(kind.type.kind in "Mm" for kind in kinds))
        or not families <= {Family.NUMPY, Family.MASKED, Family.ARROW}
        or dtype is None
        or dtypes.engine_type(dtype) is None
    ):
        raise Decline(f"the engine has no {how.name} across these columns")
    if families != {Family.NUMPY}:
        _require_plain_values(how, frame, dtype)
    value = formula(row, dtypes.required_type(dtype))
    if how.name in PLACES:
        return frame.series(_label_of(row, frame, value), None)
    if how.name in ("any", "all") and not how.skipna and any(row.nullable):
        raise Decline("missing values would count as true, or as unknown")
    value = row.given(how.min_count if how.skipna else max(how.min_count, len(row.values)), value)
    if isinstance(dtype, np.dtype) and dtype.kind in "biu" and how.min_count > len(row.values):
        raise Decline("no row has enough values")
    if families != {Family.NUMPY} and value.type.kind == "f":
        value = call("nan_to_null", value)
    return frame.series(Column(value, dtype), None)


def _require_plain_values(how: Function, frame: Frame, dtype: dtypes.Dtype) -> None:
    """pandas reduces nullable columns as groups, whose corners differ from NumPy's."""
    held = dtypes.required_type(dtype)
    is_narrow = held.width < 8 and how.name not in ("min", "max", "any", "all", *PLACES)
    floats = [
        column.expr
        for column in frame.columns
        if column.expr.type.kind == "f" and not isinstance(column.dtype, np.dtype)
    ]
    odd = [
        call(
            "if_else",
            call("is_true", call("is_nan", expr)),
            literal(dtypes.BOOL, None),
            literal(dtypes.BOOL, True),
        )
        for expr in floats
    ]
    if is_narrow or has_nulls(frame.rows, odd) or not seems_to_have_rows(frame.rows):
        raise Decline("the dtype depends on the values, there are no rows, or a nullable column holds NaN")


def _label_of(row: _Row, frame: Frame, best: Expr) -> Column:
    """The label of the first column that has the best value."""
    labels = frame.labels
    if not row.how.skipna and any(row.nullable):
        raise Decline("a missing value would be an error")
    if not labels.is_plain and labels.to_index().dtype == dtypes.OBJECT:
        raise Decline("the labels of the columns are objects")
    if labels.is_plain:
        answers = [literal(dtypes.STRING, str(label)) for label in labels]
    else:
        answers = [literal(dtypes.INT64, place) for place in range(len(labels))]
    none = literal(answers[0].type, None)
    hits = [
        call("if_else", call("equal", cast(value, best.type), best), answer, none)
        for value, answer in zip(row.values, answers, strict=True)
    ]
    found = _folded("coalesce", hits)
    if all(row.nullable):
        found = guarded(
            call("coalesce", found, answers[0]),
            call("is_null", best),
            ValueError,
            "Encountered all NA values",
        )
    if labels.is_plain:
        return Column(found, dtypes.STR)
    source = Source(index_values(labels.to_index()), None)
    return Column(found, source.dtype, source=source)


@functools.lru_cache(maxsize=1024)
def _row_dtype(kinds: tuple[Kind, ...], name: str, is_wide: bool) -> Any:
    """None if it depends on how pandas has stored the columns."""

    def dtypes_found() -> set[Any]:
        columns = dict(enumerate(kind.series([True, True]) for kind in kinds * (1 + is_wide)))
        apart = pd.concat(columns, axis=1)
        return {getattr(table, name)(axis=1).dtype for table in (apart, apart.copy())}

    found = trial(dtypes_found)
    return found if found is REFUSED else found.pop() if len(found) == 1 else None
