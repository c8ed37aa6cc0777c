"""The dtype that pandas infers for a function's results.

Results fall into *sorts*, within which no value changes the dtype. pandas is shown specimens of the sorts
that occur, and a query finds those only if it matters.
"""

from __future__ import annotations

import datetime
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock._compute.exprs import cast, holds_all
from nock._compute.operands import bounds
from nock._decline import Decline
from nock._model import Column, dtypes
from nock._model.dtypes import Dtype
from nock._native import Expr, Type, call, literal
from nock._translate.functions import usual
from nock._translate.trials import REFUSED, Kind, trial
from nock._udf import mathematics, numbers
from nock._udf.context import Context, options_of
from nock._udf.paths import both, either, opposite
from nock._udf.values import Scalar, Value, class_of, describe, expr_of, specimen_of, type_of

_MISSING = {type(value): value for value in (None, pd.NA, pd.NaT)}
HELD_AS_OBJECTS = (str, bool, datetime.date, list)


class Sort(NamedTuple):
    cls: type
    type: Type | None
    detail: str = ""

    @property
    def is_missing(self) -> bool:
        return self.cls in _MISSING or self.detail == "nan"

    def specimens(self) -> tuple[Any, Any]:
        """A mild one and an extreme one."""
        if self.type is None:
            return _MISSING[self.cls], _MISSING[self.cls]
        if self.type.kind in "iu":
            least, greatest = bounds(self.type)
            pair: tuple[Any, Any] = (1, max(least, -numbers.EXACT) or min(greatest, numbers.EXACT))
            pair = (2**60 + 1, least + 1 if least else greatest) if self.detail == "huge" else pair
        elif self.type.kind == "f":
            huge = 1e300 if self.type.width == 8 else 1e38
            pair = {"nan": (math.nan, math.nan), "whole": (1.0, huge), "": (0.5, 0.1)}[self.detail]
        elif self.type.kind in "bU":
            pair = (True, False) if self.type.kind == "b" else ("a", "2000-01-01")
        else:
            return specimen_of(self.cls, self.type), specimen_of(self.cls, self.type)
        return self.cls(pair[0]), self.cls(pair[1])


class Call(NamedTuple):
    """Whose inference it is: that `method` of such a column, or else that of `apply(axis=1)`."""

    source: Kind | None
    method: str = "map"
    result_type: str | None = None

    def results(self, values: Sequence[Any]) -> Any:
        remaining = iter(values)
        if self.source is None:
            rows: Any = pd.DataFrame(np.zeros((len(values), 1)))
            return rows.apply(lambda _: next(remaining), axis=1, result_type=self.result_type)
        series = self.source.series([True] * len(values))
        if self.method == "DataFrame.map":
            return series.to_frame().map(lambda _: next(remaining))["x"]
        return getattr(series, self.method)(lambda _: next(remaining))


class Inferred(NamedTuple):
    dtype: Dtype
    type: Type
    missing: Any  # among objects
    hides_nan: bool


def sorts_of(context: Context, result: Value) -> dict[Sort, Expr]:
    """Those that it can be, and in which rows. What the engine does not hold is left to pandas."""
    found: dict[Sort, Expr] = {}
    for guard, value in options_of(result):
        cls, engine = class_of(value), type_of(value)
        parts = {"": guard}
        if cls not in _MISSING and (engine is None or cls is datetime.timedelta):
            context.doubts_if(guard, f"a result that is {describe(value)}" if cls is not int else numbers.BIG)
            continue
        if numbers.is_float(value):
            is_nan = numbers.float_test("is_nan", value)
            is_whole = expr_of(
                mathematics.is_whole(context, value) if type(value) is Scalar else value % 1 == 0
            )
            details = {"nan": is_nan, "whole": is_whole, "": opposite(either(is_nan, is_whole))}
            parts = {detail: both(guard, test) for detail, test in details.items()}
        elif numbers.is_integer(value):
            is_huge = numbers.outside(value, -numbers.EXACT, numbers.EXACT)
            parts = {"huge": both(guard, is_huge), "": both(guard, opposite(is_huge))}
        for detail, condition in parts.items():
            if context.root.decides(condition) is not False:
                found[Sort(cls, engine, detail)] = condition
    return found


