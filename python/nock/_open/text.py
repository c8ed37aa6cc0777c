"""A text file as typed columns: read by the engine's readers, with what was detected, and then tidied."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _run
from nock._callback import call_back
from nock._convert import inward
from nock._decline import Decline
from nock._deferred import length_of, plan_of, require_usual_options
from nock._model import Column, Frame, dtypes
from nock._native import Array, Dataset, Expr, Plan, call, literal
from nock._open import layout, sample, values
from nock._open.choices import Choices, Finding
from nock._open.values import Conventions
from nock._pandas_private import IS_PANDAS_3_0
from nock._report import record_fallback

_NEAREST_FLOATS = {"float_precision": "round_trip"} if IS_PANDAS_3_0 else {}
_NO_DATES = {"convert_dates": False} if IS_PANDAS_3_0 else {}
_MOST_COLUMNS = 1 << 16
_FIRST_OBJECTS = 100
_LONGEST_SAMPLE = 16 << 20
_COMMA_NUMBER = re.compile(r"\s*[-+\u2212]?\d[\d. ']*,\d+\s*")
_POINT_NUMBER = re.compile(r"\s*[-+]?\d*\.\d+\s*")
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")


@dataclass(frozen=True, slots=True)
class Text:
    """
    Attributes:
        frame: its columns' `stored` are the values, with nulls, except those that have a `source`, which are
            lists, dicts or mixed objects. Their dtypes are still to be settled.
    """

    frame: Frame
    proven: Conventions
    findings: list[Finding]

    @property
    def has_objects(self) -> bool:
        return any(column.source is not None for column in self.frame.columns)

    def as_table(self) -> tuple[Plan, list[str]]:
        """Objects become Arrow's nested types, or where they are mixed, JSON."""
        frame, exprs = self.frame, []
        for column in self.frame.columns:
            expr = column.stored
            if column.source is not None:
                record_fallback("nock.dataset", "pyarrow infers the types of nested and mixed values")
                table = Dataset.from_arrays([_typed(column.source.values)], len(column.source.values)).scan()
                frame, (expr, _) = frame.append(_LookUp(table.row_number()), [expr])
            exprs.append(expr)
        return frame.rows.plan.project(exprs), list(map(str, frame.labels.values))


@dataclass(frozen=True, slots=True)
class _LookUp:
    table: Plan

    def __call__(self, plan: Plan, positions: tuple[Expr, ...]) -> Plan:
        return plan.join(self.table, "left", positions, self.table.columns[1:], False)


def _typed(objects: Any) -> Array:
    try:
        typed = pa.chunked_array([pa.array(objects, from_pandas=True)])
    except (pa.ArrowException, OverflowError):
        texts = [None if pd.isna(item) is True else json.dumps(item, ensure_ascii=False) for item in objects]
        typed = pa.chunked_array([texts], pa.large_string())
    array = Array.from_arrow(typed, typed)
    if array is None:
        raise ValueError(f"the values of a column nest too deeply: {str(typed.type)[:80]}...")
    return array


def convert(path: str, choices: Choices) -> Text:
    taken = sample.take(path, choices)
    if not taken.is_whole and len(re.findall(r"[\r\n]+", taken.head)) < 4:
        taken = sample.take(path, choices, _LONGEST_SAMPLE)
    try:
        return _convert(taken, choices)
    except UnicodeDecodeError as error:
        if choices.encoding or taken.encoding != "utf-8" or not taken.head.isascii():
            raise _undecodable(taken, error) from None
    # Its start was plain ASCII, and told nothing.
    findings = [finding for finding in taken.findings if "encoding=" not in finding.text]
    taken = replace(taken, encoding="cp1252", findings=[*findings, sample.eight_bit("cp1252")])
    try:
        return _convert(taken, choices)
    except UnicodeDecodeError as error:
        raise _undecodable(taken, error) from None


def _undecodable(taken: sample.Sample, error: UnicodeDecodeError) -> ValueError:
    near = bytes(error.object[max(0, error.start - 20) : error.end + 20])
    return ValueError(
        f"{taken.path!r} starts as {taken.encoding} but does not stay so, near {near!r}; pass encoding="
    )


def _convert(taken: sample.Sample, choices: Choices) -> Text:
    form = None if choices.format == "csv" or choices.sep else taken.json_form
    return _json(taken, choices, form) if form or choices.format == "json" else _csv(taken, choices)


def _read(reader: Callable[..., Any], taken: sample.Sample, **arguments: Any) -> Frame:
    try:
        obj = call_back(
            reader, taken.path, compression=taken.compression, encoding=taken.encoding, **arguments
        )
        frame = _with_values(obj)
    except UnicodeDecodeError:
        raise
    except Decline as decline:
        raise ValueError(f"{taken.path!r} cannot be opened, because {decline.reason}") from None
    except (ValueError, EOFError) as error:
        kind = pd.errors.ParserError if isinstance(error, pd.errors.ParserError) else ValueError
        raise kind(f"{taken.path!r} cannot be read: {str(error).strip()}") from None
    return frame


def _with_values(obj: pd.DataFrame) -> Frame:
    """The engine is given the columns of objects that are all booleans, or all strings."""
    require_usual_options()
    frame = plan_of(obj) or inward.import_frame(obj, _MOST_COLUMNS)
    conversions = {}
    for source in filter(None, (column.source for column in frame.columns)):
        first = source.take(np.arange(min(length_of(frame), _FIRST_OBJECTS)))
        if pd.api.types.infer_dtype(first[pd.notna(first)]) in ("boolean", "string", "empty"):
            conversions[source.key()] = inward.convert(source)
    return inward.with_values(frame, conversions)


