"""What `numpy.where` and `numpy.select` give on a pipeline's columns: an array to put beside them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from nock import _deferred
from nock._callback import call_back
from nock._model import Frame, dtypes
from nock._model.relatives import over_common_rows
from nock.beam import _choices, _questions


class _Values(NamedTuple):
    """`source` is the column that the array would make."""

    source: pd.Series


class Array:
    def __init__(self, frame: Frame) -> None:
        vars(self)[_deferred.STATE] = _Values(_deferred.new_series(frame))
        _questions.note_made(self)

    def __repr__(self) -> str:
        return "<deferred array of a Beam pipeline>"

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _questions.refusal("the code needs the values of an array")

    def __getattr__(self, name: str) -> Any:
        if hasattr(np.ndarray, name) and name[0] != "_":
            self._refuse()
        raise AttributeError(f"a deferred array has no attribute {name!r}")


for _name, _member in vars(np.ndarray).items():
    if _name.startswith("__") and callable(_member) and _name not in {*vars(object), "__class_getitem__"}:
        setattr(Array, _name, Array._refuse)
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "str", "format", "reduce_ex"):
    setattr(Array, f"__{_name}__", Array._refuse)


def _series(array: Array) -> pd.Series:
    _questions.note_used(array)
    values: _Values = _choices.state_of(array)
    return values.source


def _is_text(value: Any) -> bool:
    return type(value) is Array and _deferred.frame_of(_series(value)).only.narrow_dtype == dtypes.STR


def beside(obj: Any, array: Array, is_operand: bool) -> pd.Series:
    """The array with the object's index, and its name."""
    frames = over_common_rows([_deferred.frame_of(obj, True), _deferred.frame_of(_series(array))])
    if frames is None or (is_operand and _is_text(array)):
        array._refuse()
    own, given = frames
    return _deferred.new_series(own.series(given.only, obj.name if obj.ndim == 1 else None))


def chosen_among(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Calls one of those two with columns in place of arrays."""
    given = [*args[1:], *kwargs.values()]
    values = [one for own in given for one in (own if type(own) in (list, tuple) else [own])]
    if any(map(_is_text, values)) and not all(type(one) is str or _is_text(one) for one in values):
        raise _questions.refusal("NumPy may make text of values beside an array of text")

    def column(value: Any) -> Any:
        if type(value) in (list, tuple):
            return list(map(column, value))
        return _series(value) if type(value) is Array else value

    return call_back(function, *map(column, args), **{name: column(one) for name, one in kwargs.items()})


def are_among(values: Any) -> bool:
    return any(
        type(one) is Array or (type(one) in (list, tuple) and Array in map(type, one)) for one in values
    )
