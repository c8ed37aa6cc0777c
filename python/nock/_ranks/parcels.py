"""An exception on its way to the other ranks, whose handlers must take it as this rank's do."""

from __future__ import annotations

import contextlib
import pickle
import traceback

from nock._native import rank


def pack(error: BaseException) -> bytes:
    classes = [_name_of(cls) for cls in type(error).__mro__]
    arguments = _pickled(error.args) or _pickled((text_of(error),))
    note = f"It was raised on rank {rank()}:\n{''.join(traceback.format_tb(error.__traceback__))}".rstrip()
    return pickle.dumps((_pickled(error), classes, arguments, _pickled(vars(error)), text_of(error), note))


def unpack(parcel: bytes) -> BaseException:
    whole, classes, arguments, attributes, text, note = pickle.loads(parcel)
    error = _unpickled(whole)
    # Pickle cannot name a function's own class, and calls a constructor with what it gave to its base.
    if not isinstance(error, BaseException) or text_of(error) != text:
        known = _exception_classes()
        cls = next(known[name] for name in classes if name in known)
        given = _unpickled(arguments)
        error = cls.__new__(cls)
        error.args = given if isinstance(given, tuple) else (text,)
        if isinstance(state := _unpickled(attributes), dict):
            vars(error).update(state)
    error.add_note(note)
    return error


def text_of(error: BaseException) -> str:
    with contextlib.suppress(Exception):
        return str(error)
    return "<no text>"


def _pickled(value: object) -> bytes:
    with contextlib.suppress(Exception):  # a class may raise anything while it is pickled
        return pickle.dumps(value)
    return b""


def _unpickled(data: bytes) -> object:
    with contextlib.suppress(Exception):
        return pickle.loads(data)
    return None


def _name_of(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _exception_classes() -> dict[str, type[BaseException]]:
    """Of those that share a name, the latest. A group cannot be made without its members."""
    classes = [BaseException]
    for cls in classes:
        classes.extend(one for one in type.__subclasses__(cls) if not issubclass(one, BaseExceptionGroup))
    return {_name_of(cls): cls for cls in classes}
