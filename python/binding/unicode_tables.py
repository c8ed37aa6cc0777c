"""Writes what this Python's `str` and `re` make of each character as a C file: `unicode_tables.py OUTPUT`.

Asking them takes too long for a program's first call. An extension serves one minor version of Python, which
has one version of Unicode. `src/expr/functions/characters.c` has the layouts of sets and mappings.
"""

import itertools
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

# The others are unassigned or private, and belong to no class.
CHARACTERS = [
    one
    for one in map(chr, itertools.chain(range(0x40000), range(0xE0000, 0xE1000)))
    if unicodedata.category(one) not in ("Cn", "Co", "Cs")
]
CASED = [one for one in CHARACTERS if one.islower() or one.istitle()]
TESTS = ("alnum", "alpha", "decimal", "digit", "lower", "numeric", "space", "title", "upper")
CASES = ("lower", "upper", "title", "capitalize", "swapcase", "casefold")


def as_set(characters: Iterable[str]) -> str:
    runs = (list(run) for _, run in itertools.groupby(enumerate(characters), lambda at: ord(at[1]) - at[0]))
    return "".join(run[0][1] + run[-1][1] for run in runs)


def as_mapping(change: Callable[[str], str], characters: Iterable[str]) -> str:
    changes = ((old, change(old)) for old in characters)
    return "".join(f"{old}{chr(ord('0') + len(new.encode()))}{new}" for old, new in changes if old != new)


def tables() -> dict[str, str]:
    changing = [one for one in CHARACTERS if one.lower() != one or one.upper() != one]
    ends_word = {one for one in CHARACTERS if f"{one}Σ".lower()[-1] == "ς"}
    numerals = (one for one in CHARACTERS if not one.isascii() and (one.isdecimal() or one.isspace()))
    return {
        **{f"is{test}": as_set(filter(getattr(str, f"is{test}"), CHARACTERS)) for test in TESTS},
        **{case: as_mapping(getattr(str, case), changing) for case in CASES},
        **{f"\\{name}": as_set(re.findall(f"\\{name}", "".join(CHARACTERS))) for name in "dsw"},
        "cased": as_set(CASED),
        "cased characters": "".join(sorted({*CASED, *changing})),
        "not beside lower": as_set(one for one in CASED if not f"a{one}".islower()),
        "not beside upper": as_set(one for one in CASED if not f"A{one}".isupper()),
        "before final sigma": as_set(sorted(ends_word)),
        "ignored before sigma": as_set(
            one for one in CHARACTERS if one not in ends_word and f"A{one}Σ".lower()[-1] == "ς"
        ),
        # Before it reads a number, Python makes ASCII of the other scripts' digits and spaces.
        "numerals": as_mapping(lambda one: str(unicodedata.decimal(one, " ")), numerals),
    }


def as_c(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


if __name__ == "__main__":
    entries = (
        f"    {{{as_c(name)}, {as_c(text)}, {len(text.encode())}}},\n" for name, text in tables().items()
    )
    head = '#include "unicode_tables.h"\n\nconst nk_py_unicode_table nk_py_unicode_tables[] = {\n'
    Path(sys.argv[1]).write_text(head + "".join(entries) + "    {0},\n};\n")
