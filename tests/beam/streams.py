"""Streams of events that come out of order, and what pandas makes of the same rows."""

import contextlib
from typing import NamedTuple, Optional

import apache_beam as beam
import numpy as np
import pandas as pd
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
from apache_beam.testing import test_stream
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp

import nock

START = 1_700_000_100  # a multiple of five minutes
MAX_DELAY = 40


class Event(NamedTuple):
    id: int
    t: Timestamp
    k: Optional[str]  # noqa: UP045
    v: float
    n: int


def streaming(parts=2, is_streaming=True):
    options = PipelineOptions(
        [f"--experiments=nock_parts={parts}", "--allow_unsafe_triggers"], streaming=is_streaming
    )
    return beam.Pipeline(BundleBasedDirectRunner(), options)


@contextlib.contextmanager
def plain_pandas():
    nock.uninstall()
    try:
        yield
    finally:
        nock.install()


def events(count=160, seconds=600, seed=0):
    """In the order of their arrival. Some times repeat, and one key falls silent for minutes."""
    random = np.random.default_rng(seed)
    times = random.integers(0, seconds // 20, count) * 20 + random.choice([0, 0, 0.25], count)
    keys = random.choice(["a", "b", "c", None], count, p=[0.4, 0.3, 0.2, 0.1])
    keys[(keys == "c") & (times > 100) & (times < 400)] = "a"
    values = np.where(random.random(count) < 0.1, np.nan, random.normal(size=count).round(3))
    with plain_pandas():
        df = pd.DataFrame(
            {
                "id": np.arange(count),
                "t": pd.to_datetime(((START + times) * 10**6).astype(int), unit="us", utc=True).as_unit("us"),
                "k": pd.array(keys, "str"),
                "v": values,
                "n": random.integers(0, 9, count),
            }
        )
        return df.iloc[np.argsort(times + random.uniform(0, MAX_DELAY - 1, count))].reset_index(drop=True)


def event(seconds, k="a", n=1, id=0):
    return Event(id, Timestamp(START + seconds), k, float(n), n)


def scripted(pipeline, *steps, label="Events"):
    """A step is a list of events, or the watermark's seconds since START."""
    stream = test_stream.TestStream()
    for step in steps:
        if isinstance(step, list):
            stream.add_elements([TimestampedValue(one, one.t) for one in step])
        else:
            stream.advance_watermark_to(START + step)
    rows = pipeline | label >> stream.advance_watermark_to_infinity()
    return rows | f"{label} typed" >> beam.Map(lambda row: row).with_output_types(Event)


def replayed(pipeline, df, chunks=3):
    """After each chunk, the watermark is as far as it can be without making a later row late."""
    with plain_pandas():
        rows = [
            Event(id, Timestamp(micros=t.value // 1000), None if pd.isna(k) else k, v, n)
            for id, t, k, v, n in df.itertuples(index=False)
        ]
    size, steps = -(-len(rows) // chunks), []
    for start in range(0, len(rows), size):
        steps += [
            rows[start : start + size],
            max(row.t for row in rows[: start + size]).seconds() - START - MAX_DELAY,
        ]
    return scripted(pipeline, *steps)


def assert_same_rows(parts, expected, name=""):
    """`parts` are pandas objects, whose rows come in no order. The default index is not compared."""
    with plain_pandas():
        found = pd.concat(parts)
        assert type(found) is type(expected), name
        flat = []
        for obj in (found, expected):
            obj = obj.to_frame(f"Series {obj.name}") if obj.ndim == 1 else obj
            obj = obj.reset_index(drop=obj.index.names == [None])
            flat.append(obj.sort_values(list(obj.columns), ignore_index=True))
        pd.testing.assert_frame_equal(*flat, obj=name or "the result", rtol=1e-9, atol=1e-9)


def counters(result):
    found = result.metrics().query(beam.metrics.MetricsFilter().with_namespace("nock"))["counters"]
    totals = {}
    for counter in found:
        totals[counter.key.metric.name] = totals.get(counter.key.metric.name, 0) + counter.committed
    return {name: total for name, total in totals.items() if total}


class Outputs:
    """Keeps the elements of a pipeline that runs in this process."""

    found = {}  # noqa: RUF012

    def __init__(self):
        Outputs.found = {}

    def keep(self, name, collection, with_panes=False):
        self.found[name] = []
        collection | f"Keep {name}" >> beam.Map(_keep_pane if with_panes else _keep, name)

    def __getitem__(self, name):
        return self.found[name]


def _keep(element, name):
    Outputs.found[name].append(element)


def _keep_pane(
    element, name, window=beam.DoFn.WindowParam, pane=beam.DoFn.PaneInfoParam, time=beam.DoFn.TimestampParam
):
    Outputs.found[name].append((element, window, pane, time))


def finish(pipeline):
    result = pipeline.run()
    result.wait_until_finish()
    return result
