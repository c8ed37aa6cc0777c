"""Builds a random program, running each statement under pandas to learn what the next may use.

What pandas gives then is also the answer that nock must match. A program prints as a script that calls the
differential harness.
"""

import functools
import random
import warnings
from dataclasses import dataclass, field, replace
from types import CodeType
from typing import NamedTuple

import numpy as np
import pandas as pd

from differential.harness import NAMES, Input
from differential.modes import Raised
from generated import steps
from generated.choices import Choices, InPlace, NoCandidate
from generated.expressions import Expressions, floats_of, has_negative_zero, kinds_of
from generated.tables import column, long_column, table_sources

SHARING = 10  # so many consecutive seeds have the same tables, which cost more to make than a program
GLOBALS = NAMES | {"inf": np.inf}
_SCRIPT = """\
# Run with PYTHONPATH=python:tests
import pandas as pd
from numpy import inf
from differential import check
from generated.tables import column, long_column

{tables}
program = r'''
from numpy import inf
{statements}
{answer}
'''
check(program, tables={{{names}}}, native=False, {fields})
"""


class Tables:
    """Some inputs: their `texts`, where nock finds them, and the `frames` that pandas works on."""

    def __init__(self, choose, is_long):
        self.backend = choose.pick("numpy", "arrow", "numpy", "masked", "numpy", "arrow", "mixed")
        self.nullable = (
            self.backend if self.backend in ("masked", "arrow") else choose.pick("masked", "arrow")
        )
        source = choose.pick("memory", "parquet")
        row_group_size = choose.pick(100_000, 3000, 25_000) if is_long else choose.pick(100, 100, 2, 5)
        reader = "arrow" if self.backend == "arrow" else "numpy"
        self.fields = {"sources": (source,), "backends": (reader,), "row_group_size": row_group_size}
        self.fields["batch_rows"] = 257 if is_long else 3
        self.max_rows = 300_000 if is_long else 400
        self.texts = table_sources(choose, self.backend, self.nullable, is_long)
        names = {"column": column, "long_column": long_column, **GLOBALS}
        self.inputs = {
            name: Input(eval(text, names), source, reader, row_group_size)
            for name, text in self.texts.items()
        }
        self.frames = {name: table.for_pandas() for name, table in self.inputs.items()}
        self.kinds = {name: kinds_of(frame) for name, frame in self.frames.items()}


class Statement(NamedTuple):
    family: str
    text: str
    code: CodeType
    operand: pd.DataFrame
    target: str  # the name that it sets or changes
    value: object  # what pandas makes of it, or Raised


@dataclass
class Program:
    tables: Tables
    statements: list[Statement] = field(default_factory=list)
    answers: dict[str, object] = field(default_factory=dict)  # pandas' final values, by name
    leeway: dict[str, object] = field(default_factory=dict)  # see assert_agrees

    @property
    def error(self):
        """What pandas raises in the last statement, if anything."""
        value = self.statements[-1].value if self.statements else None
        return value if isinstance(value, Raised) else None

    def beginnings(self):
        """The shorter programs that each end with one of the statements, and ask for its value."""
        for count, last in enumerate(self.statements, 1):
            yield replace(self, statements=self.statements[:count], answers={last.target: last.value})

    def script(self):
        fields = self.tables.fields | self.leeway
        if self.error:
            fields |= {"raises": True, "falls_back": None}
        return _SCRIPT.format(
            tables="\n".join(f"{name} = {text}" for name, text in self.tables.texts.items()),
            statements="\n".join(statement.text for statement in self.statements),
            answer=f"[{', '.join(self.answers)}]",
            names=", ".join(f"{name!r}: {name}" for name in self.tables.texts),
            fields=", ".join(f"{name}={value!r}" for name, value in fields.items()),
        )


@functools.lru_cache(maxsize=1)
def _tables(number, is_long):
    return Tables(Choices(random.Random(f"tables {number}")), is_long)


