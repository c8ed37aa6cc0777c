"""Hears of the files that pyarrow and Polars write. They open them in compiled code, which raises no
audit event, so their entry points are wrapped: now if their module is loaded, and otherwise when it is."""

from __future__ import annotations

import functools
import importlib.machinery
import os
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from nock import _pandas_private as private


class _Entry(NamedTuple):
    name: str  # within its module
    place: int  # of the argument that says where to write, and its keyword
    keyword: str
    has_mode: bool = False  # the next argument, without which it only reads
    is_folder: bool = False


_ENTRIES = {
    "pyarrow": (
        _Entry("OSFile", 0, "path", has_mode=True),
        _Entry("memory_map", 0, "path", has_mode=True),
        _Entry("create_memory_map", 0, "path"),
        _Entry("output_stream", 0, "source"),
        _Entry("CompressedOutputStream", 0, "stream"),
    ),
    "pyarrow.ipc": (
        _Entry("RecordBatchFileWriter.__init__", 1, "sink"),
        _Entry("RecordBatchStreamWriter.__init__", 1, "sink"),
    ),
    "pyarrow.parquet": (_Entry("ParquetWriter.__init__", 1, "where"),),
    "pyarrow.feather": (_Entry("_feather.write_feather", 1, "dest"),),
    "pyarrow.csv": (_Entry("write_csv", 1, "output_file"), _Entry("CSVWriter", 0, "sink")),
    "pyarrow.orc": (_Entry("ORCWriter.__init__", 1, "where"),),
    "pyarrow.dataset": (_Entry("_filesystemdataset_write", 1, "base_dir", is_folder=True),),
    "polars": (
        *(_Entry(f"DataFrame.write_{kind}", 1, "file") for kind in ("avro", "csv", "ipc", "ipc_stream")),
        *(_Entry(f"DataFrame.write_{kind}", 1, "file") for kind in ("json", "ndjson", "parquet")),
        *(_Entry(f"LazyFrame.sink_{kind}", 1, "path") for kind in ("csv", "ipc", "ndjson", "parquet")),
    ),
}

_Listener = Callable[[str], None]


def report_to(before_file: _Listener, before_folder: _Listener) -> None:
    def wrap_entries(module: ModuleType) -> None:
        for entry in _ENTRIES[module.__name__]:
            _wrap(module, entry, before_folder if entry.is_folder else before_file)

    private.before_parquet_writes(lambda path: _report(path, before_file))
    for name in _ENTRIES.keys() & sys.modules.keys():
        wrap_entries(sys.modules[name])
    sys.meta_path.insert(0, _AfterImport(set(_ENTRIES.keys() - sys.modules.keys()), wrap_entries))


def _report(target: object, listener: _Listener) -> None:
    if isinstance(target, str | bytes | os.PathLike):
        listener(os.path.expanduser(os.fsdecode(target)).removeprefix("file://"))


def _wrap(module: ModuleType, entry: _Entry, listener: _Listener) -> None:
    *parents, name = entry.name.split(".")
    try:
        owner = functools.reduce(getattr, parents, module)
        original = getattr(owner, name)
    except AttributeError:
        return  # this version has no such entry

    def reporting(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip((entry.keyword, "mode"), args[entry.place :], strict=False)) | kwargs
        if not entry.has_mode or given.get("mode", "r") not in ("r", "rb"):
            _report(given.get(entry.keyword), listener)
        return original(*args, **kwargs)

    is_class = isinstance(original, type)
    setattr(owner, name, _stand_in(original, reporting) if is_class else functools.wraps(original)(reporting))


def _stand_in(original: type, construct: Callable[..., Any]) -> type:
    """For a compiled class, whose constructor cannot be wrapped. It has the same instances and subclasses."""

    class StandIn(type):
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return construct(*args, **kwargs) if cls is made else super().__call__(*args, **kwargs)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, original) if cls is made else super().__instancecheck__(instance)

        def __subclasscheck__(cls, subclass: type) -> bool:
            return issubclass(subclass, original) if cls is made else super().__subclasscheck__(subclass)

    made = StandIn(
        original.__name__, (original,), {"__module__": original.__module__, "__doc__": original.__doc__}
    )
    return made


class _AfterImport:
    """A finder that leaves the finding to the others, and calls back once one of some modules has run."""

    def __init__(self, names: set[str], callback: Callable[[ModuleType], None]) -> None:
        self._names = names
        self._callback = callback

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self._names:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        loader: Any = spec and spec.loader
        if isinstance(loader, importlib.machinery.SourceFileLoader):  # which serves this module alone
            run = loader.exec_module

            def run_and_call_back(module: ModuleType) -> None:
                run(module)
                self._callback(module)

            vars(loader)["exec_module"] = run_and_call_back
        return spec
