"""Keys and values of the shapes for which joins and group-bys have methods of their own."""

from differential import cases, each

RANDOM = "r = np.random.default_rng(2); "

test_keys_with_few_values = cases(
    each(
        RANDOM + "v = pd.DataFrame(dict(s=r.integers(0, 40, 150).astype(str), f=r.integers(0, 3, 150) / 2, "
        "i=r.integers(0, 3, 150).astype('{}'))); v.groupby(['s', 'f', 'i'], sort=False).size()",
        ("int8", "int16", "int32", "int64"),
    ),
    each(
        "pd.Series(['a', 'b'] * 8 + {} + ['b', 'a', 'c']).value_counts(sort=False, dropna=False)",
        ("['more than twelve bytes'] * 2", "[None, 'b', None]", "list(map(str, range(1030)))"),
    ),
)

test_many_columns_of_floats = cases(
    RANDOM + "v = pd.DataFrame(r.normal(size=(180, 10)), columns=list('abcdefghij')); "
    "v['k'] = r.integers(0, 20, 180); "
    "v.loc[7, 'b'] = np.nan; v.loc[9, 'c'] = np.inf; g = v.groupby('k'); g.sum(), g.mean()"
)

test_scattered_keys_that_are_unique_on_one_side = cases(
    each(
        RANDOM + "k = pd.array(np.r_[r.integers(-(2**52), 2**52, 250), 0]); k[3] = None; "
        "a = pd.DataFrame(dict(k=k[np.r_[r.integers(0, 251, 300), 250, 3]])); "
        "b = pd.DataFrame(dict(k=k[:127], v=range(127))); {}",
        (
            "a.merge(b, how='left'), a.merge(b, how='outer'), a[a.k.isin(b.k.dropna())]",
            "a.assign(j=0.5).merge(b.assign(j=0.5), how='left')",
        ),
    )
)

test_a_join_that_keeps_rows_in_runs = cases(
    each(
        "a = pd.DataFrame(dict(k=np.arange(90) // 30, s=pd.Series(np.arange(90) ** 7, dtype=str))); "
        "a.loc[80, 's'] = None; a = a.astype(dict(s={})).assign(v=np.arange(90.0)); "
        "a.merge(pd.DataFrame(dict(k=[0, 2], t=['x', 'y'])))",
        ("str", "'string[pyarrow]'", "pd.ArrowDtype(pa.string())"),
    )
)
