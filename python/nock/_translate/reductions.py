"""Reductions of a Series to a scalar, and of a DataFrame to a Series. They are computed at once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock import _elsewhere
from nock._decline import Decline, Invalid, MixedMissing, concerning
from nock._deferred import evaluate_now, evaluate_together, frame_of, new_series
from nock._evaluate import Query
from nock._model import Column, Frame, Rows, dtypes
from nock._model.dtypes import ArrayLike, Family
from nock._native import call, literal
from nock._registry import TRANSLATIONS, translates
from nock._translate.group_by import is_numeric, numeric_columns
from nock._translate.keys import any_of, require_flags
from nock._translate.measures import (
    COUNTS,
    ROW_COUNT,
    SHAPES,
    Aggregates,
    Function,
    Measure,
    converted,
    function,
    is_arrow_float,
)
from nock._translate.row_reductions import is_axis, reduce_rows
from nock._translate.trials import REFUSED, Kind, result_dtype, trial

_INT64 = np.dtype(np.int64)
_BOOL = np.dtype(bool)
_SAMPLE_SIZE = 4  # enough for a kurtosis
_SPREADS = ("var", "std", "sem")
_NAMES = (*_SPREADS, *SHAPES, "sum", "prod", "min", "max", "mean", "median", "any", "all", "count", "nunique")


class Reduction:
    """A function of one column.

    With too few values pandas' answer is a constant whose type has no rule to it, such as a Python NaN
    for one dtype and NumPy's for the next. So there we ask pandas, on a column that is just as poor.
    """

    def __init__(self, how: Function, frame: Frame, column: Column, aggregates: Aggregates) -> None:
        self.how = how
        self.column = column
        self.kind = Kind.of(column)
        measure = Measure(how, frame.rows, column, grouped=False)
        measure.take_moments_in_one_pass()
        found = _reduced_dtype(self.kind, how.name)
        if found is REFUSED:
            raise Invalid(f"pandas has no {how.name} of the dtype {column.dtype}")
        measure.require_support()
        if how.name in SHAPES and dtypes.family(column.dtype) is Family.ARROW and _arrow_shapes_are_biased():
            raise Decline(f"this pandas has another formula for the {how.name} of an Arrow column")
        dtype = result_dtype(column, found)
        value = measure.result(aggregates)
        if isinstance(dtype, np.dtype) and dtype.kind in "biu":  # no room for a null, which `finish` replaces
            value = call("coalesce", value, converted(literal(dtypes.INT64, 0), value.type))
        self.outputs = [
            Column(value if dtype == dtypes.OBJECT else converted(value, dtypes.required_type(dtype)), dtype),
            Column(aggregates(measure.count), _INT64),
            Column(aggregates(ROW_COUNT), _INT64),
        ]
        overflow = measure.decimal_overflow(aggregates, dtype)
        doubts = measure.doubts + ([] if overflow is None else [overflow])
        if doubts:
            self.outputs.append(Column(call("is_true", any_of(doubts)), _BOOL))

    def finish(self, arrays: Sequence[ArrayLike]) -> tuple[ArrayLike, tuple[bool, ...] | None]:
        """The result as an array of one, and the poor column that decides instead, if one does."""
        value, (count,), (size,), *doubt = arrays
        how = self.how
        if doubt and doubt[0][0]:
            raise Decline(f"pandas rounds the {how.name} of these values in a way of its own, or refuses it")
        if count < size and self.kind.dtype == dtypes.OBJECT and not _skips_objects(self.kind, how.name):
            raise Decline(f"pandas has no {how.name} of these objects with missing ones among them")
        is_poor = count < max(how.min_count, 1) or (count < size and not how.skipna)
        lacks_freedom = how.name in _SPREADS and count <= how.ddof
        if lacks_freedom and count > 1:
            raise Decline("ddof leaves no degree of freedom")
        if how.name in SHAPES and not is_poor and pd.isna(value[0]):
            return value, (True,) * min(count, _SAMPLE_SIZE)  # too few, or all the same
        if is_poor or lacks_freedom:
            return value, (True,) * min(count, 1) + (False,) * min(size - count, 1)
        return value, None

    def scalar(self, value: ArrayLike, poor: tuple[bool, ...] | None) -> Any:
        """What a Series gives, from the results of `finish`."""
        if poor is not None:
            return self.of_poor(poor, as_frame=False)
        cls, scalar = self.number_class(), value[0]
        return cls(scalar) if cls and scalar is not pd.NA else scalar

    def number_class(self) -> type | None:
        """That of a Series' result, if it is a number."""
        cls = _scalar_class(self.kind, self.how.name)
        if cls is type(REFUSED):
            raise Invalid(f"pandas has no {self.how.name} of the dtype {self.column.dtype}")
        return cls if issubclass(cls, int | float | np.number | np.bool_) else None

    def of_poor(self, present: tuple[bool, ...], as_frame: bool) -> Any:
        found = _of_poor_column(self.kind, self.how, present, as_frame)
        if found is REFUSED or (as_frame and self.kind.dtype != self.column.dtype):
            raise Decline(f"the {self.how.name} of too few values is pandas' to give")
        return found


