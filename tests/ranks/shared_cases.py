"""The ranks' side of test_plans.py."""

import json
import os
import re
from itertools import product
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
    ("df.groupby('skewed').v.sum().nlargest(3)  # hot group", ["partial aggregate"], []),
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
    ("df.v.where(df.rising == 3).ffill().nlargest(3)  # one value lent", ["halo"], []),
    ("df.gaps.ffill()", ["halo"], ["shuffle"]),
    ("df.gaps.bfill(limit=21_000)", ["halo"], ["shuffle"]),
    ("df.gaps.interpolate()", ["halo"], ["shuffle"]),
    ("df.skewed.rank()", ["sampled ranges"], []),
    ("df.v.rank(method='first', ascending=False)", ["sampled ranges"], []),
    ("df.gaps.expanding(50).agg(['sum', 'min', 'std', 'kurt'])", ["across ranks"], ["halo", "shuffle"]),
    ("df.v.expanding().corr(df.gaps)", ["across ranks"], ["halo", "shuffle"]),
    ("df[['time']].assign(time=df.time.dt.as_unit('ns')).mean()", [], []),
    ("(df[['v', 'gaps']] / 1000 + 0.9995).prod()", [], []),
    ("df[['v', 'gaps', 'key']].corr()", [], []),
    ("df[['v', 'skewed']].corr('spearman')", [], []),
    (
        "pd.merge_asof(df[['rising', 'v']], df[df.gaps < 0.1][['rising', 'few']], on='rising')",
        ["df.parquet", "sampled ranges"],
        [],
    ),
    (
        "pd.merge_asof(df[['time', 'v']], df[df.gaps < 0.1][['time', 'few', 'text']], on='time',"
        " direction='nearest', tolerance=pd.Timedelta('1min'), allow_exact_matches=False)",
        ["df.parquet", "sampled ranges"],
        [],
    ),
    (
        "pd.merge_asof(df[['time', 'few']], df[df.v < 0.1], on='time', by='few', direction='forward')",
        ["df.parquet", "hash of"],
        [],
    ),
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
    return eval(code, {"pd": pd, **tables})


def _statements():
    """Over all rows: statistics, and each kind of frame with each kind of function."""
    yield (
        "select median(v), count(distinct text), sum(v), max(text), stddev(gaps), corr(v, gaps),"
        " covar_pop(v, few), product(v + 0.6), string_agg(text, '') from t"
    )
    orders = ["order by few", "order by gaps desc nulls first", "order by rising, key", ""]
    starts = ["unbounded preceding", "70 preceding", "2 preceding", "current row", "1 following"]
    ends = ["1 preceding", "current row", "3 following", "unbounded following"]
    exclusions = ["", "exclude current row", "exclude group", "exclude ties"]
    calls = ["count(gaps)", "sum(few)", "avg(gaps)", "var_pop(v)", "min(text)", "max(gaps)"]
    calls += ["first_value(text)", "last_value(gaps ignore nulls)", "nth_value(gaps, 40 ignore nulls)"]
    frames = [
        f"{order} {unit} between {start} and {end} {exclusion}"
        for unit, order, start, end, exclusion in product(
            ["rows", "range", "groups"], orders, starts, ends, exclusions
        )
        if (start, end) not in [("current row", ends[0]), (starts[-1], ends[0]), (starts[-1], "current row")]
        and (unit == "rows" or order in orders[:2] or not re.search(r"\d", start + end))
        and (order or unit != "groups")
    ]
    for index, frame in list(enumerate(frames))[:: 1 if os.environ.get("NOCK_TEST_EXHAUSTIVE") else 41]:
        chosen = ", ".join(f"{call} over w as c{i}" for i, call in enumerate(calls[index % 3 :: 3]))
        rest = "where rising not between 20 and 55" if index % 2 else ""
        yield f"select {chosen} from t {rest} window w as ({frame})"


def _check_sql():
    """The faults of the statements, whose answers must be those of one process."""
    import nock
    from nock import _ranks

    nock.options.min_rows = 0
    rows = pd.read_parquet("df.parquet").head(150)
    nock.collect(rows)
    faults = []
    for index, sql in enumerate(_statements()):
        result = nock.sql(sql, t=rows)
        plan = nock.explain(result)
        faults += [f"{sql}:\n{plan}"] if "gather on" in plan or "split" not in plan else []
        nock.collect(result)
        if index % _ranks.count() == _ranks.rank():
            with _ranks.alone():
                try:
                    expected = nock.collect(nock.sql(sql, t=rows))
                    pd.testing.assert_frame_equal(result, expected, rtol=1e-9, check_exact=index == 0)
                except AssertionError as error:
                    faults.append(f"{sql}: {error}")
    return faults


def _bytes_to_sum(width):
    """Of a join that the program still refers to. One process would keep it at either width."""
    import nock

    df = pd.read_parquet("df.parquet")
    wide = df[["few"]].assign(**{f"c{number}": df.v + number for number in range(width)})
    joined = wide.merge(pd.read_parquet("small.parquet")[["few"]], on="few")
    before = nock.stats().bytes_shuffled
    joined.drop(columns="few").sum()
    return nock.stats().bytes_shuffled - before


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
    outcomes["kept"] = [_bytes_to_sum(width) for width in (2, 20)]
    outcomes["sql"] = _check_sql()
    Path(f"{_ranks.rank()}.json").write_text(json.dumps(outcomes))
