"""One loop of a `nock.jit` function, at the moment when it is reached."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Hashable, Mapping
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nock._jit import bounds, kernel, parallel, values
from nock._jit.liveness import Liveness, LoopNode, Names, bound_by, read_by
from nock._jit.reductions import Reduction, Uses, reductions_of
from nock._jit.scope import NotCompiled, fall_back
from nock._jit.values import ABSENT
from nock._options import options

RETURNED = "return"  # among a loop's results, what a `return` in it gave

_CHEAP_TO_COPY = 1 << 14  # bytes
_MOST_KERNELS = 64


class Shape(NamedTuple):
    """What the function's text says of a loop."""

    node: LoopNode
    outputs: Names  # that it binds, and that may be read after it
    needed_on_error: Names  # likewise, by a handler
    shared: Names  # likewise, by an inner function
    is_parallel: bool
    walks_rows: bool


class Kernel(NamedTuple):
    run: Callable[..., Any]
    results: list[str]
    generators: list[str]
    reductions: list[Reduction] | None  # None if it runs the whole loop
    why_serial: str | None
    why_alone: str | None = None  # among ranks: why each runs all the steps
    written: tuple[str, ...] = ()  # among ranks: the arrays to whose rows it writes


class _Attributes(ast.NodeTransformer):
    """Makes `self.rate` a variable of its own."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = variables

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        name = _attribute_variable(getattr(node.value, "id", ""), node.attr)
        if name in self.variables:
            return ast.copy_location(ast.Name(name, node.ctx), node)
        return self.generic_visit(node)


def _attribute_variable(owner: str, attribute: str) -> str:
    return f"{owner}·{attribute}"  # a character that may be in a name, but never is


class Loop:
    def __init__(self, function: Any, shape: Shape) -> None:
        node, code = shape.node, function.__code__
        self.shape = shape
        self.filename = code.co_filename
        self.outside = function.__globals__, function.__builtins__
        self.locals = frozenset((*code.co_varnames, *code.co_cellvars, *code.co_freevars))
        self.inputs = sorted(Liveness().before([node], shape.outputs))
        self.attribute_names = tuple({one.attr for one in ast.walk(node) if isinstance(one, ast.Attribute)})
        uses = Uses(node)
        self.attributes = {name: _attributes_read(name, uses) for name in self.inputs}
        self.only_indexed = {name for name in self.inputs if _is_only_indexed(name, uses)}
        self.iterated = read_by(node.iter) if isinstance(node, ast.For) else frozenset()
        self.counts = isinstance(node, ast.While) or shape.is_parallel or "range" in self.iterated
        self.indexed_by_counter = _indexed_by(bound_by(node), node) if self.counts else {}
        self.reaches: dict[Names, list[bounds.Reach] | None] = {}
        self.kernels: dict[Hashable, Kernel | str] = {}

    def __call__(self, variables: Mapping[str, Any]) -> dict[str, Any] | None:
        """The new values of its outputs, or None to have Python run the loop."""
        found = {name: value for name in self.inputs if (value := self._find(name, variables)) is not ABSENT}
        try:
            prepared = self._prepare(found)
        except NotCompiled as reason:
            prepared = str(reason)
        if isinstance(prepared, str):
            fall_back(self.filename, self.shape.node.lineno, prepared)
        if not isinstance(prepared, tuple):
            return None
        compiled, data = prepared
        if compiled.why_serial is not None:
            fall_back(self.filename, self.shape.node.lineno, compiled.why_serial)
        if compiled.reductions is not None:
            return self._run_in_parts(compiled, compiled.reductions, data)
        has_returned, returned, results = compiled.run(*kernel.seeds(compiled.generators), *data.values())
        return {RETURNED: returned} if has_returned else dict(zip(compiled.results, results, strict=False))

    def _find(self, name: str, variables: Mapping[str, Any]) -> Any:
        if name in variables or name in self.locals:
            return variables.get(name, ABSENT)
        return self.outside[0].get(name, self.outside[1].get(name, ABSENT))

    def _prepare(self, found: dict[str, Any]) -> tuple[Kernel, dict[str, Any]] | str | None:
        """A kernel and its arguments; or why there is none; or None if the loop is not one over numbers."""
        data: dict[str, Any] = {}
        code: dict[str, Any] = {}
        others: dict[str, Any] = {}
        for name, value in found.items():
            self._sort(name, value, data, code, others)
        if not self._is_numeric(data, others):
            return None
        used = values.Code()
        fingerprints = [
            (name, used.fingerprint(name, one, self.attribute_names)) for name, one in code.items()
        ]
        if (used.has_parallel_loops and not self.shape.is_parallel) or self._is_empty(data):
            return None
        if self.shape.needed_on_error:
            return f"a handler may read {min(self.shape.needed_on_error)}, which the loop changes"
        if stale := used.read_from_outside & self.shape.shared:
            return f"a function that the loop calls reads {min(stale)}, which the loop changes"
        checks_indexes = not self._indexes_are_within(data)
        key = (
            checks_indexes,
            *fingerprints,
            *((name, values.data_kind(value)) for name, value in data.items()),
        )
        compiled = self.kernels.get(key)
        if compiled is None:
            if len(self.kernels) >= _MOST_KERNELS:
                self.kernels.clear()
            try:
                compiled = self._compile(data, code, sorted(used.generators), checks_indexes)
            except NotCompiled as reason:
                compiled = str(reason)
            self.kernels[key] = compiled
        return compiled if isinstance(compiled, str) else (compiled, data)

    def _sort(
        self, name: str, value: Any, data: dict[str, Any], code: dict[str, Any], others: dict[str, Any]
    ) -> None:
        if values.data_kind(value) is not None:
            data[name] = value
        elif values.is_library_code(value) or (
            type(value) is FunctionType and not values.is_about_frames(value)
        ):
            code[name] = value
        elif self.attributes.get(name) and not values.is_about_frames(value):
            parts = {one: values.plain_attribute(value, one) for one in self.attributes[name]}
            if any(part is ABSENT for part in parts.values()):
                others[name] = value
            else:
                for attribute, part in parts.items():
                    self._sort(_attribute_variable(name, attribute), part, data, code, others)
        else:
            others[name] = value

    def _is_numeric(self, data: dict[str, Any], others: dict[str, Any]) -> bool:
        """Whether to compile it; `others` have then become `data`. Raises if it should be, but cannot."""
        frames = {name: value for name, value in others.items() if values.is_about_frames(value)}
        series = {name for name in self.iterated & frames.keys() if isinstance(frames[name], pd.Series)}
        if self.shape.walks_rows or any(
            name in frames and not (is_direct and isinstance(frames[name], pd.DataFrame))
            for name, is_direct in self.indexed_by_counter.items()
        ):
            raise NotCompiled("the loop takes a frame's rows one by one; give it arrays, from to_numpy()")
        if frames.keys() - series and not (series or self.shape.is_parallel):
            return False  # it builds a plan
        if not (self.counts or series or any(type(value) is np.ndarray for value in data.values())):
            return False
        for name, value in others.items():
            array = self._as_array(name, value) if frames.keys() <= series else None
            if array is None or values.data_kind(array) is None:
                subject = "what it runs over" if name.startswith("_nock_") else name.replace("·", ".")
                raise NotCompiled(f"the loop uses {subject}, {_described(value)}")
            data[name] = array
        return True

    def _as_array(self, name: str, value: Any) -> np.ndarray | None:
        if isinstance(value, pd.Series):
            return (
                value.to_numpy() if isinstance(value.dtype, np.dtype) and value.dtype.kind in "biuf" else None
            )
        if type(value) in (list, range) and (name in self.only_indexed or name in self.iterated):
            return np.array(value) if set(map(type, value)) in ({int}, {float}, set()) else None
        return None

    def _steps(self, data: Mapping[str, Any]) -> range | None:
        node = self.shape.node
        if not isinstance(node, ast.For) or not isinstance(node.iter, ast.Call):
            return None
        if not self.shape.is_parallel and getattr(node.iter.func, "id", None) != "range":
            return None
        limits = [data.get(getattr(argument, "id", "")) for argument in node.iter.args]
        return range(*limits)  # type: ignore[arg-type]

    def _is_empty(self, data: Mapping[str, Any]) -> bool:
        """Python does that better: it leaves the outputs' types, and those that are unset, as they are."""
        steps = self._steps(data)
        if steps is not None:
            return not steps
        return any(getattr(data.get(name), "shape", ())[:1] == (0,) for name in self.iterated)

    def _indexes_are_within(self, data: dict[str, Any]) -> bool:
        names = frozenset(data)
        if names not in self.reaches:
            node = _Attributes(data).visit(copy.deepcopy(self.shape.node))
            self.reaches[names] = bounds.reaches_of(node, names, self.shape.is_parallel)
        reaches = self.reaches[names]
        return reaches is not None and bounds.are_within(reaches, data)

    def _compile(
        self, data: dict[str, Any], code: dict[str, Any], generators: list[str], checks_indexes: bool
    ) -> Kernel:
        node, why_serial = self._node_for(data, code), None
        if self.shape.is_parallel:
            try:
                reductions = self._reductions(node, data)
            except NotCompiled as reason:
                why_serial = f"prange runs on one thread: {str(reason).replace('·', '.')}"
            else:
                return self._compile_part(node, reductions, data, code, generators, checks_indexes)
        results = sorted(self.shape.outputs)
        function = kernel.whole(node, list(data), generators, results)
        arguments = [*[0] * len(generators), *data.values()]
        run = kernel.compiled(function, self.filename, code, arguments, checks_indexes)
        return Kernel(run, results, generators, None, why_serial)

    def _node_for(self, data: dict[str, Any], code: dict[str, Any]) -> Any:
        return _Attributes({**data, **code}).visit(copy.deepcopy(self.shape.node))

    def _reductions(self, node: ast.For, data: dict[str, Any]) -> list[Reduction]:
        if any(type(value) is np.random.Generator for value in data.values()):
            raise NotCompiled("its iterations share a Generator; the functions of np.random do not")
        reductions = reductions_of(node, frozenset(data), self.shape.outputs)
        if any(isinstance(data[one.name], str | tuple) for one in reductions):
            raise NotCompiled("it accumulates a string or a tuple, whose order matters")
        return reductions

    def _compile_part(
        self,
        node: ast.For,
        reductions: list[Reduction],
        data: dict[str, Any],
        code: dict[str, Any],
        generators: list[str],
        checks_indexes: bool,
    ) -> Kernel:
        results = [reduction.name for reduction in reductions]
        first = data | {one.name: one.start(data[one.name]) for one in reductions}
        function = kernel.part(node, list(data), generators, results)
        arguments = [*[0] * len(generators), 0, 0, 0, 0, *first.values()]
        run = kernel.compiled(function, self.filename, code, arguments, checks_indexes)
        return Kernel(run, results, generators, reductions, None)

    def _run_in_parts(
        self, compiled: Kernel, reductions: list[Reduction], data: dict[str, Any]
    ) -> dict[str, Any]:
        steps = self._steps(data)
        assert steps is not None
        parts = self._run_steps(
            compiled, reductions, data, steps, range(len(steps)), lambda: kernel.seeds(compiled.generators)
        )
        return self._results(reductions, data, parts, steps)

    def _run_steps(
        self,
        compiled: Kernel,
        reductions: list[Reduction],
        data: dict[str, Any],
        steps: range,
        places: range,
        next_seeds: Callable[[], list[int]],
    ) -> list[Any]:
        """Runs the steps at these places, and gives what each part has accumulated.

        The parts, and so a float sum's bits, depend only on the numbers of steps and threads.
        """
        threads = options.threads
        copied = sum(getattr(data[one.name], "nbytes", 0) for one in reductions)
        edges = [places.start + edge for edge in parallel.cut(len(places), threads, copied > _CHEAP_TO_COPY)]
        seeds = [next_seeds() for _ in edges[1:]]

        def run_part(place: int) -> Any:
            own = data | {one.name: one.start(data[one.name]) for one in reductions}
            return compiled.run(
                *seeds[place], *edges[place : place + 2], steps.start, steps.step, *own.values()
            )[2]

        return parallel.run_parts(run_part, len(seeds), threads)

    def _results(
        self, reductions: list[Reduction], data: dict[str, Any], parts: list[Any], steps: range
    ) -> dict[str, Any]:
        results = {
            one.name: one.total(data[one.name], [part[place] for part in parts])
            for place, one in enumerate(reductions)
        }
        return results | {self.shape.node.target.id: steps[-1]}  # type: ignore[union-attr]


