"""`DataFrame.join`: a merge on the index, or for a list of frames their concatenation side by side."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import pandas as pd

from nock._decline import Decline
from nock._deferred import frame_of
from nock._registry import translates
from nock._translate.concat import concat
from nock._translate.in_place import UNSET, warn_like
from nock._translate.indexing import facts
from nock._translate.indexing.neighbours import require_gain
from nock._translate.indexing.reindex import reindex_frame
from nock._translate.keys import require_flags
from nock._translate.merge import merge


@translates("DataFrame.join")
def join(
    obj: pd.DataFrame,
    other: Any,
    on: Any = None,
    how: str = "left",
    lsuffix: str = UNSET,
    rsuffix: str = UNSET,
    sort: bool = False,
    validate: str | None = None,
    *,
    suffixes: Any = UNSET,
) -> pd.DataFrame:
    sides = {
        name: given for name, given in (("lsuffix", lsuffix), ("rsuffix", rsuffix)) if given is not UNSET
    }
    if suffixes is UNSET:
        suffixes = sides.get("lsuffix", ""), sides.get("rsuffix", "")
    elif sides or "suffixes" not in inspect.signature(pd.DataFrame.join).parameters:
        raise Decline("the suffixes are given in two ways, or in one that this pandas lacks")
    if type(other) in (list, tuple):
        if on is not None or suffixes != ("", "") or sides:
            raise Decline("several frames are joined on a column, or with suffixes")
        return _joined_with_all(obj, other, how, sort, validate)
    has_keys = how != "cross"
    result = merge(
        obj,
        other,
        how,
        left_on=on,
        left_index=has_keys and on is None,
        right_index=has_keys,
        sort=sort,
        suffixes=suffixes,
        validate=validate,
    )
    if sides:
        warn_like(_join_with_a_suffix)
    return result


def _join_with_a_suffix() -> None:
    pd.DataFrame({"a": [0]}).join(pd.DataFrame({"a": [0]}), lsuffix="_")


def _joined_with_all(obj: pd.DataFrame, others: Sequence[Any], how: str, sort: bool, validate: Any) -> Any:
    require_flags(sort)
    if how not in ("left", "right", "inner", "outer") or not others:
        raise Decline(f"no frames are joined, or several by {how!r}")
    objs = [obj, *others]
    if not all(facts.is_unique(frame_of(one)) for one in objs):
        for other in others:
            obj = merge(obj, other, how, left_index=True, right_index=True, sort=sort, validate=validate)
        return obj
    if all(facts.is_plainly_ascending(frame_of(one)) for one in objs):
        require_gain(*objs)
    kept = {"left": obj, "right": others[-1]}.get(how)
    result = concat(
        objs,
        axis=1,
        join=how if kept is None else "outer",
        verify_integrity=True,
        sort=sort or how == "outer",
    )
    if kept is None:
        return result
    return reindex_frame(result, index=kept.index.sort_values() if sort else kept.index)
