"""`read_parquet`: reads the footers now, and the rows when they are needed."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
from pandas.api.extensions import no_default

from nock import _errors, _hazards
from nock._datasets import listing
from nock._datasets.parts import open_parquet
from nock._decline import Decline
from nock._deferred import new_frame, require_usual_options
from nock._native import Dataset, EngineError, PlanError, open_parquet_bytes, verify_checksums
from nock._options import options
from nock._parquet import filters as row_filters
from nock._parquet import folders
from nock._parquet.engine import warn_if_auto
from nock._parquet.frame import file_frame
from nock._parquet.schema import FileSchema
from nock._registry import translates
from nock._remote import urls

if TYPE_CHECKING:
    from nock._remote.opening import Found

# Of pyarrow's arguments, the first is obeyed, and the others change only how it goes about reading.
_SWITCHES = ("page_checksum_verification", "use_threads", "memory_map", "pre_buffer")


@translates("pandas.read_parquet")
def read_parquet(
    path: Any,
    engine: object = no_default,
    columns: Any = None,
    storage_options: object = None,
    dtype_backend: Any = no_default,
    filesystem: object = None,
    filters: Any = None,
    to_pandas_kwargs: object = None,
    **kwargs: Any,
) -> pd.DataFrame:
    if filesystem is not None or to_pandas_kwargs is not None:
        raise Decline("filesystem and to_pandas_kwargs are not supported")
    is_remote = urls.takes_options(path, storage_options)
    if engine not in (no_default, "auto", "pyarrow") or dtype_backend not in (
        no_default,
        "numpy_nullable",
        "pyarrow",
    ):
        raise Decline("the engine or the dtype_backend is not supported")
    if not all(name in _SWITCHES and type(value) is bool for name, value in kwargs.items()):
        raise Decline("an argument for pyarrow is not supported")
    require_usual_options()

    source = folders.expanded(path)

    def in_pandas() -> pd.DataFrame:
        chosen: dict[str, Any] = kwargs if engine is no_default else kwargs | {"engine": engine}
        chosen = chosen | {"storage_options": storage_options}
        return pd.read_parquet(
            source, columns=columns, dtype_backend=dtype_backend, filters=filters, **chosen
        )

    backend = None if dtype_backend is no_default else dtype_backend
    verifies = bool(kwargs.get("page_checksum_verification"))
    found = _find(path, storage_options) if is_remote else None
    try:
        result = _read(source, found, columns, filters, backend, verifies)
    except EngineError as error:
        _errors.raise_if_remote(error, is_remote)
        raise _left_to_pandas(error, in_pandas) from None
    except (Decline, PlanError) as error:
        if source is path:
            raise
        raise Decline(str(error), in_pandas) from None
    warn_if_auto(engine)
    return result


def _find(url: str, storage_options: object) -> Found:
    from nock._remote import opening

    with opening.declining():
        return opening.find(opening.locate(url, storage_options, opening.Manner.PARQUET))


def _read(
    path: Any, found: Found | None, columns: Any, filters: Any, backend: str | None, verifies: bool
) -> pd.DataFrame:
    test = None if filters is None else row_filters.parse(filters)
    if folders.is_several(path) if found is None else not found.is_one:
        folder = folders.Folder(path, test, verifies, found)
        schema = FileSchema(folder.dataset, backend, folder.width)
    else:
        folder, schema = None, FileSchema(_open(path) if found is None else _open_remote(found), backend)
        if verifies:
            verify_checksums(schema.dataset)
    result = new_frame(file_frame(schema, columns, test, folder))
    result.attrs = schema.description.attrs
    return result


def _open(path: Any) -> Dataset:
    if type(path) is io.BytesIO and not path.closed:
        try:
            return open_parquet_bytes(path.getvalue(), b"<Buffer>")
        except EngineError as error:
            raise Decline(error.args[1]) from None
    try:
        name = _name_of(path) if type(path) in (io.BufferedReader, io.FileIO) else _local_path(path)
        file = listing.named(os.path.expanduser(name))
    except (OSError, ValueError) as error:
        raise Decline(f"the path cannot be read ({error})") from None
    return Dataset.from_parquet([os.fsencode(file.path)], _hazards.watch([file.status]), options.threads)


def _open_remote(found: Found) -> Dataset:
    return open_parquet(found.files, _hazards.watch([found.files[0].status]))[0]


def _left_to_pandas(failure: EngineError, in_pandas: Callable[[], pd.DataFrame]) -> Exception:
    status, message = failure.args[:2]
    if status == "no_memory":
        return MemoryError(message)

    def naming_the_file() -> pd.DataFrame:
        """pandas decides whether the file is bad, and which exception that is."""
        try:
            return in_pandas()
        except (pa.ArrowException, OSError) as error:
            named = re.findall(r"/([^/']+)'", message)
            if status == "unsupported" or any(name in str(error) for name in named):
                raise
            raise type(error)(f"{message} ({error})") from None

    return Decline(message, naming_the_file)


def _name_of(file: Any) -> str:
    """The path of an open file, all of which pyarrow reads whatever its position."""
    name = file.name
    if not (
        isinstance(name, str) and file.readable() and os.path.samestat(os.stat(name), os.fstat(file.fileno()))
    ):
        raise Decline("the open file has no name, or has lost it")
    return os.path.abspath(name)


def _local_path(path: object) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or "://" in text:
        raise Decline("the source is not a local path")
    return text
