"""Dense arrays in and out of a Series, as Arrow's fixed-shape tensors. Both ways share memory if they can."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def from_tensor(tensor: Any, index: Any, name: Hashable) -> pd.Series:
    if np.ma.is_masked(tensor):
        raise ValueError("a tensor has no mask; fill the masked values first")
    is_foreign = hasattr(tensor, "__dlpack__") and not isinstance(tensor, np.ndarray)
    array = np.from_dlpack(tensor) if is_foreign else np.asarray(tensor)
    if array.ndim < 2 or array.dtype.kind not in "iuf" or 0 in array.shape[1:]:
        raise TypeError(
            f"a tensor has rows of numbers, not the shape {array.shape} and the dtype {array.dtype}"
        )
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    flat = pa.array(array.reshape(-1))
    rows = pa.FixedSizeListArray.from_arrays(flat, math.prod(array.shape[1:]))
    column = pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(flat.type, array.shape[1:]), rows)
    return pd.Series(pd.arrays.ArrowExtensionArray(column), index=index, name=name, copy=False)


def to_tensor(series: Any) -> np.ndarray:
    arrow = getattr(series.dtype, "pyarrow_dtype", None) if isinstance(series, pd.Series) else None
    is_tensor = isinstance(arrow, pa.FixedShapeTensorType)
    if not (is_tensor or isinstance(arrow, pa.FixedSizeListType)):
        given = f"one of {series.dtype}" if isinstance(series, pd.Series) else f"a {type(series).__name__}"
        raise TypeError(
            f"nock.to_tensor takes a Series of Arrow tensors or lists of a fixed size, not {given}"
        )
    assert arrow is not None
    chunked = series.array.__arrow_array__()
    values = chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()
    values, shape = (values.storage, arrow.shape) if is_tensor else (values, [])
    if is_tensor:
        values = _items(values)
    while pa.types.is_fixed_size_list(values.type):
        shape, values = [*shape, values.type.list_size], _items(values)
    if values.null_count and not pa.types.is_floating(values.type):
        raise ValueError("a tensor of integers cannot hold a missing value")
    dense: np.ndarray = values.to_numpy(zero_copy_only=False).reshape(len(chunked), *shape)
    order = arrow.permutation if is_tensor else None
    return dense.transpose(0, *(axis + 1 for axis in order)) if order else dense


def _items(lists: pa.Array) -> pa.Array:
    if lists.null_count:
        raise ValueError("a tensor cannot have a missing row; drop or fill those first")
    return lists.flatten()
