"""The bar that long work shows, in a terminal or a notebook. It leaves nothing behind."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from typing import Any

from nock import _native

DELAY = 2.0
_CELLS = 30


def turn(is_on: bool) -> None:
    _native.set_progress_bar(_new_bar if is_on else None, DELAY)


class _Bar:
    """Shows nothing."""

    def draw(self, share: float, seconds: float) -> None:
        self._show(min(share, 0.99), f"{min(int(share * 100), 99):2}% {seconds:.0f} s")

    def erase(self) -> None:
        pass

    def _show(self, share: float, figures: str) -> None:
        pass


class _TerminalBar(_Bar):
    def __init__(self, width: int) -> None:
        self._width = width

    def erase(self) -> None:
        self._write("")

    def _show(self, share: float, figures: str) -> None:
        cells = max(0, min(_CELLS, self._width - 20))
        self._write(f"nock [{'#' * int(share * cells):<{cells}}] {figures}"[: self._width - 1])

    def _write(self, line: str) -> None:
        with contextlib.suppress(OSError, ValueError):  # the work matters more
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)


class _NotebookBar(_Bar):
    def __init__(self) -> None:
        self._handle: Any = None

    def erase(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/plain": ""}, raw=True)

    def _show(self, share: float, figures: str) -> None:
        bundle = {
            "text/html": f'nock <progress value="{share:.3f}"></progress> {figures}',
            "text/plain": f"nock {figures}",
        }
        if self._handle is None:
            self._handle = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)


def _new_bar() -> _Bar:
    if "IPython.display" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _NotebookBar()
    # A program at the other end of a pipe, such as a pager, may be using the screen.
    with contextlib.suppress(OSError, ValueError, AttributeError):
        is_piped = stat.S_ISFIFO(os.fstat(1).st_mode)
        if sys.stderr.isatty() and not is_piped and os.environ.get("TERM") != "dumb":
            return _TerminalBar(os.get_terminal_size(sys.stderr.fileno()).columns or 80)
    return _Bar()
