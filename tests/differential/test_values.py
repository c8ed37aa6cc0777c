"""Calls that test, replace or convert values: `isin`, `where`, `fillna`, `astype` and their like."""

import pandas as pd

from differential.harness import cases, each, falls_back, may_raise, raises
from differential.samples import BACKENDS

EITHER = {"falls_back": None}

test_isin = cases(
    each(
        "df.i64.isin({})", ["[]", "[3, 0]", "(3,)", "{3, -1}", "range(1000)", "[3, None]", "np.array([3, 7])"]
    ),
    each("df.i64.isin({})", ["np.arange(5, 1000)", "pd.Index([3, 7])", "other.k", "df.i8[df.k > 1]"]),
    each("df.f64.isin({})", ["[1.5, 3]", "[np.nan, 3.0]"]),
    each(
        "df.s.isin({})", ["['apple', '']", "['a', None]", "other.s", "other.s.dropna()", "other.s.unique()"]
    ),
    "df.s.isin([str(n) for n in range(300)] + ['b'])",
    "df.date.isin([datetime.date(1995, 3, 15)]), df.date.isin(df.date[df.k > 1])",
    "df.ts.isin([pd.Timestamp('1995-03-15')]), df.ts.isin(df.ts[df.k > 0])",
    "df.dec.isin([Decimal('1.50')]), df.b.isin([True])",
    "small[~small.k.isin(other.k[other.v > 20]) | small.ks.isin(other.ks)]",
    "small[['k', 'i64']].isin([1, 3])",
    raises(("df.s.isin('apple')", EITHER)),
    backends=BACKENDS,
)
test_isin_of_numpy_dtypes = cases(
    "df.i8.isin([3, 300, 2.0, 2.5]), df.f32.isin([0.1, 0.5]), df.wild.isin([0]), df.kn.isin(other.kn)",
    "df.k.isin(other.kn), df.kn.isin(other.k), df.ts.isin([pd.NaT])",
    "odd.cat.isin(['M', 'nope']), odd.cat.isin([np.nan, 'S']), odd.obj.isin(['b']), odd.obj.isin([None])",
    falls_back("df.big.isin(df.wild)", "df.k.isin(['a', 1])"),
)

test_where_and_mask = cases(
    each(
        "df.{0}.where(df.f64 > 1{1}), df.{0}.mask(df.f64 > 1{1})",
        ["i8", "f32", "f64"],
        ["", ", 0", ", np.nan", ", 2.0"],
    ),
    "df.i8.where(df.k >= 0), df.s.where(df.b), df.s.mask(df.b, 'x')",
    "df.ts.where(df.b), df.b.mask(df.k > 1, True)",
    "df.f64.where(df.b, df.kn), df.f64.mask(df.b, df.i8), df.s.where(df.b, df.ks)",
    "df.k.where(lambda k: k > 1, lambda k: -k)",
    "x = df[['k', 'f64']]; x.where(x > 1), x.mask(df.k > 1, 0)",
    each("x = df.kn; x.{}(df.f64 > 1, 0, inplace=True) is x, x, df.kn", ["where", "mask"]),
    each("df.i8.clip({0}), df.f64.clip({0})", ["0, 5", "5, 0", "None, 2", "np.nan, 3", "1"]),
    "df.f64.clip(df.kn, 5), df[['k', 'f64']].clip(0, 2)",
    backends=BACKENDS,
)
test_dtypes_that_depend_on_what_is_replaced = cases(
    each("df.i8.where(df.k >= {}, {})", [0, 2], ["0.5", "df.f64", "df.k * 1.0"]),
    "df.k.clip(0.5), df.k.clip(-0.5), df.f32.where(df.b, 0.1)",
    "df.date.where(df.b, datetime.date(2000, 1, 1)), df.dec.fillna(Decimal('0.00')), odd.cat.fillna('S')",
    falls_back("df.k.where(df.b, 'a')", "df.dec.fillna(0)"),
)

