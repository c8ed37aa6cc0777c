"""Statements that edit, test, split and explode strings."""

from generated.choices import NoCandidate

_EDITS = (
    *("lower()", "upper()", "title()", "capitalize()", "swapcase()", "zfill(4)", "center(15, 'é')"),
    *("repeat(2)", "removeprefix('a')", "slice_replace(1, 2, '本')", "replace('a', 'bb')"),
    *("replace('[a-e]+', '', regex=True)", r"replace(r'(\w) ', r'\1\1', regex=True)"),
)
_MEASURES = ("isalpha()", "islower()", "isdigit()", "istitle()", "count('t')", "count('[a-c]')", "find('e')")
_PICKS = (
    *("split(' ').str[0]", "split('e').str.len()", "get(1)", "findall('[a-e]').str.len()"),
    *(r"extract(r'(\w)e', expand=False)", "fullmatch('[a-z ]+')", "contains('B|É', case=False)"),
)


def _strings(f):
    label = f.label("text")
    f.require_values(label)
    return f.column(label)


def edit_text(builder, f):
    choose = builder.choose
    text = f"{_strings(f)}.str.{choose.among(_EDITS)}"
    more = choose.pick("", f".str.{choose.among(_MEASURES)}", f".str.cat({_strings(f)}, sep='-', na_rep='')")
    return f.assigned(text + more)


def pick_text(builder, f):
    return f.assigned(f"{_strings(f)}.str.{builder.choose.among(_PICKS)}")


def spread_text(builder, f):
    label = f.label("text")
    f.require_values(label)
    if f.frame[label].dtype == object and f.frame[label].hasnans:
        raise NoCandidate  # pandas treats `np.nan` itself in one way, and any other NaN in another
    return f"{f.column(label)}.str." + builder.choose.pick(
        "split(' ', expand=True)", "split('e', n=1, expand=True)", r"extract(r'(?P<x>\w)(?P<y>.)')"
    )


def explode_text(builder, f):
    choose = builder.choose
    label = choose.among("xyzak")
    lists = f"{_strings(f)}.str.{choose.pick('split', 'rsplit')}({choose.pick(' ', 'e', 'ab')!r})"
    return f"{f.name}.assign({label}={lists}).explode({label!r}{choose.keywords(ignore_index=(True,))})"


STEPS = (*[edit_text] * 4, *[pick_text, explode_text] * 2, spread_text)
