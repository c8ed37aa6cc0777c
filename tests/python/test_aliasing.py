"""Deferral cannot be observed: no later write, to memory or to a file, changes an earlier result."""

import os
import resource
import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nock
from nock._deferred import is_deferred

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize(
    "write",
    [
        "df.iloc[0, 0] = 50",
        "df.loc[0, 'a'] = 50",
        "df.iat[0, 0] = 50",
        "df['a'] += 50",
        "df.replace(1, 50, inplace=True)",
        "df['a'].array[0] = 50",
        "column = df['a']; column.array[:] = 50",
    ],
)
@pytest.mark.parametrize("dtype", ["int64", "Int64", "int64[pyarrow]"])
@pytest.mark.parametrize("min_rows", [0, 1000])
def test_a_write_to_an_input_does_not_reach_a_pending_result(path, write, dtype, min_rows):
    nock.options.min_rows = min_rows
    df = pd.DataFrame({"a": pd.array([1, 2, 3], dtype), "k": [1, 2, 3]})
    pending = df.merge(pd.read_parquet(path), on="k")["a"]
    assert is_deferred(pending)
    exec(write, {"df": df})
    assert pending.tolist() == [1, 1, 2, 3, 3, 3]


@pytest.mark.parametrize("attribute", ["array", "values"])
def test_a_view_that_was_handed_out_earlier_does_not_reach_a_later_result(attribute):
    series = pd.Series([10, 20, None], dtype="Int64")
    view = getattr(series, attribute)
    pending = series + 1
    view[0] = 99
    assert (pending[0], series.max()) == (11, 99)


@pytest.mark.parametrize(
    "write",
    [
        "df['v'].array[0] = 9",
        "df.v.values[0] = 9",
        "df.loc[:, 'v'].array[0] = 9",
        "df.iloc[:, 1].array[0] = 9",
    ],
)
def test_a_write_through_a_view_of_a_column_reaches_its_deferred_frame(path, write):
    df = pd.read_parquet(path).astype({"v": "Float64"})
    earlier = df["v"] * 2
    exec(write, {"df": df})
    assert (df["v"][0], earlier[0]) == (9, 1)


def test_a_change_to_a_list_in_a_column_reaches_its_deferred_frame(path):
    df = pd.read_parquet(path).dropna()
    df["words"] = df["s"].str.split()
    assert df["words"].str.len().sum() == 5 and is_deferred(df)
    for words in df["words"]:
        words.append("more")
    assert df["words"].str.len().sum() == 10


def test_a_change_to_a_list_that_was_looked_up_lasts(table):
    words = table["s"].str.split()
    words.loc[1].append("more")
    assert words[1] == ["a", "more"]


@pytest.mark.parametrize("dtype", ["int64", "Int64", "category"])
@pytest.mark.parametrize(
    "write",
    [
        "s.unique()[0] = 3",
        "pd.unique(s)[0] = 3",
        "result = s.to_frame().T; result.iloc[0, 0] = 3",
        "result = s.to_frame().stack(); result.iloc[0] = 3",
        "result = s.to_frame().assign(k=0).set_index('k', append=True).unstack(); result.iloc[0, 0] = 3",
    ],
)
def test_a_result_that_is_computed_at_once_does_not_write_to_its_input(write, dtype):
    series = pd.Series([1, 2, 3], dtype=dtype, name="n")
    exec(write, {"s": series, "pd": pd})
    assert series.tolist() == [1, 2, 3]


def test_a_grouped_column_is_taken_when_it_is_selected(table, path):
    for df in (table, pd.read_parquet(path)):
        grouped = df.groupby("k")["v"]
        df["v"] = 0.0
        assert grouped.apply(list)[1] == [1.5, 3.5]
        assert grouped.sum()[1] == 5


def test_untouched_columns_are_shared_until_either_side_writes():
    source = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0], "o": [[1], [2]]})
    result = nock.collect(source.assign(c=source["a"] * 2))
    assert np.shares_memory(result["b"].to_numpy(), source["b"].to_numpy())
    assert result["o"][0] is source["o"][0]
    result.iloc[0, 0] = -1.0
    source.iloc[1, 1] = -2.0
    assert source["a"].tolist() == [1, 2] and result["b"].tolist() == [3, 4]


