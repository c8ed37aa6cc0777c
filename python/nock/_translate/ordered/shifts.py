"""`shift`, and the differences and ratios to a shifted column."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from nock._compute import exprs, logic
from nock._compute.arithmetic import arithmetic
from nock._compute.operands import constant, is_missing, kind_of, scalar
from nock._compute.probe import probe
from nock._decline import Decline
from nock._deferred import new_frame
from nock._model import Column, Frame, Labels, RowIndex, Rows, dtypes, missing_objects
from nock._model.dtypes import Family
from nock._native import Expr, Type, call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.group_by import Grouping
from nock._translate.in_place import UNSET
from nock._translate.ordered import across
from nock._translate.ordered.scope import (
    Job,
    Scope,
    called,
    integer,
    is_never_missing,
    require_one_kind_of_missing,
    whole_number,
)
from nock._translate.trials import REFUSED, trial

_FLOAT32 = np.dtype(np.float32)
_FLOAT64 = np.dtype(np.float64)
_SHORT_INTEGERS = (np.dtype(np.int8), np.dtype(np.int16))


@translates("Series.shift", "DataFrame.shift")
def shift(
    obj: Any, periods: Any = 1, freq: Any = None, axis: Any = 0, fill_value: Any = UNSET, suffix: Any = None
) -> Any:
    if across.is_asked(obj, axis) and fill_value is UNSET and type(periods) is int:
        _require_none(freq, suffix)
        return across.shift(obj, _distance(periods))
    scope = Scope.whole(obj, axis)
    if freq is None:
        return _shift(scope, periods, fill_value, suffix)
    if fill_value is not UNSET or suffix is not None:
        raise Decline("freq is given with fill_value or suffix")
    return scope.deliver(_with_moved_labels(scope.frame, whole_number(periods, "periods"), freq))


@translates("SeriesGroupBy.shift", "DataFrameGroupBy.shift")
def shift_in_groups(
    grouping: Grouping, periods: Any = 1, freq: None = None, fill_value: Any = UNSET, suffix: Any = None
) -> Any:
    _require_none(freq)
    return _shift(Scope.grouped(grouping), periods, fill_value, suffix)


@translates("Series.diff", "DataFrame.diff")
def diff(obj: Any, periods: Any = 1, **axis: Any) -> Any:
    if axis.keys() - ({"axis"} if obj.ndim == 2 else set()):
        raise Decline("its arguments are not supported")
    if across.is_asked(obj, axis.get("axis")):
        return across.diff(obj, _distance(periods))
    return Scope.whole(obj, **axis).run(functools.partial(_difference, _distance(periods)))


@translates("SeriesGroupBy.diff", "DataFrameGroupBy.diff")
def diff_in_groups(grouping: Grouping, periods: Any = 1) -> Any:
    return Scope.grouped(grouping).run(functools.partial(_difference_in_groups, _distance(periods)))


@translates("Series.pct_change", "DataFrame.pct_change")
def pct_change(
    obj: Any, periods: Any = 1, fill_method: None = None, freq: None = None, *, axis: Any = 0
) -> Any:
    _require_none(fill_method, freq)
    if across.is_asked(obj, axis):
        return across.pct_change(obj, _distance(periods))
    return Scope.whole(obj, axis).run(functools.partial(_change, _distance(periods)))


@translates("SeriesGroupBy.pct_change", "DataFrameGroupBy.pct_change")
def pct_change_in_groups(
    grouping: Grouping, periods: Any = 1, fill_method: None = None, freq: None = None
) -> Any:
    _require_none(fill_method, freq)
    return Scope.grouped(grouping).run(functools.partial(_change, _distance(periods)))


def _require_none(*arguments: object) -> None:
    if any(argument is not None for argument in arguments):
        raise Decline("freq, suffix or fill_method is given")


def _distance(periods: Any) -> int:
    distance = whole_number(periods, "periods")
    if distance == 0:
        raise Decline("periods is 0")
    return distance


def _shift(scope: Scope, periods: Any, fill_value: Any, suffix: Any) -> Any:
    if type(periods) in (list, tuple, range) and periods:
        return new_frame(_several(scope, periods, fill_value, suffix))
    if suffix is not None:
        raise Decline("a suffix is given with one period")
    return scope.run(functools.partial(_shifted, whole_number(periods, "periods"), fill_value))


def _several(scope: Scope, periods: Any, fill_value: Any, suffix: Any) -> Frame:
    frame = scope.frame
    if not all(type(label) is str for label in (*frame.labels, suffix or "")) or not frame.labels.is_plain:
        raise Decline("the labels or the suffix are not plain strings")
    if not key_columns.has_rows(frame.rows) or (scope.is_series and suffix and not scope.keys):
        raise Decline("pandas' versions differ on the labels")
    distances = [whole_number(period, "periods") for period in periods]
    labels = Labels([f"{label}{suffix or ''}_{distance}" for distance in distances for label in frame.labels])
    wide = Scope(frame.with_columns(frame.columns * len(distances), labels), False, scope.keys, scope.stray)
    each = (distance for distance in distances for _ in frame.columns)
    return wide.computed(lambda within, column: _shifted(next(each), fill_value, within, column))


def _shifted(periods: int, fill_value: Any, scope: Scope, column: Column) -> Job:
    is_grouped = bool(scope.keys)
    if periods == 0:
        if scope.has_strays():
            raise Decline("periods is 0, and some rows belong to no group")
        return Job.done(column)
    require_one_kind_of_missing(column)
    expr = column.expr
    given = () if fill_value is UNSET else (("fill_value", scalar(fill_value)),)
    outcome = probe(called, (column,), is_grouped, "shift", ("periods", -1), *given)
    dtype, value = outcome.dtype, outcome.absent
    is_kept = dtype == column.dtype
    if not is_kept and (is_grouped or not scope.is_series) and not key_columns.has_rows(scope.rows):
        return Job.done(column)

    engine, missing = expr.type, column.missing
    if outcome.family is Family.CATEGORY:
        dtype = column.dtype
        filler = literal(engine, None if pd.isna(value) else int(dtype.categories.get_loc(value)))
    elif outcome.family is Family.OBJECT:
        filler, missing = _object_filler(column, value)
        if type(missing) is not type(column.missing) and scope.rows.plan.may_be_null(expr):
            return _shifted_objects(periods, filler, missing, scope, column)
    elif is_kept or (dtype == _FLOAT64 and is_never_missing(column)):
        engine = dtypes.required_type(dtype)
        filler = _filler(value, engine, dtypes.nan_is_missing(dtype))
    else:
        raise Decline(f"the dtype {column.dtype} cannot hold {fill_value!r}")
    if engine != expr.type and not is_missing(value):
        expr = exprs.cast(expr, engine)
    own_filler = filler if engine == expr.type else literal(expr.type, None)

    def finish(_rows: Rows, moved: Expr) -> Column:
        return Column(exprs.cast(scope.in_groups(moved, own_filler), engine), dtype, missing=missing)

    return Job([call("shift", expr, integer(periods), own_filler)], finish)


def _filler(value: Any, engine: Type, is_nan: bool) -> Expr:
    if is_missing(value):
        return literal(engine, np.nan if is_nan else None)
    return constant(scalar(value), engine)


def _object_filler(column: Column, value: Any) -> tuple[Expr, object]:
    """The filler, and what it stands for if it is a null."""
    engine = column.expr.type
    if engine.kind != "b" and column.dtype != dtypes.OBJECT:
        raise Decline(f"the dtype {column.dtype} cannot hold {value!r}")
    if is_missing(value):
        return literal(engine, None), np.nan if isinstance(value, float) else value
    is_alike = kind_of(scalar(value)) == engine.kind and not isinstance(value, np.generic)
    if not is_alike or (engine.kind == "d" and value.as_tuple().exponent != -engine.scale):
        raise Decline("an object column would hold values of two types")
    return constant(value, engine), column.missing


def _shifted_objects(periods: int, filler: Expr, missing: object, scope: Scope, column: Column) -> Job:
    """Where the filler is another kind of missing value than the column's own."""
    absent = Column(filler, dtypes.OBJECT, missing=missing)

    def finish(rows: Rows, moved: Expr, has_moved: Expr) -> Column:
        own = Column(moved, dtypes.OBJECT, missing=column.missing)
        return missing_objects.either(rows, call("is_true", scope.in_groups(has_moved)), own, absent)

    calls = [call("shift", column.expr, integer(periods), filler)]
    return Job([*calls, call("shift", exprs.TRUE, integer(periods), exprs.FALSE)], finish)


