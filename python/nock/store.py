"""Named objects in shared memory, which the user's processes get without a copy. See `docs/store.md`."""

from __future__ import annotations

import builtins as _builtins
import datetime as _datetime
import os as _os
import threading as _threading
from typing import Any as _Any
from typing import NamedTuple as _NamedTuple

import numpy as _np

from nock import _errors, _native
from nock._options import options as _options
from nock._store import arrays as _arrays
from nock._store import items as _items

# Without `list`, which `from nock.store import *` would put in place of the built-in one.
__all__ = ["Draft", "Entry", "clean", "contains", "create", "delete", "get", "put"]

_EPOCH = _datetime.datetime.fromtimestamp(0, _datetime.UTC)


class Entry(_NamedTuple):
    """One object, as `list` finds it."""

    name: str
    kind: str
    bytes: int
    on_disk: bool
    pinned: bool
    created: _datetime.datetime
    used: _datetime.datetime


def put(name: str, value: _Any, *, replace: bool = False) -> None:
    """Copies a frame, an Arrow table, a tensor, or dicts and lists of them, into a new object, and seals it.

    A name that is taken raises `FileExistsError`, unless `replace` is true.
    """
    _check(name)
    try:
        item = _items.encode(value, 0)
    except _items.Refusal as refusal:
        place = f" at value{''.join(reversed(refusal.places))}" if refusal.places else ""
        raise TypeError(f"the store, which never pickles, cannot hold {refusal.what}{place}") from None
    _call(_native.store_create, _settings(), name, item, replace, True)


def get(name: str, *, timeout: float | None = 0) -> _Any:
    """The value, in the store's memory, which is pinned while any of it is in use. Writes to it are private.

    A name that is not there raises `KeyError`. With a `timeout`, this waits so many seconds for it to be
    sealed and then raises `TimeoutError`; with None, it waits for ever.
    """
    _check(name)
    if timeout is not None and not timeout >= 0:
        raise ValueError(f"timeout must be None or a number of seconds, not {timeout!r}")
    stored = _call(_native.store_get, _settings(), name, -1 if timeout is None else timeout)
    if stored is None:
        raise (
            TimeoutError(f"the store had no object {name!r} after {timeout} seconds")
            if timeout
            else KeyError(name)
        )
    return _call(stored.build, _items.decode)


def delete(name: str, *, missing_ok: bool = False) -> None:
    """Frees the name at once. Whoever has got the object keeps it; its memory goes with the last of them."""
    _check(name)
    if not _call(_native.store_delete, _settings(), name) and not missing_ok:
        raise KeyError(name)


def contains(name: str) -> bool:
    """Whether an object of this name is sealed. Asking counts as a use of it."""
    _check(name)
    return _call(_native.store_get, _settings(), name, 0) is not None


def list() -> _builtins.list[Entry]:
    """The sealed objects, by name."""
    return [
        Entry._make(
            [*facts, *(_EPOCH + _datetime.timedelta(microseconds=time // 1000) for time in (created, used))]
        )
        for *facts, created, used in _call(_native.store_list, _settings())
    ]


def clean() -> int:
    """Deletes every object that no process is using, and returns how many."""
    return int(_call(_native.store_clean, _settings()))


class Draft:
    """A tensor that is filled in place, through `array`, and that nobody else sees until it is sealed.

    `with` gives the array, and seals it at the end of the block, or discards it after an exception.
    """

    def __init__(self, stored: _native.Stored) -> None:
        self._stored: _native.Stored | None = stored
        self._lock = _threading.Lock()

    @property
    def array(self) -> _np.ndarray:
        array: _np.ndarray = self._open().build(_items.decode)
        return array

    def seal(self) -> None:
        """Publishes it. Its arrays stay valid, but later writes to them are private."""
        with self._lock:
            _call(self._open().seal)
            self._stored = None

    def discard(self) -> None:
        """Gives it up, unless it is sealed. Its memory goes with the last of its arrays."""
        self._stored = None

    def __enter__(self) -> _np.ndarray:
        return self.array

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        try:
            if kind is None and self._stored is not None:
                self.seal()
        finally:
            self.discard()

    def _open(self) -> _native.Stored:
        if self._stored is None:
            raise ValueError("the draft has been sealed or discarded")
        return self._stored


def create(name: str, shape: _Any, dtype: _Any = float, *, replace: bool = False) -> Draft:
    """A `Draft` of zeros, so that a tensor can be made in the store and never copied."""
    _check(name)
    model = _np.broadcast_to(_np.zeros((), dtype), shape)
    if model.dtype.hasobject:
        raise TypeError(f"a draft cannot hold objects, as the dtype {model.dtype} does")
    item = _arrays.tensor_item(model.dtype, model.shape, None, 0)
    return Draft(_call(_native.store_create, _settings(), name, item, replace, False))


def _check(name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"a name in the store is a str, not {type(name).__name__}")


def _settings() -> tuple[bytes, bytes, int]:
    folder, disk_folder = _os.fsencode(_options.store_dir or ""), _os.fsencode(_options.store_disk_dir or "")
    return folder, disk_folder, _options.store_capacity or 0


def _call(function: _Any, *arguments: _Any) -> _Any:
    try:
        return function(*arguments)
    except _native.EngineError as error:
        status, message, *_ = error.args
        raise ValueError(message) if status == "invalid" else _errors.to_exception(error) from None
