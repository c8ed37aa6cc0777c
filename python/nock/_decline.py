"""The ways in which a translation hands a call to pandas. The dispatcher alone catches them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple


class Decline(Exception):
    """The engine cannot give pandas' exact answer: pandas runs the call, as a counted fallback.

    A translation declines before it changes anything. If it has already called a user's function,
    it passes `instead`, which finishes the call in pandas without calling that function again.
    `columns` are those at fault, for the message if pandas raises; `concerning` sets them.
    """

    def __init__(self, reason: str, instead: Callable[[], object] | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.instead = instead
        self.columns: Sequence[Any] = ()


@contextlib.contextmanager
def concerning(*columns: Any) -> Iterator[None]:
    """A decline in this block is because of these columns."""
    try:
        yield
    except Decline as decline:
        decline.columns = columns
        raise


class Invalid(Decline):
    """The call looks wrong, whatever the values: an unknown column, or dtypes that do not go together.

    It is replayed on one dummy row, so that pandas raises its own exception without the data being
    computed. If pandas accepts the call after all, this is an ordinary decline. The engine's own
    `PlanError` is treated in the same way, so a translation need not catch it.
    """


class Misaligned(Decline):
    """The operands' indexes differ. They have been evaluated to find that out."""


class Unsettled(Decline):
    """An operand may have a trait that rules the call out, such as an index with a frequency.

    The dispatcher tries once more, and this time `frame_of` runs queries to see whether it does.
    """


class MixedMissing(Unsettled):
    """A column of objects may hold two kinds of missing value."""

    def __init__(self) -> None:
        super().__init__("an object column holds two kinds of missing value")


class Delegated(NamedTuple):
    """What a translation returns if it made its result by calls through the gates, which were counted.

    A translation may be run twice, but a user's function must be called once. So one that takes such a
    function calls it, and then makes the call again with the value in its place.
    """

    result: Any


class Skip(Exception):
    """The call does no work on rows (`s[5]`, a view of concrete data): pandas runs it, uncounted."""
