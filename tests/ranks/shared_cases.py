"""The ranks' side of test_plans.py."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 60_000

# The code, what its plan must say, and what it must not. A comment names a case whose counts are compared.
CASES = [
    ("df.groupby('few').v.sum()  # folded", ["partial aggregate", "merge partial aggregates"], ["given_up"]),
    ("df.groupby('few').v.median()", ["shuffle by hash of [few]"], ["partial aggregate"]),
    ("df.groupby('few', sort=False).text.agg(['first', 'last', 'nunique'])", ["partial aggregate"], []),
    ("df.groupby(df.key * 3).v.sum().nlargest(3)", ["partial aggregate", "given_up"], []),
    ("df.groupby('rising').v.sum().nlargest(3)  # stored in order", ["stored ranges of [rising]"], []),
    ("df[['v', 'key']].agg(['sum', 'min', 'mean', 'std'])", [], []),
    ("df[['v', 'gaps', 'few']].quantile([0, 0.3, 1])", [], []),
    ("df[['v', 'gaps', 'few']].median()", [], []),
    ("df.merge(small, on='few')", ["inner join"], ["shuffle"]),
    ("df.merge(other, on='key').groupby('key').v.sum().nlargest(3)  # keyed once", ["hash of [key]"], []),
    ("df.merge(other[other.w < 0.3], on='key').groupby('kind').v.sum()  # filtered", ["join_filters=1"], []),
    (
        "df.merge(other[other.w < 0.3], on='key', how='left')"
        ".groupby('kind', dropna=False).v.sum()  # unfiltered",
        ["hash of [key]"],
        ["join_filters"],
    ),
    (
        "df.merge(other, left_on='skewed', right_on='key').groupby('kind').v.sum()",
        ["hot keys staying: 1", "hot keys copied: 1"],
        [],
    ),
    ("df.merge(other, on='key', how='outer')", ["hash of [key]"], []),
    ("df.sort_values(['skewed', 'text'], ascending=[False, True])", ["sampled ranges of [skewed"], []),
    ("df.sort_values('v').head(7)", ["top 7"], ["sampled ranges"]),
    ("df.drop_duplicates('skewed', keep='last')", ["hash of [skewed]"], []),
    ("df[df.v > 0.5].head(10)", ["limit 10"], ["shuffle"]),
    ("df[df.v > 0.5].reset_index(drop=True).iloc[20_000:25_000]", ["across ranks"], ["shuffle"]),
    ("df.text.shift(25_000)", ["halo"], ["shuffle"]),
    ("df[df.rising % 9000 < 3].v.diff(-4)", ["halo"], ["shuffle"]),
    ("df.v.cumsum()", ["across ranks"], ["shuffle"]),
    ("df.gaps.ewm(alpha=0.001).mean()", ["across ranks"], ["shuffle"]),
    ("df.v.ewm(alpha=0.001).std()", ["across ranks"], ["shuffle"]),
    ("df.v.rolling(300, center=True).mean()", ["halo"], ["shuffle"]),
    ("df.set_index('time').v.rolling('2h').max()", ["halo"], ["shuffle"]),
    ("df.set_index('time').v.rolling('90min', center=True).sum()", ["halo"], ["shuffle"]),
    ("df.sort_values('time', ascending=False).set_index('time').v.rolling('1h').count()", ["halo"], []),
    ("df.gaps.ffill()", ["halo"], ["shuffle"]),
    ("df.gaps.bfill(limit=21_000)", ["halo"], ["shuffle"]),
    ("df.gaps.interpolate()", ["halo"], ["shuffle"]),
    ("df.skewed.rank()", ["sampled ranges"], []),
    ("df.v.rank(method='first', ascending=False)", ["sampled ranges"], []),
    ("df.groupby('few').v.cumsum()", ["hash of [few]"], []),
    ("df.apply(lambda row: row.v * 2 if row.few > 3 else 0.0, axis=1)", ["split"], ["shuffle"]),
]


def write_tables(folder):
    random = np.random.default_rng(0)
    numbers = np.arange(ROWS)
    keys = random.permutation(ROWS) * 1_000_003
    gaps = random.random(ROWS)
    gaps[(numbers % 7 == 0) | ((numbers > 15_000) & (numbers < 44_000))] = np.nan
    tables = {
        "df": {
            "key": keys,
            "skewed": np.where(random.random(ROWS) < 0.3, keys[0], keys),
            "rising": numbers // 2,
            "few": random.integers(0, 9, ROWS),
            "v": random.random(ROWS),
            "gaps": gaps,
            "text": [f"word number {n}" for n in random.integers(0, 500, ROWS)],
            "time": np.datetime64("2024-01-01", "us") + numbers // 3 * np.timedelta64(20, "s"),
        },
        "other": {"key": random.permutation(keys), "kind": numbers % 5, "w": random.random(ROWS)},
        "small": {"few": np.arange(9), "name": list("abcdefghi")},
    }
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), folder / f"{name}.parquet", row_group_size=5000)


def _run(code):
    tables = {name: pd.read_parquet(f"{name}.parquet") for name in ("df", "other", "small")}
    return eval(code, tables)


def run_all():
    import nock
    from differential.compare import assert_agrees
    from differential.reference import reference_pandas
    from nock import _ranks
    from nock._options import switches

    nock.install()
    nock.options.min_rows = 1000
    nock.options.threads = 1
    switches.batch_rows = switches.morsel_rows = 1024
    nock.options.on_fallback = "raise"
    outcomes = {}
    for index, (code, *_) in enumerate(CASES):
        result = _run(code)
        plan = nock.explain(result, analyze=True)
        before = nock.stats()
        nock.collect(result)
        after = nock.stats()
        outcomes[code] = {
            "plan": plan,
            "shuffles": after.shuffles - before.shuffles,
            "bytes": after.bytes_shuffled - before.bytes_shuffled,
            "error": None,
        }
        if index % _ranks.count() == _ranks.rank():
            nock.uninstall()
            try:
                with reference_pandas():
                    assert_agrees(result, _run(code))
            except AssertionError as error:
                outcomes[code]["error"] = str(error)
            nock.install()
    reductions = "select median(v), count(distinct text), sum(v), max(text) from 'df.parquet'"
    outcomes["reductions"] = nock.explain(nock.sql(reductions))
    Path(f"{_ranks.rank()}.json").write_text(json.dumps(outcomes))
