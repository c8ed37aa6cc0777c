"""Operands with different indexes: arithmetic, new columns, `join`, `concat`, `reindex` and `align`."""

from differential import BACKENDS, cases, each, falls_back, raises

SIDES = (
    "a, b = small[small.k > 0], other[other.v > 20]; ",
    "a, b = small.head(6), other.tail(5); ",
    "a, b = small.groupby('ks').last(), other.groupby('ks').first().sort_values('v'); ",
    "a, b = small.groupby(['k', 'ks']).last(), other.groupby(['k', 'ks']).first(); ",
)
EACH_KIND = "for how in ('left', 'right', 'inner', 'outer')]"

test_joins = cases(
    each("{}[a[['i64']].join(b[['v', 'flag']], how=how) " + EACH_KIND, SIDES[::2]),
    backends=BACKENDS,
)
test_other_joins = cases(
    SIDES[1] + "[a[['i64']].join(b.v, how=how, sort=how == 'inner') " + EACH_KIND,
    SIDES[3] + "a.join(b.v), a.join(b.v, how='outer'), a.join(other.groupby('k').v.sum())",
    "[indexed[['k']].join(other.set_index('k').rename_axis('id').v, how=how) " + EACH_KIND,
    SIDES[2] + "[a.merge(b.v, how, left_index=True, right_index=True, indicator=True) for how in ('outer', "
    "'left_anti')]",
    "small.join(small.k.rename('z') * 2), small.join(other.set_index('k').v), "
    "odd.join(odd.tail(3).add_prefix('z'))",
)

test_arithmetic = cases(
    each(
        "{}a.i64 + b.v, a.f64.mul(b.w, fill_value=1), a[['kn']] - b[['kn']], a[['f64']].div(b.v, axis=0)",
        SIDES,
    ),
    "a, b = (df.set_index('ts').k.iloc[rows] for rows in ([0, 1], [3, 4])); a * b",
    falls_back("a, b = df.set_index('ts').k.head(3), df.set_index('ts').k.iloc[2:5]; a * b"),
)
test_columns_and_masks = cases(
    each("{}a['z'] = b.flag; a[['p', 'q']] = b[['v', 's']]; a.insert(0, 'w', b.w); a", SIDES),
    "x = other.sort_values('w'); x[small.k.sort_values() > 1], x.v.loc[small.k > 1]",
    falls_back(raises("small.assign(z=indexed.k)", "small[other.flag]")),
)

test_side_by_side = cases(
    each(
        "{}[pd.concat([a.k, b[['v', 'flag']], a.s], axis=1, join=j) for j in ('outer', 'inner')]", SIDES[:2]
    ),
    SIDES[2]
    + "pd.concat([b.v, a.k], axis=1), pd.concat({'x': b, 'y': a}, axis=1, sort=True, names=['p', 'q'])",
)
test_keys = cases(
    "x = pd.concat([other, other], keys=['z', 'a'], names=['from']); x, x.loc['a'], x.sort_index()",
    "pd.concat([indexed, indexed.head(4)], keys=[2, 1]), pd.concat({'a': small.k, 'b': other.k})",
    "pd.concat([pd.DataFrame(), small, other], sort=True)",
    backends=("numpy", "arrow"),
)

test_reindex = cases(
    "other.reindex([7, 20, 1, 1]), other.reindex(range(10)), other.v.reindex([2, 9], fill_value=0)",
    "x = other.groupby('ks').last(); x.reindex(['z', 'q'], columns=['v', 'new']), "
    "x.align(x.head(2), join='inner')",
    backends=BACKENDS,
)
test_other_reindexing = cases(
    "odd.reindex([9, 0]), other.reindex_like(other.tail(3)), "
    "other.head(3).reindex(columns=['z', 'k'], fill_value=1)",
    falls_back(raises("indexed.reindex([3])"), "other.reindex([9, 2], method='ffill')"),
)

_GROUPS = "a = small.groupby(['k', 'ks'], sort=False)[['i64']].sum(); b = other.groupby(['k', 'ks']).v.sum()"

test_a_combined_multi_index_lists_the_values_that_pandas_lists = cases(
    each(
        _GROUPS + "; a = a[a.i64 > 2]; b = b.head(3); {}",
        [
            "pd.concat([a.i64, b]).head(2).sort_index(), pd.concat([a, a])",
            "pd.concat([a, b], axis=1), a.i64 + a.i64.head(2)",
            "a.join(b, how='inner'), a.iloc[[0, 0, 1]].join(b, how='outer')",
            "a.index, b.index, pd.concat([b, a.i64])",
        ],
    ),
    sources=("parquet",),
)

test_join_of_several_frames = cases(
    each("small.iloc[::2].join([other[['v']], other.w], how='{}')", ["left", "right", "inner", "outer"]),
    "indexed.join([other[['v']].set_axis(list(range(8))), other.w.set_axis([3, 3, 1, 0, 4, 5, 6, 7])])",
    falls_back(raises("small.join([other.k])")),
    sources=("parquet",),
)

test_reindex_fills_from_neighbours = cases(
    each(
        "small.set_axis(np.arange(14) ** 2).reindex([-1, 0, 1, 1, 2, 3, 4, 5, 6, 7, 20, 400], method={})",
        ["'ffill'", "'bfill', limit=2", "'nearest'", "'nearest', limit=1"],
    ),
    "a = df.dropna(subset='tz').drop_duplicates('tz').set_index('tz').sort_index().k; "
    "a.reindex(pd.date_range('1890', '2030', freq='7YS', tz='Europe/Berlin'), method='pad', fill_value=0)",
    falls_back(raises("indexed.reindex([1, 2], method='ffill')")),
    sources=("parquet",),
)

test_concat_of_units_and_verified_labels = cases(
    "pd.concat([df.ts, df.ns]), pd.concat([df.td.dt.as_unit('s'), df.td])",
    "pd.concat([small.head(3), small.tail(3)], verify_integrity=True)",
    falls_back(raises("pd.concat([small, small], verify_integrity=True)")),
)

test_a_row_of_a_nullable_dtype_meets_each_column = cases(
    "a = df[['i64', 'f64']]; (a - a.mean()) / a.std()", backends=("masked", "arrow")
)
