"""pandas' aggregation functions, in terms of the engine's."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _elsewhere, _native
from nock._decline import Decline
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, Type, call, column_at, literal
from nock._translate import moments
from nock._translate.decimal_sums import INT64_DIGITS, exceeds, rounded_quotient
from nock._translate.keys import is_arrow_float, is_negative_zero, may_be_missing, present
from nock._translate.order_statistics import INTERPOLATIONS, quantile_of

Aggregate: TypeAlias = tuple[str | _native.Function, Expr | None] | tuple[str, Expr, float]
Computed: TypeAlias = Callable[[Aggregate], Expr]
"""Gives the column that holds an aggregate, and so asks for it."""

ROW_COUNT: Aggregate = ("count_rows", None)
COUNTS = frozenset({"size", "count", "nunique"})
PICKS = frozenset({"min", "max", "first", "last"})
PLACES = frozenset({"idxmin", "idxmax"})
SHAPES = frozenset({"skew", "kurt"})

# For each function, the kinds of engine type on which we compute it.
_KINDS = {
    **dict.fromkeys(COUNTS | PICKS, "biufMmUSDd"),
    **dict.fromkeys(("prod", "var", "sem", "skew", "kurt", "any", "all"), "biuf"),
    **dict.fromkeys(("median", "std", *PLACES), "biufMm"),
    "quantile": "iufMm",
    "sum": "biufmd",
    "mean": "biufdMm",
}
_MOMENTS = SHAPES | {"var", "std", "sem"}
_POWERS = {2: "squared", 3: "cubed", 4: "fourth"}
_PYTHON_DECIMAL_DIGITS = 28
_SECOND_FACTORS: dict[str | None, int] = {"s": 1, "ms": 2**3, "us": 2**6, "ns": 2**9}


class Function(NamedTuple):
    """One of pandas' aggregations, with its options. For `nunique`, `skipna` is its `dropna`."""

    name: str
    min_count: int = 0
    skipna: bool = True
    ddof: int = 1
    q: float = 0.5
    interpolation: str = "linear"


def function(name: str, min_count: object = 0, skipna: object = True, ddof: object = 1) -> Function:
    if type(min_count) is not int or type(skipna) is not bool or type(ddof) is not int:
        raise Decline(f"an option of {name} has an unusual type")
    if not 0 <= ddof < 2**31 or min_count >= 2**31:
        raise Decline(f"an option of {name} is out of range")
    return Function(name, max(min_count, 0), skipna, ddof)


def quantile_function(q: Any = 0.5, interpolation: object = "linear") -> Function:
    if type(q) not in (int, float, np.float64) or not 0 <= q <= 1:
        raise Decline("a quantile is not a number from 0 to 1")
    if type(interpolation) is not str or interpolation not in INTERPOLATIONS:
        raise Decline(f"the engine has no interpolation {interpolation!r}")
    return Function("quantile", q=float(q), interpolation=interpolation)


