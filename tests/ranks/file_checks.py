"""What `test_files.py` has every rank run, in one job. pandas' answers are computed while nock is off."""

import contextlib
import errno
import gzip
import io
import os
import resource
import signal
import sqlite3
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import nock
from nock import _ranks
from nock._options import switches

ROWS = 600
EXHAUSTIVE = os.environ.get("NOCK_TEST_EXHAUSTIVE") == "1"
LAST = _ranks.count() - 1
CHECKS = []


def check(function):
    CHECKS.append(function)
    return function


@contextlib.contextmanager
def plain():
    nock.uninstall()
    try:
        yield
    finally:
        nock.install()


def prepare(work):
    """Rank 0 does it while the others wait."""
    with plain():
        _ranks.on_first("preparing", work)


def sample(rows=ROWS):
    random = np.random.default_rng(5)
    with plain():
        return pd.DataFrame(
            {
                "key": random.permutation(rows),
                "part": random.choice(["a", "b", "c d"], rows),
                "value": np.where(random.random(rows) < 0.1, np.nan, random.random(rows)),
                "text": [f'line "{i}",\nand more' if i % 7 == 0 else f"t{i}" for i in range(rows)],
                "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) * 61 + 1, "s"),
            }
        )


def source():
    """A deferred frame, and what pandas makes of it."""
    frame = sample()
    if not _ranks.on_first("looking", lambda: os.path.exists("source.parquet")):
        prepare(lambda: frame.to_parquet("source.parquet", row_group_size=100))
    with plain():
        expected = frame.sort_values("key")
    return pd.read_parquet("source.parquet").sort_values("key"), expected


def by_pandas(function, *args, **kwargs):
    with plain():
        return getattr(*function)(*args, **kwargs)


def read(path, **options):
    return by_pandas((pd, "read_parquet"), path, **options)


def litter():
    return [str(path) for path in Path().rglob(".nock-*")]


def in_both_ways(function):
    def both():
        for switches.ranks_apart in (False, True):
            function()
        switches.ranks_apart = False

    both.__name__ = function.__name__
    return check(both)


