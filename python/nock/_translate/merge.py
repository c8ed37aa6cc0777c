"""`merge`."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from nock import _run
from nock._compute import categories
from nock._compute.exprs import any_row
from nock._decline import Decline, Invalid
from nock._deferred import evaluate_now, frame_of, new_frame, new_series
from nock._model import Column, Frame, Gap, Labels, RowIndex, Rows, dtypes, missing_objects
from nock._model.column import stored_in
from nock._model.rows import Merged
from nock._native import Expr, Plan, call, literal
from nock._registry import translates
from nock._translate import keys as key_columns
from nock._translate import merge_keys
from nock._translate.delegation import translated
from nock._translate.in_place import UNSET, warn_of_copy
from nock._translate.indexing import alignment, facts
from nock._translate.keys import is_same_dtype, names_level, require_flags
from nock._translate.measures import ROW_COUNT
from nock._translate.merge_keys import Key, Pair
from nock._translate.row_index import index_of_columns
from nock._translate.trials import REFUSED, Kind, common_dtype

_KINDS: dict[str, Literal["inner", "left", "right", "full"]] = {
    "inner": "inner",
    "cross": "inner",
    "left": "left",
    "left_anti": "left",
    "right": "right",
    "right_anti": "right",
    "outer": "full",
}
_UNIQUE_SIDES: dict[Any, tuple[bool, bool]] = {
    **dict.fromkeys((None, "m:m", "many_to_many"), (False, False)),
    **dict.fromkeys(("1:m", "one_to_many"), (True, False)),
    **dict.fromkeys(("m:1", "many_to_one"), (False, True)),
    **dict.fromkeys(("1:1", "one_to_one"), (True, True)),
}
_INDICATOR = pd.CategoricalDtype(["left_only", "right_only", "both"])


class _Side:
    """One input of a join: what it passes on, and afterwards where that is among the joined rows."""

    def __init__(
        self, frame: Frame, keys: Sequence[Key], signs: list[Expr], may_be_absent: bool, keeps_index: bool
    ) -> None:
        self.frame = frame
        self.keys = keys
        self._stored = frame.stored()
        self.gap: Gap | None = None
        self.compared = [key.expr for key in keys] + signs
        # The frame's own come first: most then keep their places, and with them their `Column`s.
        exprs = [*self._stored, *self.compared, *stored_in(tuple(key.column for key in keys))]
        if keeps_index:
            exprs += frame.index.stored()
        self._witness = None
        if may_be_absent:
            self._witness = next((key.expr for key in keys if not key.nullable), literal(dtypes.BOOL, True))
            exprs.append(self._witness)
        self._passed = list(dict.fromkeys(exprs))
        self.plan = frame.rows.plan.project(self._passed)
        self.moved = dict(zip(self._passed, self.plan.columns, strict=True))

    def key_exprs(self) -> list[Expr]:
        return [self.moved[expr] for expr in self.compared]

    def arrive(self, rows: Rows, outputs: Sequence[Expr]) -> None:
        self.moved = dict(zip(self._passed, outputs, strict=True))
        if self._witness is not None:
            self.gap = Gap(rows, self.moved[self._witness])

    def columns(self) -> list[Column]:
        return self.frame.carried([self.moved[expr] for expr in self._stored], self.gap)

    def column(self, column: Column) -> Column:
        """A key column, in the dtype that it has where this side is present."""
        return column.moved(self.moved[expr] for expr in stored_in((column,)))

    def index(self) -> RowIndex:
        index = self.frame.index.taken_from(self.frame.rows)
        return index.moved(self.moved[expr] for expr in index.stored())


class _Join(NamedTuple):
    rows: Rows
    left: _Side
    right: _Side


@dataclass(frozen=True, slots=True)
class _Order:
    """Sorts by the keys of a merge, each with its own place for nulls."""

    nulls_first: tuple[bool, ...]

    def __call__(self, plan: Plan, keys: tuple[Expr, ...]) -> Plan:
        return plan.sort([(key, False, first) for key, first in zip(keys, self.nulls_first, strict=True)])


@translates("DataFrame.merge", "pandas.merge")
def merge(
    left: Any,
    right: Any,
    how: str = "inner",
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    left_index: bool = False,
    right_index: bool = False,
    sort: bool = False,
    suffixes: Any = ("_x", "_y"),
    copy: bool = UNSET,
    indicator: bool | str = False,
    validate: str | None = None,
) -> pd.DataFrame:
    require_flags(left_index, right_index, sort)
    if type(how) is not str or how not in _KINDS:
        raise Invalid(f"{how!r} is not a kind of merge")
    first, second = _operand(left), _operand(right)
    if left_index and right_index and how != "cross" and on is left_on is right_on is None:
        result = _on_indexes(first, second, how, sort, suffixes, indicator, validate)
        warn_of_copy(copy)
        return new_frame(result)
    if how == "cross":
        if not (on is left_on is right_on is validate is None) or left_index or right_index:
            raise Invalid("a cross merge has no keys")
        pairs = []
    else:
        labels = merge_keys.key_labels(first, second, on, left_on, right_on, left_index, right_index)
        pairs = merge_keys.pair_up(first, second, *labels)
        _validate(validate, first, second, pairs)
    indexed = bool(left_index), bool(right_index)
    result = _merge(first, second, pairs, how, indexed, sort, suffixes, indicator)
    warn_of_copy(copy)
    return new_frame(result)


def _operand(obj: Any) -> Frame:
    frame = frame_of(obj)
    if isinstance(obj, pd.Series) and type(frame.name) is not str:
        raise Invalid("a Series to merge needs a name")
    if not frame.labels.is_plain and frame.labels.to_index().nlevels > 1:
        raise Invalid("the labels of the columns have several levels")
    return frame


def _validate(validate: object, left: Frame, right: Frame, pairs: list[Pair]) -> None:
    if not isinstance(validate, str | None) or validate not in _UNIQUE_SIDES:
        raise Invalid(f"{validate!r} is not a kind of validation")
    for side, frame in enumerate((left, right)):
        if _UNIQUE_SIDES[validate][side]:
            keys = [pair.right.expr if side else pair.left.expr for pair in pairs]
            sizes = frame.rows.plan.aggregate(keys, [ROW_COUNT])
            if _run.has_rows(sizes.filter(call("greater", sizes.columns[-1], literal(dtypes.INT64, 1)))):
                raise Decline("the keys are not unique, which pandas reports")


def _on_indexes(
    left: Frame, right: Frame, how: str, sort: bool, suffixes: Any, indicator: bool | str, validate: object
) -> Frame:
    if not isinstance(validate, str | None) or validate not in _UNIQUE_SIDES:
        raise Invalid(f"{validate!r} is not a kind of validation")
    for frame, must_be_unique in zip((left, right), _UNIQUE_SIDES[validate], strict=True):
        if must_be_unique and not facts.is_unique(frame):
            raise Decline("the keys are not unique, which pandas reports")
    labels = _joined_labels(left.labels, right.labels, suffixes)
    found = alignment.joined(left, right, how.removesuffix("_anti"), sort)
    result = found.left.with_columns(found.left.columns + found.right.columns, labels)
    if indicator is not False:
        result = _with_indicator(result, (left, right), (found.left_gap, found.right_gap), indicator)
    if how.endswith("_anti"):
        gap = found.left_gap or found.right_gap
        result = result.filter(literal(dtypes.BOOL, False) if gap is None else call("is_null", gap.witness))
    return result


def _merge(
    left: Frame,
    right: Frame,
    pairs: list[Pair],
    how: str,
    indexed: tuple[bool, bool],
    sort: bool,
    suffixes: Any,
    indicator: bool | str,
) -> Frame:
    restored = [
        pair.left.label
        for pair in pairs
        if pair.left.label == pair.right.label
        and names_level(left, pair.left.label)
        and names_level(right, pair.left.label)
    ]
    left, right = _prepared(left, right, pairs)
    labels = _joined_labels(left.labels, right.labels, suffixes)
    joined = _join(left, right, pairs, _KINDS[how], indexed)
    rows = joined.rows
    if pairs and (sort or how == "outer"):
        order = _Order(tuple(pair.nulls_first for pair in pairs))
        rows = rows.derive(order, [_either(joined, pair) for pair in pairs])

    columns = joined.left.columns() + joined.right.columns()
    if any(indexed):
        result = Frame(rows, columns, labels, _joined_index(joined, pairs, indexed, sort))
    else:
        result = Frame.numbered(rows, columns, labels)
    if indicator is not False:
        result = _with_indicator(result, (left, right), (joined.left.gap, joined.right.gap), indicator)
    if how.endswith("_anti"):
        gap = joined.left.gap or joined.right.gap
        assert gap is not None
        result = result.filter(call("is_null", gap.witness))
    for place, pair in enumerate(pairs):
        result = _with_key(result, joined, place, pair, how)
    return index_of_columns(result, restored, drop=True) if restored else result


def _prepared(left: Frame, right: Frame, pairs: list[Pair]) -> tuple[Frame, Frame]:
    """The operands as pandas joins them: a key with one label on both sides stays only on the left."""
    shared = [pair.left.label for pair in pairs if pair.left.label == pair.right.label is not None]
    if shared:
        dropped = {right.labels.position(label) for label in shared if label in right.labels}
        right = right.select([place for place in range(len(right.columns)) if place not in dropped])
    for pair in pairs:
        if pair.becomes_object:
            name = _name(pair)
            left, right = _converted(left, name, pair.left), _converted(right, name, pair.right)
    return left, right


def _converted(frame: Frame, name: Hashable, key: Key) -> Frame:
    """pandas converts the column with this label as it would the side's key, even if that is another."""
    if name not in frame.labels:
        return frame
    column = frame.column(name)
    if name == key.label:
        return frame.assign(name, merge_keys.as_objects(column))
    dtype = key.column.dtype
    wanted = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtypes.OBJECT
    if wanted == dtypes.OBJECT and isinstance(column.dtype, pd.StringDtype):
        return frame.assign(name, merge_keys.as_objects(column))
    result = new_frame(frame)
    values = translated("Series.astype", new_series(frame.series(column, name)), wanted)
    translated("DataFrame.__setitem__", result, name, values)
    return frame_of(result)


