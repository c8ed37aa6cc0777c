"""What the front end is told when it would look at a pipeline's rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from nock import _errors
from nock._elsewhere import NeedsRows
from nock._model import Frame, Gap
from nock._native import Plan
from nock._translate.group_by import Grouping
from nock.beam import _arrays, _calls, _choices, _questions, _scalars, _sources, _variants
from nock.beam._bounded_bins import ON_BOUNDED
from nock.beam._streams import answers
from nock.beam._streams.resampling import ON_STREAMS

# These only make further calls, and the user's functions among those must run once.
_OF_OTHER_CALLS = ("DataFrame.pipe", "Series.pipe", "DataFrame.assign")
_DTYPES = ("DataFrame.dtypes", "Series.dtypes", "Series.dtype")


class BeamCarrier:
    """See `nock._elsewhere.Carrier`."""

    def holds(self, plan: Plan) -> bool:
        return bool(_sources.sources_in(plan))

    def is_stream(self, plan: Plan) -> bool:
        return _sources.is_stream(_sources.sources_in(plan))

    def translate(self, name: str, usual: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        if name in ON_STREAMS:
            obj = args[0].source if isinstance(args[0], Grouping) else args[0]
            if sources := _sources.sources_of(obj):
                usual = (ON_STREAMS if _sources.is_stream(sources) else ON_BOUNDED).get(name, usual)
        return answers.translate(usual, args, kwargs)

    def refusal(self) -> NeedsRows:
        return _questions.refusal()

    def has_rows(self, plan: Plan, usually: bool = False) -> bool:
        if self.is_stream(plan):
            return usually or answers.has_rows(plan)
        return _questions.has_rows(plan, usually)

    def has_gap(self, gap: Gap) -> bool:
        return _questions.has_gap(gap)

    def can_compare(self, plan: Plan) -> bool:
        return _questions.can_ask(plan)

    def take_over(self, name: str, handle: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        if not _sources.are_known() or name in _OF_OTHER_CALLS:
            return NotImplemented
        if _questions.current.run is not None:
            return _calls.take_over(name, args, kwargs)
        if name in _DTYPES:
            return _choices.shown_dtypes(lambda: handle(*args, **kwargs))
        subject = args[0].obj if ".loc." in name or ".iloc." in name else args[0] if args else None
        return _choices.decide(lambda: handle(*args, **kwargs), subject)

    def decide(self, call: Callable[[], Any]) -> Any:
        return _choices.decide(call)

    def declined(self, name: str, operands: Iterable[Any], reason: str) -> None:
        if any(map(_sources.is_beam_frame, operands)):
            raise _questions.refusal(f"{name} needs pandas, because {reason}")

    def reduced(self, how: Any, frame: Frame, is_series: bool) -> Any:
        called = (_errors.current.call or "").rpartition(".")[2]
        if {"product": "prod", "kurtosis": "kurt"}.get(called, called) != how.name:
            raise _questions.refusal()  # some other translation wants the value
        return _scalars.reduced(how, frame) if is_series else _scalars.reduced_columns(how, frame)

    def array(self, column: Frame) -> Any:
        return _arrays.Array(column)

    def may_fail(self) -> None:
        if _questions.current.trace is not None and _errors.user_has_handler(_variants.CALLER):
            raise _questions.refusal("a call that some values make fail is in a try or with block")
