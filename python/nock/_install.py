"""Puts the gates into pandas, and takes them out."""

from __future__ import annotations

import importlib.util
import os
import threading
import warnings
import zoneinfo
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from nock import _native

if TYPE_CHECKING:
    from nock._sentries import Patch

SUPPORTED_PANDAS = ("3.0", "3.1")

_lock = threading.RLock()
_installed = False
_is_loaded = False
_patches: list[Patch] = []
# A child must not start from half of a load.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def is_supported() -> bool:
    return ".".join(pd.__version__.split(".")[:2]) in SUPPORTED_PANDAS


def is_loaded() -> bool:
    """Until then nothing is deferred."""
    return _is_loaded


def turn_on(call: str) -> None:
    """For the public functions that return deferred frames."""
    require_supported(call)
    load()
    install()


def require_supported(call: str) -> None:
    if not is_supported():
        raise RuntimeError(f"{call} needs pandas {' or '.join(SUPPORTED_PANDAS)}, not {pd.__version__}")


def install() -> None:
    """Has pandas, in this whole process, run on nock's engine where it can."""
    if is_supported():
        if _native.rank_count() > 1:  # no sentry notices that a small frame is written
            load()
        _switch(True)
    else:
        warnings.warn(
            f"nock supports pandas {' and '.join(SUPPORTED_PANDAS)}, so it leaves {pd.__version__} alone",
            RuntimeWarning,
            stacklevel=2,
        )


def uninstall() -> None:
    """Gives pandas its own functions back. Deferred frames stay valid."""
    _switch(False)


def load() -> None:
    """Loads the translations, and has the real gates take over from the sentries."""
    global _patches, _is_loaded
    with _lock:
        if _is_loaded:
            return
        sentries = _current_patches() if _installed else []
        _load_translations()
        from nock import _surface

        # The gates must be built on pandas' own functions, and stay beneath what others have put over those.
        foreign = [
            (owner, name, vars(owner).get(name))
            for owner, name, gate, _ in sentries
            if vars(owner).get(name) is not gate
        ]
        for owner, name, _, original in sentries:
            _put(owner, name, original)
        _patches, _is_loaded = _surface.patches(), True
        _surface.add_detours()
        if _installed:
            for owner, name, gate, _ in _patches:
                setattr(owner, name, gate)
        for owner, name, patch in foreign:
            _put(owner, name, patch)


def _successor(owner: Any, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    load()
    gates: Iterator[Any] = (patch.gate for patch in _patches if patch.owner is owner and patch.name == name)
    return next((gate for gate in gates if getattr(gate, "__wrapped__", None) is function), function)


def _switch(on: bool) -> None:
    global _installed
    with _lock:
        if on == _installed:
            return
        for owner, name, gate, original in _current_patches():
            if on:
                setattr(owner, name, gate)
            elif (
                vars(owner).get(name) is gate
            ):  # else it has been patched over, and only passes calls through
                _put(owner, name, original)
        _native.open_gates(on)
        _installed = on


def _put(owner: Any, name: str, original: object | None) -> None:
    if original is not None:
        setattr(owner, name, original)
    elif name in vars(owner):
        delattr(owner, name)


# The modules below use pandas' private names, so they are imported only once the version is known to fit.


def _current_patches() -> list[Patch]:
    if not _patches:
        from nock import _pandas_private, _sentries

        _native.prepare_gates(_pandas_private.NDFrame, type(None), _pandas_private.ChainedWarning)
        _patches.extend(_sentries.patches(_successor))
    return _patches


def _load_translations() -> None:
    from nock import _deferred, _dispatch, _pandas_private, _stand_in, _translate

    for module in _translate.MODULES:
        importlib.import_module(f"nock._translate.{module}")
    _native.set_zone_directories(os.fsencode(":".join(_zone_directories())))
    _deferred.prepare_classes()
    _stand_in.prepare_classes()
    _native.prepare_gates(_pandas_private.NDFrame, _dispatch.Pass, _pandas_private.ChainedWarning)


def _zone_directories() -> list[str]:
    """Where pandas finds time zones, so that the engine follows the same rules."""
    package = importlib.util.find_spec("tzdata")
    folders = (package and package.submodule_search_locations) or ()
    return [*zoneinfo.TZPATH, *(os.path.join(folder, "zoneinfo") for folder in folders)]
