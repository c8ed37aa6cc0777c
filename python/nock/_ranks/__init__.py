"""Ranks: processes that an MPI launcher has started, all of which run the same program.

| Module    | Job                                                          |
|-----------|--------------------------------------------------------------|
| here      | this rank's place, and the steps that ranks take together    |
| `start`   | joining, and making the ranks' programs alike                |
| `ending`  | uncaught exceptions                                          |
| `parcels` | an exception on its way to the other ranks                   |

Where `are_joined()` is false, a step involves only this process.
"""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from nock import _native
from nock._native import rank
from nock._native import rank_count as count
from nock._native import ranks_are_joined as are_joined

__all__ = ["all_gather", "alone", "are_joined", "count", "listed", "on_first", "rank"]

_Result = TypeVar("_Result")


def all_gather(what: str, payload: bytes | memoryview) -> list[bytes]:
    """Every rank's payload, by rank. `what`, such as "a checkpoint", must be the same on all."""
    if not are_joined():
        return [bytes(payload)]
    from nock import _errors

    with _errors.translated():
        return _native.all_gather(what, payload)


def on_first(what: str, work: Callable[[], _Result]) -> _Result:
    """Once all ranks have come here, rank 0 works alone. All get its result, or raise its exception.

    `work` must not evaluate a deferred frame that outlives it, or the ranks' later plans would differ.
    """
    if not are_joined():
        return work()
    from nock._ranks import parcels

    all_gather(what, b"")
    if rank() > 0:
        has_failed, outcome = pickle.loads(all_gather(what, b"")[0])
        if has_failed:
            raise parcels.unpack(outcome)
        return outcome
    try:
        with alone():
            result = work()
        message = pickle.dumps((False, result))
    except BaseException as error:
        all_gather(what, pickle.dumps((True, parcels.pack(error))))
        raise
    all_gather(what, message)
    return result


def listed(values: Iterable[_Result]) -> list[_Result]:
    """A set's order changes with the hash seed, so ranks sort its members to come to the same plan."""
    return sorted(values, key=repr) if count() > 1 and isinstance(values, set | frozenset) else list(values)


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Within the block, this thread's queries use no other rank."""
    _native.work_alone(True)
    try:
        yield
    finally:
        _native.work_alone(False)
