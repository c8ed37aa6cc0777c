"""Fallbacks, counts, plans and options, as users see them."""

import inspect

import numpy as np
import pandas as pd
import pytest

import nock
from nock._deferred import is_deferred

pytestmark = pytest.mark.usefixtures("engine")


def test_a_fallback_says_what_why_where_and_how_long(path):
    df = pd.read_parquet(path)
    line = inspect.currentframe().f_lineno + 1
    df["v"].searchsorted(1)
    (fallback,) = nock.fallbacks()
    assert (fallback.call, fallback.where) == ("Series.searchsorted", f"{__file__}:{line}")
    assert fallback.reason and fallback.seconds > 0


@pytest.mark.parametrize(
    ("program", "call"),
    [
        ("df.corr(lambda a, b: 0, numeric_only=True)", "DataFrame.corr"),
        ("df.pivot_table('v', df.k % 2)", "DataFrame.pivot_table"),
        ("df.T", "DataFrame.T"),
        ("df['s'].str.wrap(3)", "Series.str.wrap"),
        ("df.groupby('k')['v'].take([0])", "SeriesGroupBy.take"),
        ("df.groupby(lambda label: hash(label))['v'].sum()", "SeriesGroupBy.sum"),
        ("df['v'].rolling(2).apply(id)", "Rolling.apply"),
        ("pd.get_dummies(df, sparse=True)", "pandas.get_dummies"),
        ("pd.read_fwf(io.StringIO('a\\n1'))", "pandas.read_fwf"),
    ],
)
@pytest.mark.parametrize("deferred", [True, False])
def test_a_call_counts_once_whatever_pandas_calls_inside(table, path, program, call, deferred):
    eval(program, {"df": pd.read_parquet(path) if deferred else table, "pd": pd, "io": __import__("io")})
    assert [fallback.call for fallback in nock.fallbacks()] == [call]


def test_display_constructors_and_handing_over_count_as_neither(path):
    df = pd.read_parquet(path)
    native_calls = nock.stats().native_calls
    repr(df), df.to_numpy(), df["k"].tolist(), df["k"][0], df.iloc[0, 0], df.index, pd.Series(df["k"])
    assert nock.fallbacks() == [] and nock.stats().native_calls == native_calls


def test_small_data_counts_as_neither(table, path):
    nock.options.min_rows = 7
    nock.options.on_fallback = "raise"
    deferred = pd.read_parquet(path)
    before = nock.stats()
    assert not is_deferred(table["k"] + 1)
    assert nock.stats() == before
    deferred[deferred["k"] > 1].describe()
    nock.options.min_rows = 6
    assert is_deferred(table["k"] + 1)


def test_a_users_callback_is_still_native(table):
    native_calls = nock.stats().native_calls
    table[["k", "v"]].apply(lambda column: column * 2)
    assert nock.stats().native_calls == native_calls + 2


def test_on_fallback_warns_or_raises(table):
    nock.options.on_fallback = "warn"
    with pytest.warns(pd.errors.PerformanceWarning, match=r"DataFrame\.compare falls back") as caught:
        table.compare(table)
    assert caught[0].filename == __file__
    nock.options.on_fallback = "raise"
    with pytest.raises(RuntimeError, match=r"DataFrame\.compare needs pandas"):
        table.compare(table)


@pytest.mark.filterwarnings("ignore:.*infer_string")
def test_pandas_options_that_change_dtypes_fall_back(table, path):
    with pd.option_context("future.infer_string", False):
        assert pd.read_parquet(path)["s"].dtype == object
    assert "options" in nock.fallbacks()[0].reason


def test_stats_count_calls_queries_and_bytes(path):
    before = nock.stats()
    (pd.read_parquet(path)["v"] * 2).sum()
    after = nock.stats()
    assert (after.native_calls - before.native_calls, after.queries - before.queries) == (3, 1)
    assert after.bytes_read > before.bytes_read


def test_explain_shows_the_plan_and_leaves_the_frame_deferred(table, path):
    df = pd.read_parquet(path)
    result = df[df["k"] > 1].groupby("s")["v"].sum()
    plan = nock.explain(result)
    assert path.name in plan and "aggregate" in plan.lower()
    assert nock.explain(result, analyze=True) != plan
    assert is_deferred(result)
    assert nock.explain(table) == "already computed: 6 rows"
    with pytest.raises(TypeError, match="takes a DataFrame or a Series, not a list"):
        nock.explain([])


def test_collect_runs_one_query_and_returns_its_arguments(table, path):
    df = pd.read_parquet(path)
    frames = df[df["k"] > 1], df["v"] * 2, table
    queries = nock.stats().queries
    assert list(map(id, nock.collect(*frames))) == list(map(id, frames))
    assert not any(map(is_deferred, frames)) and nock.stats().queries == queries + 1
    assert nock.collect(df) is df and nock.collect() == ()


def test_the_memory_limit_is_an_error_that_can_be_recovered_from():
    pending = pd.Series(np.ones(1_000_000)) * 2
    nock.options.memory_limit = nock.memory().current + 1_000_000
    assert nock.memory().limit == nock.options.memory_limit
    with pytest.raises(MemoryError, match="limit"):
        nock.collect(pending)
    nock.options.memory_limit = None
    assert nock.collect(pending)[0] == 2 and nock.memory().peak >= nock.memory().current >= 8_000_000


@pytest.mark.parametrize(
    ("text", "size"), [("2GiB", 2**31), ("1.5 MB", 1_500_000), ("4096", 4096), (10**9, 10**9)]
)
def test_sizes(text, size):
    nock.options.memory_limit = text
    assert nock.options.memory_limit == size


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("threads", 0),
        ("threads", 1.5),
        ("threads", 10**6),
        ("memory_limit", "lots"),
        ("memory_limit", -1),
        ("min_rows", -1),
        ("eager", "maybe"),
        ("on_fallback", "ignore"),
    ],
)
def test_a_bad_option_is_refused_and_changes_nothing(name, value):
    before = repr(nock.options)
    with pytest.raises(ValueError, match=f"the option {name} must be"):
        setattr(nock.options, name, value)
    assert repr(nock.options) == before


def test_an_unknown_option_is_refused():
    with pytest.raises(AttributeError):
        nock.options.thread = 2
