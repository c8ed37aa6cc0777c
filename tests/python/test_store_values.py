"""What is put in the store comes back exactly, without a copy, and cannot be changed there."""

import datetime as dt
import shutil
import zoneinfo
from collections import OrderedDict, defaultdict
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import program
import pyarrow as pa
import pytest
from arrow_samples import FLAT, NESTED, RARE

import nock
from nock import _pandas_private as private
from nock import store

pytestmark = pytest.mark.usefixtures("private_store")

MADRID = zoneinfo.ZoneInfo("Europe/Madrid")
TIMES = pd.to_datetime(["2024-10-27 00:30", None, "2024-10-27 01:30"])
COLUMNS = {
    **{
        name: np.array([1, 0, 2], name)
        for name in ["bool", "int8", "uint64", "float16", "float32", "complex128", ">i4"]
    },
    "floats": [-0.0, np.nan, np.inf],
    "times": TIMES.as_unit("s"),
    "zoned": TIMES.tz_localize("UTC").tz_convert(MADRID),
    "offset": TIMES.tz_localize(dt.timezone(dt.timedelta(hours=-3), "Z3")),
    "dateutil": TIMES.tz_localize(dateutil.tz.tzoffset("X", 90 * 60)),
    "durations": pd.to_timedelta([1, None, -5], unit="ms").as_unit("us"),
    "periods": TIMES.to_period("Q-NOV"),
    **{name: pd.array([1, None, 0], name) for name in ("Int8", "UInt64", "Float32", "boolean")},
    "NaN beside NA": pd.arrays.FloatingArray(np.array([np.nan, 0, 1]), np.array([False, True, False])),
    **{name: pd.array(["é", None, ""], name) for name in ("str", "string[pyarrow]", "string[python]")},
    "python str": pd.array(["a", None, "b"], pd.StringDtype("python", np.nan)),
    "chunks": pd.array(pa.chunked_array([["a"], [], ["bc", None]], pa.large_string()), "str"),
    "category": pd.Categorical(["b", None, "a"], ["b", "unused", "a"], ordered=True),
    "bins": pd.cut([1, 5, np.nan], [0, 2, 9]),
    "intervals": pd.arrays.IntervalArray.from_arrays(TIMES, TIMES, closed="both"),
    "sparse": pd.arrays.SparseArray([0, 7, 0]),
    "sparse runs": pd.arrays.SparseArray([1.5, 2, np.nan], kind="block"),
    "tensors": nock.from_tensor(np.arange(12.0).reshape(3, 2, 2)).array,
    **{
        f"objects {i}": pd.Series(cells, dtype=object).array
        for i, cells in enumerate(
            [
                ["a", None, "b"],
                ["a", np.nan, "b"],
                ["a", pd.NA, "b"],
                ["a", None, np.nan],
                ["a", 1.5, np.nan],
                ["\ud800", "b", None],
                [None, None, None],
                [1, 2.0, True],
                [Decimal("1.10"), dt.date(2024, 2, 29), b"\xff"],
                [[1, [2]], {"a": (1,)}, pd.NaT],
            ]
        )
    },
    **{f"arrow {name}": pd.arrays.ArrowExtensionArray(array) for name, array in (FLAT | NESTED).items()},
}
INDEXES = {
    "range": pd.RangeIndex(9, 0, -3, name="r"),
    "integers": pd.Index([0, 1, 2], name=("a", 1)),
    "objects": pd.Index(["a", "b", "c"], dtype=object),
    "mixed": pd.Index([1, "1", (1, 2)], name=3),
    "repeats": pd.Index(["a", None, "a"]),
    "hours": pd.date_range("2024-10-27 01:00", periods=3, freq="h", tz=MADRID, unit="ms"),
    "months": pd.date_range("2024", periods=3, freq=pd.DateOffset(months=1, days=2)),
    "workdays": pd.bdate_range(
        "2024-01-01", periods=3, freq="C", weekmask="Mon Wed", holidays=["2024-01-03"]
    ),
    "durations": pd.timedelta_range(0, periods=3, freq="90s"),
    "periods": pd.period_range("2024", periods=3, freq="2W-TUE"),
    "intervals": pd.interval_range(0, 3),
    "categories": pd.CategoricalIndex([3, 1, 3], [3, 2, 1]),
    "nullable": pd.Index([1, None, 3], dtype="Int16"),
    "levels": pd.MultiIndex.from_arrays(
        [list("baab"), [*TIMES, TIMES[0]], pd.Categorical([1, 1, 2, 3])], names=["k", None, 0]
    )[:3],
}
SCALARS = [
    *(None, True, -(2**63), 2**63, -(10**5000), -0.0, float("inf"), 1j, "", "é\0", "\udc80", b"", b"\0" * 99),
    *(Decimal("-1.50E+3"), UUID(int=5), range(1, 9, 2), pd.NA, pd.NaT, dt.date.min, dt.timedelta(-1, 2, 3)),
    *(dt.time(1, 2, 3, 4, dt.UTC), dt.datetime(2024, 10, 27, 2, 30, tzinfo=MADRID, fold=1), dt.datetime.max),
    *(
        COLUMNS["zoned"][2],
        pd.Timestamp(1),
        pd.Timedelta(1),
        pd.Period("2024-03"),
        pd.Interval(0, 1.5, "left"),
    ),
    *(
        np.float32(0.1),
        np.int64(3),
        np.float64(1),
        np.True_,
        np.datetime64("2024-01"),
        np.str_("é"),
        np.dtype("m8[s]"),
    ),
    *(
        (1, [2]),
        {3},
        frozenset("a"),
        {},
        [],
        {"a": {"b": [1]}},
        {1: "a", "1": "b"},
        {"a\0": 1},
        OrderedDict(z=1, a=2),
    ),
]
TENSORS = {
    "matrix": np.arange(24, dtype="float32").reshape(2, 3, 4),
    "transposed": np.arange(6).reshape(2, 3).T,
    "strided": np.arange(20.0)[::-3],
    "no axes": np.array(5, "uint8"),
    "empty": np.empty((3, 0, 2), "complex64"),
    "days": np.array([["2024-01-01", "NaT"]], "M8[D]"),
    "text": np.array([["a", "né"], ["", "b"]]),
    "any text": np.array(["a", None], np.dtypes.StringDType(na_object=None)),
    "records": np.array(
        [(1, [2, 3], b"x")], np.dtype([("a", "i1"), ("b", ">f8", 2), ("c", "S3")], align=True)
    ),
    "objects": np.array([[1, "a"], [None, 2.5]], object),
    "masked": np.ma.array([1, 2], mask=[True, False], fill_value=9),
}


