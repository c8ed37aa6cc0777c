"""pandas' dtypes, by family, and the engine type that holds each.

| family   | dtypes                                    | a missing value is                       |
|----------|-------------------------------------------|------------------------------------------|
| NUMPY    | bool, integers                            | impossible (but see `Column.gaps`)       |
|          | float32, float64                          | NaN or null, which mean the same         |
|          | datetime64 (any zone), timedelta64        | null                                     |
| MASKED   | boolean, Int64, Float64, ...              | null; NaN is a value                     |
| ARROW    | ArrowDtype of any flat type the engine has| null; NaN is a value                     |
| STR      | str, whose missing value is NaN           | null                                     |
| STRING   | string, whose missing value is NA         | null                                     |
| CATEGORY | category; the engine holds the codes      | null                                     |
| OBJECT   | date, Decimal, str, bytes or bool objects | null; the expression's type says which   |
| OTHER    | the rest, which is only carried along     |                                          |

A column of any family may instead hold a carried type (kind "V"; see `src/column/carried.h`), which the
engine moves but does not compute on: a nested ArrowDtype, say, or the objects that pandas makes of one.
"""

from __future__ import annotations

import datetime
import enum
import functools
import zoneinfo
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _pandas_private as private
from nock._decline import Decline
from nock._native import Type

Dtype: TypeAlias = Any  # a NumPy dtype or a pandas ExtensionDtype
ArrayLike: TypeAlias = Any  # a one-dimensional ndarray or a pandas ExtensionArray

BOOL = Type("bool")
INT8 = Type("int8")
INT16 = Type("int16")
INT32 = Type("int32")
INT64 = Type("int64")
UINT8 = Type("uint8")
UINT16 = Type("uint16")
UINT32 = Type("uint32")
UINT64 = Type("uint64")
FLOAT32 = Type("float32")
FLOAT64 = Type("float64")
DATE = Type("date")
STRING = Type("string")
BINARY = Type("binary")

OBJECT: Dtype = np.dtype(object)
STR: Dtype = pd.StringDtype("pyarrow", na_value=np.nan)


class Family(enum.Enum):
    NUMPY = enum.auto()
    MASKED = enum.auto()
    ARROW = enum.auto()
    STR = enum.auto()
    STRING = enum.auto()
    CATEGORY = enum.auto()
    OBJECT = enum.auto()
    OTHER = enum.auto()

    __hash__ = object.__hash__  # Enum's own is written in Python, and families key many caches


_NUMBERS: tuple[tuple[Type, Dtype, pa.DataType], ...] = (
    (BOOL, pd.BooleanDtype(), pa.bool_()),
    (INT8, pd.Int8Dtype(), pa.int8()),
    (INT16, pd.Int16Dtype(), pa.int16()),
    (INT32, pd.Int32Dtype(), pa.int32()),
    (INT64, pd.Int64Dtype(), pa.int64()),
    (UINT8, pd.UInt8Dtype(), pa.uint8()),
    (UINT16, pd.UInt16Dtype(), pa.uint16()),
    (UINT32, pd.UInt32Dtype(), pa.uint32()),
    (UINT64, pd.UInt64Dtype(), pa.uint64()),
    (FLOAT32, pd.Float32Dtype(), pa.float32()),
    (FLOAT64, pd.Float64Dtype(), pa.float64()),
)
_NUMPY_DTYPES = {engine: masked.numpy_dtype for engine, masked, _ in _NUMBERS}
_MASKED_DTYPES = {engine: masked for engine, masked, _ in _NUMBERS}
_ARROW_TYPES = {engine: arrow for engine, _, arrow in _NUMBERS} | {
    DATE: pa.date32(),
    STRING: pa.string(),
    BINARY: pa.binary(),
}
_FROM_NUMPY = {dtype: engine for engine, dtype in _NUMPY_DTYPES.items()} | {
    np.dtype(f"{code}8[{unit}]"): Type(name, unit=unit)
    for code, name in (("M", "timestamp"), ("m", "duration"))
    for unit in ("s", "ms", "us", "ns")
}
_FROM_ARROW_ID = {arrow.id: engine for engine, arrow in _ARROW_TYPES.items()} | {
    pa.large_string().id: STRING,
    pa.large_binary().id: BINARY,
}
_FAMILIES: dict[type, Family] = {
    **{type(dtype): Family.NUMPY for dtype in _FROM_NUMPY},
    **{type(dtype): Family.MASKED for dtype in _MASKED_DTYPES.values()},
    type(OBJECT): Family.OBJECT,
    pd.DatetimeTZDtype: Family.NUMPY,
    pd.ArrowDtype: Family.ARROW,
    pd.CategoricalDtype: Family.CATEGORY,
}


def family(dtype: Dtype) -> Family:
    found = _FAMILIES.get(type(dtype))
    if found is not None:
        return found
    if type(dtype) is pd.StringDtype:
        return Family.STRING if dtype.na_value is pd.NA else Family.STR
    return Family.OTHER


