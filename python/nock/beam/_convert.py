"""Between PCollections and deferred frames."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import apache_beam as beam
import numpy as np
import pandas as pd
from apache_beam.typehints import typehints
from apache_beam.typehints.row_type import RowTypeConstraint
from apache_beam.utils.timestamp import DateTime, Timestamp

from nock import _deferred, _install, _run
from nock._native import Type
from nock.beam import _choices, _elements, _scalars, _sources
from nock.beam._batch import Batch
from nock.beam._expand import unused_label
from nock.beam._job import Job, job_making
from nock.beam._rows import Layout, ToBatches
from nock.beam._shape import Shape, Table, has_labels
from nock.beam._variants import output_of

_PLAIN_TYPES = (
    bool,
    int,
    float,
    str,
    bytes,
    np.generic,
    datetime.date,
    datetime.timedelta,
    Decimal,
    Timestamp,
    DateTime,
)


def to_dataframe(pcoll: beam.PCollection, proxy: Any = None, label: str | None = None) -> Any:
    """A deferred DataFrame of a PCollection that has a schema, or a Series of one of numbers or strings.

    If its elements are DataFrames or Series, `proxy` is one with their columns and dtypes.
    """
    if not isinstance(pcoll, beam.PCollection):
        raise TypeError(f"to_dataframe takes a PCollection, not a {type(pcoll).__name__}")
    _install.turn_on("nock.beam")
    origin = _elements.origin_of(pcoll)
    if proxy is None and origin and origin.as_pandas:
        return _of_origin(origin)
    label = unused_label(pcoll.pipeline, label or "ToDataframe")
    if proxy is not None:
        table = _table_of_proxy(proxy)
        step = beam.ParDo(_FromPandas(table.shape, table.types)).with_output_types(Batch)
        return table.shape.over(pcoll | label >> step, table.types)
    is_bare = _is_plain(pcoll.element_type)
    row = RowTypeConstraint.from_fields([("value", pcoll.element_type)]) if is_bare else pcoll.element_type
    layout = Layout.of_element_type(row)
    batches = _batches_behind(origin, layout)
    if batches is None:
        if is_bare:
            pcoll |= f"{label}: to rows" >> beam.Map(_as_row).with_output_types(row)
        batches = pcoll | label >> ToBatches(layout)
    obj = _sources.frame_of_batches(
        batches, layout.names, layout.types, layout.dtypes, nullable=layout.nullable
    )
    frame = _deferred.frame_of(obj)
    return _deferred.new_series(frame.series(frame.only, None)) if is_bare else obj


def _is_plain(hint: Any) -> bool:
    own = typehints.get_concrete_type_from_nullable(hint) if typehints.is_nullable(hint) else hint
    return isinstance(own, type) and issubclass(own, _PLAIN_TYPES)


def _batches_behind(origin: _elements.Origin | None, layout: Layout) -> beam.PCollection | None:
    """Those that the rows are made of, if packing the rows would give the same."""
    if origin is None or len(origin.parts) != 1:
        return None
    ((table, batches),) = origin.parts
    has_codes = any(isinstance(dtype, pd.CategoricalDtype) for dtype in table.shape.dtypes)
    return batches if table.types == layout.types and not has_codes else None


def _of_origin(origin: _elements.Origin) -> Any:
    """From the batches of whichever variant the rows choose."""
    if not origin.parts:
        raise TypeError(
            "the columns and dtypes of these elements are known only when the pipeline runs; give a proxy, "
            "which is a DataFrame or a Series that has them"
        )
    objects = [table.shape.over(batches, table.types, table.gaps) for table, batches in origin.parts]
    frames = map(_deferred.frame_of, objects)
    leaves = [(one.conditions, one.error or next(frames)) for one in origin.job.variants]
    if len(objects) > 1:
        _choices.attach(objects[0], leaves)
    return objects[0]


def _as_row(value: Any) -> Any:
    return beam.Row(value=value)


def _table_of_proxy(proxy: Any) -> Table:
    if not isinstance(proxy, pd.DataFrame | pd.Series):
        raise TypeError(f"a proxy is a DataFrame or a Series, not a {type(proxy).__name__}")
    return Table.of(proxy, has_labels(proxy))


class _FromPandas(beam.DoFn):
    def __init__(self, shape: Shape, types: Sequence[Type]) -> None:
        self._shape = shape
        self._types = list(map(str, types))

    def process(self, obj: Any) -> Iterable[Batch]:
        if not isinstance(obj, pd.DataFrame | pd.Series):
            raise TypeError(f"with a proxy, the elements are DataFrames or Series, not {type(obj).__name__}")
        if not len(obj):
            return []
        table = Table.of(obj, bool(self._shape.index_names))
        found, wanted = (list(zip(one.names, one.dtypes, strict=True)) for one in (table.shape, self._shape))
        if found != wanted or list(map(str, table.types)) != self._types:
            raise TypeError(f"an element has the columns {found}, but the proxy has {wanted}")
        return [Batch.from_result(*_run.run(table.plan))]


def job_of(values: Sequence[Any], caller: str, include_indexes: bool, as_pandas: bool) -> Job:
    objects = [_scalars.used(value) if type(value) is _scalars.Scalar else value for value in values]
    for obj in objects:
        if not _sources.is_beam_frame(obj):
            raise TypeError(
                f"{caller} takes the frames of a pipeline, and this {type(obj).__name__} is not one"
            )
    return job_making(lambda: [output_of(value, include_indexes, as_pandas) for value in values], objects)


def to_pcollection(
    *dataframes: Any,
    label: str | None = None,
    always_return_tuple: bool = False,
    yield_elements: str = "schemas",
    include_indexes: bool = False,
    pipeline: beam.Pipeline | None = None,
) -> Any:
    """A PCollection for each deferred DataFrame, Series or scalar. They are computed together.

    With "schemas" the elements are rows, or the values of a Series. With "pandas" they are DataFrames or
    Series with some of the rows. `include_indexes` makes the levels of the index fields of the rows.
    """
    if not dataframes:
        raise TypeError("to_pcollection needs a frame")
    as_pandas = _elements.wants_pandas(yield_elements)
    job = job_of(dataframes, "to_pcollection", include_indexes, as_pandas)
    if pipeline not in (None, _sources.pipeline_of(job.sources)):
        raise ValueError("these frames are not of the pipeline that is given")
    found = _elements.elements_of(job, label or "ToPCollection", as_pandas, include_indexes)
    return found[0] if len(found) == 1 and not always_return_tuple else tuple(found)