def stored(value):
    store.put("value", value, replace=True)
    return store.get("value")


def assert_same_frame(got, frame):
    check = pd.testing.assert_frame_equal if frame.ndim == 2 else pd.testing.assert_series_equal
    check(
        got,
        frame,
        check_index_type=True,
        check_exact=True,
        **({"check_column_type": True} if frame.ndim == 2 else {}),
    )
    assert type(got) is type(frame) and got.attrs == frame.attrs
    assert repr(got.to_numpy(object).tolist()) == repr(
        frame.to_numpy(object).tolist()
    )  # None, NaN, -0.0, 1 and True


def address(array):
    return array.__array_interface__["data"][0]


def is_in_the_store(place, folder):
    for line in Path("/proc/self/maps").read_text().splitlines():
        start, end = (int(edge, 16) for edge in line.split()[0].split("-"))
        if start <= place < end:
            return str(folder) in line
    raise AssertionError("it is not mapped at all")


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_comes_back_exactly(name):
    dtype = object if name.startswith("objects") else None
    series = pd.Series(COLUMNS[name], dtype=dtype, name=name)
    frame = pd.concat([series, series.rename(0)], axis=1)
    for value in (series, frame, frame.iloc[1:], frame.iloc[:0]):
        assert_same_frame(stored(value), value)


@pytest.mark.parametrize("name", INDEXES)
def test_labels_come_back_exactly(name):
    labels = INDEXES[name]
    frame = pd.DataFrame(np.arange(9).reshape(3, 3), labels, labels)
    got = stored(frame)
    assert_same_frame(got, frame)
    assert getattr(got.columns, "freq", None) == getattr(labels, "freq", None)
    assert repr(getattr(got.index, "levels", None)) == repr(getattr(labels, "levels", None))
    pd.testing.assert_index_equal(stored(labels), labels, exact=True)


