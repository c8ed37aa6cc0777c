"""Sorts a column's values into classes that an operation treats alike: one for each of its keys, one for the
missing values, and one for all the rest. pandas is shown one value of each class, and the engine spreads the
answers over the rows. So only equality is decided here; dtypes and refusals stay pandas' own.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import exprs, tables
from nock._compute.operands import as_stored, bounds, family_of, is_missing, kind_of, scalar
from nock._compute.probe import REFUSALS
from nock._decline import Decline, MixedMissing
from nock._deferred import evaluate_now
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, Type, call, literal

_EXACT = 2**53
# For each kind of column, the kinds of key that equal none of its values.
_UNRELATED = {**dict.fromkeys("biufd", "USD"), "D": "biufUS", "M": "biufS", "m": "bfS"}
_INT32 = np.dtype(np.int32)


def shown(operation: Callable[[pd.Series], Any], sample: pd.Series) -> Any:
    """What pandas makes of a sample. Declines if it raises or warns, which it then does on the real rows."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = operation(sample)
    except (*REFUSALS, LookupError, AssertionError) as error:
        raise Decline(f"pandas may refuse it ({type(error).__name__}: {error})") from None
    if caught:
        raise Decline(f"pandas warns of it ({caught[0].message})")
    return result


def members_of(column: Column, keys: Iterable[Any]) -> list[Any]:
    """Every value of the column's type that may equal one of the keys, as the engine stores it."""
    engine, keys = column.expr.type, list(keys)
    if engine.kind == "U" and set(map(type, keys)) <= {str}:
        scalar("".join(keys))
        return list(dict.fromkeys(keys))
    keys = [key for key in map(scalar, keys) if not is_missing(key)]
    kinds = set(map(kind_of, keys))
    if engine.kind in "iuf" and ("f" in kinds | {engine.kind} or family_of(column) is not Family.NUMPY):
        wide = [key for key in keys if kind_of(key) in ("iu" if engine.kind == "f" else "iuf")]
        if any(_EXACT <= abs(float(key) if kind_of(key) == "f" else int(key)) < math.inf for key in wide):
            raise Decline("large integers may be compared as floats")
    return list(dict.fromkeys(member for key in keys for member in _equal_to(key, engine)))


def _equal_to(key: Any, engine: Type) -> list[Any]:
    mine, theirs = engine.kind, kind_of(key)
    if mine in "US" and theirs == mine:
        return [str(key) if mine == "U" else key]
    if mine in "US" or theirs in _UNRELATED[mine]:
        return []
    if mine == "f" and theirs in "biuf":
        with np.errstate(over="ignore"):
            return [float(np.array(float(key), engine.name)) + 0.0]
    if mine in "biufd" and theirs == "M":
        return []
    if mine == "b" and theirs in "biuf":
        return [bool(key)] if key in (0, 1) else []
    if mine in "iud" and theirs == "f" and math.isinf(key):
        return []
    is_number = (mine in "iu" and theirs in "biuf") or (mine == "d" and theirs in "iud")
    if not is_number and not (mine == theirs and mine in "DMm"):
        raise Decline(f"pandas may convert a {type(key).__name__} to compare it with the values")
    stored, (least, greatest) = as_stored(key, engine), bounds(engine)
    if mine in "Mm" and (stored.denominator != 1 or not least < stored <= greatest):
        raise Decline("pandas may round a time to the column's unit")
    return [int(stored)] if stored.denominator == 1 and least <= stored <= greatest else []


class Classes:
    """The classes of a column over `rows`. They are numbered: the `members`, then `missing`, then `rest`."""

    def __init__(self, rows: Rows, column: Column, members: Sequence[Any]) -> None:
        if column.witness is not None:
            raise MixedMissing
        self.rows, self.column, self.members = rows, column, list(members)
        self.values = exprs.with_nulls(column)
        if self.values.type.kind == "f" and family_of(column) is not Family.NUMPY:
            self.members.append(math.nan)  # which is a value there
        self.missing, self.rest = len(self.members), len(self.members) + 1
        self.may_be_missing = rows.plan.may_be_null(self.values) and not (
            isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu"
        )

    def numbers(self) -> Expr:
        found = call("coalesce", tables.place_in(self.column.expr, self.members), _number(self.rest))
        if not self.may_be_missing:
            return found
        return call("if_else", call("is_null", self.values), _number(self.missing), found)

    def possible(self) -> pd.Series:
        """A value of each class but the rest, without a look at the rows."""
        return tables.from_stored(self.members + [None] * self.may_be_missing, self.column)

    def occurring(self) -> pd.Series:
        """A value of each class that has one, labelled with its number. This runs a query."""
        found = Rows(self.rows.plan.aggregate([self.numbers()], [("first", self.column.expr)]))
        number, value = found.plan.columns
        example = Column(value, self.column.dtype, missing=self.column.missing)
        numbers, values = evaluate_now(found, [Column(number, _INT32), example])
        return tables.series_of(values, example.dtype).set_axis(numbers).sort_index()

    def spread(self, answers: pd.Series) -> Column:
        """The answer for each row's class, given those of the classes that occur."""
        if answers.empty:
            return Column(literal(dtypes.required_type(answers.dtype), None), answers.dtype)
        places = np.zeros(self.rest + 1, np.intp)
        places[answers.index] = np.arange(len(answers))
        return tables.entry_at(self.numbers(), answers.take(places))


def _number(value: int) -> Expr:
    return literal(dtypes.INT32, value)