test_missing_values = cases(
    "df.isna(), pd.notna(df.s), df.f64.isnull(), pd.isnull(df.date), df.dec.notnull()",
    "df.f64.fillna(0), df.i64.fillna(7), df.s.fillna('')",
    "df.ts.fillna(pd.Timestamp('2000')), df.f64.fillna(df.kn)",
    "small.fillna({'s': 'x', 'kn': 0, 'nope': 1}), small[['kn', 'f64']].fillna(0)",
    "small.fillna({'kn': 0}, inplace=True); small",
    each(
        "small.dropna({})",
        ["", "subset='s'", "how='all', subset=['kn', 'f64']", "thresh=5, ignore_index=True"],
    ),
    "small.s.dropna(), small.k.dropna(), indexed.dropna()",
    "small.dropna(inplace=True); small",
    "x = small.merge(other[['k', 'v']], how='left'); "
    "x.v.isna(), x.v.fillna(0), x.v.fillna(0).astype(int), x.v > 20",
    raises("small.dropna(subset=['nope'])"),
    backends=BACKENDS,
)
test_missing_categories_and_objects = cases(
    "odd[['cat', 'obj', 'maybe', 'nulls']].isna()", sources=("memory",)
)

NUMBERS = [
    "'int8'",
    "int",
    "'uint8'",
    "float",
    "'float32'",
    "bool",
    "'Int8'",
    "'Int64'",
    "'Float64'",
    "'boolean'",
]
NUMBERS += ["'int8[pyarrow]'", "'int64[pyarrow]'", "'double[pyarrow]'"]
test_astype_among_numbers = cases(
    each("df.{}.astype({})", ["k", "big", "f32", "b"], NUMBERS),
    # Apart, since either of two failures in one column may be the one that is raised.
    each("df.wild[df.wild{}np.inf].astype({})", [".abs() < ", " == ", " == -"], NUMBERS),
    backends=BACKENDS,
    sources=("memory",),
    raises=None,
    falls_back=None,
)
test_astype = cases(
    "df.k.astype(float), df.k.astype('int8'), df.f64.astype('float32')",
    "df.i8.astype('Int64'), df.i8.astype(float)",
    "(df.k > 1).astype(int), df.s.astype(str), df.s.astype('string'), df.s.astype(object)",
    "df.date.astype('datetime64[ns]'), df.date.astype('datetime64[s]')",
    "small.astype({'k': float, 's': 'category', 'i64': 'category'}), empty.s.astype('category')",
    raises("small.astype({'nope': int})", "small.k.astype('nope')", ("df.f64.astype(int)", EITHER)),
    backends=BACKENDS,
)
test_astype_of_numpy_dtypes = cases(
    "df.f64.fillna(0).astype(int), df.wild.astype(bool), df.kn.astype('Int8'), df.big.astype(str)",
    "df.digits.astype(int), df.digits.astype(float), df.ns.astype('datetime64[s]')",
    "df.tz.astype('datetime64[ns, UTC]'), df.td.astype('timedelta64[ms]')",
    raises("df.f64.astype(int)", "df.f64.astype('Int64')", "df.big.astype('int8[pyarrow]')"),
    falls_back("(df.digits + '_0').astype(int)", "df.dec.astype(str)"),
)

test_map = cases(
    "empty.s.map({'a': 1})",
    each("small.k.map({})", ["{1: 5, 2: 6}", "{k: -k for k in range(9)}", "{1: 0.5}", "{0: 'zero'}"]),
    each("small.s.map({})", ["{'apple': 1}", "{'a': 'x'}", "{'nope': 'x'}"]),
)

