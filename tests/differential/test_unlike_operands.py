"""Calls whose operands differ in dtype, or whose result's dtype depends on which values there are."""

from differential import BACKENDS, cases, each, falls_back, raises
from nock._pandas_private import IS_PANDAS_3_0

_SINCE_3_1 = {"falls_back": None if IS_PANDAS_3_0 else False}

test_numbers_written_among_others = cases(
    each("df.i8.where(df.k > 1, df.{})", ("i64", "u8", "f32", "k * 1.0")),
    each("df.u8.mask(df.k > 1, df.{})", ("k", "i8")),
    each("df.f32.mask(df.k > 1, df.{})", ("f64", "wild", "k", "big")),
    "df.i8.where(df.k >= 0, df.f64), df.b.where(df.k > 1), df.b.where(df.k >= 0)",
    "df.f32 // df.f32, df.f32 // (df.f32 + 1000), df.s.str.len().round(1), df.ks.str.len().round()",
    "df.f64.astype('Float64').mask(df.k > 1, df.k.astype('Int64'))",
)

test_two_kinds_of_missing_object = cases(
    "df.date.where(df.b), odd.obj.mask(odd.k > 1), df.date.where(df.b, df.date.shift())",
    "odd.obj.where(odd.obj.isna()), odd.obj.fillna('a').where(odd.k > 0).shift()",
    "df.groupby('k').date.shift(), df.date.shift(fill_value=datetime.date(2000, 1, 1))",
    "x = other.merge(df, on='k', how='left').dropna(subset='i64'); x.date.isin(df.date), x.date.shift()",
    "x = df.merge(df[['k']], how='left'); x.merge(df.head(5), on='date', how='outer').date",
    "x = other.merge(df, on='k', how='left'); x.date.where(x.v > 40, datetime.date(2000, 1, 1))",
    "x = other.merge(df, on='k', how='left'); x.date.mask(x.v == 40, x.date.fillna(datetime.date.min))",
    "x = df.ts.dt.date; x.to_numpy(); x.nunique()",
    falls_back("df.date.where(df.b).ffill()"),
)

test_concatenations = cases(
    "pd.concat([empty, other]), pd.concat([other, empty], ignore_index=True)",
    "pd.concat([df[['k', 'date']].head(0).copy(), other])",
    "pd.concat([df.f64, odd.v]), pd.concat([df.i32, df.f64, df.k])",
    backends=BACKENDS,
)

# Read with Arrow's dtypes, a stored index has another dtype than a range, and such a concat falls back.
test_the_name_of_a_concatenated_index = cases(
    "x = small.rename_axis('a'); pd.concat([x, indexed]), pd.concat([x, small])",
    "x = small.rename_axis('a'); pd.concat([x[x.k > 1], indexed]), pd.concat([x, small[small.k > 1]])",
)

test_members = cases(
    "df.i64.isin([3.0, 0.5]), df.u8.isin([-1, 3]), df.f32.isin([1.5, 0.1, 3])",
    "df.wild.isin([0.0]), df.wild.isin([-0.0, 0.5]), df.wild.isin(df.f64), df.f32.isin(df.f64)",
    r"""df.query("text in ['a\\nb\\n', 'é']")""",
    backends=BACKENDS,
)

test_arrow_numbers = cases(
    "df.i8 // (df.k + 1), df.u8 // 3, df.u16 // (df.u8 + 1), df.f32.round(2)",
    "np.floor(df.k), np.floor(df.i8), np.sqrt(df.k)",
    "(df.k + 1).cumprod(), df.i64.cumprod(skipna=False)",
    "pd.to_datetime(df.k, unit='D'), pd.to_datetime(df.u64, unit='s')",
    "df.groupby('f64').ngroup(), df.groupby('k').f64.value_counts()",
    raises("df.big.cumprod()", "(df.k + 100).cumprod()", "df.u8 // df.u8"),
    ("df.f64.cummax(), df.f32.cummin()", _SINCE_3_1),
    backends=("arrow",),
)