@functools.lru_cache(maxsize=4096)
def inferred(how: Call, sorts: frozenset[Sort]) -> Inferred | None:
    """None if the engine cannot make such a column, or if the dtype depends on more than the sorts."""
    if not sorts:
        return None
    has_nan = Sort(float, dtypes.FLOAT64, "nan") in sorts
    classes = {sort.cls for sort in sorts if (sort.cls, sort.detail) != (float, "nan")}
    dtype = usual.inferred_dtype(how.source and how.source.dtype, classes, has_nan)
    if dtype is not None:
        return Inferred(
            dtype, dtypes.required_type(dtype), None, has_nan and not dtypes.nan_is_missing(dtype)
        )
    ordered = sorted(sorts, key=str)
    mild, extreme = zip(*(sort.specimens() for sort in ordered), strict=True)
    first, second = (trial(functools.partial(how.results, values)) for values in (mild, extreme[::-1]))
    return (
        None if first is REFUSED or second is REFUSED or first.ndim != 1 else judged(first, second, ordered)
    )


def judged(first: pd.Series, second: pd.Series, ordered: Sequence[Sort]) -> Inferred | None:
    """From what pandas made of the sorts' mild specimens, in this order, and of their extreme ones."""
    present = list({sort: None for sort in ordered if not sort.is_missing})
    if first.dtype != second.dtype:
        return None
    if first.dtype == dtypes.OBJECT:
        absent = [value for sort, value in zip(ordered, first.array, strict=True) if sort.is_missing]
        if len(present) > 1 or len(set(map(type, absent))) > 1:
            return None
        if any(sort.cls not in HELD_AS_OBJECTS for sort in present):
            return None
        missing = np.nan if absent and type(absent[0]) is float else absent[0] if absent else None
        if not any(missing is known for known in (None, pd.NA, np.nan)):
            return None
        return Inferred(dtypes.OBJECT, (present and present[0].type) or dtypes.STRING, missing, True)
    engine = dtypes.engine_type(first.dtype)
    if engine is None or engine.kind == "V" or not all(_fits(sort, engine) for sort in present):
        return None
    hidden = {sort.detail == "nan" for sort, is_na in zip(ordered, first.isna(), strict=True) if is_na}
    return Inferred(first.dtype, engine, None, True in hidden and not dtypes.nan_is_missing(first.dtype))


def _fits(sort: Sort, engine: Type) -> bool:
    held = sort.type
    assert held is not None
    if held.kind not in "iuf" or engine.kind not in "iuf":
        return held == engine
    return holds_all(engine, held) or (engine == dtypes.FLOAT64 and held.kind != "f")


def agree(how: Call, sorts: frozenset[Sort], more: frozenset[Sort]) -> bool:
    """Whether further sorts leave the dtype as it is."""
    before, after = inferred(how, sorts), inferred(how, sorts | more)
    return (
        before is not None and after is not None and (before.dtype, before.type) == (after.dtype, after.type)
    )


def is_settled(how: Call, sorts: frozenset[Sort]) -> bool:
    """Whether the dtype is the same whichever occur."""
    return all(agree(how, frozenset([sort]), sorts) for sort in sorts)


def column_of(how: Call, result: Value, sorts: frozenset[Sort]) -> Column:
    """The result, given that no other sorts occur."""
    found = inferred(how, sorts)
    if found is None:
        names = ", ".join(sorted({sort.cls.__name__ for sort in sorts}))
        raise Decline(
            f"the engine has no column like the one that pandas makes of the function's results ({names})"
        )
    return column_as(found, result, sorts)


def column_as(found: Inferred, result: Value, sorts: frozenset[Sort]) -> Column:
    held = {(sort.cls, sort.type) for sort in sorts if not sort.is_missing or found.type.kind == "f"}
    absent = expr = literal(found.type, None)
    is_partial = False
    ways = []
    for guard, value in options_of(result):
        own = class_of(value), type_of(value)
        if own in held and own[1] is not None:
            ways.append((guard, cast(mathematics.hastened(expr_of(value)), found.type)))
        elif any(sort[:2] == own for sort in sorts):
            is_partial = True
    if is_partial and dtypes.nan_is_missing(found.dtype):
        expr = literal(found.type, math.nan)
    for place, (guard, value) in enumerate(reversed(ways)):
        expr = value if place == 0 and not is_partial else call("if_else", guard, value, expr)
    if found.hides_nan and found.type.kind == "f" and expr is not absent:
        expr = call("nan_to_null", expr)
    return Column(expr, found.dtype, missing=found.missing)
