"""What a reader of text is given, a path, a URL or a file object, in the form that the engine opens.

    source = TextSource(path_or_buffer, compression, encoding)   # may raise Decline or Skip
    with source.declining(lambda given: pd.read_csv(given, ...)):
        dataset = native_open(source.request(), source.owner)

A file object is consumed, as pandas would consume it. If the block declines, pandas gets the same text.
"""

from __future__ import annotations

import codecs
import contextlib
import io
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

from nock import _errors, _hazards
from nock._decline import Decline, Skip
from nock._native import EngineError
from nock._options import options
from nock._remote import urls

# Python's names and iconv's, for the encodings in which the two agree on every byte.
ENCODINGS = {
    "utf-8": None,
    "utf-8-sig": None,
    "ascii": "ASCII",
    "iso8859-1": "ISO-8859-1",
    "iso8859-2": "ISO-8859-2",
    "iso8859-15": "ISO-8859-15",
    "cp1250": "CP1250",
    "cp1251": "CP1251",
    "cp1252": "CP1252",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
}
_SUFFIXES = {
    ".tar": "tar",
    ".tar.gz": "tar",
    ".gz": "gzip",
    ".zst": "zstd",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zip": "zip",
}
# Below `min_rows` rows of this many bytes, pandas finishes before the engine has paid for its setting up.
_BYTES_PER_ROW = 4
_PIECE = 4 << 20
_IN_MEMORY = 64 << 20  # of a file object; a longer one is copied to a temporary file


