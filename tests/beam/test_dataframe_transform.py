"""DataframeTransform, to_dataframe and to_pcollection, on PCollections of rows."""

import random
import warnings

import apache_beam as beam
import numpy as np
import pandas as pd
import pytest
from apache_beam.options.pipeline_options import GoogleCloudOptions
from apache_beam.transforms.trigger import AccumulationMode, AfterCount, Repeatedly
from pandas.testing import assert_frame_equal, assert_series_equal
from pipelines import elements, pipeline, shuffles
from sales import ITEMS, SALES, Sale, as_rows, in_pandas, rows_of, tuples

import nock
from differential.modes import settings
from nock._report import FallbackError
from nock.beam import DataframeTransform, _rows, _steps, collect, to_dataframe, to_pcollection


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(_rows, "BATCH_ROWS", 7)
    with settings(min_rows=0), warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.PerformanceWarning)
        yield


def test_steps_on_each_row_fuse_and_give_rows_with_a_schema():
    def priced(sales):
        large = sales[sales.amount > 2].assign(
            tax=lambda df: df.amount / 4, shop=lambda df: df.shop.str.upper()
        )
        return large.assign(marks=large.amount.apply(lambda x: "high" if x > 4 else "low"))

    result = rows_of(pipeline(), SALES) | DataframeTransform(priced)
    assert result.element_type._fields == ("id", "item", "shop", "amount", "tax", "marks")
    assert shuffles(result.pipeline) == 0
    assert tuples(elements(result)) == as_rows(in_pandas(priced, SALES))


def test_an_aggregation_is_lifted_before_its_one_shuffle(monkeypatch):
    sent, by_label = [], _steps._by_label
    monkeypatch.setattr(_steps, "_by_label", lambda rows: (sent.append(rows.rows), by_label(rows))[1])

    def totals(sales):
        return sales.groupby("shop").agg(total=("amount", "sum"), most=("item", "max"))

    result = rows_of(pipeline(), SALES) | DataframeTransform(totals, include_indexes=True)
    assert shuffles(result.pipeline) == 1
    assert tuples(elements(result)) == as_rows(in_pandas(totals, SALES).reset_index())
    assert len(sent) == 5 and max(sent) == 3


def test_inputs_and_outputs_may_be_tuples_and_dicts():
    def weighed(sales, items):
        both = sales.merge(items, on="item")
        return {"rows": both[["id", "weight"]], "weights": both.groupby("shop").weight.sum()}

    into = pipeline()
    sales, items = rows_of(into, SALES), rows_of(into, ITEMS)
    named = {"items": items, "sales": sales} | DataframeTransform(weighed)
    count, ids = (sales, items) | DataframeTransform(lambda a, b: (b.item.count(), a.id[a.id < 3]))
    found = elements(named["rows"], named["weights"], count, ids)
    expected = in_pandas(weighed, SALES, ITEMS)
    assert tuples(found[0]) == as_rows(expected["rows"])
    assert [sorted(one) for one in found[1:]] == [sorted(expected["weights"]), [5], [0, 1, 2]]


def test_scalars_are_side_inputs_and_operands_align_by_index():
    def scores(sales):
        sales["z"] = (sales.amount - sales.amount.mean()) / (sales.amount.max() - sales.amount.min())
        sales["over"] = sales.id.max() - sales.id
        by_shop = (
            sales[sales.item > 2].groupby("shop").amount.sum() + sales[sales.id < 2].groupby("shop").z.sum()
        )
        return sales[sales.amount >= sales.amount.quantile(0.5)], by_shop, sales[["id", "amount"]].mean()

    frames = scores(to_dataframe(rows_of(pipeline(), SALES)))
    assert repr(frames[0].z.sum()) == "<deferred float64 of a Beam pipeline>"
    rows, by_shop, means = collect(*frames)
    expected = in_pandas(scores, SALES)
    assert_frame_equal(rows.sort_values("id", ignore_index=True), expected[0].reset_index(drop=True))
    assert_series_equal(by_shop, expected[1])
    assert_series_equal(means, expected[2])


@pytest.mark.parametrize("items", [ITEMS, ITEMS[1:]], ids=["all match", "some do not"])
def test_a_dtype_that_depends_on_the_values_is_pandas_own(items):
    def weighed(sales, items):
        both = sales.merge(items, on="item", how="left")
        return both.assign(text=both.weight.astype(str))

    into = pipeline()
    parts = (rows_of(into, SALES), rows_of(into, items)) | DataframeTransform(
        weighed, yield_elements="pandas"
    )
    found = pd.concat(elements(parts)).sort_values("id", ignore_index=True)
    assert_frame_equal(found, in_pandas(weighed, SALES, items))


