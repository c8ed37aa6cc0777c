"""Random tables, as source text."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from differential.samples import on_backend

_WORDS = ["a", "b", "", "ab", "B", " a ", "é", "ß", "日本", "🙂", "a\0b", "x\n", "12", "twelve bytes",
          "thirteen byte", "thirteen bytf", "é" * 40]  # fmt: skip
_STAMPS = ["2020-01-01", "2020-02-29 12:30:00", "1969-12-31 23:59:59", "2021-03-28 01:30:00", "1995-03-15",
           "2020-12-31 23:00:00", "1700-01-01", "2200-06-30"]  # fmt: skip
# Around the changes of the clocks in Berlin and New York. With a zone, these are in UTC.
_CHANGES = ["2021-03-27 23:10:00", "2021-03-28 00:59:59", "2021-03-28 01:00:00", "2021-03-28 02:30:00",
            "2021-03-29", "2021-03-14 06:45:00", "2021-03-14 07:15:00", "2021-03-31 22:00:00"]  # fmt: skip
_CHANGES_BACK = ["2021-10-30 12:00:00", "2021-10-31 00:30:00", "2021-10-31 01:30:00", "2021-10-31 02:30:00",
                 "2021-11-01", "2021-11-07 05:30:00", "2021-11-07 06:30:00"]  # fmt: skip
_FLOATS = [0.0, 1.0, 2.0, -1.0, 0.5, 2.5, -3.25, 100.0]
_WILD_FLOATS = [-0.0, 0.0, 0.1, 1 / 3, 1e30, -1e30, 2.0**53, 1e-30, float("inf"), float("-inf")]


def _integers(dtype, extreme):
    limits = np.iinfo(dtype)
    extremes = [limits.min, limits.max, limits.max - 1, limits.max // 2 + 1, min(2**53 + 1, limits.max)]
    return (
        [0, 1, *extremes] if extreme else [value for value in (0, 1, 2, 3, -1, 7, -20) if value >= limits.min]
    )


def _kind_of_column(choose, backend, nullable):
    """A dtype as `column` takes it, and values for it."""
    family = choose.pick(*("int64", "float", "str", "time") * 2, "int", "bool", "date", "category", "rare")
    if family in ("int64", "int"):
        sizes = [f"{sign}int{bits}" for sign in ("", "u") for bits in (32, 8, 16, 64)]
        dtype = "int64" if family == "int64" else choose.among(sizes)
        return dtype, _integers(dtype, choose.one_in(5))
    if family == "float":
        return choose.pick("float64", "float64", "float32"), _WILD_FLOATS if choose.one_in(4) else _FLOATS
    if family == "time":
        units = ("us", "ns", "ms", "s", "us, UTC", "us, Europe/Berlin", "ns, America/New_York")
        unit, stamps = choose.among(units), choose.pick(_STAMPS, _CHANGES, _CHANGES_BACK)
        if stamps is _STAMPS and (unit.startswith("ns") or ("/" in unit and nullable == "arrow")):
            stamps = [*_STAMPS[:-2], "1850-01-01", "2036-06-30"]
        return f"datetime64[{unit}]", stamps
    if family == "rare":
        family = choose.pick("decimal", "timedelta64[us]", "object")
    if family == "category" and backend == "arrow":
        family = "str"  # Arrow's reader would give a dictionary, which is no categorical
    return family, {
        "bool": [False, True],
        "date": [stamp[:10] for stamp in _STAMPS],
        "decimal": ["0.00", "1.00", "-2.50", "0.05", "99999.99"],
        "timedelta64[us]": [0, 1, -1, 86_400_000_000, -90_000_000],
    }.get(family, _WORDS)


def column(dtype, backend, values):
    """A Series from plain values, where None is missing."""
    missing = np.array([value is None for value in values], bool)
    if dtype == "bool" or "int" in dtype:
        return on_backend(pd.Series([value or 0 for value in values], dtype=dtype), backend, missing)
    if dtype in ("date", "decimal"):
        parse = Decimal if dtype == "decimal" else datetime.date.fromisoformat
        series = pd.Series([value and parse(value) for value in values], dtype=object)
    elif "," in dtype:
        zoned = pd.api.types.pandas_dtype(dtype)
        series = pd.Series(values, dtype=f"datetime64[{zoned.unit}, UTC]").astype(zoned)
    else:
        series = pd.Series(values, dtype=dtype)
    if dtype == "decimal" and backend == "arrow":
        return series.astype(pd.ArrowDtype(pa.decimal128(9, 2)))
    if dtype == "date" and backend == "arrow":
        return series.astype(pd.ArrowDtype(pa.date32()))
    if series.dtype.kind in "Mm" and backend == "arrow":  # Arrow would subtract the NaT under a null
        return pd.Series(series.tolist(), dtype=on_backend(series, backend).dtype)
    has_no_arrow_type = dtype in ("category", "object")
    return series if has_no_arrow_type else on_backend(series, backend)


def _column_source(choose, dtype, pool, backend, rows):
    pool = choose.some(pool, 4) if choose.one_in(3) else list(pool)
    if (backend != "numpy" or not (dtype == "bool" or "int" in dtype)) and choose.one_in(2):
        pool += [None] * (1 + len(pool) // 5)
    values = [choose.among(pool) for _ in range(rows)]
    if choose.one_in(8):
        values.sort(key=lambda value: (value is None, value))
    return f"column({dtype!r}, {backend!r}, {values!r})"


def _index_source(choose, rows):
    if not choose.one_in(5):
        return ""
    name = choose.pick(None, "id")
    labels = [choose.number(0, 2 * rows) for _ in range(rows)]
    index = choose.pick(
        f"pd.Index({labels}, 'int64', name={name!r})",
        f"pd.RangeIndex(5, {5 + 2 * rows}, 2, name={name!r})",
        f"pd.Index({list(map(str, labels))}, 'str', name={name!r})",
    )
    return f".set_axis({index})"


def long_column(dtype, backend, rows, distinct, step, order, nulls, seed):
    """A Series of `distinct` values that lie `step` apart, of which the share `nulls` is missing."""
    random = np.random.default_rng(seed)
    numbers = np.arange(rows) % distinct if order == "cyclic" else random.integers(distinct, size=rows)
    if order == "skewed":
        numbers[random.random(rows) < 0.3] = 1
    numbers = (np.sort(numbers) if order == "sorted" else numbers) * step
    if dtype == "str":
        series = ("a prefix that they share " if step > 1 else "") + pd.Series(numbers).astype("str")
    elif dtype == "date":
        series = pd.Series((numbers % 5000).astype("datetime64[D]"), dtype=object)
    elif dtype == "bool":
        series = pd.Series(numbers % 2 == 0)
    else:
        series = pd.Series((numbers / 4 if dtype == "float64" else numbers - 3).astype(dtype))
    missing = random.random(rows) < nulls
    if backend == "numpy" and series.dtype.kind not in "biu":
        return series.mask(missing, None if dtype == "date" else np.nan)
    return on_backend(series, backend, missing)


def _long_kind(choose):
    dtype = choose.pick(
        "int64", "int64", "str", "float64", "int32", "date", "datetime64[us]", "bool", "uint8"
    )
    return dtype, choose.pick(1, 1, 3, 1_000_003)


def _long_source(choose, dtype, step, backend, rows):
    distinct = choose.pick(rows, 3, 40, 1000, rows // 4 + 1, 2 * rows)
    order, nulls = choose.pick("random", "sorted", "cyclic", "skewed"), choose.pick(0, 0, 0.001, 0.3)
    return f"long_column{dtype, backend, rows, distinct, step, order, nulls, choose.number(0, 999)}"


def table_sources(choose, backend, nullable, is_long):
    """A few tables by name. A label has one dtype in all of them, so that they can be joined.

    Long tables pass the sizes at which the engine partitions, and changes its kinds of hash table.
    """
    kinds = {"k": ("int64", 1 if is_long else [0, 1, 2, 3, 4])}
    kinds |= {
        label: _long_kind(choose) if is_long else _kind_of_column(choose, backend, nullable)
        for label in "abcdef"
    }
    backends = {label: choose.pick("numpy", nullable) if backend == "mixed" else backend for label in kinds}
    if backend == "mixed" and nullable == "arrow":  # whose strings Parquet would bring back as `string`
        backends |= {label: "numpy" for label, (dtype, _) in kinds.items() if dtype == "str"}
    source = _long_source if is_long else _column_source
    sources = {}
    for number in range(choose.number(1, 3)):
        rows = choose.among((5000, 70, 20_000, 90_000) if is_long else (4, 7, 10, 13, 17, 24, 9, 2, 1, 0))
        columns = "".join(
            f"    {label!r}: {source(choose, *kinds[label], backends[label], rows)},\n"
            for label in [
                "k",
                *choose.random.sample("abcdef", choose.number(1, 3) if is_long else choose.number(2, 5)),
            ]
        )
        index = "" if is_long else _index_source(choose, rows)
        sources[f"t{number}"] = f"pd.DataFrame({{\n{columns}}}){index}"
    return sources