def _options(how: Function) -> dict[str, Any]:
    options: dict[str, Any] = {"skipna": how.skipna}
    if how.name in ("sum", "prod"):
        options["min_count"] = how.min_count
    elif how.name in _SPREADS:
        options["ddof"] = how.ddof
    return options


@functools.cache
def _arrow_shapes_are_biased() -> bool:
    values = pd.Series([0.0, 1, 1, 1])
    return not np.isclose(values.astype("double[pyarrow]").skew(), values.skew())  # type: ignore[arg-type]


def _sample(kind: Kind, name: str) -> pd.Series:
    if name in SHAPES and kind.type.kind in "biuf" and dtypes.family(kind.dtype) is not Family.CATEGORY:
        return pd.Series([0, 1, 1, 1]).astype(bool if kind.type.kind == "b" else int).astype(kind.dtype)
    return kind.series([True, True])


@functools.lru_cache(maxsize=4096)
def _reduced_dtype(kind: Kind, name: str) -> Any:
    return trial(lambda: getattr(_sample(kind, name).to_frame(), name)().dtype)


@functools.lru_cache(maxsize=4096)
def _scalar_class(kind: Kind, name: str) -> type:
    return type(trial(getattr(_sample(kind, name), name)))


@functools.lru_cache(maxsize=256)
def _skips_objects(kind: Kind, name: str) -> bool:
    return trial(getattr(kind.series([True, False]), name)) is not REFUSED


@functools.lru_cache(maxsize=4096)
def _of_poor_column(kind: Kind, how: Function, present: tuple[bool, ...], as_frame: bool) -> Any:
    series = kind.series(present)
    return trial(lambda: getattr(series.to_frame() if as_frame else series, how.name)(**_options(how)))


def _evaluate(how: Function, frame: Frame) -> list[tuple[Reduction, ArrayLike, tuple[bool, ...] | None]]:
    aggregates = Aggregates(frame.rows, [])
    reductions = []
    for column in frame.columns:
        with concerning(column):
            reductions.append(Reduction(how, frame, column, aggregates))
    outputs = [column for reduction in reductions for column in reduction.outputs]
    arrays = iter(evaluate_now(aggregates.rows(), outputs))
    return [(one, *one.finish([next(arrays) for _ in one.outputs])) for one in reductions]


def _counts(how: Function, frame: Frame) -> list[ArrayLike]:
    aggregates = Aggregates(frame.rows, [])
    measures = [Measure(how, frame.rows, column, grouped=False) for column in frame.columns]
    if not how.skipna and any(column.witness is not None for column in frame.columns):
        raise MixedMissing
    has_cheap_rows = len(measures) == 1 or frame.rows.root.arrays is not None
    if how.name == "nunique" and has_cheap_rows and not any(map(is_arrow_float, frame.columns)):
        return [result.arrays[0] for result in evaluate_together([_group_count(frame, m) for m in measures])]
    outputs = [Column(measure.result(aggregates), _INT64) for measure in measures]
    return evaluate_now(aggregates.rows(), outputs)


