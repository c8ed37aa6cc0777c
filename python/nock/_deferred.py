"""Deferred objects: real DataFrames and Series that have a `Frame` and no data yet.

pandas keeps an object's data in one attribute. The first time anything reads it, the plan runs, and
from then on the object is an ordinary one.
"""

from __future__ import annotations

import contextlib
import functools
import operator
import os
import threading
import weakref
from collections.abc import Container, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import pandas as pd

from nock import _elsewhere, _errors, _ranks, _run
from nock import _pandas_private as private
from nock._convert import inward
from nock._decline import Decline, Misaligned
from nock._elsewhere import CHOICES
from nock._evaluate import Evaluated, Query, count_rows, evaluate
from nock._model import Column, Frame, Labels, RowIndex, Rows, missing_objects
from nock._model.dtypes import ArrayLike
from nock._model.index import are_identical
from nock._model.relatives import differing_labels, is_cheap_to_reread, over_common_rows, side_by_side
from nock._native import Plan
from nock._report import as_engine

STATE = "_nock"
EXCERPT = "_nock_excerpt"  # the rows that were last displayed
_ERROR = "_nock_error"
_RESCUED = "_nock_rescued"
_PARENT = "_nock_parent"  # a weak reference to what a Series was selected or copied from
_IS_COPY = "_nock_is_copy"  # on a deep copy and its columns, which share no memory with an input
_COLUMNS = "_nock_columns"  # the Index that `columns` gave out, which the user may rename
_INDEX = "_nock_index"  # likewise for `index`

# Well inside the engine's limits, so that any one operation fits on top.
_MAX_EXPR_DEPTH = 40
_MAX_EXPR_SIZE = 400
_MAX_PLAN_DEPTH = 200
# A frame is evaluated before its columns would be. Otherwise each of those runs the long plan, and it stays.
_FRAMES_LEAD = 20
_MAX_KEPT = 128

_Object = TypeVar("_Object", pd.DataFrame, pd.Series)


class _Current(threading.local):
    passes_calls = False  # see `left_to_pandas`
    conversions: dict[Hashable, inward.Converted] | None = None  # for the call that is being translated
    imports: dict[int, tuple[tuple[Any, ...], Frame]] | None = None  # likewise, by the operand's id
    settles = False  # likewise; see `Unsettled`
    functions: tuple[object, ...] = ()  # the registered functions that the engine is calling on this thread


current = _Current()
_live: dict[int, weakref.ref[Any]] = {}  # by id; a WeakValueDictionary costs several times as much
_locks: dict[int, threading.RLock] = {}
os.register_at_fork(after_in_child=_locks.clear)


def is_deferred(obj: object) -> bool:
    return isinstance(obj, private.NDFrame) and STATE in obj.__dict__ and private.MANAGER not in obj.__dict__


def live_objects() -> list[Any]:
    return [obj for reference in list(_live.values()) if is_deferred(obj := reference())]


def plan_of(obj: Any) -> Frame | None:
    """The frame of a deferred object, or None for a concrete one."""
    state = obj.__dict__
    frame: Frame | None = state.get(STATE)
    if frame is None or private.MANAGER in state:
        return None
    if type(obj) is pd.Series:
        name = state[private.SERIES_NAME]
        if name is not frame.labels.values[0]:
            frame = state[STATE] = frame.series(frame.only, name)
    else:
        if _INDEX in state and tuple(state[_INDEX].names) != frame.index.names:
            frame = state[STATE] = frame.with_index(frame.index.renamed(state[_INDEX].names))
        if _COLUMNS in state and state[_COLUMNS].names != frame.labels.to_index().names:
            frame = state[STATE] = frame.with_columns(frame.columns, Labels.from_index(state[_COLUMNS]))
    return state[CHOICES].now(frame) if CHOICES in state else frame


def frame_of(obj: object, with_metadata: bool = False) -> Frame:
    """The frame of a DataFrame or Series, deferred or not, as it is now. Declines anything else.

    `with_metadata` accepts attrs and flags, for a caller that deals with them itself.
    """
    if type(obj) is not pd.DataFrame and type(obj) is not pd.Series:
        raise Decline(f"an operand is a {type(obj).__name__}")
    if not with_metadata and private.carries_metadata(obj):
        raise Decline("an operand has attrs or flags")
    require_usual_options()
    frame = plan_of(obj) or _imported(obj)
    frame = inward.with_values(frame, current.conversions) if current.conversions else frame
    return _without_lost_frequency(missing_objects.settled(frame)) if current.settles else frame


def _without_lost_frequency(frame: Frame) -> Frame:
    index = frame.index
    if index.whole or getattr(index.origin, "freq", None) is None or index.levels[0].source is not None:
        return frame
    is_kept = getattr(labels_of(frame), "freq", None) is not None
    return frame if is_kept else frame.with_index(RowIndex(index.levels, index.names))


