"""`to_period` of a frame's index."""

from __future__ import annotations

from typing import Any

import pandas as pd

from nock._decline import Decline
from nock._deferred import force, frame_of, is_deferred, labels_of, new_like
from nock._model.relatives import is_cheap_to_reread
from nock._registry import translates
from nock._translate.indexing import columns, relabel
from nock._translate.times.methods import to_period


@translates("DataFrame.to_period", "Series.to_period")
def index_to_period(obj: Any, freq: Any = None, axis: Any = 0) -> Any:
    if not is_cheap_to_reread(frame_of(obj).rows):
        force(obj)
    labels = labels_of(frame_of(obj)) if is_deferred(obj) else obj.index
    if axis not in columns.ROWS or type(labels) is not pd.DatetimeIndex or labels.tz is not None:
        raise Decline("the labels are not those of rows, or not times without a zone")
    if freq is None:
        if labels.freq is None:
            raise Decline("pandas infers the frequency")
        if isinstance(labels.freq, pd.offsets.BusinessDay):
            raise Decline("pandas warns of periods of business days")
        freq = labels[:1].to_period().freqstr
    periods = to_period(pd.Series(labels, copy=False), freq)
    return new_like(obj, relabel.with_labels(frame_of(obj), pd.Index(periods.array, name=labels.name)))
