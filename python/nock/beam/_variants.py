"""Plans a function of frames, by calling it on deferred ones: once for each way in which the rows may answer
its questions. Where it needs the rows themselves, the variant is to gather them and call it there."""

from __future__ import annotations

import itertools
import sys
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from nock import _deferred, _native, _replay
from nock._elsewhere import NeedsRows
from nock._native import Plan, PlanError
from nock.beam import _questions, _scalars, _sources, _steps
from nock.beam._batch import Batch
from nock.beam._choices import Doomed
from nock.beam._questions import Answers
from nock.beam._scalars import Boxing, Scalar
from nock.beam._shape import Table, has_labels


class Structure(NamedTuple):
    """Of what a function takes or gives: one value, or a tuple, list or dict of them."""

    cls: type | None = None
    keys: tuple[Hashable, ...] = (None,)

    @staticmethod
    def of(value: Any) -> Structure:
        if type(value) is dict:
            return Structure(dict, tuple(value))
        return (
            Structure(type(value), tuple(range(len(value)))) if type(value) in (tuple, list) else Structure()
        )

    @staticmethod
    def of_result(value: Any) -> Structure:
        """A list or a dict of plain values is one value."""
        structure = Structure.of(value)
        has_frames = any(
            isinstance(item, pd.DataFrame | pd.Series | Scalar) for item in structure.items(value)
        )
        return structure if has_frames or (structure.cls is tuple and value) else Structure()

    def items(self, value: Any) -> list[Any]:
        if self.cls is not None and Structure.of(value) != self:
            raise ValueError(
                f"the function was to return a {self.cls.__name__} of {len(self.keys)} results, as it did "
                "when the pipeline was built"
            )
        return [value] if self.cls is None else [value[key] for key in self.keys]

    def build(self, items: Sequence[Any]) -> Any:
        if self.cls is None:
            return items[0]
        return dict(zip(self.keys, items, strict=True)) if self.cls is dict else self.cls(items)

    def call(self, function: Callable[..., Any], items: Sequence[Any]) -> Any:
        return function(**self.build(items)) if self.cls is dict else function(*items)


CALLER = Structure.call.__code__


class Planned(NamedTuple):
    """A deferred result: the table of its elements, and that of the whole object or why there is none."""

    elements: Table
    whole: Table | NeedsRows
    boxing: Boxing | None  # of a scalar


Output: TypeAlias = Planned | Batch  # a value that needs no rows is a parcel


class Variant(NamedTuple):
    """What to do given these answers: compute `outputs`, raise `error`, or else gather `inputs` for `reason`
    and call the function on them."""

    conditions: Answers
    outputs: Sequence[Output] | None
    reason: str = ""
    inputs: Sequence[Any] = ()
    error: Exception | None = None

    @property
    def gathers(self) -> bool:
        return self.outputs is None and self.error is None

    def plans(self) -> list[Plan]:
        """They may read frames that the function was not given."""
        tables = [output.elements for output in self.outputs or () if isinstance(output, Planned)]
        planned = [plan for table in tables for plan in (table.plan, *table.gaps)]
        return [*(question.plan for question, _ in self.conditions), *planned]


def output_of(value: Any, include_indexes: bool, as_pandas: bool) -> Output:
    obj = _scalars.used(value) if type(value) is Scalar else value
    if not _sources.is_beam_frame(obj):
        return _steps.parcel(value)
    boxing = _scalars.boxing_of(value) if type(value) is Scalar else None
    elements = Table.of(obj, not boxing and (include_indexes or (as_pandas and has_labels(obj))))
    _require_portable(elements.plan)
    try:
        return Planned(elements, Table.of(obj, _deferred.frame_of(obj, True).index.span is None), boxing)
    except NeedsRows as error:
        return Planned(elements, error, boxing)


def _require_portable(plan: Plan) -> None:
    try:
        _native.serialize(plan, ())
    except PlanError as error:
        raise NeedsRows(str(error)) from None


def variants_of_results(make: Callable[[], Sequence[Output]], is_stream: bool) -> list[Variant]:
    """For results that the user has at hand. Raises if there are none whatever the rows."""

    def attempt() -> Variant:
        try:
            return Variant((), make())
        except Doomed as doom:
            return Variant((), None, error=doom.error)
        except NeedsRows as error:
            return Variant((), None, error=error)

    runs = _questions.explore(attempt, 1 if is_stream else _questions.MOST_BRANCHES)
    _questions.rely_on([one for run, _ in runs for one in run.guessed])
    return _merged([variant._replace(conditions=run.asked) for run, variant in runs], [0] * len(runs))


