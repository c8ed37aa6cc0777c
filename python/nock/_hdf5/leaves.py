"""The columns that a dataset holds: its fields, or the places along its second axis."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
import pyarrow as pa

from nock._model import Column
from nock._native import Expr

MOST_COLUMNS = 65536


@dataclass(frozen=True, slots=True)
class Leaf:
    """
    Attributes:
        fields: the way to it through compound types.
        place: along the second axis of what that leads to, if it is just one there.
        view: what its values are to be taken for.
        finish: makes the frame's column, if that is not the plain one.
        whole: gives all its strings, if they cannot be read in parts. `dataset` then only has its length.
    """

    label: Hashable
    dataset: Any
    fields: tuple[str, ...] = ()
    place: int | None = None
    encoding: str = "utf-8"
    view: np.dtype | None = None
    finish: Callable[[Expr], Column] | None = None
    whole: Callable[[], pa.Array] | None = None

    def arrow(self, rows: np.ndarray, first_place: int = 0) -> pa.Array:
        """Given some rows of the dataset. Raises TypeError for a type that has no counterpart."""
        if self.whole is not None:
            return pa.array([], pa.large_string())
        for field in self.fields:
            rows = getattr(rows, field) if rows.dtype.kind == "c" else rows[field]
        if self.place is not None:
            rows = rows[:, self.place - first_place]
        rows = np.ascontiguousarray(rows, rows.dtype if rows.dtype.isnative else rows.dtype.newbyteorder())
        try:
            return self._nested(rows if self.view is None else rows.view(self.view))
        except (pa.ArrowInvalid, UnicodeError):
            raise ValueError(
                f"the text of the column {self.label!r} is not in {self.encoding}; "
                "say what it is in, with encoding="
            ) from None

    def _nested(self, values: np.ndarray) -> pa.Array:
        if 0 in values.shape[1:]:
            raise TypeError("an array without items")
        array = self._flat(values.reshape(-1))
        for length in reversed(values.shape[1:]):
            array = pa.FixedSizeListArray.from_arrays(array, length)
        return array

    def _flat(self, values: np.ndarray) -> pa.Array:
        dtype = values.dtype
        if h5py.check_string_dtype(dtype) is not None:
            if self.encoding != "utf-8":
                return pa.array([text.decode(self.encoding) for text in values.tolist()], pa.large_string())
            texts = pa.array(values, pa.binary())
            if dtype.kind == "S" and texts.total_values_length != np.strings.str_len(values).sum():
                texts = pa.array(values.tolist(), pa.binary())  # pyarrow stopped at a NUL within one
            return texts.cast(pa.large_string())
        item = h5py.check_vlen_dtype(dtype)
        if item is not None and item.kind in "iuf":
            return pa.array(values, pa.large_list(pa.from_numpy_dtype(item.newbyteorder("="))))
        if dtype.kind not in "biufMm" or dtype.itemsize > 8:
            raise TypeError("references" if h5py.check_ref_dtype(dtype) else str(dtype))
        return pa.array(values.astype(np.float32) if dtype == np.float16 else values)


def of_dataset(dataset: Any, name: str, encoding: str, is_alone: bool) -> Iterator[Leaf]:
    """A matrix that `is_alone` gives columns numbered from 0. Otherwise each of its rows is one value."""
    dtype = dataset.dtype
    if is_alone and dataset.ndim == 2 and dtype.names is None and dtype.kind != "c":
        if dataset.shape[1] > MOST_COLUMNS:
            raise ValueError(
                f"{dataset.name!r} has {dataset.shape[1]} columns, and the limit is {MOST_COLUMNS}"
            )
        yield from (Leaf(place, dataset, (), place, encoding) for place in range(dataset.shape[1]))
        return
    prefix = () if is_alone and dtype.names else (name,)
    for fields, kind in _ends(dtype, dataset.id.get_type()):
        view = np.dtype(bool) if kind == h5py.h5t.BITFIELD and is_from_pytables(dataset) else None
        yield Leaf(".".join(prefix + fields), dataset, fields, None, encoding, view)


def _ends(dtype: np.dtype, stored: Any) -> Iterator[tuple[tuple[str, ...], int]]:
    """The way to each field that has none of its own, and HDF5's class for it."""
    while stored.get_class() == h5py.h5t.ARRAY:
        stored = stored.get_super()
    if dtype.base.kind == "c":
        yield from ((("real",), h5py.h5t.FLOAT), (("imag",), h5py.h5t.FLOAT))
    elif dtype.base.names is None:
        yield (), stored.get_class()
    for place, name in enumerate(dtype.base.names or ()):
        for fields, kind in _ends(dtype.base[name], stored.get_member_type(place)):
            yield (name, *fields), kind


def is_from_pytables(dataset: Any) -> bool:
    return "CLASS" in dataset.attrs and "VERSION" in dataset.attrs and "TITLE" in dataset.attrs


def no_rows(dataset: Any) -> np.ndarray:
    return np.empty((0, *dataset.shape[1:]), dataset.dtype)


def read(dataset: Any, start: int, stop: int, leaves: list[Leaf]) -> list[pa.Array]:
    """Only the fields or places that the leaves lie in, so far as HDF5 can."""
    stored = [leaf for leaf in leaves if leaf.whole is None]
    arrays = iter(_read(dataset, start, stop, stored) if stored else ())
    return [next(arrays) if leaf.whole is None else leaf.whole()[start:stop] for leaf in leaves]


def _read(dataset: Any, start: int, stop: int, leaves: list[Leaf]) -> list[pa.Array]:
    places = [leaf.place for leaf in leaves if leaf.place is not None and not leaf.fields]
    first = min(places, default=0)
    is_stored_as_read = (
        not dataset.dtype.hasobject and dataset.dtype.itemsize == dataset.id.get_type().get_size()
    )
    if is_stored_as_read and is_from_pytables(dataset):  # whose booleans h5py cannot convert
        corner, shape = [start] + [0] * (dataset.ndim - 1), [stop - start, *dataset.shape[1:]]
        if places:
            corner[1], shape[1] = first, max(places) + 1 - first
        rows, space = np.empty(shape, dataset.dtype), dataset.id.get_space()
        space.select_hyperslab(tuple(corner), tuple(shape))
        dataset.id.read(h5py.h5s.create_simple(tuple(shape)), space, rows, dataset.id.get_type())
    elif places:
        rows = dataset[start:stop, first : max(places) + 1]
    elif dataset.dtype.names:
        rows = dataset.fields(list(dict.fromkeys(leaf.fields[0] for leaf in leaves)))[start:stop]
    else:
        rows = dataset[start:stop]
    return [leaf.arrow(rows, first) for leaf in leaves]


def require_filters(dataset: Any) -> None:
    settings = dataset.id.get_create_plist()
    for place in range(settings.get_nfilters()):
        number, _, _, name = settings.get_filter(place)
        if not h5py.h5z.filter_avail(number):
            raise ValueError(
                f"{dataset.name!r} is compressed with {name.decode(errors='replace') or number}, which h5py "
                "lacks; `import hdf5plugin` adds most such filters"
            )
