"""Columns of lists, dicts or mixed values. Plans move their positions; a row is boxed when first shown."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
from pandas.api.extensions import take

from nock import _run
from nock._model import Rows, dtypes
from nock._model.dtypes import ArrayLike, Dtype
from nock._model.source import Source
from nock._native import Array, Dataset, json_box

_UNBOXED = object()


class JsonObjects(Source):
    """Each row is boxed once, so frames that share a row share its list, as they would in pandas."""

    __slots__ = ("_column", "_dataset", "_is_boxed", "_null", "_precise_float")

    def __init__(self, dataset: Dataset, column: int, null: object, precise_float: bool) -> None:
        super().__init__(None, None)
        self._dataset = dataset
        self._column = column
        self._null = null
        self._precise_float = precise_float
        self._is_boxed: np.ndarray | bool = False  # by row, and a last True for the position -1

    @property
    def values(self) -> ArrayLike:
        if self._is_boxed is not True:
            self._box(None, [self])
        return self._array

    @property
    def dtype(self) -> Dtype:
        return dtypes.OBJECT

    def key(self) -> Hashable:
        return self

    def take(self, positions: np.ndarray, others: Sequence[Source] = ()) -> ArrayLike:
        if not self._has(positions):
            siblings = [
                other
                for other in dict.fromkeys([self, *others])
                if isinstance(other, JsonObjects)
                and other._dataset is self._dataset
                and not other._has(positions)
            ]
            self._box(positions if len(positions) < self._dataset.rows else None, siblings)
        return take(self._array, positions, allow_fill=True)

    def _has(self, positions: np.ndarray) -> bool:
        return self._is_boxed if isinstance(self._is_boxed, bool) else bool(self._is_boxed[positions].all())

    def _box(self, positions: np.ndarray | None, columns: Sequence[JsonObjects]) -> None:
        """These rows, or all, of several columns in one pass over the text."""
        plan = self._dataset.scan([column._column for column in columns]).row_number()
        if positions is not None:
            wanted = Rows.of_integers(positions).plan
            plan = plan.join(wanted, "semi", plan.columns[-1:], wanted.columns, False)
        *texts, places = _run.run(plan).arrays
        for column, text in zip(columns, texts, strict=True):
            column._fill(text, places, positions)

    def _fill(self, texts: Array, places: Array, positions: np.ndarray | None) -> None:
        rows = self._dataset.rows
        if self._array is None:
            self._array = np.full(rows, _UNBOXED)
        json_box(texts, places, self._array, _UNBOXED, self._null, np.nan, self._precise_float)
        if positions is None or self._is_boxed is True:
            self._is_boxed = True
            return
        is_boxed = np.zeros(rows + 1, bool) if self._is_boxed is False else self._is_boxed
        is_boxed[positions] = is_boxed[-1] = True
        self._is_boxed = is_boxed
