"""One example's loop in one engine's process."""

import argparse
import functools
import importlib
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench.worker import Outcome, time_runs

STEPS = 20


@functools.cache
def under_numba(threads: int) -> dict[str, Callable[..., Any]]:
    import numba

    numba.set_num_threads(threads)

    @numba.njit(parallel=True)
    def estimate_pi(points: int) -> float:
        inside = 0
        for _ in numba.prange(points):
            x, y = np.random.random(), np.random.random()
            if x * x + y * y < 1:
                inside += 1
        return 4 * inside / points

    # numba would race on `gradient[j] += ...`. So each thread gets a block of rows, and its own sums.
    @numba.njit(parallel=True)
    def descend(x: np.ndarray, y: np.ndarray, steps: int) -> np.ndarray:
        rows, columns = x.shape
        weights = np.zeros(columns)
        for _ in range(steps):
            gradients = np.zeros((threads, columns))
            for block in numba.prange(threads):
                gradient = np.zeros(columns)
                for i in range(max(rows * block // threads, 0), rows * (block + 1) // threads):
                    score = 0.0
                    for j in range(columns):
                        score += x[i, j] * weights[j]
                    error = 1 / (1 + math.exp(-score)) - y[i]
                    for j in range(columns):
                        gradient[j] += error * x[i, j]
                gradients[block] = gradient
            for j in range(columns):
                weights[j] -= 5 * gradients[:, j].sum() / rows
        return weights

    return {"monte_carlo_pi": estimate_pi, "logistic_regression": descend}


@functools.cache
def example(name: str) -> Any:
    sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
    return importlib.import_module(name)


def measure(engine: str, threads: int, job: tuple[str, argparse.Namespace]) -> Outcome:
    name, args = job
    module = example(name)
    if name == "monte_carlo_pi":
        function, arguments = module.estimate_pi, [args.points]
    else:
        loans = module.sample_loans(args.rows)
        x = np.asfortranarray((loans.drop(columns="defaulted").to_numpy() - 50) / 10)
        function, arguments = module.descend, [x, loans["defaulted"].to_numpy(float), STEPS]
    function = function if engine == "nock" else under_numba(threads)[name]
    return time_runs([lambda: function(*arguments)], args.repeats, args.clock)
