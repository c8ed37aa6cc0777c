"""What one poll's messages become: batches with their event times, and rejected records."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pandas as pd
import pyarrow as pa
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp

from nock._model import dtypes
from nock._model.dtypes import Dtype
from nock._native import Type
from nock.beam import _forms, _rejects
from nock.beam._batch import Batch
from nock.beam._kafka.parser import Parser, picked
from nock.beam._kafka.timing import Timing
from nock.beam._rejects import Rejected

_TIME, _KEY = "kafka_time", "kafka_key"
_METADATA: dict[str, Dtype] = {
    "kafka_topic": dtypes.STR,
    "kafka_partition": np.dtype(np.int32),
    "kafka_offset": np.dtype(np.int64),
    _KEY: dtypes.OBJECT,
    _TIME: pd.DatetimeTZDtype("ms", "UTC"),
}


class Decoded(NamedTuple):
    """Of `messages` in all, `kept` were late and are in the batches all the same."""

    messages: int
    rejected: list[Rejected]
    kept: int
    batches: list[tuple[int, Batch]]
    watermark: int

    def outputs(self) -> list[Any]:
        """It also counts them."""
        beam.metrics.Metrics.counter("nock", "messages").inc(self.messages)
        _rejects.count("late_kept", self.kept)
        rows = [TimestampedValue(batch, Timestamp(micros=micros)) for micros, batch in self.batches]
        return [*_rejects.counted(self.rejected), *rows]


class Decoder:
    """It can be pickled. The columns are the parser's, and then those of Kafka's own that are wanted."""

    def __init__(self, parser: Parser, metadata: bool, timing: Timing) -> None:
        self._parser = parser
        self._extras = list(_METADATA) if metadata else [_TIME] if parser.time is None else []
        if taken := set(self._extras) & set(parser.names):
            raise ValueError(f"the schema has a column {taken.pop()!r}, which is the name of Kafka's own")
        self._timing = timing
        self.delay = timing.delay
        self.names = [*parser.names, *self._extras]
        self.dtypes = [*parser.dtypes, *(_METADATA[name] for name in self._extras)]
        self.nullable = [*parser.nullable, *(name == _KEY for name in self._extras)]

    @property
    def types(self) -> list[Type]:
        extras = (dtypes.engine_type(_METADATA[name]) or dtypes.BINARY for name in self._extras)
        return [*self._parser.types, *extras]

    def decode(self, topic: str, partition: int, messages: list[Any], watermark: int) -> Decoded:
        def rejected(cause: str, place: int, detail: str) -> Rejected:
            one = messages[place]
            source = f"{topic}[{partition}]@{one.offset()}"
            return Rejected(cause, source, detail, one.value() or b"", one.key())

        columns, places, faults = self._parser.parse(tuple(map(type(messages[0]).value, messages)))
        malformed = [rejected("malformed", place, why) for place, why in faults]
        if not len(places):
            return Decoded(len(messages), malformed, 0, [], watermark)
        extras = picked([_metadata(name, topic, partition, messages) for name in self._extras], places)
        rows = Batch.of([*columns, *extras, places], len(places))
        timed = self._timing.timed(rows, self.names.index(self._parser.time or _TIME), watermark)
        why = "its time is behind its partition's watermark, which max_delay sets"
        late = [rejected("late", place, why) for place in timed.late]
        return Decoded(len(messages), malformed + late, timed.kept, timed.batches, timed.watermark)


def _metadata(name: str, topic: str, partition: int, messages: list[Any]) -> pa.Array:
    cls = type(messages[0])
    match name:
        case "kafka_topic":
            return pa.repeat(pa.scalar(topic, pa.large_string()), len(messages))
        case "kafka_partition":
            return pa.repeat(pa.scalar(partition, pa.int32()), len(messages))
        case "kafka_offset":
            return _forms.INTEGER.pack(list(map(cls.offset, messages)))
        case "kafka_key":
            return _forms.BYTES.but(nullable=True).pack(list(map(cls.key, messages)))
        case _:
            times = _forms.INTEGER.pack(list(map(operator.itemgetter(1), map(cls.timestamp, messages))))
            return times.view(pa.timestamp("ms", "UTC"))
