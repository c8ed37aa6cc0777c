"""Checks ranges of seeds in other processes, so that a program which crashes or hangs is only a finding."""

import collections
import gc
import multiprocessing
import multiprocessing.connection
import signal
import tempfile
from pathlib import Path

from generated.checking import Finding, Tally, check_seeds
from nock import _install

BATCH = 50


class _Worker:
    """Before each program it notes the seed and the script in a file, which outlives it."""

    def __init__(self, check, is_long, seconds, folder):
        self.seeds = None
        self.note = Path(tempfile.mkdtemp(dir=folder), "running")
        self.pipe, theirs = multiprocessing.Pipe()
        arguments = theirs, self.note, check, is_long, seconds
        self.process = multiprocessing.get_context("fork").Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def last_words(self):
        self.process.join()
        code = self.process.exitcode
        seed, _, script = self.note.read_text().partition("\n")
        summary = "it hangs" if code == -signal.SIGALRM else f"it ends the process, with the status {code}"
        return Finding(int(seed), summary, "under nock" if script else "while pandas builds it", script)


def _serve(pipe, note, check, is_long, seconds):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which also ends a loop in C
    tempfile.tempdir = str(note.parent)
    gc.freeze()
    gc.set_threshold(20_000)
    with note.open("wb", buffering=0) as file:

        def announce(seed, program):
            signal.alarm(seconds)
            file.seek(0)
            file.truncate(file.write(f"{seed}\n{program.script() if program else ''}".encode()))

        while seeds := pipe.recv():
            tally = check(seeds, is_long, announce)
            signal.alarm(0)
            pipe.send(tally)


def tallies(seeds, jobs, is_long=False, seconds=120, check=check_seeds):
    """Yields some of the seeds and their tally, until all are done."""
    _install.load()
    waiting = collections.deque(list(seeds[start : start + BATCH]) for start in range(0, len(seeds), BATCH))
    busy = {}
    with tempfile.TemporaryDirectory(prefix="nock-generated-") as folder:
        idle = []
        try:
            while waiting or busy:
                while waiting and len(busy) < jobs:
                    worker = idle.pop() if idle else _Worker(check, is_long, seconds, folder)
                    worker.seeds = waiting.popleft()
                    worker.pipe.send(worker.seeds)
                    busy[worker.pipe] = worker
                for pipe in multiprocessing.connection.wait(list(busy)):
                    worker = busy.pop(pipe)
                    try:
                        done, tally = worker.seeds, pipe.recv()
                        idle.append(worker)
                    except EOFError:
                        finding = worker.last_words()
                        done, tally = [finding.seed], Tally(1, disagreements=[finding])
                        if others := [seed for seed in worker.seeds if seed != finding.seed]:
                            waiting.appendleft(others)
                    yield done, tally
        finally:
            for worker in (*idle, *busy.values()):
                worker.process.kill()
                worker.process.join()
