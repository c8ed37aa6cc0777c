"""The methods that the engine only chooses for many rows, or after a look at them.

Most thresholds count morsels, so in the modes with small batches these tables stand for millions of rows.
The others count rows, and are passed in the default mode. `scripts/unreached` shows what is missed.
"""

import functools
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from differential import case, cases, each

ROWS = 12_000
_PREFIX = "a prefix that all of them share/"


def _text(numbers, prefix=""):
    return prefix + pd.Series(numbers).astype("str")


def _long():
    random = np.random.default_rng(0)
    row = np.arange(ROWS)
    draw = functools.partial(random.integers, 0, size=ROWS)
    wide = random.choice([*random.integers(-(2**63), 2**63 - 1, ROWS // 3), -(2**63), 2**63 - 1], ROWS)
    is_late = row > ROWS - 500  # so that a thread meets its first null after it has counted without them
    return pd.DataFrame({
        "few": draw(5),
        "dense": draw(300),
        "runs": row // 3,
        "long_runs": row // 700,
        "broken_runs": np.where(row < ROWS - 900, row // 2, draw(ROWS // 2)),
        "drifting": row // 4 + draw(60),
        "rare": draw(2 * ROWS),
        "wide": wide,
        "real": np.where(draw(20) == 0, np.nan, draw(ROWS) / 8 - 500),
        "masked": pd.arrays.IntegerArray(draw(ROWS), is_late & (draw(3) == 0)),
        "word": _text(draw(40)).mask(draw(30) == 0),
        "path": _text(draw(ROWS), _PREFIX).mask(draw(30) == 0),
        "kind": pd.Categorical.from_codes(draw(7) - 1, list("fedcbax")),
        "v": np.where(draw(9) == 0, np.nan, draw(400) / 4 - 50),
        "late": np.where(is_late & (draw(2) == 0), np.nan, draw(1000) / 8),
        "w": draw(2000) - 1000,
    })  # fmt: skip


_LONG = _long()
_SIDE = _LONG[["dense", "rare", "wide", "real", "path", "masked"]].iloc[::-5].reset_index(drop=True)
_SIDE["x"] = np.arange(len(_SIDE)) % 11
_SIDE["note"] = _text(_SIDE.x, "a note that is not short ").mask(_SIDE.x == 3)

long_cases = functools.partial(
    cases, tables={"t": _LONG, "side": _SIDE}, batch_rows=128, row_group_size=5000, magnitude=100
)

_ALL = "a=('v', 'sum'), b=('late', 'max'), c=('w', 'mean'), d=('path', 'first'), e=('late', 'last')"

test_ways_to_find_groups = long_cases(
    each(
        "t.groupby({}, sort=False, dropna=False).agg(" + _ALL + ")",
        ("'few'", "'long_runs'", "'runs'", "'broken_runs'", "'drifting'", "'rare'", "['kind', 'word']"),
    ),
    each("t.groupby({}).late.sum()", ("'runs'", "'wide'", "'real'", "['path', 'masked']")),
    "t.groupby([t.few.astype('int32'), t.dense.astype('int16')]).w.min()",
    "t.groupby(t.w % 3).agg(a=('w', 'sum'), b=('late', 'max'), c=('dense', 'mean'))",
    "t.groupby([t.few.astype('float32'), t.dense.astype('uint16'), t.w > 0]).w.min()",
    "t.groupby('rare').agg(a=('v', 'median'), b=('word', 'nunique'), c=('v', 'std'))",
    "t.groupby('long_runs').agg(a=('v', 'min'), b=('path', 'nunique'), c=('w', 'sum'))",
)

test_ways_to_join = long_cases(
    each("t[['{0}', 'word', 'v']].merge(side[['{0}', 'note', 'x']], how='outer')", ("rare", "wide")),
    "t[['path', 'masked', 'w']].merge(side[['path', 'masked', 'note']], how='left')",
    "t[['rare', 'path']].merge(side.drop_duplicates('rare')[['rare', 'note', 'x']], how='left')",
    each("t.merge(side[side.x == 1], on='{}').groupby('note').v.sum()", ("rare", "wide")),
    "t.merge(side.drop_duplicates('dense'), on='dense').groupby('note').w.sum()",
    "t.loc[t.wide.isin(side.wide) & ~t.real.isin(side.real.dropna()), ['path', 'word', 'v']]",
)

test_ways_to_sort_and_choose = long_cases(
    "t[['path', 'real', 'w']].sort_values(['path', 'real'], ascending=[False, True], na_position='first')",
    "t[['few', 'wide', 'masked']].sort_values(['few', 'wide'])",
    "t.sort_values(['v', 'path'], ascending=False).head(40)",
    each("t[['{0}', 'v', 'word']].sort_values('v', ascending=False).groupby('{0}').head(2)", ("few", "rare")),
    "t[['rare', 'v', 'w', 'word']].drop_duplicates('rare', keep=False)",
    "t[['path', 'v', 'w', 'word']].drop_duplicates('path', keep='last')",
    "d = t[['few', 'v']].sort_values('v'); d[d.groupby('few').cumcount() + 1 <= 3]",
    "t.duplicated(['wide', 'few'])",
    "t[['path', 'v', 'w', 'rare', 'few']].take(np.random.default_rng(0).permutation(12_000))",
    "t.groupby('rare').v.rank()",
)

test_what_a_join_passes_down = long_cases(
    each("t[['{0}', 'w']].merge(t.loc[t.dense < 9, ['{0}']].drop_duplicates())", ("runs", "broken_runs")),
    "t[['long_runs', 'w']].merge(t.loc[t.long_runs % 3 > 0, ['long_runs']].drop_duplicates(), how='left')",
    "t[['rare', 'v', 'w']].drop_duplicates('rare').merge(side.loc[side.x == 1, ['rare', 'x']])",
    "t[['rare', 'w']].merge(side[['rare', 'x']], how='left').merge(side.loc[side.x == 1, ['rare']])",
    "side.loc[side.x == 1, ['rare']].merge(t[['rare', 'w']].merge(side[['rare', 'x']], how='left'))",
    "t[['masked', 'w']].merge(side.loc[side.x == 1, ['masked']].dropna())",
    "t[['dense']].drop_duplicates().merge(t[['dense', 'kind']], how='left').groupby('dense').size()",
    "side[['dense', 'x']].head(500).merge(t[['dense', 'masked']], how='left').groupby('x').masked.count()",
    sources=("parquet",),
)

test_ways_to_deliver = long_cases(
    "t[['v']].assign(**{f'c{i}': t.v + i for i in range(64)}).head(1500)",
    "t.loc[t.few > 0, ['v', 'late', 'real']].to_numpy()",
    "t[['few']].merge(side[['x']].head(5).assign(s=side.note.str.repeat(20)), left_on='few', right_on='x')",
    "t[['w']].merge(t[['path', 'v']], left_on='w', right_index=True)",
    sources=("memory",),
)

test_long_windows = long_cases(
    "t.v.rolling(5000, min_periods=1).median(), t.v.rolling(9, min_periods=1).median()",
    "g = t.groupby('rare'); g.v.cumsum(), g.w.shift(3), g.path.ffill()",
    sources=("memory",),
)


@case(tables={"t": _LONG}, sources=("memory",), batch_rows=1024)
def test_groups_in_order_of_appearance_after_many_reordered_joins(t):
    joined = t[["rare", "word", "w"]]
    for step in range(5):
        right = pd.DataFrame({"rare": np.arange(2 * ROWS)[::-1] * (1 + (step == 2)), f"x{step}": step})
        joined = joined.merge(right, on="rare", how="left" if step == 2 else "inner")
    few = t.loc[t.dense == 0, ["w"]]
    return joined.merge(few, on="w").groupby("word", sort=False)[["x0", "x1", "x3", "x4"]].sum()


@case(sources=("memory",))
def test_more_joins_than_are_ordered_exhaustively(small, other):
    joined = small[["k", "i64"]]
    for step in range(13):
        right = other[["k", "v"]].head(8 if step % 6 == 0 else 2).rename(columns={"v": f"v{step}"})
        joined = joined.merge(right, on="k")
    return joined


# These thresholds count rows, and are far out.
_ROWS = np.random.default_rng(1).permutation(70_000)
_LONGER = pd.DataFrame({"k": _ROWS, "v": _ROWS % 9973 / 4, "tied": _ROWS % 3, "word": _text(_ROWS % 50_000)})

test_rows_in_their_tens_of_thousands = cases(
    "t.v.median(), t.k.quantile(0.999), t.tied.quantile(1 / 3), t.v.quantile(0.001)",
    "r = t.v.where(t.k % 7 > 0).rolling(50, min_periods=42); r.mean(), r.sum(), r.max(), r.std()",
    "t.sort_values('v').head(2)",
    "pd.concat([t, t[::-1]]).groupby(['word', 'v']).k.sum()",
    "t.loc[t.word.str.endswith('777'), ['k']]",
    "t[['k']].merge(t[['k', 'word']].assign(k=t.k[::-1].to_numpy()), how='left').word.str.len().sum()",
    tables={"t": _LONGER},
    sources=("parquet",),
    batch_rows=4096,
    row_group_size=len(_LONGER),
)

_RUNS = np.arange(70_000) // 150
_IN_RUNS = _LONGER.assign(run=_text(_RUNS), long=_text(_RUNS, _PREFIX), part=_RUNS // 60)
_PARTS = pd.DataFrame({"part": range(1, 9), "name": _text(range(8)), "path": _text(range(8), _PREFIX)})
_SOME_RUNS = _IN_RUNS.iloc[::150].sample(400, random_state=0)

test_text_keys_and_matches_in_runs = cases(
    each("t.merge(some[['{0}', 'k']], on='{0}')", ("run", "long")),
    "t.merge(some[['run', 'word']], on='run', how='outer')",
    "t[~t.run.isin(some.run)]",
    "t[['k', 'word', 'part']].merge(parts)",
    tables={"t": _IN_RUNS, "some": _SOME_RUNS, "parts": _PARTS},
    sources=("memory",),
    batch_rows=4096,
)

# Twelve bytes that end like this all hash to zero (nk_hash_words), so only comparing them tells them apart.
_SPOILER = (0xF6B84B93F82EACC9).to_bytes(8, "little")
_KEYS = [b"%4d" % (i * 7 % 5) + _SPOILER if i % 3 else bytes([i * 53 % 251]) * 11 for i in range(24)]
_SUMS = [Decimal(i * 7 % 11 - 5) * 10**19 for i in range(24)]  # beyond 64 bits
_COLLIDING = pd.DataFrame({
    "k": pd.array(_KEYS, pd.ArrowDtype(pa.binary())),
    "v": range(24),
    "money": pd.array(_SUMS, pd.ArrowDtype(pa.decimal128(30))),
})  # fmt: skip

test_keys_that_a_word_cannot_tell_apart = cases(
    "t.groupby('k', sort=False).v.sum()",
    "t[['k', 'v']].merge(t[['k', 'v']].head(3), on='k', how='left')",
    "t[t.k.isin(t.k.head(3))]",
    "t.drop_duplicates('k', keep='last')",
    "t.groupby('money', sort=False).v.sum()",
    "t.sort_values('money').head(5)",
    tables={"t": _COLLIDING},
    sources=("memory",),
)
