"""Random functions must compile, and agree with pandas on values, dtypes and the types of exceptions.

NOCK_GENERATED_FUNCTIONS=20000 tries that many fresh ones, and NOCK_GENERATED_SEED names the first.
"""

import collections
import functools
import os
import random
import re
import warnings

import pytest
from random_functions import PRELUDE, SCOPE, random_case, random_loop, random_record, random_summary

import nock
from differential.compare import assert_agrees
from differential.modes import Raised, on_engine, outcome_of
from nock._report import forget_fallbacks

COUNT = int(os.environ.get("NOCK_GENERATED_FUNCTIONS", "0"))
FIRST = int(os.environ.get("NOCK_GENERATED_SEED", random.randrange(2**32) if COUNT else 0))
MOST_FALLBACKS = 0.1

# What the values of some rows may leave to pandas. Any other reason means that a construct did not compile.
EXCUSES = re.compile(
    "beyond 64 bits|beyond 2\\*\\*53|huge integer|huge number|no column like|a generator that meets"
    "|goes by identity|the function meets|the text of a float32|NaN beside NA|cannot represent this column"
)


def run(seed, make=random_case):
    """The reason for the fallback, or None."""
    table, source, call = make(random.Random(seed))
    scope = {**SCOPE, "df": table}
    with warnings.catch_warnings(action="ignore"):
        exec(PRELUDE + source, scope)
    expected = outcome_of(lambda: eval(call, scope))
    try:
        with on_engine(on_fallback="allow", optimize=seed % 4 != 0, batch_rows=3 if seed % 2 else 4096):
            forget_fallbacks()
            actual = outcome_of(lambda: eval(call, scope))
            reason = next((fallback.reason for fallback in nock.fallbacks()), None)
        if isinstance(expected, Raised) or isinstance(actual, Raised):
            assert getattr(actual, "type", None) is getattr(expected, "type", None), (actual, expected)
        else:
            assert_agrees(actual, expected)
            assert make is not random_record or repr(actual.values.tolist()) == repr(expected.values.tolist())
        assert reason is None or make is not random_case or EXCUSES.search(reason), reason
    except AssertionError as error:
        error.add_note(f"seed {seed}: {call}\n{source}\n{table.to_dict('list')}\n{table.dtypes.to_dict()}")
        raise
    return reason


def test_random_functions_compile_and_agree():
    reasons = [run(seed) for seed in range(FIRST, FIRST + (COUNT or 400))]
    excused = collections.Counter(EXCUSES.search(reason)[0] for reason in reasons if reason)
    print(f"{len(reasons)} functions from seed {FIRST}; left to pandas: {dict(excused)}")
    assert excused.total() < MOST_FALLBACKS * len(reasons)


def test_reckless_functions_agree_whether_or_not_they_compile():
    make = functools.partial(random_case, is_reckless=True)
    reasons = [run(seed, make) for seed in range(FIRST, FIRST + (COUNT or 400) // 2)]
    print(f"{reasons.count(None)} of {len(reasons)} compiled")
    assert reasons.count(None) > len(reasons) / 2


@pytest.mark.parametrize("make", [random_record, random_loop])
def test_several_values_and_loops_over_text_agree(make):
    reasons = [run(seed, make) for seed in range(FIRST, FIRST + (COUNT or 400) // 8)]
    print(f"{reasons.count(None)} of {len(reasons)} compiled")
    assert reasons.count(None) > len(reasons) / 2


def test_functions_of_groups_and_windows_agree():
    reasons = [run(seed, random_summary) for seed in range(FIRST, FIRST + (COUNT or 400) // 4)]
    print(f"{reasons.count(None)} of {len(reasons)} compiled")
    assert reasons.count(None) > len(reasons) / 2