def _imported(obj: Any) -> Frame:
    """A translation may ask for an operand's frame many times."""
    imports = current.imports
    if imports is None:
        return inward.import_frame(obj)
    contents = private.contents(obj)
    known = imports.get(id(obj))
    if known is None or not all(map(operator.is_, known[0], contents)):
        known = imports[id(obj)] = contents, inward.import_frame(obj)
    return known[1]


@contextlib.contextmanager
def left_to_pandas() -> Iterator[None]:
    """For a library that nock calls: this thread's calls go to pandas uncounted, as nock's own do."""
    outer, current.passes_calls = current.passes_calls, True
    try:
        yield
    finally:
        current.passes_calls = outer


def require_usual_options() -> None:
    if not private.options_are_usual():
        raise Decline("pandas' options for strings, NaN or scalars are not the default ones")


def align(*operands: Any) -> list[Frame]:
    """The frames of DataFrames, Series or `Frame`s, over the same rows, so that their expressions mix.

    Declines unless the operands' indexes are identical, so that pandas would match them by position.
    If the plans do not prove that, the operands are evaluated and their indexes compared.
    """
    frames = over_common_rows([item if type(item) is Frame else frame_of(item) for item in operands])
    if frames is not None and all(frames[0].index.is_same_as(frame.index) for frame in frames[1:]):
        return frames
    if _elsewhere.carrier is not None and (frames := _aligned_elsewhere(operands)) is not None:
        return frames
    if len(operands) == 2 and (frames := _beside_a_file(*operands)) is not None:
        return frames
    objects = [new_frame(item) if type(item) is Frame else item for item in operands]
    force(*objects)
    if not all(are_identical(objects[0].index, obj.index) for obj in objects[1:]):
        raise Misaligned("the operands have different indexes")
    frames = over_common_rows([frame_of(obj) for obj in objects])
    assert frames is not None
    return [frame.with_index(frames[0].index) for frame in frames]


def is_elsewhere(*objects: Any) -> bool:
    """Whether any is a deferred object whose rows this process never sees."""
    if _elsewhere.carrier is None:
        return False
    plans = [vars(obj)[STATE].rows.plan for obj in objects if is_deferred(obj)]
    return _elsewhere.holder_of(*plans) is not None


def _aligned_elsewhere(operands: Sequence[Any]) -> list[Frame] | None:
    first, *others = frames = [item if type(item) is Frame else frame_of(item) for item in operands]
    holder = _elsewhere.holder_of(*(frame.rows.plan for frame in frames))
    if holder is None:
        return None
    for other in others:
        differences = differing_labels(first, other)
        if not holder.can_compare(differences) or holder.has_rows(differences):
            raise Misaligned("the operands may have different indexes")
    aligned = [first]
    for other in others:
        aligned += side_by_side(aligned[-1], other)[1:]
    return [frame.rebased(aligned[-1].rows, None) for frame in aligned]


def _beside_a_file(first: Any, second: Any) -> list[Frame] | None:
    """Lets what pandas has computed join a DataFrame, the rest of whose columns stay in their file."""
    if not is_deferred(first) or first.ndim == 1 or not isinstance(second, private.NDFrame):
        return None
    frame = frame_of(first)
    if not is_cheap_to_reread(frame.rows):
        return None
    force(second)
    labels = first.__dict__.get(_INDEX)
    if not are_identical(labels_of(frame) if labels is None else labels, second.index):
        return None
    return side_by_side(frame, frame_of(second))


def new_frame(frame: Frame) -> pd.DataFrame:
    obj: pd.DataFrame = private.hollow(pd.DataFrame)
    _bind(obj, frame)
    return obj


def computed_frame(frame: Frame, result: Evaluated) -> pd.DataFrame:
    """An ordinary DataFrame, given what `frame` evaluates to."""
    obj: pd.DataFrame = private.hollow(pd.DataFrame)
    _fill(obj, frame, result)
    return obj


def new_series(frame: Frame) -> pd.Series:
    obj: pd.Series = private.hollow(pd.Series)
    obj.__dict__[private.SERIES_NAME] = frame.labels.values[0]
    _bind(obj, frame)
    return obj


def taken_from(parent: Any, selected: _Object) -> _Object:
    """Notes where `selected` came from: pandas groups by a frame's own column and by a copy differently."""
    selected.__dict__[_PARENT] = weakref.ref(parent)
    if _IS_COPY in parent.__dict__:
        selected.__dict__[_IS_COPY] = True
    return selected


def deep_copy(obj: _Object) -> _Object:
    copy = taken_from(obj, new_like(obj, frame_of(obj)))
    copy.__dict__[_IS_COPY] = True
    return copy


