"""A result that has all the rows of an input shares its columns, and is still a value of its own."""

import numpy as np
import pandas as pd
import pytest

import nock
from differential.compare import assert_agrees
from differential.modes import on_engine

ROWS = 2000
KEEP_ALL = [
    "df[df.f >= 0]",
    "df.dropna().drop_duplicates('i', ignore_index=True)",
    "df.merge(keys, on='k')",
    "df.merge(keys.head(5), on='k', how='left').merge(keys, on='k')",
]
LOSE_OR_GAIN = [
    "df[df.i != ROWS - 1]",
    "df.assign(i=df.i % (ROWS - 1)).drop_duplicates('i')",
    "df.merge(keys.head(9), on='k')",
    "df.merge(twice, on='k', how='left')",
    "df.merge(swapped, on='k')",
]


def run(code):
    numbers = np.arange(ROWS)
    df = pd.DataFrame(
        {"k": numbers % 10, "i": numbers, "f": numbers / 2, "g": -numbers, "s": numbers.astype(str)}
    )
    keys = pd.DataFrame({"k": range(10), "w": 1.5})
    twice, swapped = (pd.DataFrame({"k": [*range(9), *more], "w": 1.5}) for more in ([9, 9], [8]))
    return df, eval(code, {"ROWS": ROWS, "df": df, "keys": keys, "twice": twice, "swapped": swapped})


@pytest.mark.parametrize("code", KEEP_ALL + LOSE_OR_GAIN)
def test_columns_are_shared_only_if_every_row_is_kept_once(code):
    nock.uninstall()
    expected = run(code)[1]
    with on_engine(morsel_rows=100):
        df, result = run(code)
        nock.collect(result)
    assert np.shares_memory(result["f"].to_numpy(), df["f"].to_numpy()) == (code in KEEP_ALL)
    df.iloc[0, 2] = -1.0
    assert_agrees(
        result.sort_values("i", kind="stable", ignore_index=True),
        expected.sort_values("i", kind="stable", ignore_index=True),
    )
    result.iloc[1, 2] = -2.0
    assert df.iloc[1, 2] == 0.5