def _name(pair: Pair) -> Hashable:
    return pair.right.label if pair.left.label is None else pair.left.label


def _join(
    left: Frame,
    right: Frame,
    pairs: list[Pair],
    kind: Literal["inner", "left", "right", "full"],
    indexed: tuple[bool, bool],
) -> _Join:
    alike = [pair for pair in pairs if is_same_dtype(pair.left.column.dtype, pair.right.column.dtype)]
    left_signs = key_columns.zero_signs(pair.left.column for pair in alike)
    right_signs = key_columns.zero_signs(pair.right.column for pair in alike)
    first = _Side(left, [pair.left for pair in pairs], left_signs, kind in ("right", "full"), indexed[1])
    second = _Side(right, [pair.right for pair in pairs], right_signs, kind in ("left", "full"), indexed[0])
    nulls_meet = any(pair.left.nullable and pair.right.nullable for pair in pairs)
    keys = first.key_exprs(), second.key_exprs()
    rows = Rows(first.plan.join(second.plan, kind, *keys, nulls_meet))
    width = len(first.plan.columns)
    first.arrive(rows, rows.plan.columns[:width])
    second.arrive(rows, rows.plan.columns[width:])
    if kind in ("inner", "left") and pairs:
        unmatched = functools.partial(first.plan.join, second.plan, "anti", *keys, nulls_meet)
        passed = {column: expr for expr, column in first.moved.items()}
        rows.merged = Merged(
            left.rows, passed, right.rows, second.compared, unmatched if kind == "inner" else None
        )
    return _Join(rows, first, second)


