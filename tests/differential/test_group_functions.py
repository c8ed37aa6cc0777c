"""Users' own functions of a group: in `agg`, `apply`, `transform` and `filter`."""

import warnings

import numpy as np
import pandas as pd
import pytest

import nock
from differential import BACKENDS, assert_agrees, case, cases, each, falls_back, raises
from differential.modes import on_engine

test_aggregating = cases(
    "df.groupby('k').s.agg(lambda x: ((x == 'apple') | (x == 'b')).sum())",
    "df.groupby('k', as_index=False).ks.agg([lambda x: (~x.isin(['a'])).sum(), 'count', lambda x: len(x)])",
    "df.groupby(['ks', 'k']).agg(n=('s', lambda x: x.str.startswith('a').sum()), m=('i64', 'max'))",
    "df.groupby('ks').agg({'f64': lambda x: x[x > 1].sum() / x.size, 'i64': [lambda x: x.nunique() - 1]})",
    "df.groupby('kn', sort=False)[['k', 'i64']].agg(lambda x: x.where(x > 0, 0).sum())",
    backends=BACKENDS,
)

test_applying = cases(
    each(
        "df.groupby({}).apply(lambda g: {})",
        ("'k'", "['ks', 'kn'], as_index=False"),
        ("g.loc[g.s == 'apple', 'f64'].sum()", "pd.Series({'n': len(g), 'v': (g.f64 * g['f32']).sum()})"),
    ),
    "df.groupby('k', as_index=False).f64.apply(lambda x: round(x.sum() / 7, 2))",
    "df.groupby('k').apply(lambda g: g[g.b][g[g.b].i64 > 0].shape[0] > 1)",
    "df.groupby('k').apply(lambda g: g.f64.sum() / g.b.sum() if g.b.sum() else 0)",
    "df.groupby('k').f64.agg(lambda x: max(np.round(x.sum() / 3, 1), 0.25))",
    "df.groupby('ks').f64.transform(lambda x: 0.2 * x.sum())",
    "small.groupby('ks').filter(lambda g: (g.f64.sum() > 1) & (len(g) > 1))",
    "df.groupby('kn').i64.filter(lambda x: x.count() > 2)",
    backends=BACKENDS,
)

test_groups_without_values = cases(
    each("df.groupby('k').f64.agg(lambda x: x[x > 2].{}())", ("mean", "min", "std", "count")),
    "df.groupby('k').f64.apply(lambda x: x[x > 2].mean() != 3)",
    "df.groupby('k').s.agg(lambda x: sum(x == 'apple'))",
    "df.groupby('kn').i64.transform(lambda x: x.max() - x.min())",
    "indexed.groupby('k').filter(lambda g: len(g) > 99), small.groupby('k').filter(lambda g: False)",
)

test_any_python_around_the_reductions = cases(
    "df.groupby('k').i64.agg(lambda x: x[x > 5].max())",
    "df.assign(v=2.675).groupby('k').v.agg(lambda x: round(float(x.max()), 2))",
    "df.groupby('k').f64.agg(lambda x: (x.mean() > 0) + (x.max() > 2) + 0)",
    "df.groupby('k').f64.agg(lambda x: x.quantile(0.75) - x.std(ddof=0) + np.var(x) + x.iloc[0])",
    "df.groupby('k').i64.apply(lambda x, by: max(x) - min(x) + sum(x) // by + x.iloc[-1] ** 2, 3)",
    "df.groupby('k').i32.agg(lambda x: math.sqrt(x.max() - x.min()) if len(x) in (2, 3) else -1.0)",
    "df.groupby('ks').apply(lambda g: np.average(g.i64, weights=g.k + 1))",
    "df.groupby('k').apply(lambda g: pd.Series({f'{c} sum': g[c].sum() for c in ['i64', 'f64']}))",
    "df.groupby('k').apply(lambda g: pd.Series([len(g), 0] if len(g) > 2 else [0, g.i8.sum()], ['a', 'b']))",
    "df.groupby('k').f64.transform(lambda x: (x - x.mean()) / x.std() if x.std() > 1 else x * 0)",
    "df.groupby('k').f64.agg(lambda x: x.sum() if len(x) > 20 else 0)",
    "df.groupby('kn').f64.transform(lambda x: x.sum() if len(x) > 20 else 0)",
    "df.groupby('b').ts.agg(lambda x: (pd.Timestamp('2030-01-01') - x.max()).days)",
    "df.groupby('b').ts.apply(lambda x: (x.max() - x.min()).total_seconds())",
    "df.groupby('b').agg({'f64': lambda x: np.nanmean(x) + x.dropna().size, 'i64': lambda x: (x % 2).sum()})",
    "df.groupby('b')[['f64', 'i64']].agg(lambda x: np.percentile(x, 75) - np.median(x) + np.ptp(x))",
    "df.groupby('k').filter(lambda g: 1 < len(g) <= 3 and any(g[c].max() > 8 for c in ('i64', 'f64')))",
)

