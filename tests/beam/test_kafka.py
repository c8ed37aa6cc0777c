"""`read_kafka`, through the Kafka protocol to librdkafka's mock cluster on loopback."""

import json
import socket
import time
import uuid

import apache_beam as beam
import numpy as np
import pandas as pd
import pytest
from pipelines import pipeline
from streams import (
    MAX_DELAY,
    START,
    Event,
    Outputs,
    assert_same_rows,
    counters,
    events,
    finish,
    plain_pandas,
    streaming,
)

from bench.streams import PacedReader, mock_cluster
from nock.beam import read_kafka, rejected, to_pcollection

SCHEMA = {"id": "int64", "t": "datetime64[us, UTC]", "k": "str", "v": "float64", "n": "int64"}


class Topic:
    def __init__(self, cluster, messages=(), partitions=1):
        self.producer, self.servers = cluster
        self.name = uuid.uuid4().hex
        self.producer.list_topics(self.name, timeout=60)
        self.send(messages, partitions)

    def send(self, messages, partitions=1, **more):
        for place, message in enumerate(messages):
            self.producer.produce(self.name, message, partition=place % partitions, **more)
        assert self.producer.flush(60) == 0

    def read(self, **options):
        return read_kafka(self.name, servers=self.servers, **{"stop": "latest", **options})


@pytest.fixture(scope="module")
def cluster():
    return mock_cluster()


def bundle_based():
    """With --streaming, this runner cannot run any splittable DoFn."""
    return streaming(is_streaming=False)


def as_json(df):
    with plain_pandas():
        return df.to_json(orient="records", lines=True, date_format="iso", date_unit="us").splitlines()


def in_a_row(df):
    """The bundle-based runner, which holds no watermark for timers, would make some of their rows late."""
    df = df.sort_values(["t", "id"]).set_index("t")
    means = df.assign(short=df.v.rolling("1min").mean(), long=df.v.rolling("5min").mean())
    return means[means.short > means.long], df.n.resample("1min").sum().resample("5min").mean()


def over_time(df):
    values = df.sort_values(["t", "id"]).set_index("t").groupby("k")["v"]
    return values.resample("1min").mean(), values.rolling("5min").sum()


@pytest.mark.parametrize(
    ("form", "make", "case"),
    [("json", pipeline, over_time), ("csv", bundle_based, over_time), ("csv", pipeline, in_a_row)],
)
def test_messages_out_of_order_give_the_answers_of_pandas(cluster, form, make, case):
    df = events(400)
    with plain_pandas():
        messages = as_json(df) if form == "json" else df.to_csv(index=False, header=False).splitlines()
        expected = case(df)
        in_windows = (
            df.groupby([df.t.dt.floor("5min"), "k"]).agg(n=("n", "sum"), t=("t", "min")).droplevel("t")
        )
    topic, own, outputs = Topic(cluster, messages, 3), make(), Outputs()
    options = {
        "schema": SCHEMA if form == "json" else Event,
        "format": form,
        "time": "t",
        "max_delay": MAX_DELAY,
    }
    for name, result in enumerate(case(own | topic.read(**options))):
        outputs.keep(name, to_pcollection(result, yield_elements="pandas"))
    windowed = own | "Windowed" >> topic.read(window=beam.window.FixedWindows(300), **options)
    outputs.keep(
        2, to_pcollection(windowed.groupby("k").agg(n=("n", "sum"), t=("t", "min")), yield_elements="pandas")
    )
    assert counters(finish(own)) == {"messages": 800}
    for name, result in enumerate([*expected, in_windows]):
        assert_same_rows(outputs[name], result)


