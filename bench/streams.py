"""Checks that `resample` and `rolling` on a stream hold flat memory, and give pandas' answer.

python -m bench.streams [teststream | kafka] [--minutes 60] [--rate 250]

Events of so many minutes, so many a second, come up to 30 seconds out of order. Everything runs in this
process: Beam's bundle-based direct runner, and for Kafka librdkafka's mock cluster on loopback.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from unittest import mock

import apache_beam as beam
import numpy as np
import pandas as pd
from apache_beam.io.watermark_estimators import ManualWatermarkEstimator
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.direct import test_stream_impl
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
from apache_beam.runners.sdf_utils import ThreadsafeRestrictionTracker
from apache_beam.testing import test_stream
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import MAX_TIMESTAMP, Timestamp

import nock
import nock.beam
from bench.arguments import positive
from bench.worker import status_bytes
from nock.beam._batch import Batch
from nock.beam._kafka.cursors import CursorsOf, shares_of

GROWTH_TARGET_BYTES = 16 << 20
START = 1_700_000_100
MAX_DELAY = 30
KEYS = 100


class Event(NamedTuple):
    t: Timestamp
    k: int
    v: float


class Minute(NamedTuple):
    """The events that arrive in it."""

    micros: np.ndarray
    keys: np.ndarray
    values: np.ndarray

    @staticmethod
    def of(number: int, rate: int) -> Minute:
        random, count = np.random.default_rng(number), 60 * rate
        arrivals = (START + 60 * number) * 10**6 + np.arange(count) * (10**6 // rate)
        delays = random.integers(0, (MAX_DELAY - 1) * 10**6, count)
        return Minute(arrivals - delays, random.integers(0, KEYS, count), random.integers(0, 1000, count) / 8)

    def rows(self) -> Iterator[tuple[int, int, float]]:
        return zip(*(column.tolist() for column in self), strict=True)


def results(df: Any) -> tuple[Any, Any]:
    values = df.sort_values(["t", "v"]).set_index("t").groupby("k")["v"]
    return values.resample("1min").mean(), values.rolling("5min").mean()


class Tally:
    """A digest of one result: its rows, and a sum that weighs each by its key and time."""

    every: dict[str, Tally] = {}  # noqa: RUF012

    def __init__(self) -> None:
        self.rows, self.total = 0, 0.0

    def add(self, result: pd.Series) -> None:
        micros: Any = result.index.get_level_values("t")
        weights = 1 + (result.index.get_level_values("k") * 7919 + micros.asi8) % 1009
        self.rows += len(result)
        self.total += float(np.nansum(result.to_numpy() * weights.to_numpy()))


def _tally(result: pd.Series, name: str) -> None:
    Tally.every[name].add(result)


@contextlib.contextmanager
def scripted_by(events: Iterable[Any]) -> Iterator[None]:
    """A TestStream takes these events as they are made, where it would hold a list of them all."""
    with mock.patch.object(test_stream_impl._TestStream, "events_from_script", lambda _: iter(events)):
        yield


def open_stream(pipeline: beam.Pipeline, element_type: type) -> beam.PCollection:
    stream = pipeline | test_stream.TestStream().advance_watermark_to_infinity()
    return stream | beam.Map(lambda element: element).with_output_types(element_type)


class PacedReader:
    """Runs the DoFn of `read_kafka` as a streaming runner does: in turns, passing on the least of the
    partitions' watermarks after each round. The local runners hold it back until every partition ends."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._step = source._read
        self._step.start_bundle()
        self.rejected: list[Any] = []
        self._shares = {
            share: CursorsOf().initial_restriction(share)
            for topic in source._topics
            for share in shares_of(topic, source._cluster, *source._ends)
        }

    def frame(self, pipeline: beam.Pipeline) -> Any:
        return self._source._frame(open_stream(pipeline, Batch))

    def round(self) -> tuple[list[Any], Timestamp]:
        """The batches of one turn each, and the watermark."""
        batches, watermarks = [], []
        for share, cursors in self._shares.items():
            tracker = ThreadsafeRestrictionTracker(CursorsOf().create_tracker(cursors))
            estimator = ManualWatermarkEstimator(None)
            for output in self._step.process(share, tracker, estimator):
                if isinstance(output, TimestampedValue):
                    batches.append(output)
                else:
                    self.rejected.append(output.value)
            tracker.check_done()
            self._shares[share] = tracker.deferred_status()[0]
            watermarks.append(estimator.current_watermark())
        return batches, min(watermarks)

    def unread(self, produced: int) -> int:
        return produced - sum(cursor.offset for cursors in self._shares.values() for cursor in cursors)

    def close(self) -> None:
        self._step.teardown()


def mock_cluster(**settings: Any) -> tuple[Any, str]:
    """A producer, which holds the cluster, and its address on loopback."""
    from confluent_kafka import Producer

    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0, **settings})
    (broker,) = producer.list_topics(timeout=60).brokers.values()
    return producer, f"{broker.host}:{broker.port}"


