"""Ranks share one query, or one snapshot. The checks are in `on_ranks.py`."""

import importlib.util
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from databases.support import execute
from ranks import launch

HERE = Path(__file__).parent


@pytest.mark.skipif(
    not importlib.util.find_spec("adbc_driver_flightsql"), reason="it needs ADBC's Flight SQL driver"
)
def test_ranks_share_a_table_out(uri, tmp_path):
    execute(uri, "CREATE TABLE numbers AS SELECT generate_series(0, 1999) AS n", "CREATE SEQUENCE turns")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["n"] = np.arange(100)
    with launch.started([sys.executable, HERE / "warehouse.py", "log"], cwd=tmp_path) as warehouse:
        arguments = [warehouse.stdout.readline().strip(), "log", uri, "a.h5"]
        command = [launch.mpiexec(), "-n", "2", sys.executable, HERE / "on_ranks.py", *arguments]
        done = launch.run(command, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
