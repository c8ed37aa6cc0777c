"""The methods of `.str` that give a string for each string."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _run
from nock._compute import characters, exprs, patterns
from nock._decline import Decline
from nock._deferred import align, new_series
from nock._model import Column, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate.keys import not_null
from nock._translate.strings.regex import in_dialect, regex_of
from nock._translate.strings.subject import (
    Subject,
    empty_as_null,
    integer,
    strings_in,
    subject_in,
    subject_of,
    text,
)

_PADS = {"left": "pad_left", "right": "pad_right", "both": "pad_both"}
_MAX_REPLACEMENTS = 100  # each nests the expression once more


def _register_case(method: str) -> None:
    @translates(f"Series.str.{method}")
    def recase(series: pd.Series) -> pd.Series:
        subject, is_python_only = subject_of(series), method == "casefold"
        result = characters.recased(subject.values, method, subject.is_arrow and not is_python_only)
        return subject.rewritten(result, subject.trial(method), inferred=is_python_only)


for _method in ("lower", "upper", "title", "capitalize", "swapcase", "casefold"):
    _register_case(_method)


def _slice(values: Expr, start: Any = None, stop: Any = None, step: Any = None) -> Expr:
    return call("slice", values, *(integer(bound, True) for bound in (start, stop, step)))


def _joined(parts: Sequence[Expr]) -> Expr:
    return exprs.combined("concat", [part for part in parts if part != text("")] or [text("")])


@translates("Series.str.slice")
def sliced(series: pd.Series, start: Any = None, stop: Any = None, step: Any = None) -> pd.Series:
    subject = subject_of(series)
    if integer(step, True) == integer(0):
        raise Decline("the step of the slice is zero")
    result = _slice(subject.values, start, stop, step)
    if step is not None and step < 0 and (start, stop) != (None, None) and subject.is_arrow:
        raise Decline("Arrow slices backwards in its own way")
    return subject.rewritten(result, subject.trial("slice"))


@translates("Series.str.get")
def get(series: pd.Series, i: Any) -> pd.Series:
    subject = subject_of(series, takes_lists=True)
    place = integer(i)
    if subject.is_list:
        item = call("list_item", subject.values, place)
    else:
        item = empty_as_null(_slice(subject.values, i, int(i) + 1 or None))
    is_inferred = subject.family in (Family.OBJECT, Family.CATEGORY)
    if is_inferred and not exprs.any_row(subject.frame.rows, not_null(item)):
        if subject.trial("get", 9).dtype != np.float64:
            raise Decline("the result has no value from which pandas could infer its dtype")
        return subject.series(Column(literal(dtypes.FLOAT64, None), np.dtype(np.float64)))
    return new_series(subject.frame.with_columns([subject.picked(item, subject.trial("get", 0))]))


@translates("Series.str.__getitem__")
def get_item(series: pd.Series, key: Any) -> pd.Series:
    return sliced(series, key.start, key.stop, key.step) if type(key) is slice else get(series, key)


@translates("Series.str.slice_replace")
def slice_replace(series: pd.Series, start: Any = None, stop: Any = None, repl: Any = None) -> pd.Series:
    subject = subject_of(series)
    values, start = subject.values, 0 if start is None else start
    parts = [_slice(values, None, start), text("" if repl is None else repl)]
    if stop is not None:
        is_empty = call("equal", _slice(values, start, stop), text(""))
        parts.append(call("if_else", is_empty, _slice(values, start), _slice(values, stop)))
    return subject.rewritten(_joined(parts), subject.trial("slice_replace"))


def _register_strip(method: str, *functions: str) -> None:
    @translates(f"Series.str.{method}")
    def strip(series: pd.Series, to_strip: str | None = None) -> pd.Series:
        subject = subject_of(series)
        result = subject.values
        for function in functions:
            result = call(function, result, text(characters.WHITESPACE if to_strip is None else to_strip))
        return subject.rewritten(result, subject.trial(method))


_register_strip("strip", "strip_left", "strip_right")
_register_strip("lstrip", "strip_left")
_register_strip("rstrip", "strip_right")


@translates("Series.str.removeprefix")
def removeprefix(series: pd.Series, prefix: Any) -> pd.Series:
    subject = subject_of(series)
    has_it = call("starts_with", subject.values, text(prefix))
    result = call("if_else", has_it, _slice(subject.values, len(prefix)), subject.values)
    return subject.rewritten(result, subject.trial("removeprefix", "a"))


@translates("Series.str.removesuffix")
def removesuffix(series: pd.Series, suffix: Any) -> pd.Series:
    subject = subject_of(series)
    has_it = call("ends_with", subject.values, text(suffix))
    if not suffix and subject.is_arrow:
        raise Decline("versions of pandas differ on an empty suffix")
    result = call("if_else", has_it, _slice(subject.values, None, -len(suffix) or None), subject.values)
    return subject.rewritten(result, subject.trial("removesuffix", "a"))


@translates("Series.str.pad")
def pad(series: pd.Series, width: Any, side: Any = "left", fillchar: Any = " ") -> pd.Series:
    subject = subject_of(series)
    operands = (subject.values, integer(width), text(fillchar))
    outcome = subject.trial("pad", 5, side, fillchar)
    return subject.rewritten(call(_PADS[side], *operands), outcome)


def _register_pad(method: str, side: str) -> None:
    @translates(f"Series.str.{method}")
    def justify(series: pd.Series, width: Any, fillchar: Any = " ") -> pd.Series:
        return pad(series, width, side, fillchar)


_register_pad("center", "both")
_register_pad("ljust", "right")
_register_pad("rjust", "left")


@translates("Series.str.zfill")
def zfill(series: pd.Series, width: Any) -> pd.Series:
    subject = subject_of(series)
    result = call("pad_number", subject.values, integer(width), text("0"))
    if width < 0 and subject.is_arrow:
        raise Decline("versions of pandas differ on a negative width")
    return subject.rewritten(result, subject.trial("zfill", 5), inferred=True)


@translates("Series.str.repeat")
def repeat(series: pd.Series, repeats: Any) -> pd.Series:
    subject = subject_of(series)
    result = call("repeat", subject.values, integer(repeats))
    return subject.rewritten(result, subject.trial("repeat", min(repeats, type(repeats)(1))))


def substituted(subject: Subject, pat: Any, repl: Any, n: Any, case: Any, flags: Any, regex: Any) -> Expr:
    replacement, limit = text(repl), integer(n)
    is_compiled = isinstance(pat, re.Pattern)
    if not (regex or flags or case is False):
        if text(pat) != text(""):
            return call("replace", subject.values, text(pat), replacement, limit)
        if n == 0:
            return subject.values
        repl = repl.replace("\\", "\\\\")
    given = regex_of(pat if regex else re.escape(pat), flags, case)
    parsed = given.parsed
    forces_python = is_compiled or bool(given.flags) or "\\g<" in repl or pat == ""
    is_simple = not parsed.may_be_empty and (n < 0 or not parsed.has_anchors)
    is_neutral = is_simple and n != 0 and re.fullmatch(r"(?:[^\\]|\\\\|\\[1-9](?![0-9]))*", repl) is not None
    chosen = in_dialect(subject, given, forces_python, is_neutral)
    if not chosen.is_python and n >= 0 and not is_simple:
        raise Decline("Arrow limits the replacements of this pattern in its own way")
    limit = integer(-1) if n == 0 and chosen.is_python else limit
    template = patterns.template(repl, parsed, chosen.is_python)
    pattern = chosen.translated(captures="\\" in template)
    if pattern.literal and not pattern.at_start and "\\" not in template:
        return call("replace", subject.values, text(pattern.literal), text(template), limit)
    walk = text("" if chosen.is_python else "s")
    return call("replace_matches", subject.values, text(pattern.pcre), walk, text(template), limit)


@translates("Series.str.replace")
def replace(
    series: pd.Series,
    pat: Any,
    repl: Any = None,
    n: Any = -1,
    case: Any = None,
    flags: Any = 0,
    regex: Any = False,
) -> pd.Series:
    subject = subject_of(series)
    pairs = pat.items() if type(pat) is dict and repl is None else [(pat, repl)]
    if not 0 < len(pairs) <= _MAX_REPLACEMENTS:
        raise Decline(f"there are no replacements, or more than {_MAX_REPLACEMENTS}")
    edited = subject
    for old, new in pairs:
        text(new)
        outcome = subject.trial("replace", old, new, n, case, flags, regex)
        values = substituted(edited, old, new, n, True if case is None else case, flags, regex)
        edited = subject._replace(values=values)
    if len(pairs) > 1 and subject.family is Family.CATEGORY:
        raise Decline("the later replacements would not be made on categories")
    return subject.rewritten(edited.values, outcome, inferred=pat == "")


@translates("Series.str.translate")
def translate(series: pd.Series, table: Any) -> pd.Series:
    subject = subject_of(series)
    if type(table) is not dict:
        raise Decline("the table is not a dict")
    replacements = {}
    for code, new in table.items():
        old, new = _character(code), _character(new) if type(new) is int else "" if new is None else new
        if text(old) != text(new) and len(new.encode()) > characters.MAX_REPLACEMENT_BYTES:
            raise Decline(f"a replacement has more than {characters.MAX_REPLACEMENT_BYTES} bytes")
        replacements[old] = new
    result = call("translate", subject.values, characters.mapping(replacements))
    return subject.rewritten(result, subject.trial("translate", ()), inferred=True)


def _character(code: Any) -> str:
    if type(code) is not int or not 0 <= code <= 0x10FFFF:
        raise Decline("the table has something other than code points")
    return chr(code)


@translates("Series.str.normalize")
def normalize(series: pd.Series, form: Any) -> pd.Series:
    subject = subject_of(series)
    outcome = subject.trial("normalize", form)
    if exprs.any_row(subject.frame.rows, call("not", characters.tested(subject.values, "isascii", False))):
        raise Decline("nock normalises only ASCII")
    return subject.rewritten(subject.values, outcome, inferred=True)


@translates("Series.str.encode")
def encode(series: pd.Series, encoding: Any, errors: Any = "strict") -> pd.Series:
    subject = subject_of(series)
    outcome = subject.trial("encode", encoding, errors)
    if codecs.lookup(encoding).name != "utf-8":
        raise Decline("nock encodes only to UTF-8")
    subject.require_value(subject.values)
    return subject.rewritten(exprs.cast(subject.values, dtypes.BINARY), outcome)


@translates("Series.str.join")
def join(series: pd.Series, sep: Any) -> pd.Series:
    subject = subject_of(series, takes_lists=True)
    separator = text(sep)
    if subject.is_list:
        result = call("list_join", subject.values, separator)
    else:
        template = text("\\0;" + sep.replace("\\", "\\\\"))
        result = call("replace_matches", subject.values, text("(?s).(?=.)"), text(""), template, integer(-1))
    return subject.rewritten(result, subject.trial("join", "-"))


@translates("Series.str.cat")
def cat(
    series: pd.Series, others: Any = None, sep: Any = None, na_rep: Any = None, join: Any = "left"
) -> Any:
    separator = text("" if sep is None else sep)

    def filled(values: Expr) -> Expr:
        return values if na_rep is None else call("coalesce", values, text(na_rep))

    if others is None:
        subject = subject_of(series)
        return _all_joined(subject, filled(subject.values), sep or "")
    given = [others] if isinstance(others, pd.Series | pd.DataFrame) else others
    kinds = pd.Series if given is others else type(others)
    if type(given) not in (list, tuple) or not given or not all(isinstance(one, kinds) for one in given):
        raise Decline("others is not a Series, a DataFrame or a list of Series")
    first, *rest = align(series, *given)
    if not all(frame.labels.is_unique and frame.columns for frame in rest):
        raise Decline("others has no columns, or two of one label")
    frame, values = subject_in(first)
    parts = [filled(values)]
    for column in (column for other in rest for column in other.columns):
        frame, values = strings_in(frame, column)
        parts += [separator, filled(values)]
    dtype = first.only.dtype
    dtype = dtype.categories.dtype if dtypes.family(dtype) is Family.CATEGORY else dtype
    return new_series(frame.with_columns([Column(_joined(parts), dtype, missing=np.nan)]))


def _all_joined(subject: Subject, values: Expr, separator: str) -> str:
    """A result's strings lie end to end, so its buffer is the answer."""
    plan = subject.frame.rows.plan.filter(call("not", call("is_null", values)))
    strings = pa.array(_run.run(plan.project([_joined([text(separator), values])])).arrays[0])
    if len(strings) == 0:
        return ""
    _, offsets, data = strings.buffers()
    bounds = memoryview(offsets).cast("B").cast("q" if pa.types.is_large_string(strings.type) else "i")
    return str(memoryview(data or b"")[bounds[0] + len(separator.encode()) : bounds[len(strings)]], "utf-8")
