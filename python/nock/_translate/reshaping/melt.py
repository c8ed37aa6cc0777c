"""`melt`: the rows once for each column, end to end."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nock._compute.exprs import any_row
from nock._compute.operands import constant
from nock._decline import Decline, Invalid
from nock._deferred import frame_of, new_frame
from nock._model import Column, Frame, Labels, dtypes
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.concat import end_to_end


def _as_pandas_infers(frame: Frame, columns: list[Column]) -> list[Column]:
    """Columns that go into one array of objects, from which pandas then infers a dtype."""
    are_zoned = [isinstance(column.narrow_dtype, pd.DatetimeTZDtype) for column in columns]
    if not any(are_zoned) and not any(
        c.narrow_dtype.kind in "bO" and key_columns.is_inferred(c) for c in columns
    ):
        return columns
    first = columns[0]
    is_text = first.dtype == dtypes.OBJECT and first.expr.type == dtypes.STRING
    are_alike = all(c.dtype == first.dtype and c.expr.type == first.expr.type for c in columns)
    has_value = key_columns.any_of(key_columns.not_null(column.expr) for column in columns)
    if not (are_alike and (is_text or all(are_zoned)) and any_row(frame.rows, has_value)):
        raise Decline("pandas infers a dtype for the objects")
    return [Column(column.expr, dtypes.STR) for column in columns] if is_text else columns


@translates("DataFrame.melt", "pandas.melt")
def melt(
    frame: pd.DataFrame,
    id_vars: Any = None,
    value_vars: Any = None,
    var_name: Any = None,
    value_name: Hashable = "value",
    col_level: None = None,
    ignore_index: bool = True,
) -> pd.DataFrame:
    key_columns.require_flags(ignore_index)
    wide = frame_of(frame)
    names = Labels(map(str, wide.labels))
    if col_level is not None or not names.is_unique or wide.labels.to_index().dtype != dtypes.STR:
        raise Decline("the labels of the columns are not distinct strings")
    kept = _listed(id_vars)
    melted = [label for label in (names if value_vars is None else _listed(value_vars)) if label not in kept]
    if var_name is None:
        var_name = wide.labels.to_index().name
    labels = Labels([*kept, "variable" if var_name is None else var_name, value_name])
    if not melted or len(set(melted)) < len(melted) or not labels.is_plain:
        raise Decline("there is nothing to melt, or the result's labels are not strings")
    if value_name in names or not labels.is_unique:
        raise Invalid("the name of a new column is taken")
    identifiers = [key_columns.as_inferred(wide.rows, wide.column(label)) for label in kept]
    values = _as_pandas_infers(wide, [wide.column(label) for label in melted])
    variables = [Column(constant(label, dtypes.STRING), dtypes.STR) for label in melted]
    pieces = [*([column] * len(melted) for column in identifiers), variables, values]
    return new_frame(end_to_end([wide] * len(melted), pieces, labels, ignore_index))


def _listed(labels: Any) -> list[Hashable]:
    if isinstance(labels, pd.Index | np.ndarray | tuple):
        labels = list(labels)
    return [] if labels is None else key_columns.as_list(labels)
