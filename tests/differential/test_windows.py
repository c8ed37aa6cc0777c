"""`rolling`, `expanding` and `ewm`, plain and grouped."""

import pickle

import numpy as np
import pandas as pd
import pytest

import nock
from differential import BACKENDS, case, cases, each, falls_back, raises
from differential.modes import on_engine
from nock._pandas_private import IS_PANDAS_3_0

ALL = [
    "count",
    "sum",
    "mean",
    "min",
    "max",
    "median",
    "var",
    "std",
    "sem",
    "skew",
    "kurt",
    "first",
    "last",
    "nunique",
]
DECAYED = ["mean", "var", "std"]
NUMERIC = "df[['i8', 'u64', 'f32', 'f64', 'b']]"
ONLY_3_1 = {"falls_back": pd.__version__.startswith("3.0.")}


def _timeline():
    seconds = [0, 0, 1, 3, 3, 3, 4, 9, 10, 10, 12, 13, 20, 21]
    return pd.DataFrame({
        "k": [1, 0, 1, 1, 0, 2, 0, 1, 1, 0, 0, 1, 0, 1],
        "v": [3, np.nan, 1, 4, 1, np.inf, 9, 2, 6, 5, 5, 5, -np.inf, 7],
        "t": pd.to_datetime(seconds, unit="s").as_unit("s"),
        "w": [2, 7, 1, 8, 2, 8, 1, 8, 2, 8, 4, 5, 9, 0],
    })  # fmt: skip


