"""Shifts, running totals, ranks and fills, over whole objects and within groups."""

import numpy as np
import pandas as pd

from differential import BACKENDS, case, cases, each, falls_back, raises

_NUMBERS = "['i8', 'i64', 'u8', 'f32', 'f64']"
_MOVED = "['i8', 'big', 'wild', 'b', 's', 'ts', 'tz', 'td']"
_GAPS = pd.DataFrame({
    "k": [0, 1] * 7,
    "x": [np.nan, np.nan, 1, np.nan, np.nan, np.nan, 4.5, np.inf, np.nan, np.inf, np.nan, -2, np.nan, np.nan],
})  # fmt: skip

test_on_every_backend = cases(
    f"d = df[{_MOVED}]; d.shift(), d.shift(-3), d.ffill(), d.bfill(limit=1)",
    f"g = df.groupby('kn')[{_MOVED}]; g.shift(), g.shift(-2), g.ffill(), g.bfill(limit=1)",
    "d = df[['i8', 'i64', 'f32', 'wild', 'b']]; d.diff(), d.diff(-2), d[['i64', 'f32']].pct_change()",
    "g = df.groupby('ks'); g[['i8', 'i64', 'f32']].diff(), g[['i64', 'f32']].pct_change(-1)",
    "d = df[['i64', 'u64', 'f32', 'td']]; d.cumsum(), d.cumsum(skipna=False), df.f64.cumprod()",
    "d = df[['i8', 'ubig', 'ts', 'tz']]; d.cummin(), d.cummax(skipna=False)",
    f"g = df.groupby('k')[{_NUMBERS}]; g.cumsum(), g.cumprod(), g.cummin(skipna=False)",
    "g = df.groupby('kn')[['f32', 'f64']]; g.cumsum(), g.cumprod(), g.cummin(skipna=False)",
    "df.i64.rank(), df.s.rank(method='dense', pct=True), df.ts.rank(method='first', ascending=False)",
    "g = df.groupby('kn'); g.big.rank(method='max', na_option='top'), g.i64.rank(pct=True, method='min')",
    backends=BACKENDS,
    sources=("memory",),
)

test_shifts = cases(
    "df.i64.shift(2, fill_value=7), df.s.shift(fill_value='x'), df.b.shift(fill_value=False), df.u8.diff()",
    "df[['tz', 'td']].diff(), df.groupby('kn').ts.diff()",
    "df.i64.shift(0), df.f64.shift(100), df.i64.shift(-100), indexed.f64.shift(), df.date.shift()",
    "odd.cat.shift(fill_value='L'), odd['obj'].shift(), odd.groupby('k').ordered.shift(-1)",
    "g = df.groupby(['kn', 'ks']); g.i64.shift(fill_value=0), g.f64.shift(1000)",
    "small[['i64', 's']].shift([0, 1, -2]), small.groupby('k').f64.shift([1, 2], suffix='_lag')",
    "empty.shift(), empty.i64.shift(), empty.groupby('k').shift(), empty.i64.diff()",
    "d = df.set_index('ts').f64; d.shift(3, freq='h'), d.shift(-1, freq='2D')",
    "[df.f64 - df.f64.shift(gap) for gap in (1, 2)]",
    "d = small.sort_values('i64'); d['lag'] = d.groupby('ks').f64.shift(); d[d.lag > 0]",
    raises("df.f64.shift(1.5)", "df.s.diff()", "df.groupby('k').f64.shift('a')"),
    falls_back("df.i64.shift(fill_value=0.5)", "df[['f32', 'f64']].shift(axis=1, fill_value=0)"),
)

test_running_totals = cases(
    "d = df[['big', 'wild', 'b', 'i8']]; d.cumsum(), d.cumprod(skipna=False), df.f64.cummax()",
    "g = df.groupby('b')[['wild', 'big', 'td']]; g.cumsum(), g.cummax(), df.groupby('k').b.cumsum()",
    "(df.i8 + 20).groupby(df.b).cumsum(), odd.ordered.cummax(), small.groupby('k').cumsum(numeric_only=True)",
    "df.f64.cumsum().head(3), df.groupby('k').i64.cumsum().head(6), df.f64.shift(-1).head(2)",
    "d = small.assign(total=small.i64.cumsum(), own=small.groupby('k').i64.cumsum()); d[d.k == 2]",
    "g = df.groupby('kn')[['i8', 'u64', 'b']]; g.cumsum(), g.cummax()",
    raises("df.ts.cumsum()", "df.groupby('k').s.cumsum()"),
    falls_back("df.groupby('kn').ts.cummax()"),
)

