"""The keys of a merge: which columns they are, and how two of different dtypes are compared."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock import _run
from nock._compute import categories
from nock._decline import Decline, Invalid
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, Type, call, literal
from nock._translate import keys as key_columns
from nock._translate.keys import column_or_level, has_rows, is_same_dtype, may_be_missing, present
from nock._translate.measures import converted
from nock._translate.trials import REFUSED, Kind, trial


class Key(NamedTuple):
    """One side of a pair of keys. `label` is None for a level that `left_index` or `right_index` gave."""

    label: Hashable
    column: Column
    expr: Expr  # of the type in which the pair is compared
    nullable: bool


class Pair(NamedTuple):
    left: Key
    right: Key
    becomes_object: bool  # pandas first makes the key columns objects

    @property
    def nulls_first(self) -> bool:
        """Whether a missing key sorts first, because pandas sorts the integers that stand for the values."""
        dtype = self.left.column.dtype
        kind = dtypes.family(dtype)
        return (kind is Family.CATEGORY and not self.becomes_object) or (
            kind is Family.NUMPY and dtype.kind in "Mm"
        )


def key_labels(
    left: Frame, right: Frame, on: Any, left_on: Any, right_on: Any, left_index: bool, right_index: bool
) -> tuple[list[Hashable] | None, list[Hashable] | None]:
    """The labels of each side's keys, or None where they are its index."""
    if on is not None:
        if left_on is not None or right_on is not None or left_index or right_index:
            raise Invalid("the keys are given twice")
        left_on = right_on = on
    elif left_on is None and right_on is None and not left_index and not right_index:
        if not (left.labels.is_plain and right.labels.is_plain):
            raise Decline("the keys are the common columns, whose labels are not all strings")
        left_on = right_on = [label for label in left.labels if label in right.labels]
    if (left_on is None) != left_index or (right_on is None) != right_index:
        raise Invalid("each side needs either its index or columns as keys")
    return _labels(left_on), _labels(right_on)


def _labels(given: Any) -> list[Hashable] | None:
    if given is None:
        return None
    labels = key_columns.as_list(list(given) if type(given) is tuple else given)
    if len(set(labels)) != len(labels):
        raise Decline("a key is given twice")
    return labels


def pair_up(
    left: Frame, right: Frame, left_on: list[Hashable] | None, right_on: list[Hashable] | None
) -> list[Pair]:
    left_keys, right_keys = _keys(left, left_on), _keys(right, right_on)
    if len(left_keys) != len(right_keys) or not left_keys:
        raise Invalid("the two sides do not have as many keys as each other")
    return [_pair(left, right, *pair) for pair in zip(left_keys, right_keys, strict=True)]


def _keys(frame: Frame, labels: list[Hashable] | None) -> list[Key]:
    named: list[tuple[Hashable, Column]]
    if labels is None:
        named = [(None, level) for level in frame.index.levels]
    else:
        named = [(label, column_or_level(frame, label)) for label in labels]
    keys = []
    for label, column in named:
        expr = present(column)
        keys.append(Key(label, column, expr, may_be_missing(frame.rows, column, expr)))
    return keys


