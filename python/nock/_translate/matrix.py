"""A deferred DataFrame of numbers as one ndarray, which the engine writes in place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from nock import _run
from nock._compute.exprs import cast, with_nans
from nock._decline import Skip
from nock._deferred import plan_of
from nock._evaluate import Query
from nock._model import Column, Frame, dtypes
from nock._native import Plan
from nock._options import options
from nock._registry import translates

_GAVE_MATRIX = "_nock_gave_matrix"


def _is_plain_number(column: Column, kinds: str) -> bool:
    dtype = column.narrow_dtype
    return isinstance(dtype, np.dtype) and dtype.kind in kinds and column.source is None


def _planned(obj: Any, dtype: Any, kinds: str) -> tuple[Frame, Plan, np.dtype]:
    """The frame stays deferred. Whoever asks again may be in a loop, and gets it computed for good."""
    frame = plan_of(obj)
    if frame is None or not frame.columns or not all(_is_plain_number(one, kinds) for one in frame.columns):
        raise Skip
    if _GAVE_MATRIX in obj.__dict__ or all(Query(frame.rows, frame.columns, None).unchanged):
        raise Skip
    try:
        asked = None if dtype is None else np.dtype(dtype)
    except TypeError:
        raise Skip from None
    found = [column.dtype for column in frame.columns]
    common = np.result_type(*found)
    result = common if asked is None else asked
    if result not in (common, np.float64) or common.kind == "O":
        raise Skip
    if asked is None and len({one == np.bool_ for one in found}) > 1:  # pandas gives objects
        raise Skip
    engine = dtypes.required_type(np.dtype(np.uint8) if result.kind == "b" else result)
    values = [cast(column.expr, engine) for column in frame.columns]
    if result.kind == "f":
        values = [with_nans(frame.rows, value) for value in values]
    elif any(map(frame.rows.plan.may_be_null, values)):
        raise Skip
    return frame, frame.rows.plan.project(values), result


def _run_into_matrix(obj: Any, plan: Plan, dtype: np.dtype, in_shares: bool) -> np.ndarray:
    block, width = _run.run_matrix(plan, in_shares), len(plan.columns)
    obj.__dict__[_GAVE_MATRIX] = True
    return np.frombuffer(block.values(0), dtype).reshape(width, len(block) // width).T


def _matrix(obj: pd.DataFrame, dtype: Any = None) -> np.ndarray:
    frame, plan, result = _planned(obj, dtype, "iuf")
    matrix = _run_into_matrix(obj, plan, result, False)
    frame.rows.remember_count(len(matrix))
    return matrix


def own_share(obj: Any, dtype: Any = None, copy: bool = False) -> Callable[[], np.ndarray]:
    """What computes this rank's rows of a DataFrame's or a Series' `to_numpy`."""
    frame, plan, result = _planned(obj, dtype, "biuf")
    if frame.rows.count is not None and frame.rows.count < options.min_rows:
        raise Skip
    # pandas lends a Series' own values, which must not be changed.
    is_lent = obj.ndim == 1 and not copy and result == frame.only.dtype

    def compute() -> np.ndarray:
        matrix = _run_into_matrix(obj, plan, result, True)
        if is_lent:
            matrix.flags.writeable = False
        return matrix[:, 0] if obj.ndim == 1 else matrix

    return compute


@translates("DataFrame.values", rowless=True, counted=False)
def values(obj: pd.DataFrame) -> np.ndarray:
    return _matrix(obj)


@translates("DataFrame.to_numpy", rowless=True, counted=False)
def to_numpy(obj: pd.DataFrame, dtype: Any = None, copy: bool = False) -> np.ndarray:
    return _matrix(obj, dtype)


@translates("DataFrame.__array__", rowless=True, counted=False)
def as_array(obj: pd.DataFrame, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    if copy is False:
        raise Skip
    return _matrix(obj, dtype)
