"""What the front end asks about rows that do not exist yet: whether a left merge leaves gaps, say.

The code that asks is run again for each answer, and the pipeline has a branch for each. Where that cannot be,
the usual answer is relied on.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from types import FrameType
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from nock import _errors, _native
from nock._elsewhere import NeedsRows
from nock._model import Gap
from nock._native import Plan, call
from nock.beam import _sources

MOST_BRANCHES = 12
_LIBRARIES = ("nock", "pandas", "numpy", "apache_beam")
_NO_ROWS_YET = (
    ", but a pipeline has no rows until it runs. Use nock.beam.collect to bring a frame here, or put the "
    "code in a DataframeTransform, which can run it on one worker if its input is bounded"
)

_Outcome = TypeVar("_Outcome")


class Question:
    """Whether `plan` has rows. Those of a gap's widen a dtype, which then holds the values either way."""

    def __init__(self, plan: Plan, usually: bool, is_gap: bool = False) -> None:
        self.plan = plan
        self.usually = usually
        self.is_gap = is_gap
        self.where = _where()

    @functools.cached_property
    def key(self) -> Hashable:
        data, inputs, _ = _native.serialize(self.plan, ())
        return data, *(_native.dataset_key(dataset) for dataset, _, _ in inputs)


Answers: TypeAlias = Sequence[tuple[Question, bool]]


def rely_on(answers: Answers) -> None:
    """A wider dtype is announced. Anything else is checked when the pipeline runs."""
    for question, answer in answers:
        if question.is_gap and answer:
            warn(
                f"the call at {question.where} has integers or booleans whose dtype depends on whether any "
                "is missing, and takes some to be. To be sure of the dtype, give it with astype",
                pd.errors.DtypeWarning,
            )
            continue
        assumption = _sources.Assumption(question.plan, question.where, answer)
        for source in _sources.sources_in(question.plan):
            source.assumptions.append(assumption)


def _user_frame() -> tuple[FrameType, int]:
    """And its `stacklevel` for the caller. It may lie beyond the frames of pandas and Beam too."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    return frame, level


def _where() -> str:
    frame = _user_frame()[0]
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def warn(text: str, category: type[Warning] = pd.errors.PerformanceWarning) -> None:
    warnings.warn(text, category, stacklevel=_user_frame()[1])


class Run:
    """One run of some code. Its first questions get `answers`, and `room` more are left to the rows.

    Attributes:
        asked: those, and what it was told.
        checks: the places among them of those to which the other answer is known to fail.
        guessed: the rest, which got their usual answers.
        wants_room: whether it would have gone another way with room for a question.
    """

    def __init__(self, answers: Sequence[bool] = (), room: int = 0, may_check: bool = False) -> None:
        self._may_check = may_check
        self._answers = answers
        self._most = len(answers) + room
        self._known: dict[Hashable, bool] = {}
        self._gaps: list[Gap] = []
        self.asked: list[tuple[Question, bool]] = []
        self.checks: set[int] = set()
        self.guessed: list[tuple[Question, bool]] = []
        self.wants_room = False

    def has_room(self) -> bool:
        self.wants_room |= len(self.asked) >= self._most
        return len(self.asked) < self._most

    def ask(self, question: Question) -> bool:
        if self._known and question.key in self._known:
            return self._known[question.key]
        if not self.has_room():
            self.guessed.append((question, question.usually))
            return question.usually
        place = len(self.asked)
        likely = question.usually and not question.is_gap
        answer = self._known[question.key] = self._answers[place] if place < len(self._answers) else likely
        self.asked.append((question, answer))
        return answer

    def check(self, question: Question, needed: bool) -> bool:
        """Asks a question whose other answer leads nowhere. That makes no branch, so it takes no room."""
        place = len(self.asked)
        if question.key not in self._known and place >= len(self._answers) and self._may_check:
            self._most += 1
            self._known[question.key] = needed
            self.asked.append((question, needed))
            self.checks.add(place)
        return self.ask(question)

    def settles(self, gap: Gap) -> None:
        self._gaps.append(gap)

    def __enter__(self) -> None:
        self._outer, current.run = current.run, self

    def __exit__(self, *_: object) -> None:
        current.run = self._outer
        for gap in self._gaps:  # an operand's are there for the next run too
            gap.found = None


def explore(attempt: Callable[[], _Outcome], most: int = MOST_BRANCHES) -> list[tuple[Run, _Outcome]]:
    """Calls `attempt` once for each way in which the rows may answer it, with at `most` so many branches."""
    found: list[tuple[Run, _Outcome]] = []
    pending: list[Answers] = [[]]
    branches = 1
    while pending:
        known = pending.pop(0)
        run = Run([answer for _, answer in known], most - branches, may_check=most > 1)
        with run, warnings.catch_warnings(action="ignore") if found else contextlib.nullcontext():
            found.append((run, attempt()))
        asked = run.asked
        asked += known[len(asked) :]  # if it has given up sooner than the run that led here
        for at in reversed(range(len(known), len(asked))):
            pending.append([*asked[:at], (asked[at][0], not asked[at][1])])
            branches += at not in run.checks
    return found


class Trace:
    """One call of the function of a DataframeTransform.

    Attributes:
        refusal: the first that it met, even if it caught that.
        unused: the deferred scalars and arrays that have gone into nothing that nock knows of, by their ids.
    """

    def __init__(self) -> None:
        self.refusal: NeedsRows | None = None
        self.unused: dict[int, Any] = {}


class _Current(threading.local):
    run: Run | None = None
    trace: Trace | None = None


current = _Current()


@contextlib.contextmanager
def tracing() -> Iterator[Trace]:
    outer, trace = current.trace, Trace()
    current.trace = trace
    try:
        yield trace
    finally:
        current.trace = outer


def note_made(value: object) -> None:
    if current.trace is not None:
        current.trace.unused[id(value)] = value


def note_used(value: object) -> None:
    if current.trace is not None:
        current.trace.unused.pop(id(value), None)


def refusal(what: str | None = None) -> NeedsRows:
    """`what` says what needs the rows, if that is not the call that is being translated."""
    if what is None and _errors.current.call:
        what = f"{_errors.current.call} needs to see the rows"
    text = f"{what or 'the code needs to see values that depend on the rows'} (at {_where()})"
    if current.trace is None:
        return NeedsRows(text + _NO_ROWS_YET)
    current.trace.refusal = current.trace.refusal or NeedsRows(text)
    return current.trace.refusal


def when_run(error: Exception) -> Exception:
    """What a worker raises, if the rows take the branch on which a call has failed."""
    if not isinstance(error, NeedsRows):
        return error
    cause = str(error).removesuffix(_NO_ROWS_YET)
    return NeedsRows(f"on these rows, {cause}. A DataframeTransform can run such code on one worker")


def can_ask(plan: Plan) -> bool:
    run = current.run
    return run is not None and not _sources.is_stream(_sources.sources_in(plan)) and run.has_room()


def _ask(question: Question) -> bool:
    if current.run is not None:
        return current.run.ask(question)
    rely_on([(question, question.usually)])
    return question.usually


def has_rows(plan: Plan, usually: bool = False) -> bool:
    return _ask(Question(plan, usually))


def has_gap(gap: Gap) -> bool:
    """In time a stream may have any."""
    if _sources.is_stream(_sources.sources_in(gap.rows.plan)):
        return True
    if current.run is not None:
        current.run.settles(gap)
    return _ask(Question(gap.rows.plan.filter(call("is_null", gap.witness)), True, is_gap=True))
