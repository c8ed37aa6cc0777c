"""Unbounded PCollections, from Beam's TestStream."""

import json
import os
from unittest import mock

import apache_beam as beam
import numpy as np
import pandas as pd
import pytest
from apache_beam.transforms import trigger
from apache_beam.transforms.window import FixedWindows, GlobalWindows, Sessions, SlidingWindows
from streams import (
    START,
    Outputs,
    assert_same_rows,
    event,
    events,
    finish,
    plain_pandas,
    replayed,
    scripted,
    streaming,
)

import nock.beam
from nock.beam import DataframeTransform, to_dataframe, to_pcollection

ACCUMULATING, DISCARDING = trigger.AccumulationMode.ACCUMULATING, trigger.AccumulationMode.DISCARDING
NAMES = pd.DataFrame({"k": ["a", "b", "x"], "name": ["Ada", "Bo", "Xi"]})


def in_order(df):
    return df.sort_values(["t", "id"])


def by_time(df):
    return in_order(df).set_index("t")


def in_any_order(df):
    """A stream puts rows of equal times in the order of their values by itself."""
    return df if "Beam pipeline" in repr(df) else df.sort_values(["t", "n"])


def in_berlin(df):
    return df.assign(t=df.t.dt.tz_convert("Europe/Berlin"))


def with_mean(df):
    df = by_time(df)
    df["mean"] = df.groupby("k")["v"].transform(lambda s: s.rolling("90s").mean())
    return df[df.v > df["mean"]]


EVENT_TIME = {
    "rows": lambda df: df[df.n > 2].assign(
        hour=lambda d: d.t.dt.hour,
        w=lambda d: d.v * 2,
        u=lambda d: d.k.str.split("b").str[0],
        q=lambda d: d.id // (d.n - 3),
    ),
    "table": lambda df: NAMES.merge(df, on="k", how="right").set_index("id")[["name"]],
    "resample": lambda df: df.set_index("t")[["v", "n"]].resample("20s").sum(),
    "resample by key": lambda df: (
        df.set_index("t").groupby("k")["v"].resample("1min").agg(["mean", "count", "std"])
    ),
    "resample on": lambda df: df.groupby("k").resample("1min", on="t").agg({"n": "max", "v": "median"}),
    "resample in order": lambda df: by_time(df).groupby("k")["v"].resample("1min").ohlc(),
    "grouper": lambda df: (
        df.assign(t2=df.t)
        .groupby([pd.Grouper(key="t", freq="2min"), "k"], as_index=False)
        .agg(x=("n", "nunique"), middle=("t2", "mean"))
    ),
    "rolling by key": lambda df: by_time(df).groupby("k")["v"].rolling("5min").agg(["mean", "max", "count"]),
    "rolling in transform": with_mean,
    "ties": lambda df: in_any_order(df).set_index("t").n.rolling("30s").sum(),
}
if os.environ.get("NOCK_TEST_EXHAUSTIVE"):
    EVENT_TIME |= {
        "narrow": lambda df: df.assign(n=df.n.astype("int8") * 15).resample("5min", on="t").n.sum(),
        "rolling on": lambda df: in_order(df).groupby("k").rolling("1min", on="t")["n"].sum(),
        "centred": lambda df: (
            by_time(df)["v"].rolling("45s", center=True, closed="both", min_periods=2).median()
        ),
        "right": lambda df: df.resample("1min", on="t", closed="right", label="right")[["n"]].sum(),
        "origin": lambda df: df.set_index("t").v.resample("70s", origin="epoch", offset="3s").count(),
        "lone grouper": lambda df: df.groupby(pd.Grouper(key="t", freq="10s")).size(),
        "zone": lambda df: df.assign(t=df.t.dt.tz_convert("Asia/Kolkata")).resample("3min", on="t").v.min(),
        "nanoseconds": lambda df: df.assign(t=df.t.dt.as_unit("ns")).resample("1D", on="t").v.mean(),
        "last text": lambda df: in_order(df).resample("30s", on="t").k.last(),
        "two keys": lambda df: (
            df.assign(m=df.n % 2).set_index("t").groupby(["k", "m"]).v.resample("2min").sum()
        ),
        "rolling two keys": lambda df: (
            by_time(df.assign(m=df.n % 2)).groupby(["k", "m"]).v.rolling("2min").std()
        ),
        "rolling frame": lambda df: in_order(df)[["t", "v", "n"]].rolling("1min", on="t").max(),
        "correlation": lambda df: by_time(df).pipe(lambda d: d.v.rolling("2min").cov(d.n)),
        "concat": lambda df: pd.concat([df[df.n < 2], df[df.n > 6]]).resample("1min", on="t").n.sum(),
    }


