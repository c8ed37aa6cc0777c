"""The programs that are measured. They are plain pandas."""

from typing import Any

import pandas as pd

from bench.tpch.engines import Job
from bench.tpch.spellings import load_query


def tpch(job: Job) -> Any:
    return load_query(job.spelling, job.query)(job.tables)


def sort(source: str, key: str, target: str) -> None:
    pd.read_parquet(source).sort_values(key).to_parquet(target, index=False)


def join(facts: str, items: str) -> Any:
    return pd.read_parquet(facts).merge(pd.read_parquet(items), on="item").groupby("kind")["amount"].mean()


def join_in_order(facts: str, items: str, target: str) -> None:
    pd.read_parquet(facts).merge(pd.read_parquet(items), on="item", how="left").to_parquet(target)


def group(facts: str) -> Any:
    return pd.read_parquet(facts).groupby("item")["amount"].sum().nlargest(5)


def join_some(facts: str, items: str, how: Any) -> Any:
    """Three items in ten. Only an inner join lets the ranks drop the other facts before they are sent."""
    some = pd.read_parquet(items)
    some = some[some["kind"] < 3]
    rows = pd.read_parquet(facts).merge(some, on="item", how=how)
    return rows.groupby("kind", dropna=False)["amount"].mean()
