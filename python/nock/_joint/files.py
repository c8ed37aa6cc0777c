"""One file from the engine's writers: in shares (`src/format/share.h`), or else whole, by one rank."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from typing import TypeVar

from nock import _hazards, _ranks, _run, _write
from nock._joint import agreement
from nock._joint.agreement import agreed, gather
from nock._native import Output
from nock._options import switches

_Result = TypeVar("_Result")


def write(path: str, appends: bool, in_shares: bool, run: Callable[[_run.Target], _Result]) -> _Result:
    """As `_write.opened` around `run`, which all ranks call. `in_shares`, if the format has those."""
    place = agreement.place_of(path)
    with _write.as_python_reports(path), contextlib.ExitStack() as stack:
        in_place = _hazards.is_open_for_writing(path)
        output = None
        with agreed(), _write.as_python_reports(path):
            if place.is_mine:
                output = stack.enter_context(contextlib.closing(Output(os.fsencode(path), appends)))
        states = gather((output is None or output.has_draft(), in_place))
        has_draft, in_place = all(state[0] for state in states), any(state[1] for state in states)
        share = (os.fsencode(place.key), output, switches.ranks_apart)
        result = _attempt(run, share if in_shares and has_draft and place.is_common else None, output)
        outlives = has_draft and not in_place and agreement.are_on_one_machine()
        with agreed():
            _hazards.before_change(path, keeps_contents=outlives)
        with agreed(), _ranks.alone(), _write.as_python_reports(path):
            if output is not None:
                output.commit(lambda: _hazards.before_change(path), in_place)
    if place.is_common and not place.key.startswith("/dev/std"):
        agreement.require_seen(place.key)
    return result


def _attempt(
    run: Callable[[_run.Target], _Result], share: _run.Share | None, output: Output | None
) -> _Result:
    if share is not None:
        try:
            with agreed():
                return run(share)
        except OSError as error:
            if error.errno != errno.ESPIPE:
                raise
        with agreed():
            if output is not None:
                output.start_over()
    with agreed():
        return run(len if output is None else output)


@contextlib.contextmanager
def uploaded(url: str, draft: str, replaced: str | None, publish: Callable[[], None]) -> Iterator[None]:
    """The block writes `draft`, a file or a folder, on the one rank that then calls `publish`."""
    place = agreement.place_of(url)
    key = os.path.realpath(draft)
    if not place.is_mine:
        agreement.unwanted.add(key)
    try:
        yield
    finally:
        agreement.unwanted.discard(key)
    with agreed():
        _hazards.before_change(replaced)
    with agreed(), _ranks.alone():
        if place.is_mine:
            publish()
