"""Everything that nock knows of pandas' private names. A test fails when pandas moves one."""

from __future__ import annotations

import functools
import importlib
import io
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import typing as classes

from nock._matrices import as_matrices


def _private(module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"pandas.{module}"), name)


NDFrame = _private("core.generic", "NDFrame")
GroupBy = _private("core.groupby.groupby", "GroupBy")
BaseWindow = _private("core.window.rolling", "BaseWindow")
# pandas 3.0 spells these "Groupby".
RollingGroupBy, ExpandingGroupBy, DecayingGroupBy = (
    getattr(classes, f"{name}GroupBy", None) or getattr(classes, f"{name}Groupby")
    for name in ("Rolling", "Expanding", "ExponentialMovingWindow")
)
DatetimeResampler = _private("core.resample", "DatetimeIndexResampler")
GroupedResampler = DatetimeResampler._resampler_for_grouping.fget(None)  # its spelling differs by version
TimeGrouper = _private("core.resample", "TimeGrouper")
Accessor = _private("core.accessor", "Accessor")
StringMethods = _private("core.strings.accessor", "StringMethods")
DatetimeProperties = _private("core.indexes.accessors", "DatetimeProperties")
TimedeltaProperties = _private("core.indexes.accessors", "TimedeltaProperties")
PeriodProperties = _private("core.indexes.accessors", "PeriodProperties")
ArrowTemporalProperties = _private("core.indexes.accessors", "ArrowTemporalProperties")
TEMPORAL_ACCESSORS = (DatetimeProperties, TimedeltaProperties, PeriodProperties, ArrowTemporalProperties)
CategoricalAccessor = _private("core.arrays.categorical", "CategoricalAccessor")
Expression = _private("core.col", "Expression")
LocIndexer = _private("core.indexing", "_LocIndexer")
ILocIndexer = _private("core.indexing", "_iLocIndexer")
NULL_WORDS: set[str] = _private("_libs.parsers", "STR_NA_VALUES")
_parsers = importlib.import_module("pandas._libs.parsers")
clean_na_values = _private("io.parsers.readers", "_clean_na_values")
ChainedWarning = _private("errors", "ChainedAssignmentError")
CHAINED_METHOD_WARNING: str = _private("errors.cow", "_chained_assignment_method_msg")
CHAINED_UPDATE_WARNING: str = _private("errors.cow", "_chained_assignment_method_update_msg")
CHAINED_WARNING_DISABLED: bool = _private("compat._constants", "CHAINED_WARNING_DISABLED")

_BlockManager = _private("core.internals.managers", "BlockManager")
_SingleBlockManager = _private("core.internals.managers", "SingleBlockManager")
_BlockPlacement = _private("_libs.internals", "BlockPlacement")
_block_type = _private("core.internals.blocks", "get_block_type")
_block_shape = _private("core.internals.blocks", "ensure_block_shape")
_maybe_range = _private("core.indexes.base", "maybe_sequence_to_range")
_Flags = _private("core.flags", "Flags")
_OPTIONS = _private("_config.config", "_global_config")
_FINALIZE = NDFrame.__finalize__
_MAX_LOOSE_BLOCKS = 50  # pandas warns of fragmentation when a column is added to more than 100

IS_PANDAS_3_0 = pd.__version__.startswith("3.0.")
MANAGER = "_mgr"
SERIES_NAME = "_name"
SERIES_CLASS = "_constructor_sliced"

# For each class that nock makes stand-ins of, what its constructor sets.
NthSelector = _private("core.groupby.indexing", "GroupByNthSelector")
NTH_SUBJECT = "groupby_object"
STAND_IN_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    NthSelector: (NTH_SUBJECT,),
    GroupBy: (
        *("_grouper", "_selection", "as_index", "dropna", "exclusions", "group_keys"),
        *("keys", "level", "obj", "observed", "sort"),
    ),
    BaseWindow: (
        *("_on", "_selection", "_win_freq_i8", "center", "closed", "method", "min_periods"),
        *("obj", "on", "step", "win_type", "window"),
    ),
    classes.ExponentialMovingWindow: (
        *("_com", "_deltas", "adjust", "alpha", "com", "halflife", "ignore_na", "span", "times"),
    ),
    **dict.fromkeys((RollingGroupBy, ExpandingGroupBy, DecayingGroupBy), ("_as_index", "_grouper")),
    classes.Resampler: (
        *("_grouper", "_indexer", "_selection", "_timegrouper", "as_index", "ax", "binner", "exclusions"),
        *("group_keys", "keys", "obj", "sort"),
    ),
    GroupedResampler: ("_groupby", "_selection", "key"),
    StringMethods: (
        *("_data", "_index", "_inferred_dtype", "_is_categorical", "_is_string"),
        *("_name", "_orig", "_parent"),
    ),
    CategoricalAccessor: ("__frozen", "_index", "_name", "_parent"),
    DatetimeProperties: ("_parent", "name", "orig"),
    TimedeltaProperties: ("_parent", "name", "orig"),
    ArrowTemporalProperties: ("_orig", "_parent"),
}
STRING_SUBJECT = "_orig"
TEMPORAL_SUBJECT = CATEGORICAL_SUBJECT = "_parent"
EVALUATE_EXPRESSION = "_eval_expression"


