"""Messages of JSON or CSV to columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from nock import _native
from nock import _pandas_private as private
from nock._model import dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Dataset, Type
from nock.beam import _sources
from nock.beam._batch import Batch, held_as
from nock.beam._rows import Layout
from nock.beam._streams.flow import computed
from nock.beam._streams.holding import TICKS_PER_SECOND

_NULL_WORDS = tuple(word.encode() for word in sorted(private.NULL_WORDS))


class Parsed(NamedTuple):
    """`places` are those of the rows among the messages, and `faults` of the others, with why."""

    columns: list[pa.Array]
    places: pa.Array
    faults: list[tuple[int, str]]


class Parser:
    """It can be pickled. The column `time`, if there is one, needs a value in every message."""

    def __init__(self, schema: Any, format: str, sep: str, date_unit: str | None, time: str | None) -> None:
        if format not in ("json", "csv"):
            raise ValueError(f"format is 'json' or 'csv', not {format!r}")
        if not (isinstance(sep, str) and len(sep) == 1 and sep.isascii() and sep not in '"\r\n\0'):
            raise ValueError(f"sep is one ASCII character, and no quote or line break, not {sep!r}")
        if date_unit is not None and date_unit not in TICKS_PER_SECOND:
            raise ValueError(f"date_unit is 's', 'ms', 'us' or 'ns', not {date_unit!r}")
        self.names, types, self.dtypes, nullable = _columns_of(schema)
        self.nullable = [may and name != time for name, may in zip(self.names, nullable, strict=True)]
        self._arrow = list(map(held_as, types))
        if time is not None and (time not in self.names or types[self.names.index(time)].kind != "M"):
            raise ValueError(f"time names a column of datetime64 in the schema, and {time!r} is none")
        self.time = time
        self._date_unit = date_unit
        self._separator = sep.encode() if format == "csv" else b"\0"

    @property
    def types(self) -> list[Type]:
        return [engine for engine in map(dtypes.from_arrow_type, self._arrow) if engine is not None]

    def parse(self, messages: tuple[bytes | None, ...]) -> Parsed:
        counted = Type("duration", unit=self._date_unit or "s"), self._date_unit is not None
        columns = tuple((*own, *counted) for own in zip(self.names, self.types, self.nullable, strict=True))
        _, arrays, faults = _native.parse_messages(messages, columns, self._separator, _NULL_WORDS)
        *values, places = map(pa.array, arrays)
        return Parsed(values, places, faults)


def _columns_of(schema: Any) -> tuple[list[str], list[Type], list[Dtype], list[bool]]:
    if isinstance(schema, Mapping | pd.Series):
        names = list(schema.keys())
        known = [pd.api.types.pandas_dtype(dtype) for _, dtype in schema.items()]
        types = [dtypes.STRING if dtype == dtypes.OBJECT else dtypes.engine_type(dtype) for dtype in known]
        nullable = list(map(_sources.may_hold_nulls, known))
    elif isinstance(schema, type):
        layout = Layout.of_element_type(schema)
        names, types, known, nullable = layout.names, list(layout.types), layout.dtypes, layout.nullable
    else:
        raise TypeError(f"schema is a dict of dtypes or a NamedTuple class, not a {type(schema).__name__}")
    if not names or not all(isinstance(name, str) and "\0" not in name for name in names):
        raise ValueError("the schema needs at least one column, and strings for their names")
    for name, engine, dtype in zip(names, types, known, strict=True):
        if engine is None or engine.kind not in "biufUMD" or dtypes.family(dtype) is Family.CATEGORY:
            raise TypeError(
                f"the column {name!r} cannot be read as {dtype}: messages give bools, numbers, strings, "
                "dates and datetime64. A nested value can be read as its text, with 'str'"
            )
    return names, [engine for engine in types if engine is not None], known, nullable


def picked(columns: Sequence[pa.Array], places: pa.Array) -> list[Any]:
    """The columns' values at these places, which ascend."""
    if not columns or len(places) == len(columns[0]):
        return list(columns)
    table = Batch.of(columns, len(columns[0])).dataset().scan().row_number()
    wanted: Dataset = Batch.of([places], len(places)).dataset()
    scan = wanted.scan()
    kept = table.join(scan, "semi", table.columns[-1:], scan.columns, False)
    return list(computed(kept.project(kept.columns[:-1])).table.columns)
