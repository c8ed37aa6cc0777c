"""`nock.register_function` and `nock.register_aggregate`, from pandas code."""

import ctypes
import decimal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import nock
from nock._options import switches

DOUBLES = ctypes.POINTER(ctypes.c_double)


@pytest.fixture(autouse=True)
def many_batches(engine):
    nock.options.on_fallback = "raise"
    nock.options.threads = 4
    switches.batch_rows, switches.morsel_rows = 16, 32


@pytest.fixture
def df():
    rng = np.random.default_rng(1)
    x = np.where(rng.random(500) < 0.1, np.nan, rng.normal(size=500))
    words = rng.choice(np.array(["a", "ßb", "a string too long to be inline", None], object), 500)
    columns = {"k": rng.integers(0, 7, 500), "x": x, "w": rng.random(500), "s": pd.array(words, "str")}
    return pd.DataFrame(columns, index=np.arange(500) * 2)


def in_pandas(compute):
    nock.uninstall()
    try:
        return compute()
    finally:
        nock.install()


def libm(name, restype, *argtypes):
    function = ctypes.CDLL("libm.so.6")[name]
    function.restype, function.argtypes = restype, argtypes
    return function


def test_a_python_function_joins_the_plan_and_never_sees_a_missing_value(df):
    @nock.register_function(arguments=[float, float], returns=float)
    def distance(x, y):
        assert type(x) is np.ndarray and len(x) <= 16 and not np.isnan(x).any()
        return np.hypot(x, y)

    result = df.assign(d=distance(df.x, df.k)).groupby("k").d.sum()
    assert "user_distance(" in nock.explain(result)
    expected = in_pandas(lambda: df.assign(d=np.hypot(df.x, df.k)).groupby("k").d.sum())
    assert_series_equal(result, expected)
    assert_series_equal(distance(df.x, 2), in_pandas(lambda: np.hypot(df.x, 2)))
    assert distance(3, 4) == 5
    assert distance([3, 5], np.array([4, 12])).tolist() == [5, 13]


