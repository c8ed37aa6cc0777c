"""The calls of pandas' that do something of their own on a pipeline's frames."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import apache_beam as beam
import numpy as np
import pandas as pd

from nock import _deferred, _dispatch, _stand_in
from nock._callback import call_back
from nock._decline import Decline
from nock.beam import _arrays, _questions, _scalars, _sinks
from nock.beam._scalars import Scalar
from nock.beam._sources import is_beam_frame

_ARITHMETIC = [prefix + name for name in (*_scalars.ARITHMETIC, "div") for prefix in ("", "r")]
_OPERATORS = [*_ARITHMETIC, *_scalars.COMPARISONS]
_LOGIC = [prefix + name for name in _scalars.LOGIC for prefix in ("", "r")]
_IN_PLACE = [f"i{name}" for name in _scalars.ARITHMETIC + _scalars.LOGIC]
_TAKING_COLUMNS = {
    *(
        f"{cls}.{form}"
        for cls in ("Series", "DataFrame")
        for name in _OPERATORS
        for form in (name, f"__{name}__")
    ),
    *(f"Series.__{name}__" for name in _LOGIC + _IN_PLACE),
    *(f"Series.{name}" for name in ("fillna", "clip", "where", "mask", "between")),
}


def _described(obj: Any) -> str:
    frame = _deferred.frame_of(obj, with_metadata=True)
    pairs = zip(frame.labels, frame.columns, strict=True)
    lines = [f"\n  {label!r}: {column.narrow_dtype}" for label, column in pairs]
    return f"<deferred {type(obj).__name__} of a Beam pipeline>{''.join(lines)}"


def _shown(show: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def taken(obj: Any) -> Any:
        if _questions.current.trace is not None:
            raise _questions.refusal("the code shows a frame")
        return show(obj)

    return taken


def _piped(obj: Any, other: Any) -> Any:
    return other.__ror__(obj) if isinstance(other, beam.PTransform) else NotImplemented


def _given_a_path(sink: Callable[..., Any]) -> Callable[..., Any]:
    """Without one, pandas returns what it would write."""

    def taken(obj: Any, *args: Any, **kwargs: Any) -> Any:
        kwargs = {"path" if name == "path_or_buf" else name: value for name, value in kwargs.items()}
        has_path = (args[0] if args else kwargs.get("path")) is not None
        return sink(obj, *args, **kwargs) if has_path else NotImplemented

    return taken


def _quantile(*args: Any, **kwargs: Any) -> Any:
    try:
        return _dispatch.translate(_scalars.quantile, args, kwargs)
    except Decline:
        return NotImplemented


# Each is asked if the call is on a pipeline's frame, or on a stand-in for one. It may return NotImplemented.
TAKEN_OVER: dict[str, Callable[..., Any]] = {
    "DataFrame.__repr__": _shown(_described),
    "Series.__repr__": _shown(_described),
    "DataFrame._repr_html_": _shown(lambda obj: None),
    "DataFrame.__or__": _piped,
    "Series.__or__": _piped,
    "Series.quantile": _quantile,
    "DataFrame.to_csv": _given_a_path(_sinks.to_csv),
    "Series.to_csv": _given_a_path(_sinks.to_csv),
    "DataFrame.to_parquet": _given_a_path(_sinks.to_parquet),
}


def take_over(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if Scalar in map(type, (*args, *kwargs.values())):
        return _given_a_scalar(name, args, kwargs)
    if _arrays.are_among((*args, *kwargs.values())):
        return _given_an_array(name, args, kwargs)
    if name not in TAKEN_OVER or not args:
        return NotImplemented
    recipe = _stand_in.recipe_of(args[0])
    return (
        TAKEN_OVER[name](*args, **kwargs)
        if is_beam_frame(recipe.source if recipe else args[0])
        else NotImplemented
    )


def _given_a_scalar(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if name in _TAKING_COLUMNS:
        return _scalars.with_scalars(name.partition(".")[2], args[0], args[1:], kwargs)
    if name == "DataFrame.__setitem__" and pd.api.types.is_scalar(args[1]):
        return call_back(args[0].__setitem__, args[1], _scalars.beside(args[0], args[2]))
    raise _questions.refusal(f"{name} needs the value of a reduction")


def _given_an_array(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    owner, _, method = name.partition(".")
    if owner == "numpy":
        return _arrays.chosen_among(getattr(np, method), args, kwargs)
    if not kwargs and type(args[-1]) is _arrays.Array and is_beam_frame(args[0]):
        if name == "DataFrame.__setitem__" and pd.api.types.is_scalar(args[1]):
            return call_back(args[0].__setitem__, args[1], _arrays.beside(args[0], args[2], False))
        if owner == "Series" and len(args) == 2 and method.strip("_") in (*_OPERATORS, *_LOGIC):
            return call_back(getattr(args[0], method), _arrays.beside(args[0], args[1], True))
    raise _questions.refusal(f"{name} needs the values of an array")
