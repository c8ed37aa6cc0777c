"""A text file as typed columns. The engine detects how it was saved, in `src/open/text`."""

from __future__ import annotations

import codecs
import json
import os
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _errors, _hazards, _run
from nock._csv.reader import kept_bytes
from nock._datasets.columns import plain_column
from nock._datasets.listing import File
from nock._decline import Decline
from nock._deferred import require_usual_options
from nock._json.objects import JsonObjects
from nock._model import Column, Frame, Labels, Rows, dtypes
from nock._native import Array, Dataset, EngineError, Plan, call
from nock._open.choices import Choices, Finding
from nock._report import record_fallback
from nock._text_source import ENCODINGS

_MALFORMED = re.compile(r"cannot be read: (Expected|EOF)")


class Conventions(NamedTuple):
    """What a file's own values prove."""

    decimal: str | None = None
    dayfirst: bool | None = None


@dataclass(frozen=True, slots=True)
class Text:
    """
    Attributes:
        objects: by position, the columns of lists, dicts or mixed values. The plan has their JSON.
    """

    plan: Plan
    rows: int
    names: list[str]
    objects: dict[int, JsonObjects]
    proven: Conventions
    findings: list[Finding]

    def as_frame(self) -> Frame:
        rows, position = Rows(self.plan, self.rows).numbered()
        columns = [
            Column(position, dtypes.OBJECT, source=self.objects[place])
            if place in self.objects
            else plain_column(rows, expr, None, -1, np.nan)
            for place, expr in enumerate(rows.plan.columns[: len(self.names)])
        ]
        return Frame.numbered(rows, columns, Labels(self.names))

    def as_dataset(self) -> Dataset:
        """In memory. Objects become Arrow's nested types, or where they are mixed, JSON."""
        arrays = _run.run(self.plan).arrays
        for place, source in self.objects.items():
            record_fallback("nock.dataset", "pyarrow infers the types of nested and mixed values")
            arrays[place] = _typed(source.values)
        return Dataset.from_arrays(arrays, self.rows, tuple(self.names))


def convert(file: File, choices: Choices) -> Text:
    path = file.path
    encoding = choices.encoding and codecs.lookup(choices.encoding).name
    decoder = _Decoder(path, encoding) if encoding and encoding not in ENCODINGS else None
    try:
        require_usual_options()
        owner = None if file.is_remote else _hazards.watch([os.stat(path)])
        plan, dataset, rows, is_json, columns, proven, findings = _run.open_text(
            file.locator, choices.settings(), decoder, kept_bytes(), owner
        )
    except Decline as decline:
        raise ValueError(f"{path!r} cannot be opened, because {decline.reason}") from None
    except EngineError as error:
        status, message = error.args[:2]
        if status in ("value", "invalid"):
            raise (pd.errors.ParserError if _MALFORMED.search(message) else ValueError)(message) from None
        raise _errors.to_exception(error) from None
    objects = {
        place: JsonObjects(dataset, place, np.nan, True)
        for place, (_, is_nested) in enumerate(columns)
        if is_nested
    }
    names = [name for name, _ in columns]
    found = [Finding(*finding) for finding in findings]
    return Text(_as_read_json(plan) if is_json else plan, rows, names, objects, Conventions(*proven), found)


class _Decoder:
    """For the encodings in which iconv may differ from Python."""

    def __init__(self, path: str, encoding: str) -> None:
        record_fallback("nock.open", f"Python decodes the encoding {encoding!r}")
        self._problem = f"{path!r} is not in {encoding}"
        self._decoder = codecs.getincrementaldecoder(encoding)()

    def __call__(self, piece: bytes, is_first: bool, is_last: bool) -> str:
        if is_first:
            self._decoder.reset()
        try:
            return self._decoder.decode(piece, is_last)
        except UnicodeError as error:
            raise ValueError(f"{self._problem} ({error}); pass the right encoding=") from None


def _as_read_json(plan: Plan) -> Plan:
    """Integers with gaps are floats."""
    return plan.project(
        [
            call("cast", column, type=dtypes.FLOAT64)
            if column.type.kind in "iu" and plan.may_be_null(column)
            else column
            for column in plan.columns
        ]
    )


def _typed(objects: Any) -> Array:
    try:
        typed = pa.chunked_array([pa.array(objects, from_pandas=True)])
    except (pa.ArrowException, OverflowError):
        texts = [None if pd.isna(item) is True else json.dumps(item, ensure_ascii=False) for item in objects]
        typed = pa.chunked_array([texts], pa.large_string())
    array = Array.from_arrow(typed, typed)
    if array is None:
        raise ValueError(f"the values of a column nest too deeply: {str(typed.type)[:80]}...")
    return array
