"""What each of two ranks checks, given a warehouse's port and log, PostgreSQL's URI and an HDF5 file."""

import contextlib
import json
import logging
import sys
import warnings
from pathlib import Path

import adbc_driver_flightsql.dbapi as flightsql
import pandas as pd
import pytest
import sqlalchemy

import nock
from databases.support import execute
from nock._databases import postgres_table
from nock._ranks import all_gather, on_first, rank

port, log, uri, hdf5 = sys.argv[1:]
warnings.simplefilter("error")
nock.install()
nock.options.threads = 2
nock.options.min_rows = 0
statements = []
handler = logging.Handler()
handler.emit = lambda record: statements.append(record.getMessage())
logging.getLogger("nock.sql").addHandler(handler)
logging.getLogger("nock.sql").setLevel(logging.DEBUG)


@contextlib.contextmanager
def served(queries, readers):
    on_first("a check", lambda: Path(log).write_text(""))
    yield
    events = on_first("a check", lambda: list(map(json.loads, Path(log).read_text().splitlines())))
    assert [event["query"] for event in events if "query" in event] == queries, events
    assert sorted((event["part"], int(event["reader"])) for event in events if "part" in event) == list(
        enumerate(readers)
    )


def check_partitions():
    settings = {"adbc.flight.sql.rpc.call_header.reader": str(rank())}
    with flightsql.connect(f"grpc://127.0.0.1:{port}", db_kwargs=settings, autocommit=True) as connection:
        sales = nock.open(connection, table="sales")
        with served(['SELECT "n" FROM "sales" WHERE "n" IS NULL LIMIT 1'], [0]):
            assert sales.n.dtype == "int64"
        with served(['SELECT "n" FROM "sales"'], [0, 0, 0, 1, 1]):
            assert sales.n.sum() == sum(range(5000))
        glanced = nock.open(connection, table="sales")
        with served(['SELECT "n", "store" FROM "sales" LIMIT 1000'], [0]):
            assert glanced.store.head(2).tolist() == ["s0", "s1"]
        with pytest.raises(pd.errors.DatabaseError, match=r"(?s)Failed to read.*the warehouse is stopping"):
            sales.store.nunique()
        with served(['SELECT "n", "store" FROM "sales"'], [0, 0, 0, 1, 1]):
            assert sales[sales.n % 1000 == 1].n.to_dict() == {n: n for n in range(1, 5000, 1000)}
            assert sales.iloc[2998:3002].n.to_dict() == {n: n for n in range(2998, 3002)}
            assert sales.groupby("store").size().tolist() == [1667, 1667, 1666]
        with served(["SELECT * FROM sales"], [0] * 5):
            assert pd.read_sql_query("SELECT * FROM sales", connection).n.tolist() == list(range(5000))


def check_postgres():
    postgres_table.RANGE_PAGES = 2
    table = nock.open(uri, table="numbers")
    on_first("a change", lambda: execute(uri, "DELETE FROM numbers WHERE n % 2 = 0"))
    assert table.n.dtype == "int64"
    statements.clear()
    assert table.n.sum() == sum(range(2000))
    ranges = [json.loads(said) for said in all_gather("a check", json.dumps(statements).encode())]
    first, second = ({sql for sql in sent if "ctid" in sql} for sent in ranges)
    assert (len(first), len(second), first & second) == (3, 2, set()), ranges
    assert table[table.n.isin([5, 1990])].n.to_dict() == {5: 5, 1990: 1990}
    assert table[table.n % 1000 == 998].n.to_dict() == {998: 998, 1998: 1998}
    assert table.iloc[1500:1502].n.to_dict() == {1500: 1500, 1501: 1501}
    assert table.n.tolist() == list(range(2000))


def check_one_statement():
    query = sqlalchemy.text("SELECT nextval('turns') AS turn, 'a'::bytea AS bytes")
    engine = sqlalchemy.create_engine(uri.replace("postgresql", "postgresql+psycopg2"))
    found = pd.read_sql(query, engine)
    assert (found.turn.tolist(), bytes(found.bytes[0])) == ([1], b"a")
    assert pd.read_sql("SELECT nextval('turns') AS turn", uri).turn.tolist() == [2]
    nock.options.min_rows = 100  # or the ranks would find that their frames differ
    assert pd.read_sql("SELECT %s AS own", uri, params=(rank(),)).own.tolist() == [rank()]
    with pytest.raises(pd.errors.DatabaseError, match="absent"):
        pd.read_sql_query("SELECT * FROM absent", engine)
    engine.dispose()


def check_hdf5():
    nock.options.min_rows = 0
    table = nock.open(hdf5)
    before = nock.stats().bytes_read
    assert table[table.n % 50 == 49].n.to_dict() == {49: 49, 99: 99}
    assert nock.stats().bytes_read - before == 50 * 8
    assert table.iloc[70:72].n.to_dict() == {70: 70, 71: 71}


check_partitions()
check_postgres()
check_one_statement()
check_hdf5()
