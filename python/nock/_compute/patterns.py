"""Regular expressions: from the dialect that pandas would use, Python's or RE2, to the engine's PCRE2.

Python's own parser reads the pattern; for RE2, syntax that the two read differently is declined. Every class,
anchor and flag is then spelled out, so that nothing rests on PCRE2's tables. RE2 never backtracks, so for it
repeats within repeats, which can make PCRE2 take exponential time, are declined too.
"""

from __future__ import annotations

import functools
import importlib
import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nock._compute import characters
from nock._compute.characters import EVERYTHING, Ranges, complement, merged
from nock._decline import Decline

_Node: TypeAlias = tuple[Any, Any]  # an operation of Python's parser, and its argument
_parser: Any = importlib.import_module("re._parser")

MAX_LENGTH = 4000
_MAX_NESTING = 20
_MAX_COUNT = 65535  # PCRE2's limit
_BUT_NEWLINE: Ranges = ((0, 9), (11, 0xD7FF), (0xE000, 0x10FFFF))
_ASCII_CLASSES: dict[str, Ranges] = {
    "d": ((48, 57),),
    "s": ((9, 13), (32, 32)),
    "w": ((48, 57), (65, 90), (95, 95), (97, 122)),
}
_RE2_CLASSES = _ASCII_CLASSES | {"s": ((9, 10), (12, 13), (32, 32))}
_ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "IN", "ANY")
_REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_LOOKS = {("ASSERT", 1): "=", ("ASSERT", -1): "<=", ("ASSERT_NOT", 1): "!", ("ASSERT_NOT", -1): "<!"}
_READ_OTHERWISE_BY_RE2 = re.compile(r"\{,|[{,]0[0-9]+[,}]|\[:|\(\?[a-zA-Z]*[axu]|\(\?#")
_CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class Parsed(NamedTuple):
    """What can be said of a pattern in either dialect."""

    source: str
    tree: Any
    groups: int
    names: dict[str, int]
    uses: frozenset[str]  # the parser's names for its operations, anchors and classes: "ASSERT", "AT_END"
    ignores_case: bool
    may_be_empty: bool
    has_optional_groups: bool

    @property
    def has_anchors(self) -> bool:
        return "AT" in self.uses


class Pattern(NamedTuple):
    pcre: str
    literal: str | None  # the text to find, if there is no more to the pattern than that and a leading ^
    at_start: bool


class _Piece(NamedTuple):
    pcre: str
    characters: Ranges | None = None  # if it is one character of these
    repeated: Ranges | None = None  # if it is a repeat of one
    branches: bool = False  # whether it can match in more than one way


@functools.lru_cache(maxsize=256)
def parse(source: str, flags: int = 0) -> Parsed:
    if len(source) > MAX_LENGTH:
        raise Decline(f"the pattern has more than {MAX_LENGTH} characters")
    if flags & ~(re.IGNORECASE | re.MULTILINE | re.DOTALL | re.VERBOSE | re.ASCII | re.UNICODE):
        raise Decline("nock does not support these flags")
    try:
        with warnings.catch_warnings(action="error"):
            tree = _parser.parse(source, flags)
            names = dict(re.compile(source, flags).groupindex)
    except (re.error, ValueError, OverflowError, RecursionError, FutureWarning, DeprecationWarning) as error:
        raise Decline(f"Python objects to the pattern ({error})") from None
    uses: set[str] = set()
    all_flags, has_optional_groups = tree.state.flags, False
    for (operation, argument), is_optional in _walk(tree, False, 0):
        uses.add(operation.name)
        if operation.name in ("AT", "CATEGORY"):
            uses.add(argument.name)
        elif operation.name == "SUBPATTERN":
            all_flags |= argument[1]
            has_optional_groups |= is_optional and argument[0] is not None
    ignores_case, may_be_empty = bool(all_flags & re.IGNORECASE), tree.getwidth()[0] == 0
    groups = tree.state.groups - 1
    return Parsed(
        source, tree, groups, names, frozenset(uses), ignores_case, may_be_empty, has_optional_groups
    )


