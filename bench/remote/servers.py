"""An S3 server and a proxy in front of it, both on loopback. The tests of remote files use them too."""

from __future__ import annotations

import contextlib
import http.client
import os
import re
import select
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_INSTALLED = Path(__file__).parents[2] / "build" / "s3"  # by need_s3, in scripts/common.sh
MINIO = _INSTALLED / "server" / "bin" / "minio"
HOST = "127.0.0.1"
KEY, SECRET, REGION = "made-up-key", "made/up+secret", "us-east-1"
_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) /\S* HTTP/1\.1\r\n")


def use_client() -> None:
    """Makes s3fs importable. What the environment has already comes first."""
    if str(_INSTALLED / "python") not in sys.path:
        sys.path.append(str(_INSTALLED / "python"))


def sealed_environment() -> dict[str, str]:
    """This process's, changed so that no client finds a real account, a proxy or a metadata service."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "MINIO_", "FSSPEC_")) and not name.lower().endswith("_proxy")
    }
    return kept | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
    }


def storage_options(port: int) -> dict[str, Any]:
    return {"key": KEY, "secret": SECRET, "endpoint_url": f"http://{HOST}:{port}"}


@contextlib.contextmanager
def s3_server(folder: Path) -> Iterator[int]:
    """Gives its port."""
    settings = {
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_CI_CD": "on",
        "HOME": str(folder),
    }
    settings |= dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
    log = folder / "log"
    for _ in range(5):  # somebody else may take the port first
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        command = [str(MINIO), "server", "--quiet", "--address", f"{HOST}:{port}", str(folder / "objects")]
        with (
            log.open("w") as output,
            subprocess.Popen(
                command, env=settings, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            ) as server,
        ):
            try:
                if _becomes_ready(server, port):
                    yield port
                    return
            finally:
                server.kill()
    raise RuntimeError(f"the S3 server did not start: {log.read_text()}")


def _becomes_ready(server: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with (
            contextlib.suppress(OSError, http.client.HTTPException),
            contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=10)) as connection,
        ):
            connection.request("GET", "/minio/health/cluster")
            if connection.getresponse().status == 200:
                return True
        time.sleep(0.05)
    return False


class Proxy:
    """Passes connections on to a port, and counts what comes back.

    Attributes:
        before_request: is called with the start of each, on its connection's thread. It may take its time.
            It returns None to let the request through, bytes to answer with those and hang up, or the
            number of the answer's bytes after which to hang up.
        requests: the start of each.
    """

    def __init__(self, port: int) -> None:
        self._target = port
        self._listener = socket.create_server((HOST, 0), backlog=512)
        self.port: int = self._listener.getsockname()[1]
        self.before_request: Callable[[str], bytes | int | None] = lambda request: None
        self.requests: list[str] = []
        self._answered: list[int] = []
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def bytes_answered(self) -> int:
        """With their headers."""
        return sum(self._answered)

    def reset_counts(self) -> None:
        self.requests, self._answered = [], []

    def close(self) -> None:
        self.before_request = lambda request: b""
        self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with self._listener, contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        room = memoryview(bytearray(1 << 20))
        left = sys.maxsize
        with contextlib.suppress(OSError), client, socket.create_connection((HOST, self._target)) as server:
            either = select.poll()
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                either.register(end, select.POLLIN)
            while left:
                source = client if either.poll()[0][0] == client.fileno() else server
                data = room[: source.recv_into(room)]
                if not data:
                    return
                if source is server:
                    data = data[:left]
                    left -= len(data)
                    self._answered.append(len(data))
                elif _REQUEST.match(data):
                    start = bytes(data[:8192]).partition(b"\r\n\r\n")[0].decode("latin-1")
                    self.requests.append(start)
                    verdict = self.before_request(start)
                    if isinstance(verdict, bytes):
                        client.sendall(verdict)
                        return
                    left = sys.maxsize if verdict is None else verdict
                (client if source is server else server).sendall(data)
