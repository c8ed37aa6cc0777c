"""How a file's column becomes a dataset's column of another type: with every value intact, or an error."""

from __future__ import annotations

import pyarrow as pa

from nock import _errors, _native
from nock._native import Expr, Type


def conversion(stored: Type, wanted: Type) -> Expr | None:
    """An expression over column 0, or None if there is no such conversion."""
    expr = _native.conversion(stored, wanted, tags_for(wanted))
    _errors.current.may_fail |= expr is not None and expr.can_fail
    return expr


def tags_for(floats: Type) -> tuple[int, int]:
    """For a value that is out of range, and for an integer that these floats would round."""
    inexact = f"an integer is too large for {floats.name} to hold exactly"
    return _errors.tag_for(pa.ArrowInvalid), _errors.tag_for(pa.ArrowInvalid, inexact)
