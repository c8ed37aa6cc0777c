"""What the arguments ask of each field: a dtype, words for a null, dates."""

from __future__ import annotations

import collections
import struct
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from pandas.api.extensions import no_default
from pandas.api.types import is_bool, is_integer, pandas_dtype

from nock import _pandas_private as private
from nock._csv.arguments import Arguments, encoded
from nock._csv.layout import Layout
from nock._csv.text import Field, Want
from nock._decline import Decline
from nock._model import dtypes
from nock._model.dtypes import Dtype, Family
from nock._pandas_private import IS_PANDAS_3_0

_Nulls = tuple[tuple[bytes, ...], bytes]
_DEFAULT_NULLS: _Nulls = (tuple(map(str.encode, private.NULL_WORDS)), b"")
_NO_NULLS: _Nulls = ((), b"")
_WANTS = {"i": Want.INTEGERS, "u": Want.INTEGERS, "f": Want.FLOATS, "b": Want.INFER}


class Request(NamedTuple):
    """For dates, `field.time_format` is the one given, or empty."""

    position: int
    label: Hashable
    field: Field
    dtype: Dtype  # None to infer it
    is_level: bool


def requests_of(layout: Layout, arguments: Arguments) -> list[Request]:
    """In the order of the fields."""
    labels: dict[int, Hashable] = dict(zip(layout.columns, layout.labels, strict=True))
    for position, name in zip(layout.levels, layout.level_names, strict=True):
        is_unnamed = name is None and not layout.has_implicit_index
        labels[position] = f"Unnamed: {position}" if is_unnamed else name
    given_dtypes = _dtypes(arguments.dtype)
    _require_plain_keys(layout, arguments)
    dates = _date_fields(layout, arguments, labels)
    nulls = _nulls(arguments)
    requests = []
    for position in layout.used:
        label = labels[position]
        dtype = _look_up(given_dtypes, label, position)
        if dtype == dtypes.OBJECT and isinstance(arguments.dtype, dict) and label not in arguments.dtype:
            raise Decline("pandas keeps objects only where they are asked for by label")
        want, time_format = _want(dtype, arguments), ""
        if position in dates:
            if want is not Want.INFER and (dtype != dtypes.STR or position in layout.levels):
                raise Decline(f"column {label!r} is to be dates, and has a dtype too")
            want, dtype, time_format = Want.TIMES, None, _time_format(arguments.date_format, label)
        name = str(label).replace("\0", "").encode(errors="replace")
        words, numbers = _look_up(nulls, label, position)
        if want is Want.INTEGERS and isinstance(dtype, np.dtype) and not numbers:
            words = ()  # a null is an error, and as a misfit it gets its line
        field = Field(name, want, words, numbers, time_format)
        requests.append(Request(position, label, field, dtype, position in layout.levels))
    return requests


class _ByColumn(NamedTuple):
    entries: dict[Any, Any]
    otherwise: Any


def _look_up(option: _ByColumn, label: Hashable, position: int) -> Any:
    return option.entries.get(label, option.entries.get(position, option.otherwise))


def _require_plain_keys(layout: Layout, arguments: Arguments) -> None:
    keyed = [
        option
        for option in (arguments.dtype, arguments.na_values, arguments.date_format)
        if isinstance(option, dict) and option
    ]
    if keyed and (len(layout.header) > 1 or (layout.has_implicit_index and arguments.index_col is not None)):
        raise Decline("an argument is given by column, and the header has several rows or too few names")
    is_overlong = arguments.names is None and layout.header and len(layout.first) > len(layout.header[0])
    has_numbers_for_names = arguments.names is not None and any(map(is_integer, arguments.names))
    if (
        arguments.usecols is not None
        and (is_overlong or has_numbers_for_names)
        and (keyed or arguments.parse_dates)
    ):
        raise Decline("an argument is given by column, and `usecols` comes with too few names or numbers")
    if layout.levels and isinstance(arguments.dtype, dict):
        labels = {*layout.labels, *layout.level_names}
        positions = [key for key in arguments.dtype if is_integer(key) and key not in labels]
        if any(arguments.usecols is not None or key not in layout.columns for key in positions):
            raise Decline("`dtype` is given by position, and pandas may apply it to the index")
    if keyed and arguments.names is not None and any(name is None for name in arguments.names):
        raise Decline("an argument is given by column, and a column has no name")
    counts = collections.Counter(layout.header[0] if layout.header and arguments.names is None else ())
    if any(counts[key] > 1 for option in keyed for key in option):
        raise Decline("an argument is given for a name that several columns have")


