"""The kinds of mistake that readers and writers of files invite. Each program gets an empty folder."""

import multiprocessing
import shutil
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from differential import assert_agrees
from differential.modes import on_engine
from differential.reference import reference_pandas

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def _csv(folder, text):
    path = folder / "table.csv"
    path.write_bytes(text.encode())
    return path


def _parquet(folder, name="table", rows=3, statistics=True, **columns):
    path = folder / f"{name}.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=rows, write_statistics=statistics)
    return path


@program
def a_source_is_appended_to_and_then_copied_over(folder):
    path = _csv(folder, "city,rain\nOslo,7\nLima,0\n")
    wet = pd.read_csv(path).query("rain > 0")
    wet.to_csv(path, mode="a", header=False, index=False)
    both = pd.read_csv(path)
    (folder / "other.csv").write_text("x\n1\n")
    shutil.copyfile(folder / "other.csv", path)
    return wet, both.rain.cumsum()


@program
def a_folder_is_removed_under_a_join(folder):
    (folder / "parts").mkdir()
    for part in range(2):
        _parquet(folder / "parts", f"p{part}", n=[part, 5, 6])
    rows = pd.read_parquet(folder / "parts")
    joined = rows.merge(rows, on="n")
    shutil.rmtree(folder / "parts")
    return joined


def _largest(rows):
    return rows.groupby("n").size().max()


@program
def forked_workers_get_a_frame_that_is_still_pending(folder):
    rows = pd.read_parquet(_parquet(folder, n=[4, 4, 1, 4, 1]))
    here = _largest(rows)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return here, pool.apply_async(_largest, [rows[rows.n < 4]]).get(30)


@program
def types_change_far_down_a_file(folder):
    start = "".join(f"{row},true,{row},1\n" for row in range(12_000))
    rows = pd.read_csv(_csv(folder, f"id,on,huge,sign\n{start},,{2**63},-0.0\n"), low_memory=False)
    return rows[rows.id < 2], rows.dtypes, rows.huge.max()


@program
def text_is_not_taken_for_times_or_truth(folder):
    return pd.read_csv(
        _csv(folder, "when,span,word,code\n2021-05-06T07:08Z,1 days,yes,0x1F\n2021-05-07,2h,no,1_000\n")
    )


@program
def files_with_next_to_nothing(folder):
    texts = ["only\r\n", "a,b\n\n\n", '"a\nb",c', "a,b\n,", "\ufeffa"]
    return [pd.read_csv(_csv(folder, text)).copy().pipe(lambda rows: (rows, len(rows))) for text in texts]


@program
def written_text_is_spelled_as_pandas_spells_it(folder):
    stamps = pd.to_datetime(["2020-10-25 00:30", "2020-10-25 01:30", None], utc=True).tz_convert(
        "Europe/London"
    )
    rows = pd.DataFrame({"at": stamps, "x": np.float32([0.1, 1e16, -0.0]), "s": ["", "a;b\r", None]})
    rows.assign(span=rows["at"].diff()).to_csv(folder / "out.csv", sep=";", decimal=",")
    return (folder / "out.csv").read_bytes()


@program
def zones_survive_a_file_a_join_and_a_group_by(folder):
    stamps = pd.date_range("2023-03-12 05:30", periods=4, freq="h", tz="UTC", unit="ms")
    rows = pd.read_parquet(_parquet(folder, at=stamps.tz_convert("America/Chicago"), k=[0, 1, 0, 1]))
    last = rows.groupby("k", as_index=False)["at"].last()
    return (
        rows.merge(last, on="k"),
        rows["at"].dt.strftime("%H %z"),
        rows.set_index("at").resample("D").size(),
    )


@program
def labels_count_through_skipped_row_groups_and_files(folder):
    paths = [_parquet(folder, f"p{part}", 2, n=np.arange(5) + 10 * part) for part in range(3)]
    rows = pd.read_parquet(folder)
    apart = pd.concat([pd.read_parquet(path) for path in paths])
    return rows[rows.n % 10 == 4], rows[rows.n > 21].n.idxmin(), apart[apart.n > 12], rows.tail(6)


@program
def statistics_hide_nothing(folder):
    floats = pa.array([np.nan, 1.0, np.nan, -0.0, -0.0, -0.0, None, None, None])
    results = []
    for statistics in (True, False):
        words = ["z" * 300 + end for end in "abcdefghi"]
        path = _parquet(
            folder, f"t{statistics}", 3, statistics, x=floats, u=np.uint64([1, 2, 2**63] * 3), s=words
        )
        rows = pd.read_parquet(path)
        masks = ~(rows.x <= 1), rows.x == 0, rows.x.isin([np.nan]), rows.u > 2**62, rows.s > words[4]
        results += [rows[mask].index.tolist() for mask in masks]
    return results


@program
def other_libraries_get_real_objects(folder):
    rows = pd.read_parquet(_parquet(folder, n=[1, 2, 3], s=["x", None, "z"]))
    kept = rows[rows.n > 1]
    batch = pa.RecordBatch.from_pandas(kept.copy(), preserve_index=False)
    return batch.to_pydict(), np.frombuffer((kept.n * 2).to_numpy(), np.int64), np.add.outer(kept.n.values, 1)


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_files(tmp_path, function):
    (tmp_path / "pandas").mkdir()
    (tmp_path / "nock").mkdir()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        with reference_pandas():
            expected = function(tmp_path / "pandas")
        with on_engine(on_fallback="allow"):
            assert_agrees(function(tmp_path / "nock"), expected)
