"""What `nock.dataset` returns."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from nock import _batches, _hazards, _native, _run
from nock._datasets import hive, listing
from nock._datasets.columns import frame_over
from nock._datasets.listing import File
from nock._datasets.parts import open_parts, united
from nock._decline import Decline
from nock._deferred import new_frame
from nock._evaluate import count_rows
from nock._model import Rows, dtypes
from nock._native import Plan, PlanError
from nock._open.choices import Choices, report
from nock._open.converter import Converter
from nock._parquet import filters as row_filters
from nock._remote import urls
from nock._report import totals


class _Source:
    """The engine's dataset, which moves into memory before one of its files is destroyed."""

    def __init__(self, dataset: _native.Dataset) -> None:
        self._dataset = dataset
        self._error: Exception | None = None
        self.plan: Plan | None = dataset.scan()
        _hazards.protect(self)

    @property
    def dataset(self) -> _native.Dataset:
        if self._error is not None:
            raise self._error
        return self._dataset

    def rescue(self) -> None:
        try:
            result = _run.run(self._dataset.scan())
            self._dataset = _native.Dataset.from_arrays(result.arrays, result.rows)
        except (ValueError, ArithmeticError, OSError) as error:
            self._error = error
        self.plan = None


class Dataset:
    """Files under one schema. `docs/datasets.md` describes it."""

    def __init__(
        self, source: Any, filters: Any, uses_cache: bool, choices: Choices, storage_options: object = None
    ) -> None:
        listed = _files(source, storage_options)
        files = [file for file in listed if file.status.st_size or not _is_text_name(file)]
        if not files:
            raise FileNotFoundError(errno.ENOENT, f"There is no file with data in {_shown(source)!r}")
        keys = hive.find_keys(files, dtypes.INT64)
        with _naming_the_cause():
            self._test = None if filters is None else row_filters.parse(filters)
            places = hive.may_match(keys, self._test, len(files)) or [0]  # one is needed for the schema
        keys = [key._replace(values=[key.values[place] for place in places]) for key in keys]
        with Converter(uses_cache) as converter:
            parts = open_parts([files[place] for place in places], choices, converter)
            dataset = united(parts, keys, converter)
        self._names = [field[0] for field in dataset.fields()]
        report([(part.file.path, part.findings) for part in parts])
        self._files = [part.file.path for part in parts]
        self._partitions = [key.name for key in keys]
        self._source = _Source(dataset)
        self._rows([], None)
        totals.native_calls += 1

    @property
    def files(self) -> list[str]:
        """In the order of their rows."""
        return list(self._files)

    @property
    def columns(self) -> list[str]:
        return list(self._names)

    @property
    def partitions(self) -> list[str]:
        """The columns that folders name."""
        return list(self._partitions)

    @property
    def schema(self) -> pa.Schema:
        return _schema(self._names, self._source.dataset.scan())

    def count_rows(self, filters: Any = None) -> int:
        return count_rows(self._rows([], filters))

    def to_pandas(
        self, columns: Sequence[str] | None = None, filters: Any = None, dtype_backend: str | None = None
    ) -> pd.DataFrame:
        """A deferred frame: only the columns, partitions and row groups that a result needs are read."""
        if dtype_backend not in (None, "numpy_nullable", "pyarrow"):
            raise ValueError(f"dtype_backend must be 'numpy_nullable' or 'pyarrow', not {dtype_backend!r}")
        names = self._chosen(columns)
        rows, dataset = self._rows(names, filters), self._source.dataset
        positions = self._positions(names)

        def null_count(place: int) -> int:
            is_wanted = rows.count is not None and rows.plan.columns[place].type.kind in "iub"
            return dataset.null_count(positions[place]) if is_wanted else -1

        with _naming_the_cause():
            return new_frame(frame_over(rows, names, dtype_backend, null_count))

    def to_batches(
        self, columns: Sequence[str] | None = None, filters: Any = None, batch_size: int = _batches.BATCH_ROWS
    ) -> pa.RecordBatchReader:
        """The rows in order, read only a few batches ahead of the consumer."""
        names = self._chosen(columns)
        plan = self._rows(names, filters).plan
        return _batches.plan_reader(plan, _schema(names, plan), _batches.checked_batch_size(batch_size))

    def to_table(self, columns: Sequence[str] | None = None, filters: Any = None) -> pa.Table:
        return self.to_batches(columns, filters).read_all()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_batches().__arrow_c_stream__(requested_schema)

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __len__(self) -> int:
        return self.count_rows()

    def __repr__(self) -> str:
        fields = "".join(f"\n  {field.name}: {field.type}" for field in self.schema)
        return f"nock dataset of {len(self._files)} file{'s' * (len(self._files) > 1)}{fields}"

    def _chosen(self, columns: Sequence[str] | None) -> list[str]:
        if isinstance(columns, str):
            raise TypeError(f"columns must be a list of names, not {columns!r}")
        return self._names if columns is None else list(columns)

    def _positions(self, names: Sequence[str]) -> list[int]:
        position_of = {name: position for position, name in enumerate(self._names)}
        for name in names:
            if name not in position_of:
                raise KeyError(f"the dataset has no column {name!r}; it has {self._names[:30]}")
        return [position_of[name] for name in names]

    def _rows(self, names: Sequence[str], filters: Any) -> Rows:
        """Their plan has just these columns."""
        dataset = self._source.dataset
        scan = dataset.scan()
        plan = scan
        with _naming_the_cause():
            for test in (self._test, None if filters is None else row_filters.parse(filters)):
                if test is not None:
                    self._positions(sorted(row_filters.names_in(test)))
                    plan = plan.filter(
                        row_filters.predicate(test, dict(zip(self._names, scan.columns, strict=True)))
                    )
        chosen = [scan.columns[position] for position in self._positions(names)]
        return Rows(plan.project(chosen), dataset.rows if plan is scan else None)


