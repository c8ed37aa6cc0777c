"""Objects in a store, by way of fsspec: what is there, its bytes, and uploads."""

from __future__ import annotations

import contextlib
import errno
import os
import posixpath
import uuid
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, TypeVar

from nock import _hazards
from nock._remote import foreign_writers, ranges, urls
from nock._remote.attempts import Changed, attempt, is_transient

_T = TypeVar("_T")

# What tells two versions of an object apart, in the words of the several clients. The surest come first.
_VERSIONS = ("ETag", "generation", "etag", "LastModified", "last_modified", "mtime", "created")
# With any other option a request may need more than a signed URL gives it, such as a certificate or a key.
_PLAIN_S3_OPTIONS = {
    *("anon", "key", "secret", "token", "username", "password", "profile", "endpoint_url", "use_ssl"),
    *("client_kwargs", "region_name", "aws_access_key_id", "aws_secret_access_key", "aws_session_token"),
    *("config_kwargs", "retries", "signature_version", "s3", "max_pool_connections"),
}
_END_BYTES = 256 << 10  # the most that the engine first asks for, in the hope of a whole footer
_LEAST_PART_BYTES = 8 << 20
_MOST_PARTS = 9000
_PACKAGES = {"s3": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "abfs": "adlfs", "abfss": "adlfs", "az": "adlfs"}


