"""`read_sql` gives what pandas gives for the same kind of connection."""

import datetime
import decimal
import sqlite3
import sys

import adbc_driver_postgresql.dbapi as postgres
import adbc_driver_sqlite.dbapi as sqlite
import pandas as pd
import pytest
import sqlalchemy

import nock
from databases.support import assert_falls_back, assert_native, assert_same, engine_for, execute, falling_back
from differential.modes import on_engine

BACKENDS = [{}, {"dtype_backend": "numpy_nullable"}, {"dtype_backend": "pyarrow"}]


@pytest.fixture(scope="module", params=["psycopg", "psycopg2", "psycopg?client_encoding=latin1"])
def engine(server, request):
    """With another encoding than UTF-8, ADBC fetches the rows."""
    driver, mark, setting = request.param.partition("?")
    with engine_for(server.uri(driver) + mark + setting) as engine:
        yield engine


@pytest.fixture
def file(tmp_path):
    uri = f"sqlite:///{tmp_path}/a.db"
    rows = "(1, 1, 1.5, 'é', 1, NULL, 1), (2, NULL, NULL, NULL, 2.5, NULL, 'x'), "
    rows += "(3, 3, 3.0, 'it''s', 3, NULL, 2)"
    columns = "id INTEGER, gappy INTEGER, f REAL, s TEXT, widened INTEGER, blank TEXT, mixed INTEGER"
    execute(uri, f"CREATE TABLE t ({columns})", f"INSERT INTO t VALUES {rows}")
    return uri


@pytest.mark.parametrize("backend", BACKENDS, ids=str)
def test_queries_and_tables_through_an_engine(engine, backend):
    assert_native(lambda: pd.read_sql("SELECT * FROM things ORDER BY id DESC; -- x", engine, **backend))
    assert_native(lambda: pd.read_sql_table("things", engine, **backend))


def test_arguments_that_shape_the_frame(uri):
    query = "SELECT id, gappy, day::text, at, zoned, small FROM things"
    assert_native(lambda: pd.read_sql_query(query, uri, ["id", "at"], dtype={"gappy": "Int64"}))
    assert_native(lambda: pd.read_sql_query(query, uri, parse_dates={"day": "%Y-%m-%d", "small": "D"}))
    assert_native(lambda: pd.read_sql("things", uri, "id", columns=["s", "gappy"], parse_dates=["gappy"]))
    assert_native(lambda: pd.read_sql("SELECT id, s, id FROM things", uri))


def test_values_stay_values(engine):
    values = {
        "text": "it's; --",
        "odd": '"; DROP TABLE things; \\ $1 %s',
        "n": 7,
        "big": 2**40,
        "f": 0.1,
        "exact": decimal.Decimal("1.5"),
        "day": "1970-01-05",
        "at": datetime.datetime(2024, 4, 1, 3),
    }
    query = (
        "SELECT id, :odd || '%' AS odd, id * :f AS f, :big AS big FROM things "
        "WHERE s = :text OR (id > :n AND money > :exact AND day > :day AND at < :at)"
    )
    assert_native(lambda: pd.read_sql(sqlalchemy.text(query), engine, params=values))
    assert_native(
        lambda: pd.read_sql("SELECT id FROM things WHERE s LIKE 'a%%' AND id > %s", engine, params=(9,))
    )


def test_a_uri_and_a_connection(uri, engine):
    assert_native(lambda: pd.read_sql("things", uri))
    with engine.connect() as connection:
        with on_engine():
            assert len(pd.read_sql("SELECT id FROM things", connection)) == 400
        connection.exec_driver_sql("DELETE FROM things WHERE id > 3")
        assert_falls_back(lambda: pd.read_sql("SELECT id FROM things", connection), "in a transaction")


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT ARRAY[id] AS list FROM things", "Python objects"),
        ("SELECT id FROM things WHERE id < 0", "short"),
        ("SELECT id FROM things FOR UPDATE", "locks rows"),
        ("SELECT ';' AS a; SELECT id FROM things", "single query"),
        ("SELECT current_setting('search_path') FROM things", "current_setting"),
        (
            "SELECT date '9999-12-31' + 0 AS day, timestamp '0001-01-01' AS at FROM things",
            "outside the years",
        ),
    ],
)
def test_what_only_pandas_reads_exactly(engine, query, reason):
    assert_falls_back(lambda: pd.read_sql_query(query, engine), reason)


