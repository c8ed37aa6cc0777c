"""`melt`: the rows once for each column, end to end."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nock._compute.operands import constant
from nock._decline import Decline, Invalid
from nock._deferred import frame_of, new_frame
from nock._model import Column, Labels, dtypes
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate.concat import end_to_end


def _require_kept_dtype(columns: Sequence[Column]) -> None:
    if any(column.narrow_dtype.kind in "bO" and key_columns.is_inferred(column) for column in columns):
        raise Decline("pandas infers a dtype for the objects")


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
    identifiers, values = ([wide.column(label) for label in chosen] for chosen in (kept, melted))
    _require_kept_dtype([*identifiers, *values])
    if any(isinstance(column.narrow_dtype, pd.DatetimeTZDtype) for column in values):
        raise Decline("pandas makes one array of times with zones, and infers its dtype")
    variables = [Column(constant(label, dtypes.STRING), dtypes.STR) for label in melted]
    pieces = [*([column] * len(melted) for column in identifiers), variables, values]
    return new_frame(end_to_end([wide] * len(melted), pieces, labels, ignore_index))


def _listed(labels: Any) -> list[Hashable]:
    if isinstance(labels, pd.Index | np.ndarray | tuple):
        labels = list(labels)
    return [] if labels is None else key_columns.as_list(labels)
