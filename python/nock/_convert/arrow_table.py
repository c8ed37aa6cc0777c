"""A DataFrame as the table that `pyarrow.Table.from_pandas` would make of it: a plan, and a schema with
pandas' metadata. Whatever writes or exports Arrow data starts here.

pyarrow describes a frame of the same dtypes that has no rows. What depends on rows is settled here.
"""

from __future__ import annotations

import functools
import json
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _pandas_private as private
from nock import _run
from nock._convert import inward
from nock._decline import Decline
from nock._deferred import frame_of, left_to_pandas, length_of
from nock._evaluate import Query, evaluate, is_evenly_spaced
from nock._model import Column, Frame, RowIndex, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Array, Expr, Plan, Type, call, literal

_PANDAS_TYPES = {"bool": "bool", "date": "date", "string": "unicode", "binary": "bytes", "decimal": "decimal"}


@dataclass(frozen=True, slots=True)
class ArrowTable:
    """The columns, and then the levels of the index that are stored.

    Attributes:
        plan: a column for each field, in which a missing value is a null. It holds codes for a field that
            is in `dictionaries`, booleans that are all null for one of the null type, and the storage of an
            extension type. The field alone says how wide the offsets of strings are.
        fields: the schema, without its metadata.
        dictionaries: the categories of each categorical field, by its position.
    """

    plan: Plan
    fields: pa.Schema
    dictionaries: dict[int, pa.Array]
    _frame: Frame
    _metadata: dict[str, Any]

    def schema(self, rows: int | None = None) -> pa.Schema:
        """With pandas' metadata. A RangeIndex needs the number of rows, which may take a query to count."""
        levels = self._metadata["index_columns"]
        if levels and isinstance(levels[0], dict):
            span = levels[0]
            count = length_of(self._frame) if rows is None else rows
            levels = [span | {"stop": span["start"] + count * span["step"]}]
        return self.fields.with_metadata({"pandas": json.dumps(self._metadata | {"index_columns": levels})})


def arrow_table(obj: pd.DataFrame, preserve_index: bool | None = None) -> ArrowTable:
    """Declines wherever pyarrow would raise or warn."""
    frame = _with_stored_values(frame_of(obj, with_metadata=True))
    index = None if preserve_index is False else frame.index
    _check_names(frame, index, obj.attrs)
    if index is not None and preserve_index is None:
        index = _settled(frame.rows, index)
    is_stored = index is not None and (preserve_index or index.span is None)
    columns = [*frame.columns, *(index.levels if index is not None and is_stored else ())]
    exprs = [_values(column) for column in columns]

    sample = _described(frame, index, obj.attrs, preserve_index)
    fields = list(sample.schema)
    metadata = sample.schema.pandas_metadata
    dictionaries = {}
    objects = [
        expr
        for expr, column in zip(exprs, columns, strict=True)
        if dtypes.family(column.dtype) is Family.OBJECT
    ]
    # Usually one query settles it for all of them.
    all_have_values = len(objects) > 1 and _has_full_row(frame.rows, objects)
    for position, column in enumerate(columns):
        kind = dtypes.family(column.dtype)
        if kind is Family.CATEGORY:
            dictionaries[position] = sample.column(position).chunk(0).dictionary
        elif kind is Family.OBJECT:
            entry = metadata["columns"][position]
            exprs[position], arrow = _inferred(frame.rows, exprs[position], entry, all_have_values)
            fields[position] = fields[position].with_type(arrow)
    return ArrowTable(frame.rows.plan.project(exprs), pa.schema(fields), dictionaries, frame, metadata)


def _with_stored_values(frame: Frame) -> Frame:
    """Gives values to what the engine otherwise only carries: periods, and objects that are all None."""
    conversions = {}
    for column in frame.columns + frame.index.levels:
        source = column.source
        if source is not None and isinstance(source.dtype, pd.PeriodDtype):
            ordinals = private.backing_ndarray(source.values)
            array = Array.from_buffer(dtypes.INT64, ordinals, source, None, np.iinfo(np.int64).min)
            conversions[source.key()] = inward.Converted(source, array, None)
        elif source is not None and source.dtype == dtypes.OBJECT and next(iter(source.values), 0) is None:
            strings = Array.from_objects(source.values, source, pd.NA, True)
            if strings is not None:
                conversions[source.key()] = inward.Converted(source, strings[0], None)
    return inward.with_values(frame, conversions) if conversions else frame


def _check_names(frame: Frame, index: RowIndex | None, attrs: dict[Hashable, Any]) -> None:
    if not frame.labels.is_unique:
        raise Decline("the columns' labels repeat")
    if index is not None:
        if not all(name is None or isinstance(name, str) for name in index.names):
            raise Decline("a name of the index is not a string")
        labels = frame.labels.to_index()
        if any("mixed" in level.inferred_type for level in getattr(labels, "levels", [labels])):
            raise Decline("the columns' labels are of mixed types")
    try:
        json.dumps(attrs)
    except (TypeError, ValueError):
        raise Decline("the attrs are not JSON") from None


