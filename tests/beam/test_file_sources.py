"""read_parquet and read_csv as splittable sources, whose rows have an order."""

import gc
import gzip
import warnings

import apache_beam as beam
import numpy as np
import pandas as pd
import pytest
from cases_on_beam import FAILED, IN_STAGES, chosen, run
from pandas.testing import assert_frame_equal, assert_series_equal
from pipelines import elements, pipeline

from differential.modes import settings
from differential.reference import reference_pandas
from nock.beam import DataframeTransform, collect, read_csv, read_parquet, to_pcollection

TABLE = pd.DataFrame({"n": np.arange(23), "key": list("abcab" * 5)[:23], "x": np.arange(23) * 7 % 5 / 2})


@pytest.fixture(autouse=True)
def split_everything():
    with settings(min_rows=0):
        yield


def in_order(df):
    return df.assign(before=df.groupby("key").x.shift()).drop_duplicates(["key", "x"], keep="last").iloc[2:9]


def test_parquet_is_read_in_pieces_and_keeps_its_order(tmp_path):
    TABLE[:15].to_parquet(tmp_path / "a.parquet")
    TABLE[15:].to_parquet(tmp_path / "b.parquet", row_group_size=2, index=False)
    expected = in_order(TABLE)
    frame = pipeline() | "Read" >> read_parquet(tmp_path)
    assert len(frame) == 23
    assert_frame_equal(collect(frame | DataframeTransform(in_order)), expected)
    frame = pipeline() | read_parquet(tmp_path / "*.parquet", columns=["n"])
    assert sorted(map(len, elements(to_pcollection(frame, yield_elements="pandas")))) == [4, 4, 5, 5, 5]


def test_windows_of_so_many_rows_run_in_blocks_on_every_worker(tmp_path):
    def moving(df):
        return df.assign(a=df.x.shift(2), b=df.n.diff(-1), c=df.x.rolling(3, center=True).mean())

    table = pd.DataFrame({"n": np.arange(100) ** 2, "x": np.arange(100) * 7 % 11 / 2})
    table.to_parquet(tmp_path / "table")
    expected = moving(table)
    with warnings.catch_warnings(action="error", category=pd.errors.PerformanceWarning):
        found = collect(moving(pipeline(piece_rows=30) | read_parquet(tmp_path / "table")))
    assert_frame_equal(found, expected)


def test_resampling_runs_in_stages_and_fills_the_empty_bins(tmp_path):
    def binned(df):
        values = df.set_index("t")
        return (
            values.n.resample("1min").agg(["sum", "count"]),
            values.groupby("key").x.resample("2h").last(),
            df.groupby([pd.Grouper(key="t", freq="D"), "key"]).n.last(),
        )

    table = TABLE.assign(t=pd.Timestamp("2024-03-01") + pd.to_timedelta(TABLE.n**3 * 7 % 3000, "min"))
    table.to_parquet(tmp_path / "table")
    with reference_pandas():
        expected = binned(table)
    found = collect(*binned(pipeline(parts=2, piece_rows=12) | read_parquet(tmp_path / "table")))
    assert_frame_equal(found[0], expected[0])
    assert_series_equal(found[1], expected[1])
    assert_series_equal(found[2], expected[2])


def test_csv_has_the_dtypes_of_the_whole_text_in_every_piece(tmp_path):
    lines = [f'{n},{n},{n},"two\nlines, {n}",2024-01-{n + 1:02} 10:00:00.0,' for n in range(17)]
    text = "\n".join(["n,gaps,text,quoted,time,late", *lines, "17,,x,,2024-02-01 10:00:00.123456789,1.5", ""])
    (tmp_path / "one.csv").write_text(text)
    (tmp_path / "two.csv").write_text(text)
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(text.encode()))
    into, options = pipeline(), {"parse_dates": ["time"]}
    expected = pd.read_csv(tmp_path / "one.csv", **options)
    one, both, packed = (into | read_csv(tmp_path / name, **options) for name in ("one.csv", "*.csv", "*.gz"))
    found = collect(one[one.n % 4 > 0], both, packed)
    assert_frame_equal(found[0], expected[expected.n % 4 > 0])
    assert_frame_equal(found[1], pd.concat([expected, expected], ignore_index=True))
    assert_frame_equal(found[2], expected)
    assert sorted(map(len, elements(to_pcollection(one, yield_elements="pandas")))) == [3, 5, 5, 5]


def test_a_composite_transform_can_read_and_write(tmp_path):
    class Keys(beam.PTransform):
        def expand(self, begin):
            df = begin | read_csv(tmp_path / "table.csv", splittable=True)
            df.to_csv(tmp_path / "copy.csv", transform_label="Copy")
            return to_pcollection(df.key)

    TABLE.to_csv(tmp_path / "table.csv")
    keys = pipeline() | Keys()
    assert "Keys/Copy" in keys.pipeline.applied_labels
    assert sorted(elements(keys)) == sorted(TABLE.key)


def test_bad_files_are_refused_when_the_pipeline_is_built(tmp_path):
    (tmp_path / "bad").write_text("a,b\n1,2\n1,2,3,4\n")
    with pytest.raises(pd.errors.ParserError, match="line 3"):
        pipeline() | read_csv(tmp_path / "bad")
    with pytest.raises(ValueError, match=r"cannot read .*bad"):
        pipeline() | read_parquet(tmp_path / "bad")
    for read in read_csv, read_parquet:
        with pytest.raises(FileNotFoundError):
            pipeline() | read(tmp_path / "absent")
    TABLE.to_csv(tmp_path / "good")
    with pytest.raises(ValueError, match="nock_piece_rows takes a number"):
        pipeline(piece_rows=0) | read_csv(tmp_path / "good")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_file_that_changes_before_the_run_is_an_error(tmp_path, kind):
    path = tmp_path / "table"
    getattr(TABLE, f"to_{kind}")(path)
    frame = pipeline() | {"csv": read_csv, "parquet": read_parquet}[kind](path)
    gc.collect()  # nothing else refers to the pipeline
    getattr(TABLE[:9], f"to_{kind}")(path)
    with pytest.raises(Exception, match="has changed since the pipeline was built"):
        collect(frame)


def test_a_slice_of_the_differential_cases_passes_with_worker_processes():
    verdicts = list(run(chosen(150), workers=2))
    assert [one for one in verdicts if one.kind == FAILED] == []
    assert sum(one.kind == IN_STAGES for one in verdicts) > len(verdicts) / 2


def test_workers_keep_the_frequency_of_an_index_and_both_zeros_of_a_level():
    cases = [*chosen(1, "periods=14)).iloc[::3]"), *chosen(1, "lists_both_zeros")]
    assert [one.kind for one in run(cases, workers=0)] == [IN_STAGES] * 2