def engine_type(dtype: Dtype) -> Type | None:
    """The type that holds this dtype's values. None if there is none, and for `object`."""
    if type(dtype) is pd.ArrowDtype:
        return from_arrow_type(dtype.pyarrow_dtype)
    match family(dtype):
        case Family.NUMPY if isinstance(dtype, pd.DatetimeTZDtype):
            zone = _zone_name(dtype.tz)
            return None if zone is None else Type("timestamp", unit=dtype.unit, zone=zone)
        case Family.NUMPY:
            return _FROM_NUMPY.get(dtype)
        case Family.MASKED:
            return _FROM_NUMPY[dtype.numpy_dtype]
        case Family.STR | Family.STRING:
            return STRING
        case Family.CATEGORY if dtype.categories is not None:
            count = len(dtype.categories)
            return INT8 if count < 2**7 - 1 else INT16 if count < 2**15 - 1 else INT32
        case _:
            return None


@functools.lru_cache(maxsize=1024)
def dtype_for(kind: Family, engine: Type) -> Dtype:
    """The dtype in which an operation on a column of that family gives a result of type `engine`.

    STR, OBJECT and CATEGORY give NumPy results, and STRING gives masked ones: `dtype_for(family(dtype),
    BOOL)` is the dtype of a comparison. In the NUMPY family a string is `str`, and a date an object.
    """
    if kind is Family.ARROW:
        return pd.ArrowDtype(arrow_type(engine))
    if kind is Family.MASKED or kind is Family.STRING:
        if engine == STRING:
            return pd.StringDtype("pyarrow")
        if engine in _MASKED_DTYPES:
            return _MASKED_DTYPES[engine]
    if engine in _NUMPY_DTYPES:
        return _NUMPY_DTYPES[engine]
    if engine == STRING:
        return OBJECT if kind is Family.OBJECT else STR
    if engine.zone is not None:
        return zoned_dtype(engine, engine.zone)
    if engine.unit is not None:
        return np.dtype(f"{'M' if engine.name == 'timestamp' else 'm'}8[{engine.unit}]")
    return OBJECT


def zoned_dtype(engine: Type, zone: Any) -> Dtype:
    return pd.DatetimeTZDtype(engine.unit, zone)  # type: ignore[call-overload]


def required_type(dtype: Dtype) -> Type:
    """`engine_type`, or a decline."""
    engine = engine_type(dtype)
    if engine is None:
        raise Decline(f"the engine has no type for the dtype {dtype}")
    return engine


def widened(dtype: Dtype) -> Dtype:
    """What a NumPy integer or boolean dtype becomes to hold a missing value."""
    return OBJECT if dtype.kind == "b" else _NUMPY_DTYPES[FLOAT64]


def nan_is_missing(dtype: Dtype) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind == "f"


def arrow_type(engine: Type) -> pa.DataType:
    match engine.name:
        case "timestamp":
            return pa.timestamp(engine.unit, engine.zone)
        case "duration":
            return pa.duration(engine.unit)
        case "decimal":
            return pa.decimal128(engine.precision, engine.scale)
        case "arrow":
            return pa.field(engine).type
        case _:
            return _ARROW_TYPES[engine]


def from_arrow_type(arrow: pa.DataType) -> Type | None:
    engine = _FROM_ARROW_ID.get(arrow.id)
    if engine is not None:
        return engine
    if pa.types.is_timestamp(arrow):
        return Type("timestamp", unit=arrow.unit, zone=arrow.tz)
    if pa.types.is_duration(arrow):
        return Type("duration", unit=arrow.unit)
    if pa.types.is_decimal128(arrow) and 0 <= arrow.scale <= arrow.precision:
        return Type("decimal", precision=arrow.precision, scale=arrow.scale)
    # The engine would keep only the entries that are in use.
    has_dictionary = any(map(pa.types.is_dictionary, types_within(arrow)))
    return None if has_dictionary else Type.carry(arrow)


def types_within(arrow: pa.DataType) -> Iterator[pa.DataType]:
    """The type itself, and all those inside it."""
    pending = [arrow]
    while pending:
        yield (arrow := pending.pop())
        if isinstance(arrow, pa.BaseExtensionType):
            pending.append(arrow.storage_type)
        elif pa.types.is_dictionary(arrow):
            pending.append(arrow.value_type)
        else:
            pending += [arrow.field(place).type for place in range(arrow.num_fields)]


@functools.cache
def python_list(cls: type = list) -> Type:
    """The carried type for Python's lists or tuples of strings. Other lists among objects are ndarrays."""
    engine = Type.carry(pa.large_list(pa.field(f"{cls.__name__} item", pa.large_string())))
    assert engine is not None
    return engine


def is_python_list(engine: Type) -> bool:
    return engine.kind == "V" and engine in (python_list(list), python_list(tuple))


def str_index(names: Sequence[Hashable]) -> pd.Index:
    """`pandas.Index(names)` for strings, in a fraction of the time."""
    if not private.options_are_usual():
        return pd.Index(names)
    try:
        strings = pa.array(names, pa.large_string())
    except UnicodeEncodeError:
        return pd.Index(names)
    return private.flat_index(private.arrow_string_array(strings, STR), None)


def _zone_name(zone: object) -> str | None:
    if type(zone) is zoneinfo.ZoneInfo and zone.key:  # pyarrow first tries to import pytz, each time
        return zone.key
    if zone is datetime.UTC:
        return "UTC"
    try:
        return str(pa.lib.tzinfo_to_string(zone))
    except (ValueError, TypeError):
        return None
