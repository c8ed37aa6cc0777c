"""Local and remote files, as HDF5 reads them."""

from __future__ import annotations

import collections
import io
import os
import weakref
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nock._remote.files import RemoteFile

_BLOCK_BYTES = 256 << 10
_KEPT_BLOCKS = 64
_REQUEST_BYTES = 4 << 20


class Source(io.RawIOBase):
    """It has a position of its own, which a forked child cannot move. HDF5 takes no lock on it."""

    def __init__(self, name: str, status: os.stat_result | RemoteFile) -> None:
        self.name, self.status = name, status
        self._position = 0

    def read_at(self, offset: int, into: memoryview) -> int:
        """At least one byte, unless the file has ended."""
        raise NotImplementedError

    def has_changed(self) -> bool:
        return False

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self.status.st_size)[whence]
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        view, done = memoryview(buffer), 0
        while done < len(view) and (count := self.read_at(self._position + done, view[done:])):
            done += count
        self._position += done
        return done


class Local(Source):
    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._opened = os.fstat(self._descriptor)
        super().__init__(path, self._opened)

    def read_at(self, offset: int, into: memoryview) -> int:
        return os.preadv(self._descriptor, [into], offset)

    def has_changed(self) -> bool:
        now = os.fstat(self._descriptor)
        return (now.st_size, now.st_mtime_ns) != (self._opened.st_size, self._opened.st_mtime_ns)


class Remote(Source):
    """HDF5 makes many short reads, which recent blocks answer. Each request checks the object's version."""

    def __init__(self, file: RemoteFile) -> None:
        super().__init__(file.name, file)
        self._file = file
        self._blocks: collections.OrderedDict[int, bytearray] = collections.OrderedDict()

    def read_at(self, offset: int, into: memoryview) -> int:
        from nock._remote.attempts import concurrently

        wanted = into[: max(0, self._file.st_size - offset)]
        if len(wanted) >= _BLOCK_BYTES or not wanted:
            concurrently(
                lambda start: self._file.read(offset + start, wanted[start : start + _REQUEST_BYTES]),
                range(0, len(wanted), _REQUEST_BYTES),
            )
            return len(wanted)
        within = offset % _BLOCK_BYTES
        found = memoryview(self._block(offset - within))[within : within + len(wanted)]
        wanted[: len(found)] = found
        return len(found)

    def _block(self, start: int) -> bytearray:
        block = self._blocks.pop(start, None)
        if block is None:
            block = bytearray(min(_BLOCK_BYTES, self._file.st_size - start))
            self._file.read(start, memoryview(block))
        self._blocks[start] = block
        if len(self._blocks) > _KEPT_BLOCKS:
            self._blocks.popitem(last=False)
        return block
