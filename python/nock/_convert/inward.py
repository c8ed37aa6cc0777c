"""Concrete pandas objects as frames. Buffers are lent to the engine, not copied or read."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._convert.chunks import lend_chunks
from nock._decline import Decline
from nock._model import Column, Frame, Labels, LookUp, RowIndex, Rows, dtypes
from nock._model.dtypes import Family
from nock._model.relatives import over_common_rows
from nock._model.source import CopiedSource, IndexSource, LevelSource, Source
from nock._native import Array, Dataset, Expr
from nock._options import options

MAX_COLUMNS = 2000
_NAT = np.iinfo(np.int64).min

# The memory that users can write to behind Copy-on-Write's back, by its id.
_exposed: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()


@dataclass(slots=True)
class Converted:
    source: Source
    array: Array | None  # None if the engine cannot represent the values
    missing: object
    is_used: bool = False


def import_frame(obj: Any, most_columns: int = MAX_COLUMNS) -> Frame:
    """A snapshot of a concrete DataFrame or Series."""
    labels = Labels((obj.name,)) if obj.ndim == 1 else _import_labels(obj.columns, most_columns)
    index = obj.index
    sources: list[Any] = [None] * len(labels)
    for place, values, loan in private.borrow_columns(obj):
        # Gates do not watch what happens to small data, and it is cheap to copy.
        is_safe = len(index) >= options.min_rows and not (
            _exposed and id(private.memory_owner(values)) in _exposed
        )
        sources[place] = Source(values, loan) if is_safe else CopiedSource(Source(values, loan))
    if isinstance(index, pd.MultiIndex):
        sources += [LevelSource(index, level) for level in range(index.nlevels)]
    elif not isinstance(index, pd.RangeIndex):
        sources.append(IndexSource(index))

    arrays = [None if type(source) is LevelSource else lend(source) for source in sources]
    rows, position = Rows.in_memory([array for array in arrays if array is not None], len(index)).numbered()
    lent = iter(rows.plan.columns)
    columns = [
        Column(position, source.dtype, source=source) if array is None else Column(next(lent), source.dtype)
        for source, array in zip(sources, arrays, strict=True)
    ]
    width = len(labels)
    return Frame(rows, columns[:width], labels, _import_index(index, columns[width:], position))


def _import_labels(columns: pd.Index, most: int) -> Labels:
    if len(columns) > most:
        raise Decline(f"the frame has more than {most} columns")
    return Labels.from_index(columns)


def _import_index(index: pd.Index, levels: list[Column], position: Expr) -> RowIndex:
    if isinstance(index, pd.RangeIndex):
        return RowIndex.counting(position, index.start, index.step, index.name)
    imported = RowIndex(levels, index.names)
    imported.origin = index.view()
    imported.whole = True
    if levels[0].source is not None or getattr(index, "freq", None) is not None:
        imported.positions = position
    return imported


def index_by_position(index: pd.Index, position: Expr) -> RowIndex:
    """A concrete index, for any rows as many as its labels, which `position` numbers."""
    sources: list[Source] = []
    if isinstance(index, pd.MultiIndex):
        sources += [LevelSource(index, level) for level in range(index.nlevels)]
    elif not isinstance(index, pd.RangeIndex):
        sources.append(IndexSource(index))
    return _import_index(index, [Column(position, one.dtype, source=one) for one in sources], position)


def lend(source: Source) -> Array | None:
    """The engine's view of the source's buffers, if it can read them as they are."""
    values, dtype = source.values, source.dtype
    engine = dtypes.engine_type(dtype)
    if engine is None:
        return None
    if isinstance(values, pd.arrays.ArrowExtensionArray):
        return lend_chunks(private.arrow_chunks(values), source)
    match dtypes.family(dtype):
        case Family.NUMPY if dtype.kind in "Mm":
            return Array.from_buffer(
                engine, private.backing_ndarray(values).view(np.int64), source, None, _NAT
            )
        case Family.NUMPY:
            return Array.from_buffer(engine, values, source, None, None)
        case Family.MASKED:
            data, mask = private.masked_parts(values)
            return Array.from_buffer(engine, data, source, np.ascontiguousarray(mask), None)
        case Family.CATEGORY:
            return Array.from_buffer(engine, private.backing_ndarray(values), source, None, -1)
        case _:
            return None


def convert(source: Source) -> Converted:
    """Reads the source's values, for an operation that needs more than their positions."""
    array = lend(source)
    if array is not None:
        return Converted(source, array, np.nan)
    kind = dtypes.family(source.dtype)
    if kind not in (Family.OBJECT, Family.STR, Family.STRING):
        return Converted(source, None, None)
    objects = source.values if kind is Family.OBJECT else private.backing_ndarray(source.values)
    found = Array.from_objects(objects, source, pd.NA, kind is not Family.OBJECT)
    array, missing = found or Array.from_objects(objects, source, pd.NaT, False) or (None, None)
    return Converted(source, array, np.nan if isinstance(missing, float) else missing)


def with_values(frame: Frame, conversions: Mapping[Hashable, Converted]) -> Frame:
    """`frame`, with values in place of positions in each column whose source has been converted."""
    width = len(frame.columns)
    for place in range(width + len(frame.index.levels)):
        source = (frame.columns + frame.index.levels)[place].source
        converted = None if source is None else conversions.get(source.key())
        if converted is None or converted.array is None:
            continue
        converted.is_used = True
        frame, values = fetch(frame, (frame.columns + frame.index.levels)[place].stored, converted.array)
        columns = list(frame.columns + frame.index.levels)
        old = columns[place]
        has_both = (
            old.missing is np.nan and converted.missing is not np.nan and old.narrow_dtype == dtypes.OBJECT
        )
        columns[place] = Column(
            values, old.narrow_dtype, (), converted.missing, old.stored if has_both else None
        )
        frame = Frame(frame.rows, columns[:width], frame.labels, frame.index.with_levels(columns[width:]))
    return frame


def fetch(frame: Frame, positions: Expr, array: Array) -> tuple[Frame, Expr]:
    """The frame, and for each of its rows the array's value at a position."""
    if frame.rows.root.arrays is not None and frame.rows.is_position(positions):
        rows = Rows.in_memory([array], len(array))
        lone = Frame.numbered(rows, [Column(rows.plan.columns[0], None)], Labels((None,)))
        joined = over_common_rows([frame, lone])
        if joined is not None:
            return joined[0], joined[1].only.stored
    table = Dataset.from_arrays([array], len(array)).scan().row_number()
    frame, (values, _) = frame.append(LookUp(table, first_key=1), [positions])
    return frame, values


def expose(series: pd.Series) -> None:
    """Notes that the user holds a writable view of this memory: from now on it is copied, not lent."""
    owner = private.memory_owner(private.series_values(series))
    if owner is not None:
        _exposed[id(owner)] = owner
