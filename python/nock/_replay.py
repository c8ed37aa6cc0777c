"""Has pandas raise its own exception for a wrong call, without computing the data."""

from __future__ import annotations

import datetime
import decimal
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _pandas_private as private
from nock._decline import Decline
from nock._deferred import frame_of
from nock._model import Column, RowIndex, dtypes
from nock._model.dtypes import ArrayLike, Family
from nock._stand_in import recipe_of, replace_frames

_SAMPLES: dict[str, object] = {
    "bool": True,
    "date": datetime.date(2000, 1, 1),
    "string": "1",
    "binary": b"1",
}


def replay(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    expected: tuple[type[Exception], ...],
) -> None:
    """Makes the call on one dummy row for each operand, and lets through only the `expected` errors."""
    if holds_callback(args) or holds_callback(tuple(kwargs.values())):
        return
    try:
        args, kwargs = _dummy_arguments(args, kwargs)
    except (Decline, KeyError, ValueError):  # a stand-in may have been made with a key for each real row
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            function(*args, **kwargs)
    except Exception as error:
        # Anything else may be the dummy row's fault; if it is not, pandas raises it again on the real data.
        if isinstance(error, expected) and "length" not in str(error).lower():
            raise


def dummy(obj: Any) -> Any:
    """A concrete object with `obj`'s labels and dtypes, and one row."""
    frame = frame_of(obj)
    arrays = [dummy_values(column) for column in frame.columns]
    index = _dummy_index(frame.index)
    if isinstance(obj, pd.Series):
        return pd.Series(arrays[0], index, arrays[0].dtype, frame.name)
    result = private.hollow(pd.DataFrame)
    manager = private.frame_manager(arrays, [None] * len(arrays), frame.labels.to_index(), index)
    result.__dict__[private.MANAGER] = manager
    return result


def _dummy_operand(obj: Any) -> Any:
    """pandas lets much pass where there are no rows, such as merging on keys of different dtypes."""
    return dummy(obj).iloc[:0] if frame_of(obj).rows.count == 0 else dummy(obj)


def _dummy_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    recipe = recipe_of(args[0]) if args else None
    args, kwargs = replace_frames(args, kwargs, _dummy_operand)
    if recipe is not None:
        if getattr(recipe.state, "is_by_values", False):
            raise Decline("the keys do not fit a dummy row")
        inner_args, inner_kwargs = _dummy_arguments(recipe.args, recipe.kwargs)
        args = (recipe.function(*inner_args, **inner_kwargs), *args[1:])
    return args, kwargs


def holds_callback(values: tuple[Any, ...]) -> bool:
    """Whether there is a function of the user's, which must never see made-up values."""
    for value in values:
        if isinstance(value, pd.NamedAgg):
            value = value.aggfunc
        if isinstance(value, list | tuple | dict):
            if holds_callback(tuple(value.values() if isinstance(value, dict) else value)):
                return True
        elif callable(value) and not isinstance(value, type | np.ufunc):
            return True
    return False


def _dummy_index(index: RowIndex) -> pd.Index:
    if index.span is not None or index.history is not None:
        return pd.RangeIndex(1, name=index.names[0])
    levels = [dummy_values(level) for level in index.levels]
    if len(levels) == 1:
        return private.flat_index(levels[0], index.names[0])
    return pd.MultiIndex.from_arrays(levels, names=index.names)


def dummy_values(column: Column) -> ArrayLike:
    """An array of the column's dtype with one made-up value."""
    if column.source is not None:
        values = column.source.values
        return values[:1].copy() if len(values) else column.source.take(np.array([-1]))
    dtype = column.dtype if any(gap.found for gap in column.gaps) else column.narrow_dtype
    engine = column.stored.type
    sample = decimal.Decimal(f"1e-{engine.scale}") if engine.kind == "d" else _SAMPLES.get(engine.name, 1)
    match dtypes.family(dtype):
        case Family.CATEGORY:
            return pd.Categorical.from_codes([0 if len(dtype.categories) else -1], dtype=dtype)
        case Family.ARROW if column.is_carried:
            return pd.arrays.ArrowExtensionArray(pa.nulls(1, dtype.pyarrow_dtype))
        case Family.ARROW:
            return pd.arrays.ArrowExtensionArray(pa.array([sample], dtype.pyarrow_dtype))
        case Family.NUMPY if dtype.kind in "Mm":
            return private.temporal_array(np.ones(1, f"{dtype.kind}8[{column.stored.type.unit}]"), dtype)
        case Family.NUMPY | Family.OBJECT:
            return np.array([sample], dtype)
        case _:
            return pd.array([sample], dtype=dtype)
