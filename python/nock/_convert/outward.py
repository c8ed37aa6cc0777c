"""The engine's arrays as pandas arrays. Buffers that only the result holds are handed over, not copied."""

from __future__ import annotations

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _pandas_private as private
from nock import _run
from nock._convert import boxing
from nock._model import dtypes
from nock._model.dtypes import ArrayLike, Dtype, Family
from nock._native import Array, Dataset, call

_NAT = np.iinfo(np.int64).min
_MASKED_ARRAYS = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}
_WITH_SHORT_OFFSETS = (pa.string().id, pa.binary().id)


def to_pandas(array: Array, dtype: Dtype, missing: object = None) -> ArrayLike:
    """A writable pandas array of `dtype`. `array` must not be used again."""
    if array.type.kind == "V" and not dtypes.is_python_list(array.type):
        return boxing.boxed(boxing.to_arrow(array), dtype, missing)
    kind = dtypes.family(dtype)
    if kind is Family.OBJECT:
        return _objects(array, missing)
    if array.type != dtypes.engine_type(dtype):
        array = _recast(array, dtype)
    match kind:
        case Family.NUMPY if dtype.kind in "Mm":
            values = np.frombuffer(array.values(_NAT), f"{dtype.kind}8[{array.type.unit}]")
            return private.temporal_array(values, dtype)
        case Family.NUMPY if dtype.kind == "f":
            return np.frombuffer(array.values(np.nan), dtype)
        case Family.NUMPY:
            assert array.null_count == 0, f"nulls in a column of dtype {dtype}"
            return np.frombuffer(array.values(0), dtype)
        case Family.MASKED:
            mask = np.frombuffer(array.mask(), bool)
            hidden = np.nan if dtype.kind == "f" else 0  # NumPy's functions would warn of a float's zero
            return _MASKED_ARRAYS[dtype.kind](np.frombuffer(array.values(hidden), dtype.numpy_dtype), mask)
        case Family.CATEGORY:
            codes = np.frombuffer(array.values(-1), array.type.name)
            return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
        case Family.ARROW:
            return pd.arrays.ArrowExtensionArray(_arrow(array, dtype.pyarrow_dtype))
        case _ if dtype.storage == "pyarrow":
            return private.arrow_string_array(_arrow(array, pa.large_string()), dtype)
        case _:
            return private.python_string_array(_objects(array, dtype.na_value), dtype)


def _objects(array: Array, missing: object) -> np.ndarray:
    objects = np.empty(len(array), object)
    array.fill_objects(objects, missing)
    return objects


def _arrow(array: Array, arrow_type: pa.DataType) -> pa.ChunkedArray:
    if arrow_type.id in _WITH_SHORT_OFFSETS:
        array = array.with_short_offsets()
    chunked = pa.chunked_array([pa.array(array)])
    return chunked if chunked.type == arrow_type else chunked.cast(arrow_type)  # the width of offsets


def _recast(array: Array, dtype: Dtype) -> Array:
    """Integers that turned out to have gaps, as floats."""
    assert dtype == np.float64, f"an expression of type {array.type} in a column of dtype {dtype}"
    plan = Dataset.from_arrays([array], len(array)).scan()
    return _run.run(plan.project([call("cast", plan.columns[0], type=dtypes.FLOAT64)])).arrays[0]
