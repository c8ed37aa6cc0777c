"""`nock.options`, and the private switches with which tests run the engine in other modes."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from nock import _native, _progress

_Value = TypeVar("_Value")
_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)
_TRUTH = {
    "1": True,
    "true": True,
    "yes": True,
    "on": True,
    "0": False,
    "false": False,
    "no": False,
    "off": False,
}


def _whole_number(lowest: int, highest: int = 2**62) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        try:
            number = int(value) if isinstance(value, str) else operator.index(value)
        except (TypeError, ValueError):
            number = lowest - 1
        if isinstance(value, bool) or not lowest <= number <= highest:
            raise ValueError(
                f"a whole number from {lowest}" + (f" to {highest}" if highest < 2**62 else " up")
            )
        return number

    return parse


def _size(value: Any) -> int | None:
    if value is None or (isinstance(value, str) and value.lower() == "none"):
        return None
    match = _SIZE.fullmatch(str(value))
    if match is not None:
        number, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        size = int(float(number) * (1024 if binary else 1000) ** power)
        if 0 < size < 2**62:
            return size
    raise ValueError("None, a number of bytes, or a size such as '2GiB' or '500MB'")


def _truth(value: Any) -> bool:
    if str(value).lower() not in _TRUTH:
        raise ValueError("True or False")
    return _TRUTH[str(value).lower()]


def is_set(variable: str, default: bool) -> bool:
    """A truth that only the environment can give."""
    value = os.environ.get(variable) or default
    try:
        return _truth(value)
    except ValueError as error:
        raise ValueError(f"{variable} must be {error}, not {value!r}") from None


def _folder(value: Any) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | os.PathLike) or "\0" in os.fsdecode(value):
        raise ValueError("None or the path of a folder")
    return os.path.abspath(os.path.expanduser(os.fsdecode(value)))


def _one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if value not in choices:
            raise ValueError("one of " + ", ".join(map(repr, choices)))
        return str(value)

    return parse


class _Option(Generic[_Value]):
    """A checked value. `parse` raises a ValueError that says what it wants; `apply` tells the engine."""

    def __init__(
        self,
        default: _Value,
        parse: Callable[[Any], _Value],
        apply: Callable[[_Value], None] | None = None,
    ) -> None:
        self.value = default
        self.parse = parse
        self.apply = apply

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, obj: object, cls: type | None = None) -> _Value:
        return self.value

    def __set__(self, obj: object, value: _Value | str) -> None:
        self.set(value, f"the option {self.name}")

    def set(self, value: object, origin: str) -> None:
        try:
            self.value = self.parse(value)
        except ValueError as error:
            raise ValueError(f"{origin} must be {error}, not {value!r}") from None
        if self.apply is not None:
            self.apply(self.value)


class _Settings:
    __slots__ = ()

    def __init__(self, prefix: str) -> None:
        for option in self._options():
            variable = prefix + option.name.upper()
            option.set(os.environ.get(variable) or option.value, variable)

    def _options(self) -> list[_Option[Any]]:
        return [option for option in vars(type(self)).values() if isinstance(option, _Option)]

    def __repr__(self) -> str:
        values = ", ".join(f"{option.name}={option.value!r}" for option in self._options())
        return f"{type(self).__name__}({values})"


_THREADS, _BATCH_ROWS, _MORSEL_ROWS = _native.default_settings()
_MIN_ROWS = 100_000
_MIN_BRISK_ROWS = 500_000
_MIN_LIGHT_ROWS = 2_000_000


def _apply_min_rows(rows: int) -> None:
    """The default is higher for the calls that pandas is quickest at. A chosen value holds for all."""
    _native.set_min_rows(rows, *((_MIN_BRISK_ROWS, _MIN_LIGHT_ROWS) if rows == _MIN_ROWS else (rows, rows)))
    _native.set_least_shared_rows(rows)


class Options(_Settings):
    """Settings for the whole process. Each starts from an environment variable, such as NOCK_THREADS."""

    __slots__ = ()

    threads = _Option(_THREADS, _whole_number(1, _native.MAX_THREADS))
    memory_limit: _Option[int | None] = _Option(
        _native.default_memory_limit(), _size, _native.set_memory_limit
    )
    spill_dir: _Option[str | None] = _Option(None, _folder, _native.set_spill_dir)
    min_rows = _Option(_MIN_ROWS, _whole_number(0), _apply_min_rows)
    eager = _Option(False, _truth)
    progress = _Option(True, _truth, _progress.turn)
    on_fallback = _Option("allow", _one_of("allow", "warn", "raise"))
    cache_dir: _Option[str | None] = _Option(None, _folder)
    cache_limit: _Option[int | None] = _Option(8 << 30, _size)
    store_dir: _Option[str | None] = _Option(None, _folder)
    store_disk_dir: _Option[str | None] = _Option(None, _folder)
    store_capacity: _Option[int | None] = _Option(None, _size)


class Switches(_Settings):
    """For tests. Each starts from an environment variable, such as NOCK_TEST_BATCH_ROWS."""

    __slots__ = ()

    optimize = _Option(True, _truth)
    batch_rows = _Option(_BATCH_ROWS, _whole_number(1, _native.MAX_BATCH_ROWS))
    morsel_rows = _Option(_MORSEL_ROWS, _whole_number(1))
    spill_bytes = _Option(0, _whole_number(0), _native.set_spill_bytes)
    kept_csv_bytes = _Option(320 << 20, _whole_number(0))
    ranks_apart = _Option(False, _truth)  # they write as if each had a machine of its own
    baseline_kernels = _Option(False, _truth, _native.use_baseline_kernels)


options = Options("NOCK_")
switches = Switches("NOCK_TEST_")
