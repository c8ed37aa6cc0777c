"""`pandas.concat`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock import _native
from nock._compute import categories
from nock._compute.exprs import any_row, outside
from nock._compute.operands import TICKS_PER_SECOND
from nock._compute.wall_clock import ticks
from nock._convert.file_column import joined_positions
from nock._decline import Decline, Misaligned, Unsettled
from nock._deferred import align, frame_of, is_deferred, new_frame, new_like
from nock._evaluate import whole_arrow_input
from nock._model import Column, Frame, Labels, RowIndex, Rows, dtypes, missing_objects
from nock._model.dtypes import Family
from nock._model.source import Source
from nock._native import Expr, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.in_place import UNSET, warn_of_copy
from nock._translate.indexing import alignment, facts, listing, relabel, stacked_keys
from nock._translate.keys import common_decimal, is_same_dtype, require_flags
from nock._translate.sorting import sorted_by
from nock._translate.trials import REFUSED, Kind, common_dtype


@translates("pandas.concat")
def concat(
    objs: Any,
    *,
    axis: object = 0,
    join: str = "outer",
    ignore_index: bool = False,
    keys: Any = None,
    names: Any = None,
    verify_integrity: bool = False,
    sort: Any = UNSET,
    copy: bool = UNSET,
) -> Any:
    require_flags(ignore_index, verify_integrity, False if sort is UNSET else sort)
    if type(objs) is dict and keys is None:
        objs, keys = list(objs.values()), list(objs)
    if type(objs) not in (list, tuple) or join not in ("outer", "inner"):
        raise Decline("the objects are not a list, or the join is unknown")
    if keys is None:
        if names is not None:
            raise Decline("there are names but no keys")
        objs = [obj for obj in objs if obj is not None and not (join == "outer" and _is_blank(obj))]
    elif type(keys) not in (list, tuple, range) or len(keys) != len(objs) or ignore_index:
        raise Decline("there is not a key for each object, or the keys are ignored")
    if not objs:
        raise Decline("there is nothing to concatenate")
    if axis in (1, "columns"):
        result = new_frame(_side_by_side(objs, _over_all_labels(objs, join, sort), ignore_index, keys, names))
    elif axis in (0, "index") and len(set(map(type, objs))) == 1:
        result = _stacked(objs, join, ignore_index, keys, names, sort is not UNSET and sort)
    else:
        raise Decline("the objects are not all of one class")
    if verify_integrity:
        frame = frame_of(result)
        if not (frame.labels.is_unique if axis in (1, "columns") else facts.is_unique(frame)):
            raise Decline("the labels overlap, which pandas reports")
    warn_of_copy(copy)
    return result


def _is_blank(obj: Any) -> bool:
    """Whether it is the `DataFrame()` with which a loop starts, and which pandas leaves out."""
    return type(obj) is pd.DataFrame and not is_deferred(obj) and obj.shape == (0, 0) and not obj.attrs


def _stacked(objs: Sequence[Any], join: str, ignore_index: bool, keys: Any, names: Any, sort: bool) -> Any:
    are_equal = keys is not None and stacked_keys.have_equal_indexes(objs)
    frames = [frame_of(obj) for obj in objs]
    pieces: list[Sequence[Column | None]]
    if isinstance(objs[0], pd.Series):
        is_named = all(type(frame.name) is not tuple and frame.name == frames[0].name for frame in frames)
        if any(type(frame.name) is tuple or isinstance(frame.name, np.generic) for frame in frames):
            is_named = pd.concat([pd.Series([0], name=frame.name) for frame in frames]).name is not None
        labels, pieces = Labels((frames[0].name if is_named else None,)), [[frame.only for frame in frames]]
    else:
        labels, pieces = _matched_columns(frames, join)
        if sort:
            if not labels.is_plain or not labels.is_unique:
                raise Decline("the labels to sort are not distinct strings")
            order = sorted(range(len(labels)), key=lambda place: str(labels.values[place]))
            labels, pieces = labels.take(order), [pieces[place] for place in order]
    if keys is None:
        return new_like(objs[0], end_to_end(frames, pieces, labels, ignore_index))
    pieces.append(stacked_keys.as_columns(keys))
    result = end_to_end(frames, pieces, Labels(range(len(pieces))), False)
    index = stacked_keys.keyed_index(result, frames, keys, names, are_equal)
    return new_like(objs[0], Frame(result.rows, result.columns[:-1], labels, index))


def _over_all_labels(objs: Sequence[Any], join: str, sort: Any) -> list[Frame]:
    """The objects over the union or the intersection of their indexes."""
    try:
        frames = align(*objs)
        if join == "inner" and len(objs) > 1 and not facts.is_unique(frames[0]):
            raise Decline("an index with duplicates is intersected")
    except Misaligned:
        frames = alignment.combined([frame_of(obj) for obj in objs], join)
        is_time = isinstance(objs[0].index, pd.DatetimeIndex)
        if sort is UNSET and is_time and join == "outer" and not facts.ascends(frames[0]):
            raise Decline("pandas sorts times, and warns of it") from None
    first = frames[0]
    if sort is UNSET or not sort or (len(first.index.levels) == 1 and facts.ascends(first)):
        return frames
    if not facts.is_unique(first) or key_columns.has_frequency(first.index):
        raise Unsettled("the labels to sort have duplicates, or a frequency")
    ordered = sorted_by(first, first.index.levels, [False] * len(first.index.levels), False)
    return [Frame(ordered.rows, frame.columns, frame.labels, ordered.index) for frame in frames]


def _side_by_side(
    objs: Sequence[Any], frames: list[Frame], ignore_index: bool, keys: Any, names: Any
) -> Frame:
    columns = [column for frame in frames for column in frame.columns]
    if keys is None and not ignore_index and all(frame.labels.is_plain for frame in frames):
        return frames[0].with_columns(columns, Labels(label for frame in frames for label in frame.labels))
    if not all(frame.columns for frame in frames):
        raise Decline("a frame has no columns")
    hollow: list[Any] = [
        pd.Series([0], name=frame.name)
        if isinstance(obj, pd.Series)
        else pd.DataFrame(0, [0], frame.labels.to_index())
        for obj, frame in zip(objs, frames, strict=True)
    ]
    options: dict[str, Any] = {"ignore_index": ignore_index, "keys": keys, "names": names}
    labels = pd.concat(hollow, axis=1, **options).columns
    return frames[0].with_columns(columns, Labels.from_index(labels))


def _matched_columns(frames: list[Frame], join: str) -> tuple[Labels, list[Sequence[Column | None]]]:
    """The result's labels, and for each of them every frame's column, or None where it has none."""
    first = frames[0].labels
    if first.values and all(_are_same_labels(first, frame.labels) for frame in frames[1:]):
        return first, list(zip(*(frame.columns for frame in frames), strict=True))
    if not all(frame.labels.is_plain and frame.labels.is_unique for frame in frames):
        raise Decline("the frames have different columns, which are not all labelled with distinct strings")
    names: Sequence[Hashable] = list(dict.fromkeys(label for frame in frames for label in frame.labels))
    if join == "inner":
        names = [label for label in names if all(label in frame.labels for frame in frames)]
    if not names:
        raise Decline("the frames have no columns in common")
    return Labels(names), [
        [frame.column(label) if label in frame.labels else None for frame in frames] for label in names
    ]


def _are_same_labels(first: Labels, second: Labels) -> bool:
    if first.is_plain and second.is_plain:
        return first.values == second.values
    return first.to_index().identical(second.to_index())


def end_to_end(
    frames: list[Frame], pieces: Sequence[Sequence[Column | None]], labels: Labels, ignore_index: bool
) -> Frame:
    if not ignore_index and all(_has_coded_index(frame) for frame in frames):
        head, *others = (frame.index.origin.set_names(frame.index.names) for frame in frames)  # type: ignore[union-attr]
        return relabel.with_labels(end_to_end(frames, pieces, labels, True), head.append(others))
    if not ignore_index:
        pieces = [*pieces, *_index_pieces(frames)]
    unified = [_unified(frames, parts) for parts in pieces]
    plans = []
    for place, frame in enumerate(frames):
        plans.append(frame.rows.plan.project([exprs[place] for _, held in unified for exprs in held]))
    counts = [frame.rows.count for frame in frames]
    rows = Rows(_native.concat(plans), None if None in counts else sum(filter(None, counts)))
    outputs = iter(rows.plan.columns)
    columns = [template.moved(outputs) for template, _ in unified]
    rows.pieces = {}
    for column, parts in zip(columns, pieces, strict=True):
        inputs = [
            part and whole_arrow_input(frame.rows, part) for frame, part in zip(frames, parts, strict=True)
        ]
        if all(values is not None and values.dtype == column.narrow_dtype for values in inputs):
            rows.pieces[column.stored] = inputs
    if ignore_index:
        return Frame.numbered(rows, columns, labels)

    first = frames[0].index
    names = [
        name if all(frame.index.names[number] == name for frame in frames) else None
        for number, name in enumerate(first.names)
    ]
    if names != list(first.names) and _is_range(frames[0]) and not all(map(_is_range, frames[1:])):
        names = list(first.names)  # a RangeIndex keeps its own, unless all the others are ranges too
    index = RowIndex(columns[len(labels) :], names)
    if len(names) > 1:
        index = listing.with_listing(index, rows, listing.united(frames))
    if key_columns.may_be_range(first):  # then the result is one too, if its labels are evenly spaced
        index.history = first.history or ()
        index.inferred = first.inferred
    return Frame(rows, columns[: len(labels)], labels, index)


def _is_range(frame: Frame) -> bool:
    return key_columns.may_be_range(facts.with_range_ruled_out(frame).index)


def _has_coded_index(frame: Frame) -> bool:
    """Whether pandas holds its MultiIndex as codes, which are quicker to append than to spell out."""
    return frame.index.whole and isinstance(frame.index.origin, pd.MultiIndex)


def _index_pieces(frames: list[Frame]) -> list[Sequence[Column]]:
    indexes = [frame.index for frame in frames]
    if len({len(index.levels) for index in indexes}) > 1 or any(map(key_columns.has_frequency, indexes)):
        raise Unsettled("the indexes differ in their levels, or have a frequency")
    pieces: list[Sequence[Column]] = list(zip(*(index.levels for index in indexes), strict=True))
    for levels in pieces:
        if not all(is_same_dtype(levels[0].dtype, level.dtype) for level in levels):
            raise Decline("the indexes differ in dtype")
        if any(map(key_columns.is_inferred, levels)):
            raise Decline("pandas infers a dtype for an index of objects")
    return pieces


def _unified(frames: list[Frame], parts: Sequence[Column | None]) -> tuple[Column, list[list[Expr]]]:
    """A column of the result's dtype, and for each expression that holds it, that of every frame."""
    given = [part for part in parts if part is not None]
    if len(given) == len(parts) and (joined := joined_positions(given)):
        source, exprs = joined
        return Column(exprs[0], source.dtype, missing=np.nan, source=source), [exprs]
    if len(given) < len(parts) and (objects := _only_source(given)) and objects.dtype == dtypes.OBJECT:
        exprs = [literal(dtypes.INT64, None) if part is None else part.stored for part in parts]
        return Column(exprs[0], objects.dtype, missing=np.nan, source=objects), [exprs]
    for part in given:
        part.require_held()
    if all(map(categories.holds_strings, given)) and any(part.dtype != given[0].dtype for part in given):
        parts = [part and categories.as_strings(part) for part in parts]
        given = [part for part in parts if part is not None]
    first = given[0]
    is_uniform = all(
        is_same_dtype(first.narrow_dtype, part.narrow_dtype) and first.stored.type == part.stored.type
        for part in given
    )
    has_holes = len(given) < len(parts)
    dtype, engine = first.narrow_dtype, first.stored.type
    gaps = tuple(dict.fromkeys(gap for part in given for gap in part.gaps))
    are_objects = all(part.narrow_dtype == dtypes.OBJECT for part in given)
    if are_objects and (wide := common_decimal([part.stored.type for part in given])):
        engine = wide
    elif not is_uniform and not has_holes and (finest := _finest_times(frames, given)) is not None:
        dtype, engine = finest.dtype, finest.expr.type
    elif not is_uniform:
        dtype, gaps = _common_number_dtype(given), ()
        engine = dtypes.required_type(dtype)
    if has_holes and isinstance(dtype, np.dtype) and dtype.kind in "biu":
        dtype, gaps = dtypes.widened(dtype), ()
        engine = dtypes.engine_type(dtype) or engine

    exprs = [
        literal(engine, None) if part is None else key_columns.in_common_dtype(part, dtype, engine)
        for part in parts
    ]
    if dtype != dtypes.OBJECT and not (gaps and dtype.kind == "b"):
        return Column(exprs[0], dtype, gaps, np.nan), [exprs]
    return _unified_objects(Column(exprs[0], dtype, gaps), parts, exprs)