class Measure:
    """A function of one column, over each group of `rows` or else over all of them.

    `sparse` if some groups may have no rows. `result` adds to `doubts` the conditions under which it may not
    be pandas' answer. The `idxmin` and `idxmax` are values of `position`, which the caller sets.
    """

    def __init__(
        self, how: Function, rows: Rows, column: Column, grouped: bool, sparse: bool = False
    ) -> None:
        self.how = how
        self.column = column
        self.grouped = grouped
        self.sparse = sparse
        self._rows = rows
        self.doubts: list[Expr] = []
        self.position: Expr | None = None
        if how.name == "count" and column.gaps:
            self.values, self.nullable = column.stored, True  # whatever the dtype turns out to be
        else:
            self.values = present(column)
            self.nullable = may_be_missing(rows, column, self.values)
        self.count: Aggregate = ("count", self.values) if self.nullable else ROW_COUNT
        self.numbers: Expr | None = None

    def doubt_rounding(self, condition: Expr) -> None:
        """pandas' last digit depends on the order of the rows, and those of a stream have none."""
        if not _elsewhere.is_stream(self._rows.plan):
            self.doubts.append(condition)

    def take_moments_in_one_pass(self) -> None:
        """For an aggregation without keys. That pass leaves NaN out by itself."""
        dtype = self.column.dtype if self.how.name in _MOMENTS else None
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            self.numbers = self.column.expr
            self.count = ("count_numbers", self.numbers)

    def deviations(self, power: int) -> Aggregate:
        """The sum of the distances from the mean, to that power."""
        if self.numbers is not None:
            return "moment", self.numbers, float(power)
        return f"{_POWERS[power]}_deviations", _as_floats(self)

    @property
    def may_lack_values(self) -> bool:
        return self.nullable or self.sparse or not self.grouped

    @property
    def has_nan_values(self) -> bool:
        """Whether these are floats among which NaN is not a missing value."""
        return self.values.type.kind == "f" and not isinstance(self.column.dtype, np.dtype)

    def _keeps_nan(self) -> bool:
        """Whether a result of NaN stays that, and does not become NA."""
        if dtypes.family(self.column.dtype) is not Family.ARROW:
            return False
        return not self.grouped or (self.how.name in ("first", "last") and _arrow_picks_nan())

    def require_support(self) -> None:
        name, kind = self.how.name, dtypes.family(self.column.narrow_dtype)
        if name in COUNTS:
            return
        held = self.values.type.kind
        supported = held in _KINDS[name] and (kind is not Family.CATEGORY or name in PICKS | PLACES)
        if held in "Mm" and name in ("mean", "median", "std", "quantile"):
            supported = kind is Family.NUMPY
        if self.column.dtype == dtypes.OBJECT:
            is_arithmetic = name in ("sum", "mean") and held == "d"
            supported = (name in PICKS or is_arithmetic) and self.how.skipna
        elif held == "d" and name == "mean":
            supported = self.values.type.scale <= INT64_DIGITS
        if not self.how.skipna and self.nullable and name in ("first", "last", "any", "all"):
            supported = False
        if self.grouped and held in "USDd" and (self.how.min_count > 1 or not self.how.skipna):
            supported = False  # pandas 3.0 ignores these options there
        if not supported:
            raise Decline(f"the engine has no {name} of the dtype {self.column.dtype} with these options")

    def result(self, computed: Computed) -> Expr:
        """The value, in the widest type of its kind; null where pandas gives a missing one."""
        how = self.how
        value = _FORMULAS[how.name](self, computed)
        if how.name in COUNTS:
            return value
        if how.name in PLACES:
            return value
        if self.has_nan_values and value.type.kind == "f" and not self._keeps_nan():
            value = call("nan_to_null", value)
        absent = literal(value.type, None)
        if how.min_count > 1:
            enough = call("greater_equal", computed(self.count), literal(dtypes.INT64, how.min_count))
            value = call("if_else", enough, value, absent)
        if not how.skipna and self.nullable:
            value = call("if_else", self.is_complete(computed), value, absent)
        return value

    def is_complete(self, computed: Computed) -> Expr:
        """Whether no value is missing."""
        return call("equal", computed(self.count), computed(ROW_COUNT))

    def decimal_overflow(self, computed: Computed, dtype: dtypes.Dtype) -> Expr | None:
        """When a sum of decimals has too many digits for a result of `dtype`, if it ever can."""
        if self.values.type.kind != "d" or self.how.name not in ("sum", "mean"):
            return None
        total = computed(("sum", self.values))
        if dtype == dtypes.OBJECT:
            if self.values.type.precision <= INT64_DIGITS:  # ten digits to spare, for any number of rows
                return None
            digits = _PYTHON_DECIMAL_DIGITS
        else:
            digits = INT64_DIGITS if self.how.name == "mean" else dtypes.required_type(dtype).precision
        return None if digits >= total.type.precision else exceeds(total, digits)

    def or_identity(self, value: Expr, identity: bool | int) -> Expr:
        """`value`, or what folding no values gives."""
        if not self.may_lack_values or self.how.min_count > 0:
            return value
        return call(
            "coalesce", value, literal(value.type, float(identity) if value.type.kind == "f" else identity)
        )