def _settled(rows: Rows, index: RowIndex) -> RowIndex:
    """`index`, with a span if what was selected from a RangeIndex is still one."""
    if index.span is not None or index.history is None or not is_evenly_spaced(rows, index.levels[0].stored):
        return index
    labels = evaluate([Query(rows, (), index)])[0].index_labels
    if not isinstance(labels, pd.RangeIndex):
        return index
    settled = RowIndex(index.levels, index.names)
    settled.span = (labels.start, labels.step)
    return settled


def _values(column: Column) -> Expr:
    if column.is_carried and column.dtype != dtypes.OBJECT:
        return column.stored
    expr = column.expr
    return call("nan_to_null", expr) if dtypes.nan_is_missing(column.dtype) else expr


def _described(
    frame: Frame, index: RowIndex | None, attrs: dict[Hashable, Any], preserve_index: bool | None
) -> pa.Table:
    no_rows = pd.RangeIndex(0)  # shared, so that nothing is aligned
    by_dtype = {id(column.dtype): column.dtype for column in frame.columns}
    samples = {key: pd.Series(_no_values(dtype), no_rows, dtype) for key, dtype in by_dtype.items()}
    columns = {place: samples[id(column.dtype)] for place, column in enumerate(frame.columns)}
    empty = pd.DataFrame(columns, no_rows, copy=False)
    empty.columns = frame.labels.to_index()
    empty.attrs = attrs
    if index is not None and index.span is not None:
        start, step = index.span
        empty.index = pd.RangeIndex(start, start, step, name=index.names[0])
    elif index is not None:
        empty.index = _empty_index([level.dtype for level in index.levels], index.names)
    try:
        # Some versions use what pandas deprecates.
        with left_to_pandas(), warnings.catch_warnings(action="ignore"):
            return pa.Table.from_pandas(empty, preserve_index=preserve_index, nthreads=1)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise Decline(f"pyarrow cannot describe the frame ({error})") from None


def _no_values(dtype: Dtype) -> Any:
    if isinstance(dtype, pd.ArrowDtype):  # some extension types cannot be made from a list
        return pd.arrays.ArrowExtensionArray(pa.chunked_array([], dtype.pyarrow_dtype))
    return np.empty(0, dtype) if isinstance(dtype, np.dtype) else pd.array([], dtype)


def _empty_index(level_dtypes: Sequence[Dtype], names: Sequence[Hashable]) -> pd.Index:
    if len(level_dtypes) == 1:
        return pd.Index(_no_values(level_dtypes[0]), level_dtypes[0], name=names[0])
    levels: list[Any] = [pd.Index(_no_values(dtype), dtype) for dtype in level_dtypes]
    return pd.MultiIndex(levels, [[] for _ in levels], names=list(names), verify_integrity=False)


def _has_full_row(rows: Rows, exprs: Sequence[Expr]) -> bool:
    """Whether some row has a value in each of `exprs`."""
    if rows.count and not any(map(rows.plan.may_be_null, exprs)):
        return True
    has_null = functools.reduce(lambda a, b: call("or", a, b), (call("is_null", expr) for expr in exprs))
    return _run.has_rows(rows.plan.filter(call("not", has_null)))


def _inferred(rows: Rows, expr: Expr, entry: dict[str, Any], has_value: bool) -> tuple[Expr, pa.DataType]:
    """The values and type that pyarrow infers from objects. Corrects their `entry` in the metadata."""
    name = expr.type.name
    if name not in _PANDAS_TYPES:
        raise Decline("pyarrow infers the type of these objects from their values")
    if not has_value and not _has_full_row(rows, [expr]):
        return literal(dtypes.BOOL, None), pa.null()
    entry["pandas_type"] = _PANDAS_TYPES[name]
    if name == "decimal":
        expr = _narrowest_decimal(rows.plan, expr)
        entry["metadata"] = {"precision": expr.type.precision, "scale": expr.type.scale}
    return expr, dtypes.arrow_type(expr.type)


def _narrowest_decimal(plan: Plan, expr: Expr) -> Expr:
    extremes = _run.run(plan.aggregate([], [("min", expr), ("max", expr)])).arrays
    digits = max(len(pa.array(extreme)[0].as_py().as_tuple().digits) for extreme in extremes)
    narrow = Type("decimal", precision=max(digits, expr.type.scale), scale=expr.type.scale)
    return expr if narrow == expr.type else call("cast", expr, type=narrow)
