"""The rows of a PCollection that has a schema, to batches and back."""

from __future__ import annotations

import datetime
import decimal
import functools
import itertools
import keyword
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Optional

import apache_beam as beam
import numpy as np
import pandas as pd
import pyarrow as pa
from apache_beam.portability.api import schema_pb2
from apache_beam.transforms.window import GlobalWindows
from apache_beam.typehints import row_type, schemas
from apache_beam.typehints.native_type_compatibility import convert_to_python_type
from apache_beam.utils import windowed_value
from apache_beam.utils.timestamp import DateTime, Timestamp
from apache_beam.utils.windowed_value import WindowedValue

from nock._model import dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Type
from nock.beam import _forms
from nock.beam._batch import Batch, Traits
from nock.beam._forms import Form
from nock.beam._sources import flows

# The most rows that wait as Python objects, in all windows together, or that are made objects at once.
BATCH_ROWS = 32768
_FLOATS = (schema_pb2.FLOAT, schema_pb2.DOUBLE)  # NaN is a missing value, so None may be too


class Layout:
    """A row's fields as Beam, Arrow, the engine and pandas see them. It can be pickled.

    Attributes:
        nullable: whether each field may lack a value. `pack` refuses None for the others.
    """

    def __init__(
        self,
        schema: schema_pb2.Schema,
        held: Sequence[pa.DataType | None],
        nullable: Sequence[bool],
        known: Sequence[Dtype] | None = None,
    ) -> None:
        self._schema = schema.SerializeToString()
        self._held = list(held)
        self._known = None if known is None else list(known)
        self.names = [field.name for field in schema.fields]
        self.nullable = list(nullable)

    @staticmethod
    def of_element_type(element_type: Any) -> Layout:
        element_type = _with_resolved_hints(element_type)
        try:
            schema = schemas.schema_from_element_type(element_type)
        except TypeError:
            raise TypeError(
                f"the elements of this PCollection ({element_type!r}) have no schema; give it one with "
                "beam.Select, beam.Row, or .with_output_types(a NamedTuple class)"
            ) from None
        constraint = row_type.RowTypeConstraint.from_user_type(element_type) or element_type
        held, nullable = [], []
        for field, (_, hint) in zip(schema.fields, constraint._fields, strict=True):
            arrow, is_optional = _hinted(hint) or (None, field.type.nullable)
            held.append(arrow)
            nullable.append(is_optional or field.type.atomic_type in _FLOATS)
        return Layout(schema, held, nullable)

    @staticmethod
    def of_columns(
        names: Sequence[Any],
        types: Sequence[Type],
        known: Sequence[Dtype],
        may_be_null: Sequence[bool] | None = None,
    ) -> Layout:
        """For rows that come from columns. Only NumPy's integers and bools are taken to hold no null."""
        _check_names(names)
        held, hints = [], []
        for place, (name, engine, dtype) in enumerate(zip(names, types, known, strict=True)):
            arrow = _shown_as(engine, dtype)
            hint = _hint_for(arrow, name)
            is_whole = isinstance(dtype, np.dtype) and dtype.kind in "iub"
            is_optional = not is_whole or (may_be_null is not None and may_be_null[place])
            held.append(pa.duration("us") if pa.types.is_duration(arrow) else arrow)
            hints.append((name, _optional(hint) if is_optional else hint))
        schema = schemas.named_fields_to_schema(hints)
        return Layout(schema, held, [field.type.nullable for field in schema.fields], known)

    @property
    def element_type(self) -> type:
        return typing.cast(type, schemas.named_tuple_from_schema(schema_pb2.Schema.FromString(self._schema)))

    @property
    def types(self) -> list[Type]:
        return [_engine_type(field) for field in self._form.arrow]

    @property
    def dtypes(self) -> list[Dtype]:
        return self._known or list(map(_dtype_for, self.types, self.nullable))

    def pack(self, rows: list[Any]) -> Batch:
        return Batch.of(self._form.pack(rows).flatten(), len(rows))

    def unpack(self, batch: Batch) -> Iterator[Any]:
        """Columns past the fields are ignored."""
        wanted = self._form.arrow
        for part in batch.table.to_batches(BATCH_ROWS):
            columns = [self._conformed(place, part.column(place)) for place in range(wanted.num_fields)]
            rows = pa.Array.from_buffers(wanted, part.num_rows, [None], children=columns)
            yield from self._form.unpack(rows)

    @functools.cached_property
    def _form(self) -> Form:
        fields = []
        for place, field in enumerate(schema_pb2.Schema.FromString(self._schema).fields):
            form = _forms.form_of(field.type, field.name, self._held[place])
            form = form.but(nullable=self.nullable[place])
            if self._known and dtypes.nan_is_missing(self._known[place]):
                form = form.but(nan_is_none=True)
            fields.append((field.name, form))
        return _forms.row_form(fields, self.element_type if self._known else None)

    def _conformed(self, place: int, column: pa.Array) -> pa.Array:
        dtype = self._known[place] if self._known else None
        if isinstance(dtype, pd.CategoricalDtype) and pa.types.is_integer(column.type):
            column = _categories(dtype).take(column)
        wanted = self._form.arrow.field(place).type
        if column.type == wanted:
            return column
        try:
            return column.cast(wanted, safe=not pa.types.is_floating(wanted))
        except pa.ArrowInvalid as error:
            raise ValueError(
                f"the column {self.names[place]!r} has a value that its Beam type cannot hold ({error}); "
                "round or convert it first"
            ) from None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_form"}