def options_are_usual() -> bool:
    """Whether the options that change pandas' dtypes and scalars are at their defaults."""
    future = _OPTIONS["future"]
    return (
        bool(future["infer_string"])
        and not future["distinguish_nan_and_na"]
        and not future.get("python_scalars")
        and _OPTIONS["mode"]["string_storage"] != "python"
    )


def cells_per_csv_block() -> int:
    """The measure of the blocks in which `read_csv` infers types, with low_memory=True."""
    return int(_parsers.DEFAULT_BUFFER_HEURISTIC)


def accessor_series(accessor: Any) -> Any:
    """The Series of which this is the `.str` or `.dt`."""
    state = vars(accessor)
    return next(state[name] for name in ("_orig", "orig", "_parent") if state.get(name) is not None)


def subject_of(holder: Any) -> Any:
    """The object under an accessor, an indexer, a group-by or a window."""
    return holder.obj if hasattr(holder, "obj") else accessor_series(holder)


@functools.cache
def register_arrow_extensions() -> None:
    """Makes pyarrow know the types of periods and intervals, as pandas does before it reads a file."""
    _private("core.arrays.arrow.extension_types", "ArrowPeriodType")


def hollow(cls: type) -> Any:
    """A DataFrame or Series with everything but its data and its name."""
    return start(object.__new__(cls))


def start(obj: Any) -> Any:
    """Does what the constructor does besides setting the data."""
    state = obj.__dict__
    state["_attrs"] = {}
    state["_flags"] = _Flags(obj, allows_duplicate_labels=True)
    return obj


def carries_metadata(obj: Any) -> bool:
    """Whether pandas would pass anything but a name from `obj` to its results."""
    state = obj.__dict__
    return (
        bool(state["_attrs"])
        or not state["_flags"]._allows_duplicate_labels
        or type(obj).__finalize__ is not _FINALIZE
    )


def is_reserved_name(obj: Any, name: str) -> bool:
    """Whether attribute access never takes `name` for a label."""
    return name in obj._internal_names_set or name in obj._metadata or name in obj._accessors


def is_group_by_name(name: str) -> bool:
    """Whether attribute access on a group-by never takes `name` for a label."""
    return name in GroupBy._internal_names_set


def is_resampler_name(name: str) -> bool:
    """Whether attribute access on a resampler never takes `name` for a label."""
    return name in DatetimeResampler._internal_names_set or name in DatetimeResampler._attributes


def is_over_bins(group_by: Any) -> bool:
    return isinstance(group_by, GroupBy) and hasattr(group_by._grouper, "binlabels")


def bin_labels(resampler: Any) -> Any:
    labels = resampler._grouper.binlabels
    return labels[1:] if len(labels) and labels[0] is pd.NaT else labels


def bin_edges(resampler: Any) -> np.ndarray:
    """Where the bins begin and end, as integers. A month's end stands for the end of that day."""
    edges: np.ndarray = resampler._timegrouper._adjust_bin_edges(resampler.binner, resampler.ax.asi8)[1]
    return edges


def upsampled_labels(resampler: Any) -> Any:
    return resampler._adjust_binner_for_upsample(resampler.binner)


def is_same_column(first: pd.Series, second: pd.Series) -> bool:
    """Whether one is a view of the other, which is how `groupby` knows a key for one of the columns."""
    return bool(first._mgr.references_same_values(second._mgr, 0))


def is_numeric(dtype: Any) -> bool:
    """Whether `numeric_only=True` keeps a column of this dtype."""
    return dtype.kind in "biufc" if isinstance(dtype, np.dtype) else bool(dtype._is_numeric)


