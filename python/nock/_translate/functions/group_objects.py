"""A group's Series and DataFrame, as the compiler sees them.

They have row-wise operations, which the ordinary translations build; masks, which become conditions inside
the aggregates; and reductions, which give the compiler a number over the aggregates' columns.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from nock._compute.comparison import MIRRORED
from nock._compute.exprs import FALSE, cast
from nock._compute.logic import condition_of
from nock._decline import Decline
from nock._deferred import frame_of, new_series
from nock._model import Column, Frame, dtypes
from nock._native import Expr, call, literal
from nock._registry import TRANSLATIONS
from nock._translate import measures
from nock._translate.correlation import as_floats
from nock._translate.functions.arguments import Locator
from nock._translate.functions.group_correlations import correlations, of_two
from nock._translate.group_by import numeric_columns
from nock._translate.groups import Notice
from nock._translate.keys import may_be_missing, present
from nock._translate.measures import COUNTS, ROW_COUNT, Aggregates, Function, Measure
from nock._translate.trials import REFUSED, Kind, trial
from nock._udf import containers, numbers, operators
from nock._udf.constants import require_constants
from nock._udf.context import Context
from nock._udf.paths import any_of, opposite
from nock._udf.values import NUMBERS, Choice, Model, Native, Scalar, Value, class_of, tuple_of

_REDUCTIONS = ("sum", "prod", "mean", "median", "min", "max", "any", "all", "count", "nunique")
_SPREADS = ("var", "std", "sem")
# The dtype that these give depends on no values, so it is the same for each group as for the whole.
_OPERATORS = ("add", "sub", "mul", "truediv", "pow", "and", "or", "xor", "neg", "abs", "invert")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_ROW_WISE = (*_COMPARISONS, "abs", "round", "between", "isin", "isna", "isnull", "notna", "notnull", "astype")
_REPLACING = ("where", "mask", "fillna", "clip")
_STRING_TESTS = ("contains", "startswith", "endswith", "match", "fullmatch")
_NUMPY_REDUCTIONS = {getattr(np, name): name for name in ("sum", "prod", "mean", "min", "max", "any", "all")}
# NumPy computes these itself, where it leaves those above to the Series.
_OF_ARRAYS = {np.median: "median"} | {
    getattr(np, f"nan{name}"): name for name in ("sum", "mean", "median", "min", "max")
}
_QUANTILES = {np.quantile: 1, np.nanquantile: 1, np.percentile: 100, np.nanpercentile: 100}
_MAX_ROWS = 2**62


class Subset(NamedTuple):
    """The rows of each group where `kept` is true, or all of them."""

    frame: Frame
    aggregates: Aggregates
    notices: list[Notice]
    spreader: Spreads | None = None
    kept: Expr | None = None

    def narrowed(self, mask: Value) -> Subset:
        condition = call("is_true", condition_of(self.column_of(mask)))
        return self._replace(kept=condition if self.kept is None else call("and", self.kept, condition))

    def column_of(self, values: Value) -> Column:
        if type(values) is not Values or values.subset.kept != self.kept:
            raise Decline("an operation that aligns different rows of a group")
        return values.column

    def only(self, expr: Expr) -> Expr:
        """Null in the other rows."""
        return expr if self.kept is None else call("if_else", self.kept, expr, literal(expr.type, None))

    def counted(self, expr: Expr) -> Scalar:
        return Scalar(int, self.aggregates(("count", expr)), (0, _MAX_ROWS))

    def length(self) -> Scalar:
        if self.kept is None:
            return Scalar(int, self.aggregates(ROW_COUNT), (1, _MAX_ROWS))
        return self.counted(self.only(self.kept))


class Spreads(Protocol):
    """For `transform`: gives each row the number of its group. `frame` has all that were asked for."""

    @property
    def frame(self) -> Frame: ...

    def spread(self, number: Value) -> Column: ...


class _Group(Model):
    name = "a group"
    subset: Subset

    def attribute(self, context: Context, name: str) -> Value:
        if name == "empty":
            return operators.binary(context, operator.eq, self.subset.length(), 0)
        return super().attribute(context, name)

    def given_to(self, context: Context, function: Any, /, *args: Value, **kwargs: Value) -> Value:
        return self.subset.length() if function is len else super().given_to(context, function)


class Values(_Group):
    cls = pd.Series

    def __init__(self, subset: Subset, column: Column) -> None:
        self.subset = subset
        self.column = column

    def item(self, context: Context, key: Value) -> Value:
        return Values(self.subset.narrowed(key), self.column)

    def attribute(self, context: Context, name: str) -> Value:
        if name in (*_ROW_WISE, *_REPLACING):
            return Native(functools.partial(self._row_wise, name))
        if name in (*_REDUCTIONS, *_SPREADS, "quantile"):
            return Native(functools.partial(self._reduced, name))
        if name == "dropna":
            return Native(lambda context: self.item(context, self._row_wise("notna", context)))
        if name in ("corr", "cov"):
            column_of = self.subset.column_of
            return Native(
                lambda context, other: of_two(context, name, self.subset, self.column, column_of(other))
            )
        if name in ("loc", "iloc"):
            return Locator(self.item if name == "loc" else self._at_an_end)
        if name in ("size", "shape"):
            return self.subset.length() if name == "size" else tuple_of([self.subset.length()])
        return _Strings(self._row_wise) if name == "str" else super().attribute(context, name)

    def operate(self, context: Context, operation: Callable[..., Any], *operands: Value) -> Value:
        is_reflected = operands[0] is not self
        name = (MIRRORED.get(operation, operation) if is_reflected else operation).__name__.rstrip("_")
        by_constant = name in ("mod", "floordiv") and type(operands[1]) in (int, float) and operands[1] != 0
        if name not in (*_OPERATORS, *_COMPARISONS) and not by_constant:
            return super().operate(context, operation)
        prefix = "r" if is_reflected and name in _OPERATORS else ""
        return self._row_wise(
            f"__{prefix}{name}__", context, *(operands[:1] if is_reflected else operands[1:])
        )

    def given_to(self, context: Context, function: Any, /, *args: Value, **kwargs: Value) -> Value:
        if len(args) == 1 and function in (np.std, np.var):
            return self._reduced(function.__name__, context, **{"ddof": 0, **kwargs})
        if len(args) == 1 and function is np.average and kwargs.keys() == {"weights"}:
            return self._weighted_mean(context, kwargs["weights"])
        if len(args) == 2 and function in _QUANTILES and type(args[1]) in (int, float) and not kwargs:
            return self._of_array(context, function, "quantile", args[1] / _QUANTILES[function])
        if len(args) == 1 and not kwargs:
            if function in _OF_ARRAYS:
                return self._of_array(context, function, _OF_ARRAYS[function])
            if function is np.ptp:
                ends = (self._of_array(context, function, name) for name in ("max", "min"))
                return operators.binary(context, operator.sub, *ends)
            if function in _NUMPY_REDUCTIONS:
                return self._reduced(_NUMPY_REDUCTIONS[function], context)
            if function in (abs, np.abs):
                return self._row_wise("abs", context)
            if function in (sum, min, max, any, all):
                return self._by_builtin(context, function.__name__)
        return super().given_to(context, function, *args, **kwargs)

    def _operand(self, context: Context, name: str, value: Value) -> Value:
        """A group's number becomes values of its rows, where pandas treats the two alike."""
        subset, value = self.subset, context.view(value)
        if type(value) in (Scalar, Choice) and subset.spreader is not None and subset.kept is None:
            if self.column.dtype not in (np.int64, np.float64) or name in ("round", "astype"):
                raise Decline(f"a group's number together with values of the dtype {self.column.dtype}")
            value = Values(subset, subset.spreader.spread(value))
        if type(value) is not Values or name == "isin":
            require_constants(context, value)
        return value

    def _row_wise(self, name: str, context: Context, /, *args: Value, **kwargs: Value) -> Values:
        subset, own = self.subset, self.column
        operands = [self._operand(context, name, value) for value in (*args, *kwargs.values())]
        frame = subset.frame if subset.spreader is None else subset.spreader.frame
        if "inplace" in kwargs or (name != "astype" and any(map(callable, operands))):
            raise Decline(f"`{name}` of a group with these arguments")
        operands = [
            new_series(frame.series(subset.column_of(one), None)) if type(one) is Values else one
            for one in operands
        ]
        options = dict(zip(kwargs, operands[len(args) :], strict=True))
        translation = TRANSLATIONS[f"Series.{name}"].function
        series = translation(new_series(frame.series(own, None)), *operands[: len(args)], **options)
        result = frame_of(series)
        column = result.only
        varies = name in _REPLACING and (column.dtype != own.dtype or column.gaps != own.gaps)
        if varies or result.rows is not frame.rows:
            raise Decline(f"a `{name}` that may give each group a dtype of its own")
        if column.stored.can_fail and (subset.kept is not None or context.path is not context.root):
            raise Decline(f"a `{name}` that may fail in rows which the function leaves out")
        return Values(subset, column)

    def _reduced(self, name: str, context: Context, /, *args: Value, **kwargs: Value) -> Value:
        require_constants(context, *args, *kwargs.values())
        subset, column = self.subset, self.column
        if name == "quantile":
            how = measures.quantile_function(*args, **kwargs)
        elif args or kwargs.keys() - ({"ddof"} if name in _SPREADS else set()):
            raise Decline(f"`{name}` of a group with these arguments")
        else:
            how = measures.function(name, **kwargs)
        usual, *scarce = _outcomes(Kind.of(column), how)
        cls = type(usual)
        is_time = name in ("min", "max") and isinstance(column.dtype, np.dtype) and column.dtype.kind in "Mm"
        if not (cls in NUMBERS or is_time) or (column.dtype == dtypes.OBJECT and name not in COUNTS):
            raise Decline(f"a group's `{name}` of the dtype {column.dtype}")
        measure = Measure(how, subset.frame.rows, column, grouped=False)
        measure.require_support()
        if subset.kept is not None:
            measure.values, measure.nullable = subset.only(measure.values), True
            measure.count = ("count", measure.values)
        expr = cast(measure.result(subset.aggregates), NUMBERS.get(cls, column.expr.type))
        count = subset.counted(measure.values) if measure.nullable else subset.length()
        cases = [numbers.equals(subset.length(), 0), numbers.equals(count, 0), numbers.equals(count, 1)]
        result: Value = Scalar(cls, expr, (0, _MAX_ROWS) if name in COUNTS else None)
        doubts, is_usual = list(measure.doubts), call("not", call("is_null", expr))
        for case, value in reversed(list(zip(cases, scarce, strict=True))):
            if value is REFUSED:
                doubts.append(case)
            elif type(value) is not cls or pd.isna(value):
                result, is_usual = context.merge(case, value, result), any_of([case, is_usual])
        context.doubts_if(any_of([*doubts, opposite(is_usual)]), f"the `{name}` of such a group")
        return result

    def _has_missing(self) -> Expr:
        values = present(self.column)
        if not may_be_missing(self.subset.frame.rows, self.column, values):
            return FALSE
        return call(
            "not_equal", self.subset.counted(self.subset.only(values)).expr, self.subset.length().expr
        )

    def _of_array(self, context: Context, function: Any, name: str, *args: Value) -> Value:
        """A NaN spreads, unless the function's name says otherwise."""
        if self.column.dtype not in (np.int64, np.float64):
            raise Decline(f"`{function.__name__}` of a group of the dtype {self.column.dtype}")
        count = self.subset.counted(self.subset.only(present(self.column)))
        context.doubts_if(numbers.equals(count, 0), f"`{function.__name__}` of a group without values")
        spoiled = FALSE if function.__name__.startswith("nan") else self._has_missing()
        return context.merge(spoiled, np.float64("nan"), self._reduced(name, context, *args))

    def _by_builtin(self, context: Context, name: str) -> Value:
        """Python's own, which is given Python's numbers and skips nothing."""
        if self.column.dtype not in (bool, np.int64, np.float64):
            raise Decline(f"`{name}` of a group of the dtype {self.column.dtype}")
        is_odd = any_of([self._has_missing(), numbers.equals(self.subset.length(), 0)])
        if name == "sum" and self.column.dtype == np.int64:
            rough = self.subset.aggregates(("sum", self.subset.only(cast(self.column.expr, dtypes.FLOAT64))))
            is_big = call("is_true", call("greater", call("abs", rough), literal(dtypes.FLOAT64, 9e18)))
            context.doubts_if(is_big, numbers.BIG)
        if name == "sum" and self.column.dtype != np.float64:
            is_odd = FALSE
        context.doubts_if(is_odd, f"`{name}` of a group that is empty or has a missing value")
        return context.each(numbers.to_python, self._reduced(name, context))

    def _weighted_mean(self, context: Context, weights: Value) -> Value:
        other = Values(self.subset, self.subset.column_of(weights))
        if not all(side.column.dtype in (np.int64, np.float64) for side in (self, other)):
            raise Decline("`average` of these dtypes")
        context.doubts_if(any_of([self._has_missing(), other._has_missing()]), "`average` of a missing value")
        x, w = (self.subset.only(as_floats(side.column)) for side in (self, other))
        total, weight = (self.subset.aggregates(("sum", expr)) for expr in (call("multiply", x, w), w))
        is_zero = call(
            "equal", call("coalesce", weight, literal(weight.type, 0.0)), literal(weight.type, 0.0)
        )
        context.raises_if(is_zero, ZeroDivisionError)
        return Scalar(np.float64, call("divide", total, weight))

    def _at_an_end(self, context: Context, place: Value) -> Value:
        subset, column = self.subset, self.column
        cls = type(Kind.of(column).series([True]).iloc[0])
        if (
            type(place) is not int
            or place not in (0, -1)
            or cls not in NUMBERS
            or column.dtype == dtypes.OBJECT
        ):
            raise Decline("a position in a group other than that of its first or last number")
        context.raises_if(numbers.equals(subset.length(), 0), IndexError)
        values, end = column.expr, "last" if place else "first"
        if dtypes.nan_is_missing(column.dtype):
            values = call("coalesce", values, literal(values.type, math.nan))
        elif subset.frame.rows.plan.may_be_null(values):
            is_missing = subset.aggregates((end, subset.only(call("is_null", values))))
            context.doubts_if(call("is_true", is_missing), "a missing value at the end of a group")
        return Scalar(cls, subset.aggregates((end, subset.only(values))))


