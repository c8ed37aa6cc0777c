"""`read_json(lines=True)`: surveys the text now, and reads its values when they are needed."""

from __future__ import annotations

import io
import os
import warnings
from typing import Any

import pandas as pd
from pandas.api.extensions import no_default

from nock import _errors
from nock._decline import Decline, Skip
from nock._deferred import require_usual_options
from nock._json.frames import Lines
from nock._json.inference import UNITS, Conversions
from nock._json.leftovers import SomeColumnsDeclined, read_in_pandas
from nock._json.reader import ChunkReader, read_or_decline
from nock._options import options
from nock._registry import translates
from nock._text_source import TextSource

_DEPRECATED = () if pd.__version__.startswith("3.0.") else ("convert_dates", "keep_default_dates")
_CONVERSIONS = (*Conversions.__slots__, "orient", "typ", "lines", "engine")


@translates("pandas.read_json")
def read_json(
    path_or_buf: Any,
    *,
    encoding: Any = None,
    encoding_errors: Any = "strict",
    compression: Any = "infer",
    storage_options: object = None,
    chunksize: Any = None,
    nrows: Any = None,
    **arguments: Any,
) -> Any:
    if not arguments.keys() <= set(_CONVERSIONS):
        raise Decline("one of its arguments is not supported")
    if encoding_errors not in (None, "strict") and (chunksize is not None or encoding_errors != "replace"):
        raise Decline(f"encoding_errors={encoding_errors!r} is not supported")
    how = _conversions(**arguments)
    if not all(count is None or (type(count) is int and count > 0) for count in (chunksize, nrows)):
        raise Decline("chunksize or nrows is not a positive int")
    if nrows is not None and nrows < options.min_rows:
        raise Skip
    require_usual_options()
    source = TextSource(path_or_buf, compression, encoding, storage_options=storage_options)
    is_path = isinstance(path_or_buf, str | os.PathLike) and not source.is_remote
    if (nrows is not None and not is_path) or (chunksize is not None and source.is_stream):
        raise Decline("only a part of a file object or a remote file may be consumed")

    def warned(result: Any) -> Any:
        for name in _DEPRECATED:
            if arguments.get(name, no_default) is not no_default:
                _warn_of(name)
        return result

    def in_pandas(given: Any) -> Any:
        decoding = {"encoding": encoding, "encoding_errors": encoding_errors, "compression": compression}
        decoding["storage_options"] = storage_options
        return warned(read_in_pandas(given, chunksize=chunksize, nrows=nrows, **decoding, **arguments))

    with source.declining(in_pandas):
        skips_mark = source.encoding == "utf-8-sig" and not isinstance(path_or_buf, io.TextIOBase)
        lines = Lines(source, how, arguments, skips_mark, not isinstance(path_or_buf, io.StringIO))
        if chunksize is not None:
            return warned(ChunkReader(lines, chunksize, nrows))
        span = (lines.size, False) if nrows is None else lines.skip(0, nrows)
        try:
            return warned(read_or_decline(lines, 0, span, lambda: in_pandas(source.again())))
        except SomeColumnsDeclined as decline:
            finish = decline.instead
            raise Decline(decline.reason, lambda: warned(finish())) from None


def _conversions(
    lines: object = False,
    orient: object = None,
    typ: object = "frame",
    engine: object = "ujson",
    dtype: Any = None,
    convert_axes: object = None,
    convert_dates: Any = no_default,
    keep_default_dates: object = no_default,
    precise_float: object = False,
    date_unit: Any = None,
    dtype_backend: object = no_default,
) -> Conversions:
    if lines is not True or orient not in (None, "records", "columns", "values") or typ != "frame":
        raise Decline("nock reads JSON only as lines of records, into a DataFrame")
    if engine != "ujson" or dtype_backend not in (no_default, "numpy_nullable", "pyarrow"):
        raise Decline("the engine or the dtype_backend is not supported")
    if date_unit is not None and not (isinstance(date_unit, str) and date_unit.lower() in UNITS):
        raise Decline("date_unit is not a unit")
    if type(convert_dates) in (list, tuple, set) and all(
        type(label) in (str, int) for label in convert_dates
    ):
        convert_dates = frozenset(convert_dates)
    elif convert_dates is no_default:
        convert_dates = True
    elif not isinstance(convert_dates, bool):
        raise Decline("convert_dates is neither a bool nor a list of labels")
    if not isinstance(precise_float, bool) or isinstance(dtype, pd.Series):
        raise Decline("precise_float or dtype is of an unusual type")
    return Conversions(
        dtype=True if dtype is None else dtype,
        convert_axes=convert_axes is None or bool(convert_axes),
        convert_dates=convert_dates,
        keep_default_dates=keep_default_dates is no_default or bool(keep_default_dates),
        date_unit=date_unit and date_unit.lower(),
        dtype_backend=None if dtype_backend is no_default else dtype_backend,
        precise_float=precise_float,
    )


def _warn_of(name: str) -> None:
    warnings.warn(
        f"The '{name}' keyword in read_json is deprecated and will be removed in a future version. "
        "Pass dtype=False to disable type conversion, or parse date columns with pd.to_datetime "
        "after reading.",
        pd.errors.Pandas4Warning,
        stacklevel=_errors.user_stack_level(),
    )
