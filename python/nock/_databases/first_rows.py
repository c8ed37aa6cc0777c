"""A table without an order gives its first rows by one query, and later all of them by another."""

from __future__ import annotations

import pyarrow as pa

from nock import _run
from nock._model import Rows, dtypes
from nock._native import Array, Plan, call

LEAST = 1000  # so that one query serves for several looks
MOST = 10_000


def can_be_found_again(schema: pa.Schema) -> bool:
    """Whether the engine can compare such rows."""
    engines = map(dtypes.from_arrow_type, schema.types)
    return len(schema) > 0 and all(engine is not None and engine.kind != "V" for engine in engines)


def led_by(first: list[pa.Table], pieces: list[pa.Table]) -> list[pa.Table]:
    """The rows of `pieces`, starting with those of `first` that are still among them."""
    if not pieces:
        return pieces
    whole = pa.concat_tables(pieces)
    width = whole.num_columns
    wanted, found = _numbered(pa.concat_tables(first)), _numbered(whole)
    found = found.join(wanted, "semi", found.columns[:width], wanted.columns[:width], True)
    # Equal rows are told apart by how many came before.
    wanted, found = (plan.window(plan.columns[:width], (), [call("rows_before")]) for plan in (wanted, found))
    keys = ([*plan.columns[:width], plan.columns[-1]] for plan in (wanted, found))
    pairs = wanted.join(found, "inner", next(keys), next(keys), True)
    places = pa.array(_run.run(pairs.project([pairs.columns[-2]])).arrays[0]).to_pylist()
    if places == list(range(len(places))):
        return pieces
    gaps = zip([-1, *sorted(places)], [*sorted(places), len(whole)], strict=True)
    rest = [whole[before + 1 : after] for before, after in gaps if before + 1 < after]
    return [pa.concat_tables([whole[place : place + 1] for place in places]).combine_chunks(), *rest]


def _numbered(table: pa.Table) -> Plan:
    arrays = [array for column in table.columns if (array := Array.from_arrow(column, None)) is not None]
    return Rows.in_memory(arrays, len(table)).plan.row_number()
