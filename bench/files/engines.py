"""Each case as each engine spells it. These run in the engine's own process."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from bench.files.cases import Case
from bench.tpch.engines import force
from bench.worker import Run


def pandas_runs(case: Case, threads: int, target: Path) -> list[Run]:
    source = case.source()
    if case.action == "read":
        readers: dict[str, Run] = {
            "csv": lambda: pd.read_csv(source, parse_dates=case.dates),
            "parquet": lambda: pd.read_parquet(source),
            "json": lambda: pd.read_json(source, lines=True, convert_dates=case.dates),
        }
        return [readers[case.format]]
    frame = pd.read_parquet(source)
    writers: dict[str, Run] = {
        "csv": lambda: frame.to_csv(target, index=False),
        "parquet": lambda: frame.to_parquet(target, compression="snappy"),
        "json": lambda: frame.to_json(target, orient="records", lines=True, date_format="iso"),
    }
    return [writers[case.format]]


def _nock_runs(case: Case, threads: int, target: Path) -> list[Run]:
    import nock

    nock.uninstall()  # so that pandas loads the frame that is to be written
    (run,) = pandas_runs(case, threads, target)
    nock.install()
    nock.options.threads = threads
    nock.options.on_fallback = "raise"
    nock.options.min_rows = 0
    return [lambda: force(run())]


def _polars_runs(case: Case, threads: int, target: Path) -> list[Run]:
    import polars as pl

    if pl.thread_pool_size() != threads:
        raise RuntimeError(f"Polars started {pl.thread_pool_size()} threads, not {threads}")
    source = case.source()
    name = "ndjson" if case.format == "json" else case.format
    options: dict[str, Any] = {}
    if case.action == "write":
        if case.format == "parquet":
            options["compression"] = "snappy"
        return [functools.partial(getattr(pl.read_parquet(source), f"write_{name}"), target, **options)]
    if case.format != "parquet":
        schema = pl.read_parquet_schema(case.parquet())
        options["schema_overrides"] = {column: schema[column] for column in case.dates}
    return [
        lambda: getattr(pl, f"read_{name}")(source, **options),
        lambda: getattr(pl, f"scan_{name}")(source, **options).collect(engine="streaming"),
    ]


def _duckdb_runs(case: Case, threads: int, target: Path) -> list[Run]:
    import duckdb

    # The file cache would carry bytes over from one timed run to the next.
    connection = duckdb.connect(config={"threads": threads, "enable_external_file_cache": False})
    connection.execute("SET enable_progress_bar = false")
    source = str(case.source())
    if case.action == "read":
        return [lambda: connection.table_function(f"read_{case.format}", [source]).to_arrow_table()]
    connection.execute("CREATE TABLE loaded AS FROM read_parquet(?)", [source])
    codec = ", COMPRESSION snappy" if case.format == "parquet" else ""
    return [lambda: connection.execute(f"COPY loaded TO ? (FORMAT {case.format}{codec})", [str(target)])]


# Where an engine has several ways, each is timed and checked, and the fastest counts.
ENGINES: dict[str, Callable[[Case, int, Path], list[Run]]] = {
    "nock": _nock_runs,
    "polars": _polars_runs,
    "duckdb": _duckdb_runs,
    "pandas": pandas_runs,
}
