"""ADBC connections of nock's own, and their errors, in which no password may show."""

from __future__ import annotations

import contextlib
import fcntl
import importlib
import logging
import os
import re
import struct
import sys
import threading
import urllib.parse
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import pyarrow as pa
from pandas.errors import DatabaseError

from nock import _hazards
from nock._served import abandon, result_of

Connection: TypeAlias = Any  # of adbc_driver_manager.dbapi
_Result = TypeVar("_Result")

_BUSY_MILLISECONDS = 5000  # as in Python's sqlite3
_FLOCK = struct.Struct("hhqqi4x")
_SECRET_SETTING = re.compile(r"[?&;]\w*(?:password|passcode|token|key|secret)\w*=([^&]*)", re.IGNORECASE)
log = logging.getLogger("nock.sql")
_own_files: list[tuple[int, int]] = []  # an entry for each open connection to SQLite


def is_connection(con: object) -> bool:
    dbapi = sys.modules.get("adbc_driver_manager.dbapi")
    return dbapi is not None and isinstance(con, dbapi.Connection)


def driver(vendor: str) -> Any:
    try:
        return importlib.import_module(f"adbc_driver_{vendor}.dbapi")
    except ImportError:
        package = "adbc-driver-snowflake" if vendor == "snowflake" else "'nock[databases]'"
        raise ImportError(f"the ADBC driver for this database is missing: pip install {package}") from None


def quoted(*names: str | None, mark: str = '"') -> str:
    """A name, after those of what contains it."""
    parts = [name for name in names if name is not None]
    for name in parts:
        if not name or "\0" in name:
            raise ValueError(f"{name!r} cannot be a name in a database")
    if mark == "`":
        return ".".join("`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`" for name in parts)
    return ".".join(mark + name.replace(mark, 2 * mark) + mark for name in parts)


def secrets_in(uri: str) -> list[str]:
    """Also the pieces into which a password falls if it was not escaped."""
    credentials = uri.partition("://")[2].rpartition("@")[0]
    found = [credentials.partition(":")[2], *_SECRET_SETTING.findall(uri)]
    found += [piece for piece in re.split("[@/?#:]", found[0]) if len(piece) > 2]
    return [*found, *map(urllib.parse.unquote, found)]


@contextlib.contextmanager
def explained(what: str, secrets: Sequence[str] = ()) -> Iterator[None]:
    """A driver's errors leave the block as pandas' DatabaseError."""
    try:
        yield
    except (MemoryError, DatabaseError):
        raise
    except (pa.ArrowException, OSError, *_manager_errors()) as error:
        message = str(error).strip()
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            message = message.replace(secret, "***")
        error.args = (message,)  # it stays the context of the next
        raise DatabaseError(f"{what}: {message}") from None


def _manager_errors() -> list[type[Exception]]:
    manager = sys.modules.get("adbc_driver_manager")
    return [] if manager is None else [manager.Error]


def cancel(cursor: Any) -> None:
    with contextlib.suppress(driver("manager").Error):
        cursor.adbc_cancel()


def interruptibly(work: Callable[[], _Result], stop: Callable[[], None]) -> _Result:
    """Ctrl-C calls `stop`, and is raised. On the main thread, ADBC would keep it to itself."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    with ThreadPoolExecutor(1, "nock-database") as pool:
        future = pool.submit(work)
        try:
            return result_of(future)
        finally:
            abandon([future], stop)


def waited_for(cursor: Any, work: Callable[..., _Result], /, *args: Any) -> _Result:
    return interruptibly(lambda: work(*args), lambda: cancel(cursor))


def fetch(connection: Connection, sql: str, values: Sequence[pa.Scalar] = ()) -> pa.Table:
    with connection.cursor() as cursor:
        return waited_for(cursor, lambda: start(cursor, sql, values).fetch_arrow_table())


def start(cursor: Any, sql: str, values: Sequence[pa.Scalar] = ()) -> Any:
    log.debug("%s", sql)
    arrays = [pa.repeat(value, 1) for value in values]
    return waited_for(
        cursor,
        cursor.execute,
        sql,
        pa.record_batch(arrays, list(map(str, range(len(arrays))))) if arrays else None,
    )


def rows_of(connection: Connection, sql: str, *texts: str) -> list[tuple[Any, ...]]:
    """For short answers."""
    table = fetch(connection, sql, [pa.scalar(text) for text in texts])
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def run(connection: Connection, *statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            log.debug("%s", statement)
            cursor.adbc_statement.set_sql_query(statement)
            waited_for(cursor, cursor.adbc_statement.execute_update)


def conninfo(settings: Mapping[str, object]) -> str:
    """libpq's other spelling of a URI."""
    escaped = {key: re.sub(r"['\\]", r"\\\g<0>", str(value)) for key, value in settings.items()}
    return " ".join(f"{key}='{value}'" for key, value in escaped.items())


class SharedFile(OSError):
    """ADBC's driver has a copy of SQLite of its own, and two copies in one process cannot see each other's
    locks. One may undo the other's, or remove a log that is in use."""


@contextlib.contextmanager
def sqlite_file(path: str, mode: str) -> Iterator[Connection]:
    """A connection that leaves transactions to its caller. `mode` is "ro" or "rw"."""
    status = os.stat(path)
    identity = status.st_dev, status.st_ino
    may_be_shared = "_sqlite3" in sys.modules and identity not in _own_files
    if may_be_shared and _hazards.any_descriptor({identity}, _is_locked):
        raise SharedFile(
            f"another connection of this process is using {path!r}, in a transaction or in WAL mode; "
            "close it first"
        )
    uri = f"file:{urllib.parse.quote(os.fsencode(os.path.realpath(path)))}?mode={mode}"
    _own_files.append(identity)
    try:
        with driver("sqlite").connect(uri, autocommit=True) as connection:
            fetch(connection, f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
            yield connection
    finally:
        _own_files.remove(identity)


def _is_locked(descriptor: int) -> bool:
    """Unlike F_GETLK, this counts the locks of our own process."""
    answer = fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
    return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)
