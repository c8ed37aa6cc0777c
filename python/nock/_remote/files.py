"""One version of a remote object, and the threads that answer the engine's requests for its bytes."""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import threading
import weakref
from collections.abc import Callable

from nock._native import Request
from nock._remote.attempts import MOST_IN_FLIGHT, attempt
from nock._remote.urls import Secrets

_numbers = itertools.count(1)
_files: weakref.WeakValueDictionary[int, RemoteFile] = weakref.WeakValueDictionary()


class RemoteFile:
    """Whatever the engine makes of it must be owned by something that holds it.

    Attributes:
        name: its URL, without credentials.
        st_size: as in the status of a local file, in whose place it stands.
        locator: what the engine takes in place of a path.
        is_gzipped: whether a web server says that it has compressed it.
    """

    is_gzipped = False

    def __init__(self, name: str, size: int, secrets: Secrets) -> None:
        self.name = name
        self.st_size = size
        self._secrets = secrets
        number = next(_numbers)
        self.locator = f"remote:{number}:{size}:{name}"
        _files[number] = self
        _threads.keep_one_idle()

    def fetch(self, offset: int, into: memoryview) -> None:
        """One attempt to fill `into`, from any thread. Raises `Changed` rather than give other bytes."""
        raise NotImplementedError

    def version(self) -> str:
        """What changes whenever the object does; empty if the server gives nothing of the kind."""
        return ""

    def read(self, offset: int, into: memoryview, is_wanted: Callable[[], bool] = lambda: True) -> None:
        attempt(f"read {self.name!r}", self._secrets, lambda: self.fetch(offset, into), is_wanted)

    def contents(self) -> bytearray:
        data = bytearray(self.st_size)
        self.read(0, memoryview(data))
        return data


class _Threads:
    """They start as requests pile up, and then stay. Exit does not wait for them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._count = self._idle = 0

    def keep_one_idle(self, leaving: int = 0) -> None:
        with self._lock:
            self._idle -= leaving
            if self._idle or self._count == MOST_IN_FLIGHT:
                return
            try:
                threading.Thread(target=self._serve, name="nock-remote", daemon=True).start()
            except RuntimeError:  # fewer threads are only slower
                if not self._count:
                    raise
            else:
                self._count += 1
                self._idle += 1

    def _serve(self) -> None:
        while True:
            request = Request()
            self.keep_one_idle(leaving=1)
            failure = _answer(request)
            with self._lock:
                self._idle += 1
            request.finish(*failure)
            del request


def _answer(request: Request) -> tuple[()] | tuple[int, bytes]:
    number, offset = request.place()
    try:
        with memoryview(request) as room:  # type: ignore[arg-type]
            _files[number].read(offset, room, request.is_wanted)
    except OSError as error:
        return error.errno or errno.EIO, str(error.strerror).replace("\0", " ").encode(errors="replace")
    except BaseException as error:  # a query waits for an answer, whatever it is
        return errno.EIO, f"a remote file cannot be read ({type(error).__name__})".encode()
    return ()


def _start_anew_in_child() -> None:
    global _threads
    _threads = _Threads()
    if _files:
        with contextlib.suppress(RuntimeError):
            _threads.keep_one_idle()


_threads = _Threads()
os.register_at_fork(after_in_child=_start_anew_in_child)
