"""The values that a loop reads: numbers and arrays are passed to its kernel, and code is compiled into it."""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import itertools
import random
from collections.abc import Callable, Hashable, Iterable, Iterator
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

import nock
from nock._jit.scope import ORIGINAL, NotCompiled

ABSENT: Any = object()

_LIBRARIES = frozenset({"builtins", "cmath", "math", "numba", "numpy", "operator", "_operator", "random"})


def data_kind(value: Any) -> Any:
    """All that decides numba's type for a value that can be passed to a kernel; None for any other."""
    kind = type(value)
    if kind is int:
        return kind if -(2**63) <= value < 2**63 else None
    if kind is np.ndarray or isinstance(value, np.generic):
        dtype, flags = value.dtype, value.flags
        if dtype.kind not in "biufcMm" or dtype.char in "egG" or not dtype.isnative:
            return None
        return kind, dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable, flags.aligned
    if kind is tuple:
        items = tuple(map(data_kind, value))
        return None if None in items else items
    return kind if kind in (bool, float, complex, str, type(None), np.random.Generator) else None


def package_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0]
    is_code = isinstance(value, FunctionType | BuiltinFunctionType | type)
    owner = value if is_code else getattr(value, "__self__", None) if inspect.ismethod(value) else None
    module = getattr(owner, "__module__", None) or type(getattr(owner, "__self__", value)).__module__
    return str(module).partition(".")[0]


def is_library_code(value: Any) -> bool:
    """A module, function or class that numba may know."""
    return (callable(value) or isinstance(value, ModuleType)) and package_of(value) in _LIBRARIES


def is_about_frames(value: Any, depth: int = 3) -> bool:
    """Whether it is pandas' or nock's, holds such a thing, or is a function that uses one."""
    if value is nock or value is nock.prange or type(value) is np.ndarray:
        return False
    value = getattr(value, ORIGINAL, value) if type(value) is FunctionType else value
    if isinstance(value, pd.DataFrame | pd.Series) or package_of(value) in ("pandas", "nock"):
        return True
    within: Iterable[Any] = ()
    if isinstance(value, list | tuple | dict):
        within = itertools.islice(value.values() if isinstance(value, dict) else value, 1)
    elif type(value) is FunctionType and not is_library_code(value):
        within = (item for _, item in surroundings(value))
    return depth > 0 and any(is_about_frames(item, depth - 1) for item in within)


def plain_attribute(owner: Any, name: str) -> Any:
    """ABSENT unless reading it runs no code and binds no method."""
    if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
        return getattr(owner, name)
    if isinstance(owner, ModuleType):
        return vars(owner).get(name, ABSENT)
    found = inspect.getattr_static(owner, name, ABSENT)
    if inspect.ismemberdescriptor(found):
        return getattr(owner, name, ABSENT)
    is_own = getattr(owner, "__dict__", {}).get(name, ABSENT) is found and not isinstance(owner, type)
    return found if is_own or not hasattr(type(found), "__get__") else ABSENT


@functools.lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = (_names_in(value) for value in code.co_consts if isinstance(value, CodeType))
    return tuple(dict.fromkeys((*code.co_names, *(name for names in inner for name in names))))


@functools.lru_cache(maxsize=1024)
def _globals_in(code: CodeType) -> tuple[str, ...]:
    own = (one.argval for one in dis.get_instructions(code) if one.opname == "LOAD_GLOBAL")
    inner = (_globals_in(value) for value in code.co_consts if isinstance(value, CodeType))
    return tuple(dict.fromkeys((*own, *(name for names in inner for name in names))))


def require_no_formatting(code: CodeType) -> None:
    """numba compiles `str(1.5)`, but to the name of its type."""
    formats = any(one.opname.startswith("FORMAT_") for one in dis.get_instructions(code))
    if formats or {"str", "repr"} & set(_globals_in(code)):
        raise NotCompiled("the loop formats values as text, which numba does differently")


def surroundings(function: FunctionType) -> Iterator[tuple[str, Any]]:
    code, outside = function.__code__, function.__globals__
    yield from ((name, outside[name]) for name in _globals_in(code) if name in outside)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            yield name, cell.cell_contents


class Code:
    """The modules and functions that one loop uses, as they are now.

    numba takes what a function reads from outside as a constant, so `fingerprint` includes those values, and
    a kernel is compiled anew when one changes.
    """

    def __init__(self) -> None:
        self.generators: set[str] = set()  # "random" and "numpy", if their global generators may be used
        self.read_from_outside: set[str] = set()
        self.has_parallel_loops = False
        self.has_numba_functions = False  # whose text is not looked at
        self._seen: set[int] = set()

    def fingerprint(self, name: str, value: Any, names: tuple[str, ...] = ()) -> object:
        """`names` are the attributes that may be read from it."""
        if is_library_code(value):
            self._note_generator(value, names)
            self.has_numba_functions |= package_of(value) == "numba"
            return value
        if isinstance(value, ModuleType):
            found = ((one, vars(value)[one]) for one in names if one in vars(value))
            return tuple(self.fingerprint(one, item) for one, item in found)
        if isinstance(value, FunctionType):
            return self._of_function(value)
        if type(value) is tuple:
            return tuple(self.fingerprint(name, item) for item in value)
        if data_kind(value) is None or isinstance(value, np.ndarray | np.random.Generator):
            raise NotCompiled(
                f"a function that the loop calls reads {name}, a {type(value).__name__}, from outside"
            )
        return type(value), repr(value)

    def _of_function(self, function: FunctionType) -> Hashable:
        if hasattr(function, ORIGINAL):
            function = getattr(function, ORIGINAL)
            self.has_parallel_loops |= "prange" in _names_in(function.__code__)
        if id(function) in self._seen or function is nock.prange:
            return function.__code__
        self._seen.add(id(function))
        self.read_from_outside.update(_globals_in(function.__code__), function.__code__.co_freevars)
        names = _names_in(function.__code__)
        outside = (*surroundings(function), ("a default", function.__defaults__))
        return function.__code__, tuple(self.fingerprint(name, value, names) for name, value in outside)

    def _note_generator(self, value: Any, names: tuple[str, ...]) -> None:
        owner = getattr(value, "__self__", None)
        if value is random or isinstance(owner, random.Random):
            self.generators.add("random")
        elif (
            value is np.random
            or isinstance(owner, np.random.RandomState)
            or (value is np and "random" in names)
        ):
            self.generators.add("numpy")


def compiled(
    value: Any, names: tuple[str, ...], jit: Callable[[FunctionType], Any], done: dict[FunctionType, Any]
) -> Any:
    """What stands for a value that has a fingerprint in a kernel, or in a function that a kernel calls."""
    if value is nock.prange:
        return range
    if is_library_code(value) or not isinstance(value, FunctionType | ModuleType):
        return value
    if isinstance(value, ModuleType):
        module = ModuleType(value.__name__)
        found = {name: vars(value)[name] for name in names if name in vars(value)}
        vars(module).update({name: compiled(item, (), jit, done) for name, item in found.items()})
        return module
    function: Any = getattr(value, ORIGINAL, value)
    if function not in done:
        code = function.__code__
        require_no_formatting(code)
        cells = {name: CellType() for name in code.co_freevars}
        outside = {"__builtins__": function.__builtins__, "__name__": function.__module__}
        done[function] = jit(FunctionType(code, outside, None, function.__defaults__, tuple(cells.values())))
        for name, item in surroundings(function):
            replacement = compiled(item, _names_in(code), jit, done)
            if name in cells:
                cells[name].cell_contents = replacement
            else:
                outside[name] = replacement
    return done[function]
