"""From a plan over a stream to transforms.

The plan is followed as it was built. The optimiser and the partitioning pass would trade one aggregation for
two, or a filter for a join, which is the same for all rows but not for each firing of a trigger.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import apache_beam as beam

from nock import _run
from nock._native import Expr, Plan, substitute
from nock.beam import _expand, _sources
from nock.beam._batch import Batch, EmptyBins, Traits
from nock.beam._expand import Expansion, is_windowed
from nock.beam._sources import Piped, Source
from nock.beam._streams import panes, rolling
from nock.beam._streams.flow import Flow, refusal, stand_in, types_of
from nock.beam._streams.nodes import Node, appended, nodes_of
from nock.beam._streams.states import Aggregation

_UNORDERED = "it depends on the order of the rows, and they have none. Call sort_values first"


def expand(plan: Plan, sources: Sequence[Source], label: str) -> beam.PCollection:
    """The plan's rows, as batches."""

    def build(within: Expansion) -> beam.PCollection:
        flow = flow_of(within, plan)
        return flow.delivered(within, flow.columns)

    return _expand.as_one_transform(sources, label, build)


def flow_of(within: Expansion, plan: Plan) -> Flow:
    """It has the plan's columns."""
    return _Cutter(within).flow(plan)


def forbid_rows(plan: Plan, where: str, reason: str) -> None:
    """Adds a step that fails the pipeline if the plan has a row, for which a call would need pandas."""
    complaint = f"the call at {where} was planned for the usual rows, but the stream has others: {reason}"

    def build(within: Expansion) -> beam.PCollection:
        try:
            flow = flow_of(within, plan.project(()))
        except ValueError as error:
            raise ValueError(f"the call at {where} must first look at all its rows, and {error}") from None
        return flow.run(within, flow.plan.project(())) | within.label("Fail") >> beam.Map(_fail, complaint)

    _expand.as_one_transform(_sources.sources_in(plan), "Check", build)


def _fail(batch: Batch, complaint: str) -> None:
    raise ValueError(complaint)


def _spread(width: int, columns: Sequence[tuple[int, Expr | None]]) -> tuple[Expr | None, ...]:
    known = dict(columns)
    return tuple(known.get(place) for place in range(width))


