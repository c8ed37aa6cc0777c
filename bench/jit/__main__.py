"""Times the examples' loops under nock and under numba, each in its own process: `python -m bench.jit`."""

import argparse
import contextlib
import math
import sys

import numpy as np

from bench.arguments import add_timing_options, describe, positive
from bench.jit import ranks
from bench.jit.loops import measure
from bench.report import Report, verdict
from bench.worker import Worker

ENGINES = ["nock", "numba"]
# Within 10% of numba's time.
TARGET = 0.91
ROUNDS = 5


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.jit", description=__doc__)
    parser.add_argument("--points", type=positive, default=10_000_000)
    parser.add_argument("--rows", type=positive, default=1_000_000)
    parser.add_argument("--ranks", action="store_true", help="instead, 2 ranks of one thread beside 1")
    add_timing_options(parser, repeats=2)
    args = parser.parse_args()
    Report.label_width = 20
    tolerances = {"monte_carlo_pi": 12 / math.sqrt(args.points), "logistic_regression": 1e-9}
    if args.ranks:
        if (problem := ranks.compare(args, tolerances)) is not None:
            print(problem, file=sys.stderr)
        return int(problem is not None)
    facts = describe(ENGINES, args.threads, args, ROUNDS)
    report = Report(ENGINES, {"vs numba": (["numba"], "nock")})
    workers = [Worker(engine, args.threads) for engine in ENGINES]
    ratios = []
    with contextlib.closing(workers[0]), contextlib.closing(workers[1]):
        for name, tolerance in tolerances.items():
            # The engines take turns, so that a busy moment does not count against one alone.
            rounds = [[worker.run((name, args), measure) for worker in workers] for _ in range(ROUNDS)]
            for ours, theirs in rounds:
                error = ours.error or theirs.error
                if error or not np.allclose(ours.answers, theirs.answers, rtol=0, atol=tolerance):
                    print(f"{name}: {error or 'the answers differ'}", file=sys.stderr)
                    return 1
            nock, numba = (min(one.seconds for one in turns) for turns in zip(*rounds, strict=True))
            report.add(name, {"nock": nock, "numba": numba})
            ratios.append(numba / nock)
    print("", verdict("nock's least speed against numba", min(ratios), TARGET), sep="\n")
    if args.record:
        report.record(args.record, **facts)
    return 0


if __name__ == "__main__":
    sys.exit(main())
