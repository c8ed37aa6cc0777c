"""`to_sql`: pandas' statements and the engine's batches, in one transaction of an ADBC connection."""

from __future__ import annotations

import contextlib
import datetime
import functools
import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.errors import DatabaseError

from nock import _batches, _errors, _run
from nock import _pandas_private as private
from nock._compute.exprs import any_row, cast, outside, with_nulls
from nock._convert.arrow_table import arrow_table
from nock._databases import drivers
from nock._databases.alchemy import Session
from nock._decline import Decline
from nock._deferred import frame_of, left_to_pandas
from nock._model import Column, Frame, dtypes
from nock._native import Expr, Plan, Type, call, literal

_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS = (-30610137600, 253402214400)  # within the years 1000 to 9999, in any zone
_MICROSECONDS = Type("timestamp", unit="us")
_OBJECTS = {"U": "a", "b": True, "D": datetime.date(2001, 2, 3)}
_POSTGRES_TYPES = {
    "BOOLEAN": dtypes.BOOL,
    "SMALLINT": dtypes.INT16,
    "INTEGER": dtypes.INT32,
    "BIGINT": dtypes.INT64,
    "FLOAT(23)": dtypes.FLOAT32,
    "FLOAT(53)": dtypes.FLOAT64,
    "REAL": dtypes.FLOAT32,
    "DOUBLE PRECISION": dtypes.FLOAT64,
    "TEXT": dtypes.STRING,
    "CHARACTER VARYING": dtypes.STRING,
    "DATE": dtypes.DATE,
    "TIMESTAMP WITHOUT TIME ZONE": _MICROSECONDS,
    "TIMESTAMP WITH TIME ZONE": Type("timestamp", unit="us", zone="UTC"),
}
# For each column of a table: the table's schema, whether COPY does just what INSERT would, its name and type.
_COLUMNS = """
    SELECT nspname, relkind IN ('r', 'p') AND NOT (relhasrules OR relrowsecurity) AND attidentity <> 'a'
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid
                        AND pg_catalog.pg_get_expr(adbin, adrelid) ~ 'current_setting'),
        attname, upper(pg_catalog.format_type(atttypid, NULL))
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum > 0 WHERE c.oid = pg_catalog.to_regclass(%s)
"""


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    schema: str | None
    if_exists: str

    @property
    def quoted(self) -> str:
        return drivers.quoted(self.schema, self.name)

    def clearing(self, exists: bool) -> list[str]:
        if exists and self.if_exists == "fail":
            raise Decline("the table exists")
        start = {"replace": "DROP TABLE", "delete_rows": "DELETE FROM"}.get(self.if_exists)
        return [f"{start} {self.quoted}"] if exists and start else []

    def keeps_table(self, exists: bool) -> bool:
        return exists and self.if_exists != "replace"


