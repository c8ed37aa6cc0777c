"""One plan's rows as a Parquet file, and back, in exactly the engine's types."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

import pyarrow as pa

from nock import _errors, _hazards, _write
from nock._decline import Decline
from nock._model import Rows, dtypes
from nock._native import Dataset, Expr, PlanError, Type, call, literal, verify_checksums
from nock._options import options
from nock._parquet import arrow_types, write_options

# No checksum covers a page index, so there is none.
_OPTIONS = {"write_page_checksum": True, "write_page_index": False}


def write(path: str, rows: Rows, exprs: Sequence[Expr], names: Mapping[Expr, str]) -> None:
    """`names` are for whoever looks into the file."""
    values = [_storable(expr) for expr in exprs] or [literal(dtypes.BOOL, True)]
    given = [names.get(expr, "") for expr in exprs] or [""]
    unique = [name if name and given.count(name) == 1 else f"#{place}" for place, name in enumerate(given)]
    fields = pa.schema(zip(unique, (dtypes.arrow_type(value.type) for value in values), strict=True))
    try:
        request = write_options.plain_request(fields, _OPTIONS)
        _write.write(rows.plan.project(values), "parquet", request, path)
    except (Decline, PlanError) as error:
        raise TypeError(f"nock.checkpoint cannot store this frame in Parquet: {error}") from None


def _storable(expr: Expr) -> Expr:
    """Parquet has neither durations nor seconds."""
    is_count = expr.type.kind == "m" or (expr.type.kind == "M" and expr.type.unit == "s")
    return call("cast", expr, type=dtypes.INT64) if is_count else expr


def read(path: str, types: Sequence[Type]) -> Rows:
    """Its plan has a column for each of `types`."""
    files = _hazards.watch([os.stat(path)], [path])
    with _errors.translated():
        dataset = Dataset.from_parquet([os.fsencode(path)], files, options.threads)
    verify_checksums(dataset)
    found = [field[1] for field in dataset.fields()]
    if len(found) != max(len(types), 1):
        raise TypeError(f"{path!r} has {len(found)} columns in place of {len(types)}")
    for position, (wanted, stored) in enumerate(zip(types, found, strict=False)):
        if stored == wanted:
            continue
        arrow = dtypes.arrow_type(wanted)
        if stored is None or (
            wanted.kind == "V" and arrow_types.restored(dtypes.arrow_type(stored), arrow) != arrow
        ):
            raise TypeError(f"nock.checkpoint cannot store values of {arrow} in Parquet as they are")
        dataset = dataset.retype(position, wanted)
    return Rows(dataset.scan(range(len(types))), dataset.rows)
