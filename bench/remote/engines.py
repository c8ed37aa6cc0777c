"""Query 6 under each engine, in a process that holds no other."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable
from typing import Any

import pandas as pd

from bench.remote import servers
from bench.tpch import pandas_queries
from bench.tpch.engines import query_text

URL = "s3://tpch/lineitem.parquet"

Run = Callable[[], float]


def revenue_of(read: Any) -> float:
    return float(pandas_queries.q6(read)["revenue"].iloc[0])


def _nock(port: int, threads: int) -> dict[str, Run]:
    import nock

    nock.install()
    nock.options.threads = threads
    options = servers.storage_options(port)

    def run() -> float:
        before = nock.stats().queries
        revenue = revenue_of(lambda table: pd.read_parquet(URL, storage_options=options))
        if nock.fallbacks() or nock.stats().queries == before:
            raise RuntimeError(f"the engine did not run the query: {nock.fallbacks()}")
        return revenue

    return {"nock": run}


def _polars(port: int, threads: int) -> dict[str, Run]:
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    from bench.tpch import polars_queries

    options = {
        "aws_access_key_id": servers.KEY,
        "aws_secret_access_key": servers.SECRET,
        "aws_region": servers.REGION,
        "aws_endpoint_url": f"http://{servers.HOST}:{port}",
        "aws_allow_http": "true",
    }

    def run(engine: Any) -> float:
        rows = pl.scan_parquet(URL, storage_options=options, credential_provider=None)
        return float(polars_queries.q6(lambda table: rows, 1).collect(engine=engine).item())

    return {f"Polars, {engine}": functools.partial(run, engine) for engine in ("streaming", "in-memory")}


def _duckdb(port: int, threads: int) -> dict[str, Run]:
    """Its own S3 client is an extension, which it would download. Without that, it is given s3fs."""
    import duckdb

    off = ("autoinstall_known_extensions", "autoload_known_extensions", "enable_external_file_cache")
    connection = duckdb.connect(config={"threads": threads, **dict.fromkeys(off, False)})
    connection.execute("SET enable_progress_bar = false")
    try:
        connection.execute("LOAD httpfs")
    except duckdb.Error:
        import s3fs

        name = "DuckDB, through s3fs (its httpfs extension is not installed)"
        options = {"default_cache_type": "none", **servers.storage_options(port)}
        connection.register_filesystem(s3fs.S3FileSystem(**options))
    else:
        name = "DuckDB"
        connection.execute(
            f"CREATE SECRET (TYPE s3, KEY_ID '{servers.KEY}', SECRET '{servers.SECRET}', URL_STYLE 'path', "
            f"REGION '{servers.REGION}', ENDPOINT '{servers.HOST}:{port}', USE_SSL false)"
        )
    sql = query_text("duckdb_queries.sql", 6).replace("FROM lineitem", f"FROM read_parquet('{URL}')")
    return {name: lambda: float(connection.sql(sql).fetchall()[0][0])}


ENGINES = {"nock": _nock, "polars": _polars, "duckdb": _duckdb}
_runs: dict[str, Run] = {}  # of the engine whose process this is


def prepare(engine: str, port: int, threads: int) -> list[str]:
    servers.use_client()
    _runs.update(ENGINES[engine](port, threads))
    return list(_runs)


def time_run(name: str) -> tuple[float, float]:
    start = time.perf_counter()
    revenue = _runs[name]()
    return time.perf_counter() - start, revenue
