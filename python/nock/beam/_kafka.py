"""Kafka's topics as a frame: a splittable DoFn reads each partition, and follows its event times."""

from __future__ import annotations

import contextlib
import datetime
import importlib.util
import operator
import time as clock
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pandas as pd
import pyarrow as pa
from apache_beam.io.iobase import WatermarkEstimator
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.transforms.core import WatermarkEstimatorProvider
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import MIN_TIMESTAMP, Duration, Timestamp

from nock import _install
from nock._model import dtypes
from nock.beam import _forms, _rejects, _sources
from nock.beam._batch import Batch
from nock.beam._messages import Parser, Timing, picked
from nock.beam._rejects import Rejected

_ENDLESS = 2**63 - 1
_BATCH_MESSAGES = 10_000
_POLL_SECONDS = 0.1
_TURN_SECONDS = (
    1.0  # after which a partition gives way, so that the runner can commit and pass the watermark on
)
_DEFAULTS = {
    "group.id": "nock",  # librdkafka needs one, though no group is joined
    "auto.offset.reset": "error",
    "queued.max.messages.kbytes": 16384,
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 10,
}
_FIXED = {"enable.auto.commit": False, "enable.partition.eof": True}
_METADATA = {
    "kafka_topic": dtypes.STR,
    "kafka_partition": np.dtype(np.int32),
    "kafka_offset": np.dtype(np.int64),
    "kafka_key": dtypes.OBJECT,
    "kafka_time": pd.DatetimeTZDtype("ms", "UTC"),
}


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
    names = [topics] if isinstance(topics, str) else list(dict.fromkeys(topics))
    if not names or not all(isinstance(name, str) and name for name in names):
        raise ValueError(f"topics is a topic's name or a list of them, not {topics!r}")
    if window is not None and not isinstance(window, beam.WindowInto):
        window = beam.WindowInto(window)
    parser = Parser(schema, format, sep, date_unit, time)
    extras = list(_METADATA) if metadata else ["kafka_time"] if time is None else []
    if taken := set(extras) & set(parser.names):
        raise ValueError(f"the schema has a column {taken.pop()!r}, which is the name of Kafka's own")
    timing = Timing(
        [*parser.names, *extras].index("kafka_time" if time is None else time),
        _microseconds("max_delay", max_delay),
        keep_late,
        window and Timing.pane_of(window.windowing.windowfn),
    )
    idle = None if max_idle is None else _microseconds("max_idle", max_idle) / 1e6
    cluster = _Cluster(servers if isinstance(servers, str) else ",".join(servers), config or {})
    ends = _place("start", start, ("earliest", "latest")), _place("stop", stop, (None, "latest"))
    return _ReadKafka(names, cluster, ends, _ReadPartition(cluster, parser, extras, timing, idle), window)


def _microseconds(name: str, length: Any) -> int:
    """A number is of seconds, as in Beam."""
    found = pd.Timedelta(seconds=length) if isinstance(length, int | float) else pd.Timedelta(length)
    if not found >= pd.Timedelta(0):
        raise ValueError(f"{name} is a length of time that is not negative, not {length!r}")
    return found // pd.Timedelta(microseconds=1)


