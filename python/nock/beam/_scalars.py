"""The result of a reduction over a pipeline's rows. Where it meets a column, it becomes a side input."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from nock import _deferred, _run
from nock._callback import call_back
from nock._decline import Decline, concerning
from nock._model import Column, Frame, Gap, Labels, LookUp, RowIndex, Rows, dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Expr, call, concat, literal
from nock._translate import reductions
from nock._translate.keys import any_of
from nock._translate.measures import COUNTS, Aggregates, Function, Measure, converted, quantile_function
from nock.beam import _choices, _questions
from nock.beam._sources import may_hold_nulls

_INT64 = np.dtype(np.int64)
_DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)
_PLAIN_CLASSES = {"b": bool, "i": int, "f": float}
_SCALAR_ATTRIBUTES = {
    name for cls in (np.float64, pd.Timestamp, pd.Timedelta, str) for name in dir(cls) if name[0] != "_"
}


@dataclasses.dataclass(frozen=True)
class Boxing:
    """How pandas gives the value: as `cls`, or if there is none as `absent`. It can be pickled."""

    cls: type | None = None
    absent: tuple[object, ...] = ()

    def __call__(self, series: pd.Series) -> Any:
        value = series.array[0]
        if pd.isna(value):
            return self.absent[0] if self.absent else value
        return value if self.cls is None else self.cls(value)


class _Reduction(NamedTuple):
    """`source` has the one value. If that was made of `rows`, it is absent only if they are too."""

    source: pd.Series
    boxing: Boxing
    rows: Rows | None


class Scalar:
    __pandas_priority__ = 5000

    def __init__(self, series: pd.Series, boxing: Boxing, rows: Rows | None = None) -> None:
        vars(self)[_deferred.STATE] = _Reduction(series, boxing, rows)
        _questions.note_made(self)

    def __repr__(self) -> str:
        return f"<deferred {_column(self).narrow_dtype} of a Beam pipeline>"

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _questions.refusal("the code needs the value of a reduction")

    __bool__ = __float__ = __int__ = __index__ = __complex__ = __array__ = __round__ = _refuse
    __str__ = __format__ = __hash__ = __reduce_ex__ = __divmod__ = __rdivmod__ = _refuse

    def __getattr__(self, name: str) -> Any:
        if name in _SCALAR_ATTRIBUTES:
            self._refuse()
        raise AttributeError(f"a deferred scalar has no attribute {name!r}")


def used(scalar: Scalar) -> pd.Series:
    _questions.note_used(scalar)
    return _reduction(scalar).source


def _reduction(scalar: Scalar) -> _Reduction:
    found: _Reduction = _choices.state_of(scalar)
    return found


def boxing_of(scalar: Scalar) -> Boxing:
    return _reduction(scalar).boxing


def _column(scalar: Scalar) -> Column:
    return _deferred.frame_of(_reduction(scalar).source).only


def _one_value(rows: Rows, column: Column) -> pd.Series:
    return _deferred.new_series(Frame.numbered(rows, [column], Labels((None,))))


def _outputs(how: Function, frame: Frame) -> tuple[Rows, list[tuple[Column, Boxing]]]:
    """One row, and over it the reduction of each of the frame's columns."""
    aggregates = Aggregates(frame.rows, [])
    if how.name in COUNTS:
        if any(column.witness is not None for column in frame.columns):
            raise Decline("a column may hold two kinds of missing value")
        counts = [
            Measure(how, frame.rows, column, grouped=False).result(aggregates) for column in frame.columns
        ]
        boxing = Boxing(reductions.count_class(how))
        return aggregates.rows(), [(Column(count, _INT64), boxing) for count in counts]
    parts = []
    for column in frame.columns:
        with concerning(column):
            parts.append(reductions.Reduction(how, frame, column, aggregates))
    rows = aggregates.rows()
    _require_no_doubt(how, rows, [doubt.expr for part in parts for doubt in part.outputs[3:]])
    return rows, [_output(part, rows) for part in parts]


def _require_no_doubt(how: Function, rows: Rows, doubts: list[Expr]) -> None:
    if doubts and _run.has_rows(rows.plan.filter(any_of(doubts))):
        raise Decline(f"pandas rounds the {how.name} of these values in a way of its own, or refuses it")


