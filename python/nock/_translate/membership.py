"""`isin`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from nock import _ranks
from nock._compute import lookup, membership
from nock._decline import Decline
from nock._deferred import frame_of, is_deferred, new_like
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Family
from nock._registry import translates
from nock._translate.arguments import require_plain_array
from nock._translate.duplicates import unique

_LISTS: tuple[type[Any], ...] = (list, tuple, set, frozenset, range, type({}.keys()), type({}.values()))
_ARRAYS = (np.ndarray, pd.Index, pd.api.extensions.ExtensionArray)


def _is_in(frame: Frame, column: Column, values: Any) -> tuple[Frame, Column]:
    if type(values) in _LISTS:
        return membership.in_list(frame, column, _ranks.listed(values))
    is_categorical = dtypes.family(column.narrow_dtype) is Family.CATEGORY
    if isinstance(values, pd.Series):
        if is_categorical:
            return membership.in_list(frame, column, unique(values) if is_deferred(values) else values.array)
        return membership.in_column(frame, column, frame_of(values))
    if not isinstance(values, _ARRAYS) or values.ndim != 1 or isinstance(values, pd.MultiIndex):
        raise Decline(f"the values are a {type(values).__name__}")
    if is_categorical:
        return membership.in_list(frame, column, values)
    is_short = len(values) <= membership.MAX_LISTED
    is_numpy = isinstance(values.dtype, np.dtype)
    if is_numpy and (values.dtype.kind in "OU" or (is_short and values.dtype.kind == "i")):
        return membership.in_list(frame, column, values.tolist())
    require_plain_array(values)
    return membership.in_column(frame, column, lookup.table_of(values))


@translates("Series.isin", "DataFrame.isin")
def isin(obj: Any, values: Any) -> Any:
    frame, results = frame_of(obj), []
    listed = [values] * len(frame.columns)
    if isinstance(obj, pd.DataFrame) and type(values) is dict and frame.columns:
        listed = [values.get(label, []) for label in frame.labels]
    if isinstance(obj, pd.DataFrame) and any(type(members) not in _LISTS for members in listed):
        raise Decline("the values are not lists")
    for column, members in zip(frame.columns, listed, strict=True):
        frame, result = _is_in(frame, column, members)
        results.append(result)
    return new_like(obj, frame.with_columns(results))