@contextlib.contextmanager
def _naming_the_cause() -> Iterator[None]:
    try:
        yield
    except (Decline, PlanError) as error:
        raise ValueError(f"the dataset cannot be read so, because {error}") from None


def _schema(names: Sequence[str], plan: Plan) -> pa.Schema:
    return pa.schema(zip(names, (dtypes.arrow_type(column.type) for column in plan.columns), strict=True))


def _is_text_name(file: File) -> bool:
    """Jobs that write text leave an empty file for an empty partition."""
    return file.path.endswith((".csv", ".tsv", ".json", ".jsonl", ".ndjson"))


def _shown(source: Any) -> object:
    if isinstance(source, File):
        return source.path
    if isinstance(source, list | tuple):
        return list(map(_shown, source))
    return urls.shown(source) if isinstance(source, str) else source


def _files(source: Any, storage_options: object) -> list[File]:
    is_list = isinstance(source, list | tuple)
    files: list[File] = []
    paths = source if is_list else [source]
    remote = _remote_files(list(filter(urls.is_remote, paths)), storage_options, is_list)
    for given in paths:
        if isinstance(given, File):  # which `nock.open` has listed
            files.append(given)
        elif urls.is_remote(given):
            files += next(remote)
        elif os.path.isdir(path := listing.local(given)):
            files += listing.in_folder(path, is_list)
        elif not listing.is_glob(path):
            files.append(listing.named(path, os.path.dirname(path) if is_list else ""))
        elif found := listing.matching(path):
            files += found
        else:
            raise FileNotFoundError(errno.ENOENT, "No file matches", path)
    return files


def _remote_files(paths: Sequence[str], storage_options: object, is_list: bool) -> Iterator[list[File]]:
    from nock._remote import attempts, opening

    places = [opening.locate(path, storage_options, opening.Manner.NOCK) for path in paths]
    yield from attempts.concurrently(lambda place: opening.find(place, is_list).files, places)
