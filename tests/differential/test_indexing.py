"""Rows by label and by position: reads, writes, and the levels of an index."""

import numpy as np
import pandas as pd

import nock
from differential import BACKENDS, cases, each, falls_back, raises
from differential.modes import on_engine

# A filter gives a table a plan: pandas keeps views of concrete data for itself.
PLAIN = "x = small[small.k >= 0]; "
BY_ID = "x = indexed[indexed.k >= 0]; "
LEVELS = "x = small.set_index(['ks', 'k']); "
_HOURS = [0, 5, 24, 30, 200, 800, 801, 9000]
TIMED = {
    "timed": pd.DataFrame(
        {"t": pd.Timestamp("2020-01-30") + pd.to_timedelta(_HOURS, "h"), "v": np.arange(8.0), "n": _HOURS}
    )
}

test_positions = cases(
    PLAIN + "x.iloc[[5, -1, 5, 0]], x.iloc[[2, 4, 6], 1:3], x.s.take([]), x.iloc[1::3], x.take([1], axis=1)",
    "indexed.sample(5, random_state=1), "
    "small.sample(frac=2, replace=True, random_state=2, ignore_index=True)",
    backends=BACKENDS,
)
test_other_positions = cases(
    "odd.take([3, 0, 3]), small.iloc[(small.k > 1).to_numpy(), [0, 2]], small.iloc[lambda d: [len(d) - 1]]",
    "np.random.seed(3); small.sample(4), small.sample(4)",
    "s = small.k.set_axis(pd.date_range('2020', periods=14)); n = np.arange(14); s[n % 3 == 0], s[n > 5]",
    falls_back(raises("small.take([14])")),
)

test_labels = cases(
    BY_ID
    + "x.loc[[5, 9, 3]], x.loc[3], x.loc[9], x.f64[[20, 0]], x.loc[9:7, 'i64':], x.sort_index().loc[3:10]",
    "x = small.set_index('ks'); x.loc['b', 'f64'], x.loc[['c', '']], x.sort_index()['a':'bb'], x.drop('b')",
    backends=BACKENDS,
)
test_other_labels = cases(
    PLAIN + "x.loc[2:5], x.loc[[2, 4, 6], 's'], x.loc[4, 'ks'], x.truncate(3, 6), small.head(9).loc[-3:7:2]",
    "small.drop([0, 1]), small.drop([0, 1, 13]), small.k.drop(range(0, 14, 2)), "
    "indexed.drop([3, 77], errors='ignore')",
    "x = odd.set_index('cat'); x.loc['S'], x.loc[['L', 'M']], odd.set_index('v').loc[[8.0, 2.0]]",
    raises(BY_ID + "x.loc[77]", falls_back(BY_ID + "x.loc[[3, 77]]", "small.drop(77)", BY_ID + "x.loc[5:]")),
)
test_parts_of_dates = cases(
    each(
        "x = {}.set_index('t'); x.loc['2020-02'], x.loc['2020-01-31'], x['2020-01-31':'2020-03'], "
        "x.v[:'2020']",
        ("timed", "timed.assign(t=timed.t.astype('M8[s]')).sort_values('t')"),
    ),
    "timed[timed.n % 24 == 0].set_index('t').loc['2020-01-31'], timed.set_index('t').loc['2020-01-30 05']",
    "x = df.set_index('tz')[['k']]; x.loc['2021'], x.loc['2021-03-28']",
    tables=TIMED,
)

test_levels = cases(
    LEVELS + "x.loc['b'], x.xs(2, level='k'), x.droplevel(0), x.swaplevel().sort_index(), x.drop(2, level=1)",
    LEVELS + "x.f64.loc[:, 0], x.loc[(slice(None), 1), :], x.loc[['c', 'a']], x.sort_index().loc['b':'c']",
    LEVELS + "[x.sort_index(level=l, ascending=a) for l, a in ((1, False), ([1, 0], [True, False]))]",
    backends=("numpy", "arrow"),
)
test_other_levels = cases(
    LEVELS + "x.to_numpy(); y = x[x.f64 > 0]; y.reset_index('k'), y.reorder_levels([1, 0]), x.sort_index()",
    "x = small.set_index('ks', append=True); x.droplevel(1), x.xs('b', level=1), "
    "x.rename_axis(index={'ks': 'z'})",
    "x = small.groupby('k').agg({'f64': ['sum', 'max'], 's': 'min'}); "
    "x['f64'], x.xs('max', axis=1, level=1), x.droplevel(0, axis=1), x.sort_index(axis=1), "
    "x.loc[:, ('s', 'min')]",
)
test_new_labels = cases(
    PLAIN + "x.index = x.f64 * 2; x, x.set_axis(list('abcdefghijklmn')), x.set_index([x.k + 1, 's'])",
    "small.groupby('ks').k.sum().rename({'a': 'A', 'zz': 'Z'}).rename_axis('key')",
)