def _pair(left_frame: Frame, right_frame: Frame, left: Key, right: Key) -> Pair:
    first, second = left.expr.type, right.expr.type
    if first == second and is_same_dtype(left.column.dtype, right.column.dtype):
        return Pair(left, right, False)
    if left.column.dtype == right.column.dtype == dtypes.OBJECT and (
        wide := key_columns.common_decimal([first, second])
    ):
        columns = [key.column.like(converted(key.expr, wide)) for key in (left, right)]
        left, right = (
            key._replace(column=new, expr=new.expr) for key, new in zip((left, right), columns, strict=True)
        )
        return Pair(left, right, False)
    if Family.CATEGORY in (dtypes.family(left.column.dtype), dtypes.family(right.column.dtype)):
        return _as_strings(left_frame, right_frame, left, right)
    becomes_object = _merged_as_objects(Kind.of(left.column), Kind.of(right.column))
    if becomes_object is REFUSED:
        raise Invalid(f"keys of dtypes {left.column.dtype} and {right.column.dtype} do not go together")
    if first == second and first.kind in "UD" and becomes_object:
        if not (has_rows(left_frame.rows) and has_rows(right_frame.rows)):
            raise Decline("pandas converts the keys only if both sides have rows")
        return Pair(left, right, True)
    if becomes_object or first.kind not in "iuf" or second.kind not in "iuf":
        raise Decline(f"the keys have the dtypes {left.column.dtype} and {right.column.dtype}")

    if (first.kind == "f") != (second.kind == "f"):
        frame, floats, integers = (
            (left_frame, left, second) if first.kind == "f" else (right_frame, right, first)
        )
        _require_whole_numbers(frame, floats, integers)
    common = dtypes.required_type(np.result_type(first.name, second.name))
    if common.kind == "f" and "f" not in (first.kind, second.kind):
        raise Decline("signed keys meet unsigned ones of 64 bits")
    is_numpy = {dtypes.family(key.column.dtype) for key in (left, right)} == {Family.NUMPY}
    is_mixed = {first.kind, second.kind} == {"i", "u"}
    if is_mixed and not is_numpy and not (has_rows(left_frame.rows) and has_rows(right_frame.rows)):
        raise Decline("pandas may fail to compare signed with unsigned keys if a side has no rows")
    return Pair(
        left._replace(expr=converted(left.expr, common)),
        right._replace(expr=converted(right.expr, common)),
        False,
    )


def _as_strings(left_frame: Frame, right_frame: Frame, left: Key, right: Key) -> Pair:
    """A categorical key that meets strings, or other categories, goes by its values."""
    are_strings = categories.holds_strings(left.column) and categories.holds_strings(right.column)
    if not are_strings or left.column.dtype == right.column.dtype or None in (left.label, right.label):
        raise Decline("a categorical key meets another dtype")
    if not (has_rows(left_frame.rows) and has_rows(right_frame.rows)):
        raise Decline("pandas converts the keys only if both sides have rows")
    left, right = (key._replace(expr=categories.as_strings(key.column).expr) for key in (left, right))
    return Pair(left, right, True)


def _require_whole_numbers(frame: Frame, floats: Key, integers: Type) -> None:
    """pandas warns of a float key that the other side's integers cannot hold."""
    stored = floats.column.stored.type
    if stored.kind == integers.kind and stored.width <= integers.width and stored.width < 8:
        return  # they are integers that were widened
    limits = np.iinfo(integers.name)
    value = converted(floats.expr, dtypes.FLOAT64)
    misfits = (
        call("not_equal", value, call("trunc", value)),
        call("less", value, literal(dtypes.FLOAT64, float(limits.min))),
        call("greater_equal", value, literal(dtypes.FLOAT64, float(limits.max + 1))),
    )
    if _run.has_rows(frame.rows.plan.filter(key_columns.any_of(misfits))):
        raise Decline("float keys that are not whole numbers meet integer keys")


@functools.lru_cache(maxsize=1024)
def _merged_as_objects(left: Kind, right: Kind) -> Any:
    """Whether pandas converts such keys to objects. REFUSED unless it then matches them as we would."""

    def merged() -> Any:
        sides = [kind.series([True, True, not kind.holds_missing]).to_frame() for kind in (left, right)]
        result = sides[0].merge(sides[1])
        present_rows = [3 - kind.holds_missing for kind in (left, right)]
        expected = present_rows[0] * present_rows[1] + (left.holds_missing and right.holds_missing)
        return result["x"].dtype == dtypes.OBJECT if len(result) == expected else REFUSED

    return trial(merged)


@functools.lru_cache(maxsize=64)
def fills_with_nan(kind: Kind) -> bool:
    """Whether None among such objects becomes NaN, when a key column is filled in from the right."""
    left = kind.series([True]).to_frame()
    right = pd.DataFrame({"x": [left["x"].iloc[0], None]}, dtype=object)
    return trial(lambda: type(left.merge(right, how="right")["x"].iloc[1])) is float


def as_objects(column: Column) -> Column:
    if column.dtype == dtypes.OBJECT:
        return column
    if categories.is_categorical(column):
        return categories.as_strings(column)
    return Column(column.expr, dtypes.OBJECT, missing=column.dtype.na_value)
