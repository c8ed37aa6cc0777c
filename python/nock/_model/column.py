"""A column: an expression, and what pandas would call its values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _elsewhere, _run
from nock._decline import Decline, MixedMissing
from nock._model import dtypes
from nock._model.dtypes import Dtype
from nock._model.rows import Rows
from nock._model.source import NeedsValues, Source
from nock._native import Expr, call


class Gap:
    """A place where a value may be absent: it is, if `witness` is null in any of `rows`.

    pandas widens a NumPy integer or boolean column when that happens, and the column stays wide
    however it is filtered later. So a gap remembers the rows where it arose.
    """

    __slots__ = ("found", "rows", "witness")

    def __init__(self, rows: Rows, witness: Expr) -> None:
        self.rows = rows
        self.witness = witness
        self.found: bool | None = None

    def exists(self) -> bool:
        if self.found is None and (holder := _elsewhere.holder_of(self.rows.plan)):
            self.found = holder.has_gap(self)
        if self.found is None:
            self.found = _run.has_rows(self.rows.plan.filter(call("is_null", self.witness)))
        return self.found


class Column:
    """`Column(expr, dtype)`; the module `dtypes` says how each dtype is held in the engine.

    To compute with a column, read `expr` and `dtype`. They always agree: where the dtype depends on
    values, reading either one runs a small query to settle it, and `expr` declines if the engine
    cannot see the values. Code that only moves or counts values avoids both with `stored`,
    `narrow_dtype` and `like`.

    Attributes:
        stored: the values as the plan holds them.
        narrow_dtype: the dtype, unless one of `gaps` exists.
        gaps: if any exists, NumPy integers become float64 and NumPy booleans become objects.
        missing: in an object column, what a null stands for (None or NaN, usually).
        witness: in an object column that a join left gaps in, null exactly in those gaps, which
            pandas fills with NaN whatever `missing` is.
        source: values that are still pandas' alone. `stored` is then a position in them.
    """

    __slots__ = ("gaps", "missing", "narrow_dtype", "source", "stored", "witness")

    def __init__(
        self,
        expr: Expr,
        dtype: Dtype,
        gaps: tuple[Gap, ...] = (),
        missing: object = None,
        witness: Expr | None = None,
        source: Source | None = None,
    ) -> None:
        self.stored = expr
        self.narrow_dtype = dtype
        self.gaps = gaps
        self.missing = missing
        self.witness = witness
        self.source = source

    @property
    def dtype(self) -> Dtype:
        return dtypes.widened(self.narrow_dtype) if self.gaps and self._is_wide() else self.narrow_dtype

    @property
    def expr(self) -> Expr:
        self.require_values()
        if self.gaps and self.narrow_dtype.kind != "b" and self._is_wide():
            return call("cast", self.stored, type=dtypes.FLOAT64)
        return self.stored

    @property
    def is_carried(self) -> bool:
        """Whether `stored` holds values that the engine only moves, and that writers can write."""
        return self.stored.type.kind == "V"

    @property
    def holds_containers(self) -> bool:
        """Whether evaluating it makes lists, dicts or arrays, which their reader may go on to change."""
        is_boxed = self.is_carried and self.narrow_dtype == dtypes.OBJECT
        return is_boxed and bool(pa.types.is_nested(dtypes.arrow_type(self.stored.type)))

    def require_values(self) -> None:
        """Declines unless the engine can compute on `stored`."""
        self.require_held()
        if self.is_carried:
            raise Decline(f"the engine does not compute on values of {dtypes.arrow_type(self.stored.type)}")

    def require_held(self) -> None:
        """Declines unless `stored` holds the values themselves. Objects are converted when this asks."""
        if self.source is not None:
            raise NeedsValues(self.source)

    def like(self, expr: Expr) -> Column:
        """A column of the same dtype, settled or not, whose values are picked from `stored`'s."""
        self.require_values()
        if self.witness is not None:
            raise MixedMissing
        return Column(expr, self.narrow_dtype, self.gaps, self.missing)

    def with_gap(self, gap: Gap) -> Column:
        """This column after a join that leaves it absent wherever `gap.witness` is null."""
        dtype, gaps, missing, witness = self.narrow_dtype, self.gaps, self.missing, self.witness
        if isinstance(dtype, pd.IntervalDtype | pd.SparseDtype):
            raise Decline(f"a gap may change the dtype {dtype}")
        if self.source is not None:
            return Column(self.stored, dtype, missing=np.nan, source=self.source)
        if not isinstance(dtype, np.dtype) or dtype.kind not in "iubO":
            return self
        if dtype.kind != "O":
            missing = missing if gaps else np.nan
            gaps = (*gaps, gap)
        if dtype.kind in "bO" and missing is not np.nan and witness is None:
            witness = gap.witness
        return Column(self.stored, dtype, gaps, missing, witness)

    def moved(self, exprs: Iterator[Expr]) -> Column:
        """This column over other rows; takes one expression, or two if there is a witness."""
        stored = next(exprs)
        witness = None if self.witness is None else next(exprs)
        return Column(stored, self.narrow_dtype, self.gaps, self.missing, witness, self.source)

    def _is_wide(self) -> bool:
        return any(gap.found for gap in self.gaps) or any(gap.exists() for gap in self.gaps)


def all_moved(columns: tuple[Column, ...], exprs: Sequence[Expr]) -> list[Column]:
    """The columns, where `exprs` now hold what `stored_in` them did."""
    if len(exprs) != len(columns):
        remaining = iter(exprs)
        return [column.moved(remaining) for column in columns]
    return [
        old if expr is old.stored else Column(expr, old.narrow_dtype, old.gaps, old.missing, None, old.source)
        for old, expr in zip(columns, exprs, strict=True)
    ]


def stored_in(columns: tuple[Column, ...]) -> list[Expr]:
    """The expressions that hold `columns`, in the order in which `Column.moved` takes them."""
    exprs = []
    for column in columns:
        exprs.append(column.stored)
        if column.witness is not None:
            exprs.append(column.witness)
    return exprs
