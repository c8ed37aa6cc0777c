"""The kinds of mistake that a lazy engine invites. Whichever side runs a call, the answer must be pandas'."""

import numpy as np
import pandas as pd

from differential import BACKENDS, case, cases

EITHER = {"falls_back": None, "native": False}

test_changes_do_not_leak_between_objects = cases(
    "a = small[small.k > 0]; b = a.copy(deep=False); b.index.name = 'n'; b.columns = list('uvwxyz'); a, b",
    "a = small.f64 * 2; b = pd.DataFrame(small); small.fillna({'f64': 9.0}, inplace=True); a, b, small",
    "s = small.i64.astype('Int64'); view = s.array; top = s.max(); view[1] = 999; top, s.max(), s",
    "a = pd.DataFrame(); b = a; a['x'] = small.k + 1; a['y'] = small.s; b",
    **EITHER,
)

test_filters_stay_above_what_they_depend_on = cases(
    "a = small[small.k > 0]; a = a[a.i64 > a.i64.median()]; a[a.k < 7]",
    "a = small.sort_values('i64', kind='stable').drop_duplicates('k', keep='last'); a[a.f64 > 0]",
    "a = small.assign(n=small.i64.cumsum(), p=small.k.shift()); a[a.k > 1]",
    "a = small.head(6); a[a.k > 1]",
    "a = small.replace({'k': {7: 0}}); a[a.k == 0], a[a.k == 7]",
    "a = other.merge(df[df.digits.str.len() == 1], on='k'); a[a.digits.astype('uint8') > 1].k",
    **EITHER,
)

test_lookalikes_are_not_merged = cases(
    "[small.i64 - small.i64.shift(lag) for lag in (1, 2)], small.f64 * 0.0, small.f64 * -0.0",
    "r = np.random.RandomState(1); [small.sample(3, random_state=r) for _ in range(2)][::-1]",
    "small[['i64', 'f64']].sum()[['i64']], small[['i64', 'f64']].iloc[2][['i64']]",
    **EITHER,
)

test_keys_and_labels = cases(
    "small['x'] = small.i64.sort_values(kind='stable'); small['y'] = small[small.k > 1].k; small",
    "small.astype({'k': 'int8'}).merge(other[['kn', 'v']].dropna(), left_on='k', right_on='kn')",
    "a = pd.DataFrame({'z': [np.nan, -np.nan, 0.0, -0.0]}); a.drop_duplicates(), a.merge(a, on='z').shape",
    "small.groupby(['kn', 's'], dropna=False).i64.sum(), small.ks.value_counts()",
    "odd.sort_values('ordered', kind='stable').k, small.s.astype('category').cat.codes",
    **EITHER,
)

test_numbers_at_their_limits = cases(
    "v = df.i8 + 27; v.sum(), v.cumsum(), v.groupby(df.k).sum(), df.groupby('k').ubig.sum()",
    "df.i32.apply(lambda v: v**11)",
    "small.i64 // small.k, small.i64 % small.k",
    "(small.k + 3e9).var(), (small.k * 0 + 0.3).groupby(small.ks).std() == 0",
    "small.k.clip(upper=2).rolling(2).std() == 0",
    **EITHER,
)


@case(**EITHER)
def test_functions_see_their_variables_as_they_were(small):
    for limit in (1, 3):
        small[f"above {limit}"] = small.k.apply(lambda k: k > limit)  # noqa: B023
    return small


@case(**EITHER)
def test_a_function_with_effects_runs_once_for_each_row_and_at_once(small):
    seen = []
    sizes = small[small.k > 0].ks.map(lambda text: seen.append(text) or len(text))
    return list(seen), sizes.head(2), sizes.max(), seen


@case(**EITHER)
def test_values_are_a_real_array(small):
    values = (small.f64 + 1).values
    return type(values) is np.ndarray, bytes(memoryview(values)) == pd.Series(values).values.tobytes()


test_later_writes_do_not_reach_what_was_derived = cases(
    "a = small.k.shift(); g = small.groupby('ks').i64.sum(); small.loc[0, 'k'] = 50; small.i64 *= 0; a, g",
    "codes = np.arange(14); a = small.k + codes; b = small[codes > 3]; codes[:] = 0; a, b",
    "keys = [1, 2]; to = {1: 'x'}; a = small.k.isin(keys), small.k.map(to); keys.pop(); to[2] = 'y'; a",
    "a = odd[odd.k > 0]; b = a.cat; a.loc[:, 'cat'] = 'S'; a.index = a.index + 100; a, b",
    "a = empty.copy(); b = a; a['n'] = [1.5, 2.5]; a.loc[7, 'k'] = 3; b",
    **EITHER,
)

