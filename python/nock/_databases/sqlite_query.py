"""A query that pandas would send to SQLite through Python's sqlite3, sent through ADBC.

ADBC's SQLite is another version, which may add or round in another way. So only queries that merely pick
rows and columns are taken over. Those have no effects, and their first rows come at once.
"""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from nock import _run
from nock._databases import drivers, statements
from nock._databases.alchemy import Session
from nock._databases.results import Short
from nock._decline import Decline
from nock._model import Rows
from nock._native import Array
from nock._options import options

_COMPUTING = frozenset(
    {"collate", "distinct", "except", "group", "intersect", "match", "order", "regexp", "union", "cast", "|"}
)
_BEFORE_BRACKETS = frozenset(
    {"and", "as", "exists", "from", "in", "join", "not", "on", "or", "select", "using", "where"}
)
GLANCE_ROWS = 1000
_PER_WORD = 15  # columns, each with a bit for an integer, a real, a text and a blob
_INTEGER, _REAL, _TEXT = 1, 2, 4
_KINDS: dict[int, tuple[object, pa.DataType | None]] = {
    0: (None, None),
    _INTEGER: (1, pa.int64()),
    _REAL: (1.5, pa.float64()),
    _INTEGER | _REAL: (1.5, pa.float64()),
    _TEXT: ("a", pa.string()),
}
_BOUND = {type(None): pa.string(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_ALL_ROWS = 2**30


def least_rows() -> int:
    return max(1, min(GLANCE_ROWS, options.min_rows))


def fetch(session: Session, sql: str, params: Any) -> tuple[list[str], pa.Table, list[object]]:
    """The columns' names, the rows, and for each column a value such as sqlite3 would give."""
    query = statements.Query(sql, "sqlite")
    if not _COMPUTING.isdisjoint(query.words) or not query.called() <= _BEFORE_BRACKETS:
        raise Decline("the query computes, which ADBC's version of SQLite may do in another way")
    if query.words[0] != "select" or (params and not isinstance(params, tuple)):
        raise Decline("the statement is not a SELECT with parameters by position")
    if any(type(value) not in _BOUND for value in params or ()):
        raise Decline("a parameter is not a number, a string or None")
    for (view,) in session.execute("SELECT name FROM sqlite_master WHERE type = 'view'").all():
        if any(word.strip("[]`'").lower() == view.lower() for word in query.words):
            raise Decline("the query reads a view, which ADBC's version of SQLite may compute in another way")

    with session.execute(sql, params) as result:
        names = list(result.keys())
        first_rows = result.fetchmany(GLANCE_ROWS)
    if len(first_rows) < least_rows():
        raise Short(names, first_rows)
    session.require_pristine()
    if any(type(value) not in _BOUND for row in first_rows for value in row):
        raise Decline("a column holds blobs, or is converted by sqlite3")

    values = [pa.scalar(value, _BOUND[type(value)]) for value in params or ()]
    with (
        session.stand_in(f"Execution failed on sql '{sql}'", writes=False) as connection,
        # The driver settles the types on its first batch, and widens them within that.
        connection.cursor(adbc_stmt_kwargs={"adbc.sqlite.query.batch_rows": str(_ALL_ROWS)}) as cursor,
    ):
        drivers.start(cursor, _with_kinds(query.text(), len(names)), values)
        table = drivers.waited_for(cursor, cursor.fetch_arrow_table)
    examples = []
    for place, (name, kinds) in enumerate(zip(names, _kinds_in(table, len(names)), strict=False)):
        if kinds not in _KINDS or _KINDS[kinds][1] not in (None, table.field(place).type):
            raise Decline(f"the column {name!r} mixes numbers and text, or holds blobs")
        examples.append(_KINDS[kinds][0])
    try:
        table.validate(full=True)
    except pa.ArrowInvalid:
        raise Decline("a text is not UTF-8") from None
    return names, table.select(range(len(names))), examples


def _with_kinds(text: str, count: int) -> str:
    """Adds columns that say what each value was, before the driver makes them all alike."""
    bits = [
        f"(CASE typeof(c{place}) WHEN 'integer' THEN 1 WHEN 'real' THEN 2 WHEN 'text' THEN 4 "
        f"WHEN 'null' THEN 0 ELSE 8 END << {4 * (place % _PER_WORD)})"
        for place in range(count)
    ]
    words = [" + ".join(bits[start : start + _PER_WORD]) for start in range(0, count, _PER_WORD)]
    aliases = ", ".join(f"c{place}" for place in range(count))
    return f"WITH nock_rows({aliases}) AS ({text}\n) SELECT *, {', '.join(words)} FROM nock_rows"


def _kinds_in(table: pa.Table, count: int) -> list[int]:
    kinds = []
    for column in table.columns[count:]:
        array = Array.from_arrow(column, None)
        assert array is not None
        plan = Rows.in_memory([array], len(column)).plan
        seen = 0
        for word in pa.array(_run.run(plan.distinct(plan.columns, "first")).arrays[0]).to_pylist():
            seen |= word
        kinds += [seen >> 4 * place & 15 for place in range(_PER_WORD)]
    return kinds
