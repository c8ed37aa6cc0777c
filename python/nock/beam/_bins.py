"""`resample` and `pandas.Grouper` where the first and last times are not known, so the bins must be fixed.

These take the place of the usual translations. From then on the group-by is an ordinary one, with `bins` that
aggregate in a way of their own.
"""

from __future__ import annotations

import dataclasses
import datetime
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy

from nock import _pandas_private as private
from nock._compute import wall_clock
from nock._compute.exprs import cast
from nock._compute.wall_clock import int64
from nock._deferred import frame_of, snapshot
from nock._model import Column, Frame, Labels, Rows, dtypes
from nock._native import Expr, call
from nock._stand_in import StandIn
from nock._translate import group_by
from nock._translate.group_by import Grouping
from nock._translate.groups import Request, group
from nock._translate.measures import PLACES, Aggregate
from nock._translate.times import groupers
from nock._translate.times.bins import Bins

ZONE_YEARS = range(2000, 2038)  # whose offsets are taken to be all that the times have


class Ruler(NamedTuple):
    """Bins of `step` ticks. One has its first tick at `phase`, and is labelled `shift` after that."""

    step: int
    phase: int
    shift: int
    unit: str
    offset: Any = None  # as pandas has the rule
    closed: str = "left"

    def start(self, times: Expr) -> Expr:
        ticks = cast(times, dtypes.INT64)
        past = call("modulo", call("subtract", ticks, int64(self.phase)), int64(self.step))
        return call("subtract", ticks, past)

    def label(self, times: Expr) -> Expr:
        return cast(call("add", self.start(times), int64(self.shift)), times.type)


@dataclasses.dataclass(frozen=True, slots=True)
class FixedBins(Bins):
    """`place` is that of the times among the result's levels. Empty bins have rows if it `fills`."""

    ruler: Ruler = Ruler(1, 0, 0, "s")  # noqa: RUF009
    place: int = -1
    fills: bool = True
    sorts: bool = True  # whether the group-by does

    @staticmethod
    def refusal(what: str, advice: str) -> Exception:
        raise NotImplementedError

    def groups(self, rows: Rows, times: Expr, keys: Sequence[Expr], aggregates: Sequence[Aggregate]) -> Rows:
        """The keys, each bin's label, and the results."""
        raise NotImplementedError

    def aggregated(
        self, rows: Rows, keys: Sequence[Column], requests: Sequence[Request], labels: Labels, in_blocks: bool
    ) -> Frame:
        *others, times = (Column(key.stored, key.narrow_dtype, key.gaps, key.missing) for key in keys)
        if any(request.how.name in PLACES for request in requests):
            raise self.refusal("idxmin or idxmax of bins", "its rows have no positions")

        def aggregate(exprs: Sequence[Expr], aggregates: Sequence[Aggregate]) -> Rows:
            if len(exprs) > len(keys):
                raise self.refusal("resample by a key of Arrow floats", "convert it to float64 or Float64")
            return self.groups(rows, times.expr, exprs[:-1], aggregates)

        label = Column(self.ruler.label(times.expr), times.dtype)
        groups = group(
            rows, [*others, label], requests, sort=True, dropna=True, in_blocks=in_blocks,
            may_be_empty=self.fills, aggregate=aggregate,
        )  # fmt: skip
        order = list(range(len(others)))
        order.insert(self.place % len(keys), len(others))
        groups = groups._replace(keys=[groups.keys[at] for at in order])
        index = groups.row_index([self.keys.labels.values[at] for at in order], False, True)
        return Frame(groups.rows, groups.results, labels, index)

    def as_plain_keys(self) -> Frame:
        raise self.refusal("transform or apply of bins", "only their aggregations can be held as they come")


def _midnights(zone: datetime.tzinfo | None) -> int:
    """The most seconds by a multiple of which any two midnights are apart."""
    months = (datetime.datetime(year, month, 1, tzinfo=zone) for year in ZONE_YEARS for month in range(1, 13))
    first, *offsets = {int((one.utcoffset() or datetime.timedelta()).total_seconds()) for one in months}
    return math.gcd(wall_clock.SECONDS_PER_DAY, *(offset - first for offset in offsets))


