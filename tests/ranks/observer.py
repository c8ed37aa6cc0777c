"""A program that does many things under mpiexec, and writes what each rank saw to `seen-<rank>.json`."""

import gc
import io
import json
import os
import random
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import numpy as np

random.seed(7)

import nock  # noqa: E402
import nock.pandas as pd  # noqa: E402
from nock import _ranks  # noqa: E402

ROWS = 3000
RANK, LAST = _ranks.rank(), _ranks.count() - 1
nock.options.min_rows = 0
table = pd.DataFrame({"k": np.arange(ROWS) * 7 % 1000, "v": np.arange(ROWS)})
table["s"] = pd.array([f"name {number % 50}" for number in range(ROWS)], "str")
nock.collect(table)
seen = {}


def observe(function):
    try:
        seen[function.__name__] = function()
    except Exception as error:
        seen[function.__name__] = [type(error).__name__, str(error)]


@observe
def options():
    return nock.options.threads, nock.options.memory_limit, nock.options.progress


@observe
def output():
    print("from Python")
    os.write(1, b"from a descriptor\n")
    warnings.warn("mind the gap", stacklevel=1)
    pd.read_csv(io.StringIO("a;b;c\n1;2;3\n"))


@observe
def draws():
    fresh = [np.random.default_rng().random() for _ in range(2)]
    return [random.random(), np.random.random(), *fresh, int(table.sample(5).v.sum())]


@observe
def shuffles():
    def total():
        before = nock.stats()
        answer = int((table.sort_values("k", kind="stable").v.to_numpy() * np.arange(ROWS)).sum())
        return (
            answer,
            nock.stats().shuffles - before.shuffles,
            nock.stats().bytes_shuffled - before.bytes_shuffled,
        )

    shared = total()
    with _ranks.alone():
        alone = total()
    in_thread = []
    thread = threading.Thread(target=lambda: in_thread.append(total()))
    thread.start()
    thread.join()
    return shared, alone, *in_thread


@observe
def sets():
    names = {f"name {number}" for number in range(20)}
    found = table.s.isin(names), table.s.apply(lambda name: name in names)
    return [int(one.sum()) for one in found]


@observe
def addresses():
    frames = [table[table.k < bound] for bound in (10, 20, 30)]
    slots = sorted((table.head() for _ in frames), key=id, reverse=RANK % 2 == 1)
    for slot, frame in zip(slots, frames, strict=True):
        nock._deferred.rebind(slot, nock._deferred.frame_of(frame))
    return list(map(len, nock.collect(*slots)))


@observe
def overwritten_file():
    path = Path("input.parquet")
    _ranks.on_first("a write", lambda: pd.DataFrame({"n": range(100)}).to_parquet(path, row_group_size=10))
    large = pd.read_parquet(path).query("n >= 90")
    gc.disable()
    garbage = [pd.read_parquet(path)]
    garbage.append(garbage)
    del garbage
    if RANK == 0:
        gc.collect()
    _ranks.all_gather("a pause", b"")
    path.write_bytes(b"")
    gc.enable()
    return int(large.n.sum())


@observe
def error_in_values():
    with _ranks.alone():
        pd.Series(["1"] * 5).astype("int8" if RANK else "int16").sum()
    table.v.astype(str).where(table.v != ROWS - 1, "x").astype(int).sum()


@observe
def error_in_function():
    class Refusal(LookupError):
        def __init__(self, value, reason):
            super().__init__(f"{value} is {reason}")
            self.value = value

    @nock.register_function(arguments=["int64"], returns="int64")
    def checked(values):
        if ROWS - 1 in values:
            raise Refusal(ROWS - 1, "too large")
        return values

    try:
        checked(table.v).sum()
    except Refusal as error:
        return str(error), error.value, "".join(getattr(error, "__notes__", ()))


@observe
def on_first():
    return _ranks.on_first("a test", lambda: (RANK, _ranks.are_joined()))


@observe
def error_on_first():
    _ranks.on_first("a test", Path("missing").read_text)


@observe
def gathered():
    return [len(part) for part in _ranks.all_gather("a test", bytes(RANK * 3_000_001))]


@observe
def large_fallback():
    limit, nock.options.memory_limit = nock.options.memory_limit, nock.memory().current + (16 << 20)
    try:
        table[["v"]].merge(table[["k"]], how="cross").v.interpolate("index")
    finally:
        nock.options.memory_limit = limit


@observe
def branches():
    return int(table.v.sum() if RANK == LAST else table.k.sum())


@observe
def afterwards():
    return int(table.v.sum())


@observe
def children():
    reader, writer = os.pipe()
    if os.fork() == 0:
        os.write(
            writer,
            json.dumps([_ranks.count(), int(table.v.sum()), np.random.default_rng().random()]).encode(),
        )
        os._exit(0)
    os.wait()
    code = "import nock, sys; sys.exit(nock._ranks.count() + 10)"
    spawned = subprocess.run([sys.executable, "-c", code], close_fds=False).returncode if RANK == LAST else 11
    return *json.loads(os.read(reader, 1000)), spawned


@observe
def with_mpi4py():
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    request = world.isend(RANK, (RANK + 1) % world.size, tag=0)
    total = int(table.v.sum())
    received = world.recv()
    request.wait()
    return world.rank, received, total


Path(f"seen-{RANK}.json").write_text(json.dumps(seen))
