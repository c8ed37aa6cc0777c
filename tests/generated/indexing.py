"""Statements that find rows by label or position, and that align operands with different indexes."""

import pandas as pd

from generated.choices import InPlace, NoCandidate
from generated.expressions import ANY, NUMBER, literal


def _require_plain_index(f, unique=False, with_times=False):
    if f.frame.empty or getattr(f.frame.index, "freq", None) is not None:
        raise NoCandidate
    f.require_flat_index()
    index = f.frame.index
    is_plain = index.dtype.kind in "iU" or isinstance(index.dtype, pd.StringDtype)
    is_plain = is_plain or (with_times and isinstance(index, pd.DatetimeIndex))
    if not is_plain or index.hasnans or (unique and not index.is_unique):
        raise NoCandidate


def _labels(builder, f):
    labels = f.frame.index[:50].tolist()
    return f"[{', '.join(literal(builder.choose.among(labels)) for _ in range(builder.choose.number(1, 4)))}]"


def by_position(builder, f):
    if f.frame.empty:
        raise NoCandidate
    choose, count = builder.choose, len(f.frame)
    positions = [choose.number(-count, count - 1) for _ in range(choose.number(0, 5))]
    return f.name + choose.pick(
        f".iloc[{positions}]",
        f".take({positions})",
        f".iloc[{choose.number(-count, count)} :: {choose.pick(1, 2, 3, -1)}]",
        f".tail({choose.number(-2, 6)})",
        f".sample(frac=0.7, random_state={choose.number(0, 9)})",
    )


def relabel(builder, f):
    choose, keys = builder.choose, f.labelling_keys(2)
    indexed = f"{f.name}.set_index({keys if len(keys) > 1 else keys[0]!r}"
    options = choose.keywords(ascending=(False,), na_position=("first",))
    return choose.pick(
        f"{indexed})", f"{indexed}, drop=False).rename_axis({[None] * len(keys)})", f"{indexed}, append=True)"
    ) + choose.pick("", f".sort_index({options[2:]})", ".sort_index()", ".sort_index(axis=1)")


def by_level(builder, f):
    choose, keys = builder.choose, f.keys(3, "int", "text", "time", "category")
    if len(keys) == 1:
        keys.append(f.other_label(keys, "int", "text"))
    f.require_values(*keys)
    last, label = len(keys) - 1, f.other_label(keys, *ANY)
    return f"{f.name}.set_index({keys})" + choose.pick(
        f".loc[{f.own_value(keys[0])}]",
        f".loc[[{f.own_value(keys[0])}]]",
        f".xs({f.own_value(keys[last])}, level={last})",
        ".swaplevel().sort_index()",
        f".sort_index(level={keys[last]!r})",
        f".droplevel({choose.number(0, last)})",
        f".reset_index(level={choose.number(0, last)})",
        f".groupby(level={choose.number(0, last)})[{label!r}].count()",
    )


def by_dates(builder, f):
    label = f.label("time")
    values = f.frame[label].array
    if isinstance(values.dtype, pd.ArrowDtype):
        raise NoCandidate  # which makes no DatetimeIndex
    first, last = sorted(f"{builder.choose.among(values.dropna()):%Y-%m-%d}" for _ in range(2))
    key = builder.choose.pick(f"{first!r} : {last!r}", repr(first[:7]), f"{first[:4]!r} :")
    return f"{f.name}.dropna(subset=[{label!r}]).set_index({label!r}).sort_index().loc[{key}]"


def write_by_mask(builder, f):
    choose, label = builder.choose, f.label(*ANY)
    value = f.own_value(label)
    if choose.one_in(3) and f.frame.index.is_unique:
        dtype = f.frame[label].dtype
        value = f.column(
            choose.among([one for one in f.labels(f.kinds[label]) if f.frame[one].dtype == dtype])
        )
    elif choose.one_in(4) and f.kinds[label] in ("float", "text", "time", "category"):
        value = "None"
    return InPlace(f"{f.name}.loc[{f.condition(1)}, {label!r}] = {value}")


def by_label(builder, f):
    _require_plain_index(f, with_times=True)
    labels = _labels(builder, f)
    forms = [f".loc[{labels}]", f".drop({labels})", f".sort_index(kind='stable').loc[{labels}[0] :]"]
    if f.frame.index.is_unique:
        absents = {"i": "-77", "M": f"{labels}[0] + pd.Timedelta(days=77).as_unit('s')"}
        absent = absents.get(f.frame.index.dtype.kind, "'absent'")
        forms += [f".reindex({labels})", f".reindex([*{labels}, {absent}])"]
    return f.name + builder.choose.among(forms)


def align(builder, f):
    _require_plain_index(f, unique=True)
    if isinstance(f.frame.index, pd.RangeIndex) and f.frame.index.step < 0:
        raise NoCandidate  # two ranges that descend are intersected in an order of pandas' own
    choose = builder.choose
    part = f"{f.name}.sample(frac=0.6, random_state={choose.number(0, 9)})"
    label = choose.among(list(f.kinds))
    how = choose.pick("left", "inner", "outer", "right")
    form = choose.number(0, 3)
    if form == 0:
        return f"{f.name}.assign(y={part}[{label!r}])"
    if form == 1:
        return f"{f.name}.join({part}[{label!r}].rename('joined'), how={how!r})"
    if form == 2:
        return f"pd.concat([{part}, {f.name}[{label!r}].rename('beside').tail(3)], axis=1)"
    number = f.label(*NUMBER)
    first, second = f"{f.name}[{number!r}].head(5)", f"{part}[{number!r}]"
    return choose.pick(f"({first} - {second})", f"{first}.add({second}, fill_value=0)")


def join_on_key(builder, f):
    choose, other = builder.choose, builder.some_frame()
    key = f.label("int", "text")
    if (
        other.kinds.get(key) != f.kinds[key]
        or other.frame[key].dtype != f.frame[key].dtype
        or len(other.kinds) < 2
    ):
        raise NoCandidate
    f.require_values(key)
    right = f"{other.name}.drop_duplicates({key!r}).set_index({key!r}).add_prefix('r')"
    return f"{f.name}.join({right}, on={key!r}, how={choose.pick('left', 'inner')!r})"


def evaluate(builder, f):
    choose = builder.choose
    if choose.one_in(3):
        label = f.label("text", "int", "category")
        first, second = f.sought_value(label), f.sought_value(label)
        test = choose.pick(f"== {first}", f"in [{first}, {second}]", f"not in [{first}]", f"!= {second}")
        return f"{f.name}.query({f'`{label}` {test}'!r})"
    first, second = f.label(*NUMBER), f.label(*NUMBER)
    constant = choose.among(["2", "0.5", *(f"@{name}" for name in builder.scalars)])
    return f.name + choose.pick(
        f".query('`{first}` <= `{second}` or `{first}`.isna()')",
        f".query('0 < `{first}` <= 7 and not `{second}` > {constant}')",
        f".eval('z = `{first}` * 2 - `{second}`')",
        f".eval('(`{first}` + {constant}) / `{second}`')",
    )


STEPS = (
    by_position,
    relabel,
    by_level,
    by_dates,
    write_by_mask,
    by_label,
    by_label,
    align,
    align,
    join_on_key,
    evaluate,
)
