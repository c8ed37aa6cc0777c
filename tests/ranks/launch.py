"""Runs programs under mpiexec: that of `build/mpi`, which `scripts/test` fills, or else the system's."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import nock

ROOT = Path(__file__).parents[2]
INSTALLED = ROOT / "build" / "mpi"
FAMILIES = ("mpich", "openmpi")
DEFAULT_FAMILY = os.environ.get("NOCK_TEST_MPI", "mpich")

# For Open MPI 4 and 5. Tests may run as root, and start more ranks than there are cores.
_OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def mpiexec(family=DEFAULT_FAMILY):
    """NOCK_TEST_SYSTEM_MPI=1 passes over `build/mpi`."""
    own = INSTALLED / family / "bin" / "mpiexec"
    found = own if own.exists() and not os.environ.get("NOCK_TEST_SYSTEM_MPI") else None
    found = found or shutil.which(f"mpiexec.{family}")
    if found is None:
        pytest.skip(f"{family} is not installed; scripts/test installs it")
    return str(found)


def environment(changes=None):
    """In which a rank imports this very nock, and the tests' own modules."""
    path = [Path(nock.__file__).parents[1], ROOT, ROOT / "tests", os.environ.get("PYTHONPATH")]
    own = {"PYTHONPATH": os.pathsep.join(map(str, filter(None, path))), "OPENBLAS_NUM_THREADS": "1"}
    return os.environ | _OPEN_MPI | own | (changes or {})


def with_mpi4py(family):
    """The changes to the environment with which mpi4py loads the library that belongs to `mpiexec`."""
    library = Path(mpiexec(family)).parents[1] / "lib" / f"libmpi.so.{12 if family == 'mpich' else 40}"
    system = "libmpich.so.12" if family == "mpich" else library.name
    folders = map(str, INSTALLED.glob("mpi4py/lib*/python*/site-packages"))
    return {
        "MPI4PY_LIBMPI": str(library) if library.exists() else system,
        "PYTHONPATH": os.pathsep.join([environment()["PYTHONPATH"], *folders]),
    }


@contextlib.contextmanager
def started(command, *, cwd, env=None):
    """A launcher that is stopped, with its ranks, if it outlasts the block."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        command, cwd=cwd, env=environment(env), text=True, start_new_session=True, **pipes
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)


def run(command, *, cwd, env=None, timeout=120):
    with started(command, cwd=cwd, env=env) as process:
        return subprocess.CompletedProcess(command, *_outcome(process, timeout))


def _outcome(process, timeout):
    output, errors = process.communicate(timeout=timeout)
    return process.returncode, output, errors


def command_for(count, script_text, cwd, family=DEFAULT_FAMILY):
    script = Path(cwd, "job.py")
    script.write_text(textwrap.dedent(script_text))
    return [mpiexec(family), "-n", str(count), sys.executable, str(script)]


def run_ranks(count, script_text, *, cwd, env=None, timeout=120, family=DEFAULT_FAMILY):
    """Writes the script to `job.py` in `cwd`, and runs it there. `env` adds to the environment."""
    return run(command_for(count, script_text, cwd, family), cwd=cwd, env=env, timeout=timeout)
