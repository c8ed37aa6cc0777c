"""Finds the columns of a wide result that lie end to end, so that pandas need not copy them together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from nock._native import Buffer


def _address(values: Any) -> int | None:
    """Where a whole array of the engine's begins."""
    if type(values) is not np.ndarray or not isinstance(values.base, Buffer) or not values.nbytes:
        return None
    return int(values.__array_interface__["data"][0])


def as_matrices(arrays: Sequence[Any], loans: Sequence[Any]) -> list[tuple[np.ndarray, list[int]]]:
    """Each matrix has a row for each of some arrays, whose positions come with it."""
    runs: list[list[int]] = []
    by_end: dict[tuple[Any, int], list[int]] = {}
    for position, (values, loan) in enumerate(zip(arrays, loans, strict=True)):
        if loan is not None or (start := _address(values)) is None:
            continue
        # Separate allocations have a gap between them, so these are slices of one, which each keeps alive.
        run = by_end.pop((values.dtype, start), None)
        if run is None:
            runs.append(run := [])
        run.append(position)
        by_end[values.dtype, start + values.nbytes] = run
    return [(_stacked(arrays[run[0]], len(run)), run) for run in runs if len(run) > 1]


def _stacked(first: np.ndarray, count: int) -> np.ndarray:
    return np.lib.stride_tricks.as_strided(first, (count, len(first)), (first.nbytes, first.itemsize))
