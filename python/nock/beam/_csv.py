"""CSV as a source. One pass over the text settles its dtypes as pandas would, and another finds records at
which to cut it. A worker then parses only its piece, knowing what each field is."""

from __future__ import annotations

import dataclasses
import functools
import glob
from typing import Any

import apache_beam as beam
import pandas as pd

from nock import _deferred, _errors, _native, _run
from nock._callback import call_back
from nock._csv import errors
from nock._csv import text as native
from nock._csv.arguments import Arguments
from nock._csv.layout import NoRows
from nock._csv.reader import Reader
from nock._csv.requests import Request
from nock._csv.text import ALL_ROWS, Field, Kind, Place, Survey, Want
from nock._decline import Decline
from nock._native import Dataset, EngineError
from nock._text_source import ENCODINGS, TextSource
from nock._translate.measures import converted
from nock.beam import _settings, _sources
from nock.beam._batch import Batch
from nock.beam._program import Bound

_WANTS = {
    Kind.INTEGERS: Want.INTEGERS,
    Kind.FLOATS: Want.FLOATS,
    Kind.BOOLEANS: Want.BOOLEANS,
    Kind.TEXT: Want.TEXT,
}


class _Surveyor(Reader):
    """It keeps no values, but remembers what it has found each field to be."""

    fields: list[Field]

    def _survey(
        self, requests: list[Request], max_rows: int, kept_bytes: int, may_share: bool = False
    ) -> Survey:
        found = super()._survey(requests, max_rows, 0)
        self.fields = [Field()] * self.layout.width
        for request, facts in zip(requests, found.facts, strict=True):
            want = (
                _WANTS.get(facts.kind, Want.INFER) if request.field.want is Want.INFER else request.field.want
            )
            self.fields[request.position] = request.field._replace(want=want)
        return found


def _open(path: str, keywords: dict[str, Any]) -> tuple[_Surveyor, TextSource]:
    source = TextSource(
        path,
        keywords.get("compression", "infer"),
        keywords.get("encoding"),
        any_size=True,
        storage_options=keywords.get("storage_options"),
    )
    return _Surveyor(source, Arguments.of(keywords | {"storage_options": None}, ",")), source


def csv_frame(path: str | list[str], keywords: dict[str, Any], pipeline: beam.Pipeline) -> pd.DataFrame:
    if keywords.get("chunksize") is not None or keywords.get("iterator"):
        raise ValueError("a pipeline divides the text itself, so read_csv takes no chunksize or iterator")
    paths = [match for one in ([path] if isinstance(path, str) else path) for match in _matches(one)]
    frames = [frame for one in paths if (frame := _file_frame(one, keywords, pipeline)) is not None]
    if not frames:
        raise ValueError(f"{path!r} has no rows, so its dtypes are unknown")
    if len(frames) == 1:
        return frames[0]
    joined: pd.DataFrame = call_back(
        functools.partial(pd.concat, frames, ignore_index=keywords.get("index_col") in (None, False))
    )
    return joined


def _matches(pattern: str) -> list[str]:
    if "://" in pattern:
        return [pattern]
    found = glob.glob(glob.escape(pattern)) or sorted(glob.glob(pattern))
    if not found:
        raise FileNotFoundError(2, "No such file or directory", pattern)
    return found


def _file_frame(path: str, keywords: dict[str, Any], pipeline: beam.Pipeline) -> pd.DataFrame | None:
    try:
        reader, source = _open(path, keywords)
        start = reader.place
        obj = reader.read(reader.arguments.nrows, True)
    except NoRows:
        return None
    except (Decline, EngineError) as error:
        _errors.raise_if_remote(error, "://" in path)
        cls = pd.errors.ParserError if errors.is_malformed(error) else ValueError
        raise cls(f"the engine cannot read {path!r} in this way: {errors.reason_of(error)}") from None
    frame = _deferred.frame_of(obj)
    dataset = _sources.scanned_by(frame.rows.plan)
    can_seek = not source.compression and ENCODINGS[source.encoding] is None
    most = _settings.piece_rows(pipeline, dataset.rows) if can_seek else ALL_ROWS
    places = [start]
    with _errors.translated():
        while len(places) * most < dataset.rows:
            places.append(
                native.survey(
                    reader.text, places[-1], [Field()] * len(reader.fields), most, reader.surplus
                ).end
            )
    empty = Batch.empty([held for _, held, _, _ in dataset.fields() if held])
    _sources.Files(
        pipeline,
        frame,
        _CsvReader(path, keywords, reader.fields, empty, places, most, dataset.rows, source.size),
    )
    return obj


@dataclasses.dataclass(frozen=True)
class _CsvReader:
    """Each piece but the last has `piece_rows` rows. `empty` has the types of the columns."""

    path: str
    keywords: dict[str, Any]
    fields: list[Field]
    empty: Batch
    places: list[Place]
    piece_rows: int
    rows: int
    size: int | None

    @property
    def pieces(self) -> int:
        return len(self.places)

    def piece(self, number: int) -> Bound:
        first = number * self.piece_rows
        dataset = self._parsed(self.places[number], min(self.piece_rows, self.rows - first))
        _native.number_from(dataset, first)
        return Bound(dataset)

    def whole(self) -> Bound:
        return Bound(self._parsed(self.places[0], self.rows))

    def frame(self) -> pd.DataFrame:
        obj: pd.DataFrame = call_back(functools.partial(pd.read_csv, self.path, **self.keywords))
        return obj

    def _parsed(self, place: Place, rows: int) -> Dataset:
        reader, source = _open(self.path, self.keywords)
        with _errors.translated():
            found = (
                native.survey(reader.text, place, self.fields, rows, reader.surplus)
                if source.size == self.size
                else None
            )
        if found is None or found.rows != rows or any(facts.misfit_line for facts in found.facts):
            raise OSError(f"{self.path!r} has changed since the pipeline was built")
        dataset = Dataset.from_arrays(
            [facts.values for facts in found.facts if facts.values is not None], rows
        )
        plan, wanted = dataset.scan(), self.empty.dataset().scan().columns
        exprs = [converted(own, other.type) for own, other in zip(plan.columns, wanted, strict=True)]
        return (
            dataset
            if tuple(exprs) == plan.columns
            else Dataset.from_arrays(_run.run(plan.project(exprs)).arrays, rows)
        )
