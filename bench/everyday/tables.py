"""The tables that the timed code may name. Each is made when it is first used."""

import gc
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

_KEYS = 100
_WORDS = ("alpha", "Beta", "gamma", "DELTA", "épsilon", "zeta-9", "eta", "theta42")


def _picked(choices: list[str], rows: int, random: np.random.Generator) -> Any:
    return pd.array(choices, dtype="str").take(random.integers(0, len(choices), rows))


def _main(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    phrases = [" ".join(random.choice(_WORDS, 3)) + f" {number}" for number in range(10_000)]
    seconds = np.cumsum(random.integers(1, 60, rows)).astype("m8[s]")
    return pd.DataFrame(
        {
            "k": random.integers(0, _KEYS, rows),
            "i": random.integers(0, max(rows // 10, 1), rows),
            "f": random.permutation(rows) / rows + 0.5 / rows,
            "g": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "b": random.random(rows) < 0.5,
            "s": _picked([f"name {number}" for number in range(_KEYS)], rows, random),
            "text": _picked(phrases, rows, random),
            "c": pd.Categorical.from_codes(random.integers(0, len(_WORDS), rows), pd.Index(_WORDS)),
            "t": np.datetime64("2020-01-01", "us") + seconds,
        }
    )


def _dimension() -> pd.DataFrame:
    keys = np.arange(_KEYS)
    return pd.DataFrame({"k": keys, "weight": keys / 7, "label": [f"label {key}" for key in keys]})


class Tables(dict[str, Any]):
    """What the names in timed code stand for.

    | name    | what it is                                                                         |
    |---------|------------------------------------------------------------------------------------|
    | `df`    | `k` 100 integers, `i` a tenth as many as rows, `f` distinct floats in (0, 1),      |
    |         | `g` floats with 10% NaN, `b` bools, `s` 100 names, `text` phrases of four words,   |
    |         | `c` 8 categories, `t` rising times, up to a minute apart                           |
    | `ts`    | `k`, `f` and `g` of `df`, indexed by `t`                                           |
    | `quotes`| `t`, `k` and `g` of every third row of `df`                                        |
    | `stamps`| `t` of `df`, as text                                                               |
    | `other` | 100 rows: `k`, `weight`, `label`                                                   |
    """

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.makers: dict[str, Callable[[], Any]] = {
            "df": lambda: _main(rows),
            "ts": lambda: self["df"].set_index("t")[["k", "f", "g"]],
            "stamps": lambda: self["df"].t.astype("str"),
            "other": _dimension,
            "quotes": lambda: self["df"][["t", "k", "g"]].iloc[::3].reset_index(drop=True).copy(),
        }

    def head(self, share: float) -> "Tables":
        """The same tables, with only that share of the rows."""
        fewer = Tables(0)
        fewer.makers["df"] = lambda: self["df"].iloc[: int(share * len(self["df"]))]
        return fewer

    def __missing__(self, name: str) -> Any:
        self[name] = self.makers[name]()
        gc.freeze()  # so that the collection after each call has little to visit
        return self[name]
