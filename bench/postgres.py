"""A PostgreSQL server of one's own, on loopback and in a temporary folder, for tests and benchmarks."""

from __future__ import annotations

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

USER = "analyst"
PASSWORD = "made-up-secret"
_UNPACKED = Path(__file__).resolve().parent.parent / "build" / "postgres"  # by scripts/common.sh
_PATIENCE = 120


class Server:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._programs = _programs(Path("/"))
        self._process: subprocess.Popen[Any] | None = None
        self.port = 0
        self._how: dict[str, Any] = {"cwd": folder, "env": {"LC_ALL": "C"}, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:  # as whom PostgreSQL refuses to run
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        if self._programs is None and _UNPACKED.exists():  # another user may not get into the checkout
            self._programs = _programs(shutil.copytree(_UNPACKED, folder / "programs"))
        password = folder / "password"
        password.write_text(PASSWORD)
        password.chmod(0o644)
        options = [f"--username={USER}", f"--pwfile={password}", "--auth=md5", "--no-sync"]
        command = [self._program("initdb"), *options, "--encoding=UTF8", "--locale=C", "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._how)

    def uri(self, driver: str = "") -> str:
        scheme = f"postgresql+{driver}" if driver else "postgresql"
        return f"{scheme}://{USER}:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def start(self) -> None:
        """On a free port, which is another each time."""
        log = self._folder / "log"
        for _ in range(10):  # somebody else may take the port first
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.port = probe.getsockname()[1]
            settings = ["fsync=off", "autovacuum=off", "jit=off", "timezone=UTC", "unix_socket_directories="]
            settings += ["synchronize_seqscans=off"]  # or a scan may start where another stopped
            command = [self._program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port)]
            with log.open("w") as output:
                self._process = process = subprocess.Popen(
                    command + [f"--{setting}" for setting in settings], stderr=output, **self._how
                )
            deadline = time.monotonic() + _PATIENCE
            while process.poll() is None and time.monotonic() < deadline:
                if "ready to accept connections" in log.read_text():
                    return
                time.sleep(0.01)
            self.stop()
        raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")

    def stop(self) -> None:
        """At once, as in a crash. What was committed is there at the next start."""
        if self._process is not None:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait(_PATIENCE)

    def _program(self, name: str) -> str:
        if self._programs is None:
            raise RuntimeError("PostgreSQL is not installed; scripts/test fetches it")
        return str(self._programs / name)


def _programs(root: Path) -> Path | None:
    found = sorted(root.glob("usr/lib/postgresql/*/bin/postgres"))
    return found[-1].parent if found else None


@contextlib.contextmanager
def running() -> Iterator[Server]:
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]  # libpq's defaults, which could lead a client elsewhere
    with tempfile.TemporaryDirectory(prefix="nock-postgres-") as folder:
        server = Server(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()