test_writes = cases(
    BY_ID + "x.loc[[3, 9], 'f64'] = 0.5; x.loc[9:7, ['k', 'i64']] = [1, 2]; x.iloc[::5, 0] = 8; "
    "x.iloc[[1, -1], [2, 5]] = 'z'; x",
    "m = small.k > 1; small.loc[m, ['kn', 'f64']] = small[['f64', 'kn']] * 2; small.loc[m, "
    "'new'] = True; small",
    "s = small.f64; s[s > 1] = small.kn; s[[2, 3]] = 9.0; t = s * 1; t[2:5] = 0.0; s, t",
    backends=BACKENDS,
)
test_other_writes = cases(
    "m = small.k > 2; small.loc[m, 'f64'] = np.arange(4); small.loc[m, 'k'] = small.k / 1; small",
    "small.loc[small.k > 2, 'i64'] = small.sort_values('ks').k.head(14); "
    "small.loc[small.k > 5, 'z'] = other.s; small",
    PLAIN + "x.loc[:, 'f64'] = np.arange(14.0); x.iloc[2:5, 0] = np.array([7, 8, 9]); x",
    "x = small[['k', 'f64']]; x[x < 1] = 0; x[x.k > 4] = -1; x",
    falls_back(raises("small.loc[small.k > 1, 'k'] = small.f64; small")),
)

test_expressions = cases(
    "least = 1; wanted = [5, 3]; indexed.query('id in @wanted or (index > 8 and k > @least)')",
    "small.query('s.str.len() > 2 and f64.between(-1, f64.max() - 1)'), small.query('\"a\" == ks')",
    "small.eval('a = k * 2 + f64\\nb = a > 3 & k < 5'), small.eval('abs(i64) ** 2'), small.eval('k = -k')",
    backends=BACKENDS,
)
test_other_expressions = cases(
    "df.query('ts.dt.year > 2000 and f32 != 0.1').k, small.query('k > @n', local_dict={'n': 2})",
    "small.eval('z = k / 2', inplace=True); small",
)


def test_a_loop_of_lookups_computes_the_frame_once():
    table = pd.DataFrame({"id": np.arange(50) ** 2, "v": np.arange(50)})
    with on_engine():
        indexed = table.set_index("id")
        before = nock.stats().queries
        assert [indexed.loc[number**2, "v"] for number in range(50)] == list(range(50))
        assert nock.stats().queries - before < 10


def test_an_index_that_shares_a_column_does_not_see_writes_to_it():
    table = pd.DataFrame({"id": [5, 1, 7], "v": [1, 2, 3]})
    with on_engine():
        indexed = table.set_index("id", drop=False)
        nock.collect(indexed)
    table.iloc[0, 0] = 0
    indexed.iloc[1, 0] = 0
    assert indexed.index.tolist() == [5, 1, 7]


test_slices_that_step_backwards = cases(
    each("{}[{}]", ["small", "indexed.i64.iloc", "small[small.k > 0]"], ["::-1", "8:2:-2"]),
    "small.set_axis(pd.date_range('2020', periods=14)).iloc[::3]",
    sources=("parquet",),
)

test_lists_of_labels_for_several_levels = cases(
    each(
        "a = df.set_index(['k', 'ks', 'u8'])[['i64', 'f64']]{}; {}",
        ["", ".sort_index()"],
        ["a.loc[([2, 1], slice(None)), :], a.i64.loc[[2, 0], ['b', 'a']]", "a.i64.loc[:, ['a', 'c']]"],
    ),
    sources=("parquet",),
)

test_eval_of_variables = cases(
    each(
        "a = df[['i64', 'f64']]; s = df.k; x = 3; pd.eval({!r})",
        ["a + a * x", "(df.k > 1) & (df['f64'] < x)", "sin(s) + df.k ** 2", "s in [1, 2]"],
    ),
    raises("pd.eval('df.k + unknown')"),
    sources=("parquet",),
)

test_pop = cases("taken = small.pop('s'); taken, small", sources=("parquet",))

test_other_ties_among_the_largest = cases(
    each("df.i64.nlargest(7, keep={0!r}), small.nsmallest(4, 'kn', keep={0!r})", ["last", "all"])
)
