"""Runs the differential cases on Beam's direct runner, many to a pipeline, and says how each fared.

Each table is a Parquet file that is read in pieces of five rows. A case is one DataframeTransform, whose
results are collected.
"""

import argparse
import collections
import functools
import importlib
import pkgutil
import sys
import time
import warnings
import zlib
from typing import NamedTuple

import pandas as pd
from pipelines import pipeline

import differential
import nock.beam
from differential import compare, harness, samples
from differential.modes import Raised, on_engine, outcome_of
from differential.reference import reference_pandas
from nock._elsewhere import NeedsRows
from nock.beam import _collect, _job
from nock.beam._job import Job
from nock.beam._variants import Planned, Structure, output_of

IN_STAGES = "passed in stages"
ON_ONE_WORKER = "passed on one worker"
WHEN_BUILT = "answered when the pipeline was built"
NO_INPUT = "has no input that Beam can read"
REFUSED = "refused, as it needs the rows"
FAILED = "failed"
_BRANCHES = 30  # in one pipeline; the runner's time grows with their square


class Verdict(NamedTuple):
    name: str
    kind: str
    detail: str = ""


def all_cases():
    for module in pkgutil.iter_modules(differential.__path__):
        if not module.name.startswith("test_") or module.name == "test_harness":
            continue
        for name, test in vars(importlib.import_module(f"differential.{module.name}")).items():
            for mark in getattr(test, "pytestmark", ()) if name.startswith("test_") else ():
                for parameter in mark.args[1] if mark.name == "parametrize" and mark.args[0] == "one" else ():
                    yield f"{module.name}.{name}[{parameter.id}]", parameter.values[0]


def chosen(every, pattern="", turn=0):
    return [one for one in all_cases() if zlib.crc32(one[0].encode()) % every == turn and pattern in one[0]]


class _Comparison(compare._Comparison):
    """Workers do not track whether labels stayed a range, or which unused values a MultiIndex lists."""

    def index(self, actual, expected, where):
        if isinstance(expected, pd.MultiIndex) and isinstance(actual, pd.MultiIndex):
            assert actual.nlevels == expected.nlevels, f"the number of levels of {where}"
            for level in range(expected.nlevels):
                super().index(*(_plain(one.get_level_values(level)) for one in (actual, expected)), where)
        else:
            super().index(_plain(actual), _plain(expected), where)


def _plain(index):
    return pd.Index(index.to_numpy(), name=index.name) if isinstance(index, pd.RangeIndex) else index


def _lost(table, given):
    read = given.for_pandas()
    return {key: own for key, own in table.dtypes.items() if own != read[key].dtype}


def _inputs(case, names):
    """For each table its file, and the dtypes that the trip through that has changed. None unless the case is
    meant for files, or putting those back gives the same tables."""
    (backend,) = case.backends
    known = {**samples.tables(backend), **case.tables}
    inputs, lost = {}, {}
    for name, table in ((name, known[name]) for name in names if name in known):
        try:
            inputs[name] = harness.Input(table, "parquet", backend, case.row_group_size)
            if "parquet" not in case.sources:
                ways = inputs[name], harness.Input(table, "parquet", "arrow", case.row_group_size)
                inputs[name] = min(ways, key=lambda way: len(_lost(table, way)))
                lost[name] = _lost(table, inputs[name])
                compare.assert_agrees(inputs[name].for_pandas().astype(lost[name]), table)
        except Exception:
            return None, {}
    return inputs, {name: dtypes for name, dtypes in lost.items() if dtypes}


def _with_dtypes(function, lost, /, **tables):
    return function(**tables | {name: tables[name].astype(dtypes) for name, dtypes in lost.items()})


class _Started(NamedTuple):
    name: str
    case: harness.Case
    expected: object
    gives: Structure
    job: Job


def _outside(function, frames):
    """What the function gives on the frames themselves, as after `to_dataframe`."""
    result = function(**frames)
    gives = Structure.of_result(result)
    items = gives.items(result)
    objects = list(frames.values())[:1] * len(items)
    job = _job.job_making(lambda: [output_of(item, False, True) for item in items], objects)
    return job, gives


