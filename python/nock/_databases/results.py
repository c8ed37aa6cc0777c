"""A query's whole answer in Arrow, as the deferred frame that pandas would make of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _pandas_private as private
from nock._callback import call_back
from nock._compute.exprs import any_row, cast, nan_to_null, outside
from nock._decline import Decline
from nock._deferred import force, left_to_pandas, new_frame
from nock._model import Column, Frame, Labels, Rows, dtypes
from nock._model.dtypes import Dtype
from nock._model.source import Source
from nock._native import Array, Expr, Type, call, literal
from nock._report import totals

_UNITS = ("D", "d", "h", "m", "s", "ms", "us", "ns")
_DAYS = (-354285, 2932896)  # the years 1000 to 9999
_DAY = 86_400_000_000


class Short(Decline):
    """The answer has few rows or none, and these are all."""

    def __init__(self, names: list[str], rows: list[Any]) -> None:
        super().__init__("the result is short")
        self.names = names
        self.rows = rows


@dataclass(frozen=True, slots=True)
class Shaping:
    """The arguments of `read_sql` that say what becomes of the rows."""

    index_col: Any
    coerce_float: bool
    parse_dates: Any
    dtype: Any
    backend: str

    def date_labels(self) -> Any:
        return private.sql_helper("_process_parse_dates_argument")(self.parse_dates)

    def arguments(self) -> dict[str, Any]:
        """Those that all three functions take."""
        given = {
            "index_col": self.index_col,
            "coerce_float": self.coerce_float,
            "parse_dates": self.parse_dates,
        }
        return given if self.backend == "numpy" else given | {"dtype_backend": self.backend}

    def in_pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        force(frame)
        finish = private.sql_helper("_wrap_result_adbc")
        result: pd.DataFrame = finish(
            frame, index_col=self.index_col, parse_dates=self.parse_dates, dtype=self.dtype
        )
        return result

    def applied(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each step goes through the gates, and so counts as native or as a fallback."""
        result = call_back(frame.astype, self.dtype) if self.dtype else frame
        wanted = self.date_labels()
        parsings = {}
        for label, dtype in zip(result.columns, result.dtypes, strict=True) if wanted or self.dtype else ():
            if label in wanted or isinstance(dtype, pd.DatetimeTZDtype):
                parsings[label] = _parsing(dtype, wanted.get(label) if isinstance(wanted, dict) else None)
        if None in parsings.values() or (parsings and not result.columns.is_unique):
            raise Decline("`parse_dates` has a format for numbers", lambda: self.in_pandas(frame))
        for label, arguments in parsings.items():
            column = call_back(pd.to_datetime, call_back(result.__getitem__, label), **(arguments or {}))
            call_back(result.__setitem__, label, column)
        if self.index_col is not None:
            result = call_back(result.set_index, self.index_col)
        if self.dtype or parsings:
            force(result)  # a value that does not convert is an error of this call
        shaped: pd.DataFrame = result
        return shaped


def _parsing(dtype: Dtype, form: Any) -> dict[str, Any] | None:
    """The arguments for `to_datetime`; None where the versions of pandas differ."""
    is_number = dtype.kind in "iuf"
    if isinstance(form, dict):
        return None if is_number and form.get("format") is not None else form
    if form is None and issubclass(dtype.type, np.floating | np.integer):
        form = "s"
    if form in _UNITS:
        return {"errors": "coerce", "unit": form}
    if isinstance(dtype, pd.DatetimeTZDtype):
        return {"utc": True}
    return None if is_number and form is not None else {"errors": "coerce", "format": form}


def _lent(columns: Sequence[pa.ChunkedArray], count: int) -> tuple[Rows, list[Expr | None]]:
    """The driver's batches enter the engine as they are. None stands for a column of a carried type."""
    arrays = []
    for column in columns:
        totals.bytes_read += column.nbytes
        stored = column
        if isinstance(column.type, pa.BaseExtensionType):
            stored = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
        engine = dtypes.from_arrow_type(stored.type)
        arrays.append(None if engine is None or engine.kind == "V" else Array.from_arrow(stored, None))
    rows = Rows.in_memory([array for array in arrays if array is not None], count)
    exprs = iter(rows.plan.columns)
    return rows, [None if array is None else next(exprs) for array in arrays]


def _frame(rows: Rows, columns: Sequence[Column], labels: pd.Index) -> pd.DataFrame:
    return new_frame(Frame.numbered(rows, columns, Labels.from_index(labels)))


