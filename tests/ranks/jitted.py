"""One rank of `test_jit_on_ranks.py`. It calls each function with and without `nock.jit`.

Kernels run as Python, except in the last few cases, unless NOCK_TEST_EXHAUSTIVE is set.
"""

import copy
import functools
import hashlib
import importlib
import inspect
import json
import math
import os
import sys
import threading
import traceback
import tracemalloc
import warnings
from pathlib import Path

import numba
import numpy as np
import pandas as pd

import nock
from nock import _ranks

IS_EXHAUSTIVE = bool(os.environ.get("NOCK_TEST_EXHAUSTIVE"))
ROWS = 40
LEAST_ROWS = 10
CASES = {}
CHECKS = {}

# `x`, `v` and `k` are distributed. Each of these leaves them so.
SPANNING = """
    x * 2 + 1; -x; ~k; abs(x); x ** 2; 2 ** v; k // 3 % 4; (k << 1) ^ k | 1; v > 0; (v > 0) & (k != 3); x - w
    x * v[:, None]; x + X; v + V; x * [1, 2, 3]; np.exp(x); np.maximum(v, k); np.where(v > 0, v, k); v * 1j
    np.clip(x, -1, w); k.astype(np.float32); v.copy(); np.zeros_like(x, dtype=int); -x[:, 1]; x[:, 1:] * 2
    x.sum(); x.sum(0); x.sum(axis=1); np.sum(x, axis=-1, keepdims=True); k.sum(); (v > 0).sum(); k.prod()
    x.min(); x.max(axis=0); np.min(k); (v > 9).any(); (x < 9).all(axis=0); np.where(k == 3, np.nan, v).max()
    x.mean(); x.mean(axis=0); k.mean(); (v > 0).mean(); x.var(); np.std(x, axis=0, ddof=1); k.std()
    v.astype(np.float32).mean(); k.astype(np.int8).sum(); x.argmax(axis=1); np.linalg.norm(v); (v * 1j).sum()
    np.linalg.norm(x, axis=0); np.linalg.norm(x, axis=1); (x - x.mean(0)) / x.std(0)
    x @ w; x.T @ v; v @ x; v @ v; x.T @ x; w @ x.T; x.T.T @ w; V @ x; x.T @ V; k @ k
    x.dot(w); V.dot(x); np.dot(x.T, v); np.matmul(x, [1, 2, 3]); (v > 0) @ (k > 3); x.T @ (np.tanh(x @ w) - v)
    len(x); x.shape; x.T.shape; x.size; x.ndim; x.dtype.name; x is None; x[:, 0].T.sum(); logistic(x @ w) @ x
    x.sum(axis=0) @ w; total_of(v); total_of(values=x); (x[:, :, None] * w).sum(0)
    x @ np.eye(3); np.ones((2, 3)) @ x.T
"""
# These need one of them whole, or raise.
GATHERING = """
    x[0]; v[-1]; x[::2]; x[:, [2, 0]]; v[k % 2 == 0]; np.sort(v); np.cumsum(v); v.tolist(); [v][0]; sum(v)
    v[:, None] * v; x.T * v; x @ x.T; x + v; x @ v; x.sum(axis=5); x.sum(dtype=np.float32); v.prod()
    v.argmax(); np.where(v > 0); np.add(v, 1, v); np.exp(v, out=v); np.divmod(k, 2); k.astype(str); v is v
    x.mean(0, keepdims=True); (v * 1j).var(); np.linalg.norm(v, 1); v + pd.Series(V); Boxed() + v; 0 < v < 1
    f"{v}"; (lambda: v)(); [v.sum() for _ in "a"]; v if k.any() else x; type(v).__name__; np.vecdot(v, v)
    x[:, :, None].T; x[:, :0].max(); np.frompyfunc(abs, 1, 1)(v); first_of(v); v.var(ddof=len(v)); eval("v")
    x[:, 7]; k ** (4 - k); k & v; x.T.sum(1)
"""
EXPRESSION = """
@nock.jit
def case_{number}(X, V, K, w):
    x, v, k = X * 1, V * 1, K * 1
    before = x.sum() + v.sum() + k.sum()
    return ({text}), before
"""


