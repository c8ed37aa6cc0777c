"""`nock.jit` and `nock.prange`.

numba takes most of a second for each loop. So the tests that use `kernels` run the functions that it would
get as Python, unless NOCK_TEST_EXHAUSTIVE is set; the others compile.
"""

import importlib
import math
import os
import re
import runpy
import subprocess
import sys
import threading
import types
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

import nock
from nock._jit import kernel

pytestmark = pytest.mark.usefixtures("engine")
X = np.random.default_rng(0).normal(size=50)
settings = types.ModuleType("settings")


@pytest.fixture
def kernels(monkeypatch):
    """The threads on which kernels have run."""
    monkeypatch.setattr(numba.config, "DISABLE_JIT", not os.environ.get("NOCK_TEST_EXHAUSTIVE"))
    nock.options.threads = 3
    runs, compile_kernel = [], kernel.compiled

    def watched(*args):
        run = compile_kernel(*args)
        return lambda *arguments: runs.append(threading.get_ident()) or run(*arguments)

    monkeypatch.setattr(kernel, "compiled", watched)
    return runs


def line_of(function, text):
    lines = Path(__file__).read_text().splitlines()
    first = function.__code__.co_firstlineno
    return f"{__file__}:{next(n for n in range(first, len(lines)) if text in lines[n - 1])}"


def reasons():
    return [fallback.reason for fallback in nock.fallbacks()]


def running_peak(x):
    peaks, peak = np.empty(len(x)), -math.inf
    for i, value in enumerate(x):
        peak = max(peak, value)
        peaks[i] = peak
    return peaks, peak, i


def first_above(x, limit=1.0):
    for i in range(len(x)):
        if x[i] > limit:
            return i
    else:
        missing = -1
    return missing


def never_above(x):
    for value in x:
        if value > 9:
            break
    else:
        return "none"
    return value


def collatz(x):
    n, steps = len(x) + 27, 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


def over_a_series_and_a_list(x):
    frame, weights, total = pd.DataFrame({"x": x}), [0.5, 2.0], 0.0
    for i, value in enumerate(frame["x"] * 2):
        total += value * weights[i % 2]
    return total


def read_by_query(x):
    for value in x:
        last = value  # noqa: F841
    return len(pd.DataFrame({"x": x}).query("x > @last"))


def all_folds(x):
    total, product, low, high, any_large, bits, debt = 10, 2.0, math.inf, -math.inf, False, 5, 0.5
    for i in nock.prange(len(x) - 1, 2, -3):
        total += i
        product = (1 + x[i] / 100) * product
        low = min(low, x[i])
        high = max(x[i], high)
        any_large |= x[i] > 1
        bits ^= i
        debt -= x[i]
    return total, product, low, high, any_large, bits, debt, i


def arrays_in_parallel(x):
    counts, squares, pairs, sums = np.ones(4, int), np.empty(len(x)), np.zeros(2 * len(x)), np.ones(2)
    alias = sums
    for i in nock.prange(len(x)):
        counts[int(abs(x[i])) % len(counts)] += 1
        squares[i] = x[i]
        squares[i] *= x[i]
        pairs[2 * i + 1] = x[i]
        sums += x[:2] * x[i]
    return counts, squares, pairs, alias


class Smoother:
    rate = 0.25

    def __init__(self):
        self.__levels = np.zeros(2)

    def __call__(self, x):
        def blend(old, new):
            return old + settings.scale * (new - old)

        settings.scale = 0.5
        level = 0.0
        for i in range(len(x)):
            level = blend(level, x[i]) * self.rate
        self.__levels[0] = level
        return self.__levels


def assert_same(actual, expected):
    for ours, theirs in zip(*(r if type(r) is tuple else (r,) for r in (actual, expected)), strict=True):
        (assert_equal if isinstance(theirs, str) else assert_allclose)(ours, theirs)


@pytest.mark.parametrize(
    "function", [running_peak, first_above, never_above, collatz, over_a_series_and_a_list, read_by_query]
)
def test_a_loop_runs_as_one_kernel_with_pythons_answer(kernels, function):
    assert_same(nock.jit(function, strict=True)(X), function(X))
    assert len(kernels) == 1


