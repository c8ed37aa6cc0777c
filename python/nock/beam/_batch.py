"""The element that passes between nock's steps in a pipeline: some rows, as Arrow columns."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
import pyarrow as pa

from nock._convert import boxing
from nock._model import dtypes
from nock._native import Array, Dataset, Type


class Batch:
    """Immutable. Steps that a runner fuses hand it on as it is; between others it is an Arrow IPC stream.

    Its columns have the engine's types. What pandas would call them is known to the pipeline, not to a batch.
    """

    __slots__ = ("table",)

    def __init__(self, table: pa.Table | pa.RecordBatch) -> None:
        self.table = table if isinstance(table, pa.Table) else pa.Table.from_batches([table])

    @staticmethod
    def of(columns: Sequence[Any], rows: int) -> Batch:
        """From Arrow arrays, which are named by their positions."""
        if not columns:
            return Batch(pa.table([pa.nulls(rows)], [""]).select([]))
        return Batch(pa.table(list(columns), [str(place) for place in range(len(columns))]))

    @staticmethod
    def from_result(rows: int, arrays: Sequence[Array]) -> Batch:
        """From what `nock._run.run` returns."""
        return Batch.of(
            [boxing.to_arrow(array) if array.type.kind == "V" else pa.array(array) for array in arrays], rows
        )

    @staticmethod
    def empty(types: Sequence[Type]) -> Batch:
        return Batch.of([pa.array([], held_as(engine)) for engine in types], 0)

    @staticmethod
    def concat(batches: Iterable[Batch]) -> Batch:
        """Of at least one batch. Nothing is copied, unless some have narrower offsets than others."""
        batches = list(batches)
        if len(batches) == 1:
            return batches[0]
        if not batches[0].table.num_columns:
            return Batch.of([], sum(batch.rows for batch in batches))
        names = batches[0].table.column_names
        tables = [batch.table.rename_columns(names) for batch in batches]
        return Batch(pa.concat_tables(tables, promote_options="permissive"))

    @staticmethod
    def from_bytes(data: bytes) -> Batch:
        return Batch(pa.ipc.open_stream(data).read_all())

    @property
    def rows(self) -> int:
        return int(self.table.num_rows)

    @property
    def nbytes(self) -> int:
        return int(self.table.nbytes)

    def to_bytes(self) -> bytes:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.table.schema) as writer:
            writer.write_table(self.table.combine_chunks())
        return bytes(sink.getvalue().to_pybytes())

    def dataset(self) -> Dataset:
        """The columns, lent to the engine."""
        arrays = []
        for column in self.table.columns:
            array = Array.from_arrow(column, self)
            if array is None:
                raise TypeError(f"the engine has no type for a column of {column.type}")
            arrays.append(array)
        return Dataset.from_arrays(arrays, self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"Batch({self.rows} rows of {', '.join(map(str, self.table.schema.types))})"


def held_as(engine: Type) -> pa.DataType:
    """The Arrow type in which the engine gives its results."""
    wide = {dtypes.STRING: pa.large_string(), dtypes.BINARY: pa.large_binary()}
    return wide[engine] if engine in wide else dtypes.arrow_type(engine)


class EmptyBins(enum.IntEnum):
    """Those of `resample` go out only with the next bin that has rows, however late that is."""

    NONE = 0
    IN_ORDER = 1  # of one series, so that no later row has gone before them
    BY_KEY = 2


class Traits(NamedTuple):
    """What is known of a stream's batches besides their columns. It stays with their PCollection.

    Attributes:
        has_times: whether one more column has each row's event time, in microseconds.
        repeats: whether a trigger may give the same groups again.
        lag: by how many microseconds a row may follow the watermark because of nock's own steps.
    """

    has_times: bool = False
    repeats: bool = False
    lag: int = 0
    empty_bins: EmptyBins = EmptyBins.NONE

    @staticmethod
    def of(batches: beam.PCollection) -> Traits:
        found: Traits = vars(batches).get("_nock_traits", Traits())
        return found

    def on(self, batches: beam.PCollection) -> beam.PCollection:
        vars(batches)["_nock_traits"] = self
        return batches


class BatchCoder(beam.coders.Coder):
    def encode(self, value: Batch) -> bytes:
        return value.to_bytes()

    def decode(self, encoded: bytes) -> Batch:
        return Batch.from_bytes(encoded)

    def estimate_size(self, value: Batch) -> int:
        """Runners sample sizes also between fused steps, which would otherwise encode the batch."""
        return value.nbytes

    def is_deterministic(self) -> bool:
        return True

    def to_type_hint(self) -> type[Batch]:
        return Batch


beam.coders.registry.register_coder(Batch, BatchCoder)
