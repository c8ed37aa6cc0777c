"""Tells the user, through `logging`, when what `read_csv` returns is plainly not the table in the file."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from nock import _ranks
from nock._remote import urls

_log = logging.getLogger("nock")
_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas"}
_MARKS = {"ï»¿": "utf-8", "ÿþ": "utf-16", "þÿ": "utf-16"}
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(\.\d{3})*,(\d{1,2}|\d{4,})")
_MOST_COLUMNS = 16  # looked at for decimal commas


def check_frame(result: pd.DataFrame, given: object, keywords: dict[str, Any], separator: str) -> None:
    """For a result of pandas' own."""
    if not len(result.index):
        return
    labels = result.columns.tolist()
    separator = keywords.get("sep", keywords.get("delimiter", separator))
    looks = len(labels) == 1 or (separator != "," and "decimal" not in keywords)
    cells = [result.iat[0, place] for place in range(min(len(labels), _MOST_COLUMNS))] if looks else []
    unnamed_levels = (
        0 if "index_col" in keywords or isinstance(result.index, pd.RangeIndex) else result.index.nlevels
    )
    name = (
        urls.shown(os.fsdecode(given))
        if isinstance(given, str | os.PathLike)
        else getattr(given, "name", "the file object")
    )
    check(
        name, labels, [cell for cell in cells if isinstance(cell, str)], unnamed_levels, separator, keywords
    )


def check(
    name: object,
    labels: Sequence[Hashable],
    cells: Sequence[str],
    unnamed_levels: int,
    separator: object,
    keywords: dict[str, Any],
) -> None:
    """`cells` are the strings in the first row, and `unnamed_levels` the fields that the header lacks."""
    cause = _cause(labels, cells, unnamed_levels, separator, keywords) if labels else None
    if cause is not None and _ranks.rank() == 0:
        _log.warning("'%s' seems to be misread: %s. nock.open() detects such things.", name, cause)


def _cause(
    labels: Sequence[Hashable],
    cells: Sequence[str],
    unnamed_levels: int,
    separator: object,
    keywords: dict[str, Any],
) -> str | None:
    first = labels[0] if isinstance(labels[0], str) else ""
    for mark, encoding in _MARKS.items():
        if first.startswith(mark):
            return f"it starts with a byte order mark; pass encoding={encoding!r}"
    if first.startswith("sep=") and len(first) <= len("sep=;"):
        return f"its first line only names the separator; pass sep={first[4:] or separator!r} and skiprows=1"
    is_whole = keywords.get("usecols") is None
    if len(labels) == 1 and is_whole:
        for other, plural in _SEPARATORS.items():
            in_cell = cells[0].count(other) if cells else 0
            is_full = in_cell > 1 if not first else other in first and (in_cell > 0 or unnamed_levels > 0)
            if other != separator and is_full:
                return f"its one column is full of {plural}; pass sep={other!r}"
    is_blank = len(labels) > 2 and all(str(label).startswith("Unnamed: ") for label in labels[1:])
    if is_whole and (is_blank or (len(labels) == 1 and unnamed_levels > 1)) and keywords.get("names") is None:
        return "its first line is a title or an empty row, not the header; pass skiprows"
    if separator != "," and "decimal" not in keywords and keywords.get("dtype") is None:
        number = next(filter(_DECIMAL_COMMA.fullmatch, cells[:_MOST_COLUMNS]), None)
        if number is not None:
            return f"numbers such as {number} are read as text; pass decimal=','"
    return None
