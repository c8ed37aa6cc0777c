"""Statements that give each row a new value: by a table, by limits, by conditions or from text."""

from generated.expressions import ANY, NUMBER


def look_up(builder, f):
    choose, label = builder.choose, f.label(*NUMBER, "text", "category")
    keys = [f.sought_value(label) for _ in range(choose.pick(1, 2, 6))]
    if choose.one_in(4):
        pairs = ", ".join(f"{key}: {f.written_value(label)}" for key in keys)
        return f.assigned(f"{f.column(label)}.replace({{{pairs}}})")
    if choose.one_in(3):
        return f.assigned(f"{f.column(label)}.replace([{', '.join(keys)}], {f.written_value(label)})")
    entries = choose.pick((1, 2, -7), (0.5, 2), ("low", "high", "é"))
    mapping = ", ".join(f"{key}: {choose.among(entries)!r}" for key in keys)
    return f.assigned(f"{f.column(label)}.map({{{mapping}}})")


def clip(builder, f):
    label = f.label(*NUMBER, "time")
    low, high = f.written_value(label), f.written_value(label)
    limits = builder.choose.pick(f"{low}, {high}", f"lower={low}", f"upper={high}")
    return f.assigned(f"{f.column(label)}.clip({limits})")


def drop_missing(builder, f):
    choose = builder.choose
    options = choose.pick("", "how='all', ", "thresh=3, ")
    subset = choose.some(f.labels(*ANY), 2) if choose.one_in(3) else f.computable()
    return f"{f.name}.dropna({options}subset={subset})"


def parse_numbers(builder, f):
    choose, label = builder.choose, f.label(*NUMBER, "text")
    f.require_values(label)
    if f.kinds[label] == "text":
        return f.assigned(f"pd.to_numeric({f.column(label)}, errors='coerce')")
    return f.assigned(f"pd.to_numeric({f.column(label)}, downcast={choose.pick('integer', 'float')!r})")


def choose_with_numpy(builder, f):
    choose = builder.choose
    if choose.one_in(2):
        choices = choose.pick(("'low'", "'high'", "'é'"), ("1", "0", "-1"))
    else:
        choices = f.number(1), f.constant(), f.number(0)
    first, second = (f"({f.condition(1)}).fillna(False).astype(bool)" for _ in range(2))
    if choose.one_in(2):
        return f.assigned(f"np.where({first}, {choices[0]}, {choices[1]})")
    return f.assigned(f"np.select([{first}, {second}], [{choices[0]}, {choices[1]}], {choices[2]})")


def categorize(builder, f):
    choose, label = builder.choose, f.label("text", "int", "category")
    f.require_values(label)
    method = choose.pick(
        *("", "", ".cat.codes", ".cat.as_ordered()", ".cat.remove_unused_categories()"),
        f".cat.set_categories([{f.own_value(label)}])",
        f".cat.remove_categories([{f.own_value(label)}])",
    )
    return f.assigned(f"{f.column(label)}.astype('category'){method}")


STEPS = (look_up, look_up, clip, drop_missing, parse_numbers, choose_with_numpy, categorize)
