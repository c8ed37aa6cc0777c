"""Kafka's topics as a frame. `docs/beam-streams.md` describes it."""

from nock.beam._kafka.source import read_kafka

__all__ = ["read_kafka"]
