"""The module `re`, on constant patterns. `nock._compute.patterns` spells them for the engine."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from nock._compute import patterns
from nock._decline import Decline
from nock._model import dtypes
from nock._model.dtypes import INT64, STRING
from nock._native import Expr, call, literal
from nock._udf import text
from nock._udf.constants import fold
from nock._udf.context import Context, Raises
from nock._udf.values import Model, Native, Scalar, Symbolic, Table, Value, class_of, expr_of, tuple_of

_ANCHORED = {"search": "{}", "match": "^(?:{})", "fullmatch": r"^(?:{})\z"}
_NO_FLAGS = literal(STRING, "")


def _parsed(pattern: re.Pattern[str]) -> patterns.Parsed:
    return patterns.parse(pattern.pattern, pattern.flags & ~re.UNICODE)


def _spelled(pattern: re.Pattern[str], captures: bool) -> patterns.Pattern:
    return patterns.translate(pattern.pattern, True, pattern.flags & ~re.UNICODE, captures)


def _run(context: Context, function: str, subject: Scalar, pcre: str, *options: Expr) -> Expr:
    """Matching can give up on a string, which must not happen in a row that never gets here."""
    engine = dtypes.python_list() if function in ("match_groups", "all_matches", "split_at_matches") else None
    arguments = literal(STRING, pcre), _NO_FLAGS, *options
    return call(function, text.only_here(context, subject.expr), *arguments, type=engine)


class _Match(Model):
    name = "a match"
    cls = re.Match

    def __init__(self, context: Context, pattern: re.Pattern[str], how: str, subject: Scalar) -> None:
        self._pattern = pattern
        self._how = how
        self._subject = Scalar(str, text.only_here(context, subject.expr))

    def truth(self) -> bool:
        return True

    def item(self, context: Context, key: Value) -> Value:
        return self._group(context, key)

    def attribute(self, context: Context, name: str) -> Value:
        methods: dict[str, Callable[..., Value]] = {
            "group": self._groups_of,
            "groups": self._all,
            "groupdict": self._by_name,
        }
        return Native(methods[name]) if name in methods else super().attribute(context, name)

    def operate(self, context: Context, operation: Callable[..., Any], *operands: Value) -> Value:
        if operation.__name__ in ("eq", "ne") and any(operand is None for operand in operands):
            return operation.__name__ == "ne"
        return super().operate(context, operation, *operands)

    def _groups_of(self, context: Context, /, *keys: Value) -> Value:
        found = [self._group(context, key) for key in keys or (0,)]
        return found[0] if len(found) == 1 else tuple_of(found)

    def _all(self, context: Context, /) -> Value:
        return tuple_of(self._group(context, number + 1) for number in range(self._pattern.groups))

    def _by_name(self, context: Context, /) -> Value:
        return context.new(
            dict, Table({name: self._group(context, name) for name in self._pattern.groupindex})
        )

    def _group(self, context: Context, key: Value) -> Value:
        if type(key) not in (int, str):
            raise Decline("a group of a match that differs between rows")
        number = self._pattern.groupindex.get(key, -1) if type(key) is str else key
        if not 0 <= number <= self._pattern.groups:
            raise Raises(IndexError)
        pcre = _ANCHORED[self._how].format(_spelled(self._pattern, number > 0).pcre)
        if number == 0 and "GROUPREF" in _parsed(self._pattern).uses:
            raise Decline("the whole match of a pattern that refers to its groups")
        spelled = literal(STRING, pcre if number else f"({pcre})")
        groups = call("match_groups", self._subject.expr, spelled, _NO_FLAGS, type=dtypes.python_list())
        found = Scalar(str, call("list_item", groups, literal(INT64, max(number - 1, 0))))
        if number and _parsed(self._pattern).has_optional_groups:
            return context.merge(call("is_null", found.expr), None, found)
        return found


def _matched(how: str, context: Context, pattern: re.Pattern[str], /, string: Scalar) -> Value:
    spelled = _spelled(pattern, False)
    if spelled.literal:
        at_start = spelled.at_start or how == "match"
        function = "equal" if how == "fullmatch" else "starts_with" if at_start else "contains"
        is_found = call(function, string.expr, expr_of(spelled.literal))
    else:
        is_found = _run(context, "matches", string, _ANCHORED[how].format(spelled.pcre))
    return context.merge(is_found, _Match(context, pattern, how, string), None)


def _substituted(
    context: Context, pattern: re.Pattern[str], /, repl: Value, string: Scalar, count: Value = 0
) -> Value:
    if type(repl) is not str or type(count) is not int or count < 0:
        raise Decline("`re.sub` with a function, or with arguments that differ between rows")
    fold(context, pattern.sub, repl, "")
    template, limit = patterns.template(repl, _parsed(pattern), True), text.constant_count(count or -1)
    spelled = _spelled(pattern, "\\" in template)
    if spelled.literal and not spelled.at_start and "\\" not in template:
        return Scalar(str, call("replace", string.expr, expr_of(spelled.literal), expr_of(template), limit))
    return Scalar(str, _run(context, "replace_matches", string, spelled.pcre, expr_of(template), limit))


def _all_found(context: Context, pattern: re.Pattern[str], /, string: Scalar) -> Value:
    if pattern.groups > 1 or _parsed(pattern).has_optional_groups:
        raise Decline("`findall` with several groups, or with one that may take no part")
    pcre = _spelled(pattern, pattern.groups > 0).pcre
    return Scalar(list, _run(context, "all_matches", string, pcre, literal(INT64, pattern.groups)))


def _split(context: Context, pattern: re.Pattern[str], /, string: Scalar, maxsplit: Value = 0) -> Value:
    if type(maxsplit) is not int or maxsplit < 0 or _parsed(pattern).has_optional_groups:
        raise Decline("`re.split` with this limit, or with a group that may take no part")
    pcre, limit = _spelled(pattern, True).pcre, text.constant_count(maxsplit or -1)
    return Scalar(list, _run(context, "split_at_matches", string, pcre, limit))


METHODS: dict[str, Callable[..., Value]] = {
    **{how: functools.partial(_matched, how) for how in _ANCHORED},
    "sub": _substituted,
    "findall": _all_found,
    "split": _split,
}


def called(context: Context, name: str, pattern: Value, /, *args: Value, **kwargs: Value) -> Value:
    """A method of a compiled pattern, where an argument differs between rows."""
    place = int(name == "sub")
    subject = args[place] if len(args) > place else kwargs.get("string")
    if not issubclass(class_of(subject), str | bytes) and (
        type(subject) is Scalar or not isinstance(subject, Symbolic)
    ):
        raise Raises(TypeError)
    if type(subject) is not Scalar or type(pattern.pattern) is not str:
        raise Decline(f"`{name}` with a pattern or a replacement that differs between rows")
    return METHODS[name](context, pattern, *args, **kwargs)


def function(name: str, context: Context, /, pattern: Value, *args: Value, **kwargs: Value) -> Value:
    """One of the module's own."""
    most = {"sub": 3, "split": 2}.get(name, 1)
    flags = args[most] if len(args) == most + 1 and "flags" not in kwargs else kwargs.pop("flags", 0)
    if len(args) > most + 1:
        raise Raises(TypeError)

    def with_pattern(context: Context, pattern: Value) -> Value:
        if isinstance(pattern, Symbolic) or isinstance(flags, Symbolic):
            raise Decline("a pattern that differs between rows")
        return called(context, name, fold(context, re.compile, pattern, flags), *args[:most], **kwargs)

    return context.each(with_pattern, context.spelled_out(pattern))