def _either(joined: _Join, pair: Pair) -> Expr:
    """The key of each joined row, from whichever side is present."""
    left, right = joined.left.moved[pair.left.expr], joined.right.moved[pair.right.expr]
    if joined.left.gap is None:
        return left
    return right if joined.right.gap is None else call("coalesce", left, right)


# Labels.


def _joined_labels(left: Labels, right: Labels, suffixes: Any) -> Labels:
    if type(suffixes) not in (tuple, list) or len(suffixes) != 2:
        raise Decline("the suffixes are not a pair")
    if not all(suffix is None or type(suffix) is str for suffix in suffixes):
        raise Decline("a suffix is not a string")
    overlap = set(left.values).intersection(right.values)
    is_plain = left.is_plain and (right.is_plain or _is_emptied(right))
    if not overlap:
        return Labels(left.values + right.values) if is_plain else _appended(left, right)
    if not is_plain:
        raise Decline("labels that are not all strings need suffixes")
    labels = Labels(
        f"{label}{suffix}" if suffix and label in overlap else label
        for side, suffix in zip((left, right), suffixes, strict=True)
        for label in side.values
    )
    if not labels.is_unique:
        raise Invalid("the suffixes do not make the labels distinct")
    return labels


def _is_emptied(labels: Labels) -> bool:
    if labels.values:
        return False
    index = labels.to_index()
    return index.name is None and index.dtype == dtypes.STR


