"""Values as text: `str`, `format`, f-strings, `str.format` and `%`."""

from __future__ import annotations

import datetime
import operator
import re
import string
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nock._compute.exprs import cast, combined
from nock._decline import Decline
from nock._model.dtypes import FLOAT64, INT64, STRING
from nock._native import Expr, call, literal
from nock._udf import numbers, times
from nock._udf.constants import fold
from nock._udf.context import Context, Raises
from nock._udf.values import Items, Scalar, Symbolic, Table, Value, class_of, describe, expr_of, specimen

_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>^]))?(?P<sign>[-+ ]?)(?P<zero>0?)(?P<width>[0-9]{0,4})"
    r"(?P<separator>[,_]?)(?:\.(?P<precision>[0-9]{1,2}))?(?P<kind>[defgs%]?)",
    re.DOTALL,
)
_PERCENT = re.compile(r"%(?P<flags>[-+0]*)(?P<width>[0-9]*)(?P<precision>\.[0-9]+)?(?P<kind>.?)", re.DOTALL)
_PLACES_AS_NEEDED = -2


def _text(value: str) -> Expr:
    return literal(STRING, value)


def _count(value: int) -> Expr:
    return literal(INT64, value)


def concatenated(context: Context, *parts: Value) -> Value:
    """Of strings."""
    merged: list[Value] = []
    for part in parts:
        if type(part) is str and merged and type(merged[-1]) is str:
            merged[-1] += part
        elif type(part) is not str or part:
            merged.append(part)
    if len(merged) < 2:
        return merged[0] if merged else ""
    return Scalar(str, combined("concat", list(map(expr_of, merged))))


def to_text(context: Context, value: Value) -> Value:
    value = context.view(value)
    if not isinstance(value, Symbolic):
        return fold(context, str, value)
    if type(value) is Scalar:
        engine = value.expr.type
        if engine == STRING:
            return value
        if engine.kind == "b":
            return context.merge(value.expr, "True", "False")
        if engine.kind in "iu":
            return Scalar(str, cast(value.expr, STRING))
        if engine == FLOAT64 and (value.cls is float or not np.get_printoptions()["legacy"]):
            return Scalar(str, call("float_text", value.expr, literal(FLOAT64, 1e16)))
        if value.cls is datetime.date:
            return times.spelled(context, value, "%Y-%m-%d")
        if value.cls is pd.Timestamp and engine.zone is None:
            times.require_four_digits(context, value)
            return Scalar(str, call("time_text", value.expr, _count(_PLACES_AS_NEEDED)))
    raise Decline(f"the text of {describe(value)}")


def to_repr(context: Context, value: Value) -> Value:
    if not isinstance(value, Symbolic):
        return fold(context, repr, value)
    if value.cls not in (bool, int, float):
        raise Decline(f"`repr` of {describe(value)}")
    return to_text(context, value)


def converted(context: Context, value: Value, conversion: str | None) -> Value:
    """`!s` or `!r`."""
    if conversion not in (None, "s", "r"):
        raise Decline(f"the conversion `!{conversion}`")
    return value if conversion is None else context.each(to_text if conversion == "s" else to_repr, value)


def formatted(context: Context, value: Value, spec: Value = "") -> Value:
    return context.each(_formatted, context.view(value), context.spelled_out(spec))


def _formatted(context: Context, value: Value, spec: Value) -> Value:
    if isinstance(spec, Symbolic):
        raise Decline("a format that differs between rows")
    if not isinstance(value, Symbolic):
        return fold(context, format, value, spec)
    if type(spec) is str and (not spec or type(value) is not Scalar):
        return to_text(context, value)
    fold(context, format, specimen(value), spec)
    if times.is_time(value) and type(value) is Scalar:
        return times.spelled(context, value, spec)
    found = _SPEC.fullmatch(spec)
    if found is None or type(value) is not Scalar or (found["zero"] and found["separator"]):
        raise Decline(f"the format {spec!r}")
    if value.cls is str:
        cut = [literal(INT64, bound) for bound in (None, int(found["precision"] or 0), None)]
        text = call("slice", value.expr, *cut) if found["precision"] else value.expr
        return Scalar(str, _padded(text, found, "<"))
    if found["zero"] and not found["align"]:
        if found["sign"] == " ":
            raise Decline(f"the format {spec!r}")
        digits = _digits(context, value, found)
        return Scalar(str, call("pad_number", digits, _count(int(found["width"] or 0)), _text("0")))
    return Scalar(str, _padded(_digits(context, value, found), found, ">"))


