"""Other systems' SQL, translated by sqlglot into what the engine binds.

That is closest to DuckDB's SQL, so sqlglot's writer for DuckDB is adjusted where the two differ.
"""

from __future__ import annotations

from typing import Any, ClassVar

from nock._sql import SQLError

try:
    import sqlglot
    from sqlglot import exp
    from sqlglot.dialects.duckdb import DuckDB
except ImportError as error:
    raise ImportError("nock.sql needs sqlglot for a dialect: pip install 'nock[dialects]'") from error

_ESCAPE_WITH_BACKSLASH = ("BigQuery", "ClickHouse", "Hive", "MySQL", "Postgres")


def _division(self: Any, node: exp.Div) -> str:
    """In some systems the quotient of integers is an integer, and in some a zero divisor gives a null."""
    divisor = self.func("nullif", node.right, "0") if node.args.get("safe") else self.sql(node.right)
    if node.args.get("typed"):
        return str(self.func("divide", node.left, divisor))
    return f"{self.sql(node.left)} / {divisor}"


def _interval(self: Any, node: exp.Interval) -> str:
    unit = node.args.get("unit")
    if unit is None or node.this.is_string:
        return str(DuckDB.Generator.interval_sql(self, node))
    return f"(({self.sql(node.this)}) * INTERVAL '1 {unit.name}')"


def _parsed_date(self: Any, node: exp.StrToDate) -> str:
    function = "try_strptime" if node.args.get("safe") else "strptime"
    return f"CAST({self.func(function, node.this, self.format_time(node))} AS DATE)"


class _Generator(DuckDB.Generator):
    TRANSFORMS: ClassVar[dict[Any, Any]] = {
        **DuckDB.Generator.TRANSFORMS,
        exp.Div: _division,
        exp.Interval: _interval,
        exp.StrToDate: _parsed_date,
    }


def _spelled_out(node: Any, source: Any) -> Any:
    """Says what the source takes for granted: its escape in LIKE, and that TO_CHAR is of a time."""
    if isinstance(node, exp.Like | exp.ILike) and not isinstance(node.parent, exp.Escape):
        escapes = any(kind.__name__ in _ESCAPE_WITH_BACKSLASH for kind in type(source).__mro__)
        return exp.Escape(this=node.copy(), expression=exp.Literal.string("\\")) if escapes else node
    if isinstance(node, exp.ToChar) and (pattern := node.args.get("format")) and pattern.is_string:
        directives = source.format_time(pattern)
        return exp.TimeToStr(this=node.this, format=directives) if "%" in directives.name else node
    return node


def translated(query: str, dialect: str) -> str:
    try:
        source = sqlglot.Dialect.get_or_raise(dialect)
    except ValueError as error:
        raise ValueError(f"sqlglot has no such dialect: {error}") from None
    try:
        generator = _Generator(dialect="duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)
        statements = [one.transform(_spelled_out, source) for one in source.parse(query) if one]
        return ";\n".join(map(generator.generate, statements))
    except sqlglot.ParseError as error:
        first = error.errors[0] if error.errors else None
        if first is None:
            raise SQLError(str(error)) from None
        raise SQLError(
            f"{first['description']} (line {first['line']}, near {first['highlight']!r})"
        ) from None
    except sqlglot.errors.SqlglotError as error:
        raise SQLError(str(error)) from None
    except RecursionError:
        raise SQLError("the query is nested too deeply to be translated from its dialect") from None
