"""`merge_asof`. The keys are checked at once, since unsorted ones are an error, and the matches found; the
columns wait. Ranks and pipelines put the search off too, since no one process need hold the rows."""

from __future__ import annotations

import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock import _native, _ranks, _run
from nock._compute import exprs
from nock._decline import Decline, Invalid
from nock._deferred import force, frame_of, is_deferred, is_elsewhere, length_of, new_frame
from nock._model import Column, Frame, Gap, Labels, LookUp, Rows, dtypes
from nock._model.dtypes import Family
from nock._model.relatives import over_common_rows
from nock._model.rows import lend_integers
from nock._native import Array, Expr, Plan, Type, call, literal
from nock._registry import translates
from nock._replay import dummy
from nock._translate import keys as key_columns
from nock._translate.trials import REFUSED, trial

_FUNCTIONS = {"backward": "nearest_below", "forward": "nearest_above", "nearest": "nearest"}
_NO_MATCH = -1
_Search = tuple[str, Expr, Expr]  # the function, whether it takes an equal key, and the tolerance


class _Side(NamedTuple):
    frame: Frame
    key: Column
    groups: list[Column]

    @staticmethod
    def of(obj: pd.DataFrame, on: Any, by: list[Any]) -> _Side:
        """`on` is None for the index."""
        frame = frame_of(obj)
        if any(label not in frame.labels or key_columns.names_level(frame, label) for label in by):
            raise Decline("a key is not the label of a column")
        if on is not None and (on not in frame.labels or key_columns.names_level(frame, on)):
            raise Decline("a key is not the label of a column")
        key = frame.index.levels[0] if on is None else frame.column(on)
        return _Side(frame, key, [frame.column(label) for label in by])


@translates("pandas.merge_asof")
def merge_asof(
    left: pd.DataFrame,
    right: pd.DataFrame,
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    left_index: bool = False,
    right_index: bool = False,
    by: Any = None,
    left_by: Any = None,
    right_by: Any = None,
    suffixes: Any = ("_x", "_y"),
    tolerance: Any = None,
    allow_exact_matches: bool = True,
    direction: str = "backward",
) -> pd.DataFrame:
    key_columns.require_flags(left_index, right_index, allow_exact_matches)
    if not (
        frame_of(left).labels.is_plain and frame_of(right).labels.is_plain and left.ndim == right.ndim == 2
    ):
        raise Decline("an operand is a Series, or its labels are not plain")
    ons = [
        _one_label(own if on is None else on, is_index)
        for own, is_index in ((left_on, left_index), (right_on, right_index))
    ]
    bys = [_labels(own if by is None else by) for own in (left_by, right_by)]
    if any(bys) and left_index != right_index:
        raise Decline("there are groups, and only one key is an index")
    # The search and the result both read the rows. This also settles the dtypes that depend on values.
    is_shared = is_elsewhere(left, right) or (_ranks.are_joined() and any(map(is_deferred, (left, right))))
    if is_shared:
        for column in (*frame_of(left).columns, *frame_of(right).columns):
            for gap in column.gaps:
                gap.exists()
    else:
        force(left, right)
    keywords = {
        "on": on,
        "left_on": left_on,
        "right_on": right_on,
        "by": by,
        "left_by": left_by,
        "right_by": right_by,
        "left_index": left_index,
        "right_index": right_index,
        "suffixes": suffixes,
        "tolerance": tolerance,
        "direction": direction,
    }
    sample = trial(lambda: pd.merge_asof(dummy(left), dummy(right), **keywords))
    if sample is REFUSED:
        raise Invalid("pandas refuses these arguments")
    mine, theirs = _Side.of(left, ons[0], bys[0]), _Side.of(right, ons[1], bys[1])
    pairs = zip([ons[0], *bys[0]], [ons[1], *bys[1]], strict=True)
    shared = {theirs.frame.labels.position(name) for own, name in pairs if name is not None and own == name}
    brought = theirs.frame.select([p for p in range(len(theirs.frame.columns)) if p not in shared])
    if len(sample.columns) != len(mine.frame.columns) + len(brought.columns) or not key_columns.has_rows(
        mine.frame.rows
    ):
        raise Decline("pandas adds a column for the key, or there are no rows")
    if left_index and not right_index:
        raise Decline("pandas fills the right key from the left index")
    _require_plain_keys(mine, theirs, ons, bys)

    search = (
        _FUNCTIONS[direction],
        literal(dtypes.BOOL, bool(allow_exact_matches)),
        _tolerance(tolerance, mine.key),
    )
    if (tolerance is not None or direction == "nearest") and mine.key.expr.type in _WRAPPING:
        raise Decline(f"pandas measures distances in {mine.key.dtype}")
    if is_shared:
        frame, columns = _with_rows_of(brought, *_deferred_matches(mine, theirs, search))
    else:
        frame, columns = _with_matches(mine.frame, brought, *_matches(mine, theirs, search))
    frame = frame.with_columns([*frame.columns, *columns], Labels.from_index(sample.columns))
    return new_frame(frame if right_index else frame.renumbered())


_WRAPPING = (dtypes.INT8, dtypes.INT16, dtypes.UINT8, dtypes.UINT16, dtypes.UINT32, dtypes.FLOAT32)


def _labels(given: Any) -> list[Any]:
    return [] if given is None else key_columns.as_list(given)


