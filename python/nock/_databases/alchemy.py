"""The SQLAlchemy connection that pandas would use, and whether one of ADBC's can stand in for it."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pandas.errors import DatabaseError

from nock._databases import drivers
from nock._decline import Decline

_Result = TypeVar("_Result")

_DRIVERS = {("postgresql", "psycopg"), ("postgresql", "psycopg2"), ("sqlite", "pysqlite")}
_STATEMENT_EVENTS = ("before_execute", "after_execute", "before_cursor_execute", "after_cursor_execute")
_ENGINE_EVENTS = (*_STATEMENT_EVENTS, "begin", "commit", "engine_connect")
_DIALECT_EVENTS = ("do_execute", "do_execute_no_params", "do_executemany")
# Whether a new connection with the same parameters would lack something; whether floats lose digits as text;
# whether a transaction's statements all see one state of the database.
_SESSION = """
    SELECT current_user <> session_user OR pg_catalog.pg_my_temp_schema() <> 0
            OR EXISTS (SELECT FROM pg_catalog.pg_settings WHERE source = 'session'),
        pg_catalog.current_setting('extra_float_digits')::int < 1,
        pg_catalog.current_setting('transaction_isolation') !~ 'committed'
"""


def is_connectable(con: object) -> bool:
    alchemy = sys.modules.get("sqlalchemy")
    return alchemy is not None and isinstance(con, alchemy.Engine | alchemy.Connection)


def through(con: Any, work: Callable[[Session], _Result], in_pandas: Callable[[Any], Any]) -> _Result:
    """Does `work` over a URI, an engine or a connection. If that declines, the call is made by `in_pandas`,
    which for a URI gets the engine that is connected already."""
    if not isinstance(con, str):
        if not is_connectable(con):
            raise Decline("the connection is not a URI, nor one of ADBC or SQLAlchemy")
        with _session(con) as session:
            return work(session)
    try:
        engine = importlib.import_module("sqlalchemy").create_engine(con)
    except ImportError as error:
        raise Decline(f"pandas needs {error.name} for this URI") from None

    def instead() -> Any:
        try:
            return in_pandas(engine)
        finally:
            engine.dispose()

    with contextlib.ExitStack() as stack:
        stack.callback(engine.dispose)
        try:
            with _session(engine) as session:
                return work(session)
        except Decline as decline:
            if decline.instead is None:
                decline.instead = instead
                stack.pop_all()
            raise


@contextlib.contextmanager
def _session(con: Any) -> Iterator[Session]:
    dialect = con.dialect
    if (dialect.name, dialect.driver) not in _DRIVERS:
        raise Decline(f"nock has no ADBC driver in place of {dialect.name}+{dialect.driver}")
    if dialect.name == "sqlite" and con.engine.url.database in (None, "", ":memory:"):
        raise Decline("the database is not in a file")
    if type(con.engine.pool).__name__ not in ("QueuePool", "NullPool"):
        raise Decline("the engine's pool may lend a connection that is in use")
    is_lent = con is not con.engine
    if is_lent and (con.closed or con.in_transaction()):
        raise Decline("the connection is in a transaction, into which no other can see")
    with contextlib.nullcontext(con) if is_lent else con.connect() as connection:
        listeners = [getattr(connection.dispatch, name) for name in _ENGINE_EVENTS]
        listeners += [getattr(dialect.dispatch, name) for name in _DIALECT_EVENTS]
        if any(listeners) or connection.get_execution_options():
            raise Decline("the engine has event listeners or execution options")
        session = Session(connection, is_lent)
        session.require_no_transaction()
        try:
            yield session
        finally:
            connection.rollback()


class Session:
    """`connection` is SQLAlchemy's. It is only asked questions, which change nothing."""

    def __init__(self, connection: Any, is_lent: bool) -> None:
        self.connection = connection
        self._is_lent = is_lent
        self.dialect = connection.dialect
        self.vendor: str = self.dialect.name
        self.raw = connection.connection.dbapi_connection

    def require_no_transaction(self) -> None:
        """One may have been begun behind SQLAlchemy's back."""
        if self.raw.in_transaction if self.vendor == "sqlite" else self.raw.info.transaction_status != 0:
            raise Decline("the connection is in a transaction, into which no other can see")

    def execute(self, sql: str, params: Any = None) -> Any:
        """Declines if the database objects, so that pandas raises its own exception."""
        errors = importlib.import_module("sqlalchemy.exc")
        try:
            return self.connection.exec_driver_sql(sql, params)
        except (errors.SQLAlchemyError, TypeError, ValueError, LookupError):
            raise Decline("the database does not accept the statement") from None

    def execute_plain(self, sql: str) -> Any:
        """The same for a text in which a percent sign is just that."""
        return self.execute(sql if self.vendor == "sqlite" else sql.replace("%", "%%"))

    def require_pristine(self, but_for_settings: bool = False) -> None:
        """Declines unless a new connection would behave as this one does."""
        if self.vendor == "postgresql":
            has_own, rounds_floats, keeps_snapshot = self.execute(_SESSION).one()
            if rounds_floats or (has_own and not but_for_settings):
                raise Decline("the session has settings, a role or temporary tables of its own")
            if keeps_snapshot and self._is_lent:
                raise Decline("the connection's later statements must see this one's snapshot")
            return
        pool = self.connection.engine.pool
        listeners = [*pool.dispatch.connect, *pool.dispatch.checkout, *pool.dispatch.first_connect]
        if (
            any(not getattr(listener, "__module__", "").startswith("sqlalchemy.") for listener in listeners)
            or not self.connection.engine.url.query.keys() <= {"timeout", "check_same_thread"}
            or self.raw.text_factory is not str
            or self.raw.row_factory is not None
            or any(name not in ("main", "temp") for _, name, _ in self.execute("PRAGMA database_list").all())
            or self.execute("SELECT count(*) FROM sqlite_temp_master").scalar()
            or self.execute("PRAGMA foreign_keys").scalar()
            or self.execute("SELECT 'a' NOT LIKE 'A'").scalar()
        ):
            raise Decline("the connection has settings, attached databases or temporary tables of its own")

    def sqlite_path(self) -> str:
        path: str = self.execute("PRAGMA database_list").first()[2]
        if not os.path.isfile(path):
            raise Decline("the database is not in a file")
        return path

    def postgres_address(self) -> tuple[str, list[str]]:
        """With which libpq reaches the same server as the same user; and the secrets in that."""
        info = self.raw.info
        settings = dict(info.get_parameters() if self.dialect.driver == "psycopg" else info.dsn_parameters)
        settings |= {"host": info.host, "port": info.port, "client_encoding": "UTF8"}
        if info.password:
            settings["password"] = info.password
        return drivers.conninfo(settings), [info.password or "", settings.get("sslpassword", "")]

    @contextlib.contextmanager
    def stand_in(self, what: str, writes: bool) -> Iterator[drivers.Connection]:
        """An ADBC connection in a transaction, which is committed if all goes well and it `writes`.

        Declines if it cannot be had. A later failure is a DatabaseError that starts with `what`.
        """
        secrets: list[str] = []
        with contextlib.ExitStack() as stack:
            try:
                drivers.driver(self.vendor)
                if self.vendor == "sqlite":
                    path = self.sqlite_path()
                    opening = drivers.sqlite_file(path, "rw" if writes else "ro")
                    begin = "BEGIN IMMEDIATE" if writes else "BEGIN"
                else:
                    address, secrets = self.postgres_address()
                    opening = _postgres(address)
                    begin = "BEGIN" if writes else "BEGIN READ ONLY"
                # Its locks go first: a writer that waited for them would hold up the stand-in for ever.
                self.connection.rollback()
                with drivers.explained("ADBC cannot connect", secrets):
                    connection = stack.enter_context(opening)
                    drivers.run(connection, begin)
            except (ImportError, DatabaseError) as error:
                raise Decline(str(error)) from None
            with drivers.explained(what, secrets):
                yield connection
                if writes:
                    drivers.run(connection, "COMMIT")


@contextlib.contextmanager
def _postgres(address: str) -> Iterator[drivers.Connection]:
    with drivers.driver("postgresql").connect(address, autocommit=True) as connection:
        yield connection
