"""Objects that stand for one of several plans, among which the rows choose when the pipeline runs.

Outside a DataframeTransform there is no function to call again, so each of the user's calls is made again, if
it asks about the rows or has such an operand. The user gets the result that the usual answers give, with all
the others attached. A later run is shown the one that fits its own answers.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from nock import _deferred
from nock._deferred import STATE
from nock._elsewhere import CHOICES, NeedsRows
from nock._model import Column, Frame
from nock.beam import _questions, _sources
from nock.beam._questions import Answers, Question, Run


class Doomed(BaseException):
    """With the answers so far an earlier call has failed, which no handler of the present one may hide."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class _Fork(NamedTuple):
    question: Question
    sides: tuple[_Tree, _Tree]  # for no and for yes


# A leaf is an error or an object's state: a `Frame`, or a tuple whose `source` is a deferred object.
_Tree: TypeAlias = Any


class _Usual(Run):
    """The run whose result the user gets. It sees its operands as the user does."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[int, Choices] = {}


class Choices:
    """Of an object whose own state is `usual`, which holds given `answers`."""

    def __init__(self, tree: _Tree, usual: Any, answers: Answers) -> None:
        self._tree = tree
        self._usual = usual
        self.answers = answers

    def now(self, usual: Any) -> Any:
        run = _questions.current.run
        if isinstance(run, _Usual):
            run.seen[id(self)] = self
        if run is None or isinstance(run, _Usual):
            return usual
        tree = self._tree
        while type(tree) is _Fork:
            fails = [isinstance(side, Exception) for side in tree.sides]
            tree = tree.sides[
                run.check(tree.question, fails[False]) if any(fails) else run.ask(tree.question)
            ]
        if isinstance(tree, Exception):
            raise Doomed(tree)
        if type(tree) is Frame and usual is not self._usual:  # its names have been set in place
            return Frame(tree.rows, tree.columns, usual.labels, tree.index.renamed(usual.index.names))
        return tree


def state_of(obj: Any) -> Any:
    """Of a pipeline's frame, stand-in or scalar, in this run. None for anything else."""
    if isinstance(obj, pd.DataFrame | pd.Series):
        return _deferred.plan_of(obj) if _sources.is_beam_frame(obj) else None
    own = getattr(obj, "__dict__", {})
    if not _sources.is_beam_frame(getattr(own.get(STATE), "source", None)):
        return None
    return own[CHOICES].now(own[STATE]) if CHOICES in own else own[STATE]


def _is_same_column(one: Column, other: Column) -> bool:
    return one is other or (
        all(getattr(one, name) is getattr(other, name) for name in ("stored", "missing", "witness", "source"))
        and (one.narrow_dtype, one.gaps) == (other.narrow_dtype, other.gaps)
    )


def _is_same(one: _Tree, other: _Tree) -> bool:
    """As far as that is quick to see."""
    if type(one) is Frame and type(other) is Frame:
        shares_rows = one.rows is other.rows and one.index is other.index
        return shares_rows and all(map(_is_same_column, one.columns, other.columns))
    if type(one) is _Fork and type(other) is _Fork:
        return one.question is other.question and all(map(_is_same, one.sides, other.sides))
    return one is other


def _tree(leaves: Sequence[tuple[Answers, _Tree]], depth: int = 0) -> _Tree:
    """Without the questions that make no difference."""
    if len(leaves) == 1:
        return leaves[0][1]
    no, yes = (
        _tree([leaf for leaf in leaves if leaf[0][depth][1] is answer], depth + 1) for answer in (False, True)
    )
    return no if _is_same(no, yes) else _Fork(leaves[0][0][depth][0], (no, yes))


def _usual_way(tree: _Tree) -> Iterator[tuple[Answers, _Tree]]:
    """The leaves that have not failed, starting with that of the usual answers."""
    if type(tree) is _Fork:
        for answer in tree.question.usually, not tree.question.usually:
            for answers, leaf in _usual_way(tree.sides[answer]):
                yield [(tree.question, answer), *answers], leaf
    elif not isinstance(tree, Exception):
        yield [], tree


def attach(obj: Any, leaves: Sequence[tuple[Answers, _Tree]]) -> None:
    """Makes `obj` stand for the state that the rows choose. Some leaf must be no error."""
    tree = _tree(leaves)
    answers, usual = next(_usual_way(tree))
    state = vars(obj)
    state.pop(CHOICES, None)
    state[STATE] = usual
    if type(tree) is _Fork:
        state[CHOICES] = Choices(tree, usual, answers)


