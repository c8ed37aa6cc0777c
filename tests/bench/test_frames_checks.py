"""The frame suites run natively with pandas' answers, and their checks can tell right from wrong."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import nock
from bench import publish
from bench.frames import engines
from bench.frames.suites import SUITES
from bench.frames.totals import assert_same_totals, totals
from bench.tpch import serial
from bench.worker import time_runs
from differential.modes import settings

ROWS = 3000


@pytest.fixture
def small_morsels():
    """Tables then outgrow the cache, as the engine sees it, at this size."""
    with settings(min_rows=0, batch_rows=32, morsel_rows=64):
        yield
    engines._held.clear()


@pytest.mark.parametrize(
    ("suite", "variant"),
    [
        *(
            ("groupby", variant)
            for variant in ("few-strings", "many-categories", "nulls-strings", "sorted-strings")
        ),
        *(("joins", variant) for variant in ("plain-strings", "nulls-categories")),
        ("operators", ""),
        ("hard", ""),
    ],
)
def test_every_case_is_native_exact_and_the_same_question_for_polars(small_morsels, tmp_path, suite, variant):
    cases = SUITES[suite].cases
    if not variant.startswith(("few", "many")):  # pandas warns of a correlation in a group of one row
        cases = [case for case in cases if "corr" not in case.pandas]
    jobs = [engines.Job(suite, variant, case, ROWS, 0, "cpu", True, tmp_path) for case in cases]
    before = nock.stats().queries
    ours = [engines.measure("nock", 2, job).answers[0] for job in jobs]
    assert nock.stats().queries >= before + len(jobs)
    engines._held.clear()
    for job, expected in zip(jobs, ours, strict=True):
        assert_same_totals(engines.measure("polars", 2, job).answers[0], expected)


@pytest.mark.parametrize(
    "wrong",
    [
        {"k": ["a", "bbb"], "v": [1.0, 2.0]},
        {"k": ["a", "bb"], "v": [1.0, 2.00001]},
        {"k": ["abb"], "v": [3.0]},
    ],
)
def test_totals_notice_a_wrong_answer(wrong):
    right = totals(pa.table({"k": ["bb", "a"], "v": [2.0, 1.0]}))
    assert_same_totals(totals(pd.DataFrame({"k": pd.Categorical(["a", "bb"]), "v": [1, 2]})), right)
    with pytest.raises(AssertionError):
        assert_same_totals(totals(pd.DataFrame(wrong)), right)


def test_a_published_run_shows_its_losses(tmp_path):
    page, record = tmp_path / "page.md", tmp_path / "joins.json"
    page.write_text("before\n<!-- joins -->\nstale\n<!-- /joins -->\nafter\n")
    seconds = {"q1": {"nock": 1, "polars": 8, "duckdb": 9}, "q2": {"nock": 2, "polars": None, "duckdb": 1}}
    record.write_text(
        json.dumps({"seconds": seconds, **dict.fromkeys(["command", "versions", "processor", "method"], "")})
    )
    publish.publish(page, [record])
    text = page.read_text()
    assert "**2.00x**" in text
    assert "| q2 | 2,000 | failed | 1,000 | 0.50x (a loss) |" in text
    assert "stale" not in text
    assert "<svg" in (tmp_path / "charts/joins.svg").read_text()


def test_the_serial_fraction_tells_python_from_the_engine(monkeypatch):
    nock.install()
    nock.options.min_rows = 0
    nock.options.threads = 8
    values = pd.Series(np.arange(2_000_000.0))
    work = {"python": lambda: sum(range(100_000)), "engine": lambda: np.sin(np.exp(np.cos(values))).sum()}
    monkeypatch.setattr(
        serial, "ENGINES", {name: lambda job, threads, run=run: [run] for name, run in work.items()}
    )
    job = serial.Job(None, None, 1, repeats=1)
    assert serial.measure("python", 8, job).seconds == 1
    assert 0 < serial.measure("engine", 8, job).seconds < 1


@pytest.mark.parametrize(("hopeless", "turns"), [(0, 1), (math.inf, 4)])
def test_a_hopeless_run_is_not_repeated(hopeless, turns):
    count = itertools.count(1)
    outcome = time_runs([lambda: next(count)], 3, "wall", only_last=True, hopeless=hopeless)
    assert outcome.answers == [turns] and outcome.seconds < math.inf
