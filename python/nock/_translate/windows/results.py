"""A window's result: which columns are computed, their labels, and the rows that are kept."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock._compute.exprs import any_row, cast
from nock._decline import Decline
from nock._deferred import align, labels_of, new_frame, new_series
from nock._model import Column, Frame, Labels, RowIndex, Rows, dtypes
from nock._native import Expr, call, literal
from nock._registry import translates
from nock._translate import keys
from nock._translate.arguments import shared_name
from nock._translate.slicing import sliced
from nock._translate.unobserved import every_category
from nock._translate.windows import grouped
from nock._translate.windows.making import CLASSES, Window
from nock._translate.windows.reach import Decay, Reach
from nock._translate.windows.statistics import DECAYING, MOVING, Calls, Statistic

_FLOAT64 = np.dtype(np.float64)
_MOST_PAIRED = 32


class _Bound(NamedTuple):
    """The columns that a window was made of or has selected, with `on`, and other frames of the same rows."""

    frame: Frame
    calls: Calls
    on: Column | None
    others: list[Frame]


def _bind(window: Window, *others: Any) -> _Bound:
    clock: Expr | None = None
    if window.groups is not None:
        frame, aligned, clock = window.groups.frame, [], window.groups.times
    elif others or window.times is not None:
        frame, *aligned = align(window.source, *others, *([] if window.times is None else [window.times]))
        clock = None if window.times is None else aligned.pop().only.expr
    else:
        frame, aligned = window.frame, []
    if isinstance(window.extent, Reach) and window.extent.is_timed:
        clock = window.clock(frame).expr
    on = None if window.on is None else frame.column(window.on)
    if window.selection is not None:
        frame = frame.select([frame.labels.position(label) for label in keys.as_list(window.selection)])
    return _Bound(frame, Calls(window.extent, clock), on, aligned)


def _is_number(column: Column) -> bool:
    """What `numeric_only=True` keeps."""
    dtype = column.narrow_dtype
    if dtype.kind in "iuf":
        return True
    if (
        dtype.kind == "c"
        or dtypes.family(dtype) is dtypes.Family.OTHER
        or (isinstance(dtype, pd.ArrowDtype) and column.stored.type.kind in "dV")
    ):
        raise Decline(f"pandas may take the dtype {dtype} for a number")
    return False


def _values(window: Window, frame: Frame, numeric_only: bool) -> Frame:
    keys.require_flags(numeric_only)
    if window.is_series:
        if numeric_only and frame.only.dtype.kind not in "biuf":
            raise Decline("the values are not numbers")
        return frame
    if window.on is not None:
        if not frame.labels.is_plain or not frame.labels.is_unique:
            raise Decline("the columns' labels are not plain, distinct strings")
        frame = frame.select([place for place, label in enumerate(frame.labels) if label != window.on])
    return _numbers(frame) if numeric_only else frame


def _numbers(frame: Frame) -> Frame:
    return frame.select([place for place, column in enumerate(frame.columns) if _is_number(column)])


def _computed(
    window: Window, bound: _Bound, requests: Sequence[tuple[Statistic, Sequence[Column]]], labels: Labels
) -> Frame:
    if not requests:
        raise Decline("there are no columns to compute")
    wanted = [statistic.start(bound.calls, *columns) for statistic, columns in requests]
    calls = list(dict.fromkeys(expr for exprs in wanted for expr in exprs))
    rows, outputs = bound.frame.rows.windowed(calls, window.groups.keys if window.groups else ())
    found = dict(zip(calls, outputs, strict=True))
    columns = [
        Column(statistic.finish(*map(found.get, exprs)), _FLOAT64)
        for (statistic, _), exprs in zip(requests, wanted, strict=True)
    ]
    return Frame(rows, columns, labels, bound.frame.index)


def _deliver(window: Window, result: Frame, is_series: bool) -> Any:
    if window.groups is not None:
        return grouped.deliver(window.groups, result, is_series)
    if window.step > 1:
        result = sliced(result, slice(None, None, window.step))
    return new_series(result) if is_series else new_frame(result)


def _with_on(window: Window, bound: _Bound, result: Frame) -> Frame:
    """pandas shows the `on` column in its old place, unless the index has its name or its values."""
    groups = window.groups
    index = result.index if groups is None else groups.own
    if bound.on is None or window.is_series or window.on in index.names:
        return result
    on = bound.on
    if on.dtype == dtypes.OBJECT or on.dtype == np.float16 or not _differs(result, on, index.levels):
        raise Decline("the `on` column may equal the index, or change its dtype")
    if groups is not None and not (
        keys.may_be_range(index) or (index.origin is not None and index.origin.is_unique)
    ):
        raise Decline("pandas aligns the `on` column by labels that may repeat")
    old = bound.frame.labels.values
    before = old[: old.index(window.on)] if window.on in old else old
    place = sum(label in before for label in result.labels)
    columns = *result.columns[:place], on, *result.columns[place:]
    return result.with_columns(columns, result.labels.insert(place, window.on))


def _differs(frame: Frame, column: Column, levels: Sequence[Column]) -> bool:
    """Whether the column is sure not to equal the index."""
    if len(levels) > 1:
        return keys.has_rows(frame.rows)
    mine, theirs = column.expr, levels[0].expr
    if mine.type == theirs.type and column.dtype == levels[0].dtype:
        return any_row(frame.rows, call("not_equal", keys.present(column), keys.present(levels[0])))
    kinds = {column.dtype.kind, levels[0].dtype.kind}
    if kinds <= set("iuf"):
        pair = (call("nan_to_null", cast(expr, dtypes.FLOAT64)) for expr in (mine, theirs))
        return any_row(frame.rows, call("not_equal", *pair))
    return (
        len(kinds) == 2
        and len(kinds & set("Mm")) == 1
        and kinds <= set("Mmiuf")
        and keys.has_rows(frame.rows)
    )


def _of_each_column(window: Window, statistic: Statistic) -> Any:
    bound = _bind(window)
    values = _values(window, bound.frame, statistic.numeric_only)
    result = _computed(window, bound, [(statistic, [column]) for column in values.columns], values.labels)
    return _deliver(window, _with_on(window, bound, result), window.is_series)


def by_function(
    window: Window, compute: Callable[[Frame, Calls, Sequence[Expr], Column], tuple[Frame, Expr]]
) -> Any:
    """`compute` is given each column and the groups' keys, and may append to the frame's plan."""
    bound = _bind(window)
    frame, columns = _values(window, bound.frame, False), []
    if not frame.columns:
        raise Decline("there are no columns to compute")
    for column in frame.columns:
        frame, expr = compute(frame, bound.calls, window.groups.keys if window.groups else (), column)
        columns.append(Column(expr, _FLOAT64))
    return _deliver(window, _with_on(window, bound, frame.with_columns(columns)), window.is_series)


def _of_pairs(window: Window, statistic: Statistic) -> Any:
    other = statistic.other
    if window.groups is not None or window.step:
        raise Decline("the columns are paired in groups, or with a step")
    bound = _bind(window, *([] if other is None else [other]))
    mine = _values(window, bound.frame, statistic.numeric_only)
    theirs = mine if other is None else bound.others[0]
    is_series = window.is_series, window.is_series if other is None else isinstance(other, pd.Series)
    if statistic.numeric_only and not is_series[1]:
        theirs = _numbers(theirs)
    if all(is_series):
        name = shared_name(new_series(mine), new_series(theirs))
        pairs, labels = [(mine.only, theirs.only)], Labels([name])
    elif any(is_series):
        single, several = (mine, theirs) if is_series[0] else (theirs, mine)
        pairs, labels = [(column, single.only) for column in several.columns], several.labels
    elif statistic.is_matrix:
        return new_frame(_matrix(window, bound, statistic, mine, theirs))
    elif other is None or (
        mine.labels.is_unique and mine.labels.to_index().identical(theirs.labels.to_index())
    ):
        pairs, labels = list(zip(mine.columns, theirs.columns, strict=True)), mine.labels
    else:
        raise Decline("the operands have different columns")
    result = _computed(window, bound, [(statistic, pair) for pair in pairs], labels)
    return _deliver(window, result, all(is_series))


def _matrix(window: Window, bound: _Bound, statistic: Statistic, mine: Frame, theirs: Frame) -> Frame:
    """For each row, a row for each of `theirs`, in which it is paired with each of `mine`."""
    count, (level, *deeper) = len(theirs.columns), mine.index.levels
    if deeper or level.dtype == dtypes.OBJECT or isinstance(level.dtype, pd.CategoricalDtype):
        raise Decline("pandas lists this index in a way of its own")
    if not theirs.labels.is_plain or count > _MOST_PAIRED or not keys.has_rows(mine.rows):
        raise Decline("there are no rows, or the columns are too many or not labelled by strings")
    pairs = [(statistic, (x, y)) for x in mine.columns for y in theirs.columns]
    wide = _computed(window, bound, pairs, Labels(range(len(pairs))))
    plan = wide.rows.plan.project([level.expr, *wide.stored()])
    places = every_category(pd.CategoricalDtype(pd.RangeIndex(count)))
    rows = Rows(plan.join(places, "inner", (), (), False))
    label, *results, place = rows.plan.columns

    def chosen(options: Sequence[Expr]) -> Expr:
        result = options[0]
        for number, option in enumerate(options[1:], 1):
            result = call("if_else", call("equal", place, literal(place.type, number)), option, result)
        return result

    columns = [Column(chosen(results[at : at + count]), _FLOAT64) for at in range(0, len(results), count)]
    names = chosen([literal(dtypes.STRING, str(name)) for name in theirs.labels])
    index = RowIndex((Column(label, level.dtype), Column(names, dtypes.STR)), (*mine.index.names, None))
    if keys.may_be_range(mine.index):
        index.ranges = {0: (mine.rows, mine.index)}
    elif keys.has_frequency(mine.index):
        index = index.listing(rows, [labels_of(mine).sort_values(), None])
    return Frame(rows, columns, mine.labels, index)


def statistic_of(window: Window, name: object, args: Sequence[Any] = (), kwargs: Any = None) -> Statistic:
    table = DECAYING if isinstance(window.extent, Decay) else MOVING
    if type(name) is not str or name not in table:
        raise Decline(f"a window has no native statistic {name!r}")
    try:
        _signature(table[name]).bind(*args, **kwargs or {})
    except TypeError as error:
        raise Decline(f"its arguments are not supported ({error})") from None
    if name == "sem" and window.on is not None and not window.is_series:
        raise Decline("pandas does arithmetic on the `on` column")
    if name == "sem" and window.groups is not None and not window.groups.as_index:
        raise Decline("pandas does arithmetic on the keys")
    return table[name](*args, **kwargs or {})


@functools.cache
def _signature(function: Callable[..., Statistic]) -> inspect.Signature:
    return inspect.signature(function)


def _compute(name: str, window: Window, /, *args: Any, **kwargs: Any) -> Any:
    statistic = statistic_of(window, name, args, kwargs)
    return (_of_pairs if statistic.is_paired else _of_each_column)(window, statistic)


for _class in CLASSES:
    for _name in DECAYING if _class == "ExponentialMovingWindow" else MOVING:
        translates(f"{_class}.{_name}")(functools.partial(_compute, _name))


@translates(*(f"{name}.{method}" for name in CLASSES for method in ("agg", "aggregate")))
def aggregate(window: Window, func: Any) -> Any:
    if type(func) is str:
        return _compute(func, window)
    if window.on is not None or (window.groups is not None and not window.groups.as_index):
        raise Decline("several statistics are asked for, with `on` or without `as_index`")
    bound = _bind(window)
    frame = bound.frame
    if type(func) is list and window.is_series:
        asked, labels = [(frame.only, name) for name in func], Labels(func)
    elif window.is_series or type(func) not in (list, dict) or not frame.labels.is_plain:
        raise Decline("the statistics are neither a list nor a dict of columns")
    else:
        by_label = func if type(func) is dict else dict.fromkeys(frame.labels, func)
        lists = {label: names if type(names) is list else [names] for label, names in by_label.items()}
        if not lists or not all(lists.values()):
            raise Decline("no statistic is asked for")
        asked = [(frame.column(label), name) for label, names in lists.items() for name in names]
        labels = _nested(lists) if list in map(type, by_label.values()) else Labels(lists)
    requests = [(statistic_of(window, name), [column]) for column, name in asked]
    if any(statistic.is_paired for statistic, _ in requests) or not labels.is_unique:
        raise Decline("a statistic is of pairs, or is asked for twice")
    return _deliver(window, _computed(window, bound, requests, labels), False)


def _nested(lists: dict[Any, list[Any]]) -> Labels:
    """The labels of a frame for each column, side by side."""
    if not all(type(name) is str for names in lists.values() for name in names):
        raise Decline("a statistic is not given by its name")
    parts = {label: pd.DataFrame(columns=names) for label, names in lists.items()}
    return Labels.from_index(pd.concat(parts, axis=1).columns)
