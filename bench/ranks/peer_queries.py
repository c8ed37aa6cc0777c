"""TPC-H for Bodo and Dask, in the part of pandas that both have.

So as not to depend on their optimisers, each query reads only its columns, filters first, and joins the small
tables first.
"""

import datetime
from typing import Any

import pandas as pd

from bench.ranks.peer_engines import Peer

_PRICE = "l_extendedprice l_discount"
_day = datetime.date.fromisoformat


def _join(left: Any, right: Any, left_on: str, right_on: str, how: str = "inner") -> Any:
    return left.merge(right, left_on=left_on.split(), right_on=right_on.split(), how=how)


def _within(rows: Any, column: str, first: str, end: str) -> Any:
    return rows[(rows[column] >= _day(first)) & (rows[column] < _day(end))]


def _with_revenue(rows: Any) -> Any:
    rows["revenue"] = rows["l_extendedprice"] * (1 - rows["l_discount"])
    return rows


def _nation(e: Peer, name: str) -> Any:
    nation = e.read("nation", "n_nationkey n_name")
    return nation[nation["n_name"] == name]


def _nations_in(e: Peer, name: str) -> Any:
    region = e.read("region", "r_regionkey r_name")
    nation = e.read("nation", "n_nationkey n_name n_regionkey")
    return _join(nation, region[region["r_name"] == name], "n_regionkey", "r_regionkey")[
        ["n_nationkey", "n_name"]
    ]


def _sorted(e: Peer, rows: Any, keys: str, most: int | None = None) -> pd.DataFrame:
    """A key that starts with a minus descends."""
    names, ascending = [key.lstrip("-") for key in keys.split()], [key[0] != "-" for key in keys.split()]
    if most is None:
        return e.fetch(rows).sort_values(names, ascending=ascending)
    return e.fetch(rows.sort_values(names, ascending=ascending).head(most))


def q1(e: Peer) -> pd.DataFrame:
    rows = e.read("lineitem", f"l_returnflag l_linestatus l_quantity {_PRICE} l_tax l_shipdate")
    rows = _with_revenue(rows[rows["l_shipdate"] <= _day("1998-09-02")])
    rows["charge"] = rows["revenue"] * (1 + rows["l_tax"])
    totals = e.group(
        rows,
        "l_returnflag l_linestatus",
        sum_qty=("l_quantity", "sum"),
        sum_base_price=("l_extendedprice", "sum"),
        sum_disc_price=("revenue", "sum"),
        sum_charge=("charge", "sum"),
        avg_qty=("l_quantity", "mean"),
        avg_price=("l_extendedprice", "mean"),
        avg_disc=("l_discount", "mean"),
        count_order=("l_quantity", "count"),
    )
    return _sorted(e, totals, "l_returnflag l_linestatus")


def q2(e: Peer) -> pd.DataFrame:
    part = e.read("part", "p_partkey p_mfgr p_size p_type")
    part = part[(part["p_size"] == 15) & part["p_type"].str.endswith("BRASS")]
    supplier = e.read("supplier", "s_suppkey s_nationkey s_acctbal s_name s_address s_phone s_comment")
    supplier = _join(supplier, _nations_in(e, "EUROPE"), "s_nationkey", "n_nationkey")
    offers = _join(e.read("partsupp", "ps_partkey ps_suppkey ps_supplycost"), part, "ps_partkey", "p_partkey")
    offers = _join(offers, supplier, "ps_suppkey", "s_suppkey")
    rows = offers.merge(e.group(offers, "p_partkey", least=("ps_supplycost", "min")), on="p_partkey")
    rows = rows[rows["ps_supplycost"] == rows["least"]]
    rows = rows[["s_acctbal", "s_name", "n_name", "p_partkey", "p_mfgr", "s_address", "s_phone", "s_comment"]]
    return _sorted(e, rows, "-s_acctbal n_name s_name p_partkey", 100)


def q3(e: Peer) -> pd.DataFrame:
    customer = e.read("customer", "c_custkey c_mktsegment")
    orders = e.read("orders", "o_orderkey o_custkey o_orderdate o_shippriority")
    lines = e.read("lineitem", f"l_orderkey {_PRICE} l_shipdate")
    orders = orders[orders["o_orderdate"] < _day("1995-03-15")]
    orders = _join(orders, customer[customer["c_mktsegment"] == "BUILDING"], "o_custkey", "c_custkey")
    rows = _join(lines[lines["l_shipdate"] > _day("1995-03-15")], orders, "l_orderkey", "o_orderkey")
    totals = e.group(_with_revenue(rows), "l_orderkey o_orderdate o_shippriority", revenue=("revenue", "sum"))
    return _sorted(e, totals, "-revenue o_orderdate", 10)


