"""Joins the other ranks, and arranges for one program to do the same on all of them and to be heard once."""

from __future__ import annotations

import collections
import contextlib
import io
import os
import pickle
import random
import secrets
import site
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

from nock import _native
from nock._options import is_set, options
from nock._ranks import all_gather, are_joined, count, ending, rank


class _Member(NamedTuple):
    """What a rank would take if it were alone on its host."""

    host: str
    container: str
    cores: frozenset[int]
    threads: int
    memory: int
    hash_of_text: int
    generators: tuple[Any, ...]  # empty except for rank 0


def join() -> None:
    multiprocessing = sys.modules.get("multiprocessing")
    if not is_set("NOCK_MPI", True) or (multiprocessing and multiprocessing.parent_process()):
        return
    # PyPI's packages of MPI install into the environment's own folders.
    folders = (os.fsencode(os.path.join(prefix, "lib")) for prefix in (sys.prefix, site.getuserbase()))
    try:
        _native.join_ranks(*folders)
    except _native.EngineError as error:
        raise RuntimeError(f"nock cannot join the other ranks: {error.args[1]}") from None
    os.environ["NOCK_MPI"] = "0"  # for this rank's children
    if count() == 1:
        return
    members: list[_Member] = list(map(pickle.loads, all_gather("importing nock", pickle.dumps(_describe()))))
    ending.watch(hashes_differ=len({member.hash_of_text for member in members}) > 1)
    _share_hosts(members)
    _share_generators(*members[0].generators)
    if rank() > 0:
        _fall_silent()
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # or it is lost if another rank stops the job


def _describe() -> _Member:
    return _Member(
        host=_contents("/proc/sys/kernel/random/boot_id") or os.uname().nodename,
        container=_contents("/proc/self/cgroup"),
        cores=frozenset(os.sched_getaffinity(0)),
        threads=_native.default_settings()[0],
        memory=_native.default_memory_limit(),
        hash_of_text=hash("nock"),
        generators=() if rank() else (random.getstate(), np.random.get_state(False), secrets.randbits(128)),
    )


def _contents(path: str) -> str:
    with contextlib.suppress(OSError), open(path, errors="replace") as file:
        return file.read()
    return ""


def _share_hosts(members: list[_Member]) -> None:
    """Ranks get equal shares of the rows, so all take the least share of a host that any of them has."""
    neighbours = collections.Counter(member.host for member in members)
    in_container = collections.Counter((member.host, member.container) for member in members)
    on_core = collections.Counter((member.host, core) for member in members for core in member.cores)

    def threads_of(member: _Member) -> int:
        share = int(sum(1 / on_core[member.host, core] for core in member.cores) + 1e-6)
        has_quota = member.threads < len(member.cores)
        return (
            min(share, member.threads // in_container[member.host, member.container]) if has_quota else share
        )

    if not os.environ.get("NOCK_THREADS"):
        options.threads = max(1, min(map(threads_of, members)))
    if not os.environ.get("NOCK_MEMORY_LIMIT"):
        options.memory_limit = min(member.memory // neighbours[member.host] for member in members)


def _share_generators(of_python: Any, of_numpy: Any, seed: int) -> None:
    """Copying rank 0's states keeps a seed that the program has already given."""
    random.setstate(of_python)
    np.random.set_state(of_numpy)
    shared = random.Random(seed)

    def entropy(bits: int) -> int:
        return shared.getrandbits(bits) if are_joined() else secrets.randbits(bits)

    # Where `default_rng()`, and every other generator of NumPy's that is given no seed, gets one.
    vars(np.random.bit_generator)["randbits"] = entropy


def _fall_silent() -> None:
    """Standard error stays, since it is the only way to hear from one rank."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    if nowhere != 1:
        os.close(nowhere)
    warnings.showwarning = lambda *args, **kwargs: None
    options.progress = False
