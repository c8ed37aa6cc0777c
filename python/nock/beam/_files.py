"""Files as splittable sources. They are opened when the pipeline is built, and read by its workers."""

from __future__ import annotations

import dataclasses
import functools
import os
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import apache_beam as beam
import pandas as pd

from nock import _deferred, _dispatch, _install, _native
from nock._decline import Decline
from nock._native import Dataset, PlanError
from nock._translate import parquet
from nock.beam import _csv, _settings, _sources
from nock.beam._program import Bound


class _Read(beam.PTransform):
    """It adds nothing to the pipeline until something uses its frame."""

    def __init__(self, read: Callable[[beam.Pipeline], pd.DataFrame]) -> None:
        super().__init__()
        self._read = read

    def __ror__(self, left: Any, label: str | None = None) -> Any:
        if not isinstance(left, beam.Pipeline):
            raise TypeError(f"a reader is applied to a pipeline, not to a {type(left).__name__}")
        _install.turn_on("nock.beam")
        frame = self._read(left)
        _sources.hold_those_in_use()
        return frame

    def expand(self, begin: Any) -> Any:
        return self.__ror__(begin.pipeline if isinstance(begin, beam.pvalue.PBegin) else begin)


def read_parquet(path: Any, **keywords: Any) -> beam.PTransform:
    """`pipeline | read_parquet(path)` is a deferred DataFrame. The arguments are those of pandas."""
    return _Read(functools.partial(_parquet_frame, _absolute(path), keywords))


def read_csv(path: Any, *, splittable: bool = True, **keywords: Any) -> beam.PTransform:
    """`pipeline | read_csv(path)` is a deferred DataFrame. The arguments are those of pandas, but `path` may
    be a pattern or a list. The text is read once now, for its dtypes and the places where it can be split.
    So it always is `splittable`, whatever that says."""
    return _Read(functools.partial(_csv.csv_frame, _absolute(path), keywords))


def _absolute(path: Any) -> Any:
    if isinstance(path, list | tuple):
        return [_absolute(one) for one in path]
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"workers need a path or a URL, not a {type(path).__name__}")
    text = os.fsdecode(path)
    return text if "://" in text else os.path.abspath(os.path.expanduser(text))


def _opened(path: Any, keywords: dict[str, Any]) -> pd.DataFrame:
    try:
        obj: pd.DataFrame = _dispatch.translate(parquet.read_parquet, (path,), keywords)
    except (Decline, PlanError) as error:
        if isinstance(path, str) and "://" not in path and not os.path.lexists(path) and "*" not in path:
            raise FileNotFoundError(2, "No such file or directory", path) from None
        raise ValueError(f"the engine cannot read {path!r} in this way: {error}") from None
    return obj


def _parquet_frame(path: Any, keywords: dict[str, Any], pipeline: beam.Pipeline) -> pd.DataFrame:
    obj = _opened(path, keywords)
    frame = _deferred.frame_of(obj, with_metadata=True)
    dataset = _sources.scanned_by(frame.rows.plan)
    lengths = _native.task_lengths(dataset)
    starts = _starts(lengths, _settings.piece_rows(pipeline, dataset.rows))
    _sources.Files(pipeline, frame, _ParquetReader(path, keywords, starts, hash(tuple(lengths))))
    return obj


def _starts(lengths: Sequence[int], most: int) -> list[int]:
    """Of the pieces, and then the end. Short row groups are put together, and long ones are cut evenly."""
    starts, end = [0], 0
    for length in lengths:
        count = -(-length // most) if length > 2 * most else 1
        for part in range(1, count + 1):
            place = end + length * part // count
            if 2 * (place - starts[-1]) > most:
                starts.append(place)
        end += length
    return starts if starts[-1] == end and len(starts) > 1 else [*starts, end]


@dataclasses.dataclass(frozen=True)
class _ParquetReader:
    """Each worker keeps the files of a few readers open."""

    path: Any = dataclasses.field(compare=False)
    keywords: dict[str, Any] = dataclasses.field(compare=False)
    starts: list[int] = dataclasses.field(compare=False)
    layout: int  # a hash of the lengths of the row groups
    token: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)

    @property
    def pieces(self) -> int:
        return len(self.starts) - 1

    def piece(self, number: int) -> Bound:
        return Bound(_dataset_of(self), *self.starts[number : number + 2])

    def whole(self) -> Bound:
        return Bound(_dataset_of(self))

    def frame(self) -> pd.DataFrame:
        return _opened(self.path, self.keywords)


@functools.lru_cache(maxsize=16)
def _dataset_of(reader: _ParquetReader) -> Dataset:
    dataset = _sources.scanned_by(_deferred.frame_of(reader.frame(), with_metadata=True).rows.plan)
    if hash(tuple(_native.task_lengths(dataset))) != reader.layout:
        raise OSError(f"{reader.path!r} has changed since the pipeline was built")
    return dataset
