"""Each query's serial fraction: the share of its work that no number of cores would shorten.

It is the CPU time outside the parallel loops, with that of Python, plus the longest task of each loop.
"""

import gc
import time
from collections.abc import Sequence

from bench.report import verdict
from bench.tpch.engines import ENGINES, Job
from bench.worker import Outcome

# The work is cut up as it would be on a machine with this many cores.
THREADS = 16
_TARGET = 0.03


def measure(engine: str, threads: int, job: Job) -> Outcome:
    """The seconds are the least serial fraction of any run."""
    from nock import _native

    (run,) = ENGINES[engine](job, threads)
    outcome = Outcome(answers=[run()])
    for _ in range(job.repeats):
        gc.collect()
        _native.measure_workload(True)
        start = time.thread_time_ns()
        outcome.answers.append(run())
        own = time.thread_time_ns() - start
        in_tasks, longest_tasks, in_loops = _native.measure_workload(False)
        alone = own - in_loops
        outcome.seconds = min(outcome.seconds, (alone + longest_tasks) / (alone + in_tasks))
    return outcome


def conclusion(fractions: Sequence[float]) -> str:
    worst = max(fractions)
    return verdict(f"{_TARGET:.0%} over the greatest fraction, {worst:.1%}", _TARGET / worst, 1.0)
