"""Each rule of the optimiser, seen in `nock.explain`, on a program that must still give pandas' answer."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import nock

SALES, ITEMS, SHOPS = 60_000, 2_000, 40


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("optimizer")
    random = np.random.default_rng(0)
    tables = {
        "sales": {
            "sale": np.arange(SALES),
            "item": random.integers(0, ITEMS - 100, SALES),
            "shop": random.integers(0, SHOPS, SALES),
            "units": random.integers(1, 50, SALES),
            "price": random.integers(1, 5000, SALES) / 4,
            "note": [f"note {number}" for number in random.integers(0, SALES, SALES)],
        },
        "items": {
            "item": np.arange(ITEMS),
            "brand": random.integers(0, 200, ITEMS),
            "weight": random.integers(0, 50, ITEMS),
            "title": [f"item {number}" for number in range(ITEMS)],
        },
        "shops": {"shop": np.arange(SHOPS), "region": np.arange(SHOPS) % 8},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet")
    return folder


@pytest.fixture
def plan(folder, engine):
    """Checks a query against pandas, and returns its plan without estimates or folders."""

    def tables():
        return SimpleNamespace(**{file.stem: pd.read_parquet(file) for file in folder.iterdir()})

    def checked(query):
        nock.options.on_fallback = "raise"
        result = query(tables())
        text = nock.explain(result)
        nock.collect(result)
        nock.uninstall()
        pd.testing.assert_frame_equal(result, query(tables()))
        return re.sub(r"  \(about.*|\S*/|\.parquet", "", text)

    return checked


def lines(text, start):
    return [line.strip() for line in text.splitlines() if re.match(rf"\s*(#\d+: )?{start}", line)]


def total(frame, column="units", by="shop"):
    return frame.groupby(by)[[column]].sum()


def test_only_the_columns_that_are_used_are_read(plan):
    text = plan(lambda t: total(t.sales.merge(t.items, on="item").assign(unused=lambda d: d["price"] * 2)))
    assert sorted(lines(text, "scan")) == ["scan items [item]", "scan sales [item, shop, units]"]


def test_filters_written_after_a_merge_run_in_the_scans(plan):
    def query(t):
        rows = t.sales.merge(t.items, on="item")
        return total(rows[(rows["brand"] == 7) & (rows["price"] > 100)])

    text = plan(query)
    assert "scan items [item] where brand == 7" in text
    assert "where price > 100" in text
    assert not lines(text, "filter")


def test_a_filter_on_a_key_reaches_both_sides(plan):
    text = plan(lambda t: total(t.sales.merge(t.items, on="item").loc[lambda d: d["item"] < 50]))
    assert text.count("where item < 50") == 2


def test_an_or_of_ands_filters_each_table(plan):
    def query(t):
        d = t.sales.merge(t.items, on="item")
        return total(d[((d["brand"] == 1) & (d["units"] < 5)) | ((d["brand"] == 2) & (d["units"] > 45))])

    text = plan(query)
    assert "where (brand == 1) or (brand == 2)" in text
    assert "where (units < 5) or (units > 45)" in text


def test_a_filter_passes_group_keys_and_concats(plan):
    def query(t):
        totals = total(pd.concat([t.sales, t.sales[t.sales["units"] > 9]])).reset_index()
        return totals[totals["shop"] < 3].reset_index(drop=True)

    assert ["shop < 3" in scan for scan in lines(plan(query), "scan")] == [True, True]


def test_a_filter_does_not_pass_a_limit(plan):
    text = plan(lambda t: t.sales.head(100).loc[lambda d: d["units"] > 25])
    assert lines(text, "filter") == ["filter units > 25"]


def test_a_cast_that_can_fail_stays_behind_its_guard(plan):
    def query(t):
        codes = t.items.assign(code=(t.items["weight"] / 2).where(t.items["item"] >= 10))
        rows = t.sales[t.sales["units"] * 0 + t.sales["item"] >= 10].merge(codes, on="item")
        return total(rows[(rows["code"].astype("int64") == 3) & (rows["brand"] < 100)])

    text = plan(query)
    assert "cast" in lines(text, "filter")[0]
    assert lines(text, "scan items") == ["scan items [item, weight] where brand < 100"]


def test_a_left_merge_becomes_inner_under_a_filter_on_its_right(plan):
    text = plan(lambda t: total(t.sales.merge(t.items, on="item", how="left").loc[lambda d: d["brand"] < 9]))
    assert lines(text, "inner join") and not lines(text, "left join")


def test_a_left_merge_kept_where_it_failed_is_an_anti_join(plan):
    def query(t):
        rows = t.items.merge(t.sales, on="item", how="left")
        return total(rows[rows["sale"].isna()], "weight", "brand")

    assert lines(plan(query), "anti join")


@pytest.mark.parametrize(("negate", "kind"), [(False, "semi"), (True, "anti")])
def test_isin_is_a_semi_or_anti_join_without_the_work_of_ordering_its_values(plan, negate, kind):
    def query(t):
        wanted = t.items[t.items["brand"] < 9].sort_values("weight").drop_duplicates("item")["item"]
        found = t.sales["item"].isin(wanted)
        return total(t.sales[~found if negate else found])

    text = plan(query)
    assert lines(text, f"{kind} join")
    assert not lines(text, "distinct")
    assert lines(text, "sort") == ["sort [shop]"]


def test_an_equality_across_a_cross_merge_becomes_its_key(plan):
    def query(t):
        rows = t.items.merge(t.shops, how="cross")
        return total(rows[rows["weight"] == rows["region"]], "brand")

    assert lines(plan(query), "inner join on weight = region")


def test_the_default_index_of_a_scan_does_not_block_filters(plan):
    text = plan(lambda t: t.sales[t.sales["units"] == 3])
    assert "position] where units == 3" in text
    assert not lines(text, "row number")


def test_the_index_of_a_filtered_merge_is_counted_without_its_columns(plan):
    text = plan(lambda t: t.sales.merge(t.items, on="item").loc[lambda d: d["brand"] == 7])
    assert "where brand == 7" in text
    assert "scan sales [item, position]" in text


def test_sorts_that_nothing_observes_vanish(plan):
    def query(t):
        per_item = t.sales.sort_values("price").groupby(["item", "shop"])[["units"]].max().reset_index()
        return total(per_item)

    assert lines(plan(query), "sort") == ["sort [shop]"]


def test_a_sort_stays_for_first(plan):
    text = plan(lambda t: t.sales.sort_values("price", kind="stable").groupby("shop")[["sale"]].first())
    assert "sort [price]" in text


def test_head_of_sorted_groups_is_one_top_k(plan):
    text = plan(lambda t: total(t.sales, by="item").sort_values("units", kind="stable").head(5))
    assert lines(text, "sort") == ["sort [units, item] top 5"]


def test_a_top_k_fetches_the_other_columns_of_its_winners_only(plan):
    text = plan(lambda t: t.sales.sort_values("units", kind="stable").head(3))
    assert "scan sales [units, position]" in text
    assert lines(text, "inner join on position = position")


@pytest.mark.parametrize("keep", ["first", "last", False])
def test_a_distinct_in_memory_holds_only_its_keys(plan, keep):
    text = plan(
        lambda t: nock.collect(t.sales).query("units > 3").drop_duplicates(["item", "shop"], keep=keep)
    )
    assert lines(text, "left join on position = position")


def test_a_limit_reaches_each_input_of_a_concat(plan):
    text = plan(lambda t: pd.concat([t.items, t.items], ignore_index=True).head(7))
    assert lines(text, "limit") == ["limit 7"] * 3


def test_the_large_table_is_probed_whatever_the_order_of_merges(plan):
    def query(t):
        rows = t.shops.merge(t.sales, on="shop").merge(t.items, on="item")
        return total(rows[rows["brand"] == 7], "price", "region")

    text = plan(query)
    assert "build left" not in text
    joins = text.splitlines()
    below = joins[[line.strip().startswith("scan sales") for line in joins].index(True) - 1]
    assert below.strip().startswith("inner join")


def test_an_observed_order_is_streamed_when_that_is_cheap(plan):
    text = plan(lambda t: t.sales.merge(t.shops, on="shop"))
    assert not lines(text, "sort")


def test_an_observed_order_is_restored_when_that_is_cheaper(plan):
    text = plan(lambda t: t.items[t.items["brand"] == 7].merge(t.sales, on="item"))
    assert lines(text, "sort") == ["sort [position, position]"]
    assert lines(text, "scan")[0].startswith("scan sales")


@pytest.mark.parametrize("copies", [0, 5], ids=["one word", "two words"])
def test_groups_are_put_in_order_and_not_their_rows(plan, copies):
    def query(t):
        rows = t.items[t.items["brand"] == 7].merge(t.sales, on="item")
        for copy in range(copies):
            rows = rows.merge(t.items[["item", "weight"]], on="item", suffixes=("", f"_{copy}"))
        return rows.groupby("shop", sort=False)[["price"]].sum()

    text = plan(query)
    assert lines(text, "sort") == ["sort [position]"] and "min(position)" in text
    assert ("pair(" in text) == (copies > 0)


def test_a_transform_that_nothing_reads_is_dropped(plan):
    text = plan(lambda t: total(t.sales.assign(top=t.sales.groupby("item")["price"].transform("max"))))
    assert "join" not in text


def test_counting_happens_below_a_join(plan):
    text = plan(lambda t: t.items.merge(t.sales, on="item", how="left").groupby("item")[["sale"]].count())
    assert "aggregate [count_rows()] by [item]" in text
    assert "scan sales [item]" in text


def test_a_costly_result_used_twice_is_computed_once(plan):
    def query(t):
        totals = total(t.sales, by="item").reset_index()
        return pd.concat([totals[totals["units"] > 900], totals[totals["units"] < 600]], ignore_index=True)

    text = plan(query)
    assert len(lines(text, "scan")) == 1
    assert lines(text, "shared") == ["shared #1"]


def test_a_total_and_the_groups_that_wait_for_it_read_the_files_once(folder, engine):
    def query():
        sales, items = (pd.read_parquet(folder / f"{name}.parquet") for name in ("sales", "items"))
        rows = sales.merge(items, on="item")
        rows = rows[rows["brand"] < 20]
        totals = rows.groupby("shop")["price"].sum()
        large = totals[totals > rows["price"].sum() / SHOPS]
        read = nock.stats().bytes_read
        return large.to_dict(), nock.stats().bytes_read - read

    answer, read_afterwards = query()
    nock.uninstall()
    assert (answer, read_afterwards) == (query()[0], 0)


def test_a_merge_that_each_use_filters_differently_is_planned_for_each(plan):
    def query(t):
        rows = t.sales.merge(t.items, on="item")
        return total(rows[rows["brand"] == 7], "price").merge(total(rows[rows["units"] > 5]), on="shop")

    text = plan(query)
    assert "where brand == 7" in text
    assert not lines(text, "shared")


def test_a_sort_drops_the_rows_that_are_not_among_their_groups_first(plan):
    text = plan(
        lambda t: t.sales.sort_values("price", ascending=False, kind="stable").groupby("item").head(3)
    )
    assert lines(text, "sort") == ["sort [price descending] top 3 by [item]"]


@pytest.mark.parametrize("how", ["inner", "left"])
def test_only_positions_pass_the_joins_of_a_result_from_memory(plan, folder, how):
    nock.uninstall()
    sales, items = (pd.read_parquet(folder / f"{name}.parquet") for name in ("sales", "items"))
    sales["note"] = pd.array([None if n % 7 == 0 else "é" * (n % 40) for n in range(SALES)], "str")
    items["title"] = pd.array([f"{n:>200}" for n in range(ITEMS)], "str")
    nock.install()
    text = plan(lambda t: sales[sales["units"] != 2].merge(items[items["brand"] != 5], on="item", how=how))
    assert len(lines(text, "left join on position = position")) == 2
