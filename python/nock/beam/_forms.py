"""How the values of each type in a Beam schema lie in Arrow, for the loops of `python/binding/rows_in.c`
and `rows_out.c`."""

from __future__ import annotations

import datetime
import decimal
import enum
import functools
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import apache_beam as beam
import pyarrow as pa
from apache_beam.portability.api import schema_pb2
from apache_beam.typehints import schemas
from apache_beam.utils.timestamp import DateTime, Timestamp

from nock import _native

INSTANT = pa.timestamp("us", "UTC")
# A value of no declared type is carried as its encoding. The engine's errors show this name.
ANY = pa.struct([("object of an undeclared type", pa.large_binary())])
# Python's schemas give a Decimal no digits, so it gets those of SQL's NUMERIC in BigQuery.
_DECIMAL = pa.decimal128(38, 9)
_MICROSECOND = datetime.timedelta(microseconds=1)
_DAY = 86_400_000_000


class Kind(enum.IntEnum):
    """`nk_field_kind`."""

    BOOL = 0
    INTEGER = 1
    FLOAT = 2
    TEXT = 3
    BYTES = 4
    DATE = 5
    DATETIME = 6
    DECIMAL = 7
    LIST = 8
    MAP = 9
    ROW = 10


class Shape(NamedTuple):
    """The members of `nk_row_shape`."""

    kind: Kind
    name: str = ""
    path: str = ""
    declared: str = ""
    nullable: bool = False
    nan_is_none: bool = False
    width: int = 0
    precision: int = 0
    scale: int = 0
    inward: Callable[[Any], Any] | None = None
    outward: Callable[[Any], Any] | None = None
    cls: type | None = None
    children: tuple[Shape, ...] = ()


class Form(NamedTuple):
    """A shape, and the Arrow type that it describes."""

    shape: Shape
    arrow: pa.DataType

    def pack(self, values: list[Any]) -> pa.Array:
        return _assemble(self.arrow, _native.pack_rows(values, self.shape))

    def unpack(self, array: pa.Array) -> list[Any]:
        return _native.unpack_rows(array.__arrow_c_array__(), self.shape)

    def but(self, **changes: Any) -> Form:
        return Form(self.shape._replace(**changes), self.arrow)


def _assemble(arrow: pa.DataType, packed: tuple[Any, ...]) -> pa.Array:
    length, null_count, memory, parts = packed
    buffers = [None if one is None else pa.py_buffer(one) for one in memory[: arrow.num_buffers]]
    children = [_assemble(arrow.field(place).type, part) for place, part in enumerate(parts)]
    return pa.Array.from_buffers(arrow, length, buffers, null_count, children=children or None)


def _flat(kind: Kind, declared: str, arrow: pa.DataType, width: int = 8, **more: Any) -> Form:
    return Form(Shape(kind, declared=declared, width=width, **more), arrow)


def _micros_of_instant(value: Timestamp) -> int:
    return int((value if value.precision() <= 6 else value.to_precision(6)).micros)


def _micros_of_date_time(value: DateTime) -> int:
    value = value.to_precision(6)
    return int(value.epoch_day() * _DAY + value.time_of_day())


def _micros_of_time(value: datetime.time) -> int:
    if value.tzinfo is not None:
        raise ValueError("a time of day has no zone")
    return ((value.hour * 60 + value.minute) * 60 + value.second) * 1_000_000 + value.microsecond


def _micros_of_timedelta(value: datetime.timedelta) -> int:
    micros, rest = divmod(value, _MICROSECOND)
    if rest:
        raise ValueError("it is finer than a microsecond")
    return micros


def _time_of(micros: int) -> datetime.time:
    return (datetime.datetime.min + micros * _MICROSECOND).time()


_ATOMS = {
    schema_pb2.BOOLEAN: _flat(Kind.BOOL, "bool", pa.bool_(), 0),
    schema_pb2.BYTE: _flat(Kind.INTEGER, "int8", pa.int8(), 1),
    schema_pb2.INT16: _flat(Kind.INTEGER, "int16", pa.int16(), 2),
    schema_pb2.INT32: _flat(Kind.INTEGER, "int32", pa.int32(), 4),
    schema_pb2.INT64: _flat(Kind.INTEGER, "int64", pa.int64()),
    schema_pb2.FLOAT: _flat(Kind.FLOAT, "float32", pa.float32(), 4),
    schema_pb2.DOUBLE: _flat(Kind.FLOAT, "float64", pa.float64()),
    schema_pb2.STRING: _flat(Kind.TEXT, "str", pa.large_string()),
    schema_pb2.BYTES: _flat(Kind.BYTES, "bytes", pa.large_binary()),
}
INTEGER, BYTES = _ATOMS[schema_pb2.INT64], _ATOMS[schema_pb2.BYTES]
EVENT_TIME = _flat(
    Kind.INTEGER,
    "Timestamp, in microseconds",
    INSTANT,
    inward=_micros_of_instant,
    outward=functools.partial(Timestamp, 0),
)
_BY_CLASS: dict[Any, Form] = {
    Timestamp: EVENT_TIME,
    DateTime: _flat(
        Kind.INTEGER,
        "DateTime, in microseconds",
        pa.timestamp("us"),
        inward=_micros_of_date_time,
        outward=functools.partial(DateTime, 0),
    ),
    datetime.date: _flat(Kind.DATE, "date", pa.date32(), 4),
    datetime.time: _flat(Kind.INTEGER, "time", pa.time64("us"), inward=_micros_of_time, outward=_time_of),
}
# Beam's schemas have no type for these, and call them Any.
BY_HINT: dict[Any, Form] = {
    datetime.datetime: _flat(Kind.DATETIME, "datetime", pa.timestamp("us")),
    datetime.timedelta: _flat(
        Kind.INTEGER,
        "timedelta",
        pa.duration("us"),
        inward=_micros_of_timedelta,
        outward=functools.partial(operator.mul, _MICROSECOND),
    ),
}


