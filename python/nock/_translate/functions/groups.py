"""A user's function of a group, as formulas over the aggregates of all groups."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from nock._compute.exprs import FALSE, cast
from nock._decline import Decline
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, PlanError, Type, call, literal
from nock._translate.functions.group_objects import Columns, Subset, Values
from nock._translate.functions.records import Record
from nock._translate.groups import Formula
from nock._translate.measures import Aggregates
from nock._translate.trials import REFUSED, Kind, trial
from nock._udf.calls import NO_RESULT, Compiler
from nock._udf.context import options_of
from nock._udf.paths import any_of, choose
from nock._udf.values import NUMBERS, Value, class_of, describe, expr_of, flag

_WIDE: dict[type, Type] = {cls: NUMBERS[cls] for cls in (float, np.float64, int, np.int64, bool, np.bool_)}
# For each kind of result, values that show whether the dtype that pandas infers depends on them.
_SAMPLE_RESULTS: dict[str, Sequence[Any]] = {
    "b": (True, False),
    "i": (0, 1, -(2**60)),
    "f": (0.0, 1.0, 1e300, 0.1),
}


class Spreader(Protocol):
    """For `transform`: gives each row the result of its group. `frame` has all that were asked for."""

    frame: Frame

    def spread(self, formula: Formula) -> Column: ...


class _Compilation:
    def __init__(self, frame: Frame, spreader: Spreader | None = None) -> None:
        self.compiler = Compiler(extras={pd.Series: Record})
        self.aggregates = Aggregates(frame.rows, [])
        self.spreader = spreader
        self.subset = Subset(frame, self.aggregates, [], None if spreader is None else self)
        self.checked = 0  # of the hazards, by a formula that was spread

    @property
    def frame(self) -> Frame:
        return self.subset.frame if self.spreader is None else self.spreader.frame

    def run(self, function: Any, is_series: bool, args: Sequence[Any] = (), kwargs: Any = None) -> Value:
        frame = self.subset.frame
        if not is_series and not (frame.labels.is_plain and frame.labels.is_unique):
            raise Decline("the labels of the columns are not distinct strings")
        group = Values(self.subset, frame.only) if is_series else Columns(self.subset)
        result = self.compiler.compile(function, group, *args, **kwargs or {})
        if result is NO_RESULT:
            raise Decline(self.compiler.hazards[0].reason)
        if self.compiler.has_handlers and any(
            one[1] is not None and one[1].can_fail for one in self.aggregates.asked
        ):
            raise Decline("the function may handle the failure of an operation on a group")
        return result

    def formulas(self, numbers: Sequence[Value]) -> list[Formula]:
        """They get one dtype, as the values of a Series do: one float makes all floats."""
        compiler = self.compiler
        options = [option for number in numbers for option in options_of(number)]
        for guard, value in options:
            if class_of(value) not in _WIDE:
                compiler.doubts_if(guard, f"a group's result that is {describe(value)}")
        types = {_WIDE[class_of(value)] for _, value in options if class_of(value) in _WIDE}
        compiler.require_some_row()
        if not types or (dtypes.BOOL in types and len(types) > 1):
            raise Decline("the function's results would be objects")
        engine = dtypes.FLOAT64 if len(types) > 1 else types.pop()
        try:
            is_typical = any_of(guard for guard, value in options if _WIDE.get(class_of(value)) == engine)
            reasons = tuple((compiler.meets(hazard), hazard.reason) for hazard in compiler.hazards)
            misfit = any_of(condition for condition, _ in reasons)
            values = [_unified(number, engine) for number in numbers]
        except PlanError as error:
            raise Decline(f"nock does not compile a function of this size ({error})") from None
        asked, dtype = self.aggregates.asked, dtypes.dtype_for(Family.NUMPY, engine)
        first = Formula(asked, values[0], misfit, is_typical, dtype, reasons, tuple(self.subset.notices))
        return [first, *(Formula(asked, value, None, None, dtype) for value in values[1:])]

    def formula(self, number: Value) -> Formula:
        """Of integers, if it may give floats too and no group does."""
        (formula,) = self.formulas([number])
        kinds = {_WIDE.get(class_of(value)) for _, value in options_of(number)}
        if not kinds >= {dtypes.INT64, dtypes.FLOAT64}:
            return formula
        return formula._replace(untypical=Column(_unified(number, dtypes.INT64), np.dtype(np.int64)))

    def spread(self, number: Value) -> Column:
        assert self.spreader is not None
        (formula,) = self.formulas([number])
        self.checked = len(self.compiler.hazards)
        return self.spreader.spread(formula)


def _unified(number: Value, engine: Type) -> Expr:
    ways = [
        (guard, cast(expr_of(value), engine))
        for guard, value in options_of(number)
        if class_of(value) in _WIDE
    ]
    expr = ways.pop()[1] if ways else literal(engine, None)
    for guard, value in reversed(ways):
        expr = choose(guard, value, expr)
    return expr


def applied_formulas(
    function: Any, frame: Frame, is_series: bool, args: Sequence[Any], kwargs: dict[str, Any]
) -> Formula | dict[str, Formula]:
    """What `function` makes of a group of `frame`: a number, or a Series of them, in NumPy's dtypes."""
    compilation = _Compilation(frame)
    result = compilation.run(function, is_series, args, kwargs)
    records = [value for _, value in options_of(result) if type(value) is Record and value.is_named]
    if not records:
        return compilation.formula(result)
    names = list(records[0].fields)
    if len(records) < len(options_of(result)) or any(list(record.fields) != names for record in records):
        raise Decline("the function's results differ in shape between groups")
    fields = [
        compilation.compiler.each(lambda _, record, name: record.fields[name], result, name) for name in names
    ]
    return dict(zip(names, compilation.formulas(fields), strict=True))