def _walk(nodes: Sequence[_Node], is_optional: bool, depth: int) -> Iterator[tuple[_Node, bool]]:
    """Every node, and whether a match may leave it out."""
    if depth > 2 * _MAX_NESTING:
        raise Decline(f"the pattern nests more than {_MAX_NESTING} groups")
    for node in nodes:
        yield node, is_optional
        name, argument = node[0].name, node[1]
        if name == "BRANCH":
            for branch in argument[1]:
                yield from _walk(branch, True, depth + 1)
        elif name in ("IN", "ATOMIC_GROUP"):
            yield from _walk(argument, is_optional, depth + 1)
        elif name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT", *_REPEATS):
            may_lack = name == "ASSERT_NOT" or (name in _REPEATS and argument[0] == 0)
            yield from _walk(argument[-1], is_optional or may_lack, depth + 1)


@functools.lru_cache(maxsize=256)
def translate(
    source: str, is_python: bool, flags: int = 0, captures: bool = False, may_be_re2: bool = False
) -> Pattern:
    """`captures` keeps the groups. `may_be_re2` holds a pattern of Python's to the limits of RE2's."""
    parsed = parse(source, flags)
    is_strict = may_be_re2 or not is_python
    if is_strict and _READ_OTHERWISE_BY_RE2.search(source):
        raise Decline("RE2 reads the pattern in its own way")
    speller = _Speller(is_python, is_strict, captures or "GROUPREF" in parsed.uses)
    pieces = speller.sequence(parsed.tree, parsed.tree.state.flags)
    at_start = bool(pieces) and pieces[0].pcre == "^"
    found = [_only_character(piece) for piece in pieces[at_start:]]
    return Pattern(_joined(pieces), "".join(found) if all(found) else None, at_start)


