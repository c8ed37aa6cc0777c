"""`nock.sql` and `nock.SQLContext`: what goes in, what comes out, and that it is all one plan."""

import datetime
import re
import runpy
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nock
from bench.segments import in_pandas
from differential.modes import on_engine, settings
from sql.oracle import TABLES, rows_of

ROOT = Path(__file__).parents[2]


def test_pandas_then_sql_then_pandas_is_one_plan(tmp_path):
    pq.write_table(TABLES["big"], tmp_path / "big.parquet")
    with on_engine():
        queries = nock.stats().queries
        rows = pd.read_parquet(tmp_path / "big.parquet")
        rows["twice"] = rows.f * 2
        totals = nock.sql("SELECT s, sum(twice) AS total, max(dt) AS latest FROM rows GROUP BY s", rows=rows)
        wanted = totals[totals.s == "ab"].total.reset_index(drop=True)
        assert re.search(r"scan \S*big.parquet \[f(, s)?\] where .*s == 'ab'", nock.explain(wanted))
        assert nock.stats().queries == queries
        total = wanted.sum()
    plain = TABLES["big"].to_pandas()
    assert total == 2 * plain.f[plain.s == "ab"].sum()


def test_every_kind_of_table(tmp_path):
    table = pa.table({"x": [1, 2, 4]})
    for name in ("a", "b"):
        pq.write_table(table, tmp_path / f"{name}.parquet")
    (tmp_path / "it's.csv").write_text("x;y\n1;a\n2;b\n4;c\n")
    once = [
        table,
        table.to_batches()[0],
        table.to_reader(),
        table.to_pandas(),
        table.to_pandas().x,
        tmp_path / "a.parquet",
        str(tmp_path / "it's.csv"),
    ]
    twice = [
        nock.dataset(tmp_path / "*.parquet"),
        str(tmp_path / "*.parquet"),
        sorted(tmp_path.glob("*.parquet")),
    ]
    assert [rows_of(nock.sql("SELECT sum(x) FROM t", t=one)) for one in once + twice] == [[(7,)]] * 7 + [
        [(14,)]
    ] * 3
    joined = (
        f"SELECT max(y) FROM '{tmp_path}/a.parquet' JOIN '{tmp_path}/it''s.csv' c ON a.x = c.x, "
        "read_csv(?, sep = ';', header = false) h"
    )
    assert rows_of(nock.sql(joined, params=[tmp_path / "it's.csv"])) == [("c",)]
    with pytest.raises(TypeError, match="must be a DataFrame, Arrow data or a path, not a dict"):
        nock.sql("TABLE t", t={})
    with pytest.raises(FileNotFoundError):
        nock.sql(f"SELECT * FROM '{tmp_path}/none.parquet'")


def test_whatever_pandas_calls_missing_is_null():
    frame = pd.DataFrame(
        {
            "float": [1.5, np.nan],
            "masked": pd.array([1, None]),
            "text": ["a", None],
            "object": pd.Series([datetime.date(2020, 1, 2), None], dtype=object),
            "category": pd.Categorical(["b", None]),
            "numbered": pd.Categorical([7, None]),
            "time": pd.to_datetime(["2020-01-02", None]),
        }
    )
    counts = ", ".join(f'count("{name}")' for name in frame)
    assert rows_of(nock.sql(f"SELECT {counts}, min(category), sum(numbered) FROM t", t=frame)) == [
        (1,) * 7 + ("b", 7)
    ]


def test_a_column_that_sql_cannot_read_matters_only_if_it_is_used():
    frame = pd.DataFrame({"x": [1, 2], "mixed": [1, "a"]})
    assert rows_of(nock.sql("SELECT x FROM (SELECT * FROM t)", t=frame)) == [(1,), (2,)]
    with pytest.raises(TypeError, match="SQL cannot read the column 'mixed'"):
        nock.collect(nock.sql("SELECT * FROM t", t=frame))


def test_names():
    long = "a_name_that_is_longer_than_what_postgresql_would_keep_of_it_" * 2
    frame = pd.DataFrame(
        {"Name": [1], "name": [2], "Price": [3], 0: [4], long: [5]}, pd.Index(["k"], name="key")
    )
    result = nock.sql(
        f'SELECT key, Name, name, price, "0", {long} AS Year, {long}, price  +  1, 1 Total FROM t', t=frame
    )
    assert list(result.columns) == ["key", "Name", "name", "Price", "0", "Year", long, "price  +  1", "Total"]
    assert rows_of(result) == [("k", 1, 2, 3, 4, 5, 5, 4, 1)]


def test_dtypes_follow_from_the_query():
    query = "SELECT id, n, f, d, s, dt, ts, p, id > 1, ts - dt FROM mid"
    assert [str(dtype) for dtype in nock.sql(query, **TABLES).dtypes] == [
        *("int64", "Int64", "float64", "object", "str", "object"),
        *("datetime64[us]", "boolean", "bool", "timedelta64[us]"),
    ]


