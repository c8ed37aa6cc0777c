"""The elements that a job's outputs give to the rest of a pipeline: rows, values or pandas objects."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pandas as pd

from nock import _run
from nock._native import Type
from nock.beam import _sources, _steps
from nock.beam._batch import Batch
from nock.beam._expand import Expansion, as_one_transform
from nock.beam._job import Job, Result
from nock.beam._rows import Layout, ToRows
from nock.beam._scalars import Boxing
from nock.beam._shape import Shape, Table
from nock.beam._variants import Planned

_ORIGIN = "_nock_origin"


class Origin(NamedTuple):
    """Of a PCollection that nock has made. If plans give all its rows, `parts` has each variant's batches."""

    job: Job
    place: int
    parts: Sequence[tuple[Table, beam.PCollection]]
    as_pandas: bool


def origin_of(collection: Any) -> Origin | None:
    found: Origin | None = (
        getattr(collection, _ORIGIN, None) if isinstance(collection, beam.PCollection) else None
    )
    return found


def wants_pandas(yield_elements: str) -> bool:
    if yield_elements not in ("schemas", "pandas"):
        raise ValueError(f"yield_elements must be 'schemas' or 'pandas', not {yield_elements!r}")
    return yield_elements == "pandas"


def elements_of(job: Job, label: str, as_pandas: bool, include_indexes: bool) -> list[beam.PCollection]:
    def build(own: Expansion) -> list[beam.PCollection]:
        results = results_of(own, job, as_pandas)
        return [
            _output(own, job, place, each, as_pandas, include_indexes) for place, each in enumerate(results)
        ]

    return list(as_one_transform(job.sources, label, build))


def results_of(own: Expansion, job: Job, asks_gaps: bool) -> list[list[Result]]:
    """For each output, its result in each variant. Those that have a table are batches, not messages."""
    if _sources.is_stream(job.sources):
        return _streamed(own, job)
    return [
        [one._replace(messages=own.batches(one.messages)) if one.table else one for one in results]
        for results in job.expand(own, False, asks_gaps)
    ]


def _streamed(own: Expansion, job: Job) -> list[list[Result]]:
    """A stream has one variant."""
    results = []
    for output in job.variants[0].outputs or ():
        sources = _sources.sources_in(output.elements.plan) if isinstance(output, Planned) else []
        if not isinstance(output, Planned) or not _sources.is_stream(sources):
            raise ValueError("all the results of one step on a stream must come from the stream")
        streams = importlib.import_module("nock.beam._streams")
        batches = streams.expand(output.elements.plan, sources, own.label("Stream"))
        results.append([Result(batches, output.elements, (), output.boxing)])
    return results


def _output(
    own: Expansion, job: Job, place: int, results: Sequence[Result], as_pandas: bool, include_indexes: bool
) -> beam.PCollection:
    tables = [result.table for result in results if result.table and not result.boxing]
    layout = None if as_pandas or not tables else _layout(tables)
    parts, planned = [], []
    for result in results:
        table = result.table
        if table is None:
            step = _FromParcels(result.place, as_pandas, include_indexes, layout)
            hint = _element_type(layout, tables[0].shape) if layout else Any
            parts.append(own.with_sides(result.messages, "To elements", step, (), hint))
            continue
        batches = result.messages
        planned += [] if result.boxing else [(table, batches)]
        if layout is None or result.boxing:
            step = _ToPandas(table.shape, result.boxing, len(result.gaps) == len(table.gaps))
            parts.append(own.with_sides(batches, "To pandas", step, result.gaps, Any))
            continue
        rows = batches | own.label("To rows") >> ToRows(layout)
        if _is_bare(table.shape):
            rows |= own.label("To values") >> beam.Map(_only).with_output_types(
                _element_type(layout, table.shape)
            )
        parts.append(rows)
    elements = own.flattened(parts, is_waited_for=False)
    is_alike = len(planned) == len(results) and all(
        _names(one.shape) == _names(tables[0].shape) for one in tables
    )
    setattr(elements, _ORIGIN, Origin(job, place, planned if is_alike else (), as_pandas))
    return elements


def _is_bare(shape: Shape) -> bool:
    """A Series without its index gives values, not rows."""
    return shape.labels is None and not shape.index_names


def _only(row: Any) -> Any:
    return row[0]


def _element_type(layout: Layout, shape: Shape) -> Any:
    return layout.element_type.__annotations__["value"] if _is_bare(shape) else layout.element_type


def _names(shape: Shape) -> list[Any]:
    return (
        [*shape.names[:-1], "value"]
        if _is_bare(shape) or (shape.labels is shape.name is None)
        else shape.names
    )


def _layout(tables: Sequence[Table]) -> Layout:
    """Where the variants differ in a dtype, it has the wider one."""
    names = _names(tables[0].shape)
    if any(_names(table.shape) != names for table in tables):
        raise ValueError("the columns of this result depend on the values; use yield_elements='pandas'")
    types: list[Type] = []
    known, may_be_null = [], []
    for place in range(len(names)):
        widest = max(tables, key=lambda table: _width(table.shape.dtypes[place]))
        types.append(widest.types[place])
        known.append(widest.shape.dtypes[place])
        may_be_null.append(any(table.shape.fields[place].gaps for table in tables))
    return Layout.of_columns(names, types, known, may_be_null)


def _width(dtype: Any) -> int:
    return _sources.may_hold_nulls(dtype) + (dtype.kind == "f") + (dtype == np.float64)


class _ToPandas(_steps.Step):
    def __init__(self, shape: Shape, boxing: Boxing | None, knows_gaps: bool) -> None:
        self._shape = shape
        self._boxing = boxing
        self._knows_gaps = knows_gaps

    def process(self, batch: Batch, *answers: Any) -> Iterable[Any]:
        obj = self._shape.to_pandas(batch, list(map(_steps.any_rows, answers)) if self._knows_gaps else None)
        return [self._boxing(obj) if self._boxing else obj]


class _FromParcels(beam.DoFn):
    """Without a layout, the rows' schema is known only now."""

    def __init__(self, place: int, as_pandas: bool, include_indexes: bool, layout: Layout | None) -> None:
        self._place = place
        self._as_pandas = as_pandas
        self._include_indexes = include_indexes
        self._layout = layout

    def process(self, message: Any) -> Iterable[Any]:
        place, _, parcel = message[1]
        if place != self._place:
            return []
        value = _steps.contents(parcel)
        if self._as_pandas or not isinstance(value, pd.DataFrame | pd.Series):
            return [value]
        table = Table.of(value, self._include_indexes)
        layout = self._layout or _layout([table])
        if not _fits(table.shape, layout):
            raise ValueError(
                f"the result has the columns {table.shape.names}, which are not those of its schema or "
                "have other categories; use yield_elements='pandas'"
            )
        rows = layout.unpack(Batch.from_result(*_run.run(table.plan)))
        return map(_only, rows) if _is_bare(table.shape) else rows


def _fits(shape: Shape, layout: Layout) -> bool:
    return _names(shape) == layout.names and all(
        own == other or not any(isinstance(one, pd.CategoricalDtype) for one in (own, other))
        for own, other in zip(shape.dtypes, layout.dtypes, strict=True)
    )
