"""Which processes are ranks, which library they load, and `nock run -n`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ranks import launch, suites

PROGRAM = launch.ROOT / "build" / "dev" / "nock"
OF_HYDRA = {"PMI_RANK": "0", "PMI_SIZE": "2"}
# Each case is a forked child, which spares it the import of pandas.
TRIALS = """
import json, os, sys
import pandas
for variables in json.loads(sys.argv[1]):
    if os.fork() == 0:
        os.environ.update(variables)
        try:
            import nock
            print("loaded" if "libmpi" in open("/proc/self/maps").read() else "alone", flush=True)
        except Exception as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
"""
HEADER_CHECK = """
#include <stddef.h>
#include <mpi.h>
#include "mpi/abi.h"
#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #theirs)
SAME(NK_MPI_THREAD_SERIALIZED, MPI_THREAD_SERIALIZED);
SAME(0, MPI_SUCCESS);
SAME(1, NK_MPI_STATUS_INTS * sizeof(int) >= sizeof(MPI_Status));
SAME(1, NK_MPI_ERROR_BYTES >= MPI_MAX_ERROR_STRING);
SAME(1, NK_MPI_VERSION_BYTES >= MPI_MAX_LIBRARY_VERSION_STRING);
SAME(1, sizeof(MPI_Request) <= 8);
#ifdef OPEN_MPI
SAME(NK_OPEN_MPI_ANY_SOURCE, MPI_ANY_SOURCE);
SAME(NK_OPEN_MPI_SOURCE_IN_STATUS * sizeof(int), offsetof(MPI_Status, MPI_SOURCE));
#else
SAME(NK_MPICH_COMM_WORLD, MPI_COMM_WORLD);
SAME(NK_MPICH_COMM_SELF, MPI_COMM_SELF);
SAME(NK_MPICH_BYTE, MPI_BYTE);
SAME(NK_MPICH_ERRORS_RETURN, MPI_ERRORS_RETURN);
SAME(NK_MPICH_ANY_SOURCE, MPI_ANY_SOURCE);
SAME(NK_MPICH_SOURCE_IN_STATUS * sizeof(int), offsetof(MPI_Status, MPI_SOURCE));
#endif
"""


def installed(family):
    if not (launch.INSTALLED / family).exists():
        pytest.skip(f"{family} is not installed; scripts/test installs it")
    return launch.INSTALLED / family


@pytest.mark.parametrize("family", launch.FAMILIES)
def test_the_constants_are_those_of_the_headers(family):
    folders = [f"-I{installed(family) / 'include'}", f"-I{launch.ROOT / 'src'}"]
    subprocess.run(["gcc", "-fsyntax-only", *folders, "-xc", "-"], input=HEADER_CHECK, text=True, check=True)


def test_only_one_of_several_ranks_loads_mpi_and_a_wrong_library_is_named(tmp_path):
    mpich = str(installed("mpich") / "lib" / "libmpi.so.12")
    cases = [
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}, "alone"),
        ({"PMIX_RANK": "0", "SLURM_STEP_NUM_TASKS": "1"}, "alone"),
        (OF_HYDRA | {"PMI_SIZE": "1"}, "alone"),
        (OF_HYDRA | {"PMI_FD": "99"}, "alone"),
        (OF_HYDRA | {"NOCK_MPI": "0"}, "alone"),
        (OF_HYDRA | {"NOCK_MPI": "maybe"}, "NOCK_MPI must be True or False"),
        (OF_HYDRA | {"NOCK_MPI_LIBRARY": "./none.so"}, "NOCK_MPI_LIBRARY cannot be loaded: ./none.so"),
        (OF_HYDRA | {"NOCK_MPI_LIBRARY": "libm.so.6"}, "'libm.so.6' is not an MPI library"),
        (
            {"OMPI_COMM_WORLD_SIZE": "2", "NOCK_MPI_LIBRARY": mpich},
            f"has started 2 ranks, but '{mpich}' finds 1",
        ),
    ]
    if subprocess.run(["sh", "-c", "PATH=$PATH:/sbin ldconfig -p | grep -q libmpi.so.40"]).returncode:
        cases.append(({"OMPI_COMM_WORLD_SIZE": "2"}, "Open MPI's library, libmpi.so.40, cannot be loaded"))
    result = launch.run([sys.executable, "-c", TRIALS, json.dumps([case for case, _ in cases])], cwd=tmp_path)
    for (variables, expected), line in zip(cases, result.stdout.splitlines(), strict=True):
        assert expected in line, variables


@pytest.mark.parametrize("family", launch.FAMILIES if os.environ.get("NOCK_TEST_EXHAUSTIVE") else ["openmpi"])
def test_run_starts_ranks_and_hands_them_its_words_as_they_are(family, tmp_path):
    Path(tmp_path, "a b.py").write_text(
        "import sys; from nock import _ranks\n"
        "print(len(set(_ranks.all_gather('', b'%d' % hash('text')))), _ranks.count(), sys.argv[1:])\n"
        "{}['key']"
    )
    words = [":", "-n", "9", "", "--mca", "a b", "$HOME"]
    env = {"NOCK_PYTHON": sys.executable, "NOCK_MPIEXEC": launch.mpiexec(family), "PYTHONHASHSEED": ""}
    result = launch.run([PROGRAM, "run", "--report", "-n", "2", "a b.py", *words], cwd=tmp_path, env=env)
    assert (result.returncode, result.stdout) == (1, f"1 2 {words}\n"), result.stderr
    assert result.stderr.count("s in all") == result.stderr.count("KeyError: 'key'") == 1


def test_run_refuses_what_it_cannot_start(tmp_path):
    def outcome(*words, **env):
        result = launch.run([PROGRAM, "run", *words], cwd=tmp_path, env=env)
        return result.returncode, result.stdout + result.stderr

    for words in (["-n"], ["-n", "0", "a.py"], ["-nx", "a.py"], ["--ranks=5000", "a.py"], ["-n", "a.py"]):
        status, message = outcome(*words)
        assert status == 2 and "-n needs a number of ranks from 1 to 4096" in message
    assert outcome("-n", "2")[0] == 2
    status, message = outcome("-n2", "a.py", PATH="/nowhere")
    assert status == 127 and "pip install mpich" in message
    assert outcome("-n", "1", "a.py", "-n", "2", NOCK_PYTHON="echo") == (0, "-m nock a.py -n 2\n")


def test_a_slice_of_the_differential_cases_passes_on_three_ranks(tmp_path):
    files = [f"tests/differential/test_{name}.py" for name in ("merge", "group_by", "sorting")]
    entries = suites.run_tests([launch.mpiexec(), "-n", "3"], [*files, "--every", "40"], tmp_path)
    assert [entry for entry in entries if entry["outcome"] != "passed"] == []
    assert {entry["ranks"] for entry in entries} == {3} and sum(entry["shuffles"] for entry in entries) > 0