@pytest.mark.parametrize("function", [all_folds, arrays_in_parallel])
def test_a_prange_loop_runs_in_parts_with_pythons_answer(kernels, function):
    assert_same(nock.jit(function, strict=True)(X), function(X))
    assert len(kernels) >= 3


def test_a_method_reads_attributes_and_calls_helpers(kernels):
    assert_same(nock.jit(Smoother.__call__, strict=True)(Smoother(), X), Smoother()(X))
    assert len(kernels) == 1


def test_what_a_loop_and_its_helpers_read_from_outside_is_never_stale(kernels):
    def scaled(value):
        return value * factor

    @nock.jit(strict=True)
    def total(n):
        result = 0
        for i in nock.prange(n):
            result += scaled(i) + offset
        return result

    for factor, offset in [(1, 0), (2, 0), (2, 5)]:
        assert total(4) == 6 * factor + 4 * offset
    assert total(0) == 0 and type(total(0)) is int


def carried(x):
    level = 0.0
    for i in nock.prange(len(x)):
        level = level / 2 + x[i]
    return level


def shifted(x):
    out = np.zeros(len(x))
    for i in nock.prange(1, len(x)):
        out[i] = out[i - 1] + x[i]
    return out


def stopped(x):
    total = 0.0
    for i in nock.prange(len(x)):
        if x[i] > 1:
            break
        total += x[i]
    return total


def with_scratch(x):
    scratch, out = np.zeros(2), np.zeros(len(x))
    for i in nock.prange(len(x)):
        scratch[0] = x[i]
        out[i] = scratch[0]
    return out


def appended(x):
    found = []
    for value in x:
        found.append(value)
    return found


def by_rows(x):
    frame, total = pd.DataFrame({"x": x}), 0.0
    for i in range(len(frame)):
        total += frame["x"].iat[i]
    return total


def by_tuples(x):
    total = 0.0
    for row in pd.DataFrame({"x": x}).itertuples():
        total += row.x
    return total


def spelled(x):
    text = ""
    for i in nock.prange(len(x)):
        text += "+" if x[i] > 0 else "-"
    return text


def formatted(x):
    for value in x:
        text = f"{value}"
    return text


def watched(x):
    def doubled():
        return 2 * level

    level = 1.0
    for value in x:
        level = doubled() / 4 + value
    return level


def handled(x):
    total = 0.0
    try:
        for i in range(99):
            total += x[i]
    except IndexError:
        return total


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (carried, "one thread: level outlives an iteration"),
        (shifted, "one thread: one iteration may read or overwrite what another writes to out"),
        (with_scratch, "another writes to scratch"),
        (stopped, "one thread: the loop can end early"),
        (appended, "uses found, a list"),
        (by_rows, "rows one by one"),
        (by_tuples, "rows one by one"),
        (spelled, "one thread: it accumulates a string"),
        (formatted, "formats values as text"),
        (watched, "calls reads level, which the loop changes"),
        (handled, "a handler may read total"),
    ],
)
def test_a_loop_that_cannot_be_compiled_falls_back_or_names_its_line(kernels, function, reason):
    assert_same(nock.jit(function)(X), function(X))
    (fallback,) = nock.fallbacks()
    assert reason in fallback.reason and fallback.where == line_of(function, "for ")
    with pytest.raises(RuntimeError, match=reason) as caught:
        nock.jit(strict=True)(function)(X)
    assert str(caught.value).startswith(fallback.where)


def test_indexes_are_checked_one_by_one_unless_all_are_known_to_fit(kernels, monkeypatch):
    checks, compile_kernel = [], kernel.compiled
    monkeypatch.setattr(kernel, "compiled", lambda *args: checks.append(args[-1]) or compile_kernel(*args))

    @nock.jit(strict=True)
    def steps(x, rows, columns):
        total = 0.0
        for i in nock.prange(rows):
            for j in range(columns - 1):
                total += x[i, j + 1] - x[i, 0]
        return total

    @nock.jit(strict=True)
    def looked_up(x, places):
        total = 0.0
        for i in range(len(places)):
            total += x[places[i]]
        return total

    grid = np.arange(6.0).reshape(2, 3)
    assert steps(grid, 2, 3) == 6 and checks == [False]
    for rows, columns in [(3, 3), (2, 4)]:
        with pytest.raises(IndexError):
            steps(grid, rows, columns)
    assert looked_up(X, np.array([3])) == X[3] and checks == [False, True, True]


