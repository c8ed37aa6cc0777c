"""Starting Bodo and Dask.

They bring their own MPI and pyarrow, so each has an environment of its own, whose Python `BODO_PYTHON` or
`DASK_PYTHON` names.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.ranks.peer_engines import WORKERS

_SETTINGS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "BODO_NUM_WORKERS": str(WORKERS),
    "PYTHONWARNINGS": "ignore:Total number of row groups",  # of the small inputs
    # Bodo's MPI keeps to the loopback interface, and its AWS library looks for no instance.
    **dict.fromkeys(("HYDRA_IFACE", "FI_TCP_IFACE", "FI_SOCKETS_IFACE"), "lo"),
    "AWS_EC2_METADATA_DISABLED": "true",
}


def python_of(peer: str) -> str | None:
    return os.environ.get(f"{peer.upper()}_PYTHON")


def version_of(peer: str, python: str) -> str:
    code = f"from importlib.metadata import version; print(version('{peer}'))"
    return subprocess.check_output([python, "-c", code], text=True).strip()


def run(
    peer: str, python: str, tasks: dict[str, tuple[Any, Any]], check: Callable[[str, Path], None]
) -> dict[str, float | None]:
    """Each task's seconds, or None if it has failed. `check` is given its name and the file of its answer."""
    paths = {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "PATH": f"{Path(python).parent}:{os.environ['PATH']}",
    }
    times: dict[str, float | None] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        while left := {task: arguments for task, arguments in tasks.items() if task not in times}:
            (folder / "tasks.json").write_text(json.dumps(left))
            command = [python, "-m", "bench.ranks.peer_worker", peer, name]
            status = subprocess.call(command, env=os.environ | _SETTINGS | paths, stdin=subprocess.DEVNULL)
            if not (folder / "started").exists():
                raise RuntimeError(f"{peer} does not start")
            for task in left:
                path = folder / f"{task}.json"
                outcome: dict[str, Any] = (
                    json.loads(path.read_text()) if path.exists() else {"error": f"exit status {status}"}
                )
                try:
                    if "error" in outcome:
                        raise AssertionError(outcome["error"])
                    check(task, folder / f"{task}.parquet")
                    times[task] = outcome["seconds"]
                except AssertionError as error:
                    print(f"{peer} has failed {task}: {error}", file=sys.stderr)
                    times[task] = None
                if not path.exists():
                    break
    return times