def random_program(seed, is_long=False):
    """Call it under `reference_pandas`."""
    with warnings.catch_warnings(action="ignore"):
        return _Builder(Choices(random.Random(seed)), _tables(seed // SHARING, is_long)).build()


class _Builder:
    def __init__(self, choose, tables):
        self.choose = choose
        self.max_rows = tables.max_rows
        self.nullable = tables.nullable
        self.program = Program(tables)
        self.scope = GLOBALS | tables.frames
        self.kinds = dict(tables.kinds)
        self.frames = list(tables.frames)
        self.scalars = []
        self.has_mixed = False
        self.answers = []
        self.leeway = {}  # how the answer of the statement being built may differ from pandas'

    def some_frame(self):
        return Expressions(self, self.choose.among(self.frames))

    def note_inexact(self, magnitude):
        self.leeway["magnitude"] = max(magnitude, self.leeway.get("magnitude", 0))
        self.leeway["zero_signs"] = False

    def note_reduction(self, series, function):
        """Sums of small multiples of a power of two are exact in any order; other reductions may differ."""
        if function in ("count", "size", "nunique", "first", "last") or series.dtype.kind not in "iuf":
            return
        if series.dtype.kind != "f" and function in ("sum", "min", "max"):
            return
        values = floats_of(series)
        size = float(np.abs(values[np.isfinite(values)]).max(initial=1))
        if size > 1e15 and (function in ("std", "var") or size > 1e35):
            raise NoCandidate  # whether it overflows depends on the order of the additions
        room = 2**19 if series.dtype.itemsize == 4 and series.dtype.kind == "f" else 2**48
        is_exact = function in ("min", "max") or (size * len(values) < room and (values * 16 % 1 == 0).all())
        if function in ("std", "var") or not is_exact or has_negative_zero(series):
            self.note_inexact(size**2 if function == "var" else size)

    def build(self):
        choose, program = self.choose, self.program
        wanted = choose.number(1, 7)
        while len(program.statements) < wanted and not program.error:
            self.leeway = {}
            family, step = choose.among(steps.STEPS)
            frame = self.some_frame() if choose.one_in(4) else Expressions(self, self.frames[-1])
            try:
                self._add(family, step(self, frame), frame)
            except NoCandidate:
                continue
        names = self.answers + [self.frames[-1], choose.among(self.frames)][: 1 + choose.one_in(3)]
        program.answers = {name: self.scope[name] for name in names}
        return program

    def _add(self, family, text, frame):
        is_value = type(text) is not InPlace
        name = f"v{len(self.program.statements)}" if is_value else frame.name
        statement = f"{name} = {text}" if is_value else text
        trial = self.scope | ({} if is_value else {name: frame.frame.copy(deep=False)})
        code = compile(statement, "<program>", "exec")
        try:
            exec(code, trial)
        except Exception as error:
            if not is_value or not self.choose.one_in(4) or _is_accident(text, error):
                return
            trial[name] = Raised(type(error), str(error))
            statement = f"try: {statement}\nfinally: pass"  # where nock raises at once, needed or not
            code = compile(statement, "<program>", "exec")
        value = trial[name]
        if isinstance(value, pd.Series) and not self.leeway and not self.choose.one_in(3):
            statement = f"{name} = ({text}).to_frame('x')"
            code, value = compile(statement, "<program>", "exec"), value.to_frame("x")
        if isinstance(value, pd.DataFrame) and not (
            len(value) <= self.max_rows and 0 < value.shape[1] <= 200 and value.columns.is_unique
        ):
            return
        self.scope = trial | {name: value}
        self.program.statements.append(Statement(family, statement, code, frame.frame, name, value))
        if is_value:
            self._offer(name, value)
        else:
            self._note_kinds(name, value)

    def dtype_of(self, text):
        try:
            return eval(text, dict(self.scope)).dtype
        except Exception:
            raise NoCandidate from None

    def _note_kinds(self, name, frame):
        """Once objects have mixed None and NaN, or held NaT, any later ones may be a part of those."""
        kinds = self.kinds[name] = kinds_of(frame)
        self.has_mixed |= "mixed" in kinds.values()
        if self.has_mixed:
            kinds |= {label: "mixed" for label, dtype in frame.dtypes.items() if dtype == "object"}

    def _offer(self, name, value):
        """Lets later statements use the value, unless it is inexact: a comparison would magnify the error."""
        leeway = self.program.leeway
        if self.leeway:
            leeway |= self.leeway | {
                "magnitude": max(self.leeway["magnitude"], leeway.get("magnitude", 1e-3))
            }
        elif _is_workable(value) and (len(value) or self.choose.one_in(3)):
            self.frames.append(name)
            self._note_kinds(name, value)
            return
        elif (
            isinstance(value, int | float | np.integer | np.floating)
            and type(value) is not bool
            and -1e6 < value < 1e6
        ):
            self.scalars.append(name)
        self.answers.append(name)


def _is_accident(text, error):
    """pandas stacks nullable integers by way of floats if some are missing, and the greatest overflow."""
    return text.endswith(".stack()") and str(error).startswith(("Float value", "cannot safely cast"))


def _is_workable(value):
    if not isinstance(value, pd.DataFrame):
        return False
    labels = value.columns
    is_plain = labels.dtype == "str" and labels.name is None and all(map(str.isidentifier, labels.tolist()))
    return is_plain and 0 < len(labels) <= 16
