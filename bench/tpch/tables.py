"""What a query is given: the way to the eight tables."""

import functools
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bench.tpch.data import TABLES, table_path

QUERIES = range(1, 23)
BACKENDS = ("default", "pyarrow")


@dataclass(frozen=True)
class Tables:
    """Calling this with a table's name gives its frame: read from the file, unless `in_memory`."""

    folder: Path
    scale: float
    backend: str = "default"
    in_memory: bool = False

    def path(self, table: str) -> str:
        return str(table_path(self.folder, table))

    def load(self) -> None:
        """Reads the frames that are to be in memory."""
        for table in TABLES if self.in_memory else ():
            _held(self.path(table), self.backend)

    def __call__(self, table: str, columns: list[str] | None = None) -> pd.DataFrame:
        if not self.in_memory:
            return _read(self.path(table), self.backend, columns)
        frame = _held(self.path(table), self.backend)
        # A query may assign to its frame.
        return frame.copy(deep=False) if columns is None else frame[columns]


def _read(path: str, backend: str, columns: list[str] | None = None) -> pd.DataFrame:
    if backend == "pyarrow":
        return pd.read_parquet(path, columns=columns, dtype_backend="pyarrow")
    return pd.read_parquet(path, columns=columns)


_held = functools.cache(_read)
