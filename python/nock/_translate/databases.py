"""`read_sql`, `read_sql_query`, `read_sql_table` and `to_sql`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import pandas as pd
from pandas.api.extensions import no_default

from nock import _pandas_private as private
from nock._databases import alchemy, drivers, reads, tables, writes
from nock._databases.results import Shaping
from nock._decline import Decline, Skip
from nock._deferred import frame_of, is_deferred, new_frame, require_usual_options
from nock._model import Labels
from nock._options import options
from nock._registry import translates


def _shaping(
    con: Any, index_col: Any, coerce_float: Any, parse_dates: Any, chunksize: Any, dtype: Any, backend: Any
) -> Shaping:
    require_usual_options()
    if chunksize is not None:
        raise Decline("pandas gives each chunk dtypes of its own")
    if backend not in (no_default, "numpy_nullable", "pyarrow") or type(coerce_float) is not bool:
        raise Decline("the dtype_backend or coerce_float is not supported")
    if not isinstance(parse_dates, bool | list | tuple | dict | str | None):
        raise Decline("`parse_dates` is not a list or a dict")
    if drivers.is_connection(con) and not coerce_float:
        raise Decline("pandas takes no coerce_float for ADBC")
    return Shaping(index_col, coerce_float, parse_dates, dtype, "numpy" if backend is no_default else backend)


def _again(function: Callable[..., Any], first: Any, **arguments: Any) -> Callable[[Any], Any]:
    return lambda con: function(first, con, **arguments)


@translates("pandas.read_sql_query")
def read_sql_query(
    sql: Any,
    con: Any,
    index_col: Any = None,
    coerce_float: Any = True,
    params: Any = None,
    parse_dates: Any = None,
    chunksize: Any = None,
    dtype: Any = None,
    dtype_backend: Any = no_default,
) -> pd.DataFrame:
    shaping = _shaping(con, index_col, coerce_float, parse_dates, chunksize, dtype, dtype_backend)
    if drivers.is_connection(con):
        return _query_over_adbc(con, sql, params, shaping)
    return alchemy.through(
        con,
        lambda session: reads.query_over_alchemy(session, sql, params, shaping),
        _again(pd.read_sql_query, sql, params=params, dtype=dtype, **shaping.arguments()),
    )


def _query_over_adbc(con: Any, sql: Any, params: Any, shaping: Shaping) -> pd.DataFrame:
    if params is not None or not isinstance(sql, str):
        raise Decline("pandas takes only text, without parameters, for ADBC")
    return reads.over_adbc(con, sql, shaping)


@translates("pandas.read_sql_table")
def read_sql_table(
    table_name: Any,
    con: Any,
    schema: Any = None,
    index_col: Any = None,
    coerce_float: Any = True,
    parse_dates: Any = None,
    columns: Any = None,
    chunksize: Any = None,
    dtype_backend: Any = no_default,
) -> pd.DataFrame:
    shaping = _shaping(con, index_col, coerce_float, parse_dates, chunksize, None, dtype_backend)
    if type(table_name) is not str or not isinstance(schema, str | None):
        raise Decline("the table's name is not a string")
    if drivers.is_connection(con):
        if schema is not None or not private.sql_helper("ADBCDatabase")(con).has_table(table_name):
            raise Decline("there is no such table, or it is in a schema")
        return reads.table_over_adbc(con, table_name, columns, shaping)
    return alchemy.through(
        con,
        lambda session: reads.table_over_alchemy(session, table_name, schema, columns, shaping),
        _again(pd.read_sql_table, table_name, schema=schema, columns=columns, **shaping.arguments()),
    )


@translates("pandas.read_sql")
def read_sql(
    sql: Any,
    con: Any,
    index_col: Any = None,
    coerce_float: Any = True,
    params: Any = None,
    parse_dates: Any = None,
    columns: Any = None,
    chunksize: Any = None,
    dtype_backend: Any = no_default,
    dtype: Any = None,
) -> pd.DataFrame:
    shaping = _shaping(con, index_col, coerce_float, parse_dates, chunksize, dtype, dtype_backend)
    of_table = dataclasses.replace(shaping, dtype=None)
    if drivers.is_connection(con):
        if reads.is_table(private.sql_helper("ADBCDatabase")(con), sql):
            return reads.table_over_adbc(con, sql, columns, of_table)
        return _query_over_adbc(con, sql, params, shaping)

    def read(session: alchemy.Session) -> pd.DataFrame:
        if reads.is_table(private.sql_helper("SQLDatabase")(session.connection), sql):
            return reads.table_over_alchemy(session, sql, None, columns, of_table)
        return reads.query_over_alchemy(session, sql, params, shaping)

    again = _again(pd.read_sql, sql, params=params, columns=columns, dtype=dtype, **shaping.arguments())
    return alchemy.through(con, read, again)


@translates("DataFrame.to_sql", "Series.to_sql")
def to_sql(
    obj: Any,
    name: Any,
    con: Any,
    *,
    schema: Any = None,
    if_exists: Any = "fail",
    index: Any = True,
    index_label: Any = None,
    chunksize: Any = None,
    dtype: Any = None,
    method: Any = None,
) -> int:
    is_large = is_deferred(obj) or len(obj.index) >= options.min_rows
    tables.before_writing(con, name, drops=if_exists == "replace")
    if not is_large:
        raise Skip
    if dtype is not None or method is not None or type(index) is not bool:
        raise Decline("`dtype`, `method` or `index` is not supported")
    if not (type(name) is str and name) or schema == "" or not isinstance(schema, str | None):
        raise Decline("the table's name is not a string")
    if if_exists not in ("fail", "replace", "append", "delete_rows"):
        raise Decline("`if_exists` is unknown")
    if chunksize is not None and (type(chunksize) is not int or chunksize < 1):
        raise Decline("the chunksize is not supported")
    frame = obj
    if isinstance(obj, pd.Series):
        own = frame_of(obj)
        frame = new_frame(own.with_columns(own.columns, Labels((0 if own.name is None else own.name,))))
    target = writes.Target(name, schema, if_exists)
    if drivers.is_connection(con):
        if index_label is not None or chunksize is not None:
            raise Decline("pandas takes no index_label or chunksize for ADBC")
        return writes.over_adbc(frame, con, target, index)
    if isinstance(con, str):  # objects are converted by trying again, which should not connect again
        own = frame_of(frame)
        for column in (*own.columns, *(own.index.levels if index else ())):
            column.require_values()
    return alchemy.through(
        con,
        lambda session: writes.over_alchemy(frame, session, target, index, index_label, chunksize),
        lambda engine: obj.to_sql(
            name,
            engine,
            schema=schema,
            if_exists=if_exists,
            index=index,
            index_label=index_label,
            chunksize=chunksize,
        ),
    )
