"""Data that defeats the easy paths: skewed keys, sparse keys, string keys, long strings and many columns."""

import numpy as np
import pyarrow as pa

from bench.frames.case import Case, Suite
from bench.frames.columns import amounts, coded, generator, labels

_WIDE_COLUMNS = 1000
_PATH = "https://shop.example/catalogue/outdoor/clothing/jackets/waterproof/" * 3


def _distinct_keys(kind: str, rows: int) -> pa.Array:
    """A tenth as many as rows."""
    count = max(rows // 10, 10)
    numbers = generator(kind).permutation(count)
    if kind == "skewed":
        return pa.array(numbers)
    # Multiplying by an odd number permutes the 64-bit integers.
    scattered = (numbers.astype(np.uint64) * np.uint64(0xD1342543DE82EF95)).view(np.int64)
    return pa.array(scattered) if kind == "sparse" else labels(scattered, prefix="user")


def _table(name: str, variant: str, rows: int) -> pa.Table:
    random = generator(name)
    if name == "wide":
        length = max(rows // 100, 10)
        values = {f"c{place}": random.random(length) for place in range(_WIDE_COLUMNS - 1)}
        return pa.table({"key": random.integers(0, 100, length), **values})
    if name == "long":
        length = max(rows // 10, 10)
        entries = labels(np.arange(length // 10), prefix=_PATH)
        picks = random.integers(0, len(entries), length)
        return pa.table({"key": coded(entries, picks, False), "v": amounts(random, length)})
    kind, _, is_dimension = name.partition("_")
    keys = _distinct_keys(kind, rows)
    if is_dimension:
        return pa.table({"key": keys, "w": amounts(random, len(keys))})
    if kind == "skewed":
        # One key holds half the rows, and the rest fall off by Zipf's law.
        picks = np.where(random.random(rows) < 0.5, 0, random.zipf(1.1, rows) % len(keys))
    else:
        picks = random.integers(0, len(keys), rows)
    return pa.table({"key": coded(keys, picks, False), "v": amounts(random, rows)})


def _grouped(table: str, pandas: str = "sum", polars: str = "sum()", sql: str = "sum(v)") -> Case:
    return Case(
        f"{table}-{pandas}",
        f"{table}.groupby('key', as_index=False, sort=False)['v'].{pandas}()",
        f"{table}.group_by('key').agg(col('v').{polars})",
        f"SELECT key, {sql} AS v FROM {table} GROUP BY key",
    )


def _joined(table: str) -> Case:
    return Case(
        f"{table}-join",
        f"{table}.merge({table}_keys, on='key')",
        f"{table}.join({table}_keys, on='key')",
        f"SELECT * FROM {table} JOIN {table}_keys USING (key)",
    )


def _sorted(table: str) -> Case:
    return Case(
        f"{table}-sort",
        f"{table}.sort_values('key', kind='stable')",
        f"{table}.sort('key')",
        f"SELECT * FROM {table} ORDER BY key",
    )


_KINDS = ("skewed", "sparse", "text")
_CASES = (
    *(case for kind in _KINDS for case in (_grouped(kind), _joined(kind))),
    _grouped("skewed", "median", "median()", "median(v)"),
    _grouped("sparse", "nunique", "n_unique()", "count(DISTINCT v)"),
    _sorted("skewed"),
    _grouped("long"),
    _sorted("long"),
    Case(
        "long-filter",
        "long[long['key'].str.contains('proof/77', regex=False)]",
        "long.filter(col('key').str.contains('proof/77', literal=True))",
        "SELECT * FROM long WHERE contains(key, 'proof/77')",
    ),
    Case(
        "wide-sum",
        "wide.groupby('key', as_index=False, sort=False).sum()",
        "wide.group_by('key').sum()",
        "SELECT key, sum(COLUMNS('^c')) FROM wide GROUP BY key",
    ),
    Case(
        "wide-filter",
        "wide[wide['c0'] < 0.5]",
        "wide.filter(col('c0') < 0.5)",
        "SELECT * FROM wide WHERE c0 < 0.5",
    ),
    _sorted("wide"),
)

SUITE = Suite(_CASES, [""], _table, [*_KINDS, *(f"{kind}_keys" for kind in _KINDS), "long", "wide"], None)
