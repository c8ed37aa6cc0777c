"""Reading and writing files, and checkpoints, under several ranks."""

import os

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ranks.launch import run_ranks

EXHAUSTIVE = os.environ.get("NOCK_TEST_EXHAUSTIVE") == "1"

JOB = """
    import os, signal
    import nock, nock.pandas as pd
    from nock import _ranks

    nock.options.min_rows = 0

    @nock.register_function(arguments=["int64"], returns="int64")
    def doubled(keys):
        if os.environ["DYING"] == str(_ranks.rank()) and keys.max() > 195_000:
            os.kill(os.getpid(), signal.SIGKILL)
        return keys * 2

    rows = pd.read_parquet("input.parquet").merge(pd.DataFrame({"note": ["in memory"]}), how="cross")
    rows = rows.sort_values("key")
    rows = nock.checkpoint(rows, "checkpoint")
    rows.assign(twice=doubled(rows["key"])).to_parquet("output.parquet", row_group_size=1000)
"""


@pytest.mark.parametrize("count", [3, 8] if EXHAUSTIVE else [3])
def test_files_are_those_of_pandas(count, tmp_path):
    done = run_ranks(count, "from ranks import file_checks; file_checks.run()", cwd=tmp_path, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.split()[-1] == "all_ranks_may_open_one_text_at_once"


@pytest.mark.parametrize("count", [1, 3] if EXHAUSTIVE else [1])
def test_a_killed_job_leaves_no_output_and_resumes_on_other_ranks(count, tmp_path):
    rows = pd.DataFrame(
        {"key": np.random.default_rng(1).permutation(200_000), "value": np.arange(200_000) / 7}
    )
    rows.to_parquet(tmp_path / "input.parquet", row_group_size=20_000)

    killed = run_ranks(2, JOB, cwd=tmp_path, env={"DYING": "1"})
    assert killed.returncode != 0
    assert sorted(os.listdir(tmp_path)) == ["checkpoint", "input.parquet", "job.py"], killed.stderr
    stored = sorted(os.listdir(tmp_path / "checkpoint"))
    assert len(stored) == 2

    resumed = run_ranks(count, JOB, cwd=tmp_path, env={"DYING": "none"})
    assert resumed.returncode == 0, resumed.stderr
    assert sorted(os.listdir(tmp_path / "checkpoint")) == stored  # a new table would have a new name
    expected = rows.sort_values("key").assign(note="in memory", twice=lambda frame: frame["key"] * 2)
    assert_frame_equal(pd.read_parquet(tmp_path / "output.parquet"), expected)