test_arrow_zones = cases(
    each("df.tz.dt.{}", ("floor('D')", "ceil('D')", "round('D')", "normalize()", "tz_localize(None)")),
    "df.ts.dt.tz_localize('America/New_York')",
    ("df.groupby(['k', pd.Grouper(key='tz', freq='10YS')]).i64.sum()", _SINCE_3_1),
    ("df.ts.dt.isocalendar()", _SINCE_3_1),
    ("df.td.astype('duration[ns][pyarrow]').dt.total_seconds()", {"raises": None}),
    raises("df.tz.dt.floor('h')", "df.tz.dt.tz_localize(None).dt.tz_localize('Europe/Berlin')"),
    backends=("arrow",),
)

test_numbers_from_text = cases(
    each("pd.to_numeric(df.{}, errors='coerce')", ("ks", "s", "digits.where(df.k > 0, 'x')")),
    "pd.to_numeric(df.digits.where(df.k > 0, ''), errors='coerce')",
    "pd.to_numeric(df.f64.dropna() * 1e30, downcast='integer')",
    "pd.to_numeric(df.k * 1e-30, downcast='integer')",
    ("df.s.str.findall('a').str.len()", {"backends": ("masked",)}),
    "(df.k > 1) & (df.ks == 'a')",
    backends=BACKENDS,
)

test_float32_means = cases(
    "df.sort_values('kn', na_position='first').dropna(subset='f32').groupby('kn').f32.mean()",
    each("df.sort_values('kn').dropna(subset='f32').groupby('kn', dropna={}).f32.mean()", (True, False)),
    "df.dropna(subset='f32').resample('20YS', on='ts').f32.mean()",
    "pd.qcut(df.f32, 3), pd.cut(df.u64, [-3, 0, 2, 50])",
)

_BINS = "x = df.resample('10YS', on='ts').agg({'k': 'sum', 'ks': 'first'}); "

test_indexes_that_have_or_had_a_frequency = cases(
    _BINS
    + "x.k.drop_duplicates(), x.head(2).k.drop_duplicates(), x.assign(y=x.ks.str.split('a')).explode('y')",
    _BINS + "y = x[x.k > 0]; pd.concat([y, y]), y.iloc[::2], y.drop([pd.Timestamp('2020')])",
)

test_labels_of_another_dtype = cases(
    "df.set_index(['u64', 'k']).loc[[3, 0]]",
    "df.assign(c=df.ks.astype('category')).set_index(['c', 'k']).loc[['b']]",
    "df.merge(other.astype({'kn': 'float64'}), how='outer', on='kn').kn",
    backends=BACKENDS,
)

test_objects_and_categories_as_keys = cases(
    "odd.dropna(subset='v').set_index('obj').groupby('k').v.idxmin()",
    "x = odd.set_index('obj'); x[x.k == 2].head(1).reset_index(), x[x.k > 9].reset_index()",
    "df.assign(d=df.date.where(df.k > 9)).set_index('d').reset_index()",
    "odd.set_index(['obj', 'k']).groupby(level=0).v.sum(), odd.set_index('obj').groupby('obj').v.sum()",
    "odd.set_index('obj'), odd.set_index(['obj', 'k']).reset_index()",
    "odd.dropna(subset='obj').groupby('k')['obj'].min(), odd.cat.isin(odd.ordered[odd.k > 1])",
    "pd.concat([odd[['cat']], other[['k']], other.s.to_frame('cat')])",
    "df.dropna(subset=['date']).set_index('date').groupby('k').i64.idxmax()",
    each("odd.set_index({!r})[['k']].stack()", ("obj", "v", "cat")),
    "odd['obj'].str.get(50), odd['obj'].dropna().str.get(50), odd['obj'].str.split().str[20]",
    each("odd.groupby({!r})['obj'].transform('last')", ("k", "v")),
    "odd.melt('obj', ['k']), odd.melt('k', ['obj']), df.assign(z=df.tz).melt('k', ['tz', 'z'])",
    "odd[['cat', 'k']].dropna().value_counts(), odd.groupby('cat', sort=False).ngroup()",
    "odd.assign(n=3 - odd.k).groupby('k').n.value_counts(), df.assign(n=df.k).groupby('k').n.value_counts()",
    each("odd.merge(other.assign(cat=other.ks.astype('category')), how={!r}, on='cat')", ("outer", "right")),
    "indexed.head(0).drop_duplicates(ignore_index=True)",
    "pd.merge_asof(df.sort_values('k'), odd.head(0), on='k')",
    "df.assign(t=df.ns.mask(df.k == 7, pd.Timestamp('2130'))).resample('20YS', on='t').k.sum()",
)
