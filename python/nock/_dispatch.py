"""What happens behind a gate: the translation is tried, and if it declines the call is left to pandas."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import pandas as pd

from nock import _deferred, _elsewhere, _errors, _ranks, _stand_in
from nock import _pandas_private as private
from nock._blame import blamed_labels, name_columns
from nock._convert import inward
from nock._decline import Decline, Delegated, Invalid, Skip, Unsettled
from nock._model.source import NeedsValues
from nock._native import PlanError
from nock._options import options
from nock._registry import TRANSLATIONS
from nock._remote.urls import Secrets
from nock._replay import holds_callback, replay
from nock._report import Fallback, as_engine, record_fallback, totals

_REASON = "_nock_reason"  # on a group-by or window of pandas' own: why it is not a stand-in
_PREPARED = private.GroupBy | private.BaseWindow | pd.api.typing.Resampler
_USER_ERRORS = (
    KeyError,
    TypeError,
    AttributeError,
    ValueError,
    NotImplementedError,
    pd.errors.DataError,
    pd.errors.SpecificationError,
)


class Pass:
    """Tells the gate to call pandas itself, so no frame of ours is on the stack, then `finish` or `fail`."""

    __slots__ = ("blamed", "finish", "review")

    def __init__(
        self,
        finish: Callable[[Any], None],
        blamed: Sequence[Hashable] = (),
        review: Callable[[Any], None] | None = None,
    ) -> None:
        self.finish = finish if review is None else _in_turn(review, finish)
        self.review = review
        self.blamed = blamed

    def fail(self, error: BaseException) -> None:
        name_columns(error, self.blamed)
        if self.review is not None:
            self.review(error)


def _in_turn(first: Callable[[Any], None], second: Callable[[Any], None]) -> Callable[[Any], None]:
    def both(result: Any) -> None:
        first(result)
        second(result)

    return both


UNCOUNTED = Pass(lambda result: None)


class Call:
    """One of pandas' public callables.

    `unwrap` gives what the translation takes in place of the first argument. `reach`, if that is a
    DataFrame or Series, is the attribute that leads back from it: "str", "loc".
    """

    __slots__ = ("function", "name", "reach", "translation", "unwrap")

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        unwrap: Callable[[Any], Any] | None = None,
        reach: str | None = None,
    ) -> None:
        self.name = name
        self.function = function
        self.unwrap = unwrap
        self.reach = reach
        self.translation = TRANSLATIONS.get(name)

    def handle(self, /, *args: Any, **kwargs: Any) -> Any:
        if _deferred.current.passes_calls:
            return UNCOUNTED
        carrier = _elsewhere.carrier
        if (
            carrier is not None
            and (taken := carrier.take_over(self.name, self.handle, args, kwargs)) is not NotImplemented
        ):
            return taken
        translation = self.translation
        if translation is None:
            return self._fall_back(args, kwargs, "nock has no translation of it")
        review: Callable[[Any], None] | None = translation.review and functools.partial(
            translation.review, args, kwargs
        )
        failing = _errors.current
        outer_may_fail, failing.may_fail = failing.may_fail, False
        failing.cannot_wait = False
        expected: tuple[type[Exception], ...] = ()
        columns: Sequence[Any] = ()
        instead = None
        outer = failing.operands, failing.call
        try:
            operands = args if self.unwrap is None else (self.unwrap(args[0]), *args[1:])
            failing.operands, failing.call = operands, self.name
            if carrier is None:
                result = as_engine(translate, translation.function, operands, kwargs)
            else:
                result = as_engine(carrier.translate, self.name, translation.function, operands, kwargs)
        except Skip:
            if review is not None and (secrets := self._secrets(args, kwargs)):
                review = _in_turn(review, secrets.hide_in)
            return UNCOUNTED if review is None else Pass(UNCOUNTED.finish, (), review)
        except Decline as decline:
            reason, instead, columns = decline.reason, decline.instead, decline.columns
            expected = _USER_ERRORS if isinstance(decline, Invalid) else ()
        except PlanError as error:
            reason, expected = str(error), (TypeError,)
        else:
            if type(result) is Delegated:
                return result.result
            if type(result) is _stand_in.StandIn:
                return _stand_in.make(result, self.function, args, kwargs)
            if translation.counted and not translation.rowless and result is not NotImplemented:
                totals.native_calls += 1
            if options.eager or failing.cannot_wait or _errors.is_due():
                _deferred.force_if_here(operands[0] if result is None else result)
            return result
        finally:
            failing.may_fail, (failing.operands, failing.call) = outer_may_fail, outer

        blamed = self._blamed(args, kwargs, columns)
        if expected and instead is None:
            try:
                self._replay(args, kwargs, expected)
            except expected as error:
                name_columns(error, blamed)
                raise
        if not translation.counted:
            return Pass(lambda result: _remember_reason(result, reason), blamed)
        if secrets := self._secrets(args, kwargs):
            reason = secrets.hidden(reason)
            review = secrets.hide_in if review is None else _in_turn(review, secrets.hide_in)
            instead = instead and secrets.hiding()(instead)
        fallback = self._fall_back(args, kwargs, reason)
        if instead is None:
            return Pass(fallback.finish, blamed, review)
        result = instead()
        Pass(fallback.finish, (), review).finish(result)
        return result

    def _secrets(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Secrets | None:
        """The credentials that a reader or a writer is given."""
        if not self.name.rpartition(".")[2].startswith(
            ("read_", "to_csv", "to_json", "to_parquet", "to_feather")
        ):
            return None
        return Secrets([*args[:2], *kwargs.values()], kwargs.get("storage_options"))

    def _blamed(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], columns: Sequence[Any]
    ) -> list[Hashable]:
        """The columns to name if pandas raises. What a user's function raises is left as it is."""
        if holds_callback(args) or holds_callback(tuple(kwargs.values())):
            return []
        recipe = _stand_in.recipe_of(args[0]) if args else None
        if recipe is not None and isinstance(args[0], private.GroupBy | private.DatetimeResampler):
            return blamed_labels([recipe.state.source], columns)
        return blamed_labels(self._operands(args, kwargs), columns)

    def _replay(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], expected: tuple[type[Exception], ...]
    ) -> None:
        reach = self.reach
        if reach is None or self.unwrap is None:
            replay(self.function, args, kwargs, expected)
            return

        def through_accessor(obj: Any, /, *rest: Any, **keywords: Any) -> Any:
            return self.function(getattr(obj, reach), *rest, **keywords)

        replay(through_accessor, (self.unwrap(args[0]), *args[1:]), kwargs, expected)

    def _fall_back(self, args: tuple[Any, ...], kwargs: dict[str, Any], reason: str) -> Pass:
        if self.name.startswith("DatetimeIndex."):
            return _timed(lambda result: record_fallback(self.name, reason))
        operands = self._operands(args, kwargs)
        if args and isinstance(args[0], _PREPARED):
            reason = vars(args[0]).get(_REASON, reason)
        if _elsewhere.carrier is not None:
            _elsewhere.carrier.declined(self.name, operands, reason)
        if not operands:  # a reader, whose size is known only afterwards
            return _timed(lambda result: self._record_if_large(result, reason))
        if not any(map(_is_known_large, operands)):
            self._gather(operands)
            if not any(map(_is_known_large, operands)):
                return UNCOUNTED
        fallback = record_fallback(self.name, reason)
        self._gather(operands)
        return _timed(lambda result: fallback)

    def _gather(self, operands: list[Any]) -> None:
        try:
            _deferred.force(*operands)
        except MemoryError as error:
            if not _ranks.are_joined():
                raise
            raise MemoryError(
                f"{self.name} needs pandas, so every rank needs all of its input, which does not fit: {error}"
            ) from None

    def _record_if_large(self, result: object, reason: str) -> Fallback | None:
        is_large = isinstance(result, private.NDFrame) and _is_known_large(result)
        return record_fallback(self.name, reason) if is_large else None

    def _operands(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """The DataFrames and Series that pandas is about to work on."""
        operands: list[Any] = []
        _stand_in.replace_frames(args, kwargs, operands.append)
        if (
            args
            and not isinstance(args[0], private.NDFrame | pd.Index)
            and not self.name.startswith("pandas.")
        ):
            recipe = _stand_in.recipe_of(args[0])
            subject = private.subject_of(args[0]) if recipe is None else _stand_in.subject_of(args[0], recipe)
            if isinstance(subject, private.NDFrame):
                operands.append(subject)
        return operands


def translate(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs a translation, again for each column that turns out to need converting."""
    current = _deferred.current
    outer = current.conversions
    outer_imports, current.imports = current.imports, {}
    outer_settles = current.settles
    latest: inward.Converted | None = None
    try:
        while True:
            try:
                return function(*args, **kwargs)
            except NeedsValues as need:
                conversions = current.conversions or {}
                key = need.source.key()
                # A conversion goes unused if the translation makes its source anew at each attempt.
                if key in conversions or (latest is not None and not latest.is_used):
                    raise
                latest = inward.convert(need.source)
                if latest.array is None:
                    raise
                current.conversions = {**conversions, key: latest}
            except Unsettled:
                if current.settles:
                    raise
                current.settles, latest = True, None
            except TypeError as error:
                if error.__traceback__ is None or error.__traceback__.tb_next is not None:
                    raise
                raise Decline(f"its arguments are not supported ({error})") from None
    finally:
        if outer_imports:
            outer_imports.clear()  # this call came from a user's function, which may have changed anything
        current.imports, current.settles = outer_imports, outer_settles
        if current.conversions is not outer:
            current.conversions = outer


def _is_known_large(obj: Any) -> bool:
    frame = _deferred.plan_of(obj)
    return (len(obj.index) if frame is None else frame.rows.count or 0) >= options.min_rows


def _timed(record: Callable[[Any], Fallback | None]) -> Pass:
    start = time.perf_counter()

    def finish(result: Any) -> None:
        seconds = time.perf_counter() - start
        fallback = record(result)
        if fallback is not None:
            fallback.seconds = seconds

    return Pass(finish)


def _remember_reason(result: object, reason: str) -> None:
    if isinstance(result, _PREPARED):
        vars(result)[_REASON] = reason


def handle_indexing(of_frame: Call, of_series: Call, indexer: Any, key: Any, /, *value: Any) -> Any:
    call = of_series if isinstance(indexer.obj, pd.Series) else of_frame
    parts = key if type(key) is tuple else (key,)
    if call.reach == "iloc" and all(map(pd.api.types.is_integer, parts)):
        may_seek = not value and len(parts) <= indexer.obj.ndim and _deferred.is_deferred(indexer.obj)
        return call.handle(indexer, key) if may_seek else UNCOUNTED
    if call.translation is None and not value and all(map(pd.api.types.is_scalar, parts)):
        return UNCOUNTED
    return call.handle(indexer, key, *value)


def grouping_of(group_by: Any) -> Any:
    recipe = _stand_in.recipe_of(group_by)
    if recipe is None:
        if _REASON not in vars(group_by) and private.is_over_bins(group_by):
            raise Skip  # a column of a resampler that was too short for the engine
        raise Decline(vars(group_by).get(_REASON, "pandas made the group-by"))
    if _stand_in.is_stale(recipe):
        raise Decline("the group-by's input changed after it was made")
    return recipe.state


def window_of(window: Any) -> Any:
    if _stand_in.recipe_of(window) is None:
        raise Decline(vars(window).get(_REASON, "pandas made the window"))
    return grouping_of(window)


def series_of(accessor: Any) -> Any:
    recipe = _stand_in.recipe_of(accessor)
    return private.accessor_series(accessor) if recipe is None else recipe.state


def categorical_of(accessor: Any) -> Any:
    recipe = _stand_in.recipe_of(accessor)
    if recipe is None:
        raise Skip  # pandas' own accessor does not keep its Series
    return recipe.state


def indexed_object(indexer: Any) -> Any:
    if indexer.axis is not None:
        raise Decline("the indexer has an axis")
    return indexer.obj
