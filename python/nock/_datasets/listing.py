"""The files that a folder or a glob stands for."""

from __future__ import annotations

import errno
import os
import re
import stat
from typing import TYPE_CHECKING, NamedTuple

from nock import _errors
from nock._native import list_files
from nock._remote import urls

if TYPE_CHECKING:
    from nock._remote.files import RemoteFile

_URL = re.compile(r"[a-zA-Z][\w+.-]*://")


class File(NamedTuple):
    """
    Attributes:
        path: absolute, or a URL without credentials.
        folders: the part of its folder's path that may name partitions.
    """

    path: str
    folders: str
    status: os.stat_result | RemoteFile

    @property
    def is_remote(self) -> bool:
        return not isinstance(self.status, os.stat_result)

    @property
    def locator(self) -> str:
        """What the engine opens."""
        return self.path if isinstance(self.status, os.stat_result) else self.status.locator


def local(path: object) -> str:
    """With `~` expanded."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"expected the path of a file or a folder, or a glob, not a {type(path).__name__}")
    text = os.fsdecode(path)
    if _URL.match(text):
        raise ValueError(
            f"nock cannot open {urls.shown(text)!r}: it opens local files, and URLs of {urls.KINDS}"
        )
    return os.path.expanduser(text)


def absolute(path: str) -> str:
    """Unlike `os.path.abspath`, it leaves ".." for the system to resolve."""
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def named(path: str, folders: str = "") -> File:
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", path)
    return File(absolute(path), folders, status)


def in_folder(folder: str, whole_path: bool = False) -> list[File]:
    """At any depth and through links, in the order of their paths' bytes."""
    return _listed(folder, False, whole_path)


def is_glob(path: str) -> bool:
    return urls.WILDCARD.search(path) is not None and not os.path.lexists(path)


def matching(pattern: str) -> list[File]:
    """The files that match, and those in the folders that match, once each. `**` matches any depth."""
    return _listed(pattern, True, True)


def _listed(path: str, is_pattern: bool, whole_path: bool) -> list[File]:
    with _errors.translated():
        found = list_files(os.fsencode(path), is_pattern, whole_path)
    here = "" if os.path.isabs(path) else absolute("")
    return [File(here + name, folders, os.stat(name)) for name, folders in found]
