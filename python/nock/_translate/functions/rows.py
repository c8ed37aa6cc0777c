"""`apply` and `map` with a function of one value or one row.

Where no row can go wrong and the dtype is certain, the result is one more expression. Otherwise the rows are
checked when the call is made, since that is when pandas would raise, or run a function that does not compile.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock import _elsewhere, _errors
from nock._callback import call_back
from nock._compute import exprs
from nock._compute.exprs import FALSE, TRUE
from nock._decline import Decline, Delegated
from nock._deferred import evaluate_now, force, frame_of, new_frame, new_series
from nock._model import Column, Frame, Labels, Rows, dtypes
from nock._native import Expr, PlanError, call, literal
from nock._registry import translates
from nock._translate.functions import inference, records
from nock._translate.functions.arguments import Row, Scope, element
from nock._translate.functions.inference import Call, Sort
from nock._translate.keys import seems_to_have_rows
from nock._translate.reductions import by_name
from nock._translate.trials import Kind
from nock._udf.calls import NO_RESULT, Compiler
from nock._udf.context import Hazard, Trouble, options_of
from nock._udf.paths import any_of, either
from nock._udf.values import Native, Value, expr_of

_HEAD_ROWS = 2048  # from which the dtype is guessed


class _Surprise(Exception):
    """A row met a hazard, or changed the dtype that was guessed."""


class _Compiled(NamedTuple):
    """`replay` makes the user's call in pandas, on a few rows of the frame.

    A result of several values has no `sorts`, but one of the ways of `records`.
    """

    scope: Scope
    compiler: Compiler
    result: Value
    sorts: dict[Sort, Expr]
    is_odd: Expr
    how: Call
    replay: Callable[[Frame], object]
    several: records.Expansion | records.Boxing | None

    def column(self, sorts: frozenset[Sort]) -> Column:
        return inference.column_of(self.how, self.result, sorts)


def _compiled(
    scope: Scope, how: Call, body: Callable[[Compiler], Value], replay: Callable[[Frame], object]
) -> _Compiled:
    compiler = Compiler(scope.store, {pd.Series: records.Record})
    try:
        result = compiler.compile(Native(lambda _: records.with_lists_held(compiler, body(compiler))))
        several = None if result is NO_RESULT else _several(compiler, how, result)
        sorts = {} if result is NO_RESULT or several else inference.sorts_of(compiler, result)
        compiler.require_some_row()
        is_odd = compiler.meets_any(compiler.hazards)
        return _Compiled(scope, compiler, result, sorts, is_odd, how, replay, several)
    except PlanError as error:
        raise Decline(f"nock does not compile a function of this size ({error})") from None


def _several(compiler: Compiler, how: Call, result: Value) -> records.Expansion | records.Boxing | None:
    if how.method == "DataFrame.map" or not records.has_records(compiler, result):
        return None
    is_series = any(type(value) is records.Record for _, value in options_of(result))
    if how.result_type == "expand" or (is_series and (how.source is None or how.method == "apply")):
        return records.Expansion(compiler, result)
    return records.Boxing(compiler, how, result)


def _aggregated(rows: Rows, aggregates: Sequence[tuple[str, Expr | None]]) -> list[int]:
    """-1 for a null."""
    plan = rows.plan.aggregate([], aggregates)
    integers = [
        call("coalesce", exprs.cast(one, dtypes.INT64), literal(dtypes.INT64, -1)) for one in plan.columns
    ]
    columns = [Column(expr, np.dtype(np.int64)) for expr in integers]
    return [int(values[0]) for values in evaluate_now(Rows(plan, 1), columns)]


def _survey(rows: Rows, is_odd: Expr, sorts: dict[Sort, Expr]) -> tuple[bool, frozenset[Sort]]:
    """Whether any row is odd, and the sorts that occur."""
    if holder := _elsewhere.holder_of(rows.plan):

        def occurs(condition: Expr) -> bool:
            return condition is TRUE or (
                condition is not FALSE and holder.has_rows(rows.plan.filter(condition))
            )

        if occurs(is_odd):
            return True, frozenset(sorts)
        met = frozenset(sort for sort in sorts if not holder.can_compare(rows.plan) or occurs(sorts[sort]))
        return False, met or frozenset(sorts)
    count, odd, *found = _aggregated(
        rows, [("count_rows", None), *(("any", one) for one in (is_odd, *sorts.values()))]
    )
    if count == 0:
        raise Decline("there are no rows")
    rows.remember_count(count)
    return odd > 0, frozenset(sort for sort, occurs in zip(sorts, found, strict=True) if occurs > 0)


def _checked(compiled: _Compiled) -> Column:
    """The result as an expression, once one query has shown that it is pandas'."""
    rows, sorts = compiled.scope.frame.rows, frozenset(compiled.sorts)
    is_settled = inference.is_settled(compiled.how, sorts)
    if is_settled and compiled.is_odd is FALSE:
        if not seems_to_have_rows(rows):
            raise Decline("there are no rows")
        return compiled.column(sorts)
    is_odd, occurring = _survey(rows, compiled.is_odd, {} if is_settled else compiled.sorts)
    if is_odd:
        _meet_hazards(compiled)
    return compiled.column(sorts if is_settled else occurring)


