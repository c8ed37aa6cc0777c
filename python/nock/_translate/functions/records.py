"""Functions that give several values: a tuple, a list, a dict or a Series."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock._compute.exprs import TRUE
from nock._decline import Decline
from nock._model import Column, Labels, dtypes
from nock._native import Expr, call, literal
from nock._translate.functions import inference
from nock._translate.functions.inference import Call, Inferred, Sort
from nock._translate.trials import trial
from nock._udf import containers, library
from nock._udf.constants import COLLECTIONS, is_plain
from nock._udf.context import Context, options_of
from nock._udf.paths import any_of, both, choose
from nock._udf.values import (
    NUMBERS,
    Items,
    Model,
    Reference,
    Scalar,
    Table,
    Value,
    class_of,
    describe,
    no_strings,
)

_CONTAINERS = (tuple, list, dict)
_MAX_FIELDS = 100
_MAX_MIXTURES = 200


class Record(Model):
    """A Series that the function makes, of values with distinct names or with none."""

    name = "a Series that the function makes"
    cls = pd.Series

    def __init__(self, context: Context, /, data: Value, index: Value = None) -> None:
        self.fields: dict[Any, Value] = {}
        if index is None and class_of(data) is dict:
            self.fields = library.dict_contents(context, data)
        elif class_of(data) in (list, tuple):
            values = containers.fixed(context, data)
            names = range(len(values)) if index is None else containers.fixed(context, index)
            if len(names) == len(values) and (index is None or set(map(type, names)) == {str}):
                self.fields = dict(zip(names, values, strict=True)) if len(set(names)) == len(names) else {}
        self.is_named = index is not None or class_of(data) is dict
        if not self.fields or (self.is_named and set(map(type, self.fields)) != {str}):
            raise Decline("a Series of something other than values with distinct names")


class Shape(NamedTuple):
    """`names` are a dict's keys or a Series' index, or None for places."""

    cls: type
    names: tuple[Hashable, ...] | None

    def made_of(self, values: Sequence[Any]) -> Any:
        data = values if self.names is None else dict(zip(self.names, values, strict=True))
        return self.cls(data)


def _parts(context: Context, value: Value) -> tuple[Shape, list[Value]] | None:
    """None unless it is a collection that has the same fields in every row."""
    if type(value) is Record:
        return Shape(pd.Series, tuple(value.fields) if value.is_named else None), list(value.fields.values())
    value = context.view(value)
    cls = class_of(value)
    if cls not in _CONTAINERS or type(value) is Scalar or (type(value) is Items and not value.is_fixed):
        return None
    if cls is dict:
        contents = value.contents if type(value) is Table else value
        return Shape(dict, tuple(contents)), list(contents.values())
    return Shape(cls, None), value.values if type(value) is Items else list(value)


def with_lists_held(context: Context, result: Value) -> Value:
    """The engine holds lists of strings itself, however long they are."""

    def held(context: Context, value: Value) -> Value:
        seen = context.view(value) if type(value) is Reference else None
        return seen if type(seen) is Scalar else no_strings() if seen == [] else value

    return context.each(held, result)


def has_records(context: Context, result: Value) -> bool:
    return any(_parts(context, value) is not None for _, value in options_of(result))


# As the columns of a frame.


class Expansion:
    """pandas gives each row's values one dtype, and then infers those of the columns. So it is shown a
    specimen of each *mixture* of sorts that occurs in a row. `mixture` numbers them."""

    def __init__(self, context: Context, result: Value) -> None:
        parts = [_parts(context, value) for _, value in options_of(result)]
        first = parts[0]
        if first is None or any(
            one is None or (one[0], len(one[1])) != (first[0], len(first[1])) for one in parts
        ):
            raise Decline("the function's results differ in shape between rows")
        self._shape, count = first[0], len(first[1])
        if not 0 < count <= _MAX_FIELDS or set(map(type, self._shape.names or "_")) != {str}:
            raise Decline(
                f"the function gives no values, more than {_MAX_FIELDS}, or names that are not strings"
            )
        self._fields = [context.each(_field, result, place) for place in range(count)]
        self._sorts: list[list[Sort]] = []
        self.mixture, weight = literal(dtypes.INT64, 0), 1
        for field in self._fields:
            sorts = _coarse(inference.sorts_of(context, field))
            if not sorts or weight * len(sorts) >= 2**63:
                raise Decline("the function's results hold objects, or values of too many sorts")
            own = literal(dtypes.INT64, 0)
            for place, condition in enumerate(sorts.values()):
                own = choose(condition, literal(dtypes.INT64, place * weight), own) if place else own
            self.mixture = context.kept(call("add", self.mixture, own))
            self._sorts.append(list(sorts))
            weight *= len(sorts)

    def _sorts_in(self, number: int) -> tuple[Sort, ...]:
        found = []
        for sorts in self._sorts:
            number, place = divmod(number, len(sorts))
            found.append(sorts[place])
        return tuple(found)

    def columns(self, how: Call, numbers: Sequence[int]) -> tuple[list[Column], Labels]:
        """Given the mixtures that occur."""
        mixtures = tuple(map(self._sorts_in, sorted(numbers)))
        found = _expanded(how, self._shape, mixtures) if len(mixtures) <= _MAX_MIXTURES else None
        if found is None:
            raise Decline("the engine has no columns like those that pandas makes of the function's results")
        each = zip(found[0], self._fields, zip(*mixtures, strict=True), strict=True)
        columns = [inference.column_as(one, field, frozenset(sorts)) for one, field, sorts in each]
        return columns, Labels.from_index(found[1])


def _field(context: Context, record: Value, place: int) -> Value:
    parts = _parts(context, record)
    assert parts is not None
    return parts[1][place]


def _coarse(sorts: dict[Sort, Expr]) -> dict[Sort, Expr]:
    """Whether a float is whole matters to no dtype of NumPy's."""
    found: dict[Sort, Expr] = {}
    for sort, condition in sorts.items():
        sort = sort._replace(detail="") if sort.detail == "whole" else sort
        found[sort] = any_of([found[sort], condition]) if sort in found else condition
    return found