def test_outside_a_function_a_call_that_needs_the_rows_says_so():
    sales = to_dataframe(rows_of(pipeline(), SALES))
    with pytest.raises(RuntimeError, match=r"pivot_table needs to see the rows .*nock\.beam\.collect"):
        sales.pivot_table(index="shop", columns="item")
    with pytest.raises(RuntimeError, match="needs the value of a reduction"):
        bool(sales.id.max() > 3)


def test_text_is_parsed_in_the_workers_given_its_format():
    def parsed(df):
        day = pd.to_datetime("2024-03-" + (df.id + 1).astype(str), format="%Y-%m-%d")
        return df.assign(day=day, number=df.id.astype(str).astype(int)).sort_values("id", ignore_index=True)

    assert_frame_equal(collect(parsed(to_dataframe(rows_of(pipeline(), SALES)))), in_pandas(parsed, SALES))


def test_batches_stay_batches_between_steps():
    first = rows_of(pipeline(), SALES) | DataframeTransform(
        lambda df: df.groupby("shop").amount.sum().to_frame(), yield_elements="pandas"
    )
    second = to_pcollection(to_dataframe(first) * 2, include_indexes=True)
    assert sum(label.endswith("ParDo(_Pack)") for label in second.pipeline.applied_labels) == 1
    assert tuples(elements(second)) == sorted((pd.DataFrame(SALES).groupby("shop").amount.sum() * 2).items())


def test_elements_may_be_frames_or_plain_values():
    into, sales = pipeline(), pd.DataFrame(SALES)
    frames = into | "Frames" >> beam.Create([sales[:10], sales[10:]])
    numbers = to_dataframe(into | "Numbers" >> beam.Create([1, 2, 3]))
    found = collect(to_dataframe(frames, proxy=sales[:0]).amount.sum(), numbers.sum())
    assert found == (sales.amount.sum(), 6)
    with pytest.raises(TypeError, match="have no schema"):
        to_dataframe(frames)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda df: df["nope"],
        lambda df: df.shop - 1,
        lambda df: df.groupby("nope"),
        lambda df: df.amount.str.len(),
    ],
)
def test_mistakes_raise_when_the_pipeline_is_built(mistake):
    with pytest.raises(Exception) as expected:
        in_pandas(mistake, SALES)
    with pytest.raises(expected.type) as found:
        rows_of(pipeline(), SALES) | DataframeTransform(mistake)
    assert str(expected.value) in str(found.value)


def test_an_error_in_the_values_waits_and_names_its_line():
    with settings():  # a block around the pipeline is not waiting for it
        numbers = to_dataframe(rows_of(pipeline(), SALES)).amount.div(0).astype("int64")
    with pytest.raises(ValueError, match=r"column 'amount' at .*test_dataframe_transform\.py"):
        collect(numbers)


@pytest.mark.parametrize(
    "call",
    [
        lambda df: df.head(3),
        lambda df: df.amount.shift(),
        lambda df: df.groupby("shop").amount.cumsum(),
        lambda df: df.groupby("shop").amount.first(),
        lambda df: df.drop_duplicates("shop"),
    ],
)
def test_a_call_that_needs_an_order_says_so(call):
    with pytest.raises(ValueError, match=r"depends on the order of the rows.*sort_values"):
        rows_of(pipeline(), SALES) | DataframeTransform(call)


def test_after_a_sort_the_result_is_the_same_however_bundles_are_cut_reordered_and_repeated(monkeypatch):
    def ordered(df):
        by_amount = df.sort_values("amount")
        totals = by_amount.groupby("shop").amount.cumsum()
        return by_amount.assign(total=totals).head(20).reset_index(drop=True), df[
            ["shop", "item"]
        ].drop_duplicates()

    results = []
    for batch_rows, repeats in (4, 0), (11, 1):
        monkeypatch.setattr(_rows, "BATCH_ROWS", batch_rows)
        rows = rows_of(pipeline(bundle_repeat=repeats), random.Random(batch_rows).sample(SALES, len(SALES)))
        results.append(collect(*ordered(to_dataframe(rows))))
    for first, second in zip(*results, strict=True):
        assert_frame_equal(first, second)
    top, pairs = results[0]
    assert list(top.amount) == sorted(sale.amount for sale in SALES)[:20]
    assert_series_equal(top.total, top.groupby("shop").amount.cumsum(), check_names=False)
    assert as_rows(pairs) == sorted({(sale.shop, sale.item) for sale in SALES})


