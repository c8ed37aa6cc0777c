"""The gates of pandas' writers. They see every call, however small its frame, and have one rank do for all
whatever the engine does not write itself."""

from __future__ import annotations

import contextlib
import fcntl
import functools
import inspect
import io
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd

from nock import _deferred, _hazards, _native, _ranks
from nock import _pandas_private as private
from nock._databases import sending, tables
from nock._dispatch import UNCOUNTED, Call, Pass
from nock._joint import agreement
from nock._joint.agreement import agreed, once
from nock._options import options
from nock._registry import TRANSLATIONS
from nock._sentries import Patch, members_of

# The keyword of each one's target, which is its second argument.
_WRITERS = {
    **dict.fromkeys(("to_csv", "to_json", "to_hdf"), "path_or_buf"),
    **dict.fromkeys(("to_parquet", "to_feather", "to_orc", "to_pickle", "to_stata"), "path"),
    "to_excel": "excel_writer",
    "to_xml": "path_or_buffer",
}
_DISPLAYS = ("to_html", "to_latex", "to_markdown", "to_string")
_Arguments = tuple[Any, ...]


def with_writers(patches: Iterable[Patch]) -> list[Patch]:
    """`patches`, with the gates of this module in place of those of the writers."""
    own = {(patch.owner, patch.name): patch for patch in _patches()}
    return [*(patch for patch in patches if (patch.owner, patch.name) not in own), *own.values()]


def _patches() -> Iterator[Patch]:
    for cls in (pd.DataFrame, pd.Series):
        for name, function in members_of(cls).items():
            if name in _WRITERS or name in _DISPLAYS or name == "to_sql":
                call = Call(f"{cls.__name__}.{name}", function)
                gate = _gate(call, _WRITERS.get(name, "buf"), f"{cls.__module__}:{call.name}")
                yield Patch(cls, name, gate, vars(cls).get(name))
    function = vars(pd)["to_pickle"]
    gate = _gate(Call("pandas.to_pickle", function), "filepath_or_buffer", "pandas:to_pickle")
    yield Patch(pd, "to_pickle", gate, function)
    for name in ("read_sql", "read_sql_query", "read_sql_table"):
        call = Call(f"pandas.{name}", vars(pd)[name])
        handler = functools.partial(_from_database, call)
        gate = _native.Gate(call.function, handler, f"pandas:{name}", _native.GATE_ALWAYS, None, None)
        yield Patch(pd, name, gate, call.function)


def _gate(call: Call, keyword: str, path: str) -> _native.Gate:
    is_database = call.name.endswith(".to_sql")
    handler = (
        functools.partial(_to_database, call) if is_database else functools.partial(_to_file, call, keyword)
    )
    return _native.Gate(call.function, handler, path, _native.GATE_ALWAYS, None, None)


def _as_without_ranks(call: Call, args: _Arguments, kwargs: dict[str, Any]) -> Any:
    obj = args[0] if args else None
    is_large = isinstance(obj, private.NDFrame) and (
        _deferred.is_deferred(obj) or len(obj.index) >= options.min_rows
    )
    is_counted = call.name in TRANSLATIONS or not call.name.endswith(_DISPLAYS)
    return call.handle(*args, **kwargs) if is_large and is_counted else UNCOUNTED


