"""The benchmarks' tables and their verdicts."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from bench.worker import PEERS

SLOWEST_TARGET = 0.8
SCALING_TARGET = 1.7
SQL_TARGET = 0.91  # a tenth more time

# Seconds by column. None stands for a failed or wrong run, which has no time worth showing.
Times = dict[str, float | None]


def _complete(values: Iterable[float | None]) -> list[float]:
    """The values, or nothing if one is missing: a summary of the easy queries alone would mislead."""
    listed = list(values)
    known = [value for value in listed if value is not None]
    return known if len(known) == len(listed) else []


def _mean(values: Iterable[float | None]) -> float | None:
    known = _complete(values)
    return geometric_mean(known) if known else None


class Report:
    """Prints a row as each query ends. Ratios divide the best of `baselines` by `subject`."""

    label_width = 8

    def __init__(self, columns: Sequence[str], ratios: dict[str, tuple[Sequence[str], str]]) -> None:
        self._columns = columns
        self._ratios = ratios
        self._rows: dict[str, Times] = {}
        self._widths = [max(10, len(name) + 2) for name in (*columns, *ratios)]
        self._print("ms", [*columns, *ratios])

    def add(self, label: str, times: Times) -> None:
        self._rows[label] = times
        self._print_times(label, times)

    def record(self, path: Path, **facts: object) -> None:
        """Saves the times, for bench.publish."""
        path.write_text(json.dumps({**facts, "seconds": self._rows}, indent=1))

    def finish(self, targets_apply: bool) -> None:
        rows = self._rows.values()
        totals = {name: sum(_complete(row[name] for row in rows)) or None for name in self._columns}
        self._print_times("total", totals)
        self._print_times("geomean", self._means())
        verdicts = self._verdicts()
        if verdicts:
            print("", *verdicts, sep="\n")
            if not targets_apply:
                print("The targets are set for the whole suite at its usual size, by the wall clock.")

    def _verdicts(self) -> list[str]:
        return []

    def _means(self) -> Times:
        return {name: _mean(row[name] for row in self._rows.values()) for name in self._columns}

    def _ratio(self, name: str, times: Times) -> float | None:
        baselines, subject = self._ratios[name]
        known = _complete(times[column] for column in (*baselines, subject))
        return min(known[:-1]) / known[-1] if known else None

    def _print_times(self, label: str, times: Times, note: str = "") -> None:
        cells = [
            "-" if (seconds := times[name]) is None else f"{seconds * 1000:.1f}" for name in self._columns
        ]
        cells += [_times(self._ratio(name, times)) for name in self._ratios]
        self._print(label, cells, note)

    def _print(self, label: str, cells: Sequence[str], note: str = "") -> None:
        print(
            label.ljust(self.label_width),
            *(cell.rjust(width) for cell, width in zip(cells, self._widths, strict=True)),
            note and f"  {note}",
            sep="",
            flush=True,
        )


class SpeedReport(Report):
    """nock beside the other engines, on the same number of threads."""

    def __init__(self, engines: Sequence[str], target: float | None = None, label_width: int = 8) -> None:
        self._target = target
        self.label_width = label_width
        peers = [engine for engine in engines if engine in PEERS]
        ratios: dict[str, tuple[Sequence[str], str]] = {}
        if "nock" in engines and peers:
            ratios["vs peer"] = (peers, "nock")
        if "nock" in engines and "pandas" in engines:
            ratios["vs pandas"] = (["pandas"], "nock")
        if "nock" in engines and "nock-sql" in engines:
            ratios["SQL's speed"] = (["nock"], "nock-sql")
        super().__init__(engines, ratios)

    def _verdicts(self) -> list[str]:
        return self._against_peers() + self._of_sql()

    def _of_sql(self) -> list[str]:
        if "SQL's speed" not in self._ratios:
            return []
        slowest = min(_complete(self._ratio("SQL's speed", row) for row in self._rows.values()), default=None)
        return [verdict("The least speed of SQL against the same query in pandas", slowest, SQL_TARGET)]

    def _against_peers(self) -> list[str]:
        if not {"nock", *PEERS} <= set(self._columns):
            return []
        ratios = [self._ratio("vs peer", row) for row in self._rows.values()]
        slowest = min(_complete(ratios), default=None)
        mean = "nock's speed against the faster peer of each query"
        return [
            *([verdict(mean, _mean(ratios), self._target)] if self._target else []),
            verdict("The least of those speeds", slowest, SLOWEST_TARGET),
        ]


class ScalingReport(Report):
    """Each engine on one thread and on two."""

    def __init__(self, engines: Sequence[str]) -> None:
        columns = [self.column(engine, threads) for engine in engines for threads in (1, 2)]
        super().__init__(
            columns,
            {f"{name} gain": ([self.column(name, 1)], self.column(name, 2)) for name in engines},
        )

    @staticmethod
    def column(engine: str, threads: int) -> str:
        return f"{engine}/{threads}"

    def _verdicts(self) -> list[str]:
        if "nock gain" not in self._ratios:
            return []
        return [
            verdict("nock on 2 threads against 1", self._ratio("nock gain", self._means()), SCALING_TARGET)
        ]


def _times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


def verdict(what: str, ratio: float | None, target: float) -> str:
    if ratio is None:
        return f"{what}: unknown, as a query failed"
    return f"{what}: {_times(ratio)} (target {target}x: {'holds' if ratio >= target else 'MISSED'})"