def _with_resolved_hints(element_type: Any) -> Any:
    """Beam takes annotations that are strings, as under `from __future__ import annotations`, for Any."""
    constraint = row_type.RowTypeConstraint.from_user_type(element_type) or element_type
    hints = (
        dict(getattr(constraint, "_fields", ())) if isinstance(constraint, row_type.RowTypeConstraint) else {}
    )
    if not any(isinstance(hint, str | typing.ForwardRef) for hint in hints.values()):
        return element_type
    try:
        resolved = typing.get_type_hints(constraint.user_type)
    except NameError:
        return element_type
    return row_type.RowTypeConstraint.from_fields([(name, resolved[name]) for name in hints])


def _hinted(hint: Any) -> tuple[pa.DataType, bool] | None:
    """For a class that Beam calls Any though a column can hold it: its type, and whether it is Optional."""
    if isinstance(hint, beam.typehints.typehints.UnionConstraint):
        hint = convert_to_python_type(hint)
    is_optional = type(None) in typing.get_args(hint) and len(typing.get_args(hint)) == 2
    if is_optional:
        (hint,) = set(typing.get_args(hint)) - {type(None)}
    for cls, form in _forms.BY_HINT.items():
        if isinstance(hint, type) and issubclass(hint, cls):
            return form.arrow, is_optional
    return None


def _engine_type(field: pa.Field) -> Type:
    engine = dtypes.from_arrow_type(field.type)
    if engine is None:
        raise TypeError(f"the field {field.name!r} is nested too deeply for the engine")
    return engine


def _dtype_for(engine: Type, is_optional: bool) -> Dtype:
    if engine.kind == "V":
        return dtypes.dtype_for(Family.ARROW, engine)
    return dtypes.dtype_for(Family.MASKED if is_optional and engine.kind in "ib" else Family.NUMPY, engine)


def _check_names(names: Sequence[Any]) -> None:
    for name in names:
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(
                f"the label {name!r} cannot name a field of a Beam row, which takes Python's identifiers; "
                "rename the column"
            )
    repeated = sorted({name for name in names if names.count(name) > 1})
    if repeated:
        raise ValueError(f"a Beam row cannot have two fields named {repeated[0]!r}; rename one of them")


def _categories(dtype: pd.CategoricalDtype) -> pa.Array:
    """Those that Arrow has no plain type for, such as the intervals of `cut`, are shown as text."""
    categories = dtype.categories
    is_plain = dtypes.engine_type(categories.dtype) is not None
    if is_plain or categories.inferred_type in ("string", "bytes", "date", "decimal", "boolean"):
        return pa.chunked_array([pa.array(categories)]).combine_chunks()
    return pa.array([str(category) for category in categories], pa.large_string())


def _shown_as(engine: Type, dtype: Dtype) -> pa.DataType:
    if isinstance(dtype, pd.CategoricalDtype):
        return _categories(dtype).type
    if dtypes.nan_is_missing(dtype):
        return pa.from_numpy_dtype(dtype)
    return dtypes.arrow_type(engine)


def _optional(hint: Any) -> Any:
    return hint if hint is Any else Optional[hint]  # noqa: UP045 - Beam does not read `hint | None` everywhere


