"""How finely a pipeline's work is divided. Both numbers can be given as Beam experiments."""

from __future__ import annotations

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    DebugOptions,
    DirectOptions,
    FlinkRunnerOptions,
    WorkerOptions,
)

from nock._native import MOST_PIECES

_PIECE_ROWS = 1 << 20
_PARTS_FOR_UNKNOWN_ROWS = 64


def _experiment(pipeline: beam.Pipeline, name: str, most: int) -> int | None:
    text = pipeline.options.view_as(DebugOptions).lookup_experiment(name)
    if text is None:
        return None
    if not (isinstance(text, str) and text.isdecimal() and 1 <= int(text) <= most):
        raise ValueError(f"the experiment {name} takes a number from 1 to {most}, not {text!r}")
    return int(text)


def piece_rows(pipeline: beam.Pipeline, rows: int) -> int:
    """Of a file with so many rows in all. A piece may be up to half shorter."""
    return max(_experiment(pipeline, "nock_piece_rows", 2**62) or _PIECE_ROWS, 2 * rows // MOST_PIECES + 1)


def parts(pipeline: beam.Pipeline, pieces: int | None) -> int:
    """Of each shuffle, given the pieces of the largest source if those are known."""
    options = pipeline.options
    workers = max(
        options.view_as(DirectOptions).direct_num_workers or 1,
        options.view_as(WorkerOptions).max_num_workers or 1,
        options.view_as(WorkerOptions).num_workers or 1,
        int(options.view_as(FlinkRunnerOptions).parallelism or 1),
    )
    usual = max(4 * workers, _PARTS_FOR_UNKNOWN_ROWS) if pieces is None else max(2 * workers, pieces // 4)
    return _experiment(pipeline, "nock_parts", MOST_PIECES) or min(usual, MOST_PIECES)