def _output(reduction: reductions.Reduction, rows: Rows) -> tuple[Column, Boxing]:
    how, (value, count, *_) = reduction.how, reduction.outputs
    if dtypes.OBJECT in (value.dtype, reduction.kind.dtype) or how.ddof > 1:
        raise Decline(f"what pandas gives for this {how.name} depends on the number of values")
    if not may_hold_nulls(value.dtype) and (how.name in ("min", "max") or how.min_count):
        enough = call("greater_equal", count.expr, literal(dtypes.INT64, max(how.min_count, 1)))
        expr = call("if_else", enough, value.expr, literal(value.expr.type, None))
        value = Column(expr, value.dtype, (Gap(rows, expr),), np.nan)
    absent = reduction.of_poor((False,) * reduction.kind.holds_missing, as_frame=False)
    return value, Boxing(reduction.number_class(), (absent,) if pd.isna(absent) else ())


def reduced(how: Function, frame: Frame) -> Scalar:
    rows, ((value, boxing),) = _outputs(how, frame)
    return Scalar(_one_value(rows, value), boxing, frame.rows if how.min_count <= 1 else None)


def reduced_columns(how: Function, frame: Frame) -> pd.Series:
    """A deferred Series with a row for each column."""
    if not frame.labels.is_plain:
        raise Decline("the labels of the columns are not strings")
    if how.name not in COUNTS and any(column.dtype not in (np.int64, np.float64) for column in frame.columns):
        raise Decline("the dtype of the result depends on how pandas has stored the columns")
    rows, outputs = _outputs(how, frame)
    values = [value for value, _ in outputs]
    dtype = np.result_type(*(value.narrow_dtype for value in values))
    held = dtypes.required_type(dtype)
    pairs = zip(frame.labels, values, strict=True)
    each = [
        rows.plan.project([literal(dtypes.STRING, str(label)), converted(value.stored, held)])
        for label, value in pairs
    ]
    result = Rows(concat(each), len(each))
    label, expr = result.plan.columns
    gaps = () if dtype.kind == "f" else values[0].gaps
    return _deferred.new_series(
        Frame(
            result,
            [Column(expr, dtype, gaps)],
            Labels((None,)),
            RowIndex([Column(label, dtypes.STR)], [None]),
        )
    )


def quantile(series: pd.Series, q: Any = 0.5, interpolation: str = "linear") -> Scalar:
    frame, how = _deferred.frame_of(series), quantile_function(q, interpolation)
    if frame.only.dtype != np.float64 and (frame.only.dtype != np.int64 or interpolation != "linear"):
        raise Decline("the class of this quantile depends on the values")
    aggregates = Aggregates(frame.rows, [])
    measure = Measure(how, frame.rows, frame.only, grouped=False)
    value = Column(converted(measure.result(aggregates), dtypes.FLOAT64), np.dtype(np.float64))
    rows = aggregates.rows()
    _require_no_doubt(how, rows, measure.doubts)
    return Scalar(_one_value(rows, value), Boxing())


def beside(obj: Any, scalar: Scalar, meets: Sequence[Dtype] = ()) -> pd.Series:
    """The scalar in each of the object's rows, where it `meets` columns of these dtypes or stands alone."""
    frame, own = _deferred.frame_of(obj, with_metadata=True), _deferred.frame_of(used(scalar))
    dtype = own.only.narrow_dtype
    is_plain = dtypes.family(dtype) is Family.NUMPY or dtype == dtypes.STR
    if not (all(_acts_as_column(dtype, other) for other in meets) if meets else is_plain):
        raise _questions.refusal(f"what pandas does with a scalar of dtype {dtype} here depends on its value")
    made_of = _reduction(scalar).rows
    if made_of is not None and any(rows.root is made_of.root for rows in frame.rows.lineage()):
        own = own.with_columns([Column(own.only.stored, dtype)])
    frame, exprs = frame.append(LookUp(own.rows.plan.project(own.stored()), "inner"), ())
    return _deferred.new_series(frame.series(own.carried(exprs)[0], obj.name if obj.ndim == 1 else None))


def _acts_as_column(own: Dtype, other: Dtype) -> bool:
    """Beside a narrower column a scalar's own width does not count, and a column's does."""
    kinds = dtypes.family(own), dtypes.family(other)
    if Family.CATEGORY in kinds or Family.OBJECT in kinds:
        return False
    if own == other or (kinds == (Family.NUMPY, Family.NUMPY) and own.kind in "Mm" and other.kind in "Mm"):
        return True
    are_wide = {dtypes.engine_type(own), dtypes.engine_type(other)} <= {dtypes.INT64, dtypes.FLOAT64}
    return are_wide and (kinds[0] is kinds[1] or own == _INT64)


