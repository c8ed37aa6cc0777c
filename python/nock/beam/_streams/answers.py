"""What the front end is told when it asks whether a stream has some kind of row.

In time a stream may have any, so the answer is yes, which gives the wider dtype or the general plan. Only if
the call then cannot be translated is it no, and a step beside it fails the pipeline if such a row comes.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from nock import _dispatch, _errors
from nock._decline import Decline, Invalid
from nock._elsewhere import NeedsRows
from nock._native import Plan
from nock.beam import _questions
from nock.beam._streams import cutter

_MOST_RETURNS = 8  # to an earlier question than the last, in one call


class _Attempt:
    def __init__(self, denied: set[int]) -> None:
        self.denied = denied
        self.asked: list[Plan] = []


class _Current(threading.local):
    attempt: _Attempt | None = None


_current = _Current()


def has_rows(plan: Plan) -> bool:
    attempt = _current.attempt
    if attempt is None:
        return True
    attempt.asked.append(plan)
    return len(attempt.asked) - 1 not in attempt.denied


def translate(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    outer, trace = _current.attempt, _questions.current.trace
    refusal = None if trace is None else trace.refusal
    denied: set[int] = set()
    reasons: dict[int, str] = {}
    returns = 0
    while True:
        attempt = _current.attempt = _Attempt(denied)
        try:
            result = _dispatch.translate(function, args, kwargs)
            break
        except (Decline, NeedsRows) as error:
            last = max(set(range(len(attempt.asked))) - denied, default=-1)
            returns += last < len(attempt.asked) - 1
            is_final = isinstance(error, Invalid) or getattr(error, "instead", None)
            if last < 0 or returns > _MOST_RETURNS or is_final:
                raise
            denied = {last, *(place for place in denied if place < last)}
            reasons[last] = error.reason if isinstance(error, Decline) else "it would need to see them all"
            if trace is not None:
                trace.refusal = refusal
        finally:
            _current.attempt = outer
    for place, plan in enumerate(attempt.asked):
        if place in denied:
            cutter.forbid_rows(plan, _errors.where(), reasons[place])
    return result
