"""Calls a Python function for the engine, on whichever thread has a batch for it."""

from __future__ import annotations

import atexit
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _deferred, _errors, _native
from nock._callback import call_back
from nock._convert import boxing
from nock._functions.signature import Signature
from nock._model import dtypes
from nock._native import Type


@functools.cache
def _stop_at_exit() -> None:
    atexit.register(_native.stop_functions)


class Caller:
    def __init__(self, function: Callable[..., Any], name: str, signature: Signature) -> None:
        _stop_at_exit()
        self.function = function
        self.name = name
        self.signature = signature
        self.arrow_type = pa.field(signature.result).type

    def __call__(self, capsules: Sequence[object], offsets: bytes | None) -> object:
        """The result's capsule; or a ticket for the exception, and whether that is an interruption."""
        current = _deferred.current
        outer = current.functions
        try:
            if self in outer:
                raise RuntimeError(f"{self.name} reads a value that needs its own result")
            current.functions = (*outer, self)
            arguments = list(map(_argument, self.signature.arguments, capsules))
            if offsets is None:
                count, values = len(arguments[0]), call_back(self.function, *arguments)
            else:
                bounds = itertools.pairwise(memoryview(offsets).cast("q"))
                values = [
                    call_back(self.function, *(whole[start:stop] for whole in arguments))
                    for start, stop in bounds
                ]
                count = len(values)
            return self._result(values, count).__arrow_c_array__()[1]
        except BaseException as error:  # it is raised again where the query was asked for
            return _errors.hold(error), not isinstance(error, Exception)
        finally:
            current.functions = outer

    def _result(self, values: Any, count: int) -> pa.Array:
        if not isinstance(values, list | tuple | pa.Array | pa.ChunkedArray) and np.ndim(values) == 0:
            raise TypeError(f"{self.name} must give a value for each row, not one {type(values).__name__}")
        if len(values) != count:
            raise ValueError(f"{self.name} gave {len(values)} values for {count} rows")
        try:
            array = self._as_arrow(values)
        except (pa.ArrowException, OverflowError) as error:
            raise TypeError(f"{self.name} gave values that are not {self.signature.dtype}: {error}") from None
        if array.null_count and not self.signature.holds_missing:
            dtype = dtypes.dtype_for(dtypes.Family.MASKED, self.signature.result)
            raise ValueError(f"{self.name} gave a missing value; to allow that, use returns='{dtype}'")
        return array

    def _as_arrow(self, values: Any) -> pa.Array:
        wanted, kind = self.arrow_type, self.signature.result.kind
        if isinstance(values, np.ndarray) and values.ndim > 1:
            values = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(values))
        elif not isinstance(values, pa.Array | pa.ChunkedArray):
            if isinstance(values, list | tuple):
                values = [None if value is pd.NA else _unboxed(value) for value in values]
            values = pa.array(values, wanted if kind in "Vd" else None, from_pandas=kind != "f" or None)
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        if values.type == wanted:
            return values
        if _is_text(values.type) != _is_text(wanted) and not pa.types.is_null(values.type):
            raise pa.ArrowTypeError(f"they are {values.type}")
        return values.cast(wanted, safe=kind != "f")


def _unboxed(value: Any) -> Any:
    return value.as_py() if isinstance(value, pa.Scalar) else value


def _is_text(arrow: pa.DataType) -> bool:
    arrow = arrow.value_type if pa.types.is_dictionary(arrow) else arrow
    return bool(
        pa.types.is_string(arrow) or pa.types.is_large_string(arrow) or pa.types.is_string_view(arrow)
    )


def _argument(engine: Type, capsule: object) -> Any:
    """NumPy's array where it has the type, else pyarrow's."""
    array = boxing.from_capsules((engine.__arrow_c_schema__(), capsule))
    return array.to_numpy(zero_copy_only=False) if engine.kind in "biufMmD" and not engine.zone else array
