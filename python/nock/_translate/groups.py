"""A table with one row for each group: its keys and aggregates, in pandas' dtypes and order."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock import _elsewhere, _run
from nock._compute.exprs import any_row
from nock._decline import Decline, Invalid, concerning
from nock._model import Column, Gap, LookUp, RowIndex, Rows, dtypes
from nock._model.column import stored_in
from nock._model.dtypes import Dtype, Family
from nock._model.index import Basis
from nock._model.rows import SortStep, filter_step
from nock._native import Dataset, Expr, call, literal, substitute
from nock._translate import keys as key_columns
from nock._translate.keys import all_of, any_of, may_be_missing, not_null, present
from nock._translate.measures import (
    COUNTS,
    PICKS,
    PLACES,
    ROW_COUNT,
    SHAPES,
    Aggregate,
    Aggregates,
    Function,
    Measure,
    converted,
)
from nock._translate.trials import REFUSED, Kind, result_dtype, trial
from nock._translate.unobserved import with_unobserved

_INT64 = np.dtype(np.int64)
_FLOAT32_TOLERANCE = 5e-4  # within which pandas takes a float64 result back to float32


class Notice(NamedTuple):
    """pandas warns if some group meets `condition`, as `warn` does. `audit` must then hold too."""

    condition: Expr
    warn: Callable[[], object]
    audit: Formula | None = None


class Formula(NamedTuple):
    """A user's function: `value`, over columns that hold `aggregates`.

    It is pandas' result if `misfit` is never true, and `is_typical` is at least once. `reasons` are
    conditions that make up `misfit`, each with what to tell the user. If no group `is_typical`, the result is
    `untypical`, or else pandas' to compute.
    """

    aggregates: tuple[Aggregate, ...]
    value: Expr
    misfit: Expr | None
    is_typical: Expr | None
    dtype: Dtype
    reasons: tuple[tuple[Expr, str], ...] = ()
    notices: tuple[Notice, ...] = ()
    untypical: Column | None = None

    def request(self) -> Request:
        return Request(Function("formula"), None, formula=self)


class Request(NamedTuple):
    """`how` of `column`, which is None for the size of a DataFrame's groups.

    `called` if the user gave a callable, which pandas runs on each group before it infers a dtype.
    `needs_all_values` if that callable does not skip missing values. A `formula` stands for all of these.
    `labels` are those of the rows, which `idxmin` and `idxmax` give. `in_frame` if pandas aggregates the
    column inside its DataFrame, where objects that are strings stay objects.
    """

    how: Function
    column: Column | None
    called: bool = False
    needs_all_values: bool = False
    formula: Formula | None = None
    labels: RowIndex | None = None
    in_frame: bool = False


class Groups(NamedTuple):
    rows: Rows
    keys: list[Column]
    results: list[Column]
    found: Rows | None = None  # the groups as they first appear, with those that a missing key drops
    is_sparse: bool = False  # whether there are groups for the categories that do not occur

    def row_index(self, names: Sequence[Hashable], sort: bool, dropna: bool) -> RowIndex:
        basis = Basis(self.found or self.rows, tuple(self.keys), not self.is_sparse, not dropna)
        return RowIndex(self.keys, names, sort, basis)


class _Result(NamedTuple):
    """`column`, unless `misfit` is true for some group: then `otherwise`, or a decline if that is None.

    `needs_a_value` if pandas gives `otherwise` or another dtype when no group has one; it does too if
    no group `is_typical`.
    """

    column: Column
    misfit: Expr | None = None
    otherwise: Column | None = None
    may_have_gaps: bool = False
    needs_a_value: bool = False
    is_typical: Expr | None = None
    doubt: Expr | None = None  # a decline, if it is true for any group
    reasons: Sequence[tuple[Expr, str]] = ()
    notices: Sequence[Notice] = ()
    untypical: Column | None = None


def group(
    rows: Rows,
    keys: Sequence[Column],
    requests: Sequence[Request],
    *,
    sort: bool,
    dropna: bool,
    observed: bool = True,
    in_blocks: bool = False,
    may_be_empty: bool = False,
    aggregate: Callable[[Sequence[Expr], Sequence[Aggregate]], Rows] | None = None,
) -> Groups:
    """Groups `rows`. `in_blocks` if pandas aggregates columns of one dtype together, and widens them so.

    `aggregate` takes the place of `Plan.aggregate`, and its groups `may_be_empty`.
    """
    sparse = not observed and any(isinstance(key.dtype, pd.CategoricalDtype) for key in keys)
    if sparse and key_columns.has_negative_zeros(rows, keys):
        raise Decline("categories that do not occur are asked for, beside a key of Arrow floats")
    if any(request.how.name in PLACES for request in requests):
        rows, _ = rows.numbered()
    exprs = [present(key) for key in keys]
    asked = [one[1] for request in requests if request.formula for one in request.formula.aggregates]
    if (
        dropna
        and any(value is not None and value.can_fail for value in asked)
        and key_columns.has_nulls(rows, exprs)
    ):
        raise Decline("a function may fail in rows that belong to no group")
    all_keys = exprs + key_columns.zero_signs(keys)
    aggregates = Aggregates(rows, all_keys)
    results = []
    for request in requests:
        with concerning(*filter(None, [request.column])):
            results.append(_result(request, rows, aggregates, sparse or may_be_empty))
    grouped = aggregates.rows() if aggregate is None else aggregate(all_keys, aggregates.asked)
    if sparse:
        places = [place for place, key in enumerate(keys) if isinstance(key.dtype, pd.CategoricalDtype)]
        grouped = with_unobserved(grouped.plan, keys, places, aggregates.names, sort, dropna)
    found = grouped
    if sparse and not sort and len(places) < len(keys):  # those that occur come first
        if dropna and _strays_order_groups() and key_columns.has_nulls(rows, exprs):
            raise Decline("pandas 3.0 orders these groups by rows that belong to none of them")
        grouped = grouped.derive(SortStep((False,), False), grouped.plan.columns[-1:])
    outputs = grouped.plan.columns[: len(keys)]
    if dropna:
        nullable = [
            output
            for key, expr, output in zip(keys, exprs, outputs, strict=True)
            if may_be_missing(rows, key, expr)
        ]
        if nullable:
            grouped = grouped.derive(filter_step, [all_of(map(not_null, nullable))])

    if any(
        result.needs_a_value or result.misfit is not None or result.doubt is not None for result in results
    ):
        grouped = computed_now(grouped)
    columns = [_settled(result, grouped) for result in results]
    for notice in (notice for result in results for notice in result.notices):
        if any_row(grouped, notice.condition):
            if notice.audit is not None:
                group(rows, keys, [notice.audit.request()], sort=False, dropna=dropna)
            notice.warn()
    if in_blocks:
        _require_blocks_agree(results, columns)
    for place, request in enumerate(requests):
        if request.how.name in PLACES:
            grouped, columns[place] = _labels_at(grouped, columns[place].stored, rows, request.labels)
    if sort and not (sparse and len(keys) == 1):  # those of one categorical key are listed in order
        grouped = grouped.derive(SortStep((False,) * len(keys), False), outputs)
    labels = [Column(output, key.dtype, missing=np.nan) for key, output in zip(keys, outputs, strict=True)]
    return Groups(grouped, labels, columns, found, sparse)


@functools.cache
def _strays_order_groups() -> bool:
    keys = [pd.Categorical([None, "a", "b"]), [1, 0, 1]]
    found = trial(
        lambda: pd.Series(0, range(3)).groupby(keys, sort=False, observed=False).size().index.tolist()
    )
    return bool(found != [("a", 0), ("b", 1), ("a", 1), ("b", 0)])


def _labels_at(grouped: Rows, positions: Expr, rows: Rows, index: RowIndex | None) -> tuple[Rows, Column]:
    """The labels of `rows` at these positions, as a column of `grouped`."""
    if index is None or len(index.levels) > 1:
        raise Decline("the labels of the rows are tuples")
    if index.span is not None:
        return grouped, RowIndex.counting(positions, *index.span).levels[0]
    table = rows.plan.project([rows.numbered()[1], *stored_in(index.levels)])
    grouped, found = grouped.append(LookUp(table, "inner", False), [positions])
    labels = index.levels[0].moved(iter(found[1:]))
    return grouped, key_columns.as_inferred(grouped, labels)


def with_inferred_keys(groups: Groups, are_levels: Sequence[bool] = ()) -> Groups:
    """The groups with their keys as pandas labels them: objects that are strings become `str`, and so on.

    Strings stay objects in the keys that `are_levels` of an index already.
    """
    kept = [key for key, is_level in zip(groups.keys, are_levels, strict=False) if is_level]
    inferred = [
        key
        for key in groups.keys
        if key_columns.is_inferred(key) and not (key in kept and key.stored.type == dtypes.STRING)
    ]
    if not inferred:
        return groups
    rows = computed_now(groups.rows)
    keys = []
    for key in groups.keys:
        if key in inferred:
            is_text = key.stored.type == dtypes.STRING
            has_value = any(any_row(part, not_null(key.stored)) for part in (rows, groups.found or rows))
            if not has_value or (not is_text and key_columns.has_nulls(rows, [key.stored])):
                raise Decline("the dtype that pandas infers for the keys depends on their missing values")
            key = Column(key.stored, pd.Index(["a"]).dtype if is_text else np.dtype(key.stored.type.name))
        keys.append(key)
    return groups._replace(rows=rows, keys=keys)


def computed_now(rows: Rows) -> Rows:
    """The same rows, in memory: for when a dtype depends on them, so that they are computed only once."""
    if _elsewhere.holder_of(rows.plan):
        return rows
    result = _run.run(rows.plan)
    return Rows(Dataset.from_arrays(result.arrays, result.rows).scan(), result.rows)


def _settled(result: _Result, grouped: Rows) -> Column:
    column = result.column
    if result.doubt is not None and _run.has_rows(grouped.plan.filter(result.doubt)):
        raise Decline("pandas rounds the values of some group in a way of its own, or refuses them")
    if result.needs_a_value and not _run.has_rows(grouped.plan.filter(not_null(column.stored))):
        if result.otherwise is None or result.misfit is not None:
            raise Decline("pandas infers the dtype from the groups' values, and there are none")
        return result.otherwise
    if result.is_typical is not None and not _run.has_rows(grouped.plan.filter(result.is_typical)):
        if result.untypical is None:
            raise Decline("pandas infers the dtype from the function's results, and none has this one")
        column = result.untypical
    if result.misfit is not None and _run.has_rows(grouped.plan.filter(result.misfit)):
        if result.otherwise is None:
            for condition, reason in result.reasons:
                if _run.has_rows(grouped.plan.filter(condition)):
                    raise Decline(reason)
            raise Decline("pandas treats some of these groups' values in a way of its own")
        return result.otherwise
    return column.with_gap(Gap(grouped, column.stored)) if result.may_have_gaps else column


def _require_blocks_agree(results: list[_Result], columns: list[Column]) -> None:
    widened: dict[Dtype, bool] = {}
    for result, column in zip(results, columns, strict=True):
        dtype, is_wide = result.column.narrow_dtype, column is result.otherwise
        is_shared = result.otherwise is not None and isinstance(dtype, np.dtype)
        if is_shared and widened.setdefault(dtype, is_wide) != is_wide:
            raise Decline("the dtypes depend on how pandas has stored the columns")


def _formula_result(formula: Formula, aggregates: Aggregates) -> _Result:
    columns = list(map(aggregates, formula.aggregates))

    def placed(expr: Expr) -> Expr:
        return substitute([expr], columns)[0]

    misfit, is_typical, untypical = formula.misfit, formula.is_typical, formula.untypical
    return _Result(
        Column(placed(formula.value), formula.dtype),
        misfit and placed(misfit),
        is_typical=is_typical and placed(is_typical),
        reasons=[(placed(test), reason) for test, reason in formula.reasons],
        notices=[notice._replace(condition=placed(notice.condition)) for notice in formula.notices],
        untypical=untypical and untypical.like(placed(untypical.stored)),
    )


def _result(request: Request, rows: Rows, aggregates: Aggregates, sparse: bool) -> _Result:
    how, column = request.how, request.column
    if request.formula is not None:
        if sparse:
            raise Decline("pandas fills groups without rows in a way of its own")
        return _formula_result(request.formula, aggregates)
    if column is None:
        return _Result(Column(aggregates(ROW_COUNT), _INT64))
    if how.name in ("size", "count") and (column.gaps or column.source is not None) and not request.called:
        if how.name == "size" and dtypes.family(column.narrow_dtype) in (Family.NUMPY, Family.OBJECT):
            return _Result(Column(aggregates(ROW_COUNT), _INT64))
        if column.gaps:
            return _Result(Column(aggregates(("count", column.stored)), _INT64))

    measure = Measure(how, rows, column, grouped=True, sparse=sparse)
    found = _grouped_dtype(Kind.of(column), how.name, request.called, measure.nullable, how.interpolation)
    if request.in_frame and column.dtype == dtypes.OBJECT and found == dtypes.STR and not request.called:
        found = _grouped_dtype_in_frame(Kind.of(column), how.name, measure.nullable)
    if found is REFUSED:
        refusal = Decline if rows.count == 0 else Invalid  # with no groups, pandas may never notice
        raise refusal(f"pandas has no {how.name} of the dtype {column.dtype}")
    if sparse and (request.called or (found == dtypes.OBJECT)):
        raise Decline("pandas fills groups without rows in a way of its own")
    measure.require_support()
    if how.name in PLACES:
        measure.position = rows.numbered()[1]
    value = aggregates(ROW_COUNT) if how.name == "size" else measure.result(aggregates)
    dtype = _INT64 if how.name in PLACES else result_dtype(column, found)
    result = _with_dtype(request, rows, measure, value, dtype, aggregates)
    return result._replace(doubt=any_of(measure.doubts)) if measure.doubts else result


def _with_dtype(
    request: Request, rows: Rows, measure: Measure, value: Expr, dtype: Dtype, aggregates: Aggregates
) -> _Result:
    how, column = request.how, measure.column
    if how.name in PLACES:
        return _Result(Column(value, dtype))
    if request.called:
        result = _called_result(request, measure, value, dtype, aggregates)
        return result._replace(needs_a_value=dtype != column.dtype)
    if dtype == dtypes.OBJECT:
        return _object_result(measure, value, aggregates)
    if column.dtype == dtypes.OBJECT and dtype == dtypes.STR and how.name in PICKS and how.min_count <= 1:
        if how.name not in ("min", "max"):
            return _Result(Column(value, dtype), needs_a_value=True)
        has_text = any_row(rows, not_null(column.expr))  # even in a row that belongs to no group
        return _Result(Column(value, dtype if has_text else dtypes.OBJECT, missing=np.nan))
    if column.dtype == dtypes.OBJECT and how.name not in COUNTS:
        raise Decline(f"pandas infers the dtype of the {how.name} of objects from the values")
    result = _typed_result(measure, value, dtype, aggregates)
    if measure.nullable and _infers_null_type(Kind.of(column), how.name):
        return result._replace(needs_a_value=True)
    return result


def _typed_result(measure: Measure, value: Expr, dtype: Dtype, aggregates: Aggregates) -> _Result:
    how, engine = measure.how, dtypes.required_type(dtype)
    may_be_null = how.min_count > 1 or (measure.sparse and (how.name in PICKS or how.min_count > 0))
    may_have_gaps = may_be_null and isinstance(dtype, np.dtype) and dtype.kind in "biu"
    if may_have_gaps and (dtype.kind == "b" or value.type != engine):
        raise Decline(
            f"where a group has too few values, the dtype of a {how.name} of {dtype} depends on them"
        )
    narrow = converted(value, engine)
    column = Column(narrow, dtype)
    if how.name == "quantile" and engine.kind in "iu":  # by way of a float, as in pandas
        if measure.sparse or (measure.nullable and isinstance(dtype, np.dtype)):
            raise Decline("pandas makes an integer of a missing quantile")
        too_large = call("greater_equal", call("abs", value), literal(value.type, 2.0**63))
        return _Result(column, too_large if measure.values.type.width == 8 else None)
    if how.name in SHAPES and measure.values.type.kind != "f":  # pandas makes integers of them if it can
        is_whole = call(
            "less", call("abs", call("subtract", value, call("rint", value))), literal(value.type, 1e-6)
        )
        return _Result(column, is_typical=call("not", call("is_true", is_whole)))
    if engine.kind == "d":
        return _Result(column, measure.decimal_overflow(aggregates, dtype))
    if value.type == engine:
        return _Result(column, may_have_gaps=may_have_gaps)

    # pandas computes these in 64 bits, and goes back to the column's own width if nothing is lost.
    wide = Column(value, dtypes.dtype_for(dtypes.family(dtype), value.type))
    back = converted(narrow, value.type)
    if engine.kind in "iu":
        return _Result(column, call("not_equal", back, value), wide)
    if how.name in ("median", "std", "sem", *SHAPES):
        error = call("abs", call("subtract", back, value))
        return _Result(column, call("greater", error, literal(value.type, _FLOAT32_TOLERANCE)), wide)
    return _Result(column)


def _object_result(measure: Measure, value: Expr, aggregates: Aggregates) -> _Result:
    name = measure.how.name
    if name in ("first", "last"):
        return _Result(Column(value, dtypes.OBJECT, missing=None))
    misfits = []
    if name == "sum" and (measure.nullable or measure.how.min_count > 1):
        # The sum of no objects is the integer 0, or None.
        least = literal(dtypes.INT64, max(measure.how.min_count, 1))
        misfits.append(call("less", aggregates(measure.count), least))
    if (overflow := measure.decimal_overflow(aggregates, dtypes.OBJECT)) is not None:
        misfits.append(overflow)
    if name != "sum" and (measure.values.type.kind not in "DdU" or measure.how.min_count > 1):
        raise Decline(f"pandas infers the dtype of the {name} of objects from the values")
    return _Result(Column(value, dtypes.OBJECT, missing=np.nan), any_of(misfits) if misfits else None)


def _called_result(
    request: Request, measure: Measure, value: Expr, dtype: Dtype, aggregates: Aggregates
) -> _Result:
    """Supported where the dtype that pandas infers from the callable's results is always the same."""
    name, held, own = measure.how.name, measure.values.type, measure.column.dtype
    is_numpy = isinstance(own, np.dtype) and own.kind in "biuf"
    keeps_dtype = dtype == own and own != dtypes.OBJECT and own.kind != "b"
    is_steady = (
        name in COUNTS
        or (
            keeps_dtype and (name in PICKS or (name == "sum" and held.kind in "iu") or held == dtypes.FLOAT64)
        )
        or (is_numpy and held.kind in "iu" and dtype == np.float64)
    )
    if not is_steady or dtypes.engine_type(dtype) is None:
        raise Decline(f"pandas infers the dtype of a callable's results on {own}")
    if dtypes.engine_type(dtype) != value.type:
        if dtype.kind not in "iu" or (request.needs_all_values and not is_numpy):
            raise Decline(f"pandas makes the results of a callable {dtype}")
        narrow = converted(value, dtypes.required_type(dtype))
        return _Result(Column(narrow, dtype), call("not_equal", converted(narrow, value.type), value))
    misfit = None
    if measure.nullable and request.needs_all_values:
        misfit = call("not", measure.is_complete(aggregates))
    elif not is_numpy and name not in COUNTS and (measure.nullable or name in ("var", "std")):
        misfit = call("is_null", value)
    return _Result(Column(value, dtype), misfit)


