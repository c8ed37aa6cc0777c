"""Columns whose values come from another table: by position, by key or label, or as category codes."""

from __future__ import annotations

from typing import Any

import pandas as pd

from nock import _elsewhere, _run
from nock._compute import categories, exprs, tables
from nock._compute.operands import constant, family_of, kind_of
from nock._decline import Decline
from nock._deferred import frame_of
from nock._model import Column, Frame, Gap, LookUp, Rows, dtypes
from nock._model.dtypes import ArrayLike, Family
from nock._model.relatives import over_common_rows
from nock._native import Expr, Type, call


def table_of(values: Any) -> Frame:
    """A Series of the engine's own copy of an array."""
    table = frame_of(pd.Series(values, copy=True))
    if table.only.source is not None:
        raise Decline(f"an array has the dtype {table.only.narrow_dtype}")
    return table


def by_position(frame: Frame, values: ArrayLike, may_move: bool) -> tuple[Frame, Column]:
    """An array with a value for each row, as a column. `may_move` lets the plan's columns change places."""
    given = table_of(values)
    joined = over_common_rows([frame, given]) if may_move else None
    if joined is not None:
        return joined[0], joined[1].only
    table = given.rows.plan.project([given.index.levels[0].stored, given.only.stored])
    rows, position = frame.rows.numbered()
    frame = Frame(rows, frame.columns, frame.labels, frame.index)
    frame, (_, found) = frame.append(LookUp(table), [position])
    if found.type.kind in "biu" and not table.may_be_null(table.columns[1]):
        found = call("coalesce", found, constant(0, found.type))  # says that every row has its match
    return frame, Column(found, given.only.dtype)


def by_code(frame: Frame, codes: Expr, values: ArrayLike) -> tuple[Frame, Column]:
    """The value at the position that each code gives, or a missing one."""
    given = table_of(values)
    table = given.rows.plan.project([exprs.cast(given.index.levels[0].stored, codes.type), given.only.stored])
    frame, (_, found) = frame.append(LookUp(table), [codes])
    return frame, Column(found, given.only.dtype)


def places_among(
    frame: Frame, key: Expr, members: pd.Series, width: Type = dtypes.INT32
) -> tuple[Frame, Expr]:
    """The place of each value among distinct members of its own type, or a null."""
    entries = tables.to_arrow(members, key.type)
    if len(members) <= tables.MAX_LISTED:
        return frame, tables.place_in(key, tables.as_stored(entries, key.type), width)
    given = table_of(pd.arrays.ArrowExtensionArray(entries))
    table = given.rows.plan.project([given.only.expr, exprs.cast(given.index.levels[0].stored, width)])
    frame, (_, found) = frame.append(LookUp(table), [key])
    return frame, found


def by_labels(frame: Frame, column: Column, table: Frame) -> tuple[Frame, Column]:
    """The value that the Series `table` has for each value as a label, or a missing one."""
    labels, values = table.index.levels[0], table.only
    kinds = {kind_of(column), kind_of(labels)}
    if len(table.index.levels) > 1 or kinds not in ({"i"}, {"U"}, {"D"}):
        raise Decline("nock looks up only integers, strings or dates, among labels of the same kind")
    is_plain = family_of(column) in (Family.NUMPY, Family.STR, Family.OBJECT)
    keeps_dtype = is_plain or family_of(values) in (Family.MASKED, Family.ARROW)
    is_text = family_of(values) is Family.OBJECT and kind_of(values) == "U"
    if not keeps_dtype or is_text or values.witness is not None:
        raise Decline("pandas infers the dtype from the values that it finds")
    key, label = (
        exprs.cast(one.expr, dtypes.INT64) if "i" in kinds else one.expr for one in (column, labels)
    )
    plan = table.rows.plan.project([label, values.expr])
    if holder := _elsewhere.holder_of(plan):
        has_labels = holder.has_rows(plan, usually=True)
    else:
        result = _run.run(plan)
        plan, has_labels = Rows.in_memory(result.arrays, result.rows).plan, result.rows > 0
    label = plan.columns[0]
    counts = plan.aggregate([label], [("count_rows", None)])
    is_odd = call(
        "or",
        call("is_null", counts.columns[0]),
        call("greater", counts.columns[1], constant(1, dtypes.INT64)),
    )
    if not is_plain and "i" in kinds:  # pandas may read these as floats
        is_odd = call("or", is_odd, exprs.outside(counts.columns[0], 1 - 2**53, 2**53 - 1))
    if not has_labels or _run.has_rows(counts.filter(is_odd)):
        raise Decline("there are no labels, or some are missing, repeated or huge")
    frame, (witness, found) = frame.append(LookUp(plan), [key])
    return frame, Column(found, values.dtype, missing=values.missing).with_gap(Gap(frame.rows, witness))


def as_categories(frame: Frame, column: Column, ordered: bool = False) -> tuple[Frame, Column]:
    """The column as a categorical. Its dtype holds the distinct values, so this runs a query."""
    values = categories.distinct_values(frame.rows, column)
    if family_of(column) is Family.OBJECT:
        dtype = pd.CategoricalDtype(values.astype("category").cat.categories, ordered)
    else:
        dtype = pd.CategoricalDtype(pd.Index(values.array, dtype=column.dtype), ordered)
    frame, codes = places_among(frame, column.expr, values, dtypes.required_type(dtype))
    return frame, Column(codes, dtype)
