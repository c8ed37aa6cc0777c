"""From plans to transforms: the engine cuts them into stages, and each becomes a DoFn."""

from __future__ import annotations

import importlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import apache_beam as beam
from apache_beam.runners.direct.direct_runner import SwitchingDirectRunner
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from nock import _errors, _native
from nock._model import dtypes
from nock._native import Dataset, EngineError, Plan
from nock._options import options
from nock.beam import _rejects, _settings, _sources, _steps
from nock.beam._batch import Batch
from nock.beam._program import Program
from nock.beam._questions import warn
from nock.beam._sources import Files, Piped, Source
from nock.beam._steps import Condition, Input

Gate: TypeAlias = Sequence[tuple[beam.PCollection, Condition]]  # what must hold for anything to run
_GATHERING_STEPS = {
    "aggregate": "an aggregation that needs every value of a column",
    "join": "a join without keys",
    "distinct": "a search for duplicates without keys",
}


class Cut(NamedTuple):
    """Plans as stages. See `_native.cut_stages`."""

    stages: list[tuple[Plan, bool, bool, str | None, list[tuple[Any, int, Dataset]]]]
    results: list[int]
    parts: int
    collects: bool

    @property
    def has_side_inputs(self) -> bool:
        """Whether any may be made of a stage."""
        ports = [(kind, is_split) for _, is_split, _, _, own in self.stages for kind, _, _ in own]
        return self.collects or any(port != ("shuffled", True) for port in ports)


def cut(plans: Sequence[Plan], collects: bool) -> Cut:
    """Raises ValueError if an order is lacking, and NotImplementedError for what cannot run in workers."""
    found = _sources.sources_by_dataset(*plans)
    sources = [source for _, source in found]
    pieces = [source.reader.pieces for source in sources if isinstance(source, Files)]
    parts = 1
    if sources:
        parts = _settings.parts(
            _sources.pipeline_of(sources), max(pieces) if len(pieces) == len(found) else None
        )
    given = tuple((dataset, isinstance(source, Piped)) for dataset, source in found)
    try:
        return Cut(*_native.cut_stages(plans, given, parts, options.min_rows, collects), parts, collects)
    except EngineError as error:
        if error.args[0] != "value":
            raise _errors.to_exception(error) from None
        raise ValueError(
            f"{error.args[1]}, and those of a PCollection have none. Call sort_values first, or read them "
            "with nock.beam.read_parquet or read_csv"
        ) from None


