"""A process for each engine, and the timing of runs inside it."""

import gc
import math
import os
import pickle
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
PEERS = ("polars", "duckdb")
# FireDucks needs an older pandas than nock does, so this names the Python of its own environment.
FIREDUCKS_PYTHON = "FIREDUCKS_PYTHON"

Run = Callable[[], Any]


@dataclass
class Outcome:
    """The best of the timed runs and what there is to check, or the reason that there is none."""

    seconds: float = math.inf
    answers: list[Any] = field(default_factory=list)
    error: str | None = None
    peak_bytes: int = 0  # the most that the process has had resident since it started
    pandas_seconds: float | None = None  # where the same process also ran pandas


def status_bytes(name: str) -> int:
    """A size from /proc/self/status, such as VmRSS."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def time_runs(
    runs: Iterable[Run],
    repeats: int,
    clock: str,
    keep: Callable[[Any], Any] = lambda answer: answer,
    only_last: bool = False,
    hopeless: float = math.inf,
) -> Outcome:
    """A run's first turn is a warm-up, unless it is its only one, as when it takes over `hopeless` seconds.

    `keep` makes what is kept of an answer.
    """
    now = CLOCKS[clock]
    outcome = Outcome()
    for run in runs:
        for turn in range(1 + repeats):
            # Freeing the last result is no part of a run.
            answer = None
            gc.collect()
            start = now()
            answer = run()
            seconds = now() - start
            is_last = turn == repeats or (turn == 0 and seconds > hopeless)
            if turn > 0 or is_last:
                outcome.seconds = min(outcome.seconds, seconds)
            if is_last or not only_last:
                outcome.answers.append(keep(answer))
            if is_last:
                break
    return outcome


class Worker:
    """An engine's process. It starts on first use, and again after a crash."""

    def __init__(self, engine: str, threads: int) -> None:
        self.engine = engine
        self.threads = threads
        self._process: subprocess.Popen[bytes] | None = None

    def _start(self) -> "subprocess.Popen[bytes]":
        limits = ("NOCK_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS")
        folders = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = {
            **os.environ,
            **dict.fromkeys(limits, str(self.threads)),
            "PYTHONPATH": os.pathsep.join(folders),
        }
        python = os.environ[FIREDUCKS_PYTHON] if self.engine == "fireducks" else sys.executable
        command = [python, "-c", "import bench.worker; bench.worker.serve()"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)

    def run(self, job: Any, measure: Callable[[str, int, Any], Outcome]) -> Outcome:
        """Calls `measure(engine, threads, job)` in the process."""
        self._process = self._process or self._start()
        assert self._process.stdin and self._process.stdout
        try:
            _send((measure, self.engine, self.threads, job), self._process.stdin)
            outcome: Outcome = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self.close()
            return Outcome(error="the process died (a crash, or too little memory)")
        return outcome

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    """The worker's side. Whatever an engine prints goes to standard error."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        try:
            measure, engine, threads, job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            outcome = measure(engine, threads, job)
        except Exception:
            outcome = Outcome(error=traceback.format_exc().strip())
        outcome.peak_bytes = status_bytes("VmHWM")
        _send(outcome, replies)
