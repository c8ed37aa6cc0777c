"""The column that pandas would make of a field, given the facts about it."""

from __future__ import annotations

import csv

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import no_default

from nock._compute import exprs
from nock._csv import dates
from nock._csv.arguments import Arguments
from nock._csv.requests import Request
from nock._csv.text import Facts, Kind, Want
from nock._decline import Decline
from nock._model import Column, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr
from nock._pandas_private import IS_PANDAS_3_0

_FLOAT64 = np.dtype(np.float64)
_INT64 = np.iinfo(np.int64)


class Misfit(Decline):
    """A value is not of its column's dtype. pandas most likely raises, and this says where."""


def column_of(request: Request, facts: Facts, expr: Expr, arguments: Arguments, file: str) -> Column:
    """A column that is to be categorical still has its values."""
    label, dtype = request.label, request.dtype
    if request.field.want is Want.TIMES:
        return _times(request, facts, expr, arguments, file)
    if facts.misfit_line:
        raise Misfit(f"{_misfit(request, facts, file)}, which is not {dtype}")
    if facts.is_odd and (facts.kind is not Kind.FLOATS or request.field.want is Want.INFER):
        raise Decline(f"column {label!r} has a number of more than 64 bits, or one that is oddly spelled")
    if request.is_level:
        _require_same_in_an_index(request, facts, arguments)
    if dtype is None:
        return _inferred(request, facts, expr, arguments)
    if dtypes.family(dtype) is Family.CATEGORY:
        return _categories(request, facts, expr)
    if request.field.want is Want.TEXT:
        return Column(expr, dtype, missing=np.nan)
    if facts.nulls and dtypes.family(dtype) is Family.NUMPY and dtype.kind != "f":
        raise Misfit(f"column {label!r} of '{file}' has missing values, which {dtype} cannot hold")
    _require_fit(request, facts)
    return Column(exprs.cast(expr, dtypes.required_type(dtype)), dtype)


def seems_mixed(request: Request, facts: Facts, arguments: Arguments) -> bool:
    """Whether pandas warns of mixed types only because of where the nulls are."""
    if (
        request.dtype is not None
        or request.field.want is not Want.INFER
        or arguments.dtype_backend is not no_default
    ):
        return False
    if facts.kind is Kind.BOOLEANS and facts.nulls:
        return facts.null_blocks + facts.full_blocks > 0
    return facts.kind is Kind.TEXT and facts.null_blocks > 0


def require_same_in_each_block(request: Request, facts: Facts, arguments: Arguments) -> None:
    """pandas infers a type for each block of rows by itself, and then puts the blocks together."""
    if request.field.want is not Want.INFER or (request.dtype is not None and request.dtype.kind != "b"):
        return
    is_numpy = arguments.dtype_backend is no_default
    if (facts.kind is Kind.TEXT and facts.other_blocks) or (
        facts.null_blocks and (not is_numpy or request.is_level)
    ):
        raise Decline(f"column {request.label!r} is of mixed types, as pandas reads it with low_memory=True")
    if facts.past_signed or (facts.kind is Kind.FLOATS and facts.depends_on_company and facts.other_blocks):
        raise Decline(f"pandas reads some numbers of column {request.label!r} by the company they keep")


def _require_same_in_an_index(request: Request, facts: Facts, arguments: Arguments) -> None:
    """pandas infers the type of an index a second time, by other rules."""
    dtype = request.dtype
    is_by_name = isinstance(arguments.dtype, dict) and request.label in arguments.dtype
    if dtype is not None and dtype != dtypes.STR and not (is_by_name and dtype in (np.int64, np.float64)):
        raise Decline(f"the index is to have the dtype {dtype}")
    has_odd_booleans = facts.kind is Kind.BOOLEANS and (facts.nulls or arguments.na_values is not None)
    if has_odd_booleans or facts.past_signed:
        raise Decline("the index has booleans with nulls, or unsigned integers")
    if facts.kind is not Kind.TEXT and facts.depends_on_company and request.field.null_numbers:
        raise Decline("a label of the index equals a number that stands for a null")
    if arguments.dtype_backend is not no_default and (dtype is not None or facts.nulls):
        raise Decline("the index has a dtype or nulls, and a dtype_backend")