class Store:
    """A URL, and the client for it. Failures are OSErrors, or an ImportError if the client is missing.

    Attributes:
        url, options: as fsspec takes them.
        name: the URL without credentials.
        path: within the store.
    """

    def __init__(self, url: str, options: Mapping[str, Any], may_be_anonymous: bool) -> None:
        """If it `may_be_anonymous`, credentials that are missing or refused are tried without."""
        scheme, _, rest = url.partition("://")
        self.is_s3 = scheme in urls.S3
        self.url = f"s3://{rest}" if self.is_s3 else url
        self.options = dict(options)
        self.name = urls.shown(url)
        self.secrets = urls.Secrets([url], options)
        self._may_be_anonymous = may_be_anonymous and self.is_s3 and not options.get("anon")
        self._clients: dict[tuple[int, bool], Any] = {}
        self.path = ""
        self.call("open", self.name, self.client)

    def client(self, is_shared: bool = False) -> Any:
        """The one that pandas would use `is_shared`. A client does not survive a fork."""
        key = os.getpid(), is_shared or not self.is_s3
        if key not in self._clients:
            options = self.options
            if not key[1]:
                signing = {"signature_version": "s3v4", **(options.get("config_kwargs") or {})}
                options = {**options, "config_kwargs": signing, "use_listings_cache": False}
            try:
                import fsspec

                self._clients[key], self.path = fsspec.core.url_to_fs(self.url, **options)
            except ImportError as error:
                package = _PACKAGES.get(self.url.partition(":")[0], "fsspec")
                raise ImportError(f"{self.name!r} needs the package {package} ({error})") from None
            cls: Any = type(self._clients[key])
            foreign_writers.report_to(_hazards.before_change, cls)
        return self._clients[key]

    def call(self, verb: str, name: str, function: Callable[[], _T]) -> _T:
        return attempt(f"{verb} {name!r}", self.secrets, function)

    def name_of(self, path: str) -> str:
        """The URL of another path in the same store."""
        root = self.name.rstrip("/")
        own = self.path.rstrip("/")
        if path.startswith(own):
            return root + path[len(own) :]
        folder = urls.fixed_folder(own)
        return root.removesuffix(own[len(folder) :]) + path[len(folder) :]

    # Reading.

    def fresh_info(self, path: str) -> dict[str, Any]:
        self.client().invalidate_cache(path)
        info: dict[str, Any] = self.client().info(path)
        return info

    def file(self) -> StoredFile:
        """Raises IsADirectoryError for a folder."""
        if (file := self._file_by_its_end()) is not None:
            return file
        try:
            info = self.call("open", self.name, lambda: self.fresh_info(self.path))
        except PermissionError as refusal:
            if not self._may_be_anonymous:
                raise
            self.options["anon"], self._may_be_anonymous, self._clients = True, False, {}
            try:
                return self.file()
            except PermissionError:
                raise refusal from None
        if info["type"] == "directory":
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), self.name)
        return StoredFile(self, self.path, self.name, info)

    def _file_by_its_end(self) -> StoredFile | None:
        """The short cut, which gets a footer or a small file along with the size."""
        try:
            address = self.address_of(self.path)
            found = address and ranges.fetch_end(address, _END_BYTES)
        except Exception:  # whatever is wrong, the client's own request will say
            return None
        if not found:
            return None
        version, end = found
        return StoredFile(self, self.path, self.name, {"size": version.size, "ETag": version.value}, end)

    def listed(self, is_pattern: bool) -> dict[str, dict[str, Any]]:
        """By path: the files under the folder, or those that match and those in the folders that match."""

        def list_all() -> dict[str, dict[str, Any]]:
            client = self.client()
            client.invalidate_cache()
            if not is_pattern:
                return dict(client.find(self.path, detail=True))
            found = dict(client.glob(self.path, detail=True))
            folders = {path for path, info in found.items() if info["type"] == "directory"}
            for folder in folders:
                if posixpath.dirname(folder) not in folders:
                    found.update(client.find(folder, detail=True))
            return found

        found = self.call("list", self.name, list_all)
        return {path: info for path, info in found.items() if info["type"] == "file" and path[-1] != "/"}

    def address_of(self, path: str) -> ranges.Address | None:
        if not (self.is_s3 and self._has_plain_options()):
            return None
        return ranges.Address(self.client().sign(path, expiration=3600), {})

    def _has_plain_options(self) -> bool:
        nested = [self.options.get(name) or {} for name in ("client_kwargs", "config_kwargs")]
        return "AWS_CA_BUNDLE" not in os.environ and set().union(self.options, *nested) <= _PLAIN_S3_OPTIONS

    # Writing.

    def exists(self, path: str) -> bool:
        self.client(True).invalidate_cache(path)
        return bool(self.call("look for", self.name_of(path), lambda: self.client(True).exists(path)))

    def upload(self, local: str, path: str, check: Callable[[], None]) -> None:
        """The object appears whole or not at all. `check` is called between parts, and may raise."""
        from fsspec.callbacks import Callback

        client = self.client(True)

        def put() -> None:
            progress = Callback(hooks={"check": lambda *args, **keywords: check()})
            if self.is_s3:
                part = max(_LEAST_PART_BYTES, os.path.getsize(local) // _MOST_PARTS)
                client.put_file(local, path, callback=progress, chunksize=part)
            elif not self.url.startswith("hdfs:"):
                client.put_file(local, path, callback=progress)
            else:  # where a file shows while it grows
                draft = posixpath.join(posixpath.dirname(path), f".nock-{uuid.uuid4().hex}")
                client.makedirs(posixpath.dirname(path), exist_ok=True)
                try:
                    client.put_file(local, draft, callback=progress)
                    client.mv(draft, path)
                except BaseException:
                    with contextlib.suppress(OSError):
                        client.rm_file(draft)
                    raise

        self.call("write", self.name_of(path), put)

    def remove(self, path: str) -> None:
        self.call("remove", self.name_of(path), lambda: self.client(True).rm_file(path))


class StoredFile(ranges.RangedFile):
    def __init__(
        self, store: Store, path: str, name: str, info: Mapping[str, Any], end: bytearray | None = None
    ) -> None:
        """`end` is its last bytes, which are kept until they are read."""
        super().__init__(name, info["size"], store.secrets)
        self._store = store
        self._path = path
        self._end = end
        self._marks = _marks(info)
        self._version = ranges.Version("ETag", info.get("ETag") or "", info["size"])

    def version(self) -> str:
        return ascii(sorted(self._marks.items())) if self._marks else ""

    def find_address(self) -> ranges.Address | None:
        return self._store.address_of(self._path) if self._version.value else None

    def fetch(self, offset: int, into: memoryview) -> None:
        end = self._end
        if end is not None and offset + len(into) == self.st_size and len(into) <= len(end):
            into[:], self._end = memoryview(end)[len(end) - len(into) :], None
        else:
            super().fetch(offset, into)

    def fetch_as_opened(self, offset: int, into: memoryview) -> None:
        """A look at the version after the read misses no change before it."""
        try:
            data = self._store.client().cat_file(self._path, start=offset, end=offset + len(into))
        except OSError as error:
            if not (is_transient(error) or isinstance(error, PermissionError)):
                self._check_version()
            raise
        self._check_version()
        if len(data) != len(into):
            raise ConnectionResetError(f"the server sent {len(data)} of {len(into)} bytes")
        into[:] = data

    def _check_version(self) -> None:
        try:
            info = self._store.fresh_info(self._path)
        except FileNotFoundError:
            raise Changed from None
        now = _marks(info)
        surest = next((name for name in self._marks if name in now), None)
        if info["size"] != self.st_size or (surest is not None and now[surest] != self._marks[surest]):
            raise Changed


def _marks(info: Mapping[str, Any]) -> dict[str, str]:
    """A listing and a look at one object may differ in which they have, and in how they spell them."""
    found = {name: info[name] for name in _VERSIONS if info.get(name)}
    return {
        name: str(mark.timestamp() if isinstance(mark, datetime) else mark).strip('"')
        for name, mark in found.items()
    }
