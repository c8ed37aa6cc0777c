"""Times and checks one case on one engine, in that engine's process."""

import gc
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.files.answers import check_nock, check_values
from bench.files.cases import Case
from bench.files.engines import ENGINES
from bench.worker import CLOCKS, Outcome


@dataclass(frozen=True)
class Job:
    case: Case
    repeats: int
    clock: str


def measure(engine: str, threads: int, job: Job) -> Outcome:
    clock = CLOCKS[job.clock]
    check = check_nock if engine == "nock" else check_values
    outcome = Outcome()
    job.case.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=job.case.folder, prefix=".written-") as folder:
        target = Path(folder, f"out.{job.case.format}")
        for run in ENGINES[engine](job.case, threads, target):
            for repeat in range(1 + job.repeats):
                # Freeing the last result, and removing the last file, are no part of a run.
                answer = None
                target.unlink(missing_ok=True)
                gc.collect()
                start = clock()
                answer = run()
                seconds = clock() - start
                is_warm_up = repeat == 0
                if not is_warm_up:
                    outcome.seconds = min(outcome.seconds, seconds)
            check(job.case, answer, target)
    return outcome
