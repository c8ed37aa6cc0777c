"""`to_csv` and `to_parquet` of a pipeline's frames."""

import os
from unittest import mock

import apache_beam as beam
import pandas as pd
import pyarrow.parquet as pq
import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.transforms import trigger
from pipelines import elements, pipeline
from streams import assert_same_rows, event, events, finish, plain_pandas, scripted, streaming

from nock.beam import read_parquet, to_csv, to_dataframe, to_parquet


@pytest.fixture
def source(tmp_path_factory):
    path, df = tmp_path_factory.mktemp("source") / "events.parquet", events(40)
    with plain_pandas():
        df.to_parquet(path)
    return path, df


def read(folder, pattern, reader, **options):
    with plain_pandas():
        return [reader(path, **options) for path in sorted(folder.glob(pattern))]


def test_every_row_is_written_once_though_bundles_are_repeated(source, tmp_path):
    own = pipeline(bundle_repeat=1)
    df = own | read_parquet(source[0])
    names = to_parquet(df, tmp_path / "all.parquet")
    df[["id", "k"]].to_csv(tmp_path / "new" / "keys.csv.gz", sep=";", index=False, num_shards=3)
    df.groupby("k").n.sum().to_csv(path_or_buf=f"{tmp_path}/sums/")
    df[df.n < 0].to_parquet(tmp_path / "none")
    assert set(elements(names)) == {str(path) for path in tmp_path.glob("all-*.parquet")}
    assert sorted(os.listdir(tmp_path / "new")) == [f"keys-0000{at}-of-00003.csv.gz" for at in range(3)]
    assert not list(tmp_path.rglob(".*"))
    with plain_pandas():
        df, sums = source[1], source[1].groupby("k")[["n"]].sum()
        assert_same_rows(read(tmp_path, "all-*", pd.read_parquet), df)
    assert_same_rows(read(tmp_path, "new/*", pd.read_csv, sep=";"), df[["id", "k"]])
    assert_same_rows(read(tmp_path, "sums/part-*.csv", pd.read_csv, index_col=0), sums)
    empty = pq.ParquetFile(tmp_path / "none-00000-of-00001")
    assert (empty.metadata.num_rows, empty.schema_arrow.names) == (0, list(df))
    assert "nock" in empty.metadata.created_by


def test_a_failure_leaves_no_file_under_a_final_name(source, tmp_path):
    own, create = pipeline(), FileSystems.create
    to_csv(own | read_parquet(source[0]), tmp_path / "out.csv", num_shards=2)

    def fail_second(path, **options):
        if made.call_count == 2:
            raise OSError("the disk is full")
        return create(path, **options)

    with mock.patch.object(FileSystems, "create", side_effect=fail_second) as made:  # noqa: SIM117
        with pytest.raises(Exception, match="the disk is full"):
            finish(own)
    assert [name[:6] for name in os.listdir(tmp_path)] == [".nock-"]


def test_a_stream_is_written_by_window_and_pane(tmp_path):
    own = streaming()
    rows = scripted(own, [event(1, n=1), event(2, n=2), event(61, n=4)], 65, [event(3, n=8)], 66)
    late = {"trigger": trigger.AfterWatermark(late=trigger.AfterCount(1)), "allowed_lateness": 600}
    late["accumulation_mode"] = trigger.AccumulationMode.ACCUMULATING
    df = to_dataframe(rows | "Once" >> beam.WindowInto(beam.window.FixedWindows(120)))
    df[["k", "n"]].set_index("n").to_parquet(tmp_path / "rows.parquet")
    df = to_dataframe(rows | "Often" >> beam.WindowInto(beam.window.FixedWindows(60), **late))
    df.groupby("k").n.sum().to_csv(tmp_path / "sums.csv", header=False)
    to_dataframe(rows).resample("2min", on="t").n.sum().to_csv(tmp_path / "bins.csv", header=False)
    finish(own)

    def files(stem):
        return {path.name: path for path in sorted(tmp_path.glob(f"{stem}-*"))}

    found = {name: sorted(pq.read_table(path)["n"].to_pylist()) for name, path in files("rows").items()}
    assert found == {
        "rows-20231114T221400-20231114T221600-00000-of-00001.parquet": [1, 2],
        "rows-20231114T221600-20231114T221800-00000-of-00001.parquet": [4],
    }
    assert [(name.split("-")[1:4], path.read_text()) for name, path in files("sums").items()] == [
        (["20231114T221500", "20231114T221600", "pane00000"], "a,3\n"),
        (["20231114T221500", "20231114T221600", "pane00001"], "a,11\n"),
        (["20231114T221600", "20231114T221700", "pane00000"], "a,4\n"),
    ]
    assert len("".join(path.read_text() for path in files("bins").values()).splitlines()) == 2


def test_mistakes_raise_when_the_pipeline_is_built(source, tmp_path):
    df = pipeline() | read_parquet(source[0])
    with pytest.raises(TypeError, match="colour"):
        df.to_csv(tmp_path / "out", colour="red")
    with pytest.raises(NotImplementedError, match="takes no mode"):
        df.to_csv(tmp_path / "out", mode="a")
    with pytest.raises(TypeError, match="takes the frame of a pipeline"):
        to_parquet(source[1], tmp_path / "out")
    with pytest.raises(ValueError, match="uses the default index"):
        to_dataframe(scripted(streaming())).to_csv(tmp_path / "out")
    assert not os.listdir(tmp_path)
