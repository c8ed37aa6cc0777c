"""Statements that aggregate and transform groups."""

from generated.expressions import ANY, NUMBER, ORDERED

_FUNCTIONS = {
    **dict.fromkeys(ORDERED, ("count", "min", "max", "nunique")),
    **dict.fromkeys(NUMBER, ("sum", "mean", "count", "min", "max", "nunique", "sum", "median", "std", "var")),
    "bool": ("sum", "any", "all", "mean", "max", "count"),
    "category": ("count", "nunique"),
}


def aggregation(builder, f, label, grouped):
    extra = ("first", "last", "size") if grouped and f.kinds[label] != "category" else ()
    function = builder.choose.among(_FUNCTIONS[f.kinds[label]] + extra)
    builder.note_reduction(f.frame[label], function)
    return function


def group(builder, f):
    choose = builder.choose
    keys = f.labelling_keys(3 if choose.one_in(3) else 1)
    options = choose.keywords(as_index=(False,), sort=(False,), dropna=(False,))
    grouped = f"{f.name}.groupby({keys[0] if len(keys) == 1 and choose.one_in(2) else keys!r}{options})"
    rest = [label for label in f.labels(*ANY) if label not in keys]
    form = choose.number(0, 5)
    if form == 5 or not rest:
        return f"{grouped}.size()"
    pairs = [
        (label, aggregation(builder, f, label, True)) for label in choose.some(rest, 3 if form < 3 else 1)
    ]
    label, function = pairs[0]
    if form <= 1:
        spelling = "{}={!r}" if form == 0 else "{}=pd.NamedAgg{!r}"
        return f"{grouped}.agg({', '.join(map(spelling.format, 'xyz', pairs))})"
    if form == 2:
        return f"{grouped}.agg({dict(pairs)})"
    if form == 3 and choose.one_in(3):
        labels = f.apart([own for own in rest if f.kinds[own] == f.kinds[label]][:3])
        for own in labels:
            builder.note_reduction(f.frame[own], function)
        return f"{grouped}[{labels}].{function}()"
    if form == 3:
        return f"{grouped}[{label!r}].{function}()"
    return f"{grouped}[{label!r}].agg({sorted({function, aggregation(builder, f, label, True)})})"


def transform(builder, f):
    keys = f.keys(2)
    label = f.other_label(keys, *ANY)
    options = builder.choose.keywords(sort=(False,), dropna=(False,))
    function = aggregation(builder, f, label, True)
    return f.assigned(f"{f.name}.groupby({keys}{options})[{label!r}].transform({function!r})")


def locate_extremes(builder, f):
    keys = f.labelling_keys(2)
    label = f.other_label(keys, *NUMBER, "time", "duration")
    f.require_values(label, *keys)
    f.require_flat_index()
    rows = f"{f.name}.dropna(subset=[{label!r}])"
    return f"{rows}.groupby({keys})[{label!r}].{builder.choose.pick('idxmin', 'idxmax')}()"


def count_in_groups(builder, f):
    choose, keys = builder.choose, f.labelling_keys(3)
    f.require_values(*keys)
    options = choose.keywords(normalize=(True,), ascending=(True,))[2:]
    if len(keys) == 1:
        return f"{f.column(keys[0])}.value_counts(dropna={choose.one_in(2)}, {options})"
    if choose.one_in(2):
        return f"{f.name}[{keys}].value_counts({options})"
    return f"{f.name}.groupby({keys[1:]})[{keys[0]!r}].value_counts({options})"


STEPS = (*[group] * 4, transform, transform, locate_extremes, count_in_groups)
