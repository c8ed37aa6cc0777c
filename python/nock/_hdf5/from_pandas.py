"""What pandas' `to_hdf` writes. Its descriptions are pickles, which are read without running anything."""

from __future__ import annotations

import dataclasses
import datetime
import functools
import io
import pickle
import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa

from nock._compute.exprs import cast
from nock._hdf5 import leaves
from nock._hdf5.leaves import Leaf
from nock._model import Column, dtypes
from nock._native import Expr, Type, call, literal
from nock._parquet.schema import default_dtype

_TIME = re.compile(r"(datetime64|timedelta64)(?:\[(s|ms|us|ns)(?:, (.+))?\])?")
_NUMBER = re.compile(r"u?int\d+|integer|float\d*|bool")
_TEXT = re.compile(r"str|(?:bytes|string)\d*")


class Stored(NamedTuple):
    columns: list[Leaf]
    levels: list[Leaf]
    columns_name: Hashable = None


class Unreadable(ValueError):
    """Only pandas itself can read it. The message says why."""


class _Inert:
    """Stands for each class and function that a pickle names, and for what calling one would make."""

    def __init__(self, *_: object) -> None:
        self.state: Any = None

    def __call__(self, *_: object) -> _Inert:
        return self

    def __setstate__(self, state: object) -> None:
        self.state = state


def _zone_name(name: str, *_: object) -> str:
    return name


# A zone comes out as its name, or as a fixed offset.
_OF_ZONES = {
    "datetime.timezone": datetime.timezone,
    "datetime.timedelta": datetime.timedelta,
    "pytz._UTC": lambda: datetime.UTC,
    "pytz._p": _zone_name,
    "zoneinfo.ZoneInfo": _zone_name,
    "__builtin__.getattr": lambda owner, _: owner,  # of ZoneInfo, for its constructor
}


class _PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _OF_ZONES.get(f"{module}.{name}", _Inert)


def _attribute(node: Any, name: str) -> Any:
    value = node.attrs.get(name)
    if isinstance(value, h5py.Empty):
        return ""
    if not isinstance(value, bytes):
        return value.item() if isinstance(value, np.generic) else value
    is_text = node.attrs.get_id(name).get_type().get_cset() == h5py.h5t.CSET_UTF8
    if is_text or not value.endswith(b"."):
        return value.decode()
    try:
        return _PlainData(io.BytesIO(value), encoding="latin-1").load()
    except Exception as error:  # a damaged pickle raises almost anything
        raise Unreadable(f"its attribute {name!r} cannot be read ({error})") from None


def is_stored(node: Any) -> bool:
    return isinstance(node, h5py.Group) and "pandas_type" in node.attrs


def stored_in(group: Any) -> Stored:
    kind, encoding = _attribute(group, "pandas_type"), _attribute(group, "encoding") or "utf-8"
    encoding = "utf-8" if encoding.lower() in ("utf-8", "utf8") else encoding
    if kind in ("frame_table", "series_table"):
        return _table(group, encoding)
    if kind == "series":
        index = _axis(group, "index", encoding)
        values = _block(group["values"], [_attribute(group, "name")], index, encoding)
        return Stored([_named(leaf) for leaf in values], [index])
    if kind != "frame":
        raise Unreadable(f"it is a {kind}")
    by_label: dict[Hashable, Leaf] = {}
    index = _axis(group, "axis1", encoding)
    for block in range(_attribute(group, "nblocks")):
        labels = _values(_axis(group, f"block{block}_items", encoding))
        by_label |= zip(labels, _block(group[f"block{block}_values"], labels, index, encoding), strict=True)
    across = _axis(group, "axis0", encoding)
    return Stored([by_label[label] for label in _values(across)], [index], across.label)


def _named(leaf: Leaf) -> Leaf:
    """As `Series.to_frame` names a column."""
    return dataclasses.replace(leaf, label=0) if leaf.label is None else leaf


def _values(leaf: Leaf) -> list[Any]:
    if leaf.view is not None:
        raise Unreadable("its labels or categories are not strings or numbers")
    values: list[Any] = leaves.read(leaf.dataset, 0, len(leaf.dataset), [leaf])[0].to_pylist()
    return values


