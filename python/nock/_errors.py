"""Errors that depend on values: raised when the value is computed, as pandas would raise them."""

from __future__ import annotations

import contextlib
import itertools
import sys
import threading
import zlib
from collections.abc import Hashable, Iterator, Sequence
from types import CodeType, FrameType
from typing import Any, NamedTuple

import pandas as pd

from nock import _pandas_private as private
from nock import _ranks
from nock._native import TICKETS, EngineError
from nock._options import options


class _Site(NamedTuple):
    exception: type[Exception]
    message: str | None
    where: str


class _Current(threading.local):
    may_fail = False  # whether the call that is being translated has asked for a tag
    cannot_wait = False  # whether it reads something that may change without notice
    operands: Sequence[Any] = ()  # of that call
    call: str | None = None  # its name


current = _Current()
_sites: dict[int, _Site] = {}
_tags: dict[_Site, int] = {}
_lock = threading.Lock()
_held: dict[int, BaseException] = {}
_tickets = itertools.count()
# A query may have one from each thread, and drops those of its trial runs.
_MOST_HELD = 512
_MOST_TAGS = 2**31 - 1

_DEFAULT_EXCEPTIONS: dict[str, type[Exception]] = {
    "no_memory": MemoryError,
    "value": ValueError,
    "overflow": OverflowError,
    "zero_division": ZeroDivisionError,
    "io": OSError,
    "corrupt": OSError,
    "unsupported": NotImplementedError,
    "type": TypeError,
}


def may_fail(exception: type[Exception], message: str | None = None) -> int:
    """The `tag` for an engine call that some values make fail, as in `call("cast", x, type=t, tag=...)`.

    The failure raises `exception`, with `message` or else the engine's, and names the user's line. If
    that line is inside a `try` or `with` block, the result is computed at once, so the handler sees it.
    """
    current.may_fail = True
    return tag_for(exception, message)


def tag_for(exception: type[Exception], message: str | None = None) -> int:
    """The same, for work that is done before the call returns."""
    names = series_names(current.operands)
    site = _Site(exception, message, f"on {columns_phrase(names)} at {where()}" if names else f"at {where()}")
    if site not in _tags:
        # Not a running number, which would differ between ranks once one had made a call by itself.
        tag = zlib.crc32(ascii(site).encode()) % _MOST_TAGS + 1
        with _lock:
            while _sites.setdefault(tag, site) != site:
                tag = tag % _MOST_TAGS + 1
            _tags[site] = tag
    return _tags[site]


def sites_of(tags: Sequence[int]) -> dict[int, Any]:
    """What another process must `learn_sites` to raise the same errors. It can be pickled."""
    return {tag: _sites[tag] for tag in tags if tag in _sites}


def learn_sites(sites: dict[int, Any]) -> None:
    with _lock:
        _sites.update(sites)


def series_names(operands: Sequence[Any]) -> list[Hashable]:
    names = (vars(operand).get(private.SERIES_NAME) for operand in operands if isinstance(operand, pd.Series))
    return list(dict.fromkeys(name for name in names if name is not None))


def columns_phrase(labels: Sequence[Hashable]) -> str:
    return f"column{'s' if len(labels) > 1 else ''} {', '.join(map(repr, labels))}"


def hold(error: BaseException) -> int:
    """Keeps what a user's function raised. Its ticket comes back from the engine as a negative errno."""
    ticket = next(_tickets) % _MOST_HELD + 1
    _held[ticket] = error
    return ticket


def to_exception(error: EngineError) -> BaseException:
    """What pandas raises where the engine raised `error`."""
    status, message, tag, errno = error.args
    if errno < 0:
        return _released(-errno, message)
    if tag in _sites and status in ("value", "overflow", "zero_division"):
        site = _sites[tag]
        detail = message if site.message is None else f"{site.message}: {message}"
        return site.exception(f"{detail} (in the operation {site.where})")
    if errno:
        return OSError(errno, message)
    if status == "no_memory" and message.startswith("the result has"):
        message += " (see to_parquet, to_csv, to_batches and nock.options.memory_limit)"
    return _DEFAULT_EXCEPTIONS.get(status, RuntimeError)(message)


def _released(number: int, message: str) -> BaseException:
    """After a joint step all ranks have the same number, which names the holder of the error, from 1."""
    holder, ticket = divmod(number, TICKETS)
    is_own = holder - 1 in (-1, _ranks.rank())
    error = (_held.pop(ticket, None) if is_own else None) or RuntimeError(message)
    if not holder or not _ranks.are_joined():
        return error
    from nock._ranks import parcels

    sent = _ranks.all_gather("an error in a function", parcels.pack(error) if is_own else b"")
    return error if is_own else parcels.unpack(sent[holder - 1])


def raise_if_remote(error: BaseException, is_remote: bool) -> None:
    """A transfer that has failed after all its attempts is not for pandas to make again."""
    if is_remote and isinstance(error, EngineError) and error.args[0] == "io":
        raise to_exception(error) from None


@contextlib.contextmanager
def translated() -> Iterator[None]:
    """The engine's errors leave the block as pandas'."""
    try:
        yield
    except EngineError as error:
        raise to_exception(error) from None


def user_frame() -> FrameType:
    """The innermost stack frame that is not nock's."""
    frame = sys._getframe(1)
    while frame.f_back is not None and f"{frame.f_globals.get('__name__')}.".startswith("nock."):
        frame = frame.f_back
    return frame


def user_stack_level() -> int:
    """The `stacklevel` with which the caller's warning points at the user's line."""
    level, frame, user = 1, sys._getframe(1), user_frame()
    while frame is not user and frame.f_back is not None:
        level, frame = level + 1, frame.f_back
    return level


def where() -> str:
    frame = user_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def user_has_handler(within: CodeType | None = None) -> bool:
    """Whether the user's current line is inside a `try` or `with` block, or is called from one in its module.

    Those of other modules do not count: a notebook or a test runner has one around everything. Nor do those
    outside the call of `within`.
    """
    frame: FrameType | None = user_frame()
    module = frame and frame.f_globals
    while frame is not None and frame.f_code is not within:
        if frame.f_globals is module and _is_guarded(frame):
            return True
        frame = frame.f_back
    return False


def is_due() -> bool:
    """Whether the call that is being translated may fail, and somebody waits for that now."""
    return current.may_fail and (options.eager or user_has_handler())


def _is_guarded(frame: FrameType) -> bool:
    instruction = frame.f_lasti // 2
    return any(0 <= instruction - start < length for start, length, _, _ in handlers_of(frame.f_code))


def handlers_of(code: CodeType) -> Iterator[tuple[int, ...]]:
    """For each, a start, a length and a target in units of two bytes; and twice the stack's depth, plus one
    if the handler is given the place of the error too."""
    return zip(*[_varints(code.co_exceptiontable)] * 4, strict=False)


def _varints(table: bytes) -> Iterator[int]:
    value = 0
    for byte in table:
        value = value << 6 | byte & 63
        if not byte & 64:
            yield value
            value = 0
