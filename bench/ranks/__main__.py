"""Measure nock on several ranks of one thread each, and check every answer."""

import argparse
import math
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import pandas as pd

from bench.arguments import positive
from bench.ranks import data, jobs, works
from bench.report import Report, verdict
from bench.tpch import data as tpch_data
from bench.tpch.answers import assert_exact, assert_right
from bench.tpch.engines import Job
from bench.tpch.spellings import SPELLINGS
from bench.tpch.tables import QUERIES, Tables
from bench.worker import Outcome

_GAIN = 1.6
_MOST_OVER_SHARE = 1.5
_MEMORY_RANKS = 4
# What the projection assumes.
_NODES, _CORES, _BYTES_A_SECOND, _SCALE = 16, 16, 1.25e9, 1000


def _tpch(args: argparse.Namespace, ranks: int, repeats: int) -> list[list[jobs.Measured]]:
    tables = Tables(tpch_data.generate(args.scale, args.data), args.scale)
    queries = [Job(tables, SPELLINGS["naive"], query) for query in QUERIES]
    measured = jobs.run(ranks, [partial(works.tpch, query) for query in queries], repeats)
    for query, by_rank in zip(queries, measured, strict=True):
        assert_right(Outcome(answers=[each.answer for each in by_rank]), "nock", query, 2)
    return measured


def _slowest(by_rank: list[jobs.Measured]) -> float:
    return max(each.seconds for each in by_rank)


def _sent(by_rank: list[jobs.Measured]) -> int:
    return sum(each.bytes_sent for each in by_rank)


def _gain_report() -> Report:
    return Report(["1 rank", "2 ranks"], {"gain": (["1 rank"], "2 ranks")})


def scale_tpch(args: argparse.Namespace) -> None:
    best = {ranks: [math.inf] * len(QUERIES) for ranks in (1, 2)}
    for ranks in [1, 2] * args.rounds:
        best[ranks] = list(map(min, best[ranks], map(_slowest, _tpch(args, ranks, args.repeats))))
    report = _gain_report()
    for query, one, two in zip(QUERIES, best[1], best[2], strict=True):
        report.add(f"q{query}", {"1 rank": one, "2 ranks": two})
    report.finish(True)
    print(verdict("2 ranks against 1", geometric_mean(best[1]) / geometric_mean(best[2]), _GAIN))


def scale_sort(args: argparse.Namespace) -> None:
    source = data.records(args.data / "ranks", args.rows)
    best = dict.fromkeys((1, 2), math.inf)
    with tempfile.TemporaryDirectory(dir=args.data) as folder:
        for ranks in [1, 2] * args.rounds:
            work = partial(works.sort, source, "key", f"{folder}/{ranks}.parquet")
            best[ranks] = min(best[ranks], _slowest(jobs.run(ranks, [work], args.repeats)[0]))
        for ranks in best:
            data.assert_sorted(source, f"{folder}/{ranks}.parquet")
    _gain_report().add("sort", {"1 rank": best[1], "2 ranks": best[2]})
    print(verdict("2 ranks against 1", best[1] / best[2], _GAIN))


def _assert_same(one: jobs.Measured, by_rank: list[jobs.Measured]) -> None:
    for each in by_rank:
        assert_exact(each.answer, one.answer)


def balance(args: argparse.Namespace) -> None:
    items = data.items(args.data / "ranks", args.rows)
    print(f"Peak MB {'':<16}{'1 rank':>8}{f'each of {_MEMORY_RANKS}':>24}{'most over mean':>16}")
    worst = 0.0
    for keys in ("even", "skewed"):
        facts = data.facts(args.data / "ranks", args.rows, keys == "skewed")
        with tempfile.TemporaryDirectory(dir=args.data) as folder:
            target = Path(folder, "out.parquet")
            for work in (
                partial(works.join, facts, items),
                partial(works.join_in_order, facts, items, str(target)),
                partial(works.group, facts),
                partial(works.sort, facts, "item", str(target)),
            ):
                ((one,),) = jobs.run(1, [work])
                written = pd.read_parquet(target) if one.answer is None else None
                (by_rank,) = jobs.run(_MEMORY_RANKS, [work])
                if written is None:
                    _assert_same(one, by_rank)
                else:
                    pd.testing.assert_frame_equal(pd.read_parquet(target), written)
                peaks = [each.peak_bytes / 1e6 for each in by_rank]
                over = max(peaks) * len(peaks) / sum(peaks)
                worst = max(worst, over)
                listed = " ".join(f"{peak:5.0f}" for peak in peaks)
                label = f"{keys} {work.func.__name__}"
                print(f"{label:<24}{one.peak_bytes / 1e6:8.0f}{listed:>24}{over:15.2f}x")
    holds = "holds" if worst <= _MOST_OVER_SHARE else "MISSED"
    print(f"The most over an even share: {worst:.2f}x (target at most {_MOST_OVER_SHARE}x: {holds})")


def filters(args: argparse.Namespace) -> None:
    paths = data.facts(args.data / "ranks", args.rows, False), data.items(args.data / "ranks", args.rows)
    inner, left = jobs.run(
        _MEMORY_RANKS, [partial(works.join_some, *paths, how) for how in ("inner", "left")]
    )
    assert inner[0].answer.tolist() == left[0].answer.tolist()[:-1], "the joins disagree"
    print(
        f"MB sent by {_MEMORY_RANKS} ranks: {_sent(left) / 1e6:.0f} by a left join, which cannot filter, and"
    )
    print(f"{_sent(inner) / 1e6:.0f} by an inner join, with its Bloom filter")


def project(args: argparse.Namespace) -> None:
    """Ranks may outnumber the cores here, since only their bytes count."""
    seconds = list(map(_slowest, _tpch(args, 1, 1)))
    sent = list(map(_sent, _tpch(args, _NODES, 0)))
    growth = _SCALE / args.scale
    print(
        f"Measured: seconds on 1 core, and MB sent by {_NODES} ranks. Projected to scale factor {_SCALE} on"
    )
    print(f"{_NODES} nodes of {_CORES} cores and {_BYTES_A_SECOND * 8e-9:g} Gbit/s: seconds of each")
    print(f"{'':<6}{'seconds':>10}{'MB':>10}{'computing':>12}{'sending':>10}")
    rows = [
        *zip((f"q{query}" for query in QUERIES), seconds, sent, strict=True),
        ("total", sum(seconds), sum(sent)),
    ]
    for label, alone, size in rows:
        computing, sending = alone * growth / _NODES / _CORES, size * growth / _NODES / _BYTES_A_SECOND
        print(f"{label:<6}{alone:10.2f}{size / 1e6:10.1f}{computing:12.2f}{sending:10.2f}")


_CASES = {"tpch": scale_tpch, "sort": scale_sort, "memory": balance, "filters": filters, "project": project}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.ranks", description=__doc__)
    add = parser.add_argument
    add("-c", "--cases", nargs="+", choices=_CASES, default=list(_CASES), help="default: all")
    add("--scale", type=tpch_data.scale_factor, default=10.0, help="TPC-H's scale factor (default: 10)")
    add("--rows", type=positive, default=10_000_000, help="of the other cases")
    add("--data", type=Path, default=tpch_data.DEFAULT_ROOT, help="where the inputs are, or are made")
    add("--repeats", type=positive, default=2, help="timed runs after the warm-up; the best counts")
    add("--rounds", type=positive, default=1, help="turns that 1 rank and 2 take; the best counts")
    args = parser.parse_args()
    try:
        for case in args.cases:
            print(f"\n{case}", flush=True)
            _CASES[case](args)
    except (AssertionError, OSError, RuntimeError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
