"""The calls that are timed."""

import concurrent.futures
import multiprocessing
import time
import types
from typing import Any

import pandas as pd

import nock

FEW_ROWS = 64
FRESH_PROCESSES = 2


def applied(subject: Any, function: Any) -> pd.Series:
    """The computed result, for a Series' values or a frame's rows."""
    result: pd.Series = subject.apply(function, **{"axis": 1} if subject.ndim == 2 else {})
    nock.collect(result)
    return result


def compiled_afresh(subject: Any, function: Any, line: list[int]) -> pd.Series:
    """On a copy of the function that nock has never seen."""
    line[0] += 1
    code = function.__code__.replace(co_firstlineno=line[0])
    return applied(subject, types.FunctionType(code, function.__globals__))


def first_call(name: str, threads: int) -> float:
    """For a fresh process, in which nock has run one query but compiled nothing."""
    from bench.udf.cases import CASES, table

    few, case = table(FEW_ROWS), CASES[name]
    subject = few[case.columns]
    nock.options.threads, nock.options.on_fallback, nock.options.min_rows = threads, "raise", 0
    nock.install()
    nock.collect(few["price"] + 1)
    start = time.perf_counter()
    applied(subject, case.function)
    return time.perf_counter() - start


def in_fresh_processes(name: str, threads: int) -> float:
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        return min(pool.submit(first_call, name, threads).result() for _ in range(FRESH_PROCESSES))
