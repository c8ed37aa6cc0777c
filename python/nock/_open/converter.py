"""Text files by way of the cache, which is a help and never a need: without it the text is read directly."""

from __future__ import annotations

import contextlib
import logging
from types import TracebackType

from nock import _ranks
from nock._datasets.listing import File
from nock._open import cache, text
from nock._open.cache import Entry, Slot
from nock._open.choices import Choices
from nock._open.text import Text
from nock._options import options

_log = logging.getLogger("nock.open")
# Under ranks, no entry that the program has opened is evicted: one rank would evaluate a frame alone.
_used_by_ranks: set[str] = set()


class Converter:
    """For one call. On leaving its `with` block, it brings the cache back within its limit."""

    def __init__(self, uses_cache: bool) -> None:
        self._uses_cache = uses_cache
        self._folder: str | None = None
        self._used = _used_by_ranks if _ranks.count() > 1 else set()
        self._room = options.cache_limit or 2**62
        self._has_missed = False
        self._has_complained = False

    def __enter__(self) -> Converter:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._folder is not None and self._has_missed:
            with _ranks.alone():
                cache.sweep(self._folder, self._used)

    def convert(self, file: File, choices: Choices) -> Entry | Text:
        if not _ranks.are_joined():
            return self._convert(file, choices)
        from nock._joint.agreement import agreed, gather

        # A rank that fills a slot holds its lock, for which the others wait, so it must not wait for them.
        with agreed(), _ranks.alone():
            converted = self._convert(file, choices)
        if not all(gather(isinstance(converted, Entry))):  # all must have the same plan
            with agreed(), _ranks.alone():
                if isinstance(converted, Entry):
                    converted = text.convert(file, choices)
        return converted

    def _convert(self, file: File, choices: Choices) -> Entry | Text:
        with contextlib.ExitStack() as claim:
            slot = descriptor = None
            try:
                if self._uses_cache and not file.is_remote:
                    self._folder = self._folder or cache.private_folder()
                    slot = Slot(self._folder, file.path, choices)
                    self._used.add(slot.name)
                    if (entry := slot.load()) is not None:
                        self._room -= entry.size
                        return entry
                    self._has_missed = True
                    if file.status.st_size > self._room:
                        raise cache.too_large()
                    if slot.can_be_told_apart():
                        descriptor = claim.enter_context(slot.claimed())
                        if (entry := slot.load()) is not None:
                            return entry
            except OSError as error:
                self._complain(file, error)
            converted = text.convert(file, choices)
            if slot is None or descriptor is None or converted.objects:
                return converted
            try:
                self._room -= slot.store(descriptor, self._room, converted)
            except OSError as error:
                self._complain(file, error)
                return converted
        return slot.load() or converted

    def _complain(self, file: File, error: OSError) -> None:
        if not self._has_complained:
            _log.warning("nock does not cache %r: %s", file.path, error)
        self._has_complained = True
