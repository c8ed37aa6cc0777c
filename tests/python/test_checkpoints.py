"""`nock.checkpoint` in one process. `tests/ranks/test_files.py` has it under several."""

import datetime
import decimal
import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal, assert_series_equal

import nock
from differential.modes import settings

FIXTURE = Path(__file__).parent / "fixtures" / "checkpoint-1"
MANIFEST = "nock-checkpoint.json"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with settings(min_rows=0):
        yield


def numbers():
    return pd.DataFrame({"k": [3, 1, 2, 1, 3, 0], "g": list("xyzxyx"), "v": [0.5, -0.0, np.nan, 4, 5, 6]})


def every_dtype():
    times = pd.to_datetime(["2024-03-01", None, "1960-01-01 01:02:03"], format="mixed")
    return pd.DataFrame(
        {
            "k": np.array([2, 0, 1], "uint8"),
            "large": np.array([2**64 - 1, 0, 1], "uint64"),
            "single": np.array([np.nan, -0.0, 1.1], "float32"),
            "masked": pd.array([1, None, 3], "Int16"),
            "flags": pd.array([True, None, False], "boolean"),
            "seconds": times.as_unit("s"),
            "zoned": times.as_unit("s").tz_localize("Asia/Tokyo"),
            "nanoseconds": times.as_unit("ns").tz_localize("UTC"),
            "spans": pd.to_timedelta([1, None, -3], "ms"),
            "categories": pd.Categorical(["b", None, "a"], ["z", "b", "a"], ordered=True),
            "text": ["é", None, ""],
            "mixed": pd.Series([1, "a", None], dtype=object),
            "periods": pd.period_range("2024-01", periods=3, freq="M"),
            "nan": pd.arrays.ArrowExtensionArray(pa.array([np.nan, None, 1.0])),
            "days": pd.array([datetime.date(2024, 1, 1), None, datetime.date(1, 1, 1)], "date32[pyarrow]"),
            "money": pd.array([decimal.Decimal("1.50"), None, 0], pd.ArrowDtype(pa.decimal128(20, 2))),
            "lists": pd.array([[1, None], None, []], pd.ArrowDtype(pa.list_(pa.int64()))),
            7: pd.array([b"\xff", None, b""], "binary[pyarrow]"),
        }
    )


def merged():
    right = pd.DataFrame({"k": [1, 2, 3], "n": [10, 20, 30], "b": [True, False, True]})
    return numbers().merge(right, how="left", on="k")


def dated():
    return numbers().set_axis(pd.date_range("2024-01-01", periods=6))


PROGRAMS = {
    "every dtype": lambda: every_dtype().sort_values("k"),
    "a frame in memory": every_dtype,
    "a series": lambda: (numbers()["v"] * 2).rename(("a", 1)),
    "no rows": lambda: numbers().query("k > 9"),
    "no columns": lambda: numbers().query("k > 1")[[]].reset_index(drop=True),
    "a slice": lambda: numbers().sort_values("v", ignore_index=True).iloc[2:5],
    "labels that stay a range": lambda: numbers().query("k < 3").query("k > 0"),
    "labels that are a range again": lambda: numbers().query("k != 2").query("k == 1"),
    "gaps": merged,
    "gaps that were filtered out": lambda: merged().query("k > 0"),
    "no gaps": lambda: numbers().merge(numbers()[["k"]].drop_duplicates().assign(n=1), how="left"),
    "groups": lambda: numbers().groupby(["g", "k"])["v"].sum(),
    "unsorted groups": lambda: numbers().groupby(["g", "k"], sort=False)[["v"]].max(),
    "levels that outlast their rows": lambda: numbers().groupby(["g", "k"])[["v"]].max().query("v > 4"),
    "a level that was a range": lambda: numbers().query("k != 9").set_index("g", append=True),
    "a frequency": lambda: dated().query("k != 9").query("v > 1"),
    "a lost frequency": lambda: dated().query("k != 2").query("v > 1"),
    "a function": lambda: numbers()["g"].map(lambda text: sum(ord(letter) for letter in text * 2)),
}


def assert_same(result, expected):
    if isinstance(expected, pd.Series):
        assert_series_equal(result, expected, check_exact=True, check_index_type=True)
    else:
        assert_frame_equal(result, expected, check_exact=True, check_index_type=True)
    if isinstance(expected.index, pd.MultiIndex):
        for own, other in zip(result.index.levels, expected.index.levels, strict=True):
            assert_index_equal(own, other, exact=True)


def tables(folder="saved"):
    return sorted(set(os.listdir(folder)) - {MANIFEST})


def is_reused(frame, folder="saved"):
    before = tables(folder) if os.path.exists(folder) else None
    assert_same(nock.checkpoint(frame, folder), frame)
    return tables(folder) == before


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_checkpoint_is_its_frame_when_written_and_when_reused(name):
    expected = PROGRAMS[name]()
    nock.install()
    assert_same(nock.checkpoint(PROGRAMS[name](), "saved"), expected)
    written, frame, queries = tables(), PROGRAMS[name](), nock.stats().queries
    reused = nock.checkpoint(frame, "saved")
    assert (tables(), nock.stats().queries) == (written, queries)
    assert_same(reused, expected)


