"""The arguments of `read_csv`, and the dialect that they describe."""

from __future__ import annotations

import csv
import dataclasses
import struct
from typing import Any

from pandas.api.extensions import no_default
from pandas.api.types import is_bool, is_integer

from nock._csv.text import ALL_ROWS, Dialect, Rounding
from nock._decline import Decline
from nock._pandas_private import IS_PANDAS_3_0

_NONE = b"\0"
_FLAGS = (
    *("cache_dates", "dayfirst", "doublequote", "iterator", "keep_default_na", "low_memory", "memory_map"),
    *("na_filter", "skip_blank_lines", "skipinitialspace"),
)
# What the engine does not do is accepted at its default only.
_FIXED = {
    "converters": None,
    "skipfooter": 0,
    "dialect": None,
    "storage_options": None,
    "encoding_errors": "strict",
}


@dataclasses.dataclass(slots=True)
class Arguments:
    sep: Any = ","
    header: Any = "infer"
    names: Any = None
    index_col: Any = None
    usecols: Any = None
    dtype: Any = None
    engine: Any = None
    true_values: Any = None
    false_values: Any = None
    skipinitialspace: bool = False
    skiprows: Any = None
    nrows: Any = None
    na_values: Any = None
    keep_default_na: bool = True
    na_filter: bool = True
    skip_blank_lines: bool = True
    parse_dates: Any = None
    date_format: Any = None
    dayfirst: bool = False
    cache_dates: bool = True
    iterator: bool = False
    chunksize: Any = None
    compression: Any = "infer"
    thousands: Any = None
    decimal: Any = "."
    lineterminator: Any = None
    quotechar: Any = '"'
    quoting: Any = csv.QUOTE_MINIMAL
    doublequote: bool = True
    escapechar: Any = None
    comment: Any = None
    encoding: Any = None
    on_bad_lines: Any = "error"
    low_memory: bool = True
    memory_map: bool = False
    float_precision: Any = None
    dtype_backend: Any = no_default

    @staticmethod
    def of(keywords: dict[str, Any], separator: str) -> Arguments:
        """Declines whatever pandas would refuse, so that pandas says why."""
        given = {name: value for name, value in keywords.items() if not _is_left_out(name, value)}
        if "delimiter" in given:
            if "sep" in given:
                raise Decline("both `sep` and `delimiter` are given")
            given["sep"] = given.pop("delimiter")
        unknown = given.keys() - _NAMES
        if unknown:
            raise Decline(f"the argument `{min(unknown)}` is not supported")
        arguments = Arguments(**{"sep": separator, **given})
        arguments._check()
        if isinstance(arguments.header, str) and arguments.header == "infer":
            arguments.header = 0 if arguments.names is None else None
        if arguments.parse_dates is None:
            arguments.parse_dates = arguments.date_format is not None
        return arguments

    def _check(self) -> None:
        self._require_one_of("engine", None, "c")
        self._require_one_of("on_bad_lines", "error", "warn", "skip")
        self._require_one_of("float_precision", None, "high", "legacy", "round_trip")
        self._require_one_of("dtype_backend", no_default, "numpy_nullable", "pyarrow")
        self._require_one_of(
            "quoting", csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC, csv.QUOTE_NONE
        )
        if not all(is_bool(getattr(self, name)) for name in _FLAGS):
            raise Decline("a flag is neither True nor False")
        for count in (self.nrows, self.chunksize):
            if count is not None and not is_count(count):
                raise Decline("`nrows` or `chunksize` is not a positive integer")
        if self.memory_map and (self.encoding is not None or self.compression not in ("infer", None)):
            raise Decline("`memory_map` comes with an encoding or a compression")

    def _require_one_of(self, name: str, *choices: object) -> None:
        value = getattr(self, name)
        if not any(type(value) is type(choice) and value == choice for choice in choices):
            raise Decline(f"{name}={value!r} is not supported")

    def dialect(self) -> Dialect:
        skip_first, skip_lines = _skipped(self.skiprows)
        has_quotes = self.quoting != csv.QUOTE_NONE
        if self.sep is None or (has_quotes and self.quotechar is None):
            raise Decline("there is no separator or no quote character")
        quote = _character(self.quotechar)
        return Dialect(
            _NONE if self.sep == r"\s+" else _character(self.sep),
            _character(self.lineterminator),
            quote if has_quotes else _NONE,
            _character(self.escapechar),
            _character(self.comment),
            self.doublequote,
            self.skipinitialspace,
            self.skip_blank_lines,
            self.skip_blank_lines and IS_PANDAS_3_0,
            skip_first,
            struct.pack(f"{len(skip_lines)}q", *skip_lines),
            _character(self.decimal),
            _character(self.thousands),
            self._rounding(),
            self.quoting == csv.QUOTE_NONNUMERIC,
            _words(self.true_values),
            _words(self.false_values),
        )

    def _rounding(self) -> Rounding:
        """From 3.1 on, pandas ignores `float_precision`."""
        if not IS_PANDAS_3_0:
            return Rounding.NEAREST if self.thousands is None else Rounding.SIGNIFICANT_17
        roundings = {"round_trip": Rounding.NEAREST, "legacy": Rounding.ALL_DIGITS}
        return roundings.get(self.float_precision, Rounding.DIGITS_17)


_NAMES = frozenset(field.name for field in dataclasses.fields(Arguments))


def is_count(rows: object) -> bool:
    return is_integer(rows) and 0 < int(rows) < ALL_ROWS


def _is_left_out(name: str, value: object) -> bool:
    if name in _FIXED:
        return type(value) is type(_FIXED[name]) and value == _FIXED[name]
    if name == "delimiter" and value is None:
        return IS_PANDAS_3_0
    return value is no_default and name in ("sep", "delimiter", "names")


def _character(given: object) -> bytes:
    if given is None:
        return _NONE
    if not (isinstance(given, str) and len(given) == 1 and 0 < ord(given) < 128):
        raise Decline(f"{given!r} is not one ASCII character")
    return given.encode()


def encoded(word: str) -> bytes:
    if "\0" in word:
        raise Decline("an argument holds a NUL")
    try:
        return word.encode()
    except UnicodeEncodeError:
        raise Decline("an argument holds a lone surrogate") from None


def _words(given: Any) -> tuple[bytes, ...]:
    if given is not None and not (type(given) is list and all(type(word) is str for word in given)):
        raise Decline("`true_values` or `false_values` is not a list of strings")
    return tuple(map(encoded, given or ()))


def _skipped(given: Any) -> tuple[int, list[int]]:
    if given is None or is_integer(given):
        return min(max(int(given or 0), 0), ALL_ROWS), []
    if type(given) not in (list, tuple, set, range) and not hasattr(given, "__array__"):
        raise Decline("`skiprows` is neither a number nor a list")
    if not all(is_integer(line) and 0 <= line < ALL_ROWS for line in given):
        raise Decline("`skiprows` holds something other than line numbers")
    return 0, sorted(set(map(int, given)))
