"""What it means for nock's answer to be pandas' answer."""

import numpy as np
import pandas as pd
import pyarrow as pa

TOLERANCE = {8: 1e-9, 4: 1e-5, 2: 1e-2}  # by the float's width


def assert_agrees(actual, expected, magnitude=1e-3, zero_signs=True, float_width=8):
    """Same types, dtypes, labels, order and values. Only floats may differ: by TOLERANCE of their own
    size, or of `magnitude`, the size of the inputs whose sum may have cancelled. `float_width` is
    that of the narrowest inputs, where a result is wider than they were."""
    _Comparison(magnitude, zero_signs, float_width).anything(actual, expected, "the result")


def _require(same, where, actual, expected):
    if not same:
        raise AssertionError(f"{where}: got {actual!r} where pandas gives {expected!r}")


def _require_equal(where, actual, expected):
    _require(type(actual) is type(expected) and actual == expected, where, actual, expected)


class _Comparison:
    def __init__(self, magnitude, zero_signs, float_width):
        self.float_width = float_width
        self.magnitude = magnitude
        self.zero_signs = zero_signs

    def anything(self, actual, expected, where):
        if type(actual) is not type(expected):
            _require(False, f"the type of {where}", type(actual), type(expected))
        if isinstance(expected, pd.DataFrame):
            self.index(actual.columns, expected.columns, f"the columns of {where}")
            self.index(actual.index, expected.index, f"the index of {where}")
            # The public way to these arrays makes a Series of each, which is most of a case's time.
            columns = actual._iter_column_arrays(), expected._iter_column_arrays()
            for label, got, wanted in zip(expected.columns.tolist(), *columns, strict=True):
                self.array(got, wanted, f"column {label!r} of {where}")
        elif isinstance(expected, pd.Series):
            self.anything(actual.name, expected.name, f"the name of {where}")
            self.index(actual.index, expected.index, f"the index of {where}")
            self.array(actual.array, expected.array, where)
        elif isinstance(expected, pd.Index):
            self.index(actual, expected, where)
        elif isinstance(expected, np.ndarray | pd.api.extensions.ExtensionArray):
            self.array(actual, expected, where)
        elif isinstance(expected, dict):
            self.anything(list(actual.items()), list(expected.items()), where)
        elif isinstance(expected, list | tuple):
            _require(len(actual) == len(expected), where, actual, expected)
            for place, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
                self.anything(got, wanted, f"item {place} of {where}")
        elif isinstance(expected, float | np.floating):
            _require(self.close(np.array([actual]), np.array([expected])), where, actual, expected)
        elif isinstance(expected, pd.Timestamp | pd.Timedelta):
            _require_equal(where, (repr(actual), actual.unit), (repr(expected), expected.unit))
        elif actual is not expected:
            # Decimal("1.0") equals Decimal("1.00"), and NumPy's NaT does not equal itself.
            same = repr(actual) == repr(expected) and (actual == expected or pd.isna(expected))
            _require(same, where, actual, expected)

    def index(self, actual, expected, where):
        _require(type(actual) is type(expected), where, actual, expected)
        self.anything(list(actual.names), list(expected.names), f"the names of {where}")
        if isinstance(expected, pd.RangeIndex):
            _require(actual.equals(expected), where, actual, expected)
        elif isinstance(expected, pd.MultiIndex):
            for level in range(expected.nlevels):
                got, wanted = actual.get_level_values(level), expected.get_level_values(level)
                self.array(got.array, wanted.array, f"level {level} of {where}")
                listed = actual.levels[level].array, expected.levels[level].array
                self.array(*listed, f"the values listed in level {level} of {where}")
                frequencies = (getattr(one.levels[level], "freq", None) for one in (actual, expected))
                _require_equal(f"the frequency of level {level} of {where}", *frequencies)
        else:
            self.array(actual.array, expected.array, where)
            frequencies = getattr(actual, "freq", None), getattr(expected, "freq", None)
            _require_equal(f"the frequency of {where}", *frequencies)

    def array(self, actual, expected, where):
        _require_equal(f"the dtype of {where}", actual.dtype, expected.dtype)
        _require_equal(f"the shape of {where}", actual.shape, expected.shape)
        dtype = expected.dtype
        if isinstance(expected, np.ndarray) or type(expected) is pd.arrays.NumpyExtensionArray:
            got, wanted = np.asarray(actual).ravel(), np.asarray(expected).ravel()
        elif isinstance(dtype, pd.CategoricalDtype):
            self.index(actual.categories, expected.categories, f"the categories of {where}")
            got, wanted = actual.codes, expected.codes
        elif isinstance(expected, pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray):
            _require_equal(f"the dtype of {where}", str(actual.dtype), str(dtype))
            got, wanted = actual.view("int64"), expected.view("int64")
        elif dtype.kind in "biuf" and not isinstance(dtype, pd.SparseDtype):
            present = ~expected.isna()
            _require((actual.isna() != present).all(), where, list(actual), list(expected))
            got, wanted = (np.asarray(array[present], dtype.numpy_dtype) for array in (actual, expected))
        elif isinstance(expected, pd.arrays.ArrowExtensionArray):
            got, wanted = (pa.chunked_array(array.__arrow_array__()) for array in (actual, expected))
            got.validate(full=True)
            if not got.equals(wanted):
                _require(False, where, got.to_pylist(), wanted.to_pylist())
            return
        else:
            got, wanted = np.asarray(actual, object), np.asarray(expected, object)

        if wanted.dtype == object:
            for row, pair in enumerate(zip(got, wanted, strict=True)):
                self.anything(*pair, f"row {row} of {where}")
        elif not (self.close(got, wanted) if wanted.dtype.kind == "f" else got.tobytes() == wanted.tobytes()):
            _require(False, where, actual.tolist(), expected.tolist())

    def close(self, actual, expected):
        if actual.tobytes() == expected.tobytes():
            return True
        tolerance = TOLERANCE[min(expected.dtype.itemsize, self.float_width)]
        actual, expected = actual.astype(float), expected.astype(float)
        zeros = (actual == 0) & (expected == 0)
        if self.zero_signs and (np.signbit(actual[zeros]) != np.signbit(expected[zeros])).any():
            return False
        with np.errstate(all="ignore"):
            return np.allclose(actual, expected, tolerance, tolerance * self.magnitude, equal_nan=True)
