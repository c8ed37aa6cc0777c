"""`drop_duplicates`, `duplicated`, `unique` and `value_counts`."""

from differential import BACKENDS, cases, each, falls_back, raises

ALL_WAYS = "s = {}[{!r}]; s.drop_duplicates(), s.unique(), s.value_counts(), s.value_counts(dropna=False)"

test_each_type = cases(
    each(ALL_WAYS, ("df",), ("i8", "big", "f64", "b", "s", "tz", "date", "dec")), backends=BACKENDS
)
test_the_first_zero_is_kept = cases("df.wild.drop_duplicates(), df.wild.unique()", backends=BACKENDS)
test_categories_and_objects = cases(each(ALL_WAYS, ("odd",), ("cat", "obj", "maybe", "nulls")))

test_keep = cases(
    each(
        "indexed.{}({}, keep={!r})",
        ("drop_duplicates", "duplicated"),
        ("'kn'", "['k', 's']"),
        ("first", "last", False),
    ),
    "small[['k', 'ks']].drop_duplicates(ignore_index=True)",
    "small[~small.k.duplicated()]",
    "other.merge(df, on='k', how='left').date.unique()",
    raises("small.drop_duplicates('absent')", "small.k.drop_duplicates(keep='some')"),
)

test_value_counts = cases(
    each("df.kn.value_counts({})", ("normalize=True", "ascending=True", "sort=False, dropna=False")),
    "df.value_counts(['kn', 'ks'])",
    "df.value_counts('s', normalize=True)",
    "empty.k.value_counts()",
    falls_back("df.k.astype('Int64').value_counts(bins=2)"),
    backends=BACKENDS,
)

test_a_level_of_arrow_floats_lists_both_zeros = cases(
    "df[['kn', 'wild']].value_counts()", backends=("arrow",)
)
