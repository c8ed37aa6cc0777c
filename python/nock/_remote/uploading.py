"""Writing to a store. The writers make local files as they always do, and those are uploaded when whole."""

from __future__ import annotations

import contextlib
import errno
import os
import posixpath
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping

from nock import _hazards, _ranks
from nock._decline import Decline
from nock._options import options
from nock._remote import urls
from nock._remote.attempts import concurrently
from nock._remote.opening import Manner, declining, locate
from nock._remote.store import Store

_UPLOADS_AT_ONCE = 8
_SUFFIX_LENGTH = 32


@contextlib.contextmanager
def staged_file(url: str, storage_options: object, manner: Manner) -> Iterator[str]:
    """A local path with the URL's suffix. If the block ends well, that file becomes the object."""
    store = _store(url, storage_options, manner)
    with _workplace(manner) as folder:
        draft = os.path.join(folder, "-" + posixpath.basename(store.path)[-_SUFFIX_LENGTH:])

        def publish() -> None:
            plain = os.path.join(folder, "whole")  # a client would take a content type from the suffix
            os.rename(draft, plain)
            _publish(store, {store.path: plain}, may_exist=True)

        with _then(publish, url, draft, store.path):
            yield draft


@contextlib.contextmanager
def staged_folder(url: str, storage_options: object, behavior: object, has_own_names: bool) -> Iterator[str]:
    """The same for partitions. `behavior` is pyarrow's `existing_data_behavior`."""
    store = _store(url, storage_options, Manner.PARQUET)
    root = store.path.rstrip("/")
    with declining():
        if behavior == "error" and store.exists(root):
            raise Decline("existing_data_behavior forbids the write")
    with _workplace(Manner.PARQUET) as folder:

        def publish() -> None:
            drafts = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
            files = {root + draft[len(folder) :]: draft for draft in sorted(drafts)}
            _publish(store, files, has_own_names)
            if behavior == "delete_matching" and files:
                _remove_others(store, files)

        with _then(publish, url, folder, root if has_own_names or behavior == "delete_matching" else None):
            yield folder


@contextlib.contextmanager
def _then(publish: Callable[[], None], url: str, draft: str, replaced: str | None) -> Iterator[None]:
    """Publishes the draft if the block ends well; under ranks, only one of them does."""
    if _ranks.are_joined():
        from nock._joint import files

        with files.uploaded(url, draft, replaced, publish):
            yield
    else:
        yield
        publish()


def _remove_others(store: Store, files: Mapping[str, str]) -> None:
    folders = tuple({posixpath.dirname(path) + "/" for path in files})
    old = [path for path in store.listed(False) if path.startswith(folders) and path not in files]
    for path in old:
        _hazards.before_change(path)
    concurrently(store.remove, old)


def _store(url: str, storage_options: object, manner: Manner) -> Store:
    with contextlib.nullcontext() if manner is Manner.NOCK else declining():
        place = locate(url, storage_options, manner)
        if not isinstance(place, Store):
            raise OSError(errno.EROFS, f"cannot write {urls.shown(url)!r}: a web server can only be read")
    return place


@contextlib.contextmanager
def _workplace(manner: Manner) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="nock-", dir=options.spill_dir) as folder:
        try:
            yield folder
        except FileNotFoundError as error:
            if manner is Manner.NOCK or not str(error.strerror).startswith("cannot write "):
                raise
            raise Decline(f"pandas may make the bucket ({error})") from None


def _publish(store: Store, files: Mapping[str, str], may_exist: bool) -> None:
    """If one upload fails, the objects that the others have added are removed."""
    for path in files:
        _hazards.before_change(path)
    stopped = threading.Event()
    added: list[str] = []

    def check() -> None:
        if stopped.is_set():
            raise InterruptedError("the upload was given up")

    def take_back() -> None:
        with contextlib.suppress(OSError, IndexError):  # a server that has gone removes nothing
            while True:
                store.remove(added.pop())

    def upload(path: str) -> None:
        is_new = len(files) > 1 and not (may_exist and store.exists(path))
        try:
            store.upload(files[path], path, check)
        finally:
            if is_new:  # even a failure may have come after the server had it all
                added.append(path)
            if stopped.is_set():  # by Ctrl-C, which does not wait for this thread
                take_back()

    try:
        concurrently(upload, list(files), _UPLOADS_AT_ONCE)
    except BaseException:
        stopped.set()
        take_back()
        raise