def test_events_out_of_order_give_the_answers_of_pandas():
    df, pipeline, outputs = events(), streaming(), Outputs()
    frame = to_dataframe(replayed(pipeline, df))
    with pytest.raises(ValueError, match="cannot run on a stream"):  # which leaves the pipeline as it was
        to_pcollection(frame.set_index("t").v.rolling("1min").sum().to_frame().drop_duplicates())
    for name, case in EVENT_TIME.items():
        outputs.keep(name, to_pcollection(case(frame), yield_elements="pandas"))
    finish(pipeline)
    for name, case in EVENT_TIME.items():
        with plain_pandas():
            expected = case(df)
        assert_same_rows(outputs[name], expected, name)


def test_bins_of_an_hour_follow_a_zone_through_its_change_of_time():
    autumn = 1_729_990_800 - START  # when Berlin's clocks go back
    pipeline, outputs = streaming(), Outputs()
    rows = scripted(pipeline, [event(autumn - 1, n=1)], autumn, [event(autumn + 3600, n=2)])
    outputs.keep(
        "bins",
        to_pcollection(in_berlin(to_dataframe(rows)).resample("1h", on="t").n.sum(), yield_elements="pandas"),
    )
    finish(pipeline)
    assert sorted((time.isoformat()[11:], n) for part in outputs["bins"] for time, n in part.items()) == [
        ("02:00:00+01:00", 0),
        ("02:00:00+02:00", 1),
        ("03:00:00+01:00", 2),
    ]


def test_rows_keep_their_timestamps_and_windows_for_the_steps_that_follow():
    def cleaned(df):
        return pd.concat([NAMES.merge(df[df.n < 2], on="k"), df[df.n > 2].merge(NAMES, on="k")])[["k", "n"]]

    pipeline, outputs = streaming(), Outputs()
    rows = scripted(pipeline, [event(70, n=1), event(5, n=2), event(10, n=4), event(130.5, n=8)])
    outputs.keep("plain", rows | DataframeTransform(cleaned), True)
    sliding = rows | beam.WindowInto(SlidingWindows(600, 300))
    outputs.keep(
        "sliding", sliding | "Sliding" >> DataframeTransform(lambda df: df[df.n > 2][["k", "n"]]), True
    )
    finish(pipeline)
    assert sorted((row.n, float(time) - START) for row, _, _, time in outputs["plain"]) == [
        (1, 70),
        (4, 10),
        (8, 130.5),
    ]
    found = sorted(
        (row.n, float(time) - START, float(own.start) - START) for row, own, _, time in outputs["sliding"]
    )
    assert found == [(4, 10, -300), (4, 10, 0), (8, 130.5, -300), (8, 130.5, 0)]


def test_a_later_step_knows_that_a_trigger_repeats_its_groups():
    sums = scripted(streaming()) | beam.WindowInto(**REPEATED) | DataframeTransform(totals)
    with pytest.raises(ValueError, match="the trigger fires more than once"):
        sums | "Again" >> DataframeTransform(totals)


PER_WINDOW = {
    "groups": lambda df: df[df.n > 0].groupby("k").agg(s=("v", "sum"), m=("v", "median"), u=("n", "nunique")),
    "joined": lambda df: NAMES.merge(df, on="k").groupby("name").n.sum(),
    "top": lambda df: df.groupby("n", as_index=False).id.max().sort_values("id").head(2),
    "share": lambda df: df.assign(share=df.n / df.groupby("k").n.transform("sum"), rest=df.v - df.v.mean()),
    "in order": lambda df: (
        in_order(df).assign(total=lambda d: d.n.cumsum()).drop_duplicates("k", keep="last")
    ),
}


