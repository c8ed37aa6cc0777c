"""A loop that may meet distributed arrays. If it is a `prange` loop, each rank runs some of its steps."""

from __future__ import annotations

import ast
import functools
import itertools
from typing import Any

import numpy as np

from nock import _ranks
from nock._jit import kernel, loop
from nock._jit.reductions import Reduction, Uses
from nock._jit.scope import NotCompiled
from nock._jit.spread import effects, shares
from nock._jit.spread.shares import Share

_OWN = "_nock_own_"  # before an array's name: this rank's rows. The name itself then stands for its size.


class Loop(loop.Loop):
    def __init__(self, function: Any, shape: loop.Shape) -> None:
        super().__init__(function, shape)
        uses, counter = Uses(shape.node), getattr(getattr(shape.node, "target", None), "id", "")
        used = {name: found for name in self.inputs if (found := uses.of(name))}
        self.only_measured = set(self.inputs) - used.keys()
        self.only_by_row = {
            name
            for name, found in used.items()
            if all(effects.is_row_of(one, counter, uses) for one in found)
        }
        self.only_rebound = {
            name
            for name, found in used.items()
            if all(
                isinstance(one.ctx, ast.Store) and not isinstance(uses.parents[one], ast.AugAssign)
                for one in found
            )
        }
        self.outcome: str | None = None  # of a `prange` loop's last run

    def _prepare(self, found: dict[str, Any]) -> tuple[loop.Kernel, dict[str, Any]] | str | None:
        arrays = {name: value for name, value in found.items() if type(value) is Share}
        sizes = {name: arrays.pop(name).outline() for name in self.only_measured & arrays.keys()}
        if self.shape.is_parallel:
            return self._prepare_parallel(found | sizes, arrays)
        if arrays.keys() - self.only_rebound:
            return None  # Python drives the operations on them
        return super()._prepare(found | sizes | {name: one.whole() for name, one in arrays.items()})

    def _prepare_parallel(
        self, found: dict[str, Any], arrays: dict[str, Share]
    ) -> tuple[loop.Kernel, dict[str, Any]] | str | None:
        self.outcome = "every rank runs all of it, as it is empty or not compiled"
        own = self._distributed(found, arrays)
        given = found | {name: one.outline() if name in own else one.whole() for name, one in arrays.items()}
        prepared = super()._prepare(given | {_OWN + name: one.own() for name, one in own.items()})
        if isinstance(prepared, tuple):
            compiled, data = prepared
            why = compiled.why_alone or self._obstacle(compiled, data)
            self.outcome = f"every rank runs all of it: {why}" if why else "spans the ranks"
            if not why:
                return prepared
            prepared = why if own else (compiled._replace(why_alone=why), data)
        if not own or prepared is None:
            return prepared
        for array in own.values():
            array.whole(f"the loop at line {self.shape.node.lineno} cannot span the ranks")
        return self._prepare_parallel(found, arrays)

    def _distributed(self, found: dict[str, Any], arrays: dict[str, Share]) -> dict[str, Share]:
        """Gathers the arrays whose shares do not suit the loop's steps, and gives those that are left."""
        steps = self._steps(found) if arrays else None
        rows = None
        for name, array in arrays.items():
            is_within = (
                steps is not None and steps.step == 1 and steps.start >= 0 and steps.stop <= array.rows
            )
            if is_within and name in self.only_by_row and not array.is_turned and rows in (None, array.rows):
                rows = rows if array.holds_all else array.rows
            else:
                array.whole(f"the loop at line {self.shape.node.lineno} does not go through its rows in step")
        return {name: array for name, array in arrays.items() if not array.holds_all}

    def _obstacle(self, compiled: loop.Kernel, data: dict[str, Any]) -> str | None:
        """What keeps the rows that one rank writes from being those of no other."""
        steps = self._steps(data)
        assert steps is not None and compiled.reductions is not None
        copied = [name for name in compiled.written if _OWN + name not in data]
        if copied and min(steps[0], steps[-1]) < 0:
            return "it writes to rows that are counted from the end"
        changed = [*copied, *(one.name for one in compiled.reductions if type(data[one.name]) is np.ndarray)]
        for first, second in itertools.combinations(changed, 2):
            if np.may_share_memory(data[first], data[second]):
                return f"it writes to {first} and {second}, which may overlap"
        return None

    def _compile(
        self, data: dict[str, Any], code: dict[str, Any], generators: list[str], checks_indexes: bool
    ) -> loop.Kernel:
        if not self.shape.is_parallel:
            return super()._compile(data, code, generators, checks_indexes)
        node = self._node_for(data, code)
        own = {name for name in data if _OWN + name in data}
        try:
            reductions = self._reductions(node, data)
            written = effects.rows_written(node, data, code, frozenset(one.name for one in reductions))
        except NotCompiled as reason:
            if own:
                raise
            why = str(reason).replace("·", ".")
            return super()._compile(data, code, generators, checks_indexes)._replace(why_alone=why)
        if effects.code_used(node, code).has_numba_functions:
            generators = ["numpy", "random"]  # an earlier loop may have seeded numba's alike on all ranks
        if own:
            node.iter.args = node.iter.args[:1] * 2  # so that the counter is a start plus `kernel.STEP`
            node = _OwnRows(own).visit(node)
        compiled = self._compile_part(node, reductions, data, code, generators, checks_indexes)
        return compiled._replace(written=tuple(written))

    def _run_in_parts(
        self, compiled: loop.Kernel, reductions: list[Reduction], data: dict[str, Any]
    ) -> dict[str, Any]:
        if compiled.why_alone:
            return super()._run_in_parts(compiled, reductions, data)
        steps = self._steps(data)
        assert steps is not None
        rows = next((len(data[name]) for name in data if _OWN + name in data), None)
        if rows is None:
            origin, edges = steps, shares.even_edges(len(steps))
            places = range(*edges[_ranks.rank() :][:2])
        else:
            origin = range(rows)[shares.own_rows(rows)]
            edges = [min(max(edge - steps.start, 0), len(steps)) for edge in shares.edges_for(rows)]
            first, end = (steps.start + edge - origin.start for edge in edges[_ranks.rank() :][:2])
            places = range(first, end)
        # All ranks draw alike from Python's generators, which so stay alike.
        seeds = np.random.default_rng([_ranks.rank(), *kernel.seeds(compiled.generators)])
        failure: Exception | None = None

        def run() -> list[list[Any]]:
            if failure is not None:
                raise failure
            folded = zip(reductions, zip(*parts, strict=True), strict=False)
            return [[functools.reduce(one.fold.combine, values) for one, values in folded]] if parts else []

        def next_seeds() -> Any:
            return seeds.integers(2**32, size=len(compiled.generators)).tolist()

        try:
            parts = self._run_steps(compiled, reductions, data, origin, places, next_seeds) if places else []
        except Exception as error:  # raised on all ranks, once their arrays are alike again
            failure = error
        for name in compiled.written:
            if _OWN + name not in data:
                _exchange_rows(data[name], [steps[first:end] for first, end in itertools.pairwise(edges)])
        totals = [part for found in shares.from_all(len(steps), run) for part in found]
        return self._results(reductions, data, totals, steps)


def _exchange_rows(array: np.ndarray, steps: list[range]) -> None:
    """Gives every rank the rows at each rank's steps."""
    ascending = (one if one.step > 0 else one[::-1] for one in steps)
    views = [array[one.start : one.stop : one.step] if one else array[:0] for one in ascending]
    for rank, rows in enumerate(shares.from_all(len(array), views[_ranks.rank()].view)):
        if rank != _ranks.rank():
            views[rank][...] = rows


class _OwnRows(ast.NodeTransformer):
    """Makes `x[i, j]` index this rank's rows of `x`."""

    def __init__(self, arrays: set[str]) -> None:
        self.arrays = arrays

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if isinstance(node.value, ast.Name) and node.value.id in self.arrays:
            counter: Any = node.slice.elts[0] if isinstance(node.slice, ast.Tuple) else node.slice
            node.value.id, counter.id = _OWN + node.value.id, kernel.STEP
        return self.generic_visit(node)
