"""The public names of SQL. This loads with `nock`, so all else waits for the first query."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from nock import _elsewhere, _install

if TYPE_CHECKING:
    import pandas as pd

Parameters = Sequence[Any] | Mapping[str, Any] | None


class SQLError(ValueError):
    """A mistake in a query, or SQL that nock does not support. The message shows where.

    Attributes:
        position: the index in the query of the character that it concerns, or None.
    """

    __module__ = "nock"

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position


class SQLContext:
    """Named tables for several queries. See `docs/sql.md`."""

    __module__ = "nock"

    def __init__(
        self,
        tables: Mapping[str, Any] | None = None,
        *,
        dialect: str | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        self._dialect = dialect
        self._storage_options = storage_options
        self._tables: dict[str, Any] = {}
        for name, table in (tables or {}).items():
            self.register(name, table)

    @property
    def tables(self) -> list[str]:
        """Their names."""
        return list(self._tables)

    def register(self, name: str, table: Any) -> None:
        """Adds or replaces a table: a DataFrame or a Series, Arrow data, a dataset, or a path or glob."""
        _install.turn_on("nock.sql")
        from nock._sql.tables import checked

        self._tables[name] = checked(name, table)

    def unregister(self, name: str) -> None:
        del self._tables[name]

    def sql(
        self, query: str, /, *, params: Parameters = None, dialect: str | None = None, **tables: Any
    ) -> pd.DataFrame:
        """As `nock.sql`, over the registered tables and these."""
        _install.turn_on("nock.sql")
        from nock._sql.statements import run
        from nock._sql.tables import checked

        known = self._tables | {name: checked(name, table) for name, table in tables.items()}
        call = functools.partial(run, query, known, params, dialect or self._dialect, self._storage_options)
        result: pd.DataFrame = call() if _elsewhere.carrier is None else _elsewhere.carrier.decide(call)
        return result

    def __repr__(self) -> str:
        return f"nock.SQLContext with the tables {self.tables}"


def sql(
    query: str,
    /,
    *,
    params: Parameters = None,
    dialect: str | None = None,
    storage_options: Any = None,
    **tables: Any,
) -> pd.DataFrame:
    """The result of a query, as a deferred DataFrame. See `docs/sql.md`.

        nock.sql("SELECT shop, sum(units) FROM sales WHERE day >= ? GROUP BY shop", params=[day], sales=frame)

    A table is a DataFrame or a Series, Arrow data, a dataset, or a path or glob. `params` is a list for `?`
    and `$1`, or a dict for `$name`. With `dialect`, such as "snowflake", sqlglot translates it first.
    A dict of `storage_options` is for the URLs that it reads and writes.
    A mistake raises `SQLError` here, before any row is read. It turns nock on, as `install` does.
    """
    if not isinstance(storage_options, Mapping | None):  # a table of that name
        tables["storage_options"], storage_options = storage_options, None
    return SQLContext(storage_options=storage_options).sql(query, params=params, dialect=dialect, **tables)
