"""`nock.open` of HDF5."""

import lzma
import os
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest

import nock
from databases import stored_frames
from databases.support import assert_same
from differential.modes import on_engine
from nock._hdf5 import file as hdf5

RECORDS = np.array(
    [(1, 0.5, "é".encode(), True, (1, 2), 1 + 2j), (-2, np.nan, b"", False, (3, 4), 0j)],
    [("n", ">i4"), ("f", "f2"), ("s", "S4"), ("b", "?"), ("at", [("x", "u1"), ("y", "f8")]), ("c", "c16")],
)


@pytest.fixture
def write(tmp_path):
    def written(datasets, **options):
        with h5py.File(tmp_path / "file.h5", "w", **options) as file:
            for name, values in datasets.items():
                file[name] = values
        return tmp_path / "file.h5"

    return written


def read(path, table=None, **arguments):
    with on_engine():
        return nock.collect(nock.open(path, table=table, **arguments))


def test_a_compound_dataset_has_a_column_for_each_field(write):
    expected = {
        "n": np.array([1, -2], "i4"),
        "f": np.array([0.5, np.nan], "f4"),
        "s": ["é", ""],
        "b": [True, False],
        "at.x": np.array([1, 3], "u1"),
        "at.y": [2.0, 4.0],
        "c.real": [1.0, 0.0],
        "c.imag": [2.0, 0.0],
    }
    assert_same(read(write({"deep/records": RECORDS}, userblock_size=512)), pd.DataFrame(expected))
    assert_same(read(write({"records": RECORDS[:0]})), pd.DataFrame(expected).iloc[:0])


def test_a_group_has_a_column_for_each_dataset(write):
    ragged = np.array([np.array([1]), np.array([2, 3])], h5py.vlen_dtype("i8"))
    path = write(
        {"g/n": [1, 2], "g/s": ["é", "b"], "g/v": np.eye(2), "g/w": ragged, "g/version": 3, "m": np.eye(3)}
    )
    frame = read(path, "g")
    assert_same(frame[["n", "s"]], pd.DataFrame({"n": [1, 2], "s": ["é", "b"]}))
    assert [[row.tolist() for row in frame[name]] for name in "vw"] == [[[1, 0], [0, 1]], [[1], [2, 3]]]
    assert_same(read(path, "/g/n"), pd.DataFrame({"n": [1, 2]}))
    assert_same(read(path, "m"), pd.DataFrame(np.eye(3), columns=pd.Index([0, 1, 2])))


def test_only_the_columns_and_rows_in_use_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(hdf5, "PIECE_BYTES", 8000)
    whole = pd.DataFrame({"a": np.arange(10_000), "b": np.arange(10_000) / 4, "k": np.arange(10_000) % 7})
    with h5py.File(tmp_path / "long.h5", "w") as file:
        for name, values in whole.items():
            file.create_dataset(name, data=values, chunks=(300,), compression="gzip")

    def cost_of(work):
        before = nock.stats().bytes_read
        return work(), nock.stats().bytes_read - before

    with on_engine():
        table = nock.open(tmp_path / "long.h5")
        assert cost_of(lambda: table.shape) == ((10_000, 3), 0)
        assert cost_of(table.a.sum) == (whole.a.to_numpy().sum(), 80_000)
        assert cost_of(table.b.iloc[9000:9002].to_dict) == ({9000: 2250.0, 9001: 2250.25}, 16)
        picked = nock.collect(table[table.k == 3].iloc[200:900])
    assert_same(picked, whole[whole.k == 3].iloc[200:900])


@pytest.mark.parametrize("fixture", sorted(path.name for path in stored_frames.FIXTURES.glob("*.xz")))
def test_what_pandas_wrote(tmp_path, fixture):
    path = tmp_path / "frames.h5"
    path.write_bytes(lzma.decompress((stored_frames.FIXTURES / fixture).read_bytes()))
    causes = {"lists": "read_hdf.*pickled", "repeated": "repeat", "periods": "periods", "blosc": "blosc"}
    for key, (frame, _) in stored_frames.frames().items():
        if key in causes:
            with pytest.raises(ValueError, match=causes[key]):
                read(path, key)
        elif key == "objects":
            assert_same(read(path, key), frame.astype({"s": "str", "o": "str"}))
        elif stored_frames.is_written(key, fixture):
            assert_same(read(path, key), pd.DataFrame(frame))
    with pytest.raises(ValueError, match=r"table=.*'/fixed'.*'/nested/by_levels'"):
        read(path)


def test_a_pickled_description_is_never_run(write, tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "marker"),)

    path = write({"frame/table": RECORDS})
    with h5py.File(path, "a") as file:
        file["frame"].attrs["pandas_type"] = np.bytes_(pickle.dumps(Marker(), 0))
    with pytest.raises(ValueError, match="read_hdf"):
        read(path)
    assert not (tmp_path / "marker").exists()


def test_text_in_another_encoding(write):
    path = write({"s": np.array(["é".encode("latin-1")])})
    with pytest.raises(ValueError, match=r"'s' is not in utf-8.*encoding="):
        read(path)
    assert read(path, encoding="latin-1").s.tolist() == ["é"]
    assert read(write({"s": np.array([b"a\0b", b"c"])})).s.tolist() == ["a\0b", "c"]


def test_what_is_no_table_names_its_cause(write):
    path = write({"g/a": [1, 2], "g/b": [1], "one": 1, "h/n": [1], "h/raw": np.array([b"ab"], "V2")})
    for table, cause in (
        ("g", "'/g/a' has 2 rows and '/g/b' has 1"),
        ("one", "single value"),
        ("x", "no 'x'.*'/h'"),
    ):
        with pytest.raises(ValueError, match=cause):
            read(path, table)
    with pytest.warns(UserWarning, match="leaves out the column 'raw'"):
        assert list(read(path, "h")) == ["n"]
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(OSError, match=r"damaged.*truncated"):
        read(path, "h")


def test_values_in_other_files_are_never_taken_from_this_one(write):
    path = write({"x": [1, 2], "link": h5py.ExternalLink("b.h5", "x"), "soft": h5py.SoftLink("/link")})
    with h5py.File(path, "a") as file:
        for name, source in {"near": ".", "far": "b.h5"}.items():
            layout = h5py.VirtualLayout((2,), "i8")
            layout[:] = h5py.VirtualSource(source, "x", (2,))
            file.create_virtual_dataset(f"virtual/{name}", layout)
    assert read(path, "virtual/near").near.tolist() == [1, 2]
    assert list(read(path, "/")) == ["x"]
    for table, cause in {
        "link": "link to 'x' in 'b.h5'",
        "soft": "no 'soft'",
        "virtual/far": "'b.h5'",
    }.items():
        with pytest.raises(ValueError, match=cause):
            read(path, table)


def test_a_file_that_changes(write):
    with on_engine():
        path = write({"n": [1, 2]})
        table = nock.open(path)
        path.write_bytes(b"gone")
        assert table.n.tolist() == [1, 2]
        table = nock.open(write({"n": [1, 2]}))
        write({"n": np.arange(999)})
        with pytest.raises(OSError, match="has changed"):
            table.n.sum()