class _Made(NamedTuple):
    """What a call returned, and the objects that it made or changed with their states.

    Attributes:
        subject: the attributes that its subject is to have, if it works in place.
    """

    result: Any
    objects: list[Any]
    states: list[Any]
    subject: dict[str, Any] | None

    def form(self) -> list[Any]:
        """What the user's code can see with no call that is made again."""
        labels = [
            repr(state.labels.values) if type(state) is Frame else state is None for state in self.states
        ]
        return [*map(type, self.objects), *labels]

    def has_stream(self) -> bool:
        frames = [one if type(one) is Frame else vars(one.source)[STATE] for one in self.states if one]
        return _sources.is_stream(_sources.sources_in(*(frame.rows.plan for frame in frames)))

    def give(self, subject: Any) -> Any:
        if self.subject is not None:
            _restore(subject, self.subject)
        return self.result


def _restore(obj: Any, attributes: dict[str, Any]) -> None:
    vars(obj).clear()
    vars(obj).update(attributes)


def _make(call: Callable[[], Any], subject: Any) -> _Made | Exception:
    """Leaves a pipeline's frame as it was."""
    before = dict(vars(subject)) if isinstance(subject, pd.DataFrame | pd.Series) else {}

    def has_changed() -> bool:
        return _sources.is_beam_frame(subject) and vars(subject)[STATE] is not before.get(STATE)

    try:
        result = call()
        objects = list(result) if type(result) is tuple else [result]
        after = dict(vars(subject)) if has_changed() else None
        if after is not None and result is not subject:
            objects.append(subject)
        return _Made(result, objects, list(map(state_of, objects)), after)
    except Doomed as doom:
        return doom.error
    except Exception as error:
        return error
    finally:
        if has_changed():
            _restore(subject, before)


def decide(call: Callable[[], Any], subject: Any = None) -> Any:
    """Makes a call of the user's, which may change `subject` in place."""
    if _questions.current.run is not None:
        return call()
    if _sources.is_beam_frame(subject):
        _deferred.plan_of(subject)  # which takes in a new name
    with (usual := _Usual()):
        made = _make(call, subject)
    is_open = usual.seen or usual.wants_room
    if isinstance(made, Exception):
        if not is_open:
            raise made
    elif not any(made.states):
        _questions.rely_on([one for one in usual.guessed if not one[0].is_gap])
        return made.give(subject)
    elif not is_open or made.has_stream():
        _questions.rely_on([*(one for seen in usual.seen.values() for one in seen.answers), *usual.guessed])
        return made.give(subject)
    return _with_choices(made, call, subject)


def shown_dtypes(call: Callable[[], Any]) -> Any:
    """The wider ones, with a warning if the rows may give others."""
    with (usual := _Usual()):
        shown = call()
    if usual.seen or usual.guessed:
        answers = [
            made.result for _, made in _questions.explore(lambda: _make(call, None)) if type(made) is _Made
        ]
        if any(not np.array_equal(np.array(one, object), np.array(shown, object)) for one in answers):
            _questions.warn(
                "the rows decide whether integers or booleans stay so here. The dtype shown is that for "
                "some missing values, but the results will have pandas' own",
                pd.errors.DtypeWarning,
            )
    return shown


def _with_choices(usual: _Made | Exception, call: Callable[[], Any], subject: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):
        runs = _questions.explore(lambda: _make(call, subject))
    usable = [made for _, made in runs if type(made) is _Made and any(made.states) and not made.has_stream()]
    if not usable:
        raise next(
            one for one in (usual, *(made for _, made in runs), _unlike()) if isinstance(one, Exception)
        )
    shown = next((one for one in usable if type(usual) is _Made and one.form() == usual.form()), usable[0])
    outcomes = [
        (run.asked, made if isinstance(made, Exception) or made.form() == shown.form() else _unlike())
        for run, made in runs
    ]
    _questions.rely_on([one for run, _ in runs for one in run.guessed])
    result = shown.give(subject)
    for place, (obj, state) in enumerate(zip(shown.objects, shown.states, strict=True)):
        if state is not None:
            attach(
                obj, [(asked, one.states[place] if type(one) is _Made else one) for asked, one in outcomes]
            )
    return result


def _unlike() -> NeedsRows:
    return _questions.refusal("the columns of a result depend on the rows")