class Expansion:
    """Adds transforms to `pipeline`, within one composite. That may be a copy of the sources' own pipeline,
    in which `relocate` finds their PCollections."""

    def __init__(
        self,
        pipeline: beam.Pipeline,
        hands_on_errors: bool = False,
        relocate: Callable[[beam.PCollection], beam.PCollection] = lambda own: own,
    ) -> None:
        self.pipeline = pipeline
        self.hands_on_errors = hands_on_errors
        self._relocate = relocate
        self._numbers = itertools.count(1)
        self._windowed: list[beam.PCollection] = []  # the sources of the job at hand
        self._made: dict[object, beam.PCollection] = {}

    def label(self, what: str) -> str:
        return f"{next(self._numbers)}. {what}"

    def messages(self, plans: Sequence[Plan], collects: bool, gate: Gate = ()) -> list[beam.PCollection]:
        """Each plan's rows. If it `collects` they are one message, or in a window perhaps none."""
        if not plans:
            return []
        stages = cut(plans, collects)
        outputs: list[beam.PCollection] = []
        for number in range(len(stages.stages)):
            outputs.append(self._stage(stages, number, outputs, gate))
        return [outputs[number] for number in stages.results]

    def batches(self, messages: beam.PCollection) -> beam.PCollection:
        return messages | self.label("Take rows") >> beam.FlatMap(_rows_in).with_output_types(Batch)

    def answer(self, plan: Plan, gate: Gate) -> beam.PCollection:
        """For a gate: whether the plan has rows."""
        return self.messages([plan.project(()).limit(0, 1)], True, gate)[0]

    def begin(self, sources: Sequence[Source]) -> Gate:
        """Starts on a job. Returns the gate that fails unless all is as was assumed of its sources."""
        piped = [self._relocate(source.batches) for source in sources if isinstance(source, Piped)]
        self._windowed = list(filter(is_windowed, piped))
        gate: list[tuple[beam.PCollection, Condition]] = []
        assumptions = {id(one): one for source in sources for one in source.assumptions}
        for plan, where, has_rows in assumptions.values():
            complaint = (
                f"the call at {where} was planned for the usual rows, such as labels that are unique or "
                "values that fit their dtype, but these are not. DataframeTransform plans for both"
            )
            gate.append((self.answer(plan, gate), Condition(has_rows, _steps.failure(ValueError(complaint)))))
        return gate

    def grouped(
        self, inputs: Sequence[beam.PCollection], is_seeded: bool, is_waited_for: bool = True
    ) -> beam.PCollection:
        """Parts, each with its letters. If it `is_seeded`, part 0 comes in every window that has any rows."""
        if not inputs:
            return self._impulse() | self.label("Begin") >> beam.Map(_first_part).with_output_types(Any)

        def group() -> beam.PCollection:
            seeds = self._seeds(inputs[0]) if is_seeded else []
            return (
                self.flattened([*inputs, *seeds], is_waited_for) | self.label("Shuffle") >> beam.GroupByKey()
            )

        return self._once((is_seeded, *map(id, inputs)), group)

    def _seeds(self, like: beam.PCollection) -> list[beam.PCollection]:
        begun = [one for one in self._windowed if one.windowing.windowfn == like.windowing.windowfn]
        return [
            one | self.label("Seed") >> beam.Map(_seed).with_output_types(_steps.MESSAGE_HINT)
            for one in (begun if is_windowed(like) else [self._impulse()])
        ]

    def flattened(self, inputs: Sequence[beam.PCollection], is_waited_for: bool = True) -> beam.PCollection:
        """`is_waited_for` unless no side input is made of the result."""
        if any(one.windowing.windowfn != inputs[0].windowing.windowfn for one in inputs):
            raise ValueError("these frames have different windows; give them the same with beam.WindowInto")
        if len(inputs) == 1:
            return inputs[0]
        if is_waited_for and isinstance(self.pipeline.runner, FnApiRunner | SwitchingDirectRunner):
            inputs = [self._set_apart(one) for one in inputs]
        return tuple(inputs) | self.label("Flatten") >> beam.Flatten()

    def _set_apart(self, given: beam.PCollection) -> beam.PCollection:
        """The direct runner holds a Flatten back until every reader of its producers' inputs has run, even
        one that waits for it. A side input made of a step's own input gives that step an input to itself."""
        if not given.is_bounded:
            return given
        own = given | self.label("Set apart") >> beam.Map(_same).with_output_types(given.element_type)
        nothing = own | self.label("Drop") >> beam.FlatMap(_nothing).with_output_types(int)
        step = beam.Map(_same, beam.pvalue.AsList(nothing)).with_output_types(given.element_type)
        return own | self.label("Wait") >> step

    def _once(self, key: object, make: Callable[[], beam.PCollection]) -> beam.PCollection:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def _impulse(self) -> beam.PCollection:
        return self.pipeline | self.label("Impulse") >> beam.Impulse()

    def _driving(self, source: Source) -> beam.PCollection:
        if isinstance(source, Piped):
            return self._relocate(source.batches)
        step = beam.ParDo(_steps.ListPieces(source.reader.pieces)).with_output_types(int)
        return self._once(id(source), lambda: self._impulse() | self.label("List pieces") >> step)

    def _stage(
        self, stages: Cut, number: int, outputs: Sequence[beam.PCollection], gate: Gate
    ) -> beam.PCollection:
        plan, is_split, has_labels, gathers_for, ports = stages.stages[number]
        if gathers_for:
            step = _GATHERING_STEPS.get(gathers_for, f"a call along the whole of a column ({gathers_for})")
            warn(f"{step} brings all its rows to one worker")
        shuffled = {stage: outputs[stage] for kind, stage, _ in ports if kind == "shuffled"}
        if not is_split or any(map(is_windowed, shuffled.values())):  # then the others are side inputs
            shuffled = {stage: sent for stage, sent in shuffled.items() if is_windowed(sent)}
        datasets, inputs = [], []
        sides: list[beam.PCollection] = []
        drivers: list[tuple[int | None, beam.PCollection]] = []
        for kind, stage, dataset in ports:
            is_beside = stage >= 0 and not (kind == "shuffled" and stage in shuffled)
            datasets.append(dataset)
            inputs.append(Input(kind, _no_rows(dataset), stage, len(sides) if is_beside else None))
            sides += [outputs[stage]] if is_beside else []
        for dataset, is_scan_split, _ in _native.serialize(plan, ())[1]:
            source = _sources.source_of(dataset)
            if source is None:
                continue
            if is_scan_split:
                drivers.append((len(inputs), self._driving(source)))
            reader = source.reader if isinstance(source, Files) else None
            role: Any = "batches" if reader is None else "pieces" if is_scan_split else "files"
            datasets.append(dataset)
            inputs.append(Input(role, _no_rows(dataset), reader=reader))
        is_seeded = not is_split or any(own.kind == "once" for own in inputs)
        if shuffled or is_seeded:
            drivers.append((None, self.grouped(list(shuffled.values()), is_seeded, stages.has_side_inputs)))

        conditions = [condition for _, condition in gate]
        program = Program(plan, (), datasets)
        whole = _steps.Stage(
            number, program, inputs, is_split, has_labels, stages.parts, conditions, self.hands_on_errors
        )
        sides = [*(answer for answer, _ in gate), *sides]
        runs = [
            self.with_sides(main, "Run stage", _steps.RunStage(whole, place), sides, _steps.MESSAGE_HINT)
            for place, main in drivers
        ]
        return self.flattened(runs, stages.has_side_inputs)

    def with_sides(
        self, main: beam.PCollection, what: str, step: beam.DoFn, sides: Sequence[beam.PCollection], hint: Any
    ) -> beam.PCollection:
        if not is_windowed(main) and any(map(is_windowed, sides)):
            raise ValueError(
                "rows that have no window depend here on some that do; let the windowed frame be the left one"
            )
        transform = beam.ParDo(step, *map(beam.pvalue.AsList, sides)).with_output_types(hint)
        return main | self.label(what) >> transform


