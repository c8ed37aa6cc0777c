"""Periods as the keys of groups. The engine does not compute on them, but can group by their ordinals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nock._convert import inward
from nock._decline import Decline
from nock._model import Column, Frame, dtypes
from nock._model.rows import lend_integers
from nock._model.source import Source
from nock._native import call, literal
from nock._translate.indexing import facts

_NO_PERIOD = np.iinfo(np.int64).min
_MOST_PERIODS = 1 << 20


class _Calendar(Source):
    """Consecutive periods, so that positions in them compare as the periods do."""

    __slots__ = ()


def with_calendar(keys: Frame, place: int) -> Frame:
    """The keys, where that at `place` holds periods and is now a position in a `_Calendar`."""
    key = keys.columns[place]
    assert key.source is not None
    keys, ordinal = inward.fetch(keys, key.stored, lend_integers(key.source.values.asi8.copy(), _NO_PERIOD))
    _, least, greatest = facts.extent(keys.rows.plan, ordinal)
    if greatest - least >= _MOST_PERIODS:
        raise Decline(f"the keys span more than {_MOST_PERIODS} periods")
    calendar = _Calendar(pd.arrays.PeriodArray(np.arange(least, greatest + 1), dtype=key.dtype), None)
    position = Column(call("subtract", ordinal, literal(dtypes.INT64, least)), key.dtype, source=calendar)
    return keys.with_columns([*keys.columns[:place], position, *keys.columns[place + 1 :]])


def as_integers(keys: Sequence[Column]) -> list[Column]:
    """The keys, with integers that group and sort alike in place of periods."""
    return [Column(key.stored, pd.Int64Dtype()) if type(key.source) is _Calendar else key for key in keys]


def as_labels(found: Sequence[Column], keys: Sequence[Column]) -> list[Column]:
    """The keys of groups that were made by `as_integers(keys)`, with periods again."""
    return [
        Column(label.stored, key.dtype, source=key.source) if type(key.source) is _Calendar else label
        for label, key in zip(found, keys, strict=True)
    ]