def _to_file(call: Call, keyword: str, /, *args: Any, **kwargs: Any) -> Any:
    target = args[1] if len(args) > 1 else kwargs.get(keyword)
    if not _ranks.are_joined() or _deferred.current.passes_calls:
        return _as_without_ranks(call, args, kwargs)
    if isinstance(target, io.IOBase) and (name := _name_of(target)) is not None:
        return _to_open_file(call, keyword, target, name, args, kwargs)
    # pandas' ExcelWriter and HDFStore pass for paths, but are open on every rank.
    if not isinstance(target, str | os.PathLike) or isinstance(target, pd.ExcelWriter | pd.HDFStore):
        return _as_without_ranks(call, args, kwargs)
    path = os.path.expanduser(os.fsdecode(target))
    if "\0" in path:
        return _as_without_ranks(call, args, kwargs)
    place = agreement.place_of(path)
    is_common_file = place.is_common and "://" not in path and not place.key.startswith("/dev/std")
    if is_common_file:
        agreement.require_seen(os.path.dirname(place.key))
    answer = UNCOUNTED if call.name.endswith(_DISPLAYS) else _as_without_ranks(call, args, kwargs)
    if type(answer) is not Pass or place.is_private:
        return answer
    with agreed():
        _deferred.force(*args[:1], kwargs.get("obj"))
        _hazards.before_change(path)
        _hazards.before_change_within(path)
    result = _by_pandas(answer, lambda: once(place, lambda: call.function(*args, **kwargs)))
    if is_common_file:
        agreement.require_seen(place.key)
    return result


def _name_of(file: io.IOBase) -> str | None:
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and os.path.isfile(name) and not file.closed else None


def _to_open_file(
    call: Call, keyword: str, file: io.IOBase, name: str, args: _Arguments, kwargs: dict[str, Any]
) -> Any:
    """Every rank has opened it. Their writes fall on each other, and so do no harm, unless they append."""
    place = agreement.place_of(name)
    if place.is_private or not _appends(file):
        return _as_without_ranks(call, args, kwargs)
    with agreed():
        _hazards.before_change(name)
    with agreed(), open(os.devnull, "w" if isinstance(file, io.TextIOBase) else "wb") as nowhere:
        if not place.is_mine and len(args) > 1:
            args = (args[0], nowhere, *args[2:])
        elif not place.is_mine:
            kwargs = kwargs | {keyword: nowhere}
        result = _finished(call, _as_without_ranks(call, args, kwargs), args, kwargs)
        file.flush()
    return result


def _appends(file: io.IOBase) -> bool:
    with contextlib.suppress(OSError):
        return bool(fcntl.fcntl(file.fileno(), fcntl.F_GETFL) & os.O_APPEND)
    return False


def _to_database(call: Call, /, *args: Any, **kwargs: Any) -> Any:
    given = dict(zip(("self", "name", "con"), args, strict=False)) | kwargs
    if not _ranks.are_joined() or _deferred.current.passes_calls or "con" not in given:
        return call.handle(*args, **kwargs)
    place = agreement.place_named(tables.whereabouts(given["con"]))
    if place.is_private:
        return call.handle(*args, **kwargs)
    with agreed():
        _deferred.force(*args[:1])
        tables.before_writing(given["con"], given.get("name"), drops=given.get("if_exists") == "replace")
    return once(place, lambda: _finished(call, call.handle(*args, **kwargs), args, kwargs))


def _from_database(call: Call, /, *args: Any, **kwargs: Any) -> Any:
    """One rank sends the statement, since several answers to it might differ."""
    given = dict(zip(inspect.signature(call.function).parameters, args, strict=False)) | kwargs
    con = given.pop("con", None)
    if not _ranks.are_joined() or _deferred.current.passes_calls or con is None or given.get("chunksize"):
        return call.handle(*args, **kwargs)
    place = agreement.place_named(sending.identity(con, given))
    if place.is_private:
        return call.handle(*args, **kwargs)
    parcel = once(
        place, lambda: sending.parcel_of(_finished(call, call.handle(*args, **kwargs), args, kwargs))
    )
    return pickle.loads(parcel)


def _finished(call: Call, answer: Any, args: _Arguments, kwargs: dict[str, Any]) -> Any:
    return _by_pandas(answer, lambda: call.function(*args, **kwargs)) if type(answer) is Pass else answer


def _by_pandas(answer: Pass, work: Callable[[], Any]) -> Any:
    """What a gate does with a pass."""
    try:
        result = work()
    except BaseException as error:
        answer.fail(error)
        raise
    answer.finish(result)
    return result