def _rows_of(number: int, rate: int) -> Iterator[TimestampedValue]:
    for micros, key, value in Minute.of(number, rate).rows():
        instant = Timestamp(0, micros)
        yield TimestampedValue(Event(instant, key, value), instant)


def _from_test_stream(pipeline: beam.Pipeline, rate: int) -> tuple[Any, Any]:
    def minute(number: int) -> Iterator[Any]:
        yield test_stream.ElementEvent([TimestampedValue(number, START + 60 * number - MAX_DELAY)])
        yield test_stream.WatermarkEvent(START + 60 * (number + 1) - MAX_DELAY)

    rows = open_stream(pipeline, int) | beam.FlatMap(_rows_of, rate).with_output_types(Event)
    return nock.beam.to_dataframe(rows), minute


def _from_kafka(pipeline: beam.Pipeline, rate: int, cleanup: contextlib.ExitStack) -> tuple[Any, Any]:
    producer, servers = mock_cluster()
    producer.list_topics("events", timeout=60)
    schema = {"t": "datetime64[us, UTC]", "k": "int64", "v": "float64"}
    reader = PacedReader(
        nock.beam.read_kafka(
            "events", servers=servers, schema=schema, date_unit="us", time="t", max_delay=MAX_DELAY
        )
    )
    cleanup.callback(reader.close)

    def minute(number: int) -> Iterator[Any]:
        for micros, key, value in Minute.of(number, rate).rows():
            producer.produce("events", f'{{"t": {micros}, "k": {key}, "v": {value}}}', partition=key % 4)
        producer.flush()
        while reader.unread(60 * rate * (number + 1)):
            batches, watermark = reader.round()
            yield test_stream.ElementEvent(batches)
            yield test_stream.WatermarkEvent(watermark)

    return reader.frame(pipeline), minute


def _expected(minutes: int, rate: int) -> list[Tally]:
    micros, keys, values = map(
        np.concatenate, zip(*(Minute.of(one, rate) for one in range(minutes)), strict=True)
    )
    nock.uninstall()
    tallies = [Tally(), Tally()]
    df = pd.DataFrame({"t": pd.DatetimeIndex(micros.view("M8[us]"), tz="UTC"), "k": keys, "v": values})
    for tally, result in zip(tallies, results(df), strict=True):
        tally.add(result)
    nock.install()
    return tallies


def measure(source: str, minutes: int, rate: int) -> bool:
    pipeline = beam.Pipeline(
        BundleBasedDirectRunner(), PipelineOptions(["--experiments=nock_parts=2"], streaming=True)
    )
    Tally.every = {"resample": Tally(), "rolling": Tally()}
    resident: list[int] = []

    def script(minute: Any) -> Iterator[Any]:
        for number in range(minutes):
            yield from minute(number)
            resident.append(status_bytes("VmRSS"))
        yield test_stream.WatermarkEvent(MAX_TIMESTAMP)

    with contextlib.ExitStack() as cleanup:
        df, minute = (
            _from_kafka(pipeline, rate, cleanup) if source == "kafka" else _from_test_stream(pipeline, rate)
        )
        for name, result in zip(Tally.every, results(df), strict=True):
            _ = nock.beam.to_pcollection(result, yield_elements="pandas") | name >> beam.Map(_tally, name)
        started = time.process_time()
        with scripted_by(script(minute)):
            pipeline.run().wait_until_finish()
        seconds = time.process_time() - started

    ends = [len(resident) * quarter // 4 for quarter in range(5)]
    peaks = [max(resident[start:end]) for start, end in itertools.pairwise(ends)]
    pairs = zip(Tally.every.values(), _expected(minutes, rate), strict=True)
    is_right = all(
        own.rows == other.rows and np.isclose(own.total, other.total, 1e-12, 0) for own, other in pairs
    )
    print(f"{source}: {60 * minutes * rate:,} events in {seconds:.0f} s of CPU; the answers are", end=" ")
    print("pandas'." if is_right else "WRONG.")
    print("  The most resident memory in each quarter, in MiB:", *(f"{peak / 2**20:.0f}" for peak in peaks))
    return is_right and peaks[-1] - peaks[1] < GROWTH_TARGET_BYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", choices=["teststream", "kafka"], default="kafka")
    parser.add_argument("--minutes", type=positive, default=60)
    parser.add_argument("--rate", type=positive, default=250)
    arguments = parser.parse_args()
    if arguments.minutes < 4 or arguments.rate > 1000:
        parser.error(
            "it takes at least 4 minutes, and at most the 1,000 a second that the mock cluster keeps"
        )
    is_met = measure(arguments.source, arguments.minutes, arguments.rate)
    print("The target is met." if is_met else "The target is MISSED.")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
