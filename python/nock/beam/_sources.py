"""The datasets whose rows a pipeline supplies, and how a plan's are found."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import apache_beam as beam
import pandas as pd
import pyarrow as pa
from apache_beam.transforms import trigger

from nock import _deferred, _native
from nock._elsewhere import NeedsRows
from nock._model import Column, Frame, Labels, Rows, dtypes
from nock._model.dtypes import Dtype
from nock._native import Dataset, Plan, Type
from nock._served import Pieces, Request, Server
from nock.beam._program import Bound


class Assumption(NamedTuple):
    """Frames were planned as if `plan` had rows, or had none."""

    plan: Plan
    where: str
    has_rows: bool = False


class _Source:
    def __init__(self, pipeline: beam.Pipeline) -> None:
        self.pipeline = pipeline
        self.assumptions: list[Assumption] = []


class Piped(_Source):
    """A PCollection of batches, whose rows have no order. `names` are for the rows that a stream rejects."""

    def __init__(self, batches: beam.PCollection, types: Sequence[Type], names: Sequence[str] = ()) -> None:
        super().__init__(batches.pipeline)
        self.batches = batches
        self.types = list(types)
        self.names = list(names)

    def rows(self, nullable: Sequence[bool] | None = None) -> Rows:
        placeholder = _Placeholder(self, nullable or [True] * len(self.types))
        rows = placeholder.rows()
        assert rows.plan.dataset is not None
        _known[_native.dataset_key(rows.plan.dataset)] = placeholder
        return rows


class FileReader(Protocol):
    """What a worker needs to read the files again. It can be pickled."""

    @property
    def pieces(self) -> int: ...
    def piece(self, number: int) -> Bound: ...
    def whole(self) -> Bound: ...
    def frame(self) -> pd.DataFrame:
        """An ordinary frame of all the files, with no pipeline behind it."""


class Files(_Source):
    """Files that were opened here, and whose rows the workers read."""

    def __init__(self, pipeline: beam.Pipeline, frame: Frame, reader: FileReader) -> None:
        super().__init__(pipeline)
        self.frame = frame
        self.reader = reader
        self.source = self
        self.dataset = scanned_by(frame.rows.plan)
        _known[_native.dataset_key(self.dataset)] = self
        vars(pipeline).setdefault("_nock_files", []).append(self)


Source: TypeAlias = Piped | Files


class _Placeholder(Server):
    """Only its dataset refers to it, so it is forgotten when that goes."""

    name = "a PCollection"
    estimate = 10**9  # so that it is never taken to be small enough for every worker

    def __init__(self, source: Piped, nullable: Sequence[bool]) -> None:
        self.source = source
        pairs = enumerate(zip(source.types, nullable, strict=True))
        self.schema = pa.schema(pa.field(str(at), dtypes.arrow_type(held), may) for at, (held, may) in pairs)

    def answer(self, request: Request) -> Pieces:
        raise NeedsRows("the rows of a PCollection exist only while its pipeline runs")


_known: weakref.WeakValueDictionary[int, _Placeholder | Files] = weakref.WeakValueDictionary()
_held: list[Source] = []


def scanned_by(plan: Plan) -> Dataset:
    """The dataset at the end of the plan's first inputs."""
    while plan.dataset is None:
        plan = plan.inputs[0]
    return plan.dataset


def source_of(dataset: Dataset) -> Source | None:
    found = _known.get(_native.dataset_key(dataset))
    return None if found is None else found.source


def sources_by_dataset(*plans: Plan) -> list[tuple[Dataset, Source]]:
    found: dict[int, tuple[Dataset, Source]] = {}
    seen: set[int] = set()
    pending = list(reversed(plans)) if _known else []
    while pending:
        plan = pending.pop()
        if id(plan) in seen:
            continue
        seen.add(id(plan))
        pending += reversed(plan.inputs)
        if plan.dataset is not None and (source := source_of(plan.dataset)) is not None:
            found[id(source)] = plan.dataset, source
    return list(found.values())


def sources_in(*plans: Plan) -> list[Source]:
    return [source for _, source in sources_by_dataset(*plans)]


def is_beam_frame(obj: Any) -> bool:
    return bool(sources_of(obj))


def sources_of(*objects: Any) -> list[Source]:
    """Of those that are deferred. It asks nothing of the rows."""
    return sources_in(
        *(vars(obj)[_deferred.STATE].rows.plan for obj in objects if _deferred.is_deferred(obj))
    )


def hold_those_in_use() -> None:
    """A frame cannot refer to its `Files`, and the user need not keep the pipeline, which does."""
    _held[:] = sources_of(*_deferred.live_objects())


def are_known() -> bool:
    """Whether any pipeline has a frame, as none has in a worker."""
    return bool(_known)


def has_plain_trigger(collection: beam.PCollection) -> bool:
    """Whether it waits for the end of each window."""
    own = collection.windowing.triggerfn
    is_on_time = isinstance(own, trigger.AfterWatermark) and not own.early and not own.late
    return is_on_time or isinstance(own, trigger.DefaultTrigger)


def flows(collection: beam.PCollection) -> bool:
    """Whether it is a stream. Sessions and other triggers make one too, since they work on each key."""
    is_keyed = collection.windowing.windowfn.is_merging() or not has_plain_trigger(collection)
    return is_keyed or not collection.is_bounded


def is_stream(sources: Sequence[Source]) -> bool:
    return any(isinstance(source, Piped) and flows(source.batches) for source in sources)


def pipeline_of(sources: Sequence[Source]) -> beam.Pipeline:
    if len({id(source.pipeline) for source in sources}) > 1:
        raise ValueError("these frames come from different pipelines, so they cannot be computed together")
    return sources[0].pipeline


def may_hold_nulls(dtype: Dtype) -> bool:
    return dtypes.family(dtype) is not dtypes.Family.NUMPY or dtype.kind not in "iub"


def frame_of_batches(
    batches: beam.PCollection,
    names: Sequence[Any],
    types: Sequence[Type],
    known: Sequence[Dtype],
    missing: object = None,
    nullable: Sequence[bool] | None = None,
) -> pd.DataFrame:
    """`known` are the columns' dtypes, and `missing` is what a null is in a column of objects. Unless
    `nullable` says otherwise, each may hold nulls if its dtype can."""
    nullable = list(map(may_hold_nulls, known)) if nullable is None else nullable
    rows = Piped(batches, types, list(map(str, names))).rows(nullable)
    pairs = zip(rows.plan.columns, known, strict=True)
    columns = [Column(expr, dtype, missing=missing) for expr, dtype in pairs]
    return _deferred.new_frame(Frame.numbered(rows, columns, Labels(names)))