TYPED = {
    "i": "int8",
    "u": "UInt64",
    "f": "float32",
    "b": "boolean",
    "s": "str",
    "t": "datetime64[ms]",
}
GOOD = {
    "json": [
        b'{"i": -128, "u": 18446744073709551615, "f": 1.5, "b": true, "s": "\\u00e9\\"", '
        b'"t": "2020-01-02T03:04:05.678"}',
        b'{\n "s": {"a": [1,\n 2]}, "other": [null], "i": "7", "u": 3.0e1, "f": null, '
        b'"t": 1577934245.678\n}\n',
        b'\xef\xbb\xbf{"i": 0, "t": "2020-01-02 04:04:05.678+01:00", "b": 0, "s": 12}',
    ],
    "csv": [
        '-128;18446744073709551615;1.5;True;"é""";2020-01-02T03:04:05.678'.encode(),
        b'7;3.0e1;NA;;"{""a"": [1,  2]}";1577934245.678\r\n',
        b"0;;;0;12;2020-01-02 04:04:05.678+01:00\n",
    ],
}
BAD = {
    "json": {
        None: "it is empty",
        b"[1]": "not a JSON object",
        b'{"i": 1': "ends inside",
        b'{"i": 1, "s": "a': "ends inside a string",
        b'{"i": 1}{"i": 2}': "something follows",
        b'{"i": 1, "s": "\xff"}': "UTF-8",
        b'{"i": 1, "s": "\\ud800"}': "surrogate",
        b'{"i": 1, "s": ' + b"[" * 2000: "nested|deep",
        b'{"s": "left over", "i": 128}': "'i' has '128', which is not int8",
        b'{"i": 1.5}': "'i' has '1.5'",
        b'{"i": 1e999999}': "'i' has",
        b'{"i": [1]}': "'i' has",
        b'{"u": 1}': "'i' has no value",
        b'{"i": 1, "u": -1}': "'u' has '-1'",
        b'{"i": 1, "f": 1e39}': "'f' has",
        b'{"i": 1, "b": "yes"}': "'b' has 'yes'",
        b'{"i": 1, "s": "left over", "t": "2020-02-30"}': "'t' has '2020-02-30'",
    },
    "csv": {
        b"\n": "it is blank",
        b"1;;;;": "fewer fields",
        b"1;;;;;;": "more fields",
        b'1;;;;"open;': "ends inside quotes",
        b'1;;;;"a"b;': "follows a closing quote",
        b"1;;;;;\n2;;;;;": "several lines",
        b"1;;;;\xff;": "UTF-8",
        b"i;u;f;b;s;t": "'i' has 'i'",
    },
}


def test_bad_messages_are_counted_and_kept_and_spoil_no_others(cluster):
    own, outputs = pipeline(), Outputs()
    for form, (first, *others) in GOOD.items():
        topic = Topic(cluster, [first, *BAD[form], *others])
        df = own | form >> topic.read(schema=TYPED, format=form, sep=";", date_unit="s", metadata=True)
        outputs.keep(form, to_pcollection(df[[*TYPED, "kafka_offset"]], yield_elements="pandas"))
    outputs.keep("rejected", rejected(own))
    reasons = BAD["json"] | BAD["csv"]
    assert counters(finish(own)) == {"messages": 6 + len(reasons), "malformed": len(reasons)}
    for form in GOOD:
        with plain_pandas():
            expected = pd.DataFrame(
                {
                    "i": np.int8([-128, 7, 0]),
                    "u": pd.array([2**64 - 1, 30, None], "UInt64"),
                    "f": np.float32([1.5, np.nan, np.nan]),
                    "b": pd.array([True, None, False], "boolean"),
                    "s": ['é"', '{"a": [1,  2]}', "12"],
                    "t": np.array(["2020-01-02T03:04:05.678"] * 3, "M8[ms]"),
                    "kafka_offset": [0, len(BAD[form]) + 1, len(BAD[form]) + 2],
                }
            )
        assert_same_rows(outputs[form], expected, form)
    found = {record.message or None: record for record in outputs["rejected"]}
    assert found.keys() == reasons.keys()
    for message, reason in reasons.items():
        assert pd.Series([found[message].detail]).str.contains(reason).all(), found[message]
    assert found[b"\n"][:2] == ("malformed", f"{topic.name}[0]@1")


