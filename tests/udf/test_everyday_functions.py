"""Functions as notebooks have them. Each gives pandas' very objects, whether or not it compiles."""

import collections
import datetime
import enum
import math
import re
import string

import numpy as np
import pandas as pd
import pytest

import nock
from differential import assert_agrees
from differential.modes import Raised, on_engine, outcome_of
from nock._report import forget_fallbacks

WORDS = [
    "the",
    "good",
    "GREAT",
    "#tag",
    "naïve",
    "ΟΔΟΣ",
    "42",
    "it's,",
    "bad",
    "a-very-long-word-indeed",
    "日本",
]
TABLE = pd.DataFrame(
    {
        "n": [3, 0, 27, 1000, 243],
        "x": [0.5, np.nan, 30.0, -2.25, 8.0],
        "flag": [True, False, True, True, False],
        "city": ["Paris", None, "Köln", "Rome", "Paris"],
        "text": [" ".join(WORDS * 9), "", "good bad", " #a  b2 ", " ".join(WORDS[::-1])],
        "name": ["Ng, Mr. Owen", "Ødegård, Dr. Ån Ån", "Cher", "A b", "x. y"],
        "codes": ["1-2-3", "4-x-5", "7", "0-9", "12-9223372036854775000"],
        "start": pd.to_datetime(["2020-02-29", "2021-01-01", "2019-12-31", "2024-12-30", "2023-06-30"]),
        "end": pd.to_datetime(["2022-03-01 11:30", None, "2019-01-03 00:00", None, "2023-07-01 06:00"]),
    }
)
STOP, SCORES, PARIS = {"the", "a"}, {"good": 1, "bad": -1}, np.str_("Paris")
COUNTS, DEFAULTS = collections.Counter([3, 3, 0]), collections.defaultdict(int, {3: 5})
City = enum.StrEnum("City", ["Rome"])


class Doubler:
    def __call__(self, value):
        return value * 2


def cleaned(text):
    kept = []
    for word in text.lower().split():
        word = word.strip(string.punctuation)
        if word in STOP:
            continue
        if word.isdigit():
            kept.append("NUM")
        else:
            kept.append(word)
    return " ".join(kept)


def scored(text):
    score, letters, marks = 0, 5, ">"
    for word in text.split():
        if word == "good":
            score += 2
        elif word == "bad":
            score -= 1
            marks = marks + word[:1] + "!"
        letters += len(word)
    return f"{score} {letters} {marks}"


def first_tag(text):
    found = "none"
    for word in text.split():
        if word[0] == "#":
            found = word[1:]
            break
    return found


def spelled(city):
    letters = []
    if isinstance(city, str):
        for letter in city:
            letters.append(letter * 2)
    return letters


def total_or_none(codes):
    total = 0
    try:
        for code in codes.split("-"):
            total += int(code)
    except ValueError:
        return None
    return total


def all_or_nothing(codes):
    try:
        return ",".join([str(int(code)) for code in codes.split("-")])
    except ValueError:
        return "bad"


def as_far_as_it_goes(codes):
    kept = []
    try:
        for code in codes.split("-"):
            kept.append(str(int(code)))
    except ValueError:
        pass
    return "+".join(kept)


def without_repeats(name):
    kept = []
    for word in name.split():
        if word not in kept:
            kept.append(word)
    return " ".join(kept)


def last_word(name):
    for word in name.split():
        last = word
    return last


def keys_are_a_view(n):
    table = {"a": 1}
    keys = table.keys()
    table["b"] = 2
    return n + len(keys)


def changes_what_a_generator_reads(n):
    for term in (n * k for k in (1, 2, 3)):
        n += term
    return n


def changes_the_items(n):
    table, total = {"a": n, "b": 1}, 0
    for _, value in table.items():
        table["b"] = 100
        total += value
    return total


def lengthens_the_list(n):
    values, total = [n, 2], 0
    for place, value in enumerate(values):
        if place == 0:
            values.append(7)
        total += value
    return total


def catches_a_type_error(city):
    try:
        return City.Rome in city.lower()
    except (TypeError, AttributeError):
        return False


def check(program):
    """The reasons for its fallbacks."""
    scope = {**globals(), "df": TABLE, "datetime": datetime, "math": math, "re": re}
    expected = outcome_of(lambda: eval(program, scope))
    with on_engine(on_fallback="allow", batch_rows=4):
        forget_fallbacks()
        actual = outcome_of(
            lambda: eval(program, scope), expected.type if isinstance(expected, Raised) else ()
        )
        reasons = [fallback.reason for fallback in nock.fallbacks()]
    if isinstance(expected, Raised):
        assert actual == expected
    else:
        assert_agrees(actual, expected)
        assert repr(actual.values.tolist()) == repr(expected.values.tolist())
    return reasons


