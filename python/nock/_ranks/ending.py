"""An uncaught exception makes a rank leave the others. `python/binding/job.c` sees to other ways to end."""

from __future__ import annotations

import contextlib
import sys
import traceback
import zlib
from collections.abc import Callable
from types import TracebackType

from nock import _native
from nock._ranks import count, rank
from nock._ranks.parcels import text_of

_Hook = Callable[[type[BaseException], BaseException, TracebackType | None], object]
_HASHES_DIFFER = (
    "The ranks iterate over sets of strings in different orders. If the program depends on such an order, "
    "sort the set, or give all ranks the same PYTHONHASHSEED."
)


def watch(hashes_differ: bool) -> None:
    show: _Hook = sys.excepthook

    def hook(cls: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        # Libraries call the hook too, to show an error that the program survives.
        if count() == 1 or getattr(sys, "last_value", None) is not error:
            show(cls, error, trace)
        elif _leave(error):
            if hashes_differ and text_of(error).startswith("the ranks have parted ways"):
                error.add_note(_HASHES_DIFFER)
            if rank() > 0:
                print(f"nock: on rank {rank()} of {count()}:", file=sys.stderr)
            show(cls, error, trace)

    sys.excepthook = hook


def _leave(error: BaseException) -> bool:
    """Whether this rank is the one to show the error."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()
    text = text_of(error)
    theirs = _native.cause_of_others()
    if theirs is not None and theirs in text:
        return _native.leave_ranks(_encoded(theirs), True, 0)
    what = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return _native.leave_ranks(_encoded(what + _place_of(error)), False, zlib.crc32(_encoded(what)))


def _place_of(error: BaseException) -> str:
    """The program's innermost line, outside nock and pandas."""
    places = [
        f" (at {frame.f_code.co_filename}:{line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in ("nock", "pandas")
    ]
    return places[-1] if places else ""


def _encoded(text: str) -> bytes:
    return text.replace("\0", r"\0").encode(errors="backslashreplace")
