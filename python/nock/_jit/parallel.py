"""Runs the parts of a `prange` loop on several threads. Kernels release the GIL."""

from __future__ import annotations

import concurrent.futures
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

from nock._native import MAX_THREADS


@functools.cache
def _helpers() -> concurrent.futures.ThreadPoolExecutor:
    return concurrent.futures.ThreadPoolExecutor(MAX_THREADS, "nock.prange")


os.register_at_fork(after_in_child=_helpers.cache_clear)


def run_parts(kernel: Callable[..., Any], parts: Sequence[Sequence[Any]], threads: int) -> list[Any]:
    """The calling thread works too, and does it all if no helper wakes in time."""
    results: list[Any] = [None] * len(parts)
    failures: dict[int, BaseException] = {}
    unclaimed = iter(range(len(parts)))

    def work() -> None:
        while not failures and (place := next(unclaimed, None)) is not None:
            try:
                results[place] = kernel(*parts[place])
            except BaseException as error:  # raised below, once no thread is writing any more
                failures[place] = error

    helpers = [_helpers().submit(work) for _ in range(min(threads, len(parts)) - 1)]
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
