"""What runs in the engines' processes."""

import pandas as pd

from bench.limit import large
from bench.tpch.engines import Job, duckdb_connection, measure
from bench.worker import Outcome, time_runs


def run_query(engine: str, threads: int, limited_job: tuple[int | None, Job]) -> Outcome:
    limit, job = limited_job
    if engine == "duckdb":
        connection = duckdb_connection(job.tables, threads)
        connection.execute("SET memory_limit = ?", [f"{limit}B"])
        return measure(engine, threads, job)
    import nock

    nock.options.memory_limit = limit
    return measure(engine, threads, job)


def run_large(engine: str, threads: int, job: tuple[int, str, str, str, str]) -> Outcome:
    import nock

    limit, name, source, target, clock = job
    nock.install()
    nock.options.memory_limit = limit
    nock.options.on_fallback = "raise"

    def run() -> int:
        large.CASES[name].run(pd.read_parquet(source)).to_parquet(target)
        return nock.stats().bytes_spilled

    return time_runs([run], 0, clock)