def borrow_columns(obj: Any) -> Iterator[tuple[int, Any, Any]]:
    """(position, values, loan) for each column. While a loan lives, pandas copies before it writes."""
    for block in obj._mgr.blocks:
        loan = block.copy(deep=False)
        values = loan.values
        if obj.ndim == 1:
            yield 0, values, loan
        else:
            for row, position in enumerate(loan.mgr_locs):
                yield position, values[row] if values.ndim == 2 else values, loan


def loan_group(holder: Any) -> Any:
    """What all the borrowers of one piece of memory have in common, given a loan or a concrete Series."""
    return holder._mgr.blocks[0].refs if isinstance(holder, pd.Series) else holder.refs


def is_lent(group: Any) -> bool:
    return bool(group.has_reference())


def series_values(series: pd.Series) -> Any:
    return series._values


def is_read_only(series: pd.Series) -> bool:
    """Whether the values of a concrete Series are locked against writes."""
    values = series_values(series)
    return not values.flags.writeable if type(values) is np.ndarray else getattr(values, "_readonly", False)


def memory_owner(array: Any) -> np.ndarray | None:
    """The ndarray that owns the memory behind a writable array, and behind all views of it."""
    owner = getattr(array, "_ndarray", getattr(array, "_data", array))
    if not isinstance(owner, np.ndarray):
        return None
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    return owner


def index_values(index: pd.Index) -> Any:
    return index._values  # type: ignore[attr-defined]


def with_sorted_levels(index: Any) -> pd.MultiIndex:
    """The same labels, with the values of each level listed in order."""
    ordered: pd.MultiIndex = index._sort_levels_monotonic()
    return ordered


def index_labels(index: pd.Index) -> list[Any]:
    """`index.tolist()`, which is slow for a few strings."""
    values = index_values(index) if type(index) is pd.Index else None
    if type(values) is pd.arrays.ArrowStringArray and not arrow_chunks(values).null_count:
        return list(arrow_chunks(values).to_pylist())
    return index.tolist()


def contents(obj: Any) -> tuple[Any, ...]:
    """Objects that stay the same until a concrete object is changed, for as long as its data is on loan."""
    manager = obj._mgr
    return (
        manager.blocks,
        manager.blocks and manager.blocks[0].values,
        *manager.axes,
        vars(obj).get(SERIES_NAME),
    )


def as_range(labels: np.ndarray) -> range | None:
    """The range of which int64 labels are the members, by the rule that `RangeIndex.take` follows."""
    if len(labels) < 2:
        return range(labels[0], labels[0] + 1) if len(labels) else range(0)
    found = _maybe_range(labels)
    return found if isinstance(found, range) else None


def period_of(dtype: Any, text: str) -> tuple[pd.Timestamp, pd.Timestamp, str] | None:
    """The first and last instant that a text stands for among times of a dtype, and its length: "month".

    None if it is not a time, or names a zone.
    """
    naive: Any = pd.DatetimeIndex([])
    index: Any = pd.DatetimeIndex([], dtype=dtype)
    try:
        parsed, resolution = index._parse_with_reso(text)
        if parsed is pd.NaT or naive._parse_with_reso(text)[0].tzinfo is not None:
            return None
        first, last = index._parsed_string_to_bounds(resolution, parsed)
    except (ValueError, OverflowError):
        return None
    return first, last, resolution.attrname


def add_margins(
    table: pd.DataFrame,
    data: object,
    values: list[Hashable],
    down: list[Hashable],
    across: list[Hashable],
    name: object,
    fill_value: object,
    dropna: bool,
) -> pd.DataFrame:
    """pandas reads the sides from `data[labels].groupby(keys).agg(...)`, and the totals from `items()`."""
    add = _private("core.reshape.pivot", "_add_margins")
    result: pd.DataFrame = add(
        table, data, values, down, across, lambda total: total, {}, dropna, name, fill_value, dropna
    )
    return result


def normalized(table: pd.DataFrame, normalize: object, margins: bool, name: object) -> pd.DataFrame:
    """A finished cross-tabulation as shares of its rows, its columns or the whole."""
    result: pd.DataFrame = _private("core.reshape.pivot", "_normalize")(table, normalize, margins, name)
    return result


def decompressed(path: str, compression: object) -> Any:
    """A context manager whose `handle` reads the bytes that pandas' readers get from a file."""
    return _private("io.common", "get_handle")(path, "rb", compression=compression, is_text=False)


def is_one_block(obj: Any) -> bool:
    """Whether pandas holds all of a computed frame as one matrix."""
    return len(obj._mgr.blocks) == 1 and obj._mgr.blocks[0].values.ndim == 2


