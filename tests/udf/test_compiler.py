"""What the compiler promises besides the right values: effects, warnings, reasons, and bounded work.

PYTEST_DONT_REWRITE, since some of the functions that are compiled have assertions of their own.
"""

import collections
import dataclasses
import functools
import random
import traceback
import types
import warnings

import numpy as np
import pandas as pd
import pytest

import nock
from differential import assert_agrees
from differential.modes import on_engine
from nock._udf import bytecode

VALUES = pd.Series([3, 0, 7, -2, 12], name="v")
TABLE = pd.DataFrame({"k": [1, 2, 1, 2, 1], "v": VALUES})
CALLS = {
    "values": lambda f: VALUES.apply(f),
    "cells": lambda f: TABLE.map(f),
    "rows": lambda f: TABLE.apply(lambda row: f(row.v), axis=1),
    "groups": lambda f: TABLE.groupby("k").v.agg(lambda x: f(x.sum())),
    "windows": lambda f: VALUES.rolling(2).apply(lambda x: f(x.sum())),
}
counter = 0


def natively(function, values=VALUES):
    expected = values.apply(function)
    with on_engine():
        assert_agrees(values.apply(function), expected)


def reason_for(function):
    expected = VALUES.apply(function)
    with on_engine(on_fallback="allow"):
        assert_agrees(VALUES.apply(function), expected)
        return nock.fallbacks()[-1].reason


def with_effects():
    """Functions that can be told to have run, and what they have done so far."""
    global counter
    counter, calls, seen, memo, box = 0, 0, [], collections.defaultdict(int), types.SimpleNamespace(total=0)
    random.seed(1)
    generator = np.random.default_rng(1)

    def counts(x):
        global counter
        counter += 1
        return x + counter

    def counts_in_cell(x):
        nonlocal calls
        calls += 1
        return x * calls

    def adds_up(x):
        box.total += x
        return box.total

    def prints_some(x):
        if x > 5:
            print("large", x)
        return x

    def prints_then_fails(x):
        print(x)
        return 1 // int(x > 5)

    def extends_alias(x):
        alias = seen
        alias += [x]
        return len(seen)

    functions = [
        *(counts, counts_in_cell, adds_up, prints_some, prints_then_fails, extends_alias),
        lambda x: seen.append(x) or x,
        lambda x: x + random.random(),
        lambda x: x + generator.integers(9),
        lambda x: memo[x],
        lambda x: any(print(k) or k > x for k in (1, 5, 9)),
    ]
    return functions, lambda: (counter, calls, seen, dict(memo), box.total, random.random())


@pytest.mark.parametrize("call", CALLS)
def test_effects_happen_at_once_and_in_order(call, capsys):
    def history():
        functions, state = with_effects()
        found = []
        for function in functions:
            try:
                result = CALLS[call](function)
            except ZeroDivisionError:
                result = None
            found.append((repr(state()), capsys.readouterr().out, repr(result)))
        return found

    expected = history()
    with on_engine(on_fallback="allow"):
        assert history() == expected


def test_an_effect_that_no_row_reaches_costs_nothing():
    natively(lambda x: print(x) if x > 99 else x)


def test_the_reason_names_the_construct_and_its_line():
    def helper(x):
        return x.bit_length()

    def function(x):
        if x > 5:
            return helper(x)
        return 0

    def stores(x):
        global counter
        counter = x
        return x

    assert reason_for(function).endswith(
        f"`.bit_length` of an int at {__file__}:{helper.__code__.co_firstlineno + 1}"
    )
    assert reason_for(stores).endswith(
        f"an assignment to a global at {__file__}:{stores.__code__.co_firstlineno + 2}"
    )
    assert "`randint`" in reason_for(lambda x: random.randint(x, x))
    assert "an integer beyond 64 bits" in reason_for(lambda x: x**40 % 7)


def test_an_error_is_that_of_the_first_row_and_points_into_the_function():
    def function(x):
        if x > 5:
            raise ValueError(f"{x} is too large")
        return 6 // x if x < 0 else x

    with on_engine(), pytest.raises(ValueError, match=r"^7 is too large$") as caught:
        VALUES.apply(function)
    assert traceback.extract_tb(caught.tb)[-1].name == "function"