class TextSource:
    """
    Attributes:
        name: For messages.
        encoding: Python's own name for it. Even "utf-8-sig" leaves a byte order mark for the parser.
        size: In bytes as they are stored, or None for a stream and for a URL that is not yet opened.
        owner: What the dataset must have as its owner.
    """

    def __init__(
        self,
        given: Any,
        compression: object = "infer",
        encoding: object = None,
        any_size: bool = False,
        storage_options: object = None,
    ) -> None:
        self._given = given
        self._storage_options = storage_options
        self.is_remote = urls.takes_options(given, storage_options)
        self._path = ""
        self._data: bytes | None = None
        self._start: int | None = None  # of a file object that can be rewound
        self._copy: IO[bytes] | None = None
        self._is_text = False
        self.owner: object = None
        is_path = isinstance(given, str | os.PathLike) and not hasattr(given, "read")
        self.name = os.fsdecode(given) if is_path else str(getattr(given, "name", "the file object"))
        self._status = self._look_at_path() if is_path and not self.is_remote else None
        size = self._status.st_size if self._status else None if self.is_remote else self._size_of_object()
        self.compression = _compression(compression, self.name if is_path else "")
        self.name = urls.shown(self.name)
        self.size = size
        least = 0 if any_size else options.min_rows * _BYTES_PER_ROW
        if size is not None and size * (4 if self.compression else 1) < least:
            raise Skip
        self.encoding = _encoding(encoding)
        if self._is_text and (self.compression or self.encoding != _encoding_of(given, self.encoding)):
            raise Decline("a file object of text has a compression or another encoding")

    @property
    def is_stream(self) -> bool:
        """Whether it is a file object that cannot be rewound, and may never end."""
        return self._status is None and self._start is None and not self.is_remote

    def _look_at_path(self) -> os.stat_result:
        if "://" in self.name or "::" in self.name or not isinstance(os.fspath(self._given), str):
            raise Decline("the source is not a local path")
        try:
            self._path = os.path.expanduser(self.name)
            if not os.path.isabs(self._path):
                self._path = os.path.join(os.getcwd(), self._path)
            status = os.stat(self._path)
        except (OSError, ValueError) as error:
            raise Decline(f"the path cannot be read ({error})") from None
        # Files such as those in /proc have contents but no size.
        if not stat.S_ISREG(status.st_mode) or status.st_size == 0:
            raise Decline("the path is not a regular file, or is empty")
        return status

    def _size_of_object(self) -> int | None:
        given = self._given
        if not isinstance(given, io.TextIOBase | io.BufferedIOBase | io.RawIOBase):
            raise Decline("the source is neither a path nor a file object of the io module")
        self._is_text = isinstance(given, io.TextIOBase)
        try:
            if not given.readable():
                raise Decline("the file object cannot be read")
            # The likes of GzipFile say that they can seek even when what they wrap cannot.
            raw = getattr(given, "buffer", given)
            raw = getattr(raw, "raw", raw)
            if type(raw) not in (io.FileIO, io.BytesIO, io.StringIO) or not given.seekable():
                return None
            start = given.tell()
            end = given.seek(0, os.SEEK_END)
            given.seek(start)
        except (OSError, ValueError) as error:
            raise Decline(f"the file object cannot be read ({error})") from None
        self._start = start
        return end - start if start <= end else None

    def request(self) -> tuple[bytes, bytes | None, str, str | None, int]:
        """For `nk_py_with_text`. The first call consumes a file object, and sets `owner`."""
        if self.owner is None:
            if self.is_remote:
                self._open_remote()
            elif self._status is None:
                self._consume()
            else:
                self.owner = _hazards.watch([self._status])
        encoding = None if self._is_text else ENCODINGS[self.encoding]
        return (
            os.fsencode(self._path or self.name),
            self._data,
            self.compression or "",
            encoding,
            options.threads,
        )

    def _open_remote(self) -> None:
        """The engine downloads it whole, so nothing that happens to it later matters."""
        from nock._remote.opening import file_for_pandas

        file = file_for_pandas(self._given, self._storage_options)
        if file.st_size == 0:
            raise Decline("the file is empty")
        self.owner, self._path, self.size = file, file.locator, file.st_size
        self.compression = "gzip" if file.is_gzipped else self.compression

    def _consume(self) -> None:
        given = self._given
        if type(given) is io.BytesIO and self._start == 0:
            self.owner = self._data = given.getvalue()  # shared until either side writes
            given.seek(0, os.SEEK_END)
            return
        pieces: list[bytes] = []
        size = 0
        while piece := given.read(_PIECE):
            pieces.append(piece.encode("utf-8", "surrogatepass") if self._is_text else piece)
            size += len(pieces[-1])
            if size > _IN_MEMORY:
                self._copy = self._copy or tempfile.NamedTemporaryFile(prefix="nock-")  # noqa: SIM115
                self._copy.writelines(pieces)
                pieces.clear()
        if self._copy is None:
            self.owner = self._data = b"".join(pieces)
        else:
            self._copy.flush()
            self.owner, self._path = self._copy, self._copy.name

    def again(self) -> Any:
        """The source as pandas should get it, after `request`."""
        if self._status is not None or self.owner is None or self.is_remote:
            return self._given
        if self._start is not None:
            self._given.seek(self._start)
            return self._given
        raw: IO[bytes] = io.BytesIO(self._data or b"") if self._copy is None else open(self._path, "rb")  # noqa: SIM115
        if not self._is_text:
            return raw
        if self.encoding == "utf-8":
            return io.TextIOWrapper(raw, "utf-8", "surrogatepass", newline="")
        with raw:
            return io.StringIO(raw.read().decode("utf-8", "surrogatepass"), newline="")

    @contextlib.contextmanager
    def declining(self, in_pandas: Callable[[Any], object]) -> Iterator[None]:
        """Makes a decline or an engine's error in the block leave the text to pandas, which then decides
        whether it is bad, and which exception that is. `in_pandas` repeats the call on another source."""
        try:
            yield
        except EngineError as error:
            _errors.raise_if_remote(error, self.is_remote)
            status, reason = error.args[:2]
            if status == "no_memory":
                raise MemoryError(reason) from None
        except Decline as decline:
            if decline.instead is not None:
                raise
            reason = decline.reason
        else:
            return
        again = self.again()
        raise Decline(reason, None if again is self._given else lambda: in_pandas(again)) from None


def _compression(given: object, path: str) -> str | None:
    if isinstance(given, dict) and given.keys() == {"method"}:
        given = given["method"]
    if given == "infer":
        given = next((name for suffix, name in _SUFFIXES.items() if path.lower().endswith(suffix)), None)
    if given not in (None, "gzip", "zstd"):
        raise Decline(f"the compression {given!r} is not supported")
    return None if given is None else str(given)


def _encoding(given: object) -> str:
    try:
        name = codecs.lookup(given or "utf-8").name  # type: ignore[arg-type]
    except (LookupError, TypeError, ValueError):
        name = None
    if name not in ENCODINGS:
        raise Decline(f"the encoding {given!r} is not supported")
    return name


def _encoding_of(text_object: Any, wanted: str) -> str:
    """A file object of text decodes for itself, so any encoding will do unless another was asked for."""
    own = getattr(text_object, "encoding", None)
    return wanted if own is None or wanted == "utf-8" else _encoding(own)
