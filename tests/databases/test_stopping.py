"""A server that stops in the middle of a read or a write gives a clear error, and no part of a result.

Each statement sends or takes many rows and then waits for a lock, which is when the server is stopped.
"""

import contextlib
import functools
import signal
import threading
import time

import adbc_driver_manager
import adbc_driver_postgresql.dbapi as postgres
import numpy as np
import pandas as pd
import psycopg
import pytest

import nock
from databases.support import execute
from differential.modes import on_engine

# Declared immutable, so that nock takes the query over.
SETTING = """
    CREATE FUNCTION stalls(n int8) RETURNS int8 IMMUTABLE LANGUAGE sql AS
        'SELECT n FROM pg_advisory_xact_lock_shared(1)';
    CREATE VIEW stalling AS SELECT CASE WHEN n < 20000 THEN n ELSE stalls(n) END AS n
        FROM generate_series(1, 30000::int8) n;
    CREATE TABLE stalled (n int8 CHECK (n < 20000 OR stalls(n) > 0));
    INSERT INTO stalled VALUES (-1)
"""
GONE = r"closed the connection|terminating connection|connection (to server )?(was )?lost|no connection"


@pytest.fixture(scope="module", autouse=True)
def setting(server):
    execute(server.uri(), SETTING)


@contextlib.contextmanager
def when_stalled(server, act):
    def act_when_stalled():
        while not is_over.is_set():
            if holder.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone()[0]:
                return act()
            time.sleep(0.02)

    is_over = threading.Event()
    with contextlib.closing(psycopg.connect(server.uri(), autocommit=True)) as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        thread = threading.Thread(target=act_when_stalled)
        thread.start()
        try:
            with on_engine():
                yield
        finally:
            is_over.set()
            thread.join()


@contextlib.contextmanager
def stopping(server):
    try:
        with when_stalled(server, server.stop):
            yield
    finally:
        server.stop()
        server.start()


@pytest.mark.parametrize("settings", ["", "?client_encoding=latin1"], ids=["libpq", "ADBC"])
def test_while_reading_through_a_uri(server, settings):
    with stopping(server), pytest.raises(pd.errors.DatabaseError, match=GONE) as raised:
        pd.read_sql("SELECT * FROM stalling", server.uri() + settings)
    assert "made-up" not in str(raised.value)


def test_while_reading_through_a_connection(server):
    with (
        postgres.connect(server.uri()) as connection,
        stopping(server),
        pytest.raises(adbc_driver_manager.Error, match=GONE),
    ):
        pd.read_sql_query("SELECT * FROM stalling", connection)


def test_while_an_open_table_is_copied_to_a_file(server, tmp_path):
    with stopping(server):
        table = nock.open(server.uri(), table="stalling")
        with pytest.raises(pd.errors.DatabaseError, match=f"(?s)Failed to read PostgreSQL table.*({GONE})"):
            table.astype("float64").to_parquet(tmp_path / "copy.parquet")
    assert list(tmp_path.iterdir()) == []


def test_while_writing(server):
    numbers = pd.DataFrame({"n": np.arange(30000)})
    with stopping(server), pytest.raises(pd.errors.DatabaseError, match=f"(?s)Failed to write.*({GONE})"):
        numbers.to_sql("stalled", server.uri(), if_exists="delete_rows", index=False)
    assert execute(server.uri(), "SELECT * FROM stalled") == [(-1,)]


@pytest.mark.parametrize(
    "work",
    [
        "pd.read_sql('SELECT * FROM stalling', uri)",
        "nock.open(uri, table='stalling').n.max()",
        "pd.DataFrame({'n': np.arange(30000)}).to_sql('stalled', uri, if_exists='delete_rows', index=False)",
    ],
)
def test_a_signal_ends_the_wait(server, work):
    class Interrupted(KeyboardInterrupt):
        pass

    def interrupt(*_):
        raise Interrupted

    previous = signal.signal(signal.SIGUSR1, interrupt)
    send = functools.partial(signal.raise_signal, signal.SIGUSR1)  # on the other thread
    try:
        with when_stalled(server, send), pytest.raises(Interrupted):
            eval(work, globals() | {"uri": server.uri()})
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert execute(server.uri(), "SELECT * FROM stalled") == [(-1,)]
