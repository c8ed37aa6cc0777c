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

_ESCAPE_WITH_BACKSLASH = {"BigQuery", "ClickHouse", "Hive", "MySQL", "Postgres"}
_CASTS_CUT_FRACTIONS = {"ClickHouse", "Hive", "SQLite", "TSQL"}
# The precision and scale of a DECIMAL that has none. Elsewhere it holds any number, as near as can be.
_PLAIN_DECIMALS = {
    "BigQuery": (38, 9),
    "DuckDB": (18, 3),
    "Hive": (10, 0),
    "MySQL": (10, 0),
    "Presto": (38, 0),
    "Redshift": (18, 0),
    "TSQL": (18, 0),
}
_ANY_DECIMAL = (38, 12)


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


def _function(name: str, *arguments: Any) -> Any:
    return exp.Anonymous(this=name, expressions=[one.copy() for one in arguments if one is not None])


def _spelled_out(node: Any, source: Any) -> Any:
    """Says what the source takes for granted."""
    family = [kind.__name__ for kind in type(source).__mro__]
    if isinstance(node, exp.Like | exp.ILike) and not isinstance(node.parent, exp.Escape):
        if _ESCAPE_WITH_BACKSLASH.intersection(family):
            return exp.Escape(this=node.copy(), expression=exp.Literal.string("\\"))
    elif isinstance(node, exp.ToChar) and (pattern := node.args.get("format")) and pattern.is_string:
        if "%" in (directives := source.format_time(pattern)).name:
            return exp.TimeToStr(this=node.this, format=directives)
    elif isinstance(node, exp.DataType) and node.is_type("decimal", "bigdecimal") and not node.expressions:
        digits = next((_PLAIN_DECIMALS[name] for name in family if name in _PLAIN_DECIMALS), _ANY_DECIMAL)
        return exp.DataType.build(f"DECIMAL{digits}")
    elif isinstance(node, exp.Cast) and node.to.is_type("tinyint", "smallint", "int", "bigint"):
        if _CASTS_CUT_FRACTIONS.intersection(family):
            node.set("this", _function("whole_part", node.this))
    elif isinstance(node, exp.Extract) and node.name.lower() == "second" and family[0] == "Postgres":
        microseconds = _function("microsecond", node.expression)
        return exp.paren(exp.Mul(this=microseconds, expression=exp.Literal.number("0.000001")))
    elif isinstance(node, exp.RegexpExtract) and node.args.get("null_if_no_match"):
        operands = node.this, node.expression
        if not any(node.args.get(name) for name in ("position", "occurrence", "parameters")):
            found = _function("regexp_extract", *operands, node.args.get("group"))
            return exp.case().when(_function("regexp_matches", *operands), found)
    return node


def _adjusted(statement: Any, source: Any) -> Any:
    """From the leaves up, since sqlglot's `transform` does not look inside what it has replaced."""
    for node in reversed(list(statement.walk())):
        if (spelled := _spelled_out(node, source)) is not node:
            node.replace(spelled)
    return statement


def translated(query: str, dialect: str) -> str:
    try:
        source = sqlglot.Dialect.get_or_raise(dialect)
    except ValueError as error:
        raise ValueError(f"sqlglot has no such dialect: {error}") from None
    try:
        generator = _Generator(dialect="duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)
        statements = [_adjusted(one, source) for one in source.parse(query) if one]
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
