"""With nock installed, pandas still looks and behaves like pandas."""

import copy
import inspect
import pickle
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import nock
from nock import _surface
from nock._deferred import is_deferred
from nock._registry import TRANSLATIONS


def test_uninstall_gives_every_attribute_back():
    nock.install()
    nock.uninstall()
    owners = {patch.owner for patch in _surface.patches()}
    before = {owner: dict(vars(owner)) for owner in owners}
    nock.install()
    nock.install()
    assert vars(pd.DataFrame)["merge"] is not before[pd.DataFrame]["merge"]
    nock.uninstall()
    for owner in owners:
        assert vars(owner).keys() == before[owner].keys()
        assert all(vars(owner)[name] is value for name, value in before[owner].items())
    assert not any("Gate" in type(value).__name__ for owner in owners for value in vars(owner).values())


def test_every_translation_has_a_gate():
    with mock.patch.object(_surface, "Call", wraps=_surface.Call) as made:
        _surface.patches.__wrapped__()
        with mock.patch.object(_surface._native, "add_detour", lambda function, make: make(function)):
            _surface.add_detours()
    assert set(TRANSLATIONS) - {call.args[0] for call in made.call_args_list} == set()


def test_a_gate_passes_for_its_function():
    original = pd.DataFrame.sum
    nock.install()
    gate = pd.DataFrame.sum
    assert gate is not original
    assert inspect.isfunction(gate)
    assert inspect.signature(gate) == inspect.signature(original)
    assert inspect.getsource(gate) == inspect.getsource(original)
    for name in ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__"):
        assert getattr(gate, name) == getattr(original, name)
    assert inspect.ismethod(pd.DataFrame().sum)
    assert pd.Series.str is type(pd.Series(["a"]).str)
    assert isinstance(pd.Series.dtype, property)


def test_gates_pickle_and_copy(engine, table):
    for function in (pd.merge, pd.Series.sum):
        assert pickle.loads(pickle.dumps(function)) is function
        assert copy.deepcopy(function) is function
    assert pickle.loads(pickle.dumps(table["k"].sum))() == 13


def test_a_gate_can_be_handed_to_pandas(engine, table):
    assert table.groupby("k")["v"].agg([pd.Series.count]).columns.tolist() == ["count"]
    assert table[["k"]].apply(pd.Series.sum)["k"] == 13


def test_a_gate_that_was_kept_still_works_after_uninstall(engine, path):
    read = pd.read_parquet
    nock.uninstall()
    assert not is_deferred(read(path))


def test_a_users_patch_survives_uninstall(engine):
    with mock.patch.object(pd.DataFrame, "merge", return_value=7):
        nock.uninstall()
        assert pd.DataFrame().merge() == 7
    nock.install()


@pytest.mark.parametrize("min_rows", [0, 1000])
@pytest.mark.parametrize(
    "statement",
    [
        "df['k'][0] = 9",
        "df[df['k'] > 1]['v'] = 0.0",
        "df['k'].loc[0] = 9",
        "df['v'].fillna(0, inplace=True)",
        "df['v'].update(df['k'])",
    ],
)
def test_chained_assignment_warns_once_on_the_users_line(engine, table, path, statement, min_rows):
    nock.options.min_rows = min_rows
    for df in (table.copy(), pd.read_parquet(path)):
        with warnings.catch_warnings(record=True, action="always") as caught:
            exec(compile(statement, "script.py", "exec"), {"df": df})
        assert [(item.category, item.filename) for item in caught] == [
            (pd.errors.ChainedAssignmentError, "script.py")
        ]
        pd.testing.assert_frame_equal(df, table)


@pytest.mark.filterwarnings("error")
def test_plain_assignment_does_not_warn(engine, path):
    df = pd.read_parquet(path)
    df["w"] = df["v"]
    df.loc[df["k"] > 2, "w"] = 0.0
    column = df["v"]
    column.fillna(0, inplace=True)
    assert (df["w"].sum(), column.count()) == (5.0, 6)


def test_pandas_warnings_point_at_the_users_line(engine, table):
    with pytest.warns(UserWarning, match="reindexed") as caught:
        table[(table["k"] > 1).iloc[::-1]]
    assert caught[0].filename == __file__


def test_subclasses_attrs_and_flags_are_left_to_pandas(engine, table):
    class Mine(pd.DataFrame):
        @property
        def _constructor(self):
            return Mine

    assert type(Mine(table).sort_values("k")) is Mine
    tagged = table.copy()
    tagged.attrs["unit"] = "kg"
    assert tagged.sort_values("k").attrs == {"unit": "kg"}
    strict = table.set_flags(allows_duplicate_labels=False)
    assert not strict.sort_values("k").flags.allows_duplicate_labels