def _meet_hazards(compiled: _Compiled) -> None:
    """Does what pandas would at the first row of each. Python itself warns and raises, on those rows."""
    if _elsewhere.holder_of(compiled.scope.frame.rows.plan):
        raise Decline("a row makes the function raise or warn, or leave what is compiled")
    compiler = compiled.compiler
    hazards: dict[Expr, list[Hazard]] = {}
    for hazard in compiler.hazards:
        hazards.setdefault(compiler.meets(hazard), []).append(hazard)
    frame, position = compiled.scope.frame.with_positions()
    absent = literal(position.type, None)
    firsts = _aggregated(frame.rows, [("min", call("if_else", meets, position, absent)) for meets in hazards])
    order = {id(hazard): place for place, hazard in enumerate(compiler.hazards)}
    met = [
        (row, hazard)
        for row, alike in zip(firsts, hazards.values(), strict=True)
        if row >= 0
        for hazard in alike
    ]
    met.sort(key=lambda pair: (pair[0], order[id(pair[1])]))
    end, fatal = next((pair for pair in met if pair[1].trouble is not Trouble.WARNS), (None, None))
    if fatal is not None and fatal.trouble is Trouble.UNKNOWN:
        raise Decline(fatal.reason)
    if not compiled.scope.rows_stand_alone:
        raise Decline((fatal or met[0][1]).reason)
    for row in dict.fromkeys(row for row, _ in met if end is None or row <= end):
        compiled.replay(frame.slice(row, 1))
    if fatal is not None:
        raise Decline(fatal.reason)


def _at_once(compiled: _Compiled, name: Any) -> pd.Series | None:
    """Rows in memory are checked in the pass that computes them. None if that finds anything amiss."""
    frame, how, everything = compiled.scope.frame, compiled.how, frozenset(compiled.sorts)
    if frame.rows.root.arrays is None or not frame.rows.count or not everything:
        return None
    sorts = everything
    if not inference.is_settled(how, sorts):
        _, seen = _survey(frame.slice(0, _HEAD_ROWS).rows, FALSE, compiled.sorts)
        sorts = seen and frozenset(sort for sort in sorts if inference.agree(how, seen, frozenset([sort])))
        if not sorts or not inference.agree(how, seen, sorts):
            return None
    column = compiled.column(sorts)
    is_amiss = either(
        compiled.is_odd, any_of(compiled.sorts[sort] for sort in compiled.sorts if sort not in sorts)
    )
    if is_amiss is FALSE:
        return new_series(frame.series(column, name))
    value, is_amiss, tag = column.stored, call("is_true", is_amiss), _errors.tag_for(_Surprise)
    if column.is_carried or frame.rows.plan.may_be_null(value):  # `fail_if` takes no list, and passes a null
        checked = call("if_else", call("fail_if", TRUE, is_amiss, tag=tag), value, literal(value.type, None))
    else:
        checked = call("fail_if", value, is_amiss, tag=tag)
    result = new_series(frame.series(Column(checked, column.dtype, missing=column.missing), name))
    try:
        force(result)
    except _Surprise:
        return None
    return result


def _expanded(compiled: _Compiled, expansion: records.Expansion) -> pd.DataFrame:
    frame = compiled.scope.frame
    plan = frame.rows.plan.aggregate([expansion.mixture], [("any", call("is_true", compiled.is_odd))])
    number, is_odd = plan.columns
    # The mixture of a row that raises may be anything.
    columns = [
        Column(call("coalesce", number, expr_of(0)), np.dtype(np.int64)),
        Column(is_odd, np.dtype(bool)),
    ]
    numbers, are_odd = map(np.asarray, evaluate_now(Rows(plan, None), columns))
    if not len(numbers):
        raise Decline("there are no rows")
    if are_odd.any():
        _meet_hazards(compiled)
    return new_frame(frame.with_columns(*expansion.columns(compiled.how, numbers.tolist())))


