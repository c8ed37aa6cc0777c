"""Which of pandas' callables get a gate, and how each gate behaves."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import typing as classes

from nock import _dispatch, _native, _ranks
from nock import _pandas_private as private
from nock._dispatch import Call
from nock._registry import TRANSLATIONS
from nock._sentries import COMPUTED_PROPERTIES, SPECIAL_METHODS, Patch, chained_warning, members_of, reader

# Display, plotting, handing data over, and calls that only prepare another: never a fallback.
_NEVER_COUNTED = frozenset(
    {
        *("boxplot", "hist", "info", "memory_usage", "to_clipboard", "to_html", "to_latex", "to_markdown"),
        *("to_string", "to_dict", "to_list", "tolist", "to_numpy", "to_records", "to_xarray", "item"),
        *("items", "iterrows", "itertuples", "keys", "get", "squeeze", "set_flags", "pipe"),
        *("groupby", "rolling", "expanding", "ewm", "resample", "array", "col", "from_dummies"),
    }
)
# Views of concrete data. On deferred data they evaluate all of it, and that is worth reporting.
_VIEWS = frozenset(
    {
        *("add_prefix", "add_suffix", "droplevel", "filter", "head", "pop", "rename", "rename_axis"),
        *("reorder_levels", "select_dtypes", "set_axis", "swaplevel", "tail", "to_frame"),
    }
)
# On concrete data the engine must win back the time that a translation takes. docs/front-end.md lists these.
# One quick pass in NumPy, or none: a few milliseconds for a million rows.
_LIGHT = (SPECIAL_METHODS - {"__getitem__"}) | {
    *("abs", "add", "sub", "mul", "div", "truediv", "eq", "ne", "lt", "le", "gt", "ge", "between", "astype"),
    *("isna", "isnull", "notna", "notnull", "count", "sum", "mean", "min", "max", "any", "all", "equals"),
    *(
        "idxmin",
        "idxmax",
        "argmin",
        "argmax",
        "hasnans",
        "skew",
        "kurt",
        "first_valid_index",
        "last_valid_index",
    ),
    *("assign", "insert", "shift", "diff", "ffill", "bfill", "cumsum", "cumprod"),
}
# About ten milliseconds for a million rows.
_BRISK = frozenset(
    {
        *("std", "var", "sem", "cov", "pct_change", "cummin", "cummax", "unique", "duplicated", "factorize"),
        *("concat", "resample", "asfreq", "merge_asof", "get_dummies"),
    }
)


def _size_rule(name: str) -> int:
    if name == "astype":
        return _native.GATE_LIGHT | _native.GATE_CASTS
    return _native.GATE_LIGHT if name in _LIGHT else _native.GATE_BRISK if name in _BRISK else 0


class _Owner(NamedTuple):
    """A class whose methods get gates; `subject` is the attribute that holds its data."""

    name: str
    cls: type
    subject: str | None = None
    unwrap: Callable[[Any], Any] | None = None
    reach: str | None = None


def _owners() -> Iterator[_Owner]:
    yield _Owner("DataFrame", pd.DataFrame)
    yield _Owner("Series", pd.Series)
    yield _Owner("Series.str", private.StringMethods, private.STRING_SUBJECT, _dispatch.series_of, "str")
    yield _Owner(
        "Series.cat",
        private.CategoricalAccessor,
        private.CATEGORICAL_SUBJECT,
        _dispatch.categorical_of,
        "cat",
    )
    for cls in private.TEMPORAL_ACCESSORS:
        yield _Owner("Series.dt", cls, private.TEMPORAL_SUBJECT, _dispatch.series_of, "dt")
    for cls in (classes.DataFrameGroupBy, classes.SeriesGroupBy):
        yield _Owner(cls.__name__, cls, "obj", _dispatch.grouping_of)
    yield _Owner("GroupByNthSelector", private.NthSelector, private.NTH_SUBJECT, _dispatch.grouping_of)
    for cls in (classes.Rolling, classes.Expanding, classes.ExponentialMovingWindow):
        yield _Owner(cls.__name__, cls, "obj", _dispatch.window_of)
    yield _Owner("Window", classes.Window, "obj")
    yield _Owner("Resampler", classes.Resampler, "obj", _dispatch.grouping_of)


@functools.cache
def patches() -> list[Patch]:
    found = [patch for owner in _owners() for patch in _class_patches(owner)]
    found += _indexer_patches(private.LocIndexer, "loc")
    found += _indexer_patches(private.ILocIndexer, "iloc")
    found += _function_patches()
    found += _index_patches()
    if _ranks.count() > 1:
        from nock._joint.calls import with_writers

        return with_writers(found)
    return found


def add_detours() -> None:
    """NumPy's functions stay the same objects, so these gates are never taken out, only closed."""
    for name, flags in (("where", 0), ("select", _native.GATE_CONTAINERS)):
        _native.add_detour(getattr(np, name), functools.partial(_numpy_gate, name, flags))


def _numpy_gate(name: str, flags: int, function: Callable[..., Any]) -> _native.Gate:
    handler = Call(f"numpy.{name}", function).handle
    return _native.Gate(function, handler, f"numpy:{name}", flags | _native.GATE_DEFERRED_ONLY, None, None)


