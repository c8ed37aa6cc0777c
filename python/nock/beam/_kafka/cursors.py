"""How far a topic has been read, as the elements and restrictions of a splittable DoFn."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import apache_beam as beam
from apache_beam.io.iobase import RestrictionProgress, RestrictionTracker
from apache_beam.utils.timestamp import MIN_TIMESTAMP

from nock.beam._kafka.cluster import BATCH_MESSAGES, ENDLESS, Client, Cluster, Place


class Cursor(NamedTuple):
    """`watermark` is in microseconds, and `active` the clock's time at its latest message."""

    partition: int
    offset: int
    stop: int
    watermark: int
    active: float

    @property
    def left(self) -> int:
        return BATCH_MESSAGES if self.stop == ENDLESS else max(self.stop - self.offset, 0)


Cursors: TypeAlias = tuple[Cursor, ...]


class Share(NamedTuple):
    """One of the `stride` partitions that a topic had at first. It takes every so many of those added later,
    so that its watermark, which the runner follows already, stands for them from the start."""

    topic: str
    first: Cursor
    stride: int


def shares_of(topic: str, cluster: Cluster, start: Place, stop: Place) -> list[Share]:
    with contextlib.closing(Client(cluster, topic)) as client:
        count = client.partition_count()
        ends = [(client.offset(number, start), client.offset(number, stop)) for number in range(count)]
    return [
        Share(topic, Cursor(number, *own, MIN_TIMESTAMP.micros, time.time()), count)
        for number, own in enumerate(ends)
    ]


def unread(cursors: Iterable[Cursor]) -> int:
    return sum(cursor.left for cursor in cursors)


class _Tracker(RestrictionTracker):
    """A claim is of all up to some cursors. Partitions are read in order, for their watermarks' sake, so the
    only cut is at the latest claim."""

    def __init__(self, cursors: Cursors) -> None:
        self._given = {cursor.partition: cursor for cursor in cursors}
        self._claimed: Cursors = ()
        self._is_cut = False

    def current_restriction(self) -> Cursors:
        return tuple(self._given.values())

    def try_claim(self, position: Cursors) -> bool:
        if not self._is_cut:
            self._given = {cursor.partition: cursor for cursor in position} | self._given
            self._claimed = position
        return not self._is_cut

    def try_split(self, fraction_of_remainder: float) -> tuple[Cursors, Cursors] | None:
        if fraction_of_remainder or self._is_cut or not unread(self._claimed):
            return None
        self._is_cut = True
        self._given = {
            at.partition: self._given[at.partition]._replace(stop=at.offset) for at in self._claimed
        }
        return self.current_restriction(), self._claimed

    def current_progress(self) -> RestrictionProgress:
        done = sum(cursor.offset - self._given[cursor.partition].offset for cursor in self._claimed)
        return RestrictionProgress(completed=done, remaining=self._left())

    def check_done(self) -> None:
        if self._left():
            raise ValueError(f"messages were neither read nor handed back: {self.current_restriction()}")

    def is_bounded(self) -> bool:
        return all(cursor.stop != ENDLESS for cursor in self._given.values())

    def _left(self) -> int:
        return 0 if self._is_cut else unread(self._claimed or self._given.values())


class CursorsOf(beam.RestrictionProvider):
    def initial_restriction(self, share: Share) -> Cursors:
        return (share.first,)

    def create_tracker(self, restriction: Cursors) -> _Tracker:
        return _Tracker(restriction)

    def restriction_size(self, share: Share, restriction: Cursors) -> int:
        return unread(restriction)
