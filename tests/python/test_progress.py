"""The progress bar: in a terminal and a notebook, for long work only, and gone afterwards."""

import io
import os
import re
import sys
import time

import IPython
import IPython.display
import numpy as np
import pandas as pd
import program
import pytest

import nock
from nock import _progress
from nock._options import switches


class SlowTarget(io.BytesIO):
    """Makes a write last for about half a second."""

    def write(self, data):
        time.sleep(len(data) * 3e-7)
        return len(data)


@pytest.fixture
def work(engine, monkeypatch):
    monkeypatch.setattr(_progress, "DELAY", 0.05)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(switches, "morsel_rows", 1000)
    nock.options.progress, nock.options.threads = True, 1
    df = pd.DataFrame({"n": np.arange(250_000)})
    yield lambda target=None: (df + 1).to_csv(target or SlowTarget(), index=False)
    monkeypatch.undo()
    nock.options.progress = True


def on_screen(action):
    screen, side = program.new_terminal()
    with open(side, "w") as stream, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        action()
    return program.read_screen(screen)


def test_a_terminal_shows_a_rising_bar_until_the_work_ends(work, capfd):
    shown = on_screen(work)
    shares = list(map(int, re.findall(r"\rnock \[#* +\] +(\d+)% \d+ s\x1b\[K", shown)))
    assert shares == sorted(shares) and shares[0] < shares[-1] < 100 and shown.endswith("\r\x1b[K")


def shares_of(action):
    return list(map(int, re.findall(r"(\d+)% \d+ s", on_screen(action))))


def test_the_bar_goes_on_rising_while_spilled_rows_are_read_back(work, capfd):
    df = pd.DataFrame({"n": np.random.default_rng(0).permutation(250_000)})
    switches.spill_bytes = 2_000_000
    shares = shares_of(lambda: df.sort_values("n").to_csv(SlowTarget(), index=False))
    assert shares == sorted(shares) and {*shares} & {*range(80, 99)}


def test_a_wait_for_a_batch_shows_the_bar(work, capfd):
    @nock.register_function(arguments=[int], returns=int)
    def slow(n):
        time.sleep(0.02)
        return n

    df = pd.DataFrame({"n": np.arange(20_000)})
    reader = nock.to_batches(df.assign(n=slow(df.n)).sort_values("n"))
    assert shares_of(reader.read_all)


def test_it_goes_before_an_error_is_shown(work, capfd):
    class Failing(SlowTarget):
        written = 0

        def write(self, data):
            self.written += super().write(data)
            if self.written > 1_000_000:
                raise KeyboardInterrupt
            return len(data)

    def fail():
        with pytest.raises(KeyboardInterrupt):
            work(Failing())

    shown = on_screen(fail)
    assert "nock [" in shown and shown.endswith("\r\x1b[K")


def test_it_is_silent_when_piped_turned_off_or_quick(work, capfd, monkeypatch):
    work()
    assert capfd.readouterr() == ("", "")
    reader, writer = os.pipe()
    kept = os.dup(1)
    try:
        os.dup2(writer, 1)
        assert on_screen(work) == ""
    finally:
        os.dup2(kept, 1)
        for descriptor in (kept, reader, writer):
            os.close(descriptor)
    nock.options.progress = False
    assert on_screen(work) == ""
    monkeypatch.setattr(_progress, "DELAY", 60)
    nock.options.progress = True
    assert on_screen(work) == ""


def test_a_notebook_gets_one_display_that_is_updated_and_then_emptied(work, monkeypatch, tmp_path):
    shell = IPython.InteractiveShell.instance(ipython_dir=str(tmp_path))
    published = []
    monkeypatch.setattr(shell, "kernel", object(), raising=False)
    monkeypatch.setattr(shell.display_pub, "publish", lambda **message: published.append(message))
    try:
        work()
    finally:
        IPython.InteractiveShell.clear_instance()
    first, *later = published
    assert "<progress" in first["data"]["text/html"] and later[-1]["data"] == {"text/plain": ""}
    assert all(message["update"] and message["transient"] == first["transient"] for message in later)