@pytest.mark.parametrize(
    ("windows", "names"), [(FixedWindows(300), list(PER_WINDOW)), (SlidingWindows(400, 200), ["groups"])]
)
def test_each_window_gives_the_answer_of_pandas(windows, names):
    df, pipeline, outputs = events(), streaming(), Outputs()
    rows = replayed(pipeline, df, 2) | beam.WindowInto(windows)
    for name in names:
        outputs.keep(name, rows | name >> DataframeTransform(PER_WINDOW[name], yield_elements="pandas"), True)
    finish(pipeline)
    seconds = np.array([t.timestamp() for t in df.t])
    context = beam.window.WindowFn.AssignContext
    for window in {window for second in seconds for window in windows.assign(context(second))}:
        for name in names:
            with plain_pandas():
                expected = PER_WINDOW[name](
                    df[(seconds >= float(window.start)) & (seconds < float(window.end))]
                )
            assert_same_rows([part for part, own, *_ in outputs[name] if own == window], expected, name)


def totals(df):
    return df.groupby("k", as_index=False).n.sum()


def test_triggers_fire_for_each_group_as_for_beams_own_combiners():
    late = trigger.AfterWatermark(late=trigger.AfterCount(1))
    every_third = trigger.AfterWatermark(early=trigger.AfterCount(3))
    windowings = {
        "accumulating": (FixedWindows(60), {"trigger": late, "accumulation_mode": ACCUMULATING}),
        "discarding": (FixedWindows(60), {"trigger": late, "accumulation_mode": DISCARDING}),
        "late": (FixedWindows(60), {}),
        "counting": (FixedWindows(3600), {"trigger": every_third, "accumulation_mode": ACCUMULATING}),
        "sessions": (Sessions(20), {}),
    }
    pipeline, outputs = streaming(), Outputs()
    first = [event(1, "a", 1), event(50, "a", 2), event(30, "b", 4), event(15, "a", 8), event(70, "b", 16)]
    rows = scripted(pipeline, first, 65, [event(5, "a", 32)], 66)
    for name, (windows, options) in windowings.items():
        own = rows | name >> beam.WindowInto(windows, allowed_lateness=600, **options)
        outputs.keep(name, own | f"{name} nock" >> DataframeTransform(totals), True)
        pairs = own | f"{name} pairs" >> beam.Map(lambda row: (row.k, row.n))
        outputs.keep(f"{name} beam", pairs | f"{name} sum" >> beam.CombinePerKey(sum), True)
    finish(pipeline)
    panes = {
        name: sorted((*row, str(window), pane.index) for row, window, pane, _ in found if row[1])
        for name, found in outputs.found.items()
    }
    for name in windowings:
        assert panes[name] == panes[f"{name} beam"], name
    assert [pane[:2] for pane in panes["accumulating"]] == [("a", 11), ("a", 43), ("b", 4), ("b", 16)]
    assert [pane[:2] for pane in panes["discarding"]] == [("a", 11), ("a", 32), ("b", 4), ("b", 16)]


def test_late_rows_are_counted_and_kept_unless_the_lateness_is_allowed():
    pipeline, outputs = streaming(parts=1), Outputs()
    rows = scripted(pipeline, [event(10, n=1), event(59, n=2)], 61, [event(20, n=4, id=7), event(70, n=8)])
    patient = rows | beam.WindowInto(GlobalWindows(), allowed_lateness=30)
    for name, own in (("strict", rows), ("patient", patient)):
        n = to_dataframe(own).set_index("t").n
        outputs.keep(f"{name} bins", to_pcollection(n.resample("1min").sum()), True)
        outputs.keep(f"{name} rolling", to_pcollection(n.rolling("1min").sum()))
    outputs.keep("rejected", nock.beam.rejected(pipeline))
    with pytest.raises(ValueError, match="call it last"):
        n.resample("1min").max()
    with mock.patch.object(beam.metrics.Metrics, "counter") as counter:  # this runner would lose the counts
        finish(pipeline)
    assert counter.mock_calls == [mock.call("nock", "late"), mock.call().inc(1)] * 2
    ends = [(total, time.successor().seconds() - START) for total, _, _, time in outputs["strict bins"]]
    assert sorted(ends) == [(3, 60), (8, 120)]
    assert sorted(total for total, *_ in outputs["patient bins"]) == [7, 8]
    assert sorted(outputs["strict rolling"]) == [1, 3, 10]
    assert sorted(outputs["patient rolling"]) == [1, 5, 7, 14]
    assert {(row.cause, row.source) for row in outputs["rejected"]} == {
        ("late", "resample"),
        ("late", "rolling"),
    }
    row = {"id": 7, "t": "2023-11-14 22:15:20+00:00", "k": "a", "v": 4.0, "n": 4}
    assert [json.loads(one.message) for one in outputs["rejected"]] == [row, row]


