"""An HDF5 file: which of its objects is the table, and serving that to the engine."""

from __future__ import annotations

import codecs
import dataclasses
import errno
import warnings
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa

from nock import _errors, _hazards
from nock._datasets.columns import plain_column
from nock._deferred import force, new_frame
from nock._hdf5 import from_pandas, leaves
from nock._hdf5.from_pandas import Stored
from nock._hdf5.leaves import Leaf
from nock._hdf5.sources import Local, Source
from nock._model import Frame, Labels, RowIndex
from nock._report import totals
from nock._served import Pieces, Request, Seat, Server, Share, Talk, piece_of

PIECE_BYTES = 8 << 20
_MOST_LISTED = 20


class _Table(Server):
    def __init__(self, source: Source, node: Any, columns: list[Leaf], fields: list[pa.Field]) -> None:
        self._path, self._source, self._leaves = source.name, source, columns
        self.name = f"{source.name!r}, {node.name!r}"
        self.schema = pa.schema(fields)
        self.count = len(columns[0].dataset)
        self.files = _hazards.watch([source.status], [source.name])

    def share(self, request: Request, seat: Seat) -> Talk:
        if request.is_slice:
            return (yield from super().share(request, seat))
        first, end = ((self.count or 0) * rank // seat.ranks for rank in (seat.rank, seat.rank + 1))
        return Share(self.answer(dataclasses.replace(request, predicate=None, first=first, end=end)), first)

    def answer(self, request: Request) -> Pieces:
        wanted = [self._leaves[column] for column in request.columns]
        end = self.count or 0
        if request.end is not None and request.predicate is None:
            end = min(end, request.end)
        by_dataset: dict[int, list[int]] = {}
        for place, leaf in enumerate(wanted):
            by_dataset.setdefault(id(leaf.dataset), []).append(place)
        step = _rows_at_once([wanted[places[0]].dataset for places in by_dataset.values()])
        start = request.first
        while start < end:
            stop = min(end, (start // step + 1) * step)
            arrays: dict[int, pa.Array] = {}
            for places in by_dataset.values():
                arrays |= zip(
                    places, self._read([wanted[place] for place in places], start, stop), strict=True
                )
            yield piece_of([arrays[place] for place in range(len(wanted))], stop - start)
            start = stop

    def _read(self, columns: list[Leaf], start: int, stop: int) -> list[pa.Array]:
        dataset = columns[0].dataset
        try:
            return leaves.read(dataset, start, stop, columns)
        except (OSError, RuntimeError) as error:
            if _is_from_server(error):
                raise
            raise OSError(f"{dataset.name!r} in {self._path!r} cannot be read: {error}") from None
        finally:
            if self._source.has_changed():
                raise OSError(errno.ESTALE, f"{self._path!r} has changed since it was opened") from None


def _is_from_server(error: Exception) -> bool:
    return str(getattr(error, "strerror", "")).startswith("cannot read ")


def _rows_at_once(datasets: list[Any]) -> int:
    """Whole chunks, each of which would otherwise be decompressed more than once."""
    width = sum(
        max(16 * each.dtype.hasobject, each.dtype.itemsize) * int(np.prod(each.shape[1:]))
        for each in datasets
    )
    chunk = max((each.chunks[0] for each in datasets if each.chunks), default=1)
    return int(max(1, PIECE_BYTES // max(1, width) // chunk) * chunk)


def open_table(source: Source, name: str | None, encoding: str | None) -> pd.DataFrame:
    path = source.name
    try:
        node = _chosen(h5py.File(source, "r"), name)
        stored = _stored_in(node, codecs.lookup(encoding or "utf-8").name)
        levels, columns = _readable(stored.levels, node), _readable(stored.columns, node)
        every = [*columns, *levels]
        if not columns:
            raise ValueError(f"{node.name!r} has no column that nock can read")
        for dataset in {id(leaf.dataset): leaf.dataset for leaf, _ in every}.values():
            leaves.require_filters(dataset)
            _require_own_values(dataset, source)
        _require_one_length(node, [leaf for leaf, _ in every])
    except from_pandas.Unreadable as error:
        raise ValueError(
            f"in {path!r}, only pandas.read_hdf can read {node.name!r}, because {error}"
        ) from None
    except ValueError as error:
        raise ValueError(f"in {path!r}, {error}") from None
    except (OSError, LookupError, RuntimeError, TypeError, AttributeError) as error:
        if _is_from_server(error):
            raise
        raise OSError(f"{path!r} is not an HDF5 file, or is damaged: {error}") from None

    rows = _Table(source, node, [leaf for leaf, _ in every], [field for _, field in every]).rows()
    made = [
        leaf.finish(expr) if leaf.finish else plain_column(rows, expr, None, 0, None)
        for (leaf, _), expr in zip(every, rows.plan.columns, strict=True)
    ]
    labels = Labels.from_index(pd.Index([leaf.label for leaf, _ in columns], name=stored.columns_name))
    frame = Frame.numbered(rows, made[: len(columns)], labels)
    if levels:
        frame = frame.with_index(RowIndex(made[len(columns) :], [leaf.label for leaf, _ in levels]))
    totals.native_calls += 1
    result = new_frame(frame)
    if isinstance(source, Local) and _hazards.is_open_for_writing(path):
        force(result)
    return result


def _chosen(file: Any, name: str | None) -> Any:
    node = None if name is None else file.get(name)
    if node is not None and node.id.fileno == file.id.fileno:
        return node
    if name is not None and isinstance(link := file.get(name, getlink=True), h5py.ExternalLink):
        raise ValueError(f"{name!r} is a link to {link.path!r} in {link.filename!r}; open that file")
    found = list(_tables_in(file))
    if name is None and len(found) == 1:
        return found[0]
    names = ", ".join(repr(each.name) for each in found[:_MOST_LISTED]) + ", ..." * (
        len(found) > _MOST_LISTED
    )
    problem = "say which table to open, with table=" if name is None else f"there is no {name!r}"
    raise ValueError(f"{problem}; the file has {names}" if found else "there is no table")


def _datasets_in(group: Any) -> dict[str, Any]:
    """Without scalars, and links that lead nowhere or to other files."""
    members = {name: group.get(name) for name in group}
    return {
        name: each
        for name, each in members.items()
        if isinstance(each, h5py.Dataset) and each.id.fileno == group.id.fileno and each.shape
    }


def _require_own_values(dataset: Any, source: Source) -> None:
    """HDF5 would look for another file's datasets in this one, and fill in what it does not find."""
    others = [part.file_name for part in dataset.virtual_sources()] if dataset.is_virtual else []
    others = [name for name in others if name != "."]
    if dataset.external and not isinstance(source, Local):
        others += [name for name, _, _ in dataset.external]
    if others:
        raise ValueError(
            f"the values of {dataset.name!r} lie in other files, such as {others[0]!r}; open those"
        )


def _tables_in(root: Any) -> Iterator[Any]:
    pending, seen = [root], {root.id}
    for group in pending:
        if from_pandas.is_stored(group):
            yield group
            continue
        datasets = list(_datasets_in(group).values())
        are_columns = len({len(each) for each in datasets}) == 1 and not any(
            each.dtype.names for each in datasets
        )
        yield from [group] if are_columns and len(datasets) > 1 else datasets
        for name in group:
            is_hard = isinstance(group.get(name, getlink=True), h5py.HardLink) and not name.startswith("_i_")
            if is_hard and isinstance(member := group[name], h5py.Group) and member.id not in seen:
                seen.add(member.id)
                pending.append(member)


def _stored_in(node: Any, encoding: str) -> Stored:
    if from_pandas.is_stored(node):
        return from_pandas.stored_in(node)
    if isinstance(node, h5py.Dataset) and node.shape:
        return Stored(list(leaves.of_dataset(node, node.name.rpartition("/")[2], encoding, True)), [])
    if not isinstance(node, h5py.Group):
        raise ValueError(f"{node.name!r} is a single value or a type, not a table")
    members = _datasets_in(node).items()
    return Stored(
        [leaf for name, each in members for leaf in leaves.of_dataset(each, name, encoding, False)], []
    )


def _readable(columns: list[Leaf], node: Any) -> list[tuple[Leaf, pa.Field]]:
    found = []
    for leaf in columns:
        try:
            arrow = leaf.arrow(leaves.no_rows(leaf.dataset)).type
        except TypeError as error:
            message = f"nock leaves out the column {leaf.label!r} of {node.name!r}, which holds {error}"
            warnings.warn(message, stacklevel=_errors.user_stack_level())
        else:
            found.append(
                (leaf, pa.field(str(leaf.label), arrow, pa.types.is_temporal(arrow) or bool(leaf.whole)))
            )
    return found


def _require_one_length(node: Any, columns: list[Leaf]) -> None:
    first = columns[0].dataset
    for dataset in (leaf.dataset for leaf in columns):
        if len(dataset) != len(first):
            raise ValueError(
                f"{node.name!r} is no table: {first.name!r} has {len(first)} rows and {dataset.name!r} has "
                f"{len(dataset)}; name one dataset with table="
            )