def at(*seconds):
    return [json.dumps({"t": START + second}) for second in seconds]


TIMED = {"schema": {"t": "datetime64[s]"}, "time": "t", "max_delay": "10s"}


def test_late_messages_are_counted_and_either_rejected_or_passed_on(cluster):
    topic, own, outputs = Topic(cluster, at(100, 90, 89, 10**10, 95, 130, 119)), pipeline(), Outputs()
    for keep in (False, True):
        df = own | f"Keep {keep}" >> topic.read(keep_late=keep, **TIMED)
        outputs.keep(f"{keep} rows", to_pcollection(df.t.astype("int64") - START))
    outputs.keep("rejected", rejected(own))
    assert counters(finish(own)) == {"messages": 14, "late": 4}
    assert sorted(outputs["False rows"]) == [90, 95, 100, 130, 10**10]
    assert len(outputs["True rows"]) == 7
    assert sorted(record.message.decode() for record in outputs["rejected"]) == at(89, 119)


def test_kafkas_own_times_keys_and_places(cluster):
    topic, own, outputs = Topic(cluster), pipeline(), Outputs()
    topic.send([b"{}"], key=b"key", timestamp=1000 * START + 5)
    outputs.keep("all", to_pcollection(own | topic.read(schema={"x": "Int64"}, metadata=True)))
    outputs.keep("none", to_pcollection(own | "Latest" >> topic.read(schema={"x": "Int64"}, start="latest")))
    finish(own)
    assert outputs["all"] == [(None, topic.name, 0, 0, b"key", beam.utils.timestamp.Timestamp(START + 0.005))]
    assert outputs["none"] == []


def turns(reader, produced):
    """Until all that was sent has been read, and once more."""
    deadline, rows = time.monotonic() + 10, 0
    while True:
        is_done = not reader.unread(produced)
        batches, watermark = reader.round()
        rows += sum(batch.value.rows for batch in batches)
        if is_done or time.monotonic() > deadline:
            return rows, float(watermark) - START


def test_a_topic_is_followed_in_turns_with_the_least_of_its_partitions_watermarks(cluster):
    topic = Topic(cluster, at(100, 200, 300, 400, 95), 4)
    reader = PacedReader(topic.read(stop=None, max_idle=None, **TIMED))
    assert turns(reader, 5) == (5, 90)
    topic.send(at(500, 150), 2)
    assert turns(reader, 7) == (1, 190)
    assert [record.cause for record in reader.rejected] == ["late"]
    reader.close()
    reader, now = PacedReader(topic.read(stop=None, max_idle=0, **TIMED)), time.time() - START
    turns(reader, 7)
    assert now - 10 <= turns(reader, 7)[1] <= time.time() - START - 10
    reader.close()


def test_a_cluster_that_does_not_answer_is_named():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        servers, own = f"127.0.0.1:{mute.getsockname()[1]}", pipeline()
        own | read_kafka(
            "t", servers=servers, config=lambda: {"socket.timeout.ms": 200, "log_level": 0}, **TIMED
        )
        with pytest.raises(Exception, match=f"cannot read the topic 't' at {servers}"):
            finish(own)


def test_the_runner_that_cannot_follow_a_topic_says_so(cluster):
    own = bundle_based()
    own | Topic(cluster).read(stop=None, **TIMED)
    with pytest.raises(RuntimeError, match="Give read_kafka a `stop`"):
        finish(own)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"format": "avro"}, "'json' or 'csv'"),
        ({"time": "x"}, "time names a column of datetime64"),
        ({"schema": {"t": "category"}}, "cannot be read as category"),
        ({"schema": ["t"]}, "dict of dtypes"),
        ({"max_delay": -1}, "max_delay"),
        ({"start": "first"}, "start is 'earliest'"),
        ({"sep": "||"}, "one ASCII character"),
    ],
)
def test_mistakes_raise_at_once(cluster, options, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        read_kafka("t", servers=cluster[1], **(TIMED | options))