def _difference(periods: int, scope: Scope, column: Column) -> Job:
    if not is_never_missing(column):
        if column.dtype == dtypes.OBJECT:
            raise Decline("pandas subtracts objects one by one")
        is_bool = column.dtype.kind == "b"
        compute, op = (logic.logical, operator.xor) if is_bool else (arithmetic, operator.sub)
        probe(called, (column,), False, "diff", any_values=True)
        return _shifted(periods, UNSET, scope, column).then(lambda rows, old: compute(rows, op, column, old))
    expr = column.expr
    dtype = _FLOAT32 if column.dtype in _SHORT_INTEGERS else _FLOAT64

    def finish(_rows: Rows, old: Expr) -> Column:
        if expr.type.kind == "b":
            return Column(call("not_equal", expr, old), dtypes.OBJECT, missing=np.nan)
        # pandas subtracts in C, which widens short integers, and the unsigned ones in NumPy, which does not.
        engine = dtypes.INT32 if dtype == _FLOAT32 else expr.type
        change = call("subtract", exprs.cast(expr, engine), exprs.cast(old, engine))
        return Column(exprs.cast(change, dtypes.required_type(dtype)), dtype)

    return Job([call("shift", expr, integer(periods), literal(expr.type, None))], finish)


def _difference_in_groups(periods: int, scope: Scope, column: Column) -> Job:
    def subtract(rows: Rows, old: Column) -> Column:
        if column.dtype in _SHORT_INTEGERS:
            old = Column(exprs.cast(old.expr, dtypes.FLOAT32), _FLOAT32)
        return arithmetic(rows, operator.sub, column, old)

    if column.dtype == dtypes.OBJECT:
        raise Decline("pandas subtracts objects one by one")
    return _shifted(periods, UNSET, scope, column).then(subtract)