def _boxed(compiled: _Compiled, boxing: records.Boxing, name: Any) -> pd.Series:
    frame = compiled.scope.frame
    if _survey(frame.rows, compiled.is_odd, {})[0]:
        _meet_hazards(compiled)
    members = new_frame(frame.with_columns(boxing.columns, Labels(range(len(boxing.columns)))))
    force(members)
    return pd.Series(boxing.objects(members), members.index, object, name, copy=False)


def _result(compiled: _Compiled, name: Any) -> Any:
    if isinstance(compiled.several, records.Expansion):
        return _expanded(compiled, compiled.several)
    if compiled.several is not None:
        return _boxed(compiled, compiled.several, name)
    result = _at_once(compiled, name)
    if result is not None:
        return result
    column = _checked(compiled)
    return new_series(compiled.scope.frame.series(column, name))


def _of_values(
    scope: Scope,
    place: int,
    function: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    na_action: Any,
    method: str,
) -> _Compiled:
    column = scope.frame.columns[place]

    def body(compiler: Compiler) -> Value:
        value = element(compiler, scope, column)
        result = functools.partial(compiler.call, function, value, *args, **kwargs)
        if na_action is None:
            return result()
        is_missing = compiler.call(pd.isna, value)
        return compiler.branch(expr_of(is_missing), lambda: compiler.each(lambda _, own: own, value), result)

    def replay(frame: Frame) -> object:
        series = new_series(frame.select([place]))
        return series.map(lambda value: function(value, *args, **kwargs), na_action)

    return _compiled(scope, Call(Kind.of(column), method), body, replay)


def mapped(
    frame: Frame,
    function: Any,
    na_action: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    method: str = "map",
) -> Any:
    """`function` of each value of a Series."""
    if not callable(function) or isinstance(function, dict | pd.Series):
        raise Decline(f"the mapping is a {type(function).__name__}")
    return _result(_of_values(Scope(frame), 0, function, args, kwargs, na_action, method), frame.name)


@translates("Series.apply")
def apply_to_values(series: pd.Series, /, func: Any, args: Any = (), **kwargs: Any) -> Any:
    if type(args) is not tuple or "by_row" in kwargs:
        raise Decline("args is not a tuple, or by_row is given")
    if type(func) is str and not args and not kwargs:
        return by_name(series, func)
    frame = frame_of(series)
    if (
        type(func) is np.ufunc
        and not args
        and not kwargs
        and func.nout == 1
        and seems_to_have_rows(frame.rows)
    ):
        with np.errstate(all="ignore"):
            return Delegated(call_back(func, series))
    if type(func) is np.ufunc:
        raise Decline("the ufunc is given further arguments, or there are no rows")
    return mapped(frame, func, None, args, kwargs, "apply")


@translates("DataFrame.map")
def map_cells(obj: pd.DataFrame, /, func: Any, na_action: Any = None, **kwargs: Any) -> pd.DataFrame:
    scope = Scope(frame_of(obj))
    if na_action not in (None, "ignore") or not callable(func) or not scope.frame.columns:
        raise Decline("there are no columns, or an argument is unusual")
    places = range(len(scope.frame.columns))
    each = [_of_values(scope, place, func, (), kwargs, na_action, "DataFrame.map") for place in places]
    columns = list(map(_checked, each))
    return new_frame(scope.frame.with_columns(columns))


@translates("DataFrame.apply")
def apply_to_rows(
    obj: pd.DataFrame,
    /,
    func: Any,
    axis: Any = 0,
    raw: Any = False,
    result_type: Any = None,
    args: Any = (),
    **kwargs: Any,
) -> Any:
    if raw is not False or result_type not in (None, "expand") or type(args) is not tuple:
        raise Decline("raw is given, result_type is other than 'expand', or args is not a tuple")
    if kwargs.keys() & {"by_row", "engine", "engine_kwargs"}:
        raise Decline("an engine or by_row is given")
    if type(func) is str and not args and not kwargs and result_type is None:
        return by_name(obj, func, axis)
    frame = frame_of(obj)
    if axis not in (1, "columns") or not callable(func) or type(func) is np.ufunc:
        raise Decline("what is applied is not a function of rows")
    if not frame.columns or not frame.labels.is_unique or frame.labels.to_index().nlevels > 1:
        raise Decline("the columns' labels repeat or have levels, or there are none")
    scope = Scope(frame)
    compiled = _compiled(
        scope,
        Call(None, result_type=result_type),
        lambda compiler: compiler.call(func, Row(compiler, scope), *args, **kwargs),
        lambda few: new_frame(few).apply(func, axis=1, args=args, **kwargs),
    )
    return _result(compiled, None)
