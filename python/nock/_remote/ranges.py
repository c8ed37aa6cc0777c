"""Byte ranges by plain HTTP, on connections that stay open, straight into the engine's memory.

It takes a tenth of the processor's time that a store's client does. It is only a short cut: where it is
refused, the file is read in the way that it was opened.
"""

from __future__ import annotations

import contextlib
import functools
import http.client
import os
import re
import ssl
import threading
import urllib.request
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from nock._remote.attempts import MOST_IN_FLIGHT, Changed, is_transient, status_of
from nock._remote.files import RemoteFile

TIMEOUT = 60  # seconds without a byte
_CONTENT_RANGE = re.compile(r"bytes (\d+)-(\d+)/(\d+)")


class Version(NamedTuple):
    """A header that every answer must have, and the object's size."""

    header: str
    value: str
    size: int


class Address(NamedTuple):
    url: str
    headers: Mapping[str, str]


class Refused(OSError):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"HTTP status {status}, {reason}")
        self.status = status


class RangedFile(RemoteFile):
    """A file that may have an address for the short cut."""

    _version: Version
    _address: Address | None = None
    _has_address = True  # as far as is known
    _is_proven = False  # whether the address has worked

    def find_address(self) -> Address | None:
        """Asked again when one that has worked is refused, since it may have expired."""
        raise NotImplementedError

    def fetch_as_opened(self, offset: int, into: memoryview) -> None:
        raise NotImplementedError

    def fetch(self, offset: int, into: memoryview) -> None:
        address, was_proven = self._address, self._is_proven
        if address is None and self._has_address:
            address = self.find_address()
            address = self._address = None if address is None or _needs_proxy(address.url) else address
            self._has_address = address is not None
        if address is not None:
            try:
                with _answer(address, range_header(offset, len(into))) as response:
                    receive(response, self._version, offset, into)
            except (OSError, http.client.HTTPException) as error:
                is_there = was_proven or status_of(error) is not None
                if isinstance(error, Changed) or (is_there and is_transient(error)):
                    raise
                self._address, self._has_address, self._is_proven = None, was_proven, False
            else:
                self._is_proven = True
                return
        self.fetch_as_opened(offset, into)


def range_header(offset: int, length: int) -> dict[str, str]:
    return {"Range": f"bytes={offset}-{offset + length - 1}"}


def content_range(response: http.client.HTTPResponse) -> tuple[int, ...] | None:
    """The first byte, the last, and the size of the whole."""
    found = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", "").strip())
    return tuple(map(int, found.groups())) if found and response.status == 206 else None


def receive(response: http.client.HTTPResponse, version: Version, offset: int, into: memoryview) -> None:
    if response.status not in (200, 206):
        raise Changed if response.status == 416 else Refused(response.status, response.reason)
    span = content_range(response) or (0, (response.length or 0) - 1, response.length)
    if response.headers.get(version.header) != version.value or span[2] not in (None, version.size):
        raise Changed
    if span[:2] != (offset, offset + len(into) - 1):
        raise OSError("the server sent other bytes than were asked for")
    done = 0
    while done < len(into):
        count = response.readinto(into[done:])
        if not count:
            raise ConnectionResetError(f"the server stopped after {done} of {len(into)} bytes")
        done += count


class _Idle:
    """Connections between two requests, the latest last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._connections: list[tuple[object, http.client.HTTPConnection]] = []

    def take(self, server: object) -> http.client.HTTPConnection | None:
        with self._lock:
            for place in reversed(range(len(self._connections))):
                if self._connections[place][0] == server:
                    return self._connections.pop(place)[1]
        return None

    def give(self, server: object, connection: http.client.HTTPConnection) -> None:
        with self._lock:
            self._connections.append((server, connection))
            if len(self._connections) > MOST_IN_FLIGHT:
                self._connections.pop(0)[1].close()

    def forget(self) -> None:
        """In a forked child, which must not talk on its parent's sockets."""
        self._lock = threading.Lock()
        while self._connections:
            self._connections.pop()[1].close()


_idle = _Idle()
os.register_at_fork(after_in_child=_idle.forget)


def fetch_end(address: Address, most: int) -> tuple[Version, bytearray] | None:
    """An object's version and its last bytes, by one request."""
    if _needs_proxy(address.url):
        return None
    with _answer(address, {"Range": f"bytes=-{most}"}) as response:
        span, tag = content_range(response), response.headers.get("ETag")
        if span is None or tag is None or not 0 < span[2] - span[0] <= most:
            return None
        version, end = Version("ETag", tag, span[2]), bytearray(span[2] - span[0])
        receive(response, version, span[0], memoryview(end))
        return version, end


@contextlib.contextmanager
def _answer(address: Address, extra: Mapping[str, str]) -> Iterator[http.client.HTTPResponse]:
    """The connection is kept if the block reads all of it."""
    scheme, host, path, query, _ = urlsplit(address.url)
    target = (path or "/") + (query and f"?{query}")
    headers = {**address.headers, **extra}
    while True:
        kept = _idle.take((scheme, host))
        connection = kept or _connect(scheme, host)
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(connection.close)
            try:
                connection.request("GET", target, headers=headers)
                response = cleanup.enter_context(connection.getresponse())
            except (ConnectionError, ssl.SSLEOFError):
                if kept is None:
                    raise
                continue  # the server had closed it meanwhile
            yield response
            if response.isclosed() and not response.will_close:
                cleanup.pop_all()
                _idle.give((scheme, host), connection)
            return


def _connect(scheme: str, host: str) -> http.client.HTTPConnection:
    if scheme == "http":
        return http.client.HTTPConnection(host, timeout=TIMEOUT)
    context = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    return http.client.HTTPSConnection(host, timeout=TIMEOUT, context=context)


@functools.lru_cache(1)
def _tls_context(*variables: str | None) -> ssl.SSLContext:
    """Loading the certificates takes longer than a request. The variables say where they are."""
    return ssl.create_default_context()


def _needs_proxy(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme in urllib.request.getproxies() and not urllib.request.proxy_bypass(parts.netloc)