def test_parameters_stay_values():
    values = [
        1,
        2**70,
        0.5,
        Decimal("1.10"),
        "'; --",
        b"\0",
        True,
        None,
        datetime.date(2020, 1, 2),
        pd.Timestamp("2020-01-02 00:00:00.000000001"),
        pd.Timedelta(days=1),
        np.int16(3),
    ]
    assert rows_of(nock.sql(f"SELECT {', '.join('?' * len(values))}", params=values)) == [tuple(values)]
    assert rows_of(nock.sql("SELECT 'ab' SIMILAR TO ?", params=["a_"])) == [(True,)]
    assert rows_of(nock.sql("SELECT $2-$1, $1", params=[1, 5])) == [(4, 1)]
    named = "SELECT id FROM few WHERE id>=$low AND dt > :since ORDER BY id LIMIT $low"
    assert rows_of(nock.sql(named, params={"low": 1, "since": "1999-01-01"}, **TABLES)) == [(1,)]
    with pytest.raises(nock.SQLError, match="values for 2 parameters, but the SQL has 1"):
        nock.sql("SELECT ?", params=[1, 2])
    with pytest.raises(TypeError, match="no type for the parameter"):
        nock.sql("SELECT ?", params=[[1]])


def test_a_parameter_can_be_a_path_or_an_amount_of_time(tmp_path):
    path = tmp_path / "a'); -- ?$1.csv"
    query = "SELECT DATE '2020-01-31' + INTERVAL $months MONTH - INTERVAL :days DAY AS day"
    nock.sql(f"COPY ({query}) TO $path", params={"months": 1, "days": 2, "path": path})
    assert rows_of(nock.sql("SELECT * FROM ? t", params=[path])) == [(datetime.datetime(2020, 2, 27),)]
    with pytest.raises(nock.SQLError, match="path of COPY must be a text"):
        nock.sql("COPY few TO ?", params=[1], **TABLES)


def test_a_context_keeps_its_tables():
    context = nock.SQLContext({"few": TABLES["few"].to_reader()})
    context.register("low", context.sql("SELECT id FROM few WHERE id < 2"))
    assert context.tables == ["few", "low"]
    assert rows_of(context.sql("SELECT count(*) FROM few, low, more", more=TABLES["mid"])) == [(5 * 2 * 11,)]
    context.unregister("low")
    with pytest.raises(nock.SQLError, match='no table named "low"'):
        context.sql("TABLE low")


def test_a_result_is_of_its_inputs_as_they_were(tmp_path):
    frame, path = pd.DataFrame({"x": [1, 2]}), tmp_path / "t.parquet"
    frame.to_parquet(path)
    result = nock.sql(f"SELECT sum(t.x + f.x) FROM '{path}' JOIN f USING (x)", f=frame)
    frame.loc[0, "x"] = 9
    path.write_bytes(b"gone")
    assert rows_of(result) == [(6,)]


def test_copy_writes_by_the_suffix_and_the_options(tmp_path):
    assert rows_of(nock.sql(f"COPY few TO '{tmp_path}/few.parquet'", **TABLES)) == [(5,)]
    assert pq.read_table(tmp_path / "few.parquet").to_pylist() == TABLES["few"].to_pylist()
    earlier = nock.sql(f"SELECT count(*) FROM '{tmp_path}/few.parquet'")
    nock.sql(f"COPY (SELECT id FROM '{tmp_path}/few.parquet' LIMIT 2) TO '{tmp_path}/few.parquet'")
    nock.sql(
        f"COPY (SELECT *, 'x' FROM '{tmp_path}/few.parquet') TO '{tmp_path}/out' (FORMAT csv, "
        "HEADER false, DELIMITER '|')"
    )
    assert (tmp_path / "out").read_text() == "0|x\n1|x\n"
    assert rows_of(earlier) == [(5,)]
    with pytest.raises(nock.SQLError, match="colour"):
        nock.sql(f"COPY few TO '{tmp_path}/bad.csv' (colour red)", **TABLES)
    with pytest.raises(ZeroDivisionError):
        nock.sql(f"COPY (SELECT 1 // id FROM few) TO '{tmp_path}/out' (FORMAT csv)", **TABLES)
    assert (tmp_path / "out").read_text() == "0|x\n1|x\n" and not (tmp_path / "bad.csv").exists()


def test_registered_functions_are_called_by_name():
    half = nock.register_function(lambda x: x / 2, arguments=[float], returns=float, name="Half")
    span = nock.register_aggregate(lambda x: x.max() - x.min(), arguments=[int], returns=int, name="span")
    try:
        query = "SELECT span(id) FILTER (WHERE id > 0), max(HALF(id)), span(count(*)) OVER () FROM few"
        assert rows_of(nock.sql(query, **TABLES)) == [(3, 2.0, 0)]
        with pytest.raises(nock.SQLError, match="half needs double, not text"):
            nock.sql("SELECT half(s) FROM few", **TABLES)
    finally:
        half.unregister()
        span.unregister()


