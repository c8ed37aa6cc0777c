"""What is known in advance, so that a first function compiles quickly, is what asking would give."""

import contextlib
import itertools
import re
import sys

import numpy as np
import pytest

from nock._compute import characters
from nock._model import dtypes
from nock._translate.functions import arguments, inference, usual
from nock._translate.functions.inference import Call, Sort
from nock._translate.trials import Kind
from nock._udf.values import NUMBERS

DTYPES = [*map(np.dtype, ("?", "i4", "i8", "f8")), dtypes.STR]
KINDS = [Kind(dtype, dtypes.required_type(dtype)) for dtype in DTYPES]
DETAILS = {float: ("nan", "whole", ""), int: ("huge", ""), bool: ("",)}
SORTS = [
    Sort(str, dtypes.STRING),
    *(
        Sort(cls, NUMBERS[cls], one)
        for own in DETAILS
        for cls in (own, np.dtype(own).type)
        for one in DETAILS[own]
    ),
]


def known_and_asked(monkeypatch, cached, questions, shown):
    known = {}
    with monkeypatch.context() as patch:
        for module in (arguments, inference):
            patch.setattr(module, "trial", lambda _: 1 / 0)
        for question in questions:
            with contextlib.suppress(ZeroDivisionError):
                known[question] = shown(cached.__wrapped__(*question))
    assert len(known) > len(questions) / 3
    for name in ("row_dtype", "passed", "inferred_dtype"):
        monkeypatch.setattr(usual, name, lambda *_: None)
    return known, {question: shown(cached.__wrapped__(*question)) for question in known}


def classes_of(passed):
    return [(type(value), value != value, value is np.nan) for value in passed]


ROWS = [row for size in (1, 2) for row in itertools.combinations([*KINDS, arguments._OBJECTS], size)]
MIXES = [frozenset(mix) for size in (1, 2) for mix in itertools.combinations(SORTS, size)]
CALLS = [Call(None), *(Call(kind, method) for kind in KINDS for method in ("map", "apply", "DataFrame.map"))]


@pytest.mark.parametrize(
    ("cached", "questions", "shown"),
    [
        (arguments._passed_alone, [(kind,) for kind in KINDS], classes_of),
        (arguments._row_dtype, [(row,) for row in ROWS], repr),
        (arguments._passed_in_row, [(kind, row) for row in ROWS for kind in row], classes_of),
        (
            inference.inferred,
            [(how, mix) for at, mix in enumerate(MIXES) for how in CALLS[at % 7 :: 7]],
            repr,
        ),
    ],
    ids=["values", "rows", "values in rows", "results"],
)
def test_the_usual_dtypes(monkeypatch, cached, questions, shown):
    known, asked = known_and_asked(monkeypatch, cached, questions, shown)
    assert known == asked


def test_the_tables_of_unicode_leave_out_no_character():
    codes = np.r_[:0xD800, 0xE000 : sys.maxunicode + 1]
    text = codes.astype("<u4").tobytes().decode("utf-32-le")
    found = tuple((ord(run[0][0]), ord(run[0][-1])) for run in re.finditer(r"\w+", text))
    assert characters.python_ranges(r"\w") == found
    others = re.sub(f"[{characters.cased_characters(False)}]", "", text[:0x20000]) + text[0x20000:]
    assert others == others.lower() == others.upper()