def may_be_a_copy(series: pd.Series, frame: pd.DataFrame) -> bool:
    reference = series.__dict__.get(_PARENT)
    return reference is not None and reference() is not frame


def evaluate_with_parent(series: pd.Series) -> None:
    """Makes a deferred column of a deferred DataFrame a view of it, so that a write to one reaches both."""
    reference = series.__dict__.get(_PARENT)
    parent = reference and reference()
    own = plan_of(series)
    whole = plan_of(parent) if type(parent) is pd.DataFrame else None
    if parent is None or own is None or whole is None:
        return
    if own.rows is not whole.rows or own.index is not whole.index:
        return
    if own.only in whole.columns:
        with contextlib.suppress(MemoryError):  # the column alone may still fit
            force(parent)
            _settle(series, private.column_manager(parent, whole.columns.index(own.only)))


def new_like(obj: _Object, frame: Frame) -> _Object:
    """A deferred object of `obj`'s class."""
    return new_series(frame) if isinstance(obj, pd.Series) else new_frame(frame)


def rebind(obj: Any, frame: Frame) -> None:
    """Makes `obj`, deferred or not, stand for `frame` from now on: an operation in place."""
    state = obj.__dict__
    if isinstance(obj, pd.Series) and private.MANAGER in state and private.is_read_only(obj):
        raise Decline("the values are read-only")
    # An error that is due at once must leave the object as it was.
    result = as_engine(evaluate, [Query.of(frame)])[0] if _errors.is_due() and _may_look_at(frame) else None
    if isinstance(obj, pd.Series):
        state[private.SERIES_NAME] = frame.name
    state[STATE] = frame
    state.pop(private.MANAGER, None)
    state.pop(_ERROR, None)
    _forget_answers(state)
    if result is None:
        _bind(obj, frame)
    else:
        _fill(obj, frame, result)


def snapshot(obj: Any) -> Any:
    """An object that stays as `obj` is now."""
    frame = plan_of(obj)
    if frame is None:
        return obj.copy(deep=False)
    copy, state = new_like(obj, frame), obj.__dict__
    if CHOICES in state and frame is state[STATE]:
        copy.__dict__[CHOICES] = state[CHOICES]
    return copy


def columns_of(obj: pd.DataFrame, frame: Frame) -> pd.Index:
    """The `columns` of a deferred DataFrame: the same object each time, as in pandas."""
    state = obj.__dict__
    if _COLUMNS not in state:
        state[_COLUMNS] = frame.labels.to_index()
    columns: pd.Index = state[_COLUMNS]
    return columns


def index_of(obj: pd.DataFrame, frame: Frame) -> pd.Index:
    """The `index` of a deferred DataFrame, computed alone: the same object each time."""
    state = obj.__dict__
    labels: pd.Index = state[_INDEX] if _INDEX in state else state.setdefault(_INDEX, labels_of(frame))
    return labels


def labels_of(frame: Frame) -> pd.Index:
    return evaluate_together([Query(frame.rows, (), frame.index)])[0].index_labels


def evaluate_now(rows: Rows, columns: Sequence[Column]) -> list[ArrayLike]:
    """The columns as pandas arrays, for a reduction or anything else that cannot wait.

    `evaluate_now(rows, [column])[0][0]` is the first value, boxed as pandas boxes it. The caller owns the
    arrays: one that is an input as it stands is copied, since Copy-on-Write does not guard a bare array.
    """
    return evaluate_together([Query(rows, columns, None)])[0].unshared().arrays


def evaluate_together(queries: Sequence[Query]) -> list[Evaluated]:
    return evaluate(queries, _worth_keeping())


def length_of(frame: Frame) -> int:
    """The number of rows, from a query that computes no column if it is not known yet."""
    count = frame.rows.count
    return count_rows(frame.rows, _worth_keeping()) if count is None else count


def force(*objects: Any) -> None:
    """Makes those of the objects that are deferred concrete, in one query."""
    for obj in objects:
        if type(obj) is pd.Series and (frame := plan_of(obj)) is not None and frame.only.holds_containers:
            evaluate_with_parent(obj)
    pending = {id(obj): obj for obj in objects if is_deferred(obj)}
    if not pending:
        return
    held = []
    try:
        # The holder of a lock may be waiting for the very function that asks.
        for key in () if current.functions else sorted(pending):
            lock = _locks.setdefault(key, threading.RLock())
            lock.acquire()
            held.append((key, lock))
        for obj in pending.values():
            if _ERROR in obj.__dict__:
                raise obj.__dict__[_ERROR]
        frames = [(obj, frame) for obj in pending.values() if (frame := plan_of(obj)) is not None]
        keep = _worth_keeping(pending)
        results = as_engine(evaluate, [Query.of(frame) for _, frame in frames], keep)
        for (obj, frame), result in zip(frames, results, strict=True):
            _fill(obj, frame, result)
    finally:
        for key, lock in held:
            _locks.pop(key, None)
            lock.release()


