"""Hears of the objects that this process is about to change through fsspec, as pandas itself does."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# For each method, the places and keywords of the paths that it changes.
_FIRST = ((0, "path"),)
_CHANGES = {
    **dict.fromkeys(("pipe", "pipe_file", "rm", "rm_file", "touch"), _FIRST),
    **dict.fromkeys(("put", "put_file"), ((1, "rpath"),)),
    **dict.fromkeys(("copy", "cp_file"), ((1, "path2"),)),
    **dict.fromkeys(("mv", "mv_file"), ((0, "path1"), (1, "path2"))),
    "open": _FIRST,
}

_Listener = Callable[[str], None]


@functools.cache
def report_to(listener: _Listener, cls: Any) -> None:
    """For all clients of the class, those that exist already too."""
    if cls.async_impl:
        _wrap_coroutines(listener)
    for name in ("open",) if cls.async_impl else _CHANGES:
        if hasattr(cls, name):
            setattr(cls, name, _reporting(listener, name, getattr(cls, name)))


def _reporting(listener: _Listener, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def report(client: Any, /, *args: Any, **keywords: Any) -> Any:
        mode = args[1] if len(args) > 1 else keywords.get("mode", "rb")
        if name != "open" or mode not in ("r", "rb", "rt"):
            _report(listener, name, args, keywords)
        return method(client, *args, **keywords)

    return report


@functools.cache
def _wrap_coroutines(listener: _Listener) -> None:
    """The blocking methods of an asynchronous client are its own attributes, but all go through `sync`."""
    from fsspec import AbstractFileSystem, asyn

    original = asyn.sync

    @functools.wraps(original)
    def sync(loop: object, func: Any, *args: Any, **keywords: Any) -> Any:
        given = args[1:] if args and isinstance(args[0], AbstractFileSystem) else args
        _report(listener, getattr(func, "__name__", "").lstrip("_"), given, keywords)
        return original(loop, func, *args, **keywords)

    asyn.sync = sync


def _report(listener: _Listener, name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> None:
    for place, keyword in _CHANGES.get(name, ()):
        given = args[place] if place < len(args) else keywords.get(keyword)
        for path in given if isinstance(given, list | tuple | set | dict) else [given]:
            if isinstance(path, str):
                listener(path)
