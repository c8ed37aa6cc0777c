"""Checks the object store against its targets, in a store of its own.

python -m bench.store [get | storm] [--gigabytes 2] [--seconds 60] [--clients 8]
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path

import nock
from bench.arguments import positive
from bench.store import large_frame, storm


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["get", "storm"], help="default: both")
    parser.add_argument("--gigabytes", type=float, default=2.0, help="of the frame")
    parser.add_argument("--seconds", type=float, default=60.0, help="of the storm")
    parser.add_argument("--clients", type=positive, default=8)
    arguments = parser.parse_args()
    is_met = True
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as memory,
        tempfile.TemporaryDirectory(dir="/var/tmp") as disk,
    ):
        nock.options.store_dir = os.environ["NOCK_STORE_DIR"] = memory
        nock.options.store_disk_dir = disk
        if arguments.part != "get":  # first, because it forks
            outcome = storm.run(Path(disk, "ledger"), arguments.clients, seconds=arguments.seconds)
            print(f"{arguments.clients} clients for {arguments.seconds:g} s: {outcome.summary()}")
            is_met &= not outcome.faults
            nock.store.clean()
        if arguments.part != "storm":
            is_met &= large_frame.report(int(arguments.gigabytes * 1e9))
    print("The targets are met." if is_met else "A target is MISSED.")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
