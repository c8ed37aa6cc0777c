"""nock runs pandas programs, unchanged, on a query engine written in C.

    import nock.pandas as pd

`docs/api.md` describes the names here.
"""

from __future__ import annotations

from collections.abc import Callable as _Callable
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any
from typing import TypeVar as _TypeVar
from typing import overload as _overload

from nock import _install, _native
from nock._install import install, uninstall
from nock._options import options
from nock._report import fallbacks, memory, stats
from nock._sql import SQLContext, SQLError, sql

_Function = _TypeVar("_Function", bound=_Callable[..., _Any])

# Without `open`, which `from nock import *` would put in place of the built-in one.
__all__ = [
    "SQLContext",
    "SQLError",
    "checkpoint",
    "collect",
    "dataset",
    "explain",
    "fallbacks",
    "from_tensor",
    "install",
    "jit",
    "memory",
    "options",
    "prange",
    "register_aggregate",
    "register_function",
    "sql",
    "stats",
    "to_batches",
    "to_tensor",
    "uninstall",
]


def explain(frame: _Any, analyze: bool = False) -> str:
    """The plan that would compute a DataFrame or Series.

    With `analyze` the plan is run, and each step shows its rows, time and memory. The frame stays deferred.
    Given a `nock.jit` function, it says which arrays and loops its last call shared among the ranks, and why.
    """
    if callable(frame):
        from nock._jit import function

        if (text := function.explain(frame)) is not None:
            return text
    _require_frames("explain", (frame,))
    if _install.is_loaded():
        from nock import _deferred

        if _deferred.is_deferred(frame):
            return _deferred.explain(frame, analyze)
    return f"already computed: {len(frame.index)} rows"


def collect(*frames: _Any) -> _Any:
    """Computes DataFrames and Series together, sharing work. Returns the one, or a tuple of several."""
    _require_frames("collect", frames)
    if _install.is_loaded():
        from nock import _deferred

        _deferred.force(*frames)
    return frames[0] if len(frames) == 1 else frames


def checkpoint(frame: _Any, path: _Any) -> _Any:
    """An equal DataFrame or Series that is read from the folder `path`. See `docs/checkpoints.md`.

    The frame is computed and stored there, unless an earlier run has stored the same plan over the same
    inputs. It turns nock on, as `install` does.
    """
    _require_frames("checkpoint", (frame,))
    _install.turn_on("nock.checkpoint")
    from nock._checkpoint import call

    return call.checkpoint(frame, path)


def dataset(
    source: _Any, *, filters: _Any = None, cache: bool = True, storage_options: _Any = None, **choices: _Any
) -> _Any:
    """Many files as one table: a folder, a glob, a file, or a list of those. See `docs/datasets.md`.

    `filters` are as for `pandas.read_parquet`; partitions that they rule out are not opened. `cache`,
    `storage_options` and `choices` are as for `nock.open`. Like that, it turns nock on.
    """
    _install.turn_on("nock.dataset")
    from nock._datasets.dataset import Dataset
    from nock._open.choices import Choices

    return Dataset(source, filters, cache, Choices.checked("nock.dataset", choices), storage_options)


def open(
    path: _Any,
    *,
    table: str | None = None,
    schema: str | None = None,
    cache: bool = True,
    storage_options: _Any = None,
    **choices: _Any,
) -> _Any:
    """A CSV, JSON lines, Parquet or Arrow file, or a dataset, as a DataFrame that loads columns when used.

    It works out how text is written, says what it found, and converts the text once, into a cache.
    `choices` settle what it would otherwise detect: format, sep, encoding, skiprows, header, skipfooter,
    decimal, thousands, dayfirst, yearfirst, parse_dates, na_values, keep_default_na and dtype. See
    `docs/open.md`, and for URLs and `storage_options` `docs/remote.md`. It turns nock on, as `install` does.

    `table` names a table in an HDF5 file or, with `schema`, in a database, which is then given by a URI or a
    connection. See `docs/databases.md`.
    """
    _install.turn_on("nock.open")
    from nock._open.choices import Choices
    from nock._open.containers import open_within
    from nock._open.frames import open_frame

    checked = Choices.checked("nock.open", choices)
    within = open_within(path, schema, table, checked, storage_options)
    return within if within is not None else open_frame(path, cache, checked, storage_options)


