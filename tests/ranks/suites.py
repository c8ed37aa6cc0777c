"""Runs the differential cases and TPC-H on several ranks. Other arguments, such as -k merge, go to pytest."""

import argparse
import collections
import contextlib
import signal
import sys
import tempfile
import time
from pathlib import Path

from ranks import hosts, in_step, launch

SUITES = [
    "tests/differential",
    "--ignore=tests/differential/test_harness.py",  # it expects every mode
    *(
        f"tests/tpch/test_tpch.py::test_{name}"
        for name in (
            "nock_gives_pandas_answer",
            "no_mode_changes_the_answer",
            "standard_sql_gives_duckdbs_answer",
        )
    ),
]
_ENVIRONMENT = {"NOCK_TEST_ON_RANKS": "1", "NOCK_MIN_ROWS": "0", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def run_tests(launcher, arguments, folder):
    """The journal's entry for each test. One that ends the job has failed, and a new job runs the rest."""
    command = [*launcher, sys.executable, in_step.__file__, str(folder), *arguments]
    endings = {}
    in_step.forget_unfinished(folder)
    while True:
        result = launch.run(command, cwd=launch.ROOT, env=_ENVIRONMENT, timeout=None)
        entries = in_step.read_journal(folder)
        output = f"The job ended with status {result.returncode}:\n{result.stdout}{result.stderr}"
        unfinished = [test for test, entry in entries.items() if entry["outcome"] == "started"]
        if unfinished and unfinished[-1] not in endings:
            endings[unfinished[-1]] = output
            continue
        if result.returncode:
            endings["the job itself"] = output
        failed = {test: {"test": test, "outcome": "failed", "detail": text} for test, text in endings.items()}
        return list((entries | failed).values())


def _report(entries, ranks, where, seconds):
    """Whether all is well."""
    for entry in entries:
        if entry["outcome"] == "failed":
            print(f"\n=== FAILED {entry['test']}\n{entry['detail']}")
    counts = collections.Counter(entry["outcome"] for entry in entries)
    shuffles = sum(entry.get("shuffles", 0) for entry in entries)
    tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))
    print(f"Ranks: {ranks}{where}. {tally}; {shuffles} shuffles; {seconds:.0f} s", flush=True)
    if any(entry.get("ranks", ranks) != ranks for entry in entries):
        print("The processes did not join one another.")
        return False
    return counts["passed"] > 0 and not counts["failed"]


def _run_on(ranks, chosen, arguments):
    mpiexec = launch.mpiexec(chosen.mpi)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="nock-ranks-"))
        journal = chosen.journal / f"{ranks}-{chosen.hosts or 1}" if chosen.journal else Path(folder)
        journal.mkdir(parents=True, exist_ok=True)
        network = chosen.hosts and stack.enter_context(hosts.made(chosen.hosts, folder))
        start = time.monotonic()
        launcher = network.command(mpiexec, ranks) if network else [mpiexec, "-n", str(ranks)]
        try:
            entries = run_tests(launcher, arguments, journal.absolute())
        except KeyboardInterrupt:
            entries = list(in_step.read_journal(journal).values())
            _report(entries, ranks, ", so far", time.monotonic() - start)
            sys.exit(f"Interrupted at {entries[-1]['test']}" if entries else "Interrupted")
        sent = ", ".join(f"{size / 1e6:.1f}" for size in network.bytes_sent()) if network else ""
        where = f", on {chosen.hosts} hosts that sent {sent} MB" if network else ""
        return _report(entries, ranks, where, time.monotonic() - start)


def main():
    parser = argparse.ArgumentParser(prog="scripts/test-ranks", description=__doc__, allow_abbrev=False)
    parser.add_argument("--ranks", type=int, nargs="+", help="1 2 3 8, or one for each host, unless given")
    parser.add_argument("--hosts", type=int, help="make so many hosts of network namespaces; needs root")
    parser.add_argument("--mpi", choices=launch.FAMILIES, default="mpich")
    parser.add_argument("--journal", type=Path, help="keep the outcomes in this folder, and go on from them")
    chosen, arguments = parser.parse_known_args()
    if chosen.hosts is not None and (chosen.mpi != "mpich" or not 1 <= chosen.hosts <= 250):
        parser.error("--hosts needs MPICH, and a number from 1 to 250")
    if not any(Path(launch.ROOT, word.partition("::")[0]).exists() for word in arguments if "/" in word):
        arguments += SUITES
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the hosts are removed
    counts = chosen.ranks or ([chosen.hosts] if chosen.hosts else [1, 2, 3, 8])
    try:
        verdicts = [_run_on(ranks, chosen, arguments) for ranks in counts]
    except hosts.Unavailable as error:
        sys.exit(f"This machine cannot make hosts of network namespaces: {error}")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
