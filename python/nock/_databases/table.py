"""What the tables of all databases have in common, and a table of which nock knows only what ADBC tells."""

from __future__ import annotations

import abc
import contextlib
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from nock._databases import conditions, drivers
from nock._databases.conditions import Condition, Operand
from nock._options import options
from nock._served import POSITION, Pieces, Request, Server, clipped, in_order, piece_of

MOST_CONNECTIONS = 8


class Table(Server):
    """
    Attributes:
        label: its own name in the database.
        has_order: whether its rows can be had in the same order by every query. If not, they are all read
            and kept the first time that their order matters.
        null_counts: for each column, or -1; empty if none is known.
    """

    label: str
    has_order = False
    secrets: Sequence[str] = ()
    null_counts: Sequence[int] = ()

    def __init__(self) -> None:
        self._whole: list[pa.Table] | None = None
        self._keeping = threading.Lock()

    @abc.abstractmethod
    def query(self, request: Request) -> Pieces:
        """The answer to a request for at least one column."""

    @abc.abstractmethod
    def count_rows(self, most: int | None) -> int: ...

    def answer(self, request: Request) -> Pieces:
        with drivers.explained(f"Failed to read {self.name}", self.secrets):
            if self._whole is None and not request.columns:
                yield from clipped(self._counted(request.end), request.first, request.end)
            elif self.has_order or (self._whole is None and request.any_order):
                yield from self.query(request)
            else:
                is_plain = request.predicate is None
                yield from clipped(
                    self._kept(request.columns), request.first, request.end if is_plain else None
                )

    def _counted(self, most: int | None) -> Pieces:
        yield piece_of([], self.count_rows(most))

    def _kept(self, columns: list[int]) -> Pieces:
        with self._keeping:
            if self._whole is None:
                self._whole = list(self.query(Request(tuple(range(len(self.schema))), None, 0, None, True)))
        for piece in self._whole:
            yield piece_of([piece.column(column) for column in columns], piece.num_rows)


def condition_of(
    request: Request, operands: Sequence[Operand | None], mark: Callable[[int, Any], str]
) -> Condition:
    scanned = [None if column == POSITION else operands[column] for column in request.scanned]
    return conditions.condition(request.predicate, scanned, mark)


def limited(sql: str, rows: int | None) -> str:
    return sql if rows is None else f"{sql} LIMIT {rows:d}"


def counting(source: str, most: int | None) -> str:
    if most is None:
        return f"SELECT count(*) FROM {source}"
    return f"SELECT count(*) FROM (SELECT 1 AS one FROM {source} LIMIT {most:d}) AS few"


def batches_of(cursor: Any) -> Pieces:
    """Another thread waits for the driver, one batch ahead, so that this one notices Ctrl-C."""
    reader = cursor.fetch_record_batch()
    has_ended = False

    def read() -> pa.Table:
        nonlocal has_ended
        if has_ended:
            return reader.schema.empty_table()
        batch = None
        try:
            batch = next(reader, None)
        finally:
            has_ended = batch is None
        return pa.Table.from_batches([] if batch is None else [batch], reader.schema)

    return in_order(iter(lambda: None if has_ended else read, None), 1, lambda: drivers.cancel(cursor))


def unused_name(names: Sequence[str]) -> str:
    """For the column of positions."""
    name, taken = "position", {name.lower() for name in names}
    while name in taken:
        name += "_"
    return drivers.quoted(name)


class AnyTable(Table):
    """Nothing says how such a database compares values, so filters stay with the engine."""

    def __init__(self, connection: drivers.Connection, vendor: str, schema: str | None, name: str) -> None:
        super().__init__()
        self.connection = connection
        self._quoted = functools.partial(drivers.quoted, mark="`" if "bigquery" in vendor.lower() else '"')
        self._source = self._quoted(schema, name)
        self.label, self.name = name, f"{vendor} table {self._source}"
        found = drivers.fetch(connection, f"SELECT * FROM {self._source} WHERE 1 = 0").schema
        self.schema = pa.schema([(field.name, _plain(field.type)) for field in found])

    def count_rows(self, most: int | None) -> int:
        return int(drivers.rows_of(self.connection, counting(self._source, most))[0][0])

    def query(self, request: Request) -> Pieces:
        fields = [self.schema.field(column) for column in request.columns]
        end = request.end if request.predicate is None else None
        sql = limited(
            f"SELECT {', '.join(self._quoted(field.name) for field in fields)} FROM {self._source}", end
        )
        with contextlib.closing(clipped(self._pieces(sql), request.first, end)) as pieces:
            for piece in pieces:
                columns = [
                    column.cast(field.type) for column, field in zip(piece.columns, fields, strict=True)
                ]
                yield piece_of(columns, piece.num_rows)

    def _pieces(self, sql: str) -> Pieces:
        """The query runs once. If the driver cuts its result into partitions, threads share them out."""
        with self.connection.cursor() as cursor:
            try:
                partitions, _ = cursor.adbc_execute_partitions(sql)
            except drivers.driver("manager").NotSupportedError:
                yield from batches_of(drivers.start(cursor, sql))
                return
            jobs = (functools.partial(self._partition, partition) for partition in partitions)
            yield from in_order(jobs, min(options.threads, MOST_CONNECTIONS), lambda: None)

    def _partition(self, partition: bytes) -> pa.Table:
        with self.connection.adbc_clone() as connection, connection.cursor() as cursor:
            cursor.adbc_read_partition(partition)
            return cursor.fetch_arrow_table()


def _plain(arrow: pa.DataType) -> pa.DataType:
    return arrow.value_type if pa.types.is_dictionary(arrow) else getattr(arrow, "storage_type", arrow)
