"""A deferred object is a real DataFrame or Series, which nothing evaluates by accident."""

import copy
import gc
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from interrupts import Interrupt, interrupted

import nock
from nock._deferred import is_deferred

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize(
    "question",
    [
        "type(df), type(df['k'])",
        "list(df.columns), list(df), list(df.keys()), df.columns is df.columns, df.columns.dtype",
        "df.dtypes.to_dict(), df['s'].dtype, df['k'].dtypes",
        "df.ndim, df['k'].ndim, 'k' in df, 'x' in df, 0 in df",
        "len(df), df.shape, df.size, df.empty, df['k'].shape, df['k'].size, len(df['k'])",
        "hasattr(df, 'k'), hasattr(df, 'nothing'), hasattr(df.k, 'nothing'), hasattr(df, '_repr_png_')",
        "hasattr(df.k, 'str'), hasattr(df.s, 'str'), hasattr(df.k, 'dt'), hasattr(df.k, 'cat')",
        "'k' in dir(df), 'str' in dir(df.s), 'str' in dir(df.k)",
        "df.pipe(lambda d, n: d.k.name * n, 2), df.pipe((lambda n, d: d.ndim + n, 'd'), 1)",
        "df.attrs, df.flags.allows_duplicate_labels, df.k.name",
        "pd.api.types.is_numeric_dtype(df.k), pd.api.types.is_list_like(df.k)",
        "type(df.s.str), type(df.groupby('k')), type(df.groupby('k')['v'])",
    ],
)
def test_the_plan_answers(table, path, question):
    df = pd.read_parquet(path)
    queries = nock.stats().queries
    answer = eval(question, {"df": df, "pd": pd})
    assert is_deferred(df) and nock.stats().queries == queries
    nock.uninstall()
    assert answer == eval(question, {"df": table, "pd": pd})


def test_the_length_of_a_filter_is_counted_once(path):
    df = pd.read_parquet(path)
    kept = df[df["k"] > 1]
    queries = nock.stats().queries
    assert (len(kept), kept.shape, kept.empty, len(kept["v"])) == (4, (4, 3), False, 4)
    assert is_deferred(kept) and nock.stats().queries == queries + 1


@pytest.mark.parametrize(
    "use",
    [
        repr,
        lambda df: pickle.loads(pickle.dumps(df)).to_string(),
        lambda df: copy.copy(df).to_string(),
        lambda df: copy.deepcopy(df).to_string(),
        lambda df: pa.Table.from_pandas(df).to_pylist(),
        lambda df: pa.array(df["s"]).to_pylist(),
        lambda df: np.asarray(df["k"]).tolist(),
        lambda df: (memoryview(df["k"].values).nbytes, df["k"].values.flags.writeable),
        lambda df: pd.DataFrame(df).to_string(),
        lambda df: pd.DataFrame({"x": df["k"], "y": df["s"]}).to_string(),
        lambda df: [(name, column.tolist()[0]) for name, column in df.items()],
        lambda df: df["s"].str.wrap(3).to_string(),
        lambda df: (df.groupby("k").ngroups, df.groupby("k")["v"].cumsum().to_string()),
        lambda df: pickle.loads(pickle.dumps(df.groupby("k")))["v"].count().tolist(),
    ],
)
@pytest.mark.parametrize("installed", [True, False])
def test_all_of_pandas_works_on_it(table, path, use, installed):
    df = pd.read_parquet(path)
    if not installed:
        nock.uninstall()
    answer = use(df)
    nock.uninstall()
    assert answer == use(table)


def test_names_set_on_a_deferred_object_last(path):
    df = pd.read_parquet(path)
    df.columns.name = "field"
    column = df["k"]
    column.name = "key"
    derived = df[["k"]]
    assert is_deferred(df) and is_deferred(column)
    assert (column + 1).name == "key"
    assert nock.collect(derived).columns.name == nock.collect(df).columns.name == "field"


def test_a_group_by_fixes_its_keys_and_reads_its_values_late(table, path):
    def program(df, aggregate):
        grouped = df.groupby("k")
        df["k"] = 0
        df["v"] = df["v"] * 2
        return aggregate(grouped)

    for aggregate in (lambda grouped: grouped["v"].sum(), lambda grouped: grouped["v"].cumsum()):
        nock.install()
        answer = program(pd.read_parquet(path), aggregate)
        nock.uninstall()
        pd.testing.assert_series_equal(answer, program(table.copy(), aggregate))


