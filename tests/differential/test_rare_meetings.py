"""Calls whose answers hang on a rare meeting of dtype, missing values and index."""

import gc
import weakref

import pandas as pd

import nock
from differential import cases, each, falls_back
from differential.modes import on_engine

_IN_MEMORY = {"sources": ("memory",)}


def _objects(*values):
    return pd.Series(values, dtype=object)


_TEXTS = pd.DataFrame(
    {
        "k": [0, 0, 1],
        "none": float("nan"),
        "full": _objects("a", "c", "b"),
        "some": _objects("a", None, None),
    }
)

test_extremes_of_objects_are_str_only_in_a_series = cases(
    "g = t.groupby('k'); g[['full']].max(), g.full.max(), g[['full']].agg('min'), g[['full']].agg(['min'])",
    "g = t.groupby('k'); g[['full']].transform('min'), g.full.transform('min')",
    "g = t.groupby('none'); g.full.max(), g.full.transform('max'), g.some.min(), g[['full']].max()",
    "t[t.k == 1].groupby('k').some.max(), t[t.k == 9].groupby('k').full.max()",
    tables={"t": _TEXTS},
    **_IN_MEMORY,
)
test_extremes_of_objects_that_may_be_missing = cases(
    "t.groupby('k', as_index=False)[['some']].min()",
    raises=None,  # pandas 3.0 cannot compare them
    falls_back=None,
    tables={"t": _TEXTS},
    **_IN_MEMORY,
)

test_a_key_that_repeats_the_index_is_no_level = cases(
    "a = t.set_index('full', drop=False).rename_axis([None]); "
    "a.groupby(['full', 'k'], as_index=False).size(), a.k.groupby(a.full).sum(), a.groupby(level=0).k.sum()",
    tables={"t": _TEXTS},
    **_IN_MEMORY,
)

test_missing_objects_in_a_key_that_is_filled_in = cases(
    each(
        "t[['full', 'k']].merge(t[t.k >= {}][['some']].set_axis(['full'], axis=1), how={!r})",
        (0, 1),
        ("right", "outer"),
    ),
    tables={"t": _TEXTS},
    **_IN_MEMORY,
)

test_merge_converts_the_namesake_of_a_key = cases(
    each(
        "a = t[['k']].assign(x=t.full.astype('str').astype('category')); "
        "b = t[['k']].assign(y=t.some.astype('str').astype('category'), x={}); "
        "a.merge(b, how='left', left_on='x', right_on='y')",
        ("t.k / 2", "t.full", "t.full.astype('str')"),
    ),
    tables={"t": _TEXTS},
    **_IN_MEMORY,
)

test_categories_whose_codes_are_in_order_stay_unsorted = cases(
    each(
        "a = t.assign(c=pd.Categorical({})).set_index('c'); "
        "[a.sort_index(ascending=up, na_position=end) for up in (True, False) for end in ('first', 'last')]",
        ([None, "a", "b"], ["b", "a", None], ["a", None, "b"]),
    ),
    tables={"t": _TEXTS[["k"]]},
    **_IN_MEMORY,
)

_BESIDE = (
    "a = t.assign(f=pd.array([2.5, 1.0, 2.5], 'double[pyarrow]'), c=pd.Categorical([*'bab'], [*'abc'])); "
)

test_unobserved_categories_beside_arrow_floats = cases(
    _BESIDE + "a[['f', 'c']].value_counts(), a[['c', 'f']].value_counts(normalize=True)",
    _BESIDE + "a.groupby(['f', 'c'], observed=False).k.agg(['sum', 'count', 'max'])",
    tables={"t": _TEXTS[["k"]]},
    **_IN_MEMORY,
)

test_eval_assigns_to_the_name_of_a_level = cases(
    "small.set_index('k').eval('k = i64 * 2\\nz = k + 1')", "small.eval('index = k * 2\\nz = index + 1')"
)

test_eval_makes_any_number_a_float32 = cases(
    each(
        "v = {}; df.eval('f32 + @v'), df.eval('@v < f32')",
        ("np.nan", "-np.inf", "np.float32(0.1)", "np.int64(2**40 + 1)"),
    ),
    **_IN_MEMORY,
)

_WEEKS = {"t": pd.DataFrame({"k": [2, 1, 0], "x": 1.5}, pd.date_range("2020", periods=3, freq="W"))}

test_a_step_shows_in_the_frequency_of_few_rows = cases(
    "t[t.k == 1].iloc[::2], t[t.k < 9].iloc[1::5], t[t.k < 9].iloc[3::2], t[t.k < 9].iloc[1::5].head(1)",
    tables=_WEEKS,
    **_IN_MEMORY,
)

test_groups_that_keep_times_evenly_spaced = cases(
    each("{}.groupby({!r}).x.rolling(2).sum()", ("t", "t[t.k == 1]", "t[t.k != 1]"), ("k", "x")),
    tables=_WEEKS,
    **_IN_MEMORY,
)

_LATE = pd.Series(["2020-07-01", "2040-01-01", None, "2040-07-01"], dtype="datetime64[us]")
_ZONED = _LATE.dt.tz_localize("Europe/Berlin").astype("timestamp[us, tz=Europe/Berlin][pyarrow]")

test_arrow_is_right_in_the_winters_after_2037 = cases(
    "a = t.x.head(3).dt; a.hour, a.year, a.day_name(), a.floor('D'), a.tz_localize(None)",
    falls_back("t.x.dt.hour", "t.x.head(3).dt.floor('2400h')"),
    tables={"t": _ZONED.to_frame("x")},
    **_IN_MEMORY,
)


def test_categories_are_freed_with_their_column():
    column = pd.Series(pd.Categorical([1007, 1003, 1007]))
    categories = weakref.ref(column.dtype.categories)
    with on_engine():
        nock.collect(column.shift())
    del column
    gc.collect()
    assert categories() is None
