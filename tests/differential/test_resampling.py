"""Bins of time: `resample`, `Grouper` and `asfreq`."""

import warnings

import numpy as np
import pandas as pd

from differential import case, cases, each, falls_back, raises
from differential.test_times import together
from nock._pandas_private import IS_PANDAS_3_0

# Out of order, with gaps, across the end of summer time in Berlin.
_MINUTES = [0, 50, 20, 1440, 1500, 2950, 2880, 3010, 7200, 4321, 60000, 59990]
_EVENTS = pd.DataFrame(
    {
        "t": pd.Timestamp("2021-10-29") + pd.to_timedelta(_MINUTES, "min"),
        "k": list("abaabbabacab"),
        "i": [3, -1, 0, 7, 3, -8, 2, 100, 0, 5, -1, 12],
        "f": [1.5, np.nan, -2.25, 0.5, 1.5, 100.125, 0.0, np.nan, 2.5, -0.75, 3.0, 7.0],
    }
)
TABLES = {
    "events": _EVENTS,
    "timed": _EVENTS.set_index("t"),
    "zoned": _EVENTS.set_index("t").tz_localize("UTC").tz_convert("Europe/Berlin"),
}

FUNCTIONS = ["sum", "mean", "min", "first", "last", "std", "median", "count", "size", "nunique", "ohlc"]
test_resample = cases(
    together("timed[['i', 'f']].resample('3D').{}()", FUNCTIONS),
    together("{}.i.resample({!r}).sum()", ["timed", "zoned"], ["7h", "D", "W", "ME", "QS", "B"]),
    together(
        "zoned.f.resample('12h', {}).last()",
        ["closed='right'", "label='right'", "origin='epoch'", "origin='end'", "offset='20min'"],
    ),
    "events.resample('W', on='t').agg({'i': ['max', 'sum'], 'k': 'first'}).reset_index()",
    "timed.resample('W').f.quantile(0.3), timed.resample('MS').agg(n=('i', 'sum')).iloc[1:]",
    "timed.i.resample('MS').apply(lambda x: x.max() - x.min()), df.resample('10YS', on='ts').i64.sum()",
    "events.set_index(['k', 't']).resample('ME', level='t').sum()",
    "timed.sort_values('t').f.resample('D').transform('mean')",
    "timed.f.resample('12h').max().iloc[:4].dropna(), timed.f.resample('D').max().iloc[:3].dropna()",
    falls_back("timed.f.resample('D').interpolate()", "timed.i.resample('D').apply(lambda x: x.max() - 1)"),
    raises(falls_back("small.resample('D').sum()", "timed.resample('nope').sum()")),
    tables=TABLES,
)
test_groupers = cases(
    "events.groupby(pd.Grouper(key='t', freq='W')).first(), zoned.i.groupby(pd.Grouper(freq='D')).max()",
    "events.groupby(pd.Grouper(key='t', freq='ME'), as_index=False).i.sum()",
    together("events.groupby([pd.Grouper(key='t', freq={!r}), 'k']).first()", ["2D", "ME"]),
    "events.groupby(pd.Grouper(key='i')).f.sum(), zoned.groupby(['k', pd.Grouper(level=0, freq='D')]).sum()",
    tables=TABLES,
)
test_bins_of_each_group = cases(
    together("{}.groupby('k').i.resample({!r}).first()", ["timed", "zoned"], ["35h", "D", "ME"]),
    "events.groupby('k').resample('W', on='t').sum(), events.groupby('k').resample('5D', on='t').f.mean()",
    "timed.groupby('k').resample('W').agg({'i': 'max', 'f': 'sum'})",
    tables=TABLES,
)
test_upsampling = cases(
    each(
        "zoned.resample({!r}).{}",
        ["10h", "W"],
        ["ffill()", "bfill(limit=2)", "asfreq()"],
    ),
    "timed.asfreq('D'), timed.sort_values('t').i.asfreq('7h', method='ffill')",
    tables=TABLES,
)

test_periods = cases(
    "df.set_index('ts')[['k', 's']].to_period('Q'), df.set_index('ts').k.to_period('W')",
    "small.set_axis(pd.date_range('2020', periods=14, freq='ME')).to_period()",
    "by = df.groupby(df.ts.dt.to_period('Y')); by.i64.sum(), by.k.cumsum(), by.k.transform('max')",
    "df.assign(p=df.ts.dt.to_period('M')).groupby(['k', 'p'], dropna=False, as_index=False).f64.mean()",
)

test_bins_of_a_rising_index_of_arrow_times = cases(
    "t = pd.Index(list(pd.date_range('2020', periods=14, freq='9h')), 'timestamp[ns][pyarrow]'); "
    "small.set_axis(t).k.resample('D').sum(), small.k.sum()",
    falls_back=None,
)

test_bins_of_arrow_times = cases(
    "df.set_index('tz')[['i64', 'f64']].resample('5YE').agg(['sum', 'max'])",
    "df.groupby(pd.Grouper(key='ts', freq='3000D')).size()",
    backends=("arrow",),
    falls_back=IS_PANDAS_3_0,
)


@case(backends=("numpy", "masked"))
def test_times_from_the_digits_of_integers(df):
    with warnings.catch_warnings(record=True, action="always") as caught:
        times = pd.to_datetime(df.k + 20200127, format="%Y%m%d", errors="coerce")
    return times, sorted({warning.category.__name__ for warning in caught})
