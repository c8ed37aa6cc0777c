"""Says on which line of which file pandas met bytes that are not in the encoding that it was given."""

from __future__ import annotations

import codecs
import contextlib
import io
import os
from typing import IO, Any

from nock import _pandas_private as private
from nock._remote import urls

_PIECE = 1 << 16


def add_place(error: UnicodeDecodeError, given: Any, keywords: dict[str, Any]) -> None:
    """Reads the source again, if it is a local file or in memory."""
    is_path = isinstance(given, str | os.PathLike)
    name = os.fsdecode(given) if is_path else getattr(given, "name", None)
    encoding = keywords.get("encoding") or getattr(given, "encoding", None) or "utf-8"
    line = None
    with contextlib.suppress(OSError, EOFError, ValueError):
        if type(given) is io.BytesIO and keywords.get("compression", "infer") in ("infer", None):
            line = _first_bad_line(io.BytesIO(given.getvalue()), encoding)
        elif isinstance(name, str) and os.path.isfile(os.path.expanduser(name)):
            with private.decompressed(name, keywords.get("compression", "infer")) as opened:
                line = _first_bad_line(opened.handle, encoding)
    source = f"'{urls.shown(name)}'" if isinstance(name, str) else "the file object"
    place = source if line is None else f"line {line} of {source}"
    error.add_note(
        f"{place} is not {encoding} text: pass the file's `encoding`, or let nock.open() detect it"
    )


def _first_bad_line(file: IO[bytes], encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line, size = 1, _PIECE
    data = b""
    while data or (data := file.read(_PIECE)):
        state = decoder.getstate()
        try:
            line += decoder.decode(data[:size]).count("\n")
            data = data[size:]
        except UnicodeError:
            if size == 1:
                return line
            decoder.setstate(state)
            size //= 2
    return line if decoder.getstate()[0] else None
