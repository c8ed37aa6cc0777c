"""What is said to Kafka's brokers, through confluent-kafka."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

ENDLESS = 2**63 - 1
BATCH_MESSAGES = 10_000
POLL_SECONDS = 0.1
NO_GROUP = "start='committed' needs a 'group.id' in config"
_LISTING_SECONDS = 2.0  # for which a count of partitions is believed
_DEFAULTS = {
    "group.id": "nock",  # librdkafka needs one, though no group is joined
    "auto.offset.reset": "error",
    "queued.max.messages.kbytes": 16384,
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 10,
}
_FIXED = {"enable.auto.commit": False, "enable.partition.eof": True}

# In a partition: a word, milliseconds since 1970, or None for no end.
Place: TypeAlias = str | int | None


class Cluster(NamedTuple):
    """A function for the settings is called only in the workers."""

    servers: str
    config: Mapping[str, Any] | Callable[[], Mapping[str, Any]]

    @property
    def may_have_group(self) -> bool:
        return callable(self.config) or "group.id" in self.config


class Client:
    """A connection for one topic. It raises OSError."""

    def __init__(self, cluster: Cluster, topic: str) -> None:
        import confluent_kafka

        own = cluster.config() if callable(cluster.config) else cluster.config
        self._kafka = confluent_kafka
        self._servers = cluster.servers
        self._topic = topic
        self._patience = int(own.get("socket.timeout.ms", 30_000)) / 1000
        self._has_group = "group.id" in own
        self._count, self._counted = 0, float("-inf")
        self._committed: dict[int, int] = {}
        self.commits = self._has_group and str(own.get("enable.auto.commit")).lower() not in ("false", "0")
        with self._asking():
            settings = {**_DEFAULTS, **own, **_FIXED, "bootstrap.servers": cluster.servers}
            self._consumer = confluent_kafka.Consumer(settings)

    def partition_count(self) -> int:
        if time.monotonic() > self._counted + _LISTING_SECONDS:
            with self._asking():
                self._consumer.poll(0)  # or its events would pile up
                about = self._consumer.list_topics(self._topic, timeout=self._patience).topics[self._topic]
                self._count, self._counted = len(self._checked(about).partitions), time.monotonic()
        return self._count

    def offset(self, partition: int, place: Place) -> int:
        if place is None:
            return ENDLESS
        if place == "committed" and not self._has_group:
            raise ValueError(NO_GROUP)
        with self._asking():
            if place == "committed" or isinstance(place, int):
                ask = self._consumer.committed if place == "committed" else self._consumer.offsets_for_times
                asked = self._at(partition, place if isinstance(place, int) else self._kafka.OFFSET_INVALID)
                found = self._checked(*ask([asked], timeout=self._patience))
                if found.offset >= 0:
                    return int(found.offset)
            low, high = self._consumer.get_watermark_offsets(self._at(partition, 0), timeout=self._patience)
        return int(low if place in ("earliest", "committed") else high)

    def commit(self, offsets: Mapping[int, int]) -> None:
        """Of partitions. Those that it has committed already are left out."""
        asked = [self._at(*pair) for pair in offsets.items() - self._committed.items()]
        with self._asking("commit the offsets of"):
            for answer in self._consumer.commit(offsets=asked, asynchronous=False) if asked else ():
                self._checked(answer)
        self._committed.update(offsets)

    def close(self) -> None:
        self._consumer.close()

    def _at(self, partition: int, offset: int) -> Any:
        return self._kafka.TopicPartition(self._topic, partition, offset)

    def _checked(self, answer: Any) -> Any:
        if answer.error is not None:
            raise self._kafka.KafkaException(answer.error)
        return answer

    @contextlib.contextmanager
    def _asking(self, what: str = "read") -> Iterator[None]:
        try:
            yield
        except self._kafka.KafkaException as error:
            raise OSError(
                f"cannot {what} the topic {self._topic!r} at {self._servers}: {error.args[0].str()}"
            ) from None


class Feed(Client):
    """One partition's messages, from `position` on. `used` is when it was last polled."""

    def __init__(self, cluster: Cluster, topic: str, partition: int, position: int) -> None:
        super().__init__(cluster, topic)
        self._partition = partition
        self._consumer.assign([self._at(partition, position)])
        self.position = position
        self.used = time.monotonic()

    def poll(self) -> list[Any]:
        error_of, self.used = self._kafka.Message.error, time.monotonic()
        with self._asking():
            messages = self._consumer.consume(BATCH_MESSAGES, POLL_SECONDS)
            events = list(filter(error_of, messages))
            for event in events:
                if event.error().code() != self._kafka.KafkaError._PARTITION_EOF:
                    raise self._kafka.KafkaException(event.error())
                self.position = max(self.position, event.offset())  # past a transaction's marks
        if events:
            messages = list(itertools.filterfalse(error_of, messages))
        self.position = max(self.position, messages[-1].offset() + 1) if messages else self.position
        return list(messages)

    def is_at_end(self) -> bool:
        """It asks the broker, so that one that is down is not taken for one that is quiet."""
        return self.offset(self._partition, "latest") <= self.position
