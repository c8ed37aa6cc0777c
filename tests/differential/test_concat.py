"""`pandas.concat`."""

from differential import BACKENDS, cases, each, falls_back

test_rows = cases(
    each(
        "pd.concat({}, {})",
        (
            "[df, df.head(3)]",
            "[df, other]",
            "[small, empty]",
            "[indexed, indexed]",
            "[small.k, None, other.v]",
        ),
        ("", "ignore_index=True", "join='inner'"),
    ),
    backends=BACKENDS,
)
test_indexes_of_two_kinds = cases(each("pd.concat([indexed, small], {})", ("", "join='inner'")))

test_the_index_is_a_range_if_the_pieces_follow_on = cases(
    "pd.concat([small.head(3), small.iloc[3:7]])",
    "pd.concat([small.head(1), small.head(1)])",
    "pd.concat([small[small.k > 0], small])",
    "pd.concat([small.groupby(['k', 'ks']).size(), other.groupby(['k', 'ks']).size()])",
)

test_dtypes = cases(
    each("pd.concat([df[{!r}], df[{!r}]], ignore_index=True)", ("i8", "u32", "f32"), ("i64", "f64")),
    "pd.concat([odd[['cat', 'obj', 'maybe']], odd[['k']]])",
    each("pd.concat([other.head({}).merge(df, on='k', how='left'), df])[['i8', 'b', 'date']]", (3, 8)),
    falls_back("pd.concat([df.b, df.i64])", "pd.concat([df.s, df.k])"),
)

test_columns = cases(
    each(
        "pd.concat({}, axis=1, {})",
        ("[small, small.k * 2]", "[small.k.rename(None), small.ks.str.len()]"),
        ("", "ignore_index=True"),
    ),
    "pd.concat([small.k + 1, small.f64], axis=1, keys=['a', 'b'])",
    "g = small.groupby('k'); pd.concat([g.f64.sum(), g.size()], axis=1)",
    "pd.concat([small, other], axis=1)",
)
