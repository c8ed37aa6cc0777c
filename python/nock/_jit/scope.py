"""The call of a `nock.jit` function that is under way, and how its loops report a fallback."""

from __future__ import annotations

from nock._report import JitScope as Scope
from nock._report import jit_scope as current
from nock._report import record_fallback

__all__ = ["ORIGINAL", "SPREAD", "NotCompiled", "Scope", "current", "fall_back"]

ORIGINAL = "_nock_original"  # on a decorated function
SPREAD = "_nock_spread"  # likewise, if there are several ranks


class NotCompiled(Exception):
    """Why a loop stays in Python, or why a `prange` runs on one thread."""


def fall_back(filename: str, line: int, reason: str) -> None:
    """Once for each loop in a call, however often the loop is reached."""
    scope, where = current.get(), f"{filename}:{line}"
    if scope is None or scope.is_strict or where not in scope.reported:
        record_fallback("nock.jit", reason, where)
    if scope is not None:
        scope.reported.add(where)
