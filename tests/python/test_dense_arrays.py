"""Frames as matrices, and Series as tensors: their values, and the copies that are not made."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import nock

pytestmark = pytest.mark.usefixtures("engine")

WAYS = {
    "values": lambda df: df.values,
    "to_numpy": lambda df: df.to_numpy(),
    "floats": lambda df: df.to_numpy(float, copy=True),
    "float32": lambda df: df.to_numpy("float32"),
    "na_value": lambda df: df.to_numpy(na_value=-1),
    "asarray": np.asarray,
}
FRAMES = {
    "mixed": lambda df: df[["k", "v"]] * 2,
    "integers": lambda df: df[["k"]].assign(small=df.k.astype("uint8")),
    "filtered": lambda df: df.loc[df.k > 1, ["v", "k"]],
    "empty": lambda df: df.loc[df.k > 9, ["v", "k"]],
    "gaps": lambda df: df[["k"]].merge(pd.DataFrame({"k": [1], "n": [5]}), how="left"),
    "bools": lambda df: df[["v"]].assign(large=df.k > 1),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_deferred_frame_gives_the_matrix_that_pandas_does(path, table, way):
    for make in FRAMES.values():
        nock.uninstall()
        expected = WAYS[way](make(table))
        nock.install()
        frame = make(pd.read_parquet(path))
        for _ in range(2):
            actual = WAYS[way](frame)
            assert actual.dtype == expected.dtype
            assert pd.DataFrame(actual).equals(pd.DataFrame(expected))


@pytest.mark.parametrize("way", ["values", "to_numpy", "asarray"])
def test_the_engine_writes_the_matrix_in_place(way):
    source = pd.DataFrame(np.ones((50_000, 4)))
    WAYS[way](source * 3)
    frame = source * 2
    tracemalloc.start()
    try:
        matrix = WAYS[way](frame)
        allocated_by_numpy = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert allocated_by_numpy < matrix.nbytes / 10
    matrix[:] = 0
    assert frame.sum().tolist() == [100_000] * 4


def test_columns_that_are_still_the_input_are_a_view_of_it():
    array = np.arange(40.0).reshape(10, 4)
    frame = pd.DataFrame(array, columns=list("abcd"), copy=False)
    nock.options.min_rows = 5
    assert np.shares_memory(frame[["b", "c"]].values, array)


def test_a_tensor_goes_in_and_out_without_a_copy():
    images = np.arange(60, dtype="float32").reshape(5, 3, 4)
    frame = pd.DataFrame({"label": [0, 1, 0, 1, 1], "image": nock.from_tensor(images)})
    assert np.shares_memory(nock.to_tensor(frame["image"]), images)
    assert_array_equal(nock.to_tensor(frame["image"].iloc[2:]), images[2:], strict=True)
    assert_array_equal(nock.to_tensor(frame[frame.label == 1]["image"]), images[[1, 3, 4]], strict=True)
    assert_array_equal(nock.to_tensor(nock.from_tensor(images.T)), images.T, strict=True)
    assert nock.to_tensor(nock.from_tensor(images[:0])).shape == (0, 3, 4)


def test_tensors_pass_through_registered_functions():
    vectors = nock.from_tensor(np.arange(6.0).reshape(3, 2))
    kind = vectors.dtype.pyarrow_dtype
    flip = nock.register_function(lambda v: v.to_numpy_ndarray()[:, ::-1], arguments=[kind], returns=kind)
    assert nock.to_tensor(flip(vectors)).tolist() == [[1, 0], [3, 2], [5, 4]]


def test_lists_of_a_fixed_size_and_permuted_tensors_are_tensors_too():
    lists = pd.Series([[[1, 2]], [[3, None]], None], dtype=pd.ArrowDtype(pa.list_(pa.list_(pa.int8(), 2), 1)))
    assert_array_equal(nock.to_tensor(lists.iloc[:1]), np.array([[[1, 2]]], "int8"), strict=True)
    turned = np.arange(24).reshape(2, 3, 4).transpose(0, 2, 1)
    column = pd.arrays.ArrowExtensionArray(pa.FixedShapeTensorArray.from_numpy_ndarray(turned))
    assert_array_equal(nock.to_tensor(pd.Series(column)), turned, strict=True)
    with pytest.raises(ValueError, match="missing value"):
        nock.to_tensor(lists.iloc[:2])
    with pytest.raises(ValueError, match="missing row"):
        nock.to_tensor(lists)
    with pytest.raises(TypeError, match="not one of int64"):
        nock.to_tensor(pd.Series([1]))
    with pytest.raises(TypeError, match=r"the shape \(3,\)"):
        nock.from_tensor(np.ones(3))
    with pytest.raises(ValueError, match="mask"):
        nock.from_tensor(np.ma.masked_equal([[1, 2]], 2))