def _digits(context: Context, value: Scalar, spec: re.Match[str]) -> Expr:
    kind, sign, separator = spec["kind"], spec["sign"].strip("-"), spec["separator"]
    if not numbers.is_float(value) and kind in ("", "d"):
        number, kind = numbers.to_integer(context, value).expr, "d"
    elif kind:
        number = cast(value.expr, FLOAT64)
    elif sign or separator or spec["precision"]:
        raise Decline(f"the format {spec[0]!r}")
    else:
        return expr_of(to_text(context, value))
    if kind == "%":
        number = call("multiply", number, literal(FLOAT64, 100.0))
    options = map(_text, (sign, separator, kind.replace("%", "f")))
    text = call("format_number", number, *options, _count(int(spec["precision"] or 6)))
    return call("concat", text, _text("%")) if kind == "%" else text


def _padded(text: Expr, spec: re.Match[str], usual: str) -> Expr:
    if not spec["width"]:
        return text
    width, fill, align = (
        _count(int(spec["width"])),
        _text(spec["fill"] or spec["zero"] or " "),
        spec["align"] or usual,
    )
    if align == "^":  # unlike `center`, this always puts the odd one on the right
        before = call("floor_divide", call("subtract", width, call("length", text)), _count(2))
        text = call("concat", call("repeat", fill, before), text)
    return call("pad_left" if align == ">" else "pad_right", text, width, fill)


def filled(context: Context, template: str, /, *args: Value, **kwargs: Value) -> Value:
    """`template.format(...)`."""
    parts, used, is_numbered = [], 0, False
    for text, name, spec, conversion in fold(context, _fields_of, template):
        parts.append(text)
        if name is None:
            continue
        is_numbered |= name.isdecimal()
        used += not name
        if (
            (name and not name.isdecimal() and not name.isidentifier())
            or "{" in spec
            or (used and is_numbered)
        ):
            raise Decline(f"the template {template!r}")
        if name.isidentifier() and name not in kwargs:
            raise Raises(KeyError)
        if not name.isidentifier() and int(name or used - 1) >= len(args):
            raise Raises(IndexError)
        value = kwargs[name] if name.isidentifier() else args[int(name or used - 1)]
        parts.append(formatted(context, converted(context, value, conversion), spec))
    return concatenated(context, *parts)


def _fields_of(template: str) -> list[tuple[str, str | None, str | None, str | None]]:
    return list(string.Formatter().parse(template))


def interpolated(context: Context, template: str, given: Value) -> Value:
    """`template % given`."""
    if type(given) is Table:
        raise Decline("`%` with a dict")
    args: Sequence[Value] = given.values if type(given) is Items and given.cls is tuple else [given]
    parts, end, remaining = [], 0, list(args)
    for field in _PERCENT.finditer(template):
        parts.append(template[end : field.start()])
        end = field.end()
        if field[0] == "%%":
            parts.append("%")
        elif not remaining or not field["kind"] or field["kind"] not in "sdiefg":
            raise Decline(f"the template {template!r}")
        else:
            parts.append(context.each(_percent, remaining.pop(0), field))
    if remaining:
        raise Decline(f"the template {template!r}")
    return concatenated(context, *parts, template[end:])


def _percent(context: Context, value: Value, field: re.Match[str]) -> Value:
    if not isinstance(value, Symbolic):
        return fold(context, operator.mod, field[0], (value,))
    flags, kind, precision = field["flags"], field["kind"].replace("i", "d"), field["precision"] or ""
    align = "<" if "-" in flags else "" if "0" in flags and kind != "s" else ">"
    if kind == "s":
        return formatted(context, to_text(context, value), f"{align}{field['width']}{precision}")
    if type(value) is not Scalar or not numbers.is_number(value):
        raise Raises(TypeError) if class_of(value) is str else Decline(f"`%{kind}` of {describe(value)}")
    if kind == "d":
        value = numbers.to_integer(context, value)
        if precision:
            raise Decline(f"the format {field[0]!r}")
    sign, zero = "+" * ("+" in flags), "" if align else "0"
    return formatted(context, value, f"{align}{sign}{zero}{field['width']}{precision}{kind}")
