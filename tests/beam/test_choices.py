"""After to_dataframe, what depends on the rows is planned for each answer, and is pandas' own."""

import warnings

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pipelines import elements, pipeline, shuffles
from sales import ITEMS, SALES, in_pandas, rows_of

import nock
from differential.modes import settings
from differential.reference import reference_pandas
from nock.beam import DataframeTransform, collect, to_dataframe, to_pcollection

both_ways = pytest.mark.parametrize("items", [ITEMS, ITEMS[1:]], ids=["all match", "some do not"])


@pytest.fixture(autouse=True)
def strict():
    with settings(min_rows=0), warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.DtypeWarning)
        yield


def frames(items):
    into = pipeline(parts=1)
    return to_dataframe(rows_of(into, SALES)), to_dataframe(rows_of(into, items))


def weighed(sales, items):
    both = sales.merge(items, on="item", how="left")
    groups = both.groupby("shop")
    both["double"] = double = both.weight * 2
    double.name = "twice"
    both.loc[both.id > 20, "double"] = 1
    both["most"] = groups.double.transform("max")
    both = both.assign(text=lambda df: double.astype(str), over=both.double.max() - 1 - both.id)
    return pd.concat([both, double], axis=1).sort_values("id", ignore_index=True)


@both_ways
def test_calls_in_place_group_bys_scalars_and_closures_follow_the_rows(items):
    assert_frame_equal(collect(weighed(*frames(items))), in_pandas(weighed, SALES, items))


@both_ways
def test_files_later_steps_and_sql_get_pandas_dtypes(items, tmp_path):
    def joined(sales, items):
        both = sales.merge(items, on="item", how="left")
        return both.assign(more=both.weight + 1)[["id", "weight", "more"]]

    expected, result = in_pandas(joined, SALES, items), joined(*frames(items))
    with pytest.warns(pd.errors.DtypeWarning, match="the rows decide"):
        assert list(result.dtypes) == [np.int64, np.float64, np.float64]
    result.to_csv(tmp_path / "out.csv", index=False, num_shards=1)
    again = to_dataframe(to_pcollection(result, yield_elements="pandas"))
    texts = again | DataframeTransform(lambda df: df.more.astype(str))
    cast = to_pcollection(nock.sql("SELECT CAST(max(more) AS TEXT) AS most FROM t", t=result).most)
    texts, cast = elements(texts, cast)
    lines = (tmp_path / "out-00000-of-00001.csv").read_text().splitlines()
    with reference_pandas():
        assert sorted(lines) == sorted(expected.to_csv(index=False).splitlines())
        assert sorted(filter(None, texts)) == sorted(expected.more.astype(str).dropna())
        assert cast == [str(expected.more.max())]


def test_a_call_that_only_integers_allow_fails_only_if_they_have_gaps():
    def odd(sales, items):
        return (sales.merge(items, on="item", how="left").weight // 10 & 1).sum()

    assert collect(odd(*frames(ITEMS))) == in_pandas(odd, SALES, ITEMS)
    with pytest.raises(RuntimeError, match=r"on these rows, Series.__and__ needs pandas"):
        collect(odd(*frames(ITEMS[1:])))


def test_rows_that_only_pandas_could_handle_fail_the_results_that_need_them():
    sales, _ = frames(ITEMS)
    checked = sales.merge(sales, on="item", validate="one_to_one")
    assert collect(sales.id.count()) == len(SALES)
    with pytest.raises(RuntimeError, match=r"merge needs pandas.*test_choices\.py:\d+"):
        collect(checked)


def test_a_question_that_makes_no_difference_adds_no_step():
    counts = []
    for is_computed in False, True:
        sales, items = frames(ITEMS)
        both = sales.merge(items, on="item", how="left")
        if is_computed:
            both["more"] = both.weight + 1
        counts.append(shuffles(to_pcollection(both[["id", "amount"]]).pipeline))
    assert counts == [1, 1]


def test_past_the_limit_on_branches_the_wider_dtype_is_announced():
    sales, _ = frames(ITEMS)
    for number in range(3):
        sales[f"mapped{number}"] = sales.item.map({number: 1}) + 1
    with pytest.warns(pd.errors.DtypeWarning, match=r"test_choices\.py:\d+ has integers .* astype"):
        sales["last"] = sales.item.map({3: 1}) + 1


def test_the_functions_given_to_pipe_and_assign_run_once():
    sales, items = frames(ITEMS)
    both, calls = sales.merge(items, on="item", how="left"), []
    both = both.assign(more=both.weight + 1).assign(most=lambda df: calls.append(1) or df.more + 1)
    texts = both.pipe(lambda df: calls.append(2) or {"text": df.most.max()})
    assert calls == [1, 2] and repr(collect(texts["text"])) == "np.int64(42)"


def test_a_later_step_knows_of_gaps_whose_rows_are_gone():
    sales, items = frames(ITEMS[1:])
    matched = to_pcollection(sales.merge(items, on="item", how="left").dropna(), yield_elements="pandas")
    assert set(elements(matched | DataframeTransform(lambda df: df.weight.astype(str)))) == {
        f"{item.weight}.0" for item in ITEMS[1:]
    }


def test_checks_of_the_rows_do_not_count_as_branches():
    sales, items = frames(ITEMS)
    for number in range(13):
        sales = sales.merge(items[items.weight > -number - 1][["item"]], validate="m:1")
    doubled = sales.merge(items, on="item", how="left").weight * 2
    with pytest.warns(pd.errors.DtypeWarning, match="the rows decide"):
        assert doubled.dtype == np.float64