def q4(e: Peer) -> pd.DataFrame:
    lines = e.read("lineitem", "l_orderkey l_commitdate l_receiptdate")
    orders = e.read("orders", "o_orderkey o_orderdate o_orderpriority")
    orders = _within(orders, "o_orderdate", "1993-07-01", "1993-10-01")
    rows = e.among(orders, "o_orderkey", lines[lines["l_commitdate"] < lines["l_receiptdate"]], "l_orderkey")
    return _sorted(
        e, e.group(rows, "o_orderpriority", order_count=("o_orderkey", "count")), "o_orderpriority"
    )


def q5(e: Peer) -> pd.DataFrame:
    customer = e.read("customer", "c_custkey c_nationkey")
    customer = _join(customer, _nations_in(e, "ASIA"), "c_nationkey", "n_nationkey")
    orders = e.read("orders", "o_orderkey o_custkey o_orderdate")
    orders = _within(orders, "o_orderdate", "1994-01-01", "1995-01-01")
    orders = _join(orders, customer, "o_custkey", "c_custkey")
    rows = _join(e.read("lineitem", f"l_orderkey l_suppkey {_PRICE}"), orders, "l_orderkey", "o_orderkey")
    rows = _join(
        rows, e.read("supplier", "s_suppkey s_nationkey"), "l_suppkey c_nationkey", "s_suppkey s_nationkey"
    )
    return _sorted(e, e.group(_with_revenue(rows), "n_name", revenue=("revenue", "sum")), "-revenue")


def q6(e: Peer) -> pd.DataFrame:
    rows = e.read("lineitem", f"{_PRICE} l_quantity l_shipdate")
    rows = _within(rows, "l_shipdate", "1994-01-01", "1995-01-01")
    rows = rows[(rows["l_discount"] >= 0.05) & (rows["l_discount"] <= 0.07) & (rows["l_quantity"] < 24)]
    return pd.DataFrame({"revenue": [float(e.value((rows["l_extendedprice"] * rows["l_discount"]).sum()))]})


def q7(e: Peer) -> pd.DataFrame:
    def in_both(table: str, prefix: str, name: str) -> Any:
        nation = e.read("nation", "n_nationkey n_name")
        nation = nation[nation["n_name"].isin(["FRANCE", "GERMANY"])].rename(columns={"n_name": name})
        key = f"{prefix}_{name[:4]}key"
        rows = _join(e.read(table, f"{key} {prefix}_nationkey"), nation, f"{prefix}_nationkey", "n_nationkey")
        return rows[[key, name]]

    orders = e.read("orders", "o_orderkey o_custkey")
    orders = _join(orders, in_both("customer", "c", "cust_nation"), "o_custkey", "c_custkey")
    rows = e.read("lineitem", f"l_orderkey l_suppkey {_PRICE} l_shipdate")
    rows = _within(rows, "l_shipdate", "1995-01-01", "1997-01-01")
    rows = _join(rows, in_both("supplier", "s", "supp_nation"), "l_suppkey", "s_suppkey")
    rows = _with_revenue(_join(rows, orders, "l_orderkey", "o_orderkey"))
    rows["l_year"] = rows["l_shipdate"].dt.year
    keys = "supp_nation cust_nation l_year"
    totals = _sorted(e, e.group(rows, keys, revenue=("revenue", "sum")), keys)
    return totals[totals["supp_nation"] != totals["cust_nation"]]  # Bodo fails if this comes first


def q8(e: Peer) -> pd.DataFrame:
    part = e.read("part", "p_partkey p_type")
    rows = e.read("lineitem", f"l_orderkey l_partkey l_suppkey {_PRICE}")
    rows = _join(rows, part[part["p_type"] == "ECONOMY ANODIZED STEEL"], "l_partkey", "p_partkey")
    customer = e.read("customer", "c_custkey c_nationkey")
    customer = _join(customer, _nations_in(e, "AMERICA"), "c_nationkey", "n_nationkey")[["c_custkey"]]
    orders = e.read("orders", "o_orderkey o_custkey o_orderdate")
    orders = _within(orders, "o_orderdate", "1995-01-01", "1997-01-01")
    rows = _join(_join(orders, customer, "o_custkey", "c_custkey"), rows, "o_orderkey", "l_orderkey")
    rows = _join(e.read("supplier", "s_suppkey s_nationkey"), rows, "s_suppkey", "l_suppkey")
    rows = _with_revenue(_join(rows, e.read("nation", "n_nationkey n_name"), "s_nationkey", "n_nationkey"))
    rows["o_year"] = rows["o_orderdate"].dt.year
    totals = e.fetch(e.group(rows, "o_year n_name", revenue=("revenue", "sum")))
    brazil = totals["revenue"].where(totals["n_name"] == "BRAZIL", 0).groupby(totals["o_year"]).sum()
    return (brazil / totals.groupby("o_year")["revenue"].sum()).reset_index(name="mkt_share")


