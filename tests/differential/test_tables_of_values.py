"""`replace`, `map`, bins, categoricals, `to_numeric`, and NumPy's choices."""

from differential import BACKENDS, cases, falls_back, raises

test_replace = cases(
    "df.drop(columns='td').replace(3, 4)",
    "df[['i64', 'f64', 'f32', 'u8', 's']].replace([0, 3], np.nan)",
    "df[['wild', 'f64']].replace([np.inf, -np.inf, -0.0], [np.nan, np.nan, 0.0])",
    "small.replace({'a': 'b', 'b': 'a', 'c': 'é', '': 'none', 'apple': 'a string that is not inline'})",
    "small.replace({'k': {0: 1, 1: 0, 2: 5, 3: 6, 7: 8}, 's': {np.nan: '?'}, 'absent': {1: 2}})",
    "[small.replace({'k': 2, 'f64': 1.5}, 9), small.replace(3, {'k': 0}), "
    "small.replace({'k': [1, 2]}, {'k': [3, 4]})]",
    "df.ts.replace(pd.Timestamp('1995-03-15'), pd.Timestamp('2001-01-01'))",
    "small.replace('', np.nan, inplace=True); small",
    backends=BACKENDS,
)

test_replace_changes_the_dtype_only_if_a_key_occurs = cases(
    "[df.i64.replace(3, 0.5), df.i64.replace(77, 0.5), df.i8.replace(3, 1000), df.k.replace(77, 'x')]",
    "df.b.replace({True: 'yes', False: 'no'})",
    "df.ks.head(4).replace({'a': 0, 'b': 1, 'c': 2})",
    "df.ks.head(4).replace({'a': 0, 'b': 1, 'c': 2}).astype(int)",
    "[odd.obj.replace('a', 'z'), odd['cat'].replace('M', 'S'), odd.maybe.replace(True, False)]",
    falls_back("df.k.replace(2, 'two')"),
    falls_back(raises("small.replace([1, 2], [3])")),
)

test_replace_by_patterns = cases(
    r"[df.replace(r'^\s*$', np.nan, regex=True), small.replace(regex={'(p+)': r'<\1>', '^a|é': 'p'})]",
    r"[df.text.replace([r'\w', np.nan], ['w', '?'], regex=True), odd.obj.replace('ß|a', 'x', regex=True)]",
    backends=("numpy", "masked"),
)

test_map = cases(
    "[df.ks.map({'a': 1, 'b': 2}), df.ks.map({'a': True}), df.s.map({'a': 'x', np.nan: 'y'}), "
    "df.k.map({1: 'x'})]",
    "[df.f64.map({1.5: 'x', 0: 'y'}), df.b.map({True: 1, False: 0}), "
    "df.i8.map({3: 1.5, 1000: 2.5}, 'ignore')]",
    "df.k.map(pd.Series(pd.to_datetime(['2020-01-01', '2021-01-01']), [2, 0]))",
    "df.k.map({2: (1, 2), 0: None})",
    backends=BACKENDS,
)

test_categoricals = cases(
    "c = odd['cat'][odd.k < 9]; [c.cat.codes, c.cat.categories, c.cat.ordered, c.cat.as_ordered(), "
    "c.cat.add_categories('Z')]",
    "c = odd['cat'][odd.k < 2]; [c.cat.remove_unused_categories(), c.cat.set_categories(['L', 'S'], "
    "ordered=True)]",
    "c = odd['cat'][odd.k < 9]; [c.cat.rename_categories(str.lower), c.cat.remove_categories('M')]",
    "[odd.ordered.map(m) for m in ({'S': 1, 'M': 2, 'L': 3}, {'S': 1, 'M': 1}, lambda x: f'{x}!')]",
    "[odd['cat'].astype(to) for to in (str, object, 'string', odd.ordered.dtype)]",
    "[df.k.astype('category').astype(to) for to in (int, float, 'Int8', str)]",
    "df[['f64', 'td', 'date', 'tz', 'b']].astype('category')",
    "[df.k.astype(pd.CategoricalDtype(range(9, -1, -1), True)), odd.obj.astype('category')]",
    "c = df.ks.astype('category'); [c == df.s, df.s != c, c.where(df.b, df.ks.head(14)), c.fillna(c)]",
    "a, b = small.astype({'ks': 'category'}), other.astype({'ks': 'category'}); "
    "[a.merge(other, on='ks'), a.merge(b, how='left', on='ks'), pd.concat([a.ks, b.ks, df.s])]",
    falls_back("df.ks.astype(pd.CategoricalDtype(['a']))"),
    raises("df.k[df.b].cat"),
)

test_bins = cases(
    "[pd.cut(df.f64, [-8, 0, 1.5, 7], right, include_lowest=low) for right in (True, False) for "
    "low in (True, False)]",
    "[pd.cut(df.i64, 4, retbins=True), pd.cut(df.f32, 3, precision=1), pd.cut(df.u8, range(0, 12, 3), "
    "labels=False)]",
    "pd.cut(df.k, [-1, 0, 0, 2, 9], labels=['z', 'a', 'z'], ordered=False, duplicates='drop')",
    "[pd.cut(df.f64, pd.IntervalIndex.from_tuples([(0, 1.5), (2.5, 7)], closed)) for "
    "closed in ('left', 'both', 'right')]",
    "[pd.qcut(df.f64, 3, retbins=True), pd.qcut(df.k, 7, False, duplicates='drop'), "
    "pd.qcut(df.i8, [0.1, 0.9])]",
    "small.groupby(pd.cut(small.i64, [-9, 0, 5, 200], labels=['low', 'mid', 'high'])).k.sum()",
    backends=BACKENDS,
)