def _group_count(frame: Frame, measure: Measure) -> Query:
    """A group-by finds one column's distinct values sooner than `count_distinct` does."""
    groups = frame.rows.plan.aggregate([measure.values], [])
    counted = groups.aggregate([], [("count", groups.columns[0]) if measure.how.skipna else ROW_COUNT])
    return Query(Rows(counted), [Column(counted.columns[0], _INT64)], None)


def _reduce(how: Function, obj: Any, axis: object, numeric_only: bool) -> Any:
    require_flags(numeric_only)
    is_series = isinstance(obj, pd.Series)
    is_across = not is_series and is_axis(axis, 1)
    if not is_across and not is_axis(axis, 0) and not (is_series and axis is None):
        raise Decline("the reduction is along neither axis")
    frame = frame_of(obj)
    holder = _elsewhere.holder_of(frame.rows.plan)
    if is_series:
        if numeric_only and not is_numeric(frame.only):
            raise Invalid("the values are not numbers")
        return holder.reduced(how, frame, True) if holder else _reduce_series(how, frame)
    if numeric_only:
        frame = numeric_columns(frame)
    if not frame.columns:
        raise Decline("there are no columns to reduce")
    if is_across:
        return new_series(reduce_rows(how, frame))
    return holder.reduced(how, frame, False) if holder else _reduce_frame(how, frame)


def count_class(how: Function) -> type:
    return _scalar_class(Kind(_INT64, dtypes.INT64), how.name)


def _reduce_series(how: Function, frame: Frame) -> Any:
    if how.name in COUNTS:
        return count_class(how)(_counts(how, frame)[0][0])
    ((reduction, value, poor),) = _evaluate(how, frame)
    return reduction.scalar(value, poor)


def _reduce_frame(how: Function, frame: Frame) -> pd.Series:
    labels = frame.labels.to_index()
    if how.name in COUNTS:
        return pd.Series(np.concatenate(_counts(how, frame)), labels)
    if how.name == "mean" and any(column.dtype == dtypes.OBJECT for column in frame.columns):
        raise Decline("the means would be objects, of classes that depend on how pandas stores the columns")
    values = [
        pd.Series(value, dtype=value.dtype)
        if poor is None
        else one.of_poor(poor, True).reset_index(drop=True)
        for one, value, poor in _evaluate(how, frame)
    ]
    row = pd.DataFrame(dict(enumerate(values))).iloc[0]  # pandas finds the common dtype as it would have
    if how.name in ("any", "all") and row.dtype != "boolean":
        row = row.astype(bool)
    return row.set_axis(labels).rename(None)


# NumPy's functions call these methods with `dtype` and `out`.


def _require_defaults(*options: object) -> None:
    if any(option is not None for option in options):
        raise Decline("NumPy's dtype or out is given")


def _register(make: Callable[[str], Callable[..., Any]], *names: str) -> None:
    for name in names:
        translates(f"Series.{name}", f"DataFrame.{name}")(
            make({"product": "prod", "kurtosis": "kurt"}.get(name, name))
        )


def _folding(name: str) -> Callable[..., Any]:
    def reduce(
        obj: Any,
        *,
        axis: object = 0,
        skipna: bool = True,
        numeric_only: bool = False,
        min_count: int = 0,
        dtype: None = None,
        out: None = None,
    ) -> Any:
        _require_defaults(dtype, out)
        return _reduce(function(name, min_count, skipna), obj, axis, numeric_only)

    return reduce


def _locating(name: str) -> Callable[..., Any]:
    def reduce(
        obj: Any, *, axis: object = 0, skipna: bool = True, numeric_only: bool = False, **numpy: object
    ) -> Any:
        if numpy.keys() - ({"dtype", "out"} if name == "mean" else {"out"}):
            raise Decline(f"{name} is given an option that it does not have")
        _require_defaults(*numpy.values())
        return _reduce(function(name, skipna=skipna), obj, axis, numeric_only)

    return reduce


