"""Starting a job of some ranks, and what each of them does."""

import gc
import math
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

Work = Callable[[], Any]


@dataclass
class Measured:
    """One piece of work on one rank."""

    seconds: float
    cpu_seconds: float  # of the last run
    answer: Any
    bytes_sent: int
    peak_bytes: int  # by nock's own count, since the job began


def launcher() -> str:
    own = Path(__file__).parents[2] / "build/mpi/mpich/bin/mpiexec"
    found = os.environ.get("MPIEXEC") or (str(own) if own.exists() else shutil.which("mpiexec"))
    if not found:
        raise RuntimeError("there is no mpiexec; install MPICH or Open MPI, or name one in MPIEXEC")
    return found


def run(
    ranks: int, works: Sequence[Work], repeats: int = 0, output: Path | None = None
) -> list[list[Measured]]:
    """By work, and then by rank. Each rank has one thread. With `repeats`, a first run is a warm-up.

    `output` is removed before each run, so that freeing the last one's is not timed.
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "works").write_bytes(pickle.dumps((works, repeats, output)))
        program = f"import {__name__} as jobs, sys; jobs.serve(sys.argv[1])"
        alone = dict.fromkeys(("NOCK_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        command = [launcher(), "-n", str(ranks), sys.executable, "-c", program, folder]
        subprocess.run(command, env=os.environ | alone, stdin=subprocess.DEVNULL, check=True)
        by_rank = [pickle.loads(Path(folder, str(rank)).read_bytes()) for rank in range(ranks)]
    return [list(each) for each in zip(*by_rank, strict=True)]


def serve(folder: str) -> None:
    import nock
    from bench.tpch.engines import force
    from nock import _ranks

    nock.install()
    nock.options.on_fallback = "raise"
    works, repeats, output = pickle.loads(Path(folder, "works").read_bytes())
    results = []
    for work in works:
        best = math.inf
        for turn in range(1 + repeats):
            gc.collect()
            if output is not None:
                _ranks.on_first("removing an output", partial(output.unlink, missing_ok=True))
            _ranks.all_gather("a timed run", b"")
            sent, start = nock.stats().bytes_shuffled, time.perf_counter()
            cpu_start = time.process_time()
            answer = force(work())
            best = min(best, time.perf_counter() - start) if turn or not repeats else best
        cpu_seconds, sent = time.process_time() - cpu_start, nock.stats().bytes_shuffled - sent
        results.append(Measured(best, cpu_seconds, answer, sent, nock.memory().peak))
    nock.uninstall()
    Path(folder, str(_ranks.rank())).write_bytes(pickle.dumps(results))
