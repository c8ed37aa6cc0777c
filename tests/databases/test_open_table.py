"""`nock.open` of a database's table: the same answers as pandas on the whole table, from fewer bytes."""

import gc
import itertools
import sqlite3
import threading
import traceback

import adbc_driver_manager.dbapi as manager
import adbc_driver_postgresql.dbapi as postgres
import adbc_driver_sqlite.dbapi as sqlite
import pandas as pd
import pytest

import nock
from bench.postgres import PASSWORD
from databases.support import assert_same, engine_for, execute
from differential.modes import on_engine
from nock._databases import postgres_table

CONDITIONS = [
    *(f"t.{name} {sign} {value}" for (name, value), sign in itertools.product(
        [("f", 20.0), ("gappy", 2), ("s", "'a'")], ["==", "!=", "<", ">="])),
    "~(t.f > 20)", "t.f.isna()", "t.s.notna() & (t.id < 50.5)", "t.s.isin(['B', '', 'it\\'s; --'])",
    "(t.small == 1) | ~(t.f <= 9)", "t.id.between(390, 2**40)", "t.money == 0.2857", "t.r == 0.1",
]  # fmt: skip
OF_POSTGRES = [
    "t.even",
    "~t.even & (t.day < '1970-01-03')",
    "t['at'] != '2024-03-30 01:00:00.5'",
    "t.zoned > '2024-04-10'",
]
PROGRAMS = [
    "t",
    "t.head(3)",
    "t.iloc[150:260]",
    "t.tail(2)",
    "t[t.small == 2].head(40)",
    "t[t.small == 2].reset_index(drop=True).iloc[30:33]",
    "t[t.s.str.contains('a') & (t.id > 100)].head(5)",
    "t.groupby('s').id.sum().to_frame()",
    "t.merge(t[t.id < 9], on='id')",
    "pd.concat([t[['id']], t[['id']]]).sort_values('id', kind='stable')",
    "t[['id']].assign(n=len(t), total=t.id.cumsum())",
]


@pytest.fixture(autouse=True)
def short_ranges(monkeypatch):
    monkeypatch.setattr(postgres_table, "RANGE_PAGES", 2)


@pytest.fixture
def file(tmp_path):
    return f"sqlite:///{tmp_path}/a.db"


def assert_programs_agree(opened, whole, programs, **settings):
    for program in programs:
        expected = eval(program, {"t": whole, "pd": pd})
        with on_engine(**settings):
            actual = nock.collect(eval(program, {"t": opened.copy(), "pd": pd}))
        try:
            assert_same(actual, expected)
        except AssertionError as error:
            error.add_note(program)
            raise


def opened_and_whole(source, reference, name="things"):
    whole = pd.read_sql_table(name, reference).drop(columns=["no_int", "no_text"])
    with on_engine():
        return nock.open(source, table=name)[list(whole.columns)], whole


@pytest.mark.parametrize(
    "settings", [{"threads": 3}, {"threads": 1, "optimize": False, "batch_rows": 7}], ids=str
)
def test_programs_over_postgres(uri, settings):
    assert_programs_agree(*opened_and_whole(uri, uri), PROGRAMS, **settings)


@pytest.mark.parametrize("vendor", ["postgres", "sqlite"])
def test_filters_keep_pandas_meaning_and_only_their_rows_travel(uri, file, vendor):
    conditions, address = CONDITIONS + OF_POSTGRES, uri
    if vendor == "sqlite":
        conditions, address = CONDITIONS, file
        columns = (
            "id INTEGER, small, gappy INT, f REAL, r, money NUMERIC, s TEXT COLLATE NOCASE, no_int, no_text"
        )
        execute(file, f"CREATE TABLE things ({columns})")
        names = [column.split()[0] for column in columns.split(", ")]
        pd.read_sql_table("things", uri, columns=names).to_sql(
            "things", file, if_exists="append", index=False
        )
    opened, whole = opened_and_whole(address, address)
    assert_programs_agree(opened, whole, [f"t[{each}][['id']]" for each in conditions], threads=1)
    if vendor == "sqlite":
        assert_programs_agree(opened, whole, PROGRAMS)
    for condition in conditions:
        with on_engine(threads=1):
            picked = opened[eval(condition, {"t": opened})]
            before = nock.stats().bytes_read
            rows = len(picked)
            assert nock.stats().bytes_read - before <= 20 * rows + 40, condition


