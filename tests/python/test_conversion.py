"""Columns and indexes of every kind come back from the engine as they went in."""

import datetime
import gc
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import nock
from differential.compare import assert_agrees
from differential.modes import on_engine
from nock import _native
from nock._deferred import is_deferred

DAYS = [datetime.date(1, 1, 1), datetime.date(1969, 12, 31), None, datetime.date(9999, 12, 31)]
MONEY = [Decimal("-0.05"), Decimal("0.00"), None, Decimal("123456789012345678901234.56")]
TEXT = ["", "naïve, and longer than twelve bytes", None, "nul\0inside"]
STAMPS = pd.to_datetime(["1960-01-01", "2021-03-28 01:30", None, "2200-01-01"], format="ISO8601")


def objects(*values):
    return pd.Series(values, dtype=object)


READABLE = {
    "bool": pd.Series([True, False, False, True]),
    "uint64": pd.Series([2**64 - 1, 0, 1, 2], dtype="uint64"),
    "int8": pd.Series([-128, 0, 1, 127], dtype="int8"),
    "float32": pd.Series([1.5, -0.0, np.nan, np.inf], dtype="float32"),
    "strided": pd.Series(np.arange(8.0)[::-2], copy=False),
    "constant": pd.Series(np.broadcast_to(7, 4), copy=False),
    "datetime": pd.Series(STAMPS.as_unit("s")),
    "zoned": pd.Series(STAMPS.tz_localize("UTC").tz_convert("Europe/Madrid")),
    "timedelta": pd.Series(pd.to_timedelta([1, -5, None, 0], unit="s")),
    "Int16": pd.Series([1, 2, None, 4], dtype="Int16"),
    "boolean": pd.Series([True, False, None, True], dtype="boolean"),
    "str": pd.Series(TEXT),
    "string": pd.Series(TEXT, dtype="string"),
    "python string": pd.Series(TEXT, dtype="string[python]"),
    "category": pd.Series(pd.Categorical(["b", "a", None, "b"], ["z", "b", "a"], ordered=True)),
    "wide category": pd.Series(pd.Categorical([1, 299, None, 1], range(300))),
    "arrow chunks": pd.Series(
        pd.arrays.ArrowExtensionArray(pa.chunked_array([["x", *TEXT[:1]], TEXT[1:]])[1:])
    ),
    "arrow bool": pd.Series([True, False, None, True], dtype="bool[pyarrow]"),
    "arrow date": pd.Series(DAYS, dtype="date32[pyarrow]"),
    "arrow decimal": pd.Series(MONEY, dtype=pd.ArrowDtype(pa.decimal128(30, 2))),
    "dates": objects(*DAYS),
    "decimals": objects(*MONEY),
    "strings": objects(*TEXT),
    "strings and NaN": objects("b", "a", np.nan, "b"),
    "bytes": objects(b"\xff", b"", None, b"a"),
    "bools": objects(True, False, None, True),
}
CARRIED = {
    "complex": pd.Series([1j, 2, 3, 4]),
    "unaligned": pd.Series(np.frombuffer(bytearray(range(33)), "i8", offset=1), copy=False),
    "period": pd.Series(pd.period_range("2020-01", periods=4, freq="M")),
    "interval": pd.Series(pd.interval_range(0, 4)),
    "arrow list": pd.Series([[1], [], None, [2]], dtype=pd.ArrowDtype(pa.list_(pa.int8()))),
    "mixed": objects(1, "a", None, 2.5),
    "None and NaN": objects("a", None, np.nan, "b"),
    "two scales": objects(Decimal("1.0"), Decimal("1.00"), None, Decimal(2)),
    "negative zero": objects(Decimal("-0"), Decimal(1), None, Decimal(2)),
    "surrogate": objects("\ud800", "a", None, "b"),
    "datetimes": objects(*(datetime.datetime(2000, 1, 1, hour) for hour in range(4))),
}


def agree(program, *inputs):
    expected = program(*inputs)
    with on_engine():
        actual = program(*inputs)
        assert is_deferred(actual)
        assert_agrees(nock.collect(actual), expected)


@pytest.mark.parametrize("name", READABLE | CARRIED)
def test_a_column_is_carried_through_a_filter_and_a_sort(name):
    df = pd.DataFrame({"x": (READABLE | CARRIED)[name], "order": [3, 0, 2, 1]}, copy=False)
    agree(lambda df: df[df["order"] > 0].sort_values("order"), df)
    agree(lambda df: df[df["order"] > 9], df)


@pytest.mark.parametrize("name", READABLE)
def test_the_engine_reads_its_values(name):
    df = pd.DataFrame({"x": READABLE[name], "order": [3, 0, 2, 1]}, copy=False)
    agree(lambda df: df.drop_duplicates("x"), df)
    agree(lambda df: df.sort_values("order").drop_duplicates("x"), df)


@pytest.mark.parametrize("name", sorted(CARRIED.keys() - {"arrow list"}))
def test_values_that_the_engine_cannot_hold_fall_back(engine, name):
    pd.DataFrame({"x": CARRIED[name]}, copy=False).drop_duplicates("x")
    assert "cannot represent" in nock.fallbacks()[-1].reason


def test_the_objects_of_a_small_operand_are_converted(engine, path):
    nock.options.min_rows = 1000
    small = pd.DataFrame({"k": [1, 2, 3], "day": [DAYS[0], DAYS[1], DAYS[0]]})
    pending = small.merge(pd.read_parquet(path), on="k").merge(small, on="day")
    assert is_deferred(pending) and pending["k_y"].tolist() == [1, 3, 1, 3, 2, 1, 3, 1, 3, 1, 3]


