"""`replace` with regular expressions, which pandas always gives to Python's `re`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from nock._compute import exprs
from nock._compute.operands import family_of, is_missing
from nock._decline import Decline, Unsettled
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, call, literal
from nock._translate.strings.editing import substituted
from nock._translate.strings.regex import regex_of
from nock._translate.strings.subject import Subject, text

_MAX_PATTERNS = 8  # each uses the text so far twice, so the expression doubles


def is_pattern(key: Any, regex: bool) -> bool:
    return key.pattern != "" if isinstance(key, re.Pattern) else regex and isinstance(key, str) and key != ""


def by_patterns(frame: Frame, column: Column, pairs: Sequence[tuple[Any, Any]], regex: bool) -> Column:
    """Each pair in turn edits the strings in which it matched before any was edited."""
    if family_of(column) is Family.ARROW or column.witness is not None or len(pairs) > _MAX_PATTERNS:
        raise Unsettled("the strings are Arrow's or of mixed kinds, or the patterns are very many")
    original = current = column.expr
    missing = column.missing
    for key, new in pairs:
        value = _value(frame, column, new)
        if is_missing(new):
            missing = new
        if not is_pattern(key, regex):
            if new is None or not (is_missing(key) or type(key) is str):
                raise Decline("a key is neither text nor missing, or None would make objects")
            is_key = call("is_null", original) if is_missing(key) else call("equal", original, text(key))
            current = call("if_else", is_key, value, current)
            continue
        pattern = regex_of(key)
        if is_missing(new):
            edited = call("if_else", _matches(current, key), value, current)
        else:
            subject = Subject(frame.series(column, None), current)
            edited = substituted(subject, re.compile(pattern.source, pattern.flags), new, -1, True, 0, True)
        if current != original:
            edited = call("if_else", _matches(original, key), edited, current)
        current = edited
    if family_of(column) is Family.OBJECT and len({type(new) for _, new in pairs if is_missing(new)}) > 1:
        raise Decline("an object column would hold two kinds of missing value")
    return Column(current, column.dtype, missing=missing)


def _value(frame: Frame, column: Column, new: Any) -> Expr:
    if not is_missing(new):
        return text(new)
    is_other_kind = family_of(column) is Family.OBJECT and type(new) is not type(column.missing)
    if is_other_kind and exprs.any_null(frame.rows, column.expr):
        raise Decline("an object column would hold two kinds of missing value")
    return literal(dtypes.STRING, None)


def _matches(strings: Expr, key: Any) -> Expr:
    return call("matches", strings, text(regex_of(key).translated().pcre), text(""))
