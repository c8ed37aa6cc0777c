"""Asks pandas for the dtype of an operation's result, by trying it on two made-up rows.

pandas' rules for mixing dtypes are many, and move between versions. Answers are remembered, so only the
first call with each combination of dtypes pays for the trial.
"""

from __future__ import annotations

import decimal
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import take

from nock._compute.operands import Operand, family_of, is_missing, kind_of
from nock._decline import Decline, Invalid, concerning
from nock._model import Column, dtypes
from nock._model.dtypes import Dtype, Family
from nock._replay import dummy_values

_MAX_REMEMBERED = 4096
REFUSALS = (TypeError, ValueError, ArithmeticError, AttributeError, NotImplementedError, pa.ArrowException)


class Outcome(NamedTuple):
    dtype: Dtype
    present: Any  # the result in a row where every column has a value
    absent: Any  # the result in a row where none has, of those that can lack one
    deprecations: tuple[warnings.WarningMessage, ...]

    @property
    def family(self) -> Family:
        return dtypes.family(self.dtype)


_outcomes: dict[object, Outcome] = {}


def probe(
    function: Callable[..., Any],
    operands: Sequence[Operand],
    *constants: Any,
    any_values: bool = False,
    may_be_deprecated: bool = False,
) -> Outcome:
    """What `function(*operands, *constants)` gives, as a Series. Declines if pandas raises or warns.

    Of an operand only the type counts; of a constant, the value too. `any_values` says that if pandas
    refuses the made-up rows it will refuse any, so that the user can be told without a query. With
    `may_be_deprecated`, the caller undertakes to pass on the outcome's `deprecations`.
    """
    key = (function, *map(_type_key, operands), *map(_value_key, constants))
    # Categories can be as large as a column, and must not outlive it here.
    has_categories = any(type(one) is Column and family_of(one) is Family.CATEGORY for one in operands)
    outcome = None if has_categories else _outcomes.get(key)
    if outcome is None:
        samples = [_sample(operand) for operand in operands]
        is_certain = any_values and Family.OBJECT not in map(family_of, operands)
        with concerning(*(operand for operand in operands if type(operand) is Column)):
            outcome = _try(function, [*samples, *constants], Invalid if is_certain else Decline)
        if len(_outcomes) >= _MAX_REMEMBERED:
            _outcomes.clear()
        if not has_categories:
            _outcomes[key] = outcome
    if outcome.deprecations and not may_be_deprecated:
        raise Decline(f"pandas warns of it ({outcome.deprecations[0].message})")
    return outcome


def truth(value: Any) -> bool | None:
    return None if value is pd.NA else bool(value)


def _try(function: Callable[..., Any], arguments: list[Any], refusal: type[Decline]) -> Outcome:
    with warnings.catch_warnings(record=True, action="always") as caught, np.errstate(all="ignore"):
        try:
            result = function(*arguments)
        except (AssertionError, KeyError):  # pandas' own, on some values that do not fit
            raise Decline("pandas may fail on it") from None
        except REFUSALS as error:
            raise refusal(f"pandas may refuse it ({type(error).__name__}: {error})") from None
    for warning in caught or ():
        if not issubclass(warning.category, DeprecationWarning | FutureWarning):
            raise Decline(f"pandas warns of it ({warning.message})")
    return Outcome(result.dtype, result.array[0], result.array[-1], tuple(caught or ()))


def _type_key(operand: Operand) -> object:
    if type(operand) is Column:
        return operand.expr.type, type(operand.dtype), operand.dtype, type(operand.missing)
    match kind_of(operand):
        case "f":
            return type(operand), is_missing(operand)
        case "M" | "m":
            details = (getattr(operand, name, None) for name in ("unit", "dtype", "tzinfo"))
            return type(operand), *map(str, details)
        case "d":
            _, digits, exponent = operand.as_tuple()
            return decimal.Decimal, len(digits), exponent
    return type(operand)


def _value_key(value: Any) -> object:
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return repr(value), value.unit
    return type(value), repr(value)


def _sample(operand: Operand) -> Any:
    if type(operand) is not Column:
        return type(operand)(1) if kind_of(operand) in "iuf" and not is_missing(operand) else operand
    dtype = operand.dtype
    values = dummy_values(Column(operand.expr, dtype))
    if dtypes.family(dtype) is Family.OBJECT:
        return pd.Series([values[0], operand.missing], dtype=dtype)
    is_never_missing = isinstance(dtype, np.dtype) and dtype.kind in "biu"
    return pd.Series(take(values, [0, 0 if is_never_missing else -1], allow_fill=True), dtype=dtype)
