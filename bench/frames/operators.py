"""Single operators. Every engine starts from pandas objects and ends with one, in pandas' order of rows."""

import pyarrow as pa

from bench.frames.case import Case, Suite
from bench.frames.columns import amounts, coded, generator, labels

_WORDS = ("amber", "Birch", "cedar", "DUNE", "émeraude", "fjord", "granite", "heath-7")


def _table(name: str, variant: str, rows: int) -> pa.Table:
    random = generator(name)
    if name == "numbers":
        return pa.table(
            {
                "k": random.integers(0, 1000, rows),
                "j": random.integers(0, max(rows // 10, 1), rows),
                "a": amounts(random, rows),
                "b": amounts(random, rows),
            }
        )
    if name == "names":
        count = max(rows // 10, 1)
        entries = labels(random.integers(0, 10**12, count), prefix="customer ")
        return pa.table(
            {"name": coded(entries, random.integers(0, count, rows), False), "a": amounts(random, rows)}
        )
    if name == "notes":
        phrases = [f"{' '.join(random.choice(_WORDS, 3))} {number}" for number in range(50_000)]
        entries = pa.array(phrases, pa.large_string())
        return pa.table({"note": coded(entries, random.integers(0, len(phrases), rows), False)})
    key, size = ("k", 1000) if name == "small" else ("j", max(rows // 10, 1))
    return pa.table({key: random.permutation(size), "weight": amounts(random, size)})


# SQL has no order of rows to keep, so DuckDB is spared that work in the joins and windows.
_CASES = (
    Case(
        "join-small",
        "numbers.merge(small, on='k')",
        "numbers.join(small, on='k', maintain_order='left')",
        "SELECT * FROM numbers JOIN small USING (k)",
    ),
    Case(
        "join-large",
        "numbers.merge(large, on='j')",
        "numbers.join(large, on='j', maintain_order='left')",
        "SELECT * FROM numbers JOIN large USING (j)",
    ),
    Case(
        "sort-keys",
        "numbers.sort_values(['k', 'a'], ascending=[True, False])",
        "numbers.sort('k', 'a', descending=[False, True])",
        "SELECT * FROM numbers ORDER BY k, a DESC",
    ),
    Case(
        "sort-strings",
        "names.sort_values('name', kind='stable')",
        "names.sort('name')",
        "SELECT * FROM names ORDER BY name",
    ),
    Case(
        "drop-duplicates",
        "numbers[['k', 'j']].drop_duplicates()",
        "numbers.select('k', 'j').unique(maintain_order=True)",
        "SELECT DISTINCT k, j FROM numbers",
    ),
    Case(
        "drop-duplicate-strings",
        "names[['name']].drop_duplicates()",
        "names.select('name').unique(maintain_order=True)",
        "SELECT DISTINCT name FROM names",
    ),
    Case(
        "transform",
        "(numbers['a'] - numbers.groupby('k')['a'].transform('mean')).rename('a')",
        "numbers.select(col('a') - col('a').mean().over('k'))",
        "SELECT a - avg(a) OVER (PARTITION BY k) AS a FROM numbers",
    ),
    Case(
        "rolling",
        "numbers['a'].rolling(100, min_periods=1).mean()",
        "numbers.select(col('a').rolling_mean(100, min_samples=1))",
        "SELECT avg(a) OVER (ROWS 99 PRECEDING) AS a FROM numbers",
    ),
    Case(
        "contains",
        "notes['note'].str.contains('cedar.*7$')",
        "notes.select(col('note').str.contains('cedar.*7$'))",
        "SELECT regexp_matches(note, 'cedar.*7$') AS note FROM notes",
    ),
    Case(
        "edit-strings",
        "notes['note'].str.lower().str.replace('birch', 'oak').str.slice(0, 16)",
        "notes.select(col('note').str.to_lowercase()"
        ".str.replace_all('birch', 'oak', literal=True).str.head(16))",
        "SELECT replace(lower(note), 'birch', 'oak')[:16] AS note FROM notes",
    ),
    Case(
        "arithmetic",
        "(np.sqrt(numbers['a'] ** 2 + numbers['b'] ** 2) * (1 - numbers['k'] / 2000)).rename('a')",
        "numbers.select((col('a') ** 2 + col('b') ** 2).sqrt() * (1 - col('k') / 2000))",
        "SELECT sqrt(a * a + b * b) * (1 - k / 2000) AS a FROM numbers",
    ),
)

SUITE = Suite(_CASES, [""], _table, ["numbers", "names", "notes", "small", "large"], 1.2, through_pandas=True)
