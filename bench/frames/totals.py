"""The totals by which one engine's answer is checked against another's."""

import math
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

Totals = dict[str, tuple[float, float]]


def _total(column: pa.ChunkedArray) -> tuple[float, float]:
    """The sum and the sum of magnitudes, of the numbers or of the strings' lengths. NaN counts as missing."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        if pa.types.is_dictionary(column.type):
            lengths = [_lengths(chunk.dictionary).take(chunk.indices) for chunk in column.chunks]
            column = pa.chunked_array(lengths, pa.int64())
        else:
            column = _lengths(column)
    numbers = column.cast(pa.float64(), safe=False)
    numbers = numbers.filter(pc.is_finite(numbers))
    return pc.sum(numbers, min_count=0).as_py(), pc.sum(pc.abs(numbers), min_count=0).as_py()


def _lengths(strings: Any) -> Any:
    return pc.binary_length(strings.cast(pa.large_string()))


def totals(answer: Any) -> Totals:
    """What engines must agree on, whatever their types and their order of rows."""
    if isinstance(answer, pd.DataFrame | pd.Series):
        answer = pa.Table.from_pandas(pd.DataFrame(answer), preserve_index=False)
    found = {name: _total(answer[name]) for name in answer.column_names}
    return {"rows": (answer.num_rows, 0), **found}


def assert_same_totals(actual: Totals, expected: Totals) -> None:
    if actual.keys() != expected.keys():
        raise AssertionError(f"got columns {list(actual)[1:]}, not {list(expected)[1:]}")
    for name, (total, magnitude) in expected.items():
        if not math.isclose(actual[name][0], total, rel_tol=0, abs_tol=1e-9 * magnitude):
            raise AssertionError(f"the total of {name} is {actual[name][0]}, not {total}")
