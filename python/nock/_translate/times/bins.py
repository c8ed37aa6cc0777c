"""Aggregations over bins of time. Unlike other groups, a bin has a row in the result even if it is empty."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from nock._compute import exprs, wall_clock
from nock._compute.wall_clock import int64, ticks
from nock._decline import Decline, Invalid
from nock._deferred import evaluate_now
from nock._model import Column, Frame, Labels, LookUp, RowIndex, Rows, dtypes
from nock._model.rows import SortStep
from nock._model.source import NeedsValues
from nock._native import Expr, call, literal
from nock._translate.groups import Groups, Request, computed_now, group, with_inferred_keys
from nock._translate.keys import has_nulls, present, zero_signs
from nock._translate.measures import PLACES, Function
from nock._translate.presorted import with_wide_means
from nock._translate.times.edges import Edges, Scale, is_in_order, rising_index, with_labels

_INT64 = np.dtype(np.int64)
_MOST_BINS = 2**31 - 2
ANY_ORDER = frozenset(
    {
        "size",
        "count",
        "nunique",
        "sum",
        "prod",
        "mean",
        "median",
        "var",
        "std",
        "sem",
        "min",
        "max",
        "quantile",
    }
)
_CALENDAR = (
    *(pd.offsets.Day, pd.offsets.Week, pd.offsets.MonthBegin, pd.offsets.MonthEnd),
    *(pd.offsets.QuarterBegin, pd.offsets.QuarterEnd, pd.offsets.YearBegin, pd.offsets.YearEnd),
)


class BinKey(Column):
    """The key of a group-by over bins. Only `Bins` knows what to do with it; all else declines."""

    __slots__ = ()

    @staticmethod
    def of(key: Column) -> BinKey:
        return BinKey(key.stored, key.narrow_dtype, key.gaps, key.missing)

    def require_held(self) -> NoReturn:
        raise Decline("nock only aggregates over bins of time")

    def moved(self, exprs: Iterator[Expr]) -> NoReturn:
        self.require_held()


@dataclass(frozen=True, slots=True)
class Bins:
    """The last column of `keys` holds the times. Each group of the others, if any, has its own bins."""

    keys: Frame
    edges: Edges
    is_index: bool  # whether the times are the whole index
    arrow_dtype: pd.ArrowDtype | None = None  # which the times had, and the labels get

    def hidden_keys(self) -> Frame:
        return self.keys.with_columns(list(map(BinKey.of, self.keys.columns)))

    def aggregated(
        self, rows: Rows, keys: Sequence[Column], requests: Sequence[Request], labels: Labels, in_blocks: bool
    ) -> Frame:
        *others, times = (Column(key.stored, key.narrow_dtype, key.gaps, key.missing) for key in keys)
        is_ordered = any(request.how.name not in ANY_ORDER for request in requests)
        if is_ordered and not self._is_in_order(rows, times.expr):
            if any(request.how.name in PLACES for request in requests):
                raise Decline("the places of values are asked for, and the times are out of order")
            rows = rows.derive(SortStep((False,), False), [times.expr])
        if others:
            return self._by_group(rows, others, times, requests, labels, in_blocks)
        place = self.edges.starts.place(ticks(times.expr))
        if not self.edges.span.has_missing:  # which spares the plan a filter
            place = call("coalesce", place, int64(0))
        groups = _every_bin(rows, place, len(self.edges.labels), requests, in_blocks)
        result = with_labels(
            groups.rows, ticks(groups.keys[0].stored), groups.results, labels, self.edges.labels
        )
        if self.arrow_dtype is None:
            return result
        return result.with_index(
            RowIndex([Column(result.index.levels[0].expr, self.arrow_dtype)], result.index.names)
        )

    def as_plain_keys(self) -> Frame:
        """Each row's bin as an ordinary key, for a result that has a row for each row."""
        keys, times = self.keys, self.keys.columns[-1].expr
        if len(keys.columns) > 1 or self.edges.span.has_missing or not self._is_in_order(keys.rows, times):
            raise Decline("the times are in groups, missing, or out of order")
        return keys.with_columns(
            [Column(call("coalesce", self.edges.starts.place(ticks(times)), int64(0)), _INT64)]
        )

    def _is_in_order(self, rows: Rows, times: Expr) -> bool:
        is_known = rising_index(self.keys.index, self.keys.columns[-1].stored) is not None
        return is_known or is_in_order(rows, times)

    def _by_group(
        self,
        rows: Rows,
        keys: list[Column],
        times: Column,
        requests: Sequence[Request],
        labels: Labels,
        in_blocks: bool,
    ) -> Frame:
        """The bins of all groups are numbered in one sequence, which is then aggregated like any other."""
        if zero_signs(keys):
            raise Decline("Arrow tells the keys 0.0 and -0.0 apart")
        ends = [Request(Function(name), times) for name in ("min", "max")]
        found = with_inferred_keys(group(rows, keys, ends, sort=True, dropna=True))
        table = computed_now(found.rows)
        first, last = (column.stored for column in found.results)
        shift = self._shift(table, first)
        low, high = (self._place(end, shift) for end in (first, last))
        size = call("add", call("subtract", high, low), int64(1))
        step = int64(self.edges.starts.step or 1)
        facts = size, self._place(first, int64(0)), call("modulo", shift, step)
        sizes, starts, offsets = evaluate_now(table, [Column(fact, _INT64) for fact in facts])
        if len(sizes) == 0:
            raise Decline("there are no groups")
        table, (total,) = table.windowed([call("running_sum", size)])
        base = call("subtract", call("subtract", total, size), low)
        own = [key.stored for key in found.keys]

        look_up = LookUp(table.plan.project([*own, base, shift]))
        rows, (*_, row_base, row_shift) = rows.append(look_up, [present(key) for key in keys])
        number = call("add", row_base, self._place(times.expr, shift if shift.is_literal else row_shift))
        bounds = np.concatenate([[0], sizes.cumsum()])
        groups = _every_bin(rows, number, int(bounds[-1]), requests, in_blocks)

        number = ticks(groups.keys[0].stored)
        table, position = table.numbered()
        look_up = LookUp(table.plan.project([position, base, shift, *own]))
        result, (_, base, own_shift, *own) = groups.rows.append(look_up, [Scale(bounds).place(number)])
        result.remember_count(int(bounds[-1]))
        result, label = self.edges.labelled(result, call("subtract", number, base))
        moved = exprs.cast(call("add", ticks(label.stored), own_shift), label.stored.type)
        levels = [Column(expr, key.dtype, missing=np.nan) for expr, key in zip(own, found.keys, strict=True)]
        index = RowIndex([*levels, Column(moved, label.dtype)], self.keys.labels.values)
        # The level keeps its frequency if all groups have the same bins, or each goes on from the last.
        count = len(self.edges.labels)
        if not offsets.any() and (sizes.min() == count or np.array_equal([*starts, count], bounds)):
            index = index.listing(result, [*[None] * len(keys), self.edges.labels])
        return Frame(result, groups.results, labels, index)

    def _place(self, times: Expr, shift: Expr) -> Expr:
        return self.edges.starts.place(call("subtract", ticks(times), shift))

    def _shift(self, table: Rows, first: Expr) -> Expr:
        """How much later a group's bins lie than those of all the times, given the group's first time."""
        resampler, start = self.edges.resampler, self.edges.span.ends[0]
        offset, origin = resampler.freq, resampler.origin
        is_fixed = isinstance(offset, pd.offsets.Tick) or (
            type(offset) is pd.offsets.Day and start.tz is None
        )
        has_own_side = resampler.closed != pd.Grouper(freq=offset).closed
        if has_own_side and not isinstance(offset, pd.offsets.Tick):
            raise Decline("each group's last bin may be empty")
        if not is_fixed and (
            type(offset) not in _CALENDAR or offset.n != 1 or getattr(offset, "weekday", 0) is None
        ):
            raise Decline(f"each group has bins of its own for {offset!r}")
        if not is_fixed or not isinstance(origin, str) or origin == "epoch":
            return int64(0)
        if origin == "start":
            return call("subtract", ticks(first), int64(int(start.asm8.view("i8"))))
        if origin != "start_day":
            raise Decline(f"each group has bins of its own for the origin {origin!r}")
        step = self.edges.starts.step
        if start.tz is None and step and wall_clock.ticks_in(first, wall_clock.SECONDS_PER_DAY) % step == 0:
            return int64(0)
        midnight = wall_clock.localized(table, wall_clock.midnight(first), first.type, "NaT", "NaT")
        if has_nulls(table, [midnight]):
            raise Decline("the clocks change at the midnight from which a group's bins are counted")
        return call("subtract", ticks(midnight), int64(int(start.normalize().asm8.view("i8"))))


def _every_bin(rows: Rows, number: Expr, count: int, requests: Sequence[Request], in_blocks: bool) -> Groups:
    """A row for each of `count` bins, in order. Bins are categories, some of which may not occur."""
    if count > _MOST_BINS:
        raise Decline("the bins are very many")
    dtype = pd.CategoricalDtype(pd.RangeIndex(count))
    keys = [Column(exprs.cast(number, dtypes.required_type(dtype)), dtype)]
    requests = with_wide_means(requests, rows, (), sort=True, dropna=True, in_blocks=in_blocks)
    try:
        return group(rows, keys, requests, sort=True, dropna=True, observed=False, in_blocks=in_blocks)
    except (Invalid, NeedsValues):
        raise
    except Decline:  # much more is known of groups that all have rows
        found = Rows(rows.plan.aggregate((), [("count_distinct", number)]), 1)
        if exprs.any_row(found, call("less", found.plan.columns[0], literal(dtypes.INT64, count))):
            raise
    return group(rows, keys, requests, sort=True, dropna=True, in_blocks=in_blocks)
