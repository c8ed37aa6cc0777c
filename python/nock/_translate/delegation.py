"""Lets one translation use another by the name of its call."""

from __future__ import annotations

from typing import Any

from nock._decline import Decline, Delegated, Skip
from nock._dispatch import translate
from nock._registry import TRANSLATIONS


def translated(name: str, /, *args: Any, **kwargs: Any) -> Any:
    if name not in TRANSLATIONS:
        raise Decline(f"nock has no translation of {name}")
    try:
        result = translate(TRANSLATIONS[name].function, args, kwargs)
    except Skip:
        raise Decline(f"{name} is left to pandas") from None
    return result.result if type(result) is Delegated else result
