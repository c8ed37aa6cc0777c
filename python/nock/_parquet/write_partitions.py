"""`partition_cols`: the folders and files that `pyarrow.parquet.write_to_dataset` would make.

The files grow in one hidden folder, each open only while it is appended to, and move to their places when all
are complete.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import shutil
import uuid
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from nock import _hazards, _ranks, _write
from nock._convert.arrow_table import ArrowTable
from nock._decline import Decline
from nock._parquet import write_options

_BEHAVIORS = ("overwrite_or_ignore", "delete_matching", "error")
_BYTES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


class Draft(NamedTuple):
    path: str
    folder: str  # where it belongs, under the root


def write(
    table: ArrowTable, target: Any, names: object, attrs: Mapping[Hashable, Any], given: Mapping[str, Any]
) -> None:
    options = dict(given)
    chosen_names = options.pop("basename_template", None)
    template = _template(chosen_names)
    behavior = options.pop("existing_data_behavior", None) or _BEHAVIORS[0]
    most = options.pop("max_partitions", None)
    options.pop("use_threads", None)
    root = _root(target)
    if behavior not in _BEHAVIORS or (behavior == "error" and os.path.isdir(root) and os.listdir(root)):
        raise Decline("existing_data_behavior is not valid, or forbids the write")
    if "store_schema" in options or not (most is None or (type(most) is int and 0 < most < 1 << 31)):
        raise Decline("store_schema or max_partitions is not valid")

    keys = _key_positions(table.fields, names)
    stored = [position for position in range(len(table.fields)) if position not in keys]
    request = write_options.request(table, stored, attrs, options)
    columns = table.plan.columns
    plan = table.plan.project([columns[position] for position in [*stored, *keys]])
    replaces = behavior == "delete_matching"

    def run(hidden: str | None, in_shares: bool = False) -> list[Draft]:
        drafts = _Drafts(table, keys, hidden)
        whole = request._replace(
            open_partition=drafts.open, most_partitions=most or 1024, in_shares=in_shares
        )
        try:
            _write.write_without_target(plan, "parquet", whole, in_shares)
        except NotImplementedError as error:  # nothing is in place yet
            raise Decline(str(error)) from None
        return drafts.made

    if _ranks.are_joined():
        from nock._joint import partitions

        partitions.write(root, template, replaces, chosen_names is not None, run)
    else:
        with hidden_folder(root) as hidden:
            place(run(hidden), root, template, replaces)


def place(drafts: Sequence[Draft], root: str, template: str, replaces: bool, pads: bool = False) -> None:
    """Makes every folder before it moves a file, and removes old files only after the new are in.

    If it `pads` their numbers with zeros, the names of a folder's files sort in the order of the drafts.
    """
    folders: dict[str, list[str]] = collections.defaultdict(list)
    for draft in drafts:
        folders[os.path.join(root, draft.folder)].append(draft.path)
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    for folder, paths in folders.items():
        width = len(str(len(paths) - 1)) if pads else 1
        names = [template.replace("{i}", str(i).zfill(width)) for i in range(len(paths))]
        for source, name in zip(paths, names, strict=True):
            path = os.path.join(folder, name)
            _hazards.before_change(path)
            shutil.move(source, path)
        for name in set(os.listdir(folder)) - set(names) if replaces else ():
            _remove(os.path.join(folder, name))


def _template(given: object) -> str:
    if given is None:
        return uuid.uuid4().hex + "-{i}.parquet"
    if not isinstance(given, str) or given.count("{i}") != 1 or "/" in given or "\0" in given:
        raise Decline("basename_template is not valid")
    return given


def _root(target: Any) -> str:
    path = os.fspath(target) if isinstance(target, os.PathLike) else target
    if not isinstance(path, str) or not path or "://" in path or "\0" in path or path.startswith("file:"):
        raise Decline("the target is not a local folder")
    return os.path.abspath(os.path.expanduser(path))


def _key_positions(fields: pa.Schema, names: object) -> list[int]:
    listed = [names] if isinstance(names, str) else names
    if not isinstance(listed, list | tuple) or not all(isinstance(name, str) for name in listed):
        raise Decline("partition_cols is not a list of names")
    positions = [fields.get_field_index(name) for name in listed]
    if -1 in positions or len(set(positions)) < len(positions):
        raise Decline("partition_cols names a column that is missing, or names one twice")
    if any(isinstance(fields.field(position).type, pa.BaseExtensionType) for position in positions):
        raise Decline("a key of the partitions is of an extension type")
    return positions


@contextlib.contextmanager
def hidden_folder(root: str) -> Iterator[str]:
    """In `root`, or the nearest folder above it that exists: a write that fails leaves no trace."""
    parent = root
    while not os.path.lexists(parent):
        parent = os.path.dirname(parent)
    hidden = os.path.join(parent, f".nock-{uuid.uuid4().hex}")
    try:
        os.mkdir(hidden)
    except OSError as error:
        raise Decline(f"the folder cannot be written to ({error.strerror})") from None
    try:
        yield hidden
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


class _Drafts:
    """The files in the making, in the order in which their keys appear. Without a folder they are dropped."""

    def __init__(self, table: ArrowTable, keys: Sequence[int], hidden: str | None) -> None:
        self._keys = [(table.fields.field(key), table.dictionaries.get(key)) for key in keys]
        self._hidden = hidden
        self.made: list[Draft] = []
        self._takers: list[Callable[[bytes], object]] = []
        self._segment = functools.cache(self._name_segment)

    def open(self, values: tuple[bytes | None, ...]) -> Callable[[bytes], object]:
        path = os.path.join(self._hidden or "", str(len(self.made)))
        self._takers.append(len if self._hidden is None else functools.partial(_append, path))
        self.made.append(Draft(path, "/".join(self._segment(key, value) for key, value in enumerate(values))))
        return self._takers[-1]

    def _name_segment(self, key: int, data: bytes | None) -> str:
        """Such as "year=2024", in pyarrow's spelling and escapes."""
        import pyarrow.dataset as ds

        field, entries = self._keys[key]
        kind = field.type if entries is None else entries.type
        column = ds.field(field.name)
        if data is None:
            test = column.is_null()
        elif entries is not None:
            test = column == entries[int.from_bytes(data, "little")]
        elif kind in _BYTES:
            test = column == pa.scalar(data, pa.large_binary()).cast(kind)
        else:
            test = column == pa.Array.from_buffers(kind, 1, [None, pa.py_buffer(data)])[0]
        try:
            return str(ds.partitioning(pa.schema([(field.name, kind)]), flavor="hive").format(test)[0])
        except (pa.ArrowException, UnicodeError) as error:
            raise Decline(f"a key cannot name a folder ({error})") from None


def _append(path: str, data: bytes) -> None:
    with open(path, "ab") as file:
        file.write(data)


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        _hazards.before_change_within(path)
        shutil.rmtree(path)
    else:
        os.remove(path)
