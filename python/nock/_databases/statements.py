"""Just enough of SQL's spelling to see that a user's text is one query, and what it calls."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable

from nock._decline import Decline

_NAME = r"[^\W\d][\w$]*"
_TOKEN = r"""
    (?P<space> \s+ | --[^\r\n]* | /\*(?:(?!/\*|\*/).)*\*/ )
  | {own} | '[^']*' | "(?:[^"]|"")*" | {name} | \$\d+ | /\* | [ -~]
"""
_TOKENS = {
    vendor: re.compile(_TOKEN.format(own=own, name=_NAME), re.VERBOSE | re.DOTALL)
    for vendor, own in (
        ("postgresql", r"[eE]'(?:[^'\\]|\\.|'')*' | \$(?P<tag>[^\W\d]\w*|)\$.*?\$(?P=tag)\$"),
        ("sqlite", r"`[^`]*` | \[[^\]]*\]"),
    )
}
_CALL = re.compile(rf'({_NAME}|"(?:[^"]|"")*")\(')
_STARTS = ("select", "with", "values", "table", "(")
_UNCLOSED = ("'", '"', "/*", "$", "`")


class Query:
    """Declines unless `text` is a single statement that starts as a query does, and stores no table."""

    def __init__(self, text: str, vendor: str) -> None:
        self._text = text
        self._tokens: list[re.Match[str]] = []
        place = 0
        while place < len(text):
            token = _TOKENS[vendor].match(text, place)
            if token is None or token[0] in _UNCLOSED:
                raise Decline("the statement's spelling is unusual")
            if token["space"] is None:
                self._tokens.append(token)
            place = token.end()
        while self._tokens and self._tokens[-1][0] == ";":
            self._tokens.pop()
        self.words = [_folded(token[0]) for token in self._tokens]
        plain = {token[0].lower() for token in self._tokens}
        if not plain or self._tokens[0][0].lower() not in _STARTS or not plain.isdisjoint((";", "into")):
            raise Decline("the statement is not a single query")

    def text(self, parameter: Callable[[int], str] | None = None) -> str:
        """Without what follows its last word. `parameter` spells `$1` and so on, from 0."""
        parts: list[str] = []
        place = 0
        for token in self._tokens:
            spelled = token[0]
            if parameter is not None and re.fullmatch(r"\$\d+", spelled):
                spelled = parameter(int(spelled[1:]) - 1)
            parts += self._text[place : token.start()], spelled
            place = token.end()
        return "".join(parts)

    def parameters(self) -> set[int]:
        return {int(token[0][1:]) - 1 for token in self._tokens if re.fullmatch(r"\$\d+", token[0])}

    def called(self) -> set[str]:
        """The words before a bracket, keywords too."""
        pairs = itertools.pairwise(zip(self.words, self._tokens, strict=True))
        return {word for (word, token), (after, _) in pairs if after == "(" and _CALL.match(token[0] + "(")}


def called_in(plan: str) -> set[str]:
    """The same in a text of PostgreSQL's own, where it may find too many."""
    return set(map(_folded, _CALL.findall(plan)))


def _folded(word: str) -> str:
    if word[0] == '"':
        return word[1:-1].replace('""', '"')
    return word.encode().lower().decode() if word.isidentifier() else word
