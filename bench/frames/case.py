"""What a suite is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class Case:
    """One question in three languages. The code names the tables; Polars' are lazy frames."""

    name: str
    pandas: str
    polars: str
    sql: str


@dataclass(frozen=True)
class Suite:
    cases: Sequence[Case]
    variants: Sequence[str]
    # Makes the table of this name, for a variant and a number of rows.
    table: Callable[[str, str, int], pa.Table]
    table_names: Sequence[str]
    # The geometric mean that nock aims for, against the faster peer of each case.
    target: float | None
    # Whether the peers, too, start from pandas objects and end with them, and not in their own memory.
    through_pandas: bool = False
