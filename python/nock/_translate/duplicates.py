"""`drop_duplicates`, `duplicated`, `unique` and `value_counts`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock._decline import Decline, Invalid, MixedMissing
from nock._deferred import evaluate_now, frame_of, length_of, new_series
from nock._model import Column, Frame, Labels, RowIndex, Rows, dtypes
from nock._model.dtypes import ArrayLike, Dtype, Family
from nock._native import Expr, Plan, call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.delegation import translated
from nock._translate.groups import Groups, Request, group, with_inferred_keys
from nock._translate.in_place import UNSET, deliver
from nock._translate.keys import has_frequency, has_nulls, has_rows, present, require_flags
from nock._translate.measures import Function, converted
from nock._translate.selection import series_masked
from nock._translate.trials import REFUSED, Kind, trial
from nock._translate.unobserved import every_category

_SIZE = Request(Function("size"), None)


def _identity(columns: Sequence[Column]) -> list[Expr]:
    """What tells rows apart. In a lone column of objects, None and NaN differ."""
    exprs = [present(column) for column in columns] + key_columns.zero_signs(columns)
    if len(columns) == 1 and columns[0].witness is not None:
        exprs.append(call("is_null", columns[0].witness))
    return exprs


def _as_numpy_sees(rows: Rows, values: Expr) -> Expr:
    """pandas searches a lone Arrow column with NumPy, which holds it as floats if it has nulls."""
    is_wide = values.type.kind in "iuMm" and values.type.width == 8
    if is_wide and has_nulls(rows, [values]):
        return converted(
            values if values.type.kind in "iu" else converted(values, dtypes.INT64), dtypes.FLOAT64
        )
    return values


def _compared(obj: Any, frame: Frame, subset: Any, keep: object) -> list[Expr]:
    """What two rows have in common if they are duplicates."""
    if keep is not False and keep not in ("first", "last"):
        raise Invalid(f"{keep!r} does not say which row to keep")
    keys = list(frame.columns)
    if subset is not None:
        is_listed = type(subset) in (tuple, set, pd.Index)
        keys = [frame.column(label) for label in key_columns.as_list(list(subset) if is_listed else subset)]
    if not keys or (isinstance(obj, pd.DataFrame) and not frame.labels.is_unique):
        raise Decline("there are no columns, or some share a label")
    if len(keys) == 1 and dtypes.family(keys[0].dtype) is Family.ARROW:
        return [_as_numpy_sees(frame.rows, keys[0].expr)]
    return _identity(keys)


@translates("DataFrame.drop_duplicates")
def drop_duplicates(
    obj: Any,
    subset: Any = None,
    *,
    keep: object = "first",
    inplace: bool = UNSET,
    ignore_index: bool = False,
) -> Any:
    require_flags(ignore_index)
    frame = frame_of(obj)
    keys = _compared(obj, frame, subset, keep)
    if ignore_index and obj.ndim == 2 and not _is_default_if_empty(frame.index) and not has_rows(frame.rows):
        return deliver(obj, frame, inplace, "drop_duplicates")  # pandas keeps the index
    result = frame.distinct(keys, "none" if keep is False else str(keep))
    return deliver(obj, result.renumbered() if ignore_index else result, inplace, "drop_duplicates")


def _is_default_if_empty(index: RowIndex) -> bool:
    return index.names == (None,) and (index.span is not None or (index.history == () and not index.inferred))


@translates("Series.drop_duplicates")
def drop_duplicate_values(
    obj: pd.Series, *, keep: object = "first", inplace: bool = UNSET, ignore_index: bool = False
) -> Any:
    if has_frequency(frame_of(obj).index):
        require_flags(ignore_index)
        flags = frame_of(duplicated(obj, keep=keep))
        kept = series_masked(frame_of(obj).rebased(flags.rows, None), call("not", flags.only.expr))
        return deliver(obj, kept.renumbered() if ignore_index else kept, inplace, "drop_duplicates")
    return drop_duplicates(obj, keep=keep, inplace=inplace, ignore_index=ignore_index)


@translates("DataFrame.duplicated")
def duplicated(obj: Any, subset: Any = None, keep: object = "first") -> pd.Series:
    frame = frame_of(obj)
    keys = _compared(obj, frame, subset, keep)
    rows, (is_kept,) = frame.rows.windowed([call("is_lone" if keep is False else f"is_{keep}")], keys)
    flags = Column(call("not", is_kept), np.dtype(bool))
    name = frame.name if isinstance(obj, pd.Series) else None
    return new_series(frame.rebased(rows, None).series(flags, name))


@translates("Series.duplicated")
def duplicated_values(obj: pd.Series, keep: object = "first") -> pd.Series:
    return duplicated(obj, keep=keep)


@translates("Series.unique")
def unique(obj: pd.Series) -> ArrayLike:
    frame = frame_of(obj)
    first = frame.distinct(_identity(frame.columns), "first")
    return evaluate_now(first.rows, first.columns)[0]


@translates("Series.value_counts")
def count_values(
    obj: pd.Series,
    normalize: bool = False,
    sort: bool = True,
    ascending: bool = False,
    bins: Any = None,
    dropna: bool = True,
) -> pd.Series:
    require_flags(normalize, sort, ascending, dropna)
    frame = frame_of(obj)
    column = frame.only
    if bins is not None:
        return _counts_in_bins(obj, bins, normalize, sort, ascending)
    if column.witness is not None and not dropna:
        raise MixedMissing
    kind = Kind.of(column)
    found = _counted_dtypes(kind, bool(normalize))
    if found is REFUSED or (found[0] != kind.dtype and dtypes.family(kind.dtype) is not Family.CATEGORY):
        raise Decline(f"pandas changes the dtype {column.dtype} when it counts values")

    groups = group(frame.rows, [column], [_SIZE], sort=False, dropna=dropna)
    if isinstance(column.dtype, pd.CategoricalDtype):
        groups = _with_every_category(groups, column.dtype)
    key = Column(groups.keys[0].stored, column.dtype, missing=column.missing)
    counts = Frame(groups.rows, groups.results, Labels(("count",)), RowIndex((key,), (frame.name,)))
    if not dropna and dtypes.family(column.dtype) is Family.MASKED:
        counts = counts.sort([call("is_null", key.stored)], [False])
    return new_series(_ranked(counts, found[1], normalize, sort, ascending))


def _counts_in_bins(obj: pd.Series, bins: Any, normalize: bool, sort: bool, ascending: bool) -> pd.Series:
    """Shares are of all the rows, whether or not they fall into a bin."""
    if not isinstance(obj.dtype, np.dtype) or obj.dtype.kind not in "iuf":
        raise Decline("the values to put in bins are not NumPy's numbers")
    found = count_values(translated("pandas.cut", obj, bins, include_lowest=True), sort=False)
    counts = found.set_axis(found.index.astype("interval").rename(None)).sort_index()
    if not counts.any():
        raise Decline("no value falls into a bin")
    if normalize:
        counts = (counts / length_of(frame_of(obj))).rename("proportion")
    return counts.sort_values(ascending=ascending, kind="stable") if sort else counts


@translates("DataFrame.value_counts")
def count_rows(
    obj: pd.DataFrame,
    subset: Any = None,
    normalize: bool = False,
    sort: bool = True,
    ascending: bool = False,
    dropna: bool = True,
) -> pd.Series:
    require_flags(normalize, sort, ascending, dropna)
    frame = frame_of(obj)
    labels = list(frame.labels) if subset is None else key_columns.as_list(subset)
    keys = [frame.column(label) for label in labels]
    if len(keys) < 2 and (subset is None or type(subset) is list):
        raise Decline("the result has a MultiIndex of one level")
    if any(key_columns.names_level(frame, label) for label in labels):
        raise Invalid("a label is both an index level and a column")
    groups = with_inferred_keys(group(frame.rows, keys, [_SIZE], sort=False, dropna=dropna, observed=False))
    counts = Frame(groups.rows, groups.results, Labels(("count",)), groups.row_index(labels, False, dropna))
    return new_series(
        _ranked(counts, np.dtype("float64" if normalize else "int64"), normalize, sort, ascending)
    )


def _ranked(counts: Frame, dtype: Dtype, normalize: bool, sort: bool, ascending: bool) -> Frame:
    count = counts.only.stored
    if normalize:
        counts, (total,) = counts.append(_with_total, [count])
        share = call("divide", converted(count, dtypes.FLOAT64), converted(total, dtypes.FLOAT64))
        counts = counts.series(Column(share, dtype), "proportion")
    else:
        counts = counts.series(Column(count, dtype), "count")
    return counts.sort([count], [not ascending]) if sort else counts


def _with_total(plan: Plan, operands: tuple[Expr, ...]) -> Plan:
    return plan.join(plan.aggregate((), [("sum", operands[0])]), "inner", (), (), False)


def _with_every_category(groups: Groups, dtype: pd.CategoricalDtype) -> Groups:
    """A count for each category in their order, and last for the missing values if they are counted."""
    (key,), (count,) = groups.keys, groups.results
    every = every_category(dtype)
    found = groups.rows.plan.project([key.stored, count.stored])
    joined = every.join(found, "full", every.columns, found.columns[:1], False)
    code, _, size = joined.columns
    size = call("coalesce", size, literal(dtypes.INT64, 0))
    return Groups(Rows(joined), [Column(code, dtype)], [Column(size, count.dtype)])


@functools.lru_cache(maxsize=1024)
def _counted_dtypes(kind: Kind, normalize: Any) -> Any:
    """The dtypes of the index and of the values that `value_counts` gives."""
    counts = trial(lambda: kind.series([True]).value_counts(normalize=normalize))
    return REFUSED if counts is REFUSED else (counts.index.dtype, counts.dtype)
