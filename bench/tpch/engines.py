"""Run and time one query on one engine, in a process that holds no other engine."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import pandas as pd
import pyarrow as pa

from bench.tpch.data import TABLES
from bench.tpch.spellings import load_query
from bench.tpch.tables import Tables
from bench.worker import PEERS, Outcome, Run, time_runs


@dataclass(frozen=True)
class Job:
    tables: Tables
    spelling: Path
    query: int
    repeats: int = 0
    clock: str = "wall"


def force(result: Any) -> Any:
    """Evaluate a deferred frame or series completely. A scalar is complete already."""
    import nock

    if isinstance(result, pd.DataFrame | pd.Series):
        nock.collect(result)
        if "_mgr" not in vars(result):
            raise AssertionError("nock.collect left the result deferred")
    return result


def _pandas_runs(job: Job, threads: int) -> list[Run]:
    job.tables.load()
    query = load_query(job.spelling, job.query)
    return [lambda: query(job.tables)]


def _nock_runs(job: Job, threads: int) -> list[Run]:
    import nock

    nock.uninstall()
    job.tables.load()
    nock.install()
    nock.options.threads = threads
    nock.options.on_fallback = "raise"
    query = load_query(job.spelling, job.query)
    return [lambda: force(query(job.tables))]


def query_text(file: str, number: int) -> str:
    """One of the queries in a file of SQL beside this one."""
    script = Path(__file__).with_name(file).read_text(encoding="utf-8")
    return str(re.split(r"^-- q\d+\n", script, flags=re.MULTILINE)[number].strip())


def _nock_sql_runs(job: Job, threads: int) -> list[Run]:
    import nock

    nock.uninstall()
    job.tables.load()
    nock.options.threads = threads
    nock.options.on_fallback = "raise"
    source = job.tables if job.tables.in_memory else job.tables.path
    context = nock.SQLContext({table: source(table) for table in TABLES})
    sql = query_text("standard_queries.sql", job.query)
    return [lambda: force(context.sql(sql, params={"scale": job.tables.scale}))]


def _fireducks_runs(job: Job, threads: int) -> list[Run]:
    import fireducks.pandas as fd

    def read(table: str, columns: list[str] | None = None) -> Any:
        if job.tables.in_memory:
            return _loaded(_fireducks_frame, job.tables.path(table)).copy(deep=False)
        return fd.read_parquet(job.tables.path(table), columns=columns)

    query = load_query(job.spelling, job.query)
    query.__globals__["pd"] = fd
    vars(read)["scale"] = job.tables.scale
    return [lambda: query(cast(Tables, read))._evaluate()]


def _fireducks_frame(path: str) -> Any:
    import fireducks.pandas as fd

    return fd.read_parquet(path)._evaluate()


@functools.cache
def _loaded(read: Callable[[str], Any], path: str) -> Any:
    """A table in an engine's own memory. The warm-up pays for reading it."""
    return read(path)


def _polars_runs(job: Job, threads: int) -> list[Run]:
    import polars as pl

    from bench.tpch import polars_queries

    if pl.thread_pool_size() != threads:
        raise RuntimeError(f"Polars started {pl.thread_pool_size()} threads, not {threads}")
    query = getattr(polars_queries, f"q{job.query}")

    def scan(table: str) -> Any:
        path = job.tables.path(table)
        return _loaded(pl.read_parquet, path).lazy() if job.tables.in_memory else pl.scan_parquet(path)

    def run(engine: str) -> pl.DataFrame:
        return query(scan, job.tables.scale).collect(engine=engine)

    return [functools.partial(run, engine) for engine in ("streaming", "in-memory")]


@functools.lru_cache(1)
def duckdb_connection(tables: Tables, threads: int) -> Any:
    import duckdb

    # The file cache would carry bytes over from one timed run to the next.
    connection = duckdb.connect(config={"threads": threads, "enable_external_file_cache": False})
    connection.execute("SET enable_progress_bar = false")
    connection.execute("SET VARIABLE scale = ?", [tables.scale])
    for table in TABLES:
        rows = connection.read_parquet(tables.path(table))
        (rows.to_table if tables.in_memory else rows.create_view)(table)
    return connection


def _duckdb_runs(job: Job, threads: int) -> list[Run]:
    connection = duckdb_connection(job.tables, threads)
    sql = query_text("duckdb_queries.sql", job.query)
    return [lambda: connection.sql(sql).to_arrow_table()]


# Where an engine has several ways to run a query, each is timed and checked, and the fastest counts.
ENGINES: dict[str, Callable[[Job, int], list[Run]]] = {
    "nock": _nock_runs,
    "nock-sql": _nock_sql_runs,
    "polars": _polars_runs,
    "duckdb": _duckdb_runs,
    "pandas": _pandas_runs,
    "fireducks": _fireducks_runs,
}


def measure(engine: str, threads: int, job: Job) -> Outcome:
    def keep(answer: Any) -> Any:
        if engine == "fireducks":
            return pa.Table.from_pandas(answer.to_pandas(), preserve_index=False)
        return pa.table(answer) if engine in PEERS else answer

    repeats = 0 if engine == "pandas" else job.repeats
    return time_runs(ENGINES[engine](job, threads), repeats, job.clock, keep)
