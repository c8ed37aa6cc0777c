"""`read_csv` and `read_table`."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd

from nock import _errors
from nock._csv import errors, misread, undecodable
from nock._csv.arguments import Arguments
from nock._csv.chunks import Chunks
from nock._csv.columns import Misfit
from nock._csv.layout import NoRows
from nock._csv.reader import Reader
from nock._decline import Decline, Skip
from nock._deferred import require_usual_options
from nock._native import EngineError
from nock._options import options, switches
from nock._pandas_private import IS_PANDAS_3_0
from nock._registry import translates
from nock._remote import urls
from nock._text_source import TextSource

_CELLS_PER_ROW = 25  # a guess, by which a few first rows count as small data
_LARGEST_SMALL_FILE = 16 << 20


def _review(separator: str, args: tuple[Any, ...], keywords: dict[str, Any], outcome: object) -> None:
    """pandas has made the call, because the file is small or was declined."""
    given = args[0] if args else keywords.get("filepath_or_buffer")
    if type(outcome) is pd.DataFrame:
        misread.check_frame(outcome, given, keywords, separator)
    elif (
        isinstance(outcome, ValueError) and isinstance(given, str | os.PathLike) and not urls.is_remote(given)
    ):
        _locate_in_small_file(outcome, given, keywords, separator)
    if isinstance(outcome, UnicodeDecodeError):
        undecodable.add_place(outcome, given, keywords)


@translates("pandas.read_csv", review=functools.partial(_review, ","))
def read_csv(filepath_or_buffer: Any, **keywords: Any) -> Any:
    return _read("read_csv", filepath_or_buffer, keywords, ",")


@translates("pandas.read_table", review=functools.partial(_review, "\t"))
def read_table(filepath_or_buffer: Any, **keywords: Any) -> Any:
    return _read("read_table", filepath_or_buffer, keywords, "\t")


def _read(function: str, given: Any, keywords: dict[str, Any], separator: str) -> Any:
    if type(keywords.get("nrows")) is int and keywords["nrows"] <= options.min_rows // _CELLS_PER_ROW:
        raise Skip
    source = TextSource(
        given,
        keywords.get("compression", "infer"),
        keywords.get("encoding"),
        storage_options=keywords.get("storage_options"),
    )
    arguments = Arguments.of(keywords | {"storage_options": None}, separator)
    require_usual_options()
    is_chunked = arguments.iterator or arguments.chunksize is not None
    if source.is_stream and (is_chunked or arguments.nrows is not None):
        raise Decline("only part of a stream is asked for")
    if source.is_remote and (arguments.nrows is not None or arguments.memory_map):
        raise Decline("only part of a remote file is asked for, or a mapping of it")
    if arguments.encoding not in (None, getattr(given, "encoding", None) or arguments.encoding):
        raise Decline("the file object has another encoding")

    def in_pandas() -> Any:
        try:
            return getattr(pd, function)(source.again(), **keywords)
        except UnicodeDecodeError as error:
            undecodable.add_place(error, given, keywords)
            raise

    reader = None
    try:
        reader = Reader(source, arguments)
        result = (
            Chunks(reader, f"pandas.{function}", in_pandas)
            if is_chunked
            else reader.read(arguments.nrows, True)
        )
    except (Decline, EngineError) as error:
        _errors.raise_if_remote(error, source.is_remote)
        if reader is not None and errors.is_malformed(error):
            _look_for_misread(reader, keywords)
            if _is_spared_pandas(source, reader):
                raise pd.errors.ParserError(f"Error tokenizing data. C error: {error.args[1]}") from None
        raise _left_to_pandas(error, source, in_pandas) from None
    _look_for_misread(reader, keywords)
    if arguments.float_precision is not None and not IS_PANDAS_3_0:
        _warn_of_float_precision()
    return result


def _is_spared_pandas(source: TextSource, reader: Reader) -> bool:
    """Whether a malformed file is too large to load only to hear pandas refuse it, as it surely would."""
    is_plain = not IS_PANDAS_3_0 and reader.arguments.dtype is None and len(reader.layout.header) < 2
    return is_plain and (source.size or 0) > switches.kept_csv_bytes


def _left_to_pandas(
    cause: Decline | EngineError, source: TextSource, in_pandas: Callable[[], Any]
) -> Exception:
    def instead() -> Any:
        with errors.located(cause):
            return in_pandas()

    reason = errors.reason_of(cause)
    is_fault = isinstance(cause, Misfit) or (
        isinstance(cause, EngineError) and cause.args[0] in ("value", "corrupt")
    )
    if source.is_stream or is_fault:
        return Decline(reason, instead)
    source.again()
    return Skip() if isinstance(cause, NoRows) else Decline(reason)


def _locate_in_small_file(error: ValueError, path: Any, keywords: dict[str, Any], separator: str) -> None:
    """The engine reads what pandas has refused, to say where the fault is."""
    rest = {name: value for name, value in keywords.items() if name != "filepath_or_buffer"}
    reader = None
    try:
        source = TextSource(path, rest.get("compression", "infer"), rest.get("encoding"), any_size=True)
        if (source.size or 0) <= _LARGEST_SMALL_FILE and not callable(rest.get("usecols")):
            reader = Reader(source, Arguments.of(rest, separator))
            reader.check()
    except (Decline, EngineError) as cause:
        errors.locate(error, cause)
        if reader is not None and errors.is_malformed(cause):
            _look_for_misread(reader, rest)


def _look_for_misread(reader: Reader, keywords: dict[str, Any]) -> None:
    layout, arguments = reader.layout, reader.arguments
    cells = [layout.first[position] for position in layout.columns if position < len(layout.first)]
    unnamed_levels = len(layout.levels) if arguments.index_col is None else 0
    misread.check(reader.name, layout.labels.tolist(), cells, unnamed_levels, arguments.sep, keywords)


def _warn_of_float_precision() -> None:
    warnings.warn(
        "The 'float_precision' argument is deprecated. Use the default float precision instead.",
        pd.errors.Pandas4Warning,
        stacklevel=_errors.user_stack_level(),
    )
