"""A loop as a function of its own, compiled by numba for one set of types."""

from __future__ import annotations

import ast
import copy
import functools
import random
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nock._jit import values
from nock._jit.liveness import LoopNode
from nock._jit.scope import NotCompiled

STEP = "_nock_step"  # in a part of a `prange` loop, the number of strides from the start

_SEEDERS = {"numpy": "_nock_numpy.random.seed", "random": "_nock_random.seed"}


def seeds(generators: Sequence[str]) -> list[int]:
    """numba has generators of its own. Seeding them from Python's keeps a seeded program repeatable."""
    return [
        random.getrandbits(32) if name == "random" else int(np.random.randint(2**32)) for name in generators
    ]


class _Returns(ast.NodeTransformer):
    def visit_Return(self, node: ast.Return) -> ast.AST:
        parts = [ast.Constant(True), node.value or ast.Constant(None), ast.Constant(None)]
        return ast.copy_location(ast.Return(ast.Tuple(parts, ast.Load())), node)


def _statements(text: str, place: ast.AST) -> list[Any]:
    module = ast.parse(text)
    for part in ast.walk(module):
        ast.copy_location(part, place)
    return module.body


def whole(
    loop: LoopNode, parameters: Sequence[str], generators: Sequence[str], results: Sequence[str]
) -> Any:
    """It takes a seed for each generator and then the parameters. It gives whether the loop returned, what it
    returned, and otherwise the results."""
    seeded = [f"_nock_seed_{name}" for name in generators]
    seeding = [f"{_SEEDERS[name]}(_nock_seed_{name})" for name in generators]
    ending = f"return False, None, ({''.join(f'{name}, ' for name in results)}0,)"
    (function,) = _statements(
        f"def _nock_loop({', '.join([*seeded, *parameters])}): {'; '.join([*seeding, ending])}", loop
    )
    function.body.insert(-1, _Returns().visit(copy.deepcopy(loop)))
    return function


def part(loop: ast.For, parameters: Sequence[str], generators: Sequence[str], results: Sequence[str]) -> Any:
    """Some steps of a `prange` loop. Their bounds, and its start and stride, precede the parameters."""
    assert isinstance(loop.iter, ast.Call) and isinstance(loop.target, ast.Name)
    counter = STEP if len(loop.iter.args) == 1 else f"_nock_start + {STEP} * _nock_stride"
    # A counter that the compiler knows is not negative needs no test for indexing from the end.
    (steps,) = _statements(
        f"for {STEP} in _nock_range(_nock_max(_nock_first, 0), _nock_end): {loop.target.id} = {counter}",
        loop,
    )
    steps.body += loop.body
    bounds = ["_nock_first", "_nock_end", "_nock_start", "_nock_stride"]
    return whole(steps, [*bounds, *parameters], generators, results)


def compiled(
    function: ast.FunctionDef,
    filename: str,
    code: Mapping[str, Any],
    arguments: Sequence[Any],
    checks_indexes: bool,
) -> Any:
    try:
        import numba
        from numba.core import errors
    except ImportError as error:
        raise NotCompiled(
            f"numba cannot be imported ({error}); install it with pip install 'nock[jit]'"
        ) from None
    has_arrays = any(isinstance(argument, np.ndarray) for argument in arguments)
    jit = functools.partial(
        numba.njit, nogil=True, boundscheck=True, error_model="numpy" if has_arrays else "python"
    )
    done: dict[Any, Any] = {}
    outside = {name: values.compiled(value, (), jit, done) for name, value in code.items()}
    outside |= {
        "__name__": __name__,
        "_nock_numpy": np,
        "_nock_random": random,
        "_nock_range": range,
        "_nock_max": max,
    }
    try:
        exec(compile(ast.fix_missing_locations(ast.Module([function], [])), filename, "exec"), outside)
        values.require_no_formatting(outside[function.name].__code__)
        kernel: Any = jit(outside[function.name], boundscheck=checks_indexes)
        if not numba.config.DISABLE_JIT:
            kernel.compile(tuple(map(numba.typeof, arguments)))
    except (
        errors.NumbaError,
        errors.UnsupportedBytecodeError,
        NotImplementedError,
        ImportError,
        SyntaxError,
    ) as error:
        raise NotCompiled(f"numba cannot compile the loop: {_gist(error)}") from None
    return kernel


def _gist(error: Exception) -> str:
    """The first lines of numba's message that say something, and the line that it points at."""
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    lines = (line.strip() for line in re.split(r"\n\s*(?:There are|During:|File )", text)[0].splitlines())
    said = " ".join(line for line in lines if line and not line.startswith("Failed in nopython"))[:300]
    place = re.search(r'File ".*", line (\d+)', text)
    return f"{said} (line {place[1]})" if place else said
