"""A query that one rank sends for all: which calls are the same, and their frame on its way to the others."""

from __future__ import annotations

import copyreg
import hashlib
import io
import pickle
import sys
from collections.abc import Mapping
from typing import Any

from nock._databases import alchemy, tables


def identity(con: Any, arguments: Mapping[str, Any]) -> str | None:
    """Equal on the ranks that ask one database the same; None if it lies within this process."""
    place = tables.whereabouts(con)
    address = con if isinstance(con, str) else con.engine.url if alchemy.is_connectable(con) else None
    asked = place, address, [(name, _spelled(value)) for name, value in arguments.items()]
    return place and hashlib.sha256(ascii(asked).encode()).hexdigest()


def _spelled(value: Any) -> object:
    """The repr of SQLAlchemy's statements is their address."""
    sqlalchemy = sys.modules.get("sqlalchemy")
    if sqlalchemy is None or not isinstance(value, sqlalchemy.ClauseElement):
        return value
    compiled = value.compile()
    return str(compiled), list((compiled.params or {}).values())


def parcel_of(frame: object) -> bytes:
    """A pickle. psycopg2 gives bytes as memoryviews, which have none of their own."""
    file = io.BytesIO()
    pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = {
        **copyreg.dispatch_table,
        memoryview: lambda view: (_view, (bytes(view), view.format)),
    }
    pickler.dump(frame)
    return file.getvalue()


def _view(data: bytes, item: Any) -> memoryview:
    view: memoryview = memoryview(data).cast(item)
    return view
