"""The margins of a pivot table. The engine aggregates them from the rows, and pandas sets them around it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nock import _pandas_private as private
from nock._compute import exprs
from nock._decline import Decline
from nock._deferred import force, new_frame, new_series
from nock._model import Column, Frame, Labels
from nock._translate import keys as key_columns
from nock._translate.delegation import translated
from nock._translate.group_agg import aggregate_frame
from nock._translate.group_by import groupby, select


@dataclass(frozen=True, slots=True)
class _Aggregated:
    """Stands for the rows before pandas, and has the answer to each question that it asks of them."""

    by_keys: dict[tuple[Hashable, ...], pd.DataFrame]
    totals: dict[Hashable, Any]
    keys: tuple[Hashable, ...] = ()

    def __getitem__(self, _labels: object) -> _Aggregated:
        return self

    def groupby(self, keys: list[Hashable], **_options: bool) -> _Aggregated:
        return _Aggregated(self.by_keys, self.totals, tuple(keys))

    def agg(self, _function: object) -> pd.DataFrame:
        return self.by_keys[self.keys]

    def items(self) -> Iterator[tuple[Hashable, Any]]:
        return iter(self.totals.items())


setattr(_Aggregated, private.SERIES_CLASS, pd.Series)


def with_margins(
    table: pd.DataFrame,
    frame: Frame,
    roles: tuple[list[Hashable], list[Hashable], list[Hashable]],
    aggfunc: Any,
    fill_value: Any,
    dropna: bool,
    name: Any,
) -> pd.DataFrame:
    """`roles` are the labels in `frame` of the keys down, the keys across and the values."""
    down, across, shown = roles
    functions = aggfunc if type(aggfunc) is dict else dict.fromkeys(shown, aggfunc)
    if not shown or functions.keys() != set(shown) or not isinstance(table, pd.DataFrame):
        raise Decline("the table has margins, and no values or some without a function")
    if dropna:
        missing = [exprs.is_missing_in(frame.column(label)) for label in (*down, *across, *shown)]
        frame = frame.filter(exprs.negated(key_columns.any_of(missing)))
    if not key_columns.has_rows(frame.rows):
        raise Decline("no row is complete, so the margins are of nothing")
    data = new_frame(frame)
    by_keys = {
        tuple(keys): aggregate_frame(
            select(groupby(data, keys, observed=dropna, dropna=dropna).state, shown).state, aggfunc
        )
        for keys in ([down, across] if down and across else [across[:1]] if across else [])
    }
    force(*by_keys.values())
    totals = {label: _total(frame, label, functions[label]) for label in shown}
    aggregated = _Aggregated(by_keys, totals)
    return private.add_margins(table, aggregated, shown, down, across, name, fill_value, dropna)


def _total(frame: Frame, label: Hashable, function: Any) -> Any:
    column = frame.column(label)
    if type(function) is str:
        return translated(f"Series.{function}", new_series(frame.series(column, label)))
    if not callable(function):
        raise Decline("the table has margins, and several functions of one column")
    whole = frame.with_columns([Column(exprs.TRUE, np.dtype(bool)), column], Labels(["all", "values"]))
    return aggregate_frame(groupby(new_frame(whole), "all").state, function).iloc[0, 0]