def test_it_keeps_attrs_and_flags():
    frame = numbers().set_flags(allows_duplicate_labels=False)
    frame.attrs["unit"] = ["m"]
    result = nock.checkpoint(frame, Path("saved"))
    assert (result.attrs, result.flags.allows_duplicate_labels) == ({"unit": ["m"]}, False)


def test_the_inputs_are_never_read_again():
    def program():
        rows = (
            pd.read_parquet("in.parquet")
            .query("k != 2")
            .merge(pd.DataFrame({"k": [1], "n": [1]}), how="left")
        )
        return rows.groupby(["g", "k"])[["n"]].max().query("n > 0")

    numbers().to_parquet("in.parquet")
    expected = program()
    nock.install()
    results = [nock.checkpoint(program(), "saved") for _ in range(2)]
    subprocess.run(["truncate", "-s", "0", "in.parquet"], check=True)  # which nock does not hear of
    for result in results:
        assert_same(result, expected)


def test_any_change_to_the_plan_is_noticed():
    nock.install()
    right = pd.DataFrame({"k": [1], "n": [1]})
    programs = [
        lambda frame: frame.query("v > 1"),
        lambda frame: frame.query("v > 1.0000001"),
        lambda frame: frame.query("v >= 1"),
        lambda frame: frame[frame["g"].isin(["x", "y"])],
        lambda frame: frame[frame["g"].isin(["x", "z"])],
        lambda frame: frame.sort_values("v"),
        lambda frame: frame.sort_values("v", na_position="first"),
        lambda frame: frame.sort_values("v", ascending=False),
        lambda frame: frame.drop_duplicates("k"),
        lambda frame: frame.drop_duplicates("k", keep="last"),
        lambda frame: frame.merge(right),
        lambda frame: frame.merge(right, how="left"),
        lambda frame: frame.groupby("g")["v"].quantile(0.25),
        lambda frame: frame.groupby("g")["v"].quantile(0.75),
        lambda frame: frame["v"].rolling(2).sum(),
        lambda frame: frame["v"].rolling(3).sum(),
        lambda frame: frame["g"].map(lambda text: sum(ord(letter) + 1 for letter in text)),
        lambda frame: frame["g"].map(lambda text: sum(ord(letter) + 2 for letter in text)),
    ]
    for program in programs:
        assert [is_reused(program(numbers())) for _ in range(2)] == [False, True]


@pytest.mark.parametrize("column", ["n", "text", "maybe"])
def test_every_value_in_memory_counts(column):
    frame = pd.DataFrame({"n": np.arange(9000), "text": "x" * 300, "maybe": pd.array([0] * 9000, "Int8")})
    changed = frame.copy()
    changed.loc[4321, column] = {"n": -1, "text": "x" * 299 + "y", "maybe": None}[column]
    nock.install()
    assert [is_reused(rows.query("n != 7")) for rows in (frame, frame.copy(), changed)] == [
        False,
        True,
        False,
    ]


READERS = {
    "parquet": (lambda frame: frame.to_parquet("in", compression=None), lambda: pd.read_parquet("in")),
    "feather": (
        lambda frame: frame.to_feather("in", compression="uncompressed"),
        lambda: pd.read_feather("in"),
    ),
    "csv": (lambda frame: frame.to_csv("in"), lambda: pd.read_csv("in")),
    "gzip": (
        lambda frame: frame.to_csv("in", compression="gzip"),
        lambda: pd.read_csv("in", compression="gzip"),
    ),
    "json": (
        lambda frame: frame.to_json("in", orient="records", lines=True),
        lambda: pd.read_json("in", lines=True),
    ),
    "cache": (lambda frame: frame.to_csv("in", index=False), lambda: nock.open("in")),
    "dataset": (lambda frame: frame.to_parquet("in"), lambda: nock.dataset(["in", "in"]).to_pandas()),
}


@pytest.mark.parametrize("name", READERS)
def test_a_file_that_is_written_again_is_noticed_whatever_its_times(name):
    write, read = READERS[name]
    frame = pd.DataFrame({"a": np.arange(10_000) % 5, "b": 1})
    nock.install()
    with settings(kept_csv_bytes=0):
        write(frame)
        assert [is_reused(read()) for _ in range(2)] == [False, True]
        old = os.stat("in")
        write(frame + 1)
        os.utime("in", ns=(old.st_atime_ns, old.st_mtime_ns))
        assert not is_reused(read())