def frame_manager(arrays: Sequence[Any], loans: Sequence[Any], columns: pd.Index, index: pd.Index) -> Any:
    """A DataFrame's data. An array with a loan is shared with its lender until either writes."""
    matrices = as_matrices(arrays, loans) if len(arrays) > _MAX_LOOSE_BLOCKS else []
    joined = {position for _, positions in matrices for position in positions}
    blocks = tuple(
        _block(_block_shape(values, 2), slice(position, position + 1), 2, loan)
        for position, (values, loan) in enumerate(zip(arrays, loans, strict=True))
        if position not in joined
    ) + tuple(_block(matrix, np.array(positions, np.intp), 2, None) for matrix, positions in matrices)
    manager = _BlockManager(blocks, [columns, index], verify_integrity=False)
    if len(blocks) > _MAX_LOOSE_BLOCKS:
        manager._consolidate_inplace()
    return manager


def series_manager(values: Any, loan: Any, index: pd.Index) -> Any:
    return _SingleBlockManager(_block(values, slice(0, len(index)), 1, loan), index)


def column_manager(frame: pd.DataFrame, position: int) -> Any:
    """The data of a Series that views a column."""
    return getattr(frame.iloc[:, position], MANAGER)


def take_copies(frame: Any, positions: Sequence[int]) -> bool:
    """Whether some of these columns lie unevenly in one matrix, so that pandas cannot view them."""
    manager = frame._mgr
    blocks, places = manager.blknos[positions], manager.blklocs[positions]
    return any(np.diff(places[blocks == block], 2).any() for block in set(blocks))


def frame_from_arrays(arrays: Sequence[Any], columns: pd.Index, index: pd.Index) -> pd.DataFrame:
    """An ordinary DataFrame that takes over the arrays, whose dtypes it leaves as they are."""
    obj: pd.DataFrame = hollow(pd.DataFrame)
    obj.__dict__[MANAGER] = frame_manager(arrays, [None] * len(arrays), columns, index)
    return obj


def series_from_array(values: Any, index: pd.Index) -> pd.Series:
    obj: pd.Series = hollow(pd.Series)
    obj.__dict__.update({MANAGER: series_manager(values, None, index), SERIES_NAME: None})
    return obj


def blocks_of(obj: Any) -> list[tuple[np.ndarray, Any]]:
    """The positions of some columns, and their values: a matrix with a row for each, or one array."""
    return [
        (np.zeros(1, np.intp) if obj.ndim == 1 else block.mgr_locs.as_array, block.values)
        for block in obj._mgr.blocks
    ]


def frame_from_blocks(blocks: Sequence[tuple[np.ndarray, Any]], columns: pd.Index, index: pd.Index) -> Any:
    obj = hollow(pd.DataFrame)
    made = tuple(_block(values, positions, 2, None) for positions, values in blocks)
    obj.__dict__[MANAGER] = _BlockManager(made, [columns, index], verify_integrity=True)
    return obj


def _block(values: Any, placement: slice | np.ndarray, ndim: int, loan: Any) -> Any:
    refs = None if loan is None else loan.refs
    return _block_type(values.dtype)(values, _BlockPlacement(placement), ndim, refs)


def masked_parts(array: Any) -> tuple[np.ndarray, np.ndarray]:
    return array._data, array._mask


def backing_ndarray(array: Any) -> np.ndarray:
    """The ndarray inside a categorical, datetime, timedelta or Python-backed string array."""
    return np.asarray(array._ndarray)


def arrow_chunks(array: Any) -> pa.ChunkedArray:
    return array._pa_array


def temporal_array(values: np.ndarray, dtype: Any) -> Any:
    cls: Any = pd.arrays.DatetimeArray if dtype.kind == "M" else pd.arrays.TimedeltaArray
    return cls._simple_new(values, dtype=dtype)


def arrow_string_array(strings: pa.Array | pa.ChunkedArray, dtype: Any) -> Any:
    return dtype.construct_array_type()(strings, dtype=dtype)


def python_string_array(values: np.ndarray, dtype: Any) -> Any:
    return pd.arrays.StringArray._simple_new(values, dtype)  # type: ignore[attr-defined]


def categorical_array(codes: np.ndarray, categories: pd.Index, ordered: bool) -> Any:
    """This and the next few check nothing, so they take no pass over the values."""
    dtype = pd.CategoricalDtype._from_fastpath(categories, ordered)  # type: ignore[attr-defined]
    return pd.Categorical._simple_new(codes, dtype)  # type: ignore[attr-defined]