def _class_patches(owner: _Owner) -> Iterator[Patch]:
    for name, member in members_of(owner.cls).items():
        full_name = f"{owner.name}.{name}"
        is_method = type(member) is FunctionType
        if full_name not in TRANSLATIONS and not _computes(owner, name, member):
            continue
        if not hasattr(member, "__get__"):
            continue  # somebody's mock
        gate: object
        if is_method:
            gate = _method_gate(owner, name, member)
        else:
            getter = _method_gate(owner, name, reader(member, owner.cls))
            setter = (
                _method_gate(owner, f"{name}=", member.__set__) if f"{full_name}=" in TRANSLATIONS else None
            )
            gate = _native.AttributeGate(member, getter, setter)
        yield Patch(owner.cls, name, gate, vars(owner.cls).get(name))


def _computes(owner: _Owner, name: str, member: object) -> bool:
    if name.startswith("_"):
        is_frame = owner.subject is None
        return (
            name in SPECIAL_METHODS and (is_frame or owner.reach is not None) and type(member) is FunctionType
        )
    if type(member) is FunctionType:
        return name not in _NEVER_COUNTED or (owner.reach is not None and name != "pipe")
    if owner.reach == "dt":
        return type(member) is property and name not in ("tz", "unit")
    return owner.subject is None and name in COMPUTED_PROPERTIES and f"{owner.name}.{name}" != "Series.T"


def _method_gate(owner: _Owner, name: str, function: Callable[..., Any]) -> _native.Gate:
    call = Call(f"{owner.name}.{name}", function, owner.unwrap, owner.reach)
    flags = _flags(call, name)
    warning = None
    if owner.unwrap is not None:
        flags |= _native.GATE_STAND_IN
    if owner.subject is None:
        warning, in_place = chained_warning(name)
        flags |= in_place | _size_rule(name)
    if owner.cls is classes.Resampler:
        flags |= _size_rule("resample")
    if name == "to_sql":  # even a few rows may replace a table that a deferred frame reads
        flags |= _native.GATE_ALWAYS
    if name == "__init__":
        flags |= _native.GATE_CONTAINERS
    if owner.subject is None and name == "__getitem__":
        flags |= _native.GATE_KEYED
    if owner.cls is pd.DataFrame and name in ("__getitem__", "set_index"):
        flags |= _native.GATE_VIEWS
    path = f"{owner.cls.__module__}:{owner.cls.__name__}.{name}"
    return _native.Gate(function, call.handle, path, flags, owner.subject, warning)


def _flags(call: Call, name: str) -> int:
    flags = _native.GATE_WRITES if name == "__setitem__" else 0
    if call.translation is None:
        return flags | (_native.GATE_DEFERRED_ONLY if name in _VIEWS else 0)
    if call.translation.rowless:
        flags |= _native.GATE_DEFERRED_ONLY
    if call.translation.any_caller:
        flags |= _native.GATE_ANY_CALLER
    return flags


def _indexer_patches(cls: type, attribute: str) -> Iterator[Patch]:
    for name in ("__getitem__", "__setitem__"):
        function = getattr(cls, name)
        of_frame, of_series = (
            Call(f"{owner}.{attribute}.{name}", function, _dispatch.indexed_object, attribute)
            for owner in ("DataFrame", "Series")
        )
        handler = functools.partial(_dispatch.handle_indexing, of_frame, of_series)
        flags = _native.GATE_KEYED | (_native.GATE_WRITES if name == "__setitem__" else 0)
        gate = _native.Gate(function, handler, f"{cls.__module__}:{cls.__name__}.{name}", flags, "obj", None)
        yield Patch(cls, name, gate, vars(cls).get(name))


def _index_patches() -> Iterator[Patch]:
    """Only what has a translation: the rest of an Index is pandas' own, and is not counted."""
    cls = pd.DatetimeIndex
    for name, member in members_of(cls).items():
        if f"{cls.__name__}.{name}" in TRANSLATIONS:
            is_method = type(member) is FunctionType
            call = Call(f"{cls.__name__}.{name}", member if is_method else reader(member, cls))
            path = f"pandas:{call.name}"
            gate = _native.Gate(call.function, call.handle, path, _native.GATE_INDEX, None, None)
            patched = gate if is_method else _native.AttributeGate(member, gate, None)
            yield Patch(cls, name, patched, vars(cls).get(name))


def _function_patches() -> Iterator[Patch]:
    for name in pd.__all__:  # type: ignore[attr-defined]
        function = getattr(pd, name)
        if type(function) is not FunctionType or name in _NEVER_COUNTED:
            continue
        call = Call(f"pandas.{name}", function)
        flags = _flags(call, name) | _size_rule(name)
        if name.startswith("read_") or name == "eval":  # whose data is not among the arguments
            flags |= _native.GATE_ALWAYS
        if name == "concat":
            flags |= _native.GATE_CONTAINERS
        yield Patch(
            pd, name, _native.Gate(function, call.handle, f"pandas:{name}", flags, None, None), function
        )
