"""The methods of `.str` that give several strings for each: as a list, or as columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock._compute import exprs
from nock._compute.characters import WHITESPACE
from nock._decline import Decline, Unsettled
from nock._deferred import evaluate_now, new_frame, new_series
from nock._model import Column, Frame, Labels, RowIndex, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, Type, call
from nock._registry import translates
from nock._translate.strings.regex import regex_of
from nock._translate.strings.subject import Outcome, Subject, empty_as_null, integer, subject_of, text

# Each column looks for its item from the start of the list.
_MAX_PIECES = 100
_MAX_DUMMIES = 300


def _list_type(outcome: Outcome, expand: Any = False, cls: type = list) -> Type:
    if type(expand) is not bool:
        raise Decline("expand is not a bool")
    if expand or outcome.dtype == dtypes.OBJECT:
        return dtypes.python_list(cls)
    return dtypes.required_type(outcome.dtype)


def _table(subject: Subject, columns: Sequence[Column], labels: pd.Index) -> pd.DataFrame:
    return new_frame(subject.frame.with_columns(columns, Labels.from_index(labels)))


def _longest(subject: Subject, lists: Expr, most: int | None) -> int:
    rows, length = subject.frame.rows, call("list_length", lists)
    if most is not None and exprs.any_row(rows, call("equal", length, integer(most))):
        return most
    found = Rows(rows.plan.aggregate([], [("max", length)]))
    longest = call("coalesce", found.plan.columns[0], integer(0))
    return int(evaluate_now(found, [Column(longest, np.dtype(np.int64))])[0][0])


def _expanded(subject: Subject, lists: Expr, outcome: Outcome, most: int | None) -> pd.DataFrame:
    """Among objects, a short list is filled with None, and a missing category gives a row of NaN."""
    width = _longest(subject, lists, most)
    if not 0 < width <= _MAX_PIECES:
        raise Decline(f"there are no pieces, or more than {_MAX_PIECES} of one string")
    witness = None
    if outcome.dtype == dtypes.OBJECT and exprs.any_null(subject.frame.rows, subject.values):
        # pandas treats `np.nan` itself in one way, and any other NaN in another.
        if subject.family is Family.OBJECT and (
            outcome.absent is not None or subject.column.witness is not None
        ):
            raise Unsettled("the result would have several kinds of missing values")
        witness = None if outcome.absent is None else subject.values
    items = [call("list_item", lists, integer(place)) for place in range(width)]
    return _table(
        subject, [Column(item, outcome.dtype, witness=witness) for item in items], pd.RangeIndex(width)
    )


def _pieces(subject: Subject, pat: Any, limit: Expr, is_regex: bool, function: str, engine: Type) -> Expr:
    is_python = subject.family is not Family.ARROW
    if pat is None and not is_python:  # Arrow keeps the empty pieces at the ends
        if function == "split_right" and limit != integer(-1):
            raise Decline("Arrow splits from the right in its own way")
        return call(
            "split_at_matches", subject.values, text(f"[{WHITESPACE}]+"), text(""), limit, type=engine
        )
    if is_regex:
        regex = regex_of(pat)._replace(is_python=is_python)
        pattern = regex.translated(captures=is_python)
        if regex.parsed.has_optional_groups:
            raise Decline("a group of the pattern may take no part")
        if not pattern.literal or pattern.at_start:
            return call("split_at_matches", subject.values, text(pattern.pcre), text(""), limit, type=engine)
        pat = pattern.literal
    return call(function, subject.values, text("" if pat is None else pat), limit, type=engine)


def _split(
    subject: Subject, pat: Any, n: Any, expand: Any, is_regex: bool, function: str, outcome: Outcome
) -> Any:
    integer(n, True)
    if n is not None and n < -1:
        raise Decline("n is below -1")
    n = n or -1
    lists = _pieces(subject, pat, integer(n), is_regex, function, _list_type(outcome, expand))
    if expand:
        has_groups = is_regex and pat is not None and regex_of(pat).parsed.groups > 0
        return _expanded(subject, lists, outcome, n + 1 if n > 0 and not has_groups else None)
    if subject.family in (Family.STR, Family.STRING):
        subject.require_value(subject.values)
    return subject.rewritten(lists, outcome)


@translates("Series.str.split")
def split(series: pd.Series, pat: Any = None, *, n: Any = -1, expand: Any = False, regex: Any = None) -> Any:
    subject = subject_of(series)
    if not (regex is None or type(regex) is bool) or not (pat is None or isinstance(pat, str | re.Pattern)):
        raise Decline("the pattern or regex has an unusual type")
    is_regex = pat is not None and (
        isinstance(pat, re.Pattern) or (len(pat) != 1 if regex is None else regex)
    )
    if is_regex and regex is None and subject.family is Family.ARROW and re.escape(str(pat)) != pat:
        is_regex = subject.trial("split", "x*y", sample="axyb", expand=True).present == "a"
    if is_regex and subject.family is Family.ARROW:
        parsed = regex_of(pat).parsed
        if parsed.may_be_empty or parsed.has_anchors:  # not even for a trial, which may never end
            raise Decline("Arrow splits by this pattern in its own way")
    outcome = subject.trial("split", pat, n=n, expand=expand, regex=regex)
    return _split(subject, pat, n, expand, is_regex, "split", outcome)


@translates("Series.str.rsplit")
def rsplit(series: pd.Series, pat: Any = None, *, n: Any = -1, expand: Any = False) -> Any:
    subject = subject_of(series)
    return _split(
        subject, pat, n, expand, False, "split_right", subject.trial("rsplit", pat, n=n, expand=expand)
    )


def _register_partition(method: str, function: str) -> None:
    @translates(f"Series.str.{method}")
    def partition(series: pd.Series, sep: Any = " ", expand: Any = True) -> Any:
        subject = subject_of(series)
        outcome = subject.trial(method, sep, expand)
        thirds = call(function, subject.values, text(sep), type=_list_type(outcome, expand, tuple))
        if expand:
            return _expanded(subject, thirds, outcome, 3)
        subject.require_value(subject.values)
        return subject.rewritten(thirds, outcome)


_register_partition("partition", "partition")
_register_partition("rpartition", "partition_right")


@translates("Series.str.findall")
def findall(series: pd.Series, pat: Any, flags: Any = 0) -> pd.Series:
    subject = subject_of(series)
    regex = regex_of(pat, flags)
    if regex.parsed.groups > 1:
        raise Decline("the matches of several groups are tuples")
    pcre = text(regex.translated(captures=True).pcre)
    subject.trial("findall", pat, flags)
    outcome = subject.trial("findall", "a")
    lists = call(
        "all_matches", subject.values, pcre, text(""), integer(regex.parsed.groups), type=_list_type(outcome)
    )
    subject.require_value(
        call("list_item", lists, integer(0)) if subject.family is Family.ARROW else subject.values
    )
    return subject.rewritten(lists, outcome)


@translates("Series.str.extract")
def extract(series: pd.Series, pat: Any, flags: Any = 0, expand: Any = True) -> Any:
    subject = subject_of(series)
    regex = regex_of(pat, flags)
    outcome = subject.trial("extract", pat, flags, expand)
    parsed = regex.parsed
    if (
        subject.family is Family.ARROW
        and type(pat) is str
        and not flags
        and len(parsed.names) == parsed.groups
    ):
        regex = regex._replace(is_python=False)
    is_series = parsed.groups == 1 and not expand
    if parsed.has_optional_groups and (not regex.is_python or (is_series and outcome.dtype == dtypes.OBJECT)):
        raise Decline("pandas gives another value for a group that took no part")
    subject.require_value(subject.values)
    pcre = text(regex.translated(captures=True).pcre)
    groups = call("match_groups", subject.values, pcre, text(""), type=dtypes.python_list())
    items = [call("list_item", groups, integer(place)) for place in range(parsed.groups)]
    if is_series:
        name = next(iter(parsed.names), subject.frame.name)
        return new_series(subject.frame.series(subject.picked(items[0], outcome), name))
    return _table(subject, [Column(item, outcome.dtype, missing=np.nan) for item in items], outcome.labels)


@translates("Series.str.get_dummies")
def get_dummies(series: pd.Series, sep: Any = "|", dtype: Any = None) -> pd.DataFrame:
    subject = subject_of(series)
    values, separator = subject.values, text(sep)
    outcome = subject.trial("get_dummies", sep, dtype)
    engine = dtypes.required_type(outcome.dtype)
    if not sep or (len(sep) != 1 and not subject.is_arrow) or engine.kind not in "biuf":
        raise Decline("the separator is read as a pattern, or the dtype is unusual")
    if subject.family is Family.CATEGORY:
        if exprs.any_row(subject.frame.rows, call("ends_with", values, text("\0"))):
            raise Decline("NumPy's strings lose a final NUL")
        values = call("coalesce", values, text("NaN"))
    lists = call("split", values, separator, integer(-1), type=dtypes.python_list())
    pieces = subject.frame.rows.plan.explode([lists])
    distinct = pieces.aggregate([pieces.columns[-1]], [])
    tag = distinct.columns[0]
    is_wanted = call("greater_equal" if subject.is_arrow else "greater", tag, text(""))
    rows = Rows(distinct.filter(is_wanted).sort([(tag, False, False)]).limit(0, _MAX_DUMMIES + 1))
    tags = evaluate_now(rows, [Column(tag, dtypes.STR)])[0].tolist()
    if not 0 < len(tags) <= _MAX_DUMMIES:
        raise Decline(f"there are no tags, or more than {_MAX_DUMMIES}")
    flags = [call("is_true", call("list_has", lists, text(name))) for name in tags]
    return _table(
        subject, [Column(exprs.cast(flag, engine), outcome.dtype) for flag in flags], pd.Index(tags)
    )


@translates("Series.str.extractall")
def extractall(series: pd.Series, pat: Any, flags: Any = 0) -> pd.DataFrame:
    subject = subject_of(series)
    regex, index = regex_of(pat, flags), subject.frame.index
    outcome = subject.trial("extract", pat, flags) if subject.family is not Family.ARROW else None
    for level in index.levels:
        level.require_values()
    if outcome is None or any(level.dtype not in (np.dtype(np.int64), dtypes.STR) for level in index.levels):
        raise Decline("pandas infers the dtypes of the result anew")
    pcre, engine = text(regex.translated(captures=True).pcre), dtypes.python_list()
    groups = range(1, regex.parsed.groups + 1)
    lists = [
        call("all_matches", subject.values, pcre, text(""), integer(group), type=engine) for group in groups
    ]
    numbered, position = subject.frame.rows.numbered()
    plan = numbered.plan.explode(lists)
    items = plan.columns[-len(lists) :]
    rows = Rows(plan.filter(call("not", call("is_null", items[0]))))
    if not exprs.any_row(rows, exprs.TRUE) or any(exprs.any_null(rows, level.expr) for level in index.levels):
        raise Decline("there is no match, or a label is missing")
    rows, (number,) = rows.windowed([call("rows_before")], [position])
    levels = [Column(level.expr, level.dtype) for level in index.levels] + [
        Column(number, np.dtype(np.int64))
    ]
    columns = [Column(empty_as_null(item), outcome.dtype, missing=np.nan) for item in items]
    return new_frame(
        Frame(rows, columns, Labels.from_index(outcome.labels), RowIndex(levels, (*index.names, "match")))
    )
