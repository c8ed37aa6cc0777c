"""pyarrow's options for writing Parquet, as `python/binding/parquet_writer.c` takes them."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nock._convert.arrow_table import ArrowTable
from nock._decline import Decline
from nock._native import Array

_MEBI = 1 << 20
_UNITS = {None: -1, "ms": 1, "us": 2}
_CODECS = {name: name for name in ("none", "snappy", "gzip", "brotli", "lz4", "zstd")} | {"lz4_raw": "lz4"}
_MOST_GROUP_ROWS = 64 * _MEBI
_UNLIMITED = (1 << 63) - 1

# Options that are accepted only with these values.
_FIXED: dict[str, tuple[object, ...]] = {
    "schema": (None,),
    "flavor": (None,),
    "use_deprecated_int96_timestamps": (None, False),
    "use_byte_stream_split": (False,),
    "column_encoding": (None,),
    "use_compliant_nested_type": (True,),
    "encryption_properties": (None,),
    "write_time_adjusted_to_utc": (False,),
    "use_content_defined_chunking": (False,),
    "version": ("2.6",),
}
_DEFAULTS: dict[str, Any] = {
    "compression": "snappy",
    "compression_level": None,
    "use_dictionary": True,
    "write_statistics": True,
    "bloom_filter_options": None,
    "row_group_size": None,
    "max_rows_per_page": None,
    "data_page_size": None,
    "dictionary_pagesize_limit": None,
    "write_batch_size": None,  # only how often pyarrow looks at the size of a page
    "coerce_timestamps": None,
    "allow_truncated_timestamps": False,
    "store_decimal_as_integer": False,
    "data_page_version": "1.0",
    "write_page_index": True,
    "write_page_checksum": False,
    "sorting_columns": None,
    "store_schema": True,
}
_BY_LEAF = ("compression", "compression_level", "use_dictionary", "write_statistics", "bloom_filter_options")


class Leaf(NamedTuple):
    path: str
    codec: str
    level: int | None
    dictionary: bool
    statistics: bool
    bloom_values: int
    bloom_rate: float


class Layout(NamedTuple):
    group_rows: int
    group_bytes: int
    page_rows: int
    page_bytes: int
    dictionary_bytes: int
    timestamp_unit: int
    truncates_timestamps: bool
    integer_decimals: bool
    second_page_version: bool
    page_index: bool
    checksums: bool


class Request(NamedTuple):
    """What to write.

    Attributes:
        schema: a capsule. The plan's columns after those of the schema are the keys of partitions.
        leaves: first the options of all the leaves that the others do not name.
        properties: gives the footer's key-value pairs for a number of rows.
        open_partition: gives what takes the bytes of a file, for the bytes of its keys, and keeps it alive.
    """

    schema: object
    categories: tuple[Array | None, ...]
    leaves: tuple[Leaf, ...]
    sort_keys: tuple[tuple[int, bool, bool], ...]
    layout: Layout
    properties: Callable[[int], dict[bytes, bytes]]
    open_partition: Callable[[tuple[bytes | None, ...]], Callable[[bytes], object]] | None = None
    most_partitions: int = 0
    in_shares: bool = False


def request(
    table: ArrowTable, stored: Sequence[int], attrs: Mapping[Hashable, Any], given: Mapping[str, Any]
) -> Request:
    """For the table's fields at `stored`. Declines whatever pyarrow would refuse."""
    for name, value in given.items():
        if name not in _DEFAULTS and not any(_is_same(value, usual) for usual in _FIXED.get(name, ())):
            raise Decline(f"the option {name} is not supported")
    chosen = {name: value for name, value in given.items() if name in _DEFAULTS}
    fields = pa.schema([table.fields.field(position) for position in stored])
    _check_with_pyarrow(fields, {name: value for name, value in given.items() if name != "schema"})
    options = _DEFAULTS | chosen
    extra = {b"PANDAS_ATTRS": json.dumps(attrs).encode()} if attrs else {}

    def properties(rows: int) -> dict[bytes, bytes]:
        if not options["store_schema"]:
            return {}
        pairs: dict[bytes, bytes] = table.schema(rows).metadata | extra
        return pairs | {b"ARROW:schema": base64.b64encode(fields.with_metadata(pairs).serialize())}

    sort_keys = options["sorting_columns"] or ()
    return Request(
        fields.__arrow_c_schema__(),
        tuple(_categories(table.dictionaries.get(position)) for position in stored),
        tuple(_leaf(options, path) for path in [None, *_named_leaves(options)]),
        tuple((key.column_index, key.descending, key.nulls_first) for key in sort_keys),
        _layout(options),
        properties,
    )