@pytest.mark.parametrize("name", ["bool", "int8", "dates", "bools", "strings", "mixed", "period", "complex"])
@pytest.mark.parametrize("keys", [[0, 2, 1], [0, 2, 9]])
def test_a_left_merge_widens_only_if_it_leaves_a_gap(name, keys):
    right = pd.DataFrame({"k": range(4), "x": (READABLE | CARRIED)[name]})
    left = pd.DataFrame({"k": keys})
    agree(lambda left, right: left.merge(right, how="left"), left, right)
    agree(lambda left, right: left.merge(right, how="left").head(2), left, right)


INDEXES = {
    "range": pd.RangeIndex(10, -2, -2, name="n"),
    "integers": pd.Index([0, 1, 2, 3, 4, 5]),
    "repeated": pd.Index(list("aabbcc"), name="n"),
    "daily": pd.date_range("2020-01-01", periods=6),
    "objects": pd.Index([1, "a", 2, "b", 3, "c"]),
    "categorical": pd.CategoricalIndex(list("aabbcc")),
    "levels": pd.MultiIndex.from_product([["b", "a"], [3, 1, 2]], names=["x", None]),
}


@pytest.mark.parametrize("name", INDEXES)
@pytest.mark.parametrize(
    "program",
    [
        "df['a'] * df['b']",
        "df[df['a'] > 1]",
        "df[df['b'] > 0]",
        "df[df['a'] != 2].head(2)",
        "df[df['a'] != 2][lambda d: d['a'] > 2]",
        "df[df['a'] > 0][lambda d: d['a'] > 3]",
        "df.sort_values('a', ascending=False)",
        "df.sort_values('b', kind='stable').head(1)",
        "df[df['a'] > 9]",
        "df[df['b'] > 0].head(1)",
        "df[df['a'] > 1]['a'] + df[df['a'] > 1]['b']",
    ],
)
def test_the_index_is_of_pandas_class(name, program):
    df = pd.DataFrame({"a": range(6), "b": [1, 0, 1, 0, 1, 0]}, index=INDEXES[name])
    agree(lambda df: eval(program, {"df": df}), df)


@pytest.mark.parametrize("name", sorted(INDEXES.keys() - {"daily"}))
def test_a_frame_made_of_deferred_series_is_deferred(name):
    df = pd.DataFrame({"a": range(6), "o": objects(*"abcdef")}).set_axis(INDEXES[name])

    def program(df):
        kept = df[df["a"] != 2].sort_values("a", ascending=False)
        return pd.DataFrame(pd.DataFrame({"x": kept["o"], "y": kept["a"] * 2}))

    agree(program, df)


def test_a_column_set_as_an_attribute(table):
    def program(df):
        df = df.copy()
        df.k = df.k * 2
        return df

    agree(program, table)


def test_a_series_outlives_its_frames_evaluation(engine, path):
    df = pd.read_parquet(path)
    doubled = df["k"] * 2
    repr(df)
    df["w"] = doubled
    assert df["w"].tolist() == [6, 2, 4, 2, 6, 6] and nock.fallbacks() == []


def test_arithmetic_allocates_only_its_result(engine):
    rows = 2_000_000
    a, b = pd.Series(np.ones(rows)), pd.Series(np.ones(rows))
    before = nock.memory().current
    _native.reset_peak_memory()
    result = nock.collect(np.log(a + b))
    assert nock.memory().peak - before < 1.25 * rows * 8
    assert not result.to_numpy().flags.owndata and result[0] == pytest.approx(np.log(2))


def test_a_concatenation_shares_its_inputs_text_and_outlives_a_write_to_them(engine, table):
    both = pd.concat([table, table[["s"]]], ignore_index=True)
    expected = table["s"].fillna("none").tolist() * 2
    table.loc[0, "s"] = "changed"
    assert nock.collect(both)["s"].array.__arrow_array__().num_chunks == 2
    assert both["s"].fillna("none").tolist() == expected


@pytest.mark.parametrize("function", [np.log, np.exp, np.sin, np.tanh])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_function_gives_the_same_bits_in_wide_vectors_and_in_the_rest(engine, function, dtype):
    values = np.random.default_rng(0).random(15).astype(dtype) * 9
    results = function(pd.Series(np.tile(values, 3))).to_numpy().reshape(3, 15)
    assert (results == results[0]).all()


@pytest.mark.parametrize(
    "select", [lambda t: t[t[1] > 40], lambda t: t.sort_values(1, ascending=False), lambda t: t * 2]
)
def test_a_wide_result_is_handed_over_as_matrices(engine, select):
    def table():
        numbers = np.arange(20_000)
        return pd.DataFrame({c: (numbers + c).astype("f8" if c % 3 else "i4") for c in range(150)})

    result = nock.collect(select(table()))
    assert len(result._mgr.blocks) == 2
    assert not any(block.values.flags.owndata for block in result._mgr.blocks)
    nock.uninstall()
    expected = select(table())
    for frame in (result, expected):
        frame.iloc[3, 7] = -1
        del frame[0], frame[1]
    pd.testing.assert_frame_equal(result, expected)


def test_the_view_of_an_arrow_column_goes_with_the_column(engine):
    before = pa.total_allocated_bytes()
    chunks = pa.chunked_array([pa.array(range(5000))] * 3)
    series = pd.Series(pd.arrays.ArrowExtensionArray(chunks))
    del chunks
    assert series.sum() == series.sum() == 3 * sum(range(5000))
    series.iloc[0] = 7
    assert series.sum() == 3 * sum(range(5000)) + 7
    del series
    gc.collect()
    assert pa.total_allocated_bytes() <= before