def _hint_for(arrow: pa.DataType, name: str) -> Any:
    """The Python type by which a Beam schema knows values of this type."""
    kinds = pa.types
    if kinds.is_unsigned_integer(arrow) or kinds.is_int8(arrow):  # Beam's coder refuses a negative byte
        return np.dtype(f"i{min(2 * arrow.byte_width, 8)}").type
    if kinds.is_integer(arrow) or kinds.is_floating(arrow):
        return np.float32 if kinds.is_float16(arrow) else arrow.to_pandas_dtype()
    if kinds.is_timestamp(arrow):
        return DateTime if arrow.tz is None else Timestamp
    if arrow == _forms.ANY:
        return Any
    if kinds.is_struct(arrow):
        _check_names([field.name for field in arrow])
        fields = [(field.name, _optional(_hint_for(field.type, name))) for field in arrow]
        return schemas.named_tuple_from_schema(schemas.named_fields_to_schema(fields))
    if kinds.is_map(arrow):
        key, item = _hint_for(arrow.key_type, name), _optional(_hint_for(arrow.item_type, name))
        return Mapping[key, item]  # type: ignore[valid-type]
    if kinds.is_list(arrow) or kinds.is_large_list(arrow) or kinds.is_fixed_size_list(arrow):
        return Sequence[_optional(_hint_for(arrow.value_type, name))]  # type: ignore[misc]
    for is_kind, hint in _PLAIN_HINTS:
        if is_kind(arrow):
            return hint
    raise TypeError(f"Beam's schemas have no type for the column {name!r}, of {arrow}")


_PLAIN_HINTS = (
    (pa.types.is_boolean, bool),
    (lambda arrow: arrow in (pa.string(), pa.large_string(), pa.string_view(), pa.null()), str),
    (lambda arrow: arrow in (pa.binary(), pa.large_binary(), pa.binary_view()), bytes),
    (pa.types.is_fixed_size_binary, bytes),
    (pa.types.is_date, datetime.date),
    (pa.types.is_time, datetime.time),
    (pa.types.is_decimal128, decimal.Decimal),
    (pa.types.is_duration, datetime.timedelta),
)


class ToBatches(beam.PTransform):
    """A batch holds rows of one window, and has the time of the earliest. A stream's keep their own too."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self._layout = layout

    def expand(self, rows: beam.PCollection) -> beam.PCollection:
        is_timeless, has_times = rows.is_bounded and rows.windowing.is_default(), flows(rows)
        pack = _Pack(self._layout) if is_timeless else _PackByWindow(self._layout, has_times)
        return Traits(has_times).on(rows | beam.ParDo(pack).with_output_types(Batch))


class _Pack(beam.DoFn):
    """Asking for an element's window and time costs more than all the rest, so this one does not."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def start_bundle(self) -> None:
        self._rows: list[Any] = []

    def process(self, row: Any) -> Any:
        self._rows.append(row)
        return self.finish_bundle() if len(self._rows) == BATCH_ROWS else None

    def finish_bundle(self) -> Any:
        rows, self._rows = self._rows, []
        return [GlobalWindows.windowed_value(self._layout.pack(rows))] if rows else []


class _PackByWindow(beam.DoFn):
    def __init__(self, layout: Layout, has_times: bool) -> None:
        self._layout = layout
        self._has_times = has_times

    def start_bundle(self) -> None:
        self._waiting: dict[Any, tuple[list[Any], list[Timestamp]]] = {}
        self._last_window: Any = None
        self._count = 0

    def process(
        self, row: Any, window: Any = beam.DoFn.WindowParam, time: Any = beam.DoFn.TimestampParam
    ) -> Any:
        if window is not self._last_window:
            self._last_window = window
            self._rows, self._times = self._waiting.setdefault(window, ([], []))
        self._rows.append(row)
        self._times.append(time)
        self._count += 1
        return self.finish_bundle() if self._count == BATCH_ROWS else None

    def finish_bundle(self) -> Any:
        batches = [self._packed(window, *waiting) for window, waiting in self._waiting.items()]
        self.start_bundle()
        return batches

    def _packed(self, window: Any, rows: list[Any], times: list[Timestamp]) -> WindowedValue:
        batch, micros = self._layout.pack(rows), _forms.EVENT_TIME.pack(times).view(pa.int64())
        if self._has_times:
            batch = Batch.of([*batch.table.columns, micros], batch.rows)
        return WindowedValue(batch, times[micros.to_numpy().argmin()], (window,))


class ToRows(beam.PTransform):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self._layout = layout

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        unpack = (_UnpackWithTimes if Traits.of(batches).has_times else _Unpack)(self._layout)
        return batches | beam.ParDo(unpack).with_output_types(self._layout.element_type)


class _Unpack(beam.DoFn):
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def process(self, batch: Batch) -> Any:
        return self._layout.unpack(batch)


class _UnpackWithTimes(_Unpack):
    def process(
        self, batch: Batch, window: Any = beam.DoFn.WindowParam, pane: Any = beam.DoFn.PaneInfoParam
    ) -> Any:
        """A TimestampedValue would be given its windows anew, so once for each of them where they overlap."""
        times = batch.table.column(-1).to_numpy().tolist()
        windows, panes = itertools.repeat((window,)), itertools.repeat(pane)
        return map(windowed_value.create, self._layout.unpack(batch), times, windows, panes)
