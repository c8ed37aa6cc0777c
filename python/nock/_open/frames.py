"""`nock.open`."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _errors, _hazards
from nock._callback import call_back
from nock._datasets import listing
from nock._datasets.columns import frame_over
from nock._datasets.dataset import Dataset
from nock._datasets.parts import binary_format
from nock._decline import Decline
from nock._deferred import force, new_frame
from nock._ipc import reading
from nock._ipc.file import IpcFile
from nock._model import Rows
from nock._open.choices import Choices, report
from nock._open.converter import Converter
from nock._open.text import Text
from nock._report import record_fallback, totals


def open_frame(path: Any, uses_cache: bool, choices: Choices) -> pd.DataFrame:
    name = None if isinstance(path, list | tuple) else listing.local(path)
    if name is None or os.path.isdir(name) or listing.is_glob(name):
        return Dataset(path, None, uses_cache, choices).to_pandas()
    file = listing.named(name)
    match choices.format or binary_format(file):
        case "parquet":
            result: pd.DataFrame = call_back(pd.read_parquet, file.path)
            return result
        case "ipc":
            return _arrow(file.path)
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


def _arrow(path: str) -> pd.DataFrame:
    with _errors.translated():
        file = IpcFile.at(path)
    try:
        result = reading.read(file)
    except Decline as decline:
        record_fallback("nock.open", decline.reason)
        with (pa.ipc.open_stream if file.is_stream else pa.ipc.open_file)(path) as reader:
            result = reader.read_pandas()
    else:
        totals.native_calls += 1
    return result
