"""The splittable DoFn that reads a topic's partitions, in turns."""

from __future__ import annotations

import functools
import time
from typing import Any

import apache_beam as beam
from apache_beam.io.watermark_estimators import ManualWatermarkEstimator
from apache_beam.utils.timestamp import Duration, Timestamp

from nock.beam._kafka.cluster import ENDLESS, POLL_SECONDS, Client, Cluster, Feed
from nock.beam._kafka.cursors import Cursor, Cursors, CursorsOf, Share, unread
from nock.beam._kafka.decoding import Decoded, Decoder

_TURN_SECONDS = 1.0  # after which a share gives way, so that the runner can commit and pass the watermark on
_STALE_SECONDS = 60.0  # after which a partition is taken to have gone to another worker
_TRACKER = beam.DoFn.RestrictionParam(CursorsOf())
_ESTIMATOR = beam.DoFn.WatermarkEstimatorParam(ManualWatermarkEstimator.default_provider())


class Read(beam.DoFn):
    """After `idle` seconds without messages, a partition's watermark follows the clock."""

    def __init__(self, cluster: Cluster, decoder: Decoder, idle: float | None) -> None:
        self._cluster = cluster
        self._decoder = decoder
        self._idle = idle
        self._resumes = False
        self._clients: dict[str, Client] = {}
        self._feeds: dict[tuple[str, int], Feed] = {}

    def start_bundle(self) -> None:
        """The bundle-based direct runner never calls this. Nor would it resume a share that gave way."""
        self._resumes = True
        oldest = time.monotonic() - _STALE_SECONDS
        for key in [key for key, feed in self._feeds.items() if feed.used < oldest]:
            self._feeds.pop(key).close()

    def teardown(self) -> None:
        for held in (self._feeds, self._clients):
            while held:
                held.popitem()[1].close()

    @beam.DoFn.unbounded_per_element()
    def process(self, share: Share, tracker: Any = _TRACKER, estimator: Any = _ESTIMATOR) -> Any:
        """Not a generator: the bundle-based runner would look for the claims before it had run."""
        return self._turn(share, tracker, estimator)[0]

    def _turn(self, share: Share, tracker: Any, estimator: Any) -> tuple[list[Any], Cursors]:
        """The outputs, and how far they go."""
        cursors = self._with_added(share, tracker.current_restriction())
        outputs: list[Any] = []
        end_of_turn = time.monotonic() + _TURN_SECONDS
        is_ours = not self._resumes or _claim(tracker, estimator, cursors)
        while is_ours and unread(cursors):
            reached, decoded, quiet = zip(*(self._poll(share.topic, one) for one in cursors), strict=True)
            # Without a claim there is no cut, of which the bundle-based runner would lose the rest.
            if (self._resumes or not unread(reached)) and not _claim(tracker, estimator, reached):
                break
            cursors = reached
            outputs += [output for one in decoded if one for output in one.outputs()]
            if self._resumes and unread(cursors) and (all(quiet) or time.monotonic() > end_of_turn):
                tracker.defer_remainder(Duration(POLL_SECONDS if all(quiet) else 0))
                break
        for cursor in cursors:
            if not cursor.left and (key := (share.topic, cursor.partition)) in self._feeds:
                self._feeds.pop(key).close()
        return outputs, cursors

    def _with_added(self, share: Share, cursors: Cursors) -> Cursors:
        if cursors[0].stop != ENDLESS:  # then any new partition begins after the stop
            return cursors
        if not self._resumes:
            raise RuntimeError(
                "Beam's bundle-based direct runner gives out nothing until a partition ends, so it "
                "cannot follow a topic. Give read_kafka a `stop`, or use another runner"
            )
        client, watermark = self._client(share.topic), min(cursor.watermark for cursor in cursors)
        last = max(cursor.partition for cursor in cursors)
        added = range(last + share.stride, client.partition_count(), share.stride)
        return cursors + tuple(
            Cursor(number, client.offset(number, "earliest"), ENDLESS, watermark, time.time())
            for number in added
        )

    def _poll(self, topic: str, cursor: Cursor) -> tuple[Cursor, Decoded | None, bool]:
        """Where it leads, the messages if any came, and whether the partition has no more for now."""
        if not cursor.left:
            return cursor, None, True
        feed = self._feed(topic, cursor)
        messages = feed.poll()
        if feed.position > cursor.stop:
            messages = [message for message in messages if message.offset() < cursor.stop]
        cursor = cursor._replace(offset=min(feed.position, cursor.stop))
        if messages:
            decoded = self._decoder.decode(topic, cursor.partition, messages, cursor.watermark)
            return cursor._replace(watermark=decoded.watermark, active=time.time()), decoded, False
        now = time.time()
        is_quiet = not cursor.left or feed.is_at_end()
        if is_quiet and self._idle is not None and now - cursor.active >= self._idle:
            cursor = cursor._replace(watermark=max(cursor.watermark, int(now * 1e6) - self._decoder.delay))
        return cursor, None, is_quiet

    def _client(self, topic: str) -> Client:
        if topic not in self._clients:
            self._clients[topic] = Client(self._cluster, topic)
        return self._clients[topic]

    def _feed(self, topic: str, cursor: Cursor) -> Feed:
        key = topic, cursor.partition
        if key in self._feeds and self._feeds[key].position != cursor.offset:  # as when a bundle is retried
            self._feeds.pop(key).close()
        if key not in self._feeds:
            self._feeds[key] = Feed(self._cluster, topic, cursor.partition, cursor.offset)
        return self._feeds[key]


class ReadAndCommit(Read):
    """A class of its own, since a runner may refuse a DoFn that asks to hear when its bundles are safe."""

    @beam.DoFn.unbounded_per_element()
    def process(
        self,
        share: Share,
        finalizer: Any = beam.DoFn.BundleFinalizerParam,  # Beam passes it by position, and the others by name
        tracker: Any = _TRACKER,
        estimator: Any = _ESTIMATOR,
    ) -> Any:
        outputs, cursors = self._turn(share, tracker, estimator)
        if self._resumes and (client := self._client(share.topic)).commits:
            finalizer.register(functools.partial(client.commit, {at.partition: at.offset for at in cursors}))
        return outputs


def _claim(tracker: Any, estimator: Any, cursors: Cursors) -> bool:
    if not tracker.try_claim(cursors):
        return False
    estimator.set_watermark(Timestamp(micros=min(cursor.watermark for cursor in cursors)))
    return True
