"""Times `read_sql` from a PostgreSQL of its own, under nock and under pandas: `python -m bench.databases`."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable

import adbc_driver_postgresql.dbapi as adbc
import pandas as pd

import nock
from bench import postgres

TARGET = 5
QUERY = "SELECT * FROM sales"
TABLE = """
    CREATE UNLOGGED TABLE sales AS SELECT i::int8 AS id, nullif(i % 1000, 0)::int4 AS store,
        (i % 99991) / 100.0::float8 AS amount, 'item-' || i % 50021 AS item,
        timestamp '2024-01-01' + i * interval '1 second' AS sold, i % 3 = 0 AS returned
    FROM generate_series(1, {rows}) AS i
"""


def timed(read: Callable[[], pd.DataFrame], with_nock: bool, runs: int) -> tuple[pd.DataFrame, float]:
    """The computed frame, and the least of the times."""
    times = []
    (nock.install if with_nock else nock.uninstall)()
    for _ in range(runs):
        start = time.perf_counter()
        frame = nock.collect(read())
        times.append(time.perf_counter() - start)
    nock.uninstall()
    return frame, min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=1, help="of each reader, of which the quickest counts")
    parser.add_argument("--driver", choices=("psycopg", "psycopg2"), default="psycopg")
    arguments = parser.parse_args()
    nock.options.on_fallback = "raise"
    with postgres.running() as server, adbc.connect(server.uri(), autocommit=True) as connection:
        uri = server.uri(arguments.driver)
        for statement in (TABLE.format(rows=arguments.rows), "VACUUM (FREEZE, ANALYZE) sales"):
            connection.execute(statement).close()
        for with_nock in (False, True):  # imports are not timed
            timed(lambda: pd.read_sql(f"{QUERY} LIMIT 100000", uri), with_nock, 1)

        expected, baseline = timed(lambda: pd.read_sql(QUERY, uri), False, arguments.runs)
        readers: list[tuple[str, bool, Callable[[], pd.DataFrame]]] = [
            ("nock: `read_sql(query, uri)`", True, lambda: pd.read_sql(QUERY, uri)),
            ("nock: `nock.open(uri, table=...)`", True, lambda: nock.open(uri, table="sales")),
            ("pandas: `read_sql(query, adbc_connection)`", False, lambda: pd.read_sql(QUERY, connection)),
        ]
        print(f"| {arguments.rows:,} rows | Seconds | Speed |\n|---|--:|--:|")
        print(f"| pandas: `read_sql(query, uri)` | {baseline:.2f} | 1.0x |")
        speeds = []
        for name, with_nock, read in readers:
            frame, seconds = timed(read, with_nock, arguments.runs)
            pd.testing.assert_frame_equal(frame, expected, check_exact=True)
            speeds.append(baseline / seconds)
            print(f"| {name} | {seconds:.2f} | {speeds[-1]:.1f}x |")
    if speeds[0] < TARGET:
        raise SystemExit(f"read_sql is under {TARGET} times pandas' speed")


if __name__ == "__main__":
    main()
