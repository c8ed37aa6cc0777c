"""The five join questions of db-benchmark, on data of the shape that it defines.

`x` has three integer keys, with a millionth, a thousandth and as many values as it has rows, and each again
as text. `small`, `medium` and `big` have a row for each value of one key. A tenth of the values on each
side have no match.
"""

import numpy as np
import pyarrow as pa

from bench.frames.case import Case, Suite
from bench.frames.columns import amounts, coded, generator, labels

_KEY_COUNTS = {"small": 1, "medium": 2, "big": 3, "x": 3}
_NULL_SHARE = 0.05


def _table(name: str, variant: str, rows: int) -> pa.Table:
    shape, _, keys = variant.partition("-")
    random = generator(name)
    sizes = [max(rows // 10**6, 10), max(rows // 1000, 10), rows][: _KEY_COUNTS[name]]
    length = rows if name == "x" else sizes[-1]
    numbers, known = [], []
    for size in sizes:
        values = generator("key", size).permutation(size + size // 10).astype(np.int32)
        own = values[:size] if name == "x" else values[size // 10 :]
        # Every value occurs at least once.
        numbers.append(random.permutation(np.concatenate([own, random.choice(own, length - size)])))
        known.append(len(values))
    if shape == "sorted":
        order = np.lexsort(numbers[::-1]) if name == "x" else np.argsort(numbers[-1])
        numbers = [column[order] for column in numbers]

    def nulls(count: int) -> np.ndarray | None:
        return random.random(count) < _NULL_SHARE if shape == "nulls" and name == "x" else None

    integers, texts = {}, {}
    for place, (column, count) in enumerate(zip(numbers, known, strict=True)):
        lost = nulls(count)
        missing = None if lost is None else lost[column]
        integers[f"id{place + 1}"] = pa.array(column + 1, mask=missing)
        texts[f"id{place + 4}"] = coded(
            labels(np.arange(1, count + 1)), column, keys == "categories", missing
        )
    value = pa.array(amounts(random, length), mask=nulls(length))
    return pa.table({**integers, **texts, "v1" if name == "x" else "v2": value})


def _join(name: str, other: str, key: str, how: str = "inner") -> Case:
    count = _KEY_COUNTS[other]
    repeated = [f"id{first + place}" for first in (1, 4) for place in range(count)]
    theirs = "".join(f"{other}.{column} AS {column}_right, " for column in repeated if column != key)
    return Case(
        name,
        f"x.merge({other}, on={key!r}, how={how!r}, suffixes=('', '_right'))",
        f"x.join({other}, on={key!r}, how={how!r})",
        f"SELECT x.*, {theirs}v2 FROM x {how.upper()} JOIN {other} USING ({key})",
    )


_CASES = (
    _join("q1", "small", "id1"),
    _join("q2", "medium", "id2"),
    _join("q3", "medium", "id2", "left"),
    _join("q4", "medium", "id5"),
    _join("q5", "big", "id3"),
)

_VARIANTS = [
    f"{shape}-{keys}" for shape in ("plain", "nulls", "sorted") for keys in ("strings", "categories")
]
SUITE = Suite(_CASES, _VARIANTS, _table, list(_KEY_COUNTS), target=1.2)
