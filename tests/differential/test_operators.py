"""Arithmetic, comparisons, logic and ufuncs, on every backend and between backends."""

import pandas as pd

from differential import samples
from differential.harness import cases, each, falls_back, raises
from differential.samples import BACKENDS

# `mixed.n_i8`, `mixed.m_i8` and `mixed.a_i8` are one column on the three backends.
MIXED = pd.concat(
    [samples.tables(backend)["df"].add_prefix(f"{backend[0]}_") for backend in BACKENDS], axis=1
)
ACROSS = {"tables": {"mixed": MIXED}, "sources": ("memory",)}
COMPARISONS = "{0} == {1}, {0} != {1}, {0} < {1}, {0} <= {1}, {0} > {1}, {1} <= {0}"

test_arithmetic = cases(
    each(
        "a, b = df.{}, {}; a + b, b - a, a * b, a / b, b / a",
        ["i32", "f32", "wild"],
        ["2", "-2.5", "np.nan", "np.float32(1.5)", "df.i16", "df.f64"],
    ),
    "df.i64 // 4, df.i64 // -4, df.f64 // 2, df.f64 // df.kn, df.i64 ** 2, df.f64 ** 2, df.f64 ** 0.5",
    "df.f64 ** 0, 1 ** df.f64, df.f64 ** df.kn",
    "-df.i8, +df.f64, abs(df.i64), df.wild.abs(), -df.td, df.f64.round(1), round(df.f64), df.i8.round(2)",
    "df.k.rsub(1), df.k.rdiv(3), df.f64.multiply(df.k), df.k + np.arange(14), np.float64(2) - df.k",
    "df.kn.add(df.f64, fill_value=0), df.kn.rsub(2, fill_value=1)",
    "x = df.k; y = x; x += df.i64; x *= 0.5; x, y, df.k",
    "x = df[['k', 'f64']]; x * 2, 2 - x, -x, x > 1, x + x, x.div(df.kn, axis=0), x.round({'f64': 1})",
    "df.s + '!', '>' + df.text, df.s + df.ks",
    raises("df.k + 'a'", "df.s - 1", "df.ts + df.ts", "-df.s"),
    backends=BACKENDS,
)

test_numpy_and_nullable_integers_wrap = cases(
    "df.big + 1, df.big * df.big, -df.big, df.i8 * 100, df.u8 - 5, df.i8 ** 3, df.b + df.b, df.b * 2",
    "df.i64 % 4, df.i64 % -4, df.f64 % df.kn",
    each("df.i64 // {0}, df.i64 % {0}", ["0", "df.k", "(df.k + 1)"]),
    raises(("df.i8 + 300", {"falls_back": None}), ("df.i64 ** df.i64", {"falls_back": None})),
    falls_back("df.b ** 2"),
    falls_back(raises("np.add(df.k, df[['k']])")),
    backends=("numpy", "masked"),
)

test_arrow_integers_raise = cases(
    *(
        "df.big + 1",
        "df.big * 2",
        "-df.big",
        "df.big.abs()",
        "df.i8 * df.i8",
        "df.big ** 2",
        "df.i64 // df.k",
    ),
    *("df.big * 1.5", "df.big < df.f64", "df.ubig + df.i8", "df.wild.round(2)", "df.k % 2"),
    backends=("arrow",),
    raises=True,
)

test_times = cases(
    "df.ts - df.ts.where(df.k > 1), df.ts - pd.Timestamp('1995-03-15'), pd.Timestamp('1995-03-15') - df.ts",
    "df.ts + df.td, df.td + df.tz, df.ns - df.ts, df.td - df.td, df.td / pd.Timedelta(hours=1)",
    each(
        "df.ts + {0}, df.tz - {0}", ["pd.Timedelta(1)", "datetime.timedelta(365)", "np.timedelta64(3, 'D')"]
    ),
    "df.date + datetime.timedelta(3), df.date - pd.Timedelta(days=400)",
    raises("df.ns + pd.Timedelta(days=100_000)", "df.tz - df.ts"),
)
test_arrow_dates = cases("df.date - df.date, df.date + datetime.timedelta(1)", backends=("arrow",))

