"""`partition_cols`: each rank writes a file for each key in its share, and one rank moves all into place."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

from nock import _hazards, _ranks
from nock._joint import agreement
from nock._joint.agreement import agreed, gather
from nock._parquet import write_partitions
from nock._parquet.write_partitions import Draft


def write(
    root: str,
    template: str,
    replaces: bool,
    has_own_names: bool,
    run: Callable[[str | None, bool], list[Draft]],
) -> None:
    """`run` takes a folder for the drafts, or None to drop them, and whether to write only this rank's share.

    Names that the user chose must replace those of an earlier run, so their number cannot vary with ranks.
    """
    place = agreement.place_of(root)
    in_shares = place.is_common and not has_own_names
    with contextlib.ExitStack() as stack:
        with agreed():
            hidden = stack.enter_context(write_partitions.hidden_folder(root)) if place.is_mine else None
        own = hidden
        if in_shares:
            hidden = os.path.realpath(str(gather(hidden)[0]))
            agreement.require_seen(hidden)
            own = os.path.join(hidden, f"rank-{_ranks.rank()}")
            with agreed():
                os.mkdir(own)
        with agreed():
            drafts = run(own, in_shares)
        if in_shares:
            drafts = [draft for share in gather(drafts) for draft in share]
        with agreed():
            _evaluate_dependants(root, drafts, replaces or has_own_names)
            _hazards.before_change(hidden if in_shares else None, keeps_contents=True)
        with agreed(), _ranks.alone():
            if place.is_mine and hidden is not None:
                _place(drafts, hidden if in_shares else None, root, template, replaces)
    if place.is_common:
        agreement.require_seen(place.key)


def _evaluate_dependants(root: str, drafts: list[Draft], may_replace: bool) -> None:
    for folder in dict.fromkeys(draft.folder for draft in drafts) if may_replace else ():
        _hazards.before_change_within(os.path.join(root, folder))


def _place(drafts: list[Draft], hidden: str | None, root: str, template: str, replaces: bool) -> None:
    """A new folder is laid out within `hidden`, and appears whole."""
    if hidden is None or os.path.lexists(root) or not drafts:
        write_partitions.place(drafts, root, template, replaces, pads=hidden is not None)
        return
    whole = os.path.join(hidden, "whole")
    write_partitions.place(drafts, whole, template, replaces, pads=True)
    os.makedirs(os.path.dirname(root), exist_ok=True)
    os.rename(whole, root)
