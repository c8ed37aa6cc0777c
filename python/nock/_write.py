"""The way from a plan to a file, which the writers of all formats share.

A format's translation works out its plan and its options, and then calls `write`. Its C half is a function
in `python/binding/writers.h` and a line in the table of `writers.c`.
"""

from __future__ import annotations

import codecs
import contextlib
import errno
import io
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from pandas.io.common import infer_compression  # type: ignore[import-not-found]

from nock import _errors, _hazards, _ranks, _run
from nock._decline import Decline
from nock._native import Dataset, Output, Plan
from nock._remote import urls

_DEFAULT_LEVELS = {"gzip": 6, "zstd": 3}
_LEVEL_KEYS = {"gzip": "compresslevel", "zstd": "level"}
_LEVELS = {"gzip": range(10), "zstd": range(-7, 23)}


class Compression(NamedTuple):
    codec: str
    level: int


def write(
    plan: Plan,
    file_format: str,
    options: object,
    target: Any,
    *,
    mode: str = "w",
    compression: object = None,
    is_text: bool = False,
) -> bytes | None:
    """Writes the plan's rows, in order and in bounded memory. Declines only before anything is written.

    Args:
        plan: its columns are what the format's writer gets.
        file_format: a name in the table of `writers.c`.
        options: whatever that format's function parses.
        target: pandas' path or file object, or None to have the bytes returned.
        mode: pandas' argument of that name, for paths.
        compression: pandas' argument of that name, for text: "infer", a codec or a dict.
        is_text: the writer makes UTF-8, which a text file object may take.
    """
    if target is None:
        memory = io.BytesIO()
        _run.write(plan, file_format, options, memory.write, None)
        return memory.getvalue()
    packing = compression_of(target, compression)
    if isinstance(target, str | os.PathLike):
        path = local_path(target)
        appends = _appends(mode)
        if appends or path.startswith(("/dev/", "/proc/")):
            plan = _detached(plan, path)
        to_file(
            path,
            appends,
            file_format != "ipc",
            lambda output: _run.write(plan, file_format, options, output, None if output is len else packing),
        )
    else:
        take = _taker(target, is_text and packing is None)
        with contextlib.suppress(AttributeError, io.UnsupportedOperation):
            plan = _detached(plan, target.fileno())
        _run.write(plan, file_format, options, take, packing)
    return None


def write_without_target(plan: Plan, file_format: str, options: object, in_shares: bool = False) -> None:
    """For a writer that opens its own files. Call `_hazards.before_change` for any that it may replace."""
    _run.write(plan, file_format, options, None, None, in_shares)


def to_file(path: str, appends: bool, in_shares: bool, run: Callable[[_run.Target], None]) -> None:
    """Has `run` write the file. All ranks call it: `in_shares`, or with the target `len` on all but one."""
    if _ranks.are_joined():
        from nock._joint import files

        files.write(path, appends, in_shares, run)
    else:
        with opened(path, appends) as output:
            run(output)


def staged(
    target: Any, storage_options: object, mode: object = "w", is_parquet: bool = False
) -> contextlib.AbstractContextManager[Any]:
    """What to write to: for a URL, a local file that is uploaded if the block ends well. Else the target."""
    if not urls.takes_options(target, storage_options):
        return contextlib.nullcontext(target)
    if _appends(mode):
        raise Decline("a remote file cannot be appended to")
    from nock._remote import opening, uploading

    manner = opening.Manner.PARQUET if is_parquet else opening.Manner.FSSPEC
    return uploading.staged_file(target, storage_options, manner)


def local_path(target: str | os.PathLike[Any]) -> str:
    """The path that pandas would write to. Declines a URL, and leaves a missing folder to pandas."""
    path = os.fspath(target)
    if not isinstance(path, str) or "://" in path or path.startswith("file:") or "\0" in path:
        raise Decline("the target is not a local path")
    path = os.path.expanduser(path)
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise Decline("the target's folder does not exist")
    return path


@contextlib.contextmanager
def opened(path: str, appends: bool = False) -> Iterator[Output]:
    """A file that is replaced if the block ends well, and is otherwise left as it was."""
    in_place = _hazards.is_open_for_writing(path)  # a named temporary file, whose owner will read it
    with as_python_reports(path), contextlib.closing(Output(os.fsencode(path), appends)) as output:
        yield output
        _hazards.before_change(path, keeps_contents=True)
        output.commit(lambda: _hazards.before_change(path), in_place)


@contextlib.contextmanager
def as_python_reports(path: str) -> Iterator[None]:
    """The engine's failure to write the file leaves the block as that of Python's `open` would."""
    try:
        with _errors.translated():
            yield
    except OSError as error:
        if error.errno is None or not str(error.strerror).startswith("cannot write "):
            raise
        raise OSError(error.errno, os.strerror(error.errno), path) from None


def _appends(mode: object) -> bool:
    letters = mode.replace("b", "").replace("t", "").replace("+", "") if isinstance(mode, str) else None
    if letters not in ("w", "a"):
        raise Decline(f"the mode {mode!r} is not supported")
    return letters == "a"


def compression_of(target: Any, given: object) -> Compression | None:
    arguments = dict(given) if isinstance(given, Mapping) else {"method": given}
    try:
        codec = infer_compression(target, arguments.pop("method"))
    except (KeyError, ValueError):
        raise Decline("the compression is not valid") from None
    if codec is None:
        return None
    if codec not in _DEFAULT_LEVELS:
        raise Decline(f"{codec} compression is not supported")
    level = arguments.pop(_LEVEL_KEYS[codec], _DEFAULT_LEVELS[codec])
    if arguments or type(level) is not int or level not in _LEVELS[codec]:
        raise Decline("the options of the compression are not supported")
    return Compression(codec, level)


def _detached(plan: Plan, file: str | int) -> Plan:
    """Prepares for the file to be changed in place. Returns a plan of the same rows that does not read it."""
    _hazards.before_change(file)
    if not _hazards.reads(plan, file):
        return plan
    result = _run.run(plan)
    return Dataset.from_arrays(result.arrays, result.rows).scan()


def _taker(file: Any, may_be_text: bool) -> Callable[[bytes], object]:
    if isinstance(file, io.TextIOBase) or (
        not isinstance(file, io.IOBase | codecs.StreamWriter | codecs.StreamReaderWriter)
        and isinstance(getattr(file, "file", None), io.TextIOBase)  # a named temporary file
    ):
        if not may_be_text:
            raise Decline("the file object takes text")
        decode = codecs.getincrementaldecoder("utf-8")().decode
        return lambda data: file.write(decode(data))
    if isinstance(file, io.RawIOBase):
        return lambda data: _write_all(file, data)
    if isinstance(file, io.BufferedIOBase) or isinstance(getattr(file, "file", None), io.BufferedIOBase):
        take: Callable[[bytes], object] = file.write
        return take
    raise Decline(f"the target is a {type(file).__name__}")


def _write_all(file: io.RawIOBase, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        written = file.write(rest)
        if written is None:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        rest = rest[written:]