def _one_label(given: Any, is_index: bool) -> Any:
    labels = _labels(given)
    if len(labels) != (0 if is_index else 1):
        raise Invalid("a side does not have exactly one key")
    return labels[0] if labels else None


def _require_plain_keys(mine: _Side, theirs: _Side, ons: list[Any], bys: list[list[Any]]) -> None:
    engine = mine.key.expr.type
    if (
        engine.kind not in "iufMm"
        or engine == dtypes.UINT64
        or dtypes.family(mine.key.dtype) is Family.CATEGORY
    ):
        raise Decline(f"the key has the dtype {mine.key.dtype}")
    for own, other in zip([mine.key, *mine.groups], [theirs.key, *theirs.groups], strict=True):
        if own.expr.type != other.expr.type or not key_columns.is_same_dtype(own.dtype, other.dtype):
            raise Decline("the keys' dtypes differ")
    if any(key_columns.has_negative_zeros(side.frame.rows, side.groups) for side in (mine, theirs)):
        raise Decline("Arrow tells the group of -0.0 from that of 0.0")
    for own, other in zip([ons[0], *bys[0]], [ons[1], *bys[1]], strict=True):
        if own != other and (type(own) is not str or type(other) not in (str, type(None))):
            raise Decline("pandas may fill one key from the other")


def _searched_type(key: Column) -> Type:
    return dtypes.FLOAT64 if key.expr.type.kind == "f" else dtypes.INT64


def _tolerance(tolerance: Any, key: Column) -> Expr:
    engine = _searched_type(key)
    if isinstance(tolerance, datetime.timedelta):
        tolerance = int(pd.Timedelta(tolerance).as_unit(key.expr.type.unit).to_numpy().view(np.int64))  # type: ignore[arg-type]
    if tolerance is None:
        return literal(engine, None)
    return literal(engine, float(tolerance) if engine.kind == "f" else int(tolerance))


def _listed(side: _Side, name: str, number: Expr, rows: Rows) -> Plan:
    """The key, the number and the groups of each row. Raises as pandas does unless the keys ascend."""
    values = exprs.with_nulls(side.key)
    windowed, (before,) = rows.windowed(
        [call("shift", values, literal(dtypes.INT64, 1), literal(values.type, None))]
    )
    is_absent = call("is_null", values)
    is_unordered = call("or", is_absent, call("less", values, before))
    if values.type.kind == "f":
        is_unordered = call("or", is_unordered, call("is_nan", values))
    if exprs.any_row(windowed, is_unordered):
        if exprs.any_row(rows, is_absent):
            raise ValueError(f"Merge keys contain null values on {name} side")
        raise ValueError(f"{name} keys must be sorted")
    key = exprs.cast(side.key.expr, _searched_type(side.key))
    return rows.plan.project([key, number, *map(key_columns.present, side.groups)])


def _searched(mine: _Side, theirs: _Side, search: _Search, rows: Rows, negative: Expr) -> Plan:
    """The right rows, and then the left `rows` numbered by `negative`. The last column is the match."""
    function, takes_equal, tolerance = search
    seekers = _listed(mine, "left", negative, rows)
    rows, position = theirs.frame.rows.numbered()
    both = _native.concat([_listed(theirs, "right", position, rows), seekers])
    key, number, *groups = both.columns
    return both.window(groups, (), [call(function, key, number, takes_equal, tolerance)])


def _deferred_matches(mine: _Side, theirs: _Side, search: _Search) -> tuple[Frame, Expr]:
    """The left rows, and the position of each one's right row."""
    left, position = mine.frame.with_positions()
    negative = call("bit_not", position)
    searched = _searched(mine, theirs, search, left.rows, negative)
    _, number, *_, match = searched.columns
    matches = searched.filter(call("less", number, literal(dtypes.INT64, 0))).project([number, match])
    left, (_, match) = left.append(LookUp(matches), [negative])
    return left, match


def _matches(mine: _Side, theirs: _Side, search: _Search) -> tuple[Array, bool]:
    """For each left row, the position of its right row; and whether any has none."""
    searched = _searched(mine, theirs, search, mine.frame.rows, literal(dtypes.INT64, _NO_MATCH))
    (result,) = _run.run(searched.project(searched.columns[-1:])).arrays
    has_gaps = result.null_count > 0
    positions = np.frombuffer(result.values(_NO_MATCH), np.int64)[length_of(theirs.frame) :]
    return lend_integers(positions), has_gaps


def _with_matches(left: Frame, right: Frame, matches: Array, has_gaps: bool) -> tuple[Frame, list[Column]]:
    rows = Rows.in_memory([matches], len(matches))
    found = Frame.numbered(rows, [Column(rows.plan.columns[0], np.dtype(np.int64))], Labels((None,)))
    joined = over_common_rows([left, found])
    if joined is None:
        raise Decline("the left rows are not in memory")
    return _with_rows_of(right, joined[0], joined[1].only.stored, has_gaps)


def _with_rows_of(
    right: Frame, left: Frame, match: Expr, has_gaps: bool | None = None
) -> tuple[Frame, list[Column]]:
    numbered, position = right.rows.numbered()
    table = numbered.plan.project([position, *right.stored()])
    frame, (witness, *stored) = left.append(LookUp(table), [match])
    gap = Gap(frame.rows, witness)
    gap.found = has_gaps
    return frame, right.carried(stored, None if has_gaps is False else gap)