def is_windowed(collection: beam.PCollection) -> bool:
    return not isinstance(collection.windowing.windowfn, beam.window.GlobalWindows)


def _no_rows(dataset: Dataset) -> Batch:
    return Batch.empty([held or dtypes.BOOL for _, held, _, _ in dataset.fields()])


def _seed(_: Any) -> Any:
    return _steps.SEED


def _first_part(_: bytes) -> Any:
    return 0, []


def _same(element: Any, _: Any = None) -> Any:
    return element


def _nothing(_: Any) -> Any:
    return ()


def _rows_in(message: Any) -> Any:
    return [message[1][2]] if message[1][2].rows else []


class _Composite(beam.PTransform):
    def __init__(self, build: Callable[[], Any]) -> None:
        super().__init__()
        self._build = build

    def expand(self, inputs: Any) -> Any:
        return self._build()


def unused_label(pipeline: beam.Pipeline, label: str) -> str:
    """It is numbered if the pipeline has had it before."""
    uses = vars(pipeline).setdefault("_nock_labels", {})
    uses[label] = uses.get(label, 0) + 1
    return label if uses[label] == 1 else f"{label} {uses[label]}"


def as_one_transform(sources: Sequence[Source], label: str, build: Callable[[Expansion], Any]) -> Any:
    """What `build` returns. If it raises, the pipeline is left as it was, and can still run."""
    pipeline = _sources.pipeline_of(sources)
    inputs = tuple(source.batches for source in sources if isinstance(source, Piped))
    step = _Composite(lambda: build(Expansion(pipeline)))
    grown = [(own, len(own)) for own in (pipeline.transforms_stack[-1].parts, _rejects.sources(pipeline))]
    try:
        return (inputs or pipeline) | unused_label(pipeline, label) >> step
    except BaseException:
        for own, length in grown:
            del own[length:]
        raise


def batches_of(plan: Plan, label: str) -> beam.PCollection:
    """The plan's rows, in no order."""
    sources = _sources.sources_in(plan)
    if _sources.is_stream(sources):
        return importlib.import_module("nock.beam._streams").expand(plan, sources, label)
    return as_one_transform(
        sources, label, lambda own: own.batches(own.messages([plan], False, own.begin(sources))[0])
    )
