"""A query on psycopg's own connection, whose binary rows become Arrow batches as they arrive.

It takes a third of the processor's time that ADBC's driver does. It is only a short cut: without a libpq that
gives rows in chunks, which came with version 17, ADBC reads them.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator, Sequence
from ctypes import c_char_p, c_int, c_void_p
from typing import Any, NamedTuple

import pyarrow as pa

from nock import _native
from nock._databases import drivers


class _Layout(NamedTuple):
    """`width` is 0 for text. `epoch` is the year 2000, from which the server counts."""

    arrow: pa.DataType
    width: int
    epoch: int = 0


_DAYS = 10957
_TEXT = _Layout(pa.large_string(), 0)
_LAYOUTS = {  # by OID
    16: _Layout(pa.bool_(), 1),
    20: _Layout(pa.int64(), 8),
    21: _Layout(pa.int16(), 2),
    23: _Layout(pa.int32(), 4),
    701: _Layout(pa.float64(), 8),
    1082: _Layout(pa.date32(), 4, _DAYS),
    1114: _Layout(pa.timestamp("us"), 8, _DAYS * 86_400_000_000),
    1184: _Layout(pa.timestamp("us", "UTC"), 8, _DAYS * 86_400_000_000),
    **dict.fromkeys((19, 25, 1042, 1043), _TEXT),
}
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "PQclear": (None, c_void_p),
    "PQerrorMessage": (c_char_p, c_void_p),
    "PQftype": (ctypes.c_uint, c_void_p, c_int),
    "PQgetResult": (c_void_p, c_void_p),
    "PQlibVersion": (c_int,),
    "PQnfields": (c_int, c_void_p),
    "PQntuples": (c_int, c_void_p),
    "PQresultErrorMessage": (c_char_p, c_void_p),
    "PQresultStatus": (c_int, c_void_p),
    "PQsendQueryParams": (c_int, c_void_p, c_char_p, c_int, c_void_p, c_void_p, c_void_p, c_void_p, c_int),
    "PQsetChunkedRowsMode": (c_int, c_void_p, c_int),
    "PQtransactionStatus": (c_int, c_void_p),
}
_GOOD_STATUSES = (1, 2, 12)  # a command's end, the end of the rows, a chunk of them
_ACTIVE = 1
_BINARY = 1
_CHUNK_ROWS = 16384


@functools.cache
def _library(extension: str, version: int) -> ctypes.CDLL | None:
    """The functions of the libpq that an extension module is linked with."""
    try:
        library = ctypes.CDLL(extension)
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError):
        return None
    return library if library.PQlibVersion() == version else None


def connection_of(raw: Any, driver: str) -> Connection | None:
    """`raw` is psycopg's or psycopg2's."""
    if raw.info.parameter_status("client_encoding") != "UTF8":
        return None
    if driver == "psycopg":
        holder, module = raw.pgconn, sys.modules[type(raw.pgconn).__module__]
        version = sys.modules["psycopg.pq"].version()
    else:
        holder, module = raw, sys.modules["psycopg2._psycopg"]
        version = module.libpq_version()
    library = _library(module.__file__, version)
    return None if library is None else Connection(library, holder.pgconn_ptr, raw)


class Connection:
    """Failures are OSErrors."""

    def __init__(self, library: ctypes.CDLL, address: int, raw: Any) -> None:
        self._library, self._address, self._raw = library, address, raw
        readers = library.PQgetvalue, library.PQgetlength, library.PQgetisnull
        self._readers = tuple(ctypes.cast(reader, c_void_p).value or 0 for reader in readers)

    def fetch(self, sql: str, values: Sequence[tuple[int, str | None]] = ()) -> pa.Table:
        """Each value is the OID of a parameter's type, or 0 to let the server choose, and its text."""
        drivers.log.debug("%s", sql)
        return drivers.interruptibly(lambda: pa.Table.from_batches(self._batches(sql, values)), self._stop)

    def recover(self) -> bool:
        """After a failure, drops the rest of the answer and rolls back. False if the server is gone."""

        def drain() -> None:
            while result := self._library.PQgetResult(self._address):
                self._library.PQclear(result)

        if self._library.PQtransactionStatus(self._address) == _ACTIVE:
            self._stop()
        drivers.interruptibly(drain, self._stop)
        try:
            self.fetch("ROLLBACK")
        except OSError:
            return False
        return True

    def _stop(self) -> None:
        with contextlib.suppress(self._raw.Error):
            self._raw.cancel()

    def _batches(self, sql: str, values: Sequence[tuple[int, str | None]]) -> Iterator[pa.RecordBatch]:
        library, count = self._library, len(values)
        oids = (ctypes.c_uint * count)(*(oid for oid, _ in values))
        texts = (c_char_p * count)(*(None if text is None else text.encode() for _, text in values))
        if not library.PQsendQueryParams(
            self._address, sql.encode(), count, oids, texts, None, None, _BINARY
        ):
            raise OSError(library.PQerrorMessage(self._address).decode(errors="replace"))
        library.PQsetChunkedRowsMode(self._address, _CHUNK_ROWS)
        while result := library.PQgetResult(self._address):
            try:
                if library.PQresultStatus(result) not in _GOOD_STATUSES:
                    raise OSError(library.PQresultErrorMessage(result).decode(errors="replace"))
                columns = [self._column(result, place) for place in range(library.PQnfields(result))]
            finally:
                library.PQclear(result)
            yield pa.RecordBatch.from_arrays(columns, [""] * len(columns))

    def _column(self, result: int, place: int) -> pa.Array:
        rows, layout = self._library.PQntuples(result), _LAYOUTS.get(self._library.PQftype(result, place))
        if layout is None:
            raise OSError("the type of a column changed while the query was made ready")
        buffers = _native.postgres_column(self._readers, result, place, rows, layout.width, layout.epoch)
        return pa.Array.from_buffers(layout.arrow, rows, list(map(pa.py_buffer, buffers)))
