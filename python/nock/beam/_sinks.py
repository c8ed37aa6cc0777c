"""Writing a pipeline's frame to files, through Beam's filesystems.

Workers write drafts under names of their own, in a hidden folder. The names then pass a shuffle, which a
runner commits once for each bundle however often it has tried it, and only those drafts are renamed.
"""

from __future__ import annotations

import io
import os
import random
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.userstate import BagStateSpec
from apache_beam.utils.windowed_value import PaneInfoTiming, WindowedValue
from pandas.io.common import infer_compression  # type: ignore[import-not-found]

from nock import _dispatch
from nock._callback import call_back
from nock._decline import Decline
from nock._model import Rows
from nock._native import PlanError
from nock._registry import TRANSLATIONS
from nock._report import as_engine, record_fallback
from nock.beam import _elements, _expand, _questions, _sources, _steps
from nock.beam._batch import Batch
from nock.beam._expand import Expansion, is_windowed
from nock.beam._job import Result, job_making
from nock.beam._shape import Shape, Table, has_labels
from nock.beam._steps import Message
from nock.beam._streams.panes import fires_once
from nock.beam._variants import Planned

_MOST_BYTES = 128 << 20  # of the rows that a worker holds for its files
_RENAMERS = 16
_SUFFIX = re.compile(r"(\.[A-Za-z][A-Za-z0-9]*){1,2}$")
_UNSUPPORTED = {
    "partition_cols": "write each part by itself",
    "storage_options": "Beam's filesystems take theirs from the pipeline's options",
    "filesystem": "the path chooses one of Beam's",
    "mode": "every file is new",
}


def to_csv(
    frame: Any, path: Any, *, num_shards: int | None = None, label: str = "ToCsv", **options: Any
) -> Any:
    """Writes a deferred DataFrame or Series as `DataFrame.to_csv` does, to several files with a header each.

    Returns the PCollection of their names.
    """
    if options.get("compression", "infer") == "infer":
        options["compression"] = infer_compression(os.fspath(path), "infer")
    return _write(frame, path, "to_csv", options, bool(options.get("index", True)), num_shards, label)


def to_parquet(
    frame: Any, path: Any, *, num_shards: int | None = None, label: str = "ToParquet", **options: Any
) -> Any:
    """Writes a deferred DataFrame as `DataFrame.to_parquet` does, to several files.

    Returns the PCollection of their names.
    """
    if options.get("index") is None and _sources.is_beam_frame(frame):
        options["index"] = has_labels(frame)
    return _write(frame, path, "to_parquet", options, bool(options.get("index")), num_shards, label)


class _Writer(NamedTuple):
    """`gaps` says which of the table's exist."""

    shape: Shape
    method: str
    options: dict[str, Any]
    gaps: Sequence[bool]

    def given(self, answers: Sequence[Sequence[Message]]) -> _Writer:
        return self._replace(gaps=list(map(_steps.any_rows, answers))) if answers else self

    def write(self, batch: Batch, file: Any) -> None:
        obj = self.shape.over_rows(Rows(batch.dataset().scan(), batch.rows), self.gaps)
        name = f"{type(obj).__name__}.{self.method}"
        try:
            as_engine(_dispatch.translate, TRANSLATIONS[name].function, (obj, file), self.options)
        except (Decline, PlanError) as error:
            record_fallback(name, str(error))
            original = getattr(type(obj), self.method)
            obj = self.shape.to_pandas(batch, self.gaps)
            call_back(getattr(original, "__wrapped__", original), obj, file, **self.options)


class _Names(NamedTuple):
    stem: str
    suffix: str
    drafts: str

    @staticmethod
    def of(path: str, method: str) -> _Names:
        folder, name = FileSystems.split(path)
        if not name or path.endswith("/") or os.path.isdir(path):
            folder, name = path, f"part.{method.removeprefix('to_')}"
        found = _SUFFIX.search(name)
        suffix = found[0] if found and found.start() else ""
        stem = FileSystems.join(folder, name.removesuffix(suffix))
        return _Names(stem, suffix, FileSystems.join(folder, f".nock-{uuid.uuid4().hex}"))

    def final(self, window: Any, *parts: str) -> str:
        if isinstance(window, beam.window.IntervalWindow):
            parts = (*(_time_text(time) for time in (window.start, window.end)), *parts)
        elif not isinstance(window, beam.window.GlobalWindow):
            parts = (_time_text(window.max_timestamp()), *parts)
        return "-".join([self.stem, *parts]) + self.suffix


