"""One state of a PostgreSQL database, in which any number of connections can read a table.

A connection that holds no lock on the table keeps the snapshot alive. Readers take it over for the length of
one query, so between queries nothing waits for nock.
"""

from __future__ import annotations

import contextlib
import os
import re
import threading
import weakref
from collections.abc import Callable, Iterator

from pandas.errors import DatabaseError

from nock._databases import drivers
from nock._databases.drivers import Connection

_BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# Without these, a scan may start in the middle of the table, or interleave its pages.
_SETTINGS = ("synchronize_seqscans = off", "max_parallel_workers_per_gather = 0", "extra_float_digits = 1")
_STORAGE = (
    "SELECT concat(t::oid, ' ', pg_catalog.pg_relation_filenode(t)) FROM pg_catalog.to_regclass($1) AS t"
)
_inherited: list[Connection] = []  # from before a fork: closing them would end the parent's sessions


class Snapshot:
    """`holder` is in the snapshot, for questions about the catalogue."""

    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self.holder = connect()
        self._idle: list[Connection] = []
        self._process = os.getpid()
        weakref.finalize(self, _close_all, self._process, [self.holder], self._idle)
        drivers.run(self.holder, _BEGIN)
        ((self._name,),) = drivers.rows_of(self.holder, "SELECT pg_catalog.pg_export_snapshot()")
        if not re.fullmatch("[0-9A-F-]+", self._name):
            raise DatabaseError("the server's name for a snapshot is unusual")
        self._source = self._storage = ""

    def follow(self, source: str) -> None:
        """No snapshot survives DROP or TRUNCATE, so readers check that this table is the one it was."""
        self._source, self._storage = source, drivers.rows_of(self.holder, _STORAGE, source)[0][0]

    def enter(self) -> Connection:
        if self._process != os.getpid():
            _inherited.extend(self._idle)
            self._idle, self._process = [], os.getpid()
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        try:
            drivers.run(connection, _BEGIN)
            with drivers.explained("the snapshot of when the table was opened has ended; open it again"):
                drivers.run(connection, f"SET TRANSACTION SNAPSHOT '{self._name}'")
            settings = (f"SET LOCAL {setting}" for setting in _SETTINGS)
            drivers.run(connection, *settings, f"SELECT FROM {self._source} LIMIT 0")
            if drivers.rows_of(connection, _STORAGE, self._source)[0][0] != self._storage:
                raise DatabaseError(f"{self._source} was replaced or truncated after it was opened")
        except BaseException:
            connection.close()
            raise
        return connection

    def leave(self, connection: Connection) -> None:
        """One is kept for the next query."""
        if not self._idle:
            with contextlib.suppress(DatabaseError), drivers.explained(""):
                drivers.run(connection, "ROLLBACK")
                self._idle.append(connection)
                return
        connection.close()


def _close_all(process: int, *lists: list[Connection]) -> None:
    for connection in (connection for each in lists for connection in each):
        if process == os.getpid():
            connection.close()
        else:
            _inherited.append(connection)


class Readers:
    """The connections of one query. A context manager."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._free: list[Connection] = []
        self._busy: list[Connection] = []
        self._lock = threading.Lock()
        self._is_cancelled = False

    def __enter__(self) -> Readers:
        return self

    def __exit__(self, *_: object) -> None:
        while self._free:
            self._snapshot.leave(self._free.pop())

    @contextlib.contextmanager
    def one(self) -> Iterator[Connection]:
        """It is closed if the block does not reach its end, since it may be in the middle of an answer."""
        with self._lock:
            connection = self._free.pop() if self._free else None
        connection = connection or self._snapshot.enter()
        is_sound = False
        try:
            self._busy.append(connection)
            yield connection
            is_sound = True
        finally:
            with self._lock:
                self._busy.remove(connection)
                if is_sound and not self._is_cancelled:
                    self._free.append(connection)
                else:
                    connection.close()

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True  # which may strike a later statement
            for connection in self._busy:
                with contextlib.suppress(DatabaseError), drivers.explained(""):
                    connection.adbc_cancel()
