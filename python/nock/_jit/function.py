"""The decorated function: what holds for the length of a call, and what happens to its result."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from nock import _deferred, _install, _ranks
from nock._callback import call_back
from nock._jit import rewrite, source
from nock._jit.scope import ORIGINAL, SPREAD, Scope, current, fall_back


def decorate(function: Any, strict: bool) -> Callable[..., Any]:
    if not isinstance(function, FunctionType):
        raise TypeError(f"nock.jit takes a Python function, not a {type(function).__name__}")
    if function.__code__.co_flags & (
        inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
    ):
        raise TypeError(f"nock.jit cannot take a generator or a coroutine, such as {function.__name__}")
    obstacle = None
    try:
        body = rewrite.with_loops_offered(function) if source.has_loops(function.__code__) else function
    except source.NoSource as error:
        body, obstacle = function, str(error)
    alone = _wrapped(function, body, strict, obstacle)
    if _ranks.count() == 1:
        return alone
    from nock._jit.spread.function import Spread

    return Spread(function, alone, lambda body: _wrapped(function, body, strict, None)).jitted


def explain(function: Any) -> str | None:
    """None unless it is a decorated function."""
    if not hasattr(function, ORIGINAL):
        return None
    if not hasattr(function, SPREAD):
        return f"{function.__name__} runs on one rank, so nothing is distributed"
    return str(getattr(function, SPREAD).explain())


def _wrapped(
    function: FunctionType, body: Callable[..., Any], strict: bool, obstacle: str | None
) -> Callable[..., Any]:
    code = function.__code__

    @functools.wraps(function)
    def jitted(*args: Any, **kwargs: Any) -> Any:
        _install.load()
        _install.install()
        outer = current.get()
        token = current.set(Scope(strict, set()) if outer is None else outer.within(strict))
        try:
            if obstacle is not None:
                fall_back(code.co_filename, code.co_firstlineno, obstacle)
            result = call_back(body, *args, **kwargs)
            if outer is None:
                _compute_together(result)
            return result
        finally:
            current.reset(token)

    setattr(jitted, ORIGINAL, function)
    return jitted


def _compute_together(result: object) -> None:
    """A lone frame stays deferred, so that the caller's steps join its plan. Several share one query."""
    if isinstance(result, tuple | list | dict):
        frames = list(filter(_deferred.is_deferred, result.values() if isinstance(result, dict) else result))
        if len(frames) > 1:
            _deferred.force(*frames)