def _dtypes(given: Any) -> _ByColumn:
    try:
        if not isinstance(given, dict):
            return _ByColumn({}, None if given is None else pandas_dtype(given))
        factory = given.default_factory if isinstance(given, collections.defaultdict) else None
        entries = {key: pandas_dtype(dtype) for key, dtype in given.items()}
        return _ByColumn(entries, None if factory is None else pandas_dtype(factory()))
    except (TypeError, ValueError, NotImplementedError) as error:
        raise Decline(f"`dtype` is not understood ({error})") from None


def _want(dtype: Dtype, arguments: Arguments) -> Want:
    if dtype is None:
        return Want.INFER
    family = dtypes.family(dtype)
    has_usual_marks = arguments.thousands is None and arguments.decimal == "."
    if family is Family.CATEGORY and dtype.categories is None and not dtype.ordered:
        return Want.TEXT if IS_PANDAS_3_0 or not has_usual_marks else Want.INFER
    if family in (Family.OBJECT, Family.STR, Family.STRING):
        return Want.TEXT
    if family is Family.NUMPY and isinstance(dtype, np.dtype) and dtype.isnative and dtype.kind in _WANTS:
        if dtype.kind != "f" and arguments.dtype_backend is not no_default:
            raise Decline(f"pandas widens the dtype {dtype} when there is a dtype_backend")
        return _WANTS[dtype.kind]
    if family is Family.MASKED and dtype.kind == "b":
        return Want.BOOLEANS
    # These are made from strings, by parsers that know few of the arguments.
    if has_usual_marks and arguments.float_precision is None and family is Family.MASKED:
        return _WANTS[dtype.kind]
    raise Decline(f"the dtype {dtype} is not supported with these arguments")


def _nulls(arguments: Arguments) -> _ByColumn:
    if not arguments.na_filter:
        return _ByColumn({}, _NO_NULLS)
    usual = _DEFAULT_NULLS if arguments.keep_default_na else _NO_NULLS
    if arguments.na_values is None:
        return _ByColumn({}, usual)
    lists = arguments.na_values.values() if isinstance(arguments.na_values, dict) else [arguments.na_values]
    if any(hasattr(values, "__next__") for values in lists):
        raise Decline("`na_values` is an iterator")
    try:
        words, numbers = private.clean_na_values(arguments.na_values, arguments.keep_default_na)
    except TypeError as error:
        raise Decline(f"`na_values` is not understood ({error})") from None
    if isinstance(words, dict):
        return _ByColumn({key: _packed(words[key], numbers[key]) for key in words}, usual)
    return _ByColumn({}, _packed(words, numbers))


def _packed(words: set[Any], numbers: set[float]) -> _Nulls:
    if any(isinstance(word, bytes | bool) for word in words):
        raise Decline("`na_values` holds bytes or booleans")
    return tuple({encoded(str(word)) for word in words}), struct.pack(f"{len(numbers)}d", *numbers)


def _date_fields(layout: Layout, arguments: Arguments, labels: dict[int, Hashable]) -> set[int]:
    given, used = arguments.parse_dates, layout.used
    index_col = (
        arguments.index_col if isinstance(arguments.index_col, list | tuple) else [arguments.index_col]
    )
    if given is not False and any(is_integer(level) and level < 0 for level in index_col):
        raise Decline("`parse_dates` comes with a negative `index_col`")
    if is_bool(given):
        if given and arguments.index_col is False:
            raise Decline("parse_dates=True comes with index_col=False")
        if not given or not layout.levels:
            return set()
        is_shifted = arguments.index_col is not None and (
            layout.has_implicit_index or arguments.usecols is not None
        )
        if is_shifted and (arguments.names is not None or layout.has_implicit_index):
            raise Decline("pandas may take another column for the dates")
        return set(layout.levels)
    if type(given) is not list or not all(type(item) is str or is_integer(item) for item in given):
        raise Decline("`parse_dates` is not a list of names and positions")
    is_renamed = (
        arguments.names is not None and arguments.usecols is not None and used != list(range(len(used)))
    )
    if given and (layout.has_implicit_index or len(layout.header) > 1 or is_renamed):
        raise Decline("pandas may take another column for the dates")
    by_label = {label: position for position, label in labels.items()}
    fields = set()
    for item in given:
        position = by_label.get(item) if type(item) is str else used[item] if 0 <= item < len(used) else None
        if position is None or by_label.get(item, position) != position:
            raise Decline(f"`parse_dates` has {item!r}, which is no column, or is two")
        if type(item) is str and position in layout.levels and item not in layout.level_names:
            raise Decline("`parse_dates` names an index that has no name")
        fields.add(position)
    return fields


def _time_format(given: Any, label: Hashable) -> str:
    given = given.get(label) if isinstance(given, dict) else given
    if given is not None and not (type(given) is str and given and given.isascii() and "\0" not in given):
        raise Decline("`date_format` is not a format")
    return given or ""
