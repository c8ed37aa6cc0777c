"""Runs one case on one engine, in that engine's process."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.frames.case import Case
from bench.frames.suites import SUITES
from bench.frames.totals import totals
from bench.tpch.engines import force
from bench.worker import Outcome, Run, time_runs


@dataclass(frozen=True)
class Job:
    suite: str
    variant: str
    case: Case
    rows: int
    repeats: int
    clock: str
    with_pandas: bool  # nock's process also times pandas, once, and compares the answers exactly
    folder: Path  # where the first process to make a table leaves it for the others
    hopeless: float = math.inf  # a peer whose first run takes longer gets no other


# A process runs one variant of one suite.
_held: dict[str, Any] = {}


def _table(job: Job, name: str) -> pa.Table:
    path = job.folder / f"{name}.arrow"
    if not path.exists():
        table = SUITES[job.suite].table(name, job.variant, job.rows)
        with pa.ipc.new_file(str(path), table.schema) as writer:
            writer.write_table(table)
        return table
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def _tables(job: Job, load: Callable[[str, pa.Table], Any]) -> dict[str, Any]:
    """The tables that the case names. Others are dropped."""
    suite = SUITES[job.suite]
    names = set(re.findall(r"\w+", job.case.sql)) & set(suite.table_names)
    for name in _held.keys() - names:
        del _held[name]
    for name in names - _held.keys():
        _held[name] = load(name, _table(job, name))
    return _held


def _to_pandas(name: str, table: pa.Table) -> pd.DataFrame:
    """Integers with nulls become nullable, as they are in the peers."""
    frame: pd.DataFrame = table.to_pandas()
    for label in table.column_names:
        if pa.types.is_int32(table[label].type) and table[label].null_count:
            frame[label] = frame[label].astype("Int32")
    return frame


def _run_of(code: str, **scope: Any) -> Run:
    return functools.partial(eval, compile(code, "<case>", "eval"), scope)


def _nock(job: Job, threads: int) -> Outcome:
    import nock
    from bench.everyday.timing import check

    nock.uninstall()
    run = _run_of(job.case.pandas, pd=pd, np=np, **_tables(job, _to_pandas))
    nock.install()
    nock.options.on_fallback = "raise"
    outcome = time_runs([lambda: force(run())], job.repeats, job.clock, only_last=True)
    nock.uninstall()
    (answer,) = outcome.answers
    outcome.answers = [totals(answer)]
    if job.with_pandas:
        reference = time_runs([run], 0, job.clock)
        pd.testing.assert_index_equal(answer.index, reference.answers[0].index)
        check(answer, reference.answers[0])
        outcome.pandas_seconds = reference.seconds
    return outcome


def _fireducks(job: Job, threads: int) -> Outcome:
    import fireducks.pandas as fd

    tables = _tables(job, lambda name, table: fd.from_pandas(_to_pandas(name, table))._evaluate())
    run = _run_of(job.case.pandas, pd=fd, np=np, **tables)
    return _timed(job, [lambda: run()._evaluate()], lambda answer: answer.to_pandas())


def _columns_read(job: Job, frame: pd.DataFrame) -> pd.DataFrame:
    """A peer converts only the columns that the case reads."""
    if "*" in job.case.sql.split()[:2]:
        return frame
    return frame[[label for label in frame.columns if label in re.findall(r"\w+", job.case.sql)]]


def _polars(job: Job, threads: int) -> Outcome:
    import polars as pl

    through_pandas = SUITES[job.suite].through_pandas
    tables = _tables(job, _to_pandas if through_pandas else lambda name, table: pl.from_arrow(table))
    code = compile(job.case.polars, "<case>", "eval")

    def run(engine: str) -> Any:
        frames = {
            name: (pl.from_pandas(_columns_read(job, table)) if through_pandas else table).lazy()
            for name, table in tables.items()
        }
        answer = eval(code, {"pl": pl, "col": pl.col, **frames}).collect(engine=engine)
        return answer.to_pandas() if through_pandas else answer

    runs: list[Run] = [functools.partial(run, engine) for engine in ("streaming", "in-memory")]
    return _timed(job, runs, lambda answer: answer if through_pandas else _polars_to_arrow(answer))


def _polars_to_arrow(answer: Any) -> pa.Table:
    import polars as pl

    # A categorical's export would spell out every category that the process knows.
    return answer.with_columns(pl.col(pl.Categorical).cast(pl.String).str.len_bytes()).to_arrow()


@functools.cache
def _connection(threads: int) -> Any:
    import duckdb

    connection = duckdb.connect(config={"threads": threads})
    connection.execute("SET enable_progress_bar = false")
    return connection


def _store(connection: Any, name: str, table: pa.Table) -> None:
    """Categoricals become enums: one type for each label, so that joins compare codes."""
    columns = []
    for field in table.schema:
        column = field.name
        if pa.types.is_dictionary(field.type):
            connection.register("entries", pa.table({"entry": table[column].chunk(0).dictionary}))
            connection.execute(f"CREATE TYPE IF NOT EXISTS {column}_type AS ENUM (FROM entries)")
            column = f"{column}::{column}_type AS {column}"
        columns.append(column)
    connection.register("given", table)
    connection.execute(f"CREATE OR REPLACE TABLE {name} AS SELECT {', '.join(columns)} FROM given")
    connection.unregister("given")


def _stored_answer(connection: Any) -> pa.Table:
    """Enums come as text: each batch would carry all their values, and exhaust the memory."""
    answer = connection.table("answer")
    columns = [
        f'"{name}"::VARCHAR AS "{name}"' if kind.id == "enum" else f'"{name}"'
        for name, kind in zip(answer.columns, answer.types, strict=True)
    ]
    return answer.project(", ".join(columns)).to_arrow_table()


def _duckdb(job: Job, threads: int) -> Outcome:
    connection = _connection(threads)
    if not SUITES[job.suite].through_pandas:
        _tables(job, functools.partial(_store, connection))

        def run() -> None:
            connection.execute(f"CREATE OR REPLACE TEMPORARY TABLE answer AS {job.case.sql}")

        return _timed(job, [run], lambda nothing: _stored_answer(connection))
    frames = _tables(job, _to_pandas)

    def through_arrow() -> Any:
        for name, frame in frames.items():
            connection.register(name, pa.Table.from_pandas(_columns_read(job, frame)))
        return connection.sql(job.case.sql).to_arrow_table().to_pandas()

    def directly() -> Any:
        for name, frame in frames.items():
            connection.register(name, frame)
        return connection.sql(job.case.sql).df()

    # Its own conversions make a Python object of each string.
    has_text = any("str" in map(str, frame.dtypes) for frame in frames.values())
    return _timed(job, [through_arrow] if has_text else [through_arrow, directly], lambda answer: answer)


def _timed(job: Job, runs: list[Run], finish: Callable[[Any], Any]) -> Outcome:
    return time_runs(
        runs,
        job.repeats,
        job.clock,
        lambda answer: totals(finish(answer)),
        only_last=True,
        hopeless=job.hopeless,
    )


_ENGINES = {"nock": _nock, "polars": _polars, "duckdb": _duckdb, "fireducks": _fireducks}


def measure(engine: str, threads: int, job: Job) -> Outcome:
    """The outcome's answers are totals, one for each way in which the engine ran the case."""
    return _ENGINES[engine](job, threads)