def converted(expr: Expr, engine: Type) -> Expr:
    return expr if expr.type == engine else call("cast", expr, type=engine)


def _count(measure: Measure, computed: Computed) -> Expr:
    return computed(measure.count)


def _distinct(measure: Measure, computed: Computed) -> Expr:
    count = computed(("count_distinct", measure.values))
    extras = []
    if measure.nullable and not measure.how.skipna:
        extras.append(call("not", measure.is_complete(computed)))
    if is_arrow_float(measure.column):
        is_negative = is_negative_zero(measure.values)
        is_zero = call("equal", measure.values, literal(measure.values.type, 0.0))
        is_positive = call("and", is_zero, call("not", is_negative))
        extras.append(
            call("is_true", call("and", computed(("any", is_negative)), computed(("any", is_positive))))
        )
    for extra in extras:
        count = call("add", count, converted(extra, dtypes.INT64))
    return count


def _fold(name: str, identity: int, measure: Measure, computed: Computed) -> Expr:
    return measure.or_identity(computed((name, measure.values)), identity)


def _sum(measure: Measure, computed: Computed) -> Expr:
    held = measure.values.type
    if held.kind != "m" or dtypes.family(measure.column.dtype) is not Family.NUMPY:
        return _fold("sum", 0, measure, computed)
    rough = computed(("sum", _as_floats(measure)))
    measure.doubts.append(call("greater", call("abs", rough), literal(rough.type, 2.0**63 * (1 - 1e-9))))
    if measure.grouped or not moments.sums_durations_as_floats():
        return _fold("sum", 0, measure, computed)
    return measure.or_identity(_as_times(_pairwise_sum(measure, computed), held), 0)


def _as_floats(measure: Measure) -> Expr:
    """The values, or for times their integers as pandas computes on them."""
    values = measure.values
    return converted(converted(values, dtypes.INT64), dtypes.FLOAT64) if values.type.kind in "Mm" else values


def _as_times(value: Expr, held: Type) -> Expr:
    return converted(converted(call("nan_to_null", value), dtypes.INT64), held)


def _pairwise_sum(measure: Measure, computed: Computed) -> Expr:
    if not moments.numpy_sums_in_chunks():
        raise Decline("NumPy rounds the sum of these times in a way of its own")
    integers = converted(measure.values, dtypes.INT64)
    return computed(("pairwise_sum", call("coalesce", integers, literal(dtypes.INT64, 0))))


def _truth(measure: Measure, computed: Computed) -> Expr:
    name = measure.how.name
    return measure.or_identity(computed((name, converted(measure.values, dtypes.BOOL))), name == "all")


def _plain(measure: Measure, computed: Computed) -> Expr:
    return computed((measure.how.name, measure.values))


def _extreme(measure: Measure, computed: Computed) -> Expr:
    if not measure.has_nan_values:
        return _plain(measure, computed)
    name, values = measure.how.name, measure.values
    if measure.grouped:  # NaN never beats the infinity that pandas starts from
        start = literal(values.type, math.inf if name == "min" else -math.inf)
        return computed((name, call("if_else", call("is_nan", values), start, values)))
    value = _plain(measure, computed)
    if is_arrow_float(measure.column):  # NaN counts only if there is nothing else
        return call("coalesce", computed((name, call("nan_to_null", values))), value)
    largest = computed(("max", values))
    return call("if_else", call("is_nan", largest), largest, value)


