"""One process puts a frame, and each of several new ones gets it and reads all of it."""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

import nock.store

TARGET_SECONDS = 0.005
TARGET_GROWTH = 1 << 20  # for the frame's Python objects, and the first use of the code that makes them
_ROW_BYTES = 100
_READERS = 7


def make(size: int) -> pd.DataFrame:
    rows = size // _ROW_BYTES
    rng = np.random.default_rng(0)
    labels = pd.Index([f"customer {i:05}" for i in range(1000)])
    codes = rng.integers(0, len(labels), rows, np.int16)
    columns: dict[str, Any] = {f"x{i}": rng.random(rows) for i in range(6)}
    columns |= {
        "id": np.arange(rows),
        "count": pd.arrays.IntegerArray(rng.integers(0, 99, rows), codes < 50),
        "time": pd.to_datetime(np.arange(rows), unit="s", utc=True),
        "is_even": codes % 2 == 0,
        "group": pd.Categorical.from_codes(codes, labels),
        "customer": labels.array.take(codes),
        "small": codes.copy(),
    }
    return pd.DataFrame(columns, copy=False)


def digest(frame: pd.DataFrame) -> list[Any]:
    """Reads every value, a slice at a time, so that it needs little memory of its own."""
    totals = [0] * frame.shape[1]
    for start in range(0, len(frame), 1 << 14):
        for i, (_, column) in enumerate(frame.iloc[start : start + (1 << 14)].items()):
            is_text = column.dtype == "str"
            part = column.str.endswith("7") if is_text else pd.util.hash_pandas_object(column, index=False)
            totals[i] += int(part.to_numpy().sum())
    return [*map(str, frame.dtypes), *totals]


def private_bytes() -> int:
    found = re.search(r"RssAnon:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) << 10


def read(is_whole: bool) -> dict[str, Any]:
    """In a new process, which has imported pandas and nock.store and has used neither."""
    before = private_bytes()
    start = time.perf_counter()
    frame = nock.store.get("frame")
    facts: dict[str, Any] = {"first": time.perf_counter() - start, "growth": private_bytes() - before}
    start = time.perf_counter()
    nock.store.get("frame")
    facts["again"] = time.perf_counter() - start
    if is_whole:
        digest(frame.iloc[: 1 << 16])  # whatever that code keeps for good
        before = private_bytes()
        facts["digest"] = digest(frame)
        pa.default_memory_pool().release_unused()
        facts["growth_by_reading"] = private_bytes() - before
    return facts


def report(size: int) -> bool:
    frame = make(size)
    size = int(frame.memory_usage(deep=True).sum())
    nock.options.store_capacity = 2 * size
    start = time.perf_counter()
    nock.store.put("frame", frame)
    seconds = time.perf_counter() - start
    (entry,) = nock.store.list()
    place = "on disk, for want of shared memory" if entry.on_disk else "in memory"
    print(f"A frame of {size / 1e9:.2f} GB: put in {seconds:.2f} s, as {entry.bytes / 1e9:.2f} GB {place}")
    expected = digest(frame)
    del frame
    command = [sys.executable, "-m", "bench.store.large_frame"]
    runs = [json.loads(subprocess.check_output(command + ["whole"] * (i == 0))) for i in range(_READERS)]
    if runs[0]["digest"] != expected:
        raise SystemExit("the frame that was got differs from the one that was put")
    first, again = ([run[name] for run in runs] for name in ("first", "again"))
    growth = max(run["growth"] for run in runs)
    print(
        f"A new process's first get: median {statistics.median(first) * 1000:.2f} ms, slowest of {_READERS} "
        f"{max(first) * 1000:.2f} ms; its next: {statistics.median(again) * 1000:.2f} ms\n"
        f"Its private memory grows by {growth >> 10} KiB, and by {runs[0]['growth_by_reading'] >> 10} KiB "
        "more when it has read every value"
    )
    return bool(
        statistics.median(first) < TARGET_SECONDS
        and max(growth, runs[0]["growth_by_reading"]) < TARGET_GROWTH
    )


if __name__ == "__main__":
    print(json.dumps(read("whole" in sys.argv)))