def with_scalars(method: str, obj: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Calls an operator of a DataFrame, or a method of a Series, with a column in place of each scalar."""
    meets = [column.narrow_dtype for column in _deferred.frame_of(obj, with_metadata=True).columns]

    def spread(value: Any) -> Any:
        return beside(obj, value, meets) if type(value) is Scalar else value

    kwargs = {name: spread(value) for name, value in kwargs.items()}
    if obj.ndim == 2:
        method, kwargs = method.strip("_"), kwargs | {"axis": 0}
    return call_back(functools.partial(getattr(obj, method), *map(spread, args), **kwargs))


def _computes_as_a_series(value: Any) -> bool:
    if type(value) is not Scalar:
        return isinstance(value, int | float | np.int64 | np.bool_ | pd.Timestamp | pd.Timedelta)
    dtype = _column(value).narrow_dtype
    return dtypes.family(dtype) is Family.NUMPY and (dtype.kind in "bMm" or dtype.itemsize == 8)


def _is_plain(value: Any) -> bool:
    """Whether it is one of Python's own numbers."""
    return (boxing_of(value).cls if type(value) is Scalar else type(value)) in _PLAIN_CLASSES.values()


def _are_whole(*operands: Any) -> bool:
    columns = (
        _deferred.frame_of(one).only.dtype if isinstance(one, pd.Series) else np.result_type(type(one))
        for one in operands
    )
    return all(dtype.kind in "biu" for dtype in columns)


def _refuse_any(condition: Any) -> None:
    """Where a scalar gives another answer than a Series would."""
    if isinstance(condition, pd.Series):
        frame = _deferred.frame_of(condition)
        condition = _run.has_rows(frame.rows.plan.filter(frame.only.expr))
    if condition:
        raise _questions.refusal("a reduction's value is divided by zero, or has a negative exponent")


def _binary(op: Callable[[Any, Any], Any], is_reflected: bool, opposite: str) -> Callable[[Scalar, Any], Any]:
    """`opposite` is the other operand's method for the same operation."""

    def apply(self: Scalar, other: Any) -> Any:
        if isinstance(other, pd.Series) or (isinstance(other, pd.DataFrame) and hasattr(other, opposite)):
            return with_scalars(f"__{opposite}__", other, [self], {})
        if not (_computes_as_a_series(self) and _computes_as_a_series(other)):
            self._refuse()
        are_plain = [_is_plain(one) for one in (self, other)]
        series = used(self)
        if type(other) is Scalar:
            other = beside(series, other)
        left, right = (other, series) if is_reflected else (series, other)
        if op in _DIVISIONS and (all(are_plain) or (op is not operator.truediv and _are_whole(left, right))):
            _refuse_any(call_back(operator.eq, right, 0))
        if op is operator.pow and all(are_plain):
            _refuse_any(call_back(operator.lt, right, 0))
        result = call_back(op, left, right)
        kind = _deferred.frame_of(result).only.narrow_dtype.kind
        return Scalar(result, Boxing(_PLAIN_CLASSES.get(kind) if all(are_plain) else None))

    return lambda self, other: _choices.decide(lambda: apply(self, other))


def _unary(op: Callable[[Any], Any]) -> Callable[[Scalar], Any]:
    def apply(self: Scalar) -> Scalar:
        if not _computes_as_a_series(self):
            self._refuse()
        return Scalar(call_back(op, used(self)), Boxing())

    return lambda self: _choices.decide(lambda: apply(self))


COMPARISONS = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
LOGIC = ("and", "or", "xor")

for _name, _opposite in COMPARISONS.items():
    setattr(Scalar, f"__{_name}__", _binary(getattr(operator, _name), False, _opposite))
for _name in ARITHMETIC + LOGIC:
    setattr(Scalar, f"__{_name}__", _binary(getattr(operator, f"__{_name}__"), False, f"r{_name}"))
    setattr(Scalar, f"__r{_name}__", _binary(getattr(operator, f"__{_name}__"), True, _name))
for _name in ("neg", "pos", "abs", "invert"):
    setattr(Scalar, f"__{_name}__", _unary(getattr(operator, _name)))
