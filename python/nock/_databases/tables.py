"""`nock.open` of a database: from a URI or a connection to a deferred frame."""

from __future__ import annotations

import functools
import os
import re
import sys
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from nock import _hazards, _ranks
from nock._compute.exprs import cast
from nock._databases import alchemy, drivers
from nock._databases.any_table import AnyTable
from nock._databases.postgres_table import PostgresTable
from nock._databases.sqlite_table import SqliteTable
from nock._databases.table import Table
from nock._datasets.columns import plain_column
from nock._decline import Decline
from nock._deferred import new_frame
from nock._joint.agreement import agreed
from nock._model import Frame, Labels, dtypes
from nock._native import Type
from nock._report import totals

_URI = re.compile(r"(postgres|postgresql|sqlite|snowflake)(?:\+\w+)?://(.*)", re.DOTALL | re.IGNORECASE)
_WIDER = {"i": dtypes.INT64, "D": Type("timestamp", unit="s")}  # as in `read_sql_table`
_open: weakref.WeakSet[Table] = weakref.WeakSet()


class SqliteFile(NamedTuple):
    path: str


def is_database(source: object) -> bool:
    if isinstance(source, str):
        return _URI.match(source) is not None
    return drivers.is_connection(source) or alchemy.is_connectable(source)


def open_table(source: Any, schema: str | None, name: str | None) -> pd.DataFrame:
    secrets = drivers.secrets_in(source) if isinstance(source, str) else []
    if isinstance(source, str) and (path := _sqlite_path(source)):
        os.stat(path)  # for Python's own exception
    with agreed(), drivers.explained("nock.open failed", secrets):
        table = _table(source, secrets, schema, name)
    if _ranks.are_joined():
        table.agree()
    _open.add(table)
    rows = table.rows()
    nulls = table.null_counts or [-1] * len(table.schema)
    columns = [
        plain_column(rows, cast(expr, _WIDER.get(expr.type.kind, expr.type)), None, count, None)
        for expr, count in zip(rows.plan.columns, nulls, strict=True)
    ]
    totals.native_calls += 1
    return new_frame(Frame.numbered(rows, columns, Labels(table.schema.names)))


def _table(source: Any, secrets: Sequence[str], schema: str | None, name: str | None) -> Table:
    if isinstance(source, SqliteFile):
        return _sqlite(source.path, None, schema, name)
    if drivers.is_connection(source):
        vendor = source.adbc_get_info().get("vendor_name") or "ADBC"
        if vendor == "SQLite":
            return _sqlite(_sqlite_path(source), source, schema, name)
        if vendor == "PostgreSQL":
            return PostgresTable(functools.partial(_clone, source), (), schema, _required(name))
        return AnyTable(source, vendor, schema, _required(name))
    if alchemy.is_connectable(source) and source.dialect.name == "sqlite":
        return _sqlite(_sqlite_path(source), None, schema, name)
    if alchemy.is_connectable(source):
        vendor, (address, secrets) = "postgresql", _address_of(source)
    else:
        parts = _URI.match(source)
        assert parts is not None
        vendor, address = parts[1].lower(), parts[2]
        if vendor == "sqlite":
            return _sqlite(_sqlite_path(source), None, schema, name)
        if vendor == "snowflake":
            connection = drivers.driver(vendor).connect(address, autocommit=True)
            table = AnyTable(connection, "Snowflake", schema, _required(name))
            table.secrets = secrets
            weakref.finalize(table, connection.close)
            return table
        address = f"postgresql://{address}"
    connect = functools.partial(drivers.driver("postgresql").connect, address, autocommit=True)
    with drivers.explained("nock.open failed", secrets):
        return PostgresTable(connect, secrets, schema, _required(name))


def _clone(connection: drivers.Connection) -> drivers.Connection:
    clone = connection.adbc_clone()
    clone.adbc_connection.set_autocommit(True)
    return clone


def _address_of(source: Any) -> tuple[str, list[str]]:
    def address(session: alchemy.Session) -> tuple[str, list[str]]:
        session.require_pristine()
        return session.postgres_address()

    try:
        return alchemy.through(source.engine, address, lambda _: None)
    except Decline as decline:
        raise ValueError(f"nock.open cannot use this engine, because {decline.reason}; pass a URI") from None


def _required(name: str | None) -> str:
    if name is None:
        raise ValueError("say which table to open, with table=")
    return name


def _sqlite(path: str | None, lent: drivers.Connection, schema: str | None, name: str | None) -> Table:
    if schema not in (None, "main"):
        raise ValueError("SQLite has no schemas; open the attached database's own file")
    if path is None and lent is None:
        raise ValueError("a database in memory can be opened only through its ADBC connection")
    return SqliteTable(path, lent, name)


def _sqlite_path(con: Any) -> str | None:
    """The file behind anything that pandas takes as a connection, if that is to SQLite."""
    listing = "SELECT file FROM pragma_database_list WHERE name = 'main'"
    sqlite3 = sys.modules.get("sqlite3")
    path = None
    if isinstance(con, str) and (parts := _URI.match(con)) and parts[1].lower() == "sqlite":
        path = parts[2].removeprefix("/").partition("?")[0]
    elif alchemy.is_connectable(con) and con.dialect.name == "sqlite":
        path = con.engine.url.database
    elif drivers.is_connection(con) and con.adbc_get_info().get("vendor_name") == "SQLite":
        path = drivers.rows_of(con, listing)[0][0]
    elif sqlite3 is not None and isinstance(con, sqlite3.Connection):
        cursor = con.cursor()
        cursor.row_factory = None
        path = cursor.execute(listing).fetchall()[0][0]
    return os.path.realpath(os.fsdecode(path)) if path and path != ":memory:" else None


def whereabouts(con: Any) -> str | None:
    """Equal in the processes that are likely to mean the same database; None if it lies within this one."""
    if isinstance(con, str):
        vendor = re.split(r"[+:]", con)[0]
    elif alchemy.is_connectable(con):
        vendor = con.dialect.name
    elif drivers.is_connection(con):
        vendor = con.adbc_get_info().get("vendor_name") or ""
    else:
        vendor = " ".join(cls.__module__ for cls in type(con).__mro__)
    if "duckdb" in vendor.lower():  # whose files only one process can have open
        return None
    return _sqlite_path(con) if "sqlite" in vendor.lower() else "a server"


def before_writing(con: Any, name: object, drops: bool) -> None:
    """Evaluates the frames that `to_sql` would leave unable to read their table as it was."""
    tables = list(_open)
    path = _sqlite_path(con) if any(isinstance(table, SqliteTable) for table in tables) else None

    def is_threatened(table: Table) -> bool:
        if isinstance(table, SqliteTable):
            return table.lent is con or (path is not None and table.path == path)
        if isinstance(table, AnyTable) and table.connection is con:
            return True  # which cannot read and write at once
        return table.label == name and (drops or isinstance(table, AnyTable))

    threatened = list(filter(is_threatened, tables))
    if threatened:
        _hazards.before_change_to(lambda owner: any(owner is table for table in threatened))
