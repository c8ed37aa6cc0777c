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
# With those of its partitions that the snapshot knows of.
_STORAGE = """
    SELECT string_agg(concat(oid, ' ', pg_catalog.pg_relation_filenode(oid)), ', ' ORDER BY oid)
    FROM pg_catalog.pg_class WHERE oid = ANY(pg_catalog.to_regclass($1)::oid ||
        ARRAY(SELECT relid::oid FROM pg_catalog.pg_partition_tree(pg_catalog.to_regclass($1))))
"""
_inherited: list[Connection] = []  # from before a fork: closing them would end the parent's sessions


class Snapshot:
    """
    Attributes:
        holder: is in the snapshot, for questions about the catalogue.
        origin: the name under which it was first taken, here or by another rank.
    """

    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self.holder = connect()
        self._idle: list[Connection] = []
        self._process = os.getpid()
        self._holders = [self.holder]
        weakref.finalize(self, _close_all, self._process, self._holders, self._idle)
        drivers.run(self.holder, _BEGIN)
        self.origin = self._name = _exported(self.holder)
        self._source = self._storage = ""

    def adopt(self, origin: str) -> bool:
        """Moves to another process's snapshot, which it then keeps alive too; False on another server."""
        holder = self._connect()
        try:
            with drivers.explained(""):
                drivers.run(holder, _BEGIN, f"SET TRANSACTION SNAPSHOT '{origin}'")
                self._name = _exported(holder)
        except DatabaseError:
            holder.close()
            return False
        self.holder.close()
        self.origin = origin
        self.holder = self._holders[0] = holder
        return True

    def follow(self, source: str) -> None:
        """No snapshot survives DROP or TRUNCATE, so readers check that this table is the one it was."""
        drivers.run(self.holder, "SAVEPOINT unlocked")
        self._source, self._storage = source, drivers.rows_of(self.holder, _STORAGE, source)[0][0]
        drivers.run(self.holder, "ROLLBACK TO unlocked")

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
                raise DatabaseError(
                    f"{self._source} or a partition was replaced or truncated after it was opened"
                )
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


def _exported(connection: Connection) -> str:
    ((name,),) = drivers.rows_of(connection, "SELECT pg_catalog.pg_export_snapshot()")
    if not re.fullmatch("[0-9A-F-]+", name):
        raise DatabaseError("the server's name for a snapshot is unusual")
    return str(name)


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
