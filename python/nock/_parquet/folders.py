"""Several Parquet files as pyarrow reads them: under the first one's schema, with Hive keys as categories."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _hazards
from nock._datasets import hive, listing
from nock._datasets.conversions import conversion
from nock._datasets.listing import File
from nock._datasets.parts import open_parquet
from nock._decline import Decline
from nock._model import Column, dtypes
from nock._model.source import Source
from nock._native import Dataset, Expr, Type, call, unite, verify_checksums
from nock._parquet import arrow_types
from nock._parquet.filters import Test

if TYPE_CHECKING:
    from nock._remote.opening import Found

_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]+")
# The dtypes that a key may have had when it was written, and that pandas does not try to restore.
_FORGOTTEN = re.compile(r"object|bool|str|string|category|u?int\d+|float\d+|(datetime|timedelta)64\[.*\]")

_Origins = tuple[tuple[int, Expr | None], ...]


def expanded(path: Any) -> Any:
    """A glob as the list of its files, which pandas can read. Anything else as it is."""
    text = os.fspath(path) if isinstance(path, os.PathLike) and not hasattr(path, "read") else path
    if not isinstance(text, str) or "://" in text or "\0" in text:
        return path
    pattern = os.path.expanduser(text)
    if not listing.is_glob(pattern):
        return path
    here = "" if os.path.isabs(pattern) else listing.absolute("")
    return [file.path.removeprefix(here) for file in listing.matching(pattern)] or path


def is_several(path: Any) -> bool:
    return isinstance(path, list) or (isinstance(path, str | os.PathLike) and os.path.isdir(path))


class Folder:
    """A folder or a list of files, without those that filters on the keys rule out.

    Attributes:
        dataset: the first file's `width` columns, then the value of each key, then its code.
        keys: the position of each key's value, by its name.
    """

    def __init__(self, path: Any, test: Test | None, verifies: bool, found: Found | None = None) -> None:
        """An EngineError means that a file cannot be opened. `verifies` is for pages' checksums, and `found`
        is what a URL stands for."""
        try:
            files = _files(path) if found is None else found.files
            keys = hive.find_keys(files, dtypes.INT32)
        except (OSError, ValueError) as error:
            raise Decline(f"the path cannot be read ({error})") from None
        places = hive.may_match(keys, test, len(files))
        if not places:
            raise Decline("there is no file, or the filters leave none")
        self._texts = [{key.texts[place] for place in places} for key in keys]
        places = list(dict.fromkeys([0, *places]))  # the first file gives the schema
        parts = open_parquet([files[place] for place in places], _watch(files, places))
        for part in parts if verifies else ():
            verify_checksums(part)
        if parts[0].metadata("pandas") is None and (
            _has_summary(path) if found is None else found.has_summary
        ):
            raise Decline("the folder's _metadata may describe the frame")

        fields = [(name, engine) for name, engine, _, _ in parts[0].fields()]
        self.width = len(fields)
        self.keys = {key.name: self.width + number for number, key in enumerate(keys)}
        if not self.keys.keys().isdisjoint(name for name, _ in fields):
            raise Decline("a partition key is also a column of the files")
        self._categories = [_categories(key) for key in keys]
        self._written = _written_dtypes(parts[0]) if keys else {}
        constants = [hive.literals(key.type, [key.values[place] for place in places]) for key in keys]
        fields += [(key.name, key.type) for key in keys]
        for key, dtype in zip(keys, self._categories, strict=True):
            code_of = {value: code for code, value in enumerate(dtype.categories.tolist())}
            engine = dtypes.required_type(dtype)
            constants.append(hive.literals(engine, [code_of.get(key.values[place]) for place in places]))
            fields.append((key.name, engine))
        values = zip(*constants, strict=True) if keys else [()] * len(parts)
        described = list(zip(parts, _origins_of_all(parts), values, strict=True))
        self.dataset = unite(fields, len(constants), described, _hazards.Parts(parts))

    def codes_of(self, name: str) -> int:
        """The position of a key's codes."""
        return self.keys[name] + len(self.keys)

    def column(self, name: str, codes: Expr, backend: str | None) -> Column:
        number = self.keys[name] - self.width
        dtype, texts = self._categories[number], self._texts[number]
        if hive.NULL in texts or texts == {None} or (None in texts and backend == "pyarrow"):
            raise Decline(f"the partition key {name!r} is null, or is missing from paths")
        if backend == "pyarrow":
            entries = pa.array(
                dtype.categories.tolist(), pa.int32() if dtype.categories.dtype.kind == "i" else None
            )
            each = pa.DictionaryArray.from_arrays(np.arange(len(entries), dtype=np.int32), entries)
            source = Source(pd.arrays.ArrowExtensionArray(each), None)
            return Column(call("cast", codes, type=dtypes.INT64), source.dtype, source=source)
        if not _FORGOTTEN.fullmatch(written := str(self._written.get(name, "object"))):
            raise Decline(f"the partition key {name!r} was written with the dtype {written}")
        return Column(codes, dtype)


