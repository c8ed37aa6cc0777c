"""The two directions, the table of forms, and the forms of Python's own containers."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nock import _native

# As nk_item_kind. The kind of a scalar is told by its payload.
SCALAR, TENSOR, TABLE, LIST, DICT = 0, 6, 7, 8, 9


class Item(NamedTuple):
    """For `_native.store_create`, which also takes None, bools, int64s, floats, strings and bytes bare."""

    kind: int
    note: str | None
    payload: Any
    parts: tuple[Any, ...]


class Refusal(Exception):
    """A value has no form. Each container that this leaves adds the value's place in it."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.places: list[str] = []


Encoder = Callable[[Any, int], Any]
_by_class: dict[type, Encoder] = {}
_by_base: list[tuple[type, Encoder]] = []
_by_protocol: dict[str, Encoder] = {}
_decoders: dict[str, Callable[..., Any]] = {}


def encodes(*classes: type, subclasses: bool = False, having: str = "") -> Callable[[Encoder], Encoder]:
    """Registers a function of a value and its depth. Unless it is asked for, a subclass is not the same."""

    def register(encoder: Encoder) -> Encoder:
        _by_class.update(dict.fromkeys(classes, encoder))
        _by_base.extend((cls, encoder) for cls in classes if subclasses)
        if having:
            _by_protocol[having] = encoder
        return encoder

    return register


def decodes(note: str, decoder: Callable[..., Any]) -> None:
    """`decoder` gets the item's own value, unless it is a list, and then its parts. For a table that value
    is a `Stream`, which costs nothing until it is read."""
    _decoders[note] = decoder


def form(
    note: str,
    classes: type | tuple[type, ...],
    split: Callable[[Any], Iterable[Any]],
    join: Callable[..., Any],
    subclasses: bool = False,
) -> None:
    """For values that are just their parts: `join(*split(value))` is the value again."""
    classes = classes if isinstance(classes, tuple) else (classes,)
    encodes(*classes, subclasses=subclasses)(lambda value, depth: made_of(note, split(value), depth))
    decodes(note, join)


def made_of(note: str, parts: Iterable[Any], depth: int) -> Item:
    return Item(LIST, note, None, encode_all(parts, depth))


def encode_all(parts: Iterable[Any], depth: int) -> tuple[Any, ...]:
    return tuple([encode(part, depth + 1) for part in parts])


def encode(value: Any, depth: int) -> Any:
    if depth >= _native.STORE_MAX_DEPTH:
        raise ValueError(f"the value holds itself, or is nested deeper than the limit of {depth}")
    return (_by_class.get(type(value)) or _find_encoder(value))(value, depth)


def _find_encoder(value: Any) -> Encoder:
    for base, encoder in _by_base:
        if isinstance(value, base):
            return encoder
    if not isinstance(value, tuple(_by_class)):
        for name, encoder in _by_protocol.items():
            if hasattr(type(value), name):
                return encoder
    raise Refusal(f"an object of class {type(value).__module__}.{type(value).__qualname__}")


def encode_at(place: str, value: Any, depth: int) -> Any:
    try:
        return encode(value, depth + 1)
    except Refusal as refusal:
        refusal.places.append(place)
        raise


class Stream(NamedTuple):
    capsule: Any

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.capsule

    def read(self) -> pa.Table:
        return pa.RecordBatchReader.from_stream(self).read_all()


def decode(kind: int, note: str | None, payload: Any, parts: list[Any]) -> Any:
    """For `Stored.build`, which works from the leaves up."""
    if kind == TENSOR:
        payload = np.ndarray(*payload)
    elif kind == TABLE:
        payload = Stream(payload) if note else Stream(payload).read()
    elif kind == DICT:
        payload, parts = dict(zip(payload, parts, strict=True)), []
    if note is None:
        return parts if kind == LIST else payload
    if note not in _decoders:
        raise NotImplementedError(f"the object holds a {note!r}, which this version of nock does not know")
    return _decoders[note](*parts) if kind == LIST else _decoders[note](payload, *parts)


@encodes(type(None), bool, float, bytes, Item)
def _as_it_is(value: Any, depth: int) -> Any:
    return value


@encodes(int)
def _integer(value: int, depth: int) -> Any:
    return value if -(2**63) <= value < 2**63 else Item(SCALAR, "long", hex(value), ())


def _is_utf8(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


@encodes(str)
def _text(value: str, depth: int) -> Any:
    return value if _is_utf8(value) else Item(SCALAR, "surrogates", value.encode(errors="surrogatepass"), ())


@encodes(list, tuple)
def _sequence(value: list[Any] | tuple[Any, ...], depth: int) -> Item:
    parts: list[Any] = []
    try:
        for part in value:
            parts.append(encode(part, depth + 1))
    except Refusal as refusal:
        refusal.places.append(f"[{len(parts)}]")
        raise
    return Item(LIST, None if type(value) is list else "tuple", None, tuple(parts))


@encodes(dict, OrderedDict)
def _mapping(value: dict[Any, Any], depth: int) -> Item:
    note = None if type(value) is dict else "ordered dict"
    parts = tuple([encode_at(f"[{key!r}]", part, depth) for key, part in value.items()])
    if all(type(key) is str and "\0" not in key and _is_utf8(key) for key in value):
        return Item(DICT, note, tuple(value), parts)
    return made_of("mapping", (note is not None, list(value), Item(LIST, None, None, parts)), depth)


decodes("long", lambda digits: int(digits, 16))
decodes("surrogates", lambda data: data.decode(errors="surrogatepass"))
decodes("tuple", lambda *parts: parts)
decodes("ordered dict", OrderedDict)
decodes("mapping", lambda is_ordered, *both: (OrderedDict if is_ordered else dict)(zip(*both, strict=True)))
form("bytearray", bytearray, lambda value: (bytes(value),), bytearray)
form("set", set, iter, lambda *members: set(members))
form("frozenset", frozenset, iter, lambda *members: frozenset(members))
form("range", range, lambda value: (value.start, value.stop, value.step), range)
