"""`nock.open`."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _errors, _hazards
from nock._callback import call_back
from nock._datasets import listing
from nock._datasets.columns import frame_over
from nock._datasets.dataset import Dataset
from nock._datasets.listing import File
from nock._datasets.parts import binary_format
from nock._decline import Decline
from nock._deferred import force, new_frame
from nock._ipc import reading
from nock._ipc.file import IpcFile
from nock._model import Rows
from nock._open.choices import Choices, report
from nock._open.converter import Converter
from nock._open.text import Text
from nock._remote import urls
from nock._report import record_fallback, totals


def open_frame(path: Any, uses_cache: bool, choices: Choices, storage_options: object) -> pd.DataFrame:
    if urls.is_remote(path):
        return _open_remote(path, choices, storage_options)
    name = None if isinstance(path, list | tuple) else listing.local(path)
    if name is None or os.path.isdir(name) or listing.is_glob(name):
        return Dataset(path, None, uses_cache, choices, storage_options).to_pandas()
    file = listing.named(name)
    return _open_file(file, name, uses_cache, choices, lambda: call_back(pd.read_parquet, file.path))


def _open_remote(url: str, choices: Choices, storage_options: object) -> pd.DataFrame:
    from nock._remote import opening

    place = opening.locate(url, storage_options, opening.Manner.NOCK)
    found = opening.find(place)
    if not found.is_one:
        return Dataset(found.files or url, None, False, choices, storage_options).to_pandas()

    def read_parquet() -> Any:
        return call_back(pd.read_parquet, place.url, storage_options=place.options)

    return _open_file(found.files[0], place.name, False, choices, read_parquet)


def _open_file(
    file: File, name: str, uses_cache: bool, choices: Choices, read_parquet: Callable[[], Any]
) -> pd.DataFrame:
    match choices.format or binary_format(file):
        case "parquet":
            result: pd.DataFrame = read_parquet()
            return result
        case "ipc":
            return _arrow(file)
    with Converter(uses_cache) as converter:
        converted = converter.convert(file, choices)
    report([(name, converted.findings)])
    totals.native_calls += 1
    if isinstance(converted, Text):
        result = new_frame(converted.as_frame())
        if _hazards.is_open_for_writing(file.path):
            force(result)
        return result
    dataset = converted.dataset
    names = [field[0] for field in dataset.fields()]
    return new_frame(frame_over(Rows(dataset.scan(), dataset.rows), names, None, dataset.null_count, np.nan))


def _arrow(source: File) -> pd.DataFrame:
    status = source.status
    with _errors.translated():
        file = IpcFile.at(source.path) if isinstance(status, os.stat_result) else IpcFile.copied(status)
    try:
        result = reading.read(file)
    except Decline as decline:
        record_fallback("nock.open", decline.reason)
        path = source.path if isinstance(status, os.stat_result) else pa.py_buffer(status.contents())
        with (pa.ipc.open_stream if file.is_stream else pa.ipc.open_file)(path) as reader:
            result = reader.read_pandas()
    else:
        totals.native_calls += 1
    return result