def test_strict_names_the_line_of_a_pandas_call_that_would_fall_back():
    def compare(series):
        doubled = series * 2
        return doubled.compare(series)

    with pytest.raises(RuntimeError, match=r"Series\.compare needs pandas") as caught:
        nock.jit(compare, strict=True)(pd.Series(X))
    assert str(caught.value).startswith(line_of(compare, "return"))
    assert len(nock.jit(compare)(pd.Series(X))) == len(X)


def test_a_functions_frames_are_one_plan_and_loops_may_build_it(path):
    @nock.jit(strict=True)
    def summaries(file):
        df = pd.read_parquet(file)
        for factor in range(2, 4):
            df[f"v{factor}"] = df["v"] * factor
        for name in ["v2", "v3"]:
            df[name] += 1
        return df.groupby("k")["v2"].max(), df[["v3"]]

    nock.uninstall()
    expected = summaries.__wrapped__(path)
    queries = nock.stats().queries
    actual = summaries(path)
    assert nock.stats().queries == queries + 1
    assert actual[0].equals(expected[0]) and actual[1].equals(expected[1])


def test_a_function_without_source_runs_in_python():
    scope = {}
    exec("def total(n):\n t = 0\n for i in range(n): t += i\n return t", scope)
    assert nock.jit(scope["total"])(4) == 6
    assert reasons() == ["the source of total is not available"]
    with pytest.raises(TypeError, match="generator"):
        nock.jit(lambda: (yield))


def test_numba_is_imported_only_for_a_loop_and_may_be_absent(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, nock\n"
        "@nock.jit\n"
        "def total(n):\n"
        "    t = 0\n"
        "    for i in nock.prange(n): t += i\n"
        "    return t\n"
        "assert total(0) == 0 and 'numba' not in sys.modules\n"
        "sys.modules['numba'] = None\n"
        "print(total(5), nock.fallbacks()[0].reason)\n"
    )
    output = subprocess.check_output([sys.executable, script], text=True)
    assert output.startswith("10 numba cannot be imported") and "nock[jit]" in output


def test_the_examples_compile_and_find_their_answers(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    nock.options.threads = 2
    estimate_pi = importlib.import_module("monte_carlo_pi").estimate_pi
    estimates = []
    for seed in (1, 1, 2):
        np.random.seed(seed)
        estimates.append(estimate_pi(1_000_000))
    assert estimates[0] == estimates[1] != estimates[2] and estimates[0] == pytest.approx(math.pi, abs=0.01)

    example = importlib.import_module("logistic_regression")
    assert example.fit(example.sample_loans(20_000)).to_dict() == pytest.approx(example.TRUE_WEIGHTS, abs=0.1)
    with pytest.raises(IndexError):
        example.descend(np.ones((9, 2), order="F"), np.ones(8), 1)


def test_numbas_refusal_is_a_fallback_that_names_the_cause():
    @nock.jit
    def total(x):
        result = 0.0
        for value in x:
            result += math.fsum((value, 1.0))
        return result

    assert total(X) == pytest.approx(X.sum() + len(X))
    (reason,) = reasons()
    assert "fsum" in reason and f"line {line_of(total.__wrapped__, 'fsum').rpartition(':')[2]}" in reason


def test_a_numba_cfunc_can_be_registered():
    price = nock.register_function(numba.cfunc("float64(float64, int64)")(lambda unit, count: unit * count))
    assert price(pd.Series([1.5, 2.0]), pd.Series([2, 3])).tolist() == [3, 6]


def test_the_manuals_examples_run(kernels, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "jit.md").read_text()
    script = tmp_path / "manual.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    runpy.run_path(str(script))
    assert kernels and not nock.fallbacks()
