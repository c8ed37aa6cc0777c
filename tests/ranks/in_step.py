"""One rank of a run of pytest. `suites.py` starts it: `in_step.py FOLDER [ARGUMENT...]`.

Every rank runs every test, and a test passes only if it does on all, and gathers no rows on one. Rank 0 notes
each test in the folder's journal as it starts and as it ends, so that another job can carry on after a crash.
"""

import faulthandler
import json
import os
import sys
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

import nock
from nock import _native, _ranks

JOURNAL = "journal"
SECONDS_FOR_A_TEST = 900
# A fixture of these gives each rank another folder, where ranks expect to share one.
FOLDERS = {"tmp_path", "tmpdir"}


def read_journal(folder):
    """The last entry of each test."""
    path = Path(folder, JOURNAL)
    entries = map(json.loads, path.read_text().splitlines() if path.exists() else ())
    return {entry["test"]: entry for entry in entries}


def forget_unfinished(folder):
    """So that a test that an earlier run was stopped in is run again."""
    ended = [entry for entry in read_journal(folder).values() if entry["outcome"] != "started"]
    Path(folder, JOURNAL).write_text("".join(f"{json.dumps(entry)}\n" for entry in ended))


class InStep:
    def __init__(self, folder):
        self.folder = folder
        self.done = _ranks.on_first("reading the journal", lambda: set(read_journal(folder)))
        self.errors = os.dup(2)  # before pytest captures it

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if item.nodeid not in self.done]
        for item in items:
            if FOLDERS & set(item.fixturenames):
                item.add_marker(pytest.mark.skip(reason="it changes files in a folder of its own"))

    def pytest_runtest_protocol(self, item, nextitem):
        self._note(test=item.nodeid, outcome="started")
        faulthandler.dump_traceback_later(SECONDS_FOR_A_TEST, exit=True, file=self.errors)
        before, gathers = nock.stats().shuffles, _native.gather_count()
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        own = "\n".join(report.longreprtext for report in reports if report.failed)
        if _native.gather_count() > gathers:
            own = own or "Rows that are not a result were gathered on one rank."
        failures = {text: rank for rank, text in reversed(list(enumerate(_meet(own)))) if text}
        faulthandler.cancel_dump_traceback_later()
        is_skipped = any(report.skipped for report in reports)
        self._note(
            test=item.nodeid,
            outcome="failed" if failures else "skipped" if is_skipped else "passed",
            detail="\n".join(f"On rank {rank}:\n{text}" for text, rank in reversed(failures.items())),
            shuffles=nock.stats().shuffles - before,
            ranks=_ranks.count(),
        )
        return True

    def _note(self, **entry):
        if _ranks.rank() == 0:
            with open(Path(self.folder, JOURNAL), "a") as file:
                print(json.dumps(entry), file=file)


def _meet(text):
    """A rank whose test has ended early makes the others' steps fail, until their tests have ended too."""
    while True:
        try:
            return [
                each.decode()
                for each in _ranks.all_gather("the end of a test", text.encode(errors="replace"))
            ]
        except RuntimeError as error:
            if "parted ways" not in str(error):
                raise
            text = text or str(error)


def main():
    folder, *arguments = sys.argv[1:]
    own = [
        "-p",
        "no:cacheprovider",
        "-p",
        "no:xdist",
        "-qq",
        "--tb=short",
        f"--basetemp={folder}/{_ranks.rank()}",
    ]
    status = pytest.main([*own, *arguments], [InStep(folder)])
    sys.exit(0 if status == pytest.ExitCode.NO_TESTS_COLLECTED else status)


if __name__ == "__main__":
    main()
