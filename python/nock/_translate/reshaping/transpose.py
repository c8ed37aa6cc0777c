"""`T` of a frame of numbers: its columns end to end are the matrix in which pandas holds the result."""

from __future__ import annotations

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._compute import exprs
from nock._decline import Decline, Skip
from nock._deferred import evaluate_now, force, frame_of
from nock._model import Column, Frame, Labels, dtypes
from nock._options import options
from nock._registry import translates
from nock._translate.concat import end_to_end


def as_one_matrix(frame: Frame) -> Frame | None:
    """The frame in the one dtype that its `values` have, if its columns are NumPy's numbers."""
    found = [column.dtype for column in frame.columns]
    if not found or not all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in found):
        return None
    dtype = np.result_type(*set(found))
    engine = dtypes.required_type(dtype)
    return frame.with_columns([Column(exprs.cast(column.expr, engine), dtype) for column in frame.columns])


@translates("DataFrame.T", "DataFrame.transpose")
def transpose(obj: pd.DataFrame) -> pd.DataFrame:
    force(obj)
    if len(obj.index) < options.min_rows or private.is_one_block(obj):
        raise Skip
    matrix = as_one_matrix(frame_of(obj))
    if matrix is None or not len(obj.index):
        raise Decline("there are no rows, or the columns are not all NumPy's numbers")
    long = end_to_end([matrix] * len(matrix.columns), [matrix.columns], Labels((None,)), True)
    (values,) = evaluate_now(long.rows, long.columns)
    return pd.DataFrame(values.reshape(obj.shape[::-1]), obj.columns.view(), obj.index.view(), copy=False)
