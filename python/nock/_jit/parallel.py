"""Runs the parts of a `prange` loop on several threads. Kernels release the GIL."""

from __future__ import annotations

import concurrent.futures
import functools
import os
from collections.abc import Callable
from typing import Any

from nock._native import MAX_THREADS

_FINEST_SHARE = 8  # of one thread's work


@functools.cache
def _helpers() -> concurrent.futures.ThreadPoolExecutor:
    return concurrent.futures.ThreadPoolExecutor(MAX_THREADS, "nock.prange")


os.register_at_fork(after_in_child=_helpers.cache_clear)


def cut(steps: int, threads: int, evenly: bool) -> list[int]:
    """The edges of the parts: one part for each thread, or else ever shorter ones, to end together."""
    edges, shortest = [0], -(-steps // (threads if evenly or threads == 1 else threads * _FINEST_SHARE))
    while edges[-1] < steps:
        share = (steps - edges[-1]) * 2 // (3 * threads)
        edges.append(min(steps, edges[-1] + max(share, shortest)))
    return edges


def run_parts(run_part: Callable[[int], Any], count: int, threads: int) -> list[Any]:
    """The calling thread works too, and does it all if no helper wakes in time."""
    results: list[Any] = [None] * count
    failures: dict[int, BaseException] = {}
    unclaimed = iter(range(count))

    def work() -> None:
        while not failures and (place := next(unclaimed, None)) is not None:
            try:
                results[place] = run_part(place)
            except BaseException as error:  # raised below, once no thread is writing any more
                failures[place] = error

    helpers = [_helpers().submit(work) for _ in range(min(threads, count) - 1)]
    try:
        work()
    finally:
        for _ in unclaimed:
            pass
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    if failures:
        raise failures[min(failures)]
    return results
