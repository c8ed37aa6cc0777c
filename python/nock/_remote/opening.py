"""From a URL and `storage_options` to files, in the ways of pandas' readers and of nock's own."""

from __future__ import annotations

import contextlib
import enum
import errno
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from nock._datasets.listing import File
from nock._decline import Decline
from nock._remote import urls
from nock._remote.files import RemoteFile
from nock._remote.store import Store, StoredFile
from nock._remote.web import Site


class Manner(enum.Enum):
    """Who gives the URL its meaning."""

    FSSPEC = enum.auto()  # for pandas' readers and writers in general
    PARQUET = enum.auto()  # pyarrow, unless there are storage_options
    NOCK = enum.auto()  # either


class Found(NamedTuple):
    """
    Attributes:
        is_one: whether the URL names a file, and not a folder or a glob.
        has_summary: whether a folder has Parquet's `_metadata` or `_common_metadata`.
    """

    files: list[File]
    is_one: bool
    has_summary: bool = False


def locate(url: str, storage_options: object, manner: Manner) -> Store | Site:
    """A ValueError means a URL that nock does not take."""
    if not isinstance(storage_options, Mapping | None):
        raise TypeError(f"storage_options must be a dict, not a {type(storage_options).__name__}")
    if "\0" in url:
        raise ValueError("the URL has a zero byte")
    options = dict(storage_options or {})
    parts = urls.split(url)
    if parts.scheme in urls.WEB:
        return Site(url, options)
    is_pyarrows = manner is Manner.PARQUET and storage_options is None
    if is_pyarrows and ("%" in parts.place or "#" in parts.place):
        raise ValueError("pyarrow has its own way with '%' and '#' in a URL")
    if not (parts.user or parts.query):
        return Store(url, options, manner is not Manner.PARQUET or is_pyarrows)
    if parts.scheme not in urls.S3 or not (is_pyarrows or manner is Manner.NOCK):
        raise ValueError(f"give the credentials and settings of {urls.shown(url)!r} as storage_options")
    return Store(urls.shown(url), _s3_options(parts) | options, False)


def find(place: Store | Site, whole_path: bool = False) -> Found:
    """The files are those that `nock._datasets.listing` would give of a local path."""
    try:
        file = place.file()
        folders = posixpath.dirname(urls.split(file.name).place) if whole_path else ""
        return Found([File(file.name, folders, file)], True)
    except (IsADirectoryError, FileNotFoundError) as error:
        is_pattern = isinstance(error, FileNotFoundError)
        if isinstance(place, Site) or (is_pattern and not urls.WILDCARD.search(place.path)):
            raise
    root = (urls.fixed_folder(place.path) if is_pattern else place.path).rstrip("/")
    listed = place.listed(is_pattern)
    files = []
    for path in sorted(listed):
        beneath = path[len(root) :].lstrip("/")
        if not any(name.startswith((".", "_")) for name in beneath.split("/")):
            name = place.name_of(path)
            folders = posixpath.dirname(path if whole_path or is_pattern else beneath)
            files.append(File(name, folders, StoredFile(place, path, name, listed[path])))
    if is_pattern and not files:
        raise FileNotFoundError(errno.ENOENT, "No file matches", place.name)
    return Found(files, False, any(f"{root}/{name}" in listed for name in ("_metadata", "_common_metadata")))


@contextlib.contextmanager
def declining() -> Iterator[None]:
    """What cannot be opened is left to pandas, which then raises its own exception."""
    try:
        yield
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise Decline(f"the URL cannot be opened ({error})") from None


def file_for_pandas(url: str, storage_options: object) -> RemoteFile:
    with declining():
        return locate(url, storage_options, Manner.FSSPEC).file()


def _s3_options(parts: urls.Parts) -> dict[str, Any]:
    """What pyarrow makes of "s3://key:secret@bucket/path?region=...", in the words of s3fs."""
    settings = dict(parse_qsl(parts.query, keep_blank_values=True))
    scheme, endpoint = settings.pop("scheme", "https"), settings.pop("endpoint_override", None)
    options: dict[str, Any] = {}
    if "region" in settings:
        options["client_kwargs"] = {"region_name": settings.pop("region")}
    if settings or scheme not in urls.WEB:
        raise ValueError("the query of an S3 URL may set only region, scheme and endpoint_override")
    if endpoint:
        options["endpoint_url"] = endpoint if "://" in endpoint else f"{scheme}://{endpoint}"
    elif scheme == "http":
        options["use_ssl"] = False
    if parts.user:
        key, _, secret = parts.user.partition(":")
        options |= {"key": unquote(key), "secret": unquote(secret)}
    return options
