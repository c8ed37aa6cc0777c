"""Opening the files of a dataset, whatever their formats, and uniting them under one schema."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from nock import _errors, _hazards, _native, _run
from nock._datasets import hive
from nock._datasets.conversions import tags_for
from nock._datasets.listing import File
from nock._decline import Decline
from nock._model import dtypes
from nock._native import Dataset, Type, open_ipc
from nock._open.choices import Choices, Finding
from nock._open.converter import Converter
from nock._open.text import Conventions, Text
from nock._parquet.schema import FileSchema

_T = TypeVar("_T")
_TEXT_NAME = re.compile(r".*\.(csv|tsv|tab|txt|json|jsonl|ndjson)(\.\w+)?", re.IGNORECASE)


@dataclass(slots=True)
class Part:
    """
    Attributes:
        choices: those with which it was converted, if it is text.
    """

    file: File
    dataset: Dataset
    choices: Choices | None = None
    proven: Conventions = field(default_factory=Conventions)
    findings: Sequence[Finding] = ()


def binary_format(file: File) -> str | None:
    if file.is_remote and file.path.endswith(".parquet"):  # a look would take a request
        return "parquet"
    with _errors.translated():
        return _native.binary_format(os.fsencode(file.locator))


def open_parquet(files: Sequence[File], owner: object) -> list[Dataset]:
    """Raises the engine's errors as they are."""
    if not any(file.is_remote for file in files):
        return _run.open_parquet_files([file.path for file in files], owner)
    return _for_each(lambda file: _run.open_parquet_files([file.locator], owner)[0], files)


def _for_each(function: Callable[[File], _T], files: Sequence[File]) -> list[_T]:
    """Remote files are waited for together."""
    if not any(file.is_remote for file in files):
        return list(map(function, files))
    from nock._remote.attempts import concurrently

    return concurrently(function, files)


def open_parts(files: Sequence[File], choices: Choices, converter: Converter) -> list[Part]:
    formats = [choices.format] * len(files) if choices.format else _for_each(binary_format, files)
    binary = [file for file, kind in zip(files, formats, strict=True) if kind in ("parquet", "ipc")]
    for file, kind in zip(files, formats, strict=True):
        if binary and kind is None and not _TEXT_NAME.fullmatch(file.path):
            raise ValueError(
                f"{file.path!r} is neither Parquet nor Arrow, unlike {binary[0].path!r}; "
                "remove it, or choose the files with a glob such as 'folder/**/*.parquet'"
            )
    owner = (
        _hazards.watch([file.status for file in binary], [file.path for file in binary]) if binary else None
    )
    with _errors.translated():
        parquet = [file for file, kind in zip(files, formats, strict=True) if kind == "parquet"]
        opened = iter(_parquet_parts(parquet, owner))
        parts = [
            next(opened)
            if kind == "parquet"
            else _arrow_part(file, owner, len(binary))
            if kind == "ipc"
            else text_part(file, choices, converter)
            for file, kind in zip(files, formats, strict=True)
        ]
    return _with_shared_conventions(parts, converter)


def text_part(file: File, choices: Choices, converter: Converter) -> Part:
    converted = converter.convert(file, choices)
    dataset = converted.as_dataset() if isinstance(converted, Text) else converted.dataset
    return Part(file, dataset, choices, converted.proven, converted.findings)


def united(parts: list[Part], keys: Sequence[hive.Key], converter: Converter) -> Dataset:
    """Text whose columns clash is converted again, with those as text, and put in `parts`."""
    with _errors.translated():
        clashes = _native.clashing_columns(tuple((os.fsencode(p.file.path), p.dataset, ()) for p in parts))
    for place, part in enumerate(parts if clashes else ()):
        texts = {
            name for name, engine, *_ in part.dataset.fields() if name in clashes and engine != dtypes.STRING
        }
        if texts and part.choices is not None:
            dtype = tuple(sorted(texts.union(part.choices.dtype)))
            parts[place] = text_part(part.file, replace(part.choices, dtype=dtype), converter)
    constants = [hive.literals(key.type, key.values) for key in keys]
    files = tuple(
        (os.fsencode(part.file.path), part.dataset, tuple(values[place] for values in constants))
        for place, part in enumerate(parts)
    )
    owner = _hazards.Parts([part.dataset for part in parts])
    with _errors.translated():
        fields = tuple((key.name, key.type) for key in keys)
        return _native.unite_files(files, fields, tags_for(dtypes.FLOAT64), owner)


def _with_shared_conventions(parts: list[Part], converter: Converter) -> list[Part]:
    """What some files prove about dates and numbers settles it for those that had to guess."""
    proven = {name: {getattr(part.proven, name) for part in parts} - {None} for name in Conventions._fields}
    shared = {name: found.pop() for name, found in proven.items() if len(found) == 1}
    for place, part in enumerate(parts):
        guesses = " ".join(finding.text for finding in part.findings if finding.kind == "guess")
        settled = {name: value for name, value in shared.items() if f"Pass {name}=" in guesses}
        if settled and part.choices is not None:
            parts[place] = text_part(part.file, replace(part.choices, **settled), converter)
    return parts


def _arrow_part(file: File, owner: object, file_count: int) -> Part:
    return Part(file, open_ipc(os.fsencode(file.locator), owner, False, file_count))


def _parquet_parts(files: Sequence[File], owner: object) -> list[Part]:
    known: dict[object, list[tuple[int, Type]]] = {}
    parts = []
    for file, dataset in zip(files, open_parquet(files, owner), strict=True):
        found = [field[:2] for field in dataset.fields()]
        signature = (*found, dataset.metadata("ARROW:schema"))
        if signature not in known:
            restored = enumerate(field[1] for field in _restored(file, dataset).fields())
            known[signature] = [(at, engine) for at, engine in restored if engine and engine != found[at][1]]
        for position, engine in known[signature]:
            dataset = dataset.retype(position, engine)
        parts.append(Part(file, dataset))
    return parts


def _restored(file: File, dataset: Dataset) -> Dataset:
    """With the zones and durations that Parquet's own types lack."""
    try:
        schema = FileSchema(dataset, None)
        for position in range(len(schema.names)):
            schema.prepare(position)
    except Decline as decline:
        raise ValueError(f"{file.path!r} cannot be part of a dataset, because {decline.reason}") from None
    return schema.dataset
