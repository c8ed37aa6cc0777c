"""A query that pandas would send to PostgreSQL through psycopg, fetched as Arrow batches.

The server plans it first, without running it. It is taken over only if the plan changes nothing and calls
nothing that could, so pandas may still run it if a value turns out to need that.
"""

from __future__ import annotations

import datetime
import decimal
import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from nock._databases import drivers, libpq, statements
from nock._databases.alchemy import Session
from nock._databases.results import Shaping, Short
from nock._decline import Decline
from nock._options import options

# By OID: an example, and the class that psycopg makes of it unless it was told otherwise.
TYPES: dict[int, tuple[str, type]] = {
    16: ("true", bool),
    19: ("'a'::name", str),
    20: ("1::int8", int),
    21: ("1::int2", int),
    23: ("1::int4", int),
    25: ("'a'::text", str),
    700: ("1.5::float4", float),
    701: ("1.5::float8", float),
    1042: ("'a'::bpchar", str),
    1043: ("'a'::varchar", str),
    1082: ("'2001-02-03'::date", datetime.date),
    1114: ("'2001-02-03 04:05:06.7'::timestamp", datetime.datetime),
    1184: ("'2001-02-03 04:05:06.7Z'::timestamptz", datetime.datetime),
    1700: ("1.5::numeric", decimal.Decimal),
}
_REAL, _ZONED, _NUMERIC = 700, 1184, 1700
_UTC = ("UTC", "Etc/UTC", "GMT", "Etc/GMT")
_PLACEHOLDER = re.compile(r"%(?:\(([^)]+)\))?(.?)", re.DOTALL)
_PARAMETER_TYPES: dict[type, str] = {
    type(None): "unknown",
    str: "unknown",
    bool: "bool",
    float: "float8",
    decimal.Decimal: "numeric",
    datetime.date: "date",
}
_OIDS = {
    "unknown": 0,
    "bool": 16,
    "int8": 20,
    "int2": 21,
    "int4": 23,
    "float8": 701,
    "date": 1082,
    "timestamp": 1114,
    "timestamptz": _ZONED,
    "numeric": _NUMERIC,
}
# Those that may have effects, or may look at the session.
_UNSAFE_FUNCTIONS = r"""
    SELECT min(proname::text) FROM pg_catalog.pg_proc WHERE proname = ANY(%s::name[]) AND provolatile <> 'i'
    AND (provolatile = 'v' OR pronamespace <> 'pg_catalog'::regnamespace
         OR proname ~ '^(pg_|inet_|txid_|current_(setting|query)$)')
"""
_INFERRED_TYPES = """
    SELECT format('%s.%I', typnamespace::regnamespace, typname)
    FROM pg_catalog.pg_prepared_statements, unnest(parameter_types) WITH ORDINALITY AS each(type, place)
    JOIN pg_catalog.pg_type ON pg_type.oid = each.type WHERE name = 'nock' ORDER BY place
"""


def fetch(
    session: Session, sql: str, params: Any, shaping: Shaping, numbers_are_floats: bool = False
) -> tuple[list[str], pa.Table, list[object]]:
    """The columns' names, the rows, and for each column a value such as psycopg would give."""
    if session.raw.info.parameter_status("standard_conforming_strings") != "on":
        raise Decline("the server's standard_conforming_strings is off")
    text, values = _as_sent(session, sql, params)
    query = statements.Query(text, "postgresql")
    if query.parameters() != set(range(len(values))):
        raise Decline("a parameter is inside quotes")
    asked = _Asked(session, query, values)
    _require_long_and_harmless(asked)
    direct = libpq.connection_of(session.raw, session.dialect.driver)
    session.require_pristine(but_for_settings=direct is not None)

    described = asked.within("SELECT * FROM (", "\n) AS q LIMIT 0").cursor.description
    names, oids = [column.name for column in described], [column.type_code for column in described]
    examples = _examples(session, names, oids, shaping)
    if numbers_are_floats:
        examples = [1.5 if oid == _NUMERIC else value for oid, value in zip(oids, examples, strict=True)]
    what = f"Execution failed on sql '{sql}'"
    if direct is None:
        table = _through_adbc(session, what, query, values, oids)
    else:
        table = _directly(session, direct, what, _readable(query.text(), oids), values)
    if not table.num_rows:
        raise Short(names, [])
    for place in (place for place, oid in enumerate(oids) if oid == _NUMERIC):
        digits = pa.opaque(table.field(place).type, "numeric", "PostgreSQL")
        table = table.set_column(place, "", digits.wrap_array(table.column(place)))
    return names, table, examples


def _readable(text: str, oids: list[int]) -> str:
    """psycopg reads the shortest digits of a float4 as a float8, and all those of a numeric."""
    casts = [{_REAL: "::text::float8", _NUMERIC: "::text"}.get(oid, "") for oid in oids]
    if not any(casts):
        return text
    listed = ", ".join(f"c{place}{cast}" for place, cast in enumerate(casts))
    aliases = ", ".join(f"c{place}" for place in range(len(oids)))
    return f"SELECT {listed} FROM ({text}\n) AS q({aliases})"


def _directly(
    session: Session, direct: libpq.Connection, what: str, text: str, values: list[Any]
) -> pa.Table:
    typed = [(_OIDS[_declared_type(value)], _spelled(value)) for value in values]
    session.connection.rollback()
    try:
        with drivers.explained(what):
            direct.fetch("BEGIN READ ONLY")
            table = direct.fetch(text, typed)
            direct.fetch("ROLLBACK")
    except BaseException:
        if not direct.recover():
            session.connection.invalidate()
        raise
    return table