def _long():
    random = np.random.default_rng(7)
    values = random.integers(0, 300, 18_000) / 8
    values[random.random(len(values)) < 0.1] = np.nan
    gaps = random.integers(0, 3, len(values)) * np.where(np.arange(len(values)) // 3000 == 2, 0, 1)
    return pd.DataFrame({"v": values}, index=pd.to_datetime(gaps.cumsum(), unit="s"))


TIMED = {"tables": {"line": _timeline(), "timed": _timeline().set_index("t")}}

test_each_statistic = cases(
    each(
        f"df.f64.{{}}.agg({ALL})",
        ("rolling(4)", "rolling(5, 1, center=True)", "rolling(4, 0, True, closed='both')", "expanding()"),
    ),
    each(f"df.f64.rolling({{}}).agg({ALL})", ("0", "1, 0, closed='neither'", "3, 2, closed='left'", "99, 2")),
    f"indexed.f64.rolling(3, 1, step=4).agg({ALL})",
    f"df.f64.rolling(pd.api.indexers.FixedForwardWindowIndexer(window_size=4), 2).agg({ALL})",
    "small.groupby('k').i64.rolling(pd.api.indexers.FixedForwardWindowIndexer(window_size=2)).sum()",
    f"empty.f64.rolling(3).agg({ALL})",
    "r = df.f64.rolling(6, 1); [r.quantile(0.3, how) for how in ('linear', 'lower', 'higher', 'midpoint')]",
    "r = df.f64.rolling(6, 1); r.quantile(0.5, 'nearest'), r.quantile(0), r.quantile(1), r.var(0), r.sem(2)",
    "r = df.kn.rolling(6, 1); r.rank(), r.rank('min', False), r.rank('max', pct=True)",
    "df.kn.rolling(3, 1, closed='left').rank(), df.k.expanding().rank()",
    falls_back("df.k.rolling(3, center=True).rank()", "df.k.rolling(3).apply(np.argmax, raw=True)"),
)
test_dtypes = cases(
    f"r = {NUMERIC}.rolling(3, 1); r.sum(), r.max(), {NUMERIC}.ewm(span=3).mean()",
    "df[['s', 'ts', 'wild', 'b']].rolling(2).count()",
    "df[['s', 'i8', 'td', 'b', 'f32']].expanding(2).mean(numeric_only=True)",
    backends=BACKENDS,
)
test_widened_integers = cases("df[['k']].merge(other[['k', 'v']], how='left').v.rolling(3, 1).mean()")
test_bad_arguments = cases(
    raises(each("df.k.rolling({})", ("-1", "2.0", "2, 3", "2, closed='up'", "'2s'", "2, center=1"))),
    raises(each("df.k.ewm({})", ("", "com=1, span=2", "alpha=0", "halflife='1s'"))),
    raises("small.rolling(2)['absent']", "small.rolling(2).absent", "small.rolling(2, on='absent')"),
    raises(
        "df[['k', 'td']].rolling(2).sum()", "df.k.rolling(2).quantile(2)", "df.k.ewm(1, adjust=False).sum()"
    ),
    sources=("memory",),
)
test_selection_and_agg = cases(
    "r = small.rolling(3, 1); r.f64.sum(), r['k'].agg('max'), r[['i64', 'k']].mean()",
    "r = small.expanding(); r[['k', 'f64']].agg(['sum', 'min']), r.agg({'k': 'sum', 'f64': 'std'})",
    "small.ewm(2).agg({'k': ['mean', 'std'], 'f64': 'var'})",
    "small.assign(m=small.f64.rolling(2).mean(), e=small.k.ewm(1).mean())[lambda d: d.k > 0]",
    "r = line.rolling(2, on='w'); r[['v', 'w', 'k']].sum(), r[['k']].sum(), r.v.sum()",
    **TIMED,
)
test_by_time = cases(
    each(
        "[timed.v.rolling(w, 0, {}, closed={!r}).agg(['sum', 'median', 'count']) for w in ('3s', '4s')]",
        (False, True),
        ("right", "left", "both", "neither"),
    ),
    f"timed.sort_index(ascending=False, kind='stable').w.rolling(pd.Timedelta('7s')).agg({ALL})",
    "r = line.rolling('3s', on='t'); r.mean(), r.v.rank(), r[['w']].max()",
    raises("timed.sort_values('w', kind='stable').rolling('2s').sum()", "timed.rolling('1ME').sum()"),
    **TIMED,
)
test_pairs = cases(
    "r = df.f64.rolling(4, 2); r.cov(df.i64), r.cov(), df.i8.expanding().cov(df.f32, ddof=0)",
    "d = df[['f64', 'k']]; r = d.rolling(3); r.cov(df.i8), r.cov(d * 2), df.i8.rolling(3).cov(d)",
    "d = indexed[['k', 'i64', 'f64']]; d.rolling(3).cov(), d.ewm(2).cov(d[['f64', 'k']], pairwise=True)",
    "e = df.f64.ewm(2); e.cov(df.i8), e.cov(df.kn, bias=True), e.corr(df.i8)",
    zero_signs=False,
)
test_correlation = cases("df.f64.rolling(4, 2).corr(df.kn), df.k.expanding().corr(df.k)", **ONLY_3_1)
test_decay = cases(
    each(
        f"line.v.ewm({{}}, {{}}).agg({DECAYED})",
        ("com=1", "span=5.5, min_periods=3", "halflife=2, ignore_na=True", "alpha=1"),
        ("adjust=True", "adjust=False"),
    ),
    "line.v.ewm(3).sum(), line.v.ewm(3, ignore_na=True).sum(), line.v.ewm(3).var(bias=True)",
    each("line[['v', 'w']].ewm(halflife='3s', times=line.t, {}).mean()", ("", "adjust=False", "com=2")),
    falls_back(raises("timed.v.ewm(halflife='3s', times=timed.index).var()")),
    "timed.v.ewm(halflife='3s', times=timed.index).mean()",
    "line.groupby('k').v.ewm(halflife='3s', times=line.t).mean()",
    **TIMED,
)
test_grouped = cases(
    each("small.groupby({}).f64.rolling(2, 1).sum()", ("['k', 'ks']", "'ks', sort=False")),
    "g = indexed[['k', 'f64', 'i64']].groupby('k'); g.rolling(2).max(), g.expanding().std(), g.ewm(2).mean()",
    "small.groupby('ks', as_index=False)[['f64']].rolling(2).mean()",
    backends=("numpy", "arrow"),
)
test_grouped_shapes = cases(
    each("odd.groupby({}).v.expanding().agg(['sum', 'median'])", ("'cat'", "'obj'")),
    "r = line.groupby('k').rolling('4s', on='t'); r.sum(), r.v.mean(), r[['w']].max()",
    each("small.groupby('kn', sort={}).f64.rolling(2, 1).sum()", (True, False)),
    "small.assign(m=small.groupby('k').f64.rolling(2, 1).mean().reset_index(level=0, drop=True))",
    falls_back("line.groupby('t', as_index=False).rolling(2).sum()"),
    "timed.groupby('k').rolling('4s').mean()",
    "line.set_index(['k', 't']).groupby(level=0).v.rolling(2).sum()",
    falls_back("small.groupby('kn', dropna=False).f64.rolling(2).sum()"),
    **TIMED,
)
test_labels_that_stay_evenly_spaced = cases(
    each(
        "d = small[{}]; d.groupby(d.k * 0).f64.expanding().sum().reset_index(level=0, drop=True)",
        (":", "small.k > 1", "small.k > 3"),
    ),
    "line.head(2).groupby('k').v.rolling(1).sum().reset_index(level=0, drop=True)",
    falls_back=None,
    **TIMED,
)
test_windows_in_transform = cases(
    "indexed.groupby('k').f64.transform(lambda s: s.rolling(2, min_periods=1).mean())",
    "small.groupby(['k', 'ks']).i64.transform(lambda s: s.shift().expanding().sum().shift(-1))",
    "small.groupby('ks').i64.transform(lambda s: 2 * (s - s.ewm(span=3).mean()) / s.rolling(2).sum())",
    "timed.groupby('k').v.transform(lambda s: s.rolling('4s').count())",
    falls_back("small.groupby('k').i64.transform(lambda s: s * 2 if s.rolling(1).sum().any() else s)"),
    **TIMED,
)
test_long_frames = cases(
    each(
        "long.v.{}.agg(['sum', 'max', 'std', 'median', 'nunique', 'rank'])",
        ("rolling(700, 1)", "rolling('40s')", "expanding()"),
    ),
    tables={"long": _long()},
    sources=("memory",),
    batch_rows=1500,
)


@case
def test_a_flat_run_has_its_own_mean_and_no_spread():
    window = pd.Series([1e9, 0.3, 0.7, 0.1, 0.1, 0.1, 0.1]).rolling(3)
    return window.std() == 0, window.mean() == 0.1


@case
def test_pandas_can_take_over_a_window(small):
    window = small[["k", "f64"]].rolling(3, min_periods=1)
    copy = pickle.loads(pickle.dumps(small.groupby("k").f64.ewm(span=2)))
    return window.sum(), repr(window), window.window, [len(part) for part in window], copy.span


def test_times_out_of_order_are_an_error_when_computed():
    with on_engine():
        # In a module of its own, which is in no `with` block, so that it is deferred.
        result = eval("t.set_index('t').sort_values('w').rolling('2s').sum()", {"t": _timeline()})
        with pytest.raises(ValueError, match="must be monotonic"):
            nock.collect(result)


test_a_level_is_a_range_only_if_the_groups_kept_the_order = cases(
    each("type(small.groupby({}).f64.rolling(2).mean().index.levels[1])", ("'k'", "small.k * 0")),
    falls_back=None,
)

_DAILY = "a = small.set_axis(pd.date_range('2020', periods=14)); "

test_levels_keep_their_class_and_frequency = cases(
    "a = small[small.index % 2 == 0]; a.groupby(a.k * 0).f64.rolling(2).sum().droplevel(0)",
    _DAILY + "a[['k', 'f64']].rolling(3).cov(), a.groupby('k').f64.rolling(2).sum()",
    _DAILY + "a.groupby(a.k * 0).f64.rolling(2).sum()",
    sources=("memory",),
)

test_a_correlation_whose_squares_overflow = cases(
    "(small.k * 1.0).replace({5: 1e308, 7: -1e308}).rolling(5).corr(small.i64 / 1000).abs()",
    falls_back=IS_PANDAS_3_0,
)
