"""The values that the levels of a MultiIndex list once it is joined or concatenated with others.

They need not be the values that its rows have, and `unstack`, `levels` and `levshape` show them.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

import pandas as pd

from nock._deferred import labels_of
from nock._model import Frame, RowIndex, Rows
from nock._model.index import ListedLevel


def levels_of(frame: Frame) -> list[pd.Index]:
    index = frame.index
    if isinstance(index.origin, pd.MultiIndex):
        return list(index.origin.levels)
    known = [level for level in index.basis.levels if type(level) is ListedLevel] if index.basis else []
    if len(known) == len(index.levels):
        return [level.listed(index.sorted_levels) for level in known]
    labels = labels_of(frame if index.ranges else frame.slice(0, 0))
    assert isinstance(labels, pd.MultiIndex)
    return list(labels.levels)


def united(frames: Sequence[Frame]) -> list[pd.Index]:
    return [functools.reduce(pd.Index.union, same) for same in zip(*map(levels_of, frames), strict=True)]


def with_listing(index: RowIndex, rows: Rows, levels: Sequence[pd.Index]) -> RowIndex:
    listed = index.listing(rows, levels)
    listed.sorted_levels = all(level.is_monotonic_increasing for level in levels)
    return listed
