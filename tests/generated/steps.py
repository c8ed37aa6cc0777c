"""The statements of a random program. Each takes the builder and a frame, and gives a new value's text."""

import collections

from generated import (
    grouping,
    indexing,
    ordered,
    reshaping,
    summaries,
    text_steps,
    time_steps,
    values,
    windows,
)
from generated.choices import InPlace, NoCandidate
from generated.expressions import ANY, NUMBER, are_alike
from generated.grouping import aggregation


def keep_rows(builder, f):
    condition = f.condition()
    if builder.choose.one_in(4):
        return f"{f.name}.loc[{condition}, {builder.choose.some(f.kinds, 4)}]"
    return builder.choose.pick("{}[{}]", "{}.loc[{}]").format(f.name, condition)


def assign(builder, f):
    return f.assigned(f.anything())


def reshape_columns(builder, f):
    choose = builder.choose
    label = choose.among(list(f.kinds))
    return f.name + choose.pick(
        f"[{choose.some(f.kinds, 5)}]",
        f".drop(columns={label!r})",
        f".rename(columns={{{label!r}: {choose.among('kxyzw')!r}}})",
        f"[{label!r}].to_frame()",
        ".copy()",
    )


def merge(builder, f):
    choose = builder.choose
    other = builder.some_frame()
    how = choose.pick("inner", "inner", "left", "left", "right", "outer", "inner", "cross")
    if how == "cross":
        return f"{f.name}.merge({other.name}.head(3), how='cross')"
    shared = [label for label in f.labels(*ANY) if _may_meet(f, other, label)]
    if choose.one_in(3):
        left = [f.label(*ANY)]
        right = [f.alike(other, left[0])]
        keys = f"left_on={left[0]!r}, right_on={right[0]!r}"
    else:
        left = right = choose.some(shared, 2)
        keys = f"on={left}"
    if (f.frame.empty or other.frame.empty) and f.frame[left].dtypes.tolist() != other.frame[
        right
    ].dtypes.tolist():
        raise NoCandidate
    f.require_plain_zeros(left)
    other.require_plain_zeros(right)
    is_risky = len(f.frame) * len(other.frame) > 1_000_000
    if is_risky and _matches(f.frame[left], other.frame[right]) > builder.max_rows:
        raise NoCandidate
    extra = choose.keywords(sort=(True,), suffixes=(("", "_r"),)) if choose.one_in(4) else ""
    return f"{f.name}.merge({other.name}, how={how!r}, {keys}{extra})"


def _may_meet(f, other, label):
    is_same_kind = f.kinds[label] in ANY and other.kinds.get(label) == f.kinds[label]
    return is_same_kind and are_alike(f.frame[label].dtype, other.frame[label].dtype)


def _matches(left, right):
    """The length of the inner merge on all columns."""
    keys = [side.astype(object).where(side.notna(), None).to_numpy().tolist() for side in (left, right)]
    left_counts, right_counts = (collections.Counter(map(tuple, rows)) for rows in keys)
    return sum(count * right_counts[key] for key, count in left_counts.items())


def reduce(builder, f):
    label = f.label(*ANY)
    if builder.choose.one_in(8):
        return f"len({f.name})"
    return f"{f.column(label)}.{aggregation(builder, f, label, False)}()"


def sort(builder, f):
    choose = builder.choose
    keys = f.keys(3)
    directions = (False, [choose.one_in(2) for _ in keys])
    options = choose.keywords(ascending=directions, na_position=("first",), ignore_index=(True,))
    return f"{f.name}.sort_values({keys}{options})" + choose.pick("", ".head(3)", ".head(8)")


def deduplicate(builder, f):
    subset = builder.choose.some(f.labels(*ANY), 2) if not builder.choose.one_in(3) else f.computable()
    options = builder.choose.keywords(keep=("last", False), ignore_index=(True,))
    return f"{f.name}.drop_duplicates({subset}{options})"


def renumber(builder, f):
    return f.name + builder.choose.pick(".reset_index(drop=True)", ".reset_index()", ".head()", ".head(11)")


def concatenate(builder, f):
    """Columns and indexes that would become a mixture of objects are left out."""
    frames, texts = [f], [f.name]
    for _ in range(builder.choose.number(1, 2)):
        other = builder.some_frame()
        clashing = [
            label
            for label in other.kinds
            if not all(label not in one.kinds or _may_be_stacked(one, other, label) for one in frames)
        ]
        if len(clashing) == len(other.kinds):
            raise NoCandidate
        frames.append(other)
        texts.append(f"{other.name}.drop(columns={clashing})" if clashing else other.name)
    options = builder.choose.keywords(join=("inner",))
    if builder.choose.one_in(2) or not all(
        _are_alike_indexes(f.frame.index, one.frame.index) for one in frames
    ):
        options += ", ignore_index=True"
    return f"pd.concat([{', '.join(texts)}]{options})"


def _may_be_stacked(f, other, label):
    return _may_meet(f, other, label) or (f.kinds[label] in NUMBER and other.kinds[label] in NUMBER)


def _are_alike_indexes(first, second):
    if first.nlevels != second.nlevels or getattr(second, "freq", None) is not None:
        return False
    dtypes = (index.dtypes if index.nlevels > 1 else [index.dtype] for index in (first, second))
    return all(
        repr(one) == repr(other) and one == other != "object" for one, other in zip(*dtypes, strict=True)
    )


def compute_series(builder, f):
    if builder.choose.one_in(3):
        label = f.label(*NUMBER)
        if f.frame[label].dtype.itemsize < 4:
            raise NoCandidate  # NumPy answers in half or single precision, as the CPU likes
        builder.note_inexact(1)
        return f"np.{builder.choose.pick('log', 'exp', 'log1p', 'tanh')}({f.column(label)})"
    return f.anything() + builder.choose.pick(
        "", f"[{f.condition(1)}]", ".drop_duplicates()", ".sort_values()"
    )


def change_in_place(builder, f):
    """The frames made from this one so far must not see it."""
    choose = builder.choose
    if choose.one_in(4):
        return InPlace(f"{f.name}.columns = {choose.random.sample(list(f.kinds), len(f.kinds))}")
    return InPlace(f"{f.name}[{choose.among('xyzak')!r}] = {f.anything()}")


FAMILIES = {
    "core": (
        *[keep_rows, merge] * 3,
        *[assign, change_in_place, sort, reduce] * 2,
        *(reshape_columns, deduplicate, renumber, compute_series),
    ),
    "index": (concatenate, *indexing.STEPS),
    "group-by": (*grouping.STEPS, *summaries.STEPS),
    "order-dependent": (*ordered.STEPS, *windows.STEPS),
    "reshaping": reshaping.STEPS,
    "values": values.STEPS,
    "strings": text_steps.STEPS,
    "times": time_steps.STEPS,
}
STEPS = tuple((family, step) for family, steps in FAMILIES.items() for step in steps)
