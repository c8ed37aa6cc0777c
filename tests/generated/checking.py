"""Runs generated programs under nock, each in one mode, and tallies what was drawn and what went wrong."""

import collections
import functools
import re
import traceback
import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

import nock
from differential.compare import assert_agrees
from differential.modes import Raised, bytes_held, frames_in, in_every_mode, modes, on_engine, settings
from differential.reference import reference_pandas
from generated.programs import GLOBALS, SHARING, random_program
from nock._model import dtypes
from nock._report import forget_fallbacks

_SHORT_OF_MEMORY = "short of memory"
_MODES = ("default", *modes(0), *modes(0), _SHORT_OF_MEMORY)
_CALL = re.compile(r"(?:\b(?:pd|np)|\.(?:str|dt|cat)|)\.(?:\w+(?=\()|i?loc(?=\[))|\.(?:dt|cat)\.\w+")
_FUNCTION = re.compile(r"'(sum|mean|median|std|var|min|max|first|last|count|nunique|size)'")


class Finding(NamedTuple):
    seed: int
    summary: str
    detail: str
    script: str


@dataclass
class Tally:
    programs: int = 0
    errors: int = 0  # programs whose last statement pandas refuses
    errors_by_pandas: int = 0  # those of them where nock left the statement to pandas, to raise
    drawn: collections.Counter = field(default_factory=collections.Counter)  # by heading and name
    disagreements: list[Finding] = field(default_factory=list)
    fallbacks: list[Finding] = field(default_factory=list)

    def add(self, other):
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


def check_seeds(seeds, is_long=False, announce=lambda seed, program: None):
    """`announce` is told of each seed before its program is built, with None, and again before it is run.

    All are built first, since patching pandas empties the caches that Python keeps of its classes.
    """
    tally, programs = Tally(), {}
    with reference_pandas():
        for seed in seeds:
            announce(seed, None)
            programs[seed] = random_program(seed, is_long)
    held = bytes_held()
    with on_engine(on_fallback="allow"), warnings.catch_warnings(action="ignore"):
        for seed in sorted(seeds, key=_mode_of):
            announce(seed, programs[seed])
            _check(seed, programs[seed], tally)
    if (leaked := bytes_held() - held) > 0:
        tally.disagreements.append(Finding(seeds[0], "memory leaks", f"{leaked} bytes, in seeds {seeds}", ""))
    return tally


def _mode_of(seed):
    return _MODES[(seed + seed // SHARING) % len(_MODES)]


def _check(seed, program, tally):
    mode, fell = _mode_of(seed), {}
    tally.programs += 1
    tally.drawn.update(_drawn(program))
    tally.drawn["mode", mode] += 1
    if _failure(program, mode, fell) is not None:
        attempts = ((one, _failure(one, mode, {})) for one in (*program.beginnings(), program))
        shortest, failure = next((pair for pair in attempts if pair[1]), (program, "It failed only once."))
        detail = f"{_described(shortest.statements[-1])}\nmode: {mode}\n{failure}"
        tally.disagreements.append(Finding(seed, detail.partition("\n")[0], detail, shortest.script()))
    if program.error:
        tally.errors += 1
        tally.errors_by_pandas += fell.pop(len(program.statements) - 1, None) is not None
    if fell:
        place, fallback = min(fell.items())
        shortest = list(program.beginnings())[place]
        detail = f"{fallback.call} in {_described(shortest.statements[-1])}"
        tally.fallbacks.append(Finding(seed, fallback.reason, detail, shortest.script()))


def _described(statement):
    frame = statement.operand
    columns = ", ".join(f"{label}: {dtype}" for label, dtype in frame.dtypes.items())
    line = statement.text.splitlines()[0]
    return f"{line}\non {len(frame)} rows of {columns}, under a {type(frame.index).__name__}"


def _failure(program, mode, fell):
    """The traceback of a disagreement, or None. `fell` gets each statement's first fallback, by its place."""
    run, batch_rows = functools.partial(_run, program, fell), program.tables.fields["batch_rows"]
    try:
        if mode == _SHORT_OF_MEMORY:
            others = len(modes(batch_rows)) - 1
            in_every_mode(run, program.script(), batch_rows, (others, others + 1))
        else:
            run(**modes(batch_rows)[mode])
    except Exception:
        return traceback.format_exc(-4)
    return None


def _run(program, fell, **mode):
    expected = program.error
    caught = expected.type if expected else ()
    with settings(**mode):
        try:
            answers = _answers(program, fell)
        except caught as error:
            if type(error) is not expected.type:
                raise
            return
    assert expected is None, f"nothing is raised where pandas gives {expected}"
    with settings(min_rows=2**62):  # which leaves the comparison to pandas
        assert_agrees(answers, list(program.answers.values()), **program.leeway)


def _answers(program, fell):
    used = " ".join([*(statement.text for statement in program.statements), *program.answers])
    scope = dict(GLOBALS)
    for name, table in program.tables.inputs.items():
        if name in used:
            scope[name] = table.read() if table.path else program.tables.frames[name].copy()
    for place, statement in enumerate(program.statements):
        forget_fallbacks()
        try:
            exec(statement.code, scope)
        finally:
            for fallback in nock.fallbacks()[:1]:
                fell.setdefault(place, fallback)
    answers = [scope[name] for name in program.answers]
    scope.clear()
    nock.collect(*frames_in(answers))
    return answers


def _drawn(program):
    yield "source", program.tables.fields["sources"][0]
    for statement in program.statements:
        if isinstance(statement.value, Raised):
            continue
        text, frame = statement.text, statement.operand
        yield "family", statement.family
        yield from (
            ("call", name.removeprefix(".")) for name in {*_CALL.findall(text), *_FUNCTION.findall(text)}
        )
        yield "index", type(frame.index).__name__
        yield from {("dtype", _family(values.dtype)) for values in frame._iter_column_arrays()}


def _family(dtype):
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "zoned"
    family = dtypes.family(dtype).name.lower()
    return f"{family} {dtype.kind}" if family in ("numpy", "masked", "arrow") else family