def test_a_wrong_call_raises_at_once_without_a_query(path):
    df = pd.read_parquet(path)
    queries = nock.stats().queries
    with pytest.raises(KeyError, match="nothing"):
        df["nothing"]
    with pytest.raises(KeyError, match="nothing"):
        df.groupby("k")["nothing"]
    with pytest.raises(AttributeError, match="nothing"):
        _ = df.nothing
    with pytest.raises(TypeError):
        df["s"] - df["k"]
    with pytest.raises(AttributeError, match="string values"):
        _ = df["k"].str
    assert nock.stats().queries == queries and nock.fallbacks() == []


def test_a_list_as_long_as_the_frame_is_not_taken_for_wrong_labels(path):
    assert pd.read_parquet(path).groupby(list("xyxyxy"))["k"].sum().to_dict() == {"x": 8, "y": 5}


def test_an_error_in_the_values_names_the_line_that_asked(path):
    scope = {"df": pd.read_parquet(path)}
    exec(compile("\n\nwhole = df['v'].astype('int64')", "script.py", "exec"), scope)
    assert is_deferred(scope["whole"])
    for _ in range(2):
        with pytest.raises(pd.errors.IntCastingNaNError, match=r"script\.py:3"):
            repr(scope["whole"])


def test_a_handler_sees_an_error_in_the_values(path):
    df = pd.read_parquet(path)
    with pytest.raises(pd.errors.IntCastingNaNError):
        df["v"].astype("int64")


def test_a_handler_sees_an_error_in_a_function_that_it_calls(path):
    def clean(df):
        return df["v"].astype("int64")

    with pytest.raises(pd.errors.IntCastingNaNError):
        pd.read_parquet(path).pipe(clean)


@pytest.mark.parametrize("key", ["k", ["k"]])
def test_a_handled_error_leaves_the_object_that_was_to_change(table, path, key):
    for obj in (table[key], pd.read_parquet(path)[key]):
        with pytest.raises(ValueError, match="negative integer powers"):
            obj.__ipow__(obj - 2)
        assert obj.equals(table[key])


def test_eager_evaluates_every_result(path):
    nock.options.eager = True
    df = pd.read_parquet(path)
    df["w"] = df["v"] + 1
    assert not is_deferred(df) and not is_deferred(df[df["k"] > 1])


def test_long_loops_work():
    total = doubled = pd.Series([0.0, 1.0])
    df = pd.DataFrame({"v": range(2000)})
    for step in range(1500):
        total = total + step
        doubled = (doubled + doubled) / 2
    for step in range(250):
        df = df[df["v"] != step]
    assert total.tolist() == [1124250, 1124251] and doubled.tolist() == [0, 1]
    pd.testing.assert_index_equal(df.index, pd.RangeIndex(250, 2000), exact=True)


def test_threads_evaluate_one_frame_once(path):
    df = pd.read_parquet(path)
    queries = nock.stats().queries
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: df.iat[5, 0], range(32))) == {3}
        assert nock.stats().queries == queries + 1
        sums = pool.map(lambda n: (pd.read_parquet(path)["k"] * n).sum(), range(32))
        assert list(sums) == [13 * n for n in range(32)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_runs_queries(path):
    nock.options.threads = 4
    inherited = pd.read_parquet(path)
    assert inherited["k"].sum() == 13
    context = multiprocessing.get_context("fork")
    answer = context.Value("d")

    def work():
        answer.value = inherited.groupby("k")["v"].sum().max()

    child = context.Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert (child.exitcode, answer.value) == (0, 10.5)


def test_a_signal_handler_cancels_a_query():
    side = pd.DataFrame({"a": np.arange(300_000.0)})
    pairs = side.merge(side, how="cross")
    endless = np.sin(pairs["a_x"] * pairs["a_y"])
    with pytest.raises(Interrupt), interrupted("run_together"):
        endless.sum()
    assert is_deferred(endless)


def test_memory_is_freed_without_the_garbage_collector():
    source = pd.Series(np.arange(100_000.0))
    gc.collect()
    before = nock.memory().current
    gc.disable()
    try:
        result = nock.collect(source[source > 5] * 2)
        assert nock.memory().current > before
        del result
        assert nock.memory().current == before
    finally:
        gc.enable()


def test_a_wrong_call_on_groups_made_from_a_list_raises_pandas_error(path):
    with pytest.raises(TypeError, match="mean"):
        pd.read_parquet(path).groupby([0, 0, 1, 1, 2, 2])["s"].mean()


def test_a_long_loop_of_assignments_runs_its_plan_rarely(table):
    df, before = table[["k"]], nock.stats().queries
    for _ in range(4500):
        df["k"] = df["k"] * 1 + 1
    assert (df["k"] - table["k"]).tolist() == [4500] * 6
    assert nock.stats().queries - before < 6
