"""A table of SQLite. Any column may hold any kind of value, so a first pass settles the types."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
from pandas.errors import DatabaseError

from nock._databases import drivers
from nock._databases.conditions import Operand
from nock._databases.table import Table, batches_of, condition_of, limited, unused_name
from nock._served import Pieces, Request, clipped

_BATCH_ROWS = 1 << 16
_SURVEYED_TOGETHER = 1000  # a result may have 2,000 columns
_LISTED = """
    SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
"""
_VERSIONS = "SELECT total_changes(), * FROM pragma_data_version, pragma_schema_version"


class _Column(NamedTuple):
    """`seed` is a value of its type: the driver takes the types from the first rows."""

    field: pa.Field
    selected: str
    seed: str
    operand: Operand | None


def _column(name: str, declared: str, kinds: set[str], is_utf8: bool) -> _Column:
    sql = drivers.quoted(name)
    is_nullable, kinds = "null" in kinds, kinds - {"null"}
    declared = declared.upper()
    is_textual = "INT" not in declared and any(word in declared for word in ("CHAR", "CLOB", "TEXT"))
    kinds = kinds or {"text" if is_textual else "integer" if "INT" in declared else "real"}
    operand = Operand(sql, sql) if len(kinds) == 1 else None
    if "blob" in kinds:
        arrow, selected, seed, operand = pa.binary(), f"CAST({sql} AS BLOB)", "x'00'", None
    elif "text" in kinds:
        arrow, selected, seed = pa.string(), f"CAST({sql} AS TEXT)", "''"
        # Without the sign, SQLite would make a number of the text with which it compares such a column.
        bytewise = f"{'' if is_textual else '+'}{sql} COLLATE BINARY"
        operand = Operand(bytewise, bytewise) if operand and is_utf8 else None
    elif "real" in kinds:
        arrow, selected, seed = pa.float64(), f"CAST({sql} AS REAL)", "0.5"
        operand = operand or Operand(selected, selected)
    else:
        arrow, selected, seed = pa.int64(), sql, "0"
    return _Column(pa.field(name, arrow, is_nullable), selected, seed, operand)


def _file_version(path: str) -> list[tuple[int, int, int]]:
    version = []
    for name in (path, f"{path}-wal"):
        with contextlib.suppress(FileNotFoundError):
            status = os.stat(name)
            version += [(status.st_ino, status.st_size, status.st_mtime_ns)] if status.st_size else []
    return version


class SqliteTable(Table):
    """Given a path, it connects for each query: a transaction that stayed open would keep all writers out."""

    def __init__(self, path: str | None, lent: drivers.Connection, name: str | None) -> None:
        super().__init__()
        self.path, self.lent = path, lent
        self._version: object = None
        with self._reading() as connection:
            self.label, kind = _chosen(dict(drivers.rows_of(connection, _LISTED)), name)
            self._source = drivers.quoted("main", self.label)
            described = "SELECT name, type FROM pragma_table_xinfo(?, 'main') WHERE hidden <> 1"
            declared = drivers.rows_of(connection, described, self.label)
            is_utf8 = drivers.rows_of(connection, "PRAGMA encoding") == [("UTF-8",)]
            surveyed = self._survey(connection, [column for column, _ in declared])
            self._order = None if kind == "view" else self._row_id(connection, declared)
        self._columns = [
            _column(column, spelled or "", kinds, is_utf8)
            for (column, spelled), kinds in zip(declared, surveyed, strict=True)
        ]
        self.name, self.has_order = f"SQLite table {drivers.quoted(self.label)}", self._order is not None
        self.schema = pa.schema([column.field for column in self._columns])
        self.null_counts = [int(column.field.nullable) for column in self._columns]

    @contextlib.contextmanager
    def _reading(self) -> Iterator[drivers.Connection]:
        with contextlib.ExitStack() as stack:
            connection = self.lent
            if connection is None and self.path is not None:
                connection = stack.enter_context(drivers.sqlite_file(self.path, "ro"))
                drivers.run(connection, "BEGIN")
                drivers.fetch(connection, "SELECT count(*) FROM sqlite_master")  # which takes the lock
                version: object = _file_version(self.path)
            else:
                version = drivers.rows_of(connection, _VERSIONS)
            self._version = self._version or version
            if version != self._version:
                raise DatabaseError(
                    f"the database has changed since the {self.name} was opened; open it again"
                )
            yield connection

    def _survey(self, connection: drivers.Connection, names: list[str]) -> list[set[str]]:
        found: list[Any] = []
        for start in range(0, len(names), _SURVEYED_TOGETHER):
            together = map(drivers.quoted, names[start : start + _SURVEYED_TOGETHER])
            listed = ", ".join(f"group_concat(DISTINCT typeof({name}))" for name in together)
            ((self.count, *kinds),) = drivers.rows_of(
                connection, f"SELECT count(*), {listed} FROM {self._source}"
            )
            found += kinds
        return [set(kinds.split(",")) if kinds else set() for kinds in found]

    def _row_id(self, connection: drivers.Connection, declared: list[Any]) -> str | None:
        """What puts the rows in the order in which they are stored."""
        if drivers.rows_of(
            connection, "SELECT wr FROM pragma_table_list(?) WHERE schema = 'main'", self.label
        ) == [(1,)]:
            keys = drivers.rows_of(
                connection, "SELECT name FROM pragma_table_info(?, 'main') WHERE pk ORDER BY pk", self.label
            )
            return ", ".join(f"{drivers.quoted(key)} COLLATE BINARY" for (key,) in keys)
        taken = {name.lower() for name, _ in declared}
        return next((name for name in ("rowid", "_rowid_", "oid") if name not in taken), None)

    def count_rows(self, most: int | None) -> int:
        return self.count or 0

    def query(self, request: Request) -> Pieces:
        where = condition_of(request, [column.operand for column in self._columns], lambda n, _: f"?{n}")
        columns = [self._columns[column] for column in request.columns]
        listed = [f"{column.selected} AS {drivers.quoted(f'nock {n}')}" for n, column in enumerate(columns)]
        seeds = [column.seed for column in columns]
        source, order = self._source, None if request.any_order else self._order
        if request.has_positions and where.sql is not None:
            order = unused_name(self.schema.names)
            plain = ", ".join(dict.fromkeys(drivers.quoted(column.field.name) for column in columns))
            source = (
                f"(SELECT {plain}, row_number() OVER (ORDER BY {self._order}) - 1 AS {order} FROM {source})"
            )
            listed, seeds = [*listed, order], [*seeds, "0"]
        sql = f"SELECT {', '.join(listed)} FROM {source} WHERE {where.sql or 1}"
        most = request.end - request.first if where.is_whole and request.end is not None else -1
        sql = limited(sql + (f" ORDER BY {order}" if order else ""), most) + f" OFFSET {request.first:d}"
        with (
            self._reading() as connection,
            connection.cursor(adbc_stmt_kwargs={"adbc.sqlite.query.batch_rows": str(_BATCH_ROWS)}) as cursor,
        ):
            seeded = f"SELECT {', '.join(seeds)} UNION ALL SELECT * FROM ({sql})"
            drivers.start(cursor, seeded, list(map(pa.scalar, where.values)))
            with contextlib.closing(clipped(batches_of(cursor), 1, None)) as pieces:
                for piece in pieces:
                    piece.validate(full=True)  # SQLite stores any bytes as text
                    yield piece


def _chosen(kinds: dict[str, str], name: str | None) -> tuple[str, str]:
    matching = [
        pair for pair in kinds.items() if name is None or pair[0].encode().lower() == name.encode().lower()
    ]
    if len(matching) != 1:
        problem = "say which table to open, with table=" if name is None else f"there is no table {name!r}"
        raise ValueError(f"{problem}; the database has {', '.join(map(repr, sorted(kinds)[:50])) or 'none'}")
    return matching[0]
