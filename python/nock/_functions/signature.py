"""The types of a registered function: as the user names them, or as a C function declares them."""

from __future__ import annotations

import ctypes
import datetime
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from nock._model import dtypes
from nock._model.dtypes import Dtype, Family
from nock._native import Type

_PYTHON_TYPES: dict[Any, Any] = {
    str: "str",
    bytes: pa.binary(),
    datetime.date: pa.date32(),
    datetime.datetime: "M8[us]",
    datetime.timedelta: "m8[us]",
}
_POINTER = "a pointer"


class Signature(NamedTuple):
    arguments: tuple[Type, ...]
    result: Type
    dtype: Dtype  # of the result, in pandas

    @property
    def holds_missing(self) -> bool:
        return not (isinstance(self.dtype, np.dtype) and self.dtype.kind in "biu")


class CFunction(NamedTuple):
    """`parameters` is None if they are not declared. `result` is None if there is none."""

    address: int
    parameters: tuple[Any, ...] | None
    result: Any


def _typed(named: Any) -> tuple[Type, Dtype]:
    named = _PYTHON_TYPES.get(named, named) if isinstance(named, type) else named
    dtype = pd.ArrowDtype(named) if isinstance(named, pa.DataType) else pd.api.types.pandas_dtype(named)
    engine = None if dtypes.family(dtype) is Family.CATEGORY else dtypes.engine_type(dtype)
    if engine is None:
        raise TypeError(f"a registered function cannot take or give {dtype}; name a dtype or a pyarrow type")
    return engine, dtype


def declared(arguments: Any, returns: Any) -> Signature:
    if arguments is None or returns is None:
        raise TypeError("say the function's types, as in arguments=[float, str], returns=float")
    if not isinstance(arguments, list | tuple):
        raise TypeError(f"arguments must be a list of types, not {arguments!r}")
    return Signature(tuple(_typed(named)[0] for named in arguments), *_typed(returns))


def c_function(function: Any) -> CFunction | None:
    """For a function of ctypes or a numba `cfunc`."""
    if hasattr(function, "address") and hasattr(function, "native_name"):
        function = function.ctypes
    if not isinstance(function, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return None
    parameters = None if function.argtypes is None else tuple(map(_c_kind, function.argtypes))
    result = None if function.restype is None else _c_kind(function.restype)
    return CFunction(ctypes.cast(function, ctypes.c_void_p).value or 0, parameters, result)


def _c_kind(c_type: Any) -> Any:
    code = getattr(c_type, "_type_", None)
    if code in ("P", "z") or isinstance(code, type):
        return _POINTER
    if code not in tuple("?bBhHiIlLqQfd"):
        raise TypeError(f"a registered C function cannot take or give {getattr(c_type, '__name__', c_type)}")
    return np.dtype(np.dtype(code).name)


def _c_parameters(engine: Type) -> tuple[Any, ...]:
    if engine.kind in "US":
        return _POINTER, np.dtype(np.int64)
    return (np.dtype(engine.name if engine.kind in "biuf" else f"i{min(engine.width, 8)}"),)


def of_c_function(
    name: str, parameters: Sequence[Any] | None, result: Any, arguments: Any, returns: Any
) -> Signature:
    """What the user leaves out comes from the C declaration, with which the rest must agree."""
    if parameters is None:
        raise TypeError(f"set the argtypes and restype of {name}, so that its C types are known")
    if arguments is None and not any(kind is _POINTER for kind in parameters):
        arguments = list(parameters)
    if returns is None and result is not _POINTER:
        returns = result
    signature = declared(arguments, returns)
    expected = [kind for engine in signature.arguments for kind in _c_parameters(engine)]
    wanted = _declaration(expected, _c_parameters(signature.result)[0])
    if _declaration(parameters, result) != wanted:
        raise TypeError(f"{name} is {_declaration(parameters, result)} in C, but its types need {wanted}")
    return signature


def _declaration(parameters: Sequence[Any], result: Any) -> str:
    return f"({', '.join(map(str, parameters))}) -> {result}"


def after_states(role: str, function: CFunction, states: int, is_all: bool) -> tuple[Any, ...]:
    """The parameters of one of an aggregate's functions that follow its pointers to states."""
    parameters = function.parameters or ()
    pointers = sum(kind is _POINTER for kind in parameters[:states])
    if pointers < states or (is_all and len(parameters) > states):
        count = "two pointers" if states == 2 else "a pointer"
        raise TypeError(
            f"an aggregate's {role} must declare {count} to its state{'' if is_all else ' first'}"
        )
    return parameters[states:]