def test_a_step_that_needs_all_rows_in_one_place_says_so():
    def table(df):
        return df.pivot_table(index="item", columns="shop", values="amount"), len(df)

    sales = rows_of(pipeline(), SALES)
    with settings(on_fallback="raise"), pytest.raises(FallbackError, match="pivot_table"):
        sales | "Refused" >> DataframeTransform(table)
    with pytest.warns(pd.errors.PerformanceWarning, match="one worker: DataFrame.pivot_table") as caught:
        wide, count = sales | DataframeTransform(table, include_indexes=True)
    assert caught[0].filename == __file__
    assert nock.fallbacks()[-1].call == "nock.beam.DataframeTransform"
    with pytest.warns(pd.errors.PerformanceWarning, match="along the whole of a column .* one worker"):
        running = sales | DataframeTransform(lambda df: df.sort_values("id").id.cumsum())
    found = elements(wide, count, running)
    assert tuples(found[0]) == as_rows(in_pandas(table, SALES)[0].reset_index())
    assert found[1] == [30] and sorted(found[2]) == list(np.arange(30).cumsum())


def test_each_window_is_computed_by_itself():
    def shares(sales, items):
        both = sales.merge(items, on="item")
        return both.assign(share=both.weight / both.weight.sum())[["id", "share"]]

    into = pipeline()
    sales = timed(into, beam.window.FixedWindows(10))
    result = (sales, rows_of(into, ITEMS)) | DataframeTransform(shares)
    found = elements(result | beam.Map(lambda row, window=beam.DoFn.WindowParam: (*row, int(window.start))))
    each = [in_pandas(shares, SALES[at : at + 10], ITEMS).assign(at=at) for at in (0, 10, 20)]
    assert sorted(found) == as_rows(pd.concat(each))


def test_no_rows_give_what_pandas_gives():
    sales = to_dataframe(rows_of(pipeline(), [], Sale))
    total, most, groups = collect(sales.amount.sum(), sales.id.max(), sales.groupby("shop").id.sum())
    assert total == 0 and np.isnan(most) and groups.empty and groups.dtype == np.int64


def test_collect_runs_only_what_it_needs_and_leaves_the_pipeline_as_it_was():
    into = pipeline()
    sales = rows_of(into, SALES)
    sales | beam.Map(lambda row: 1 / 0)
    frame = to_dataframe(sales)
    labels = set(into.applied_labels)
    assert collect(frame.id.nunique()) == 30
    assert into.applied_labels == labels
    with pytest.raises(TypeError, match="this DataFrame is not one"):
        collect(pd.DataFrame(SALES))
    with pytest.raises(ValueError, match="different pipelines"):
        collect(frame.merge(to_dataframe(rows_of(pipeline(), ITEMS)), on="item"))


def test_common_idioms_run_in_stages():
    def idioms(sales, items):
        sales["size"] = np.where(sales.amount > 4, "large", np.where(sales.amount > 2, "medium", "small"))
        sales["net"] = sales.amount * np.select([sales.item == 1, sales.item == 2], [0.5, 2], 1)
        sales["weight"] = sales.item.map(items.set_index("item").weight)
        return sales

    sales, items = (rows_of(into, rows) for into in [pipeline(parts=1)] for rows in (SALES, ITEMS))
    with pytest.warns(pd.errors.PerformanceWarning, match="for some values"):
        result = (sales, items) | DataframeTransform(idioms)
    assert tuples(elements(result)) == as_rows(in_pandas(idioms, SALES, ITEMS))
    frame = to_dataframe(rows_of(pipeline(), SALES))
    signs = np.where(frame.id > 3, 1, -1)
    for use in len, lambda array: array[0], lambda array: array + 1, lambda array: frame[:3].assign(x=array):
        with pytest.raises(RuntimeError, match="needs the values of an array"):
            use(signs)


def timed(into, windows, rows=SALES):
    stamp = beam.Map(lambda row: beam.window.TimestampedValue(row, row.id)).with_output_types(Sale)
    return rows_of(into, rows) | stamp | beam.WindowInto(windows)


