"""The forms of pandas' arrays, indexes and frames. Each is put together again without a pass over its rows.

A frame is stored as the blocks that pandas holds it in. For readers in C it is also an Arrow table, most of
whose buffers are those same blocks.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _pandas_private as private
from nock._store.arrays import as_strings, table_item
from nock._store.items import Item, Refusal, Stream, decodes, encode, encodes, form, made_of

_MASKED = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
_MOST_CHUNKS = 4
_NOT_ARROW = (pa.ArrowException, TypeError, ValueError, OverflowError)


def _times(values: np.ndarray, zone: Any) -> Any:
    unit: Any = np.datetime_data(values.dtype)[0]
    return private.temporal_array(values, values.dtype if zone is None else pd.DatetimeTZDtype(unit, zone))


def _strings(values: Any, missing: Any) -> Any:
    is_python = isinstance(values, np.ndarray)
    dtype = pd.StringDtype("python" if is_python else "pyarrow", missing)
    return (private.python_string_array if is_python else private.arrow_string_array)(values, dtype)


form(
    "times",
    (pd.arrays.DatetimeArray, pd.arrays.TimedeltaArray),
    lambda array: (private.backing_ndarray(array), getattr(array, "tz", None)),
    _times,
)
form(
    "periods",
    pd.arrays.PeriodArray,
    lambda array: (private.backing_ndarray(array), array.freq),
    lambda ordinals, frequency: pd.arrays.PeriodArray(ordinals, dtype=pd.PeriodDtype(frequency)),
)
form(
    "nullable",
    (pd.arrays.IntegerArray, *_MASKED.values()),
    private.masked_parts,
    lambda data, mask: _MASKED.get(data.dtype.kind, pd.arrays.IntegerArray)(data, mask),
)
form(
    "categorical",
    pd.Categorical,
    lambda array: (private.backing_ndarray(array), array.categories, array.ordered),
    private.categorical_array,
)
form("intervals", pd.arrays.IntervalArray, private.interval_parts, private.interval_array)
form("sparse", pd.arrays.SparseArray, private.sparse_parts, private.sparse_array)
form(
    "numpy-backed",
    pd.arrays.NumpyExtensionArray,
    lambda array: (np.asarray(array),),
    pd.arrays.NumpyExtensionArray,
)
form(
    "arrow-backed",
    pd.arrays.ArrowExtensionArray,
    lambda array: (private.arrow_chunks(array),),
    pd.arrays.ArrowExtensionArray,
)
form(
    "str",
    pd.arrays.StringArray,
    lambda array: (private.backing_ndarray(array), array.dtype.na_value),
    _strings,
)
form(
    "str",
    pd.arrays.ArrowStringArray,
    lambda array: (private.arrow_chunks(array), array.dtype.na_value),
    _strings,
)


def _find_dtype(name: str) -> Any:
    try:
        return pd.api.types.pandas_dtype(name)
    except TypeError:
        return None


def _from_arrow(name: str, chunks: pa.ChunkedArray) -> Any:
    dtype = _find_dtype(name)
    if dtype is None:
        raise TypeError(f"pandas does not know the dtype {name!r}; import its library first")
    return dtype.__from_arrow__(chunks)


@encodes(pd.api.extensions.ExtensionArray, subclasses=True)
def _extension_array(array: Any, depth: int) -> Item:
    """Another library's, if it goes to Arrow and back and pandas finds its dtype by name."""
    if not (
        hasattr(array, "__arrow_array__")
        and hasattr(array.dtype, "__from_arrow__")
        and _find_dtype(str(array.dtype)) == array.dtype
    ):
        raise Refusal(f"an array of the dtype {array.dtype}")
    return made_of("extension", (str(array.dtype), pa.table({"": pa.array(array)})[0]), depth)


decodes("extension", _from_arrow)


def _index(values: Any, name: Any, frequency: Any) -> pd.Index:
    index = private.flat_index(values, name)
    if frequency is not None:
        private.trust_frequency(index, frequency)
    return index


def _index_parts(index: Any) -> tuple[Any, ...]:
    has_frequency = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
    return private.index_values(index), index.name, index.freq if has_frequency else None


form(
    "index",
    (pd.Index, pd.DatetimeIndex, pd.TimedeltaIndex, pd.PeriodIndex, pd.CategoricalIndex, pd.IntervalIndex),
    _index_parts,
    _index,
)
form(
    "range index",
    pd.RangeIndex,
    lambda index: (index.start, index.stop, index.step, index.name),
    lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
)
form(
    "multi-index",
    pd.MultiIndex,
    lambda index: (list(index.levels), list(index.codes), index.sortorder, list(index.names)),
    lambda levels, codes, order, names: pd.MultiIndex(levels, codes, order, names, verify_integrity=False),
)


