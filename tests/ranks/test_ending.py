"""However one rank fails, the job ends soon, with an error whose cause is shown once."""

import os
import signal
import time

import pytest

from ranks import launch

IS_EXHAUSTIVE = bool(os.environ.get("NOCK_TEST_EXHAUSTIVE"))
START = """
import os, signal, sys, threading, time
{first}
import nock, nock.pandas as pd
from nock._ranks import rank
nock.options.min_rows = 0
numbers = pd.Series(range(1000))
print(numbers.sum())
"""


def families(*in_ci):
    chosen = launch.FAMILIES if IS_EXHAUSTIVE else in_ci
    skipped = pytest.param(None, marks=pytest.mark.skip(reason="NOCK_TEST_EXHAUSTIVE=1 runs it"))
    return pytest.mark.parametrize("family", chosen or [skipped])


def failed(family, folder, *lines, first="", count=2):
    script = START.format(first=first) + "\n".join(lines)
    result = launch.run_ranks(
        count, script, cwd=folder, family=family, env=launch.with_mpi4py(family), timeout=60
    )
    assert result.returncode != 0 and result.stdout.startswith("499500\n"), result.stdout + result.stderr
    return result


@families()
def test_ranks_that_fail_alike_show_one_traceback(family, tmp_path):
    result = failed(family, tmp_path, "{}['key']")
    assert result.stderr.count("Traceback") == result.stderr.count("KeyError: 'key'") == 1
    assert "on rank" not in result.stderr and "MPI_ABORT" not in result.stderr.upper()


@families("mpich")
def test_one_ranks_exception_is_raised_on_the_others(family, tmp_path):
    lines = "if rank() == 1: 1 / 0", "try: numbers.max()", "except RuntimeError as error: print(error); raise"
    result = failed(family, tmp_path, *lines)
    assert f"rank 1 has failed: ZeroDivisionError: division by zero (at {tmp_path}/job.py:9)" in result.stdout
    assert result.stderr.count("Traceback") == 1 and result.stderr.startswith("nock: on rank 1 of 2:")
    assert "ZeroDivisionError" in result.stderr and "RuntimeError" not in result.stderr


@families()
def test_one_ranks_exit_status_is_raised_on_the_others(family, tmp_path):
    result = failed(family, tmp_path, "if rank() == 1: sys.exit(3)", "numbers.max()")
    assert result.stderr.count("RuntimeError: rank 1 has failed: it exited with status 3") == 1


@families()
def test_a_rank_that_ends_early_is_missed_even_if_mpi4py_came_first(family, tmp_path):
    if not (launch.INSTALLED / "mpi4py").exists() or os.environ.get("NOCK_TEST_SYSTEM_MPI"):
        pytest.skip("it needs the wheels of mpi4py and MPI, which scripts/test installs")
    result = failed(family, tmp_path, "if rank() == 0: numbers.max()", first="from mpi4py import MPI")
    assert result.stderr.count("RuntimeError: rank 1 has ended without joining the others for a query") == 1


@families()
def test_a_rank_that_never_hears_of_a_failure_is_stopped(family, tmp_path):
    result = failed(family, tmp_path, "if rank() == 1: 1 / 0", "time.sleep(600)")
    assert result.stderr.count("ZeroDivisionError") == 1


@families()
def test_a_thread_does_not_keep_a_failed_job_alive(family, tmp_path):
    failed(family, tmp_path, "threading.Thread(target=time.sleep, args=(600,)).start()", "1 / 0", count=3)


@families("mpich")
def test_killing_a_rank_ends_the_job(family, tmp_path):
    script = START.format(first="") + "print(*map(int, nock._ranks.all_gather('', b'%d' % os.getpid())))\n"
    command = launch.command_for(
        2, script + "while True: numbers.sort_values().cumsum().max()", tmp_path, family
    )
    with launch.started(command, cwd=tmp_path) as job:
        assert job.stdout.readline() == "499500\n"
        survivor, victim = map(int, job.stdout.readline().split())
        os.kill(victim, signal.SIGKILL)
        deadline = time.monotonic() + 10
        assert job.wait(10) != 0
        while is_running(survivor):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def is_running(process):
    try:
        with open(f"/proc/{process}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
