"""`get_dummies`. One query finds each column's values; the indicators stay deferred."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import exprs
from nock._compute.operands import kind_of
from nock._decline import Decline
from nock._deferred import evaluate_now, frame_of, new_frame
from nock._model import Column, Frame, Labels, LookUp, dtypes
from nock._model.dtypes import Dtype
from nock._model.rows import Rows
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.groups import computed_now
from nock._translate.trials import REFUSED, trial

_MOST_INDICATORS = 2000


@translates("pandas.get_dummies")
def get_dummies(
    data: Any,
    prefix: Any = None,
    prefix_sep: Any = "_",
    dummy_na: bool = False,
    columns: Any = None,
    sparse: bool = False,
    drop_first: bool = False,
    dtype: Any = None,
) -> pd.DataFrame:
    key_columns.require_flags(dummy_na, sparse, drop_first)
    frame = frame_of(data)
    if sparse or type(prefix_sep) is not str:
        raise Decline("the result is sparse, or has several separators")
    options = {"prefix_sep": prefix_sep, "dummy_na": dummy_na, "drop_first": drop_first, "dtype": dtype}
    if isinstance(data, pd.Series):
        frame, labels, indicators = _indicators(frame, frame.only, {"prefix": prefix, **options})
        return new_frame(frame.with_columns(indicators, Labels.from_index(labels)))
    if not frame.labels.is_plain or not frame.labels.is_unique:
        raise Decline("the labels of the columns are not distinct strings")
    if columns is None:
        encoded = [label for label in frame.labels if _is_encoded(_type_of(frame.column(label)))]
    elif type(columns) is list:
        encoded = key_columns.as_list(columns)
    else:
        raise Decline("the columns to encode are not a list")
    if not encoded or len(set(encoded)) < len(encoded):
        raise Decline("no column is encoded, or one is twice")
    names: list[Hashable] = [label for label in frame.labels if label not in encoded]
    results = [frame.column(label) for label in names]
    for label, own in zip(encoded, _prefixes(prefix, encoded), strict=True):
        frame, labels, indicators = _indicators(frame, frame.column(label), {"prefix": own, **options})
        names += list(labels)
        results += indicators
    if len(results) > _MOST_INDICATORS:
        raise Decline(f"the result has more than {_MOST_INDICATORS} columns")
    return new_frame(frame.with_columns(results, Labels(names)))


def _prefixes(prefix: Any, encoded: list[Hashable]) -> list[Any]:
    if prefix is None or type(prefix) is str:
        return encoded if prefix is None else [prefix] * len(encoded)
    if type(prefix) is dict and prefix.keys() == set(encoded):
        prefix = [prefix[label] for label in encoded]
    if type(prefix) is not list or len(prefix) != len(encoded) or set(map(type, prefix)) != {str}:
        raise Decline("there is not a prefix for each column")
    return prefix


def _type_of(column: Column) -> Dtype:
    return dtypes.OBJECT if isinstance(column.narrow_dtype, pd.CategoricalDtype) else column.dtype


@functools.lru_cache(maxsize=256)
def _is_encoded(dtype: Dtype) -> bool:
    return "x" not in pd.get_dummies(pd.DataFrame({"x": pd.Series([], dtype=dtype)})).columns


def _indicators(
    frame: Frame, column: Column, options: dict[str, Any]
) -> tuple[Frame, pd.Index, list[Column]]:
    """pandas is asked for the labels and the dtype, with one row for each value."""
    frame, code, values = _coded(frame, column)
    if not 0 < len(values) + options["dummy_na"] - options["drop_first"] < _MOST_INDICATORS:
        raise Decline(f"a column gives no indicators, or more than {_MOST_INDICATORS}")
    sample = trial(lambda: pd.get_dummies(pd.Series(values, dtype=values.dtype), **options))
    dtype = REFUSED if sample is REFUSED or not len(values) else sample.dtypes.iloc[0]
    if dtype is REFUSED or dtype.kind not in "biuf" or dtypes.engine_type(dtype) is None:
        raise Decline("a column has no values, or the indicators are not numbers")
    tests = [call("is_true", call("equal", code, literal(code.type, n))) for n in range(len(values))]
    if options["dummy_na"]:
        tests.append(call("is_null", code))
    engine = dtypes.required_type(dtype)
    return (
        frame,
        sample.columns,
        [Column(exprs.cast(t, engine), dtype) for t in tests[options["drop_first"] :]],
    )


def _coded(frame: Frame, column: Column) -> tuple[Frame, Expr, Any]:
    """The column's values in order, and the place among them of each row's."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return frame, column.expr, pd.Categorical.from_codes(np.arange(len(dtype.categories)), dtype=dtype)
    if kind_of(column) not in "biufUMmD" or key_columns.is_arrow_float(column):
        raise Decline(f"nock does not encode the dtype {dtype}")
    key = key_columns.present(column)
    found = frame.rows.plan.filter(key_columns.not_null(key)).aggregate([key], ())
    table: Rows = computed_now(
        Rows(found.sort([(found.columns[0], False, False)]).limit(0, _MOST_INDICATORS + 1))
    )
    (values,) = evaluate_now(table, [Column(table.plan.columns[0], dtype)])
    frame, (_, code) = frame.append(LookUp(table.plan.row_number()), [key])
    return frame, exprs.cast(code, dtypes.INT16), values