def _median(measure: Measure, computed: Computed) -> Expr:
    values = measure.values
    if values.type.kind in "Mm":
        return _as_times(computed(("median", _as_floats(measure))), values.type)
    median = computed(("median", call("nan_to_null", values) if measure.has_nan_values else values))
    if not measure.grouped:  # NumPy's mean of the middle values starts from 0.0, so it is never -0.0
        is_arrow = dtypes.family(measure.column.dtype) is Family.ARROW
        return median if is_arrow else call("add", median, literal(median.type, 0.0))
    if not measure.has_nan_values:
        return median
    return call("if_else", computed(("any", call("is_nan", values))), literal(median.type, None), median)


@functools.cache
def _arrow_picks_nan() -> bool:
    values = pd.Series(pd.arrays.ArrowExtensionArray(pa.array([math.nan])))
    return values.groupby([0]).first().iloc[0] is not pd.NA


def _mean(measure: Measure, computed: Computed) -> Expr:
    if measure.values.type.kind in "Mm":
        return _as_times(_mean_of_times(measure, computed), measure.values.type)
    if measure.values.type.kind != "d":
        return _plain(measure, computed)
    total, count = computed(("sum", measure.values)), computed(measure.count)
    if measure.column.dtype == dtypes.OBJECT:
        return call("divide", converted(total, dtypes.FLOAT64), converted(count, dtypes.FLOAT64))
    return converted(rounded_quotient(total, count), measure.values.type)


def _mean_of_times(measure: Measure, computed: Computed) -> Expr:
    if not measure.grouped:
        count = converted(computed(measure.count), dtypes.FLOAT64)
        return call("divide", _pairwise_sum(measure, computed), count)
    values = _as_floats(measure)
    mean, sizes = computed(("mean", values)), call("abs", values)
    # Sums are exact up to 2**53 times the power of two that divides every term, as it does whole seconds.
    step = _SECOND_FACTORS[measure.values.type.unit]
    integers = converted(measure.values, dtypes.INT64)
    rest = computed(("max", call("bit_and", integers, literal(dtypes.INT64, step - 1))))
    is_coarse = call("equal", rest, literal(dtypes.INT64, 0))
    bound = call("if_else", is_coarse, literal(mean.type, 2.0**53 * step), literal(mean.type, 2.0**53))
    is_rounded = call("greater_equal", computed(("sum", sizes)), bound)
    measure.doubt_rounding(
        call("and", is_rounded, moments.may_cut_otherwise(mean, computed(("mean", sizes))))
    )
    return mean


def _variance(measure: Measure, computed: Computed) -> Expr:
    freedom = call("subtract", computed(measure.count), literal(dtypes.INT64, measure.how.ddof))
    squares = computed(measure.deviations(2))
    variance = call("divide", squares, converted(freedom, dtypes.FLOAT64))
    is_defined = call("greater", freedom, literal(dtypes.INT64, 0))
    return call("if_else", is_defined, variance, literal(dtypes.FLOAT64, None))


def _deviation(measure: Measure, computed: Computed) -> Expr:
    deviation = call("sqrt", _variance(measure, computed))
    held = measure.values.type
    if held.kind not in "Mm":
        return deviation
    scale = call("add", deviation, call("abs", computed(("mean", _as_floats(measure)))))
    measure.doubt_rounding(moments.may_cut_otherwise(deviation, scale))
    return _as_times(deviation, Type("duration", unit=held.unit))


def _standard_error(measure: Measure, computed: Computed) -> Expr:
    count = converted(computed(measure.count), dtypes.FLOAT64)
    return call("sqrt", call("divide", _variance(measure, computed), count))


def _shape(measure: Measure, computed: Computed) -> Expr:
    name, values, count = measure.how.name, measure.values, computed(measure.count)
    squares, powers = (computed(measure.deviations(power)) for power in (2, 3 if name == "skew" else 4))
    mean = computed(("mean", values) if measure.numbers is None else ("moment", measure.numbers, 1.0))
    measure.doubts.append(moments.is_ill_conditioned(count, mean, squares))
    return moments.shape_of(name, count, squares, powers)


