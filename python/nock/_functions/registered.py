"""Registering functions, and the objects that this gives."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from nock._functions import signature as signatures
from nock._functions.batches import Caller
from nock._functions.signature import Signature
from nock._native import Function, PlanError

# For SQL, by name in lower case.
BY_NAME: dict[str, Function] = {}


class Registered:
    """A function that the engine can call. Call it on Series, or by its name in SQL."""

    def __init__(
        self,
        original: Any,
        name: str,
        signature: Signature,
        is_aggregate: bool,
        code: object,
        addresses: tuple[int, int, int, int] | None,
    ) -> None:
        try:
            self._native = Function(
                name,
                signature.arguments,
                signature.result,
                is_aggregate,
                not signature.holds_missing,
                code,
                addresses,
            )
        except PlanError as error:
            raise TypeError(str(error)) from None
        self.__name__ = name
        self.__doc__ = getattr(original, "__doc__", None)
        self._signature = signature
        BY_NAME[name.lower()] = self._native

    def __repr__(self) -> str:
        return f"<registered function {self.__name__}>"

    def unregister(self) -> None:
        """Takes its name out of SQL. Plans that already use it are unaffected."""
        if BY_NAME.get(self.__name__.lower()) is self._native:
            del BY_NAME[self.__name__.lower()]


class Scalar(Registered):
    def __call__(self, *arguments: Any) -> Any:
        from nock._functions.calls import call_scalar

        return call_scalar(self, arguments)


class Aggregate(Registered):
    def __call__(self, *arguments: Any, by: Any = None) -> Any:
        from nock._functions.calls import call_aggregate

        return call_aggregate(self, arguments, by)


def _name_of(function: Any, name: Any) -> str:
    if not callable(function):
        raise TypeError(f"a {type(function).__name__} is not a function; give types by keyword")
    name = getattr(function, "__name__", "function") if name is None else name
    if not isinstance(name, str):
        raise TypeError(f"a function's name must be a str, not {name!r}")
    return name


def scalar(function: Any, arguments: Any, returns: Any, name: Any) -> Scalar:
    name = _name_of(function, name)
    compiled = signatures.c_function(function)
    if compiled is None:
        signature = signatures.declared(arguments, returns)
        return Scalar(function, name, signature, False, Caller(function, name, signature), None)
    signature = signatures.of_c_function(name, compiled.parameters, compiled.result, arguments, returns)
    return Scalar(function, name, signature, False, function, (compiled.address, 0, 0, 0))


def aggregate(
    function: Any, arguments: Any, returns: Any, name: Any, merge: Any, finish: Any, state_size: Any
) -> Aggregate:
    name = _name_of(function, name)
    update, merging, finishing = map(signatures.c_function, (function, merge, finish))
    if update is None:
        if merge is not None or finish is not None or state_size is not None:
            raise TypeError("merge, finish and state_size are for C functions; Python's get whole groups")
        signature = signatures.declared(arguments, returns)
        return Aggregate(function, name, signature, True, Caller(function, name, signature), None)
    if merging is None or finishing is None or type(state_size) is not int:
        raise TypeError("an aggregate in C also needs merge and finish, in C, and its state_size in bytes")
    signatures.after_states("merge", merging, 2, is_all=True)
    signatures.after_states("finish", finishing, 1, is_all=True)
    parameters = signatures.after_states("update", update, 1, is_all=False)
    signature = signatures.of_c_function(name, parameters, finishing.result, arguments, returns)
    addresses = update.address, merging.address, finishing.address, state_size
    return Aggregate(function, name, signature, True, (function, merge, finish), addresses)


def now_or_as_decorator(register: Callable[..., Registered], function: Any, **options: Any) -> Any:
    return functools.partial(register, **options) if function is None else register(function, **options)
