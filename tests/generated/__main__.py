"""Checks generated programs against pandas. Fails if any disagrees or falls back."""

import argparse
import collections
import os
import sys
import textwrap
from pathlib import Path

from generated import workers
from generated.checking import Tally

_PROGRESS_EVERY = 5000


def _arguments(given):
    parser = argparse.ArgumentParser("scripts/generated", description=__doc__)
    parser.add_argument("--programs", type=int, default=10_000, metavar="N", help="how many (10000)")
    parser.add_argument("--first-seed", type=int, default=0, metavar="S", help="the others follow it (0)")
    parser.add_argument(
        "--jobs", type=int, default=os.cpu_count(), metavar="J", help="processes (one a core)"
    )
    parser.add_argument("--long", action="store_true", help="tables of up to 90,000 rows")
    parser.add_argument("--timeout", type=int, default=120, metavar="SECONDS", help="for one program (120)")
    parser.add_argument(
        "--failures", type=Path, default=Path("build/generated"), metavar="FOLDER", help="for their scripts"
    )
    return parser.parse_args(given)


def _save(finding, folder):
    folder.mkdir(parents=True, exist_ok=True)
    heading = textwrap.indent(f"{finding.summary}\n{finding.detail}".replace("\0", "\\0"), "# ", bool)
    (folder / f"seed_{finding.seed}.py").write_text(f"{heading}\n{finding.script}")


def report(tally):
    lines = []
    for heading in ("family", "call", "dtype", "index", "source", "mode"):
        counts = sorted((name, count) for (own, name), count in tally.drawn.items() if own == heading)
        listed = ", ".join(f"{name}\N{NO-BREAK SPACE}{count}" for name, count in counts)
        lines += [textwrap.fill(f"Drawn by {heading}: {listed}", 110, subsequent_indent="    ")]
    by_reason = collections.defaultdict(list)
    for finding in tally.fallbacks:
        by_reason[finding.summary].append(finding)
    for reason, found in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        lines += [f"\n{len(found)} fell back because {reason}", f"seed {found[0].seed}: {found[0].detail}"]
    for finding in tally.disagreements:
        lines += [f"\nSeed {finding.seed} disagrees: {finding.summary}"]
    statements = sum(count for (heading, _), count in tally.drawn.items() if heading == "family")
    lines += [
        f"\n{tally.programs} programs, of {statements} statements: {len(tally.disagreements)} disagree, "
        f"{len(tally.fallbacks)} fell back.",
        f"{tally.errors} end in a statement that pandas refuses; nock had pandas raise in "
        f"{tally.errors_by_pandas} of those.",
    ]
    return "\n".join(lines)


def main(given=None):
    arguments = _arguments(given)
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.programs)
    total, left = Tally(), set(seeds)
    try:
        for done, tally in workers.tallies(seeds, arguments.jobs, arguments.long, arguments.timeout):
            for finding in (*tally.fallbacks, *tally.disagreements):
                _save(finding, arguments.failures)
            total.add(tally)
            left.difference_update(done)
            if left and total.programs % _PROGRESS_EVERY < tally.programs:
                failures = len(total.disagreements) + len(total.fallbacks)
                print(f"Done up to seed {min(left)}, with {failures} failures", file=sys.stderr)
    except KeyboardInterrupt:
        first = min(left, default=seeds.stop)
        print(f"Resume with --first-seed {first} --programs {seeds.stop - first}", file=sys.stderr)
    print(report(total))
    if total.disagreements or total.fallbacks:
        print(f"Each failure has a script in {arguments.failures}.")
    return int(bool(left or total.disagreements or total.fallbacks))


if __name__ == "__main__":
    sys.exit(main())
