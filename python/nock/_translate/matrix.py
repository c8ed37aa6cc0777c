"""A deferred DataFrame of numbers as one ndarray, which the engine writes in place."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from nock import _run
from nock._compute.exprs import cast, with_nans
from nock._decline import Skip
from nock._deferred import plan_of
from nock._evaluate import Query
from nock._model import Column, dtypes
from nock._registry import translates

_GAVE_MATRIX = "_nock_gave_matrix"


def _is_plain_number(column: Column) -> bool:
    dtype = column.narrow_dtype
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf" and column.source is None


def _matrix(obj: pd.DataFrame, dtype: Any = None) -> np.ndarray:
    """The frame stays deferred. Whoever asks again may be in a loop, and gets it computed for good."""
    frame = plan_of(obj)
    if frame is None or not frame.columns or not all(map(_is_plain_number, frame.columns)):
        raise Skip
    if _GAVE_MATRIX in obj.__dict__ or all(Query(frame.rows, frame.columns, None).unchanged):
        raise Skip
    try:
        asked = None if dtype is None else np.dtype(dtype)
    except TypeError:
        raise Skip from None
    common = np.result_type(*(column.dtype for column in frame.columns))
    result = common if asked is None else asked
    if result not in (common, np.float64):
        raise Skip
    engine = dtypes.required_type(result)
    values = [cast(column.expr, engine) for column in frame.columns]
    if result.kind == "f":
        values = [with_nans(frame.rows, value) for value in values]
    elif any(map(frame.rows.plan.may_be_null, values)):
        raise Skip
    block = _run.run_matrix(frame.rows.plan.project(values))
    obj.__dict__[_GAVE_MATRIX] = True
    frame.rows.remember_count(len(block) // len(values))
    return np.frombuffer(block.values(0), result).reshape(len(values), len(block) // len(values)).T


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
