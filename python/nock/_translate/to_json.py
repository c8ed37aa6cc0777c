"""`to_json`, for the orientations that go row by row: "records", with or without `lines`, and "values"."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock import _errors, _write
from nock._compute import exprs, lookup
from nock._decline import Decline
from nock._deferred import frame_of
from nock._model import Column, Frame, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, Type
from nock._registry import translates
from nock._spelling import layout, objects, trials
from nock._spelling.layout import Field, Layout, Style

_NULL = b"null"
_PLACES = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_NUMPY_OBJECTS: tuple[type, ...] = (np.ndarray, *(np.dtype(code).type for code in "?bBhHiIlLqQfd"))
_KEY = re.compile(r'("(?:[^"\\]|\\.)*":)(?:0|"[^"]*")')  # and then a zero, which may be a duration


class _Options(NamedTuple):
    date_format: str | None
    double_precision: int
    force_ascii: bool
    date_unit: str


@translates("DataFrame.to_json", "Series.to_json")
def to_json(
    obj: Any,
    path_or_buf: Any = None,
    *,
    orient: str | None = None,
    date_format: str | None = None,
    double_precision: int = 10,
    force_ascii: bool = True,
    date_unit: str = "ms",
    default_handler: Any = None,  # never needed, since objects of other classes are declined
    lines: bool = False,
    compression: Any = "infer",
    index: bool | None = None,
    indent: int | None = None,
    storage_options: Any = None,
    mode: str = "w",
) -> str | None:
    if orient not in ("records", "values") or indent not in (None, 0):
        raise Decline("nock writes records or values, without indenting them")
    if date_format not in (None, "iso", "epoch") or date_unit not in tuple(_PLACES):
        raise Decline("the format or the unit of dates is not supported")
    if type(double_precision) is not int or not 0 <= double_precision <= 15 or type(force_ascii) is not bool:
        raise Decline("`double_precision` or `force_ascii` is not supported")
    options = _Options(date_format, double_precision, force_ascii, date_unit)
    frame = frame_of(obj, with_metadata=True)
    if not frame.columns:
        raise Decline("there is nothing to write")
    is_series = isinstance(obj, pd.Series)
    arguments = dict(options._asdict(), orient=orient, lines=lines, index=index, indent=indent, mode=mode)
    example, deprecations = _example(frame, is_series, arguments)
    frame, values, fields = _fields(frame, options, is_series)

    if is_series and lines and not all(map(_is_bare, values, fields)):
        raise Decline("pandas does not break a Series of strings or lists into lines properly")
    keys = [""] * len(fields) if is_series or orient == "values" else _KEY.findall(example)
    if len(keys) != len(fields):
        raise Decline("pandas does not make a key of each label")
    start, end = ("", "") if is_series else "[]" if orient == "values" else "{}"
    leads = [("" if lines else ",") + start + keys[0], *("," + key for key in keys[1:])]
    named = tuple(
        field._replace(lead=trials.utf8(lead), name=layout.name_of(label))
        for field, lead, label in zip(fields, leads, frame.labels, strict=True)
    )
    if lines:
        text = Layout(named, force_ascii, end.encode() + b"\n", closing_if_empty=b"\n")
    else:
        text = Layout(named, force_ascii, end.encode(), b"[", 1, b"]", b"]")
    for deprecation in deprecations:
        warnings.warn(deprecation.message, stacklevel=_errors.user_stack_level())
    with _write.staged(path_or_buf, storage_options, mode) as target:
        return layout.write(frame.rows.plan.project(values), "json", text, target, mode, compression)


def _example(
    frame: Frame, is_series: bool, arguments: dict[str, Any]
) -> tuple[str, list[warnings.WarningMessage]]:
    """pandas' text for a row of zeros, which shows the keys, and the warnings that it has for this call."""
    kinds = frame.columns + (frame.index.levels if len(frame.index.levels) == 1 else ())
    has_times = [column.narrow_dtype.kind in "Mm" for column in kinds]
    width = len(frame.columns)
    zero = np.zeros(1, "m8[s]" if any(has_times[:width]) else int)
    index = pd.Index(np.zeros(1, "m8[s]" if any(has_times[width:]) else int))
    obj: Any = (
        pd.Series(zero, index)
        if is_series
        else pd.DataFrame(zero.repeat(width)[None], index, frame.labels.to_index())
    )

    def write() -> tuple[str, list[warnings.WarningMessage]]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            return obj.to_json(**arguments), caught or []

    return trials.by_pandas(write)