def row_form(fields: list[tuple[str, Form]], cls: type | None) -> Form:
    children = tuple(form.shape._replace(name=sys.intern(name)) for name, form in fields)
    arrow = pa.struct([(name, form.arrow) for name, form in fields])
    return Form(Shape(Kind.ROW, declared="a row", cls=cls, children=children), arrow)


def form_of(field: schema_pb2.FieldType, path: str, held: pa.DataType | None = None) -> Form:
    """`held` is the Arrow type of values that exist already. It settles what Beam's type leaves open."""
    form = _form_of(field, path, held)
    return form.but(path=path, nullable=field.nullable)


def _inside(held: pa.DataType | None, place: int) -> pa.DataType | None:
    return None if held is None else held.field(place).type


def _form_of(field: schema_pb2.FieldType, path: str, held: pa.DataType | None) -> Form:
    match field.WhichOneof("type_info"):
        case "atomic_type":
            return _ATOMS[field.atomic_type]
        case "array_type" | "iterable_type" as which:
            item = form_of(getattr(field, which).element_type, f"{path}[]", _inside(held, 0))
            return _flat(Kind.LIST, "a sequence", pa.large_list(item.arrow), children=(item.shape,))
        case "map_type":
            key = form_of(field.map_type.key_type, f"{path}.keys()", _inside(_inside(held, 0), 0))
            value = form_of(field.map_type.value_type, f"{path}[]", _inside(_inside(held, 0), 1))
            entry = row_form([("key", key.but(nullable=False)), ("value", value)], None).but(path=path)
            return _flat(Kind.MAP, "a mapping", pa.map_(key.arrow, value.arrow), 4, children=(entry.shape,))
        case "row_type":
            schema = field.row_type.schema
            fields = [
                (one.name, form_of(one.type, f"{path}.{one.name}", _inside(held, place)))
                for place, one in enumerate(schema.fields)
            ]
            return row_form(fields, schemas.named_tuple_from_schema(schema))
        case _:
            return _logical_form(field.logical_type, path, held)


def _logical_form(logical: schema_pb2.LogicalType, path: str, held: pa.DataType | None) -> Form:
    if logical.urn == schemas.PYTHON_ANY_URN:
        return next((form for form in BY_HINT.values() if form.arrow == held), None) or _any_form(path)
    conversion = schemas.LogicalType.from_runner_api(logical)
    cls = conversion.language_type()
    if cls in _BY_CLASS:
        return _BY_CLASS[cls]
    if cls is decimal.Decimal:
        return _decimal_form(held or _declared_digits(logical))
    form = _form_of(logical.representation, path, held)
    if cls in (str, bytes):
        return form
    inward, outward = form.shape.inward, form.shape.outward
    return form.but(
        declared=getattr(cls, "__name__", str(cls)),
        inward=_after(conversion.to_representation_type, inward),
        outward=_after(outward, conversion.to_language_type),
    )


def _after(first: Callable[[Any], Any] | None, second: Callable[[Any], Any] | None) -> Any:
    if first is None or second is None:
        return first or second
    return lambda value: second(first(value))


def _declared_digits(logical: schema_pb2.LogicalType) -> pa.DataType:
    digits = [field.atomic_value.int32 for field in logical.argument.row_value.values]
    return pa.decimal128(*digits) if len(digits) == 2 and 0 <= digits[1] <= digits[0] <= 38 else _DECIMAL


def _decimal_form(arrow: pa.DataType) -> Form:
    declared = (
        f"Decimal, with {arrow.precision - arrow.scale} digits before the point and {arrow.scale} after"
    )
    digits = {"precision": arrow.precision, "scale": arrow.scale}
    return _flat(Kind.DECIMAL, declared, arrow, 16, cls=decimal.Decimal, **digits)


def _any_form(path: str) -> Form:
    coder = beam.coders.registry.get_coder(Any)
    encoded = BYTES.but(path=path)
    return row_form([(ANY.field(0).name, encoded)], None).but(
        declared="Any",
        inward=lambda value: (coder.encode(value),),
        outward=lambda held: coder.decode(held[0]),
    )