def _change(periods: int, scope: Scope, column: Column) -> Job:
    def divide(rows: Rows, old: Column) -> Column:
        return arithmetic(rows, operator.sub, arithmetic(rows, operator.truediv, column, old), 1)

    return _shifted(periods, UNSET, scope, column).then(divide)


def _with_moved_labels(frame: Frame, periods: int, freq: Any) -> Frame:
    index = frame.index
    level = index.levels[0]
    is_times = dtypes.family(level.narrow_dtype) is Family.NUMPY and level.narrow_dtype.kind in "Mm"
    if len(index.levels) > 1 or not is_times or key_columns.has_frequency(index) or periods == 0:
        raise Decline("the index does not hold times, or has a frequency")
    offset: Any = trial(lambda: to_offset(freq))
    engine: Any = level.expr.type
    if not isinstance(offset, pd.offsets.Tick) and (type(offset) is not pd.offsets.Day or engine.zone):
        raise Decline("freq is not a fixed length of time")
    span = trial(lambda: pd.Timedelta(offset.nanos * periods).as_unit(engine.unit, round_ok=False))
    nothing: Any = pd.Index([], dtype=level.dtype)
    if span is REFUSED or trial(lambda: nothing.shift(periods, freq).dtype == level.dtype) is not True:
        raise Decline("freq is finer than the index")
    return frame.with_index(RowIndex([arithmetic(frame.rows, operator.add, level, span)], index.names))
