"""Evaluates deferred objects before what they would read is destroyed: a file, or memory.

A reader calls `watch`, and makes the result the owner of its dataset. Python's own ways to change a file
raise audit events; `_foreign_writers` reports those of pyarrow and pandas that do not.
"""

from __future__ import annotations

import contextlib
import fcntl
import functools
import gc
import os
import resource
import stat
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from nock import _deferred, _errors, _foreign_writers, _ranks
from nock import _pandas_private as private
from nock._convert import inward
from nock._model import Frame
from nock._model.source import Source
from nock._native import MOST_FILES_HELD_TOGETHER, Dataset, Plan, listen_for_file_changes
from nock._remote import urls
from nock._served import Server

if TYPE_CHECKING:
    from nock._remote.files import RemoteFile

_Identity = tuple[int, int]
_MOST_HELD = 64  # half of what the engine holds open, as an eighth of the allowance is


class Files:
    """The files of one dataset.

    Attributes:
        identities: the (device, inode) of each.
        are_open: whether the engine holds them open, so that they outlive their names.
        folders: the identities of all the folders above them, or None if those are unknown.
        remote: those that are remote, which the engine reads only while they are held.
        keys: the names of those in their stores, and of all the folders above them.
    """

    __slots__ = ("__weakref__", "_held", "are_open", "folders", "identities", "keys", "remote")

    held = 0  # at most, in all datasets

    def __init__(self, given: Sequence[os.stat_result | RemoteFile], paths: Sequence[str]) -> None:
        statuses = [status for status in given if isinstance(status, os.stat_result)]
        self.remote = [status for status in given if not isinstance(status, os.stat_result)]
        self.keys = _keys_above(self.remote)
        paths = [path for path in paths if not urls.is_remote(path)] if self.remote else paths
        self._held = len(statuses) if len(statuses) <= MOST_FILES_HELD_TOGETHER else 0
        type(self).held += self._held
        allowance = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.are_open = self._held > 0 and self.held < min(allowance // 8, _MOST_HELD)
        self.identities = frozenset(map(_identity, statuses))
        self.folders = _folders_above(paths) if paths and not self.are_open else None

    def __del__(self) -> None:
        type(self).held -= self._held


class Parts:
    """The owner of a dataset that is made of others."""

    __slots__ = ("_datasets", "owners")

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self._datasets = datasets
        self.owners = list({id(owner): owner for part in datasets for owner in _owners_of(part)}.values())


class Reader(Protocol):
    """Something other than a deferred object that is yet to read from a plan."""

    plan: Plan | None

    def rescue(self) -> None: ...


_watched: weakref.WeakSet[Files] = weakref.WeakSet()
_watched_remote: weakref.WeakSet[Files] = weakref.WeakSet()
_readers: weakref.WeakSet[Reader] = weakref.WeakSet()


def watch(statuses: Sequence[os.stat_result | RemoteFile], paths: Sequence[str] = ()) -> Files:
    """Starts to look out for changes to the files. The result must become their dataset's owner.

    Given their `paths`, it can tell which folders may be renamed without harm.
    """
    _hook()
    files = Files(statuses, paths)
    if files.remote:
        _watched_remote.add(files)
    if files.remote and not files.identities:
        return files
    _watched.add(files)
    # Nothing announces a write through a descriptor that is already open.
    if _any_open_for_writing(files.identities):
        _errors.current.cannot_wait = True
    return files


def protect(reader: Reader) -> None:
    _readers.add(reader)


def before_handing_out(series: pd.Series) -> None:
    """The user is about to get a view through which a write goes round Copy-on-Write."""
    _deferred.evaluate_with_parent(series)
    group = private.loan_group(series)
    inward.expose(series)
    if private.is_lent(group):
        _rescue_dependants(
            lambda owner: (
                isinstance(owner, Source)
                and owner.loan is not None
                and private.loan_group(owner.loan) is group
            )
        )


def before_change(path: Any, directory: int = -1, keeps_contents: bool = False) -> None:
    """A path, descriptor or URL is about to be written to or, if it `keeps_contents`, to lose its name."""
    threatened = _threatened(path, directory, keeps_contents) | _threatened_remotely(path)
    if threatened:
        _rescue_dependants(lambda owner: isinstance(owner, Files) and owner in threatened)


def before_change_to(is_threatened: Callable[[object], bool]) -> None:
    """Something other than a file is about to change. `is_threatened` is shown the owners of datasets."""
    _rescue_dependants(is_threatened)


def before_change_within(folder: Any) -> None:
    """Any file under the folder may be about to be written to or removed."""
    if _watched_remote:
        before_change(folder)
    if _watched and isinstance(folder, str | os.PathLike):
        for parent, _, names in os.walk(os.fsdecode(folder)):
            for name in names:
                before_change(os.path.join(parent, name))


def reads(plan: Plan, path: Any) -> bool:
    """Whether the plan reads the file at a path or a descriptor."""
    threatened = _threatened(path, -1, False)
    return bool(threatened) and any(
        isinstance(owner, Files) and owner in threatened for owner in _owners([plan])
    )


def remote_files_of(plans: Sequence[Plan]) -> list[RemoteFile]:
    owners = {owner for owner in _owners(list(plans)) if isinstance(owner, Files)}
    return [file for owner in owners for file in owner.remote]


def is_open_for_writing(path: str) -> bool:
    """By anything in this process."""
    try:
        return _any_open_for_writing({_identity(os.stat(path))})
    except OSError:
        return False


def _identity(status: os.stat_result) -> _Identity:
    return status.st_dev, status.st_ino


def _any_open_for_writing(identities: Collection[_Identity]) -> bool:
    return any_descriptor(
        identities, lambda descriptor: fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
    )


def any_descriptor(identities: Collection[_Identity], passes: Callable[[int], bool]) -> bool:
    """Whether this process has one of the files open through a descriptor that `passes`."""
    try:
        descriptors = os.listdir("/proc/self/fd")
    except OSError:
        return False
    for descriptor in map(int, descriptors):
        try:
            if _identity(os.fstat(descriptor)) in identities and passes(descriptor):
                return True
        except OSError:
            continue  # it was closed meanwhile
    return False


def _folders_above(paths: Sequence[str]) -> frozenset[_Identity]:
    resolved = (os.path.realpath(path) if os.path.islink(path) else path for path in paths)
    folders: dict[str, _Identity | None] = {}
    for parent in {os.path.dirname(path) for path in resolved}:
        folder = os.path.realpath(parent)
        while folder not in folders:
            folders[folder] = None
            with contextlib.suppress(OSError):
                folders[folder] = _identity(os.stat(folder))
            folder = os.path.dirname(folder)
    return frozenset(filter(None, folders.values()))


def _threatened(path: Any, directory: int, keeps_contents: bool) -> set[Files]:
    if not _watched:
        return set()
    try:
        status = os.stat(path, dir_fd=None if directory == -1 else directory)
    except (OSError, TypeError, ValueError):
        return set()
    identity = _identity(status)
    exposed = [files for files in _snapshot(_watched) if not (keeps_contents and files.are_open)]
    if stat.S_ISDIR(status.st_mode) and keeps_contents:
        return {files for files in exposed if files.folders is None or identity in files.folders}
    return {files for files in exposed if identity in files.identities}


def _keys_above(files: Iterable[RemoteFile]) -> set[str]:
    keys: set[str] = set()
    for key in (urls.key_of(file.name) for file in files):
        while key and key not in keys:
            keys.add(key)
            key = key.rpartition("/")[0]
    return keys


def _threatened_remotely(path: object) -> set[Files]:
    """A client is given a path without its server, so one of the same name anywhere counts."""
    if not _watched_remote or not isinstance(path, str):
        return set()
    key = urls.key_of(path)
    keys = {key, urls.fixed_folder(key)} if urls.WILDCARD.search(key) else {key}
    return {files for files in _snapshot(_watched_remote) if not keys.isdisjoint(files.keys)}


def _snapshot(members: weakref.WeakSet[Any]) -> list[Any]:
    """Another thread may add to the set meanwhile."""
    while True:
        with contextlib.suppress(RuntimeError):
            return list(members)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "os.remove":
        before_change(args[0], args[1], keeps_contents=True)
    elif event == "os.rename":
        before_change(args[0], args[2], keeps_contents=True)
        before_change(args[1], args[3], keeps_contents=True)
    elif event == "os.utime":  # the engine would take a new time for new contents
        before_change(args[0], args[3])
    else:
        before_change(args[0])


@functools.cache
def _hook() -> None:
    """Lasts for the life of the process."""
    listen_for_file_changes(_audit)
    _foreign_writers.report_to(before_change, before_change_within)


def _rescue_dependants(is_threatened: Callable[[object], bool]) -> None:
    if _ranks.are_joined() and any(True for _ in _dependants(is_threatened)):
        gc.collect()  # which other ranks may have done already; all must evaluate the same objects
    has_rescued = False
    for obj in _dependants(is_threatened):
        _deferred.rescue(obj)
        has_rescued = True
    if has_rescued:
        _ranks.all_gather("a change to what frames read", b"")  # no rank goes on while another still reads
    for reader in _snapshot(_readers):
        plan = reader.plan
        if plan is not None and any(map(is_threatened, _owners([plan]))):
            reader.rescue()


def _dependants(is_threatened: Callable[[object], bool]) -> Iterator[Any]:
    for obj in _deferred.live_objects():
        frame = _deferred.plan_of(obj)
        if frame is not None and any(map(is_threatened, _inputs(frame))):
            yield obj


def _inputs(frame: Frame) -> Iterable[object]:
    """The owners of all that the frame may read."""
    columns = frame.columns + frame.index.levels
    yield from (column.source for column in columns)
    pending: list[Plan] = [frame.rows.plan, *(gap.rows.plan for column in columns for gap in column.gaps)]
    if frame.index.basis is not None:
        pending.append(frame.index.basis.rows.plan)
    yield from _owners(pending)


def _owners(pending: list[Plan]) -> Iterator[object]:
    seen = set()
    while pending:
        plan = pending.pop()
        if id(plan) in seen:
            continue
        seen.add(id(plan))
        pending += plan.inputs
        if plan.dataset is not None:
            yield from _owners_of(plan.dataset)


def _owners_of(dataset: Dataset) -> Sequence[object]:
    owner = dataset.owner
    if type(owner) is tuple:
        return [array.owner for array in owner]
    if isinstance(owner, Server):
        return owner, owner.files
    return owner.owners if type(owner) is Parts else (owner,)