test_arrow_totals_do_not_wrap = cases(raises("df.i8.cumsum()", "df.ubig.cumsum()"), backends=("arrow",))

test_ranks = cases(
    "df[['i8', 'wild', 'big']].rank(), small.rank(numeric_only=True, na_option='bottom', pct=True)",
    "odd.ordered.rank(), odd['obj'].rank(method='min'), df.groupby('k')[['s', 'wild']].rank(ascending=False)",
    falls_back("odd.cat.rank()"),
)

test_fills = cases(
    "[gaps.x.ffill(limit=2, limit_area='inside'), gaps.bfill(limit_area='outside')]",
    "gaps.groupby('k').ffill(limit=1), gaps.groupby('k').x.bfill(), gaps.x.astype('Float32').interpolate()",
    "[gaps.interpolate(limit=n, limit_direction=d) for n in (None, 1) for d in (None, 'backward', 'both')]",
    "[gaps.x.interpolate(limit_direction='both', limit_area=area) for area in ('inside', 'outside')]",
    "filled = gaps.x.bfill(); gaps.ffill(inplace=True); gaps, filled",
    "d = gaps.x[gaps.k == 1]; d.first_valid_index(), d.last_valid_index(), odd.nulls.last_valid_index()",
    "indexed.first_valid_index(), indexed.f64.last_valid_index(), odd.nulls.first_valid_index()",
    raises("df.s.interpolate()"),
    tables={"gaps": _GAPS},
)

test_places = cases(
    "g = df.groupby('kn'); g.cumcount(), g.cumcount(ascending=False), g.ngroup(), g.ngroup(ascending=False)",
    "g = indexed.groupby(['kn', 'ks'], sort=False, dropna=False); g.cumcount(), g.s.ngroup()",
    "odd.groupby('cat').ngroup(), empty.groupby('k').ngroup(), empty.groupby('k').cumcount()",
    "g = small.groupby('kn'); g.head(1), g.head(-1), g.tail(2), g.tail(-1), g.tail(0), g[['s']].head()",
    "g = indexed.groupby('k'); g.nth(0), g.nth(-2), g.f64.nth([0, -1])",
    "small.sort_values('f64').groupby('ks').head(2)",
    "small.sort_values(['kn', 'i64'], ascending=False).groupby(['ks', 'k'], dropna=False).head(1)",
    "small.sort_values('s', na_position='first').groupby('kn').nth(1)",
    falls_back("small.groupby('k').nth(0, dropna='any')"),
)


@case(tables={"long": pd.DataFrame({"x": [1.0] + [np.nan] * 5000})}, batch_rows=257, row_group_size=2000)
def test_the_last_value_is_far_from_the_end(long):
    return long.x.last_valid_index()


@case(tables={"tenths": pd.DataFrame({"k": 0, "x": [0.1] * 10})})
def test_totals_round_as_pandas_rounds_them(tenths):
    return tenths.x.cumsum() == 1, tenths.groupby("k").x.cumsum() == 1


test_along_the_columns = cases(
    each(
        "a = df[['f32', 'i8', 'f64', 'i64']]; a.{0}(axis=1), a.{0}(-2, axis='columns'), a.{0}(9, axis=1)",
        ["shift", "diff", "pct_change"],
    ),
    each(
        "a = df[['kn', 'i64', 'f64', 'k']]; a.{0}(axis=1), a.{0}(1, False), df[['k', 'i64']].{0}(axis=1)",
        ["cumsum", "cumprod"],
    ),
    "pd.concat([small.f64] * 100, axis=1, ignore_index=True).cumsum(axis=1)[[0, 99]]",
    falls_back("df[['k', 's']].shift(axis=1)", "df[['k', 'f64']].cummax(axis=1)"),
)
