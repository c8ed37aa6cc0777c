"""A fallback computes only what pandas needs, and what the engine cannot read does not cause one."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take

import nock
from differential.compare import assert_agrees
from nock._deferred import is_deferred


@pytest.fixture(scope="module")
def wide_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "wide.parquet"
    values = pd.DataFrame(np.random.default_rng(0).random((2000, 30))).add_prefix("c")
    values.assign(k=np.arange(2000) % 7).to_parquet(path)
    return path


def both(program, *args):
    """nock's answer is pandas'. Returns the names of the calls that fell back, and the bytes read."""
    nock.uninstall()
    expected = program(*args)
    nock.install()
    before, earlier = nock.stats().bytes_read, len(nock.fallbacks())
    assert_agrees(program(*args), expected)
    return [fallback.call for fallback in nock.fallbacks()[earlier:]], nock.stats().bytes_read - before


def opaque(value):
    return float(Fraction(value).limit_denominator(9))


def through_a_column(df):
    df["x"] = df.c0.map(opaque)
    df["text"] = df.c0.map(lambda value: ascii(value)).astype(object)
    return df[df.c1 > 0.5].groupby("k").x.sum(), df[["text", "c1"]].head()


def through_a_group(df):
    grouped = df.groupby("k")["c0"]
    return (
        grouped.agg(lambda part: opaque(part.iloc[0])),
        grouped.ngroups,
        pickle.loads(pickle.dumps(grouped)).sum(),
    )


@pytest.mark.parametrize("program", [through_a_column, through_a_group])
@pytest.mark.parametrize("start", ["df", "df[df.k != 3]"])
def test_other_columns_stay_in_the_file(engine, wide_file, program, start):
    fallbacks, bytes_read = both(lambda: program(eval(start, {"df": pd.read_parquet(wide_file)})))
    assert fallbacks and all(call.endswith((".map", ".agg", ".sum", ".astype")) for call in fallbacks)
    assert bytes_read < wide_file.stat().st_size / 3


def test_a_result_with_other_labels_is_still_aligned(engine, wide_file):
    def program():
        df = pd.read_parquet(wide_file)
        df["x"] = df.c0.map(opaque).iloc[::-1]
        return df

    both(program)


def test_the_index_is_computed_alone_and_can_be_renamed(engine, wide_file):
    def program():
        df = pd.read_parquet(wide_file)
        df = df[df.k != 3]
        labels = df.index
        labels.name = "row"
        part = df[["k"]].reset_index()
        stayed = is_deferred(df) or type(pd.merge).__name__ != "Gate"
        return labels, part, stayed, df.index is labels

    assert both(program)[1] < wide_file.stat().st_size / 10


class MoneyDtype(ExtensionDtype):
    name, type, na_value = "money", Fraction, None

    @classmethod
    def construct_array_type(cls):
        return Money


class Money(ExtensionArray):
    dtype = MoneyDtype()

    def __init__(self, values):
        self.amounts = np.array(values, object)

    @classmethod
    def _from_sequence(cls, scalars, *, dtype=None, copy=False):
        return cls(list(scalars))

    @classmethod
    def _concat_same_type(cls, arrays):
        return cls(np.concatenate([array.amounts for array in arrays]))

    def __len__(self):
        return len(self.amounts)

    def __getitem__(self, key):
        return self.amounts[key] if isinstance(key, int | np.integer) else Money(self.amounts[key])

    def isna(self):
        return pd.isna(self.amounts)

    def copy(self):
        return Money(self.amounts)

    def take(self, indices, *, allow_fill=False, fill_value=None):
        taken = take(self.amounts, indices, allow_fill=allow_fill)
        return Money([None if pd.isna(amount) else amount for amount in taken])


RIDERS = {
    "objects": np.array([{"a": 1}, [2], None, 3.5, "x", Fraction(1, 3)], object),
    "extension": Money([Fraction(n, 4) for n in range(5)] + [None]),
    "periods": pd.period_range("2020-01", periods=6, freq="M").array,
    "complex": np.arange(6) * 1j,
}


@pytest.mark.parametrize("rider", RIDERS)
@pytest.mark.parametrize(
    "code",
    [
        "df[df.v > 1].sort_values('k', kind='stable').head(3)",
        "df.drop_duplicates('k').assign(w=df.v.sum()).reset_index()",
        "df.merge(other, on='k')",
        "other.merge(df, on='k', how='left').sort_values('n', kind='stable')",
        "other.merge(df, on='k', how='outer').dropna(subset='v')",
        "df.merge(df, on='k').groupby('k').v_x.sum()",
        "df.merge(df, on='k').query('v_x > v_y')",
    ],
)
def test_columns_that_the_engine_cannot_read_ride_along(engine, table, rider, code):
    scope = {"df": table.assign(rider=RIDERS[rider]), "other": pd.DataFrame({"k": [1, 9, 3], "n": [5, 4, 3]})}
    before = nock.stats().native_calls
    assert both(lambda: eval(code, dict(scope)))[0] == []
    assert nock.stats().native_calls > before


def test_the_very_objects_come_out(engine, table):
    things = [object() for _ in range(6)]
    df = table.assign(thing=things)
    assert df[df.k == 1].sort_values("v", ascending=False).thing.tolist() == [things[3], things[1]]


def test_a_selection_that_keeps_every_row_shares_its_input_until_a_write(engine):
    df = pd.DataFrame({"a": [1.0, 2.0], "n": pd.array([1, 2], "Int64")})
    for kept in (df.dropna(), df.drop_duplicates(), df[df.a > 0].reset_index(drop=True)):
        assert np.shares_memory(nock.collect(kept)["a"].to_numpy(), df["a"].to_numpy())
        kept.iloc[0] = 7
    assert df.to_numpy().tolist() == [[1, 1], [2, 2]]


def test_read_only_values_are_not_changed_in_place(engine):
    values = np.array([1.0, 2.0])
    values.flags.writeable = False
    series = pd.Series(values, copy=False)
    with pytest.raises(ValueError, match="read-only"):
        series.mask(series > 1, 0.0, inplace=True)


@pytest.mark.parametrize(
    ("names", "waits"), [(["a", "b", "e"], True), (["e", "s", "a", "a"], True), (["a", "c", "e", "s"], False)]
)
def test_named_columns_are_copied_only_when_needed(engine, names, waits):
    nock.uninstall()
    values = np.arange(20.0).reshape(4, 5)
    df = pd.DataFrame(values, columns=list("abcde"), copy=False).assign(s=list("wxyz"))
    expected = df[names]
    nock.options.min_rows = 2
    nock.install()
    with pytest.raises(KeyError, match="nothing"):
        df[[*names, "nothing"]]
    picked = df[names]
    assert ("_mgr" not in vars(picked)) == waits
    nock.collect(picked)
    nock.uninstall()
    values[:] = -1
    pd.testing.assert_frame_equal(picked, expected)
