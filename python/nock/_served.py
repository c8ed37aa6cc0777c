"""Tables that Python serves to the engine piece by piece, as `src/scan/served.h` describes."""

from __future__ import annotations

import abc
import collections
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import pyarrow as pa

from nock import _errors, _native
from nock._model import Rows
from nock._native import Expr
from nock._report import totals

Pieces: TypeAlias = Generator[pa.Table, None, None]
_Result = TypeVar("_Result")

POSITION = -1
_GLANCE_SECONDS = 0.05
_NO_END = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Request:
    """An `nk_request`. The predicate is over `scanned`, which are columns of the table, or `POSITION`."""

    scanned: tuple[int, ...]
    predicate: Expr | None
    first: int
    end: int | None
    any_order: bool

    @property
    def columns(self) -> list[int]:
        return [column for column in self.scanned if column != POSITION]

    @property
    def has_positions(self) -> bool:
        return POSITION in self.scanned


class Server(abc.ABC):
    """
    Attributes:
        name: for plans and messages.
        count: the number of rows, if it is certain.
        files: what `nock._hazards.watch` gave, if it reads any.
    """

    name: str
    schema: pa.Schema
    count: int | None = None
    estimate: int = 1_000_000
    files: object = None

    @abc.abstractmethod
    def answer(self, request: Request) -> Pieces: ...

    def rows(self) -> Rows:
        """The owner of their dataset is this server."""
        estimate = self.estimate if self.count is None else self.count
        dataset = _native.served_dataset(self, self.name, self.schema.__arrow_c_schema__(), estimate)
        return Rows(dataset.scan(), self.count)

    def ask(
        self, scanned: tuple[int, ...], predicate: Expr | None, first: int, end: int, any_order: int
    ) -> _Answer:
        is_free = bool(any_order) and POSITION not in scanned
        request = Request(scanned, predicate, first, None if end == _NO_END else end, is_free)
        return _Answer(self.answer(request))


class _Answer:
    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces
        self.close = pieces.close

    def next(self) -> object:
        try:
            piece = next(self._pieces, None)
            if piece is None:
                return None
            totals.bytes_read += piece.nbytes
            return piece.__arrow_c_stream__()
        except BaseException as error:  # it is raised again where the query was asked for
            return _errors.hold(error), not isinstance(error, Exception)


def piece_of(columns: Sequence[pa.Array | pa.ChunkedArray], rows: int) -> pa.Table:
    """There need be no columns."""
    if columns:
        return pa.Table.from_arrays(list(columns), [""] * len(columns))
    nothing = pa.Array.from_buffers(pa.struct([]), rows, [None])
    return pa.Table.from_batches([pa.RecordBatch.from_struct_array(nothing)])


def clipped(pieces: Pieces, first: int, end: int | None) -> Pieces:
    """The rows from `first` to `end` of them all."""
    try:
        for piece in pieces:
            rows = piece.num_rows
            stop = rows if end is None else min(rows, end)
            if first < stop:
                yield piece.slice(first, stop - first) if piece.num_columns else piece_of([], stop - first)
            first, end = max(0, first - rows), None if end is None else end - rows
            if end is not None and end <= 0:
                return
    finally:
        pieces.close()


def in_order(jobs: Iterable[Callable[[], pa.Table]], threads: int, cancel: Callable[[], None]) -> Pieces:
    """The jobs' results, with so many under way at once. `cancel` hurries those that nobody waits for."""
    pending: collections.deque[Future[pa.Table]] = collections.deque()
    with ThreadPoolExecutor(threads, "nock-served") as pool:
        try:
            for job in jobs:
                pending.append(pool.submit(job))
                if len(pending) > threads:
                    yield _first_result(pending)
            while pending:
                yield _first_result(pending)
        finally:
            abandon(pending, cancel)


def abandon(futures: Iterable[Future[_Result]], cancel: Callable[[], None]) -> None:
    """Returns when none is running. A database loses a cancellation that comes before the statement."""
    running = [future for future in futures if not future.cancel()]
    while not all(future.done() for future in running):
        cancel()
        wait(running, 10 * _GLANCE_SECONDS)


def result_of(future: Future[_Result]) -> _Result:
    """A plain wait would not end for a signal that the system gave to another thread."""
    while not wait([future], _GLANCE_SECONDS).done:
        pass
    return future.result()


def _first_result(pending: collections.deque[Future[pa.Table]]) -> pa.Table:
    result = result_of(pending[0])
    pending.popleft()
    return result