@pytest.mark.skipif(
    private.IS_PANDAS_3_0, reason="pandas 3.0 cannot use every system's zone files through dateutil"
)
def test_a_zone_of_dateutil_is_the_same_to_pandas():
    series = pd.Series(TIMES.tz_localize(dateutil.tz.gettz("Asia/Tokyo")))
    assert_same_frame(stored(series), series)


def test_frames_without_rows_or_columns_and_with_attrs_and_flags():
    marked = pd.DataFrame({"a": [1]}).set_flags(allows_duplicate_labels=False)
    marked.attrs = {"source": ("x", 1), 2: {"when": pd.Timestamp(0)}}
    for frame in (
        pd.DataFrame(),
        pd.DataFrame(index=[1, 2]),
        marked,
        marked.a,
        pd.DataFrame(np.ones((2, 500))),
    ):
        assert_same_frame(stored(frame), frame)


def test_a_deferred_frame_is_computed_and_one_that_is_got_runs_on_the_engine(engine, path, table):
    nock.options.on_fallback = "raise"
    deferred = pd.read_parquet(path)
    got = stored(deferred[deferred.k > 1])
    calls = nock.stats().native_calls
    assert got.groupby("s").v.sum().to_dict() == {"c": 5.0, "e": 5.5} and nock.stats().native_calls > calls
    nock.uninstall()
    assert_same_frame(got, table[table.k > 1])


def test_scalars_and_containers_keep_their_classes():
    zones = dateutil.tz.gettz("UTC"), dateutil.tz.tzutc(), dateutil.tz.tzoffset("x", 60)
    values = [*SCALARS, *zones, bytearray(b"a"), pd.offsets.BusinessHour(start="08:00")]
    for got, value in zip(stored(values), values, strict=True):
        assert type(got) is type(value) and (got is value or got == value)
        assert type(value) is int or repr(got) == repr(value)


@pytest.mark.parametrize("name", TENSORS)
def test_a_tensor_comes_back_exactly(name):
    got, tensor = stored(TENSORS[name]), TENSORS[name]
    assert (type(got), got.dtype, got.shape, repr(got)) == (
        type(tensor),
        tensor.dtype,
        tensor.shape,
        repr(tensor),
    )


def test_arrow_data_of_every_type_comes_back_however_it_is_cut():
    whole = pa.table({name: pa.concat_arrays([array] * 9) for name, array in (FLAT | NESTED | RARE).items()})
    whole = whole.append_column(pa.field("n", pa.int8(), False, {"unit": "kg"}), [np.arange(27, dtype="i1")])
    whole = whole.replace_schema_metadata({"origin": b"\0\xff"})
    for table in (
        whole,
        whole.slice(3, 20),
        whole.slice(8, 9),
        whole.slice(5, 0),
        pa.concat_tables([whole[:4], whole[13:]]),
    ):
        got = stored(table)
        got.validate(full=True)
        assert got.schema.equals(table.schema, check_metadata=True) and got.to_pydict() == table.to_pydict()
    batch = whole.to_batches()[0]
    for value in (
        batch,
        batch[:0],
        whole["ordered"],
        batch["category"][:0],
        batch["struct"][1:],
        whole.select([]),
    ):
        got = stored(value)
        assert type(got) is type(value) and got.equals(value) and len(got) == len(value)


def test_other_libraries_values_come_back_as_arrows_and_numpys():
    class Tensor:
        def __dlpack__(self, **options):
            return TENSORS["matrix"].__dlpack__(**options)

    frame = pl.DataFrame({"a": [1, None], "b": ["a string of more than twelve bytes", "b"]})
    table = pa.table({"a": [1, 2]})
    got = stored([frame, frame["a"], table.to_reader(), Tensor()])
    assert pl.from_arrow(got[0]).equals(frame) and got[1].to_pylist() == [1, None] and got[2].equals(table)
    np.testing.assert_array_equal(got[3], TENSORS["matrix"], strict=True)


