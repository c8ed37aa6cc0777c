"""Which kinds of number a column of text spells."""

from __future__ import annotations

import enum
import functools
from collections.abc import Collection

import numpy as np

from nock import _elsewhere, _run
from nock._deferred import evaluate_now
from nock._model import Column, Rows, dtypes
from nock._native import Expr, call, literal


class Numeral(enum.IntEnum):
    """The results of the engine's `numeral_kind`, and one for a null."""

    MISSING = -1
    NO_NUMBER = 0
    EMPTY = 1
    WHOLE = 2
    LONG_WHOLE = 3
    FRACTION = 4
    LONG_FRACTION = 5
    ODDITY = 6


WHOLES = frozenset({Numeral.WHOLE, Numeral.LONG_WHOLE})


def _kinds(text: Expr) -> Expr:
    return call("coalesce", call("numeral_kind", text), literal(dtypes.INT8, int(Numeral.MISSING)))


def are_all(rows: Rows, text: Expr, kinds: set[Numeral]) -> bool:
    """Whether no other kind of text occurs. This runs a query."""
    is_among = call("is_in", _kinds(text), *(literal(dtypes.INT8, int(kind)) for kind in sorted(kinds)))
    return not _run.has_rows(rows.plan.filter(call("not", is_among)))


class Occurring:
    """The kinds of text that occur. This runs one query, unless the rows are elsewhere."""

    def __init__(self, rows: Rows, text: Expr) -> None:
        self._rows = rows
        self._text = text

    @functools.cached_property
    def kinds(self) -> set[Numeral]:
        found = Rows(self._rows.plan.aggregate([_kinds(self._text)], []))
        return set(map(Numeral, evaluate_now(found, [Column(found.plan.columns[0], np.dtype(np.int8))])[0]))

    def has_any(self, kinds: Collection[Numeral]) -> bool:
        if _elsewhere.holder_of(self._rows.plan):
            return not are_all(self._rows, self._text, set(Numeral).difference(kinds))
        return not self.kinds.isdisjoint(kinds)
