"""Jobs that read all of TPC-H's lineitem and write Parquet, and checks of what they wrote.

The checks go through the files a batch at a time with pyarrow. lineitem is in the order of its key.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

KEY = ["l_orderkey", "l_linenumber"]
_SUMMED = ["l_partkey", "l_extendedprice", "l_comment"]
_LINES_PER_ORDER = 8


def _with_repeats(lines: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([lines, lines[lines["l_linenumber"] == 7]], ignore_index=True)


@dataclass(frozen=True)
class Case:
    """Its result has each line once, in the order of `first_key` and then of KEY."""

    run: Callable[[pd.DataFrame], pd.DataFrame]
    first_key: str | None = None
    suffixes: tuple[str, ...] = ("",)


CASES = {
    "sort": Case(lambda lines: lines.sort_values("l_partkey", ignore_index=True), "l_partkey"),
    "dedup": Case(lambda lines: _with_repeats(lines).drop_duplicates(ignore_index=True)),
    "selfjoin": Case(lambda lines: lines.merge(lines, on=KEY), suffixes=("_x", "_y")),
}


def _batches(path: str, suffix: str) -> Iterator[dict[str, NDArray[Any]]]:
    names = {name + suffix: name for name in _SUMMED}
    for batch in pq.ParquetFile(path).iter_batches(1 << 18, columns=[*KEY, *names], use_threads=False):
        columns = {names.get(name, name): batch[name] for name in batch.schema.names}
        columns["l_comment"] = pc.binary_length(columns["l_comment"])
        yield {name: column.to_numpy() for name, column in columns.items()}


def _identities(batch: dict[str, NDArray[Any]]) -> NDArray[np.int64]:
    return np.asarray(batch["l_orderkey"].astype(np.int64) * _LINES_PER_ORDER + batch["l_linenumber"])


def _checksum(batch: dict[str, NDArray[Any]]) -> int:
    """It changes if a value moves to another line, but not with the lines' order."""
    values = batch["l_partkey"] + batch["l_extendedprice"].view(np.int64) + (batch["l_comment"] << 20)
    return int((values * _identities(batch)).sum())


@functools.cache
def _totals_of_input(path: str) -> tuple[int, int]:
    return pq.read_metadata(path).num_rows, sum(map(_checksum, _batches(path, ""))) % 2**64


def check(case: Case, source: str, written: str) -> None:
    for suffix in case.suffixes:
        total, last = 0, np.array([-1])
        for batch in _batches(written, suffix):
            places = _identities(batch)
            if case.first_key:
                places += batch[case.first_key].astype(np.int64) << 36
            if (np.diff(places, prepend=last) <= 0).any():
                raise AssertionError("the rows are out of order")
            total, last = total + _checksum(batch), places[-1:]
        if (pq.read_metadata(written).num_rows, total % 2**64) != _totals_of_input(source):
            raise AssertionError("the rows are not those of the input")
