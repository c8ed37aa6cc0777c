"""A group-by's aggregations: by name, and each way to list them in `agg`."""

from __future__ import annotations

import builtins
import functools
import inspect
import itertools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock._decline import Decline, Invalid
from nock._functions import calls, registered
from nock._model import Column, Frame, Labels
from nock._registry import TRANSLATIONS, translates
from nock._translate.functions.groups import aggregation_formula
from nock._translate.group_by import Grouping, aggregated, bind, deliver_groups, selected, values_of
from nock._translate.groups import Request
from nock._translate.measures import PLACES, Function, function, quantile_function


def _reduce(grouping: Grouping, func: Any, numeric_only: bool = False) -> Any:
    """One `Function` or callable of every selected column."""
    bound = bind(grouping)
    values = values_of(grouping, bound.frame, numeric_only)
    in_frame = not grouping.is_series
    requests = [_request(func, values, column)._replace(in_frame=in_frame) for column in values.columns]
    result = aggregated(grouping, bound, requests, values.labels, in_blocks=True)
    return deliver_groups(grouping, result, grouping.is_series)


# The functions by name. Each takes its options as pandas' method does, and says what to compute.


class _Spec(NamedTuple):
    how: Function
    numeric_only: bool = False


def _bounded(name: str, numeric_only: bool = False, min_count: int = 0, skipna: bool = True) -> _Spec:
    return _Spec(function(name, min_count, skipna), numeric_only)


def _central(name: str, numeric_only: bool = False, skipna: bool = True) -> _Spec:
    return _Spec(function(name, skipna=skipna), numeric_only)


def _spread(name: str, ddof: int = 1, *, numeric_only: bool = False, skipna: bool = True) -> _Spec:
    return _Spec(function(name, skipna=skipna, ddof=ddof), numeric_only)


def _error(name: str, ddof: int = 1, numeric_only: bool = False, skipna: bool = True) -> _Spec:
    return _Spec(function(name, skipna=skipna, ddof=ddof), numeric_only)


def _skipping(name: str, skipna: bool = True, numeric_only: bool = False) -> _Spec:
    return _Spec(function(name, skipna=skipna), numeric_only)


def _quantile(name: str, q: float = 0.5, interpolation: str = "linear", numeric_only: bool = False) -> _Spec:
    return _Spec(quantile_function(q, interpolation), numeric_only)


def _truth(name: str, skipna: bool = True) -> _Spec:
    return _Spec(function(name, skipna=skipna))


def _distinct(name: str, dropna: bool = True) -> _Spec:
    return _Spec(function(name, skipna=dropna))


def _count(name: str) -> _Spec:
    return _Spec(Function(name))


_SPECS: dict[str, Callable[..., _Spec]] = {
    "sum": _bounded,
    "prod": _bounded,
    "min": _bounded,
    "max": _bounded,
    "first": _bounded,
    "last": _bounded,
    "mean": _central,
    "median": _central,
    "var": _spread,
    "std": _spread,
    "sem": _error,
    "skew": _skipping,
    "kurt": _skipping,
    "idxmin": _skipping,
    "idxmax": _skipping,
    "quantile": _quantile,
    "any": _truth,
    "all": _truth,
    "count": _count,
    "size": _count,
    "nunique": _distinct,
}


