"""Sample tables, and the comparison of a query's answer with DuckDB's."""

import datetime
import functools
import math
import random
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa

import nock

WORDS = ["", "a", "b", "ab", "Ab", "abc", "a%c", "b_c", " pad ", "éa", "x,y,z", "a longer piece of text"]

# Floats are quarters, so that their sums are exact in any order.
_COLUMNS = {
    "k": ("int", pa.int32(), lambda r: r.randrange(4)),
    "n": ("int", pa.int64(), lambda r: r.randrange(-6, 12)),
    "f": ("float", pa.float64(), lambda r: r.randrange(-12, 30) / 4),
    "d": ("decimal", pa.decimal128(8, 2), lambda r: Decimal(r.randrange(-60, 200) * 5).scaleb(-2)),
    "s": ("text", pa.string(), lambda r: r.choice(WORDS)),
    "dt": (
        "date",
        pa.date32(),
        lambda r: datetime.date(2019, 12, 29) + datetime.timedelta(r.choice([0, 1, 2, 3, 33, 62, 63, 400])),
    ),
    "ts": (
        "time",
        pa.timestamp("us"),
        lambda r: (
            datetime.datetime(2020, 1, 30)
            + datetime.timedelta(r.randrange(4) * 15, r.randrange(6) * 9001, r.choice([0, 0, 250000]))
        ),
    ),
    "p": ("bool", pa.bool_(), lambda r: r.random() < 0.6),
}
KINDS = {"id": "int"} | {name: kind for name, (kind, _, _) in _COLUMNS.items()}


def _table(rows, null_share):
    r = random.Random(rows)
    columns = {
        name: pa.array([None if r.random() < null_share else draw(r) for _ in range(rows)], arrow)
        for name, (_, arrow, draw) in _COLUMNS.items()
    }
    return pa.table({"id": pa.array(range(rows), pa.int64()), **columns})


TABLES = {"big": _table(40, 0.15), "mid": _table(11, 0.2), "few": _table(5, 0), "nil": _table(0, 0)}


@functools.cache
def _duckdb():
    connection = duckdb.connect(config={"threads": 1, "memory_limit": "1GB", "temp_directory": ""})
    connection.execute("SET TimeZone = 'UTC'")
    for name, table in TABLES.items():
        connection.from_arrow(table).to_table(name)
    return connection


def expected_rows(query, params=None):
    try:
        table = _duckdb().sql(query, params=params).to_arrow_table()
    except duckdb.InternalException:
        _duckdb.cache_clear()  # the connection is spoilt
        raise
    return rows_of_table(table)


def rows_of_table(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def rows_of(frame):
    """With None for each missing value."""
    nock.collect(frame)
    nock.uninstall()
    return [
        tuple(None if pd.isna(value) else value for value in row) for row in frame.itertuples(False, None)
    ]


def _sort_key(row):
    """By rounded values first, so that the last bits of an inexact one decide only among ties."""
    exact = [(0, 0) if value is None else (1, value) for value in row]
    rounded = [
        (rank, float(f"{value:.7g}") if isinstance(value, float | Decimal) else value)
        for rank, value in exact
    ]
    return rounded, exact


def _is_same(ours, theirs):
    if isinstance(theirs, float) and math.isnan(theirs):
        return ours is None or math.isnan(ours)  # pandas has one missing float
    if ours is None or theirs is None:
        return ours is theirs
    if isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    return not isinstance(ours, float) and ours == theirs


def assert_same_rows(ours, theirs, is_ordered):
    if not is_ordered:
        ours, theirs = sorted(ours, key=_sort_key), sorted(theirs, key=_sort_key)
    for place, (our, their) in enumerate(zip(ours, theirs, strict=False)):
        assert len(our) == len(their) and all(map(_is_same, our, their)), f"row {place} is {our}, not {their}"
    assert len(ours) == len(theirs), f"there are {len(ours)} rows, not {len(theirs)}"


def check(query, params=None, is_ordered=False):
    """Returns the number of rows."""
    expected = expected_rows(query, params)
    assert_same_rows(rows_of(nock.sql(query, params=params, **TABLES)), expected, is_ordered)
    return len(expected)
