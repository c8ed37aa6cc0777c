"""What nock has done in this process: native calls, queries, fallbacks and memory."""

from __future__ import annotations

import collections
import contextvars
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import pandas as pd

from nock import _errors, _native
from nock._options import options

_MAX_FALLBACKS = 10_000
_Result = TypeVar("_Result")


class FallbackError(RuntimeError):
    """A call needs pandas, and `options.on_fallback` is "raise"."""


class FallbackWarning(pd.errors.PerformanceWarning):
    """A call needs pandas, and `options.on_fallback` is "warn"."""


@dataclass(slots=True)
class Fallback:
    """A call that pandas ran: its name, why, the user's "file:line", and how long pandas took."""

    call: str
    reason: str
    where: str
    seconds: float = 0.0


@dataclass(slots=True)
class Stats:
    """Totals since the process began."""

    native_calls: int = 0
    queries: int = 0
    bytes_read: int = 0
    bytes_spilled: int = 0
    shuffles: int = 0
    bytes_shuffled: int = 0


@dataclass(frozen=True, slots=True)
class OperatorMemory:
    """The bytes that one operator of a query holds, has held at most, and has written to spill files."""

    name: str
    current: int
    peak: int
    spilled: int


@dataclass(frozen=True, slots=True)
class QueryMemory:
    """The same for a whole query: now if it is running, and otherwise when it ended."""

    running: bool
    current: int
    peak: int
    spilled: int
    operators: list[OperatorMemory]


@dataclass(frozen=True, slots=True)
class Memory:
    """The bytes that the engine holds, results still in use included. `limit` is None if there is none."""

    current: int
    peak: int
    limit: int | None
    queries: list[QueryMemory] = field(default_factory=list, repr=False, compare=False)


class Profiler(Protocol):
    def timed(self, function: Callable[..., _Result], /, *args: Any) -> _Result: ...
    def add(self, fallback: Fallback) -> None: ...


class JitScope(NamedTuple):
    """The call of a `nock.jit` function that is under way."""

    is_strict: bool
    reported: set[str]  # the loops that have fallen back in it

    def within(self, is_strict: bool) -> JitScope:
        return JitScope(self.is_strict or is_strict, self.reported)


jit_scope: contextvars.ContextVar[JitScope | None] = contextvars.ContextVar("nock.jit", default=None)
profile: Profiler | None = None  # while a report is being gathered
totals = Stats()
_fallbacks: collections.deque[Fallback] = collections.deque(maxlen=_MAX_FALLBACKS)


def fallbacks() -> list[Fallback]:
    """The calls that pandas ran in the engine's place, oldest first: the last 10,000 of them."""
    return list(_fallbacks)


def stats() -> Stats:
    """How many calls the engine took, how many queries it ran, and the bytes it read, spilled and sent."""
    return Stats(
        totals.native_calls,
        totals.queries,
        totals.bytes_read,
        _native.bytes_spilled(),
        *_native.shuffle_totals(),
    )


def memory() -> Memory:
    """The engine's memory now, at its highest, and at most; and that of recent and running queries."""
    queries: list[QueryMemory] = []
    for depth, name, current, peak, spilled, running in _native.query_memory():
        if depth == 0:
            queries.append(QueryMemory(bool(running), current, peak, spilled, []))
        else:
            queries[-1].operators.append(OperatorMemory(name, current, peak, spilled))
    return Memory(*_native.memory(), options.memory_limit, queries)


def as_engine(function: Callable[..., _Result], /, *args: Any) -> _Result:
    """Calls `function`. A report counts the time as the engine's."""
    return function(*args) if profile is None else profile.timed(function, *args)


def forget_fallbacks() -> None:
    _fallbacks.clear()


def record_fallback(call: str, reason: str, loop_at: str | None = None) -> Fallback:
    """`loop_at` is the place of a loop that is not compiled; otherwise pandas is about to run a call."""
    fallback = Fallback(call, reason, loop_at or _errors.where())
    runner = "Python" if loop_at else "pandas"
    if (scope := jit_scope.get()) is not None and scope.is_strict:
        raise FallbackError(f"{fallback.where}: {call} needs {runner}, because {reason} (strict=True)")
    if options.on_fallback == "raise":
        raise FallbackError(f"{call} needs {runner}, because {reason} (nock.options.on_fallback is 'raise')")
    _fallbacks.append(fallback)
    if profile is not None:
        profile.add(fallback)
    if options.on_fallback == "warn":
        frame = _errors.user_frame()
        warnings.warn_explicit(
            f"{call} falls back to {runner}, because {reason}",
            FallbackWarning,
            frame.f_code.co_filename,
            frame.f_lineno,
            frame.f_globals.get("__name__"),
            frame.f_globals.setdefault("__warningregistry__", {}),
        )
    return fallback