def _json(taken: sample.Sample, choices: Choices, form: str | None) -> Text:
    frame = _read(
        pd.read_json,
        taken,
        lines=form != "array",
        dtype=False,
        convert_axes=False,
        precise_float=True,
        **_NO_DATES,
    )
    frame = frame.with_columns(
        [
            Column(call("nan_to_null", c.stored), None) if c.stored.type.kind == "f" else c
            for c in frame.columns
        ]
    )
    found = Finding("plain", "an array of JSON records" if form == "array" else "JSON lines")
    return _spelled(frame, taken, choices, None, Conventions(), [found])


def _csv(taken: sample.Sample, choices: Choices) -> Text:
    table = layout.find(taken, choices)
    unknown = set(choices.dtype).difference(table.names)
    findings = [
        *table.findings,
        *(Finding("unusual", f"no column {name!r} for dtype=") for name in sorted(unknown)),
    ]

    def read(texts: set[str]) -> Frame:
        frame = _read(
            pd.read_csv,
            taken,
            sep=table.sep,
            skipinitialspace=table.skips_spaces,
            lineterminator=table.terminator,
            skiprows=table.first_line,
            header=None,
            names=table.names,
            dtype=dict.fromkeys(sorted(texts - unknown), "string"),
            na_values=[*choices.na_values, ""],
            keep_default_na=choices.keep_default_na,
            decimal=".",
            low_memory=False,
            dtype_backend="numpy_nullable",
            **_NEAREST_FLOATS,
        )
        if frame.index.span is None:
            raise ValueError(f"the first row of {taken.path!r} has more fields than its header; pass sep=")
        return frame

    # A point may part thousands, so floats count as text until a value proves otherwise.
    cells = {
        name: [row[place] for row in table.rows if place < len(row)] for place, name in enumerate(table.names)
    }
    have_points = {
        name
        for name, column in cells.items()
        if any(_POINT_NUMBER.fullmatch(cell) and not _GROUPED.fullmatch(cell) for cell in column)
    }
    is_told = choices.decimal == "," or choices.thousands == "."
    doubts_points = is_told or (
        choices.decimal is None
        and (table.sep == ";" or any(_COMMA_NUMBER.fullmatch(cell) for row in table.rows for cell in row))
    )
    texts = set(choices.dtype)
    if doubts_points:
        texts |= {name for name in cells.keys() - have_points if any(map(_GROUPED.fullmatch, cells[name]))}
    frame = read(texts)
    floats = {
        name
        for name, column in zip(table.names, frame.columns, strict=True)
        if column.stored.type.kind == "f"
    }
    doubted = (floats if is_told else floats - have_points) if doubts_points else set()
    # Integers too large for any type are boxed.
    doubted |= {
        name for name, column in zip(table.names, frame.columns, strict=True) if column.source is not None
    }
    if doubted:
        frame = read(texts | doubted)
    seen = Conventions("." if (floats - doubted) & have_points else None)
    return _spelled(_tidied(frame, table, findings), taken, choices, table.sep, seen, findings)


def _tidied(frame: Frame, table: layout.Layout, findings: list[Finding]) -> Frame:
    """Without empty rows, the remarks below, and columns that have neither a name nor a value."""
    if len(frame.columns) > 1:
        total = length_of(frame)
        kept = frame.filter(call("not", _all([call("is_null", column.stored) for column in frame.columns])))
        is_full = any(not frame.rows.plan.may_be_null(column.stored) for column in frame.columns)
        empty = 0 if is_full else total - length_of(kept)
        if empty:
            findings.append(Finding("unusual", f"{empty} empty row{'s' * (empty > 1)}, left out"))
            frame = kept
    if table.footers:
        frame = frame.slice(0, max(0, length_of(frame) - table.footers))
    plan = frame.rows.plan
    doubtful = list(range(len(frame.columns)))
    if table.rows:
        doubtful = [place for place in doubtful if plan.may_be_null(frame.columns[place].stored)]
        first = _run.run(
            plan.project([frame.columns[place].stored for place in doubtful]).limit(0, len(table.rows))
        )
        doubtful = [
            place
            for place, array in zip(doubtful, first.arrays, strict=True)
            if array.null_count == first.rows
        ]
    counts = dict(
        zip(
            doubtful, values.counts_of(plan, [frame.columns[place].stored for place in doubtful]), strict=True
        )
    )
    nothing = Column(literal(dtypes.FLOAT64, None), None)
    frame = frame.with_columns(
        [nothing if counts.get(place) == 0 else c for place, c in enumerate(frame.columns)]
    )
    places = [
        place for place, name in enumerate(table.names) if counts.get(place) != 0 or name not in table.unnamed
    ]
    if len(places) < len(table.names):
        findings.append(Finding("unusual", "columns without a name or a value, left out"))
    return frame.select(places)


def _all(conditions: list[Expr]) -> Expr:
    """As a balanced tree, since a file may have thousands of columns."""
    while len(conditions) > 1:
        pairs = [conditions[start : start + 2] for start in range(0, len(conditions), 2)]
        conditions = [call("and", *pair) if len(pair) == 2 else pair[0] for pair in pairs]
    return conditions[0]


def _spelled(
    frame: Frame,
    taken: sample.Sample,
    choices: Choices,
    sep: str | None,
    seen: Conventions,
    findings: list[Finding],
) -> Text:
    named = dict(zip(map(str, frame.labels.values), frame.columns, strict=True))
    texts = {
        name: column.stored
        for name, column in named.items()
        if column.stored.type == dtypes.STRING and name not in choices.dtype
    }
    converted = values.convert(frame.rows.plan, texts, choices, sep, seen, taken.path)
    columns = [
        Column(converted.exprs[name], None) if name in converted.exprs else c for name, c in named.items()
    ]
    return Text(
        frame.with_columns(columns), converted.proven, [*taken.findings, *findings, *converted.findings]
    )
