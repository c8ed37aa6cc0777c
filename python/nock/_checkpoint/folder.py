"""A checkpoint's folder. Tables get new names each time, and count only once the manifest lists them."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import json
import os
import re
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from nock import _write

VERSION = 1
MANIFEST = "nock-checkpoint.json"
_TABLE = re.compile(r"table-[0-9a-f]{16}-\d+\.parquet")
_DRAFT = re.compile(r"\.nock-[0-9a-f]{16}")


class Table(NamedTuple):
    name: str
    size: int
    footer: str  # its SHA-256; the pages have checksums of their own


class Manifest(NamedTuple):
    digest: str | None
    tables: list[Table]
    facts: list[bool]


def prepare(folder: str) -> bool:
    """Makes the folder if there is none, and says whether it did. Refuses one that is for something else."""
    try:
        os.makedirs(folder)
    except FileExistsError:
        names = os.listdir(folder)
    else:
        return True
    if MANIFEST not in names and not all(map(_is_ours, names)):
        raise FileExistsError(errno.EEXIST, "the folder holds other files, and is not a checkpoint", folder)
    return False


def read_manifest(folder: str) -> Manifest | None:
    """None if there is none, or it or one of its tables is damaged."""
    try:
        with open(os.path.join(folder, MANIFEST), "rb") as file:
            found = json.load(file)
        version = found["version"]
    except (FileNotFoundError, ValueError, LookupError, TypeError, RecursionError):
        return None
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"the checkpoint {folder!r} is of format version {version}, and this nock knows only {VERSION}; "
            "upgrade nock, or remove the folder"
        )
    with contextlib.suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        tables = [Table(**table) for table in found["tables"]]
        facts = list(found["facts"])
        if (
            version == VERSION
            and all(type(fact) is bool for fact in facts)
            and all(
                _TABLE.fullmatch(table.name) and describe(folder, table.name) == table for table in tables
            )
        ):
            return Manifest(found["digest"], tables, facts)
    return None


def new_prefix() -> str:
    return f"table-{secrets.token_hex(8)}-"


def describe(folder: str, name: str) -> Table:
    with open(os.path.join(folder, name), "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 8, 0))
        file.seek(max(size - 8 - int.from_bytes(file.read(4), "little"), 0))
        return Table(name, size, hashlib.file_digest(file, "sha256").hexdigest())


def commit(folder: str, digest: str | None, names: Sequence[str], facts: Sequence[bool]) -> None:
    """The tables reach the disk before the manifest, and that before older tables are removed."""
    for name in names:
        _synchronize(os.path.join(folder, name))
    tables = [describe(folder, name)._asdict() for name in names]
    text = json.dumps({"version": VERSION, "digest": digest, "tables": tables, "facts": facts}, indent=2)
    path = os.path.join(folder, MANIFEST)
    with _write.opened(path) as output:
        output.write(f"{text}\n".encode())
    _synchronize(path)
    _synchronize(folder)


def leftovers(folder: str, kept: Sequence[str]) -> list[str]:
    """The paths of older tables, and of what a run that was killed has left."""
    return [
        os.path.join(folder, name)
        for name in sorted(os.listdir(folder))
        if _is_ours(name) and name not in kept
    ]


def remove(paths: Sequence[str]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):  # the next commit tries again
            os.remove(path)


def _is_ours(name: str) -> bool:
    return bool(_TABLE.fullmatch(name) or _DRAFT.fullmatch(name))


def _synchronize(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