test_decimals = cases(
    "df.dec + df.dec, 1 - df.dec, df.dec * df.dec, df.dec * 3, df.dec * Decimal('0.125')",
    "df.dec.astype(float)",
    backends=("numpy", "arrow"),
)
test_decimal_objects = cases(
    "x = df.dec[df.dec > 0]; x * x * x * x * x",
    falls_back("df.dec * -1", "df.dec / 3", "x = df.dec; x * x * x * x * x * x * x"),
)

test_comparisons = cases(
    *(
        [COMPARISONS.format(f"df.{column}", other) for other in others]
        for column, others in {
            "i8": ["3", "300", "2.5", "np.nan", "df.u32", "df.f32"],
            "u64": ["-1", "np.int8(3)"],
            "big": ["2**53", "2.0**53"],
            "f32": ["0.5", "0.1", "np.float64(1.5)", "3", "df.kn"],
            "wild": ["0", "np.inf"],
            "b": ["True", "~df.b"],
            "s": ["'apple'", "df.ks"],
            "raw": ["b'a'"],
            "ts": [
                "datetime.datetime(1995, 3, 15)",
                "pd.Timestamp('1995-03-15 00:00:00.000000001')",
                "df.ns",
            ],
            "tz": ["pd.Timestamp('1995-03-15', tz='Asia/Tokyo')"],
            "td": ["pd.Timedelta(days=3)"],
            "date": ["datetime.date(1995, 3, 15)", "df.date"],
            "dec": ["Decimal('1.5')", "Decimal('1.505')", "0", "0.1", "12.34", "df.dec * 2"],
        }.items()
    ),
    "df.s == 1, df.k != 'a', df.s == None, df.f64 != pd.NA",
    "df.k.eq(1), df.f64.lt(df.kn), df.s.ne('a')",
    each("df.f64.between(0.5, df.kn, {!r})", ["both", "left", "right", "neither"]),
    raises("df.s < 1", "df.k.between(1, 2, 'sideways')"),
    backends=BACKENDS,
)
test_numpy_comparisons = cases(
    [
        COMPARISONS.format("df.ts", other)
        for other in ("'1995-03-15'", "np.datetime64('1995-03-15')", "pd.NaT")
    ],
    COMPARISONS.format("df.tz", "'1995-03-15 01:00'"),
    COMPARISONS.format("df.big", "df.ubig"),
    COMPARISONS.format("df.ns", "datetime.datetime(9999, 1, 1)"),
    COMPARISONS.format("odd.ordered", "'M'"),
    "odd.cat == 'M', odd.cat != 'M', odd.cat != 'nope', odd.cat == odd.cat, odd.obj < 'b'",
    raises("odd.cat < 'M'", "odd.ordered < 'nope'", "df.tz < df.ts", "df.ts < datetime.date(2000, 1, 1)"),
)
test_dates_are_not_timestamps = cases(
    "df.date < pd.Timestamp('2000')", "df.date < '2000'", backends=BACKENDS, raises=True, falls_back=None
)

test_logic = cases(
    "a, b = df.b, df.f64 > 1; a & b, a | b, a ^ b, ~b, b & True, False | b, b ^ True",
    "df.i64 & 6, df.i8 | df.i32, df.u8 ^ df.u8, ~df.i8",
    "a = df.b; a &= df.f64 > 1; a |= df.k == 0; a",
    backends=BACKENDS,
)

