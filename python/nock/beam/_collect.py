"""Runs as much of a pipeline as some results need, and brings them back through temporary files."""

from __future__ import annotations

import contextlib
import pickle
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
import pandas as pd
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import GoogleCloudOptions
from apache_beam.runners.runner import PipelineState

from nock import _install
from nock.beam import _elements, _sources, _steps
from nock.beam._batch import Batch
from nock.beam._convert import job_of
from nock.beam._expand import Expansion, is_windowed
from nock.beam._job import Job, Result
from nock.beam._sinks import remove_folder
from nock.beam._steps import Letter


class Outcome(NamedTuple):
    value: Any = None
    error: Exception | None = None
    variant: int = 0  # of its job, which gave it


def collect(*frames: Any) -> Any:
    """Computes a pipeline's frames or scalars on its runner. Returns an ordinary one, or a tuple of several.

    It also takes the PCollections that nock has made, and gives what they were made of. Only the steps that
    lead to the results are run, and the pipeline stays as it was.
    """
    if not frames:
        raise TypeError("collect needs a frame")
    _install.turn_on("nock.beam")
    found = outcomes(_places(frames))
    for outcome in found:
        if outcome.error is not None:
            raise outcome.error
    return found[0].value if len(found) == 1 else tuple(outcome.value for outcome in found)


def outcomes(places: Sequence[tuple[Job, int]]) -> list[Outcome]:
    """Of these outputs of these jobs."""
    jobs = {id(job): job for job, _ in places}
    sources = [source for job in jobs.values() for source in job.sources]
    if _sources.is_stream(sources):
        raise ValueError("a stream, or a PCollection with sessions or a trigger, cannot be collected")
    piped = [source.batches for source in sources if isinstance(source, _sources.Piped)]
    pipeline, relocate = _leading_to(_sources.pipeline_of(sources), piped)
    own = Expansion(pipeline, True, relocate)
    with _folder(pipeline) as folder:
        results = {key: job.expand(own, True, True) for key, job in jobs.items()}
        wanted = [results[id(job)][place] for job, place in places]
        saved = {
            id(one): one for each in wanted for result in each for one in (result.messages, *result.gaps)
        }
        for key, messages in saved.items():
            messages | own.label("Save") >> beam.ParDo(_Save(folder, key))
        state = pipeline.run().wait_until_finish()
        if state not in (PipelineState.DONE, None):
            raise RuntimeError(f"the pipeline ended in the state {state}")
        letters = _read(folder)
    return [_outcome(each, letters) for each in wanted]


def _places(items: Sequence[Any]) -> list[tuple[Job, int]]:
    """The job of each, and which of its outputs it is."""
    origins = [_elements.origin_of(item) for item in items]
    frames = [item for item, origin in zip(items, origins, strict=True) if origin is None]
    job, numbers = job_of(frames, "collect", False, False), iter(range(len(frames)))
    return [(job, next(numbers)) if origin is None else (origin.job, origin.place) for origin in origins]


def _leading_to(
    pipeline: beam.Pipeline, wanted: Sequence[beam.PCollection]
) -> tuple[beam.Pipeline, Callable[[beam.PCollection], beam.PCollection]]:
    """A copy with only the outermost transforms that these need, and the way to its PCollections."""
    if not wanted:
        return beam.Pipeline(pipeline.runner, pipeline.options), lambda own: own
    proto, context = pipeline.to_runner_api(return_context=True)
    copy, copied = beam.Pipeline.from_runner_api(
        proto, pipeline.runner, pipeline.options, return_context=True
    )

    def relocate(own: beam.PCollection) -> beam.PCollection:
        return copied.pcollections.get_by_id(context.pcollections.get_id(own))

    root = copy.transforms_stack[0]
    needed = {id(relocate(own)) for own in wanted}
    kept = []
    for part in reversed(root.parts):
        leaves = list(_leaves(part))
        if any(id(output) in needed for leaf in leaves for output in leaf.outputs.values()):
            kept.append(part)
            needed.update(id(one) for leaf in leaves for one in leaf.inputs)
            needed.update(id(side.pvalue) for leaf in leaves for side in leaf.side_inputs)
    root.parts[:] = reversed(kept)
    return copy, relocate


def _leaves(applied: Any) -> Iterator[Any]:
    if not applied.parts:
        yield applied
    for part in applied.parts:
        yield from _leaves(part)


@contextlib.contextmanager
def _folder(pipeline: beam.Pipeline) -> Iterator[str]:
    parent = pipeline.options.view_as(GoogleCloudOptions).temp_location
    if not parent:
        with tempfile.TemporaryDirectory(prefix="nock-collect-") as folder:
            yield folder
        return
    folder = FileSystems.join(parent, f"nock-collect-{uuid.uuid4().hex}")
    FileSystems.mkdirs(folder)
    try:
        yield folder
    finally:
        remove_folder(folder)


class _Save(_steps.Step):
    """Another attempt writes the same file."""

    def __init__(self, folder: str, key: int) -> None:
        self._folder = folder
        self._key = key

    def process(self, message: Any, window: Any = beam.DoFn.WindowParam) -> None:
        letter = message[1]
        place = self._key, window.max_timestamp().micros, repr(window)
        name = uuid.uuid5(uuid.NAMESPACE_OID, repr((place, letter[:2]))).hex
        with FileSystems.create(FileSystems.join(self._folder, name)) as file:
            file.write(pickle.dumps((place, letter)))


_Letters = dict[int, dict[Any, list[Letter]]]  # by the PCollection's id, and then by the window


def _read(folder: str) -> _Letters:
    letters: _Letters = {}
    for found in FileSystems.match([FileSystems.join(folder, "*")])[0].metadata_list:
        with FileSystems.open(found.path) as file:
            (key, *window), letter = pickle.loads(file.read())
        letters.setdefault(key, {}).setdefault(tuple(window), []).append(letter)
    return letters


def _outcome(results: Sequence[Result], letters: _Letters) -> Outcome:
    values, variant = {}, 0
    try:
        for number, result in enumerate(results):
            for window, found in letters.get(id(result.messages), {}).items():
                variant = number
                _steps.require_success(found)
                answers = [letters.get(id(gap), {}).get(window, []) for gap in result.gaps]
                gaps = [_steps.any_rows([(0, letter) for letter in answer]) for answer in answers]
                values[window] = _value(result, found, gaps)
    except Exception as error:  # from a worker
        return Outcome(None, error, variant)
    return _of_windows(results, [values[window] for window in sorted(values)])._replace(variant=variant)


def _value(result: Result, letters: Sequence[Letter], gaps: Sequence[bool]) -> Any:
    if result.table is None:
        return _steps.contents(next(parcel for place, _, parcel in letters if place == result.place))
    obj = result.table.shape.to_pandas(letters[0][2], gaps)
    return result.boxing(obj) if result.boxing else obj


def _of_windows(results: Sequence[Result], values: list[Any]) -> Outcome:
    """Those of several windows follow each other."""
    if not is_windowed(results[0].messages):
        if not values:
            return Outcome(
                error=RuntimeError(
                    "the workers' results did not arrive; give a temp_location that they share"
                )
            )
        return Outcome(values[0])
    table = results[0].table
    if not values and table is not None and not results[0].boxing:
        return Outcome(table.shape.to_pandas(Batch.empty(table.types)))
    are_frames = bool(values) and all(isinstance(value, pd.DataFrame | pd.Series) for value in values)
    return Outcome(pd.concat(values) if are_frames else values)
