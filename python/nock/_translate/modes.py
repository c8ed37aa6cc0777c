"""`mode`, and whether values repeat, are missing or are in order."""

from __future__ import annotations

import functools

import pandas as pd

from nock import _run
from nock._decline import Decline, MixedMissing, Skip, concerning
from nock._deferred import force, frame_of, is_deferred, length_of, new_series
from nock._model import Column, Frame, Labels, LookUp, Rows, dtypes
from nock._model.rows import SortStep, filter_step
from nock._native import call, literal
from nock._registry import translates
from nock._translate.group_by import numeric_columns
from nock._translate.groups import Request, group
from nock._translate.keys import has_nulls, present, require_flags, zero_signs
from nock._translate.measures import ROW_COUNT, Function
from nock._translate.row_reductions import is_axis

_FIRST_ROWS = 1024  # they are enough to show that most data is not in order


def _modes(frame: Frame, column: Column, dropna: bool) -> Frame:
    if not dropna and has_nulls(frame.rows, [present(column)]):
        raise Decline("where a missing mode goes depends on the dtype and on how pandas hashes it")
    groups = group(frame.rows, [column], [Request(Function("size"), None)], sort=False, dropna=True)
    key, count = groups.keys[0].stored, groups.results[0].stored
    rows, (most,) = groups.rows.append(
        LookUp(groups.rows.plan.aggregate((), [("max", count)]), "inner", False)
    )
    rows = rows.derive(filter_step, [call("equal", count, most)]).derive(SortStep((False,), False), [key])
    return Frame.numbered(rows, [Column(key, column.dtype)], Labels((frame.name,)))


@translates("Series.mode")
def modes_of_series(obj: pd.Series, dropna: bool = True) -> pd.Series:
    require_flags(dropna)
    frame = frame_of(obj)
    return new_series(_modes(frame, frame.only, dropna))


@translates("DataFrame.mode")
def modes_of_frame(
    obj: pd.DataFrame, axis: object = 0, numeric_only: bool = False, dropna: bool = True
) -> pd.DataFrame:
    require_flags(numeric_only, dropna)
    frame = numeric_columns(frame_of(obj)) if numeric_only else frame_of(obj)
    if not is_axis(axis, 0) or not frame.columns or length_of(frame) == 0:
        raise Decline("the modes are of rows, or there are no values")
    modes = []
    for column in frame.columns:
        with concerning(column):
            modes.append(new_series(_modes(frame, column, dropna)))
    force(*modes)
    table = pd.DataFrame(dict(enumerate(modes)))
    table.columns = frame.labels.to_index()
    return table


@translates("Series.is_unique")
def is_unique(obj: pd.Series) -> bool:
    frame = frame_of(obj)
    if frame.only.witness is not None:
        raise MixedMissing
    keys = [present(frame.only), *zero_signs(frame.columns)]

    def repeats(rows: Rows) -> bool:
        counts = rows.plan.aggregate(keys, [ROW_COUNT])
        return _run.has_rows(counts.filter(call("greater", counts.columns[-1], literal(dtypes.INT64, 1))))

    return not repeats(frame.slice(0, _FIRST_ROWS).rows) and not repeats(frame.rows)


@translates("Series.hasnans")
def has_missing(obj: pd.Series) -> bool:
    frame = frame_of(obj)
    return has_nulls(frame.rows, [present(frame.only)])


def _is_monotonic(breach: str, obj: pd.Series) -> bool:
    if not is_deferred(obj):
        raise Skip  # pandas stops at the first value that is out of order
    frame = frame_of(obj)
    values = present(frame.only)
    if frame.only.dtype == dtypes.OBJECT or values.type.kind not in "biufMmU":
        raise Decline(f"the engine does not order the dtype {frame.only.dtype} as an Index does")
    if values.type.kind == "f":
        values = call("nan_to_null", values)

    def is_broken(rows: Rows) -> bool:
        shifted = call("shift", values, literal(dtypes.INT64, 1), literal(values.type, None))
        rows, (before,) = rows.windowed([shifted])
        return _run.has_rows(
            rows.plan.filter(call("or", call("is_null", values), call(breach, values, before)))
        )

    return not is_broken(frame.slice(0, _FIRST_ROWS).rows) and not is_broken(frame.rows)


translates("Series.is_monotonic_increasing")(functools.partial(_is_monotonic, "less"))
translates("Series.is_monotonic_decreasing")(functools.partial(_is_monotonic, "greater"))
