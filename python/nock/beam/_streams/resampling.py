"""`resample` and `pandas.Grouper` on a stream, whose bins are held until the watermark passes them."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

from nock import _native
from nock._decline import Decline
from nock._model import Rows
from nock._native import Expr, Plan
from nock._translate.group_by import Grouping
from nock._translate.measures import Aggregate
from nock._translate.times import resampling
from nock.beam import _expand, _sources
from nock.beam._bins import FixedBins, Ruler, translations
from nock.beam._expand import Expansion
from nock.beam._streams import bins, cutter
from nock.beam._streams.flow import Flow, refusal, required, types_of
from nock.beam._streams.states import Aggregation


@dataclasses.dataclass(frozen=True, slots=True)
class _EventTimeBins(FixedBins):
    made: dict[Hashable, Rows] = dataclasses.field(default_factory=dict)  # a translation may be run again

    @staticmethod
    def refusal(what: str, advice: str) -> Exception:
        return refusal(what, advice)

    def groups(self, rows: Rows, times: Expr, keys: Sequence[Expr], aggregates: Sequence[Aggregate]) -> Rows:
        key = rows.plan, times, *keys, *aggregates
        if key not in self.made:
            self.made[key] = _binned(rows.plan, times, keys, aggregates, self.ruler, self.fills)
        return self.made[key]


def _binned(
    plan: Plan, times: Expr, keys: Sequence[Expr], aggregates: Sequence[Aggregate], ruler: Ruler, fills: bool
) -> Rows:
    listed = _native.describe_step(plan.aggregate((), aggregates))[2][1]
    arguments = [own[1] for own in aggregates if own[1] is not None]
    flows: list[Flow] = []

    def build(within: Expansion) -> Any:
        flow = cutter.flow_of(within, plan.project([times, *keys, *arguments]))
        own_times, *columns = required(flow.columns)
        rest = iter(columns[len(keys) :])
        asked = [Aggregation(name, column and next(rest), option) for name, column, option, _ in listed]
        needs_order = any(own[-1] for own in listed)
        flows.append(
            bins.binned(within, flow, own_times, columns[: len(keys)], asked, needs_order, ruler, fills)
        )
        return flows[0].elements

    batches = _expand.as_one_transform(_sources.sources_in(plan), "Resample", build)
    source = _sources.Piped(batches, types_of(flows[0].plan))
    counts = [name.startswith("count") for name, *_ in listed]
    return source.rows([*[True] * len(keys), False, *(not is_count for is_count in counts)])


def _select(usual: Callable[..., Any], grouping: Grouping, *args: Any) -> Any:
    """If it declined, pandas would go on and ask for the rows, and the reason would be lost."""
    try:
        return usual(grouping, *args)
    except Decline as decline:
        raise refusal("this selection from bins", f"{decline.reason}. Call set_index first") from None


def _upsample(*args: Any, **kwargs: Any) -> NoReturn:
    raise refusal("upsampling", "bins can only be aggregated")


# By the names of the usual translations.
ON_STREAMS: dict[str, Callable[..., Any]] = {
    **translations(_EventTimeBins),
    **{f"Resampler.{name}": _upsample for name in ("ffill", "bfill", "asfreq")},
    "Resampler.__getitem__": functools.partial(_select, resampling.select_columns),
    "Resampler.__getattr__": functools.partial(_select, resampling.select_attribute),
}
