"""Categoricals. The engine holds their codes, so a function of one is worked out once for each category."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import exprs, tables
from nock._compute.classes import Classes, members_of, shown
from nock._compute.operands import family_of, kind_of
from nock._decline import Decline
from nock._deferred import evaluate_now
from nock._model import Column, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, call, literal


def is_categorical(column: Column) -> bool:
    return dtypes.family(column.narrow_dtype) is Family.CATEGORY


def every_value(column: Column, with_missing: bool) -> pd.Series:
    """Each category in turn, and then a missing value."""
    count = len(column.dtype.categories)
    codes = np.arange(count + with_missing)
    codes[count:] = -1
    return pd.Series(pd.Categorical.from_codes(codes, dtype=column.dtype, validate=False))


def spread(column: Column, answers: pd.Series) -> Column:
    """Each row's answer, given those for `every_value`."""
    codes, count = column.expr, len(column.dtype.categories)
    if isinstance(answers.dtype, pd.CategoricalDtype):
        new = answers.cat.codes.to_numpy()
        if (new[:count] == np.arange(count)).all() and (new[count:] < 0).all():
            return Column(exprs.cast(codes, dtypes.required_type(answers.dtype)), answers.dtype)
    if len(answers) > count:
        codes = call("coalesce", codes, literal(codes.type, count))
    return tables.entry_at(codes, answers)


def per_category(
    column: Column, operation: Callable[[pd.Series], pd.Series], with_missing: bool = True
) -> Column:
    """An operation whose answer for a value does not depend on which others occur."""
    return spread(column, shown(operation, every_value(column, with_missing)))


def occurring(rows: Rows, column: Column) -> pd.Series:
    """The values that occur, labelled with their places in `every_value`. This runs a query."""
    codes = column.expr
    places = call("coalesce", codes, literal(codes.type, len(column.dtype.categories)))
    found = Rows(rows.plan.aggregate([places], []))
    (used,) = evaluate_now(found, [Column(found.plan.columns[0], np.dtype(codes.type.name))])
    return every_value(column, True).take(np.sort(used))


def per_occurring(rows: Rows, column: Column, operation: Callable[[pd.Series], pd.Series]) -> Column:
    """An operation whose dtype, warnings or errors depend on which values occur."""
    sample = occurring(rows, column)
    answers = shown(operation, sample)
    if answers.empty:
        return Column(literal(dtypes.required_type(answers.dtype), None), answers.dtype)
    places = np.zeros(len(column.dtype.categories) + 1, np.intp)
    places[sample.index] = np.arange(len(sample))
    if isinstance(answers.dtype, pd.CategoricalDtype) and len(places) - 1 not in sample.index:
        places = places[:-1]
    return spread(column, answers.take(places))


def as_values(rows: Rows, column: Column) -> Column:
    """The values in the dtype of the categories, or the wider one that missing values need."""
    categories = pd.Series(column.dtype.categories)
    if isinstance(categories.dtype, np.dtype) and categories.dtype.kind in "biu":
        engine = dtypes.required_type(categories.dtype)
        found = tables.stored_at(column.expr, tables.to_arrow(categories, engine), engine)
        return exprs.numpy_integers(rows, found, categories.dtype)
    values = tables.entry_at(column.expr, categories)
    if values.source is not None:
        raise Decline(f"the engine cannot hold categories of the dtype {categories.dtype}")
    return Column(values.expr, values.dtype, missing=np.nan)


def holds_strings(column: Column) -> bool:
    """Whether the dtype, or that of its categories, is `str`."""
    dtype = column.narrow_dtype
    return bool((dtype.categories.dtype if is_categorical(column) else dtype) == dtypes.STR)


def as_strings(column: Column) -> Column:
    """What a column that `holds_strings` becomes beside others that have not the same categories."""
    return (
        tables.entry_at(column.expr, pd.Series(column.dtype.categories)) if is_categorical(column) else column
    )


def codes_among(rows: Rows, column: Column, dtype: Dtype) -> Expr:
    """The code that `dtype` has for each value. Declines if one that is not missing has none."""
    width = dtypes.required_type(dtype)
    if is_categorical(column):
        if column.dtype.categories.equals(dtype.categories):
            return column.expr
        places = dtype.categories.get_indexer_for(column.dtype.categories)
        if len(places) != len(column.dtype.categories):
            raise Decline("a category stands for several")
        codes, is_total = tables.code_at(column.expr, places, width), bool((places >= 0).all())
    else:
        if len(dtype.categories) > tables.MAX_LISTED:
            raise Decline(f"there are more than {tables.MAX_LISTED} categories")
        classes = Classes(rows, column, members_of(column, dtype.categories.tolist()))
        sample = tables.from_stored(classes.members, column)
        places = shown(dtype.categories.get_indexer_for, sample)
        codes, is_total = tables.code_at(tables.place_in(column.expr, classes.members), places, width), False
    is_stray = call("and", call("is_null", codes), exprs.negated(exprs.is_missing_in(column)))
    if not is_total and exprs.any_row(rows, is_stray):
        raise Decline("some of the values are not categories")
    return codes


def converted(rows: Rows, column: Column, dtype: Dtype) -> Column:
    """`astype`, where one side is categorical and the categories are known."""
    if not is_categorical(column):
        result = dtype if dtype.ordered is not None else pd.CategoricalDtype(dtype.categories, False)
        return Column(codes_among(rows, column, result), result)

    def convert(values: pd.Series) -> Any:
        return values.astype(dtype)

    if dtypes.family(dtype) in (Family.CATEGORY, Family.STR, Family.STRING):
        is_text = dtypes.family(dtype) is Family.CATEGORY or column.dtype.categories.inferred_type == "string"
        try:
            if is_text:
                return per_category(column, convert)
        except Decline:
            pass  # the categories at fault may be unused
    return per_occurring(rows, column, convert)


def distinct_values(rows: Rows, column: Column) -> pd.Series:
    """The values that are not missing, in ascending order. This runs a query."""
    kind, key = kind_of(column), exprs.with_nulls(column)
    if kind == "f" and exprs.any_row(rows, call("or", call("is_nan", key), exprs.is_negative_zero(key))):
        raise Decline("a value is NaN but not missing, or a negative zero")
    if family_of(column) is Family.OBJECT and kind not in "UD":
        raise Decline("pandas infers the dtype of these objects")
    groups = rows.plan.aggregate([key], [])
    distinct = groups.filter(call("not", call("is_null", groups.columns[0])))
    ordered = Rows(distinct.sort([(distinct.columns[0], False, False)]))
    (values,) = evaluate_now(ordered, [Column(ordered.plan.columns[0], column.dtype)])
    return tables.series_of(values, column.dtype)