def _time_text(time: Any) -> str:
    return re.sub("[-:]", "", time.to_utc_datetime().isoformat())


def _write(
    frame: Any,
    path: Any,
    method: str,
    options: dict[str, Any],
    with_index: bool,
    shards: int | None,
    label: str,
) -> beam.PCollection:
    if not _sources.is_beam_frame(frame) or not hasattr(type(frame), method):
        raise TypeError(f"{method} takes the frame of a pipeline, and this {type(frame).__name__} is not one")
    if _questions.current.trace is not None:
        raise ValueError(f"a DataframeTransform cannot call {method}; call it on to_dataframe of its output")
    label = options.pop("transform_label", None) or label  # as Beam calls it
    for name, advice in _UNSUPPORTED.items():
        if options.get(name) not in (None, "w"):
            raise NotImplementedError(f"{method} of a pipeline's frame takes no {name}: {advice}")
    if shards is not None and (type(shards) is not int or shards < 1):
        raise ValueError(f"num_shards is a positive number, not {shards!r}")

    def planned() -> list[Planned]:
        table = Table.of(frame, with_index)
        return [Planned(table, table, None)]

    def writer_of(table: Table, has_gaps: bool) -> _Writer:
        return _Writer(table.shape, method, options, [has_gaps] * len(table.gaps))

    job = job_making(planned, [frame])
    first = next(one.elements for one in job.working[0].outputs or () if isinstance(one, Planned))
    writer, no_rows = writer_of(first, False), Batch.empty(first.types)
    writer.write(no_rows, io.BytesIO())  # a mistake in the options raises now
    names = _Names.of(os.path.expanduser(os.fspath(path)), method)

    def build(within: Expansion) -> beam.PCollection:
        (results,) = _elements.results_of(within, job, True)
        batches = results[0].messages
        is_whole = fires_once(batches) and (batches.is_bounded or is_windowed(batches))
        is_whole = is_whole and not batches.windowing.windowfn.is_merging()
        if shards is not None and not is_whole:
            raise ValueError("num_shards needs bounded rows or fixed or sliding windows, and only one firing")
        dealt = shards or (1 if is_whole and not batches.is_bounded else None)
        each = [
            _drafts(within, one, writer_of(one.table, True), names, dealt) for one in results if one.table
        ]
        drafts = within.flattened(each)
        if not is_whole:
            named = drafts | "Name" >> beam.Map(_named, names)
            named |= "Never late" >> beam.WindowInto(beam.window.GlobalWindows())
            if isinstance(within.pipeline.runner, FnApiRunner):  # which fuses even a step that has state
                named |= "Commit" >> beam.Reshuffle()
            return named | "Rename" >> beam.ParDo(_RenameEach()).with_output_types(str)
        keyed = drafts | "Key" >> beam.Map(_keyed).with_output_types(tuple[int, str])
        if not is_windowed(batches):
            seed = within.pipeline | "Seed" >> beam.Create([(0, "")], reshuffle=False)
            keyed = within.flattened([keyed, seed])
        files = (
            keyed | "Commit" >> beam.GroupByKey() | "Rename" >> beam.ParDo(_RenameAll(writer, names, no_rows))
        )
        if files.is_bounded:
            done = beam.pvalue.AsIter(files | "All windows" >> beam.WindowInto(beam.window.GlobalWindows()))
            _ = (
                within.pipeline
                | "Once" >> beam.Impulse()
                | "Remove drafts" >> beam.Map(_remove_drafts, names, done)
            )
        return files

    return _expand.as_one_transform(job.sources, label, build)


def _drafts(within: Expansion, result: Result, writer: _Writer, names: _Names, shards: int | None) -> Any:
    if shards is None:
        return within.with_sides(
            result.messages, "Write drafts", _WriteDrafts(writer, names), result.gaps, str
        )
    dealt = result.messages | within.label("Deal") >> beam.ParDo(_Deal(shards))
    grouped = dealt | within.label("Gather") >> beam.GroupByKey()
    return within.with_sides(grouped, "Write drafts", _WriteShard(writer, names), result.gaps, str)