def force_if_here(obj: Any) -> None:
    """For an error that is due. One in rows that are elsewhere has to wait."""
    frame = plan_of(obj) if is_deferred(obj) else None
    if frame is not None and _may_look_at(frame):
        force(obj)


def _may_look_at(frame: Frame) -> bool:
    holder = _elsewhere.holder_of(frame.rows.plan)
    if holder is not None:
        holder.may_fail()
    return holder is None


def was_rescued(obj: object) -> bool:
    return isinstance(obj, private.NDFrame) and _RESCUED in obj.__dict__


def rescue(obj: Any) -> None:
    """Evaluates `obj` while its inputs last. Nobody has asked for it, so a failure waits until they do."""
    if is_elsewhere(obj):
        return
    obj.__dict__[_RESCUED] = True
    try:
        force(obj)
    except (ValueError, ArithmeticError, OSError) as error:
        obj.__dict__[_ERROR] = error


def explain(obj: Any, analyze: bool) -> str:
    frame = plan_of(obj)
    assert frame is not None
    return _run.explain(Query.of(frame).plan(), analyze)


def _worth_keeping(leaving: Container[int] = ()) -> list[Plan]:
    """The plans that recent DataFrames and grouped Series refer to: a later query may need them again."""
    plans: list[Plan] = []
    if _ranks.count() > 1 and not _ranks.are_joined():
        return plans  # what one rank kept by itself would set its later plans apart
    for reference in list(_live.values())[-_MAX_KEPT:]:
        obj = reference()
        frame = None if obj is None or id(obj) in leaving or CHOICES in vars(obj) else plan_of(obj)
        if frame is not None and (
            type(obj) is pd.DataFrame or frame.index.span is frame.index.history is None
        ):
            plans.append(frame.rows.plan)
    return plans


def _fill(obj: Any, frame: Frame, result: Evaluated) -> None:
    if obj.__dict__.pop(_IS_COPY, False):
        result = result.unshared()
    if isinstance(obj, pd.Series):
        manager = private.series_manager(result.arrays[0], result.loans[0], result.index_labels)
    else:
        manager = private.frame_manager(
            result.arrays, result.loans, columns_of(obj, frame), obj.__dict__.get(_INDEX, result.index_labels)
        )
    _settle(obj, manager)


def _settle(obj: Any, manager: object) -> None:
    state = obj.__dict__
    state.setdefault(private.MANAGER, manager)
    state.pop(STATE, None)
    _forget_answers(state)
    _live.pop(id(obj), None)


def _forget_answers(state: dict[str, Any]) -> None:
    for name in (_COLUMNS, _INDEX, EXCERPT, CHOICES):
        state.pop(name, None)


def _bind(obj: Any, frame: Frame) -> None:
    for column in frame.columns:
        if column.stored.size > _MAX_EXPR_DEPTH and _is_unwieldy(column):
            frame = _cut(frame)
            break
    obj.__dict__[STATE] = frame
    key = id(obj)
    _live[key] = weakref.ref(obj, functools.partial(_live.pop, key))
    if frame.rows.plan.depth > _MAX_PLAN_DEPTH - (_FRAMES_LEAD if type(obj) is pd.DataFrame else 0):
        force(obj)


def _is_unwieldy(column: Column) -> bool:
    expr = column.stored
    return expr.size > _MAX_EXPR_SIZE or expr.depth > _MAX_EXPR_DEPTH


def _cut(frame: Frame) -> Frame:
    """The same frame, with its large expressions computed by the plan, so that loops stay linear."""
    large = list(dict.fromkeys(column.stored for column in frame.columns if _is_unwieldy(column)))
    rows, computed = frame.rows.computed(large)
    plain = dict(zip(large, computed, strict=True))
    columns = frame.carried([plain.get(expr, expr) for expr in frame.stored()])
    return Frame(rows, columns, frame.labels, frame.index)


class _Manager:
    """Reached only when an instance has no data, because an instance's own attribute comes first."""

    def __get__(self, obj: Any, cls: type | None = None) -> Any:
        if obj is not None:
            try:
                force(obj)
            except AttributeError as error:  # `__getattr__` would take it for a missing attribute
                raise RuntimeError("a deferred frame could not be evaluated") from error
            if private.MANAGER in obj.__dict__:
                return obj.__dict__[private.MANAGER]
        raise AttributeError(private.MANAGER)


def prepare_classes() -> None:
    """Lasts for the life of the process, so that deferred objects outlive `uninstall`."""
    setattr(private.NDFrame, STATE, None)
    setattr(private.NDFrame, private.MANAGER, _Manager())