class _Feed:
    """A plan's batches for a driver, which would put a message of its own in place of the plan's error."""

    def __init__(
        self, plan: Plan, schema: pa.Schema, dictionaries: dict[int, pa.Array] | None = None
    ) -> None:
        self._batches = _batches.plan_reader(plan, schema, _batches.BATCH_ROWS, dictionaries)
        self._error: BaseException | None = None
        self._is_stopped = False
        self.rows = 0

    def stop(self, cursor: Any) -> None:
        """Not every driver can be cancelled. The caller must roll back."""
        self._is_stopped = True
        drivers.cancel(cursor)

    def _counted(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._batches:
                if self._is_stopped:
                    return
                self.rows += batch.num_rows
                yield batch
        except GeneratorExit:
            raise
        except BaseException as error:
            self._error = error
            raise

    @contextlib.contextmanager
    def reader(self) -> Iterator[pa.RecordBatchReader]:
        try:
            yield pa.RecordBatchReader.from_batches(self._batches.schema, self._counted())
        finally:
            if self._error is not None:
                raise self._error from None


def over_adbc(obj: pd.DataFrame, con: drivers.Connection, target: Target, index: bool) -> int:
    manager = drivers.driver("manager")
    table = arrow_table(obj, index)
    if not len(table.fields):
        raise Decline("the frame has no columns")
    database = private.sql_helper("ADBCDatabase")(con)
    exists = database.has_table(target.name, target.schema)
    clearing = target.clearing(exists)
    mode = "append" if target.keeps_table(exists) else "create"
    with _transaction(con, manager):
        for statement in clearing:
            database.execute(statement).close()
        with _Feed(table.plan, table.fields, table.dictionaries).reader() as rows, con.cursor() as cursor:
            try:
                written: int = cursor.adbc_ingest(target.name, rows, mode, db_schema_name=target.schema)
            except manager.Error as error:
                what = f"Failed to insert records on table={target.name} with mode={mode!r}"
                raise DatabaseError(f"{what}: {error}") from error
    return written


@contextlib.contextmanager
def _transaction(con: drivers.Connection, manager: Any) -> Iterator[None]:
    """Also on a connection that otherwise commits each statement."""
    inner = con.adbc_connection
    commits_itself = bool(getattr(con, "_autocommit", False))
    if commits_itself:
        try:
            inner.set_autocommit(False)
        except manager.NotSupportedError:
            yield
            return
    try:
        yield
        inner.commit()
    except BaseException:
        with contextlib.suppress(manager.Error):  # a server that has gone has rolled back
            inner.rollback()
        raise
    finally:
        if commits_itself:
            with contextlib.suppress(manager.Error):
                inner.set_autocommit(True)


def over_alchemy(
    obj: pd.DataFrame, session: Session, target: Target, index: bool, index_label: Any, chunksize: int | None
) -> int:
    frame = frame_of(obj)
    columns = [*(frame.index.levels if index else ()), *frame.columns]
    exprs = [_values(frame, column) for column in columns]
    session.require_pristine()
    database = private.sql_helper("SQLDatabase")(session.connection, target.schema)
    table = _described(frame, index, index_label, database, target)
    names = table.c.keys()
    if (
        len(names) != len(columns)
        or not names
        or max(len(name.encode()) for name in (*names, target.name)) > 63
    ):
        raise Decline("the frame has no columns, or names that repeat or are too long")
    exists = database.has_table(target.name, target.schema)
    before, after = target.clearing(exists), []
    types, schema = [column.type.compile(session.dialect) for column in table.c], target.schema
    if not target.keeps_table(exists):
        creation, *after = _definitions(session, table)
        before.append(creation)
    elif session.vendor == "postgresql":
        schema, types = _existing_columns(session, target, names)
    else:
        _require_stored_as_given(session, target, dict(zip(names, exprs, strict=True)))

    if session.vendor == "postgresql":
        exprs = [_for_postgres(session, *pair) for pair in zip(exprs, types, strict=True)]
    else:
        exprs = list(map(_for_sqlite, exprs))
    fields = pa.schema(
        [(name, dtypes.arrow_type(expr.type)) for name, expr in zip(names, exprs, strict=True)]
    )
    feed = _Feed(frame.rows.plan.project(exprs), fields)
    with session.stand_in(f"Failed to write the table {target.name!r}", writes=True) as connection:
        try:
            drivers.run(connection, *before[:1])
        except drivers.driver("manager").Error:  # pandas too would stop here, before it has changed anything
            raise Decline("the database does not accept the statement") from None
        drivers.run(connection, *before[1:])
        with feed.reader() as rows, connection.cursor() as cursor:
            if session.vendor == "postgresql":
                insert = functools.partial(
                    cursor.adbc_ingest, target.name, rows, "append", db_schema_name=schema
                )
            else:
                listed, marks = ", ".join(map(drivers.quoted, names)), ", ".join("?" * len(names))
                insertion = f"INSERT INTO {target.quoted} ({listed}) VALUES ({marks})"
                insert = functools.partial(cursor.executemany, insertion, rows)
            drivers.interruptibly(insert, functools.partial(feed.stop, cursor))
        drivers.run(connection, *after)
    database.check_case_sensitive(target.name, target.schema)
    return _as_counted(session.dialect, feed.rows, chunksize or feed.rows, len(names))


def _values(frame: Frame, column: Column) -> Expr:
    """What pandas would hand to the driver."""
    expr = with_nulls(column)
    kind, unit = expr.type.kind, expr.type.unit
    if (
        dtypes.family(column.dtype) is dtypes.Family.CATEGORY
        or kind not in "biufUDM"
        or expr.type == dtypes.UINT64
    ):
        raise Decline(f"SQLAlchemy converts a column of {column.dtype} in its own way")
    if kind == "f":
        return call("nan_to_null", expr)
    if column.dtype == dtypes.OBJECT and not any_row(frame.rows, call("not", call("is_null", expr))):
        raise Decline("a column of objects has no value")
    if kind == "M" and unit is not None:
        least, greatest = (seconds * _TICKS[unit] for seconds in _SECONDS)
        if unit != "ns" and any_row(frame.rows, outside(cast(expr, dtypes.INT64), least, greatest)):
            raise Decline("a time is outside the years 1000 to 9999")
        return cast(expr, Type("timestamp", unit="us", zone=expr.type.zone))
    return expr


def _described(frame: Frame, index: bool, index_label: Any, database: Any, target: Target) -> Any:
    """SQLAlchemy's table, which pandas makes of one row of the same dtypes."""

    def example(column: Column) -> Any:
        kind = column.expr.type.kind
        value = pd.Timestamp(0, tz=column.expr.type.zone) if kind == "M" else _OBJECTS.get(kind, 1)
        return pd.Series([value], dtype=column.dtype)

    if not all(type(label) is str and label for label in frame.labels.values):
        raise Decline("a column's label is not a string")
    if not (frame.rows.count or _run.has_rows(frame.rows.plan)):
        raise Decline("the frame has no rows")
    with left_to_pandas():
        sample = pd.DataFrame({place: example(column) for place, column in enumerate(frame.columns)}, [0])
        sample.columns = frame.labels.to_index()
        if index:
            sample = sample.set_index(list(map(example, frame.index.levels))).rename_axis(frame.index.names)
        errors = importlib.import_module("sqlalchemy.exc")
        try:
            return private.sql_helper("SQLTable")(
                target.name, database, sample, index, index_label=index_label, schema=target.schema
            ).table
        except (ValueError, errors.SQLAlchemyError):
            raise Decline("pandas cannot describe the table") from None


def _definitions(session: Session, table: Any) -> list[str]:
    """Of the table, and then of its indexes."""
    schema = importlib.import_module("sqlalchemy.schema")
    made = [schema.CreateTable(table), *map(schema.CreateIndex, table.indexes)]
    texts = [str(each.compile(dialect=session.dialect)) for each in made]
    return texts if session.vendor == "sqlite" else [text.replace("%%", "%") for text in texts]


def _existing_columns(session: Session, target: Target, names: list[str]) -> tuple[str, list[str]]:
    found = session.execute(_COLUMNS, (target.quoted,)).all()
    types = {name: declared for _, _, name, declared in found}
    if not types.keys() >= set(names) or not all(is_plain for _, is_plain, _, _ in found):
        raise Decline("the table lacks a column, or has rules, policies, triggers or an identity")
    return found[0][0], [types[name] for name in names]


def _require_stored_as_given(session: Session, target: Target, exprs: dict[str, Expr]) -> None:
    """ADBC's version of SQLite turns floats into text, and text into floats, with other digits."""
    listing = "SELECT lower(name), upper(type) FROM pragma_table_info(?)"
    declared = dict(session.execute(listing, (target.name,)).all())
    for name, expr in exprs.items():
        own = declared.get(name.encode().lower().decode(), "")
        is_textual = "INT" not in own and any(word in own for word in ("CHAR", "CLOB", "TEXT"))
        is_numeric = own and not is_textual and ("INT" in own or "BLOB" not in own)
        if (expr.type.kind == "f" and is_textual) or (expr.type.kind == "U" and is_numeric):
            raise Decline(f"SQLite would convert a column to {own.lower()}")
    triggers = "SELECT count(*) FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE"
    if session.execute(triggers, (target.name,)).scalar():
        raise Decline("the table has triggers, which may call the connection's own functions")


def _for_postgres(session: Session, expr: Expr, declared: str) -> Expr:
    """COPY takes only a column's very type."""
    own, wanted = expr.type, _POSTGRES_TYPES.get(declared)
    if wanted is not None and own.kind in "iu" and wanted.kind == "i":
        if own.width + (own.kind == "u") <= wanted.width:
            return cast(expr, wanted)
        message = f"an integer is out of range for the type {declared.lower()}"
        return call("cast_checked", expr, type=wanted, tag=_errors.tag_for(DatabaseError, message))
    is_alike = wanted is not None and own.kind == wanted.kind and (own.zone is None) == (wanted.zone is None)
    if wanted is None or not is_alike or own.width > wanted.width:
        raise Decline(f"the server would convert a column to {declared.lower()}")
    expr = cast(expr, wanted)
    if (
        own.kind == "f" and session.dialect.driver == "psycopg2"
    ):  # which writes -0.0 as a NUMERIC, and so as 0
        return call("add", expr, literal(wanted, 0.0))
    return expr


def _for_sqlite(expr: Expr) -> Expr:
    """SQLAlchemy writes times as text, without their zone."""
    kind = expr.type.kind
    if kind == "M":
        clock = call("local_time", expr) if expr.type.zone else expr
        return call("format_time", clock, literal(dtypes.STRING, "%Y-%m-%d %H:%M:%S.%f"))
    if kind == "D":
        raise Decline("SQLAlchemy spells dates for SQLite")
    return expr if kind == "U" else cast(expr, dtypes.FLOAT64 if kind == "f" else dtypes.INT64)


def _as_counted(dialect: Any, rows: int, chunk_rows: int, width: int) -> int:
    """What pandas returns: the sum of what the driver says of each chunk, which is seldom its rows."""
    whole, rest = divmod(rows, chunk_rows or 1)
    page = min(dialect.insertmanyvalues_page_size, dialect.insertmanyvalues_max_parameters // width)

    def of_chunk(count: int) -> int:
        if dialect.driver == "psycopg2":  # the last statement's
            return int((count - 1) % page + 1)
        return -1 if dialect.driver == "psycopg" else count

    return whole * of_chunk(chunk_rows) + (of_chunk(rest) if rest else 0)
