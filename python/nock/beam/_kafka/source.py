"""`read_kafka`: its arguments, and the transforms that it adds."""

from __future__ import annotations

import datetime
import importlib.util
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import apache_beam as beam
import numpy as np
import pandas as pd
from apache_beam.utils.timestamp import Duration, Timestamp

from nock import _install
from nock.beam import _rejects, _sources
from nock.beam._batch import Batch, Traits
from nock.beam._kafka.cluster import NO_GROUP, Cluster, Place
from nock.beam._kafka.cursors import shares_of
from nock.beam._kafka.decoding import Decoder
from nock.beam._kafka.parser import Parser
from nock.beam._kafka.reading import Read, ReadAndCommit
from nock.beam._kafka.timing import Timing


def read_kafka(
    topics: str | Sequence[str],
    *,
    servers: str | Sequence[str],
    schema: Any,
    format: str = "json",
    sep: str = ",",
    date_unit: str | None = None,
    time: str | None = None,
    max_delay: Any = "10s",
    max_idle: Any = "1min",
    keep_late: bool = False,
    window: Any = None,
    start: Any = "earliest",
    stop: Any = None,
    metadata: bool = False,
    config: Mapping[str, Any] | Callable[[], Mapping[str, Any]] | None = None,
) -> beam.PTransform:
    """`pipeline | read_kafka(...)` is a deferred DataFrame with a row for each message.

    `docs/beam-streams.md` describes the arguments.
    """
    if importlib.util.find_spec("confluent_kafka") is None:
        raise ModuleNotFoundError(
            "read_kafka needs confluent-kafka: pip install 'nock[kafka]'", name="confluent_kafka"
        )
    if window is not None and not isinstance(window, beam.WindowInto):
        if not isinstance(window, beam.window.WindowFn):
            raise TypeError(
                f"window is a WindowFn, such as FixedWindows(60), or a WindowInto, not {window!r}"
            )
        window = beam.WindowInto(window)
    if not (config is None or callable(config) or isinstance(config, Mapping)):
        raise TypeError(f"config is a dict or a function that returns one, not a {type(config).__name__}")
    timing = Timing.of(_microseconds("max_delay", max_delay), keep_late, window and window.windowing)
    decoder = Decoder(Parser(schema, format, sep, date_unit, time), metadata, timing)
    idle = None if max_idle is None else _microseconds("max_idle", max_idle) / 1e6
    cluster = Cluster(",".join(_names("servers", servers)), config or {})
    ends = _place("start", start, ("earliest", "latest", "committed")), _place("stop", stop, (None, "latest"))
    if ends[0] == "committed" and not cluster.may_have_group:
        raise ValueError(NO_GROUP)
    return _ReadKafka(_names("topics", topics), cluster, ends, decoder, idle, window)


def _names(name: str, given: str | Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(given)) if pd.api.types.is_list_like(given) else [given]
    if not names or not all(isinstance(one, str) and one for one in names):
        raise ValueError(f"{name} is a name or a list of them, not {given!r}")
    return list(map(str, names))


def _microseconds(name: str, length: Any) -> int:
    """A number is of seconds, as in Beam."""
    if isinstance(length, Duration | numbers.Real) and not isinstance(length, np.timedelta64):
        length = datetime.timedelta(seconds=float(length))
    elif isinstance(length, str) and not any(map(str.isalpha, length)) and ":" not in length:
        raise ValueError(f"{name} needs a unit, as in '10s', and {length!r} has none")
    found = pd.Timedelta(length)
    if not found >= pd.Timedelta(0):
        raise ValueError(f"{name} is a length of time that is not negative, not {found}")
    return found // pd.Timedelta(microseconds=1)


def _place(name: str, given: Any, words: tuple[str | None, ...]) -> Place:
    if isinstance(given, datetime.datetime) and given is not pd.NaT:
        given = Timestamp(micros=int(pd.Timestamp(given).as_unit("us").asm8.view("i8")))
    if isinstance(given, Timestamp):
        if given > Timestamp.now():
            raise ValueError(f"{name} lies in the future, where Kafka has no offsets yet")
        return max(int(given.micros // 1000), 0)
    if given not in words:
        raise ValueError(f"{name} is {', '.join(map(repr, words))} or a datetime, not {given!r}")
    return None if given is None else str(given)


class _ReadKafka(beam.PTransform):
    def __init__(
        self,
        topics: list[str],
        cluster: Cluster,
        ends: tuple[Place, Place],
        decoder: Decoder,
        idle: float | None,
        window: beam.WindowInto | None,
    ) -> None:
        super().__init__()
        self._topics = topics
        self._cluster = cluster
        self._ends = ends
        self._decoder = decoder
        self._read = (ReadAndCommit if cluster.may_have_group else Read)(cluster, decoder, idle)
        self._window = window

    def default_label(self) -> str:
        return f"ReadKafka({', '.join(self._topics)})"

    def expand(self, begin: Any) -> beam.PCollection:
        outputs = (
            begin
            | "Topics" >> beam.Create(self._topics, reshuffle=False)
            | "List partitions" >> beam.FlatMap(shares_of, self._cluster, *self._ends).with_output_types(Any)
            | "Read partitions" >> beam.ParDo(self._read).with_outputs(_rejects.TAG, main="batches")
        )
        batches = outputs.batches
        batches.element_type = Batch
        for own in (batches, outputs[_rejects.TAG]):
            own.is_bounded = False
        _rejects.add(outputs[_rejects.TAG])
        return batches if self._window is None else batches | "Window" >> self._window

    def __ror__(self, left: Any, label: str | None = None) -> pd.DataFrame:
        return self._frame(super().__ror__(left, label))

    def _frame(self, batches: beam.PCollection) -> pd.DataFrame:
        _install.turn_on("nock.beam")
        own = self._decoder
        return _sources.frame_of_batches(
            Traits(has_times=True).on(batches), own.names, own.types, own.dtypes, nullable=own.nullable
        )
