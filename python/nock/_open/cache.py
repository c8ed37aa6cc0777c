"""Converted text, kept as uncompressed Arrow files. `docs/open.md` gives the format and the promises.

An entry's name is made of digests of the source's path, of its identity, and of the user's choices, so a
stale entry is never found. An entry never changes: it appears whole, by a rename, and is only ever removed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import fcntl
import hashlib
import io
import json
import os
import re
import stat
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from nock import _hazards
from nock._ipc import writing
from nock._ipc.file import schema_of
from nock._model import dtypes
from nock._native import Dataset, EngineError, open_ipc
from nock._open.choices import Choices, Finding
from nock._open.text import Conventions, Text
from nock._options import options

VERSION = 1  # of an entry, and of the rules by which text becomes one
_KEY = b"nock:cache"
_NAME = re.compile(r"([0-9a-f]{24})-([0-9a-f]{24})-[0-9a-f]{16}\.arrow(\.part)?")
_SMALL = 1 << 16  # an entry that is read whole, and so needs neither a descriptor nor a mapping
_MOST_CHECKED = 64
_CLOCK_TICK = 0.02
_COARSE_TICK = 2


class Entry(NamedTuple):
    dataset: Dataset
    size: int
    proven: Conventions
    findings: list[Finding]


class Slot:
    """The place for one file, as it is now, under one set of choices."""

    def __init__(self, folder: str, source: str, choices: Choices) -> None:
        self.source = os.path.realpath(source)
        self._status = os.stat(self.source)
        settings = _digest([VERSION, dataclasses.astuple(choices)])[:16]
        self.name = f"{_digest(self.source)}-{_identity(self._status)}-{settings}.arrow"
        self._path = os.path.join(folder, self.name)

    def load(self) -> Entry | None:
        """None if there is no entry, or one that is damaged or of another version."""
        try:
            status = os.lstat(self._path)
            if not stat.S_ISREG(status.st_mode) or status.st_uid != os.geteuid():
                return None
            dataset, notes = _open(self._path, status)
            if notes["version"] != VERSION:
                return None
            entry = Entry(
                dataset,
                status.st_size,
                Conventions(*notes["proven"]),
                [Finding(*item) for item in notes["findings"]],
            )
        except (OSError, EngineError, ValueError, LookupError, TypeError):
            return None
        with contextlib.suppress(OSError):
            os.chmod(self._path, 0o600)  # stamps its last use, and leaves the time that readers check
        return entry

    def can_be_told_apart(self) -> bool:
        """A file that changes twice within a tick of its clock may look the same. Waits out a short tick."""
        is_coarse = self._status.st_mtime_ns % 10**7 == self._status.st_ctime_ns % 10**7 == 0
        age = abs(time.time() - self._status.st_ctime)
        if not is_coarse:
            time.sleep(max(0, _CLOCK_TICK - age))
        return not is_coarse or age > _COARSE_TICK

    @contextlib.contextmanager
    def claimed(self) -> Iterator[int]:
        """A descriptor for `store`. Waits for any other thread or process that is filling the slot."""
        part = self._path + ".part"
        while True:
            descriptor = os.open(part, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                if not _is_named(descriptor, part):
                    continue
                try:
                    yield descriptor
                finally:
                    if _is_named(descriptor, part):
                        os.unlink(part)
                    fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may share it
                return
            finally:
                os.close(descriptor)

    def store(self, descriptor: int, room: int, text: Text) -> int:
        """Returns the entry's size, which may not pass `room`."""
        plan, names = text.plan, text.names
        notes = {"version": VERSION, "source": self.source, "proven": text.proven, "findings": text.findings}
        types = [
            pa.large_string() if c.type == dtypes.STRING else dtypes.arrow_type(c.type) for c in plan.columns
        ]
        schema = pa.schema(zip(names, types, strict=True), {_KEY: json.dumps(notes)})
        os.ftruncate(descriptor, 0)
        writing.write(plan, schema, _Bounded(descriptor, room))
        os.fsync(descriptor)
        if _identity(os.stat(self.source)) != _identity(self._status):
            raise OSError(errno.ESTALE, "the file changed while it was converted")
        os.rename(self._path + ".part", self._path)
        return os.fstat(descriptor).st_size


class _Bounded(io.RawIOBase):
    def __init__(self, descriptor: int, room: int) -> None:
        self._descriptor = descriptor
        self._room = room

    def write(self, data: Any) -> int:
        if len(data) > self._room:
            raise too_large()
        written = os.write(self._descriptor, data)
        self._room -= written
        return written


def too_large() -> OSError:
    return OSError(errno.EFBIG, "it does not fit within nock.options.cache_limit")


def folder_name() -> str:
    base = os.environ.get("XDG_CACHE_HOME", "")
    parent = options.cache_dir or os.path.join(
        base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "nock"
    )
    return os.path.join(parent, f"tables-{os.geteuid()}")


def private_folder() -> str:
    """Made if need be. An OSError says why it cannot be used."""
    folder = folder_name()
    parent = os.path.dirname(folder)
    if not os.path.isabs(parent):
        raise OSError(errno.ENOENT, "there is no home folder; set nock.options.cache_dir")
    os.makedirs(parent, 0o700, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    status = os.lstat(folder)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise OSError(errno.EPERM, f"{folder!r} is not a folder of this user's alone")
    return folder


def sweep(folder: str, in_use: set[str]) -> None:
    """Removes what is stale or abandoned, and then the least recently used, down to the limit."""
    current = dict(name.split("-")[:2] for name in in_use)
    entries = []
    with contextlib.suppress(OSError), os.scandir(folder) as listed:
        for item in listed:
            with contextlib.suppress(OSError):
                if (match := _NAME.fullmatch(item.name)) is None:
                    continue
                if match[3]:
                    _remove_if_abandoned(item.path)
                elif current.get(match[1], match[2]) != match[2]:
                    os.unlink(item.path)
                else:
                    entries.append((item.name in in_use, item.stat().st_ctime_ns, item.path, item.stat()))
    entries.sort()
    excess = sum(status.st_size for *_, status in entries) - (options.cache_limit or 2**62)
    for place, (is_in_use, _, path, status) in enumerate(entries):
        if not is_in_use and (excess > 0 or (place < _MOST_CHECKED and _is_stale(path, status))):
            excess -= status.st_size
            with contextlib.suppress(OSError):
                os.unlink(path)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _identity(status: os.stat_result) -> str:
    return _digest([status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns])


def _open(path: str, status: os.stat_result) -> tuple[Dataset, Any]:
    owner: object
    if status.st_size <= _SMALL:
        with open(path, "rb") as file:
            owner = file.read()
    else:
        owner = _hazards.watch([status], [path])
    dataset = open_ipc(os.fsencode(path), owner, False)
    return dataset, json.loads(schema_of(dataset).metadata[_KEY])


def _is_stale(path: str, status: os.stat_result) -> bool:
    try:
        return _identity(os.stat(_open(path, status)[1]["source"])) != os.path.basename(path).split("-")[1]
    except FileNotFoundError:
        return True
    except (OSError, EngineError, ValueError, LookupError, TypeError):
        return False  # perhaps of a later version


def _is_named(descriptor: int, path: str) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.lstat(path))
    except FileNotFoundError:
        return False


def _remove_if_abandoned(path: str) -> None:
    with open(path, "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if _is_named(file.fileno(), path):
            os.unlink(path)
