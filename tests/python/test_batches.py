"""`nock.to_batches` and `__arrow_c_stream__` give pyarrow's table, a few batches at a time."""

import datetime
import os
import signal
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import nock
from differential.modes import bytes_held, modes, on_engine
from nock import _native
from nock._deferred import is_deferred


def every_dtype():
    return pd.DataFrame(
        {
            "n": range(7),
            "real": [0.5, np.nan, 2, 3, 4, 5, 6],
            "flag": [True, False] * 3 + [True],
            "masked": pd.array([1, None, 3, 4, 5, 6, 7], "Int8"),
            "text": ["a", None, "naïve, and longer than twelve bytes", "", "e", "f", "g"],
            "objects": pd.Series(["a", None, *"cdefg"], dtype=object),
            "kind": pd.Categorical(["y", None, *"xyxyx"], categories=["z", "y", "x"], ordered=True),
            "at": pd.date_range("2022-10-30", periods=7, freq="h", tz="Europe/Madrid"),
            "day": [datetime.date(2020, 1, day) for day in range(1, 8)],
            "price": [Decimal(n) / 10 + Decimal("0.0") for n in range(7)],
            "month": pd.period_range("2020-01", periods=7, freq="M"),
            "lists": pd.array([[1], [], None, [2, 3], [4], [5], [6]], pd.ArrowDtype(pa.list_(pa.int8()))),
        }
    )


@pytest.mark.parametrize(
    "program",
    [
        lambda df: df.assign(twice=df.n * 2),
        lambda df: df[df.n != 2],
        lambda df: df[df.n > 2],
        lambda df: df[df.n > 9][["n", "text", "kind"]],
        lambda df: df.sort_values("real", ascending=False),
        lambda df: df.groupby("flag")[["real"]].sum(),
        lambda df: df[df.n != 2][[]],
    ],
)
def test_the_batches_are_those_of_pyarrows_table(program):
    expected = pa.Table.from_pandas(program(every_dtype()))
    for mode in modes(3).values():
        with on_engine(**mode):
            frame = program(every_dtype())
            batches = list(nock.to_batches(frame, batch_size=2))
            streamed = pa.RecordBatchReader.from_stream(frame).read_all()
            assert is_deferred(frame)
        assert all(batch.num_rows == 2 for batch in batches[:-1])
        assert pa.Table.from_batches(batches, streamed.schema).equals(expected)
        assert streamed.equals(expected)
        assert streamed.schema.pandas_metadata == expected.schema.pandas_metadata


def test_other_libraries_read_the_stream(engine, path, table):
    polars = pytest.importorskip("polars")
    duckdb = pytest.importorskip("duckdb")
    frame = pd.read_parquet(path)
    stream = type("Stream", (), {"__arrow_c_stream__": staticmethod(frame.__arrow_c_stream__)})()
    assert polars.DataFrame(stream)["k"].to_list() == table.k.tolist()
    assert duckdb.from_arrow(nock.to_batches(frame)).sum("k").fetchall() == [(13,)]
    assert is_deferred(frame)


def test_what_the_engine_cannot_stream_is_converted_by_pyarrow(engine):
    df = pd.DataFrame({"n": [1, 2, 3], "x": pd.Series([1, 2.5, None], dtype=object)})
    assert nock.to_batches(df, 2).read_all().equals(pa.Table.from_pandas(df))
    assert not nock.fallbacks()
    assert nock.to_batches(df[df.n > 1]).read_all()["x"].to_pylist() == [2.5, None]
    assert nock.fallbacks()[-1].call == "nock.to_batches"
    wanted = pa.schema({"n": pa.int8()})
    assert pa.RecordBatchReader.from_stream(df[df.n > 1], wanted).read_all()["n"].to_pylist() == [2, 3]


def test_wrong_arguments(table):
    with pytest.raises(TypeError, match="DataFrame"):
        nock.to_batches(table.k)
    with pytest.raises(ValueError, match="batch_size"):
        nock.to_batches(table, 0)


@pytest.fixture
def long_frame(engine):
    """800 MB, if it were held."""
    nock.options.threads = 2
    side = pd.DataFrame({"n": np.arange(5000)})
    return side.merge(side.iloc[:20], how="cross").pipe(lambda df: pd.concat([df] * 500, ignore_index=True))


def test_a_slow_consumer_does_not_grow_memory_and_may_leave(long_frame):
    before = bytes_held()
    _native.reset_peak_memory()
    reader = pa.RecordBatchReader.from_stream(long_frame)
    for _ in range(30):
        assert reader.read_next_batch().num_rows == 65536
        time.sleep(0.01)
    assert nock.memory().peak - before < 64 << 20
    del reader
    assert bytes_held() == before


def test_nothing_is_read_until_a_batch_is_asked_for(engine, path):
    reader = nock.to_batches(pd.read_parquet(path))
    before = nock.stats()
    assert reader.read_all().num_rows == 6
    assert nock.stats().queries == before.queries + 1
    assert nock.stats().bytes_read > before.bytes_read


def as_integers(df):
    """In a module of its own, whose code is in no `with` block, so that it is deferred."""
    return eval("df.astype('int64')", {"df": df})


def test_a_bad_value_raises_after_the_batches_before_it():
    df = pd.DataFrame({"v": [1] * 99 + [np.nan]})
    with on_engine(threads=1, batch_rows=4, morsel_rows=4):
        reader = nock.to_batches(as_integers(df), 10)
        assert reader.read_next_batch()["v"].to_pylist() == [1] * 10
        with pytest.raises(pd.errors.IntCastingNaNError):
            reader.read_all()


@pytest.mark.parametrize("batches_read", [0, 1])
def test_a_stream_finishes_reading_before_its_file_is_overwritten(tmp_path, batches_read):
    path = tmp_path / "f"
    pd.DataFrame({"n": range(3000)}).to_parquet(path, row_group_size=20)
    with on_engine(threads=1, batch_rows=10, morsel_rows=10):
        reader = nock.to_batches(pd.read_parquet(path), 10)
        for _ in range(batches_read):
            reader.read_next_batch()
        path.write_bytes(b"")
        assert reader.read_all()["n"].to_pylist() == list(range(10 * batches_read, 3000))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused_a_started_stream(long_frame):
    reader = nock.to_batches(long_frame)
    reader.read_next_batch()
    child = os.fork()
    if child == 0:
        status = 1
        try:
            signal.alarm(20)
            reader.read_next_batch()
        except RuntimeError as error:
            del reader
            status = "forked" not in str(error)
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert reader.read_next_batch().num_rows
