"""Users' own functions of a value, a row or a window: in `apply` and `map`."""

import pandas as pd

from differential import BACKENDS, cases, falls_back, raises
from differential.modes import on_engine

test_of_values = cases(
    "df.ks.apply(lambda x: 1 if x in ('a', 'b') else 0)",
    "df.ks.map(lambda x: x[:2] if len(x) > 1 else 'short')",
    "df.text.dropna().apply(lambda x: x.startswith(('é', 'a')) or 'x' in x or x[-1:] < 'z')",
    "df.k.apply(lambda x: x * 2 - 1), df.f64.dropna().map(lambda x: x / 4 if x > 1 else 0)",
    "start = datetime.date(1970, 1, 1); df.date.dropna().apply(lambda x: x.year if x >= start else x.month)",
    "df.ns.dropna().map(lambda x: x.day)",
    backends=BACKENDS,
)

test_of_rows = cases(
    "df.apply(lambda row: row['k'] * (1 - row.k / 8) if row['ks'] == 'b' else 0, axis=1)",
    "small.dropna().apply(lambda r: 1 if (r.s != 'apple') & (r.f64 > r.k) else 0, axis='columns')",
    "indexed.dropna().apply(lambda r: r.s if r.s < r.ks else 'none', axis=1)",
    backends=BACKENDS,
)

test_nan_is_a_number = cases(
    "df.wild.apply(lambda x: 'high' if x > 1 else 'low' if x <= 1 else 'unknown')",
    "df.wild.apply(lambda x: -x if x else np.nan), df.f64.apply(lambda x: min(x, 2.0))",
    "df[['f64', 'kn']].apply(lambda r: r.f64 != r.kn, axis=1)",
)

test_the_dtype_follows_the_values_that_occur = cases(
    "df.k.apply(lambda x: 0.5 if x > 99 else 1), df.k.apply(lambda x: 0.5 if x == 7 else 1)",
    "df.k.apply(lambda x: x if x > 1 else None), df.k.apply(lambda x: x if x < 99 else 'never')",
    "df.s.apply(lambda x: x.upper() if isinstance(x, str) else None), df.k.map(lambda x: x > 1 or None)",
    "df.ts.map(lambda x: x + pd.Timedelta(hours=1)), df.tz.map(lambda x: x.hour), df.ks.map(str.split)",
    "df[['k', 'f64']].apply(lambda r: r.k, axis=1), df[['i8', 'u8']].apply(lambda r: r.i8 * r.u8, axis=1)",
)

test_errors_are_pythons = cases(
    raises("df.k.apply(lambda x: 1 / x)", "df.s.apply(lambda x: x[:1])", "df.f64.map(int)"),
    raises("df.ks.map(lambda x: {'a': 1}[x])", "small.apply(lambda r: r['nothing'], axis=1)"),
    raises("df.k.map(lambda x: {(1, 2): 3}.get((x, [])))"),
    "df.k.apply(lambda x: 1 / x if x else x.nothing if x > 99 else 0.0)",
    "df[['big', 'k']].apply(lambda r: r.big * 3 + r.big // r.k, axis=1)",
    "df[['f64', 'k']].apply(lambda r: r.f64 / r.k, axis=1)",
)

test_any_callable = cases(
    "df.ks.apply(len), df.k.map(str), df.k.apply(math.sqrt), df.k.apply(np.sqrt), df.digits.map(int)",
    "df.ks.map({'a': 1}.get), df.f64.map('{:.1f}'.format), df.s.map(str.title, na_action='ignore')",
    "df.k.apply(lambda x, a, b=1, *, c: x * a + b - c, args=(2,), c=3), df.k.map(lambda x, c: x + c, c=1)",
    "df[['k', 'f64', 's']].map(lambda x: f'<{x}>'), small.apply(lambda r, c: r[c], axis=1, c='k')",
    "odd.apply(lambda r: '{} {} {} {}'.format(r['cat'], r.get('obj'), r.get('none', 1), r.iloc[0]), axis=1)",
)

test_in_chains = cases(
    "small.dropna().apply(lambda r: r.s[r.s.find(r.ks) :] if r.ks in r.s else '-', axis=1)",
    "small[2:].apply(lambda r: r.name * r.k, axis=1)",
    "df.assign(a=lambda d: d.ks.map(lambda x: x[:1]), b=lambda d: d.apply(lambda r: r.a * r.k, axis=1))",
    "small.pipe(lambda d, n: d[d.k.apply(lambda x: x % n == 0)], 2)",
)

test_several_values = cases(
    "small.apply(lambda r: (r.k, r.s, (r.f64, None)) if r.k else None, axis=1)",
    "df.apply(lambda r: (r.k, r.s, r.ts), axis=1, result_type='expand')",
    "indexed.apply(lambda r: pd.Series({'b': r.k, 'a': r.k / 2 if r.k else 0}), axis=1)",
    raises("df.k.apply(lambda x: pd.Series([x, 1 / x]))"),
)

test_loops_over_text = cases(
    "df.text.dropna().map(lambda x: [w.upper() for w in x.split() if w != 'a'])",
    "df.text.dropna().map(lambda x: sum(c > 'a' for c in x) + any(c == 'é' for c in x))",
)

test_of_windows = cases(
    "df.f64.rolling(3).apply(lambda x: x.max() - x.min()), df.i64.rolling(2).apply(np.std, raw=True)",
    "df[['k', 'f64']].rolling(3, min_periods=1).apply(lambda x: (x > 1).sum() / len(x) + x.iloc[-1])",
    "df.f64.rolling(4, min_periods=2, center=True).apply(lambda x: x.mean() + x.size, raw=True)",
    "df.k.rolling(3).apply(lambda x: np.dot(x, [1, 2, 3]) / 6 if x[0] < x[-1] else sum(x), raw=True)",
    "df.k.rolling(3, step=2).apply(lambda x: np.abs(x - x.mean()).mean() + sum(v * v for v in x))",
    "df.groupby('b').f64.expanding(2).apply(lambda x, by: x.std() * by, args=(2,))",
    falls_back("df.k.rolling(2).apply(lambda x: x[1] / x[0], raw=True)"),
)

test_left_to_pandas = cases(
    falls_back(
        "df.k.apply(lambda x: x > 1 or 2)",
        "df.big.apply(lambda x: x + 1)",
        "small.apply(lambda r: r == 1, axis=1)",
        "empty.k.apply(lambda x: x + 1)",
    )
)


def test_a_variable_is_read_when_the_function_is_passed():
    with on_engine():
        values, results = pd.Series([1, 6, 12]), []
        for limit in (5, 10):
            results.append(values.apply(lambda value: value > limit))  # noqa: B023
        assert [result.tolist() for result in results] == [[False, True, True], [False, False, True]]