def test_columns_limits_and_indexes_reach_the_server(uri, sent):
    execute(
        uri,
        "CREATE TABLE keyed AS SELECT i AS id, md5(i::text) s, i unused FROM generate_series(1, 3000) i",
    )
    execute(uri, "CREATE INDEX ON keyed (id DESC); ANALYZE keyed")
    with on_engine():
        table = nock.open(uri, table="keyed")
        assert not any("ctid" in statement for statement in sent())
        nock.collect(table[["s"]].head(2))
        (query,) = (statement for statement in sent() if "ctid" in statement)
        assert query.endswith("LIMIT 2")
        assert "unused" not in query
        table = table[["id"]].astype("int64")
        assert table[table.id.isin([2999, 7])].reset_index(drop=True).id.tolist() == [7, 2999]
        (query,) = (statement for statement in sent() if "ctid" in statement)
        assert query.endswith("ORDER BY ctid")
        assert "2999" not in query


def test_every_query_sees_the_table_as_it_was_opened(uri):
    execute(uri, "CREATE TABLE moving AS SELECT id, small FROM things")
    with on_engine():
        table = nock.open(uri, table="moving")
        execute(uri, "UPDATE moving SET small = 0; DELETE FROM moving WHERE id > 5")
        assert (len(table), table.small.max()) == (400, 6)
        execute(uri, "SET lock_timeout = '60s'", "TRUNCATE moving")
        with pytest.raises(pd.errors.DatabaseError, match="truncated after it was opened"):
            table.id.sum()


def test_connections_end_with_the_last_frame(uri):
    with on_engine():
        table = nock.open(uri, table="things")
        holder = table._nock.rows.root.plan.dataset.owner._snapshot.holder
        assert table.id.sum() == 80200
        del table
        gc.collect()
        assert holder._closed


def test_views_other_types_and_other_ways_to_connect(server, uri):
    execute(
        uri,
        "CREATE VIEW odd AS SELECT id, to_json(s) AS doc, s::bytea AS bytes, at::time, "
        "CASE id WHEN 400 THEN 'infinity' ELSE day END AS day FROM things ORDER BY id DESC",
    )
    with postgres.connect(uri) as connection, engine_for(server.uri("psycopg2")) as engine, on_engine():
        for source in (connection, engine):
            view = nock.open(source, table="odd")
            assert view[view.id > 398].id.sum() == 799
            assert view[~(view.day > "1900-01-01")].id.max() == 400
            first = nock.collect(view.head(1)).values.tolist()
            assert str(first) == "[[400, '\"B\"', b'B', datetime.time(16, 3, 20), NaT]]"


def test_the_head_of_a_view_is_fetched_alone_and_stays_its_head(uri, sent):
    query = "SELECT gappy, f, s, zoned FROM things, generate_series(1, 4)"
    execute(uri, f"CREATE VIEW shuffled AS {query} ORDER BY random()")
    with on_engine():
        view = nock.open(uri, table="shuffled")
        head = nock.collect(view.head(700))
        assert all(" LIMIT " in statement for statement in sent() if '"gappy"' in statement)
        whole = nock.collect(view)
    assert_same(whole.head(700), head)
    ordered = [each.sort_values("zoned", ignore_index=True) for each in (whole, pd.read_sql(query, uri))]
    assert_same(*ordered)


def test_a_partitioned_table_has_an_order_and_is_not_read_whole(uri, sent):
    execute(
        uri,
        "CREATE TABLE parted (LIKE things) PARTITION BY RANGE (small)",
        "CREATE TABLE parted_high PARTITION OF parted FOR VALUES FROM (3) TO (9)",
        "CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (3)",
        "INSERT INTO parted TABLE things; CREATE INDEX ON parted (id DESC); ANALYZE parted",
    )
    opened, whole = opened_and_whole(uri, uri, "parted")
    execute(uri, "SET lock_timeout = '60s'", "CREATE TABLE parted_new PARTITION OF parted DEFAULT")
    assert_programs_agree(opened, whole, ["t[['s']].head(2)"])
    assert any(statement.endswith("LIMIT 2") for statement in sent())
    assert_programs_agree(opened, whole, [*PROGRAMS, "t[t.id.isin([3, 7, 8])].reset_index(drop=True)"])
    execute(uri, "SET lock_timeout = '60s'", "TRUNCATE parted_low")
    with on_engine(), pytest.raises(pd.errors.DatabaseError, match="truncated after it was opened"):
        opened.id.sum()