class Boxed:
    def __add__(self, other):
        return type(other).__name__


@nock.jit
def logistic(z):
    result = 1 / (1 + np.exp(-z))
    return result


@nock.jit
def total_of(values):
    return values.sum()


@nock.jit
def first_of(values):
    return values[0]


def arrays(rows):
    rng = np.random.default_rng(rows)
    return {
        "X": rng.normal(size=(rows, 3)),
        "V": rng.normal(size=rows),
        "K": np.arange(rows) % 5 + 1,
        "w": rng.normal(size=3),
    }


def case(*said):
    """`said` is what `nock.explain` must say afterwards."""

    def add(function):
        CASES[function.__name__] = nock.jit(function), said
        return CASES[function.__name__][0]

    return add


def add_expressions():
    lines = [line.strip().replace(";", ",") for line in SPANNING.strip().splitlines()]
    texts = lines + [text.strip() for text in GATHERING.strip().replace("\n", ";").split(";")]
    path = Path(f"expressions_{_ranks.rank()}.py").absolute()
    path.write_text("".join(EXPRESSION.format(number=place, text=text) for place, text in enumerate(texts)))
    exec(compile(path.read_text(), path, "exec"), globals())
    spanning = f"x [{ROWS}, 3]: distributed\n", f"v [{ROWS}]: distributed\n", f"k [{ROWS}]: distributed\n"
    for place, text in enumerate(texts):
        CASES[text] = globals()[f"case_{place}"], spanning if text in lines else ()


@case(
    "X [40, 3]: distributed, though", "error [40]: distributed\n", "weights [3]: replicated, as it has fewer"
)
def descent_by_products(X, V):
    weights = np.zeros(X.shape[1])
    for _ in range(5):
        error = logistic(X @ weights) - (V > 0)
        weights -= 0.1 * (X.T @ error) / len(X)
    return weights


@case("first [40]: replicated, as line", "third.sort()", "other [40]: distributed")
def need_spreads_back_through_names_and_views(V):
    first, other = V * 2, V * 3
    total = 0.0
    third = second = V
    for _ in range(2):
        third = second
        second = first[:]
        total += first.sum() + other.sum()
    third.sort()
    return first, total


@case("doubled [40]: replicated, as it leads to no reduction")
def nothing_to_gain(V):
    doubled = V * 2
    return doubled + 1


@case("made [40, 3]: gathered, as line")
def a_view_stays_a_view_when_gathered(X):
    made = X * 2
    column = made[:, 0]
    column += 1
    before = column.sum()
    chosen = made[:, [0]]
    column *= 3
    return made, column, before, chosen, made.sum()


@case()
def the_callers_array_is_changed_and_given_back(V, X):
    V += X.sum(axis=1)
    V *= V.sum()
    return V


@case()
def a_list_and_a_number_are_updated_as_ever(V):
    listed, number = [], 0
    listed += V * V.sum()
    number += V * 2
    return listed, number.sum()


@case("made [40]: replicated, as other code may read it")
def an_inner_function_sees_all(V):
    made = V * 2

    def last():
        return made[-1]

    return made.sum(), last()


@case()
def recursion(V, depth=2):
    return V.sum() if depth == 0 else recursion(V * 2, depth - 1)


@case()
def a_warning_made_an_error_on_one_rank(K):
    with np.errstate(divide="raise"):
        try:
            return (1 / (np.arange(len(K)) - len(K) + 1)).sum()
        except FloatingPointError as error:
            return str(error), K.sum()