def q9(e: Peer) -> pd.DataFrame:
    part = e.read("part", "p_partkey p_name")
    part = part[part["p_name"].str.contains("green")][["p_partkey"]]
    supplier = e.read("supplier", "s_suppkey s_nationkey")
    supplier = _join(supplier, e.read("nation", "n_nationkey n_name"), "s_nationkey", "n_nationkey")
    offers = _join(e.read("partsupp", "ps_partkey ps_suppkey ps_supplycost"), part, "ps_partkey", "p_partkey")
    offers = _join(offers, supplier, "ps_suppkey", "s_suppkey")
    rows = e.read("lineitem", f"l_orderkey l_partkey l_suppkey l_quantity {_PRICE}")
    rows = _join(rows, offers, "l_partkey l_suppkey", "ps_partkey ps_suppkey")
    rows = _with_revenue(_join(e.read("orders", "o_orderkey o_orderdate"), rows, "o_orderkey", "l_orderkey"))
    rows["o_year"] = rows["o_orderdate"].dt.year
    rows["profit"] = rows["revenue"] - rows["ps_supplycost"] * rows["l_quantity"]
    totals = e.group(rows, "n_name o_year", sum_profit=("profit", "sum"))
    return _sorted(e, totals, "n_name -o_year").rename(columns={"n_name": "nation"})


