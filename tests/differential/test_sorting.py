"""Sorts, and the first or last rows."""

import warnings

from differential import BACKENDS, case, cases, each, falls_back, raises

test_each_type = cases(
    each(
        "df.sort_values({!r}, {})",
        ("i8", "ubig", "wild", "b", "text", "raw", "tz", "date", "dec"),
        ("ascending=True", "ascending=False, na_position='first'"),
    ),
    "df.sort_values(['kn', 's', 'k'], ascending=[False, True, False], ignore_index=True)",
    "df.f64.sort_values(ascending=False)",
    backends=BACKENDS,
)

test_sort_values = cases(
    each("odd.sort_values({!r}, ascending=False)", ("cat", "obj", "maybe")),
    "indexed.sort_values(['k', 'id'])",
    "other.sort_values('v', ascending=False)",
    "empty.sort_values('k')",
    falls_back("small.sort_values('i64', key=abs, kind='stable')"),
    raises("small.sort_values('absent')", "small.sort_values('k', na_position='middle')"),
)

test_sort_index = cases(
    each("{}.sort_index(kind='stable', ascending={})", ("indexed", "small.sort_values('ks')"), (True, False)),
    each(
        "small.set_index(['kn', 's']).sort_index({})",
        ("", "ascending=[False, True]", "na_position='first'", "level=1", "level=1, sort_remaining=False"),
    ),
    "small.sort_index(ascending=False)",
)

test_extremes = cases(
    each("df.{}({}, {!r})", ("nlargest", "nsmallest"), (3, 13), ("i64", "f64", ["k", "f64"])),
    "df.f64.nlargest()",
    falls_back("df.nlargest(3, ['k', 'i8'], keep='all')", "df.nlargest(3, ['kn', 'k'])"),
    raises("df.nlargest(3, 's')"),
    backends=("numpy", "arrow"),
)

test_slices = cases(
    each(
        "small.sort_values('ks'){}",
        (
            *(".head(0)", ".head(2)", ".head()", ".head(-3)", ".tail(3)", ".tail(0)", "[:4]", ".k[:4]"),
            *(
                ".iloc[2:5]",
                ".iloc[5:2]",
                ".iloc[-4:]",
                ".iloc[:3, 1]",
                ".iloc[:, 1:3]",
                ".iloc[:3, [0, -1]]",
            ),
        ),
    ),
    "small.assign(next=small.k + 1).iloc[3:9].iloc[2:]",
)


@case
def test_in_place_calls_rebind_and_warn_as_pandas_does(small):
    alias = small
    with warnings.catch_warnings(record=True, action="always") as caught:
        returned = [
            small.sort_values("ks", inplace=True),
            small.drop_duplicates("k", inplace=True),
            small.set_index("kn", inplace=True),
            small.sort_index(inplace=True, kind="stable"),
            small.reset_index(inplace=True),
        ]
    return alias, returned, sorted({(warning.category.__name__, str(warning.message)) for warning in caught})


test_a_missing_value_first_among_infinities = cases(
    "df[['wild', 'k']].sort_values(['wild', 'k'], na_position='first')",
    "df[['wild', 'k']].sort_values(['wild', 'k'], ascending=False, na_position='first')",
    "df[['wild', 'k']].sort_values(['wild', 'k'], ascending=[False, True], na_position='first')",
)
