"""Runs a small program under pandas and under nock, and requires the same answer.

    from differential import BACKENDS, NUMBERS, case, cases, each, falls_back, raises

    test_sums = cases(
        "df.i64.sum()",                                 # statements may come first: "df['x'] = 1; df"
        lambda df, other: df.merge(other, on="k"),      # a parameter names a table of samples.py
        each("df.{} + 1", NUMBERS),                     # one case for each value, or pair of values
        raises("df['nope']"),                           # pandas raises, and nock raises the same type
        falls_back("df.f64.interpolate('index')"),      # pandas runs it, it is counted, and it agrees
        backends=BACKENDS,                              # the tables in NumPy, masked and Arrow dtypes
    )

    @case
    def test_assignment(df):
        df["x"] = df.i64 * 2
        return df, df.x.max()                           # tuples, lists and dicts are compared by item

Each case runs on frames in memory and from Parquet, in every mode of modes.py. Strings see `pd`, `np`,
`pa`, `datetime`, `math`, `re` and `Decimal`. The keywords of `cases` and `case(...)` are the fields of
`Case`.
"""

from differential.compare import assert_agrees
from differential.harness import Case, case, cases, check, each, falls_back, may_raise, raises
from differential.samples import BACKENDS, COLUMNS, FLOATS, INTEGERS, NUMBERS, STRINGS, TIMES

__all__ = [
    "BACKENDS",
    "COLUMNS",
    "FLOATS",
    "INTEGERS",
    "NUMBERS",
    "STRINGS",
    "TIMES",
    "Case",
    "assert_agrees",
    "case",
    "cases",
    "check",
    "each",
    "falls_back",
    "may_raise",
    "raises",
]
