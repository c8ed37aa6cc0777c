"""Clients put, get, replace and delete objects in a store too small for them, and are killed at random.

Each notes in a ledger what it has sealed and what it is about to delete. A value follows from its seed, so
anyone can check it.
"""

from __future__ import annotations

import itertools
import os
import random
import signal
import time
import traceback
from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

import nock.store
from nock import store

CAPACITY = 4 << 20
_SHARED = ("shared 0", "shared 1")  # which are replaced all the time, and so never missing


@dataclass
class Outcome:
    kills: int
    events: Counter[str]
    kept: int
    evicted: int
    faults: list[str]

    def summary(self) -> str:
        return "\n".join(
            [
                f"{self.kills:,} kills, {self.events['sealed']:,} sealed and {self.events['got']:,} got; "
                f"{self.kept:,} checked in the end, {self.evicted:,} on disk; {len(self.faults)} faults",
                *self.faults[:10],
            ]
        )


def numbers(seed: int) -> np.ndarray:
    return np.arange(seed, seed + (8 << seed % 14))  # up to 512 KiB


def put(name: str, seed: int) -> None:
    values, replace = numbers(seed), name in _SHARED
    if seed % 3 == 0:
        with store.create(name, values.shape, values.dtype, replace=replace) as array:
            array[:] = values
    else:
        store.put(name, pd.DataFrame({"n": values}) if seed % 3 == 1 else [{"n": values}], replace=replace)


def checked_get(name: str) -> Any:
    value = store.get(name)
    part = value[0] if isinstance(value, list) else value
    values = np.asarray(part if isinstance(part, np.ndarray) else part["n"])
    if not np.array_equal(values, numbers(int(values[0] if name in _SHARED else name))):
        raise ValueError(f"{name} has the wrong values")
    return value


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def note(self, event: str, name: str) -> None:
        """Lines are 32 bytes long, so none crosses a page, where a kill could cut it."""
        os.write(self.descriptor, f"{event} {name}".ljust(31).encode() + b"\n")

    def names(self, event: str, last_lines: int = 1 << 40) -> list[str]:
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - 32 * last_lines))
            lines = file.read().decode().splitlines()
        return [line[len(event) :].strip() for line in lines if line.startswith(event)]

    def __len__(self) -> int:
        return self.path.stat().st_size // 32


def work(ledger: Ledger, client: int) -> None:
    rng = random.Random(client)
    own: deque[str] = deque()
    pinned: deque[Any] = deque(maxlen=2)
    for seed in itertools.count(client * 1_000_003):
        put(str(seed), seed)
        ledger.note("sealed", str(seed))
        if rng.random() > 0.02:  # the rest stay for good
            own.append(str(seed))
        name = rng.choice([*_SHARED, *ledger.names("sealed", 100)])
        try:
            pinned.append(checked_get(name))
            ledger.note("got", name)
        except KeyError:
            ledger.note("missed", name)
        if rng.random() < 0.2:
            put(rng.choice(_SHARED), seed)
        if len(own) > 4:
            ledger.note("deleting", own[0])
            store.delete(own.popleft())


def become_client(ledger: Ledger, client: int) -> NoReturn:
    try:
        work(ledger, client)
    except BaseException:
        traceback.print_exc()
        ledger.note("failed", str(client))
    finally:
        os._exit(1)


def check(ledger: Ledger, kills: int) -> Outcome:
    """With every client dead."""
    entries = store.list()
    listed, deleted = {entry.name for entry in entries}, set(ledger.names("deleting"))
    faults = [f"client {client} failed" for client in ledger.names("failed")]
    faults += [f"{name} is lost" for name in {*_SHARED, *ledger.names("sealed")} - deleted - listed]
    faults += [f"{name} was missing" for name in set(ledger.names("missed")) - deleted]
    faults += [f"{entry.name} is still pinned" for entry in entries if entry.pinned]
    for name in listed:
        try:
            checked_get(name)
        except (OSError, ValueError) as error:
            faults.append(str(error))
    files = [path for path in Path(str(nock.options.store_dir)).iterdir() if path.name != "nock-state"]
    faults += [f"{path.name} is left over" for path in files if path.suffix != ".nock"]
    if sum(path.stat().st_size for path in files) > CAPACITY:
        faults.append("the store holds more than its capacity")
    store.put("all the room", np.zeros(CAPACITY - 4096, np.uint8))
    if next(entry.on_disk for entry in store.list() if entry.name == "all the room"):
        faults.append("room is still reserved")
    events = Counter({event: len(ledger.names(event)) for event in ("sealed", "got")})
    return Outcome(kills, events, len(entries), sum(entry.on_disk for entry in entries), faults)


def run(path: Path, clients: int, seconds: float = 0, least_kills: int = 0) -> Outcome:
    """In the store that `nock.options` names, from a process without threads."""
    nock.options.store_capacity = CAPACITY
    ledger, rng, numbering = Ledger(path), random.Random(0), itertools.count(1)
    for seed, name in enumerate(_SHARED):
        put(name, seed)
    for seed in range(13, 140, 14):  # of the largest size, so that the store is full from the start
        put(str(seed), seed)
        ledger.note("sealed", str(seed))

    def start() -> int:
        client = next(numbering)
        return os.fork() or become_client(ledger, client)

    def kill(process: int) -> None:
        os.kill(process, signal.SIGKILL)
        os.waitpid(process, 0)

    running, kills, end = [start() for _ in range(clients)], 0, time.monotonic() + seconds
    try:
        while kills < least_kills or time.monotonic() < end:
            due = len(ledger) + rng.randrange(200)  # by the work done, so that a slow machine tests as much
            while len(ledger) < due and not ledger.names("failed", 1):
                time.sleep(0.002)
            victim = running.pop(rng.randrange(clients))
            kill(victim)
            running.append(start())
            kills += 1
    finally:
        for process in running:
            kill(process)
    return check(ledger, kills + clients)