def _files(path: Any) -> list[File]:
    if not isinstance(path, list):
        return listing.in_folder(_local(path))
    return [listing.named(item, os.path.dirname(item)) for item in map(_local, path)]


def _local(path: object) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or "://" in text or text.startswith(("~", "file:")):
        raise Decline("the source is not a local path")
    return text


def _watch(files: Sequence[File], places: Sequence[int]) -> object:
    return _hazards.watch([files[place].status for place in places], [files[place].path for place in places])


def _has_summary(folder: Any) -> bool:
    return not isinstance(folder, list) and any(
        os.path.isfile(os.path.join(folder, name)) for name in ("_common_metadata", "_metadata")
    )


def _categories(key: hive.Key) -> pd.CategoricalDtype:
    """Every value that the paths have, in order of appearance."""
    texts = [text for text in dict.fromkeys(key.texts) if text is not None and text != hive.NULL]
    values = [value for value in dict.fromkeys(key.values) if value is not None]
    if not values or len(values) != len(texts) or any(map(_HEXADECIMAL.fullmatch, texts)):
        raise Decline(f"the partition key {key.name!r} has no value, or one that is spelled oddly")
    return pd.CategoricalDtype(pd.Index(values, dtype="int32" if key.type == dtypes.INT32 else None))


def _written_dtypes(first: Dataset) -> dict[str, object]:
    try:
        description = json.loads(first.metadata("pandas") or '{"columns": []}')
        if any(column["name"] != column["field_name"] for column in description["columns"] if column["name"]):
            raise Decline("the files' column labels are not strings")
        return {column["field_name"]: column["numpy_type"] for column in description["columns"]}
    except (ValueError, LookupError, TypeError):
        raise Decline("the file's pandas metadata is unusual") from None


def _origins_of_all(parts: Sequence[Dataset]) -> list[_Origins]:
    first = _columns(parts[0])
    known: dict[object, _Origins] = {}
    origins: list[_Origins] = []
    for part in parts:
        signature = (*(field[:2] for field in part.fields()), part.metadata("ARROW:schema"))
        if signature not in known:
            found = _origins(first, _columns(part))
            known[signature] = origins[-1] if origins and origins[-1] == found else found
        origins.append(known[signature])
    return origins


def _columns(part: Dataset) -> dict[str, tuple[int, Type | None, pa.DataType | None]]:
    """By name: its position, and its type for the engine and for pyarrow."""
    fields = part.fields()
    found = [engine and dtypes.arrow_type(engine) for _, engine, _, _ in fields]
    written = arrow_types.stored_types(part, len(fields)) or found
    stored = [
        None if own is None else arrow_types.restored(own, other)
        for own, other in zip(found, written, strict=True)
    ]
    columns = {field[0]: (place, field[1], stored[place]) for place, field in enumerate(fields)}
    if len(columns) != len(fields):
        raise Decline("a file's column names are repeated")
    return columns


def _origins(first: dict[str, Any], other: dict[str, Any]) -> _Origins:
    """Columns that the first file lacks are left out, and the others are cast to its types."""
    origins: list[tuple[int, Expr | None]] = []
    for name, (_, wanted, wanted_arrow) in first.items():
        place, stored, stored_arrow = other.get(name, (-1, None, None))
        if (
            wanted is None
            or stored is None
            or (stored == wanted and _mean_the_same(stored_arrow, wanted_arrow))
        ):
            origins.append((place, None))
        elif pa.types.is_null(stored_arrow) and not pa.types.is_dictionary(wanted_arrow):
            origins.append((-1, None))
        elif _are_plain((stored, stored_arrow), (wanted, wanted_arrow)) and (
            cast := conversion(stored, wanted)
        ):
            origins.append((place, cast))
        else:
            raise Decline(
                f"the column {name!r} is {wanted_arrow} in the first file and {stored_arrow} in another"
            )
    return tuple(origins)


def _mean_the_same(one: pa.DataType, other: pa.DataType) -> bool:
    if pa.types.is_dictionary(one) and pa.types.is_dictionary(other):
        return bool(one == other)
    return one == other or dtypes.from_arrow_type(one) == dtypes.from_arrow_type(other) == dtypes.STRING


def _are_plain(*columns: tuple[Type, pa.DataType]) -> bool:
    """Whether they are numbers or times whose Arrow types add nothing."""
    return all(engine.kind in "iufM" and dtypes.arrow_type(engine) == arrow for engine, arrow in columns)
