"""Accessors and group-bys of deferred objects.

A stand-in is an instance of pandas' real class whose constructor has not run. Translations see its
`state`. When pandas reads one of its attributes, the call that made it is repeated in pandas, and the
stand-in takes over the result's attributes.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from nock import _pandas_private as private
from nock._deferred import STATE, new_frame, plan_of, snapshot, was_rescued
from nock._elsewhere import CHOICES

_NARROW = "_nock_narrow"


class StandIn(NamedTuple):
    """What a translation returns to give the user a stand-in of class `cls`.

        @translates("DataFrame.groupby", counted=False)
        def groupby(frame, by, ...):
            return StandIn(DataFrameGroupBy, Grouping(frame, keys, ...))

        @translates("DataFrameGroupBy.__getitem__", counted=False)
        def select(grouping: Grouping, key):
            return StandIn(SeriesGroupBy, replace(grouping, selection=key))

    pandas fixes the keys of a group-by when it is made, but reads the values when it aggregates. So the
    state should hold the object itself, and the keys as a `Frame`; `align` brings the two together.
    """

    cls: type
    state: Any


class Recipe(NamedTuple):
    """A stand-in's state, and the call that makes the real thing."""

    state: Any
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    source: Any  # the DataFrame or Series underneath, which may have changed since `args` was recorded


def make(
    stand_in: StandIn, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    parent = recipe_of(args[0])
    source = args[0] if parent is None else parent.source
    if parent is None and issubclass(stand_in.cls, private.GroupBy | private.DatetimeResampler):
        args, kwargs = replace_frames(args, kwargs, snapshot)
    if stand_in.cls is pd.api.typing.SeriesGroupBy and type(args[0]) is pd.api.typing.DataFrameGroupBy:
        source = snapshot(source)  # pandas takes the column now
    obj: Any = object.__new__(stand_in.cls)
    obj.__dict__[STATE] = Recipe(stand_in.state, function, args, kwargs, source)
    return obj


def recipe_of(obj: object) -> Recipe | None:
    state = getattr(obj, "__dict__", {})
    recipe = state.get(STATE)
    if type(recipe) is not Recipe:
        return None
    return state[CHOICES].now(recipe) if CHOICES in state else recipe


def is_stale(recipe: Recipe) -> bool:
    """Whether a group-by's state may refer to plans whose inputs are gone."""
    while (parent := recipe_of(recipe.args[0])) is not None:
        recipe = parent
    operands: list[Any] = []
    replace_frames(recipe.args, recipe.kwargs, operands.append)
    return any(map(was_rescued, operands))


def replace_frames(
    args: tuple[Any, ...], kwargs: dict[str, Any], replace: Callable[[Any], Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments, with `replace` applied to each DataFrame or Series, also one container down."""

    def item(value: Any) -> Any:
        return replace(value) if isinstance(value, private.NDFrame) else value

    def argument(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(item, value))
        if type(value) is dict:
            return {key: item(inner) for key, inner in value.items()}
        return item(value)

    return tuple(map(argument, args)), {name: argument(value) for name, value in kwargs.items()}


def subject_of(obj: Any, recipe: Recipe) -> Any:
    """What pandas will work on. A group-by of one deferred column needs only that and its keys."""
    state = vars(obj)
    if _NARROW not in state and type(obj) is pd.api.typing.SeriesGroupBy and "obj" not in state:
        narrow = _keys_and_selection(recipe)
        if narrow is not None:
            state[_NARROW] = narrow
    return state.get(_NARROW, recipe.source)


def _keys_and_selection(recipe: Recipe) -> Any:
    parent = recipe_of(recipe.args[0])
    if parent is None or type(parent.args[0]) is not pd.DataFrame or len(recipe.args) != 2:
        return None
    frame = plan_of(recipe.source)
    if (
        parent.function.__name__ != "groupby"
        or frame is None
        or frame is not plan_of(parent.args[0])
        or not frame.labels.is_unique
    ):
        return None
    keys = parent.args[1] if len(parent.args) > 1 else parent.kwargs.get("by")
    names = [*(keys if type(keys) is list else [keys]), recipe.args[1]]
    if not frame.labels.is_plain or not all(type(name) is str and name in frame.labels for name in names):
        return None
    return new_frame(frame.select(sorted(set(map(frame.labels.position, names)))))


def _realise(obj: Any, recipe: Recipe) -> None:
    args, parent = recipe.args, recipe_of(recipe.args[0])
    if parent is not None and (narrow := subject_of(obj, recipe)) is not recipe.source:
        args = (parent.function(narrow, *parent.args[1:], **parent.kwargs), *args[1:])
    elif parent is not None and recipe.source is not parent.source and args[0].obj is parent.source:
        args = (copy.copy(args[0]), *args[1:])
        args[0].obj = recipe.source
    real = recipe.function(*args, **recipe.kwargs)
    attributes = dict(vars(real))
    if isinstance(real, private.GroupBy) and real.obj is recipe.args[0]:
        attributes["obj"] = recipe.source
    obj.__dict__.update(attributes)


class _Unset:
    """Reached only when an instance lacks the attribute, as a stand-in does."""

    def __init__(self, name: str, default: tuple[object, ...]) -> None:
        self.name = name
        self.default = default

    def __get__(self, obj: object, cls: type | None = None) -> Any:
        recipe = recipe_of(obj)
        if recipe is not None:
            _realise(obj, recipe)
            if self.name in obj.__dict__:
                return obj.__dict__[self.name]
        if self.default:
            return self.default[0]
        raise AttributeError(self.name)


def _picklable_state(obj: Any) -> dict[str, Any]:
    recipe = recipe_of(obj)
    if recipe is not None:
        _realise(obj, recipe)
    return {name: value for name, value in vars(obj).items() if name not in (STATE, _NARROW)}


def prepare_classes() -> None:
    """Lasts for the life of the process, so that stand-ins outlive `uninstall`."""
    for cls, names in private.STAND_IN_ATTRIBUTES.items():
        setattr(cls, STATE, None)
        cls.__getstate__ = _picklable_state  # type: ignore[method-assign,assignment]
        for name in names:
            setattr(cls, name, _Unset(name, (getattr(cls, name),) if hasattr(cls, name) else ()))
