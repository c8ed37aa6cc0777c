"""Calls that share their translation with another name or class, each of which has a gate of its own."""

from differential import cases, each

_TIMED = "a = df.set_index('ts')[['k', 'f64']]; "

test_of_frames_and_series = cases(
    each(
        "a = small[['k', 'f64']]; a.{0}, a.f64.{0}",
        [
            *("isnull()", "notnull()", "notna()", "abs()", "div(2)", "sub(1)", "subtract(1)", "tail(3)"),
            *("pct_change()", "sample(4, random_state=1)", "last_valid_index()"),
        ],
    ),
    "pd.isna(small.f64), small.f64.nsmallest(2), small.nsmallest(2, 'f64')",
    "a = small.set_index(['k', 'ks']); a.swaplevel(), a.f64.swaplevel()",
    _TIMED + "[one.tz_localize('UTC').tz_convert('Asia/Tokyo') for one in (a, a.k)]",
    sources=("parquet",),
)

test_of_groups_and_windows = cases(
    each("a = small.groupby('k'); a[['f64']].{0}, a.f64.{0}", ["aggregate('sum')", "median()"]),
    "a = small.f64.rolling(2); a.median(), a.min()",
    sources=("parquet",),
)

test_of_an_index_of_times = cases(
    "at = pd.DatetimeIndex(df.ts.dropna()); at.dayofweek, at.weekday, at.day", sources=("memory",)
)