class _Speller(NamedTuple):
    is_python: bool
    is_strict: bool
    captures: bool

    def sequence(self, nodes: Sequence[_Node], flags: int) -> list[_Piece]:
        return [piece for node in nodes for piece in self._pieces(node, flags)]

    def _pieces(self, node: _Node, flags: int) -> list[_Piece]:
        name, argument = node[0].name, node[1]
        if name in _ONE_CHARACTER:
            return [_one_of(self._characters(name, argument, flags))]
        if name == "AT":
            return [_Piece(self._anchor(argument.name, flags))]
        if name == "BRANCH":
            return [_either([self.sequence(branch, flags) for branch in argument[1]])]
        if name == "SUBPATTERN" and not (argument[1] | argument[2]) & (re.ASCII | re.UNICODE):
            inner = self.sequence(argument[3], (flags | argument[1]) & ~argument[2])
            is_kept = self.captures and argument[0] is not None
            return [_grouped("(", inner)] if is_kept else inner
        if name in _REPEATS and (name != "POSSESSIVE_REPEAT" or not self.is_strict):
            return [self._repeat(name, argument, flags)]
        if not self.is_strict and name in ("ASSERT", "ASSERT_NOT") and not _has_group(argument[1]):
            return [_grouped(f"(?{_LOOKS[name, argument[0]]}", self.sequence(argument[1], flags))]
        if not self.is_strict and name == "GROUPREF" and not flags & re.IGNORECASE:
            return [_Piece(f"\\g{{{argument}}}")]
        raise Decline(f"nock does not translate a pattern with {name}")

    def _repeat(self, name: str, argument: Any, flags: int) -> _Piece:
        least, most, body = argument
        inner = self.sequence(body, flags)
        is_open = most == _parser.MAXREPEAT
        single = inner[0].characters if len(inner) == 1 else None
        if max(least, 0 if is_open else most) > _MAX_COUNT or most == 0:
            raise Decline("a count of the pattern is out of range")
        if (most > 1 and body.getwidth()[0] == 0) or (name == "POSSESSIVE_REPEAT" and not single):
            raise Decline("the dialects repeat this part of the pattern differently")
        if self.is_strict and most > 1 and not _is_unambiguous(self._replace(captures=False), body, flags):
            raise Decline("the pattern repeats something that can match in several ways")
        counts = f"{{{least},{'' if is_open else most}}}"
        counts = {"{0,}": "*", "{1,}": "+", "{0,1}": "?"}.get(counts, counts)
        pcre = inner[0].pcre if single else f"(?:{_joined(inner)})"
        branches = least != most or any(piece.branches for piece in inner)
        return _Piece(pcre + counts + _REPEATS[name], None, single, branches)

    def _anchor(self, name: str, flags: int) -> str:
        if name in ("AT_BEGINNING", "AT_END") and flags & re.MULTILINE:
            return r"(?<![^\n])" if name == "AT_BEGINNING" else r"(?![^\n])"
        if name.startswith("AT_BEGINNING"):
            return "^"
        if name.startswith("AT_END"):
            return "$" if name == "AT_END" and self.is_python else r"\z"
        if name != "AT_BOUNDARY":
            raise Decline("the dialects disagree on where there is no boundary")
        word = _one_of(self._class("w", flags)).pcre
        return f"(?(?<={word})(?!{word})|(?={word}))"

    def _characters(self, name: str, argument: Any, flags: int) -> Ranges:
        if name == "ANY":
            return EVERYTHING if flags & re.DOTALL else _BUT_NEWLINE
        is_negated, spans, letters = name == "NOT_LITERAL", [], ""
        for kind, value in argument if name == "IN" else [(_parser.LITERAL, argument)]:
            if kind.name == "NEGATE":
                is_negated = True
            elif kind.name == "CATEGORY":
                letter = value.name.rpartition("_")[2][0]
                letters += letter if "_NOT_" in value.name else letter.lower()
            else:
                spans.append(value if kind.name == "RANGE" else (value, value))
        listed = tuple(spans)
        for letter in letters:
            found = self._class(letter.lower(), flags)
            spans += found if letter.islower() else complement(found)
        is_one_class = not listed and len(letters) == 1  # and so in order already
        ranges = tuple(spans) if is_one_class else complement(complement(spans))
        if flags & re.IGNORECASE:
            ranges = _ignoring_case(ranges, listed, letters, self.is_python, flags & re.ASCII)
        return complement(ranges) if is_negated else ranges

    def _class(self, letter: str, flags: int) -> Ranges:
        if not self.is_python:
            return _RE2_CLASSES[letter]
        # Python's version of Unicode need not be PCRE2's.
        return _ASCII_CLASSES[letter] if flags & re.ASCII else characters.python_ranges(f"\\{letter}")


def _has_group(nodes: Sequence[_Node]) -> bool:
    return any(name.name == "SUBPATTERN" and value[0] for (name, value), _ in _walk(nodes, False, 0))


def _is_unambiguous(speller: _Speller, body: Any, flags: int) -> bool:
    """Whether repeats of `body` can divide a text in only one way, as those of `,\\d+` do."""
    pieces = speller.sequence(body, flags)
    branching = sum(piece.branches for piece in pieces)
    if branching != 1 or not all(piece.characters or piece.repeated for piece in pieces):
        return branching == 0
    varying = next(piece.repeated or () for piece in pieces if piece.branches)
    return any(
        piece.characters and _are_disjoint(piece.characters, varying) for piece in (pieces[0], pieces[-1])
    )


def _are_disjoint(first: Ranges, second: Ranges) -> bool:
    return _width(merged([*first, *second])) == _width(first) + _width(second)


