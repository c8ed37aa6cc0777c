"""`read_feather` and `to_feather`."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.api.extensions import no_default

from nock import _errors, _write
from nock._convert.arrow_table import arrow_table
from nock._decline import Decline
from nock._deferred import require_usual_options
from nock._ipc import reading, writing
from nock._ipc.file import IpcFile
from nock._native import EngineError
from nock._registry import translates
from nock._remote import urls

_CODECS: dict[object, str | None] = {None: "lz4", "lz4": "lz4", "zstd": "zstd", "uncompressed": None}
_LEVELS = {"lz4": range(1, 13), "zstd": range(-7, 23), None: range(0)}


@translates("pandas.read_feather")
def read_feather(
    path: Any,
    columns: Any = None,
    use_threads: object = True,
    storage_options: Any = None,
    dtype_backend: Any = no_default,
) -> pd.DataFrame:
    if dtype_backend not in (no_default, "numpy_nullable", "pyarrow"):
        raise Decline("the dtype_backend is not supported")
    require_usual_options()
    file = _open(
        path, storage_options, lambda: pd.read_feather(path, columns, True, storage_options, dtype_backend)
    )
    if file.is_stream:
        raise Decline("pandas does not read an Arrow stream as Feather; nock.open does")
    return reading.read(
        file, _positions(file, columns), None if dtype_backend is no_default else dtype_backend
    )


def _open(path: Any, storage_options: object, in_pandas: Callable[[], pd.DataFrame]) -> IpcFile:
    is_remote = urls.takes_options(path, storage_options)
    try:
        if is_remote:
            from nock._remote.opening import file_for_pandas

            return IpcFile.copied(file_for_pandas(path, storage_options))
        if type(path) is io.BytesIO:  # which pyarrow reads from its start, wherever it stands
            return IpcFile.of(path.getvalue())
        if type(path) is io.BufferedReader:
            return IpcFile.of(_contents(path))
        return IpcFile.at(_local_file(path))
    except EngineError as error:
        _errors.raise_if_remote(error, is_remote)
        status, message = error.args[:2]
        if status == "no_memory":
            raise MemoryError(message) from None
    except (OSError, ValueError, pa.ArrowException) as error:
        raise Decline(f"the file cannot be read ({error})") from None

    def naming_the_cause() -> pd.DataFrame:
        """pandas decides whether the file is bad, and which exception that is."""
        try:
            return in_pandas()
        except (pa.ArrowException, OSError) as error:
            if status != "corrupt":
                raise
            raise type(error)(f"{message} ({error})") from None

    raise Decline(message, naming_the_cause)


def _contents(file: io.BufferedReader) -> bytes:
    file.seek(0)
    return file.read()


def _local_file(path: object) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or "://" in text or text.startswith("file:"):
        raise Decline("the source is not a local path, an open file or a BytesIO")
    text = os.path.join(os.getcwd(), os.path.expanduser(text))
    if not stat.S_ISREG(os.stat(text).st_mode):
        raise Decline("the path is not a regular file")
    return text


def _positions(file: IpcFile, columns: Any) -> list[int] | None:
    if columns is None:
        return None
    kinds = set(map(type, columns)) if type(columns) in (list, tuple) else None
    if kinds not in ({str}, {int}):
        raise Decline("`columns` is not a list of names or of positions")
    positions = list(map(file.schema.get_field_index, columns) if kinds == {str} else columns)
    if len(set(positions)) < len(positions) or not all(0 <= place < len(file.schema) for place in positions):
        raise Decline("a column is missing, or is named twice")
    if sorted(columns) == columns:  # which pyarrow takes to be the file's order
        return sorted(positions)
    if kinds == {int}:
        raise Decline("the positions are not an ascending list")
    return positions


@translates("DataFrame.to_feather")
def to_feather(
    obj: pd.DataFrame,
    path: Any,
    *,
    compression: object = None,
    compression_level: Any = None,
    chunksize: Any = None,
    version: object = 2,
    storage_options: object = None,
) -> None:
    if path is None or version != 2 or not isinstance(compression, str | None) or compression not in _CODECS:
        raise Decline("the path, the version or the compression is not supported")
    codec = _CODECS[compression]
    if compression_level is not None and (
        type(compression_level) is not int or compression_level not in _LEVELS[codec]
    ):
        raise Decline("the compression_level is not supported")
    if chunksize is not None and (type(chunksize) is not int or not 0 < chunksize < 2**31):
        raise Decline("the chunksize is not supported")
    table = arrow_table(obj)
    with _write.staged(path, storage_options) as target:
        writing.write(
            table.plan,
            table.schema(),
            target,
            dictionaries=table.dictionaries,
            codec=codec,
            level=compression_level,
            batch_rows=chunksize or writing.BATCH_ROWS,
        )
