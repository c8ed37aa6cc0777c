"""What a URL names, and the credentials in it. This module loads no client."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeGuard
from urllib.parse import unquote

from nock._decline import Decline

WEB = ("http", "https")
S3 = ("s3", "s3a", "s3n")
_AZURE = ("abfs", "abfss", "az")
_SCHEMES = (*WEB, *S3, "gs", "gcs", *_AZURE, "hdfs")
KINDS = "s3, gs, abfs, hdfs, http and https"
_WITH_PLAIN_USER = (*_AZURE, "hdfs")  # before the "@" stands a container, or a user's name
_START = re.compile(r"([a-zA-Z][\w+.-]*)://")
# A secret key may have slashes, which people do not escape.
_USER = re.compile(r"[^/?#]*@")
_KEYS = re.compile(r"[^/?#:]*:[^@]*@|[^/?#]*@")
_QUERY = re.compile(r"\?[\w.%-]+=")  # in a store's URL, any other "?" is a wildcard
_IN_TEXT = re.compile(r"[a-zA-Z][\w+.-]{0,15}://[^\s'\"]+")
WILDCARD = re.compile(r"[*?[]")
_HARMLESS = frozenset({"endpoint_override", "endpoint_url", "region", "region_name", "scheme"})
_SHORTEST_SECRET = 6


class Parts(NamedTuple):
    """`user` is what stood before the "@", if it may be secret. `place` is the host or bucket, and a path."""

    scheme: str
    user: str
    place: str
    query: str


def is_remote(path: object) -> TypeGuard[str]:
    """Chains such as "zip://a.csv::s3://b/c.zip" are not."""
    start = _START.match(path) if isinstance(path, str) else None
    return start is not None and start[1] in _SCHEMES and (start[1] in WEB or "::" not in start.string)


def takes_options(path: object, storage_options: object) -> bool:
    """Whether one of pandas' calls has a remote path. If not, pandas is left to refuse the options."""
    if not is_remote(path) and storage_options not in (None, {}):
        raise Decline("there are storage_options, but the path is not a remote one")
    return is_remote(path)


def split(url: str) -> Parts:
    scheme, _, rest = url.partition("://")
    found = (_KEYS if scheme in S3 else _USER).match(rest)
    user = found[0][:-1] if found and (":" in found[0] or scheme not in _WITH_PLAIN_USER) else ""
    rest = rest[len(user) + 1 :] if user else rest
    mark = re.search("[?#]", rest) if scheme in WEB else _QUERY.search(rest)
    end = mark.start() if mark else len(rest)
    return Parts(scheme, user, rest[:end], rest[end + 1 :])


def shown(path: str) -> str:
    """A URL without its user and its query. Any other path as it is."""
    if not _START.match(path):
        return path
    parts = split(path)
    return f"{parts.scheme}://{parts.place}"


def key_of(path: str) -> str:
    """The name by which a store's own client knows it, whether or not it is given as a URL."""
    if not _START.match(path):
        return path.strip("/")
    parts = split(path)
    host, slash, rest = parts.place.partition("/")
    return (("" if parts.scheme == "hdfs" else host.partition("@")[0]) + slash + rest).strip("/")


def fixed_folder(pattern: str) -> str:
    """The folder above a glob's first wildcard."""
    return WILDCARD.split(pattern, 1)[0].rpartition("/")[0]


class Secrets:
    """The credentials in some URLs and their `storage_options`. It is false if there are none."""

    __slots__ = ("_spans", "_words")

    def __init__(self, texts: Iterable[object], options: object = None) -> None:
        """Each of `texts` may be a URL, or have some in it."""
        self._spans: set[str] = set()
        words = set(_values(options))
        for text in texts:
            if isinstance(text, str) and "://" in text:
                for _, user, _, query in map(split, [text] if _START.match(text) else _IN_TEXT.findall(text)):
                    self._spans.update(filter(None, (user and f"{user}@", query and f"?{query}")))
                    pairs = (pair.partition("=") for pair in query.split("&"))
                    words.update(user.split(":", 1), (v for name, _, v in pairs if name not in _HARMLESS))
        words.update(list(map(unquote, words)))
        long_enough = {word for word in words if len(word) >= _SHORTEST_SECRET}
        self._words = sorted(long_enough | self._spans, key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._words)

    def hidden(self, text: str) -> str:
        """With a star for each of their characters, also where a quotation cuts one short with dots."""
        for span in self._spans if "..." in text else ():
            for length in range(len(span) - 1, 1, -1):
                text = text.replace(span[:length] + "...", "*" * length + "...")
                text = text.replace("..." + span[-length:], "..." + "*" * length)
        for word in self._words:
            text = text.replace(word, "*" * len(word))
        return text

    def hide_in(self, outcome: object) -> None:
        """Changes an exception, and those that led to it."""
        pending, seen = [outcome], set()
        while pending:
            error = pending.pop()
            if not isinstance(error, BaseException) or id(error) in seen:
                continue
            seen.add(id(error))
            pending += [error.__cause__, error.__context__, *error.args]
            error.args = tuple(self.hidden(arg) if isinstance(arg, str) else arg for arg in error.args)
            for name in ("strerror", "filename", "url", "msg", "reason"):
                with contextlib.suppress(AttributeError):
                    if isinstance(text := getattr(error, name), str):
                        setattr(error, name, self.hidden(text))
            if hasattr(error, "__notes__"):
                error.__notes__ = list(map(self.hidden, error.__notes__))

    @contextlib.contextmanager
    def hiding(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self:
                self.hide_in(error)
            raise


def _values(options: object) -> Iterator[str]:
    for name, value in options.items() if isinstance(options, Mapping) else ():
        if isinstance(value, str) and name not in _HARMLESS:
            yield from (value, *value.split()[-1:])  # as in "Bearer <token>"
        yield from _values(value)
