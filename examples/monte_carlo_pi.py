"""Estimates pi from random points, in a loop that is compiled and runs on all cores. It needs numba.

Usage: python monte_carlo_pi.py [POINTS]
"""

import sys

import numpy as np

import nock


@nock.jit(strict=True)
def estimate_pi(points: int) -> float:
    inside = 0
    for _ in nock.prange(points):
        x, y = np.random.random(), np.random.random()
        if x * x + y * y < 1:
            inside += 1
    return 4 * inside / points


if __name__ == "__main__":
    print(f"pi is about {estimate_pi(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000_000):.4f}")
