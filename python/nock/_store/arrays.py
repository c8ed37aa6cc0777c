"""The forms of NumPy's and Arrow's data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock._store.items import (
    LIST,
    TABLE,
    TENSOR,
    Item,
    Refusal,
    Stream,
    decodes,
    encode_all,
    encodes,
    form,
    made_of,
)

_TENSOR_TYPES = {
    np.dtype(name): name
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "float32", "float64", "complex64", "complex128"),
    )
}
_BYTE = np.dtype("uint8")


def tensor_item(dtype: np.dtype[Any], shape: tuple[int, ...], data: np.ndarray | None, depth: int) -> Item:
    """Of C-contiguous `data`, or of zeros. C sees times as integers, and rare dtypes as an axis of bytes."""
    address = 0 if data is None else data.__array_interface__["data"][0]
    if dtype in _TENSOR_TYPES:
        return Item(TENSOR, None, (_TENSOR_TYPES[dtype], shape, address, data), ())
    if dtype.hasobject:
        raise Refusal(f"an array of dtype {dtype}")
    is_time = dtype.kind in "mM" and dtype.isnative
    payload = ("int64", shape) if is_time else ("uint8", (*shape, dtype.itemsize))
    return Item(TENSOR, "array", (*payload, address, data), encode_all([dtype], depth))


def _viewed(tensor: np.ndarray, dtype: np.dtype[Any]) -> np.ndarray:
    if dtype.hasobject:
        raise ValueError("an array in the store cannot hold pointers")
    return np.ndarray(tensor.shape[: -1 if tensor.dtype == _BYTE else None], dtype, tensor)


@encodes(np.ndarray, np.memmap)
def _array(array: np.ndarray, depth: int) -> Item:
    if array.dtype.kind == "T":
        return made_of("string array", (array.astype(object), _string_options(array.dtype)), depth)
    if array.dtype.kind != "O":
        return tensor_item(array.dtype, array.shape, np.asarray(array, order="C"), depth)
    strings = as_strings(array.reshape(-1))
    if strings is not None:
        return table_item("strings", pa.table({"": strings[0]}), (array.shape, strings[1]), depth)
    return Item(LIST, "objects", None, encode_all([array.shape, *array.flat], depth))


def _string_options(dtype: Any) -> dict[str, Any]:
    return {name: getattr(dtype, name) for name in ("na_object", "coerce") if hasattr(dtype, name)}


def as_strings(objects: np.ndarray) -> tuple[pa.Array, Any] | None:
    """If they are all strings or one sort of missing value: as Arrow's, and that value."""
    others = set(map(type, objects)) - {str}
    if len(others) > 1 or not others <= {type(None), float, type(pd.NA)}:
        return None
    try:
        strings = pa.array(objects, pa.large_string(), from_pandas=True)
    except (UnicodeEncodeError, pa.ArrowTypeError):  # a surrogate; a float other than NaN
        return None
    return strings, math.nan if float in others else pd.NA if type(pd.NA) in others else None


def _strings(stream: Stream, shape: tuple[int, ...], missing: Any) -> np.ndarray:
    column = stream.read().column(0)
    objects: np.ndarray = np.require(column.to_numpy(), object, "W")
    if missing is not None and column.null_count:
        objects[column.is_null().to_numpy()] = np.nan if type(missing) is float else missing
    return objects.reshape(shape)


@encodes(np.generic, subclasses=True)
def _scalar(value: np.generic, depth: int) -> Item:
    if value.dtype.hasobject:
        raise Refusal(f"a value of dtype {value.dtype}")
    array = np.asarray(value)
    return made_of("scalar", (array.dtype, array.tobytes()), depth)


def _dtype_parts(dtype: np.dtype[Any]) -> tuple[Any, ...]:
    if dtype.names is not None:
        fields: list[Any] = [dtype.fields[name] for name in dtype.names]  # type: ignore[index]
        formats, offsets = [field[0] for field in fields], [field[1] for field in fields]
        titles = [field[2] if len(field) > 2 else None for field in fields]
        layout = {"names": dtype.names, "formats": formats, "offsets": offsets, "titles": titles}
        return layout | {"itemsize": dtype.itemsize}, dtype.isalignedstruct
    if dtype.subdtype is None and (dtype.isbuiltin == 2 or dtype.kind == "T"):
        raise Refusal(f"the dtype {dtype}")
    return (dtype.subdtype or dtype.str,)


decodes("array", _viewed)
decodes("strings", _strings)
decodes("objects", lambda shape, *cells: np.fromiter(cells, object, len(cells)).reshape(shape))
decodes("string array", lambda objects, options: objects.astype(np.dtypes.StringDType(**options)))
decodes("scalar", lambda dtype, data: _viewed(np.frombuffer(bytearray(data), _BYTE), dtype)[()])
form("dtype", np.dtype, _dtype_parts, np.dtype, subclasses=True)
form(
    "masked array",
    np.ma.MaskedArray,
    lambda array: (np.asarray(array), np.ma.getmaskarray(array), array.fill_value),
    lambda data, mask, fill: np.ma.MaskedArray(data, mask, fill_value=fill),
)


def table_item(note: str | None, table: Any, parts: tuple[Any, ...], depth: int) -> Item:
    return Item(TABLE, note, table.__arrow_c_stream__(), encode_all(parts, depth))


@encodes(pa.Table)
def _table(table: pa.Table, depth: int) -> Item:
    return table_item(None, table, (), depth)


@encodes(pa.RecordBatch)
def _batch(batch: pa.RecordBatch, depth: int) -> Item:
    return table_item("batch", pa.RecordBatchReader.from_batches(batch.schema, [batch]), (), depth)


@encodes(pa.Array, subclasses=True)
def _arrow_array(array: pa.Array, depth: int) -> Item:
    return _batch(pa.record_batch({"": array}), depth)._replace(note="arrow array")


@encodes(pa.ChunkedArray)
def _chunked_array(array: pa.ChunkedArray, depth: int) -> Item:
    return table_item("chunked array", pa.table({"": array}), (), depth)


def _only_batch(stream: Stream) -> pa.RecordBatch:
    return pa.RecordBatchReader.from_stream(stream).read_next_batch()


decodes("batch", _only_batch)
decodes("arrow array", lambda stream: _only_batch(stream).column(0))
decodes("chunked array", lambda stream: stream.read().column(0))


@encodes(having="__arrow_c_stream__")
def _foreign_table(value: Any, depth: int) -> Item:
    chunks = pa.chunked_array(value) if not hasattr(value, "schema") else None
    if chunks is not None and not pa.types.is_struct(chunks.type):
        return _chunked_array(chunks, depth)
    return table_item(None, value if chunks is None else chunks, (), depth)


@encodes(having="__dlpack__")
def _foreign_tensor(value: Any, depth: int) -> Item:
    return _array(np.from_dlpack(value), depth)
