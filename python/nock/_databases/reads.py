"""`read_sql` and its kin: the statement that pandas would send, and the frame that it would make."""

from __future__ import annotations

import dataclasses
import functools
import importlib
from collections.abc import Mapping
from typing import Any

import pandas as pd

from nock import _pandas_private as private
from nock._databases import drivers, postgres_query, results, sqlite_query
from nock._databases.alchemy import Session
from nock._databases.results import Shaping
from nock._databases.table import counting
from nock._decline import Decline
from nock._deferred import left_to_pandas
from nock._native import PlanError
from nock._options import options

_PASSED_THROUGH = ("Integer", "Float", "Numeric", "String", "Boolean", "Date", "DateTime")


def is_table(database: Any, name: object) -> bool:
    """`database` is pandas' wrapper of a connection."""
    try:
        return bool(database.has_table(name))
    except Exception:  # as in pandas, for which the name is then a query
        return False


def over_adbc(con: drivers.Connection, sql: str, shaping: Shaping) -> pd.DataFrame:
    """The statement runs once, on the user's connection, whoever then makes the frame."""
    with private.sql_helper("ADBCDatabase")(con).execute(sql) as cursor:
        table = cursor.fetch_arrow_table()
    try:
        if table.num_rows < max(1, options.min_rows):
            raise Decline("the result is short")
        frame = results.as_pyarrow_would(table, shaping.backend)
    except (Decline, PlanError) as decline:
        raise Decline(
            str(decline), lambda: shaping.in_pandas(private.arrow_table_to_pandas(table, shaping.backend))
        ) from None
    return shaping.applied(frame)


def table_over_adbc(con: drivers.Connection, name: str, columns: Any, shaping: Shaping) -> pd.DataFrame:
    listed = "*"
    if columns:
        listed = ", ".join(map(drivers.quoted, _names(shaping.index_col or []) + _names(columns)))
    return over_adbc(con, f"SELECT {listed} FROM {drivers.quoted(name)}", shaping)


def _names(given: Any) -> list[str]:
    names = [given] if isinstance(given, str) else given
    if type(names) is not list or not all(type(name) is str and name for name in names):
        raise Decline("`columns` or `index_col` is not a list of names")
    return names


def query_over_alchemy(session: Session, sql: Any, params: Any, shaping: Shaping) -> pd.DataFrame:
    if not isinstance(sql, str):
        sql, params = _compiled(session, sql, params)
    if not isinstance(params, tuple | dict | None):
        raise Decline("`params` is not a tuple or a dict")
    wrap = private.sql_helper("_wrap_result")
    try:
        if session.vendor == "postgresql":
            names, table, values = postgres_query.fetch(session, sql, params, shaping)
        else:
            names, table, values = sqlite_query.fetch(session, sql, params)
    except results.Short as short:
        short.instead = functools.partial(
            wrap, short.rows, short.names, dtype=shaping.dtype, **shaping.arguments()
        )
        raise
    with left_to_pandas():
        sample = wrap(
            results.sample_rows(table, values),
            names,
            coerce_float=shaping.coerce_float,
            dtype_backend=shaping.backend,
        )
    return shaping.applied(results.like_sample(table, sample))


def _compiled(session: Session, sql: Any, params: Any) -> tuple[str, Any]:
    alchemy = importlib.import_module("sqlalchemy")
    if type(sql) is not alchemy.TextClause or sql.get_execution_options():
        raise Decline("the statement is an expression of SQLAlchemy's other than text()")
    compiled = sql.compile(dialect=session.dialect)
    is_plain = all(
        isinstance(bind.type, alchemy.types.NullType) and not (bind.expanding or bind.literal_execute)
        for bind in compiled.binds.values()
    )
    if not is_plain or not isinstance(params, Mapping | None):
        raise Decline("the statement's parameters have types")
    try:
        values = compiled.construct_params(params)
    except alchemy.exc.SQLAlchemyError:
        raise Decline("a parameter has no value") from None
    return str(compiled), tuple(map(values.get, compiled.positiontup)) if compiled.positional else values


def table_over_alchemy(
    session: Session, name: str, schema: str | None, columns: Any, shaping: Shaping
) -> pd.DataFrame:
    alchemy = importlib.import_module("sqlalchemy")
    database = private.sql_helper("SQLDatabase")(session.connection, schema)
    _require_long(session, schema, name)
    if not database.has_table(name):
        raise Decline("there is no such table")
    index = None if shaping.index_col is None else _names(shaping.index_col)
    described = private.sql_helper("SQLTable")(name, database, index=index)
    known = described.table.c
    names = known.keys() if columns is None or len(columns) == 0 else (index or []) + _names(columns)
    if len(set(names)) < len(names) or not all(label in known for label in names):
        raise Decline("a column is missing, or is named twice")
    for label in names:
        _require_passed_through(alchemy, session, known[label].type)
    sql = str(alchemy.select(*(known[label] for label in names)).compile(dialect=session.dialect))
    if session.vendor == "postgresql":
        names, table, values = postgres_query.fetch(session, sql, None, shaping, numbers_are_floats=True)
    else:
        names, table, values = sqlite_query.fetch(session, sql, None)

    with left_to_pandas():
        convert = private.sql_helper("_convert_arrays_to_dataframe")
        sample = convert(results.sample_rows(table, values), names, shaping.coerce_float, shaping.backend)
        settled = [label for label in names if label not in shaping.date_labels()]
        try:
            harmonized = private.harmonized(described, sample[settled], shaping.backend)
        except ValueError:
            raise Decline("a column's values are not of its declared type") from None
        for label, column in harmonized.items():
            sample[label] = column
    return dataclasses.replace(shaping, index_col=index).applied(results.like_sample(table, sample))


def _require_long(session: Session, schema: str | None, name: str) -> None:
    """Describing a table takes many times as long as this, and pandas would do it again."""
    if not name or schema == "" or "\0" in f"{schema}{name}":
        raise Decline("the table's name is not one")
    source = drivers.quoted(schema, name)
    if session.vendor == "postgresql":
        postgres_query.require_long(session.execute_plain(f"EXPLAIN (FORMAT JSON) TABLE {source}").scalar())
    elif session.execute(counting(source, sqlite_query.GLANCE_ROWS)).scalar() < sqlite_query.least_rows():
        raise Decline("the result is short")


def _require_passed_through(alchemy: Any, session: Session, declared: Any) -> None:
    """SQLAlchemy converts the values of some types, such as SQLite's dates, in Python."""
    if session.vendor == "postgresql":
        is_plain = isinstance(declared, tuple(getattr(alchemy, name) for name in _PASSED_THROUGH))
    else:
        is_plain = isinstance(declared, alchemy.Integer | alchemy.Float | alchemy.String)
    if not is_plain:
        raise Decline(f"SQLAlchemy converts the values of a column of {type(declared).__name__}")
