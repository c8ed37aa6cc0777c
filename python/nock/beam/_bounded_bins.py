"""`resample` and `pandas.Grouper` on rows that end. Each key's first and last bins give its empty ones."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from nock import _run
from nock._compute.exprs import cast, outside
from nock._compute.wall_clock import int64, ticks, ticks_in
from nock._decline import Decline
from nock._model import Column, Frame, Labels, RowIndex, Rows, dtypes
from nock._model.rows import SortStep, lend_integers
from nock._native import Expr, Plan, call
from nock._registry import TRANSLATIONS
from nock._translate.groups import Request
from nock._translate.keys import any_of, has_rows
from nock._translate.measures import Aggregate
from nock._translate.times.bins import ANY_ORDER
from nock.beam._bins import ZONE_YEARS, FixedBins, translations
from nock.beam._shape import RegularLevel

_RADIX, _DIGITS = 32, 5  # of the number of a key's bin


@dataclasses.dataclass(frozen=True, slots=True)
class _BoundedBins(FixedBins):
    @staticmethod
    def refusal(what: str, advice: str) -> Exception:
        return Decline(f"{what} depends on the first and last times")

    def aggregated(
        self, rows: Rows, keys: Sequence[Column], requests: Sequence[Request], labels: Labels, in_blocks: bool
    ) -> Frame:
        times, ruler = keys[-1], self.ruler
        if type(ruler.offset) is pd.offsets.Day and ruler.closed == "right":
            raise Decline("the last bin may be empty")
        if not self.sorts or any(dtypes.family(key.narrow_dtype) in _ODD_KEYS for key in keys):
            raise Decline("the groups are not sorted, or a key holds categories or objects")
        if any(one.column is not None and one.column.stored.type == dtypes.FLOAT32 for one in requests):
            raise Decline("the dtype of a result of float32 depends on the order of the times")
        if not has_rows(rows) or _has_odd_times(rows, times):
            raise Decline("there are no times, or some are missing or far from the present")
        # Beside other keys, a Grouper leaves the rows in their order.
        if self.fills and any(request.how.name not in ANY_ORDER for request in requests):
            rows = rows.derive(SortStep((False,), False), [times.stored])
        frame = FixedBins.aggregated(self, rows, keys, requests, labels, in_blocks)
        if self.place not in (-1, len(keys) - 1):
            return frame.sort([level.stored for level in frame.index.levels], [False] * len(keys))
        if len(keys) > 1:
            return frame
        return frame.with_index(
            RowIndex([RegularLevel(frame.index.levels[0], ruler.offset)], frame.index.names)
        )

    def groups(self, rows: Rows, times: Expr, keys: Sequence[Expr], aggregates: Sequence[Aggregate]) -> Rows:
        found = rows.plan.aggregate([*keys, self.ruler.label(times)], aggregates)
        width = len(keys) + 1
        if not self.fills:
            return Rows(found)
        every = _every_bin(found, len(keys), self.ruler.step)
        joined = every.join(found, "left", every.columns, found.columns[:width], True)
        results = [
            call("coalesce", result, int64(0)) if str(own[0]).startswith("count") else result
            for own, result in zip(aggregates, joined.columns[2 * width :], strict=True)
        ]
        return Rows(joined.project([*joined.columns[:width], *results]))


_ODD_KEYS = (dtypes.Family.CATEGORY, dtypes.Family.OBJECT)


def _has_odd_times(rows: Rows, times: Column) -> bool:
    tests = [call("is_null", times.stored)] if rows.plan.may_be_null(times.stored) else []
    if times.stored.type.zone not in (None, "UTC"):
        ends = (pd.Timestamp(year, 1, 1).timestamp() for year in (ZONE_YEARS.start, ZONE_YEARS.stop))
        tests.append(outside(ticks(times.stored), *(ticks_in(times.stored, int(end)) for end in ends)))
    return bool(tests) and _run.has_rows(rows.plan.filter(any_of(tests)))


def _every_bin(found: Plan, key_count: int, step: int) -> Plan:
    """The keys and the labels, from each key's first to its last. Their numbers are made digit by digit."""
    label = found.columns[key_count]
    ends = found.aggregate(found.columns[:key_count], [("min", ticks(label)), ("max", ticks(label))])
    *keys, first, last = ends.columns
    left = call("floor_divide", call("subtract", last, first), int64(step))
    plan = ends.project([*keys, first, left])
    if _run.has_rows(plan.filter(call("greater_equal", plan.columns[-1], int64(_RADIX**_DIGITS)))):
        raise Decline("the bins are very many")
    for power in reversed(range(_DIGITS)):
        plan = plan.join(_digits(), "inner", (), (), False)
        *keys, first, left, digit = plan.columns
        skipped = call("multiply", digit, int64(_RADIX**power))
        start = call("add", first, call("multiply", skipped, int64(step)))
        plan = plan.filter(call("less_equal", skipped, left)).project(
            [*keys, start, call("subtract", left, skipped)]
        )
    *keys, start, _ = plan.columns
    return plan.project([*keys, cast(call("coalesce", start, int64(0)), label.type)])


@functools.cache
def _digits() -> Plan:
    return Rows.in_memory([lend_integers(np.arange(_RADIX))], _RADIX).plan


def _upsample(*args: Any, **kwargs: Any) -> NoReturn:
    raise Decline("upsampling needs the first and last times")


def _or_usual(name: str, fixed: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The usual translation knows which calls are mistakes, and refuses the others."""
    try:
        return fixed(*args, **kwargs)
    except Decline:
        return TRANSLATIONS[name].function(*args, **kwargs)


ON_BOUNDED: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_or_usual, name, own) for name, own in translations(_BoundedBins).items()},
    **{f"Resampler.{name}": _upsample for name in ("ffill", "bfill", "asfreq")},
}