TEXT = "pd.Series({}, dtype='str')"
test_to_datetime = cases(
    each("pd.to_datetime(df.date{})", ["", ", format='%Y-%m-%d'", ", utc=True", ", errors='coerce'"]),
    "df.k[pd.to_datetime(df.date) > '1995-03-15']",
    backends=BACKENDS,
)
test_to_datetime_of_times_and_text = cases(
    "pd.to_datetime(df.ts), pd.to_datetime(df.tz), pd.to_datetime(df.tz, utc=True)",
    each(
        f"pd.to_datetime({TEXT}{{}})",
        [[None, "2020-02-29", "1500-01-01"], ["2020-01-02 03:04:05.25", None], ["2020-01-02T03:04"]],
        ["", ", format='ISO8601', utc=True"],
    ),
    raises(f"pd.to_datetime({TEXT.format(['2020-01-02', '2020-02-30'])})"),
    raises((f"pd.to_datetime({TEXT.format(['2020-01-02', '2020-01-02 03:04'])})", EITHER)),
    each(f"pd.to_datetime({TEXT})", [["01/02/2020"], ["2020-01-02", "NaT"]]),
    falls_back(each(f"pd.to_datetime({TEXT})", [[None], ["2020-01-02", "2020-01- 3"]])),
    sources=("memory",),
)

FIELDS = [
    "year",
    "month",
    "day",
    "quarter",
    "day_of_week",
    "dayofweek",
    "day_of_year",
    "days_in_month",
    "is_leap_year",
]
CLOCK = ["hour", "minute", "second", "microsecond", "nanosecond", "date"]
test_fields = cases(
    each("df.ns.dt.{0}, df.tz.dt.{0}, df.ts.dropna().dt.{0}", FIELDS + CLOCK),
    "df.ts.dt.normalize(), df.td.dt.days, df.td.dt.total_seconds()",
    raises("df.k.dt.year"),
    backends=("numpy", "arrow"),
)
test_fields_of_arrow_dates = cases(each("df.date.dt.{}", FIELDS), backends=("arrow",))
test_dates_of_nothing_but_nat = cases("df.ts[df.ts.isna()].dt.date", falls_back=True)

PARTS = ", ".join(each("{}.dt.{}seconds", ["df.td", "(df.ns - df.ts - df.td)"], ["", "micro"]))
BOUNDARIES = each("is_{}_{}", ["month", "quarter", "year"], ["start", "end"])
test_boundaries_and_parts = cases(
    ", ".join(each("df.{}.dt.{}", ["ts", "tz"], BOUNDARIES)),
    "df.td.dt.nanoseconds, (df.ns - df.ts - df.td).dt.nanoseconds",
    (PARTS, {"backends": ("numpy",)}),
    (PARTS, {"backends": ("arrow",), "falls_back": pd.__version__.startswith("3.0.")}),
    backends=("numpy", "arrow"),
)
test_times_between_backends = cases(
    "pd.to_datetime(df.ts), pd.to_datetime(df.tz, format='%Y-%m-%d'), df.ns.astype('date32[pyarrow]')",
    "df.ts.astype('datetime64[ns]'), df.td.astype('timedelta64[ns]'), df.tz.astype('datetime64[ns, UTC]')",
    backends=("numpy", "arrow"),
)
test_times_since_the_epoch = cases(
    "pd.to_datetime(df.i64, unit='s'), pd.to_datetime(df.big, unit='ns', utc=True)",
    "pd.to_datetime(df.i64, unit='D')",
    may_raise("pd.to_datetime(df.big // 1024, unit='s')"),
)
test_astype_of_nullable_values = cases(
    "df.f64.fillna(-0.5).astype(int), df.f32.dropna().astype('int16'), df.k.astype(str)",
    "df.digits.dropna().astype(int), df.digits.dropna().astype(float)",
    backends=("masked", "arrow"),
)
test_map_with_a_series = cases(
    "small.k.map(other.groupby('k').v.sum()), small.i64.map(small.groupby('i64').k.max())",
    "small.s.map(other.groupby('s').w.mean()), small.ks.map(other.groupby('ks').flag.first())",
    "small.k.map(other.v), df.date.map(df.groupby('date').k.max())",
    raises(falls_back("small.k.map(other.set_index('k').v)")),
    falls_back("small.k.map(empty.k)", "small.k.map(other.ks.astype(object))"),
    backends=BACKENDS,
)
