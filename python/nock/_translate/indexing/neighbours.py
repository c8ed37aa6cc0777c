"""`reindex(method=...)`: a label that is not there takes the row before it, after it, or nearest to it."""

from __future__ import annotations

from typing import Any, NamedTuple

from nock import _native
from nock._compute import exprs
from nock._compute.wall_clock import int64
from nock._decline import Decline
from nock._deferred import is_deferred
from nock._model import Frame, LookUp, Rows, dtypes
from nock._native import Expr, call, literal
from nock._options import options
from nock._translate.indexing import alignment, facts, matching

_BEFORE, _AFTER = "nearest_below", "nearest_above"
_SEARCHES = {
    **dict.fromkeys(("ffill", "pad"), (_BEFORE,)),
    **dict.fromkeys(("bfill", "backfill"), (_AFTER,)),
    "nearest": (_BEFORE, _AFTER),
}


class Fill(NamedTuple):
    searches: tuple[str, ...]
    limit: int | None  # how many new labels in a row may take the same neighbour


def fill_of(method: Any, limit: Any) -> Fill | None:
    if method is None and limit is None:
        return None
    if type(method) is not str or method not in _SEARCHES:
        raise Decline(f"nock cannot fill by {method!r}")
    if limit is not None and (type(limit) is not int or not 0 < limit < 2**62):
        raise Decline("the limit is not a positive integer")
    return Fill(_SEARCHES[method], limit)


def require_gain(*objs: Any) -> None:
    """For labels that ascend, which pandas matches in one pass."""
    if options.min_rows and not any(map(is_deferred, objs)):
        raise Decline("pandas is quicker at it where the rows are in memory already")


def filled(wanted: Frame, frame: Frame, fill: Fill) -> alignment.Aligned:
    """`wanted`, and for each of its labels the row of `frame` that `fill` gives."""
    key, label = _keys(wanted, frame)
    frame, position = frame.with_positions()
    own = frame.rows.plan.project([label, position])
    both = _native.concat([own, wanted.rows.plan.project([key, int64(-1)])])
    value, number = both.columns
    no_tolerance = literal(value.type, None)
    searched = both.window(
        (), (), [call(name, value, number, exprs.TRUE, no_tolerance) for name in fill.searches]
    )
    rows, place = Rows(searched.filter(call("less", number, int64(0)))).numbered()
    sides = []
    for name, match in zip(fill.searches, searched.columns[2:], strict=True):
        rows, (theirs, _) = rows.append(LookUp(own, first_key=1), [match])
        if fill.limit is not None:
            is_exact = call("equal", value, theirs)
            rows, (earlier,) = rows.windowed(
                [call("rows_before")], [match, is_exact], [(place, name == _AFTER, False)]
            )
            is_near = call("or", is_exact, call("less", earlier, int64(fill.limit)))
            match = call("if_else", is_near, match, literal(match.type, None))
        sides.append((match, call("abs", call("subtract", value, theirs))))
    (match, distance), *others = sides
    for later, later_distance in others:  # which wins a tie
        is_closer = call("is_true", call("less", distance, later_distance))
        match = call("if_else", is_closer, call("coalesce", match, later), call("coalesce", later, match))
    wanted, own_place = wanted.with_positions()
    wanted, (_, match) = wanted.append(LookUp(rows.plan.project([place, match])), [own_place])
    return alignment.by_keys(wanted, [match], frame, [position])


def _keys(wanted: Frame, frame: Frame) -> tuple[Expr, Expr]:
    levels = wanted.index.levels + frame.index.levels
    if len(levels) > 2 or any(dtypes.family(level.dtype) is not dtypes.Family.NUMPY for level in levels):
        raise Decline("the labels to fill between are not NumPy's numbers or times")
    keys = matching.comparable(wanted, levels[0], frame, levels[1])
    if keys[0].type.kind not in "ifMm":
        raise Decline("the labels to fill between are not signed numbers or times")
    if not (facts.ascends(wanted) and facts.ascends(frame) and facts.is_unique(frame)):
        raise Decline("the labels do not ascend, or the old ones repeat")
    engine = dtypes.FLOAT64 if keys[0].type.kind == "f" else dtypes.INT64
    return exprs.cast(keys[0], engine), exprs.cast(keys[1], engine)
