"""Arrow's extension types keep their names and metadata on every way through nock."""

import numpy as np
import pandas as pd
import program
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nock

pytestmark = pytest.mark.usefixtures("engine")


class Unit(pa.ExtensionType):
    def __init__(self, unit, storage):
        self.unit = unit
        super().__init__(storage, "test.unit")

    def __arrow_ext_serialize__(self):
        return self.unit

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, unit):
        return cls(unit, storage)

    def __eq__(self, other):
        return type(other) is Unit and (self.unit, self.storage_type) == (other.unit, other.storage_type)

    def __hash__(self):
        return hash(self.unit)


def in_unit(unit, *values, storage=None):
    array = pa.array(values, storage)
    return pa.ExtensionArray.from_storage(Unit(unit, array.type), array)


GRAMS = in_unit(b"g\0\xff", 1, None, 1)
TENSORS = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(18.0).reshape(3, 2, 3))
TABLE = pa.table(
    {
        "k": [0, 1, 2],
        "tensor": TENSORS,
        "turned": pa.ExtensionArray.from_storage(
            pa.fixed_shape_tensor(pa.float64(), [2, 3], ["h", "w"], [1, 0]), TENSORS.storage
        ),
        "uuid": pa.array([bytes(16), None, b"0123456789abcdef"], pa.uuid()),
        "grams": GRAMS,
        "text": in_unit(b"words", "a", None, "b"),
        "zoned": in_unit(b"", 1, 2, None, storage=pa.timestamp("us", "Asia/Tokyo")),
        "point": in_unit(b"m", {"x": 1.5, "name": "a"}, None, {"x": 2.0, "name": None}),
        "in a list": pa.ListArray.from_arrays([0, 2, 2, 3], GRAMS),
        "in a struct": pa.StructArray.from_arrays([GRAMS], ["weight"]),
    }
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(TABLE, "in.parquet")
    with pa.ipc.new_file("in.feather", TABLE.schema) as writer:
        writer.write(TABLE)
    pa.register_extension_type(GRAMS.type)
    nock.options.on_fallback = "raise"
    yield
    pa.unregister_extension_type("test.unit")


def read(path):
    return pq.read_table(path) if path.endswith("parquet") else pa.ipc.open_file(path).read_all()


def assert_is_the_table(table):
    assert table.schema.types == TABLE.schema.types and table.to_pydict() == TABLE.to_pydict()
    assert table["in a list"].type.value_type.unit == table["in a struct"].type[0].type.unit == b"g\0\xff"


@pytest.mark.parametrize(("source", "target"), [("parquet", "feather"), ("feather", "parquet")])
def test_they_survive_readers_operators_and_writers(source, target):
    frame = getattr(pd, f"read_{source}")(f"in.{source}", dtype_backend="pyarrow")
    moved = (
        pd.concat([frame[frame.k > 0], frame[frame.k == 0]])
        .merge(frame[["k"]])
        .sort_values("k", ignore_index=True)
    )
    getattr(moved, f"to_{target}")(f"out.{target}")
    assert_is_the_table(read(f"out.{target}"))
    assert_is_the_table(nock.to_batches(moved).read_all())
    assert_is_the_table(pa.Table.from_pandas(nock.sql("select * from moved order by k", moved=moved)))


@pytest.mark.usefixtures("private_store")
def test_they_survive_a_program_that_does_not_know_them():
    program.output("convert", "in.parquet", "out.feather")
    program.output("convert", "in.feather", "out.parquet")
    program.output("store", "put", "table", "in.parquet")
    nock.store.put("frame", TABLE.to_pandas(types_mapper=pd.ArrowDtype))
    for table in (
        read("out.feather"),
        read("out.parquet"),
        nock.store.get("table"),
        program.table("store", "get", "frame"),
    ):
        assert_is_the_table(table)
    assert_is_the_table(pa.Table.from_pandas(nock.store.get("frame")))
    assert program.output("convert", "in.parquet") == program.output(
        "convert", "in.parquet", "--extensions=false"
    )


def test_the_programs_sql_computes_on_flat_storage_unless_it_is_told_to_keep_the_type():
    query = "select grams, count(*) as n from 'in.parquet' where grams > 0 group by grams"
    assert program.output("sql", query) == "grams,n\n1,2\n"
    assert program.table("sql", "select tensor from 'in.parquet'")["tensor"].type == TENSORS.type
    assert_is_the_table(program.table("sql", "-t", "t=in.parquet", "--extensions", "select * from t"))


def test_an_extension_whose_values_parquet_alters_is_not_claimed():
    pq.write_table(pa.table({"t": in_unit(b"", 1, storage=pa.timestamp("s"))}), "seconds.parquet")
    assert program.table("convert", "seconds.parquet")["t"].type == pa.timestamp("ms")


def test_computed_tensors_reach_numpy_and_dlpack_without_a_copy():
    images = np.arange(600_000, dtype="float32").reshape(-1, 2, 2)
    frame = pd.DataFrame({"k": np.arange(len(images)), "image": nock.from_tensor(images)})
    frame.to_parquet("images.parquet", row_group_size=50_000)
    for source in (frame, pd.read_parquet("images.parquet", dtype_backend="pyarrow")):
        column = source[source.k != 7]["image"]
        tensor = nock.to_tensor(column)
        np.testing.assert_array_equal(tensor, np.delete(images, 7, 0), strict=True)
        assert np.shares_memory(tensor, nock.to_tensor(column))
        assert np.shares_memory(tensor, np.from_dlpack(tensor))