def _start(into, name, case, is_outside):
    function, names = harness._compile(case.program)
    with reference_pandas(), warnings.catch_warnings(action="ignore"):
        inputs, lost = _inputs(case, names)
        function = functools.partial(_with_dtypes, function, lost) if lost else function
        if not inputs:
            return Verdict(
                name, NO_INPUT, "it makes its own data" if inputs == {} else "Parquet cannot hold it"
            )
        expected = outcome_of(
            functools.partial(function, **{key: one.for_pandas() for key, one in inputs.items()})
        )
    with on_engine(on_fallback="allow"), warnings.catch_warnings(action="ignore"):
        try:
            frames = {
                key: into | nock.beam.read_parquet(one.path, **one.keywords) for key, one in inputs.items()
            }
        except ValueError as error:
            return Verdict(name, FAILED, str(error))
        try:
            transform = nock.beam.DataframeTransform(function, yield_elements="pandas")
            job, gives = _outside(function, frames) if is_outside else transform._planned(frames)
        except NeedsRows as error:
            return Verdict(name, REFUSED, str(error))
        except Exception as error:
            return _judged(name, case, expected, Raised(type(error), str(error)), WHEN_BUILT)
    return _Started(name, case, expected, gives, job)


def _judged(name, case, expected, actual, kind, detail=""):
    try:
        if isinstance(expected, Raised) or isinstance(actual, Raised):
            is_same = type(actual) is type(expected) and actual.type is expected.type
            assert is_same, f"got {actual} where pandas gives {expected}"
        else:
            with reference_pandas(), warnings.catch_warnings(action="ignore"):
                _Comparison(case.magnitude, case.zero_signs, case.float_width).anything(
                    actual, expected, "the result"
                )
    except AssertionError as error:
        return Verdict(name, FAILED, f"{kind.removeprefix('passed ')}: {error}")
    return Verdict(name, kind, detail)


def _finish(started, outcomes):
    error = next((one.error for one in outcomes if one.error is not None), None)
    if isinstance(error, NeedsRows):
        return Verdict(started.name, REFUSED, str(error))
    actual = (
        Raised(type(error), str(error)) if error else started.gives.build([one.value for one in outcomes])
    )
    variant = started.job.working[outcomes[0].variant]
    if variant.outputs is None:
        kind = ON_ONE_WORKER
    else:
        kind = IN_STAGES if any(isinstance(output, Planned) for output in variant.outputs) else WHEN_BUILT
    return _judged(started.name, started.case, started.expected, actual, kind, variant.reason)


def run(cases, workers, is_outside=False):
    """A verdict for each."""
    cases = iter(cases)
    while True:
        into, found = pipeline(workers), []
        for name, case in cases:
            found.append(_start(into, name, case, is_outside))
            if sum(len(one.job.working) for one in found if isinstance(one, _Started)) >= _BRANCHES:
                break
        if not found:
            return
        yield from _verdicts(found)


def _verdicts(found):
    outputs = [(one.job, at) for one in found if isinstance(one, _Started) for at in range(one.job.width)]
    with on_engine(on_fallback="allow"), warnings.catch_warnings(action="ignore"):
        outcomes = iter(_collect.outcomes(outputs) if outputs else ())
    return [
        _finish(one, [next(outcomes) for _ in range(one.job.width)]) if isinstance(one, _Started) else one
        for one in found
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="run a fixed one in so many cases")
    parser.add_argument("--turn", type=int, default=0, help="which one")
    parser.add_argument("-k", default="", help="only the cases with this in their names")
    parser.add_argument("--workers", type=int, default=2, help="processes; 0 runs all in this one")
    parser.add_argument(
        "--outside", action="store_true", help="without a DataframeTransform to gather the rows"
    )
    parser.add_argument("--list", action="store_true", help="show the cases that pass too")
    given = parser.parse_args()
    cases, counts, start = chosen(given.every, given.k, given.turn), collections.Counter(), time.monotonic()
    for verdict in run(cases, given.workers, given.outside):
        counts[verdict.kind] += 1
        if given.list or verdict.kind not in (IN_STAGES, ON_ONE_WORKER):
            print(f"{verdict.kind}\t{verdict.name!r}\t{verdict.detail[:300]!r}", flush=True)
    for kind in (IN_STAGES, ON_ONE_WORKER, WHEN_BUILT, NO_INPUT, REFUSED, FAILED):
        print(f"{counts[kind]:6} {counts[kind] / max(len(cases), 1):6.1%} {kind}")
    print(f"{len(cases):6} cases in {time.monotonic() - start:.0f} s")
    sys.exit(
        counts[FAILED] > 0 if given.outside else counts[IN_STAGES] + counts[ON_ONE_WORKER] < 0.9 * len(cases)
    )


if __name__ == "__main__":
    main()
