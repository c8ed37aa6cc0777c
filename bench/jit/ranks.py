"""The examples as they stand, on 2 ranks of one thread beside 1."""

import argparse
import functools
from typing import Any

import numpy as np

from bench.arguments import describe
from bench.jit.loops import example
from bench.ranks import jobs
from bench.report import Report, verdict

TARGET = 1.6
ROUNDS = 3


def _estimate_pi(points: int) -> Any:
    return example("monte_carlo_pi").estimate_pi(points)


@functools.cache
def _loans(rows: int) -> Any:
    return example("logistic_regression").sample_loans(rows)


def _fit(rows: int) -> Any:
    return example("logistic_regression").fit(_loans(rows)).to_numpy()


def compare(args: argparse.Namespace, tolerances: dict[str, float]) -> str | None:
    """Prints the times. Gives what went wrong, if anything did."""
    facts = describe(["nock", "numba"], "1 a rank", args, ROUNDS)
    report = Report(["1 rank", "2 ranks"], {"gain": (["1 rank"], "2 ranks")})
    works = [functools.partial(_estimate_pi, args.points), functools.partial(_fit, args.rows)]
    rounds = [[jobs.run(ranks, works, args.repeats) for ranks in (1, 2)] for _ in range(ROUNDS)]
    gains = []
    for place, (name, tolerance) in enumerate(tolerances.items()):
        answers = [rank.answer for turns in rounds for job in turns for rank in job[place]]
        if not np.allclose(answers, answers[0], rtol=0, atol=tolerance):
            return f"{name}: the answers differ"
        one, two = (
            min(max(rank.seconds for rank in job[place]) for job in turns)
            for turns in zip(*rounds, strict=True)
        )
        report.add(name, {"1 rank": one, "2 ranks": two})
        gains.append(one / two)
    print("", verdict("The least gain from a second rank", min(gains), TARGET), sep="\n")
    if args.record:
        report.record(args.record, **facts)
    return None
