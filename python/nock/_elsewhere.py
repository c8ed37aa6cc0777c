"""Frames whose rows this process never sees, such as those of a Beam pipeline that is being built.

The front end treats them like any others. Where it would run a query, it turns to their carrier.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from nock._model import Frame, Gap
    from nock._native import Plan

# An attribute of a deferred object or a stand-in whose state those rows decide. Its value's `now(state)`
# gives the one that holds for the call that is being translated.
CHOICES = "_nock_choices"


class NeedsRows(RuntimeError):
    """A call cannot go on without a look at rows that are elsewhere."""


class Carrier(Protocol):
    def holds(self, plan: Plan) -> bool:
        """Whether the plan reads any of its rows."""

    def is_stream(self, plan: Plan) -> bool:
        """Whether the plan reads rows that never end."""

    def translate(self, name: str, usual: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        """Runs the usual translation of a call, or one of its own."""

    def refusal(self) -> NeedsRows: ...
    def has_rows(self, plan: Plan, usually: bool = False) -> bool: ...
    def has_gap(self, gap: Gap) -> bool: ...
    def can_compare(self, plan: Plan) -> bool:
        """Whether `has_rows` copes with a question to which either answer is usual."""

    def take_over(self, name: str, handle: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        """The result of a call of pandas', or NotImplemented for `handle` to go on with it."""

    def decide(self, call: Callable[[], Any]) -> Any:
        """Makes a call that passes no gate, once for each answer that its rows may give."""

    def declined(self, name: str, operands: Iterable[Any], reason: str) -> None:
        """pandas is about to make this call on these objects."""

    def reduced(self, how: Any, frame: Frame, is_series: bool) -> Any:
        """What stands for the result of a reduction of each column."""

    def array(self, column: Frame) -> Any:
        """What stands for a NumPy array, given the column that it would make."""

    def may_fail(self) -> None:
        """A call on its rows may fail, and the user may be waiting for that."""


carrier: Carrier | None = None


def holder_of(*plans: Plan) -> Carrier | None:
    return carrier if carrier is not None and any(map(carrier.holds, plans)) else None


def is_stream(plan: Plan) -> bool:
    return carrier is not None and carrier.is_stream(plan)


def require_here(plans: Iterable[Plan]) -> None:
    if carrier is not None and any(map(carrier.holds, plans)):
        raise carrier.refusal()
