"""Arrays of which each rank works on consecutive rows.

During a call, all arrays of one length are cut at the same places, so that their shares line up.
"""

from __future__ import annotations

import contextlib
import itertools
import operator
import pickle
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nock import _errors, _ranks
from nock._options import options
from nock._ranks import parcels

_Result = TypeVar("_Result")
_MOST_UNEVEN = 1.25  # the longest share that is left where it is, against an even one

_edges: dict[int, list[int]] = {}  # by length
_depth = 0


@contextlib.contextmanager
def one_call() -> Iterator[None]:
    """No `Share` outlives the outermost of these."""
    global _depth
    _depth += 1
    try:
        yield
    finally:
        _depth -= 1
        if not _depth:
            _edges.clear()


def even_edges(rows: int) -> list[int]:
    return [rows * rank // _ranks.count() for rank in range(_ranks.count() + 1)]


def edges_for(rows: int) -> list[int]:
    return _edges.get(rows) or _edges.setdefault(rows, even_edges(rows))


def own_rows(rows: int) -> slice:
    return slice(*edges_for(rows)[_ranks.rank() :][:2])


def is_long(rows: int) -> bool:
    return rows >= max(options.min_rows, 1)


def is_numeric(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "biufc"


def from_all(rows: int, work: Callable[[], _Result]) -> list[_Result]:
    """What `work` gives on each rank. If it fails on any, all raise the error of the first such rank.

    `rows` are those of the whole job, and must be the same on all.
    """
    frame = _errors.user_frame()
    what = f"work on {rows} rows in {frame.f_code.co_name}, line {frame.f_lineno}"
    try:
        message = pickle.dumps((False, work()))
    except Exception as error:
        outcomes = _ranks.all_gather(what, pickle.dumps((True, parcels.pack(error))))
        _results(outcomes[: _ranks.rank()])
        raise
    return _results(_ranks.all_gather(what, message))


def _results(outcomes: list[bytes]) -> list[Any]:
    results = []
    while outcomes:
        has_failed, outcome = pickle.loads(outcomes.pop(0))
        if has_failed:
            raise parcels.unpack(outcome) from None
        results.append(outcome)
    return results


def on_each(rows: int, work: Callable[[], _Result]) -> _Result:
    """Likewise, but a rank keeps its result to itself."""
    kept: list[_Result] = []
    from_all(rows, lambda: kept.append(work()))
    return kept.pop()


class _Store:
    """Either this rank's rows, or all of them. Once it has all it keeps them, for its views as well."""

    def __init__(self, array: np.ndarray, rows: int | None) -> None:
        self.array = array
        self.rows = rows  # None if `array` is whole
        self.why_gathered: str | None = None


class Method(NamedTuple):
    function: Callable[..., Any]
    owner: Share


class Share:
    """Stands for a distributed array, or for a view of one."""

    def __init__(
        self, store: _Store, views: tuple[Callable[[Any], Any], ...] = (), is_turned: bool = False
    ) -> None:
        self._store = store
        self._views = views  # each keeps all the rows
        self.is_turned = is_turned  # the transpose of a matrix, so that it is cut between columns

    def _held(self) -> np.ndarray:
        array = self._store.array
        for view in self._views:
            array = view(array)
        return array

    @property
    def holds_all(self) -> bool:
        return self._store.rows is None

    @property
    def why_gathered(self) -> str | None:
        return self._store.why_gathered

    @property
    def rows(self) -> int:
        return len(self._store.array) if self._store.rows is None else self._store.rows

    def own(self) -> np.ndarray:
        if not self.holds_all:
            return self._held()
        return self._held()[:, own_rows(self.rows)] if self.is_turned else self._held()[own_rows(self.rows)]

    def whole(self, why: str | None = None) -> np.ndarray:
        store = self._store
        if not self.holds_all:
            array = np.concatenate(from_all(self.rows, lambda: store.array), dtype=store.array.dtype)
            array.flags.writeable = store.array.flags.writeable
            store.array, store.rows = array, None
            store.why_gathered = why or f"line {_errors.user_frame().f_lineno} needs all of it"
        return self._held()

    def outline(self) -> np.ndarray:
        """An array for what asks only for its size and type."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self._held().shape
        return (shape[0], self.rows) if self.is_turned else (self.rows, *shape[1:])

    @property
    def size(self) -> int:
        return self.outline().size

    @property
    def ndim(self) -> int:
        return self._held().ndim

    @property
    def dtype(self) -> np.dtype:
        return self._held().dtype

    @property
    def T(self) -> Any:
        if self.ndim > 2:
            return self.whole().T
        return Share(self._store, (*self._views, np.transpose), self.ndim == 2 and not self.is_turned)

    def __getitem__(self, key: Any) -> Any:
        """Its first index is `:`."""
        indexes = key if type(key) is tuple else (key,)
        if self.is_turned or not all(one is None or type(one) is slice or is_int(one) for one in indexes):
            return self.whole()[key]
        self._held()[key]  # raises now, if it is out of range
        return Share(self._store, (*self._views, operator.itemgetter(key)))

    def __getattr__(self, name: str) -> Method:
        return Method(getattr(np.ndarray, name), self)


def is_int(value: Any) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def whole(value: Any) -> Any:
    return value.whole() if type(value) is Share else value


def cut(value: Any) -> Any:
    """Shares out the work on a long array that every rank holds."""
    return Share(_Store(value, None)) if is_numeric(value) and value.ndim and is_long(len(value)) else value


def of_own(own: np.ndarray, rows: int) -> Any:
    """The array of which these are `own_rows(rows)`."""
    share = Share(_Store(own, rows))
    return share if is_numeric(own) else share.whole()


def of_pieces(piece: np.ndarray) -> Any:
    """The array that consists of each rank's piece, whatever their lengths."""
    held = [0, *itertools.accumulate(from_all(0, lambda: len(piece)))]
    rows = held[-1]
    if not is_long(rows):
        return Share(_Store(piece, rows)).whole()
    if max(np.diff(held)) <= _MOST_UNEVEN * -(-rows // _ranks.count()):
        _edges.setdefault(rows, held)
    own = piece
    # One rank's rows at a time, since everybody receives them.
    for rank, (first, end) in enumerate(itertools.pairwise(edges_for(rows))):
        start = held[_ranks.rank()]
        part, is_mine = piece[max(first - start, 0) : max(end - start, 0)], rank == _ranks.rank()
        if held[rank] <= first and end <= held[rank + 1]:
            own = part if is_mine else own
            continue
        parts = from_all(rows, (part[:0] if is_mine else part).view)
        if is_mine:
            own = np.concatenate([*parts[:rank], part, *parts[rank + 1 :]])
    own.flags.writeable = piece.flags.writeable
    return of_own(own, rows)
