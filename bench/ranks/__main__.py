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
import pyarrow.parquet as pq

from bench.arguments import positive
from bench.ranks import data, jobs, peers, works
from bench.report import Report, verdict
from bench.tpch import data as tpch_data
from bench.tpch.answers import assert_exact, assert_right
from bench.tpch.engines import Job
from bench.tpch.spellings import SPELLINGS
from bench.tpch.tables import QUERIES, Tables
from bench.worker import Outcome

_GAIN = 1.6
_OVER_PEERS = {"bodo": 2.0, "dask": 10.0}
_WARMING_SCALE, _WARMING_ROWS = 0.02, 10_000
_MOST_OVER_SHARE = 1.5
_MEMORY_RANKS = 4
# What the projection assumes.
_NODES, _CORES, _BYTES_A_SECOND, _SCALE = 16, 16, 1.25e9, 1000


def _queries(args: argparse.Namespace) -> list[Job]:
    tables = Tables(tpch_data.generate(args.scale, args.data), args.scale)
    return [Job(tables, SPELLINGS["naive"], query) for query in args.queries]


def _tpch(args: argparse.Namespace, ranks: int, repeats: int) -> list[list[jobs.Measured]]:
    queries = _queries(args)
    measured = jobs.run(ranks, [partial(works.tpch, query) for query in queries], repeats)
    for query, by_rank in zip(queries, measured, strict=True):
        assert_right(Outcome(answers=[each.answer for each in by_rank]), "nock", query, 2)
    return measured


def _slowest(by_rank: list[jobs.Measured]) -> float:
    return max(each.seconds for each in by_rank)


def _sent(by_rank: list[jobs.Measured]) -> int:
    return sum(each.bytes_sent for each in by_rank)


def _compare(ours: dict[str, dict[int, float]], theirs: dict[str, dict[str, float | None]]) -> None:
    """`ours` is by task and then by ranks, and `theirs` by peer and then by task."""
    ratios = {"gain": (["1 rank"], "2 ranks"), **{f"vs {peer}": ([peer], "2 ranks") for peer in theirs}}
    report = Report(["1 rank", "2 ranks", *theirs], dict(ratios))
    for task, own in ours.items():
        report.add(
            task, {"1 rank": own[1], "2 ranks": own[2], **{peer: theirs[peer][task] for peer in theirs}}
        )
    if len(ours) > 1:
        report.finish(True)
    print(verdict("2 ranks against 1", geometric_mean(own[1] / own[2] for own in ours.values()), _GAIN))
    for peer, times in theirs.items():
        gains = [seconds / ours[task][2] for task, seconds in times.items() if seconds]
        what = f"2 ranks against {peer}" + f", in the {len(gains)} that it finished" * (
            len(gains) < len(ours)
        )
        print(verdict(what, geometric_mean(gains) if gains else None, _OVER_PEERS[peer]))


def _peers(args: argparse.Namespace) -> dict[str, str]:
    """The Python of each that was asked for and is there."""
    found = {}
    for peer in args.peers:
        if python := peers.python_of(peer):
            print(peer, peers.version_of(peer, python))
            found[peer] = python
        else:
            print(f"{peer} is not installed here: set {peer.upper()}_PYTHON to a Python that has it")
    return found


def scale_tpch(args: argparse.Namespace) -> None:
    queries = {f"q{job.query}": job for job in _queries(args)}
    best = {name: dict.fromkeys((1, 2), math.inf) for name in queries}
    for ranks in [1, 2] * args.rounds:
        for own, by_rank in zip(best.values(), _tpch(args, ranks, args.repeats), strict=True):
            own[ranks] = min(own[ranks], _slowest(by_rank))

    def check(name: str, answer: Path) -> None:
        assert_right(Outcome(answers=[pq.read_table(answer)]), "a peer", queries[name], 2)

    theirs = {}
    for peer, python in _peers(args).items():
        inputs = [
            (str(tpch_data.generate(scale, args.data)), scale) for scale in (_WARMING_SCALE, args.scale)
        ]
        theirs[peer] = peers.run(peer, python, dict.fromkeys(queries, (inputs[0], inputs[1])), check)
    _compare(best, theirs)


def scale_sort(args: argparse.Namespace) -> None:
    source = data.records(args.data / "ranks", args.rows)
    best = dict.fromkeys((1, 2), math.inf)
    theirs = {}
    with tempfile.TemporaryDirectory(dir=args.data) as folder:
        for ranks in [1, 2] * args.rounds:
            target = Path(folder, f"{ranks}.parquet")
            work = partial(works.sort, source, "key", str(target))
            best[ranks] = min(best[ranks], _slowest(jobs.run(ranks, [work], args.repeats, target)[0]))
        for ranks in best:
            data.assert_sorted(source, Path(folder, f"{ranks}.parquet"))
        for peer, python in _peers(args).items():
            small, target = data.records(args.data / "ranks", _WARMING_ROWS), Path(folder, peer)
            task = (small, f"{target}-small"), (source, str(target))
            theirs[peer] = peers.run(peer, python, {"sort": task}, partial(_check_sort, source, target))
    _compare({"sort": best}, theirs)


def _check_sort(source: str, target: Path, *_: object) -> None:
    data.assert_sorted(source, target)


def _assert_same(one: jobs.Measured, by_rank: list[jobs.Measured]) -> None:
    for each in by_rank:
        assert_exact(each.answer, one.answer)


def balance(args: argparse.Namespace) -> None:
    items = data.items(args.data / "ranks", args.rows)
    heads = f"{'1 rank':>8}{f'each of {_MEMORY_RANKS}':>24}{'most over mean':>16}"
    print(f"{'Peak MB':<24}{heads}{f'over 1 rank / {_MEMORY_RANKS}':>18}")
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
                of_one = max(peaks) * len(peaks) * 1e6 / one.peak_bytes
                worst = max(worst, over)
                listed = " ".join(f"{peak:5.0f}" for peak in peaks)
                label = f"{keys} {work.func.__name__}"
                print(f"{label:<24}{one.peak_bytes / 1e6:8.0f}{listed:>24}{over:15.2f}x{of_one:17.2f}x")
    holds = "holds" if worst <= _MOST_OVER_SHARE else "MISSED"
    print(f"The most over the ranks' mean: {worst:.2f}x (target at most {_MOST_OVER_SHARE}x: {holds})")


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
    seconds = [one.cpu_seconds for (one,) in _tpch(args, 1, 0)]
    sent = list(map(_sent, _tpch(args, _NODES, 0)))
    growth = _SCALE / args.scale
    print(
        f"Measured: CPU seconds of 1 rank, MB sent by {_NODES} ranks. Projected to scale factor {_SCALE} on"
    )
    print(f"{_NODES} nodes of {_CORES} cores and {_BYTES_A_SECOND * 8e-9:g} Gbit/s: seconds of each")
    print(f"{'':<6}{'seconds':>10}{'MB':>10}{'computing':>12}{'sending':>10}")
    rows = [
        *zip((f"q{query}" for query in args.queries), seconds, sent, strict=True),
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
    add(
        "-q", "--queries", type=int, nargs="+", choices=QUERIES, default=QUERIES, metavar="N", help="of TPC-H"
    )
    add("--peers", nargs="*", choices=_OVER_PEERS, default=list(_OVER_PEERS), help="default: both")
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
