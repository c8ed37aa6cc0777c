"""pandas as the reference: itself, but with one fixed order where its own is arbitrary."""

import contextlib
import functools
import pickle

import numpy as np
import pandas as pd
from pandas.core.reshape import merge

import nock
from nock import _ranks


def _stable(sort):
    @functools.wraps(sort)
    def stable_sort(self, *args, kind="quicksort", **kwargs):
        return sort(self, *args, kind="stable" if kind in ("quicksort", "heapsort") else kind, **kwargs)

    return stable_sort


def _in_left_order(get_join_indexers):
    """pandas 3.0 shuffles an inner merge whose result happens to be as long as its left side."""

    def ordered(left_keys, right_keys, sort=False, how="inner", **kwargs):
        left, right = get_join_indexers(left_keys, right_keys, sort=sort, how=how, **kwargs)
        if how != "inner" or sort or left is None or len(left) != len(left_keys[0]):
            return left, right
        right = np.arange(len(left)) if right is None else right
        order = np.lexsort((right, left))
        return left[order], right[order]

    return ordered


_PATCHES = (
    (pd.DataFrame, "sort_values", _stable),
    (pd.Series, "sort_values", _stable),
    (pd.DataFrame, "sort_index", _stable),
    (pd.Series, "sort_index", _stable),
    (pd.Index, "argsort", _stable),
    (merge, "get_join_indexers", _in_left_order),
)


@contextlib.contextmanager
def reference_pandas():
    nock.uninstall()
    originals = [vars(owner)[name] for owner, name, _ in _PATCHES]
    for (owner, name, patch), original in zip(_PATCHES, originals, strict=True):
        setattr(owner, name, patch(original))
    try:
        yield
    finally:
        for (owner, name, _), original in zip(_PATCHES, originals, strict=True):
            setattr(owner, name, original)


def once_for_all_ranks(compute):
    """The first rank's answer, unless it cannot be pickled. The others sleep meanwhile."""
    if not _ranks.are_joined():
        return compute()
    nock.uninstall()
    own = []

    def pickled():
        own.append(compute())
        try:
            return pickle.dumps(own[0])
        except (pickle.PicklingError, AttributeError, TypeError):
            return None

    shared = _ranks.on_first("pandas' answer", pickled)
    return own[0] if own else pickle.loads(shared) if shared else compute()