def _is_bare(expr: Expr, field: Field) -> bool:
    return expr.type.kind in "biuf" or field.style.notation == "epoch"


def _fields(frame: Frame, options: _Options, is_series: bool) -> tuple[Frame, list[Expr], list[Field]]:
    spell = objects.speller(_NUMPY_OBJECTS, options.double_precision, options.force_ascii)
    frame, spelled = objects.held(frame, False, spell)
    values, fields = [], []
    for place, column in enumerate(frame.columns):
        column.require_held()
        expr, field = column.stored, Field(Style("verbatim"), _NULL)
        if dtypes.family(column.narrow_dtype) is Family.CATEGORY:
            frame, expr = _categories(frame, column, options)
        elif column.is_carried:
            _check_nested(column)
            field = Field(Style("json", options.double_precision), _NULL)
        elif place not in spelled:
            expr = column.expr
            field = _field_for(column.dtype, expr.type, options, is_series)
        values.append(expr)
        fields.append(field)
    return frame, values, fields


def _check_nested(column: Column) -> None:
    arrow = dtypes.arrow_type(column.stored.type)
    is_extension = any(hasattr(part, "storage_type") for part in dtypes.types_within(arrow))
    if (
        is_extension
        or not arrow.num_fields
        or dtypes.family(column.dtype) not in (Family.OBJECT, Family.ARROW)
    ):
        raise Decline(f"nock does not write values of {arrow} as text")


def _categories(frame: Frame, column: Column, options: _Options) -> tuple[Frame, Expr]:
    """pandas spells each category once. A missing value makes floats of integers."""
    categories = column.dtype.categories
    count = len(categories)
    has_gap = categories.dtype.kind in "biu" and exprs.any_null(frame.rows, column.expr)
    entries: Any = pd.DataFrame(
        {"": pd.Categorical.from_codes(np.arange(-has_gap, count), dtype=column.dtype)}
    )
    if categories.inferred_type not in ("string", "integer", "floating", "boolean", "datetime64", "date"):
        raise Decline(f"categories of the dtype {categories.dtype} are not supported")
    text = trials.by_pandas(lambda: entries.to_json(orient="records", lines=True, **options._asdict()))
    texts = [line[len('{"":') : -1] for line in text.split("\n")[has_gap : has_gap + count]]
    frame, found = lookup.by_code(frame, column.expr, pd.array(texts, dtypes.STR))
    return frame, found.expr


@functools.lru_cache(maxsize=1024)
def _field_for(dtype: Dtype, engine: Type, options: _Options, is_series: bool) -> Field:
    values = trials.sample(dtype, engine, with_ancient=options.date_format == "iso" and not engine.zone)
    series = pd.Series(values, dtype=dtype)
    obj: Any = series if is_series else series.to_frame()
    expected = trials.by_pandas(lambda: obj.to_json(orient="values", **options._asdict()))
    lead, ending = (b",", b"") if is_series else (b",[", b"]")
    candidates = (Field(style, _NULL, lead) for style in _styles(dtype, engine, options))
    return trials.choose(
        values, expected, "json", Layout((), options.force_ascii, ending, b"[", 1, b"]"), candidates
    )


def _styles(dtype: Dtype, engine: Type, options: _Options) -> Iterator[Style]:
    if engine.kind not in "MmD":
        yield Style("json", options.double_precision)
        return
    notation = "json" if options.date_format == "iso" else "epoch"
    for as_datetime in (False,) if isinstance(dtype, np.dtype) and dtype.kind != "O" else (True, False):
        yield Style(notation, _PLACES[options.date_unit], as_datetime=as_datetime)
