"""The real objects that a compilation may compute with: those whose methods nobody can observe."""

from __future__ import annotations

import collections
import datetime
import decimal
import re
import types
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from nock._compute.exprs import TRUE
from nock._decline import Decline
from nock._udf.context import Context, Raises
from nock._udf.values import NUMBERS, TIMES, Symbolic, Value, describe, specimen

_ATOMS = frozenset(
    {
        *NUMBERS,
        *TIMES,
        *(str, bytes, complex, range, type(None), type(pd.NA), type(pd.NaT), np.str_, decimal.Decimal),
        *(re.Pattern, re.Match, re.RegexFlag, datetime.time, datetime.timezone, zoneinfo.ZoneInfo),
        type(datetime.date.min.isocalendar()),
    }
)
MAPPINGS = (dict, collections.OrderedDict, types.MappingProxyType)
# A subscript of these gives a value for a key that they lack.
FORGIVING_MAPPINGS = (collections.defaultdict, collections.Counter)
SETS: tuple[type, ...] = (set, frozenset, type({}.keys()))
COLLECTIONS = frozenset({tuple, list, *MAPPINGS, *SETS, type({}.values()), type({}.items())})
_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, re.error)
_MAX_NESTING = 32


def is_plain(context: Context, value: Value, depth: int = 0) -> bool:
    """Whether it is data, and holds nothing else."""
    cls = type(value)
    if cls in _ATOMS or id(value) in context.plain:
        return True
    if cls is type:  # some functions call the class that they are given
        return value.__module__.partition(".")[0] in ("builtins", "datetime", "numpy", "pandas")
    if cls is slice:
        return all(type(bound) in _ATOMS for bound in (value.start, value.stop, value.step))
    if cls not in COLLECTIONS or depth > _MAX_NESTING:
        return False
    for items in (value, value.values()) if cls in MAPPINGS else (value,):
        if not _ATOMS.issuperset(map(type, items)) and not all(
            is_plain(context, item, depth + 1) for item in items
        ):
            return False
    context.plain[id(value)] = value
    return True


def require_constants(context: Context, *values: Value) -> None:
    for value in values:
        if not is_plain(context, value):
            raise Decline(f"{describe(value)} as an argument that must be a constant")


def fold(context: Context, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function that has no effects, now."""
    for value in (*args, *kwargs.values()):
        if not is_plain(context, value):
            raise Decline(f"`{function.__name__}` of {describe(value)}")
    try:
        try:
            with np.errstate(all="raise", under="ignore"):
                return function(*args, **kwargs)
        except FloatingPointError:
            context.warns_if(TRUE)
            return function(*args, **kwargs)
    except _ERRORS as error:
        raise Raises(type(error)) from None


def sample(context: Context, function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Any:
    """What the call gives for values of these classes. Only errors that hold for all values are raised."""
    for value in (*args, *kwargs.values()):
        if not isinstance(value, Symbolic) and not is_plain(context, value):
            raise Decline(f"`{function.__name__}` of {describe(value)}")
    positional, keywords = map(specimen, args), {name: specimen(value) for name, value in kwargs.items()}
    try:
        return function(*positional, **keywords)
    except (TypeError, ZeroDivisionError) as error:  # no specimen is zero, so a constant is
        raise Raises(type(error)) from None
    except _ERRORS as error:
        raise Decline(f"`{function.__name__}` with these arguments ({error})") from None
