"""`to_sql` leaves the table that pandas would, whole or not at all."""

import contextlib
import datetime

import adbc_driver_postgresql.dbapi as postgres
import adbc_driver_sqlite.dbapi as sqlite
import numpy as np
import pandas as pd
import pytest
import sqlalchemy

import nock
from databases.support import ODD, assert_same, engine_for, execute, falling_back
from differential.modes import on_engine
from nock._databases.drivers import quoted


def sample():
    times = pd.to_datetime(["1969-12-31 23:59:59.9999999", None, "2024-03-31 01:30:00.0"])
    return pd.DataFrame(
        {
            ODD: [ODD, None, "é\\N\t"],
            "small": np.array([1, -2, 3], "int8"),
            "wide": np.array([1, 2, 2**32 - 1], "uint32"),
            "gappy": pd.array([1, None, 3], "Int64"),
            "f": [-0.0, np.nan, np.inf],
            "single": np.array([0.1, 2, np.nan], "float32"),
            "flag": [True, False, True],
            "objects": np.array(["a", None, "c"], object),
            "at": times,
            "zoned": times.tz_localize("Europe/Paris").as_unit("s"),
        },
        pd.Index([5, 3, 4], name="key"),
    )


def contents(uri, name):
    literal = "'" + name.replace("'", "''") + "'"
    definitions = f"SELECT sql FROM sqlite_master WHERE tbl_name = {literal}"
    if uri.startswith("postgres"):
        definitions = (
            f"SELECT column_name || data_type FROM information_schema.columns WHERE table_name = {literal} "
            f"UNION SELECT indexdef FROM pg_indexes WHERE tablename = {literal}"
        )
    return repr(execute(uri, f"SELECT * FROM {quoted(name)}")), sorted(execute(uri, definitions))


def assert_writes_alike(uri, write, name="written", ways=("fail", "replace", "delete_rows", "append")):
    found = []
    for mode in (False, True):
        execute(uri, f"DROP TABLE IF EXISTS {quoted(name)}")
        with on_engine() if mode else contextlib.nullcontext():
            answers = [write(name, how) for how in ways]
        found.append((answers, contents(uri, name)))
    assert found[1] == found[0]


@pytest.fixture
def file(tmp_path):
    return f"sqlite:///{tmp_path}/a.db"


@pytest.mark.filterwarnings("ignore:Discarding nonzero nanoseconds")
@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "sqlite"])
def test_through_an_engine(server, file, driver):
    uri = file if driver == "sqlite" else server.uri()
    frame = sample()
    if driver != "sqlite":
        frame["day"] = [datetime.date(1, 1, 1), None, datetime.date(2024, 2, 29)]
    with engine_for(file if driver == "sqlite" else server.uri(driver)) as engine:
        assert_writes_alike(uri, lambda name, how: frame.to_sql(name, engine, if_exists=how), ODD)
        long = pd.Series(np.arange(1203), name="n")
        assert_writes_alike(
            uri,
            lambda name, how: long.to_sql(name, engine, if_exists=how, chunksize=1100, index=False),
            ways=["fail"],
        )


def test_names_and_values_with_quotes_and_semicolons_come_back(uri, file):
    frame = pd.DataFrame({ODD: [ODD, "';", '";'], "n;": [1, 2, 3]})
    execute(uri, f"CREATE SCHEMA {quoted(ODD)}")
    for address, schema in ((uri, ODD), (file, None)):
        with on_engine():
            frame.to_sql(ODD, address, schema=schema, index=False)
            opened = nock.open(address, table=ODD, schema=schema)
            picked = nock.collect(opened[opened[ODD] == ODD])
            back = nock.collect(pd.read_sql_table(ODD, address, schema))
        assert_same(back, frame)
        assert_same(picked, frame[frame[ODD] == ODD])
    assert execute(uri, "SELECT count(*) FROM things") == [(400,)]


