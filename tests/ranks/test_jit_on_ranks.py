"""`nock.jit` on several ranks gives the answers of the undecorated function. `jitted.py` has the cases."""

import json
import os
import sys
from pathlib import Path

import pytest

import nock
from ranks import launch


@pytest.mark.parametrize("count", [2, 3, 8] if os.environ.get("NOCK_TEST_EXHAUSTIVE") else [2])
def test_every_rank_gets_the_same_right_answers(count, tmp_path):
    command = [launch.mpiexec(), "-n", str(count), sys.executable, Path(__file__).parent / "jitted.py"]
    result = launch.run(command, cwd=tmp_path, timeout=300 * count)
    assert result.returncode == 0, result.stderr
    ranks = [json.loads((tmp_path / f"seen-{rank}.json").read_text()) for rank in range(count)]
    errors = {name: one["error"] for seen in reversed(ranks) for name, one in seen.items() if "error" in one}
    assert not errors, "\n".join(f"{name}: {error}" for name, error in errors.items())
    assert len(ranks[0]) > 90 and all(seen == ranks[0] for seen in ranks)
    # Once by the undecorated function, and once by the decorated one.
    assert result.stdout.splitlines() == ["the last step"] * 2


def test_without_ranks_nothing_is_distributed():
    @nock.jit
    def total(values):
        return values.sum()

    assert nock.explain(total) == "total runs on one rank, so nothing is distributed"
    with pytest.raises(TypeError, match="not a function"):
        nock.explain(total.__wrapped__)