def number_formula(function: Any, frame: Frame, is_series: bool) -> Formula:
    compilation = _Compilation(frame)
    return compilation.formula(compilation.run(function, is_series))


def transformation(function: Any, spreader: Spreader) -> Formula | Column:
    """What `function` makes of a group's Series: a number, or a value for each row of `spreader.frame`."""
    compilation = _Compilation(spreader.frame, spreader)
    result = compilation.run(function, True)
    *others, (_, last) = options = options_of(result)
    if not all(type(value) is Values for _, value in options):
        return compilation.formula(result)
    if any(value.subset.kept is not None or value.column.dtype != last.column.dtype for _, value in options):
        raise Decline("the function leaves out rows, or gives groups different dtypes")
    column: Column = last.column
    if compilation.compiler.has_handlers and any(value.column.stored.can_fail for _, value in options):
        raise Decline("the function may handle the failure of an operation on a group")
    for guard, value in reversed(others):
        holds = compilation.spread(flag(call("is_true", guard))).expr
        column = Column(call("if_else", holds, value.column.expr, column.expr), column.dtype)
    if len(compilation.compiler.hazards) > compilation.checked:
        compilation.spread(True)
    return column


def aggregation_formula(function: Any, frame: Frame, column: Column) -> Formula:
    """For `agg`, which tries to give the results a dtype like the column's."""
    formula = number_formula(function, frame.series(column, None), True)
    value, misfits = formula.value, [formula.misfit or FALSE]
    dtype = _aggregated_dtype(Kind.of(column), value.type.kind)
    if (
        dtype is None
        or dtypes.engine_type(dtype) != value.type
        or dtypes.family(column.dtype) is Family.CATEGORY
    ):
        raise Decline(f"pandas infers the dtype of a function's results on {column.dtype} from their values")
    if value.type.kind == "f" and not (isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"):
        misfits.append(call("is_nan", value))
    untypical = formula.untypical
    if untypical is not None and _aggregated_dtype(Kind.of(column), "i") != untypical.dtype:
        untypical = None
    return formula._replace(dtype=dtype, misfit=any_of(misfits), untypical=untypical)


@functools.lru_cache(maxsize=1024)
def _aggregated_dtype(kind: Kind, result_kind: str) -> Dtype | None:
    """The dtype of `agg` with results of that kind, if it is the same whatever they are."""

    def with_result(result: Any) -> Any:
        return trial(lambda: kind.series([True]).groupby([0]).agg(lambda _: result).dtype)

    found = {
        with_result(each) for value in _SAMPLE_RESULTS[result_kind] for each in (value, np.array(value)[()])
    }
    return found.pop() if len(found) == 1 and REFUSED not in found else None
