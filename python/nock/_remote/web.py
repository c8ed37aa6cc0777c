"""Files on web servers. As in pandas, urllib opens them, and `storage_options` are the request's headers."""

from __future__ import annotations

import base64
import http.client
import os
import tempfile
import urllib.error
import urllib.request
import weakref
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from nock._options import options
from nock._remote import ranges, urls
from nock._remote.attempts import Changed, attempt
from nock._remote.files import RemoteFile

_START_BYTES = 64 << 10  # the first request asks for these, which are all of a small file
_COPY_BYTES = 1 << 20
_AGAINST_RANGES = (400, 416, 501)


class Site:
    """The same as a `Store`, for one URL that can only be read."""

    def __init__(self, url: str, headers: Mapping[str, Any]) -> None:
        self.url = url
        self.options = dict(headers)
        self.name = urls.shown(url)
        self.secrets = urls.Secrets([url], headers)
        user = urls.split(url).user
        self._bare = url.replace(f"{user}@", "", 1) if user else url
        pair = unquote_to_bytes(user if ":" in user else f"{user}:")
        self._login = {"Authorization": f"Basic {base64.b64encode(pair).decode()}"} if user else {}

    def file(self) -> RemoteFile:
        return attempt(f"open {self.name!r}", self.secrets, self._open)

    def get(self, extra: Mapping[str, str]) -> Any:
        request = urllib.request.Request(self._bare, headers={**self.options, **extra})
        for name, value in self._login.items():
            request.add_unredirected_header(name, value)
        try:
            return urllib.request.urlopen(request, timeout=ranges.TIMEOUT)
        except urllib.error.HTTPError as error:
            error.close()
            raise

    def address_of(self, url: str) -> ranges.Address:
        """`url` is where the redirects ended."""
        login = self._login if urlsplit(url)[:2] == urlsplit(self._bare)[:2] else {}
        agent = {"User-Agent": f"Python-urllib/{vars(urllib.request)['__version__']}"}
        own = {name.title(): value for name, value in self.options.items()}
        return ranges.Address(url, {**agent, **login, **own})

    def _open(self) -> RemoteFile:
        file = None if "range" in map(str.lower, self.options) else self._open_by_range()
        if file is not None:
            return file
        with self.get({}) as response:
            return _Copy(self, response)

    def _open_by_range(self) -> RemoteFile | None:
        """Ranges are used only if the server gives a way to tell that they are all of one version."""
        try:
            response = self.get(ranges.range_header(0, _START_BYTES))
        except urllib.error.HTTPError as error:
            if error.code in _AGAINST_RANGES:
                return None
            raise
        with response:
            first, last, size = ranges.content_range(response) or (None, 0, 0)
            if response.status != 206 or (first, last + 1) == (0, size):
                return _Copy(self, response)
            header = next((name for name in ("ETag", "Last-Modified") if name in response.headers), None)
            if header is None or first != 0 or last >= _START_BYTES:
                return None
            return _Ranged(self, response, ranges.Version(header, response.headers[header], size), last + 1)


class _Ranged(ranges.RangedFile):
    def __init__(
        self, site: Site, response: http.client.HTTPResponse, version: ranges.Version, length: int
    ) -> None:
        self._start = bytearray(length)
        ranges.receive(response, version, 0, memoryview(self._start))
        super().__init__(site.name, version.size, site.secrets)
        self.is_gzipped = response.headers.get("Content-Encoding") == "gzip"
        self._site = site
        self._version = version
        self._final_url = response.url

    def version(self) -> str:
        return self._version.value

    def find_address(self) -> ranges.Address:
        return self._site.address_of(self._final_url)

    def fetch(self, offset: int, into: memoryview) -> None:
        if offset + len(into) <= len(self._start):
            into[:] = self._start[offset : offset + len(into)]
        else:
            super().fetch(offset, into)

    def fetch_as_opened(self, offset: int, into: memoryview) -> None:
        try:
            response = self._site.get(ranges.range_header(offset, len(into)))
        except urllib.error.HTTPError as error:
            if error.code in (404, 410, 416):
                raise Changed from None
            raise
        with response:
            ranges.receive(response, self._version, offset, into)


class _Copy(RemoteFile):
    """A whole answer. What its start has no room for is kept in a temporary file."""

    def __init__(self, site: Site, response: http.client.HTTPResponse) -> None:
        self._start = response.read(_START_BYTES)
        size = len(self._start)
        if piece := response.read(_COPY_BYTES):
            self._rest = tempfile.TemporaryFile(dir=options.spill_dir)  # noqa: SIM115
            weakref.finalize(self, self._rest.close)
            while piece:
                size += self._rest.write(piece)
                piece = response.read(_COPY_BYTES)
            self._rest.flush()
        if response.length:
            raise ConnectionResetError(f"the server stopped after {size} of {size + response.length} bytes")
        super().__init__(site.name, size, site.secrets)
        self.is_gzipped = response.headers.get("Content-Encoding") == "gzip"

    def fetch(self, offset: int, into: memoryview) -> None:
        held = self._start[offset : offset + len(into)]
        into[: len(held)] = held
        done = len(held)
        while done < len(into):
            done += os.preadv(self._rest.fileno(), [into[done:]], offset + done - len(self._start))
