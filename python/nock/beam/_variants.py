"""Plans a function of frames, by calling it on deferred ones: once for each way in which the rows may answer
its questions. Where it needs the rows themselves, the variant is to gather them and call it there."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from nock import _deferred, _native, _replay
from nock._elsewhere import NeedsRows
from nock._native import Plan, PlanError
from nock.beam import _questions, _scalars, _sources, _steps
from nock.beam._batch import Batch
from nock.beam._scalars import Boxing, Scalar
from nock.beam._shape import Table, has_labels

MOST_CALLS = 12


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
    """What to do if each plan has rows or not. Without outputs, the function needs them all for `reason`."""

    conditions: Sequence[tuple[Plan, bool]]
    outputs: Sequence[Output] | None
    reason: str = ""

    def plans(self) -> list[Plan]:
        """They may read frames that the function was not given."""
        planned = [output.elements.plan for output in self.outputs or () if isinstance(output, Planned)]
        return [*(plan for plan, _ in self.conditions), *planned]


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


class _Attempt(NamedTuple):
    variant: Variant
    structure: Structure | None = None
    error: Exception | None = None


def _attempt(call: Callable[[], Any], answers: Sequence[bool], how: tuple[bool, bool]) -> _Attempt:
    structure = None
    with _questions.tracing(answers) as trace:
        try:
            result = call()
            structure = Structure.of_result(result)
            outputs = [output_of(item, *how) for item in structure.items(result)]
            if trace.refusal is None and trace.unused:
                _questions.refusal("the value of a reduction goes where nock cannot follow it")
            if trace.refusal is None:
                return _Attempt(Variant(trace.asked, outputs), structure)
        except NeedsRows as error:
            trace.refusal = trace.refusal or error
        except Exception as error:
            if trace.refusal is None and not (trace.unused and isinstance(error, TypeError | ValueError)):
                return _Attempt(Variant(trace.asked, None, f"it raises {error!r}"), error=error)
            _questions.refusal(f"the code fails on a deferred scalar with {error!r}")
    return _Attempt(Variant(trace.asked, None, str(trace.refusal)), structure)


def variants_of(
    function: Callable[..., Any],
    given: Structure,
    frames: Sequence[Any],
    include_indexes: bool,
    as_pandas: bool,
) -> tuple[list[Variant], Structure]:
    """Raises what the function does, if it does so whatever the rows."""

    def call() -> Any:
        return given.call(function, [_deferred.snapshot(frame) for frame in frames])

    attempts: list[_Attempt] = []
    pending: list[Sequence[tuple[Plan, bool]]] = [()]
    while pending:
        known = pending.pop(0)
        if len(attempts) >= MOST_CALLS:
            attempts.append(_Attempt(Variant(known, None, "too many of its steps depend on the values")))
            continue
        with warnings.catch_warnings(action="ignore") if attempts else contextlib.nullcontext():
            attempts.append(_attempt(call, [answer for _, answer in known], (include_indexes, as_pandas)))
        asked = attempts[-1].variant.conditions
        pending += [[*asked[:at], (asked[at][0], True)] for at in reversed(range(len(known), len(asked)))]
    error = attempts[0].error
    if error is not None and all(type(one.error) is type(error) for one in attempts):
        raise error
    structure = next((one.structure for one in attempts if one.structure), None)
    structure = structure or _structure_on_no_rows(function, given, frames)
    variants = [
        one.variant if one.structure in (None, structure) else one.variant._replace(outputs=None)
        for one in attempts
    ]
    return _merged(variants), structure


def _merged(variants: list[Variant], depth: int = 0) -> list[Variant]:
    """Without the questions after which the rows are gathered either way."""
    if not any(variant.outputs for variant in variants):
        return [variants[0]._replace(conditions=variants[0].conditions[:depth])]
    if len(variants) == 1:
        return variants
    sides = ([one for one in variants if one.conditions[depth][1] is answer] for answer in (False, True))
    return [variant for side in sides for variant in _merged(side, depth + 1)]


def _structure_on_no_rows(function: Callable[..., Any], given: Structure, frames: Sequence[Any]) -> Structure:
    with _deferred.left_to_pandas(), warnings.catch_warnings(action="ignore"):
        try:
            empty = [_replay.dummy(frame).iloc[:0] for frame in frames]
            return Structure.of_result(given.call(function, empty))
        except Exception:  # it may well need rows, and then gives one result
            return Structure()