@in_both_ways
def parquet_is_one_file_with_a_part_from_each_rank():
    frame, expected = source()
    frame.to_parquet("out.parquet", bloom_filter_options={"key": True} if _has_blooms() else None)
    assert_frame_equal(read("out.parquet"), expected)
    assert pq.ParquetFile("out.parquet").num_row_groups == _ranks.count()

    frame.to_parquet("out.parquet", row_group_size=70, max_rows_per_page=20)
    assert_frame_equal(read("out.parquet"), expected)
    for key in (3, ROWS // 2, ROWS - 2):  # which the page index finds
        found = pd.read_parquet("out.parquet", filters=[("key", "==", key)])
        assert found["text"].tolist() == [expected["text"].iloc[key]]

    frame.reset_index(drop=True).to_parquet("out.parquet")
    assert_frame_equal(read("out.parquet"), expected.reset_index(drop=True), check_index_type=True)
    assert not litter()


def _has_blooms():
    return "bloom_filter_options" in pq.write_table.__code__.co_varnames


@in_both_ways
def ranks_without_rows_add_nothing():
    frame, expected = sample(), sample()
    for least in (ROWS - 5, ROWS):
        with plain():
            few = expected.iloc[least:]
        deferred = frame.assign(place=np.arange(ROWS))
        deferred = deferred[deferred["place"] >= least].drop(columns="place")
        deferred.to_parquet("few.parquet", index=False)
        assert_frame_equal(read("few.parquet"), few.reset_index(drop=True))
        deferred.to_csv("few.csv.gz", header=False)
        assert gzip.decompress(Path("few.csv.gz").read_bytes()).decode() == by_pandas(
            (few, "to_csv"), header=False
        )
        deferred.to_csv("few.csv")
        assert Path("few.csv").read_bytes().decode() == by_pandas((few, "to_csv"))
        options = {"orient": "records", "lines": True, "date_format": "iso"}
        deferred.to_json("few.jsonl", **options)
        assert Path("few.jsonl").read_text() == by_pandas((few, "to_json"), **options)


@in_both_ways
def text_has_the_bytes_that_pandas_writes():
    frame, expected = source()
    before = nock.stats().queries
    frame.to_csv("out.csv", chunksize=100)
    assert nock.stats().queries == before + 1, "the shares were refused"
    text = by_pandas((expected, "to_csv"))
    assert Path("out.csv").read_text() == text
    frame.to_csv("out.csv.gz")
    assert gzip.decompress(Path("out.csv.gz").read_bytes()).decode() == text
    frame.to_csv("out.csv.zst")
    with pa.input_stream("out.csv.zst") as stream:
        assert stream.read().decode() == text
    assert len(pd.read_csv("out.csv.zst")) == ROWS
    frame.to_csv("out.csv", encoding="utf-16")
    assert Path("out.csv").read_bytes() == text.encode("utf-16")
    for lines in (True, False):
        options = {"orient": "records", "lines": lines, "date_format": "iso"}
        frame.to_json("out.json", **options)
        assert Path("out.json").read_text() == by_pandas((expected, "to_json"), **options)
    assert not litter()


@check
def times_are_aligned_as_in_the_chunks_of_pandas():
    for odd_rows in ([243], range(0, ROWS, 20), range(0, ROWS - 3, 2)):
        with plain():
            times = pd.Series(pd.Timestamp("2024-01-01"), range(ROWS), "M8[ms]")
            times.iloc[list(odd_rows)] += pd.Timedelta(1, "ms")
            frame = times.to_frame("time")
        for chunksize in (7, 111, ROWS - 2):
            frame.to_csv("times.csv", chunksize=chunksize)
            assert Path("times.csv").read_text() == by_pandas((frame, "to_csv"), chunksize=chunksize)


@check
def partitions_read_back_as_those_of_pandas():
    frame, expected = source()
    prepare(lambda: expected.to_parquet("theirs", partition_cols=["part"]))
    for options in ({}, {"existing_data_behavior": "delete_matching"}):
        frame.to_parquet("new/ours", partition_cols=["part"], **options)
        assert_frame_equal(read("new/ours"), read("theirs"))
        assert len(os.listdir("new/ours/part=a")) == _ranks.count()
    frame.to_parquet("named", partition_cols=["part"], basename_template="p{i}.parquet")
    assert_frame_equal(read("named"), read("theirs"))
    assert os.listdir("named/part=a") == ["p0.parquet"]
    assert not litter()


@in_both_ways
def copy_counts_and_writes_all_rows():
    frame, expected = source()
    for name, reader in (("c.parquet", "read_parquet"), ("c.csv", "read_csv"), ("c.arrow", "read_feather")):
        count = nock.sql(f"COPY (SELECT key, text FROM t ORDER BY key) TO '{name}'", t=frame)
        assert count["count"].tolist() == [ROWS]
        assert_frame_equal(by_pandas((pd, reader), name), expected[["key", "text"]].reset_index(drop=True))


@check
def what_has_no_parts_is_written_once():
    frame, expected = source()
    frame.to_feather("out.feather")
    assert_frame_equal(by_pandas((pd, "read_feather"), "out.feather"), expected)
    text = by_pandas((expected, "to_csv"), header=False)
    frame.to_csv("log.csv", mode="a", header=False)
    with open("log.csv", "a") as file:
        frame.to_csv(file, header=False)
    nock.options.min_rows = 10 * ROWS
    expected.to_csv("log.csv", mode="a", header=False)
    expected.to_pickle("out.pickle")
    expected.to_html("out.html")
    nock.options.min_rows = 0
    assert Path("log.csv").read_text() == 3 * text
    assert_frame_equal(by_pandas((pd, "read_pickle"), "out.pickle"), expected)
    assert Path("out.html").read_text() == by_pandas((expected, "to_html"))
    frame.to_csv("out.csv.zip", header=False)
    assert by_pandas((pd, "read_csv"), "out.csv.zip", header=None).shape == (ROWS, 6)
    for name in ("out.sqlite", ":memory:"):
        with contextlib.closing(sqlite3.connect(name)) as connection:
            assert frame.head(9).to_sql("t", connection, if_exists="append") == 9
            assert connection.execute("SELECT count(*) FROM t").fetchall() == [(9,)]


@check
def each_rank_fills_what_is_its_own():
    frame, expected = source()
    assert frame.to_csv() == by_pandas((expected, "to_csv"))
    assert_frame_equal(read(io.BytesIO(frame.to_parquet())), expected)
    with tempfile.TemporaryDirectory() as folder:
        frame.to_parquet(f"{folder}/own.parquet")
        assert_frame_equal(read(f"{folder}/own.parquet"), expected)
        frame.to_pickle(f"{folder}/own.pickle")
        assert_frame_equal(nock.checkpoint(source()[0], f"{folder}/checkpoint"), expected)
        assert sorted(os.listdir(folder)) == ["checkpoint", "own.parquet", "own.pickle"]


@contextlib.contextmanager
def full_disk_on(rank):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    if _ranks.rank() == rank:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@in_both_ways
def a_failure_on_one_rank_is_that_of_all_and_changes_nothing():
    prepare(lambda: Path("old").write_text("old"))
    frame, _ = source()
    writes = [
        (LAST, lambda: frame.to_parquet("old")),
        (LAST, lambda: frame.to_csv("old")),
        (LAST, lambda: frame.to_parquet("never", partition_cols=["part"])),
        (LAST, lambda: nock.checkpoint(frame, "never")),
        (0, lambda: frame.to_parquet("old")),
        (0, lambda: frame.to_feather("old")),
        (0, lambda: frame.to_csv("old", mode="a")),
    ]
    for rank, write in writes:
        with full_disk_on(rank), pytest.raises(OSError, match="too large") as raised:
            write()
        assert raised.value.errno == errno.EFBIG
        _ranks.all_gather("looking", b"")
        assert (Path("old").read_text(), litter(), os.path.exists("never")) == ("old", [], False)
    with pytest.raises(IsADirectoryError):
        frame.to_csv(".")
    with pytest.raises(OSError, match="non-existent directory"):
        frame.to_pickle("no/such/folder")


@in_both_ways
def a_file_may_be_replaced_while_frames_read_it():
    frame, expected = source()
    for write in ("to_parquet", "to_pickle"):
        frame.to_parquet("again.parquet")
        earlier = pd.read_parquet("again.parquet")
        getattr(earlier.head(ROWS // 2), write)("again.parquet")
        assert_frame_equal(earlier, expected)


@check
def a_checkpoint_is_written_once_and_then_reused():
    frame, expected = source()
    assert_frame_equal(nock.checkpoint(frame, "saved"), expected)
    names = os.listdir("saved")
    assert_frame_equal(nock.checkpoint(source()[0], "saved"), expected)
    assert os.listdir("saved") == names
    assert_frame_equal(nock.checkpoint(source()[0].head(5), "saved"), expected.head(5))
    assert len(os.listdir("saved")) == 2 and os.listdir("saved") != names


def _outcome(text_name, options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = pd.read_csv(text_name, **options)
        except ValueError as error:
            result = error
    return result, [(type(warning.message), str(warning.message)) for warning in caught]


def compare_reading(lines, **options):
    """Returns whether the result was left deferred."""
    prepare(lambda: Path("in.csv").write_text("".join(f"{line}\n" for line in lines)))
    with plain():
        expected, expected_warnings = _outcome("in.csv", options)
    result, found_warnings = _outcome("in.csv", options)
    assert found_warnings == expected_warnings
    if isinstance(expected, Exception):
        assert type(result) is type(expected) and str(result).startswith(str(expected).strip())
        return False
    is_deferred = not nock.explain(result).startswith("already")
    assert_frame_equal(result, expected, check_exact=True)
    return is_deferred


def with_cells(cells, rows=90):
    """A text of two columns; `cells` gives the second for some rows."""
    return ["n,x", *(f"{row},{cells.get(row, cells.get('else', row))}" for row in range(rows))]


@check
def csv_has_the_types_and_errors_of_pandas_wherever_a_cell_lies():
    for row in (0, 44, 89) if EXHAUSTIVE else (44,):
        for cell in ("1.5", "", "word", "18446744073709551615", '"a,\nb"'):
            assert compare_reading(with_cells({row: cell}))
        assert compare_reading(with_cells({row: "True", "else": ""}))
        assert compare_reading(with_cells({row: "7", "else": "False"}))
        assert compare_reading(
            with_cells({row: "2024-01-02 03:04:05.123456789", "else": ""}), parse_dates=["x"]
        )
        compare_reading(
            with_cells({row: "2024-01-02T00:00+01:00", "else": "2024-01-02T00:00+02:00"}), parse_dates=["x"]
        )
        compare_reading(with_cells({row: "word"}), dtype={"x": "int64"})
        compare_reading(with_cells({row: '"never closed'}))
        for bad_lines in ("error", "warn"):
            compare_reading(with_cells({max(row, 1): "1,2", 60: "3,4,5"}), on_bad_lines=bad_lines)
    nanoseconds = {70: "2024-01-02 03:04:05.123456789", "else": "2024-01-02 03:04:05.1"}
    assert compare_reading(with_cells(nanoseconds), parse_dates=["x"])
    assert compare_reading(with_cells({}), skiprows=[3, 50, 80])
    assert compare_reading(with_cells({}, rows=1))
    # Whichever line a rank takes for the start of a record, it looks like one.
    assert compare_reading(with_cells({"else": '",' + "\n1,2" * 40 + '\n3,"'}, rows=7))


_CELLS = ("1", "-7", "2.5", "", "NA", "True", "x", '"q"', '"a,b"', '"a\nb"', '"\n1,2\n"', "-0", "9" * 19, "é")


@check
def csv_of_random_cells_is_that_of_pandas():
    random = np.random.default_rng(0)
    for _ in range(600 if EXHAUSTIVE else 10):
        rows = int(random.integers(1, 60))
        columns = [
            random.choice(random.choice(_CELLS, 3), rows, p=[0.92, 0.05, 0.03]).tolist() for _ in range(3)
        ]
        end = random.choice(["", "\r"])
        lines = [",".join(cells) + end for cells in zip(*columns, strict=True)]
        for odd in random.choice(["", "# note", "1,2,3,4", "1"], random.integers(3)):
            lines.insert(random.integers(1, rows + 1), odd)
        options = [{}, {"comment": "#"}, {"skiprows": [2, rows - 1 or 5]}, {"usecols": [0, 2]}]
        compare_reading(["a,b,c", *lines], on_bad_lines="warn", **options[random.integers(4)])


@check
def csv_counts_the_blocks_of_pandas_across_ranks():
    width, rows = 2048, 800  # a block has 256 rows
    header = ",".join(f"c{column}" for column in range(width))
    for cell_of in (
        lambda row: "word" if row % 256 == 255 else "1",  # no block is of numbers alone
        lambda row: "word" if row % 256 == 0 and row != 512 else "1",  # one is
        lambda row: "" if 512 <= row < 768 else "True",
    ):
        lines = [header, *(cell_of(row) + "," * (width - 1) for row in range(rows))]
        compare_reading(lines, usecols=[0, 1])


@check
def csv_is_surveyed_in_shares():
    frame = sample(ROWS * 60)
    frame.to_csv("long.csv")
    before = nock.stats().bytes_read
    result = pd.read_csv("long.csv", index_col=0, parse_dates=["time"], low_memory=False)
    assert nock.stats().bytes_read - before < 0.9 * os.path.getsize("long.csv")  # two passes over a third
    expected = by_pandas((pd, "read_csv"), "long.csv", index_col=0, parse_dates=["time"])
    assert_frame_equal(result, expected, check_exact=True)


@check
def json_lines_have_the_keys_types_and_errors_of_pandas():
    usual, switches.morsel_rows = switches.morsel_rows, 8
    for row in (0, 44, 89) if EXHAUSTIVE else (44,):
        for odd in ('{"a":1.5}', '{"b":"2024-01-02","a":null}', '{"a":"word"}', "{}", '{"a":'):
            lines = "".join(f"{odd}\n" if place == row else f'{{"a":{place}}}\n' for place in range(90))
            if odd.endswith(":"):
                with pytest.raises(ValueError, match=f"line {row + 1}"):
                    pd.read_json(io.StringIO(lines), lines=True)
            else:
                expected = by_pandas((pd, "read_json"), io.StringIO(lines), lines=True)
                assert_frame_equal(pd.read_json(io.StringIO(lines), lines=True), expected)
    switches.morsel_rows = usual


@check
def all_ranks_may_open_one_text_at_once():
    frame = sample()[["key", "part"]]
    frame.to_csv("opened.csv", index=False)
    for nock.options.cache_dir in ("cache", "cache", "/dev/null/none" if _ranks.rank() else "cache"):
        assert nock.open("opened.csv").groupby("part")["key"].sum().sum() == ROWS * (ROWS - 1) // 2
    assert len(list(Path("cache").rglob("*.arrow*"))) == 1


def run():
    nock.install()
    nock.options.min_rows = 0
    for function in CHECKS:
        if os.environ.get("NOCK_TEST_ONLY", "") in function.__name__:
            function()
            print(function.__name__)
