"""What a query reads, as plans in which a missing value is a null."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from nock import _deferred, _errors, _native
from nock._compute import categories, exprs, tables
from nock._convert import inward
from nock._datasets.dataset import Dataset
from nock._decline import Decline
from nock._model import Column, Frame, dtypes
from nock._native import Array, Expr, Plan, Type, call, literal
from nock._open.choices import Choices

_MOST_COLUMNS = 1 << 15
_FLAGS = {"true": True, "false": False}


class Table(NamedTuple):
    plan: Plan
    names: tuple[str, ...]


def checked(name: object, table: Any) -> Any:
    """The table in a form that can be read many times."""
    if not isinstance(name, str):
        raise TypeError(f"a table's name must be a string, not {name!r}")
    if isinstance(table, pd.DataFrame | pd.Series | pa.Table | Dataset | str | os.PathLike):
        return table
    if (
        isinstance(table, list | tuple)
        and table
        and all(isinstance(path, str | os.PathLike) for path in table)
    ):
        return list(table)
    if hasattr(table, "__arrow_c_stream__") or hasattr(table, "__arrow_c_array__"):
        return pa.table(table)
    raise TypeError(
        f"the table {name!r} must be a DataFrame, Arrow data or a path, not a {type(table).__name__}"
    )


def table_of(table: Any, query: str, storage_options: object) -> Table:
    if isinstance(table, pd.DataFrame | pd.Series):
        return _from_pandas(table, query)
    if isinstance(table, pa.Table):
        return _from_arrow(table)
    return _from_dataset(table) if isinstance(table, Dataset) else from_files(table, (), storage_options)


def from_files(source: Any, settings: Sequence[tuple[str, str]], storage_options: object) -> Table:
    choices: dict[str, Any] = {}
    for given, value in settings:
        match name := given.lower():
            case "text":
                choices.setdefault("dtype", {})[value] = str
            case "na_values":
                choices.setdefault(name, []).append(value)
            case "skiprows" | "skipfooter" if value.isdecimal():
                choices[name] = int(value)
            case "format" if value == "arrow":
                choices[name] = "ipc"
            case _:
                choices[name] = _FLAGS.get(value, value)
    return _from_dataset(
        Dataset(source, None, True, Choices.checked("reading a file", choices), storage_options)
    )


def _from_dataset(dataset: Dataset) -> Table:
    return Table(dataset._rows(dataset.columns, None).plan, tuple(dataset.columns))


def _from_arrow(table: pa.Table) -> Table:
    arrays = [Array.from_arrow(column, None) for column in table.columns]
    held = [
        (array, name) for array, name in zip(arrays, table.column_names, strict=True) if array is not None
    ]
    plan = _native.Dataset.from_arrays(
        [array for array, _ in held], len(table), tuple(name for _, name in held)
    ).scan()
    lent = iter(plan.columns)
    columns = [
        _unreadable(field.name, field.type) if array is None else next(lent)
        for field, array in zip(table.schema, arrays, strict=True)
    ]
    return Table(plan.project(columns), tuple(table.column_names))


def _from_pandas(obj: Any, query: str) -> Table:
    """The named levels of its index are columns too, as after `reset_index`."""
    frame = _deferred.plan_of(obj) or inward.import_frame(obj, _MOST_COLUMNS)
    labels = ["value"] if obj.ndim == 1 and frame.name is None else [*map(_label_text, frame.labels)]
    levels = [
        place
        for place, name in enumerate(frame.index.names)
        if name is not None and _label_text(name) not in labels
    ]
    names = (*(_label_text(frame.index.names[place]) for place in levels), *labels)

    def columns_of(frame: Frame) -> list[Column]:
        return [*(frame.index.levels[place] for place in levels), *frame.columns]

    # Objects take a pass to convert, so those that the query cannot mean are left alone.
    text = query.lower()
    takes_all = "*" in text.replace("(*)", "") or any(word in text for word in ("natural", "table", "copy"))
    conversions = {
        column.source.key(): inward.convert(column.source)
        for name, column in zip(names, columns_of(frame), strict=True)
        if column.source is not None and (takes_all or name.lower().replace('"', '""') in text)
    }
    frame = inward.with_values(frame, {key: one for key, one in conversions.items() if one.array is not None})
    return Table(frame.rows.plan.project(list(map(_values, names, columns_of(frame)))), names)


def _label_text(label: object) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _values(name: str, column: Column) -> Expr:
    """Integers with gaps stay integers, although pandas would show floats."""
    if column.source is None and categories.is_categorical(column):
        known = pd.Series(column.dtype.categories)
        try:
            found = tables.entry_at(column.stored, known)
        except Decline:
            return _unreadable(name, column.dtype)
        engine = found.stored.type
        column = (
            found
            if found.source
            else Column(tables.stored_at(column.stored, tables.to_arrow(known, engine), engine), found.dtype)
        )
    if column.source is not None:
        return _unreadable(name, column.narrow_dtype)
    return exprs.nan_to_null(column.stored) if dtypes.nan_is_missing(column.narrow_dtype) else column.stored


def _unreadable(name: str, kind: object) -> Expr:
    """A column that does no harm unless a result needs it."""
    tag = _errors.tag_for(
        TypeError, f"SQL cannot read the column {name!r}, of the type {kind}; convert it with astype"
    )
    return call("fail_if", literal(Type("string"), name), exprs.TRUE, tag=tag)