@case("spans the ranks", "x [40, 3]: distributed\n")
def reductions(X, K):
    x = X * 2
    total, product, least, bits, sums, counts = 0, 1.0, 9.0, 0, np.zeros(3), np.ones(6, np.int64)
    for i in nock.prange(len(x)):
        total += x[i, 0] * len(x)
        product *= 1 + x[i][1] / 100
        least = min(least, x[i, 2])
        bits ^= K[i] * i
        sums += x[i]
        counts[K[i]] += 1
    return total, product, least, bits, sums, counts, i


@case("spans the ranks", "out [40, 2]: distributed\n", "kept [40]: replicated")
def rows_are_written(X, w):
    out, kept = np.zeros((len(X), 2)), np.zeros(len(X))
    for i in nock.prange(1, len(X) - 1):
        out[i, 0] += score(X[i], w)
        out[i][1] = i
        kept[i] = np.dot(X[i], w)
    return out.sum(axis=0), kept[::-1]


def score(row, weights):
    total = row[0] * weights[0]
    total += math.exp(row[1])
    return total


@case("spans the ranks", "v [40]: gathered, as the loop at line")
def strides(V):
    v, total = V * 2, 0.0
    for i in nock.prange(len(V) - 1, -1, -3):
        V[i] = i
        total += v[i]
    return total


@case("spans the ranks", "v [40]: replicated, as line")
def neighbours(V):
    v, out = V * 2, np.zeros(len(V))
    for i in nock.prange(1, len(v)):
        out[i] = v[i] - v[i - 1]
    return out


@case("spans the ranks")
def arrays_of_two_lengths(V):
    long, short, total = np.ones(2 * len(V)), V * 2, 0.0
    for i in nock.prange(len(short)):
        total += long[i] * short[i]
    return total


@case("spans the ranks")
def the_first_error_is_everybodys(V):
    out = np.zeros(len(V))
    try:
        for i in nock.prange(len(V)):
            out[i] = 1
            if i == len(V) - 1:
                raise KeyError("the last")
    except KeyError as error:
        return out[:], error.args


@case()
def an_index_out_of_range(V):
    v, total = V * 2, 0.0
    for i in nock.prange(len(v) + 1):
        total += v[i]
    return total


@case("writes to out, and not by the counter", "v [40]: gathered, as the loop")
def scattered(V):
    v, out = V * 2, np.zeros(2 * len(V))
    for i in nock.prange(len(v)):
        out[2 * i + 1] = v[i]
    return out


@case("writes to row, and not by the counter")
def written_through_a_view(X):
    for i in nock.prange(len(X)):
        row = X[i]
        row += i


@case("writes to row, and not by the counter")
def written_by_a_function(X):
    for i in nock.prange(len(X)):
        clear(X[i])


def clear(row):
    row[0] = 0


@case("gives an array to X[i].sort")
def written_by_a_method(X):
    for i in nock.prange(len(X)):
        X[i].sort()


@case("gives an array to np.negative")
def written_as_an_output(X):
    for i in nock.prange(len(X)):
        np.negative(X[i], X[i])


@case("may overlap")
def written_under_two_names(K):
    first, second = K[:-1], K[1:]
    for i in nock.prange(len(first)):
        if i % 2:
            first[i] = 7
            second[i] = 8


@case("counted from the end")
def written_from_both_ends(K):
    for i in nock.prange(-1, len(K) - 1):
        K[i] = i


@case("every rank runs all of it: it prints")
def printing(K):
    for i in nock.prange(len(K)):
        if i == ROWS - 1:
            print("the last step")


@case("every rank runs all of it: last outlives")
def a_carried_value(V):
    v, last = V * 2, 0.0
    for i in nock.prange(len(v)):
        last = last / 2 + v[i]
    return last


@case("not compiled")
def a_loop_that_python_runs(V):
    v, found = V * 2, {}
    for i in nock.prange(len(v)):
        found[i] = v[i]
    return list(found.values())


@case("v [40]: distributed")
def a_serial_loop_that_only_measures(V):
    v, total = V * 2, 0
    for step in range(3):
        total += step * len(v)
    return total + v.sum()