def q10(e: Peer) -> pd.DataFrame:
    orders = e.read("orders", "o_orderkey o_custkey o_orderdate")
    orders = _within(orders, "o_orderdate", "1993-10-01", "1994-01-01")
    lines = e.read("lineitem", f"l_orderkey {_PRICE} l_returnflag")
    rows = _with_revenue(_join(lines[lines["l_returnflag"] == "R"], orders, "l_orderkey", "o_orderkey"))
    customer = e.read("customer", "c_custkey c_name c_acctbal c_phone c_address c_comment c_nationkey")
    rows = _join(customer, e.group(rows, "o_custkey", revenue=("revenue", "sum")), "c_custkey", "o_custkey")
    rows = _join(rows, e.read("nation", "n_nationkey n_name"), "c_nationkey", "n_nationkey")
    rows = rows[
        ["c_custkey", "c_name", "revenue", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment"]
    ]
    return _sorted(e, rows, "-revenue", 20)


def q11(e: Peer) -> pd.DataFrame:
    supplier = _join(
        e.read("supplier", "s_suppkey s_nationkey"), _nation(e, "GERMANY"), "s_nationkey", "n_nationkey"
    )
    rows = e.read("partsupp", "ps_partkey ps_suppkey ps_supplycost ps_availqty")
    rows = _join(rows, supplier, "ps_suppkey", "s_suppkey")
    rows["value"] = rows["ps_supplycost"] * rows["ps_availqty"]
    totals = e.fetch(e.group(rows, "ps_partkey", value=("value", "sum")))
    totals = totals[totals["value"] > totals["value"].sum() * 0.0001 / e.scale]
    return totals.sort_values(["value", "ps_partkey"], ascending=[False, True])


def q12(e: Peer) -> pd.DataFrame:
    rows = e.read("lineitem", "l_orderkey l_shipmode l_commitdate l_receiptdate l_shipdate")
    rows = _within(rows, "l_receiptdate", "1994-01-01", "1995-01-01")
    is_late = (rows["l_commitdate"] < rows["l_receiptdate"]) & (rows["l_shipdate"] < rows["l_commitdate"])
    rows = rows[is_late & rows["l_shipmode"].isin(["MAIL", "SHIP"])]
    rows = _join(e.read("orders", "o_orderkey o_orderpriority"), rows, "o_orderkey", "l_orderkey")
    counts = e.fetch(e.group(rows, "l_shipmode o_orderpriority", lines=("l_orderkey", "count")))
    counts["high_line_count"] = counts["lines"].where(
        counts["o_orderpriority"].isin(["1-URGENT", "2-HIGH"]), 0
    )
    counts["low_line_count"] = counts["lines"] - counts["high_line_count"]
    return counts.groupby("l_shipmode")[["high_line_count", "low_line_count"]].sum().reset_index()


def q13(e: Peer) -> pd.DataFrame:
    orders = e.read("orders", "o_orderkey o_custkey o_comment")
    orders = orders[~orders["o_comment"].str.contains("special.*requests")]
    counts = e.group(orders, "o_custkey", c_count=("o_orderkey", "count"))
    rows = _join(e.read("customer", "c_custkey"), counts, "c_custkey", "o_custkey", "left")
    rows["c_count"] = rows["c_count"].fillna(0)
    return _sorted(e, e.group(rows, "c_count", custdist=("c_custkey", "count")), "-custdist -c_count")


def q14(e: Peer) -> pd.DataFrame:
    rows = _within(
        e.read("lineitem", f"l_partkey {_PRICE} l_shipdate"), "l_shipdate", "1995-09-01", "1995-10-01"
    )
    rows = _with_revenue(_join(e.read("part", "p_partkey p_type"), rows, "p_partkey", "l_partkey"))
    totals = e.fetch(e.group(rows, "p_type", revenue=("revenue", "sum")))
    promoted = totals["revenue"][totals["p_type"].str.startswith("PROMO")].sum()
    return pd.DataFrame({"promo_revenue": [100 * promoted / totals["revenue"].sum()]})


def q15(e: Peer) -> pd.DataFrame:
    rows = _within(
        e.read("lineitem", f"l_suppkey {_PRICE} l_shipdate"), "l_shipdate", "1996-01-01", "1996-04-01"
    )
    totals = e.group(_with_revenue(rows), "l_suppkey", total_revenue=("revenue", "sum"))
    rows = _join(e.read("supplier", "s_suppkey s_name s_address s_phone"), totals, "s_suppkey", "l_suppkey")
    best = _sorted(e, rows, "-total_revenue s_suppkey", 100).drop(columns="l_suppkey")
    return best[best["total_revenue"] == best["total_revenue"].max()]


def q16(e: Peer) -> pd.DataFrame:
    supplier = e.read("supplier", "s_suppkey s_comment")
    shunned = e.fetch(supplier[supplier["s_comment"].str.contains("Customer.*Complaints")])[
        "s_suppkey"
    ].tolist()
    part = e.read("part", "p_partkey p_brand p_type p_size")
    part = part[
        (part["p_brand"] != "Brand#45")
        & ~part["p_type"].str.startswith("MEDIUM POLISHED")
        & part["p_size"].isin([49, 14, 23, 45, 19, 3, 36, 9])
    ]
    rows = _join(e.read("partsupp", "ps_partkey ps_suppkey"), part, "ps_partkey", "p_partkey")
    rows = rows[~rows["ps_suppkey"].isin([-1, *shunned])]
    rows = rows[["p_brand", "p_type", "p_size", "ps_suppkey"]].drop_duplicates()
    counts = e.group(rows, "p_brand p_type p_size", supplier_cnt=("ps_suppkey", "count"))
    return _sorted(e, counts, "-supplier_cnt p_brand p_type p_size")


def q17(e: Peer) -> pd.DataFrame:
    part = e.read("part", "p_partkey p_brand p_container")
    part = part[(part["p_brand"] == "Brand#23") & (part["p_container"] == "MED BOX")][["p_partkey"]]
    rows = _join(e.read("lineitem", "l_partkey l_quantity l_extendedprice"), part, "l_partkey", "p_partkey")
    rows = rows.merge(e.group(rows, "l_partkey", usual=("l_quantity", "mean")), on="l_partkey")
    rows = rows[rows["l_quantity"] < 0.2 * rows["usual"]]
    return pd.DataFrame({"avg_yearly": [float(e.value(rows["l_extendedprice"].sum())) / 7.0]})


def q18(e: Peer) -> pd.DataFrame:
    lines = e.read("lineitem", "l_orderkey l_quantity")
    totals = e.group(lines, "l_orderkey", are_many=True, sum_qty=("l_quantity", "sum"))
    orders = e.read("orders", "o_orderkey o_custkey o_orderdate o_totalprice")
    rows = _join(orders, totals[totals["sum_qty"] > 300], "o_orderkey", "l_orderkey")
    rows = _join(e.read("customer", "c_custkey c_name"), rows, "c_custkey", "o_custkey")
    rows = rows[["c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice", "sum_qty"]]
    return _sorted(e, rows, "-o_totalprice o_orderdate", 100)


def q19(e: Peer) -> pd.DataFrame:
    lines = e.read("lineitem", f"l_partkey l_quantity {_PRICE} l_shipmode l_shipinstruct")
    lines = lines[
        lines["l_shipmode"].isin(["AIR", "AIR REG"]) & (lines["l_shipinstruct"] == "DELIVER IN PERSON")
    ]
    part = e.read("part", "p_partkey p_brand p_container p_size")
    part = part[part["p_brand"].isin(["Brand#12", "Brand#23", "Brand#34"]) & (part["p_size"] <= 15)]
    rows = _join(lines, part, "l_partkey", "p_partkey")

    def offer(brand: str, containers: list[str], quantity: int, size: int) -> Any:
        is_enough = (rows["l_quantity"] >= quantity) & (rows["l_quantity"] <= quantity + 10)
        fits = (rows["p_size"] >= 1) & (rows["p_size"] <= size)
        return (rows["p_brand"] == brand) & rows["p_container"].isin(containers) & is_enough & fits

    rows = rows[
        offer("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5)
        | offer("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10)
        | offer("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15)
    ]
    return pd.DataFrame({"revenue": [float(e.value(_with_revenue(rows)["revenue"].sum()))]})


def q20(e: Peer) -> pd.DataFrame:
    part = e.read("part", "p_partkey p_name")
    part = part[part["p_name"].str.startswith("forest")][["p_partkey"]]
    lines = e.read("lineitem", "l_partkey l_suppkey l_quantity l_shipdate")
    lines = _join(_within(lines, "l_shipdate", "1994-01-01", "1995-01-01"), part, "l_partkey", "p_partkey")
    shipped = e.group(lines, "l_partkey l_suppkey", shipped=("l_quantity", "sum"))
    stock = e.read("partsupp", "ps_partkey ps_suppkey ps_availqty")
    stock = _join(stock, shipped, "ps_partkey ps_suppkey", "l_partkey l_suppkey")
    supplier = e.read("supplier", "s_suppkey s_nationkey s_name s_address")
    supplier = _join(supplier, _nation(e, "CANADA"), "s_nationkey", "n_nationkey")
    rows = e.among(supplier, "s_suppkey", stock[stock["ps_availqty"] > 0.5 * stock["shipped"]], "ps_suppkey")
    return _sorted(e, rows[["s_name", "s_address"]], "s_name")


def q21(e: Peer) -> pd.DataFrame:
    """Only the orders that have a late line of a Saudi supplier are looked at further."""
    supplier = e.read("supplier", "s_suppkey s_nationkey s_name")
    supplier = _join(supplier, _nation(e, "SAUDI ARABIA"), "s_nationkey", "n_nationkey")
    lines = e.read("lineitem", "l_orderkey l_suppkey l_commitdate l_receiptdate")
    rows = _join(lines[lines["l_receiptdate"] > lines["l_commitdate"]], supplier, "l_suppkey", "s_suppkey")
    orders = e.read("orders", "o_orderkey o_orderstatus")
    rows = _join(orders[orders["o_orderstatus"] == "F"], rows, "o_orderkey", "l_orderkey")
    waits = e.group(rows, "o_orderkey s_suppkey s_name", lines=("l_suppkey", "count"))
    others = _join(lines, waits, "l_orderkey", "o_orderkey")
    others = others[others["l_suppkey"] != others["s_suppkey"]]
    others["is_late"] = others["l_receiptdate"] > others["l_commitdate"]
    waits = e.group(others, "o_orderkey s_name lines", any_late=("is_late", "max"))
    totals = e.group(waits[~waits["any_late"]], "s_name", numwait=("lines", "sum"))
    return _sorted(e, totals, "-numwait s_name", 100)


def q22(e: Peer) -> pd.DataFrame:
    customer = e.read("customer", "c_custkey c_phone c_acctbal")
    customer["cntrycode"] = customer["c_phone"].str.slice(0, 2)
    customer = customer[customer["cntrycode"].isin(["13", "31", "23", "29", "30", "18", "17"])]
    average = float(e.value(customer[customer["c_acctbal"] > 0]["c_acctbal"].mean()))
    buyers = e.read("orders", "o_custkey").drop_duplicates()
    rows = _join(customer[customer["c_acctbal"] > average], buyers, "c_custkey", "o_custkey", "left")
    rows = rows[rows["o_custkey"].isna()]
    totals = e.group(rows, "cntrycode", numcust=("c_custkey", "count"), totacctbal=("c_acctbal", "sum"))
    return _sorted(e, totals, "cntrycode")