def test_through_an_adbc_connection(uri, file):
    frame = sample().drop(columns=["wide", "small"])
    with postgres.connect(uri) as connection:
        assert_writes_alike(uri, lambda name, how: frame.to_sql(name, connection, if_exists=how))
    with sqlite.connect(file.removeprefix("sqlite:///")) as connection:
        assert_writes_alike(
            file, lambda name, how: frame.to_sql(name, connection, if_exists=how, index=False)
        )


@pytest.mark.parametrize("kind", ["uri", "file", "connection", "committing", "file connection"])
def test_a_failure_leaves_the_table_as_it_was(uri, file, kind):
    address = file if "file" in kind else uri
    execute(address, "DROP TABLE IF EXISTS guarded", "CREATE TABLE guarded (n bigint CHECK (n < 70000))")
    execute(address, "INSERT INTO guarded VALUES (-1)")
    con = address
    if kind not in ("uri", "file"):
        module = sqlite if "file" in kind else postgres
        con = module.connect(address.removeprefix("sqlite:///"), autocommit=kind == "committing")
    numbers = pd.DataFrame({"n": np.arange(70001)})
    with on_engine():
        with pytest.raises(pd.errors.DatabaseError, match=r"(?i)check constraint"):
            numbers.to_sql("guarded", con, if_exists="delete_rows", index=False)
        failing = unconvertible()
        with pytest.raises(ValueError, match="non-finite"):
            failing.to_sql("guarded", con, if_exists="replace", index=False)
    if con is not address:
        con.commit()
        con.close()
    assert execute(address, "SELECT * FROM guarded") == [(-1,)]


def unconvertible():
    """Its error waits until it is computed, which a `with` block in this module would bring forward."""
    scope = {"pd": pd}
    exec("frame = pd.DataFrame({'n': [1.0, None]}).astype('int64')", scope)
    return scope["frame"]


def test_what_the_server_would_convert_is_left_to_pandas(uri):
    execute(uri, "CREATE TABLE narrow (n int2, exact numeric)")
    with on_engine():
        pd.DataFrame({"n": [1, 2]}).to_sql("narrow", uri, if_exists="append", index=False)
        with pytest.raises(pd.errors.DatabaseError, match="out of range"):
            pd.DataFrame({"n": [3, 2**20]}).to_sql("narrow", uri, if_exists="append", index=False)
    with falling_back("numeric"):
        pd.DataFrame({"exact": [0.5]}).to_sql("narrow", uri, if_exists="append", index=False)
    with on_engine(on_fallback="allow"), pytest.raises(ValueError, match="already exists"):
        pd.DataFrame({"n": [1]}).to_sql("narrow", uri)
    assert execute(uri, "SELECT * FROM narrow") == [(1, None), (2, None), (None, 0.5)]


def test_what_sqlite_would_convert_is_left_to_pandas(file):
    execute(file, "CREATE TABLE loose (words text, n real)")
    for column, value in {"words": 0.1 + 0.2, "n": "0.1"}.items():
        with falling_back("would convert"):
            pd.DataFrame({column: [value]}).to_sql("loose", file, if_exists="append", index=False)


def test_a_table_that_cannot_be_made_raises_what_pandas_raises(uri):
    with on_engine(on_fallback="allow"), pytest.raises(sqlalchemy.exc.ProgrammingError, match="absent"):
        pd.DataFrame({"n": [1]}).to_sql("t", uri, schema="absent")


def test_an_open_table_may_be_replaced_by_what_is_made_of_it(uri, file):
    for address in (uri, file):
        execute(address, "CREATE TABLE cycled (n bigint)", "INSERT INTO cycled VALUES (1), (2), (3)")
        with on_engine(min_rows=100):
            table = nock.open(address, table="cycled")
            table[table.n > 1].to_sql("cycled", address, if_exists="replace", index=False)
            again = nock.open(address, table="cycled")
            pd.DataFrame({"n": [9]}).to_sql("cycled", address, if_exists="replace", index=False)
            assert (table.n.tolist(), again.n.tolist()) == ([1, 2, 3], [2, 3])
