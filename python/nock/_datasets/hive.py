"""Hive partitions: folders named `key=value`, which give every row beneath them that value."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from nock import _errors, _run
from nock._datasets.listing import File
from nock._model import dtypes
from nock._native import Array, Dataset, Expr, Type, literal, partition_keys
from nock._parquet import filters as row_filters

NULL = "__HIVE_DEFAULT_PARTITION__"


class Key(NamedTuple):
    """
    Attributes:
        texts: as each file's path spells it, or None where the path does not have the key.
        values: for each file.
    """

    name: str
    type: Type
    texts: list[str | None]
    values: list[int | str | None]


def find_keys(files: Sequence[File], integers: Type) -> list[Key]:
    """In order of appearance. A key is of the type `integers` if that holds all its values, or else text."""
    with _errors.translated():
        return [
            Key(*key) for key in partition_keys(tuple(os.fsencode(file.folders) for file in files), integers)
        ]


def may_match(keys: Sequence[Key], test: row_filters.Test | None, count: int) -> list[int]:
    """The places of the files, of which there are `count`, that a filter does not rule out by their keys."""
    names = [key.name for key in keys]
    on_keys = test and _implied(test, names)
    if not on_keys or not count:
        return list(range(count))
    columns = [pa.chunked_array([key.values], dtypes.arrow_type(key.type)) for key in keys]
    arrays = [array for column in columns if (array := Array.from_arrow(column, column)) is not None]
    plan = Dataset.from_arrays(arrays, count).scan().row_number()
    predicate = row_filters.predicate(on_keys, dict(zip(names, plan.columns, strict=False)))
    places: list[int] = pa.array(
        _run.run(plan.filter(predicate).project(plan.columns[-1:])).arrays[0]
    ).to_pylist()
    return places


def literals(engine: Type, values: Sequence[int | str | None]) -> list[Expr]:
    made = {value: literal(engine, value) for value in set(values)}
    return [made[value] for value in values]


def _implied(test: row_filters.Test, names: Sequence[str]) -> row_filters.Test | None:
    """A test of these columns alone that holds wherever `test` does."""
    if isinstance(test, row_filters.Condition):
        return test if test.name in names else None
    parts = [implied for part in test.parts if (implied := _implied(part, names)) is not None]
    is_enough = bool(parts) if test.function == "and" else len(parts) == len(test.parts)
    return row_filters.Combination(test.function, parts) if is_enough else None