def plain_request(fields: pa.Schema, given: Mapping[str, Any]) -> Request:
    """For a file of nock's own, which has no categories and no description."""
    _check_with_pyarrow(fields, given)
    options = _DEFAULTS | dict(given)
    leaves = (_leaf(options, None),)
    return Request(
        fields.__arrow_c_schema__(), (None,) * len(fields), leaves, (), _layout(options), lambda _: {}
    )


def _is_same(value: object, usual: object) -> bool:
    return type(value) is type(usual) and value == usual


def _check_with_pyarrow(fields: pa.Schema, options: Mapping[str, Any]) -> None:
    """Has it write no rows, which takes well under a millisecond."""
    import pyarrow.parquet as pq

    if any("\0" in name for name in fields.names):
        raise Decline("a column's name holds a NUL")
    if not isinstance(options.get("sorting_columns") or (), list | tuple):
        raise Decline("sorting_columns is not a list")
    try:
        pq.write_table(pa.Table.from_batches([], fields), io.BytesIO(), **options)
    except (pa.ArrowException, OSError, TypeError, ValueError, OverflowError, AttributeError) as error:
        raise Decline(f"pyarrow refuses the types or the options ({error})") from None


def _categories(entries: pa.Array | None) -> Array | None:
    if entries is None:
        return None
    array = Array.from_arrow(pa.chunked_array([entries]), None)
    if array is None:
        raise Decline(f"categories of type {entries.type} are not supported")
    return array


def _named_leaves(options: Mapping[str, Any]) -> list[str]:
    paths = []
    for name in _BY_LEAF:
        value = options[name]
        if isinstance(value, dict | list | tuple | set):
            paths += list(value)
        elif not isinstance(value, str | int | None) or (name in _BY_LEAF[2:4] and isinstance(value, str)):
            raise Decline(f"{name} is a {type(value).__name__}")
    if not all(isinstance(path, str) and "\0" not in path for path in paths):
        raise Decline("an option names a column by something other than a string")
    return list(dict.fromkeys(paths))


def _leaf(options: Mapping[str, Any], path: str | None) -> Leaf:
    def setting(name: str) -> Any:
        value = options[name]
        return value.get(path) if isinstance(value, dict) else value

    def is_on(name: str) -> bool:
        value = options[name]
        return value is None or bool(value if isinstance(value, int) else path in value)

    codec = _CODECS.get(str(setting("compression")).lower())
    if codec is None:
        raise Decline("the compression is not supported")
    bloom = setting("bloom_filter_options")
    sizes = bloom if isinstance(bloom, dict) else {} if bloom else {"ndv": 0}
    return Leaf(
        path or "",
        codec,
        setting("compression_level"),
        is_on("use_dictionary"),
        is_on("write_statistics"),
        sizes.get("ndv", _MEBI),
        sizes.get("fpp", 0.05),
    )


def _size(options: Mapping[str, Any], name: str, usual: int) -> int:
    value = options[name]
    if value is None:
        return usual
    if not isinstance(value, int | np.integer) or not 0 < value < _UNLIMITED:
        raise Decline(f"{name} is not a positive integer")
    return int(value)


def _layout(options: Mapping[str, Any]) -> Layout:
    return Layout(
        group_rows=min(_size(options, "row_group_size", _MEBI), _MOST_GROUP_ROWS),
        group_bytes=64 * _MEBI if options["row_group_size"] is None else _UNLIMITED,
        page_rows=min(_size(options, "max_rows_per_page", 1 << 14), _MOST_GROUP_ROWS),
        page_bytes=_size(options, "data_page_size", _MEBI),
        dictionary_bytes=_size(options, "dictionary_pagesize_limit", _MEBI),
        timestamp_unit=_UNITS[options["coerce_timestamps"]],
        truncates_timestamps=options["allow_truncated_timestamps"],
        integer_decimals=options["store_decimal_as_integer"],
        second_page_version=options["data_page_version"] == "2.0",
        page_index=options["write_page_index"],
        checksums=options["write_page_checksum"],
    )
