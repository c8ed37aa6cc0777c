"""The one place where plans are handed to the engine."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from nock import _elsewhere, _errors, _native
from nock._native import Array, EngineError, Output, Plan
from nock._options import options, switches
from nock._report import totals

Share: TypeAlias = tuple[bytes, Output | None, bool]  # the members of `nk_share_options`
Target: TypeAlias = Output | Callable[[bytes], object] | Share


class Result(NamedTuple):
    rows: int
    arrays: list[Array]


def run_together(plans: Sequence[Plan], keep: Sequence[Plan] = ()) -> list[Result]:
    """`keep` are nodes that may be asked for again, which the engine holds on to if that is cheap."""
    _elsewhere.require_here(plans)
    totals.queries += 1
    try:
        results, bytes_read = _native.execute(plans, keep, _settings())
    except EngineError as error:
        raise _errors.to_exception(error) from None
    totals.bytes_read += bytes_read
    return [Result(*result) for result in results]


def run(plan: Plan, keep: Sequence[Plan] = ()) -> Result:
    return run_together([plan], keep)[0]


def run_piece(plan: Plan, piece: int, pieces: int) -> Result:
    """Runs a stage as it is, for one of its pieces or parts."""
    totals.queries += 1
    with _errors.translated():
        return Result(*_native.execute_piece(plan, piece, pieces, _settings()))


def run_matrix(plan: Plan, in_shares: bool) -> Array:
    """The plan's columns, which have one type and no nulls, end to end: all rows, or this rank's share."""
    _elsewhere.require_here([plan])
    totals.queries += 1
    with _errors.translated():
        array, bytes_read = _native.execute_matrix(plan, in_shares, _settings())
    totals.bytes_read += bytes_read
    return array


def has_rows(plan: Plan) -> bool:
    holder = _elsewhere.holder_of(plan)
    return holder.has_rows(plan) if holder else run(plan.project(()).limit(0, 1)).rows > 0


def explain(plan: Plan, analyze: bool) -> str:
    _elsewhere.require_here([plan] if analyze else [])
    totals.queries += analyze
    try:
        text, bytes_read = _native.explain(plan, analyze, _settings())
    except EngineError as error:
        raise _errors.to_exception(error) from None
    totals.bytes_read += bytes_read
    return text


def write(
    plan: Plan,
    file_format: str,
    format_options: object,
    target: Target | None,
    compression: tuple[str, int] | None,
    in_shares: bool = False,
) -> None:
    _elsewhere.require_here([plan])
    totals.queries += 1
    with _errors.translated():
        totals.bytes_read += _native.write(
            plan, file_format, format_options, target, compression, _settings(), in_shares
        )


def save(plan: Plan, path: str, settings: Sequence[tuple[str, str]], target: Target | None = None) -> int:
    """Writes a file as `src/open/open.h` describes, and returns the number of its rows."""
    _elsewhere.require_here([plan])
    totals.queries += 1
    with _errors.translated():
        rows, bytes_read = _native.save(plan, os.fsencode(path), sum(settings, ()), _settings(), target)
    totals.bytes_read += bytes_read
    return rows


def open_parquet_files(paths: Sequence[str], owner: object) -> list[_native.Dataset]:
    """Raises the engine's errors as they are."""
    return _native.open_each_parquet(list(map(os.fsencode, paths)), owner, _settings())


def open_text(
    path: str,
    choices: tuple[tuple[str, str], ...],
    decoder: Callable[[bytes, bool, bool], str] | None,
    kept_bytes: int,
    owner: object,
) -> tuple[Any, ...]:
    """Raises the engine's errors as they are."""
    totals.queries += 1
    table, bytes_read = _native.open_text(os.fsencode(path), choices, decoder, kept_bytes, owner, _settings())
    totals.bytes_read += bytes_read
    return table


def start_batches(plan: Plan, batch_rows: int) -> _native.Batches:
    _elsewhere.require_here([plan])
    totals.queries += 1
    with _errors.translated():
        return _native.Batches(plan, batch_rows, _settings())


def _settings() -> tuple[int, int, int, bool]:
    return options.threads, switches.batch_rows, switches.morsel_rows, switches.optimize
