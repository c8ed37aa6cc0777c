"""Writes the table of native calls, or measures it against counts of what programs call."""

import argparse
import collections
import csv
import re
import sys
import types
from pathlib import Path

import pandas as pd
import pytest
from pandas.api import typing as classes

from differential import harness
from nock import _dispatch, _install
from nock._registry import TRANSLATIONS

PAGE = Path(__file__).parents[1] / "docs" / "native-calls.md"
_INTRODUCTION = """\
# Native calls

The engine runs these calls, or the plan answers them. One that is listed still falls back to pandas for an
argument or a dtype that the engine cannot match exactly, and `nock.fallbacks()` then gives the reason. All
other calls run in pandas.

`scripts/native-calls` writes this page from the code.
"""
# These have a translation only to keep data safe or to raise an error early.
_LEFT_TO_PANDAS = frozenset({"Series.array", "Series.values", "Series.list", "Series.struct"})

# What a name's first part stands for in a file of counts: pandas' classes, and the pattern of nock's names.
_OWNERS = {
    "": {"DataFrame": pd.DataFrame, "Series": pd.Series},
    "pd": {"pandas": pd},
    "GroupBy": {"DataFrameGroupBy": classes.DataFrameGroupBy, "SeriesGroupBy": classes.SeriesGroupBy},
    "Resampler": {r"\w*Resampler": classes.Resampler},
    "Rolling": {"Rolling": classes.Rolling},
    "Expanding": {"Expanding": classes.Expanding},
    "EWM": {"ExponentialMovingWindow": classes.ExponentialMovingWindow},
    "Index": {r"\w*Index": pd.DatetimeIndex},
    "str": {r"Series\.str": pd.Series.str},
    "dt": {r"Series\.dt": pd.Series.dt},
    "cat": {r"Series\.cat": pd.Series.cat},
}
_NO_WORK_ON_ROWS = {
    "plots and display": (
        r"(pd\.)?(plot|plotting|style)(\..*)?|(GroupBy\.)?(hist|boxplot)|info|memory_usage"
    ),
    "options": r"pd\.\w+_option",
    "constructors": r"pd\.([A-Z].*|\w+_range|tseries\..*)",
    "labels and sizes": (
        r"(Index\.)?(index|columns|keys|names?|dtypes?|shape|size|ndim|empty)"
        r"|cat\.categories|pipe|squeeze|iat|at"
    ),
    "handing data over": r"values|items|iterrows|itertuples|to_(numpy|dict|list|pickle)|tolist",
}


def native_names():
    _install.load()
    return sorted(set(TRANSLATIONS) - _LEFT_TO_PANDAS)


def page():
    by_owner = collections.defaultdict(list)
    for name in native_names():
        owner, _, member = name.rpartition(".")
        by_owner[owner].append(f"`{member}`")
    rows = [f"| `{owner}` | {', '.join(members)} |" for owner, members in sorted(by_owner.items())]
    return "\n".join([_INTRODUCTION, "| Of | Calls |", "|---|---|", *rows, ""])


def classify(name, natives):
    """Why a name is left out, or how native it is: 0.5 if only on a DataFrame, say, and not on a Series."""
    for reason, pattern in _NO_WORK_ON_ROWS.items():
        if re.fullmatch(pattern, name):
            return reason
    prefix, _, member = name.rpartition(".")
    if prefix not in _OWNERS:
        return 0.0
    owners = [owner for owner, cls in _OWNERS[prefix].items() if hasattr(cls, member) or prefix == "Index"]
    if not owners:
        return "not in this version of pandas"
    patterns = [re.compile(rf"{owner}\.{re.escape(member)}(\.__getitem__)?") for owner in owners]
    return sum(any(map(pattern.fullmatch, natives)) for pattern in patterns) / len(patterns)


def read_counts(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader((line for line in file if not line.startswith("#")), delimiter="\t")
        if not {"name", "calls"} <= set(rows.fieldnames or ()):
            raise ValueError("it needs the tab-separated columns 'name' and 'calls'")
        counts = collections.Counter()
        for row in rows:
            if not (row["calls"] or "").strip().isdecimal():
                raise ValueError(f"the calls of {row['name']!r} are not a whole number")
            counts[row["name"].strip()] += int(row["calls"])
    return counts


class Witness:
    """A pytest plugin that notes which translations gave an answer in a test that passed."""

    def __init__(self):
        self.answered, self.tested = set(), set()

    def listen(self):
        """Before the gates are made."""
        handle = _dispatch.Call.handle

        def noting(call, /, *args, **kwargs):
            result = handle(call, *args, **kwargs)
            if type(result) is not _dispatch.Pass:
                self.answered.add(call.name)
            return result

        # Or nock would take this function for the user's code, and look for variables in it.
        own = {"__name__": "nock.witness", "_dispatch": _dispatch}
        _dispatch.Call.handle = types.FunctionType(noting.__code__, own, closure=noting.__closure__)
        harness.in_every_mode = lambda run, *_: run()

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            self.tested |= self.answered
        self.answered = set()


def tested_names(paths):
    """Runs these tests in the default mode."""
    witness = Witness()
    witness.listen()
    pytest.main(["-q", "--tb=no", "-p", "no:cacheprovider", *paths], plugins=[witness])
    return sorted(witness.tested - _LEFT_TO_PANDAS)


def report(counts, most, natives=None):
    natives = native_names() if natives is None else natives
    left_out, missing = collections.Counter(), collections.Counter()
    total = 0
    for name, calls in counts.items():
        verdict = classify(name, natives)
        if isinstance(verdict, str):
            left_out[verdict] += calls
        else:
            total += calls
            missing[name] = calls * (1 - verdict)
    native = total - missing.total()
    lines = [f"Native: {native:g} of {total} calls that compute over rows ({native / max(total, 1):.1%})"]
    lines += [f"Left out: {calls} calls, {reason}" for reason, calls in left_out.most_common()]
    lines += [f"{calls:7g} {name}" for name, calls in (+missing).most_common(most)]
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(prog="scripts/native-calls", description=__doc__)
    parser.add_argument("counts", nargs="?", type=Path, help="a TSV file with the columns name and calls")
    parser.add_argument("--missing", type=int, default=30, metavar="N", help="list the N commonest")
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    parser.add_argument(
        "--tested", nargs="+", metavar="TESTS", help="count only what these tests run natively"
    )
    arguments = parser.parse_args()
    if arguments.counts is not None:
        try:
            counts = read_counts(arguments.counts)
            print(report(counts, arguments.missing, arguments.tested and tested_names(arguments.tested)))
        except (OSError, ValueError, csv.Error) as error:
            sys.exit(f"cannot read {arguments.counts}: {error}")
    elif not arguments.check:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit(f"docs/{PAGE.name} is out of date: run scripts/native-calls")


if __name__ == "__main__":
    main()
