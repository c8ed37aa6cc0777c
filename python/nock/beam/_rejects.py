"""What a stream's steps could not use. It is always counted, and a pipeline may keep it."""

# Annotations are not deferred here: Beam would take the fields of `Rejected` for Any.
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple, Optional

import apache_beam as beam

TAG = "rejected"
_logger = logging.getLogger("nock")
_logged: set[tuple[str, str]] = set()


class Rejected(NamedTuple):
    """`cause` is "late" or "malformed". `message` is as it came, or for a row its fields as JSON."""

    cause: str
    source: str
    detail: str
    message: bytes
    key: Optional[bytes] = None  # noqa: UP045 - Beam does not read `bytes | None` everywhere


beam.coders.registry.register_coder(Rejected, beam.coders.RowCoder)


def count(cause: str, number: int) -> None:
    beam.metrics.Metrics.counter("nock", cause).inc(number)


def counted(records: Sequence[Rejected]) -> list[Any]:
    """What a DoFn outputs for them. A worker logs the first of each cause and step."""
    for cause in {record.cause for record in records}:
        own = [record for record in records if record.cause == cause]
        count(cause, len(own))
        if (key := (cause, own[0].source.partition("@")[0])) not in _logged:
            _logged.add(key)
            advice = f"The counter nock/{cause} counts these, and nock.beam.rejected gives them"
            _logger.warning(
                "A %s record is left out by %s: %s. %s", cause, own[0].source, own[0].detail, advice
            )
    return [beam.pvalue.TaggedOutput(TAG, record) for record in records]


def sources(pipeline: beam.Pipeline) -> list[beam.PCollection]:
    found: list[beam.PCollection] = vars(pipeline).setdefault("_nock_rejecting", [])
    return found


def add(records: beam.PCollection) -> None:
    if "_nock_rejected" in vars(records.pipeline):
        raise ValueError(
            "nock.beam.rejected has been called already, and would miss what this step rejects; call it last"
        )
    records.element_type = Rejected
    sources(records.pipeline).append(records)


def rejected(pipeline: beam.Pipeline) -> beam.PCollection:
    """The messages and rows that the pipeline's streams leave out, in the global window.

    Its rows have the fields `cause` ("late" or "malformed"), `source`, `detail`, `message` and `key`. Call
    it after all frames have been made PCollections or written.
    """
    known = vars(pipeline)
    if "_nock_rejected" not in known:
        known["_nock_rejected"] = (tuple(sources(pipeline)) or pipeline) | "Rejected" >> _Together()
    return known["_nock_rejected"]


class _Together(beam.PTransform):
    def expand(self, inputs: Any) -> beam.PCollection:
        if not isinstance(inputs, tuple):
            return inputs | beam.Create([]).with_output_types(Rejected)
        plain = [
            records | f"Window {place}" >> beam.WindowInto(beam.window.GlobalWindows())
            for place, records in enumerate(inputs)
        ]
        return plain | beam.Flatten().with_output_types(Rejected)