def test_numpy_warns_of_overflow_and_of_zero_divisors():
    def messages():
        with warnings.catch_warnings(record=True, action="always") as caught:
            TABLE.apply(lambda row: row.k / row.v + row.v * 2**60, axis=1)
        return [(str(warning.message), warning.filename) for warning in caught]

    expected = messages()
    with on_engine():
        assert len(expected) == 2 and messages() == expected


def test_a_warning_that_is_an_error_can_be_caught():
    def function(row):
        try:
            return row.k / row.v
        except RuntimeWarning:
            return -1.0

    with warnings.catch_warnings(action="error"), on_engine(on_fallback="allow"):
        assert TABLE.apply(function, axis=1)[1] == -1.0


def test_what_it_refers_to_is_read_when_it_is_passed():
    rates, settings = {3: 1.5}, types.SimpleNamespace(otherwise=1.0)
    with on_engine():
        result = VALUES.apply(lambda x: rates.get(x, settings.otherwise))
        rates[3], settings.otherwise = 9.0, 9.0
        assert result.tolist() == [1.5, 1.0, 1.0, 1.0, 1.0]


def test_methods_partials_and_plain_objects():
    @dataclasses.dataclass
    class Tariff:
        rate: float
        Band = collections.namedtuple("Band", "limit fee")

        @property
        def bands(self):
            return [Tariff.LOW, Tariff.HIGH]

        def price(self, units, *extras, **named):
            import math

            fee = next(band.fee for band in self.bands if units < band.limit)
            return math.ceil(units * self.rate) + fee + sum(extras) + named.get("tip", 0)

    Tariff.LOW, Tariff.HIGH = Tariff.Band(5, 1), Tariff.Band(99, 2)
    natively(Tariff(1.5).price)
    natively(functools.partial(Tariff(0.5).price, 1, 2, tip=3))


def test_statements():
    def function(x):
        match x:
            case 0 | 3:
                name = "small"
            case _ if x < 0:
                name = "negative"
            case _:
                name = "large"
        steps, laps = {"n": 0}, 0
        while laps < 3:
            laps += 1
            steps["n"] += x > laps
        try:
            assert x != 7
            share = 12 // x
        except AssertionError:
            share = -1
        except ArithmeticError:
            share = -2
        finally:
            name += "!"
        for place, (low, high) in enumerate(zip((0, 5), (5, 9), strict=True)):
            if low <= x < high:
                band = place
                break
        else:
            band = None
        return f"{name} {steps['n']} {share} {band}"

    natively(function)


def test_branches_are_merged_and_not_enumerated():
    def function(x):
        total = 0
        for limit in range(80):
            if x * 7 % 80 > limit and (x + limit) % 3:
                total += limit
            elif limit % 5 == x:
                total = total // 2
        return total

    natively(function)


def test_a_long_ladder():
    lines = [f"    if x == {number}: return 'n{number}'" for number in range(300)]
    scope = {}
    exec("\n".join(["def function(x):", *lines, "    return None"]), scope)
    natively(scope["function"])


def test_work_without_a_bound_is_refused():
    def counts_down(x):
        while x < 500:
            x += 1
        return x

    def recurses(x):
        return 1 if x < 2 else recurses(x - 1) + recurses(x - 2)

    assert "`while` loop" in reason_for(counts_down)
    assert "steps" in reason_for(recurses)
    assert "more than 1000 items" in reason_for(lambda x: sum(x for _ in range(2000)))
    natively(lambda x: len("a" * 10**12) if x > 99 else x)


def test_other_versions_and_instructions_are_left_to_python(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(bytecode, "_VERSION", (3, 99))
        assert "the bytecode of cpython 3.99" in reason_for(lambda x: x + 1)
    monkeypatch.delitem(bytecode._REWRITTEN, "BINARY_OP")
    assert "the instruction BINARY_OP" in reason_for(lambda x: x + 987)