def _quantile(measure: Measure, computed: Computed) -> Expr:
    how, values, held = measure.how, measure.values, measure.values.type
    is_arrow = dtypes.family(measure.column.dtype) is Family.ARROW
    library = "pandas" if measure.grouped else "arrow" if is_arrow else "numpy"
    if measure.has_nan_values:
        measure.doubts.append(computed(("any", call("is_nan", values))))
    pair = computed(("neighbours", values, how.q))
    own = dtypes.INT64 if held.kind in "Mm" else held
    low, high = (call(side, pair, type=own) for side in ("pair_first", "pair_second"))
    if measure.grouped:
        low, high = converted(low, dtypes.FLOAT64), converted(high, dtypes.FLOAT64)
    value = quantile_of(low, high, computed(measure.count), how.q, how.interpolation, library)
    if held.kind == "f" and not measure.grouped and how.interpolation in ("linear", "midpoint"):
        measure.doubts.append(call("not", call("is_finite", value)))  # NumPy warns
    if held.kind not in "Mm":
        return value
    return _as_times(value, held) if value.type.kind == "f" else converted(value, held)


def _place(measure: Measure, computed: Computed) -> Expr:
    values, position = measure.values, measure.position
    if position is None:
        raise Decline(f"the rows have no labels for {measure.how.name} to give")
    if measure.has_nan_values:
        measure.doubts.append(computed(("any", call("is_nan", values))))
    if values.type.kind == "f":
        values = call("add", values, literal(values.type, 0.0))  # so that -0.0 ties with 0.0
    is_least = measure.how.name == "idxmin"
    pairs = call("pair", values, position if is_least else call("negate", position))
    found = call("pair_second", computed(("min" if is_least else "max", pairs)), type=dtypes.INT64)
    if measure.may_lack_values:  # pandas raises
        measure.doubts.append(call("is_null", found))
    if measure.nullable and not measure.how.skipna:
        raise Decline("a missing value would be an error")
    return call("abs", found)


_FORMULAS: dict[str, Callable[[Measure, Computed], Expr]] = {
    "count": _count,
    "nunique": _distinct,
    "sum": _sum,
    "prod": functools.partial(_fold, "product", 1),
    "any": _truth,
    "all": _truth,
    "mean": _mean,
    "var": _variance,
    "std": _deviation,
    "sem": _standard_error,
    "skew": _shape,
    "kurt": _shape,
    "quantile": _quantile,
    "idxmin": _place,
    "idxmax": _place,
    "median": _median,
    "min": _extreme,
    "max": _extreme,
    "first": _plain,
    "last": _plain,
}


class Aggregates:
    """Collects the aggregates that formulas ask for, each once.

    A formula is written over the aggregation's result before that node exists, so each aggregate gets a
    stand-in: the column that it will be.
    """

    def __init__(self, rows: Rows, keys: list[Expr]) -> None:
        self._plan = rows.plan
        self._keys = keys
        self._columns: dict[Aggregate, Expr] = {}

    def __call__(self, aggregate: Aggregate) -> Expr:
        found = self._columns.get(aggregate)
        if found is None:
            position = len(self._keys) + len(self._columns)
            argument = aggregate[1]
            held = None if argument is None else argument.type
            found = self._columns[aggregate] = column_at(position, _result_type(aggregate[0], held))
        return found

    @property
    def names(self) -> list[str]:
        return [str(aggregate[0]) for aggregate in self._columns]

    @property
    def asked(self) -> tuple[Aggregate, ...]:
        return tuple(self._columns)

    def rows(self) -> Rows:
        return Rows(self._plan.aggregate(self._keys, list(self._columns)), None if self._keys else 1)


@functools.lru_cache(maxsize=1024)
def _result_type(name: str | _native.Function, argument: Type | None) -> Type:
    aggregate = name, None if argument is None else literal(argument, None)
    return Rows.in_memory((), 0).plan.aggregate((), [aggregate]).columns[0].type
