"""Random programs give pandas' answer with no fallback, and the sweep that checks more of them can fail."""

import os
import time

import pytest

from generated import __main__ as sweep
from generated import checking, steps, workers
from nock import _dispatch
from nock._decline import Decline
from nock._registry import TRANSLATIONS
from nock._report import FallbackError

CALLS = """
    set_index sort_index loc iloc xs join pd.concat reindex query eval
    median quantile std var first last idxmin idxmax corr transform head cumsum cumcount rank shift pd.Grouper
    value_counts unique describe nlargest
    diff pct_change cumprod cummin cummax ffill bfill duplicated rolling expanding ewm resample pd.merge_asof
    pivot pivot_table pd.crosstab melt stack unstack explode pd.get_dummies pd.cut pd.qcut
    map replace clip dropna pd.to_numeric pd.to_datetime np.where np.select cat.codes
    str.contains str.replace str.split str.extract dt.tz_localize dt.tz_convert dt.floor
"""


@pytest.mark.parametrize(("is_long", "count"), [(False, 1000), (True, 30)], ids=["short", "long"])
def test_generated_programs_agree_with_no_fallback(is_long, count):
    total = checking.Tally()
    for start in range(0, count, workers.BATCH):
        total.add(checking.check_seeds(range(count)[start : start + workers.BATCH], is_long))
    for finding in total.disagreements + total.fallbacks:
        pytest.fail(f"seed {finding.seed}: {finding.summary}\n{finding.detail}\n{finding.script}")
    if not is_long:
        assert [family for family in steps.FAMILIES if not total.drawn["family", family]] == []
        assert [name for name in CALLS.split() if not total.drawn["call", name]] == []


def _decline(*args, **kwargs):
    raise Decline("the test says so")


def _unsorted(frame, *args, **kwargs):
    return frame.copy()


@pytest.mark.parametrize(
    ("fault", "said"), [(_decline, "fell back because the test says so"), (_unsorted, "disagrees")]
)
def test_a_fault_fails_the_sweep_and_the_script_that_it_writes(fault, said, monkeypatch, tmp_path, capsys):
    translate, sort = _dispatch.translate, TRANSLATIONS["DataFrame.sort_values"].function
    monkeypatch.setattr(
        _dispatch,
        "translate",
        lambda function, *rest: translate(fault if function is sort else function, *rest),
    )
    assert sweep.main(["--programs", "30", "--jobs", "1", "--failures", str(tmp_path)]) == 1
    assert said in capsys.readouterr().out
    script = min(tmp_path.iterdir()).read_text()
    with pytest.raises((AssertionError, FallbackError, ValueError)):
        exec(script, {})
    monkeypatch.undo()
    exec(script, {})


def _fragile(seeds, is_long, announce):
    for seed in seeds:
        announce(seed, None)
        if seed == 3:
            os._exit(9)
        if seed == 5:
            time.sleep(600)
    return checking.Tally(len(seeds))


def test_a_crash_or_a_hang_costs_only_its_own_program():
    total = checking.Tally()
    for _, tally in workers.tallies(range(8), 1, seconds=1, check=_fragile):
        total.add(tally)
    assert total.programs == 8
    assert [(finding.seed, finding.summary) for finding in total.disagreements] == [
        (3, "it ends the process, with the status 9"),
        (5, "it hangs"),
    ]