def _described(value: Any) -> str:
    if isinstance(value, np.ndarray | pd.Series):
        return f"a {type(value).__name__} of {value.dtype}"
    return "an integer of over 64 bits" if type(value) is int else f"a {type(value).__name__}"


def _attributes_read(name: str, uses: Uses) -> list[str]:
    """Empty if the variable has any other use."""
    parents = [parent for node, parent in uses.parents.items() if getattr(node, "id", None) == name]
    read = [one.attr for one in parents if isinstance(one, ast.Attribute) and isinstance(one.ctx, ast.Load)]
    return sorted(set(read)) if len(read) == len(parents) else []


def _is_only_indexed(name: str, uses: Uses) -> bool:
    """Whether a list and an array of its items would do the same."""

    def is_alike(node: ast.Name) -> bool:
        parent, indexes = uses.parents[node], uses.indexes(node)
        if isinstance(parent, ast.For):
            return parent.iter is node
        return len(indexes) == 1 and not isinstance(indexes[0], ast.Slice) and not uses.is_written(node)

    return all(map(is_alike, uses.of(name)))


def _indexed_by(counters: Names, loop: LoopNode) -> dict[str, bool]:
    """The variables at the root of `x[i]` or `x.iloc[i, 0]`, and whether they are always indexed directly."""
    found: dict[str, bool] = {}
    for node in ast.walk(loop):
        if not isinstance(node, ast.Subscript):
            continue
        index = node.slice.elts[0] if isinstance(node.slice, ast.Tuple) and node.slice.elts else node.slice
        is_counter = getattr(index, "id", None) in counters and _counts_in(index, loop)
        root = node.value
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        if is_counter and isinstance(root, ast.Name):
            found[root.id] = found.get(root.id, True) and root is node.value
    return found


def _counts_in(index: Any, loop: LoopNode) -> bool:
    """As a loop's variable or by `+=`, unlike a mask that the loop makes."""
    stepped = (one.target for one in ast.walk(loop) if isinstance(one, ast.For | ast.AugAssign))
    return index.id in bound_by(*stepped)
