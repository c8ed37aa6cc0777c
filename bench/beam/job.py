"""One run of the pipeline, by either side, in an environment that has that side. It writes its result, and
what it measured, into the folder.

python job.py nock|peer|empty FOLDER WORKERS

`empty` is a pipeline of one element, which shows what the runner itself takes.
"""

from __future__ import annotations

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner


def totals(sales: Any, items: Any) -> Any:
    """The peer runs a merge in parallel only if it keeps an index."""
    large = sales[sales["quantity"] > 10]
    both = large.merge(items.set_index("item"), left_on="item", right_index=True)
    return both[["kind", "amount", "quantity"]].groupby("kind").sum()


def _pipeline(workers: str) -> beam.Pipeline:
    flags = ["--direct_running_mode=multi_processing", f"--direct_num_workers={workers}"]
    return beam.Pipeline(FnApiRunner(), PipelineOptions(flags if int(workers) else []))


def run_empty(folder: str, workers: str) -> None:
    start = time.perf_counter()
    with _pipeline(workers) as pipeline:
        pipeline | beam.Create([0]) | beam.io.WriteToText(f"{folder}/empty.csv")
    Path(folder, "empty.json").write_text(json.dumps({"seconds": time.perf_counter() - start}))


def main(side: str, folder: str, workers: str) -> None:
    if side == "empty":
        return run_empty(folder, workers)
    io = importlib.import_module("nock.beam" if side == "nock" else "apache_beam.dataframe.io")
    convert = importlib.import_module("nock.beam" if side == "nock" else "apache_beam.dataframe.convert")
    start = time.perf_counter()
    pipeline = _pipeline(workers)
    sales = pipeline | "Sales" >> io.read_parquet(f"{folder}/sales/*.parquet")
    items = pipeline | "Items" >> io.read_parquet(f"{folder}/items.parquet")
    rows = convert.to_pcollection(totals(sales, items), include_indexes=True)
    lines = rows | beam.Map(lambda row: f"{row.kind},{float(row.amount)!r},{row.quantity}")
    transforms = pipeline.to_runner_api().components.transforms.values()
    shuffles = sum(one.spec.urn == "beam:transform:group_by_key:v1" for one in transforms)
    lines | beam.io.WriteToText(f"{folder}/{side}.csv", num_shards=1, shard_name_template="")
    pipeline.run().wait_until_finish()
    seconds = time.perf_counter() - start
    Path(folder, f"{side}.json").write_text(json.dumps({"seconds": seconds, "shuffles": shuffles}))


if __name__ == "__main__":
    main(*sys.argv[1:])