@pytest.mark.parametrize("code", ["df.assign(c=df.a * 2)", "df[df.a > 0]"])
def test_a_deep_copy_of_a_deferred_frame_has_memory_of_its_own(code):
    df = pd.DataFrame({"a": [1.0, 2.0]})
    copied = eval(code).copy()
    assert is_deferred(copied)
    for column in (copied["a"], copied[["a"]], nock.collect(copied)):
        assert not np.shares_memory(column.to_numpy(), df["a"].to_numpy())


@pytest.mark.parametrize(
    "code", ["pd.Series(1, df.a).groupby(level=0).sum()", "pd.Series([1, 2, 3]).loc[df.a]"]
)
def test_a_write_to_a_column_does_not_reach_labels_that_were_made_of_it(code):
    df = pd.DataFrame({"a": [0, 2, 1]})
    pending = eval(code)
    assert is_deferred(pending)
    df.iloc[0, 0] = 1
    assert sorted(pending.index) == [0, 1, 2]


def test_results_are_writable_and_apart(path):
    df = pd.read_parquet(path)
    df["twin"] = df["k"]
    column = df["k"]
    nock.collect(df, column)
    df.iloc[0, 0] = -1
    assert (df["k"][0], df["twin"][0], column[0]) == (-1, 3, 3)


def test_renaming_an_inputs_index_does_not_reach_a_pending_result():
    source = pd.DataFrame({"a": [1, 2]}, index=pd.Index([5, 7], name="old"))
    pending = source["a"] * 2, source[source["a"] > 1]
    source.index.name = source.columns.name = "new"
    assert [result.index.name for result in pending] == ["old", "old"]
    assert pending[1].columns.name is None


def other_table():
    return pa.table({"k": [70, 80]})


def replace(path):
    pq.write_table(other_table(), path.with_name("new"))
    os.replace(path.with_name("new"), path)


@pytest.mark.parametrize(
    "destroy",
    [
        lambda path: path.write_bytes(b""),
        lambda path: open(path, "r+b", buffering=0).close(),
        lambda path: os.close(os.open(path, os.O_WRONLY | os.O_TRUNC)),
        lambda path: os.truncate(path, 10),
        lambda path: path.unlink(),
        lambda path: path.rename(path.with_name("moved")),
        lambda path: shutil.rmtree(path.parent),
        lambda path: pq.write_table(other_table(), path),
        lambda path: other_table().to_pandas().to_parquet(path),
        lambda path: other_table().to_pandas().to_csv(path),
        lambda path: pd.read_parquet(path).head(1).to_parquet(path),
        lambda path: pl.DataFrame({"k": [70]}).write_parquet(path),
        lambda path: pl.DataFrame({"k": [70]}).write_csv(file=path),
        lambda path: pl.LazyFrame({"k": [70]}).sink_ipc(path),
        replace,
    ],
)
@pytest.mark.parametrize("installed", [True, False])
def test_a_file_is_read_before_it_is_destroyed(table, path, destroy, installed):
    df = pd.read_parquet(path)
    doubled = df["k"] * 2
    grouped = df.groupby("k")["v"]
    if not installed:
        nock.uninstall()
    destroy(path)
    pd.testing.assert_frame_equal(df, table)
    assert doubled.tolist() == [6, 2, 4, 2, 6, 6]
    assert grouped.count().tolist() == [2, 0, 3]


def test_files_too_many_to_hold_open_are_read_before_they_are_removed(table, path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        frames = [pd.read_parquet(path) for _ in range(60)]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    path.unlink()
    assert is_deferred(frames[0]) and not is_deferred(frames[-1])
    assert all(frame.equals(table) for frame in frames)


def test_other_files_and_plain_reads_leave_it_deferred(path):
    df = pd.read_parquet(path)
    path.read_bytes()
    path.with_name("other").write_text("text")
    assert is_deferred(df)


def test_a_failing_result_does_not_stop_the_write(path):
    whole = pd.read_parquet(path)["v"].astype("int64")
    path.write_text("gone")
    with pytest.raises(pd.errors.IntCastingNaNError):
        repr(whole)


def test_a_change_that_nock_cannot_see_coming_is_an_error(path):
    df = pd.read_parquet(path)
    subprocess.run(["truncate", "--size=100", path], check=True)
    with pytest.raises(OSError, match=path.name):
        repr(df)


def test_a_relative_path_outlasts_a_change_of_directory(table, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    df = pd.read_parquet(path.name)
    monkeypatch.chdir("/")
    pd.testing.assert_frame_equal(df, table)
