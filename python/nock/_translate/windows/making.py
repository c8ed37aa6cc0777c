"""Making a window, and selecting its columns."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import Expanding, ExponentialMovingWindow, Rolling

from nock import _elsewhere, _errors
from nock import _pandas_private as private
from nock._compute.exprs import any_row, cast
from nock._decline import Decline, Skip
from nock._deferred import align, frame_of, length_of, new_series
from nock._model import Column, Frame, RowIndex, dtypes
from nock._native import EngineError, Expr, call, literal
from nock._options import options
from nock._registry import translates
from nock._stand_in import StandIn
from nock._translate.group_by import Grouping
from nock._translate.keys import as_list, has_nulls, is_label, require_flags
from nock._translate.windows import grouped, reach
from nock._translate.windows.grouped import Groups
from nock._translate.windows.reach import Decay, Reach

CLASSES = ("Rolling", "Expanding", "ExponentialMovingWindow")
_OWNERS = ("DataFrame", "Series", "DataFrameGroupBy", "SeriesGroupBy")


@dataclass(frozen=True, slots=True)
class Window:
    """A window over a DataFrame or Series, whose values pandas reads late, or over groups, fixed at once.

    `on` and `selection` are as the user gave them; `step` is 0 if none was.
    `times` is a Series, for a `Decay` in time.
    """

    cls: type
    source: Any
    extent: Reach | Decay
    on: Hashable = None
    step: int = 0
    times: Any = None
    selection: Any = None

    @property
    def groups(self) -> Groups | None:
        return self.source if isinstance(self.source, Groups) else None

    @property
    def frame(self) -> Frame:
        return frame_of(self.source) if self.groups is None else self.groups.frame

    @property
    def is_series(self) -> bool:
        if self.selection is not None:
            return type(self.selection) is not list
        return isinstance(self.source, pd.Series) if self.groups is None else self.groups.is_series

    def clock(self, frame: Frame) -> Column:
        """The times of a rolling window."""
        if self.on is None and self.groups is not None:
            levels = frame.index.levels[len(self.groups.keys) :]
        else:
            levels = frame.index.levels if self.on is None else (frame.column(self.on),)
        if len(levels) != 1 or levels[0].narrow_dtype.kind not in "Mm" or levels[0].expr.type.unit is None:
            raise Decline("the window is a length of time, and the rows are not labelled by times")
        return levels[0]


def _start(obj: Any, plain: type, of_groups: type, method: object, times: Any = None) -> Window:
    if type(method) is not str or method != "single":
        raise Decline(f"the method is {method!r}")
    everything = Reach(reach.UNBOUNDED, 0, False, 1)
    if isinstance(obj, Grouping):
        groups = grouped.arrange(obj, times)
        return Window(of_groups, groups if plain is Rolling else groups._replace(as_index=True), everything)
    frame_of(obj)
    return Window(plain, obj, everything, times=times)


@translates(*(f"{owner}.rolling" for owner in _OWNERS), counted=False)
def rolling(
    obj: Any,
    window: Any,
    min_periods: Any = None,
    center: Any = False,
    win_type: Any = None,
    on: Any = None,
    closed: Any = None,
    *,
    step: Any = None,
    method: Any = "single",
) -> StandIn:
    require_flags(center)
    if win_type is not None:
        raise Decline("the window is weighted")
    is_timed = reach.is_period(window)
    if step is not None and (
        is_timed or on is not None or isinstance(obj, Grouping) or not reach.count_of(step)
    ):
        raise Decline("the step does not go with the other arguments")
    made = replace(_start(obj, Rolling, private.RollingGroupBy, method), on=on, step=int(step or 0))
    if on is not None and (
        made.is_series or type(on) is tuple or not is_label(on) or on not in made.frame.labels
    ):
        raise Decline("`on` is not the label of a column")
    if is_timed:
        clock = made.clock(made.frame).expr
        extent = reach.of_time(window, clock.type.unit, min_periods, center, closed)
        if (options.eager or _errors.user_has_handler()) and not _elsewhere.is_stream(made.frame.rows.plan):
            _require_order(made, clock)
    elif type(window) is pd.api.indexers.FixedForwardWindowIndexer and not center and closed is None:
        extent = reach.of_rows_ahead(vars(window)["window_size"], min_periods)
    else:
        extent = reach.of_rows(window, min_periods, center, closed)
    return StandIn(made.cls, replace(made, extent=extent))


def _require_order(window: Window, clock: Expr) -> None:
    """pandas refuses times that are out of order here. The engine would only notice when it computes."""
    zero = literal(dtypes.INT64, 0)
    operands = cast(cast(clock, dtypes.INT64), dtypes.FLOAT64), cast(clock, dtypes.INT64)
    own = call("moving_last_by", *operands, zero, zero, zero, zero)
    rows, (values,) = window.frame.rows.windowed([own], window.groups.keys if window.groups else ())
    try:
        any_row(rows, call("is_nan", values))
    except (EngineError, ValueError):
        raise Decline("the times are missing or out of order") from None


@translates(*(f"{owner}.expanding" for owner in _OWNERS), counted=False)
def expanding(obj: Any, min_periods: Any = 1, method: Any = "single") -> StandIn:
    extent = Reach(reach.UNBOUNDED, 0, False, reach.count_of(min_periods, 0))
    made = _start(obj, Expanding, private.ExpandingGroupBy, method)
    return StandIn(made.cls, replace(made, extent=extent))


@translates(*(f"{owner}.ewm" for owner in _OWNERS), counted=False)
def ewm(
    obj: Any,
    com: Any = None,
    span: Any = None,
    halflife: Any = None,
    alpha: Any = None,
    min_periods: Any = 0,
    adjust: Any = True,
    ignore_na: Any = False,
    times: Any = None,
    method: Any = "single",
) -> StandIn:
    unit = None
    if times is not None:
        times = _times_of(obj.source if isinstance(obj, Grouping) else obj, times)
        unit = frame_of(times).only.expr.type.unit
    sizes = {"com": com, "span": span, "halflife": halflife, "alpha": alpha}
    given = {name: size for name, size in sizes.items() if size is not None}
    extent = reach.decay(given, min_periods, adjust, ignore_na, unit)
    made = _start(obj, ExponentialMovingWindow, private.DecayingGroupBy, method, times)
    return StandIn(made.cls, replace(made, extent=extent))


def _times_of(obj: Any, times: Any) -> pd.Series:
    """As a Series of its own with the index of `obj`. pandas matches them by position."""
    if type(times) in (pd.DatetimeIndex, np.ndarray) and times.ndim == 1:
        if len(times) != length_of(frame_of(obj)):
            raise Decline("there is not a time for each row")
        times = pd.Series(times, obj.index)
    if not isinstance(times, pd.Series):
        raise Decline(f"the times are a {type(times).__name__}")
    frame = align(obj, times)[1]
    dtype = frame.only.dtype
    if dtypes.family(dtype) is not dtypes.Family.NUMPY or dtype.kind != "M":
        raise Decline(f"the times have the dtype {dtype}")
    if has_nulls(frame.rows, [frame.only.expr]):
        raise Decline("a time is missing")
    return new_series(frame)


@translates(*(f"{name}.__getitem__" for name in CLASSES), counted=False)
def select(window: Window, key: Any) -> StandIn:
    if window.selection is not None or window.is_series or type(key) is tuple:
        raise Decline("the selection is not an ordinary one")
    frame = window.frame
    if not frame.labels.is_plain:
        raise Decline("the columns' labels are not plain strings")
    for label in as_list(key):
        frame.labels.position(label)
    if window.groups is not None:
        window = replace(window, source=_selected_groups(window, window.groups))
    return StandIn(window.cls, replace(window, selection=list(key) if type(key) is list else key))


def _selected_groups(window: Window, groups: Groups) -> Groups:
    """After a selection pandas forgets `as_index`, and labels the rows by `on`."""
    if window.on is not None:
        index = RowIndex([groups.frame.column(window.on)], [window.on])
        groups = grouped.labelled(groups, index)
    return groups._replace(as_index=True)


@translates(*(f"{name}.__getattr__" for name in CLASSES), counted=False)
def select_attribute(window: Window, attr: str) -> StandIn:
    if attr.startswith("_") or window.is_series:
        raise Skip
    if attr not in window.frame.labels:
        raise AttributeError(f"'{window.cls.__name__}' object has no attribute '{attr}'")
    return select(window, attr)