def run_python(code, **environment):
    environment["PYTHONPATH"] = str(Path(nock.__file__).parents[1])
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_nock_pandas_has_pandas_names_and_submodules():
    result = run_python(
        "import sys, pandas, nock, nock.pandas as pd\n"
        "from nock.pandas import DataFrame, merge\n"
        "from nock.pandas.api.types import is_integer\n"
        "import nock.pandas.testing\n"
        "from nock.pandas import *\n"
        "assert DataFrame is pandas.DataFrame and Series is pandas.Series and merge is pandas.merge\n"
        "assert type(merge).__name__ == 'Gate' and pd.__version__ == pandas.__version__\n"
        "assert is_integer is pd.api.types.is_integer and pd.testing is sys.modules['pandas.testing']\n"
        "assert set(pandas.__all__) <= set(dir(pd)) and not hasattr(pd, 'nothing')\n"
        "nock.uninstall()\n"
        "assert pd.merge is merge.__wrapped__\n"
    )
    assert result.returncode == 0, result.stderr


def test_another_version_of_pandas_is_left_alone():
    result = run_python(
        "import pandas; pandas.__version__ = '4.0.0'; merge = pandas.merge\n"
        "import nock.pandas as pd, nock\n"
        "nock.uninstall(); df = pd.DataFrame({'a': [1]})\n"
        "assert pd.merge is merge and nock.collect(df) is df and nock.fallbacks() == []\n"
    )
    assert result.returncode == 0, result.stderr
    assert "leaves 4.0.0 alone" in result.stderr


def test_options_start_from_the_environment():
    code = (
        "import nock; o = nock.options; print(o.threads, o.memory_limit, o.min_rows, o.eager, o.on_fallback)"
    )
    result = run_python(
        code,
        NOCK_THREADS="3",
        NOCK_MEMORY_LIMIT="2GiB",
        NOCK_MIN_ROWS="0",
        NOCK_EAGER="1",
        NOCK_ON_FALLBACK="warn",
    )
    assert result.stdout.split() == ["3", str(2**31), "0", "True", "warn"]
    assert "NOCK_THREADS must be a whole number" in run_python(code, NOCK_THREADS="many").stderr


BEFORE_LOADING = """
import os, sys, warnings
import pandas
own = dict(vars(pandas.DataFrame))
import nock, nock.pandas as pd
from nock.pandas import merge

nock.options.min_rows = 50
small, large = pd.DataFrame({"k": [1, 2], "s": "a"}), pd.DataFrame({"k": range(60), "s": "b"})
keys, texts = large.k, large.s
small[small.k > 1].groupby("s").k.sum().loc["a"]
with warnings.catch_warnings(record=True, action="always") as caught:
    small["k"].fillna(0, inplace=True)
assert len(caught) == 1 and not any(name.startswith("nock._translate") for name in sys.modules)

calls, sort = [], pd.DataFrame.sort_values
mine = pd.DataFrame.sort_values = lambda *args: calls.append(1) or sort(*args)
for first in (
    "keys + 1", "large.groupby('s').k.sum()", "texts.str.len()", "large.loc[[True] * 60]",
    "merge(large, small, on='k')", "pd.concat([small, large])", "large.sort_values('k')",
):
    if os.fork() == 0:
        eval(first)
        assert nock.stats().native_calls + len(nock.fallbacks()) == 1, first
        assert pd.DataFrame.sort_values is mine and len(calls) == ("sort" in first)
        assert "already" not in nock.explain(merge(large, small, on="k"))
        nock.uninstall()
        changed = [name for name, now in vars(pd.DataFrame).items() if own.get(name) is not now]
        assert changed == ["sort_values"], changed
        os._exit(0)
    assert os.wait()[1] == 0
"""


def test_translations_load_at_the_first_large_call_whichever_it_is():
    result = run_python(BEFORE_LOADING)
    assert result.returncode == 0, result.stderr


def test_by_default_one_quick_pass_needs_more_rows_than_other_calls():
    nock.options.min_rows = 100_000
    nock.install()
    short, long = pd.Series(range(100_000)), pd.Series(range(2_000_000))
    assert [is_deferred(result) for result in (short + 1, short.sort_values(), long + 1)] == [
        False,
        True,
        True,
    ]
    assert not is_deferred(short.cummax()) and is_deferred(long.iloc[:500_000].cummax())
    assert is_deferred(short.astype(str)) and not is_deferred(short.astype(float))
    frame = pd.DataFrame({"a": long, "b": 1})
    assert not is_deferred(frame.set_index("a")) and is_deferred(frame.set_index(["a", "b"]))
    assert not is_deferred(short[short < 24_999]) and is_deferred(short[short < 25_000])
    nock.options.min_rows = 99_999
    assert is_deferred(short + 1) and is_deferred(short.cummax())