def _appended(left: Labels, right: Labels) -> Labels:
    sides = [pd.DataFrame(columns=labels.to_index()) for labels in (left, right)]
    return Labels.from_index(pd.concat(sides, axis=1).columns)


def _with_indicator(
    result: Frame, sides: Sequence[Frame], gaps: Sequence[Gap | None], given: object
) -> Frame:
    label = "_merge" if given is True else given
    if type(label) is not str or not label or not result.labels.is_plain:
        raise Decline("the indicator or the columns are not labelled with strings")
    for frame in (*sides, result):
        if any(name in frame.labels for name in (label, "_left_indicator", "_right_indicator")):
            raise Invalid("the indicator's label is taken")
    code = literal(dtypes.INT8, 2)
    for gap, alone in ((gaps[1], 0), (gaps[0], 1)):
        if gap is not None:
            code = call("if_else", call("is_null", gap.witness), literal(dtypes.INT8, alone), code)
    return result.assign(label, Column(code, _INDICATOR))


# The key columns and the index of the result.


def _with_key(result: Frame, joined: _Join, place: int, pair: Pair, how: str) -> Frame:
    """Fills a key column in from the other side, or adds it, where pandas does."""
    first, second = pair.left.label, pair.right.label
    if type(first) is str and type(second) is str and first != second:
        return result
    name = _name(pair)
    if name not in result.labels:
        if type(name) is not str or not name or names_level(result, name) or place > len(result.columns):
            raise Decline("a key is an index level that the result keeps, or has an unusual label")
        columns = list(result.columns)
        columns.insert(place, _filled_key(joined, pair, how, None))
        return result.with_columns(columns, result.labels.insert(place, name))
    on_left = name in joined.left.frame.labels
    if not on_left and name not in joined.right.frame.labels:
        raise Decline("a suffix gives a column the label of a key")
    if name not in (joined.left if first == name else joined.right).frame.labels:
        raise Decline("a key has the label of a column on the other side")
    if (joined.left if on_left else joined.right).gap is None:
        return result
    return result.assign(name, _filled_key(joined, pair, how, pair.left if on_left else pair.right))