def _spreading(name: str) -> Callable[..., Any]:
    def reduce(
        obj: Any,
        *,
        axis: object = 0,
        skipna: bool = True,
        ddof: int = 1,
        numeric_only: bool = False,
        dtype: None = None,
        out: None = None,
    ) -> Any:
        _require_defaults(dtype, out)
        return _reduce(function(name, skipna=skipna, ddof=ddof), obj, axis, numeric_only)

    return reduce


def _testing(name: str) -> Callable[..., Any]:
    def reduce(obj: Any, *, axis: object = 0, skipna: bool = True, out: None = None) -> Any:
        _require_defaults(out)
        return _reduce(function(name, skipna=skipna), obj, axis, False)

    return reduce


_register(_folding, "sum", "prod", "product")
_register(_locating, "min", "max", "mean", "median", "skew", "kurt", "kurtosis")
_register(_spreading, *_SPREADS)
_register(_testing, "any", "all")


@translates("Series.agg", "Series.aggregate", "DataFrame.agg", "DataFrame.aggregate")
def aggregate(obj: Any, func: Any, axis: object = 0) -> Any:
    if not is_axis(axis, 0):
        raise Decline("pandas transposes the frame first")
    if type(func) is list and func and isinstance(obj, pd.DataFrame):
        labels = frame_of(obj).labels
        if any(column.dtype not in (np.int64, np.float64) for column in frame_of(obj).columns):
            raise Decline("the dtypes of the results depend on pandas' version and on the other columns")
        if any(type(name) is str and name in ("any", "all") for name in func):
            raise Decline("pandas boxes truth values among the other results in a way of its own")
        if not labels.is_plain or not labels.is_unique:
            raise Decline("the labels of the columns are not distinct strings")
        func = dict.fromkeys(labels, func)
    if type(func) is list and func and isinstance(obj, pd.Series):
        if any(type(name) is not str for name in func) or len(set(func)) < len(func):
            raise Decline("the functions are not distinct names")
        return pd.Series([by_name(obj, name) for name in func], func, name=obj.name)
    if type(func) is not dict or isinstance(obj, pd.Series) or set(map(type, func)) != {str}:
        return by_name(obj, func)
    frame = frame_of(obj)
    columns = {label: new_series(frame.series(frame.column(label), label)) for label in func}
    if all(type(names) is str for names in func.values()):
        return pd.Series([by_name(columns[label], name) for label, name in func.items()], list(func))
    results = {
        label: aggregate(columns[label], names if type(names) is list else [names])
        for label, names in func.items()
    }
    return pd.concat(results, axis=1, sort=False)


def by_name(obj: Any, func: Any, axis: object = 0) -> Any:
    frame_of(obj)  # declines subclasses
    if type(func) is str and func in ("idxmin", "idxmax", "quantile") and is_axis(axis, 0):
        return TRANSLATIONS[f"{type(obj).__name__}.{func}"].function(obj)
    if type(func) is not str or func not in _NAMES:
        raise Decline("the function is not the name of a reduction")
    return _reduce(Function(func), obj, axis, False)


@translates("Series.count")
def count_series(obj: pd.Series) -> Any:
    return _reduce(Function("count"), obj, 0, False)


@translates("DataFrame.count")
def count_frame(obj: pd.DataFrame, axis: object = 0, numeric_only: bool = False) -> Any:
    return _reduce(Function("count"), obj, axis, numeric_only)


@translates("Series.nunique")
def distinct_in_series(obj: pd.Series, dropna: bool = True) -> Any:
    return _reduce(function("nunique", skipna=dropna), obj, 0, False)


@translates("DataFrame.nunique")
def distinct_in_frame(obj: pd.DataFrame, axis: object = 0, dropna: bool = True) -> Any:
    return _reduce(function("nunique", skipna=dropna), obj, axis, False)