def _through_adbc(
    session: Session, what: str, query: statements.Query, values: list[Any], oids: list[int]
) -> pa.Table:
    with session.stand_in(what, writes=False) as connection:
        text = _readable(_with_typed_parameters(connection, query, values), oids)
        return drivers.fetch(connection, text, [pa.scalar(_spelled(value), pa.string()) for value in values])


def _spelled(value: object) -> str | None:
    return None if value is None else str(value)


class _Asked:
    """The query, to put questions about on pandas' connection."""

    def __init__(self, session: Session, query: statements.Query, values: list[object]) -> None:
        self.session = session
        self.query = query
        self._params = {f"p{place}": value for place, value in enumerate(values)}
        self._text = query.text(lambda place: f"\0(p{place})s").replace("%", "%%").replace("\0", "%")

    def within(self, before: str, after: str = "") -> Any:
        return self.session.execute(before + self._text + after, self._params)


def _as_sent(session: Session, sql: str, params: Any) -> tuple[str, list[object]]:
    """The text that the server would get, and the values of its `$1`, `$2` and so on."""
    if "\0" in sql:
        raise Decline("the statement holds a NUL")
    if session.dialect.driver == "psycopg2":  # which quotes the values into the text
        try:
            with session.raw.cursor() as cursor:
                return cursor.mogrify(sql, params or {}).decode(), []
        except (session.raw.Error, TypeError, ValueError, LookupError):
            raise Decline("the parameters do not fit the statement") from None
    keys: list[Any] = []

    def numbered(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        key = len(keys) if found[1] is None else found[1]
        if found[2] != "s" or isinstance(key, str) != isinstance(params, dict):
            raise Decline("the parameters do not fit the statement")
        keys.extend([] if key in keys else [key])
        return f"${keys.index(key) + 1}"

    text = _PLACEHOLDER.sub(numbered, sql)
    if not (set(keys) <= params.keys() if isinstance(params, dict) else len(keys) == len(params or ())):
        raise Decline("the parameters do not fit the statement")
    values = [params[key] for key in keys]
    for value in values:
        _declared_type(value)
    return text, values


def _declared_type(value: Any) -> str:
    """As psycopg 3 declares a parameter."""
    if type(value) is int:
        sizes = [size for size in (2, 4, 8) if -(256**size) // 2 <= value < 256**size // 2]
        return f"int{sizes[0]}" if sizes else "numeric"
    if type(value) is datetime.datetime:
        return "timestamp" if value.tzinfo is None else "timestamptz"
    if type(value) not in _PARAMETER_TYPES:
        raise Decline(f"a parameter is a {type(value).__name__}")
    return _PARAMETER_TYPES[type(value)]


def _with_typed_parameters(connection: drivers.Connection, query: statements.Query, values: list[Any]) -> str:
    """They are bound as text, and converted to the types that the server would give psycopg's."""
    if not values:
        return query.text()
    drivers.run(connection, f"PREPARE nock({', '.join(map(_declared_type, values))}) AS {query.text()}")
    types = drivers.rows_of(connection, _INFERRED_TYPES)
    return query.text(lambda place: f"(${place + 1}::text::{types[place][0]})")


def require_long(explained: Any) -> object:
    """The plan in what EXPLAIN gave as JSON."""
    plan = (json.loads(explained) if isinstance(explained, str) else explained)[0]["Plan"]
    if plan["Plan Rows"] < options.min_rows:
        raise Decline("the server expects a short result")
    return plan


def _require_long_and_harmless(asked: _Asked) -> None:
    plan = require_long(asked.within("EXPLAIN (VERBOSE, FORMAT JSON) ").scalar())
    texts = set(_texts_in(plan))
    if not texts.isdisjoint(("ModifyTable", "LockRows")):
        raise Decline("the statement changes or locks rows")
    called = asked.query.called().union(*map(statements.called_in, texts))
    unsafe = called and asked.session.execute(_UNSAFE_FUNCTIONS, (sorted(called),)).scalar()
    if unsafe:
        raise Decline(f"the function {unsafe} may have effects, or depend on the session")


def _texts_in(plan: object) -> Iterator[str]:
    pending = [plan]
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            yield part
        elif isinstance(part, dict | list):
            pending += part.values() if isinstance(part, dict) else part


def _examples(session: Session, names: list[str], oids: list[int], shaping: Shaping) -> list[object]:
    for name, oid in zip(names, oids, strict=True):
        if oid not in TYPES or (oid == _NUMERIC and not shaping.coerce_float):
            raise Decline(f"psycopg makes Python objects of the column {name!r}")
    # psycopg2 gives each value its own offset, and pandas makes objects of a mix.
    keeps_zone = session.dialect.driver == "psycopg2" or shaping.backend == "pyarrow"
    if _ZONED in oids and keeps_zone and session.raw.info.parameter_status("TimeZone") not in _UTC:
        raise Decline("the session's time zone is not UTC")
    if not oids:
        raise Decline("the result has no columns")
    values = list(session.execute("SELECT " + ", ".join(TYPES[oid][0] for oid in oids)).one())
    if any(type(value) is not TYPES[oid][1] for value, oid in zip(values, oids, strict=True)):
        raise Decline("psycopg has been given other classes for its values")
    return values