def _axis(group: Any, name: str, encoding: str) -> Leaf:
    if _attribute(group, f"{name}_variety") != "regular":
        raise Unreadable("it has a MultiIndex; format='table' stores one that nock reads")
    node = _plain(group[name])
    if _attribute(node, "index_class") == "period":
        raise Unreadable("it has an index of periods")
    leaf = Leaf(_attribute(node, "name"), node, encoding=encoding)
    return _typed(leaf, _attribute(node, "kind"), _attribute(node, "tz"), _attribute(node, "nan_rep") or None)


def _plain(node: Any) -> Any:
    if "PSEUDOATOM" in node.attrs:
        raise Unreadable("its labels are pickled objects")
    if "shape" in node.attrs:
        raise Unreadable("it is empty")
    return node


def _pickled_texts(node: Any, labels: list[Any], index: Leaf) -> list[Leaf]:
    """NumPy's pickle of an array of objects ends with the list of them, and only that is used."""
    kind = _attribute(node, "value_type")

    @functools.cache
    def columns() -> list[pa.Array]:
        data = node[0].tobytes()
        try:
            items = _PlainData(io.BytesIO(data)).load().state[-1]
            found = [pa.array(items[place :: len(labels)], from_pandas=True) for place in range(len(labels))]
        except Exception:  # a damaged pickle raises almost anything, and so do objects that Arrow lacks
            found = []
        types = {column.type for column in found}
        is_text = types <= {pa.string(), pa.null()} and (kind == "str" or pa.string() in types)
        if not is_text or {len(column) for column in found} != {len(index.dataset)}:
            raise Unreadable(f"{labels[0]!r} or its neighbours hold pickled objects other than strings")
        return [column.cast(pa.large_string()) for column in found]

    if kind not in (None, "str"):
        raise Unreadable(f"it has a column of the dtype {kind}")
    if kind is None:
        columns()
    return [
        Leaf(label, index.dataset, finish=_str, whole=functools.partial(lambda at: columns()[at], place))
        for place, label in enumerate(labels)
    ]


def _block(node: Any, labels: list[Any], index: Leaf, encoding: str) -> list[Leaf]:
    if "PSEUDOATOM" in node.attrs:
        return _pickled_texts(node, labels, index)
    node = _plain(node)
    kind = _attribute(node, "value_type") or node.dtype.name
    if node.id.get_type().get_class() == h5py.h5t.BITFIELD:
        kind = "bool"
    places = [None] if node.ndim == 1 else range(node.shape[1])
    return [
        _typed(Leaf(label, node, (), place, encoding), kind, _attribute(node, "tz"), None)
        for label, place in zip(labels, places, strict=True)
    ]


def _typed(leaf: Leaf, kind: str, zone: object, missing: str | None) -> Leaf:
    """`missing` is the text that stands for a missing string."""
    if time := _TIME.fullmatch(kind):
        unit, zone = time[2] or "ns", zone or time[3]
        leaf = dataclasses.replace(leaf, view=np.dtype(f"{time[1]}[{unit}]"))
        if zone is None:
            return leaf
        if isinstance(zone, datetime.timezone):
            zone = pa.lib.tzinfo_to_string(zone)
        if not isinstance(zone, str) or zone.startswith("dateutil/"):
            raise Unreadable(f"the time zone of {leaf.label!r} is not one of zoneinfo's")
        return dataclasses.replace(
            leaf, finish=functools.partial(_zoned, Type("timestamp", unit=unit, zone=zone))
        )
    if _TEXT.fullmatch(kind):
        return (
            leaf if missing is None else dataclasses.replace(leaf, finish=functools.partial(_text, missing))
        )
    if not _NUMBER.fullmatch(kind):
        raise Unreadable(
            f"{'its index' if leaf.label is None else repr(leaf.label)} holds values of the kind {kind}"
        )
    return dataclasses.replace(leaf, view=np.dtype(bool)) if kind == "bool" else leaf


