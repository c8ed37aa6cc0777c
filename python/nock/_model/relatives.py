"""Puts frames whose rows are provably the same, in the same order, over one plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nock._decline import Decline
from nock._model.frame import Frame
from nock._model.rows import LimitStep, LookUp, Rows, WindowStep, filter_step
from nock._native import Expr, Plan, call, substitute

_MAX_GENERATIONS = 16  # of filters, sorts and limits that were made twice in the same way
_MAX_LOOKUPS = 8


class _Shared(NamedTuple):
    """Rows that hold the columns of two others, and where each one's are; None if they have not moved."""

    rows: Rows
    first: Sequence[Expr] | None
    second: Sequence[Expr] | None


def over_common_rows(frames: Sequence[Frame]) -> list[Frame] | None:
    """The frames over one `Rows`, matched by position, or None. Their indexes may still differ."""
    joined = [frames[0]]
    for frame in frames[1:]:
        if frame.rows is joined[0].rows:
            joined.append(frame)
            continue
        shared = _share(joined[0].rows, frame.rows, _MAX_GENERATIONS)
        if shared is None:
            return None
        joined = [earlier.rebased(shared.rows, shared.first) for earlier in joined]
        joined.append(frame.rebased(shared.rows, shared.second))
    return joined


def is_cheap_to_reread(rows: Rows) -> bool:
    """Whether these are a file's rows, filtered at most, so that reading a column later costs no more."""
    *steps, start = rows.lineage()
    return (
        start.plan.dataset is not None
        and start.arrays is None
        and sum(len(each.plan.inputs) > 1 for each in steps) < _MAX_LOOKUPS
        and all(
            each.root is not each or each.step is filter_step or type(each.step) is LimitStep
            for each in steps
        )
        and not any(type(each.step) is WindowStep for each in steps)
    )


def side_by_side(first: Frame, second: Frame) -> list[Frame]:
    """Two frames of the same length over `first`'s rows, matched by position, with `first`'s index."""
    numbered, own_position = second.rows.numbered()
    table = numbered.plan.project([own_position, *second.stored()])
    rows, position = first.rows.numbered()
    first, (_, *exprs) = first.rebased(rows, None).append(LookUp(table), [position])
    return [first, first.with_columns(second.carried(exprs), second.labels)]


def differing_labels(first: Frame, second: Frame) -> Plan:
    """A plan that has rows unless the two indexes are identical."""
    mine, theirs = ([level.dtype for level in frame.index.levels] for frame in (first, second))
    if first.index.names != second.index.names or mine != theirs:
        raise Decline("the indexes differ in their names or dtypes")
    sides = []
    for frame in (first, second):
        rows, position = frame.rows.numbered()
        sides.append(rows.plan.project([position, *(level.expr for level in frame.index.levels)]))
    both = sides[0].join(sides[1], "full", sides[0].columns, sides[1].columns, True)
    positions = both.columns[0], both.columns[len(sides[0].columns)]
    return both.filter(call("or", *(call("is_null", position) for position in positions)))


def _share(first: Rows, second: Rows, generations: int) -> _Shared | None:
    if first.extends(second):
        return _Shared(first, None, None)
    if second.extends(first):
        return _Shared(second, None, None)
    roots = _share_roots(first.root, second.root, generations)
    if roots is None:
        return None
    rows, first_mapping = (
        (first, None) if roots.rows is first.root else _repeat(first, roots.rows, roots.first)
    )
    rows, second_mapping = _repeat(second, rows, roots.second)
    return _Shared(rows, first_mapping, second_mapping)


def _share_roots(first: Rows, second: Rows, generations: int) -> _Shared | None:
    if first is second:
        return _Shared(first, None, None)
    if first.arrays is not None and second.arrays is not None:
        if first.count != second.count or first.count is None:
            return None
        if first.arrays == second.arrays:
            return _Shared(first, None, first.plan.columns)
        arrays = first.arrays + tuple(array for array in second.arrays if array not in first.arrays)
        rows = first if len(arrays) == len(first.arrays) else Rows.in_memory(arrays, first.count)
        return _Shared(rows, None, [rows.plan.columns[arrays.index(array)] for array in second.arrays])
    if first.step is None or first.step != second.step or generations == 0:
        return None
    assert first.parent is not None and second.parent is not None
    parents = _share(first.parent, second.parent, generations - 1)
    if parents is None:
        return None
    operands = _mapped(first.operands, parents.first)
    if operands != _mapped(second.operands, parents.second):
        return None
    rows = first if parents.rows is first.parent else parents.rows.derive(first.step, operands)
    return _Shared(rows, parents.first, parents.second)


def _repeat(rows: Rows, target: Rows, root_mapping: Sequence[Expr] | None) -> tuple[Rows, list[Expr]]:
    """Appends to `target` what `rows` appended to its root, and says where all of `rows`' columns are."""
    mapping = list(rows.root.plan.columns if root_mapping is None else root_mapping)
    for link in reversed(list(rows.appended())):
        assert link.step is not None
        target, appended = target.append(link.step, substitute(link.operands, mapping))
        mapping += appended
    return target, mapping


def _mapped(exprs: tuple[Expr, ...], mapping: Sequence[Expr] | None) -> tuple[Expr, ...]:
    return exprs if mapping is None else substitute(exprs, mapping)
