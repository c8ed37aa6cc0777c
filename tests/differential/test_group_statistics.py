"""Group-bys: statistics, counts of values, single groups, and keys that are not columns."""

from differential import BACKENDS, cases, each, falls_back, raises

OPTIONS = ("", "sort=False, dropna=False", "as_index=False")
WAYS = ("linear", "lower", "higher", "midpoint", "nearest")

test_statistics = cases(
    f"g = small.groupby('k')[['k', 'f64']]; [g.quantile(0.3, way) for way in {WAYS}], g.describe()",
    "df.groupby(df.k > 1)[['i8', 'f64']].agg(['sem', 'skew', 'kurt', 'idxmin', 'idxmax', 'quantile'])",
    backends=BACKENDS,
)

test_correlations_of_integers = cases(
    "g = df.groupby(df.k % 2)[['i8', 'i32', 'i64', 'b']]; g.corr(), g.cov()",
    each(
        "r = np.random.default_rng(1); x, y = r.integers({}, (2, 60)); "
        "g = pd.DataFrame(dict(x=x, y=y, z=~x)).groupby(np.arange(60) % 3); g.corr(), g.cov()",
        ("-1, 1", "-(2**63), 2**63", "2**63 - 2**50, 2**63", "-(2**30) - 9000, -(2**30)"),
    ),
    "v = pd.DataFrame({'k': 1, 'x': [2**60, 2**60 + 1], 'y': [1, 2]}); v.groupby('k').corr()",
)

test_shapes = cases(
    each("g = indexed.groupby(['ks', 'kn'], {})[['i64', 'k']]; g.quantile([0.7, 0.2]), g.idxmax()", OPTIONS),
    "g = small.groupby('kn'); g.f64.ohlc(), g[['i64', 'k']].ohlc(), g.i64.describe(percentiles=[0.1])",
    "g = df.groupby(df.k % 2); g[['i8', 'f64', 'kn']].corr(), g[['i8', 'k']].cov(), g.i8.corr(df.f64)",
    "g = df.groupby('k')[['ts', 'td']]; g.mean(), g.median(), g.quantile(0.4), g.idxmin()",
    raises(falls_back("odd.groupby('k').nulls.idxmax()")),
    falls_back("df.groupby('k').ns.mean()"),
)

test_counts_of_values = cases(
    each(
        "g = small.groupby('k', {}); g.ks.value_counts(), "
        "g.value_counts(['ks'], normalize=True, ascending=True)",
        OPTIONS,
    ),
    "small.groupby('kn').i64.value_counts(normalize=True), odd.groupby('k').cat.value_counts()",
    backends=("numpy", "masked"),
)

test_rows_of_groups = cases(
    "g = indexed.groupby('kn'); g.f64.nlargest(2), g.i64.nsmallest(1), g.ngroups, g.get_group(2.0)",
    "small.groupby(['k', 'ks']).f64.get_group((2, 'b')), odd.groupby('cat')[['v']].get_group('S')",
    raises(falls_back("small.groupby('k').get_group(4)")),
)

test_keys = cases(
    each(
        "[indexed.groupby(key, {}).i64.sum() "
        "for key in (np.arange(14) % 3, list('abcabcabcabcab'), {{3: 'a', 5: 'b'}}, lambda n: n % 2)]",
        OPTIONS,
    ),
    raises(falls_back("df.groupby([0, 1] * 7).s.mean()")),
    "[t.groupby(level=0).i64.sum() for t in (small, small[small.k > 1], small.iloc[3:9])]",
    "small[small.k > 1].groupby([np.arange(8) % 2, 'ks']).f64.max(), small.groupby('k').f64.apply('sum')",
    each(
        "[odd.groupby(by, observed=False, {}).v.agg(['sum', 'size']) "
        "for by in ('cat', ['k', 'cat'], ['cat', 'ordered'])]",
        ("dropna=False", "sort=False, dropna=False"),
    ),
    "odd[['k', 'cat', 'v']].dropna().groupby(['k', 'cat'], observed=False, sort=False).v.sum()",
)

test_transformations_by_function = cases(
    each(
        "small.groupby('kn').f64.transform(lambda x: {0}), small.groupby('k').i64.transform(lambda x: {0})",
        ("(x - x.mean()) / x.std()", "x.fillna(x.median())", "x.max() - x", "(x - x.mean()).abs().max()"),
    ),
    "g = indexed.groupby('k').i64; g.transform('idxmax'), g.transform('quantile', 0.2), g.transform('sem')",
)
