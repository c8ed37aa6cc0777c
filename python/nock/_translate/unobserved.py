"""The groups of categories that do not occur."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nock._model import Column, Rows, dtypes
from nock._native import Plan, call, literal


def every_category(dtype: pd.CategoricalDtype) -> Plan:
    """The codes of the categories."""
    return Rows.of_integers(np.arange(len(dtype.categories), dtype=dtypes.required_type(dtype).name)).plan


def with_unobserved(
    found: Plan,
    keys: Sequence[Column],
    places: Sequence[int],
    functions: Sequence[str],
    sort: bool,
    dropna: bool = False,
) -> Rows:
    """`found`'s keys and aggregates, for every category of the keys at `places` with each combination of the
    others that occurs. Unless `sort`, the categories that occur come first, as they appear.

    Every column keeps its place. A last column is the row's position in `found`, or null.
    """
    others = [place for place in range(len(keys)) if place not in places]
    factors = [found.aggregate([found.columns[place] for place in others], ())] if others else []
    if sort and dropna and len(keys) == 1:
        factors.append(every_category(keys[0].dtype))
    else:
        factors += [_categories(found, place, keys[place].dtype, sort) for place in places]
    grid = functools.reduce(lambda left, right: left.join(right, "inner", (), (), False), factors)
    grid = grid.project([grid.columns[[*others, *places].index(place)] for place in range(len(keys))])
    numbered = found.row_number()
    joined = grid.join(numbered, "left", grid.columns, numbered.columns[: len(keys)], True)
    *results, position = joined.columns[-len(functions) - 1 :]
    values = [
        call("coalesce", value, literal(dtypes.INT64, 0)) if name.startswith("count") else value
        for name, value in zip(functions, results, strict=True)
    ]
    hidden = joined.columns[2 * len(keys) : -len(functions) - 1]  # further keys, such as the signs of zeros
    return Rows(joined.project([*joined.columns[: len(keys)], *hidden, *values, position]))


def _categories(found: Plan, place: int, dtype: pd.CategoricalDtype, sort: bool) -> Plan:
    """Every code, and a null if one occurs."""
    every, seen = every_category(dtype), found.aggregate([found.columns[place]], ()).row_number()
    joined = every.join(seen, "full", every.columns, seen.columns[:1], False)
    code, _, appearance = joined.columns
    order = [code] if sort else [appearance, code]
    return joined.sort([(key, False, False) for key in order]).project([code])
