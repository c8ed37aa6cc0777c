"""Statements that move values between rows and columns, or sort them into bins."""

from generated.choices import NoCandidate
from generated.expressions import ANY, NUMBER, floats_of
from generated.grouping import aggregation

_LABELS = ("int", "text", "category", "bool", "time")


def tabulate(builder, f):
    choose = builder.choose
    down = f.label(*_LABELS)
    across = f.other_label([down], *_LABELS)
    value = f.other_label([down, across], *NUMBER)
    f.require_values(down, across, value)
    keys = [down, across]
    match choose.number(0, 3):
        case 0:
            function, filler = aggregation(builder, f, value, False), choose.keywords(fill_value=(0,))
            return f"{f.name}.pivot_table({value!r}, {down!r}, {across!r}, {function!r}{filler})"
        case 1:
            filler = choose.keywords(fill_value=(0,))
            return f"{f.name}.groupby({keys}).size().unstack({choose.pick(0, 1)}{filler})"
        case 2:
            rows = f"{f.name}.dropna(subset={keys}).drop_duplicates({keys})"
            return f"{rows}.pivot(index={down!r}, columns={across!r}{choose.keywords(values=(value,))})"
    rows = f.name if f.frame.index.is_unique else f"{f.name}.reset_index(drop=True)"
    shares = choose.keywords(normalize=(True, "index", "columns"))
    return f"pd.crosstab({rows}[{down!r}], {rows}[{across!r}]{shares})"


def lengthen(builder, f):
    key = f.label(*ANY)
    value = f.other_label([key], *ANY)
    f.require_values(value)
    dtype = f.frame[value].dtype
    alike = [label for label in f.labels(f.kinds[value]) if label != key and f.frame[label].dtype == dtype]
    if builder.choose.one_in(2):
        return f"{f.name}[{alike}].stack()"
    return f"{f.name}.melt({key!r}, {alike}, var_name='name', value_name='value')"


def encode(builder, f):
    label = f.label(*_LABELS)
    f.require_values(label)
    options = builder.choose.keywords(dtype=("int64",), dummy_na=(True,))
    return f"pd.get_dummies({f.name}, columns=[{label!r}]{options})"


def sort_into_bins(builder, f):
    choose = builder.choose
    edges = choose.pick("[-inf, 0, 1, inf]", "[-3, 0, 2, 50]", "[0.5, 1.5, 2.5, 100]")
    options = choose.keywords(right=(False,), include_lowest=(True,))
    labels = choose.pick(False, None, ["c", "a", "b"])
    return f.assigned(f"pd.cut({f.column(f.label(*NUMBER))}, {edges}, labels={labels}{options})")


def sort_by_quantiles(builder, f):
    choose, label = builder.choose, f.label(*NUMBER)
    values = floats_of(f.frame[label])
    if len(set(values)) < 2 or not (abs(values) < 1e9).all():
        raise NoCandidate
    dtype = f.frame[label].dtype
    if dtype.kind == "i" and values.max() - values.min() >= 2 ** (8 * dtype.itemsize - 1):
        raise NoCandidate  # pandas measures the range in the column's own dtype
    bins = choose.pick("pd.qcut({}, 2, duplicates='drop'", "pd.qcut({}, 4, duplicates='drop'", "pd.cut({}, 3")
    return f.assigned(f"{bins.format(f.column(label))}{choose.keywords(labels=(False,))})")


STEPS = (tabulate, tabulate, tabulate, lengthen, encode, sort_into_bins, sort_by_quantiles)