@functools.lru_cache(maxsize=1024)
def _ignoring_case(ranges: Ranges, listed: Ranges, letters: str, is_python: bool, flags: int) -> Ranges:
    """The class of `listed` and such escapes as `\\w`, which is `ranges` if case counts."""
    if _width(ranges) == 1 and ranges[0][0] < 0x80:
        one = chr(ranges[0][0]).lower()
        beyond_ascii = (
            "" if flags else {"k": "\u212a", "s": "\u017f", "i": "\u0130\u0131" * is_python}.get(one, "")
        )
        return merged((ord(case), ord(case)) for case in one + one.upper() + beyond_ascii)
    spell = "\\U{:08x}".format if is_python else "\\x{{{:x}}}".format
    spans = "".join(spell(low) if low == high else f"{spell(low)}-{spell(high)}" for low, high in listed)
    source = "[{}{}]".format(spans, "".join(f"\\{letter}" for letter in letters))
    cased = characters.cased_characters(not is_python)
    if is_python:
        found = re.findall(source, cased, re.IGNORECASE | flags)
    else:
        each = pa.array(list(cased))
        found = each.filter(pc.match_substring_regex(each, source, ignore_case=True)).to_pylist()
    blocks, matching = (characters.ranges_of(np.fromiter(map(ord, text), int)) for text in (cased, found))
    return merged([*complement([*complement(ranges), *blocks]), *matching])


def _joined(pieces: Sequence[_Piece]) -> str:
    return "".join(piece.pcre for piece in pieces)


def _grouped(opening: str, pieces: Sequence[_Piece]) -> _Piece:
    return _Piece(f"{opening}{_joined(pieces)})", branches=any(piece.branches for piece in pieces))


def _either(alternatives: list[list[_Piece]]) -> _Piece:
    if all(len(pieces) == 1 and pieces[0].characters for pieces in alternatives):
        return _one_of(merged(span for pieces in alternatives for span in pieces[0].characters or ()))
    firsts = [pieces[0].characters for pieces in alternatives if pieces and pieces[0].characters]
    is_decided = len(firsts) == len(alternatives) and sum(map(_width, firsts)) == _width(
        merged(itertools.chain.from_iterable(firsts))
    )
    branches = not is_decided or any(piece.branches for pieces in alternatives for piece in pieces)
    return _Piece(f"(?:{'|'.join(map(_joined, alternatives))})", branches=branches)


def _one_of(ranges: Ranges) -> _Piece:
    if not ranges:
        raise Decline("a class of the pattern is empty")
    if ranges in (EVERYTHING, _BUT_NEWLINE):
        return _Piece("(?s:.)" if ranges == EVERYTHING else ".", ranges)
    if _width(ranges) == 1:
        return _Piece(_code_point(ranges[0][0]), ranges)
    return _Piece(_spelled_class(ranges), ranges)


@functools.lru_cache(maxsize=64)
def _spelled_class(ranges: Ranges) -> str:
    spans = (
        _code_point(low) if low == high else f"{_code_point(low)}-{_code_point(high)}" for low, high in ranges
    )
    return f"[{''.join(spans)}]"


def _only_character(piece: _Piece) -> str:
    return chr(piece.characters[0][0]) if piece.characters and _width(piece.characters) == 1 else ""


def _code_point(code: int) -> str:
    character = chr(code)
    if not " " <= character <= "~":
        return f"\\x{{{code:x}}}"
    return f"\\{character}" if character in "\\^$.|?*+()[]{}-:=" else character


def _width(ranges: Ranges) -> int:
    return sum(high - low + 1 for low, high in ranges)


def template(replacement: str, parsed: Parsed, is_python: bool) -> str:
    """A replacement as `replace_matches` takes it."""

    def escape(match: re.Match[str]) -> str:
        body = match[1]
        if body == "\\":
            return match[0]
        name = body[2:-1] if body.startswith("g<") else body
        if (
            name.isascii()
            and name.isdigit()
            and not (is_python and (body[0] == "0" or (body.isdigit() and len(body) > 2)))
        ):
            group = int(name)
        elif not is_python or body.isdigit():
            raise Decline("nock does not translate an escape of the replacement")
        elif name == body:
            return _CONTROLS.get(body, "\\" + match[0])
        else:
            group = parsed.names.get(name, -1)
        if not 0 <= group <= parsed.groups:
            raise Decline("the replacement names a group that the pattern lacks")
        return f"\\{group};"

    return re.sub(r"(?s)\\(g<[^>]*>|[0-9]{1,3}|.?)" if is_python else r"(?s)\\(.?)", escape, replacement)
