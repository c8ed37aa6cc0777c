"""The forms of `nock.open` that name a table inside something: a database, or an HDF5 file."""

from __future__ import annotations

import dataclasses
import os
import stat
from typing import Any

import pandas as pd

from nock import _hazards
from nock._databases import tables
from nock._open.choices import Choices
from nock._remote import urls

_SQLITE = b"SQLite format 3\0"
_HDF5 = b"\x89HDF\r\n\x1a\n"
_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5")  # a look at a remote file would cost every other a request


def open_within(
    source: Any, schema: Any, table: Any, choices: Choices, storage_options: object
) -> pd.DataFrame | None:
    """None if `source` is neither."""
    if not isinstance(table, str | None) or not isinstance(schema, str | None):
        raise TypeError("nock.open: table and schema must be strings")
    path = os.path.expanduser(os.fsdecode(source)) if isinstance(source, str | bytes | os.PathLike) else ""
    kind = "database" if tables.is_database(source) else None if choices.format else _kind_of(path)
    is_remote = urls.is_remote(path)
    if is_remote and not choices.format and (table or urls.shown(path).lower().endswith(_HDF5_SUFFIXES)):
        kind = "hdf5"
    if kind is None:
        if table is not None or schema is not None:
            if "://" not in path:
                os.stat(path or ".")
            raise ValueError(
                "nock.open: table and schema are for HDF5, a local file of SQLite, a connection, or "
                "a URI of postgresql://, sqlite:// or snowflake://"
            )
        return None
    taken = dataclasses.replace(Choices(), encoding=choices.encoding if kind == "hdf5" else None)
    if choices != taken or (kind == "hdf5" and schema is not None):
        raise ValueError(
            "nock.open: a database takes only table and schema, and HDF5 only table and encoding"
        )
    if kind == "sqlite":
        return tables.open_table(tables.SqliteFile(os.path.realpath(path)), schema, table)
    if kind == "database":
        return tables.open_table(source, schema, table)
    try:
        from nock._hdf5 import sources
        from nock._hdf5.file import open_table
    except ImportError:
        raise ImportError(
            f"{urls.shown(path)!r} is an HDF5 file, which needs h5py: pip install 'nock[hdf5]'"
        ) from None
    if not is_remote:
        return open_table(sources.Local(path), table, choices.encoding)
    from nock._remote import opening

    file = opening.locate(path, storage_options, opening.Manner.NOCK).file()
    return open_table(sources.Remote(file), table, choices.encoding)


def _kind_of(path: str) -> str | None:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return None
        # Closing a descriptor of our own would drop the locks of SQLite's.
        if _hazards.any_descriptor({(status.st_dev, status.st_ino)}, _is_sqlite):
            return "sqlite"
        with open(path, "rb", buffering=0) as file:
            if _is_sqlite(file.fileno()):
                return "sqlite"
            starts = [0, *(1 << bit for bit in range(9, 21))]  # a block of the user's may come first
            return "hdf5" if any(os.pread(file.fileno(), len(_HDF5), at) == _HDF5 for at in starts) else None
    except (OSError, ValueError):
        return None


def _is_sqlite(descriptor: int) -> bool:
    return os.pread(descriptor, len(_SQLITE), 0) == _SQLITE