def spec_of(name: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Spec:
    if type(name) is not str or name not in _SPECS:
        raise Decline(f"the engine has no aggregation {name!r}")
    try:
        return _SPECS[name](name, *args, **kwargs)
    except TypeError as error:
        raise Decline(f"the options of {name} are not supported ({error})") from None


def _by_name(name: str, grouping: Grouping, /, *args: Any, **kwargs: Any) -> Any:
    spec = spec_of(name, args, kwargs)
    if grouping.is_series and name in PLACES and (len(args) > 1 or "numeric_only" in kwargs):
        raise Invalid(f"the {name} of a Series has no numeric_only")
    if name != "size":
        return _reduce(grouping, spec.how, spec.numeric_only)
    bound = bind(grouping, is_live=True)
    column, label = (bound.frame.only, bound.frame.name) if grouping.is_series else (None, None)
    labels = Labels((label if grouping.as_index else "size",))
    return deliver_groups(
        grouping, aggregated(grouping, bound, [Request(spec.how, column)], labels), True, False
    )


for _name in _SPECS.keys() - {"quantile"}:
    translates(f"DataFrameGroupBy.{_name}", f"SeriesGroupBy.{_name}")(functools.partial(_by_name, _name))


def by_method(name: str, grouping: Grouping, /, *args: Any, **kwargs: Any) -> Any:
    """Calls the method of that name."""
    translation = TRANSLATIONS.get(f"{'Series' if grouping.is_series else 'DataFrame'}GroupBy.{name}")
    if translation is None or not translation.counted or name in _NOT_BY_NAME or name.startswith("_"):
        raise Decline(f"the engine has no group-by method {name!r}")
    try:
        return translation.function(grouping, *args, **kwargs)
    except TypeError as error:
        if error.__traceback__ is None or error.__traceback__.tb_next is not None:
            raise
        raise Decline(f"the options of {name} are not supported ({error})") from None


_NOT_BY_NAME = frozenset({"agg", "aggregate", "apply", "transform", "filter", "ngroups", "nth"})


# `agg`.


@functools.cache
def _callables() -> dict[Any, Request]:
    """The callables that mean one of our functions when pandas gives them a group's Series."""

    def called(name: str, needs_all_values: bool = False, ddof: int = 1) -> Request:
        return Request(Function(name, ddof=ddof), None, True, needs_all_values)

    methods = ("sum", "mean", "min", "max", "median", "var", "std", "count", "nunique")
    return {
        **{inspect.unwrap(getattr(pd.Series, name)): called(name) for name in methods},
        **{inspect.unwrap(getattr(np, name)): called(name) for name in ("sum", "mean", "min", "max")},
        **{inspect.unwrap(getattr(np, name)): called(name, ddof=0) for name in ("var", "std")},
        **{getattr(builtins, name): called(name, needs_all_values=True) for name in ("sum", "min", "max")},
        inspect.unwrap(np.amin): called("min"),
        inspect.unwrap(np.amax): called("max"),
        inspect.unwrap(np.median): called("median", needs_all_values=True),
        inspect.unwrap(np.size): called("size"),
        len: called("size"),
    }


def _request(func: Any, frame: Frame, column: Column) -> Request:
    if type(func) is Function:
        return Request(func, column, labels=frame.index)
    if type(func) is str:
        return Request(spec_of(func, (), {}).how, column, labels=frame.index)
    if type(func) is registered.Aggregate:
        return calls.request(func, frame, column)
    known = _callables()
    # A user's own wrapper of a known function is not that function.
    is_ours = callable(func) and isinstance(func, Hashable) and _is_library_callable(func)
    request = known.get(inspect.unwrap(func)) if is_ours else None
    if request is None:
        return aggregation_formula(func, frame, column).request()
    return request._replace(column=column)


def _is_library_callable(func: Any) -> bool:
    name = getattr(func, "__name__", "")
    return any(getattr(owner, name, None) is func for owner in (np, builtins, pd.Series))


def _named(funcs: Any) -> list[tuple[Hashable, Any]]:
    """(label, function) for each item of a list of functions."""
    pairs, lambdas = [], itertools.count()
    for item in funcs:
        if type(item) is tuple and len(item) == 2 and type(item[0]) is str:
            pairs.append(item)
        elif any(type(other) is tuple for other in funcs) and type(item) is not str:
            raise Decline("a function would be its own label")
        elif len(funcs) > 1 and getattr(item, "__name__", None) == "<lambda>":
            pairs.append((f"<lambda_{next(lambdas)}>", item))
        else:
            pairs.append((item if type(item) is str else getattr(item, "__name__", None), item))
    if not pairs:
        raise Decline("a list of aggregations is empty")
    return pairs


@functools.lru_cache(maxsize=256)
def _two_levels(names_by_column: tuple[tuple[str, tuple[Hashable, ...]], ...]) -> Labels:
    """Made as pandas makes them, since that decides the order within each level."""
    parts = {column: pd.DataFrame(columns=list(names)) for column, names in names_by_column}
    return Labels.from_index(pd.concat(parts, axis=1).columns)


@translates("SeriesGroupBy.agg", "SeriesGroupBy.aggregate")
def aggregate_series(grouping: Grouping, /, func: Any = None, *args: Any, **kwargs: Any) -> Any:
    if type(func) is str:
        return by_method(func, grouping, *args, **kwargs)
    if args or (func is None) != bool(kwargs) or kwargs.keys() & _ENGINE_OPTIONS:
        raise Decline("the aggregations are given options")
    if func is not None and type(func) not in (list, tuple):
        return _reduce(grouping, func)
    pairs = list(kwargs.items()) if func is None else _named(func)
    if not grouping.as_index and len(dict(pairs)) < len(pairs):
        raise Decline("two aggregations have one name")
    bound = bind(grouping)
    requests = [_request(item, bound.frame, bound.frame.only) for _, item in pairs]
    result = aggregated(grouping, bound, requests, Labels([label for label, _ in pairs]))
    return deliver_groups(grouping, result, False, False)


_ENGINE_OPTIONS = frozenset({"engine", "engine_kwargs"})


@translates("DataFrameGroupBy.agg", "DataFrameGroupBy.aggregate")
def aggregate_frame(grouping: Grouping, /, func: Any = None, *args: Any, **kwargs: Any) -> Any:
    if type(func) is str:
        return by_method(func, grouping, *args, **kwargs)
    if args or (func is None) != bool(kwargs) or kwargs.keys() & _ENGINE_OPTIONS:
        raise Decline("the aggregations are given options")
    bound = bind(grouping, is_live=grouping.selection is None and (func is None or type(func) is dict))
    if not bound.frame.labels.is_plain or not bound.frame.labels.is_unique:
        raise Decline("the labels of the columns are not distinct strings")
    if func is not None and type(func) not in (list, tuple, dict):
        return _reduce(grouping, func)

    is_list = type(func) in (list, tuple)
    frame = bound.frame if grouping.selection is None and not is_list else selected(grouping, bound.frame)
    if not frame.columns or not frame.labels.is_unique:
        raise Decline("no columns are selected, or some twice")
    if func is None:
        wanted, labels = [_column_and_function(value) for value in kwargs.values()], Labels(kwargs)
    else:
        wanted, labels = _by_column(dict.fromkeys(frame.labels, func) if is_list else func)
    requests = [_request(item, frame, frame.column(label)) for label, item in wanted]
    return deliver_groups(grouping, aggregated(grouping, bound, requests, labels), False, not is_list)


def _column_and_function(value: Any) -> tuple[Hashable, Any]:
    if isinstance(value, pd.NamedAgg) and not (getattr(value, "args", ()) or getattr(value, "kwargs", {})):
        value = value.column, value.aggfunc
    if type(value) is not tuple or len(value) != 2 or type(value[0]) is not str:
        raise Invalid("a named aggregation is not a column and a function")
    return value


def _by_column(functions: dict[Any, Any]) -> tuple[list[tuple[Hashable, Any]], Labels]:
    if set(map(type, functions)) != {str}:
        raise Invalid("the aggregations are not by column label")
    if not any(type(item) in (list, tuple) for item in functions.values()):
        return list(functions.items()), Labels(functions)
    wanted, labels = [], []
    for column, items in functions.items():
        named = _named(items if type(items) in (list, tuple) else [items])
        if len(dict(named)) < len(named):
            raise Invalid("two aggregations of a column have one name")
        wanted += [(column, item) for _, item in named]
        labels.append((column, tuple(label for label, _ in named)))
    return wanted, _two_levels(tuple(labels))
