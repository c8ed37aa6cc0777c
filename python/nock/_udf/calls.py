"""Calls of anything: Python functions are inlined, and all others must be known."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from nock._compute.exprs import TRUE
from nock._decline import Decline
from nock._native import Expr, PlanError
from nock._udf import attributes, containers, library, prelude
from nock._udf.bytecode import program_of
from nock._udf.context import FAILURES, Context, Raises, TooLarge, Trouble
from nock._udf.loops import Looping
from nock._udf.machine import Machine
from nock._udf.steps import UNBOUND, Function, is_exception_class, made_exception
from nock._udf.values import (
    Each,
    Guarded,
    Model,
    Native,
    Once,
    Symbolic,
    Table,
    Unroll,
    Value,
    class_of,
    describe,
    tuple_of,
)

MAX_DEPTH = 20
NO_RESULT: Any = object()  # of a function that raises, or does not compile, in every row


class Compiler(Context):
    """`Compiler().compile(function, *arguments)`. `extras` are further functions, as `Native` takes them."""

    def __init__(
        self,
        store: Callable[[Expr], Expr] | None = None,
        extras: dict[Any, Callable[..., Value]] | None = None,
    ) -> None:
        super().__init__(store)
        self._extras = {id(function): compiled for function, compiled in (extras or {}).items()}
        self._depth = 0

    def compile(self, function: Any, /, *args: Value, **kwargs: Value) -> Value:
        """The result, which holds in the rows that meet none of the `hazards`.

        Declines if every row would meet something that does not compile.
        """
        if not set(np.geterr().values()) <= {"warn", "ignore"}:
            raise Decline("NumPy is set to raise on floating-point errors")
        result = NO_RESULT
        try:
            with np.errstate(all="ignore"):
                result = self.call(function, *args, **kwargs)
        except Unroll:
            self.path, self.heap, self.hazards, self.steps = self.root, {}, [], 0
            self.looped = self.looped[:-1]
            return self.compile(function, *args, **kwargs)
        except TooLarge as error:
            self.doubts_if(TRUE, error.reason)
            raise Decline(self.hazards[-1].reason) from None
        except FAILURES as error:
            self.path = self.root
            self.note_failure(error)
        for hazard in self.hazards if result is NO_RESULT else ():
            if hazard.trouble is Trouble.UNKNOWN and hazard.condition is TRUE:
                raise Decline(hazard.reason)
        self.require_some_row()
        return result

    def require_some_row(self) -> None:
        for hazard in self.hazards:
            if hazard.trouble is Trouble.UNKNOWN and hazard.path is self.root and hazard.condition is TRUE:
                raise Decline(hazard.reason)

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        return self.each(lambda _, function: self._call(library.original(function), args, kwargs), function)

    def _call(self, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
        cls = type(function)
        if cls is Function:
            return self._inline(function, args, kwargs)
        if cls is Native:
            return self._natively(function.function, args, kwargs)
        if id(function) in self._extras:
            return self._natively(library.each_argument, (self._extras[id(function)], args, kwargs), {})
        if library.is_known(function):
            return self._natively(library.called, (function, *args), kwargs)
        if cls is types.FunctionType and _is_users(function):
            return self._inline(_taken_apart(function), args, kwargs)
        if cls is types.MethodType and type(function.__func__) is types.FunctionType and _is_users(function):
            return self.call(function.__func__, function.__self__, *args, **kwargs)
        if cls is functools.partial:
            return self.call(function.func, *function.args, *args, **{**function.keywords, **kwargs})
        if cls is types.BuiltinMethodType and attributes.is_bound_to_data(function):
            return self.call(
                attributes.attribute(self, function.__self__, function.__name__), *args, **kwargs
            )
        if cls is types.MethodDescriptorType and args:
            return self.each(lambda _, owner: self._unbound(function, owner, args[1:], kwargs), args[0])
        if is_exception_class(function):
            return made_exception(function)
        if isinstance(function, Symbolic) or not callable(function):
            raise Decline(f"a call of {describe(function)}")
        if type(own := inspect.getattr_static(cls, "__call__")) is types.FunctionType and _is_users(own):
            return self.call(own, function, *args, **kwargs)
        if any(isinstance(value, Model) for value in args) and library.is_numpy_or_pandas(function):
            return self._natively(library.on_model, (function, *args), kwargs)
        raise Decline(f"`{getattr(function, '__name__', cls.__name__)}`")

    def _unbound(
        self, function: Any, owner: Value, args: tuple[Value, ...], kwargs: dict[str, Value]
    ) -> Value:
        """`str.upper(owner)` and its like."""
        if class_of(owner) is not function.__objclass__:
            is_wrong = not isinstance(owner, Model) and not issubclass(class_of(owner), function.__objclass__)
            raise Raises(TypeError) if is_wrong else Decline(f"`{function.__name__}` of {describe(owner)}")
        return self.call(attributes.attribute(self, owner, function.__name__), *args, **kwargs)

    def _natively(
        self, function: Callable[..., Value], args: tuple[Value, ...], kwargs: dict[str, Value]
    ) -> Value:
        try:
            return function(self, *args, **kwargs)
        except TypeError as error:
            if not _is_of_binding(error):
                raise
            raise Decline("a call with these arguments") from None

    def _inline(self, function: Function, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
        program = program_of(function.code)
        variables = self._bound(function, args, kwargs)
        cells = containers.fixed(self, function.cells)
        variables += [UNBOUND] * (len(program.names) - len(variables) - len(cells)) + cells
        self.has_handlers |= bool(function.code.co_exceptiontable)
        machine = Looping(self, function, program)
        if program.is_generator:
            return Once(functools.partial(self._generated, machine, variables))
        return self._run(machine, variables)

    def _run(self, machine: Machine, variables: list[Value]) -> Value:
        if self._depth >= MAX_DEPTH:
            raise Decline(f"calls that nest more than {MAX_DEPTH} deep")
        self._depth += 1
        try:
            return machine.run(variables)
        except PlanError as error:  # in a merge, which belongs to no one path
            raise TooLarge(f"a function of this size ({error})") from None
        finally:
            self._depth -= 1

    def _generated(self, machine: Machine, variables: list[Value]) -> Guarded | Each:
        """A generator runs to its end at once. Python may stop sooner, so it is not known to raise."""
        heap, path, known = self.heap, self.path, len(self.hazards)
        try:
            self._run(machine, variables)
        finally:
            for place, hazard in enumerate(self.hazards[known:], known):
                if hazard.trouble is not Trouble.UNKNOWN:
                    construct = f"a generator that meets {hazard.detail.__name__}"
                    self.hazards[place] = hazard._replace(trouble=Trouble.UNKNOWN, detail=construct)
        if any(self.heap[reference] is not contents for reference, contents in heap.items()):
            raise Decline("a generator that changes a variable or a collection")
        yielded = [(self.kept(where.since(path)), value) for where, value in machine.yielded]
        if all(type(value) is not Each for _, value in yielded):
            return yielded
        if len(yielded) > 1:
            raise Unroll
        each: Each = yielded[0][1].only_where(yielded[0][0])
        return each

    def _bound(self, function: Function, args: tuple[Value, ...], kwargs: dict[str, Value]) -> list[Value]:
        """The parameters' values, in the order of the code's variables."""
        code = function.code
        count, names = code.co_argcount, code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        values, others = dict(zip(names[:count], args, strict=False)), {}
        for name, value in kwargs.items():
            if name not in names[code.co_posonlyargcount :]:
                others[name] = value
            elif name in values:
                raise Raises(TypeError)
            else:
                values[name] = value
        defaults = zip(names[:count][::-1], containers.fixed(self, function.defaults)[::-1], strict=False)
        values = dict(defaults) | library.dict_contents(self, function.keyword_defaults) | values
        takes_more, takes_others = code.co_flags & inspect.CO_VARARGS, code.co_flags & inspect.CO_VARKEYWORDS
        if (
            not values.keys() >= set(names)
            or (len(args) > count and not takes_more)
            or (others and not takes_others)
        ):
            raise Raises(TypeError)
        variables = [values[name] for name in names]
        if takes_more:
            variables.append(tuple_of(args[count:]))
        if takes_others:
            variables.append(self.new(dict, Table(others)))
        return variables


def _is_of_binding(error: TypeError) -> bool:
    """Whether Python refused the arguments of one of our functions, which the user chose."""
    return any(words in str(error) for words in ("() got ", "() takes ", "() missing "))


def _is_users(function: Any) -> bool:
    """What a library does inside is no help in a reason, so its own name is given."""
    scope = function.__globals__
    package = str(scope.get("__name__")).partition(".")[0]
    return scope is vars(prelude) or not (
        package in sys.stdlib_module_names or package in ("numpy", "pandas", "nock")
    )


def _taken_apart(real: Any) -> Function:
    function = Function(real.__code__, (real.__globals__, real.__builtins__))
    function.defaults = real.__defaults__ or ()
    function.keyword_defaults = real.__kwdefaults__ or {}
    function.cells = real.__closure__ or ()
    return function
