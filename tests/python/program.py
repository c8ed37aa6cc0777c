"""Running the `nock` program that was built beside the extension, in a pipe or in a terminal."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios
from pathlib import Path

import pyarrow as pa

PROGRAM = Path(__file__).parents[2] / "build" / "dev" / "nock"
_TIMEOUT = 60


def run(*words, data=b"", **keywords):
    data = data.encode() if isinstance(data, str) else data
    return subprocess.run([PROGRAM, *words], input=data, capture_output=True, timeout=_TIMEOUT, **keywords)


def output(*words, **keywords):
    """Of a run that must succeed."""
    result = run(*words, **keywords)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


def table(*words, **keywords):
    result = run(*words, "-f", "arrows", **keywords)
    assert result.returncode == 0, result.stderr.decode()
    return pa.ipc.open_stream(result.stdout).read_all()


def new_terminal(width=80):
    """The descriptor of a screen, and that of a program's side of it."""
    screen, side = pty.openpty()
    fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    return screen, side


def read_screen(screen):
    """All that is written until the other side is closed. Closes this one."""
    shown = b""
    with contextlib.suppress(OSError):
        while piece := os.read(screen, 1 << 16):
            shown += piece
    os.close(screen)
    return shown.decode().replace("\r\n", "\n")


def on_screen(*words, width=80, **variables):
    """The exit status, and what a terminal is sent."""
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"} | variables
    screen, side = new_terminal(width)
    with subprocess.Popen([PROGRAM, *words], stdin=side, stdout=side, stderr=side, env=environment) as child:
        os.close(side)
        shown = read_screen(screen)
    return child.returncode, shown