test_correlations_are_one_aggregate = cases(
    "df[['k', 'i32', 'f64']].groupby('k', as_index=False, sort=False, observed=True, dropna=False)"
    ".apply(lambda x: pd.Series({'r2': x.corr()['i32']['f64'] ** 2}))",
    "small.groupby('ks').apply(lambda x: x.corr(numeric_only=True).loc['k', 'i64'])",
    "df.groupby('k').apply(lambda x: x[['i64', 'kn']].corr().iloc[0, 1] + x[['i64']].corr().i64.i64)",
    "df.groupby('b').apply(lambda x: pd.Series({'r2': x['i32'].corr(x['f64']) ** 2, 'c': x.k.cov(x.f64)}))",
)


@pytest.mark.parametrize("flat", [[2.0], [0.1, 0.1], [2.5] * 5])
def test_a_group_without_variance_has_no_correlation_and_warns(flat):
    table = pd.DataFrame({"k": [0] * 3 + [1] * len(flat), "x": [1.0, 5.0, 2.0, *flat]})
    table["y"] = np.arange(len(table)) / 3

    def outcome():
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = table.groupby("k").apply(lambda g: pd.Series({"r": g.x.corr(g.y), "c": g.x.cov(g.y)}))
        return result, {str(warning.message) for warning in caught}

    expected, messages = outcome()
    with on_engine():
        result, own_messages = outcome()
        assert_agrees(result, expected)
    assert own_messages == messages and np.isnan(expected.r[1])


def test_a_series_of_reductions_reads_the_rows_once(tmp_path):
    path, values = tmp_path / "rows.parquet", np.arange(9000) * 7919 % 101
    pd.DataFrame({"k": values % 3, "v1": values, "v2": values[::-1]}).to_parquet(path)

    def bytes_read(summarise):
        before = nock.stats().bytes_read
        nock.collect(summarise(pd.read_parquet(path).groupby("k")))
        return nock.stats().bytes_read - before

    with on_engine():
        by_function = bytes_read(
            lambda groups: groups.apply(lambda x: pd.Series({"r2": x.corr()["v1"]["v2"] ** 2}))
        )
        assert 0 < by_function == bytes_read(lambda groups: groups.sum())


test_left_to_pandas = cases(
    falls_back(
        "df.groupby('k').i64.agg(lambda x: x.sum() / (x > 5).sum())",
        "df.groupby('k').big.agg(lambda x: x.max() * 2)",
        "df.groupby('k').i64.agg(lambda x: x.where(x > 0).sum())",
        "df.groupby('k').i64.apply(lambda x: f'{x.sum()}')",
        "df.groupby('k').apply(lambda g: g.name)",
        "small.groupby('k').apply(lambda g: g != 1)",
        raises(("small.groupby('k').agg(['min', 'min'])", {"falls_back": None})),
        "empty.groupby('k').apply(lambda g: g.f64.sum())",
        "df.assign(v=0.1).groupby('b').apply(lambda g: g.v.corr(g.i64))",
        "df.groupby('k').apply(lambda g: g[['i64', 'wild']].corr().iloc[0, 1])",
    ),
    falls_back(raises("df.groupby('k').apply(lambda g: g['none'].sum())")),
)


@case(backends=BACKENDS)
def test_a_share_of_each_group(df):
    wanted = ["apple", "b"]

    def share(group):
        total = group["k"].sum() + 1
        group = group[group["s"].isin(wanted)]
        return round(group["k"].sum() / total, 2)

    result = df.groupby("ks", as_index=False).apply(share, include_groups=False)
    wanted.clear()
    return result


@pytest.mark.parametrize("how", ["method", "alias", "cell"])
def test_a_function_with_effects_is_called_once_for_each_group(how):
    seen, calls = [], 0

    def by_method(values):
        seen.append(1)
        return values.sum()

    def by_alias(values):
        alias = seen
        alias += [1]
        return values.sum()

    def by_cell(values):
        nonlocal calls
        calls += 1
        return values.sum()

    with on_engine(on_fallback="allow"):
        frame = pd.DataFrame({"k": [1, 2, 1], "v": [1, 2, 3]})
        result = frame.groupby("k").v.agg({"method": by_method, "alias": by_alias, "cell": by_cell}[how])
        assert (result.tolist(), len(seen) + calls) == ([4, 2], 2)
        assert nock.fallbacks()[-1].call == "SeriesGroupBy.agg"
