"""Frames, and the files in `fixtures` into which pandas wrote them.

To write one for the installed pandas, run this with PyTables on the path. That stays out of the tests' own
environment, since it brings numexpr.
"""

import lzma
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

FIXTURES = Path(__file__).parent / "fixtures"


def frames():
    """By key: the frame or Series, and how it is written."""
    times = pd.to_datetime(["2020-01-01", None, "2021-07-01"])
    numbers = pd.DataFrame(
        {
            "i": [1, 2, 3],
            "f": [0.5, np.nan, 2],
            "j": [7, 8, 9],
            "b.": [True, False, True],
            "t": times,
            "z": times.tz_localize("Europe/Paris").as_unit("ns"),
            "utc": times.tz_localize("UTC"),
            "d": pd.to_timedelta([1, None, 2], unit="s").as_unit("ms"),
        },
        pd.Index([5, 3, 4], name="key"),
    )
    mixed = numbers.assign(s=["a", None, "é"], c=pd.Categorical(["u", None, "v"], ["v", "u"], ordered=True))
    table = {"format": "table", "index": False}
    return {
        "fixed": (numbers, {}),
        "fixed_by_text": (pd.DataFrame(np.eye(2), ["x", "é"], [4, 2]), {"complevel": 1}),
        "fixed_by_time": (numbers.set_index("z").i, {}),
        "table": (mixed, table | {"data_columns": ["j", "z"]}),
        "nested/by_levels": (mixed.set_index(["i", "s"]), table),
        "by_time": (mixed.set_index("z").s, table | {"nan_rep": "none"}),
        "pickled": (mixed[["s"]], {}),
        "objects": (mixed[["i", "s"]].assign(o=["x", "", "z"]).astype({"s": object, "o": object}), {}),
        "lists": (pd.Series([[1], "a"]), {}),
        "unnamed": (pd.Series([1, 2, 3], [5, 3, 4]), table),
        "by_category": (mixed.fillna({"c": "u"}).set_index("c")[["i"]], table),
        "repeated": (pd.DataFrame([[1, 2]], columns=["a", "a"]), table),
        "periods": (pd.DataFrame({"n": [1]}, pd.period_range("2020", periods=1)), table),
        "blosc": (pd.DataFrame({"n": np.arange(99)}), table | {"complib": "blosc", "complevel": 1}),
    }


def is_written(key, version):
    return key != "by_category" or "3.0" not in version


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frames.h5")
        for key, (frame, how) in frames().items():
            if is_written(key, pd.__version__):
                frame.to_hdf(path, key=key, **how)
        version = pd.__version__.rpartition(".")[0]
        (FIXTURES / f"pandas-{version}.h5.xz").write_bytes(lzma.compress(path.read_bytes()))
