"""`read_kafka`, through the Kafka protocol to librdkafka's mock cluster on loopback."""

import contextlib
import datetime
import json
import socket
import time
import uuid
from unittest import mock

import apache_beam as beam
import confluent_kafka
import numpy as np
import pandas as pd
import pytest
from apache_beam.runners.direct.transform_evaluator import _ProcessElementsEvaluator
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
    return means[means.short > means.long], df.n.resample("10s").sum().rolling("1min").mean()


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
    with mock.patch.object(
        _ProcessElementsEvaluator, "DEFAULT_MAX_DURATION", 0.02
    ):  # it asks for a checkpoint
        assert counters(finish(own)) == {"messages": 800}
    for name, result in enumerate([*expected, in_windows]):
        assert_same_rows(outputs[name], result)


def test_repeated_bundles_write_each_result_once(cluster, tmp_path):
    df, own = events(40), pipeline(bundle_repeat=1)
    stream = own | Topic(cluster, as_json(df)).read(schema=SCHEMA, time="t", max_delay=MAX_DELAY)
    over_time(stream)[0].to_frame().to_parquet(tmp_path / "bins")
    finish(own)
    with plain_pandas():
        found, expected = list(map(pd.read_parquet, tmp_path.glob("bins-*"))), over_time(df)[0].to_frame()
    assert_same_rows(found, expected)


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
        b'\0\0\0\0\x07{"i": -128, "u": 18446744073709551615, "f": 1.5, "b": true, "s": "\\u00e9\\"", '
        b'"t": "2020-01-02T03:04:05.678"}',
        b'{\n "s": {"a": [1,\n 2]}, "other": [null], "i": "7", "u": 3.0e1, "f": null, '
        b'"t": 1577934245.678\n}\n',
        b'\xef\xbb\xbf{"i": 0, "t": "2020-01-02 04:04:05.678+01:00", "b": 0, "s": 12}',
    ],
    "csv": [
        '-128;18446744073709551615;1.5;True;"é""";2020-01-02T03:04:05.678'.encode(),
        b'7;3.0e1;NA;;"{""a"": [1,  2]}";1577934245.678\r\n',
        b"0;;;0;12;2020-01-02 04:04:05.678+01:00\n\n",
    ],
}
BAD = {
    "json": {
        None: "it is empty, as a tombstone",
        b"\0\0\0\0\x07\x02a": "Schema Registry",
        b"\x1f\x8b\x08": "gzip",
        **{'{"i": 1}'.encode(name): "UTF-16" for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32-be")},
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
        b'{"i": 1, "s": "left over", "t": "2020-02-30"}': "'t' has '2020-02-30'.* in ISO 8601",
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


TIMED = {"schema": {"t": "datetime64[s]"}, "date_unit": "s", "time": "t", "max_delay": "10s"}


def test_late_messages_are_counted_and_either_rejected_or_passed_on(cluster):
    topic, own, outputs = Topic(cluster, at(100, 90, 89, 10**10, 95, 130, 119, 60)), pipeline(), Outputs()
    patient = beam.WindowInto(beam.window.FixedWindows(10), allowed_lateness=1)
    for name, options in {"strict": {}, "all": {"keep_late": True}, "patient": {"window": patient}}.items():
        df = own | name >> topic.read(**options, **TIMED)
        outputs.keep(name, to_pcollection(df.t.astype("int64") - START), True)
    outputs.keep("rejected", rejected(own))
    assert counters(finish(own)) == {"messages": 24, "late": 3 + 1, "late_kept": 3 + 2}
    for name, kept in {"strict": [], "all": [60, 89, 119], "patient": [89, 119]}.items():
        assert sorted(second for second, *_ in outputs[name]) == sorted([90, 95, 100, 130, 10**10, *kept])
        assert all(time == START + second for second, _, _, time in outputs[name])
    assert sorted(record.message.decode() for record in outputs["rejected"]) == at(60, 60, 89, 119)


def test_kafkas_own_times_keys_and_places(cluster):
    topic, own, outputs = Topic(cluster), pipeline(), Outputs()
    topic.send([b"{}", b'{"x": 1700000000}'], key=b"key", timestamp=1000 * START + 5)
    schema = {"x": "datetime64[ms]"}
    df = own | topic.read(schema=schema, metadata=True)
    assert (df.kafka_time.dt.hour.dtype, df.kafka_topic.str.len().dtype) == ("int32", "int64")
    outputs.keep("all", to_pcollection(df))
    outputs.keep("none", to_pcollection(own | "Latest" >> topic.read(schema=schema, start="latest")))
    outputs.keep("rejected", rejected(own) | beam.Map(lambda record: record) | beam.Reshuffle())
    finish(own)
    assert outputs["all"] == [(None, topic.name, 0, 0, b"key", beam.utils.timestamp.Timestamp(START + 0.005))]
    assert outputs["none"] == []
    assert [(one.key, "date_unit" in one.detail) for one in outputs["rejected"]] == [(b"key", True)]


def test_a_group_has_its_offsets_committed_and_a_new_pipeline_starts_from_them(cluster):
    topic, group = Topic(cluster, at(1, 2, 3), 2), {"group.id": uuid.uuid4().hex}

    def seconds_read(config):
        own, outputs = pipeline(), Outputs()
        df = own | topic.read(start="committed", config=config, **TIMED)
        outputs.keep("rows", to_pcollection(df.t.astype("int64") - START))
        finish(own)
        return sorted(outputs["rows"])

    assert seconds_read(lambda: group) == [1, 2, 3]
    topic.send(at(4, 5, 6), 3)
    assert seconds_read(group | {"enable.auto.commit": False}) == [4, 5, 6]
    with contextlib.closing(confluent_kafka.Consumer({"bootstrap.servers": topic.servers, **group})) as other:
        asked = [confluent_kafka.TopicPartition(topic.name, number) for number in range(4)]
        assert [one.offset for one in other.committed(asked, timeout=60)] == [2, 1, 0, 0]


class Growing(confluent_kafka.Consumer):
    """The mock cluster cannot add partitions, so this hides half of them until a row has come."""

    def list_topics(self, topic, **options):
        found = super().list_topics(topic, **options)
        if not Outputs.found["rows"]:
            found.topics[topic].partitions = {0: None, 1: None}
        return found


def until_there_are(count, deadline):
    def keep(row):
        Outputs.found["rows"].append(row)
        if len(Outputs.found["rows"]) == count or time.monotonic() > deadline:
            raise InterruptedError("that is all")

    return beam.Map(keep)


def test_partitions_that_are_added_are_read_from_their_start(cluster):
    topic, own, outputs = Topic(cluster, at(1, 2, 3, 4, 5, 6, 7, 8), 4), pipeline(), Outputs()
    outputs.found["rows"] = []
    df = own | topic.read(stop=None, **TIMED)
    to_pcollection(df.t.astype("int64") - START) | until_there_are(8, time.monotonic() + 60)
    with (
        mock.patch.object(confluent_kafka, "Consumer", Growing),
        pytest.raises(Exception, match="that is all"),
    ):
        finish(own)
    assert sorted(outputs["rows"]) == [1, 2, 3, 4, 5, 6, 7, 8]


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
        ({"start": "committed"}, "needs a 'group.id'"),
        ({"stop": datetime.datetime(2999, 1, 1)}, "lies in the future"),
        ({"max_delay": "10"}, "needs a unit"),
        ({"window": "1min"}, "window is a WindowFn"),
        ({"window": beam.window.FixedWindows(60), "keep_late": True}, "allowed_lateness"),
        ({"sep": "||"}, "one ASCII character"),
    ],
)
def test_mistakes_raise_at_once(cluster, options, complaint):
    with pytest.raises((ValueError, TypeError), match=complaint):
        read_kafka("t", servers=cluster[1], **(TIMED | options))