def test_a_row_that_a_call_was_not_planned_for_fails_the_pipeline():
    pipeline = streaming()
    scripted(pipeline, [event(1, n=2**62)]) | DataframeTransform(lambda df: df.n.apply(lambda n: n * 4))
    with pytest.raises(
        ValueError, match=r"test_streams.py:\d+ was planned for the usual rows.*: a row makes the function"
    ):
        finish(pipeline)


def test_a_bounded_pcollection_is_a_table_beside_the_stream():
    pipeline, outputs = streaming(), Outputs()
    table = pipeline | beam.Create(["a", "x"]) | beam.Map(lambda k: beam.Row(k=str(k), size=len(k)))
    rows = scripted(pipeline, [event(1, "a", id=1), event(2, "b", id=2)])
    outputs.keep(
        "joined", (rows, table) | DataframeTransform(lambda df, table: df.merge(table)[["id", "size"]])
    )
    finish(pipeline)
    assert outputs["joined"] == [(1, 1)]


FIXED = {"windowfn": FixedWindows(60)}
REPEATED = FIXED | {"allowed_lateness": 60}


@pytest.mark.parametrize(
    ("case", "windowing", "reason"),
    [
        (totals, None, "an aggregation of all rows cannot run on a stream: they never end"),
        (lambda df: df[["k"]].drop_duplicates(), None, "dropping duplicates cannot run on a stream"),
        (lambda df: in_order(df).n.cumsum(), None, "cumsum.* needs all the rows"),
        (lambda df: in_order(df).v.rolling(3).mean(), None, "rolling over a number of rows"),
        (lambda df: df.merge(df, on="k"), None, "a join of two streams cannot"),
        (lambda df: NAMES.merge(df, on="k", how="left"), None, "keeps a table's unmatched rows"),
        (lambda df: df.reset_index(), None, "uses the default index"),
        (lambda df: df.resample("MS", on="t").n.sum(), None, "its bins must all be as long"),
        (lambda df: df.resample("7min", on="t").n.sum(), None, "origin='epoch'"),
        (lambda df: df.set_index("t").n.resample("1min").ffill(), None, "upsampling cannot run"),
        (lambda df: in_berlin(df).resample("2h", on="t").n.sum(), None, "origin='epoch'"),
        (lambda df: df.resample("1min", on="t").n.sum().resample("5min").mean(), None, "the empty ones"),
        (lambda df: in_order(df).groupby("k").resample("1min", on="t").n.sum(), None, "Call set_index first"),
        (lambda df: df.pivot_table("v", "k", "n"), None, "a stream never has all its rows"),
        (lambda df: df.head(3), FIXED, "Call sort_values first"),
        (lambda df: df.groupby("k").v.first(), FIXED, "Call sort_values first"),
        (lambda df: df.resample("1min", on="t").n.sum(), FIXED, "resample within Beam's windows"),
        (lambda df: totals(df).groupby("n").size(), REPEATED, "the trigger fires more than once"),
        (lambda df: in_order(df).head(3), REPEATED, "all of a window's rows at once"),
    ],
)
def test_what_cannot_run_on_a_stream_says_why_when_the_pipeline_is_built(case, windowing, reason):
    rows = scripted(streaming())
    if windowing:
        rows |= beam.WindowInto(**windowing)
    with pytest.raises((ValueError, RuntimeError), match=reason):
        rows | DataframeTransform(case)