def _draft(batch: Batch, writer: _Writer, names: _Names, name: str = "") -> str:
    path = FileSystems.join(names.drafts, name + uuid.uuid4().hex)
    with FileSystems.create(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
        writer.write(batch, file)
    return str(path)


def _keyed(draft: str) -> tuple[int, str]:
    return 0, draft


class _Deal(beam.DoFn):
    """Each batch is cut up among the shards."""

    def __init__(self, shards: int) -> None:
        self._shards = shards

    def process(self, batch: Batch) -> Iterator[tuple[int, Batch]]:
        size, first = -(-batch.rows // self._shards), random.randrange(self._shards)
        for place, start in enumerate(range(0, batch.rows, size or 1)):
            yield (first + place) % self._shards, Batch(batch.table.slice(start, size))


class _WriteShard(_steps.Step):
    """The side inputs tell of the gaps."""

    def __init__(self, writer: _Writer, names: _Names) -> None:
        self._writer = writer
        self._names = names

    def process(self, group: Any, *answers: Any) -> Any:
        return [_draft(Batch.concat(group[1]), self._writer.given(answers), self._names)]


class _WriteDrafts(_steps.Step):
    """One for each window and pane in a bundle, and more if their rows are many."""

    def __init__(self, writer: _Writer, names: _Names) -> None:
        self._writer = writer
        self._names = names

    def start_bundle(self) -> None:
        self._held: dict[tuple[Any, str], tuple[Any, _Writer, list[Batch]]] = {}
        self._bytes = 0

    def process(
        self,
        batch: Batch,
        window: Any = beam.DoFn.WindowParam,
        time: Any = beam.DoFn.TimestampParam,
        pane: Any = beam.DoFn.PaneInfoParam,
        *answers: Any,
    ) -> Any:
        name = "" if pane.timing == PaneInfoTiming.UNKNOWN else f"pane{pane.index:05}-"
        self._held.setdefault((window, name), (time, self._writer.given(answers), []))[2].append(batch)
        self._bytes += batch.nbytes
        return self.finish_bundle() if self._bytes >= _MOST_BYTES else None

    def finish_bundle(self) -> Any:
        drafts = [
            WindowedValue(_draft(Batch.concat(batches), writer, self._names, name), time, (window,))
            for (window, name), (time, writer, batches) in self._held.items()
        ]
        self.start_bundle()
        return drafts


def _rename(drafts: list[str], finals: list[str]) -> None:
    """A draft that is gone was renamed by an earlier try."""
    left = [(draft, final) for draft, final in zip(drafts, finals, strict=True) if FileSystems.exists(draft)]
    for draft, final in set(zip(drafts, finals, strict=True)) - set(left):
        if not FileSystems.exists(final):
            raise OSError(
                f"the draft {draft!r} of {final!r} is gone; all workers must see the same filesystem"
            )
    if left:
        FileSystems.rename(*map(list, zip(*left, strict=True)))


class _RenameAll(beam.DoFn):
    def __init__(self, writer: _Writer, names: _Names, no_rows: Batch) -> None:
        self._writer = writer
        self._names = names
        self._no_rows = no_rows

    def process(self, group: tuple[int, Iterable[str]], window: Any = beam.DoFn.WindowParam) -> list[str]:
        drafts = sorted(filter(None, group[1])) or [_draft(self._no_rows, self._writer, self._names)]
        finals = [self._names.final(window, f"{at:05}-of-{len(drafts):05}") for at in range(len(drafts))]
        _rename(drafts, finals)
        return finals


def _named(draft: str, names: _Names, window: Any = beam.DoFn.WindowParam) -> tuple[int, tuple[str, str]]:
    return random.randrange(_RENAMERS), (draft, names.final(window, FileSystems.split(draft)[1]))


class _RenameEach(beam.DoFn):
    """Its state gets it a shuffle which, unlike a GroupByKey, drops nothing as late."""

    UNUSED = BagStateSpec("unused", beam.coders.BytesCoder())

    def process(self, named: tuple[int, tuple[str, str]], _: Any = beam.DoFn.StateParam(UNUSED)) -> Any:  # noqa: B008
        draft, final = named[1]
        _rename([draft], [final])
        return [final]


def _remove_drafts(_: bytes, names: _Names, done: Iterable[str]) -> None:
    """Those of the bundles that failed, and the folder."""
    remove_folder(names.drafts)


def remove_folder(path: str) -> None:
    if FileSystems.get_scheme(path) is None:
        shutil.rmtree(path, ignore_errors=True)
    elif left := FileSystems.match([FileSystems.join(path, "*")])[0].metadata_list:
        FileSystems.delete([file.path for file in left])