def test_a_session_of_its_own_is_respected(server):
    query = "SELECT zoned, zoned::text AS spelled FROM things"
    in_paris = {"connect_args": {"options": "-c timezone=Europe/Paris"}}
    with engine_for(server.uri("psycopg"), **in_paris) as engine:
        assert_native(lambda: pd.read_sql(query, engine))
        with engine.begin() as connection:
            connection.exec_driver_sql("SET timezone = 'Asia/Tokyo'")
        assert_native(lambda: pd.read_sql(query, engine))
        with engine.begin() as connection:
            connection.exec_driver_sql("SET client_encoding = latin1")
        assert_falls_back(lambda: pd.read_sql(query, engine), "settings")
    with engine_for(server.uri("psycopg2"), **in_paris) as engine:
        assert_falls_back(lambda: pd.read_sql(query, engine), "time zone")
        sqlalchemy.event.listen(engine, "before_cursor_execute", lambda *_: None)
        assert_falls_back(lambda: pd.read_sql(query, engine), "listeners")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT nextval('runs') AS run",
        "SELECT * FROM counting",
        "WITH made AS (INSERT INTO marks DEFAULT VALUES RETURNING run) SELECT run FROM made",
        "INSERT INTO marks DEFAULT VALUES RETURNING run",
    ],
)
def test_a_statement_with_effects_runs_once(uri, engine, query):
    execute(
        uri,
        "DROP SEQUENCE IF EXISTS runs CASCADE; DROP TABLE IF EXISTS marks; CREATE SEQUENCE runs",
        "CREATE VIEW counting AS SELECT nextval('runs') AS run",
        "CREATE TABLE marks (run int8 DEFAULT nextval('runs'))",
    )
    with falling_back(""):
        assert pd.read_sql(query, engine).run.tolist() == [1]
    with postgres.connect(uri) as connection, falling_back("names repeat"):
        assert pd.read_sql("SELECT nextval('runs') AS a, 0 AS a", connection).values.tolist() == [[2, 0]]
    assert execute(uri, "SELECT last_value FROM runs") == [(2,)]


def test_mistakes_raise_what_pandas_raises(engine):
    for query in ("SELECT nothing_such FROM things", "SELECT 1 / (id - 300) FROM things"):
        with on_engine(on_fallback="allow"), pytest.raises(pd.errors.DatabaseError, match="Execution failed"):
            pd.read_sql(query, engine)
    with on_engine(on_fallback="allow"), pytest.raises(ValueError, match="not found"):
        pd.read_sql_table("absent", engine)
    assert_native(lambda: pd.read_sql("SELECT id FROM things", engine))


def test_short_results_are_left_to_pandas_uncounted(engine, file, sent):
    with on_engine(min_rows=100_000):
        assert len(pd.read_sql("SELECT id FROM things", engine)) == 400
        assert len(pd.read_sql("SELECT id FROM t", file)) == 3
    assert sent() == []


