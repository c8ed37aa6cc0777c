"""TPC-H query 6 from S3, through a proxy that delays each request: the bytes fetched, and the time."""

from __future__ import annotations

import argparse
import contextlib
import math
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from bench import arguments
from bench.remote import servers
from bench.remote.engines import ENGINES, URL, prepare, revenue_of, time_run
from bench.tpch import data

COLUMNS = ["l_quantity", "l_extendedprice", "l_discount", "l_shipdate"]
MOST_BYTES = 1.2  # times those of the columns


def _column_bytes(path: Path) -> int:
    footer = pq.read_metadata(path)
    places = [footer.schema.names.index(name) for name in COLUMNS]
    groups = map(footer.row_group, range(footer.num_row_groups))
    return sum(group.column(place).total_compressed_size for group in groups for place in places)


def _measure(args: argparse.Namespace, path: Path, stack: contextlib.ExitStack) -> pd.DataFrame:
    """A row for each run. The engines take turns, each in a process of its own."""
    import s3fs

    port = stack.enter_context(servers.s3_server(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
    client = s3fs.S3FileSystem(**servers.storage_options(port))
    client.mkdir("tpch")
    client.put_file(str(path), URL)
    proxy = stack.enter_context(contextlib.closing(servers.Proxy(port)))
    proxy.before_request = lambda request: time.sleep(args.delay / 1000)
    workers: dict[str, ProcessPoolExecutor] = {}
    for engine in args.engines:
        worker = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        workers |= dict.fromkeys(worker.submit(prepare, engine, proxy.port, args.threads).result(), worker)
    rows = []
    for turn in range(args.repeats + 1):
        for name, worker in workers.items():
            proxy.reset_counts()
            seconds, revenue = worker.submit(time_run, name).result()
            rows.append((name, turn, seconds * 1000, revenue, proxy.bytes_answered, len(proxy.requests)))
    return pd.DataFrame(rows, columns=["name", "turn", "ms", "revenue", "bytes", "requests"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "-e", "--engines", type=lambda text: text.split(","), default=list(ENGINES), help="nock,polars,duckdb"
    )
    add("--delay", type=float, default=30, help="milliseconds added to each request (default: 30)")
    add("--scale", type=data.scale_factor, default=1.0, help="scale factor (default: 1)")
    add("--data", type=Path, default=data.DEFAULT_ROOT, help="where sf<scale>/ is, or is made")
    add("--threads", type=arguments.positive, default=len(os.sched_getaffinity(0)), help="default: every CPU")
    add("--repeats", type=arguments.positive, default=5, help="timed runs after the first; the best counts")
    args = parser.parse_args(namespace=argparse.Namespace(clock="wall"))
    if not set(args.engines) <= set(ENGINES) or not servers.MINIO.exists():
        parser.error(f"the engines are {', '.join(ENGINES)}, and `scripts/bench remote` installs the server")
    sealed = servers.sealed_environment()
    os.environ.clear()
    os.environ.update(sealed)
    servers.use_client()
    path = data.table_path(data.generate(args.scale, args.data, ["lineitem"]), "lineitem")
    arguments.describe(args.engines, args.threads, args)
    needed = _column_bytes(path)
    right = revenue_of(lambda table: pd.read_parquet(path, columns=COLUMNS))
    with contextlib.ExitStack() as stack:
        runs = _measure(args, path, stack)

    print(f"The four columns take {needed / 1e6:.1f} MB of {path.stat().st_size / 1e6:.1f}.\n")
    print(f"| Delay of {args.delay:g} ms | Best, ms | Median | First run | MB | Of the columns | Requests |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    best, most = runs[runs.turn > 0].groupby("name").ms.min(), runs.groupby("name").bytes.max()
    for name, own in runs.groupby("name", sort=False):
        fetched, later = own.bytes.max(), own.ms.iloc[1:]
        print(
            f"| {name} | {later.min():,.0f} | {later.median():,.0f} | {own.ms.iloc[0]:,.0f} "
            f"| {fetched / 1e6:.1f} | {fetched / needed:.2f}x | {own.requests.max()} |"
        )
    if "nock" in best and len(best) > 1:
        is_met = most["nock"] <= MOST_BYTES * needed and best["nock"] == best.min()
        print(
            f"\nAt most {MOST_BYTES}x the bytes, and no slower than a peer: {'met' if is_met else 'MISSED'}"
        )
    wrong = set(runs.name[[not math.isclose(revenue, right, rel_tol=1e-9) for revenue in runs.revenue]])
    if wrong:
        sys.exit(f"WRONG answers from: {', '.join(sorted(wrong))}")


if __name__ == "__main__":
    main()
