"""A filter, a join and a group-by over Parquet files, with nock.beam and with apache_beam.dataframe.

python -m bench.beam [--rows 10000000] [--items 1000000] [--workers 0 2] [--repeats 3]

Both run on Beam's direct runner, with so many worker processes or, for 0, in one process. The time is from
building the pipeline to its end, workers' start included. The shuffles are the GroupByKeys
between the files and the result.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from bench.arguments import positive

ROOT = Path(__file__).parents[2]
ENVIRONMENTS = {"peer": ROOT / "build/beam-peer", "nock": ROOT / "build/beam"}
TARGET = 5
FILES = 10  # the peer does not split a Parquet file


def make_files(folder: Path, rows: int, items: int) -> pd.DataFrame:
    """Returns pandas' answer."""
    random = np.random.default_rng(1)
    kinds = np.array([f"kind {number:03}" for number in range(100)])
    catalogue = pd.DataFrame(
        {"item": random.permutation(items), "kind": kinds[random.integers(0, 100, items)]}
    )
    catalogue.to_parquet(folder / "items.parquet")
    (folder / "sales").mkdir()
    parts = []
    for number in range(FILES):
        count = rows * (number + 1) // FILES - rows * number // FILES
        sales = pd.DataFrame(
            {
                "item": random.integers(0, items, count),
                "quantity": random.integers(1, 21, count),
                "amount": random.random(count) * 100,
            }
        )
        sales.to_parquet(folder / f"sales/{number}.parquet")
        parts.append(sales[sales["quantity"] > 10].merge(catalogue, on="item"))
    return pd.concat(parts).groupby("kind")[["amount", "quantity"]].sum()


def measure(side: str, folder: Path, workers: int) -> dict[str, float]:
    own = ENVIRONMENTS.get(side, ENVIRONMENTS["nock"])
    path = os.pathsep.join(filter(None, [str(own), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-P", str(Path(__file__).with_name("job.py")), side, str(folder), str(workers)]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"The {side} run failed:\n{done.stderr[-4000:]}")
    measured: dict[str, float] = json.loads((folder / f"{side}.json").read_text())
    return measured


def run(side: str, folder: Path, workers: int, expected: pd.DataFrame) -> dict[str, float]:
    measured = measure(side, folder, workers)
    answer = pd.read_csv(folder / f"{side}.csv", names=["kind", "amount", "quantity"], index_col="kind")
    pd.testing.assert_frame_equal(answer.sort_index(), expected, rtol=1e-9)
    (folder / f"{side}.csv").unlink()
    return measured


def compare(folder: Path, workers: int, repeats: int, expected: pd.DataFrame) -> bool:
    print(f"With {workers} worker processes:" if workers else "In one process:")
    best = {}
    for side in ENVIRONMENTS:
        runs = [run(side, folder, workers, expected) for _ in range(repeats)]
        best[side] = min(runs, key=lambda one: one["seconds"])
        print(f"  {side}: {best[side]['seconds']:.2f} s, {best[side]['shuffles']} shuffles", flush=True)
    least = min(measure("empty", folder, workers)["seconds"] for _ in range(repeats))
    print(f"  a pipeline that does nothing: {least:.2f} s")
    ratio = best["peer"]["seconds"] / best["nock"]["seconds"]
    is_met = ratio >= TARGET and best["nock"]["shuffles"] <= best["peer"]["shuffles"]
    print(f"  {ratio:.1f}x. The target is {TARGET}x with no more shuffles: {'met' if is_met else 'MISSED'}.")
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=positive, default=10_000_000)
    parser.add_argument("--items", type=positive, default=1_000_000)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 2])
    parser.add_argument("--repeats", type=positive, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="nock-beam-") as name:
        expected = make_files(Path(name), given.rows, given.items)
        verdicts = [compare(Path(name), workers, given.repeats, expected) for workers in given.workers]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