def test_how_a_text_is_read_counts():
    Path("in.csv").write_text("a,b\n1,x\n2,y\n3,z\n4,w\n")
    nock.install()
    with settings(kept_csv_bytes=0):
        for options in ({"na_values": "x"}, {"na_values": "y"}, {"skiprows": [1]}, {"skiprows": [2]}):
            assert [is_reused(pd.read_csv("in.csv", **options)) for _ in range(2)] == [False, True]


def test_a_python_function_or_a_database_is_never_trusted():
    pytest.importorskip("adbc_driver_sqlite")
    with sqlite3.connect("in.sqlite") as connection:
        numbers().to_sql("t", connection, index=False)
    connection.close()
    nock.install()
    halved = nock.register_function(lambda x: x / 2, arguments=["float64"], returns="float64", name="halved")
    for program in (lambda: halved(numbers()["v"]), lambda: nock.open("sqlite:///in.sqlite", table="t")):
        assert [is_reused(program()) for _ in range(2)] == [False, False]
        assert len(tables()) == 1


def test_a_loop_may_replace_the_checkpoint_that_it_reads():
    nock.install()
    frames = [numbers()[["k"]]]
    for _ in range(3):
        frames.append(nock.checkpoint(frames[-1] + 1, "saved"))
    assert [frame["k"].sum() for frame in frames] == [10, 16, 22, 28]
    assert len(tables()) == 1


def test_what_is_not_a_checkpoint_is_left_alone():
    os.mkdir("mine")
    Path("mine/notes.txt").write_text("keep")
    with pytest.raises(FileExistsError, match="not a checkpoint"):
        nock.checkpoint(numbers(), "mine")
    with pytest.raises(NotADirectoryError):
        nock.checkpoint(numbers(), "mine/notes.txt")
    with pytest.raises(ValueError, match="mounted filesystem"):
        nock.checkpoint(numbers(), "s3://bucket/saved")
    with pytest.raises(TypeError, match="takes a DataFrame or a Series"):
        nock.checkpoint([1], "saved")
    assert (os.listdir(), os.listdir("mine"), Path("mine/notes.txt").read_text()) == (
        ["mine"],
        ["notes.txt"],
        "keep",
    )


def test_a_failure_leaves_the_earlier_checkpoint():
    nock.install()
    unstorable = pd.DataFrame({"t": pd.array([[1]], pd.ArrowDtype(pa.list_(pa.timestamp("s"))))})
    assert not is_reused(numbers())
    for folder in ("saved", "new"):
        failing = numbers()["v"].astype("int64")
        with pytest.raises(ValueError, match="non-finite"):
            nock.checkpoint(failing, folder)
        with pytest.raises(TypeError, match="cannot store"):
            nock.checkpoint(unstorable, folder)
    assert is_reused(numbers())
    assert (os.listdir(), len(tables())) == (["saved"], 1)


def flip(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)


def rewrite_manifest(**changes):
    path = Path("saved", MANIFEST)
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


DAMAGE = {
    "no manifest": lambda table: Path("saved", MANIFEST).unlink(),
    "half a manifest": lambda table: os.truncate(Path("saved", MANIFEST), 30),
    "other facts": lambda table: rewrite_manifest(facts=[True, True]),
    "no tables listed": lambda table: rewrite_manifest(tables=[]),
    "a table elsewhere": lambda table: rewrite_manifest(tables=[{"name": "../x", "size": 0, "footer": ""}]),
    "no table": Path.unlink,
    "half a table": lambda table: os.truncate(table, 100),
    "a changed footer": lambda table: flip(table, -40),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_checkpoint_is_written_again(name):
    assert not is_reused(numbers())
    DAMAGE[name](Path("saved", *tables()))
    assert [is_reused(numbers()) for _ in range(2)] == [False, True]
    assert len(tables()) == 1


def test_a_damaged_page_is_an_error():
    frame = pd.DataFrame({"v": np.random.default_rng(0).random(5000)})
    assert not is_reused(frame)
    flip(Path("saved", *tables()), 2000)
    with pytest.raises(OSError, match="checksum"):
        nock.collect(nock.checkpoint(frame, "saved"))


def test_a_newer_format_is_refused_and_kept():
    assert not is_reused(numbers())
    rewrite_manifest(version=2)
    before = tables()
    with pytest.raises(ValueError, match="format version 2"):
        nock.checkpoint(numbers(), "saved")
    assert tables() == before


def stored_in_the_fixture():
    return merged().query("k > 0").assign(span=pd.Timedelta(1, "s")).set_index(["g", "k"]).query("n > 10")


def test_a_checkpoint_of_format_1_is_read():
    """A digest is of one version of nock, so the fixture is given today's."""
    expected = stored_in_the_fixture()
    nock.install()
    nock.checkpoint(stored_in_the_fixture(), "today")
    shutil.copytree(FIXTURE, "saved")
    rewrite_manifest(digest=json.loads(Path("today", MANIFEST).read_text())["digest"])
    assert_same(nock.checkpoint(stored_in_the_fixture(), "saved"), expected)
    assert tables() == tables(FIXTURE)
