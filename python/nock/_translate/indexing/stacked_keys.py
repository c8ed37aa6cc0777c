"""The MultiIndex of objects that `concat` puts end to end, each under its key."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from nock._compute.casts import broadcast
from nock._compute.operands import scalar
from nock._decline import Decline
from nock._deferred import frame_of, length_of
from nock._model import Column, Frame, RowIndex, dtypes
from nock._model.index import Basis, ListedLevel
from nock._translate.indexing import alignment, facts
from nock._translate.keys import may_be_range, present


def have_equal_indexes(objs: Sequence[Any]) -> bool:
    frames = [frame_of(obj) for obj in objs]
    if any(len(frame.index.levels) > 1 for frame in frames):
        raise Decline("keys are put before a MultiIndex")
    counts = set(map(length_of, frames))
    if 0 in counts:
        raise Decline("a key has no rows")
    if len(counts) > 1:
        return False
    if len({frame.index.span for frame in frames}) == 1 and frames[0].index.span is not None:
        return True
    return all(alignment.if_equal(objs[0], obj) is not None for obj in objs[1:])


def as_columns(keys: Sequence[Any]) -> list[Column]:
    kinds = set(map(type, keys))
    if kinds not in ({str}, {int}) or (kinds == {int} and max(map(abs, keys)) >= 2**63):
        raise Decline("the keys are not all strings, or all integers")
    return [broadcast(scalar(key)) for key in keys]


def keyed_index(
    stacked: Frame, frames: Sequence[Frame], keys: Sequence[Any], names: Any, are_equal: bool
) -> RowIndex:
    """`stacked` has the keys as its last column.

    pandas lists the keys as they come. It does so with the other labels if every object has the same ones,
    and otherwise sorts those.
    """
    key, label = stacked.columns[-1], stacked.index.levels[0]
    if dtypes.family(label.dtype) is dtypes.Family.CATEGORY or facts.has_missing(stacked, [present(label)]):
        raise Decline("the labels are categories, or some are missing")
    if names is None:
        names = [None]
    if (
        type(names) is not list
        or len(names) not in (1, 2)
        or not all(isinstance(n, str | None) for n in names)
    ):
        raise Decline("the names are not a string for each level")
    names = [*names, *(frames[0] if are_equal else stacked).index.names][:2]
    if are_equal:
        index = RowIndex((key, label), names, sorted_levels=False)
        if may_be_range(frames[0].index):
            index.ranges = {1: (frames[0].rows, frames[0].index)}
        return index
    if list(keys) == sorted(keys):
        return RowIndex((key, label), names)
    listed = ListedLevel(key, pd.Index(list(dict.fromkeys(keys))))
    return RowIndex((key, label), names, False, Basis(stacked.rows, (listed, label), sorts_unlisted=True))
