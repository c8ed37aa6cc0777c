"""`cut` and `qcut`. pandas makes the edges and their labels; the engine finds each value's bin."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from nock._compute import exprs, tables
from nock._compute.classes import shown
from nock._compute.operands import family_of, kind_of
from nock._decline import Decline
from nock._deferred import evaluate_now, frame_of, new_series
from nock._model import Column, Frame, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate import quantiles
from nock._translate.keys import require_flags

_LISTS = (list, tuple, range, np.ndarray, pd.Index, pd.Series)
_MAX_QUANTILES = 127
_FLOAT64, _INT64 = np.dtype(np.float64), np.dtype(np.int64)


def _subject(x: Any) -> Frame:
    """The Series, in the dtype that pandas bins it in."""
    if not isinstance(x, pd.Series):
        raise Decline(f"the values are a {type(x).__name__}")
    frame = frame_of(x)
    column = frame.only
    kind, family = kind_of(column), family_of(column)
    if family is Family.NUMPY and kind == "b":
        return frame.with_columns([Column(exprs.cast(column.expr, dtypes.INT64), _INT64)])
    if family in (Family.MASKED, Family.ARROW) and kind in "iuf":
        return frame.with_columns([Column(exprs.cast(column.expr, dtypes.FLOAT64), _FLOAT64)])
    if family is not Family.NUMPY:
        raise Decline(f"nock cannot bin the dtype {column.dtype}")
    return frame


@translates("pandas.cut")
def cut(
    x: Any,
    bins: Any,
    right: bool = True,
    labels: Any = None,
    retbins: bool = False,
    precision: int = 3,
    include_lowest: bool = False,
    duplicates: str = "raise",
    ordered: bool = True,
) -> Any:
    frame = _subject(x)
    require_flags(right, retbins, include_lowest)
    if not (labels is None or labels is False or isinstance(labels, (*_LISTS, pd.Categorical))):
        raise Decline(f"the labels are a {type(labels).__name__}")
    if pd.api.types.is_integer(bins):
        sample = _extremes(frame)
    elif isinstance(bins, _LISTS):
        sample = tables.from_stored([1], frame.only)  # a time that no coarser unit holds
    else:
        raise Decline(f"the bins are a {type(bins).__name__}")

    def tried(values: pd.Series) -> Any:
        return pd.cut(values, bins, right, labels, True, precision, include_lowest, duplicates, ordered)  # type: ignore[call-overload]

    example, edges = shown(tried, sample)
    if isinstance(edges, pd.IntervalIndex):
        result = Column(_among_intervals(frame.only, edges, example.dtype), example.dtype)
    else:
        result = _binned(frame, pd.Index(edges), right, include_lowest, labels, example.dtype)
    series = new_series(frame.with_columns([result]))
    return (series, edges) if retbins else series


@translates("pandas.qcut")
def qcut(
    x: Any, q: Any, labels: Any = None, retbins: bool = False, precision: int = 3, duplicates: str = "raise"
) -> Any:
    frame = _subject(x)
    if pd.api.types.is_integer(q) and not 0 < q <= _MAX_QUANTILES:
        raise Decline("the quantiles are none or very many")
    if pd.api.types.is_integer(q):
        shares = np.linspace(0, 1, q + 1)
        q = np.where(q * shares == np.arange(q + 1), shares, np.nextafter(shares, 1))  # as pandas rounds them
    elif not pd.api.types.is_list_like(q):
        raise Decline(f"q is a {type(q).__name__}")
    series = new_series(frame)
    is_narrow = frame.only.dtype == np.float32  # whose quantiles stay narrow only past missing values
    present = frame.filter(exprs.negated(exprs.is_missing_in(frame.only))) if is_narrow else frame
    edges = quantiles.of_series(new_series(present), q)
    return cut(series, pd.Index(edges), True, labels, retbins, precision, True, duplicates)


def _extremes(frame: Frame) -> pd.Series:
    values, dtype = exprs.with_nulls(frame.only), frame.only.dtype
    found = Rows(frame.rows.plan.aggregate([], [("count", values), ("min", values), ("max", values)]))
    count, *limits = found.plan.columns
    zero = exprs.cast(literal(dtypes.INT64, 0), values.type)
    columns = [Column(count, _INT64), *(Column(call("coalesce", limit, zero), dtype) for limit in limits)]
    (present,), least, greatest = evaluate_now(found, columns)
    if not present:
        raise Decline("there are no values")
    return pd.concat([pd.Series(least), pd.Series(greatest)])


def _comparable(column: Column, edges: pd.Index) -> tuple[Expr, np.ndarray]:
    """The values and the edges, both as int64 or both as float64."""
    values, kinds = column.expr, {column.dtype.kind, edges.dtype.kind}
    if dtypes.family(edges.dtype) is not Family.NUMPY or edges.hasnans or len(edges) < 2:
        raise Decline(f"the edges are too few, missing or of the dtype {edges.dtype}")
    if kinds in ({"M"}, {"m"}):
        times = shown(lambda given: given.as_unit(values.type.unit, round_ok=False), edges.array)
        return exprs.cast(values, dtypes.INT64), times.view(np.int64)
    if not kinds <= set("iuf"):
        raise Decline(f"nock cannot place the dtype {column.dtype} among edges of the dtype {edges.dtype}")
    is_wide = np.uint64 in (column.dtype, edges.dtype)
    if is_wide and "f" not in kinds and np.abs(edges.to_numpy(float)).max() >= 2**53:
        raise Decline("an edge is too large to compare with unsigned integers")
    engine = dtypes.FLOAT64 if "f" in kinds or is_wide else dtypes.INT64
    return exprs.cast(values, engine), edges.to_numpy(engine.name)


def _count(values: Expr, edges: np.ndarray, with_equal: bool) -> Expr:
    return call(
        "count_up_to" if with_equal else "count_below", values, literal(dtypes.BINARY, edges.tobytes())
    )


def _binned(
    frame: Frame, bins: pd.Index, right: bool, include_lowest: bool, labels: Any, dtype: Any
) -> Column:
    values, edges = _comparable(frame.only, bins)
    place = _count(values, edges, not right)
    if include_lowest:
        is_lowest = call("equal", values, literal(values.type, edges[0].item()))
        place = call("if_else", is_lowest, literal(dtypes.INT32, 1), place)
    codes = np.arange(len(edges) - 1)
    if labels is False:
        return exprs.numpy_integers(
            frame.rows, tables.code_at(place, np.append(-1, codes), dtypes.INT64), _INT64
        )
    if not isinstance(dtype, pd.CategoricalDtype):
        raise Decline("the labels do not become categories")
    if labels is not None:
        codes = shown(lambda given: pd.Categorical(given, dtype=dtype).codes, labels)
    elif len(dtype.categories) != len(codes):
        raise Decline("several bins have the same label")
    return Column(tables.code_at(place, np.append(-1, codes), dtypes.required_type(dtype)), dtype)


def _among_intervals(column: Column, intervals: Any, dtype: Any) -> Expr:
    if (
        not intervals.is_non_overlapping_monotonic
        or not intervals.is_monotonic_increasing
        or intervals.is_empty.any()
    ):
        raise Decline("the intervals do not ascend")
    if column.dtype != intervals.left.dtype and not {column.dtype, intervals.left.dtype} <= {
        _INT64,
        _FLOAT64,
    }:
        raise Decline("the intervals are of another dtype")
    (values, lefts), (_, rights) = (_comparable(column, side) for side in (intervals.left, intervals.right))
    begun, ended = (
        _count(values, lefts, intervals.closed_left),
        _count(values, rights, not intervals.closed_right),
    )
    width = dtypes.required_type(dtype)
    return call("if_else", call("greater", begun, ended), exprs.cast(ended, width), literal(width, None))
