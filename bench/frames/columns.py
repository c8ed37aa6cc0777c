"""Generated columns. Each has its own seed, so every engine's process makes the same one."""

import zlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def generator(*seed: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(seed).encode()))


def labels(numbers: np.ndarray, prefix: str = "id", digits: int = 0) -> pa.Array:
    """The numbers as text, such as id007."""
    text = pc.utf8_lpad(pa.array(numbers).cast(pa.string()), digits, "0")
    return pc.binary_join_element_wise(prefix, text, "").cast(pa.large_string())


def coded(
    entries: pa.Array, codes: np.ndarray, categorical: bool, nulls: np.ndarray | None = None
) -> pa.Array:
    """The entries that the codes pick."""
    picks = pa.array(codes.astype(np.int32), mask=nulls)
    return pa.DictionaryArray.from_arrays(picks, entries) if categorical else entries.take(picks)


def amounts(random: np.random.Generator, rows: int) -> np.ndarray:
    """Floats from 0 to 100, with six decimals."""
    return np.round(random.uniform(0, 100, rows), 6)