def _ruler(cls: type[FixedBins], times: Column, options: dict[str, Any]) -> Ruler:
    """pandas lays out the bins round one time. It raises if the options are wrong."""
    if dtypes.family(times.dtype) is not dtypes.Family.NUMPY or times.dtype.kind != "M":
        raise cls.refusal(f"resample by values of {times.dtype}", "the bins must be of datetime64")
    unit, zone = str(times.expr.type.unit), getattr(times.dtype, "tz", None)
    midnights = _midnights(zone)
    sample = pd.DatetimeIndex(["2020-01-01"]).as_unit(unit).tz_localize(zone)  # type: ignore[arg-type]
    resampler: Any = pd.Series(0, sample).resample(**options)
    offset, origin = resampler.freq, resampler.origin
    is_days = type(offset) is pd.offsets.Day and midnights == wall_clock.SECONDS_PER_DAY
    if not (isinstance(offset, pd.offsets.Tick) or is_days) or offset.n < 1:
        raise cls.refusal(
            f"resample by {offset.freqstr!r}", "its bins must all be as long, such as '5min' or '24h'"
        )
    edges, labels = private.bin_edges(resampler), private.bin_labels(resampler)
    step = int(edges[1] - edges[0])
    is_anchored = not is_days and (not isinstance(origin, str) or origin == "epoch")
    period = midnights * wall_clock.ticks_in(times.expr, 1)
    if not is_anchored and (origin != "start_day" or period % step) and not (is_days and offset.n == 1):
        raise cls.refusal(
            f"resample by {offset.freqstr!r} from the first time",
            "that is not known. Give origin='epoch' or a timestamp, and spell days as hours",
        )
    start = int(edges[0]) + (resampler.closed == "right")
    return Ruler(step, start % step, int(labels.asi8[0]) - start, unit, offset, resampler.closed)


def _bins(
    cls: type[FixedBins],
    frame: Frame,
    keys: Sequence[Column],
    names: Sequence[Hashable],
    options: Any,
    **more: Any,
) -> Bins:
    """The last key is the times."""
    all_keys = frame.with_columns(keys, Labels(names))
    return cls(all_keys, None, ruler=_ruler(cls, keys[-1], options), **more)  # type: ignore[arg-type]


def _alone(cls: type[FixedBins], obj: Any, on: Any, level: Any, options: dict[str, Any]) -> Grouping:
    frame = frame_of(obj)
    times, name = groupers.picked(frame, isinstance(obj, pd.Series), on, level)
    own = _bins(cls, frame, [times], [name], options, is_index=on is None and level is None)
    return Grouping(
        snapshot(obj), own.hidden_keys(), () if on is None else (on,), True, True, True, True, bins=own
    )


def _in_groups(
    cls: type[FixedBins], grouping: Grouping, on: Any, level: Any, options: dict[str, Any], **more: Any
) -> Grouping:
    frame, keys = group_by.bind(grouping, is_live=True)
    times, name = groupers.picked(frame, grouping.is_series, on, level)
    names = [*grouping.keys.labels.values, name]
    own = _bins(cls, frame, [*keys, times], names, options, is_index=on is None, sorts=grouping.sort, **more)
    return dataclasses.replace(
        grouping,
        source=snapshot(grouping.source),
        excluded=grouping.excluded if on is None else (*grouping.excluded, on),
        selection=grouping.selection and tuple(label for label in grouping.selection if label != on),
        keys=own.hidden_keys(),
        bins=own,
    )


def _resample(
    cls: type[FixedBins],
    subject: Any,
    /,
    rule: Any,
    *,
    on: Any = None,
    level: Any = None,
    group_keys: bool = False,
    **options: Any,
) -> StandIn:
    options["rule"] = rule
    if not isinstance(subject, Grouping):
        return StandIn(private.DatetimeResampler, _alone(cls, subject, on, level, options))
    if not (subject.as_index and subject.dropna and subject.observed and subject.group_keys):
        raise cls.refusal(
            "resample of groups with these options", "leave as_index, dropna and observed as they are"
        )
    return StandIn(private.GroupedResampler, _in_groups(cls, subject, on, level, options))


def _groupby(
    cls: type[FixedBins], obj: Any, /, by: Any = None, *rest: Any, as_index: bool = True, **options: Any
) -> Any:
    listed = by if type(by) is list else [by]
    places = [place for place, key in enumerate(listed) if groupers.bin_options(key)]
    if not places:
        return group_by.groupby(obj, by, *rest, as_index=as_index, **options)
    if len(places) > 1 or rest or not all(options.get(name, True) for name in ("dropna", "observed")):
        raise cls.refusal(
            "a group-by with these options", "it takes one Grouper of times, and drops missing keys"
        )
    own = listed[places[0]]
    others = [key for key in listed if key is not own]
    bin_options: Any = groupers.bin_options(own)
    if others:
        plain = group_by.groupby(obj, others, **options).state
        grouping = _in_groups(cls, plain, own.key, own.level, bin_options, place=places[0], fills=False)
    else:
        grouping = _alone(cls, obj, own.key, own.level, bin_options)
    made = SeriesGroupBy if isinstance(obj, pd.Series) else DataFrameGroupBy
    return StandIn(made, dataclasses.replace(grouping, as_index=as_index))


def translations(cls: type[FixedBins]) -> dict[str, Callable[..., Any]]:
    """By the names of the usual ones."""
    owners = "DataFrame", "Series", "DataFrameGroupBy", "SeriesGroupBy"
    return {
        **{f"{owner}.resample": functools.partial(_resample, cls) for owner in owners},
        **{f"{owner}.groupby": functools.partial(_groupby, cls) for owner in owners[:2]},
    }
