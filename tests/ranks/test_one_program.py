"""Under mpiexec a program does the same on every rank, and is heard once. One job shows all of this."""

import json
import os
import random
import sys
from pathlib import Path

import numpy as np
import pytest

from nock import _native
from ranks import launch

TOTAL = sum(range(3000))


@pytest.fixture(scope="module", params=[("mpich", 3), ("openmpi", 2)], ids=lambda pair: pair[0])
def job(request, tmp_path_factory):
    family, count = request.param
    folder = tmp_path_factory.mktemp("job")
    command = [
        launch.mpiexec(family),
        "-n",
        str(count),
        sys.executable,
        Path(__file__).parent / "observer.py",
    ]
    result = launch.run(command, cwd=folder, env=launch.with_mpi4py(family) | {"PYTHONHASHSEED": "random"})
    assert result.returncode == 0, result.stderr
    ranks = [json.loads((folder / f"seen-{rank}.json").read_text()) for rank in range(count)]
    return result, {name: [seen[name] for seen in ranks] for name in ranks[0]}, count


def alike(values):
    assert all(value == values[0] for value in values), values
    return values[0]


def check_output(result, seen, count):
    assert result.stderr.count("seems to be misread") == 1
    assert result.stdout.splitlines() == ["from Python", "from a descriptor"]
    assert result.stderr.count("UserWarning: mind the gap") == 1


def check_options(result, seen, count):
    threads, limits, progress = zip(*seen["options"], strict=True)
    assert 1 <= alike(threads) <= max(1, len(os.sched_getaffinity(0)) // count)
    assert alike(limits) == _native.default_memory_limit() // count
    assert progress == (True, *[False] * (count - 1))


def check_generators(result, seen, count):
    seeded, *others, _ = alike(seen["draws"])
    assert seeded == random.Random(7).random() and len(set(others)) == 3


def check_shuffles(result, seen, count):
    answer = int((np.argsort(np.arange(3000) * 7 % 1000, kind="stable") * np.arange(3000)).sum())
    for shared, alone, in_thread in seen["shuffles"]:
        assert shared[:2] == [answer, 1] and shared[2] > 3000
        assert alone == in_thread == [answer, 0, 0]


def check_plans_are_alike(result, seen, count):
    assert alike(seen["sets"]) == [1200, 1200]
    assert alike(seen["addresses"]) == [30, 60, 90]
    assert alike(seen["overwritten_file"]) == sum(range(90, 100))


def check_errors_reach_all(result, seen, count):
    kind, message = alike(seen["error_in_values"])
    assert kind == "ValueError" and "'x'" in message
    texts, values, notes = zip(*seen["error_in_function"], strict=True)
    assert (alike(texts), alike(values)) == ("2999 is too large", 2999)
    assert notes[-1] == "" and f"rank {count - 1}" in notes[0] and "in checked" in notes[0]
    assert alike(seen["error_on_first"]) == [
        "FileNotFoundError",
        "[Errno 2] No such file or directory: 'missing'",
    ]
    for kind, message in seen["large_fallback"]:
        assert kind == "MemoryError" and message.startswith("Series.interpolate needs pandas")
        assert "rows and takes" in message and "the memory limit is" in message


def check_branches(result, seen, count):
    kind, message = alike(seen["branches"])
    assert kind == "RuntimeError" and "parted ways" in message and f"rank {count - 1}" in message
    assert alike(seen["afterwards"]) == TOTAL


def check_steps(result, seen, count):
    assert alike(seen["on_first"]) == [0, False]
    assert alike(seen["gathered"]) == [rank * 3_000_001 for rank in range(count)]


def check_children(result, seen, count):
    counts, totals, draws, spawned = zip(*seen["children"], strict=True)
    assert (alike(counts), alike(totals), alike(spawned), len(set(draws))) == (1, TOTAL, 11, count)


def check_mpi4py(result, seen, count):
    # Its wheel does not find Debian's MPICH, whose library has another name.
    if (launch.INSTALLED / "mpi4py").exists() and not os.environ.get("NOCK_TEST_SYSTEM_MPI"):
        assert seen["with_mpi4py"] == [[rank, (rank - 1) % count, TOTAL] for rank in range(count)]


def test_ranks_run_as_one_program(job):
    """One test, so that pytest's workers do not each start the job."""
    failures = []
    for check in [value for name, value in globals().items() if name.startswith("check_")]:
        try:
            check(*job)
        except (AssertionError, ValueError, TypeError) as error:
            failures.append(error)
    if failures:
        raise ExceptionGroup(job[0].stderr, failures)


@pytest.mark.skipif(not os.environ.get("NOCK_TEST_EXHAUSTIVE"), reason="it needs 12 GB of memory")
@pytest.mark.parametrize("family", launch.FAMILIES)
def test_a_message_may_exceed_two_gibibytes(family, tmp_path):
    script = """
    import numpy as np
    from nock import _ranks
    own = np.zeros((2**31 + 100) * _ranks.rank() + 1, np.uint8)
    own[-1] = 7
    print([(len(part), part[-1]) for part in _ranks.all_gather("a test", own.data)])
    """
    result = launch.run_ranks(2, script, cwd=tmp_path, family=family)
    assert (result.returncode, result.stdout) == (0, f"[(1, 7), ({2**31 + 101}, 7)]\n"), result.stderr