def to_batches(frame: _Any, batch_size: int = 65536) -> _Any:
    """The rows of a DataFrame as a `pyarrow.RecordBatchReader`, computed as they are read.

    The batches are those of `pyarrow.Table.from_pandas(frame)`. A deferred frame stays deferred.
    """
    import pandas

    if not isinstance(frame, pandas.DataFrame):
        raise TypeError(f"nock.to_batches takes a DataFrame, not a {type(frame).__name__}")
    _install.require_supported("nock.to_batches")
    _install.load()
    from nock import _batches

    return _batches.to_batches(frame, _batches.checked_batch_size(batch_size))


@_overload
def jit(function: _Function, /, *, strict: bool = False) -> _Function: ...
@_overload
def jit(*, strict: bool = False) -> _Callable[[_Function], _Function]: ...
def jit(function: _Any = None, /, *, strict: bool = False) -> _Any:
    """Decorates a function of pandas and NumPy code: its frames form one plan, and its loops are compiled.

    With `strict`, whatever would fall back to pandas or Python raises instead. See `docs/jit.md`.
    """
    if function is None:
        return lambda function: jit(function, strict=strict)
    _install.require_supported("nock.jit")
    from nock._jit.function import decorate

    return decorate(function, strict)


def prange(*bounds: int) -> range:
    """As `range`; but in a `nock.jit` function, a `for` loop over it runs on all threads."""
    return range(*bounds)


def register_function(
    function: _Any = None, /, *, arguments: _Any = None, returns: _Any = None, name: str | None = None
) -> _Any:
    """Makes a function of rows callable on Series and in SQL, inside the engine. Also a decorator.

    `function` is Python over arrays, or C: from ctypes, or a numba `cfunc`. See `docs/jit.md`.
    """
    _install.require_supported("nock.register_function")
    from nock._functions import registered

    return registered.now_or_as_decorator(
        registered.scalar, function, arguments=arguments, returns=returns, name=name
    )


def register_aggregate(
    function: _Any = None,
    /,
    *,
    arguments: _Any = None,
    returns: _Any = None,
    name: str | None = None,
    merge: _Any = None,
    finish: _Any = None,
    state_size: int | None = None,
) -> _Any:
    """The same for an aggregate: Python that gets a whole group, or C that updates a state with one row."""
    _install.require_supported("nock.register_aggregate")
    from nock._functions import registered

    return registered.now_or_as_decorator(
        registered.aggregate,
        function,
        arguments=arguments,
        returns=returns,
        name=name,
        merge=merge,
        finish=finish,
        state_size=state_size,
    )


def from_tensor(tensor: _Any, *, index: _Any = None, name: _Any = None) -> _Any:
    """A Series with a row for each item along the first axis of a dense array, whose memory it shares."""
    from nock import _tensors

    return _tensors.from_tensor(tensor, index, name)


def to_tensor(series: _Any) -> _Any:
    """A Series of Arrow tensors, or of lists of a fixed size, as one ndarray: a view if it can be."""
    from nock import _tensors

    return _tensors.to_tensor(series)


def load_ipython_extension(shell: _Any) -> None:
    """`%load_ext nock`: installs nock, and adds the cell magic `%%nock_report`."""
    import sys

    from nock import _profile

    def nock_report(line: str, cell: str) -> None:
        """Runs the cell, then shows where its time went, and which lines fell back to pandas and why."""
        with _profile.reporting(sys.stdout):
            shell.run_cell(cell)

    install()
    shell.register_magic_function(nock_report, "cell")


def unload_ipython_extension(shell: _Any) -> None:
    """`%unload_ext nock`."""
    uninstall()


if _TYPE_CHECKING:
    from nock import store as store
else:

    def __getattr__(name: str) -> _Any:
        """`nock.store` and `nock.beam` are loaded when first used, and so cost other programs nothing."""
        if name not in ("beam", "store"):
            raise AttributeError(f"module 'nock' has no attribute {name!r}")
        import importlib

        return importlib.import_module(f"nock.{name}")


def _require_frames(function: str, frames: tuple[object, ...]) -> None:
    import pandas

    for frame in frames:
        if not isinstance(frame, pandas.DataFrame | pandas.Series):
            raise TypeError(f"nock.{function} takes a DataFrame or a Series, not a {type(frame).__name__}")


if _native.is_launched():
    from nock._ranks.start import join as _join

    _join()