class _Attempt(NamedTuple):
    """The inputs' own questions come first, and `fixed` counts them."""

    variant: Variant
    fixed: int
    structure: Structure | None = None
    error: Exception | None = None


def _attempt(call: Callable[[list[Any]], Any], frames: Sequence[Any], how: tuple[bool, bool]) -> _Attempt:
    run, structure, fixed = _questions.current.run, None, 0
    assert run is not None
    with _questions.tracing() as trace:
        try:
            inputs = [_deferred.snapshot(frame) for frame in frames]
            fixed = len(run.asked)
            result = call([_deferred.snapshot(frame) for frame in inputs])
            structure = Structure.of_result(result)
            outputs = [output_of(item, *how) for item in structure.items(result)]
            if trace.refusal is None and trace.unused:
                _questions.refusal("a reduction's value or an array goes where nock cannot follow it")
            if trace.refusal is None:
                return _Attempt(Variant(run.asked, outputs, inputs=inputs), fixed, structure)
        except Doomed as doom:
            return _Attempt(Variant(run.asked, None, error=doom.error), len(run.asked), error=doom.error)
        except NeedsRows as error:
            trace.refusal = trace.refusal or error
        except Exception as error:
            if trace.refusal is None and not (trace.unused and isinstance(error, TypeError | ValueError)):
                return _Attempt(Variant(run.asked, None, f"it raises {error!r}", inputs), fixed, error=error)
            _questions.refusal(f"the code fails on a deferred scalar or array with {error!r}")
    return _Attempt(Variant(run.asked, None, str(trace.refusal), inputs), fixed, structure)


def variants_of(
    function: Callable[..., Any],
    given: Structure,
    frames: Sequence[Any],
    include_indexes: bool,
    as_pandas: bool,
) -> tuple[list[Variant], Structure]:
    """Raises what the function does, if it does so whatever the rows."""
    calls = itertools.count(1)

    def call(inputs: list[Any]) -> Any:
        if next(calls) > _questions.MOST_BRANCHES:
            raise _questions.refusal("too many of its steps depend on the values")
        return given.call(function, inputs)

    most = 1 if _sources.is_stream(_sources.sources_of(*frames)) else sys.maxsize
    runs = _questions.explore(lambda: _attempt(call, frames, (include_indexes, as_pandas)), most)
    _questions.rely_on([one for run, _ in runs for one in run.guessed])
    attempts = [attempt for _, attempt in runs]
    error = next((one.error for one in attempts if one.variant.error is None), None)
    if error is not None and all(type(one.error) is type(error) or one.variant.error for one in attempts):
        raise error
    structure = next((one.structure for one in attempts if one.structure), None)
    structure = structure or _structure_on_no_rows(function, given, frames)
    variants = [
        one.variant if one.structure in (None, structure) else one.variant._replace(outputs=None)
        for one in attempts
    ]
    return _merged(variants, [one.fixed for one in attempts]), structure


def _merged(variants: list[Variant], fixed: list[int]) -> list[Variant]:
    """Without the questions after which the rows are gathered, or fail, either way. Raises if all do fail."""

    def merged(places: list[int], depth: int) -> list[Variant]:
        own = [variants[place] for place in places]
        is_gathered = all(one.gathers for one in own) and all(fixed[place] <= depth for place in places)
        if len(own) == 1 or is_gathered or all(one.error for one in own):
            return [own[0]._replace(conditions=own[0].conditions[:depth])]
        sides = ([at for at in places if variants[at].conditions[depth][1] is yes] for yes in (False, True))
        return [variant for side in sides for variant in merged(side, depth + 1)]

    found = merged(list(range(len(variants))), 0)
    if len(found) == 1 and found[0].error is not None:
        raise found[0].error
    return found


def _structure_on_no_rows(function: Callable[..., Any], given: Structure, frames: Sequence[Any]) -> Structure:
    with _deferred.left_to_pandas(), warnings.catch_warnings(action="ignore"):
        try:
            empty = [_replay.dummy(frame).iloc[:0] for frame in frames]
            return Structure.of_result(given.call(function, empty))
        except Exception:  # it may well need rows, and then gives one result
            return Structure()
