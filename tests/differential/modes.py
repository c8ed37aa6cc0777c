"""The ways to run the engine, none of which may change an answer."""

import contextlib
import gc
import os
import warnings
import zlib
from dataclasses import dataclass

import pandas as pd

import nock
from nock import _native
from nock._options import options, switches

_OWNERS = {
    **dict.fromkeys(("threads", "memory_limit", "spill_dir", "min_rows", "eager", "on_fallback"), options),
    **dict.fromkeys(
        ("optimize", "batch_rows", "morsel_rows", "spill_bytes", "baseline_kernels", "kept_csv_bytes"),
        switches,
    ),
    **dict.fromkeys(("cache_dir", "cache_limit", "store_dir", "store_disk_dir", "store_capacity"), options),
}


def modes(batch_rows):
    small = {"batch_rows": batch_rows, "morsel_rows": batch_rows}
    return {
        "default": {},
        "optimiser off": {"optimize": False},
        "small batches, 1 thread": {**small, "threads": 1},
        "small batches, 8 threads": {**small, "threads": 8},
        "baseline kernels": {"baseline_kernels": True},
    }


def spilling(batch_rows):
    """No operator holds more than about a batch, so that even a few rows are split among spill files."""
    return {
        "batch_rows": batch_rows,
        "morsel_rows": batch_rows,
        "spill_bytes": 100 * batch_rows,
        "threads": 2,
    }


@contextlib.contextmanager
def settings(**changes):
    """Changes options and test switches, and afterwards puts all of them back."""
    saved = {name: getattr(owner, name) for name, owner in _OWNERS.items()}
    try:
        for name, value in changes.items():
            setattr(_OWNERS[name], name, value)
        yield
    finally:
        for name, value in saved.items():
            setattr(_OWNERS[name], name, value)


@contextlib.contextmanager
def on_engine(**changes):
    """Installs nock, sends it everything however small, and makes a fallback an error."""
    with settings(**{"min_rows": 0, "on_fallback": "raise", **changes}):
        nock.install()
        try:
            yield
        finally:
            nock.uninstall()


@dataclass(frozen=True)
class Raised:
    """An exception without its traceback, which would keep frames alive."""

    type: type
    message: str


def frames_in(value):
    if isinstance(value, pd.DataFrame | pd.Series):
        return [value]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return [frame for item in items for frame in frames_in(item)]


def outcome_of(program, catch=Exception):
    """What `program()` gives, all of it computed, or what it raises."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            value = program()
            nock.collect(*frames_in(value))
        except catch as error:
            return Raised(type(error), str(error))
    return value


def bytes_held():
    gc.collect()
    return nock.memory().current


def in_every_mode(run, seed, batch_rows=3, share=(0, 1)):
    """Calls `run(**settings)`, which checks one answer, in each mode and then short of memory.

    Short of memory, one seed in three must first give the answer while everything spills.
    The limit is then a share of what the first mode needed, which `seed` picks. Under it `run` may raise
    MemoryError instead. Returns whether it did. Nothing may stay allocated either way.

    Several calls can share the modes out: with `share=(i, n)`, the first and every nth from the ith run.
    """
    if os.environ.get("NOCK_TEST_ON_RANKS"):
        return _in_modes_for_ranks(run, seed, batch_rows)
    turn, turns = share
    before = bytes_held() if nock.memory().current else 0
    needed = None
    default, *others = modes(batch_rows).items()
    for name, mode in [default, *others[turn::turns]]:
        _native.reset_peak_memory()
        with _named(f"{name} {mode}"):
            run(**mode)
        needed = needed or max(nock.memory().peak - before, 1)
    if len(others) % turns != turn:
        return False
    if zlib.crc32(seed.encode()) % 3 == 0 or os.environ.get("NOCK_TEST_EXHAUSTIVE"):
        with _named(f"everything spills {spilling(batch_rows)}"):
            run(**spilling(batch_rows))
    limit = before + 1 + int(needed * (zlib.crc32(seed.encode()) % 128) / 100)
    refused = False
    with _named(f"memory_limit={limit}"):
        try:
            run(memory_limit=limit)
        except MemoryError:
            refused = True
        if nock.memory().current > before:
            leaked = bytes_held() - before
            assert leaked <= 0, f"{leaked} bytes stay allocated"
    return refused


def _in_modes_for_ranks(run, seed, batch_rows):
    """Ranks hold different amounts, so none of these has a limit that depends on what was needed."""
    known = {**modes(batch_rows), "everything spills": spilling(batch_rows)}
    extra = ("small batches, 1 thread", "small batches, 8 threads", "everything spills", "optimiser off")
    turn = zlib.crc32(seed.encode()) % (3 * len(extra))
    for name in ("default", *(extra if os.environ.get("NOCK_TEST_EXHAUSTIVE") else extra[turn : turn + 1])):
        with _named(f"{name} {known[name]}"):
            run(**known[name])
    return False


@contextlib.contextmanager
def _named(mode):
    try:
        yield
    except Exception as error:
        error.add_note(f"mode: {mode}")
        raise
