"""Python's built-in functions that loop, written in Python so that the compiler can inline them."""

from __future__ import annotations

import math
import operator
import sys
from typing import Any

_ABSENT: Any = object()
_COMPENSATES = sys.version_info >= (3, 12)


def any_(items: Any, /) -> bool:
    found = False
    for item in items:
        found = found or bool(item)
    return found


def all_(items: Any, /) -> bool:
    holds = True
    for item in items:
        holds = holds and bool(item)
    return holds


def any_of_each(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_of_each(items: Any, /) -> bool:
    return not any_of_each(not item for item in items)


def sum_of_each(items: Any, /, start: Any = 0) -> Any:
    if isinstance(start, str):
        raise TypeError
    for item in items:
        start += item
    return start


def _extreme(beats: Any, values: Any, key: Any, default: Any) -> Any:
    if not values or (len(values) > 1 and default is not _ABSENT):
        raise TypeError
    best = best_rank = _ABSENT
    for item in values[0] if len(values) == 1 else values:
        rank = item if key is None else key(item)
        if best is _ABSENT or beats(rank, best_rank):
            best = item
            best_rank = rank
    if best is not _ABSENT:
        return best
    if default is _ABSENT:
        raise ValueError
    return default


def min_(*values: Any, key: Any = None, default: Any = _ABSENT) -> Any:
    return _extreme(operator.lt, values, key, default)


def max_(*values: Any, key: Any = None, default: Any = _ABSENT) -> Any:
    return _extreme(operator.gt, values, key, default)


def sum_(items: Any, /, start: Any = 0) -> Any:
    """From 3.12, Python carries the rounding errors for as long as it meets only its own floats and ints."""
    if isinstance(start, str):
        raise TypeError
    total, lost, carries = start, 0.0, _COMPENSATES
    for item in items:
        if carries and type(total) is float and type(item) is float:
            after = total + item
            lost += (total - after) + item if abs(total) >= abs(item) else (item - after) + total
            total = after
        elif carries and type(item) not in (int, bool, float):
            total, lost, carries = _settled(total, lost) + item, 0.0, False
        else:
            total = total + item
    return _settled(total, lost)


def _settled(total: Any, lost: float) -> Any:
    return total + lost if type(total) is float and lost and math.isfinite(lost) else total


def next_(items: Any, default: Any = _ABSENT, /) -> Any:
    for item in items:
        return item
    if default is _ABSENT:
        raise StopIteration
    return default


def map_(function: Any, items: Any, /) -> Any:
    return (function(item) for item in items)


def filter_(function: Any, items: Any, /) -> Any:
    return (item for item in items if (item if function is None else function(item)))


def divmod_(a: Any, b: Any, /) -> Any:
    return a // b, a % b


def join(separator: Any, items: Any, /) -> Any:
    joined, has_started = "", False
    for item in items:
        if not isinstance(item, str):
            raise TypeError
        joined = joined + (separator if has_started else "") + item
        has_started = True
    return joined


def ordered(compare: Any, a: Any, b: Any, /) -> Any:
    """`<` and its like, of two tuples or two lists."""
    for mine, theirs in zip(a, b):  # noqa: B905
        if mine not in (theirs,):
            return compare(mine, theirs)
    return compare(len(a), len(b))
