"""The right answers, which are slow to compute and so are kept beside the data, and comparisons with them."""

import dataclasses
import hashlib
import math
import os
import pickle
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bench.tpch.data import TABLES
from bench.tpch.engines import Job, measure
from bench.tpch.spellings import SPELLINGS, query_source
from bench.worker import Outcome, Worker

TOLERANCE = 1e-9
# pandas needs 8 GB for the naive merges at scale factor 1, and so about 80 GB at 10.
_LARGEST_FOR_PANDAS = 2


def oracle(scale: float) -> str:
    return "pandas" if scale <= _LARGEST_FOR_PANDAS else "duckdb"


def right_answer(job: Job, threads: int) -> Any:
    """What the oracle alone gives for the job's query, spelling, backend and data."""
    engine = oracle(job.tables.scale)
    path = _cache_path(job)
    if not path.exists():
        print(f"Computing the answer to q{job.query} ({job.spelling.stem}) with {engine}", file=sys.stderr)
        with closing(Worker(engine, threads)) as worker:
            outcome = worker.run(Job(job.tables, job.spelling, job.query), measure)
        if outcome.error is not None:
            raise RuntimeError(f"{engine} failed on q{job.query}: {outcome.error}")
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.partial")
        partial.write_bytes(pickle.dumps(outcome.answers[0]))
        partial.replace(path)
    return pickle.loads(path.read_bytes())


def assert_right(outcome: Outcome, engine: str, job: Job, threads: int) -> None:
    """Raises AssertionError unless every run gave the right answer."""
    if outcome.error is not None:
        raise AssertionError(outcome.error)
    runs_pandas_code = engine in ("nock", "pandas")
    reference = job if runs_pandas_code else dataclasses.replace(job, spelling=SPELLINGS["naive"])
    expected = right_answer(reference, threads)
    is_exact = runs_pandas_code and oracle(job.tables.scale) == "pandas"
    for answer in outcome.answers:
        (assert_exact if is_exact else assert_same_values)(answer, expected)


def _cache_path(job: Job) -> Path:
    files = [os.stat(job.tables.path(table)) for table in TABLES]
    inputs = (
        query_source(job.spelling, job.query),
        job.tables.backend,
        job.tables.scale,
        pd.__version__,
        pa.__version__,
        [(file.st_size, file.st_mtime_ns) for file in files],
    )
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    return job.tables.folder / "answers" / f"q{job.query}-{digest}.pickle"


def assert_exact(actual: Any, expected: Any) -> None:
    """Same type, dtypes, labels, order and values; only floats may differ, by TOLERANCE."""
    if type(actual) is not type(expected):
        raise AssertionError(f"got a {type(actual)} where pandas gives a {type(expected)}")
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected, rtol=TOLERANCE, atol=0)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(actual, expected, rtol=TOLERANCE, atol=0)
    assert_same_values(actual, expected)


def assert_same_values(actual: Any, expected: Any) -> None:
    """Same rows in the same order, whatever the library, the dtypes and the order of columns."""
    got, wanted = _columns(actual), _columns(expected)
    if got.keys() != wanted.keys():
        raise AssertionError(f"got columns {list(got)} where the right answer has {list(wanted)}")
    for name, values in wanted.items():
        if len(got[name]) != len(values):
            raise AssertionError(f"got {len(got[name])} rows where the right answer has {len(values)}")
        for row, (left, right) in enumerate(zip(got[name], values, strict=True)):
            if not _same_value(left, right):
                raise AssertionError(f"{name}, row {row}: got {left!r} where the right answer has {right!r}")


def _columns(answer: Any) -> dict[str, list[Any]]:
    if isinstance(answer, pa.Table):
        columns = answer.to_pydict()
    elif isinstance(answer, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(answer)
        frame = frame.reset_index(drop=frame.index.names == [None])
        columns = {name: frame[name].tolist() for name in frame.columns}
    else:
        columns = {"": [answer]}
    # A scalar has no name, so a lone column goes without one.
    return {"value": next(iter(columns.values()))} if len(columns) == 1 else columns


def _same_value(left: Any, right: Any) -> bool:
    if pd.isna(left) or pd.isna(right):
        return pd.isna(left) and pd.isna(right)
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=TOLERANCE)
    if isinstance(left, pd.Timestamp) or isinstance(right, pd.Timestamp):
        return pd.Timestamp(left) == pd.Timestamp(right)
    return bool(left == right)
