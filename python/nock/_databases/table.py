"""What the tables of all databases have in common."""

from __future__ import annotations

import abc
import contextlib
import dataclasses
import threading
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from nock._databases import conditions, drivers, first_rows
from nock._databases.conditions import Condition, Operand
from nock._served import POSITION, Pieces, Request, Server, clipped, in_order, piece_of

MOST_CONNECTIONS = 8


class Table(Server):
    """
    Attributes:
        label: its own name in the database.
        has_order: whether its rows can be had in the same order by every query. If not, they are read and
            kept the first time that their order matters.
        null_counts: for each column, or -1; empty if none is known.
    """

    label: str
    has_order = False
    secrets: Sequence[str] = ()
    null_counts: Sequence[int] = ()

    def __init__(self) -> None:
        self._whole: list[pa.Table] | None = None
        self._first: list[pa.Table] | None = None
        self._keeping = threading.Lock()

    @abc.abstractmethod
    def query(self, request: Request) -> Pieces:
        """The answer to a request for at least one column."""

    @abc.abstractmethod
    def count_rows(self, most: int | None) -> int: ...

    def agree(self) -> None:
        """All ranks have opened it, and may now settle on one state of it."""

    def explained(self) -> contextlib.AbstractContextManager[None]:
        return drivers.explained(f"Failed to read {self.name}", self.secrets)

    def answer(self, request: Request) -> Pieces:
        with self.explained():
            if self._whole is None and not request.columns:
                yield from clipped(self._counted(request.end), request.first, request.end)
            elif self.has_order or (self._whole is None and request.any_order):
                yield from self.query(request)
            else:
                yield from picked(self._kept(request), request)

    def _counted(self, most: int | None) -> Pieces:
        yield piece_of([], self.count_rows(most))

    def _kept(self, request: Request) -> list[pa.Table]:
        with self._keeping:
            if self._whole is None and self.is_glance(request):
                assert request.end is not None
                if self._first is None:
                    most = max(request.end, first_rows.LEAST)
                    self._first = list(self.query(dataclasses.replace(self.everything(), end=most)))
                    self._whole = self._first if sum(map(len, self._first)) < most else None
                if request.end <= sum(map(len, self._first)):
                    return self._first
            if self._whole is None:
                pieces = list(self.query(self.everything()))
                self._whole = first_rows.led_by(self._first, pieces) if self._first else pieces
        return self._whole

    def is_glance(self, request: Request) -> bool:
        """Whether the first few rows will do."""
        is_short = request.predicate is None and request.end is not None and request.end <= first_rows.MOST
        return is_short and first_rows.can_be_found_again(self.schema)

    def everything(self) -> Request:
        return Request(tuple(range(len(self.schema))), None, 0, None, False)


def picked(kept: list[pa.Table], request: Request) -> Pieces:
    """The answer, from pieces that have all the columns."""
    pieces = (piece_of([piece.column(column) for column in request.columns], len(piece)) for piece in kept)
    return clipped(pieces, request.first, request.end if request.predicate is None else None)


def condition_of(request: Request, operands: Sequence[Operand | None], mark: conditions.Mark) -> Condition:
    scanned = [None if column == POSITION else operands[column] for column in request.scanned]
    return conditions.condition(request.predicate, scanned, mark)


def limited(sql: str, rows: int | None) -> str:
    return sql if rows is None else f"{sql} LIMIT {rows:d}"


def counting(source: str, most: int | None) -> str:
    if most is None:
        return f"SELECT count(*) FROM {source}"
    return f"SELECT count(*) FROM (SELECT 1 AS one FROM {source} LIMIT {most:d}) AS few"


def batches_of(cursor: Any) -> Pieces:
    """Another thread waits for the driver, one batch ahead, so that this one notices Ctrl-C."""
    reader = cursor.fetch_record_batch()
    has_ended = False

    def read() -> pa.Table:
        nonlocal has_ended
        if has_ended:
            return reader.schema.empty_table()
        batch = None
        try:
            batch = next(reader, None)
        finally:
            has_ended = batch is None
        return pa.Table.from_batches([] if batch is None else [batch], reader.schema)

    return in_order(iter(lambda: None if has_ended else read, None), 1, lambda: drivers.cancel(cursor))


def unused_name(names: Sequence[str]) -> str:
    """For the column of positions."""
    name, taken = "position", {name.lower() for name in names}
    while name in taken:
        name += "_"
    return drivers.quoted(name)