def test_every_function_is_in_the_manual_and_in_a_test():
    tables = "".join(path.read_text() for path in (ROOT / "src" / "sql" / "functions").glob("*.c"))
    names = " ".join(re.findall(r'^    \{"([a-z0-9_ ]+)", "[^"]*", \w', tables, re.MULTILINE)).split()
    manual = (ROOT / "docs" / "sql.md").read_text()
    assert len(names) > 150 and [name for name in names if f"`{name}`" not in manual] == []
    tested = set(re.findall(r"\w+", "".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))))
    assert set(names) - tested == set()


def test_explain_shows_that_a_subquery_became_a_join():
    query = "SELECT id FROM mid WHERE EXISTS (SELECT 1 FROM big WHERE big.n = mid.n)"
    assert "semi join on n = n" in "\n".join(nock.sql(f"EXPLAIN {query}", **TABLES).plan)
    assert "rows=10 time=" in "\n".join(nock.sql(f"EXPLAIN ANALYZE {query}", **TABLES).plan)


@pytest.mark.parametrize(
    ("dialect", "query", "rows"),
    [
        (
            "snowflake",
            "SELECT IFF(id > 0, 'a', 'b'), TO_CHAR(DATEADD(month, -id, '2020-03-31'::date), "
            "'YYYY-MM-DD') FROM few QUALIFY ROW_NUMBER() OVER (ORDER BY id) = 2",
            [("a", "2020-02-29")],
        ),
        ("snowflake", "SELECT TOP 1 NULLIF(id, 0) AS x FROM few ORDER BY x DESC", [(None,)]),
        (
            "bigquery",
            "SELECT SAFE_DIVIDE(1, id), SAFE_CAST('x' AS INT64), PARSE_DATE('%d.%m.%Y', "
            "'02.01.2020') FROM `few` WHERE id = 0",
            [(None, None, datetime.date(2020, 1, 2))],
        ),
        ("postgres", "SELECT 7 / 2, 7 / 2.0, 'a_' LIKE 'a\\_', 'ab' NOT LIKE 'a\\_'", [(3, 3.5, True, True)]),
        (
            "postgres",
            "SELECT round(1.23456::numeric, 4), extract(second FROM TIMESTAMP '2020-01-01 00:00:01.5'), "
            "to_char(DATE '2020-01-01', 'YYYY') LIKE '20%'",
            [(Decimal("1.2346"), Decimal("1.5"), True)],
        ),
        ("bigquery", "SELECT REGEXP_EXTRACT('a@b', r'@(.)'), REGEXP_EXTRACT('a', r'x')", [("b", None)]),
        ("tsql", "SELECT CAST(1.9 AS INT), CAST('12' AS INT), CAST(1.6 AS DECIMAL)", [(1, 12, Decimal(2))]),
        ("duckdb", "SELECT whole_part(-1.9), CAST(1.9 AS INT)", [(Decimal(-1), 2)]),
        ("mysql", 'SELECT 1 / 0, `id`, "text" FROM few ORDER BY id LIMIT 1, 1', [(None, 1, "text")]),
    ],
)
def test_a_dialect_keeps_its_meaning(dialect, query, rows):
    assert rows_of(nock.SQLContext(TABLES, dialect=dialect).sql(query)) == rows


def test_mistakes_in_a_dialect():
    with pytest.raises(nock.SQLError, match="line 1"):
        nock.sql("SELECT (1", dialect="snowflake")
    with pytest.raises(nock.SQLError, match='did you mean "id"'):
        nock.sql("SELECT idd FROM few", dialect="snowflake", **TABLES)
    with pytest.raises(ValueError, match="snowflak"):
        nock.sql("SELECT 1", dialect="snowflak")


def test_importing_nock_loads_none_of_it():
    code = "import sys, nock; assert not {'sqlglot', 'nock._sql.statements'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(nock.__file__).parents[1])


def test_the_example_feeds_k_means():
    example = runpy.run_path(str(ROOT / "examples" / "customer_segments.py"))
    tables = example["invent_tables"](12_000)
    connection = duckdb.connect(config={"threads": 1})
    for name, table in tables.items():
        connection.register(name, table)
    expected = connection.sql(example["QUERY"]).to_arrow_table()
    found = example["segments"](tables)
    assert pa.table(found.drop(columns="segment").reset_index()).to_pydict() == expected.to_pydict()
    spelled = in_pandas(**tables, classes=example["CLASSES"])
    assert spelled.to_dict("list") == expected.to_pydict()
    tastes = pd.crosstab(found.index.to_numpy() % example["TASTES"], found.segment.to_numpy())
    assert tastes.max().sum() > 0.95 * len(found) > 150


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "sql.md").read_text(), re.DOTALL)
    with settings(on_fallback="raise"):
        exec("\n".join(blocks), {})
    assert blocks
