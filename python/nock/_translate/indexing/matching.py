"""When labels match: those of two indexes, and those that a user names."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import exprs
from nock._compute.operands import TICKS_PER_SECOND, constant, is_missing, kind_of, scalar
from nock._decline import Decline
from nock._deferred import frame_of
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, Plan, Type, call, literal
from nock._translate.indexing import facts
from nock._translate.keys import is_arrow_float, is_same_dtype, present

LISTS = (list, range, np.ndarray, pd.Index, pd.Series, pd.api.extensions.ExtensionArray)


def key_of(level: Column) -> Expr:
    """The labels, null where they are missing. Declines those that pandas matches in a way of its own."""
    key = present(level)
    if is_arrow_float(level) or (level.dtype == dtypes.OBJECT and key.type.kind not in "UD"):
        raise Decline(f"nock does not match labels of the dtype {level.dtype}")
    return key


def comparable(first: Frame, mine: Column, second: Frame, theirs: Column) -> tuple[Expr, Expr]:
    """Two levels as keys of one type, which are equal or both null where the labels match."""
    left, right = key_of(mine), key_of(theirs)
    families = {dtypes.family(mine.dtype), dtypes.family(theirs.dtype)}
    is_alike = is_same_dtype(mine.dtype, theirs.dtype) and left.type == right.type
    if is_alike and families != {Family.OBJECT}:
        return left, right
    kinds = {left.type.kind, right.type.kind}
    if Family.CATEGORY in families:
        raise Decline("categorical labels meet others")
    if left.type == right.type and kinds <= set("UDM"):
        common = left.type
    elif kinds <= set("iu"):
        is_wide = dtypes.UINT64 in (left.type, right.type)
        common = Type("decimal", precision=20, scale=0) if is_wide else dtypes.INT64
    elif kinds == {"M"} and families == {Family.NUMPY} and left.type.zone == right.type.zone:
        common = max(left.type, right.type, key=lambda engine: TICKS_PER_SECOND[engine.unit])
    else:
        raise Decline(f"labels of the dtype {mine.dtype} meet others of the dtype {theirs.dtype}")
    if facts.has_missing(second, [right]) and facts.has_missing(first, [left]):
        raise Decline("both sides have missing labels, perhaps of different kinds")
    return exprs.cast(left, common), exprs.cast(right, common)


def are_equal(first: pd.Index, second: pd.Index) -> bool:
    if {first.dtype.kind, second.dtype.kind} == {"M", "O"}:
        raise Decline("pandas may warn when it compares times with objects")
    return bool(first.equals(second))


def frame_with(index: pd.Index) -> Frame:
    """A frame with this index, and no columns."""
    return frame_of(pd.DataFrame(index=index))


def as_index(labels: Any) -> pd.Index:
    """Labels that a user listed. They are copied, unless Copy-on-Write guards them: an Index or a Series."""
    if isinstance(labels, pd.Index):
        return labels
    if not isinstance(labels, LISTS) or getattr(labels, "ndim", 1) != 1:
        raise Decline(f"the labels are a {type(labels).__name__}")
    if type(labels) is list and any(issubclass(kind, (*LISTS, tuple)) for kind in set(map(type, labels))):
        raise Decline("the labels are nested")
    if getattr(labels, "dtype", None) == np.float16:
        raise Decline("an index cannot hold float16")
    index: pd.Index = pd.Index(labels, copy=not isinstance(labels, pd.Series))
    return index


def listed(frame: Frame, level: Column, labels: pd.Index) -> tuple[Plan, Expr]:
    """A plan whose one column holds the labels, and the key over `frame` that they are compared with."""
    if labels.nlevels > 1 or labels.hasnans:
        raise Decline("a label is missing, or has several levels")
    dtype = level.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        kinds = {one.inferred_type for one in (labels, dtype.categories)}
        if labels.dtype != dtype.categories.dtype and kinds not in ({"string"}, {"integer"}):
            raise Decline("the labels are not of the categories' dtype")
        table = frame_with(pd.Index(dtype.categories.get_indexer(labels)))
        return table.rows.plan.project([table.index.levels[0].expr]), exprs.cast(level.expr, dtypes.INT64)
    if len(labels) == 0:
        key = key_of(level)
        return frame_with(pd.RangeIndex(0)).rows.plan.project([literal(key.type, None)]), key
    table = frame_with(labels)
    key, wanted = comparable(frame, level, table, table.index.levels[0])
    return table.rows.plan.project([wanted]), key


def are_all_found(frame: Frame, table: Plan, key: Expr) -> bool:
    own = frame.rows.plan.project([key])
    return not facts.has_rows(table.join(own, "anti", table.columns, own.columns, False))


def label_value(level: Column, label: Any) -> Expr:
    """One label, as a literal to compare with `key_of(level)`."""
    engine, dtype = key_of(level).type, level.dtype
    if is_missing(scalar(label)):
        raise Decline("the label is a missing value")
    if isinstance(dtype, pd.CategoricalDtype):
        if dtype.categories.dtype.kind in "Mmb" or label not in dtype.categories:
            raise Decline("the label may not be a category")
        return literal(engine, dtype.categories.get_loc(label))  # type: ignore[arg-type]
    kind = kind_of(label)
    if engine.kind in "iu":
        fits = kind in "iu"
    elif engine.kind == "f":
        fits = engine == dtypes.FLOAT64 and (kind == "f" or (kind in "iu" and abs(int(label)) < 2**53))
    elif engine.kind == "M":
        is_time = isinstance(label, datetime.datetime)
        fits = is_time and (label.tzinfo is None) == (engine.zone is None)
    else:
        fits = kind == engine.kind and (kind == "U" or dtype == dtypes.OBJECT)
    if not fits:
        raise Decline(f"nock does not look for a {type(label).__name__} among labels of the dtype {dtype}")
    return constant(label, engine)


def has_label(level: Column, label: Any) -> Expr:
    return call("equal", key_of(level), label_value(level, label))