@pytest.mark.parametrize(
    "program",
    [
        # Loops over any number of pieces or characters.
        "df.text.apply(lambda s: ' '.join(w for w in s.split() if w not in STOP))",
        "df.text.apply(lambda s: ''.join(filter(str.isalpha, s)) + '|'.join(s.split()[-20:-1][::-1]))",
        "df.text.apply(lambda s: list(map(str.title, reversed(s.split()))))",
        "df.text.apply(lambda s: [re.sub(r'\\W', '', w) for w in s.split()[1:]])",
        "df.text.apply(lambda s: sum(SCORES.get(w, 0) for w in s.split()))",
        "df.text.apply(lambda s: len([c for c in s if ord(c) > 127]))",
        "df.text.apply(lambda s: sum([any(c.isdigit() for c in w) for w in s.split()]))",
        "df.text.apply(lambda s: next((w for w in s.split() if w.isupper()), None))",
        "df.text.apply(lambda s: all(len(w) < 6 for w in s.split()))",
        "df.n.apply(lambda n: sum(map(int, str(n))))",
        "df.text.apply(cleaned)",
        "df.text.apply(scored)",
        "df.text.apply(first_tag)",
        "df.city.apply(spelled)",
        "df.city.apply(lambda s: sum(c > 'a' for c in s))",
        "df.codes.apply(total_or_none)",
        "df.codes.apply(all_or_nothing)",
        "df.codes.apply(lambda s: [str(int(p)) for p in s.split('-')])",
        # Loops that are unrolled.
        "df.codes.apply(as_far_as_it_goes)",
        "df.name.apply(without_repeats)",
        "df.name.apply(last_word)",
        "df.name.apply(lambda s: max(s.split(), key=len))",
        "df.apply(lambda r: any(w in r.text for w in r['name'].split()), axis=1)",
        # Several values.
        "df[['n', 'x']].apply(tuple, axis=1)",
        "df.apply(lambda r: [r.city, r.end, r.flag, (r.start.date(), None)], axis=1)",
        "df.n.apply(lambda n: {'n': n, 'half': divmod(n, 2)})",
        "df.n.apply(lambda n: pd.Series([n, str(n)], index=['number', 'text']))",
        "df.apply(lambda r: (r.n, r.x), axis=1, result_type='expand')",
        "df.apply(lambda r: {'b': r.n, 'a': r.city}, axis=1, result_type='expand')",
        "df.apply(lambda r: r.n * 2, axis=1, result_type='expand')",
        "df.apply(lambda r: pd.Series([1, 2] if r.flag else [0.5, None]), axis=1)",
        # Loops over a row.
        "df[['n', 'x']].apply(lambda r: str(max(r)), axis=1)",
        "df[['name', 'n']].apply(lambda r: '_'.join(map(str, r)), axis=1)",
        # The last bit of a logarithm.
        "pd.Series(range(1, 300)).apply(lambda n: f'{math.log(n)} {math.sin(n)} {math.exp(n / 7)}')",
        "df.n.apply(lambda n: int(math.log(n or 1, 3)) + int(math.log(n or 1, 10)))",
        # NumPy's strings.
        "df.city.apply(lambda s: s == PARIS)",
        "df.city.apply(lambda s: (s in [PARIS]) + {PARIS: 2}.get(s, 0))",
        "df.city.dropna().apply(lambda s: PARIS + s if PARIS in s else s.lstrip(PARIS))",
        # Times.
        "df.start.apply(lambda t: f'{t.isocalendar().year} {t.week} {t.isocalendar()[2]}')",
        "df.start.apply(lambda t: (t.is_quarter_start, t.is_quarter_end, t.is_year_start, t.is_year_end))",
        "df.apply(lambda r: (r.end - r.start) / pd.Timedelta(hours=1), axis=1)",
        "df.dropna().apply(lambda r: (r.end - r.start) // datetime.timedelta(days=7), axis=1)",
        # Objects.
        "df.n.apply(lambda n: COUNTS[n] + (DEFAULTS[n] if n in DEFAULTS else 0))",
        "df.n.apply(Doubler())",
        "df.n.apply(keys_are_a_view)",
    ],
)
def test_it_compiles(program):
    assert check(program) == []


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ("df.n.apply(changes_what_a_generator_reads)", "a change to what a loop runs over"),
        ("df.n.apply(changes_the_items)", "a change to what a loop runs over"),
        ("df.n.apply(lengthens_the_list)", "a change to what a loop runs over"),
        ("df.city.apply(catches_a_type_error)", "a City"),
        ("df.x.apply(lambda x: x < 10**400)", "too large"),
        ("df.text.apply(without_repeats)", "more than 16 pieces"),
        ("df.text.apply(lambda s: max(s, default=''))", "such a loop over the characters"),
        ("(df.codes + '-999').tail(1).apply(total_or_none)", "beyond 64 bits"),
        ("df.n.apply(lambda n: (n, 1) if n < 0 else None)", "no row's result is a collection"),
        ("df.n.apply(lambda n: 'a b'.split())", "a result that is a list"),
        ("df.apply(lambda r: pd.Series([1, 2] if r.flag else [1]), axis=1)", "differ in shape"),
    ],
)
def test_it_is_left_to_pandas(program, reason):
    assert reason in check(program)[0]