test_bins_of_times = cases(
    "[pd.cut(df.ts, 3), pd.cut(df.td, pd.to_timedelta([-9000, 0, 9000], 'D').as_unit('us'))]",
    falls_back(raises("pd.cut(df.k, [1, 0])")),
)

_TEXTS = "df.k.map({0: ' 1.5', 1: '-2e3', 2: '+7', 3: 'n/a', 5: '-inf', 7: ''})"

test_to_numeric = cases(
    "[pd.to_numeric(df.digits, downcast=to) for to in (None, 'integer', 'unsigned', 'float')]",
    "[pd.to_numeric(df[name], downcast=to) for name in ('i64', 'u32', 'f64', 'kn') for "
    "to in ('signed', 'unsigned', 'float')]",
    backends=BACKENDS,
)

test_numbers_from_text = cases(
    f"pd.to_numeric({_TEXTS}, errors='coerce')",
    "[df.digits.astype('int8'), df.digits.astype('float32'), df.s.astype(bool), df.ts.astype('int64')]",
    falls_back(raises(f"pd.to_numeric({_TEXTS})")),
)

test_numpy_choices = cases(
    "d = df[df.k < 7]; [np.where(d.k > 1, d.i8, d.f32), np.where(d.k > 1, 1, 0.5), "
    "np.where(d.k > 1, d.i64, 0)]",
    "d = df[df.k < 7]; [np.where(d.k > 1, 'high', 'lo'), np.where(d.k > 1, d.s, 'x')]",
    "d = df[df.k < 7]; d['x'] = np.select([d.k > 2, d.k > 0], ['a', 'bb'], 'none'); d.x",
    "d = df[df.k < 7]; [np.select([d.k > 2, d.k > 0], [d.f64, d.k]), np.where(d.k > 1)]",
    backends=BACKENDS,
)

test_combining = cases(
    "[df.f64.combine_first(df.kn), df.s.combine_first(df.ks), small.combine_first(df[['kn', 'u8']])]",
    "small[['k', 'f64', 's']].head(9).combine_first(other[['k', 'w', 's']][other.k > 1])",
    "df.i64.case_when([(df.k > 2, 0.5), (lambda s: s.notna(), df.k)])",
    "[df.k.equals(df.k + 0), df.s.equals(df.ks), df.k.equals(df.f64), df.ts.equals(df.ts.where(df.k > 0))]",
    "[small[['k', 's']].equals(small[['k', 's']].copy()), small.k.equals(small.k.head(3))]",
    "[pd.factorize(df.s), df.i64.factorize(sort=True), df.ts.factorize(use_na_sentinel=False)]",
    "df.convert_dtypes(dtype_backend='pyarrow').select_dtypes(exclude='bool')",
    "[small.dropna(axis=1), small.dropna(axis=1, how='all'), small.dropna(axis='columns', thresh=12)]",
    "[small.isin({'k': [1, 2], 's': ['a']}), small.fillna({'f64': small.kn, 's': 'x'}), small.fillna(small)]",
    "small.assign(x=pd.col('k') * 2 + pd.col('i64'), "
    "y=pd.col('s').str.len())[pd.col('k') > 1].loc[pd.col('k') < 7]",
    backends=BACKENDS,
)

test_whole_frames = cases(
    "d = df[['k', 'f64', 'i8']]; [d - d.max(), d * [1, 2, 3], d > d.mean(), d.div(d.k, axis=0), "
    "d.fillna(d.mean())]",
    "a, b = df[['k', 'f64']], df[['kn', 'f64', 'i64']]; [a + b, a.sub(b, fill_value=1), "
    "b.mul(2, fill_value=3)]",
    "small[['k', 'f64']].add(other[['k', 'w']], fill_value=0)",
    "d = df[['kn', 'f64']]; [d.where(d > 1, -d), d.mask(d > 1, df.k, axis=0), d.where(d > 1, d.mean(), "
    "axis=1)]",
    "d = df[['kn', 'f64']]; [d.clip(d.min() + 1, d.mean(), axis=1), d.clip(upper=df.k, axis=0)]",
    "[df.convert_dtypes(), odd[['cat', 'obj', 'maybe', 'nulls']].convert_dtypes(), odd['cat'].factorize()]",
    "[df.f64.fillna(other.w), df.f64.combine_first(df.k), df[['k', 'f64']].mean() - df[['k', 'f64']]]",
    falls_back("df[['k']].mod(df[['k']], fill_value=1)"),
)

test_arrow_decimals = cases(
    "[df.dec / 7, df.dec / (df.dec + 1000), df.dec.head(5).round(1), df.dec.head(5).round(0)]",
    raises("df.dec / (df.k % 2).astype('int8[pyarrow]')"),
    falls_back("df.dec.fillna(Decimal('999.99')).round(0)"),
    backends=("arrow",),
)

test_counts_in_bins = cases(
    "df.f64.value_counts(bins=3), df.i64.value_counts(bins=[0, 2, 5], normalize=True, sort=False)"
)

test_infinities_are_replaced_among_columns_of_any_dtype = cases("df.replace([np.inf, -np.inf], np.nan)")