def _filled_key(joined: _Join, pair: Pair, how: str, own: Key | None) -> Column:
    """The key from whichever side is present. `own` is the one that the result has already, if any."""
    left, right = joined.left.column(pair.left.column), joined.right.column(pair.right.column)
    if pair.becomes_object:
        if own is not pair.left or not (categories.holds_strings(left) and categories.holds_strings(right)):
            raise Decline("keys of different dtypes are combined in one column")
        return right if _presence(joined)[1] == 0 else Column(_either(joined, pair), dtypes.STR)
    if is_same_dtype(left.dtype, right.dtype):
        if joined.left.gap is None:
            return left
        if left.dtype == dtypes.OBJECT and (pair.left.nullable or pair.right.nullable):
            has_none = pair.right.nullable and right.missing is not np.nan
            if has_none and merge_keys.fills_with_nan(Kind.of(pair.right.column)):
                right = _as_filler(joined, right)
            return missing_objects.either(joined.rows, call("is_null", joined.left.gap.witness), right, left)
        return Column(_first_present(joined, left, right), left.dtype)

    # With two dtypes, the result's depends on which sides are ever present.
    if how.endswith("_anti"):
        raise Decline("an anti merge combines keys of different dtypes")
    total, with_left, with_right = _presence(joined)
    if own is not None and (with_left if own is pair.left else with_right) == total:
        return left if own is pair.left else right
    if total == 0:
        raise Decline("keys of different dtypes are combined in an empty column")
    if with_left == 0 or with_right == 0:
        return right if with_left == 0 else left
    dtype = common_dtype((Kind.of(left), Kind.of(right)))
    engine = None if dtype is REFUSED else dtypes.engine_type(dtype)
    if engine is None or engine.kind not in "iuf":
        raise Decline("keys of different backends are combined in one column")
    sides = (Column(key_columns.in_common_dtype(column, dtype, engine), dtype) for column in (left, right))
    return Column(_first_present(joined, *sides), dtype)


def _as_filler(joined: _Join, right: Column) -> Column:
    """Where pandas mixes both sides' keys, it infers a dtype for the right's, and so None becomes NaN."""
    _, with_left, _ = _presence(joined)
    if with_left == 0 or not any_row(joined.rows, key_columns.not_null(right.stored)):
        return right
    return Column(right.stored, dtypes.OBJECT, missing=np.nan)


def _first_present(joined: _Join, left: Column, right: Column) -> Expr:
    if joined.left.gap is None:
        return left.expr
    # Equal floats can differ in the sign of zero, and then the left one counts.
    if joined.right.gap is None and right.expr.type.kind != "f":
        return right.expr
    return call("coalesce", left.expr, right.expr)


def _presence(joined: _Join) -> list[int]:
    """How many rows there are, how many of them have a left side, and how many a right."""
    sides = [
        ROW_COUNT if side.gap is None else ("count", side.gap.witness) for side in (joined.left, joined.right)
    ]
    counts = Rows(joined.rows.plan.aggregate((), [ROW_COUNT, *sides]), 1)
    columns = [Column(expr, np.dtype(np.int64)) for expr in counts.plan.columns]
    return [int(array[0]) for array in evaluate_now(counts, columns)]


def _joined_index(joined: _Join, pairs: list[Pair], indexed: tuple[bool, bool], sort: bool) -> RowIndex:
    left, right = joined.left, joined.right
    kept, other = (left, right) if indexed[1] else (right, left)
    if kept.gap is not None:
        raise Decline("the index that the result keeps may get missing labels")
    if other.gap is None and not key_columns.has_rows(kept.frame.rows):
        raise Decline("the side whose index the result keeps is empty")
    if len(pairs) > 1 and other.gap is not None and (sort or _has_missing_keys(other)):
        raise Decline("the keys are matched by the codes of a MultiIndex")
    return kept.index()


def _has_missing_keys(side: _Side) -> bool:
    return key_columns.has_nulls(side.frame.rows, [key.expr for key in side.keys if key.nullable])
