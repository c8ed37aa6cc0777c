"""An opened Arrow file or stream: its dataset, and what its headers say."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from nock import _errors, _hazards
from nock import _pandas_private as private
from nock._convert import boxing
from nock._native import Dataset, copy_ipc_column, describe_ipc, ipc_editions, open_ipc

if TYPE_CHECKING:
    from nock._remote.files import RemoteFile


class Edition(NamedTuple):
    """A dictionary with its deltas, for a run of batches. Its first entry has the code `first`."""

    first: int
    entries: pa.Array


@dataclass(frozen=True, slots=True)
class _Schema:
    capsule: object

    def __arrow_c_schema__(self) -> object:
        return self.capsule


def schema_of(dataset: Dataset) -> pa.Schema:
    """For any dataset from `open_ipc`."""
    private.register_arrow_extension_types()
    return pa.schema(_Schema(describe_ipc(dataset)[0]))


class IpcFile:
    """Opening raises the engine's errors as they are.

    Attributes:
        dataset: its dictionary columns hold codes, which count through all the editions.
        batches: the rows of each record batch.
        inner_nulls: for each column, the nulls of the fields inside it, or -1.
    """

    def __init__(self, name: str, owner: object, locator: str = "") -> None:
        self.name = name
        self.dataset = open_ipc(os.fsencode(locator or name), owner, True)
        _, self.is_stream, batches, inner_nulls = describe_ipc(self.dataset)
        self.schema = schema_of(self.dataset)
        self.batches = np.frombuffer(batches, np.int64)
        self.inner_nulls = np.frombuffer(inner_nulls, np.int64)

    @staticmethod
    def at(path: str) -> IpcFile:
        return IpcFile(path, _hazards.watch([os.stat(path)], [path]))

    @staticmethod
    def copied(file: RemoteFile) -> IpcFile:
        return IpcFile(file.name, None, file.locator)

    @staticmethod
    def of(data: bytes) -> IpcFile:
        return IpcFile("<buffer>", data)

    def editions(self, column: int) -> list[Edition]:
        """Those of a dictionary column that its batches use."""
        with _errors.translated():
            found = ipc_editions(self.dataset, column)
        return [Edition(first, self._checked(capsules, column)) for first, capsules in found]

    def copy_of(self, column: int) -> pa.ChunkedArray:
        """The column as the file has it, with the entries of its dictionaries that no row uses."""
        with _errors.translated():
            found = copy_ipc_column(self.dataset, column)
        return pa.chunked_array([self._checked(item, column) for item in found], self.schema[column].type)

    def _checked(self, capsules: tuple[object, object], column: int) -> pa.Array:
        try:
            array = boxing.from_capsules(capsules)
            array.validate(full=True)
        except pa.ArrowException as error:
            raise OSError(
                f"cannot read '{self.name}', column '{self.schema.names[column]}': {error}"
            ) from None
        return array