def _zoned(engine: Type, expr: Expr) -> Column:
    return Column(cast(expr, engine), default_dtype(engine))


def _str(expr: Expr) -> Column:
    return Column(expr, dtypes.STR)


def _text(missing: str, expr: Expr) -> Column:
    return Column(_null_for(missing, expr), dtypes.STR)


def _codes(dtype: pd.CategoricalDtype, expr: Expr) -> Column:
    count = literal(dtypes.INT64, len(dtype.categories))
    wide = cast(expr, dtypes.INT64)
    is_known = call("and", call("greater_equal", wide, literal(dtypes.INT64, 0)), call("less", wide, count))
    codes = cast(expr, dtypes.required_type(dtype))
    return Column(call("if_else", is_known, codes, literal(codes.type, None)), dtype)


def _null_for(value: str, expr: Expr) -> Expr:
    return call("if_else", call("equal", expr, literal(expr.type, value)), literal(expr.type, None), expr)


def _table(group: Any, encoding: str) -> Stored:
    table, info = group["table"], _attribute(group, "info")
    ((axis, labels),) = _attribute(group, "non_index_axes")
    if axis != 1 or info.get(1, {}).get("type") == "MultiIndex":
        raise Unreadable("it is stored transposed, or its columns have a MultiIndex")
    if any(isinstance(label, _Inert) for label in labels):
        raise Unreadable("its labels are not strings or numbers")
    if len(set(labels)) < len(labels):
        raise Unreadable("its columns' labels repeat")
    if _attribute(table, "index_kind") == "date":
        raise Unreadable("it has an index of dates")
    by_label = {}
    for field in _attribute(group, "values_cols"):
        missing = _attribute(table, f"{field}_nan_rep")
        if "data_col_nan_rep" not in group.attrs or _attribute(group, "nan_rep") is not None:
            missing = missing or _attribute(group, "nan_rep") or "nan"
        about, meta = info.get(field, {}), _attribute(table, f"{field}_meta")
        if meta not in (None, "str", "category"):
            raise Unreadable(f"it has a column of the dtype {meta}")
        for place, label in enumerate(_attribute(table, f"{field}_kind")):
            leaf = Leaf(label, table, (field,), place if table.dtype[field].shape else None, encoding)
            leaf = _typed(leaf, _attribute(table, f"{field}_dtype"), about.get("tz"), missing)
            by_label[label] = _coded(leaf, group, about) if meta == "category" else leaf

    names = _attribute(group, "levels")
    if isinstance(names, list):
        levels = [by_label[name] for name in names]
        levels = [
            dataclasses.replace(leaf, label=None) if str(leaf.label).startswith("level_") else leaf
            for leaf in levels
        ]
    else:
        about, names = info.get("index", {}), []
        kind = _attribute(table, "index_kind")
        if kind == "integer" and about.get("freq") is not None:
            raise Unreadable("it has an index of periods")
        index = Leaf(about.get("index_name"), table, ("index",), None, encoding)
        levels = [_typed(index, kind, about.get("tz"), _attribute(table, "index_nan_rep") or None)]
        if "meta/index" in group:
            levels = [_coded(index, group, about)]
    columns = [by_label[label] for label in labels if label not in names]
    if _attribute(group, "pandas_type") == "series_table" and columns[0].label == "values":  # it had no name
        columns = [dataclasses.replace(columns[0], label=0)]
    return Stored(columns, levels, info.get(1, {}).get("names", [None])[0])


def _coded(leaf: Leaf, group: Any, about: Any) -> Leaf:
    categories = _categories(group.get(f"meta/{leaf.fields[0]}/meta"), leaf.encoding)
    dtype = pd.CategoricalDtype(categories, bool(about.get("ordered")))
    return dataclasses.replace(leaf, finish=functools.partial(_codes, dtype))


def _categories(group: Any, encoding: str) -> pd.Index:
    if group is None:
        raise Unreadable("a categorical column has no categories")
    (leaf,) = _table(group, encoding).columns
    return pd.Index(_values(leaf), dtype=None if leaf.dataset.dtype[1].kind == "S" else leaf.dataset.dtype[1])
