"""Arrow columns as the engine's arrays.

Crossing the C interface costs a few microseconds a chunk, and a frame is lent anew for every call on it. So
the engine's view of a column, which holds no values, lasts as long as the column.
"""

from __future__ import annotations

import functools
import weakref

import pyarrow as pa

from nock._native import Array

# By the column's id. The weak reference is kept for its callback.
_views: dict[int, tuple[Array, weakref.ref[pa.ChunkedArray]]] = {}


def lend_chunks(chunks: pa.ChunkedArray, owner: object) -> Array | None:
    """As `Array.from_arrow`."""
    key = id(chunks)
    known = _views.get(key)
    if known is None:
        view = Array.from_arrow(chunks, None)
        if view is None:
            return None
        known = _views[key] = view, weakref.ref(chunks, functools.partial(_views.pop, key))
    return known[0].owned_by(owner)
