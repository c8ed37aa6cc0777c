"""Writes recorded runs into docs/performance.md, each as a table and a chart.

python -m bench.publish RECORD.json...

A record comes from a benchmark's `--record`. Its file's name says which marked part of the page it replaces.
"""

import argparse
import json
import re
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.report import SLOWEST_TARGET, Times
from bench.worker import PEERS

_NAMES = {
    "nock": "nock",
    "nock-sql": "nock in SQL",
    "polars": "Polars",
    "duckdb": "DuckDB",
    "pandas": "pandas",
    "fireducks": "FireDucks",
}


def _speed(times: Times) -> float:
    own, *others = (times.get(engine) for engine in ("nock", *PEERS))
    known = [seconds for seconds in others if seconds is not None]
    if own is None or not known:
        raise SystemExit("error: a record in which nock or both its peers failed cannot be published")
    return min(known) / own


def _cell(seconds: float | None) -> str:
    return "failed" if seconds is None else f"{seconds * 1000:,.0f}"


def _table(rows: dict[str, Times]) -> list[str]:
    engines = [engine for engine in _NAMES if all(engine in times for times in rows.values())]
    lines = [
        f"| ms | {' | '.join(_NAMES[engine] for engine in engines)} | Against the faster peer |",
        f"|---|{'--:|' * (len(engines) + 1)}",
    ]
    for label, times in rows.items():
        loss = " (a loss)" if _speed(times) < 1 else ""
        lines.append(
            f"| {label} | {' | '.join(_cell(times[e]) for e in engines)} | {_speed(times):.2f}x{loss} |"
        )
    return lines


def _draw(speeds: dict[str, float], path: Path) -> None:
    figure = Figure((max(6.0, 0.13 * len(speeds)), 3.2), layout="constrained")
    axes = figure.add_subplot(yscale="log", ylabel="speed against the faster peer")
    colours = ["#2a7" if speed >= 1 else "#d54" for speed in speeds.values()]
    axes.bar(list(speeds), [speed - 1 for speed in speeds.values()], bottom=1, color=colours)
    ticks = [0.5, SLOWEST_TARGET, 1, 1.5, 2, 4, 8]
    axes.set_yticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.minorticks_off()
    axes.margins(x=0.01)
    axes.tick_params("x", labelrotation=90, labelsize=7)
    axes.grid(axis="y", alpha=0.3)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": path.name}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def section(name: str, record: dict[str, Any], folder: Path) -> str:
    rows: dict[str, Times] = record["seconds"]
    speeds = {label: _speed(times) for label, times in rows.items()}
    slowest = min(speeds, key=lambda label: speeds[label])
    (folder / "charts").mkdir(exist_ok=True)
    _draw(speeds, folder / "charts" / f"{name}.svg")
    lines = [
        f"**{geometric_mean(speeds.values()):.2f}x** by the geometric mean; the least is {slowest}, "
        f"at {speeds[slowest]:.2f}x.",
        "",
        f"![nock's speed against the faster peer](charts/{name}.svg)",
        "",
        *_table(rows),
        "",
        f"`{record['command']}`",
        "",
        f"{record['versions']}. {record['processor']}. {record['method']}",
    ]
    if peaks := record.get("peak_bytes"):
        listed = ", ".join(f"{_NAMES[engine]} {peak / 1e6:,.0f} MB" for engine, peak in peaks.items())
        lines += ["", f"Peak resident memory: {listed}."]
    return "\n".join(lines)


def publish(page: Path, records: list[Path]) -> None:
    text = page.read_text(encoding="utf-8")
    for record in records:
        name = re.escape(record.stem)
        part = re.search(f"<!-- {name} -->\n(.*?)<!-- /{name} -->", text, re.DOTALL)
        if part is None:
            raise SystemExit(f"error: {page} has no part marked {record.stem}")
        made = section(record.stem, json.loads(record.read_text()), page.parent)
        text = f"{text[: part.start(1)]}{made}\n{text[part.end(1) :]}"
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.publish", description=__doc__)
    parser.add_argument("records", nargs="+", type=Path)
    publish(Path(__file__).parents[1] / "docs/performance.md", parser.parse_args().records)
