"""Which rank writes where, and how all come to the same outcome."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import stat
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from nock import _ranks
from nock._native import EngineError
from nock._options import switches
from nock._ranks import parcels

_Value = TypeVar("_Value")
_STEP = "the writing of a file"

# The local stand-ins for remote files that another rank uploads.
unwanted: set[str] = set()


class Place(NamedTuple):
    """Of the ranks that name one target, the first writes it. With `tempfile`, each names its own."""

    key: str
    writer: int
    is_common: bool  # all ranks name it
    is_private: bool  # all ranks name different ones

    @property
    def is_mine(self) -> bool:
        return self.writer == _ranks.rank() and self.key not in unwanted


def gather(value: _Value) -> list[_Value]:
    return list(map(pickle.loads, _ranks.all_gather(_STEP, pickle.dumps(value))))


def place_named(key: str | None) -> Place:
    """None is for a target within this process. No rank returns before all have come."""
    if not _ranks.are_joined():
        return Place(key or "", _ranks.rank(), is_common=False, is_private=True)
    keys = gather(key or f"rank {_ranks.rank()}")
    own = keys[_ranks.rank()]
    return Place(own, keys.index(own), len(set(keys)) == 1, len(set(keys)) == len(keys))


def place_of(path: str) -> Place:
    """`path` may be a URL."""
    if "://" in path:
        return place_named(None if "memory://" in path else path)
    return place_named(path if path in ("/dev/stdout", "/dev/stderr") else os.path.realpath(path))


@contextlib.contextmanager
def agreed() -> Iterator[None]:
    """No rank leaves the block before all have ended it. If it raises on any, all raise the same.

    A block that takes joint steps must not raise on only some ranks before its last.
    """
    if not _ranks.are_joined():
        yield
        return
    try:
        yield
    except Exception as error:
        # The engine tells the other ranks only that a callback has failed, so what that raised comes first.
        is_hearsay = isinstance(error.__context__, EngineError)
        _raise_first(gather((is_hearsay, parcels.pack(error))), error)
    else:
        _raise_first(gather(None), None)


def _raise_first(failures: list[tuple[bool, bytes]] | list[None], own: Exception | None) -> None:
    ranked = [(failure[0], rank, failure[1]) for rank, failure in enumerate(failures) if failure]
    if not ranked:
        return
    _, rank, parcel = min(ranked)
    first = own if rank == _ranks.rank() and own is not None else parcels.unpack(parcel)
    raise own if own is not None and (type(own), own.args) == (type(first), first.args) else first


def once(place: Place, work: Callable[[], _Value]) -> _Value:
    """The writer of the place does the work, alone, and the others that name it get the result."""
    if not _ranks.are_joined():
        return work()
    result: Any = None
    with agreed(), _ranks.alone():
        if place.is_mine:
            result = work()
    shared: _Value = gather(result)[place.writer]
    return shared


def are_on_one_machine() -> bool:
    """Only there does a file that one rank replaces stay readable for those that have it open."""
    return not _ranks.are_joined() or (not switches.ranks_apart and _have_one_kernel())


@functools.cache
def _have_one_kernel() -> bool:
    boot = str(_ranks.rank())
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as file:
        boot = file.read()
    return len(set(gather(boot))) == 1


def require_seen(path: str) -> None:
    """Raises unless every rank finds at `path` what rank 0 does."""
    sights = gather(_sight_of(path))
    blind = next((rank for rank, sight in enumerate(sights) if sight != sights[0]), None)
    if blind is not None:
        raise OSError(
            f"rank {blind} does not see at {path!r} what rank 0 does; "
            "write to a filesystem that all ranks share"
        )


def _sight_of(path: str) -> tuple[int, int] | None:
    """Opening makes a network filesystem ask its server, and not answer from memory."""
    with contextlib.suppress(OSError):
        os.close(os.open(os.path.dirname(path), os.O_RDONLY | os.O_DIRECTORY))
    try:
        status = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return stat.S_IFMT(status.st_mode), 0
    with contextlib.suppress(OSError), open(path, "rb") as file:
        status = os.fstat(file.fileno())
    return stat.S_IFREG, status.st_size
