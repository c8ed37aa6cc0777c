"""The ten group-by questions of db-benchmark, on data of the shape that it defines."""

import numpy as np
import pyarrow as pa

from bench.frames.case import Case, Suite
from bench.frames.columns import amounts, coded, generator, labels

# How many values a small key has; a large key has the rows over this.
_SMALL_KEY = {"plain": 100, "few": 10, "many": 2, "nulls": 100, "sorted": 100}
_NULL_SHARE = 0.05


def _table(name: str, variant: str, rows: int) -> pa.Table:
    shape, _, keys = variant.partition("-")
    random = generator(name, shape)
    small = _SMALL_KEY[shape]
    sizes = 2 * [small, small, max(rows // small, 1)]
    codes = [random.integers(0, size, rows, dtype=np.int32) for size in sizes]
    if shape == "sorted":
        order = np.lexsort(codes[::-1])
        codes = [column[order] for column in codes]

    def nulls(count: int) -> np.ndarray | None:
        return random.random(count) < _NULL_SHARE if shape == "nulls" else None

    columns = {}
    for place, (size, column) in enumerate(zip(sizes, codes, strict=True)):
        # In a key, it is some of the values that are missing, and not some of the rows.
        lost = nulls(size)
        missing = None if lost is None else lost[column]
        if place < 3:
            entries = labels(np.arange(1, size + 1), digits=10 if place == 2 else 3)
            columns[f"id{place + 1}"] = coded(entries, column, keys == "categories", missing)
        else:
            columns[f"id{place + 1}"] = pa.array(column + 1, mask=missing)
    columns["v1"] = pa.array(random.integers(1, 6, rows, dtype=np.int32), mask=nulls(rows))
    columns["v2"] = pa.array(random.integers(1, 16, rows, dtype=np.int32), mask=nulls(rows))
    columns["v3"] = pa.array(amounts(random, rows), mask=nulls(rows))
    return pa.table(columns)


_OPTIONS = "as_index=False, sort=False, observed=True, dropna=False"
_SQL_NAMES = {"mean": "avg", "std": "stddev", "len": "count"}


def _aggregate(name: str, keys: str, *measures: tuple[str, str]) -> Case:
    """Each measure is a column and a function, as Polars calls it."""
    named = ", ".join(f"{c}_{f}=({c!r}, {'size' if f == 'len' else f!r})" for c, f in measures)
    expressions = ", ".join(f"{c}_{f}=col({c!r}).{f}()" for c, f in measures)
    calls = ", ".join(f"{_SQL_NAMES.get(f, f)}({'*' if f == 'len' else c}) AS {c}_{f}" for c, f in measures)
    return Case(
        name,
        f"x.groupby({keys.split(', ')}, {_OPTIONS}).agg({named})",
        f"x.group_by({keys.split(', ')}).agg({expressions})",
        f"SELECT {keys}, {calls} FROM x GROUP BY {keys}",
    )


_CASES = (
    _aggregate("q1", "id1", ("v1", "sum")),
    _aggregate("q2", "id1, id2", ("v1", "sum")),
    _aggregate("q3", "id3", ("v1", "sum"), ("v3", "mean")),
    _aggregate("q4", "id4", ("v1", "mean"), ("v2", "mean"), ("v3", "mean")),
    _aggregate("q5", "id6", ("v1", "sum"), ("v2", "sum"), ("v3", "sum")),
    _aggregate("q6", "id4, id5", ("v3", "median"), ("v3", "std")),
    Case(
        "q7",
        f"x.groupby('id3', {_OPTIONS}).agg({{'v1': 'max', 'v2': 'min'}})"
        ".assign(spread=lambda g: g['v1'] - g['v2'])[['id3', 'spread']]",
        "x.group_by('id3').agg(spread=col('v1').max() - col('v2').min())",
        "SELECT id3, max(v1) - min(v2) AS spread FROM x GROUP BY id3",
    ),
    Case(
        "q8",
        "x[x['v3'].notna()][['id6', 'v3']].sort_values('v3', ascending=False, kind='stable')"
        f".groupby('id6', {_OPTIONS}).head(2)",
        "x.drop_nulls('v3').group_by('id6').agg(col('v3').top_k(2)).explode('v3')",
        "SELECT id6, unnest(max(v3, 2)) AS v3 FROM x WHERE v3 IS NOT NULL GROUP BY id6",
    ),
    Case(
        "q9",
        f"x[['id2', 'id4', 'v1', 'v2']].groupby(['id2', 'id4'], {_OPTIONS})"
        ".apply(lambda g: pd.Series({'r2': g['v1'].corr(g['v2']) ** 2}))",
        "x.group_by('id2', 'id4').agg(r2=pl.corr('v1', 'v2') ** 2)",
        "SELECT id2, id4, pow(corr(v1, v2), 2) AS r2 FROM x GROUP BY id2, id4",
    ),
    _aggregate("q10", "id1, id2, id3, id4, id5, id6", ("v3", "sum"), ("v1", "len")),
)

_VARIANTS = [f"{shape}-{keys}" for shape in _SMALL_KEY for keys in ("strings", "categories")]
SUITE = Suite(_CASES, _VARIANTS, _table, ["x"], target=1.5)