def interval_parts(array: Any) -> tuple[Any, Any, str]:
    return array._left, array._right, array.closed


def interval_array(left: Any, right: Any, closed: Any) -> Any:
    dtype = pd.IntervalDtype(left.dtype, closed)
    return pd.arrays.IntervalArray._simple_new(left, right, dtype)  # type: ignore[attr-defined]


def sparse_parts(array: Any) -> tuple[Any, ...]:
    """The values, the filler, the length, and the positions or else the starts and lengths of runs."""
    index = array.sp_index
    places = (index.indices,) if array.kind == "integer" else (index.blocs, index.blengths)
    return array.sp_values, array.fill_value, len(array), *places


def sparse_array(values: np.ndarray, filler: Any, length: int, *places: np.ndarray) -> Any:
    cls = _private("_libs.sparse", "IntIndex" if len(places) == 1 else "BlockIndex")
    index = cls(length, *places, check_integrity=False) if len(places) == 1 else cls(length, *places)
    dtype = pd.SparseDtype(values.dtype, filler)
    return pd.arrays.SparseArray._simple_new(values, index, dtype)  # type: ignore[attr-defined]


def dateutil_key(zone: Any) -> str:
    """The name or the path by which pandas tells one of dateutil's zones from another."""
    key = _private("_libs.tslibs.timezones", "get_timezone")(zone)
    return key.removeprefix("dateutil/") if isinstance(key, str) else getattr(zone, "_filename", "UTC")


def trust_frequency(index: Any, frequency: Any) -> None:
    (index._data if IS_PANDAS_3_0 else index)._freq = frequency


def trust_flags(obj: Any, allows_duplicate_labels: bool) -> None:
    obj._flags._allows_duplicate_labels = allows_duplicate_labels


def concatenated(arrays: Sequence[Any]) -> Any:
    """Extension arrays of one dtype, end to end."""
    return arrays[0]._concat_same_type(arrays)


def flat_index(values: Any, name: Hashable, loan: Any = None) -> pd.Index:
    """An index of exactly these values, with no inference. A lender will copy before it writes."""
    cls = pd.Index._dtype_to_subclass(values.dtype)  # type: ignore[attr-defined]
    index: pd.Index = cls._simple_new(values, name=name, refs=None if loan is None else loan.refs)
    return index


def index_summary(index: pd.Index) -> str:
    """The second line of `DataFrame.info`."""
    return str(index._summary())  # type: ignore[attr-defined]


def info_text(part: pd.DataFrame, counts: pd.Series, size: int, memory_usage: object, **options: Any) -> str:
    """What `part.info` prints, but with these counts of values and of bytes."""
    known = {"non_null_counts": counts, "memory_usage_bytes": size}
    info = type("Info", (_private("io.formats.info", "DataFrameInfo"),), known)(part, memory_usage)
    text = io.StringIO()
    info.render(buf=text, **options)
    return text.getvalue()


def before_parquet_writes(callback: Callable[[object], None]) -> None:
    """Has `to_parquet` report its path first. It opens the file in C++, which raises no audit event."""
    module: Any = importlib.import_module("pandas.io.parquet")
    original = module._get_path_or_handle

    @functools.wraps(original)
    def report(path: object, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("mode", "rb") != "rb":
            callback(path)
        return original(path, *args, **kwargs)

    module._get_path_or_handle = report


def memory_key(array: Any) -> Hashable:
    """Equal for two views of the same ndarray, or for one extension array."""
    inner = getattr(array, "_ndarray", array)
    if not isinstance(inner, np.ndarray):
        return id(array)
    return inner.__array_interface__["data"][0], inner.shape, inner.strides


def arrow_table_to_pandas(table: Any, backend: str | None) -> pd.DataFrame:
    """How pandas' readers convert what pyarrow has read."""
    convert = _private("io._util", "arrow_table_to_pandas")
    frame: pd.DataFrame = convert(table, dtype_backend=backend or pd.api.extensions.no_default)
    return frame


def sql_helper(name: str) -> Any:
    """One of the classes and functions behind `read_sql` and `to_sql`."""
    return _private("io.sql", name)


def harmonized(table: Any, sample: pd.DataFrame, backend: str) -> pd.DataFrame:
    """With the dtypes that `read_sql_table` gives the columns of a `SQLTable`."""
    table.frame = sample
    table._harmonize_columns(dtype_backend=backend)
    return sample


def register_arrow_extension_types() -> None:
    """Those for periods and intervals."""
    importlib.import_module("pandas.core.arrays.arrow.extension_types")