def _inferred(request: Request, facts: Facts, expr: Expr, arguments: Arguments) -> Column:
    kind, backend = facts.kind, arguments.dtype_backend
    has_integers = arguments.quoting != csv.QUOTE_NONNUMERIC
    if (
        has_integers
        and facts.past_signed
        and (kind is not Kind.INTEGERS or facts.nulls or facts.has_negatives)
    ):
        raise Decline(f"column {request.label!r} has integers of 64 bits among other values")
    if kind is Kind.INTEGERS and facts.least == _INT64.min and (facts.nulls or backend is not no_default):
        raise Decline(f"column {request.label!r} has the integer that pandas takes for a null")
    if kind is Kind.TEXT and any(word[:1] in "+-.0123456789" for word in _truth_words(arguments)):
        raise Decline("a word for true or false is like a number")
    if backend is no_default:
        return _in_numpy(kind, facts, expr)
    if kind is Kind.NOTHING:
        if backend == "pyarrow" or not has_integers:
            raise Decline(f"column {request.label!r} has only nulls")
        return Column(exprs.cast(expr, dtypes.INT64), pd.Int64Dtype())
    if kind is Kind.TEXT:
        return Column(expr, pd.ArrowDtype(pa.string()) if backend == "pyarrow" else pd.StringDtype())
    return Column(expr, dtypes.dtype_for(Family.ARROW if backend == "pyarrow" else Family.MASKED, expr.type))


def _truth_words(arguments: Arguments) -> list[str]:
    return [
        word.strip().lower().replace("inf", "1")
        for word in (*(arguments.true_values or ()), *(arguments.false_values or ()))
    ]


def _in_numpy(kind: Kind, facts: Facts, expr: Expr) -> Column:
    if kind is Kind.TEXT:
        return Column(expr, dtypes.STR)
    if kind is Kind.BOOLEANS and facts.nulls:
        return Column(expr, dtypes.OBJECT, missing=np.nan)
    if kind is Kind.INTEGERS and facts.nulls:
        return Column(exprs.cast(expr, dtypes.FLOAT64), _FLOAT64)
    return Column(expr, dtypes.dtype_for(Family.NUMPY, expr.type))


def _categories(request: Request, facts: Facts, expr: Expr) -> Column:
    """From 3.1 on, pandas makes numbers of the categories if it can."""
    if facts.kind is Kind.TEXT and (IS_PANDAS_3_0 or not facts.past_signed):
        return Column(expr, dtypes.STR)
    if facts.kind is Kind.INTEGERS and not facts.past_signed and not facts.nulls:
        return Column(expr, np.dtype(np.int64))
    raise Decline(f"the categories of column {request.label!r} are neither text nor integers")


def _require_fit(request: Request, facts: Facts) -> None:
    dtype: Dtype = request.dtype
    is_masked = dtypes.family(dtype) is Family.MASKED
    if dtype.kind == "f":
        fits = not (is_masked and (facts.depends_on_company or facts.past_signed))
    elif dtype.kind == "b":
        fits = facts.kind is Kind.BOOLEANS or (
            facts.kind is Kind.INTEGERS and 0 <= facts.least <= facts.greatest <= 1
        )
    elif facts.past_signed:
        fits = dtype == np.uint64 and not facts.has_negatives
    else:
        room = np.iinfo(dtype.numpy_dtype if is_masked else dtype)
        fits = facts.least >= max(room.min, _INT64.min + is_masked) and facts.greatest <= room.max
    if not fits:
        raise Decline(f"column {request.label!r} has values that {dtype} may not hold")


def _misfit(request: Request, facts: Facts, file: str) -> str:
    return f"line {facts.misfit_line}, column {request.label!r} of '{file}' has {facts.misfit!r}"


def _times(request: Request, facts: Facts, expr: Expr, arguments: Arguments, file: str) -> Column:
    if facts.kind is Kind.TIMES:
        if request.is_level and arguments.dtype_backend == "pyarrow":
            raise Decline("the index has dates and the pyarrow backend")
        if expr.type.zone is None:
            return Column(expr, np.dtype(f"M8[{expr.type.unit}]"))
        return Column(expr, dtypes.zoned_dtype(expr.type, expr.type.zone))
    is_plain = arguments.dtype_backend is no_default and not request.is_level
    if not (
        is_plain and len(facts.misfit) < 100 and dates.is_refused(facts.misfit, request.field.time_format)
    ):
        raise Decline(f"{_misfit(request, facts, file)}, which is not like {request.field.time_format!r}")
    return Column(expr, dtypes.STR)
