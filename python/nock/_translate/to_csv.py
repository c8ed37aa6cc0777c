"""`to_csv`. pandas writes the header, from a frame without rows, and the engine writes the rows."""

from __future__ import annotations

import codecs
import csv
import datetime
import decimal as decimals
import io
import os
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from nock import _errors, _run, _write
from nock._compute import exprs, lookup
from nock._decline import Decline
from nock._deferred import frame_of
from nock._model import Column, Frame, Labels, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._spelling import csv_styles, layout, objects, trials
from nock._spelling.csv_styles import Options
from nock._spelling.layout import Field, Layout

_CHUNK_CELLS = 100_000  # pandas formats this many at a time, and times within a chunk show the same fields
_MAX_CHUNK_ROWS = 1 << 40
_QUOTINGS = (csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC, csv.QUOTE_NONE)
_PLAIN_OBJECTS = (
    *(str, int, float, bool, bytes, list, tuple, dict, set),
    *(decimals.Decimal, datetime.date, datetime.time, np.ndarray, np.int64, np.float64),
)
_DATETIMES = (datetime.datetime, pd.Timestamp)
_MARKED_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")
_PIECEWISE_ENCODINGS = ("utf-7", "idna", "punycode")  # their bytes depend on how the text is cut up


@translates("DataFrame.to_csv", "Series.to_csv")
def to_csv(
    obj: Any,
    path_or_buf: Any = None,
    *,
    sep: str = ",",
    na_rep: str = "",
    float_format: Any = None,
    columns: Any = None,
    header: Any = True,
    index: bool = True,
    index_label: Any = None,
    mode: str = "w",
    encoding: str | None = None,
    compression: Any = "infer",
    quoting: int | None = None,
    quotechar: str | None = '"',
    lineterminator: str | None = None,
    chunksize: int | None = None,
    date_format: str | None = None,
    doublequote: bool = True,
    escapechar: str | None = None,
    decimal: str = ".",
    errors: str = "strict",
    storage_options: Any = None,
) -> str | None:
    options = Options(
        sep, na_rep, float_format, quoting or 0, quotechar, lineterminator or os.linesep,
        date_format, doublequote, escapechar, decimal,
    )  # fmt: skip
    _check(options, chunksize)
    if not isinstance(index, int | None):
        raise Decline("`index` is not supported")
    frame = _selected(obj, columns)
    with_index = bool(index)
    if not frame.columns and not with_index:
        raise Decline("there is nothing to write")
    bare = _without_rows(frame, with_index)
    opening = trials.by_pandas(
        lambda: bare.to_csv(header=header, index=with_index, index_label=index_label, **options._asdict())
    )
    with _write.staged(path_or_buf, storage_options, mode) as target:
        encode = _encoder(target, mode, compression, encoding, errors)
        dialect = csv_styles.dialect_of(options)._replace(refused_tag=_errors.tag_for(csv.Error))
        frame, values, fields = _fields(frame, with_index, options)
        lines = Layout(
            tuple(fields),
            dialect,
            options.lineterminator.encode(),
            trials.utf8(opening),
            group_rows=min(chunksize or _CHUNK_CELLS // max(len(frame.columns), 1) or 1, _MAX_CHUNK_ROWS),
            encode=encode,
        )
        return layout.write(frame.rows.plan.project(values), "csv", lines, target, mode, compression)


def _check(options: Options, chunksize: object) -> None:
    texts = [options.sep, options.na_rep, options.lineterminator, options.decimal]
    texts += [
        text for text in (options.quotechar, options.date_format, options.escapechar) if text is not None
    ]
    if options.float_format is not None:
        texts.append(csv_styles.braces_of(options.float_format) or options.float_format)
    if any(type(text) is not str for text in texts) or not isinstance(options.doublequote, int):
        raise Decline("an option is a function, or is not of the usual type")
    trials.utf8("".join(texts))
    if type(options.quoting) is not int or options.quoting not in _QUOTINGS or "\0" in options.na_rep:
        raise Decline("the quoting or `na_rep` is not supported")
    if chunksize is not None and (type(chunksize) is not int or chunksize < 1):
        raise Decline("`chunksize` is not a positive integer")


def _selected(obj: Any, columns: Any) -> Frame:
    frame = frame_of(obj, with_metadata=True)
    if isinstance(obj, pd.Series):
        labels = pd.Series([], dtype=bool, name=frame.name).to_frame().columns
        frame = frame.with_columns(frame.columns, Labels.from_index(labels))
    if columns is None:
        return frame
    is_names = isinstance(columns, pd.Index) and columns.inferred_type == "string"
    if (
        not (is_names or isinstance(columns, list | tuple | np.ndarray))
        or frame.labels.to_index().nlevels > 1
    ):
        raise Decline("`columns` is not a list of labels")
    places = pd.Series(range(len(frame.columns)), frame.labels.to_index())
    return frame.select(trials.by_pandas(lambda: places.loc[list(columns)].tolist()))


def _without_rows(frame: Frame, with_index: bool) -> Any:
    names = frame.index.names
    index: pd.Index = pd.RangeIndex(0, name=names[0])
    if len(names) > 1:
        index = pd.MultiIndex([[]] * len(names), [[]] * len(names), names=names)
    elif with_index and isinstance(frame.index.origin, pd.MultiIndex):
        raise Decline("the index is a MultiIndex of one level")
    return pd.DataFrame(np.empty((0, len(frame.columns))), index, frame.labels.to_index())


def _fields(frame: Frame, with_index: bool, options: Options) -> tuple[Frame, list[Expr], list[Field]]:
    """The levels of the index and then the columns, over the frame that is returned."""
    tells_numbers = options.quoting == csv.QUOTE_NONNUMERIC
    classes = _PLAIN_OBJECTS + (_DATETIMES if options.date_format is None else ())
    frame, spelled = objects.held(frame, with_index, None if tells_numbers else objects.speller(classes))
    levels = frame.index.levels if with_index else ()
    if len(levels) > 1 and any(place >= len(frame.columns) for place in spelled):
        raise Decline("a level of the index holds mixed objects")
    labels: tuple[Hashable, ...] = (*frame.index.names[: len(levels)], *frame.labels)
    values, fields = [], []
    for place, column in enumerate((*levels, *frame.columns)):
        is_level = len(levels) > 1 and place < len(levels)
        if is_level:
            _check_level(frame, place, options)
        if dtypes.family(column.narrow_dtype) is Family.CATEGORY:
            frame, expr, field = _categories(frame, column, options)
        else:
            expr = column.expr
            field = csv_styles.field_for(column.dtype, expr.type, options, len(levels) == 1 and place == 0)
        if is_level and field.style.notation.startswith("aligned"):
            field = field._replace(
                style=field.style._replace(is_settled=True, places=_places(frame.rows, expr))
            )
        values.append(expr)
        fields.append(
            field._replace(lead=options.sep.encode() * (place > 0), name=layout.name_of(labels[place]))
        )
    return frame, values, fields


def _check_level(frame: Frame, place: int, options: Options) -> None:
    """pandas spells a level's distinct values, and makes strings of them if a label is missing."""
    level, origin = frame.index.levels[place], frame.index.origin
    if isinstance(origin, pd.MultiIndex) and origin.levels[place].dtype != level.dtype:
        raise Decline("a level of integers or booleans lacks a label")
    if options.quoting and level.expr.type == dtypes.FLOAT32:
        raise Decline("a level of float32 is to be quoted")
    is_number = level.expr.type.kind in "biufd"
    if (
        options.quoting == csv.QUOTE_NONNUMERIC
        and is_number
        and exprs.any_null(frame.rows, exprs.nan_to_null(level.expr))
    ):
        raise Decline("a level of numbers lacks a label")


def _places(rows: Rows, times: Expr) -> int:
    """The places of a second that all these times need, or -1 for whole days."""
    per_second = 1000 ** ("s", "ms", "us", "ns").index(str(times.type.unit))
    steps = {-1: 86400 * per_second} | {places: per_second // 10**places for places in (0, 3, 6, 9)}
    needed = literal(dtypes.INT64, -1)
    for places, finer in zip(steps, list(steps)[1:], strict=False):
        if steps[places] > 1:
            rest = call("modulo", exprs.cast(times, dtypes.INT64), literal(dtypes.INT64, steps[places]))
            has_rest = call("not_equal", rest, literal(dtypes.INT64, 0))
            needed = call("if_else", has_rest, literal(dtypes.INT64, finer), needed)
    most = _run.run(rows.plan.aggregate([], [("max", needed)])).arrays[0]
    return int(np.frombuffer(most.values(-1), np.int64)[0])


def _categories(frame: Frame, column: Column, options: Options) -> tuple[Frame, Expr, Field]:
    """Times are spelled as if they were not categories, and the others as the objects that they are."""
    categories = column.dtype.categories
    kind = categories.dtype.kind
    if kind in "Mm":
        if options.na_rep or kind == "m" or dtypes.family(categories.dtype) is not Family.NUMPY:
            raise Decline("categories of times are not supported with these options")
        frame, found = lookup.by_code(frame, column.expr, categories.array)
        return frame, found.expr, csv_styles.field_for(found.dtype, found.expr.type, options)
    field = csv_styles.field_for(dtypes.STR, dtypes.STRING, options)
    texts = categories.array
    if categories.dtype != dtypes.STR:
        if options.quoting == csv.QUOTE_NONNUMERIC and kind in "biuf":
            field = field._replace(style=field.style._replace(is_quoted=False))
        elif options.quoting == csv.QUOTE_NONNUMERIC and categories.inferred_type not in (
            "string",
            "interval",
        ):
            raise Decline("the categories may be numbers or not")
        entries = pd.Categorical.from_codes(np.arange(len(categories)), dtype=column.dtype)
        texts = trials.by_pandas(lambda: pd.array(list(map(str, entries.astype(object))), dtypes.STR))
    frame, found = lookup.by_code(frame, column.expr, texts)
    return frame, found.expr, field


def _encoder(
    target: Any, mode: object, compression: Any, encoding: Any, errors: Any
) -> Callable[[str], bytes] | None:
    """What pandas' text layer would do to the text, unless it leaves it as UTF-8."""
    name = trials.by_pandas(lambda: codecs.lookup(encoding or "utf-8").name)
    trials.by_pandas(lambda: (codecs.lookup_error(errors or "strict"), "".encode(name)))
    is_path = isinstance(target, str | os.PathLike)
    takes_text = target is None or isinstance(getattr(target, "file", target), io.TextIOBase)
    if not isinstance(mode, str) or (takes_text and "b" in mode) or (not is_path and "t" in mode):
        raise Decline(f"the mode {mode!r} does not suit the target")
    if takes_text or name == "utf-8":
        return None
    if name in _PIECEWISE_ENCODINGS:
        raise Decline(f"the encoding {name} is not supported")
    encoder = codecs.getincrementalencoder(name)(errors or "strict")
    if name in _MARKED_ENCODINGS or name.startswith("iso2022"):
        packing = _write.compression_of(target, compression)
        codec = None if packing is None else packing.codec
        if codec != "gzip" and not _is_at_start(target, mode, codec):
            encoder.setstate(0)
    return encoder.encode


def _is_at_start(target: Any, mode: str, codec: str | None) -> bool:
    """Python puts a byte order mark only at the start of a file, and has no one rule for a stream."""
    if codec is None and layout.is_regular_file(target):
        path = _write.local_path(target)
        return "a" not in mode or not os.path.exists(path) or os.path.getsize(path) == 0
    if codec is None and isinstance(getattr(target, "file", target), io.IOBase) and target.seekable():
        return bool(target.tell() == 0)
    raise Decline("the encoding has a byte order mark, and the target is a stream")
