"""What the user says about a text file, and what nock found out for itself."""

from __future__ import annotations

import codecs
import dataclasses
import logging
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from nock import _errors

FORMATS = ("csv", "json", "parquet", "ipc")
_MOST_REPORTED = 20
_EXAMPLE = re.compile(r"(?:like|the date|the number) '[^']*'")
_log = logging.getLogger("nock.open")


@dataclass(frozen=True, slots=True)
class Choices:
    """None leaves a matter to be detected. `dtype` holds the names of the columns that stay text."""

    format: str | None = None
    sep: str | None = None
    encoding: str | None = None
    skiprows: int | None = None
    header: bool | None = None
    skipfooter: int | None = None
    decimal: str | None = None
    thousands: str | None = None
    dayfirst: bool | None = None
    yearfirst: bool | None = None
    parse_dates: bool = True
    na_values: tuple[str, ...] = ()
    keep_default_na: bool = True
    dtype: tuple[str, ...] = ()

    @staticmethod
    def checked(call: str, arguments: Mapping[str, Any]) -> Choices:
        for name in arguments.keys() - {field.name for field in dataclasses.fields(Choices)}:
            raise TypeError(f"{call} got an unexpected keyword argument {name!r}")
        given = {name: value for name, value in arguments.items() if value is not None}
        for name, value in given.items():
            wanted = _wanted(name, value)
            if wanted:
                raise ValueError(f"{call}: {name} must be {wanted}, not {value!r}")
        if "decimal" in given and given["decimal"] == given.get("thousands"):
            raise ValueError(f"{call}: decimal and thousands must differ")
        for name in given.keys() & {"na_values", "dtype"}:
            given[name] = tuple(sorted([given[name]] if isinstance(given[name], str) else given[name]))
        return Choices(**given)

    def settings(self) -> tuple[tuple[str, str], ...]:
        """For the engine, as `src/open/open.h` lists them."""
        given = dataclasses.asdict(self) | {"encoding": self.encoding and codecs.lookup(self.encoding).name}
        return tuple(
            (name, str(item))
            for name, value in given.items()
            for item in (value if isinstance(value, tuple) else [value])
            if item is not None
        )


def _wanted(name: str, value: Any) -> str | None:
    """What the argument should be, if it is not."""
    match name:
        case "format":
            fits, wanted = value in FORMATS, "one of " + ", ".join(map(repr, FORMATS))
        case "sep":
            is_one = isinstance(value, str) and len(value) == 1 and value.isascii() and value not in '"\r\n\0'
            fits, wanted = is_one or value == r"\s+", r"one ASCII character, or '\s+'"
        case "encoding":
            fits, wanted = _is_encoding(value), "the name of a text encoding"
        case "skiprows" | "skipfooter":
            fits, wanted = type(value) is int and value >= 0, "a number of lines"
        case "decimal":
            fits, wanted = value in (".", ","), "'.' or ','"
        case "thousands":
            fits, wanted = value in (".", ",", " ", "'", ""), "'.', ',', ' ', \"'\" or ''"
        case "na_values":
            fits = isinstance(value, str | list | tuple | set) and all(type(item) is str for item in value)
            wanted = "a list of strings"
        case "dtype":
            fits = isinstance(value, dict) and all(
                type(label) is str and dtype in (str, "str") for label, dtype in value.items()
            )
            wanted = "a dict such as {'zip': str} of the columns that stay text (use astype for the rest)"
        case _:
            fits, wanted = type(value) is bool, "True or False"
    return None if fits else wanted


def _is_encoding(name: Any) -> bool:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, TypeError, ValueError):
        return False
    return True


class Finding(NamedTuple):
    """Its kind is "plain" for what any reader would assume, and "guess" for one of two possible readings."""

    kind: Literal["plain", "unusual", "guess"]
    text: str


def report(findings: Sequence[tuple[str, Sequence[Finding]]]) -> None:
    """Given each file's findings, logs a line for all the files that share them, and warns of guesses."""
    alike: dict[tuple[Finding, ...], list[str]] = {}
    firsts: dict[tuple[str, ...], tuple[Finding, ...]] = {}
    for path, found in findings:
        gist = tuple(_EXAMPLE.sub("", finding.text) for finding in found)
        alike.setdefault(firsts.setdefault(gist, tuple(found)), []).append(path)
    alike.pop((), None)
    by_weight = sorted(alike, key=lambda found: min(finding.kind != "guess" for finding in found))
    for place, found in enumerate(by_weight):
        path, *others = alike[found]
        subject = f"{path!r} and {len(others)} more" if others else repr(path)
        is_loud = place < _MOST_REPORTED and any(finding.kind == "unusual" for finding in found)
        texts = "; ".join(finding.text for finding in found if finding.kind != "guess")
        _log.log(logging.WARNING if is_loud else logging.INFO, "nock found in %s: %s", subject, texts)
        for finding in found if place < _MOST_REPORTED else ():
            if finding.kind == "guess":
                warnings.warn(f"in {subject}, {finding.text}", stacklevel=_errors.user_stack_level())
