"""A table of which nock knows only what ADBC tells. Threads and ranks share the partitions of one query."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from nock._databases import drivers
from nock._databases.conditions import Operand
from nock._databases.table import MOST_CONNECTIONS, Table, batches_of, condition_of, counting, limited, picked
from nock._options import options
from nock._served import Pieces, Request, Seat, Share, Talk, clipped, in_turns, piece_of


class AnyTable(Table):
    """Nothing says how such a database compares values, so it tests only integers, and for nulls."""

    def __init__(self, connection: drivers.Connection, vendor: str, schema: str | None, name: str) -> None:
        super().__init__()
        self.connection = connection
        self._quoted = functools.partial(drivers.quoted, mark="`" if "bigquery" in vendor.lower() else '"')
        self._source = self._quoted(schema, name)
        self.label, self.name = name, f"{vendor} table {self._source}"
        found = drivers.fetch(connection, f"SELECT * FROM {self._source} WHERE 1 = 0").schema
        self.schema = pa.schema([(field.name, _plain(field.type)) for field in found])
        self._operands = [_operand(self._quoted(field.name), field.type) for field in self.schema]
        self._has_partitions = True  # as far as is known
        self._own: list[pa.Table] | None = None  # this rank's part of the whole, once its order has mattered

    def count_rows(self, most: int | None) -> int:
        return int(drivers.rows_of(self.connection, counting(self._source, most))[0][0])

    def query(self, request: Request) -> Pieces:
        sql = self._select(request)
        partitions = self._divided(sql)
        pieces = self._undivided(sql) if partitions is None else self._read(partitions, request.any_order)
        yield from self._typed(pieces, request)

    def share(self, request: Request, seat: Seat) -> Talk:
        """The first rank sends the query, and passes on the descriptors of its partitions."""
        if not all((yield self._own is not None)):
            wanted = request if request.any_order else self.everything()
            is_begun = not request.any_order and (self._first is not None or self.is_glance(request))
            is_large = request.columns and not wanted.is_slice
            is_shared = self._whole is None and is_large and not is_begun
            with self.explained():
                sent = yield self._divided(self._select(wanted)) if is_shared and seat.rank == 0 else None
            if sent[0] is None:
                return (yield from super().share(request, seat))
            pieces = self._typed(self._read(seat.part_of(sent[0]), request.any_order), wanted)
            if request.any_order:
                return Share(pieces, 0)
            self._own = list(pieces)
        assert self._own is not None
        counts = yield sum(map(len, self._own))
        return Share(picked(self._own, request), sum(counts[: seat.rank]) + request.first)

    def _select(self, request: Request) -> str:
        listed = ", ".join(self._quoted(self.schema.field(column).name) for column in request.columns)
        where = condition_of(request, self._operands, None)
        sql = f"SELECT {listed} FROM {self._source}" + (f" WHERE {where.sql}" if where.sql else "")
        return limited(sql, request.end if where.is_whole else None)

    def _typed(self, pieces: Pieces, request: Request) -> Pieces:
        types = [self.schema.field(column).type for column in request.columns]
        end = request.end if request.predicate is None else None
        with self.explained(), contextlib.closing(clipped(pieces, request.first, end)) as wanted:
            for piece in wanted:
                columns = [column.cast(type) for column, type in zip(piece.columns, types, strict=True)]
                yield piece_of(columns, piece.num_rows)

    def _divided(self, sql: str) -> list[bytes] | None:
        """Sends the query, unless the driver has no partitions to offer."""
        if not self._has_partitions:
            return None
        with self.connection.cursor() as cursor:
            try:
                partitions, _ = drivers.waited_for(cursor, cursor.adbc_execute_partitions, sql)
            except drivers.driver("manager").NotSupportedError:
                self._has_partitions = False
                return None
        drivers.log.debug("%s", sql)
        return list(partitions)

    def _undivided(self, sql: str) -> Pieces:
        with self.connection.cursor() as cursor:
            yield from batches_of(drivers.start(cursor, sql))

    def _read(self, partitions: Sequence[bytes], any_order: bool) -> Pieces:
        """Each is streamed. In their order they are only wanted when they will all be kept."""
        threads = min(options.threads, MOST_CONNECTIONS, len(partitions))
        with contextlib.ExitStack() as stack:
            connections = [stack.enter_context(_clone(self.connection)) for _ in range(threads)]
            cursors = [stack.enter_context(connection.cursor()) for connection in connections]

            def cancel() -> None:
                for connection in connections:
                    drivers.cancel(connection)

            streams = (_partition(cursors, partition) for partition in partitions)
            turns = stack.enter_context(contextlib.closing(in_turns(streams, max(threads, 1), cancel)))
            for _, piece in turns if any_order else sorted(turns, key=lambda turn: turn[0]):
                yield piece


def _operand(sql: str, arrow: pa.DataType) -> Operand | None:
    """A driver may give a null array as an empty one."""
    if pa.types.is_nested(arrow) or pa.types.is_floating(arrow):
        return None
    return Operand(sql, sql, is_compared=pa.types.is_signed_integer(arrow))


def _clone(connection: drivers.Connection) -> drivers.Connection:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Cannot disable autocommit")
        return connection.adbc_clone()


def _partition(idle: list[Any], descriptor: bytes) -> Pieces:
    cursor = idle.pop()
    cursor.adbc_read_partition(descriptor)
    for batch in cursor.fetch_record_batch():
        yield pa.Table.from_batches([batch])
    idle.append(cursor)


def _plain(arrow: pa.DataType) -> pa.DataType:
    return arrow.value_type if pa.types.is_dictionary(arrow) else getattr(arrow, "storage_type", arrow)