def _place(name: str, given: Any, words: tuple[str | None, ...]) -> str | int | None:
    """A word, or milliseconds since 1970."""
    if isinstance(given, Timestamp):
        return int(given.micros // 1000)
    if isinstance(given, datetime.datetime):
        return max(int(pd.Timestamp(given).as_unit("ms").asm8.view("i8")), 0)
    if given not in words:
        raise ValueError(f"{name} is {words[0]!r}, {words[1]!r} or a timestamp, not {given!r}")
    return None if given is None else str(given)


class _Cluster(NamedTuple):
    servers: str
    config: Any

    def settings(self) -> dict[str, Any]:
        own = self.config() if callable(self.config) else self.config
        return {**_DEFAULTS, **own, **_FIXED, "bootstrap.servers": self.servers}

    def connect(self) -> tuple[Any, float]:
        """A consumer, and the seconds to wait for an answer."""
        from confluent_kafka import Consumer

        settings = self.settings()
        return Consumer(settings), int(settings.get("socket.timeout.ms", 30_000)) / 1000

    @contextlib.contextmanager
    def asking(self, topic: str) -> Iterator[None]:
        from confluent_kafka import KafkaException

        try:
            yield
        except KafkaException as error:
            raise OSError(
                f"cannot read the topic {topic!r} at {self.servers}: {error.args[0].str()}"
            ) from None


class _Partition(NamedTuple):
    topic: str
    number: int
    start: int
    stop: int


def _partitions(topic: str, cluster: _Cluster, ends: tuple[Any, Any]) -> list[_Partition]:
    from confluent_kafka import KafkaException, TopicPartition

    def offset(place: Any, number: int, low: int, high: int) -> int:
        if not isinstance(place, int):
            return {"earliest": low, "latest": high, None: _ENDLESS}[place]
        (found,) = consumer.offsets_for_times([TopicPartition(topic, number, place)], timeout=patience)
        if found.error is not None:
            raise KafkaException(found.error)
        return high if found.offset < 0 else int(found.offset)

    partitions = []
    with cluster.asking(topic):
        consumer, patience = cluster.connect()
        with contextlib.closing(consumer):
            about = consumer.list_topics(topic, timeout=patience).topics[topic]
            if about.error is not None:
                raise KafkaException(about.error)
            for number in sorted(about.partitions):
                low, high = consumer.get_watermark_offsets(TopicPartition(topic, number), timeout=patience)
                start, stop = (offset(place, number, low, high) for place in ends)
                partitions.append(_Partition(topic, number, start, max(start, stop)))
    return partitions


class _ReadKafka(beam.PTransform):
    def __init__(
        self, topics: list[str], cluster: _Cluster, ends: tuple[Any, Any], read: _ReadPartition, window: Any
    ) -> None:
        super().__init__()
        self._topics = topics
        self._cluster = cluster
        self._ends = ends
        self._read = read
        self._window = window

    def default_label(self) -> str:
        return f"ReadKafka({', '.join(self._topics)})"

    def expand(self, begin: Any) -> beam.PCollection:
        outputs = (
            begin
            | "Topics" >> beam.Create(self._topics, reshuffle=False)
            | "List partitions" >> beam.FlatMap(_partitions, self._cluster, self._ends).with_output_types(Any)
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
        parser, extras = self._read.parser, self._read.extras
        known = [*parser.dtypes, *(_METADATA[name] for name in extras)]
        types = [dtypes.from_arrow_type(arrow) for arrow in parser.arrow]
        types += [dtypes.engine_type(_METADATA[name]) or dtypes.BINARY for name in extras]
        return _sources.frame_of_batches(batches, [*parser.names, *extras], types, known)  # type: ignore[arg-type]


class _Offsets(OffsetRestrictionTracker):
    """A partition is read in order, for its watermark's sake, so it is only cut where it has come to."""

    def try_split(self, fraction_of_remainder: float) -> Any:
        return super().try_split(0) if fraction_of_remainder == 0 else None

    def is_bounded(self) -> bool:
        return bool(self.stop_position() != _ENDLESS)


class _OffsetsOf(beam.RestrictionProvider):
    def initial_restriction(self, partition: _Partition) -> OffsetRange:
        return OffsetRange(partition.start, partition.stop)

    def create_tracker(self, restriction: OffsetRange) -> _Offsets:
        return _Offsets(restriction)

    def restriction_size(self, partition: _Partition, restriction: OffsetRange) -> int:
        return _BATCH_MESSAGES if restriction.stop == _ENDLESS else int(restriction.size())


class _Progress(WatermarkEstimator):
    """Its state is the watermark in microseconds, and the clock's time at the latest message."""

    def __init__(self, state: tuple[int, float]) -> None:
        self._state = state

    def advance(self, watermark: int, active: float) -> None:
        self._state = max(watermark, self._state[0]), active

    def get_estimator_state(self) -> tuple[int, float]:
        return self._state

    def current_watermark(self) -> Timestamp:
        return Timestamp(micros=self._state[0])

    def observe_timestamp(self, timestamp: Timestamp) -> None:
        """A batch has its earliest time, which says nothing of how far the partition has come."""


class _ProgressOf(WatermarkEstimatorProvider):
    def initial_estimator_state(self, partition: _Partition, restriction: OffsetRange) -> tuple[int, float]:
        return MIN_TIMESTAMP.micros, clock.time()

    def create_watermark_estimator(self, state: tuple[int, float]) -> _Progress:
        return _Progress(state)


class _Reader:
    """One partition's messages, from `position` on."""

    def __init__(self, cluster: _Cluster, partition: _Partition, position: int) -> None:
        from confluent_kafka import TopicPartition

        self._own = TopicPartition(partition.topic, partition.number, position)
        self._consumer, self._patience = cluster.connect()
        self._consumer.assign([self._own])
        self.position = position

    def poll(self) -> list[Any]:
        from confluent_kafka import KafkaError, KafkaException, Message

        messages = self._consumer.consume(_BATCH_MESSAGES, _POLL_SECONDS)
        if any(map(Message.error, messages)):
            for event in filter(Message.error, messages):
                if event.error().code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(event.error())
                self.position = max(self.position, event.offset())  # past a transaction's marks
            messages = [message for message in messages if not message.error()]
        self.position = max(self.position, messages[-1].offset() + 1) if messages else self.position
        return list(messages)

    def is_at_end(self) -> bool:
        """It asks the broker, so that one that is down is not taken for one that is quiet."""
        return bool(
            self._consumer.get_watermark_offsets(self._own, timeout=self._patience)[1] <= self.position
        )

    def close(self) -> None:
        self._consumer.close()


class _ReadPartition(beam.DoFn):
    def __init__(
        self, cluster: _Cluster, parser: Parser, extras: list[str], timing: Timing, idle: float | None
    ) -> None:
        self._cluster = cluster
        self.parser = parser
        self.extras = extras
        self._timing = timing
        self._idle = idle
        self._readers: dict[_Partition, _Reader] | None = None

    def start_bundle(self) -> None:
        """The bundle-based direct runner never calls this. Nor would it resume a partition that gave way."""
        self._readers = self._readers or {}

    def teardown(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()

    @beam.DoFn.unbounded_per_element()
    def process(
        self,
        partition: _Partition,
        offsets: Any = beam.DoFn.RestrictionParam(_OffsetsOf()),  # noqa: B008
        progress: Any = beam.DoFn.WatermarkEstimatorParam(_ProgressOf()),  # noqa: B008
    ) -> Any:
        """Not a generator: the bundle-based runner would look for the claims before it had run."""
        return list(self._outputs(partition, offsets, progress))

    def _outputs(self, partition: _Partition, offsets: Any, progress: Any) -> Iterator[Any]:
        wanted = offsets.current_restriction()
        if self._readers is None and wanted.stop == _ENDLESS:
            raise RuntimeError(
                "Beam's bundle-based direct runner gives out nothing until a partition ends, so it "
                "cannot follow a topic. Give read_kafka a `stop`, or use another runner"
            )
        if not wanted.size():
            return
        with self._cluster.asking(partition.topic), contextlib.ExitStack() as cleanup:
            reader = self._readers.pop(partition, None) if self._readers else None
            if reader is not None and reader.position != wanted.start:  # a bundle is being retried
                reader.close()
                reader = None
            reader = reader or _Reader(self._cluster, partition, wanted.start)
            cleanup.callback(reader.close)
            has_more = yield from self._turn(partition, reader, offsets, progress)
            if has_more and self._readers is not None:
                cleanup.pop_all()
                self._readers[partition] = reader

    def _turn(self, partition: _Partition, reader: _Reader, offsets: Any, progress: Any) -> Any:
        """Returns whether the partition has given way."""
        end_of_turn = clock.monotonic() + _TURN_SECONDS
        while True:
            before, stop = reader.position, offsets.current_restriction().stop
            messages = reader.poll()
            if reader.position > stop:
                messages = [message for message in messages if message.offset() < stop]
            if reader.position > before and not offsets.try_claim(
                max(min(reader.position, stop) - 1, before)
            ):
                return False
            watermark, active = progress.get_estimator_state()
            is_quiet = not messages and reader.position < stop and reader.is_at_end()
            if messages:
                watermark, active = (yield from self._rows(partition, messages, watermark)), clock.time()
            elif is_quiet and self._idle is not None and clock.time() - active >= self._idle:
                watermark = clock.time_ns() // 1000 - self._timing.delay
            progress.advance(watermark, active)
            if reader.position >= stop:
                return False
            if self._readers is not None and (is_quiet or clock.monotonic() > end_of_turn):
                offsets.defer_remainder(Duration(_POLL_SECONDS if is_quiet else 0))
                return True

    def _rows(self, partition: _Partition, messages: list[Any], watermark: int) -> Any:
        """Returns the new watermark."""
        from confluent_kafka import Message

        def rejected(cause: str, place: int, detail: str) -> Rejected:
            source = f"{partition.topic}[{partition.number}]@{messages[place].offset()}"
            return Rejected(cause, source, detail, messages[place].value() or b"")

        columns, places, faults = self.parser.parse(tuple(map(Message.value, messages)))
        beam.metrics.Metrics.counter("nock", "messages").inc(len(messages))
        yield from _rejects.counted([rejected("malformed", place, why) for place, why in faults])
        if not len(places):
            return watermark
        extras = picked([_metadata(name, partition, messages) for name in self.extras], places)
        batches, late, watermark = self._timing.timed(
            Batch.of([*columns, *extras, places], len(places)), watermark
        )
        if self._timing.keeps_late:
            _rejects.count("late", len(late))
        else:
            why = "its time is more than max_delay before that of an earlier message"
            yield from _rejects.counted([rejected("late", place, why) for place in late])
        for micros, batch in batches:
            yield TimestampedValue(batch, Timestamp(micros=micros))
        return watermark


def _metadata(name: str, partition: _Partition, messages: list[Any]) -> pa.Array:
    from confluent_kafka import Message

    match name:
        case "kafka_topic":
            return pa.repeat(pa.scalar(partition.topic, pa.large_string()), len(messages))
        case "kafka_partition":
            return pa.repeat(pa.scalar(partition.number, pa.int32()), len(messages))
        case "kafka_offset":
            return _forms.INTEGER.pack(list(map(Message.offset, messages)))
        case "kafka_key":
            return _forms.BYTES.but(nullable=True).pack(list(map(Message.key, messages)))
        case _:
            times = _forms.INTEGER.pack(list(map(operator.itemgetter(1), map(Message.timestamp, messages))))
            return times.view(pa.timestamp("ms", "UTC"))
