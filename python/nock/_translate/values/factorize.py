"""`factorize`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from nock._compute import categories, exprs, lookup, tables
from nock._compute.classes import shown
from nock._compute.operands import family_of
from nock._decline import Decline, Unsettled
from nock._deferred import evaluate_now, frame_of
from nock._model import Column, dtypes
from nock._model.dtypes import Family
from nock._native import call, literal
from nock._registry import translates
from nock._translate.keys import require_flags


@translates("pandas.factorize", "Series.factorize")
def factorize(values: Any, sort: bool = False, use_na_sentinel: bool = True) -> tuple[np.ndarray, pd.Index]:
    if not isinstance(values, pd.Series):
        raise Decline(f"the values are a {type(values).__name__}")
    require_flags(sort, use_na_sentinel)
    frame = frame_of(values)
    column = frame.only
    key = exprs.with_nulls(column)
    if column.witness is not None or (key.type.kind == "f" and family_of(column) is not Family.NUMPY):
        raise Unsettled("the values may be of two kinds that count as one")
    first = frame.distinct([key], "first")
    distinct = tables.series_of(evaluate_now(first.rows, [column])[0], column.dtype)
    codes, uniques = shown(lambda sample: sample.factorize(sort, use_na_sentinel), distinct)
    is_missing = distinct.isna().to_numpy()
    listed = distinct.cat.codes if categories.is_categorical(column) else distinct
    frame, places = lookup.places_among(frame, column.expr, listed[~is_missing])
    found = tables.code_at(places, codes[~is_missing], dtypes.INT64)
    absent = literal(dtypes.INT64, int(codes[is_missing][0]) if is_missing.any() else -1)
    return evaluate_now(frame.rows, [Column(call("coalesce", found, absent), codes.dtype)])[0], uniques