class _Cutter:
    """A method for each kind of node. Nodes that read no stream have no flow."""

    def __init__(self, within: Expansion) -> None:
        self._within = within
        self._flows: dict[Node, Flow] = {}

    def flow(self, plan: Plan) -> Flow:
        nodes = nodes_of(plan)
        for node in nodes:
            inputs = [self._flows.get(below) for below in node.inputs]
            flow = getattr(self, f"_{node.kind}")(node, *inputs) if not inputs or any(inputs) else None
            if flow is not None:
                self._flows[node] = flow
        return self._flows[nodes[-1]]

    def _scan(self, node: Node) -> Flow | None:
        dataset = node.plan().dataset
        source = None if dataset is None else _sources.source_of(dataset)
        if not isinstance(source, Piped) or not _sources.flows(source.batches):
            return None
        flow = Flow.of(source.batches, source.types, source.names)
        return flow.but(columns=tuple(flow.columns[place] for place in node.details[0]))

    def _project(self, node: Node, flow: Flow) -> Flow:
        """Only the latest expressions stay unevaluated, which keeps them short."""
        if any(column is not None and column.position is None for column in flow.columns):
            flow = flow.narrowed(node.inputs[0].live)
        live = appended(node, node.details, 0)
        return flow.but(columns=_spread(len(node.columns), [(at, flow.maybe(expr)) for at, expr in live]))

    def _filter(self, node: Node, flow: Flow) -> Flow:
        return flow.but(plan=flow.plan.filter(*flow.need(node.details)))

    def _explode(self, node: Node, flow: Flow) -> Flow:
        plan = flow.plan.explode(flow.need(node.details))
        return flow.but(plan=plan, columns=(*flow.columns, *plan.columns[len(flow.plan.columns) :]))

    def _sort(self, node: Node, flow: Flow) -> Flow:
        keys = [(flow.maybe(key), *ways) for key, *ways in node.details]
        known = [key for key in keys if key[0] is not None]
        return flow.but(order=(*known, *(flow.order or ()))) if known else flow

    def _row_number(self, node: Node, flow: Flow) -> Flow:
        is_known = flow.order is not None and not flow.traits.repeats and is_windowed(flow.elements)
        if len(flow.columns) not in node.live or not is_known:
            return flow.but(columns=(*flow.columns, None))
        flow, _ = self._gathered("numbering the rows", node, flow, ())
        plan = flow.plan.row_number()
        return flow.but(plan=plan, columns=(*flow.columns, plan.columns[-1]))

    def _limit(self, node: Node, flow: Flow) -> Flow:
        offset, count = node.details
        if flow.order is None:
            raise refusal("taking rows by position, as head does,", _UNORDERED)
        is_endless = not 0 <= count < 2**62
        if not is_endless and flow.order:
            flow = flow.but(plan=flow.plan.sort(flow.order).limit(0, offset + count))
        flow, _ = self._gathered("taking rows by position", node, flow, ())
        return flow.but(plan=flow.plan.limit(offset, None if is_endless else count))

    def _distinct(self, node: Node, flow: Flow) -> Flow:
        keys, keep = flow.need(node.details[0]), node.details[1]
        others = {flow.columns[place] for place in node.live} - {None, *keys}
        flow, keys = self._gathered("dropping duplicates", node, flow, keys)
        if others and keep != "none" and flow.order is None:
            raise refusal("keeping the first or last of rows that differ in other columns", _UNORDERED)
        return flow.but(plan=flow.plan.distinct(keys, keep))

    def _aggregate(self, node: Node, flow: Flow) -> Flow:
        keys, listed = node.details
        live = appended(node, listed, len(keys))

        def asked(over: Flow) -> list[Aggregation]:
            return [
                Aggregation(name, own and over.need([own])[0], option) for _, (name, own, option, _) in live
            ]

        if not any(needs_order for _, (*_, needs_order) in live):
            result = panes.aggregated(self._within, flow, flow.need(keys), asked(flow))
        elif flow.order is None:
            raise refusal("an aggregation such as first or last", _UNORDERED)
        else:
            flow, own = self._gathered("an aggregation such as first or last", node, flow, flow.need(keys))
            plan = flow.plan.aggregate(own, [tuple(one) for one in asked(flow)])  # type: ignore[misc]
            result = flow.but(plan=plan, columns=plan.columns, order=None if keys else (), origin=())
        places = [*range(len(keys)), *(place for place, _ in live)]
        return result.but(columns=_spread(len(node.columns), list(zip(places, result.columns, strict=True))))

    def _window(self, node: Node, flow: Flow) -> Flow:
        keys, order, listed = node.details
        width = len(flow.columns)
        live = appended(node, listed, width)
        if not live:
            return flow.but(columns=(*flow.columns, *[None] * len(listed)))
        calls = [own for _, (own, _) in live]
        is_timed = not order and rolling.clock_of(flow.need(calls)) is not None
        if is_timed and not is_windowed(flow.elements):
            flow = rolling.rolled(self._within, flow, node.live, flow.need(keys), flow.need(calls))
            results = flow.columns[width:]
        else:
            what = "a call such as shift, cumsum, rank, transform or rolling over a number of rows"
            flow, own_keys = self._gathered(what, node, flow, flow.need(keys))
            if flow.order is None and not order and any(needs_order for _, (_, needs_order) in live):
                raise refusal(what, _UNORDERED)
            own_order: list[Any] = [(*flow.need([key]), *ways) for key, *ways in order]
            plan = flow.plan.window(own_keys, own_order, flow.need(calls))
            flow, results = flow.but(plan=plan), plan.columns[len(flow.plan.columns) :]
        added = list(zip((place for place, _ in live), results, strict=True))
        return flow.but(columns=_spread(len(node.columns), [*enumerate(flow.columns[:width]), *added]))

    def _concat(self, node: Node, *flows: Flow | None) -> Flow:
        streams = [flow for flow in flows if flow is not None]
        if len(streams) < len(flows):
            raise refusal("concatenating a table", "its rows have no event time")
        places = [at for at in sorted(node.live) if all(flow.columns[at] is not None for flow in streams)]
        has_times = all(flow.time is not None for flow in streams)
        streams = streams if has_times else [flow.but(time=None) for flow in streams]
        parts = [flow.delivered(self._within, [flow.columns[at] for at in places]) for flow in streams]
        traits = Traits(
            has_times,
            any(flow.traits.repeats for flow in streams),
            max(flow.traits.lag for flow in streams),
            EmptyBins.BY_KEY if any(flow.traits.empty_bins for flow in streams) else EmptyBins.NONE,
        )
        result = Flow.of(traits.on(self._within.flattened(parts)), [node.columns[at].type for at in places])
        return result.but(columns=_spread(len(node.columns), list(zip(places, result.columns, strict=True))))

    def _join(self, node: Node, left: Flow | None, right: Flow | None) -> Flow:
        how, left_keys, right_keys, nulls_equal = node.details
        if left is not None and right is not None:
            sides = [(left, left.need(left_keys), node.inputs[0].live)]
            sides.append((right, right.need(right_keys), node.inputs[1].live))
            left, right = panes.gathered(self._within, "a join of two streams", sides)
        elif how == "full" or (left is None and how != "inner"):
            raise refusal(
                "a join that keeps a table's unmatched rows",
                "a match for them may yet come. Make it an inner join",
            )
        elif left is not None:
            left, right = self._beside(left, node.inputs[1])
        else:
            assert right is not None
            right, left = self._beside(right.but(order=None), node.inputs[0])
        assert left is not None and right is not None
        right = right.but(order=None).narrowed(node.inputs[1].live)
        if how == "full":
            left = left.but(order=None).narrowed(node.inputs[0].live)
        plan = left.plan.join(right.plan, how, left.need(left_keys), right.need(right_keys), nulls_equal)
        added = plan.columns[len(left.plan.columns) :]
        if how in ("semi", "anti", "mark"):
            return left.but(plan=plan, columns=(*left.columns, *added))
        columns = [column and substitute([column], added)[0] for column in right.columns]
        origin = left.origin or tuple((name, substitute([own], added)[0]) for name, own in right.origin)
        time = left.time or (right.time and substitute([right.time], added)[0])
        return left.but(plan=plan, columns=(*left.columns, *columns), origin=origin, time=time)

    def _beside(self, flow: Flow, table: Node) -> tuple[Flow, Flow]:
        """The flow, and the table as a flow over the same elements. It is shown to every worker."""
        places = sorted(table.live)
        plan = table.plan().project([table.columns[place] for place in places])
        if _sources.sources_in(plan):
            scan = stand_in(types_of(plan))
            side = _expand.batches_of(plan, self._within.label("Table"))
            flow = flow.but(inputs=(*flow.inputs, scan), sides=(*flow.sides, side))
        else:
            scan = Batch.from_result(*_run.run(plan)).dataset().scan()
        columns = _spread(len(table.columns), list(zip(places, scan.columns, strict=True)))
        return flow, flow.but(plan=scan, columns=columns, order=None, origin=(), time=None)

    def _gathered(self, what: str, node: Node, flow: Flow, keys: Sequence[Expr]) -> tuple[Flow, list[Expr]]:
        (result,) = panes.gathered(self._within, what, [(flow, keys, node.inputs[0].live)])
        return result, list(result.plan.columns[: len(keys)])
