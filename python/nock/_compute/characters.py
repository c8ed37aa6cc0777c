"""Unicode's classes and case mappings, as the tables that the engine's functions of characters take.

Python and Arrow read Unicode differently ("ß".upper() is "SS" to one and "ẞ" to the other), and each
installation of them has its own version of it. So a table is read from the very function that pandas would
call: Arrow's on first use, and Python's when the extension is built. `src/expr/functions/characters.c`
has the layouts.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _pandas_private as private
from nock._model import dtypes
from nock._native import Expr, call, literal, unicode_table

Ranges: TypeAlias = tuple[tuple[int, int], ...]  # of code points, inclusive and ascending

EVERYTHING: Ranges = ((0, 0xD7FF), (0xE000, 0x10FFFF))
WHITESPACE = (
    "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u2028\u2029\u202f\u205f\u3000"
)
# Unicode keeps cased scripts in planes 0 and 1, and ideographs in 2 and 3. Above are tags and private use.
_CASED_END = 0x20000
_LETTERS_END = 0x40000
_BLOCK = 128
MAX_REPLACEMENT_BYTES = 50_000  # its length is written as one code point


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    found: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if found and low <= found[-1][1] + 1:
            found[-1] = (found[-1][0], max(high, found[-1][1]))
        else:
            found.append((low, high))
    return tuple(found)


def complement(ranges: Iterable[tuple[int, int]]) -> Ranges:
    """The other code points, without the surrogates, which UTF-8 lacks."""
    taken = merged([(-1, -1), *ranges, (0xD800, 0xDFFF), (0x110000, 0x110000)])
    return tuple((before[1] + 1, after[0] - 1) for before, after in itertools.pairwise(taken))


def ranges_of(codes: np.ndarray) -> Ranges:
    """Of ascending code points."""
    starts = np.diff(codes, prepend=-2) != 1
    return tuple(zip(codes[starts].tolist(), codes[np.roll(starts, -1)].tolist(), strict=True))


def _text_of(codes: np.ndarray) -> str:
    return codes.astype("<u4").tobytes().decode("utf-32-le")


def _codes_below(end: int) -> np.ndarray:
    return np.concatenate([np.arange(0xD800), np.arange(0xE000, end)])


def _set(ranges: Ranges) -> Expr:
    return literal(dtypes.STRING, "".join(map(chr, itertools.chain.from_iterable(ranges))))


def mapping(replacements: Mapping[str, str]) -> Expr:
    entries = (f"{old}{chr(ord('0') + len(new.encode()))}{new}" for old, new in replacements.items())
    return literal(dtypes.STRING, "".join(entries))


def _arrow_method(method: str, strings: pa.Array) -> pd.Series:
    result: pd.Series = getattr(pd.Series(private.arrow_string_array(strings, dtypes.STR)).str, method)()
    return result


def python_table(name: str) -> Expr:
    return literal(dtypes.STRING, unicode_table(name))


@functools.cache
def python_ranges(name: str) -> Ranges:
    bounds = map(ord, unicode_table(name))
    return tuple(zip(bounds, bounds, strict=True))


def _by_arrow(method: str, strings: Sequence[str]) -> list[str]:
    return list(pa.array(_arrow_method(method, pa.array(strings, pa.large_string())).array).to_pylist())


@functools.cache
def _arrow_passes(method: str, before: str = "", after: str = "") -> Ranges:
    """The characters for which a predicate holds, with some ASCII around them."""
    codes = _codes_below(_CASED_END if method in ("islower", "isupper", "istitle") else _LETTERS_END)
    parts = np.broadcast_arrays(*map(ord, before), codes, *map(ord, after))
    widths = len(parts) + np.searchsorted([0x80, 0x800, 0x10000], codes, side="right")
    buffers = (np.concatenate([[0], np.cumsum(widths)]), _text_of(np.stack(parts, axis=1)).encode())
    array = pa.LargeStringArray.from_buffers(len(codes), *map(pa.py_buffer, buffers))
    return ranges_of(codes[_arrow_method(method, array).to_numpy()])


@functools.cache
def cased_characters(is_arrow: bool) -> str:
    """Every character that has another case, and some others, ascending."""
    if not is_arrow:
        return unicode_table("cased characters")
    text = _text_of(_codes_below(_CASED_END))
    blocks = [text[start : start + _BLOCK] for start in range(0, len(text), _BLOCK)]
    lower, upper = (_by_arrow(method, blocks) for method in ("lower", "upper"))
    return "".join(
        block for block, *others in zip(blocks, lower, upper, strict=True) if others != [block] * 2
    )


@functools.cache
def _changes(method: str, is_arrow: bool) -> Expr:
    if not is_arrow:
        return python_table(method)
    characters = cased_characters(True)
    results = _by_arrow(method, list(characters))
    return mapping({old: new for old, new in zip(characters, results, strict=True) if old != new})


def _beyond_cased(ranges: Ranges) -> Ranges:
    return merged([*ranges, (_CASED_END, 0x10FFFF)])


def _cased(is_arrow: bool) -> Ranges:
    """The characters after which a capital does not fit a title."""
    return (
        complement(_beyond_cased(_arrow_passes("istitle", after="A"))) if is_arrow else python_ranges("cased")
    )


@functools.cache
def _case_tables(method: str, is_arrow: bool) -> tuple[Expr, ...]:
    if method in ("upper", "casefold") or (is_arrow and method in ("lower", "swapcase")):
        return (_changes(method, is_arrow),)
    nothing = _set(())
    sigma = [
        nothing if is_arrow else python_table(name) for name in ("before final sigma", "ignored before sigma")
    ]
    if method in ("lower", "swapcase"):
        return _changes(method, is_arrow), nothing, nothing, *sigma
    joiners = _cased(is_arrow) if method == "title" else EVERYTHING
    return _changes("lower", is_arrow), _changes(method, is_arrow), _set(joiners), *sigma


def recased(text: Expr, method: str, is_arrow: bool) -> Expr:
    """`method` is a name such as "lower" or "title"."""
    tables = _case_tables(method, is_arrow)
    return call("translate" if len(tables) == 1 else "recase", text, *tables)


@functools.cache
def _test_tables(method: str, is_arrow: bool) -> tuple[Expr, Expr]:
    passing = _arrow_passes(method) if is_arrow else python_ranges(method)
    if method == "istitle":
        return _set(passing), _set(complement([*complement(_cased(is_arrow)), *passing]))
    if method in ("islower", "isupper") and is_arrow:
        allowed = _arrow_passes(method, before="a" if method == "islower" else "A")
        return _set(_beyond_cased(allowed)), _set(passing)
    if method in ("islower", "isupper"):
        return _set(complement(python_ranges(f"not beside {method[2:]}"))), _set(passing)
    return _set(passing), _set(passing)


def tested(text: Expr, method: str, is_arrow: bool) -> Expr:
    """`method` is a name such as "isalpha" or "istitle"."""
    if method == "isascii":
        bytes_count = call("length", call("cast", text, type=dtypes.BINARY))
        return call("equal", call("length", text), bytes_count)
    return call("is_title" if method == "istitle" else "has_only", text, *_test_tables(method, is_arrow))
