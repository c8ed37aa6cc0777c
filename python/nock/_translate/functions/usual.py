"""What pandas does with the commonest dtypes, or None for others.

Asking pandas takes longer than compiling a function. A test checks each answer against it.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from nock._model import dtypes
from nock._model.dtypes import Dtype

_PYTHON_CLASSES: dict[Dtype, type] = {np.dtype(cls): cls for cls in (bool, int, float)} | {
    np.dtype("i4"): int
}
_FLOATS = frozenset({float, np.float64})
_INTEGERS = frozenset({int, np.int64})


def _is_usual(dtype: Dtype) -> bool:
    return dtype in _PYTHON_CLASSES if isinstance(dtype, np.dtype) else dtype == dtypes.STR


def row_dtype(of_columns: Collection[Dtype]) -> Dtype | None:
    if not all(_is_usual(dtype) or dtype == dtypes.OBJECT for dtype in of_columns):
        return None
    if len(set(of_columns)) == 1:
        return next(iter(of_columns))
    return np.result_type(*of_columns) if all(dtype.kind in "if" for dtype in of_columns) else dtypes.OBJECT


def passed(dtype: Dtype, in_row: Dtype = dtypes.OBJECT) -> tuple[Any, Any] | None:
    """A value and, if the dtype has one, a missing value, as a function gets them alone or in such a row."""
    if not _is_usual(dtype):
        return None
    if not isinstance(dtype, np.dtype):
        return "a", np.nan
    cls = _PYTHON_CLASSES[dtype] if in_row == dtypes.OBJECT else in_row.type
    return cls(1), cls("nan" if dtype.kind == "f" else 1)


def inferred_dtype(source: Dtype | None, classes: set[type], has_nan: bool) -> Dtype | None:
    """For results of these classes and maybe NaN, from a column of that dtype or else from rows."""
    if source is not None and not _is_usual(source):
        return None
    if classes == {str}:
        return dtypes.STR
    if classes <= _FLOATS | _INTEGERS:
        return np.dtype(np.float64 if has_nan or classes & _FLOATS else np.int64)
    return np.dtype(bool) if classes <= {bool, np.bool_} and not has_nan else None
