"""A table of PostgreSQL. Its rows are in the order of its pages, and threads read ranges of those."""

from __future__ import annotations

import contextlib
import datetime
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from nock._databases import drivers
from nock._databases.conditions import Condition, Operand
from nock._databases.postgres_snapshot import Readers, Snapshot
from nock._databases.table import (
    MOST_CONNECTIONS,
    Table,
    batches_of,
    condition_of,
    counting,
    limited,
    unused_name,
)
from nock._joint.agreement import agreed, gather
from nock._options import options
from nock._served import Pieces, Request, Seat, Share, Talk, clipped, in_order

RANGE_PAGES = 2048  # 16 MiB
_GUESSED_ROWS_PER_PAGE = 50
_TABLE = """
    SELECT c.oid::text, nspname::text, reltuples::float8,
        pg_catalog.pg_relation_size(c.oid) / pg_catalog.current_setting('block_size')::int8,
        relkind IN ('r', 'm') AND NOT relhassubclass AND pg_catalog.has_table_privilege(c.oid, 'SELECT')
            AND relam = (SELECT oid FROM pg_catalog.pg_am WHERE amname = 'heap'),
        relkind = 'p' AND NOT EXISTS (
            SELECT FROM pg_catalog.pg_class part WHERE part.relispartition AND part.relkind = 'f'
            AND pg_catalog.pg_partition_root(part.oid) = pg_catalog.pg_partition_root(c.oid)),
        pg_catalog.current_setting('server_version_num')::int >= 140000,
        pg_catalog.current_setting('server_encoding') = 'UTF8'
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE c.oid = pg_catalog.to_regclass($1) AND relkind IN ('r', 'm', 'v', 'p', 'f')
"""
_COLUMNS = """
    SELECT attname::text,
        pg_catalog.format_type(CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END, NULL),
        attnotnull AND relkind <> 'f' AND NOT relhassubclass, coalesce(collisdeterministic, true)
    FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
    JOIN pg_catalog.pg_class c ON c.oid = attrelid LEFT JOIN pg_catalog.pg_collation l ON l.oid = attcollation
    WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_EXACT = {"boolean": pa.bool_(), "smallint": pa.int16(), "integer": pa.int32(), "bigint": pa.int64()}
_FLOATS = {"double precision": "::float8", "numeric": "::float8", "real": "::text::float8"}
_TIMES = {
    "date": pa.date32(),
    "timestamp without time zone": pa.timestamp("us"),
    "timestamp with time zone": pa.timestamp("us", "UTC"),
}
_CARRIED = {"bytea": pa.binary(), "time without time zone": pa.time64("us")}
_BOUND: dict[type, str] = {bool: "bool", int: "int8", float: "float8", str: "text", datetime.date: "date"}


class _Column(NamedTuple):
    field: pa.Field
    selected: str
    operand: Operand | None


def _column(name: str, declared: str, is_full: bool, is_deterministic: bool, is_utf8: bool) -> _Column:
    sql = drivers.quoted(name)
    operand: Operand | None = None
    if declared in _EXACT:
        arrow, operand, sql = _EXACT[declared], Operand(sql, sql), f"{sql}::{declared}"
    elif declared in _FLOATS:
        arrow, sql = pa.float64(), sql + _FLOATS[declared]
        operand = Operand(sql, sql, has_nan=True)
    elif declared in _TIMES:  # the driver would wrap an infinite one round
        arrow, operand, is_full = _TIMES[declared], Operand(sql, sql, f"isfinite({sql})"), False
        sql = f"CASE WHEN isfinite({sql}) THEN {sql} END"
    elif declared in _CARRIED:
        arrow, sql = _CARRIED[declared], f"{sql}::{declared}"
    elif declared == "character":  # as text it would lose its padding
        arrow, sql = pa.string(), f"{sql}::bpchar"
    else:
        if declared in ("text", "character varying") and is_utf8:
            bytewise = f'{sql} COLLATE "C"'
            operand = Operand(sql if is_deterministic else bytewise, bytewise)
        arrow, sql = pa.string(), f"{sql}::text"
    return _Column(pa.field(name, arrow, not is_full), sql, operand)


def _mark(number: int, value: Any) -> str:
    if type(value) is datetime.datetime:
        return f"${number}::text::timestamp{'tz' if value.tzinfo else ''}"
    return f"${number}::text::{_BOUND[type(value)]}"


class PostgresTable(Table):
    def __init__(
        self, connect: Callable[[], drivers.Connection], secrets: Sequence[str], schema: str | None, name: str
    ) -> None:
        super().__init__()
        self.secrets = secrets
        self._snapshot = Snapshot(connect)
        holder = self._snapshot.holder
        found = drivers.rows_of(holder, _TABLE, drivers.quoted(schema, name))
        if not found:
            raise ValueError(f"the database has no table {drivers.quoted(schema, name)}")
        oid, schema, estimate, pages, is_heap, has_parts, scans_ranges, is_utf8 = found[0]
        self._source = drivers.quoted(schema, name)
        self._snapshot.follow(self._source)
        self._columns = [_column(*row, is_utf8) for row in drivers.rows_of(holder, _COLUMNS, oid)]  # type: ignore[call-arg]
        self.label, self.name = name, f"PostgreSQL table {self._source}"
        # Without indexes and workers, the server reads partitions in the order of their bounds.
        self._is_heap, self.has_order = bool(is_heap), bool(is_heap or has_parts)
        self.schema = pa.schema([column.field for column in self._columns])
        self.estimate = int(estimate if estimate > 0 else pages * _GUESSED_ROWS_PER_PAGE) or self.estimate
        starts = range(0, max(pages, 1), RANGE_PAGES) if is_heap and scans_ranges else ()
        self._ranges = [f"ctid >= '({page},0)' AND ctid < '({page + RANGE_PAGES},0)'" for page in starts]
        self._counts: dict[str, pa.Table] = {}

    def agree(self) -> None:
        """On the first rank's snapshot."""
        origin, ranges = gather((self._snapshot.origin, self._ranges))[0]
        with agreed(), self.explained():
            if origin != self._snapshot.origin and self._snapshot.adopt(origin):
                self._ranges = ranges

    def share(self, request: Request, seat: Seat) -> Talk:
        """Each rank reads a run of the ranges, and together they use no more connections than one would."""
        if request.is_slice or not request.columns:
            return (yield from super().share(request, seat))
        where, values = self._condition(request)
        with self.explained(), Readers(self._snapshot) as readers:
            is_divisible = len(self._ranges) > 1 and (
                seat.rank > 0 or not self._uses_index(readers, request, where, values)
            )
            origins = yield self._snapshot.origin if is_divisible else None
            if None in origins or len(set(origins)) > 1:
                return (yield from super().share(request, seat))
            ranks = min(seat.ranks, MOST_CONNECTIONS)
            ranges = list(Seat(seat.rank, ranks).part_of(self._ranges))
            threads = min(options.threads, MOST_CONNECTIONS // ranks)
            start = 0
            if request.has_positions:
                counts = yield self._count(readers, ranges, threads)
                start = sum(counts[: seat.rank])

        def pieces() -> Pieces:
            with self.explained(), Readers(self._snapshot) as readers:
                end = request.end if where.is_whole else None
                jobs = self._jobs(readers, request, where, values, ranges, start, end)
                yield from clipped(in_order(jobs, threads, readers.cancel), 0, end)

        return Share(pieces(), start)

    def count_rows(self, most: int | None) -> int:
        with Readers(self._snapshot) as readers:
            if most is not None or not self._ranges:
                return int(_fetch(readers, counting(self._source, most))[0][0].as_py())
            return self._count(readers, self._ranges, _threads())

    def _count(self, readers: Readers, ranges: list[str], threads: int) -> int:
        jobs = (functools.partial(self._count_of, readers, pages) for pages in ranges)
        return sum(count[0][0].as_py() for count in in_order(jobs, threads, readers.cancel))

    def _count_of(self, readers: Readers, pages: str) -> pa.Table:
        if pages not in self._counts:
            self._counts[pages] = _fetch(readers, counting(f"{self._source} WHERE {pages}", None))
        return self._counts[pages]

    def _condition(self, request: Request) -> tuple[Condition, list[pa.Scalar]]:
        where = condition_of(request, [column.operand for column in self._columns], _mark)
        return where, [pa.scalar(str(value)) for value in where.values]

    def query(self, request: Request) -> Pieces:
        where, values = self._condition(request)
        end = request.end if where.is_whole else None
        numbers = request.has_positions and where.sql is not None
        with Readers(self._snapshot) as readers:
            if not self._ranges or self._uses_index(readers, request, where, values):
                is_sorted = self._is_heap and where.sql is not None and not (numbers or request.any_order)
                sql = self._select(request, where, "true", 0 if numbers else None)
                sql = limited(sql + " ORDER BY ctid" * is_sorted, end)
                may_stray = is_sorted or request.any_order or not self.has_order
                yield from clipped(_streamed(readers, sql, values, may_stray), request.first, end)
                return
            passed = 0  # the rows of the ranges before the first that is wanted
            ranges = list(self._ranges)
            while request.first and ranges:
                count = self._count_of(readers, ranges[0])[0][0].as_py()
                if passed + count > request.first:
                    break
                passed += count
                del ranges[0]
            end = None if end is None else end - passed
            jobs = self._jobs(readers, request, where, values, ranges, 0, end)
            # Reading ahead is a waste where the first range or two may be enough.
            is_short = request.end is not None and request.end - passed < self.estimate / len(self._ranges)
            is_alone = is_short or len(ranges) == 1
            pieces = (job() for job in jobs) if is_alone else in_order(jobs, _threads(), readers.cancel)
            yield from clipped(pieces, request.first - passed, end)

    def _jobs(
        self,
        readers: Readers,
        request: Request,
        where: Condition,
        values: list[pa.Scalar],
        ranges: list[str],
        position: int,
        end: int | None,
    ) -> Iterator[Callable[[], pa.Table]]:
        start = position if request.has_positions and where.sql is not None else None
        for pages in ranges:
            sql = limited(self._select(request, where, pages, start), end)
            yield functools.partial(_fetch, readers, sql, values)
            if start is not None and pages is not ranges[-1]:
                start += self._count_of(readers, pages)[0][0].as_py()

    def _select(self, request: Request, where: Condition, pages: str, start: int | None) -> str:
        """With a `start`, the rows are numbered from that before they are filtered."""
        columns = [self._columns[column] for column in request.columns]
        listed = ", ".join(column.selected for column in columns)
        if start is None:
            return f"SELECT {listed} FROM {self._source} WHERE {pages} AND {where.sql or 'true'}"
        position = unused_name(self.schema.names)
        plain = ", ".join(dict.fromkeys(drivers.quoted(column.field.name) for column in columns))
        numbered = f"SELECT {plain}, row_number() OVER () + {start - 1} AS {position} FROM {self._source}"
        return f"SELECT {listed}, {position} FROM ({numbered} WHERE {pages}) AS numbered WHERE {where.sql}"

    def _uses_index(
        self, readers: Readers, request: Request, where: Condition, values: list[pa.Scalar]
    ) -> bool:
        """Whether the server would rather use one than read every page."""
        if where.sql is None or request.has_positions:
            return False
        with readers.one() as connection:
            drivers.run(connection, _index_scans(True))
            with connection.cursor(adbc_stmt_kwargs={"adbc.postgresql.use_copy": "false"}) as cursor:
                sql = f"EXPLAIN SELECT * FROM {self._source} WHERE {where.sql}"
                plan = drivers.start(cursor, sql, values).fetchall()
        return not any("Seq Scan" in line for (line,) in plan)


def _threads() -> int:
    return min(options.threads, MOST_CONNECTIONS)


def _index_scans(allowed: bool) -> str:
    """They give rows in another order than that of the pages."""
    setting = "DEFAULT" if allowed else "off"
    return f"SET LOCAL enable_indexscan TO {setting}"


def _fetch(readers: Readers, sql: str, values: Sequence[pa.Scalar] = ()) -> pa.Table:
    with readers.one() as connection:
        drivers.run(connection, _index_scans(False))
        return drivers.fetch(connection, sql, values)


def _streamed(readers: Readers, sql: str, values: Sequence[pa.Scalar], may_stray: bool) -> Pieces:
    with readers.one() as connection, contextlib.closing(connection.cursor()) as cursor:
        drivers.run(connection, _index_scans(may_stray))
        yield from batches_of(drivers.start(cursor, sql, values))