def _finest_times(frames: list[Frame], parts: list[Column]) -> Column | None:
    """Of NumPy's times that differ only in their unit, those with the finest, if it can hold the others."""
    kinds = {
        (dtypes.family(part.dtype), part.dtype.kind, str(getattr(part.dtype, "tz", ""))) for part in parts
    }
    if len(kinds) > 1 or next(iter(kinds))[:2] not in ((Family.NUMPY, "M"), (Family.NUMPY, "m")):
        return None
    rates = [TICKS_PER_SECOND[part.expr.type.unit] for part in parts]
    for frame, part, rate in zip(frames, parts, rates, strict=True):
        limit = (2**63 - 1) // (max(rates) // rate)
        if rate < max(rates) and any_row(frame.rows, outside(ticks(part.expr), -limit, limit)):
            return None
    return parts[rates.index(max(rates))]


def _only_source(parts: list[Column]) -> Source | None:
    keys = {part.source and part.source.key() for part in parts}
    return parts[0].source if len(keys) == 1 else None


def _common_number_dtype(parts: list[Column]) -> dtypes.Dtype:
    kinds = tuple(dict.fromkeys(map(Kind.of, parts)))
    dtype = common_dtype(kinds) if all(kind.dtype.kind in "iuf" for kind in kinds) else REFUSED
    if dtype is REFUSED or dtype.kind not in "iuf":
        raise Decline(f"a column has the dtypes {', '.join(str(kind.dtype) for kind in kinds)}")
    return dtype


def _unified_objects(
    template: Column, parts: Sequence[Column | None], exprs: list[Expr]
) -> tuple[Column, list[list[Expr]]]:
    """Each part keeps what stands for its missing objects, and a frame without the column gives NaN."""
    fills = [
        np.nan if part is None else part.missing for part in parts if part is None or _holds_objects(part)
    ]
    missing = missing_objects.shared_missing(fills)
    column = Column(template.stored, template.narrow_dtype, template.gaps, missing)
    if missing is np.nan or (
        all(fill is missing for fill in fills) and all(part is None or part.witness is None for part in parts)
    ):
        return column, [exprs]
    column.witness = missing_objects.PRESENT
    return column, [
        exprs,
        [missing_objects.witness_of(part) if part else missing_objects.ABSENT for part in parts],
    ]


def _holds_objects(part: Column) -> bool:
    return bool(part.narrow_dtype == dtypes.OBJECT or part.gaps)