def test_sqlites_loose_columns_and_changes(file):
    execute(
        file,
        "CREATE TABLE t (key TEXT PRIMARY KEY, mixed INT, widened INT, day DATE, rowid BLOB) WITHOUT ROWID",
        "INSERT INTO t VALUES ('b', 1, 1, '2024-01-01', x'ff'), ('a', '', 2.5, '1999-12-31', NULL)",
    )
    path = file.removeprefix("sqlite:///")
    expected = pd.DataFrame(
        {
            "key": ["a", "b"],
            "mixed": ["", "1"],
            "widened": [2.5, 1],
            "day": ["1999-12-31", "2024-01-01"],
            "rowid": [None, b"\xff"],
        }
    )
    with sqlite.connect(path) as connection, on_engine():
        assert_same(nock.collect(nock.open(connection, table="T")), expected)
    with on_engine():
        table = nock.open(path)
        assert table[table.day < "2024"].key.tolist() == ["a"]
        other = sqlite3.connect(path)
        other.execute("INSERT INTO t (key, rowid) VALUES ('c', zeroblob(9000))")
        with pytest.raises(pd.errors.DatabaseError, match="another connection"):
            nock.open(path)
        other.commit()
        other.close()
        with pytest.raises(pd.errors.DatabaseError, match="has changed since"):
            table.widened.sum()


class Partitioned(manager.Connection):
    """SQLite in the role of a warehouse, whose driver cuts each result into three."""

    def __init__(self, path):
        super().__init__(
            *(database := sqlite.adbc_driver_sqlite.connect(path), manager._lib.AdbcConnection(database))
        )
        self.path, self.queries, self.threads = path, [], set()

    def adbc_get_info(self):
        return {"vendor_name": "Warehouse"}

    def adbc_clone(self):
        clone = Partitioned(self.path)
        clone.threads = self.threads
        return clone

    def cursor(self):
        cursor = super().cursor()

        def execute_partitions(sql):
            self.queries.append(sql)
            return [f"SELECT * FROM ({sql}) LIMIT 2 OFFSET {start}".encode() for start in (0, 2, 4)], None

        def read_partition(partition):
            self.threads.add(threading.current_thread())
            cursor.execute(partition.decode())

        cursor.adbc_execute_partitions, cursor.adbc_read_partition = execute_partitions, read_partition
        return cursor


def test_threads_share_the_partitions_of_one_query(file):
    execute(
        file,
        "CREATE TABLE t (n INTEGER, m INTEGER)",
        "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0)",
    )
    with Partitioned(file.removeprefix("sqlite:///")) as connection, on_engine(threads=3):
        table = nock.open(connection, table="t")
        assert nock.sql("SELECT sum(n) AS total FROM t", t=table).total.tolist() == [15]
        assert connection.queries[-1] == 'SELECT "n" FROM "t"'
        assert threading.current_thread() not in connection.threads
        for condition, total in {
            "t.n > 3": 9,
            "~(t.n.isin([1, 2]) | (t.n == 5))": 7,
            "t.n.notna()": 15,
        }.items():
            picked = table[eval(condition, {"t": table})]
            assert nock.sql("SELECT sum(n) AS total FROM t", t=picked).total.tolist() == [total]
            assert " WHERE " in connection.queries[-1]
        assert table[table.n > 1].n.to_dict() == {1: 2, 2: 3, 3: 4, 4: 5}


def test_mistakes_name_their_cause_and_no_password(server, uri, file, tmp_path):
    def failure(source, **arguments):
        with pytest.raises((ValueError, OSError)) as raised:
            nock.open(source, **arguments)
        error, told = raised.value, []
        while error is not None:
            told += traceback.format_exception_only(error)
            error = error.__cause__ or error.__context__
        assert "made-up" not in "".join(told)
        return str(raised.value)

    assert PASSWORD not in nock.explain(nock.open(uri, table="things"))
    assert "authentication failed" in failure(uri.replace(PASSWORD, "made-up-wrong"), table="things")
    assert "percent-encoded" in failure(uri.replace(PASSWORD, "made-up%zz"), table="things")
    assert "no table" in failure(uri, table="absent")
    assert "table=" in failure(uri)
    assert "only table and schema" in failure(uri, table="things", sep=";")
    assert "postgresql://" in failure(uri.replace("postgresql", "mysql"), table="things")
    assert "No such file" in failure(file, table="t")
    execute(file, "CREATE TABLE a (n)", "CREATE TABLE b (n)")
    assert "'a', 'b'" in failure(file)