test_a_dtype_remembers_the_rows_that_were_dropped_later = cases(
    "a = small.merge(other[['k', 'v', 'flag']], on='k', how='left'); a[a.v.notna()][['v', 'flag']]",
    "a = small.i64.reindex([0, 1, 99]).head(2); b = small.i64.shift().dropna(); a, b, (a + b).dropna()",
    "pd.concat([small[['k']], other[['v']]]).head(3).k, small.i64.where(small.k < 7).head(3)",
    "small[['k', 'f64']].stack().xs('k', level=1), small[['k', 'f64']].max(axis=1).head(1)",
    **EITHER,
)

test_equal_keys_meet_whatever_their_bits = cases(
    "df[['u8', 'k']].merge(other.astype({'k': 'float32'}), left_on='u8', right_on='k').v",
    "df[['big']].merge(df[['ubig']], left_on='big', right_on='ubig').shape",
    "df[['ts', 'k']].merge(df[['ns']], left_on='ts', right_on='ns').k",
    "df.wild.nunique(), df.wild.isin([-0.0, -np.nan]), df.groupby('wild', dropna=False).size().tolist()",
    "small.drop_duplicates(['kn', 's']).k, small.value_counts(['kn', 's'], dropna=False)",
    **EITHER,
)

test_missing_values_compare_as_in_pandas_and_not_as_in_sql = cases(
    "df[df.ts != df.ts].k, df[~(df.tz < '2000')].k, df[~df.s.isin(['a'])].k, df[~df.f64.between(0, 2)].k",
    "small[(small.f64 > 0) == (small.kn > 0)].k, small.query('not f64 <= 1 or kn != kn').k",
    "a = small.merge(other, on='k', how='left'); a[a.v != 20].k, a[~(a.w >= 0)].k",
    backends=("numpy", "masked"),
    sources=("parquet",),
    **EITHER,
)

test_ties_and_categories_keep_pandas_order = cases(
    "small.s.value_counts(ascending=True), small.ks.mode(), small.k.nlargest(6), small.k.idxmin()",
    "odd.ordered.min(), odd.ordered.rank(), odd.groupby('ordered').v.sum(), odd[odd.ordered <= 'M'].k",
    "odd.pivot_table('v', 'cat', 'ordered'), pd.get_dummies(odd.cat), odd.cat.value_counts(sort=False)",
    "a = small[small.k > 1].ks.astype('category'); a.cat.categories, a.cat.codes, a.sort_values().cat.codes",
    **EITHER,
)

test_integers_wrap_widen_and_divide_as_in_pandas = cases(
    "df.u8 - 5, df.u8.diff(), df.i8.abs() * 2, df.u8.prod(), df.groupby('k').u8.cumsum()",
    "df.ubig.cummax(), df.ubig // 3, df.groupby('b').ubig.max(), df.ubig > df.big, df.big.mean()",
    "df.big // -1, df.big % -1, 7 // df.k, df.i8 % 0, df.i64.astype('Int64') // df.k, divmod(df.f64, df.k)",
    "df.i32.map(lambda v: v * 2**40), df[['i8', 'u8']].apply(lambda r: r.i8 * r.u8, axis=1)",
    "df.groupby('k').i8.agg(lambda part: (part + 100).sum())",
    **EITHER,
)

test_spreads_survive_a_large_offset = cases(
    "a = small.k + 1e9; a.groupby(small.ks).var().round(5), a.corr(a * 2).round(9)",
    "a = small.k * 0 + 0.1; a.groupby(small.ks).sem() == 0, a.ewm(span=3).std().iloc[1:] == 0",
    **EITHER,
)

test_text_goes_on_after_a_nul = cases(
    "s = df.text + '\\0' + df.ks; s.str.endswith('b'), s.str.split('\\0').str[-1], s.nunique()",
    "s = '\\0' + df.ks; s.str.replace('b', 'x', regex=True), s.isin(['\\0b']), s.max(), s.str.strip()",
    **EITHER,
)

test_dtypes_come_back_as_they_went_in = cases(
    "df[df.k > 0].sort_values('k', kind='stable').merge(other[['k']], on='k').drop_duplicates('digits')",
    backends=BACKENDS,
    **EITHER,
)


@case(**EITHER, sources=("memory",))
def test_long_loops_of_mixed_steps(small):
    part = small[["k", "f64"]]
    for turn in range(100):
        part = part.assign(f64=part.f64.where(part.k != turn % 5, turn))[part.k >= 0]
    return part
