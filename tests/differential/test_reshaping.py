"""Moving values between rows and columns."""

from differential import BACKENDS, cases, each, falls_back, raises
from nock._pandas_private import IS_PANDAS_3_0

_GROUPS = "df.groupby(['k', 'ks'])"

test_unstack = cases(
    f"{_GROUPS}[['i8', 'f32', 'b', 's', 'tz', 'td', 'dec']].first().unstack()",
    f"{_GROUPS}.i64.sum().unstack(0)",
    each("df.groupby(['k', 'ks', 'digits'])[['i64', 'f64']].max().unstack({})", ("1", "['ks', 'k']")),
    backends=BACKENDS,
)

test_pivot = cases(
    "df.pivot_table('i64', 'k', 'ks')",
    "df.pivot_table(['f64', 'i8'], ['k', 'ks'], 'digits', 'max')",
    "df.pivot_table('f64', 'ks', ['k', 'digits'], 'sum', fill_value=0)",
    "pd.pivot_table(small, index='k', columns='ks', aggfunc={'i64': 'sum', 'f64': 'mean'})",
    backends=BACKENDS,
)

test_crosstab = cases(
    "pd.crosstab(df.k, df.ks)",
    "pd.crosstab([df.k, df.kn], df.ks, colnames=['c'], normalize='index')",
    each("pd.crosstab(df.k > 1, df.ks, normalize={})", ("True", "'columns'")),
    "pd.crosstab(df.k, df.ks, df.f64, aggfunc='mean')",
    "pd.crosstab(odd.cat, odd.k)",
    "odd.pivot_table('v', 'k', 'ordered')",
    "odd.set_index(['v', 'cat']).iloc[[0, 1, 3, 4]][['lists', 'maybe', 'ordered']].unstack()",
    "df.pivot(index='digits', columns='k', values=['f64', 'wild'])",
    raises("df.pivot_table('no such column', 'k')"),
    raises("pd.crosstab(df.k, df.ks, df.f64)"),
    falls_back("df.pivot_table('i64', df.k % 2, 'ks')"),
)

test_melt_and_stack = cases(
    "df.melt(['k', 's', 'tz', 'date'], ['i8', 'i64'])",
    "pd.melt(df[['ks', 's', 'text']], 'ks', var_name='field', value_name='said', ignore_index=False)",
    "df[['f64', 'wild']].stack()",
    "df.set_index(['ks', 'k'])[['s', 'text']].iloc[2:].stack()",
    raises("df.melt('k', value_name='s')"),
    backends=BACKENDS,
)

test_dummies = cases(
    "pd.get_dummies(small)",
    "pd.get_dummies(df[['k', 'b', 's']], {'k': 'K', 'b': 'B'}, '=', False, ['k', 'b'], drop_first=True)",
    backends=BACKENDS,
)

test_options_and_odd_labels = cases(
    "df[['i8', 'f32', 'i64']].stack()",
    f"{_GROUPS}.size().unstack('ks', fill_value=0)",
    f"{_GROUPS}.f64.max().unstack(fill_value=0.5)",
    # Values of a level that no row has any longer change the order of the others.
    "df.set_index(['ks', 'digits', 'k']).i64.iloc[[9, 3, 1, 12, 2]].unstack('digits')",
    "df[df.k < 2].assign(one=1).groupby(['k', 'one']).i32.sum().unstack()",
    "df.pivot(index='digits', columns='k', values='s')",
    "small.pivot(columns='ks')",
    "df.pivot(index=['k', 'ks'], columns='digits', values='i64')",
    "df.pivot_table(index='ks', values=['i64', 'f64'], aggfunc=['min', 'count'])",
    "small.pivot_table(index='k', columns='ks', aggfunc='size', fill_value=0)",
    "pd.get_dummies(df.kn, dummy_na=True, dtype=int)",
    "pd.get_dummies(odd[['k', 'cat', 'obj']], prefix='x', dummy_na=True)",
    "pd.get_dummies(odd.ordered)",
)

_TABLE = "small.pivot_table(['i64', 'f64'], {}, aggfunc={})"

test_pivot_tables_with_margins_gaps_and_their_own_order = cases(
    "small.pivot_table('i64', 'k', 'ks', 'sum', 0, margins=True, margins_name='Total')",
    each(_TABLE, ["['k', 's'], 'ks'", "'k', None"], ["'mean', margins=True"]),
    each(_TABLE, ["'k', ['ks', 'kn']"], ["'sum', dropna=False", "'max', sort=False"]),
    each(
        _TABLE,
        ["'k', 'ks'"],
        ["len, margins=True, dropna=False", "{'i64': 'sum', 'f64': 'max'}, margins=True"],
    ),
    "small.pivot_table(['i64', 'f64'], columns='ks'), small.pivot_table('i64', columns='k', margins=True)",
    "odd.pivot_table('v', 'cat', 'k', 'sum', observed=False, margins=True)",
    raises("small.pivot_table('i64', 'ks', 'k', margins=True, margins_name='a')"),
    sources=("parquet",),
)

test_cross_tabulations = cases(
    each("pd.crosstab(df.k, df.b, {})", ["margins=True, normalize='index'", "dropna=False"]),
    "pd.crosstab(df.k, df.ks, df.f64, aggfunc='sum', normalize='columns')",
    "pd.crosstab(df.k, df.k > 2), pd.crosstab(df.k, np.arange(14) % 2)",
    sources=("parquet",),
)

test_unstack_with_missing_labels = cases(
    each("df.set_index(['kn', 's', 'k']).iloc[2:].f64.unstack({})", ["0", "1", "2", "[1, 0]"]),
    "df.set_index(['ts', 'text']).iloc[2:][['f64', 'i8']].unstack()",
    "small.groupby(['kn', 's'], dropna=False).i64.sum().unstack()",
    "small.pivot(columns='s', values=['i64', 'f64'])",
    sources=("memory",),
)

test_unstack_in_order_of_appearance = cases(
    "df.set_index(['kn', 's', 'k']).iloc[2:].f64.unstack(1, sort=False)", falls_back=IS_PANDAS_3_0
)

test_stack_and_transpose = cases(
    each(
        "small.groupby('k').agg({{'i64': ['min', 'sum'], 'f64': ['max', 'min']}}).stack({})",
        ["", "0", "[1, 0]"],
    ),
    "small.groupby(['k', 'ks'])[['i64', 'f64']].sum().unstack().stack('ks')",
    "indexed[['i64', 'f64']].stack(), df[['i8', 'u8']].stack()",
    "indexed[['i64', 'f64']].T, df[['u64', 'i8']].transpose()",
    falls_back("small.T"),
    sources=("parquet",),
)

test_reshaping_of_objects_zones_and_missing_labels = cases(
    "odd.melt(['obj', 'cat'], 'v'), odd.melt('k', 'obj'), odd.melt('k', 'cat'), df.melt('k', 'tz')",
    "small.set_index('kn')[['k', 'i64']].stack(), small.set_index('s')[['f64']].stack()",
    "pd.get_dummies(df.td)",
    sources=("memory",),
)