def test_a_reduction_of_none_of_a_windows_rows_has_its_value():
    def with_total(df):
        return df.assign(total=df[df.id > 14].amount.sum())[["id", "total"]]

    result = timed(pipeline(), beam.window.FixedWindows(10)) | DataframeTransform(with_total)
    assert tuples(elements(result)) == as_rows(
        pd.concat(in_pandas(with_total, SALES[at : at + 10]) for at in (0, 10, 20))
    )


@pytest.mark.parametrize("by_count", [False, True], ids=["sessions", "a trigger"])
def test_sessions_and_triggers_are_those_of_each_key(by_count):
    windows = beam.window.GlobalWindows() if by_count else beam.window.Sessions(4)
    sales = timed(pipeline(parts=1), windows, SALES[:6] + SALES[12:15])
    if by_count:
        firing = {"trigger": Repeatedly(AfterCount(2)), "accumulation_mode": AccumulationMode.DISCARDING}
        sales |= "Fire" >> beam.WindowInto(windows, **firing)
    ours = sales | DataframeTransform(lambda df: df.groupby("shop").id.count(), include_indexes=True)
    found, expected = elements(ours, sales | beam.Map(lambda row: (row.shop, 1)) | beam.CombinePerKey(sum))
    assert tuples(found) == sorted(expected) and len(found) == (3 if by_count else 6)


def test_the_next_step_sees_the_fields_of_the_rows():
    sales = rows_of(pipeline(parts=1), SALES)
    sums = sales | DataframeTransform(lambda df: df.groupby("shop").amount.sum(), include_indexes=True)
    named = sums | "Named" >> DataframeTransform(lambda df: df[df["shop"] != "a"])
    assert sum(label.endswith("ParDo(_Pack)") for label in sales.pipeline.applied_labels) == 1
    amounts = (
        named | "Values" >> DataframeTransform(lambda df: df.amount) | beam.Filter(lambda amount: amount > 0)
    )
    (most,) = to_pcollection(to_dataframe(amounts).max(), always_return_tuple=True, pipeline=sales.pipeline)
    expected = in_pandas(lambda df: df.groupby("shop").amount.sum().reset_index()[1:], SALES)
    found = elements(named, most)
    assert tuples(found[0]) == as_rows(expected) and found[1] == [expected.amount.max()]


def test_whole_rows_can_be_made_distinct_in_no_order():
    def distinct(df):
        return df.assign(shop=df.shop.str.upper(), amount=df.amount // 3)[
            ["shop", "amount"]
        ].drop_duplicates()

    result = rows_of(pipeline(), SALES) | DataframeTransform(distinct)
    assert tuples(elements(result)) == as_rows(in_pandas(distinct, SALES))


def test_inputs_may_be_selected_fields_and_ordinary_frames():
    lines = pipeline(parts=1) | beam.Create(["a,1", "b,2", "a,3"])
    untyped = lines | "Untyped" >> beam.Select(
        key=lambda line: line.split(",")[0], n=lambda line: int(line[2])
    )
    with pytest.raises(TypeError, match="could not infer the type of the field 'key'"):
        untyped | DataframeTransform(lambda df: df.groupby("key").sum())
    rows = lines | beam.Select(key=lambda line: str(line[0]), n=lambda line: int(line[2]))
    names = pd.DataFrame({"key": ["a"], "name": ["first"]})
    result = (rows, names) | DataframeTransform(lambda df, names: df.merge(names, on="key"))
    assert tuples(elements(result)) == [("a", 1, "first"), ("a", 3, "first")]


def test_a_function_that_runs_on_one_worker_has_its_variables_as_they_were(tmp_path):
    into, counts = pipeline(parts=1), []
    into.options.view_as(GoogleCloudOptions).temp_location = str(tmp_path)
    sales = rows_of(into, SALES)
    with pytest.warns(pd.errors.PerformanceWarning):
        for least in 5, 25:
            counts.append(sales | str(least) >> DataframeTransform(lambda df: len(df[df.id > least])))  # noqa: B023
    assert collect(*counts) == (24, 4) and not list(tmp_path.iterdir())


def test_scalars_do_not_divide_by_zero_as_columns_do():
    sales = to_dataframe(rows_of(pipeline(parts=1), SALES))
    assert repr(collect(sales.item.nunique() * 2 // 3)) == "3"
    with pytest.raises(RuntimeError, match="divided by zero"):
        collect(sales.id.sum() // sales.id.min())