@functools.lru_cache(maxsize=1024)
def _outcomes(kind: Kind, how: Function) -> list[Any]:
    """pandas' reduction of several values, of no rows, of a missing value, and of one value."""
    options: dict[str, Any] = {"ddof": how.ddof} if how.name in _SPREADS else {}
    if how.name == "quantile":
        options = {"q": how.q, "interpolation": how.interpolation}
    groups: list[list[bool]] = [[True] * min(how.ddof + 2, 8), [], [False] * kind.holds_missing, [True]]
    return [trial(functools.partial(getattr(kind.series(group), how.name), **options)) for group in groups]


class _Strings(Model):
    name = "a group's `.str`"

    def __init__(self, row_wise: Callable[..., Value]) -> None:
        self._row_wise = row_wise

    def attribute(self, context: Context, name: str) -> Value:
        if name not in _STRING_TESTS:
            return super().attribute(context, name)
        return Native(functools.partial(self._row_wise, f"str.{name}"))


class Columns(_Group):
    cls = pd.DataFrame

    def __init__(self, subset: Subset) -> None:
        self.subset = subset

    def item(self, context: Context, key: Value) -> Value:
        subset, key = self.subset, context.view(context.spelled_out(key))
        if type(key) is Choice:
            return context.each(self.item, key)
        if type(key) is str:
            return Values(subset, subset.frame.column(key))
        if type(key) is list and set(map(type, key)) == {str} and len(set(key)) == len(key):
            return Columns(
                subset._replace(frame=subset.frame.select(list(map(subset.frame.labels.position, key))))
            )
        return Columns(subset.narrowed(key))

    def _located(self, context: Context, key: Value) -> Value:
        mask, *labels = containers.fixed(context, key) if class_of(key) is tuple else [key]
        rows = Columns(self.subset.narrowed(mask))
        if labels and (len(labels) > 1 or type(labels[0]) is not str):
            raise Decline("`.loc` of a group that does not pick one column by name")
        return rows.item(context, labels[0]) if labels else rows

    def attribute(self, context: Context, name: str) -> Value:
        if name == "loc":
            return Locator(self._located)
        if name == "shape":
            return tuple_of([self.subset.length(), len(self.subset.frame.columns)])
        if name == "corr":
            return Native(self._correlations)
        if hasattr(pd.DataFrame, name) or name == "name" or name.startswith("_"):
            return super().attribute(context, name)
        return self.item(context, name)

    def _correlations(
        self, context: Context, /, method: Value = "pearson", *, numeric_only: Value = False
    ) -> Value:
        if type(method) is not str or method != "pearson" or type(numeric_only) is not bool:
            raise Decline("`corr` of a group with these arguments")
        frame = numeric_columns(self.subset.frame) if numeric_only else self.subset.frame
        return correlations(self.subset, frame)