@functools.lru_cache(maxsize=256)
def _expanded(
    how: Call, shape: Shape, mixtures: tuple[tuple[Sort, ...], ...]
) -> tuple[list[Inferred], pd.Index] | None:
    # A narrow number may lose digits in its row's dtype, and a list would add a dimension.
    held = (sort.type for sort in itertools.chain.from_iterable(mixtures) if sort.type is not None)
    if any(
        engine.kind == "V" or (engine.kind in "iuf" and engine not in (dtypes.INT64, dtypes.FLOAT64))
        for engine in held
    ):
        return None

    def frame_of(end: int, step: int) -> Any:
        rows = [[sort.specimens()[end] for sort in mixture] for mixture in mixtures[::step]]
        return trial(lambda: how.results(list(map(shape.made_of, rows))))

    first, second = frame_of(0, 1), frame_of(1, -1)
    names = list(shape.names or range(len(mixtures[0])))
    if not all(isinstance(frame, pd.DataFrame) and list(frame.columns) == names for frame in (first, second)):
        return None
    each = zip(names, zip(*mixtures, strict=True), strict=True)
    found = [inference.judged(first[name], second[name], sorts) for name, sorts in each]
    return None if None in found else (list(filter(None, found)), first.columns)


# As objects.


class Boxing:
    """The engine computes the members of each row's result as `columns`, and `objects` puts them together."""

    def __init__(self, context: Context, how: Call, result: Value) -> None:
        if not _keeps_objects(how):
            raise Decline("pandas looks inside these results for a dtype")
        self._context = context
        self.columns: list[Column] = []
        is_record = any_of(guard for guard, value in options_of(result) if class_of(value) in _CONTAINERS)
        self._is_record = self._asked(call("is_true", is_record), np.dtype(bool))
        self._made = self._maker(result, TRUE, True)

    def objects(self, frame: pd.DataFrame) -> np.ndarray:
        if not frame[self._is_record].any():
            raise Decline("pandas infers a dtype, since no row's result is a collection")
        return self._made(frame)

    def _asked(self, expr: Expr, dtype: dtypes.Dtype) -> int:
        self.columns.append(Column(expr, dtype))
        return len(self.columns) - 1

    def _maker(
        self, value: Value, where: Expr, is_whole: bool = False
    ) -> Callable[[pd.DataFrame], np.ndarray]:
        """What it gives is right in the rows `where`."""
        ways = [
            (guard, self._of_option(one, both(where, guard), is_whole)) for guard, one in options_of(value)
        ]
        others = [(self._asked(call("is_true", guard), np.dtype(bool)), make) for guard, make in ways[1:]]

        def made(frame: pd.DataFrame) -> np.ndarray:
            objects = ways[0][1](frame)
            for place, make in others:
                np.copyto(objects, make(frame), where=frame[place].to_numpy())
            return objects

        return made

    def _of_option(self, value: Value, where: Expr, is_whole: bool) -> Callable[[pd.DataFrame], np.ndarray]:
        if _is_immutable(self._context, value):
            return lambda frame: _array(itertools.repeat(value), frame)
        if type(value) is Scalar:
            return self._of_scalar(value, where)
        # A list or a dict inside another might be there twice, as one object.
        is_made = type(value) is Items or (type(value) is Reference and is_whole)
        parts = _parts(self._context, value) if is_made else None
        if parts is None:
            self._context.doubts_if(where, f"a result that {'is' if is_whole else 'holds'} {describe(value)}")
            return lambda frame: np.empty(len(frame), object)
        (cls, names), members = parts[0], [self._maker(member, where) for member in parts[1]]

        def made(frame: pd.DataFrame) -> np.ndarray:
            rows = zip(*(make(frame) for make in members), strict=True) if members else itertools.repeat(())
            return _array(map(cls, rows if names is None else map(zip, itertools.repeat(names), rows)), frame)

        return made

    def _of_scalar(self, value: Scalar, where: Expr) -> Callable[[pd.DataFrame], np.ndarray]:
        cls, expr = value.cls, value.expr
        if cls in NUMBERS:
            place = self._asked(call("coalesce", expr, literal(expr.type, 0)), np.dtype(cls))
            if issubclass(cls, np.generic):
                return lambda frame: _array(frame[place].to_numpy(), frame)
        else:
            is_time = cls in (pd.Timestamp, pd.Timedelta)
            found = inference.inferred(Call(None), frozenset([Sort(cls, expr.type)])) if is_time else None
            if found is None and cls not in inference.HELD_AS_OBJECTS:
                raise Decline(f"a result that holds {describe(value)}")
            only = choose(where, expr, literal(expr.type, None))
            place = self._asked(only, dtypes.OBJECT if found is None else found.dtype)
        return lambda frame: frame[place].to_numpy(object, copy=True)


def _is_immutable(context: Context, value: Value) -> bool:
    """All rows may share such a constant."""
    if type(value) is tuple:
        return all(_is_immutable(context, member) for member in value)
    return type(value) not in COLLECTIONS and is_plain(context, value)


def _array(objects: Any, frame: pd.DataFrame) -> np.ndarray:
    return np.fromiter(objects, object, len(frame))


@functools.lru_cache(maxsize=256)
def _keeps_objects(how: Call) -> bool:
    specimens: list[Any] = [(1,), ["a"], {"a": 1.5}]
    results = (trial(functools.partial(how.results, [one])) for one in specimens)
    return all(isinstance(found, pd.Series) and found.dtype == dtypes.OBJECT for found in results)
