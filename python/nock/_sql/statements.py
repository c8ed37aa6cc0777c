"""From a query to its frame, by way of the engine's binder."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import pandas as pd
import pyarrow as pa

from nock import _deferred, _errors, _hazards, _native, _ranks, _run
from nock._compute.tables import as_stored
from nock._decline import Decline
from nock._functions.registered import BY_NAME
from nock._model import Column, Frame, Labels, Rows, dtypes
from nock._model.dtypes import Family
from nock._native import EngineError, Expr, Plan, literal
from nock._options import options
from nock._remote import urls
from nock._report import totals
from nock._sql import Parameters, SQLError
from nock._sql.tables import from_files, table_of

_MISTAKES = ("invalid", "type", "value", "unsupported")


def run(
    query: str, tables: Mapping[str, Any], params: Parameters, dialect: str | None, storage_options: object
) -> pd.DataFrame:
    with urls.Secrets([query]).hiding():  # a mistake is shown in the text around it
        return _run_query(query, tables, params, dialect, storage_options)


def _run_query(
    query: str, tables: Mapping[str, Any], params: Parameters, dialect: str | None, storage_options: object
) -> pd.DataFrame:
    if not isinstance(query, str):
        raise TypeError(f"a query is a string, not a {type(query).__name__}")
    if "\0" in query:
        raise SQLError("the SQL has a zero byte", query.index("\0"))
    text = query
    if dialect is not None:
        from nock._sql.dialects import translated

        text = translated(query, dialect)
    _errors.current.cannot_wait = False
    try:
        kind, plan, names, analyze, path, settings = _native.prepare_sql(
            text,
            tuple(tables),
            lambda name: table_of(tables[name], text, storage_options),
            lambda path, settings: from_files(path, settings, storage_options),
            dict(BY_NAME),
            _parameters(params),
        )
    except Decline as decline:
        raise SQLError(f"a table cannot be read, because {decline.reason}") from None
    except EngineError as error:
        raise _exception(error, text if dialect is None else None) from None
    totals.native_calls += 1
    if kind == "explain":
        return pd.DataFrame({"plan": _run.explain(plan, analyze).splitlines()})
    if kind == "copy":
        return pd.DataFrame({"count": [_copy(plan, path, settings, storage_options)]})
    result = _deferred.new_frame(
        Frame.numbered(Rows(plan), [_column(plan, expr) for expr in plan.columns], Labels(names))
    )
    if options.eager or _errors.current.cannot_wait:
        _deferred.force(result)
    return result


def _exception(error: EngineError, written: str | None) -> BaseException:
    """`written` is None if the engine was given a translation, whose positions mean nothing to the user."""
    status, message, offset, errno = error.args
    if status not in _MISTAKES:
        return _errors.to_exception(EngineError(status, message, 0, errno))
    if offset < 0:
        return SQLError(message)
    if written is None:
        return SQLError(f"{message}\n(the query is shown as it was translated from its dialect)")
    return SQLError(message, len(written.encode()[:offset].decode(errors="ignore")))


def _column(plan: Plan, expr: Expr) -> Column:
    """The dtype follows from the query alone, and loses no value."""
    if expr.type.kind == "V":
        return Column(expr, dtypes.dtype_for(Family.ARROW, expr.type))
    is_masked = expr.type.kind in "biu" and plan.may_be_null(expr)
    return Column(expr, dtypes.dtype_for(Family.MASKED if is_masked else Family.NUMPY, expr.type))


def _copy(plan: Plan, path: str | None, settings: Sequence[tuple[str, str]], storage_options: object) -> int:
    if path is None:
        raise SQLError("COPY needs a path here, not STDOUT")
    if urls.is_remote(path):
        from nock._remote import opening, uploading

        with uploading.staged_file(path, storage_options, opening.Manner.NOCK) as draft:
            return _copy(plan, draft, settings, None)
    path = os.path.expanduser(path)
    try:
        if _ranks.are_joined() and "://" not in path:
            from nock._joint import files

            return files.write(path, False, True, functools.partial(_run.save, plan, path, settings))
        _hazards.before_change(path, keeps_contents=True)
        return _run.save(plan, path, settings)
    except RuntimeError as error:  # a setting that the format does not take
        raise SQLError(str(error)) from None


def _parameters(params: Parameters) -> tuple[tuple[str | None, Expr], ...]:
    if isinstance(params, Mapping):
        return tuple((name, _literal(value)) for name, value in params.items())
    if params is not None and not isinstance(params, list | tuple):
        raise TypeError(f"params must be a list or a dict, not a {type(params).__name__}")
    return tuple((None, _literal(value)) for value in params or ())


def _literal(value: Any) -> Expr:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return literal(dtypes.BOOL, None)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif type(value) is int and not -(2**63) <= value < 2**63:
        value = Decimal(value)
    elif isinstance(value, pd.Timedelta):
        value = value.to_timedelta64()
    try:
        exact = pa.timestamp(value.unit, value.tz) if isinstance(value, pd.Timestamp) else None
        array = pa.array([value], exact)
        engine = dtypes.from_arrow_type(array.type)
    except pa.ArrowException:
        engine = None
    if engine is None or engine.kind == "V":
        raise TypeError(f"SQL has no type for the parameter {value!r}")
    return literal(engine, as_stored(array, engine)[0])