def test_a_function_runs_only_on_rows_that_earlier_filters_keep(df):
    @nock.register_function(arguments=[int], returns=int)
    def inverse(k):
        return [60 // value for value in k.tolist()]

    kept = df[df.k > 0]
    assert_frame_equal(kept[inverse(kept.k) > 20], in_pandas(lambda: df[df.k.isin([1, 2])]))


@pytest.mark.parametrize(
    ("values", "kind", "compute", "returns", "expected"),
    [
        (pd.Series(["a", None, "ßb"]), str, pc.utf8_length, int, pd.Series([1, np.nan, 2])),
        (pd.Series(["a", "ßb"], dtype=object), str, pc.utf8_length, int, pd.Series([1, 2])),
        (pd.Series(["a", None], dtype="category"), str, pc.utf8_upper, str, pd.Series(["A", None])),
        (
            pd.Series([3, None], dtype="category"),
            int,
            np.negative,
            "Int8",
            pd.Series([-3, None], dtype="Int8"),
        ),
        (pd.Series([1, 2]), int, lambda k: [None, "b"], str, pd.Series([None, "b"])),
        (pd.Series([1, None]), float, lambda x: x > 0, bool, pd.Series([True, np.nan])),
        (
            pd.Series([True, False]),
            bool,
            np.logical_not,
            "boolean",
            pd.Series([False, True], dtype="boolean"),
        ),
        (
            pd.Series([0, 86400], dtype="M8[s]"),
            "M8[us]",
            lambda t: t - np.datetime64(0, "s"),
            "m8[us]",
            pd.Series([0, 86400 * 10**6], dtype="m8[us]"),
        ),
        (
            pd.Series([decimal.Decimal("1.50")]),
            float,
            np.negative,
            "float32",
            pd.Series([-1.5], dtype="float32"),
        ),
        (
            pd.Series(["a b", None]),
            str,
            pc.utf8_split_whitespace,
            pa.list_(pa.string()),
            pd.Series([["a", "b"], None], dtype=pd.ArrowDtype(pa.list_(pa.string()))),
        ),
        (pd.Series([], dtype=float), float, np.sqrt, float, pd.Series([], dtype=float)),
    ],
    ids=lambda value: "",
)
def test_types_in_and_out(values, kind, compute, returns, expected):
    function = nock.register_function(compute, arguments=[kind], returns=returns)
    assert_series_equal(function(values), expected)


def test_c_functions_of_any_mix_of_types(df):
    scaled = nock.register_function(libm("ldexp", ctypes.c_double, ctypes.c_double, ctypes.c_int))
    assert_series_equal(scaled(df.x, df.k.astype("int32")), in_pandas(lambda: np.ldexp(df.x, df.k)))
    rounded = nock.register_function(libm("lroundf", ctypes.c_long, ctypes.c_float))
    assert rounded(pd.Series([0.5, -2.5], dtype="float32")).tolist() == [1, -3]
    larger = nock.register_function(libm("fmaxf", ctypes.c_float, ctypes.c_float, ctypes.c_float))
    assert_series_equal(larger(pd.Series([0.5, 3.0]), 1.5), pd.Series([1.5, 3], dtype="float32"))
    size = nock.register_function(
        libm("strnlen", ctypes.c_int64, ctypes.c_char_p, ctypes.c_int64), arguments=[str]
    )
    assert_series_equal(size(df.s), in_pandas(lambda: df.s.str.encode("utf-8").str.len()))


def test_a_python_aggregate_gets_each_group_whole_and_in_order(df):
    @nock.register_aggregate(arguments=[float], returns=float)
    def drift(x):
        return np.dot(x, np.arange(len(x)))

    def by_hand(series):
        return np.dot(series.dropna(), np.arange(series.count()))

    assert_series_equal(df.groupby("k").x.agg(drift), in_pandas(lambda: df.groupby("k").x.agg(by_hand)))
    result = df.groupby("s").agg(d=("x", drift), n=("k", "sum"))
    assert_frame_equal(result, in_pandas(lambda: df.groupby("s").agg(d=("x", by_hand), n=("k", "sum"))))
    assert drift(df.x) == pytest.approx(in_pandas(lambda: by_hand(df.x)))
    assert np.isnan(drift(df.x[df.k < 0]))


@pytest.mark.parametrize("dtype", ["int64", "float32", "Int64", "Float64", "double[pyarrow]"])
@pytest.mark.parametrize("returns", [float, int, "Int64", str])
def test_agg_gives_what_pandas_gets_by_calling_the_aggregate(dtype, returns):
    nock.options.on_fallback = "allow"
    convert = {float: float, str: str}.get(returns, int)
    first = nock.register_aggregate(lambda x: convert(x[0]), arguments=[float], returns=returns)
    values = pd.Series([4, 5, 6], dtype=dtype)
    expected = in_pandas(lambda: values.groupby(np.array([1, 0, 1])).agg(first))
    assert_series_equal(values.groupby(pd.Series([1, 0, 1])).agg(first), expected)


def test_an_aggregate_of_several_columns_by_keys(df):
    @nock.register_aggregate(arguments=[str, float], returns=str)
    def heaviest(words, weights):
        return words[weights.argmax()] if len(words) > 50 else None

    def by_hand(group):
        group = group.dropna(subset="s")
        return group.s[group.w.idxmax()] if len(group) > 50 else None

    expected = in_pandas(lambda: df.groupby("k").apply(by_hand))
    assert 0 < expected.count() < len(expected)
    assert_series_equal(heaviest(df.s, df.w, by=df.k), expected)


def test_an_aggregate_in_c_keeps_a_state_for_each_group(df):
    @ctypes.CFUNCTYPE(None, DOUBLES, ctypes.c_double, ctypes.c_double)
    def update(state, x, weight):
        state[0] += x * weight
        state[1] += weight

    @ctypes.CFUNCTYPE(None, DOUBLES, DOUBLES)
    def merge(state, other):
        state[0] += other[0]
        state[1] += other[1]

    finish = ctypes.CFUNCTYPE(ctypes.c_double, DOUBLES)(lambda state: state[0] / state[1])
    mean = nock.register_aggregate(update, merge=merge, finish=finish, state_size=16)

    def by_hand():
        keys = [df.k, df.s]
        return (df.x * df.w).groupby(keys).sum() / df.w.where(df.x.notna()).groupby(keys).sum()

    assert_series_equal(mean(df.x, df.w, by=[df.k, df.s]), in_pandas(by_hand))


def test_aggregates_can_spill(df):
    joined = nock.register_aggregate(lambda s: "".join(s.to_pylist()), arguments=[str], returns=str)
    last = nock.register_aggregate(lambda k: k[-1], arguments=["int32"], returns=int)
    small = df.k.astype("int32")
    expected = in_pandas(lambda: (df.groupby("k").s.sum(), df.k.groupby(df.s).last()))
    switches.spill_bytes = 300
    before = nock.stats().bytes_spilled
    assert_series_equal(joined(df.s, by=df.k), expected[0])
    assert_series_equal(last(small, by=df.s), expected[1])
    assert nock.stats().bytes_spilled > before


def test_sql_calls_registered_functions_by_name(df):
    @nock.register_function(arguments=[float], returns=float, name="Inverse")
    def inverse(k):
        if not k.all():
            raise Refusal
        return 1 / k

    nock.register_aggregate(np.dot, arguments=[float, float], returns=float, name="inner_product")
    result = nock.sql("select inner_product(inverse(k), w) as total from t where k > 0", t=df)
    assert result["total"][0] == pytest.approx(in_pandas(lambda: (df.w / df.k)[df.k > 0].sum()))
    with pytest.raises(Refusal):
        nock.collect(nock.sql("select inverse(k) from t", t=df))
    inverse.unregister()
    with pytest.raises(Exception, match="no function"):
        nock.sql("select inverse(k) from t", t=df)


class Refusal(Exception):
    pass


@pytest.mark.parametrize("register", [nock.register_function, nock.register_aggregate])
@pytest.mark.parametrize("exception", [Refusal, KeyboardInterrupt])
def test_an_exception_comes_back_with_its_traceback(df, register, exception):
    @register(arguments=[float], returns=float)
    def refuse(x):
        raise exception("no", 7)

    with pytest.raises(exception) as caught:
        refuse(df.x)  # in a `with` block, so at once
    assert caught.value.args == ("no", 7) and caught.traceback[-1].name == "refuse"


@pytest.mark.parametrize(
    ("compute", "exception", "message"),
    [
        (lambda k: k[1:], ValueError, "gave 2 values for 3 rows"),
        (lambda k: 1, TypeError, "a value for each row"),
        (lambda k: k / 2, TypeError, "not int64"),
        (lambda k: ["1"] * 3, TypeError, "not int64"),
        (lambda k: [2**70] * 3, TypeError, "not int64"),
        (lambda k: [None] * 3, ValueError, "returns='Int64'"),
    ],
)
def test_a_wrong_result_is_refused(compute, exception, message):
    function = nock.register_function(compute, arguments=[int], returns=int)
    with pytest.raises(exception, match=message):
        function(pd.Series([1, 2, 3]))


def test_mistakes_are_named_at_the_call(df):
    same = nock.register_function(np.add, arguments=[int, int], returns=int)
    cube_root = libm("cbrt", ctypes.c_double, ctypes.c_double)
    for mistake, exception, message in [
        (lambda: same(df.k), TypeError, "takes 2 arguments, not 1"),
        (lambda: same(df.k, df.x), TypeError, "float64 is not int64"),
        (lambda: same(df.k, "1"), TypeError, "'1' is not int64"),
        (lambda: same(df.k, df), TypeError, "not a DataFrame"),
        (lambda: same(df.k, df.k.iloc[1:]), ValueError, "the same index"),
        (lambda: nock.register_function(np.sqrt), TypeError, "say the function's types"),
        (lambda: nock.register_function([float]), TypeError, "by keyword"),
        (lambda: nock.register_function(np.sqrt, arguments=[object], returns=int), TypeError, "object"),
        (lambda: nock.register_function(np.sqrt, arguments=[int] * 9, returns=int), TypeError, "1 to 8"),
        (lambda: nock.register_function(cube_root, arguments=[int]), TypeError, r"is \(float64\) -> float64"),
        (lambda: nock.register_function(ctypes.CDLL("libm.so.6")["cbrt"]), TypeError, "set the argtypes"),
        (lambda: nock.register_aggregate(cube_root), TypeError, "needs merge and finish"),
    ]:
        with pytest.raises(exception, match=message):
            mistake()


def test_a_function_may_run_queries_while_other_threads_do(df):
    rates = df.groupby("k").w.sum()
    rated = nock.register_function(lambda k: rates.to_numpy()[k], arguments=[int], returns=float)
    totals = []
    threads = [threading.Thread(target=lambda: totals.append(rated(df.k).sum())) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == pytest.approx([in_pandas(lambda: df.groupby("k").w.transform("sum").sum())] * 3)


def test_a_function_that_needs_its_own_result_is_an_error_and_no_deadlock(df):
    circular = nock.register_function(lambda x: x + result.to_numpy()[0], arguments=[float], returns=float)
    result = circular(df.w)
    with pytest.raises(RuntimeError, match="needs its own result"):
        result.to_numpy()


def test_the_interpreter_can_exit_while_a_stream_is_calling_a_function():
    program = """if True:
        import time, nock, nock.pandas as pd
        slow = nock.register_function(lambda x: time.sleep(0.002) or x, arguments=[int], returns=int)
        reader = nock.to_batches(slow(pd.Series(range(2_000_000))).to_frame("x"), 100_000)
        print(len(reader.read_next_batch()))
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "100000\n", "")