def _to_arrow(values: Any) -> Any:
    """None if Arrow has no type for them."""
    try:
        return pa.array(values, from_pandas=True)
    except _NOT_ARROW:
        return None


def _in_few_chunks(values: Any) -> Any:
    """Each chunk costs every `get` a few microseconds, and pandas does not show them."""
    if type(values) not in (pd.arrays.ArrowExtensionArray, pd.arrays.ArrowStringArray):
        return values
    chunks = private.arrow_chunks(values)
    if chunks.num_chunks <= _MOST_CHUNKS or pa.types.is_dictionary(chunks.type):
        return values
    try:
        whole = pa.concat_arrays(chunks.chunks)
    except pa.ArrowException:  # too much for its offsets
        return values
    is_str = isinstance(values, pd.arrays.ArrowStringArray)
    return private.arrow_string_array(whole, values.dtype) if is_str else pd.arrays.ArrowExtensionArray(whole)


def _stored_block(values: Any, label: Any, depth: int) -> tuple[Any, list[Any]]:
    """Its item, and its columns as Arrow's, in the same memory where they can be."""
    if isinstance(values, np.ndarray):
        values = np.asarray(values, order="C")
        strings = as_strings(values.reshape(-1)) if values.dtype == object else None
        if strings is not None:
            item = table_item("strings", pa.table({"": strings[0]}), (values.shape, strings[1]), depth)
            rows = values.shape[-1]
            return item, [strings[0].slice(i * rows, rows) for i in range(len(np.atleast_2d(values)))]
    values = _in_few_chunks(values)
    try:
        item = encode(values, depth + 1)
    except Refusal as refusal:
        refusal.what += f" in {label}"
        raise
    return item, [_to_arrow(column) for column in (values if values.ndim == 2 else [values])]


def _levels(index: pd.Index) -> Iterator[tuple[str, Any]]:
    """Named as pyarrow names them. A level of a MultiIndex is a dictionary, which shares its codes."""
    for i, name in enumerate([] if isinstance(index, pd.RangeIndex) else index.names):
        if isinstance(index, pd.MultiIndex) and index.levels[i].dtype != "category":
            values = private.categorical_array(index.codes[i], index.levels[i], False)
        else:
            values = private.index_values(index.get_level_values(i))
        yield f"__index_level_{i}__" if name is None else _field_name(name), _to_arrow(values)


def _field_name(label: Any) -> str:
    return str(label).encode(errors="replace").decode().replace("\0", " ")


@encodes(pd.DataFrame, pd.Series)
def _frame(obj: Any, depth: int) -> Item:
    private.register_arrow_extensions()
    labels = [obj.name] if obj.ndim == 1 else private.index_labels(obj.columns)
    blocks = []
    arrow: list[Any] = [None] * len(labels)
    for positions, values in private.blocks_of(obj):
        place = f"the column {labels[positions[0]]!r}" + (
            " or one of its dtype" if len(positions) > 1 else ""
        )
        item, columns = _stored_block(values, place, depth + 2)
        blocks.append((positions, item))
        for position, column in zip(positions, columns, strict=True):
            arrow[position] = column
    named = [*zip(map(_field_name, labels), arrow, strict=True), *_levels(obj.index)]
    named = [(name, column) for name, column in named if column is not None]
    table = pa.Table.from_arrays([column for _, column in named], [name for name, _ in named])
    parts = (
        obj.index,
        obj.name if obj.ndim == 1 else obj.columns,
        blocks,
        obj.attrs,
        obj.flags.allows_duplicate_labels,
    )
    return table_item("series" if obj.ndim == 1 else "frame", table, parts, depth)


def _finish(obj: Any, attrs: dict[Any, Any], allows_duplicates: bool) -> Any:
    obj.attrs = attrs
    private.trust_flags(obj, allows_duplicates)
    return obj


def _whole_frame(table: Stream, index: pd.Index, columns: pd.Index, blocks: list[Any], *rest: Any) -> Any:
    return _finish(private.frame_from_blocks(blocks, columns, index), *rest)


def _series(table: Stream, index: pd.Index, name: Any, blocks: list[Any], *rest: Any) -> Any:
    series = private.series_from_array(blocks[0][1], index)
    series.name = name
    return _finish(series, *rest)


decodes("frame", _whole_frame)
decodes("series", _series)
