"""A function of pandas objects as a PTransform."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import apache_beam as beam
import pandas as pd
from apache_beam.internal import pickler

from nock import _deferred, _install, _report
from nock._elsewhere import NeedsRows
from nock.beam import _elements, _job, _sources
from nock.beam._convert import to_dataframe
from nock.beam._forms import ANY
from nock.beam._questions import warn
from nock.beam._variants import Structure, Variant, variants_of


class DataframeTransform(beam.PTransform):
    """Applies `func` to a PCollection as a DataFrame. See `docs/beam.md`.

    A tuple of inputs gives its arguments and a dict its keywords. It may return a tuple or a dict too.
    `proxy` has the structure of the inputs, and is as for `to_dataframe`; the rest is as for
    `to_pcollection`. `func` may be called several times, so it should do nothing but compute its result.
    """

    def __init__(
        self,
        func: Callable[..., Any],
        proxy: Any = None,
        yield_elements: str = "schemas",
        include_indexes: bool = False,
    ) -> None:
        if not callable(func):
            raise TypeError(f"DataframeTransform takes a function, not a {type(func).__name__}")
        super().__init__()
        self._func = func
        self._proxy = proxy
        self._as_pandas = _elements.wants_pandas(yield_elements)
        self._include_indexes = include_indexes

    def default_label(self) -> str:
        return f"DataframeTransform({beam.transforms.ptransform.label_from_callable(self._func)})"

    def __ror__(self, left: Any, label: str | None = None) -> Any:
        items = Structure.of(left).items(left)
        is_piped = any(isinstance(one, beam.PCollection) or _sources.is_beam_frame(one) for one in items)
        if any(map(_is_pandas, items)):
            if not is_piped:
                raise TypeError(
                    "DataframeTransform needs a PCollection, or the frame of a pipeline, among its inputs"
                )
            return self._applied(left, label or self.label)
        return super().__ror__(left, label)

    def expand(self, inputs: Any) -> Any:
        return self._applied(inputs, "Compute")

    def _applied(self, inputs: Any, label: str) -> Any:
        job, gives = self._planned(inputs)
        return gives.build(_elements.elements_of(job, label, self._as_pandas, self._include_indexes))

    def _planned(self, inputs: Any) -> tuple[_job.Job, Structure]:
        _install.turn_on("nock.beam")
        takes = Structure.of(inputs)
        if self._proxy is not None and Structure.of(self._proxy) != takes:
            raise ValueError("the proxy must be a tuple or a dict like that of the inputs")
        proxies = [None] * len(takes.keys) if self._proxy is None else takes.items(self._proxy)
        frames = [
            given if _is_pandas(given) else to_dataframe(given, proxy)
            for given, proxy in zip(takes.items(inputs), proxies, strict=True)
        ]
        variants, gives = variants_of(self._func, takes, frames, self._include_indexes, self._as_pandas)
        plans = (plan for variant in variants for plan in variant.plans())
        sources = list(dict.fromkeys([*_sources.sources_of(*frames), *_sources.sources_in(*plans)]))
        function = self._func
        if any(variant.gathers for variant in variants):
            _announce_gathering(variants, _sources.is_stream(sources))
            function = pickler.loads(pickler.dumps(function))  # as its variables are now
        variants = [
            one._replace(inputs=list(map(_job.gathering, one.inputs))) if one.gathers else one
            for one in variants
        ]
        return _job.Job(sources, variants, len(gives.keys), _job.Call(function, takes, gives)), gives


def _is_pandas(value: Any) -> bool:
    return isinstance(value, pd.DataFrame | pd.Series)


def _untyped(obj: Any) -> list[Hashable]:
    frame = _deferred.frame_of(obj, with_metadata=True)
    pairs = zip(frame.labels, frame.columns, strict=True)
    return [label for label, column in pairs if column.narrow_dtype == pd.ArrowDtype(ANY)]


def _announce_gathering(variants: Sequence[Variant], is_stream: bool) -> None:
    reason = next(variant.reason for variant in variants if variant.gathers)
    inputs = next(variant.inputs for variant in variants if variant.gathers)
    if untyped := [label for obj in inputs for label in _untyped(obj)]:
        raise TypeError(
            f"{reason}, and Beam could not infer the type of the field {untyped[0]!r}. Declare it, as in "
            "beam.Row(n=int(x)), or leave it out"
        )
    if is_stream:
        raise NeedsRows(f"{reason}, and a stream never has all its rows")
    if any(variant.outputs for variant in variants):
        warn(f"for some values, DataframeTransform will bring all its rows to one worker: {reason}")
        return
    _report.record_fallback("nock.beam.DataframeTransform", reason)
    warn(f"DataframeTransform brings all its rows to one worker: {reason}")