class Money(pd.api.extensions.ExtensionDtype):
    name, type = "money", int

    def construct_array_type(self):
        return Amounts

    def __from_arrow__(self, chunks):
        return Amounts(chunks)


class Amounts(pd.arrays.ArrowExtensionArray):
    dtype = Money()


def test_another_librarys_dtype_is_stored_if_pandas_finds_it_by_name(monkeypatch):
    frame = pd.DataFrame({"price": Amounts(pa.chunked_array([[1]] * 8 + [[None]]))}, copy=False)
    with pytest.raises(TypeError, match="the dtype money in the column 'price'"):
        store.put("x", frame)
    with monkeypatch.context() as patch:
        registry = pd.api.extensions.register_extension_dtype.__globals__["_registry"]
        patch.setattr(registry, "dtypes", [*registry.dtypes, Money])
        store.put("x", frame)
        got = store.get("x").price.array
    assert type(got) is Amounts and pa.array(got).to_pylist() == [1] * 8 + [None]
    with pytest.raises(TypeError, match="does not know the dtype 'money'; import its library"):
        store.get("x")


def test_a_failing_stream_stores_nothing():
    def batches():
        yield pa.record_batch({"a": [1]})
        raise RuntimeError("the source went away")

    with pytest.raises(OSError, match="the source went away"):
        store.put("x", pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches()))
    assert store.list() == []


def test_nothing_is_copied_on_the_way_out(private_store):
    names = ["floats", "bool", "zoned", "Int8", "category", "str", "tensors"]
    frame = pd.DataFrame({name: COLUMNS[name] for name in names}, INDEXES["hours"])
    frame, table, tensor, labels = stored([frame, pa.table(FLAT), TENSORS["matrix"], INDEXES["levels"]])
    places = [
        *(address(frame[name].to_numpy()) for name in ("floats", "bool")),
        *map(
            address,
            (
                frame.zoned.array.asi8,
                frame.Int8.array._data,
                frame.Int8.array._mask,
                frame.category.array.codes,
            ),
        ),
        *map(
            address,
            (
                frame.index.asi8,
                labels.codes[0],
                tensor,
                np.from_dlpack(tensor),
                nock.to_tensor(frame.tensors),
            ),
        ),
        pa.array(frame["str"]).buffers()[2].address,
        table["decimal"].chunk(0).buffers()[1].address,
    ]
    assert [is_in_the_store(place, private_store) for place in places] == [True] * len(places)
    assert not is_in_the_store(address(tensor.copy()), private_store)


def test_a_column_of_many_chunks_is_stored_as_one():
    columns = {name: pd.Series(COLUMNS[name]) for name in ("str", "tensors", "arrow list")}
    frame = pd.concat([pd.DataFrame(columns)] * 9, ignore_index=True)
    got = stored(frame)
    assert_same_frame(got, frame)
    assert [each[name].array._pa_array.num_chunks for name in columns for each in (frame, got)] == [9, 1] * 3


def test_only_a_slices_own_rows_are_stored_and_shared_buffers_once():
    rows = 20_000
    words = pa.array([f"word {i}" for i in range(rows)])
    frame = pd.DataFrame(
        {"f": np.where(np.arange(rows) % 9, 1.0, np.nan), "n": 1, "m": 2, "s": words.to_pylist()}
    )
    frame = frame.assign(t=pd.to_datetime(frame.n), c=frame.n.astype("category"), i=frame.n.astype("Int32"))
    coded = pa.table({"c": pa.chunked_array([pa.DictionaryArray.from_arrays([i], words) for i in range(50)])})
    store.put("frame", frame)
    store.put(
        "slice",
        [frame.iloc[9001:9011], pa.table({"l": pa.ListArray.from_arrays(np.arange(rows), words)})[9:19]],
    )
    store.put("coded", coded)
    sizes = {entry.name: entry.bytes for entry in store.list()}
    assert sizes["frame"] < 1.02 * frame.memory_usage(deep=True).sum()
    assert sizes["slice"] < 8000 and sizes["coded"] < 1.1 * words.nbytes