def as_pyarrow_would(table: pa.Table, backend: str) -> pd.DataFrame:
    """pandas' way with an ADBC connection."""
    if len(set(table.column_names)) < table.num_columns or b"pandas" in (table.schema.metadata or {}):
        raise Decline("the columns' names repeat")
    rows, exprs = _lent(table.columns, table.num_rows)
    rows, position = rows.numbered()
    with left_to_pandas():
        sample = private.arrow_table_to_pandas(table.slice(0, 0), backend)
    columns = []
    for place, (expr, dtype) in enumerate(zip(exprs, sample.dtypes, strict=True)):
        values = table.column(place)
        if isinstance(dtype, pd.DatetimeTZDtype) and values.type.tz != "UTC":
            raise Decline("a column has a time zone other than UTC")
        column = None if expr is None else _held(rows, expr, dtype, values.null_count > 0)
        if column is None:
            with left_to_pandas():
                boxed = private.arrow_table_to_pandas(table.select([place]), backend)
            ((_, array, _),) = private.borrow_columns(boxed)
            column = Column(position, array.dtype, source=Source(array, None))
        columns.append(column)
    return _frame(rows, columns, sample.columns)


def _held(rows: Rows, expr: Expr, dtype: Dtype, has_nulls: bool) -> Column | None:
    if dtype == dtypes.OBJECT:
        return None if expr.type.kind not in "DSUd" or _leaves_calendar(rows, expr) else Column(expr, dtype)
    if dtypes.engine_type(dtype) != expr.type:
        return None
    if isinstance(dtype, np.dtype) and dtype.kind in "iub" and has_nulls:
        return Column(expr if dtype.kind == "b" else cast(expr, dtypes.FLOAT64), dtypes.widened(dtype))
    return Column(nan_to_null(expr) if dtypes.family(dtype) is dtypes.Family.MASKED else expr, dtype)


def like_sample(table: pa.Table, sample: pd.DataFrame) -> pd.DataFrame:
    """pandas' way with SQLAlchemy, given what it made of a value and a null for each column that has them."""
    rows, exprs = _lent(table.columns, table.num_rows)
    columns = []
    for values, expr, dtype in zip(table.columns, exprs, sample.dtypes, strict=True):
        engine = dtypes.engine_type(dtype)
        if dtype == dtypes.OBJECT:
            engine = dtypes.STRING if values.null_count == len(values) else expr and expr.type
        if expr is None or engine is None or engine.kind == "V":
            raise Decline(f"the engine has no type for the dtype {dtype}")
        if values.null_count == len(values):
            columns.append(Column(literal(engine, None), dtype))
            continue
        if isinstance(values.type, pa.BaseExtensionType):  # the digits of a NUMERIC
            expr = call("parse_number", expr, type=dtypes.FLOAT64)
            if not isinstance(dtype, np.dtype) and any_row(rows, call("is_nan", expr)):
                raise Decline("pandas does not take a decimal's NaN for a missing value")
        if _leaves_calendar(rows, expr):
            raise Decline("a date is infinite, or outside the years 1000 to 9999")
        if expr.type.kind + engine.kind == "DU":  # which is what the nullable backends make of dates
            midnight = cast(expr, Type("timestamp", unit="s"))
            expr = call("format_time", midnight, literal(dtypes.STRING, "%Y-%m-%d"))
        if expr.type.kind != engine.kind and expr.type.kind + engine.kind not in ("if", "DM"):
            raise Decline(f"pandas makes {dtype} of a column of {values.type}")
        expr = cast(expr, engine)
        columns.append(Column(expr if isinstance(dtype, np.dtype) else nan_to_null(expr), dtype))
    return _frame(rows, columns, sample.columns)


def _leaves_calendar(rows: Rows, expr: Expr) -> bool:
    """Whether some date, or time in microseconds, is one that Python or the engine might not spell."""
    first, last = _DAYS
    if expr.type.kind == "M":
        first, last = (first + 1) * _DAY, last * _DAY  # in any zone
    return expr.type.kind in "DM" and any_row(rows, outside(cast(expr, dtypes.INT64), first, last))


def sample_rows(table: pa.Table, values: Sequence[object]) -> list[tuple[object, ...]]:
    """Two rows. Each column has its one of `values` if it has any value, and None if it has a null."""
    pairs = [
        (None if column.null_count == len(column) else value, None if column.null_count else value)
        for column, value in zip(table.columns, values, strict=True)
    ]
    return list(zip(*pairs, strict=True))