def table(X, K):
    frame = pd.DataFrame(X, columns=list("abc")).assign(k=K, place=np.arange(len(K)))
    return frame[frame["a"] < 9]


@case("x [40, 3]: distributed\n", "y [40]: distributed\n", "flags [40]: distributed")
def values_of_frames(X, K):
    frame = table(X, K)
    x, y = (frame[["a", "b", "k"]] * 2).values, (frame["c"] > 0).to_numpy(float)
    flags = (frame["k"] > 2).values
    return x.T @ y, flags.sum(), flags @ y, (frame[["a"]] + 1).to_numpy().mean(axis=0), x * 1, flags > 0


@case("x [20, 5]: distributed\n", "ones [20]: distributed")
def uneven_shares_are_lined_up(X, K):
    frame = table(X, K)
    x = frame[frame["place"] >= len(K) // 2].values
    ones = np.ones(len(x))
    y = frame[frame["place"] % 2 == (len(K) - 1) % 2]["b"].to_numpy()
    return ones @ x, y @ x, x * y[:, None]


@case("x [0, 5]: replicated")
def no_rows(X, K):
    frame = table(X, K)
    x = frame[frame["k"] > 9].values
    return x.sum(axis=0)


@case()
def a_series_lends_its_values(X, K):
    y = (table(X, K)["a"] * 2).to_numpy()
    y += y.sum()


@case()
def frames_that_give_no_numbers(X, K):
    frame = table(X, K)
    mixed = frame.assign(flag=frame["k"] > 2).values.sum(axis=0).tolist()
    return mixed, frame["k"].astype(str).to_numpy().sum(), frame["a"].to_numpy(na_value=0).sum()


def outcome_of(function, given):
    """With the arguments, which it may have changed."""
    arguments = copy.deepcopy(
        {name: given[name] for name in inspect.signature(function).parameters if name in given}
    )
    try:
        result = function(**arguments)
    except (ValueError, TypeError, IndexError) as error:
        return type(error).__name__
    return result, [result is one for one in arguments.values()], list(arguments.values())


def leaves(value):
    if isinstance(value, tuple | list):
        return [type(value).__name__, *(leaf for item in value for leaf in leaves(item))]
    return [value.to_numpy() if isinstance(value, pd.Series) else value]


def compare(function, given):
    """Gives the bits of the answer."""
    if "table" in inspect.unwrap(function).__code__.co_names:
        nock.uninstall()
    expected = leaves(outcome_of(inspect.unwrap(function), given))
    found = leaves(outcome_of(function, given))
    assert len(found) == len(expected), (found, expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert isinstance(ours, np.ndarray) == isinstance(theirs, np.ndarray), (ours, theirs)
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        if theirs.dtype.kind in "fc":
            tolerance = 1e-5 if theirs.dtype == np.float32 else 1e-9
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)
    return repr([np.asarray(leaf).tolist() for leaf in found])


def run_case(function, said):
    bits = []
    # With min_rows at 0, vectors of weights are cut too, and some ranks have no rows.
    for rows, nock.options.min_rows in [(2, 0), (3, 0)] * IS_EXHAUSTIVE + [(1, 0), (ROWS, LEAST_ROWS)]:
        bits.append(compare(function, arrays(rows)))
    account = nock.explain(function) + "\n"
    assert all(text in account for text in said), account
    return bits


def check(function):
    CHECKS[function.__name__] = function


@check
def a_rank_holds_only_its_share():
    rows = 300_000
    frame = pd.DataFrame({"a": np.arange(rows, dtype=float), "b": 1.0})
    held = []

    @nock.jit
    def total(frame):
        x = (frame * 2).values
        y = np.ones(len(x))
        held.extend([nock.memory().current, tracemalloc.get_traced_memory()[1]])
        return x.T @ y

    total(frame[:LEAST_ROWS].copy())
    before = nock.memory().current
    tracemalloc.start()
    assert total(frame).tolist() == [rows * (rows - 1), 2 * rows]
    tracemalloc.stop()
    share = 1.5 * rows / _ranks.count()
    assert held[2] - before < 16 * share and held[3] < 8 * share, held


@check
def arrays_and_frames_can_be_changed_in_shares():
    @nock.jit
    def totals(frame):
        x, filled = (frame + 1).values, np.full((len(frame), 1), 2.0)
        x *= filled
        for i in nock.prange(len(x)):
            x[i, 0] += i
        return x.sum(axis=0)

    assert totals(pd.DataFrame(np.zeros((ROWS, 2)))).tolist() == [2 * ROWS + sum(range(ROWS)), 2 * ROWS]
    assert f"x [{ROWS}, 2]: distributed\n" in nock.explain(totals)


@check
def other_threads_work_alone():
    found = []
    if _ranks.rank() == 1:
        thread = threading.Thread(target=lambda: found.append(total_of(np.ones(ROWS))))
        thread.start()
        thread.join()
        assert found == [ROWS]


@check
def a_function_that_has_been_replaced_gets_whole_arrays():
    @nock.jit
    def caller(v):
        return callee(v * 2)

    callee = total_of
    assert caller(np.ones(ROWS)) == 2 * ROWS
    callee = functools.wraps(total_of)(lambda values: type(values))
    assert caller(np.ones(ROWS)) is np.ndarray


@check
def arrays_of_other_lengths_on_each_rank_are_an_error():
    with np.testing.assert_raises_regex(RuntimeError, "parted ways"):
        total_of(np.ones(ROWS + _ranks.rank()))


@check
def random_numbers_are_independent_and_repeatable():
    numba.config.DISABLE_JIT = False

    @nock.jit(strict=True)
    def draw(count):
        out = np.empty(count)
        for i in nock.prange(count):
            out[i] = np.random.random()
        return out

    draws = []
    for seed in (1, 1, 2):
        np.random.seed(seed)
        draws.append([*draw(300), *draw(300), np.random.random()])
    assert draws[0] == draws[1] and len({*draws[0], *draws[2]}) == 2 * 601
    return draws


@check
def so_are_those_of_numbas_own_functions():
    compiled = numba.njit(lambda: np.random.random())

    @nock.jit(strict=True)
    def draw_out_of_sight(count):
        out = np.empty(count)
        for i in nock.prange(count):
            out[i] = compiled()
        return out

    numba.njit(lambda: np.random.seed(0))()
    assert len(set(draw_out_of_sight(_ranks.count()))) == _ranks.count()


@check
def the_examples_span_the_ranks_unchanged():
    sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
    estimate_pi = importlib.import_module("monte_carlo_pi").estimate_pi
    estimate = estimate_pi(1_000_000)
    assert abs(estimate - math.pi) < 0.01 and "spans the ranks" in nock.explain(estimate_pi)

    example = importlib.import_module("logistic_regression")
    fitted = example.fit(example.sample_loans(200), 5)
    account = nock.explain(example.descend)
    for text in ("x [200, 4]: distributed\n", "y [200]: distributed\n", "spans the ranks"):
        assert text in account, account
    nock.uninstall()
    example.descend = inspect.unwrap(example.descend)
    np.testing.assert_allclose(fitted, inspect.unwrap(example.fit)(example.sample_loans(200), 5), 1e-9)
    return estimate, fitted.tolist()


def main():
    warnings.simplefilter("ignore")
    numba.config.DISABLE_JIT = not IS_EXHAUSTIVE
    nock.options.threads = 2
    add_expressions()
    seen = {}
    for name, run in (
        {name: functools.partial(run_case, *one) for name, one in CASES.items()} | CHECKS
    ).items():
        try:
            seen[name] = {"bits": hashlib.sha256(repr(run()).encode()).hexdigest()}
        except Exception:
            seen[name] = {"error": traceback.format_exc()}
    Path(f"seen-{_ranks.rank()}.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main()
