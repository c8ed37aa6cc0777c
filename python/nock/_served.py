"""Tables that Python serves to the engine piece by piece, as `src/scan/served.h` describes."""

from __future__ import annotations

import abc
import collections
import itertools
import pickle
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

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
    def is_slice(self) -> bool:
        return self.predicate is None and (self.first > 0 or self.end is not None)

    @property
    def has_positions(self) -> bool:
        return POSITION in self.scanned


class Seat(NamedTuple):
    rank: int
    ranks: int

    def part_of(self, items: Sequence[_Result]) -> Sequence[_Result]:
        """The ranks' parts follow each other. A rank beyond `ranks` gets none."""
        return items[
            -(-len(items) * self.rank // self.ranks) : -(-len(items) * (self.rank + 1) // self.ranks)
        ]


class Share(NamedTuple):
    """One rank's rows of an answer, and the position of the first."""

    pieces: Pieces
    position: int


# It yields a value, and is sent those of all ranks. All must yield equally often.
Talk: TypeAlias = Generator[Any, list[Any], Share]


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

    def share(self, request: Request, seat: Seat) -> Talk:
        """In place of `answer`, when all ranks ask."""
        yield from ()
        return Share(no_pieces() if seat.rank else self.answer(request), request.first)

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
        return _Answer(self, request)


class _Answer:
    def __init__(self, server: Server, request: Request) -> None:
        self._server, self._request = server, request
        self._pieces = server.answer(request)
        self._talk: Talk | None = None

    def confer(self, rank: int, ranks: int, heard: tuple[bytes, ...]) -> object:
        """The next message, or at the end the position of the first row."""
        try:
            if self._talk is None:
                self._talk = self._server.share(self._request, Seat(rank, ranks))
                return pickle.dumps(next(self._talk))
            return pickle.dumps(self._talk.send(list(map(pickle.loads, heard))))
        except StopIteration as end:
            self._pieces, position = end.value
            return position
        except BaseException as error:
            return _held(error)

    def close(self) -> None:
        self._pieces.close()
        if self._talk is not None:
            self._talk.close()

    def next(self) -> object:
        try:
            piece = next(self._pieces, None)
            if piece is None:
                return None
            totals.bytes_read += piece.nbytes
            return piece.__arrow_c_stream__()
        except BaseException as error:
            return _held(error)


def _held(error: BaseException) -> tuple[int, bool]:
    """It is raised again where the query was asked for."""
    return _errors.hold(error), not isinstance(error, Exception)


def no_pieces() -> Pieces:
    yield from ()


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


def in_turns(
    streams: Iterable[Pieces], threads: int, cancel: Callable[[], None]
) -> Generator[tuple[int, pa.Table], None, None]:
    """Each piece with the number of its stream. So many streams are under way at once, one piece ahead."""
    waiting = enumerate(streams)
    pending: collections.deque[tuple[int, Pieces, Future[pa.Table | None]]] = collections.deque()
    with ThreadPoolExecutor(threads, "nock-served") as pool:
        try:
            while True:
                for number, stream in itertools.islice(waiting, threads - len(pending)):
                    pending.append((number, stream, pool.submit(next, stream, None)))
                if not pending:
                    return
                number, stream, future = pending[0]
                piece = result_of(future)
                pending.popleft()
                if piece is not None:
                    pending.append((number, stream, pool.submit(next, stream, None)))
                    yield number, piece
        finally:
            abandon([future for _, _, future in pending], cancel)
            for _, stream, _ in pending:
                stream.close()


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