PAIRS = [(left, right) for left in "nma" for right in "nma" if left != right]
test_between_backends = cases(
    [
        f"a, b = mixed.{left}_{first}, mixed.{right}_{second}; {template}"
        for left, right in PAIRS
        for first, second, template in (
            ("i8", "f64", "a + b, a * b, a / b, a < b, a != b"),
            ("f64", "i32", "a - b, a >= b"),
            ("s", "ks", "a == b, a < b"),
        )
    ],
    [
        f"a, b = mixed.{left}_b, mixed.{right}_f64 > 1; a & b, a | b"
        for left, right in PAIRS
        if left + right != "ma"
    ],
    **ACROSS,
)
test_anything_between_backends = cases(
    [
        f"mixed.{left}_{first} {op} mixed.{right}_{second}"
        for left, right in PAIRS
        for first, second in (("u64", "i8"), ("big", "wild"), ("b", "f32"), ("dec", "i8"))
        for op in ("-", "//", "**", "<=")
    ],
    raises=None,
    falls_back=None,
    **ACROSS,
)

test_ufuncs = cases(
    each(
        "np.{0}(df.i64), np.{0}(df.f32), np.{0}(df.wild)",
        ["log", "log1p", "sqrt", "exp", "tanh", "rint", "fabs", "radians"],
    ),
    each("np.{}(df.wild)", ["floor", "ceil", "sign", "square", "abs", "negative"]),
    "np.log(df.f64 + df.kn), np.add(1, df.k), np.less(2, df.f64), np.sqrt(df[['k', 'f64']])",
    backends=BACKENDS,
)
test_ufuncs_that_arrow_leaves_to_pandas = cases(
    each("np.{0}(df.wild), np.{0}(df.i8)", ["isnan", "isfinite", "isinf", "sign", "floor", "square"]),
    each("np.{0}(df.wild, df.f64), np.{0}(2, df.i64)", ["maximum", "minimum", "hypot", "arctan2"]),
    "np.logical_not(df.b)",
    falls_back("np.modf(df.f64)", "np.log(df.i8)", "np.add.accumulate(df.k)"),
    backends=("numpy", "masked"),
)
test_ufuncs_of_numpy_alone = cases("np.fmin(df.wild, df.f64), np.logical_and(df.b, df.k > 1)")

test_arrow_decimals_beside_floats = cases(
    "df.dec * (1.0 - df.dec), df.dec / 7.0, df.f64 + df.dec, df.dec.astype('double[pyarrow]')",
    "df.dec < df.f64, df.dec * 1.0 == df.dec, df.dec * df.dec * df.dec * 0.2",
    falls_back("df.dec * 10**14 * 0.5"),
    backends=("arrow",),
)
test_extremes_of_arrow_floats = cases(
    "np.maximum(df.f64, 0), np.minimum(df.f64, df.kn), np.arctan2(df.f64, df.kn)", backends=("arrow",)
)
test_date_objects_and_numpy_days = cases(COMPARISONS.format("df.date", "np.datetime64('1995-03-15')"))
test_rounding_passes_over_what_is_not_a_number = cases(
    "df[['f64', 'b', 's', 'raw', 'date']].round(1)",
    ("df[['f64', 'ts', 'td', 'dec']].round(1)", {"falls_back": None}),
    backends=BACKENDS,
)
test_decimals_with_nothing_to_round = cases("df.dec.round(2), df[['dec']].round(3)", backends=("arrow",))
test_series_with_different_labels = cases(
    "a = small.groupby('k').f64.sum(); b = other.groupby('k').v.sum(); a / b, b - a, b.add(a, fill_value=0)",
    "a = small.groupby('ks').k.max(); b = small[small.k > 1].groupby('ks').k.max(); a * b, b.rsub(a)",
    "a = small.groupby('ks').k.max(); a + a.sort_values(ascending=False)",
    "indexed.k + indexed.k.sort_values()",
    falls_back("a = small.groupby('ks').k.max(); a += a[a > 2]; a"),
    raises(falls_back("small.groupby('k').k.max() < other.groupby('k').v.sum()")),
    backends=BACKENDS,
)
