"""Columns that stay with pandas while the engine moves their positions about."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from nock import _pandas_private as private
from nock._decline import Decline
from nock._model.dtypes import ArrayLike, Dtype


class Source:
    """A pandas array. `loan`, if there is one, keeps pandas from writing to it in place."""

    __slots__ = ("_array", "loan")

    def __init__(self, values: ArrayLike, loan: object) -> None:
        self._array = values
        self.loan = loan

    @property
    def values(self) -> ArrayLike:
        return self._array

    @property
    def dtype(self) -> Dtype:
        return self._array.dtype

    def key(self) -> Hashable:
        """Equal for two sources of the same memory, for as long as both live."""
        return private.memory_key(self._array)

    def take(self, positions: np.ndarray, others: Sequence[Source] = ()) -> ArrayLike:
        """The values at these positions; -1 gives a missing one. `others` will be asked for the same."""
        return take(self.values, positions, allow_fill=True)


class CopiedSource(Source):
    """A private copy of another source, which goes by that one's key."""

    __slots__ = ("_original",)

    def __init__(self, original: Source) -> None:
        super().__init__(original.values.copy(), None)
        self._original = original

    def key(self) -> Hashable:
        return self._original.key()


class IndexSource(Source):
    """A flat index. It may view a column, which pandas copies before a write only while the index lives."""

    __slots__ = ("_index",)

    def __init__(self, index: pd.Index) -> None:
        super().__init__(private.index_values(index), None)
        self._index = index


class LevelSource(Source):
    """One level of a MultiIndex, spelled out only if somebody needs it."""

    __slots__ = ("_index", "_level")

    def __init__(self, index: pd.MultiIndex, level: int) -> None:
        super().__init__(None, None)
        self._index = index
        self._level = level

    @property
    def values(self) -> ArrayLike:
        if self._array is None:
            self._array = private.index_values(self._index.get_level_values(self._level))
        return self._array

    @property
    def dtype(self) -> Dtype:
        dtype = self._index.levels[self._level].dtype
        is_widened = dtype.kind in "iub" and self._index.codes[self._level].min(initial=0) < 0
        return self.values.dtype if is_widened else dtype

    def key(self) -> Hashable:
        return private.memory_key(self._index.codes[self._level]), self._level

    def take(self, positions: np.ndarray, others: Sequence[Source] = ()) -> ArrayLike:
        level = self._index.levels[self._level]
        if self._array is not None or level.dtype != self.dtype:
            return super().take(positions)
        codes: Any = take(self._index.codes[self._level], positions, allow_fill=True, fill_value=-1)
        return take(private.index_values(level), codes, allow_fill=True)


class NeedsValues(Decline):
    """The dispatcher converts `source` for the engine and tries again, or declines if it cannot."""

    def __init__(self, source: Source) -> None:
        super().__init__(f"the engine cannot represent this column of dtype {source.dtype}")
        self.source = source
