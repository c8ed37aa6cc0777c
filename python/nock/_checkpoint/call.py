"""Reusing a checkpoint, or writing it. All ranks compute and read; one looks after the folder."""

from __future__ import annotations

import contextlib
import copy
import functools
import hashlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from nock import _deferred, _errors, _hazards, _native
from nock._checkpoint import folder as folders
from nock._checkpoint import tables
from nock._checkpoint.folder import Manifest
from nock._checkpoint.restating import restated
from nock._decline import Decline
from nock._joint import agreement
from nock._joint.agreement import Place, agreed, gather, once
from nock._model import Frame, Rows
from nock._native import Expr, Plan, PlanError
from nock._open import cache
from nock._options import options
from nock._report import as_engine, totals


def checkpoint(obj: Any, path: Any) -> Any:
    name = os.fsdecode(path)
    if not name or "://" in name:
        raise ValueError(f"a checkpoint needs the path of a folder on a mounted filesystem, not {name!r}")
    try:
        frame = _deferred.frame_of(obj, with_metadata=True)
    except Decline as decline:
        raise TypeError(f"nock.checkpoint cannot take this frame, because {decline.reason}") from None
    stored = as_engine(_stored, frame, os.path.abspath(os.path.expanduser(name)))
    totals.native_calls += 1
    result = _deferred.new_like(obj, stored)
    result.attrs = copy.deepcopy(obj.attrs)
    if not obj.flags.allows_duplicate_labels:
        result.flags.allows_duplicate_labels = False
    if options.eager:
        _deferred.force(result)
    return result


def _stored(frame: Frame, folder: str) -> Frame:
    place = agreement.place_of(folder)
    is_new = once(place, lambda: folders.prepare(folder))
    try:
        if place.is_common:
            agreement.require_seen(place.key)
        manifest, digest = once(place, lambda: (folders.read_manifest(folder), _digest_of(frame)))
        is_current = manifest is not None and digest is not None and manifest.digest == digest
        reused = _read(frame, folder, manifest) if is_current and manifest is not None else None
        if all(gather(reused is not None)) and reused is not None:
            return reused
        return _written(frame, folder, place, digest)
    except BaseException:
        if is_new and place.is_mine:
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        raise


class _Lister:
    """Keeps nothing, but lists the plans on which a checkpoint would depend."""

    def __init__(self) -> None:
        self.plans: list[Plan] = []

    def table(self, rows: Rows, exprs: Sequence[Expr]) -> tuple[Rows, Sequence[Expr]]:
        self.plans.append(rows.plan.project(exprs))
        return rows, exprs

    def fact(self, about: Sequence[Plan], settle: Callable[[], bool]) -> bool:
        self.plans += about
        return False


def _digest_of(frame: Frame) -> str | None:
    """None if the result might differ all the same."""
    lister = _Lister()
    restated(frame, lister)
    versions = sorted((file.name, file.version()) for file in _hazards.remote_files_of(lister.plans))
    if not all(version for _, version in versions):
        return None
    with _errors.translated():
        digest = _native.digest(lister.plans, os.fsencode(cache.folder_name()), options.threads)
    return None if digest is None else hashlib.sha256(digest + ascii(versions).encode()).hexdigest()


class _Reader:
    def __init__(self, folder: str, manifest: Manifest) -> None:
        self.paths = [os.path.join(folder, table.name) for table in reversed(manifest.tables)]
        self.facts = manifest.facts[::-1]

    def table(self, rows: Rows, exprs: Sequence[Expr]) -> tuple[Rows, Sequence[Expr]]:
        read = tables.read(self.paths.pop(), [expr.type for expr in exprs])
        return read, read.plan.columns

    def fact(self, about: Sequence[Plan], settle: Callable[[], bool]) -> bool:
        return self.facts.pop()


def _read(frame: Frame, folder: str, manifest: Manifest) -> Frame | None:
    """None if the manifest does not fit after all."""
    reader = _Reader(folder, manifest)
    try:
        result = restated(frame, reader)
    except (IndexError, OSError, TypeError, PlanError):
        return None
    return None if reader.paths or reader.facts else result


class _Writer:
    def __init__(self, frame: Frame, prefix: str) -> None:
        self.paths: list[str] = []
        self.facts: list[bool] = []
        self._prefix = prefix
        pairs = zip(frame.columns, frame.labels, strict=True)
        self._names = {
            column.stored: label
            for column, label in pairs
            if type(label) is str and label.isprintable() and label[:1] != "#" and column.source is None
        }

    def table(self, rows: Rows, exprs: Sequence[Expr]) -> tuple[Rows, Sequence[Expr]]:
        self.paths.append(f"{self._prefix}{len(self.paths)}.parquet")
        tables.write(self.paths[-1], rows, exprs, self._names if len(self.paths) == 1 else {})
        with agreed():
            read = tables.read(self.paths[-1], [expr.type for expr in exprs])
        return read, read.plan.columns

    def fact(self, about: Sequence[Plan], settle: Callable[[], bool]) -> bool:
        self.facts.append(settle())
        return self.facts[-1]


def _written(frame: Frame, folder: str, place: Place, digest: str | None) -> Frame:
    writer = _Writer(frame, os.path.join(folder, once(place, folders.new_prefix)))
    try:
        result = restated(frame, writer)
    except BaseException:
        if place.is_mine:
            folders.remove(writer.paths)
        raise
    names = list(map(os.path.basename, writer.paths))
    once(place, lambda: folders.commit(folder, digest, names, writer.facts))
    leftovers = once(place, lambda: folders.leftovers(folder, names))
    outlive = agreement.are_on_one_machine()
    with agreed():
        for path in leftovers:
            _hazards.before_change(path, keeps_contents=outlive)
    once(place, functools.partial(folders.remove, leftovers))
    return result
