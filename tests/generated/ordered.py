"""Statements whose result in a row depends on the rows around it."""

from generated.choices import NoCandidate
from generated.expressions import ANY, NUMBER, has_negative_zero


def _grouped(builder, f, of_times=False):
    """Where some rows belong to no group, pandas takes times for floats."""
    options = builder.choose.keywords(sort=(False,))
    options += ", dropna=False" if of_times or builder.choose.one_in(2) else ""
    return f"{f.name}.groupby({f.keys(2)}{options})"


def _method(builder, f):
    """A column's label, and a call on it."""
    choose = builder.choose
    match choose.number(0, 4):
        case 0:
            label = f.label(*ANY)
            filler = f", fill_value={f.own_value(label)}" if choose.one_in(4) else ""
            return label, f"shift({choose.pick(1, -1, 2, -5)}{filler})"
        case 1:
            return f.label(*ANY), f"{choose.pick('ffill', 'bfill')}(limit={choose.pick(None, 1)})"
        case 2:
            method = choose.pick("average", "min", "max", "first", "dense")
            options = choose.keywords(ascending=(False,), pct=(True,), na_option=("top", "bottom"))
            return f.label(*NUMBER, "text", "time"), f"rank(method={method!r}{options})"
    label = f.label(*NUMBER, "time")
    series = f.frame[label]
    if f.kinds[label] == "time":
        return label, choose.pick("diff()", "cummax()")
    if has_negative_zero(series):
        raise NoCandidate  # NumPy picks between zeros by the CPU
    total = f"{choose.pick('cumsum', 'cumprod', 'cummin', 'cummax')}(skipna={not choose.one_in(4)})"
    return label, choose.pick(total, total, "diff()", "diff(-2)", "pct_change()")


def look_around(builder, f):
    choose = builder.choose
    label, method = _method(builder, f)
    of_times = f.kinds[label] == "time" and method.startswith(("rank", "cum"))
    subject = _grouped(builder, f, of_times) if choose.one_in(2) else f.name
    return f.assigned(f"{subject}[{label!r}].{method}")


def look_around_in_all(builder, f):
    choose = builder.choose
    if choose.one_in(2):
        labels = choose.some(f.labels(*ANY), 4)
        return f"{f.name}[{labels}].{choose.pick('shift()', 'shift(-2)', 'ffill()', 'bfill(limit=2)')}"
    labels = choose.some(f.labels(*NUMBER), 3)
    if any(has_negative_zero(f.frame[label]) for label in labels):
        raise NoCandidate
    return f"{f.name}[{labels}].{choose.pick('diff()', 'cumsum()', 'cummax()', 'rolling(2).max()')}"


def place_in_groups(builder, f):
    choose, grouped = builder.choose, _grouped(builder, f)
    if choose.one_in(2):
        return f"{grouped}.{choose.pick('head', 'tail', 'nth')}({choose.pick(1, 2, -1)})"
    count = f"{choose.pick('cumcount', 'ngroup')}(ascending={not choose.one_in(3)})"
    return f.assigned(f"{grouped}.{count}")


def find_repeats(builder, f):
    keys, keep = f.keys(2), builder.choose.pick("first", "last", False)
    if builder.choose.one_in(2):
        return f"{f.name}[~{f.name}.duplicated({keys}, keep={keep!r})]"
    return f.assigned(f"{f.column(keys[0])}.duplicated(keep={keep!r})")


def merge_as_of(builder, f):
    choose, other = builder.choose, builder.some_frame()
    shared = [label for label in f.labels(*ANY) if other.kinds.get(label) == f.kinds[label]]
    shared = [label for label in shared if f.frame[label].dtype == other.frame[label].dtype]
    key = choose.among([label for label in shared if f.kinds[label] in (*NUMBER, "time")])
    f.require_values(key)
    dtype = f.frame[key].dtype
    if dtype.itemsize == 8 and dtype.kind == "u":
        raise NoCandidate
    by = [label for label in choose.some(shared, 2) if label != key and f.kinds[label] in ("int", "text")]
    # pandas measures distances in the key's own dtype, where they may overflow or round.
    directions = ("forward",) if dtype.itemsize < 8 or f.kinds[key] == "int" else ("forward", "nearest")
    options = choose.keywords(direction=directions, allow_exact_matches=(False,))
    if "nearest" in directions and choose.one_in(3):
        options += ", tolerance=" + ("1.5" if f.kinds[key] == "float" else "pd.Timedelta(hours=2)")
    left, right = (f"{side.name}.dropna(subset=[{key!r}]).sort_values({key!r})" for side in (f, other))
    return f"pd.merge_asof({left}, {right}, on={key!r}, by={by or None}{options})"


STEPS = (*[look_around] * 4, look_around_in_all, place_in_groups, find_repeats, merge_as_of)
