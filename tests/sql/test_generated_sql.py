"""Generated queries agree with DuckDB. `NOCK_GENERATED_QUERIES=10000` runs that many."""

import os
import re

import duckdb
import pyarrow.parquet as pq

import nock
from differential.modes import modes, settings
from sql.oracle import TABLES, assert_same_rows, check, expected_rows, rows_of_table
from sql.queries import generate

COUNT = int(os.environ.get("NOCK_GENERATED_QUERIES", 200))
FIRST = int(os.environ.get("NOCK_GENERATED_SEED", 0))

# It can mistype a constant NULL, or plan a query in a way that takes all the memory.
DUCKDB_FAILURES = (duckdb.InternalException, duckdb.BinderException, duckdb.OutOfMemoryException)

CONSTRUCTS = [
    *(f"{kind} JOIN" for kind in ("LEFT", "RIGHT", "FULL", "CROSS", "SEMI", "ANTI")),
    *(f"{operation}{all}" for operation in ("UNION", "INTERSECT", "EXCEPT") for all in (r" \(", " ALL")),
    *("NATURAL", "USING", "LATERAL", "VALUES", r"'\w+\.parquet'", "^WITH", r"\$1"),
    *("HAVING", "ROLLUP", "CUBE", "GROUPING SETS", r"\(DISTINCT", "FILTER", "DISTINCT ON", "SELECT DISTINCT"),
    *("NOT EXISTS", r"NOT IN \(SELECT", r"ANY \(", r"[<=>] ALL \(", r"\(SELECT count", "LIMIT 1"),
    *("ROWS BETWEEN", "RANGE BETWEEN", "GROUPS BETWEEN", "EXCLUDE", "IGNORE NULLS", "QUALIFY"),
    *("CASE", " LIKE", "ILIKE", "ESCAPE", "TRY_CAST", "AS DECIMAL", "INTERVAL", "date_trunc"),
]


def check_through_a_file(query, params, is_ordered):
    expected = expected_rows(query, params)
    assert len(nock.sql(f"EXPLAIN {query}", params=params, **TABLES))
    nock.sql(f"COPY ({query}) TO ${len(params) + 1}", params=[*params, "copy.parquet"], **TABLES)
    assert_same_rows(rows_of_table(pq.read_table("copy.parquet")), expected, is_ordered)
    return len(expected)


def test_generated_queries_agree_with_duckdb(record_property, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in TABLES.items():
        pq.write_table(table, f"{name}.parquet", row_group_size=7)
    all_modes = list(modes(3).values())
    counts, seed, unused = [], FIRST - 1, CONSTRUCTS
    while len(counts) < COUNT:
        seed += 1
        query, params, is_ordered = generate(seed)
        mode = all_modes[seed % len(all_modes)]
        try:
            with settings(**mode):
                counts.append((check if seed % 11 else check_through_a_file)(query, params, is_ordered))
            unused = [construct for construct in unused if not re.search(construct, query)]
        except DUCKDB_FAILURES:
            assert seed - FIRST - len(counts) < 5 + COUNT // 200, "DuckDB fails on too many of them"
        except Exception as error:
            error.add_note(f"seed {seed}, {mode}, parameters {params}:\n{query}")
            raise
    with_rows, skipped = COUNT - counts.count(0), seed + 1 - FIRST - COUNT
    record_property(
        "summary", f"{COUNT} queries agree with DuckDB, {with_rows} with rows; it failed on {skipped} more"
    )
    assert with_rows > 0.7 * COUNT or COUNT < 100
    assert not unused or (COUNT < 2000 and (FIRST, COUNT) != (0, 200))