def test_writing_to_what_was_got_changes_nothing_else():
    frame = pd.DataFrame(
        {name: COLUMNS[name] for name in ("floats", "int8", "zoned", "Int8", "category", "str")}
    )
    numbers = np.arange(3)
    store.put("x", {"frame": frame, "a": numbers, "b": numbers, "arrow": pa.array(numbers)})
    got, other, expected = store.get("x"), store.get("x"), frame.copy()
    column = got["frame"]["int8"]
    for each in (got["frame"], expected):
        each.iloc[1] = each.iloc[0]
        each.loc[each.int8 > 1, "floats"] = 7
        each["int8"] += 1
        each["new"] = 1
        each.fillna({"Int8": 5}, inplace=True)
    got["a"] *= 2
    assert_same_frame(got["frame"], expected)
    assert column.tolist() == [1, 0, 2] and got["a"].tolist() == [0, 2, 4]
    assert (
        got["b"].tolist()
        == got["arrow"].to_pylist()
        == other["a"].tolist()
        == store.get("x")["a"].tolist()
        == [0, 1, 2]
    )
    assert_same_frame(other["frame"], frame)
    assert_same_frame(store.get("x")["frame"], frame)


def test_a_frame_is_an_arrow_table_in_c():
    names = ["floats", "bool", "zoned", "Int8", "str", "objects 1", "complex128", "objects 8", "tensors"]
    frame = pd.DataFrame({name: COLUMNS[name] for name in names})
    store.put("x", frame.set_axis(pd.MultiIndex.from_arrays([[5, 5, 6], list("abc")], names=["k", None])))
    expected = pa.Table.from_pandas(frame.drop(columns=["complex128", "objects 8"])).to_pydict()
    assert program.table("store", "get", "x").to_pydict() == expected | {
        "k": [5, 5, 6],
        "__index_level_1__": list("abc"),
    }


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": [1, object()]}, r"an object of class builtins.object at value\['a'\]\[1\]"),
        (pd.DataFrame({"n": [1], "f": [len]}), "builtin_function_or_method in the column 'f'"),
        (defaultdict(list), "collections.defaultdict"),
        (type("Special", (pd.DataFrame,), {})(), "Special"),
        (np.zeros(1, [("a", object)]), "an array of dtype"),
        (type("Zone", (dt.tzinfo,), {})(), "the time zone"),
    ],
    ids=["object", "cell", "dict", "frame", "record", "zone"],
)
def test_what_only_pickle_could_hold_is_refused(value, message):
    with pytest.raises(TypeError, match=message):
        store.put("x", value)
    assert store.list() == []


def test_nesting_has_a_limit():
    value, loop = 1, []
    loop.append(loop)
    for _ in range(99):
        value = [value]
    assert stored(value) == value
    for deeper in ([value], loop):
        with pytest.raises(ValueError, match="nested deeper than the limit of 100"):
            stored(deeper)


def value_of_format_1():
    """Never to be changed: `fixtures/store_v1` holds it, as the first release wrote it."""
    names = [name for name in COLUMNS if not name.startswith(("objects", "arrow", "dateutil"))]
    frame = pd.DataFrame({name: COLUMNS[name] for name in names}, INDEXES["levels"])
    frame["objects"] = pd.Series(["a", np.nan, "b"], frame.index, object)
    series = pd.Series([[1], None, "a"], INDEXES["hours"], name="s")
    table = pa.table(
        NESTED | {name: RARE[name] for name in ("string view", "dense", "runs", "list of categories")}
    )
    return {
        "frame": frame,
        "series": series,
        "table": table,
        "others": [SCALARS[5:], TENSORS, INDEXES["range"]],
    }


def test_format_1_is_still_read(private_store):
    shutil.copytree(Path(__file__).parent / "fixtures" / "store_v1", private_store, dirs_exist_ok=True)
    private_store.chmod(0o700)
    assert [(entry.name, entry.kind, entry.created.year > 2000) for entry in store.list()] == [
        ("a/b 100%", "dict", True)
    ]
    got, expected = store.get("a/b 100%"), value_of_format_1()
    assert_same_frame(got["frame"], expected["frame"])
    assert_same_frame(got["series"], expected["series"])
    assert got["table"].equals(expected["table"]) and repr(got["others"]) == repr(expected["others"])