def size_dtype(column: Column) -> Dtype:
    """That of the sizes of a Series' groups."""
    return _grouped_dtype(Kind.of(column), "size", False, False)


@functools.lru_cache(maxsize=1024)
def _infers_null_type(kind: Kind, name: str) -> bool:
    if dtypes.family(kind.dtype) is not Family.ARROW:
        return False
    found = trial(lambda: kind.series([False]).groupby([0]).agg(name).dtype)
    return found is REFUSED or bool(found != _grouped_dtype(kind, name, False, True))


@functools.lru_cache(maxsize=256)
def _grouped_dtype_in_frame(kind: Kind, name: str, nullable: bool) -> Any:
    frame = kind.series([True, True, True, not nullable]).to_frame()
    return trial(lambda: frame.groupby([1, 0, 1, 0]).agg(name)["x"].dtype)


@functools.lru_cache(maxsize=4096)
def _grouped_dtype(kind: Kind, name: str, called: bool, nullable: bool, interpolation: str = "linear") -> Any:
    def own(series: pd.Series) -> Any:
        return len(series) if name == "size" else getattr(series, name)()

    values = kind.series([True, True, True, not (nullable and kind.holds_missing)])
    options: dict[str, Any] = {"interpolation": interpolation} if name == "quantile" else {}
    return trial(lambda: values.groupby([1, 0, 1, 0]).agg(own if called else name, **options).dtype)
