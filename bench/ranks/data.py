"""The inputs of the cases that are not TPC-H."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

_GROUP_ROWS = 500_000
_HOT_SHARE = 0.3


def _made(path: Path, rows: int, group: Callable[[np.ndarray], pa.Table]) -> str:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        groups: Iterator[pa.Table] = (
            group(np.arange(first, min(rows, first + _GROUP_ROWS))) for first in range(0, rows, _GROUP_ROWS)
        )
        first = next(groups)
        with pq.ParquetWriter(path.with_suffix(".partial"), first.schema, use_dictionary=False) as writer:
            writer.write_table(first)
            for table in groups:
                writer.write_table(table)
        path.with_suffix(".partial").replace(path)
    return str(path)


def _text(codes: np.ndarray) -> pa.Array:
    rows, width = codes.shape
    offsets = np.arange(rows + 1, dtype=np.int32) * width
    return pa.StringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(np.ascontiguousarray(codes)))


def records(folder: Path, rows: int) -> str:
    """100 bytes each, as in TeraSort: a random key of 10, the row's number, and runs of letters."""
    random = np.random.default_rng(1)

    def group(numbers: np.ndarray) -> pa.Table:
        keys = random.integers(32, 127, (len(numbers), 10), dtype=np.uint8)
        filler = random.integers(65, 91, (len(numbers), 21), dtype=np.uint8).repeat(4, axis=1)[:, :82]
        return pa.table({"key": _text(keys), "number": numbers, "filler": _text(filler)})

    return _made(folder / f"records-{rows}.parquet", rows, group)


def assert_sorted(source: str, result: Path) -> None:
    """`result` is a file, or a folder of them that each hold a range."""
    parts = filter(len, map(pq.read_table, result.glob("*.parquet") if result.is_dir() else [result]))
    rows = pa.concat_tables(sorted(parts, key=lambda part: part["key"][0].as_py()))
    original = pq.read_table(source)
    assert len(rows) == len(original) == pc.count_distinct(rows["number"]).as_py(), "rows are missing"
    assert pc.all(pc.less_equal(rows["key"][:-1], rows["key"][1:])).as_py(), "the keys are out of order"
    for name in ("key", "filler"):
        wanted = original[name].cast(pa.large_string()).combine_chunks().take(rows["number"])
        assert pc.all(pc.equal(wanted, rows[name].cast(pa.large_string()))).as_py(), f"a {name} has changed"


def _scattered(numbers: np.ndarray) -> np.ndarray:
    """Different numbers give different keys, all over the range of int64."""
    return (numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)).view(np.int64)


def facts(folder: Path, rows: int, is_skewed: bool) -> str:
    """Each refers to one of half as many `items`; if `is_skewed`, three in ten to the same."""
    random = np.random.default_rng(2)

    def group(numbers: np.ndarray) -> pa.Table:
        items = random.integers(0, rows // 2, len(numbers))
        items[random.random(len(numbers)) < _HOT_SHARE * is_skewed] = 7
        return pa.table({"item": _scattered(items), "amount": random.integers(0, 1000, len(numbers))})

    return _made(folder / f"{'skewed' if is_skewed else 'even'}-{rows}.parquet", rows, group)


def items(folder: Path, rows: int) -> str:
    def group(numbers: np.ndarray) -> pa.Table:
        return pa.table({"item": _scattered(numbers), "kind": numbers % 10})

    return _made(folder / f"items-{rows}.parquet", rows // 2, group)
