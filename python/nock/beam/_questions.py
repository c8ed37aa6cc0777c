"""What the front end asks about rows that do not exist yet: whether a left merge leaves gaps, say.

A function can be called again for each answer. Code that is not in one gets the usual answer, and a check.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from nock import _errors, _native
from nock._elsewhere import NeedsRows
from nock._model import Gap
from nock._native import Plan, call
from nock.beam import _sources


class Trace:
    """One call of a user's function.

    Attributes:
        asked: the plans about whose rows it has asked, and what it was told: `answers`, and then no.
        refusal: the first that it met, even if it caught that.
        unused: the deferred scalars that have gone into nothing that nock knows of, by their ids.
    """

    def __init__(self, answers: Sequence[bool]) -> None:
        self._answers = answers
        self._known: dict[Hashable, bool] = {}
        self.asked: list[tuple[Plan, bool]] = []
        self.gaps: list[Gap] = []
        self.refusal: NeedsRows | None = None
        self.unused: dict[int, Any] = {}

    def has_rows(self, plan: Plan) -> bool:
        data, inputs, _ = _native.serialize(plan, ())
        key = data, *(_native.dataset_key(dataset) for dataset, _, _ in inputs)
        if key not in self._known:
            self._known[key] = len(self.asked) < len(self._answers) and self._answers[len(self.asked)]
            self.asked.append((plan, self._known[key]))
        return self._known[key]


class _Current(threading.local):
    trace: Trace | None = None


current = _Current()


@contextlib.contextmanager
def tracing(answers: Sequence[bool]) -> Iterator[Trace]:
    outer, trace = current.trace, Trace(answers)
    current.trace = trace
    try:
        yield trace
    finally:
        current.trace = outer
        for gap in trace.gaps:  # an input's are there for the next call too
            gap.found = None


def refusal(what: str | None = None) -> NeedsRows:
    """`what` says what needs the rows, if that is not the call that is being translated."""
    if what is None and _errors.current.call:
        what = f"{_errors.current.call} needs to see the rows"
    text = f"{what or 'the code needs to see values that depend on the rows'} (at {_errors.where()})"
    if current.trace is None:
        return NeedsRows(
            f"{text}, but a pipeline has no rows until it runs. Use nock.beam.collect to bring a frame "
            "here, or put the code in a DataframeTransform, which can run it on one worker if its input is "
            "bounded"
        )
    current.trace.refusal = current.trace.refusal or NeedsRows(text)
    return current.trace.refusal


def can_ask(plan: Plan) -> bool:
    return current.trace is not None and not _sources.is_stream(_sources.sources_in(plan))


def has_rows(plan: Plan, usually: bool = False) -> bool:
    if current.trace is not None and can_ask(plan):
        return current.trace.has_rows(plan)
    sources = _sources.sources_in(plan)
    assumption = _sources.Assumption(plan, _errors.where(), usually)
    for source in sources:
        source.assumptions.append(assumption)
    return usually


def has_gap(gap: Gap) -> bool:
    """Where nothing can be asked, the wider dtype is taken: it holds the values either way."""
    if current.trace is None or not can_ask(gap.rows.plan):
        return True
    current.trace.gaps.append(gap)
    return current.trace.has_rows(gap.rows.plan.filter(call("is_null", gap.witness)))
