"""Arrays of which a rank makes only its own rows."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from nock import _deferred, _dispatch
from nock._callback import call_back
from nock._decline import Decline, Skip
from nock._jit.spread import shares
from nock._native import PlanError
from nock._translate.matrix import own_share

_MAKERS = np.zeros, np.ones, np.empty, np.full


def is_maker(function: Any) -> bool:
    return any(function is maker for maker in _MAKERS)


def made(function: Any, /, *args: Any, **kwargs: Any) -> Callable[[], Any]:
    """The call of what may be `np.zeros` or the like, for the user's frame to make."""
    shape = (args[0] if type(args[0]) is tuple else args[:1]) if args else ()
    fill = args[1:2] if function is np.full else [0]
    if (
        is_maker(function)
        and shape
        and all(map(shares.is_int, shape))
        and shares.is_long(shape[0])
        and any(map(np.isscalar, fill))
    ):
        rows = int(shape[0])
        own_shape = (len(range(rows)[shares.own_rows(rows)]), *shape[1:])
        result = shares.of_own(shares.on_each(rows, lambda: function(own_shape, *args[1:], **kwargs)), rows)
        return lambda: result
    return functools.partial(function, *args, **kwargs)


class _Frame:
    """A deferred DataFrame or Series, whose values are about to be asked for."""

    def __init__(self, obj: Any) -> None:
        self._obj = obj

    def _shared(self, *args: Any, **kwargs: Any) -> Any:
        try:
            compute = _dispatch.translate(own_share, (self._obj, *args), kwargs)
        except (Skip, Decline, PlanError):
            return None
        # A query over small inputs involves no other rank, so it might fail on this one alone.
        return shares.of_pieces(shares.on_each(0, compute))

    @property
    def values(self) -> Any:
        found = self._shared()
        return call_back(getattr, self._obj, "values") if found is None else found

    def to_numpy(self, *args: Any, **kwargs: Any) -> Any:
        found = self._shared(*args, **kwargs)
        return call_back(self._obj.to_numpy, *args, **kwargs) if found is None else found


def in_shares(obj: Any) -> Any:
    return _Frame(obj) if _deferred.is_deferred(obj) else obj