def test_only_some_connections_need_the_driver(engine, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    if engine.url.query:
        assert_falls_back(lambda: pd.read_sql("SELECT id FROM things", engine), "nock[databases]")
    else:
        assert_native(lambda: pd.read_sql("SELECT id FROM things", engine))


def test_several_batches_with_the_ends_of_each_type(engine):
    ends = """
        (-32768, -2147483648, -9223372036854775808, '-0', '-Infinity', '1000-01-02', '1000-01-03', ''),
        (32767, 2147483647, 9223372036854775807, '5e-324', 'NaN', '9999-12-31', '9999-12-30', repeat('é', 9)),
        (NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL)
    """
    listed = "a::int2, b::int4, c::int8, d::float8, e::numeric, f::date, g::timestamp, h, a > 0 AS i"
    rows = f"(VALUES {ends}) AS ends(a, b, c, d, e, f, g, h), generate_series(1, 6001) AS n"
    assert_native(lambda: pd.read_sql(f"SELECT {listed} FROM {rows}", engine))


@pytest.mark.parametrize("value", ["date 'infinity'", "timestamp 'infinity'", "timestamptz '-infinity'"])
def test_infinite_times_do_not_wrap_round(server, value):
    with engine_for(server.uri("psycopg2")) as engine:
        assert_falls_back(lambda: pd.read_sql(f"SELECT {value} AS at FROM things", engine), "infinite")


@pytest.mark.parametrize("backend", BACKENDS[1:], ids=str)
def test_a_decimal_nan_is_not_a_null(uri, backend):
    assert_falls_back(lambda: pd.read_sql("SELECT 'NaN'::numeric AS n FROM things", uri, **backend), "NaN")


def test_a_column_of_nulls_as_dates(uri):
    arguments = {"parse_dates": ["no_int"], "dtype_backend": "pyarrow"}
    with postgres.connect(uri) as connection:
        assert_falls_back(lambda: pd.read_sql("SELECT no_int FROM things", connection, **arguments), "unit")


def test_the_reads_of_one_transaction_see_one_state(uri):
    execute(uri, "CREATE TABLE growing AS SELECT id FROM things")
    with engine_for(uri, isolation_level="REPEATABLE READ") as engine, engine.connect() as connection:
        with falling_back("snapshot"):
            first = pd.read_sql("SELECT id FROM growing", connection)
        execute(uri, "INSERT INTO growing VALUES (0)")
        assert_same(pd.read_sql("SELECT id FROM growing", connection), first)


@pytest.mark.parametrize("backend", BACKENDS, ids=str)
def test_an_adbc_connection(uri, file, backend):
    query = "SELECT *, ARRAY[gappy] AS list, at::time AS clock, s::bytea AS bytes FROM things"
    with postgres.connect(uri) as connection:
        assert_native(lambda: pd.read_sql(query, connection, **backend))
        assert_native(lambda: pd.read_sql_table("things", connection, None, "id", columns=["s"], **backend))
    with sqlite.connect(file.removeprefix("sqlite:///")) as connection:
        assert_native(lambda: pd.read_sql("t", connection, **backend))


@pytest.mark.parametrize("backend", BACKENDS, ids=str)
def test_sqlite_through_a_uri_or_an_engine(file, backend):
    columns = ["id", "gappy", "f", "s", "blank", "widened"]
    query = f"SELECT {', '.join(columns).upper()} FROM t WHERE s IS NOT ?"
    assert_native(lambda: pd.read_sql(query, file, params=("'; --",), **backend))
    with engine_for(file) as engine:
        assert_native(lambda: pd.read_sql_table("t", engine, columns=columns[:-1], **backend))


def test_sqlites_loose_types_and_its_locks(file):
    assert_falls_back(lambda: pd.read_sql("SELECT * FROM t", file), "mixes numbers and text")
    assert_falls_back(lambda: pd.read_sql("SELECT sum(f) FROM t", file), "computes")
    other = sqlite3.connect(file.removeprefix("sqlite:///"))
    assert_falls_back(lambda: pd.read_sql("SELECT id FROM t", other), "not a URI")
    other.execute("INSERT INTO t (id) VALUES (4)")
    assert_falls_back(lambda: pd.read_sql("SELECT id FROM t", file), "another connection")
    other.close()


def test_the_rows_are_read_at_once_and_stay_with_the_engine(uri):
    execute(uri, "CREATE TABLE fleeting AS SELECT id, small FROM things")
    expected = pd.read_sql("fleeting", uri).groupby("small").sum()
    with on_engine():
        frame = pd.read_sql("fleeting", uri)
        execute(uri, "DROP TABLE fleeting")
        assert "scan memory" in nock.explain(frame)
        assert_same(nock.collect(frame.groupby("small").sum()), expected)
