"""Random functions of a value or a row, as source text, and random tables to apply them to."""

import datetime
import math
import re

import numpy as np
import pandas as pd

from differential.samples import on_backend

NAN, INF = math.nan, math.inf
WORDS = [
    "",
    "a",
    "apple",
    "Banana split",
    " pad ",
    "a,b,c",
    "12",
    "-7",
    "3.5",
    "1e3",
    " 4_2 ",
    "x@y.org",
    "A-1",
]
ODD_WORDS = [
    *(
        "é",
        "e\u0301",
        "ß",
        "ΟΔΟΣ",
        "日本語のテキスト",
        "🙂x",
        "İi",
        "\u2003wide\u00a0",
        "a\nb\n",
        "nul\0in",
        "ǅ",
        "٣",
    ),
    *("\x1f1", "nan", "-inf", "a string too long to be stored inline", "99999999999999999999"),
]
STAMPS = [
    "2020-02-29 12:30:45",
    "1969-12-31 23:59:59.5",
    "2021-01-03",
    "1995-03-15",
    "2024-12-31 06:00:00.000123",
]

# For each column, its sort, its dtype, its everyday values and its odd ones.
COLUMNS = {
    "i": ("int", "int64", [0, 1, 2, 3, -1, -4, 7, 12, 100, 2500], [2**63 - 1, -(2**63), 2**53 + 1, 2**31]),
    "j": ("int", "int64", [1, 2, 3, 5, -2, 0], [2**62]),
    "tiny": ("int", "int8", [0, 1, 5, -3, 100], [127, -128]),
    "u": ("int", "uint64", [0, 1, 9], [2**64 - 1, 2**63]),
    "x": (
        "num",
        "float64",
        [0.0, 0.5, 1.0, 2.675, -1.5, 2.5, 19.99, 1234.565],
        [NAN, NAN, INF, -INF, -0.0, 1e308, 5e-324],
    ),
    "y": ("num", "float64", [0.25, 1.0, -3.0, 0.1, 100.0], [NAN, 2.0**63, 1e-7, 1e16]),
    "single": ("num", "float32", [0.0, 0.1, 2.5, -8.0], [NAN, 3e38]),
    "b": ("bool", "bool", [True, False], [True]),
    "s": ("str", "str", WORDS, [None, None, None, *ODD_WORDS]),
    "t": ("str", "str", ["a", "b", "apple", "c,d"], [None, "", "é"]),
    "o": ("str", "object", WORDS, [None, None, *ODD_WORDS]),
    "when": ("time", "datetime64[us]", STAMPS, [None, "1900-03-01"]),
}
FRAMES = (
    ("i", "j"), ("i", "x"), ("x", "y"), ("i", "tiny", "single"), ("tiny", "u"), ("i", "x", "b"), ("s", "t"),
    ("i", "x", "s"), ("i", "j", "x", "y", "b", "s", "t", "when"), ("o", "single", "tiny", "when"),
)  # fmt: skip

PRELUDE = """
RATES = {"a": 0.5, "apple": 2, "b": -1.25, "": 0, "é": 7, "12": 12}
NAMES = {0: "zero", 1: "one", 2.5: "more", 3: "three", 100: "many"}
PAIRS = {("a", 1): 10, ("apple", 2): 20}
BANDS = [(0, "none"), (2, "low"), (50, "high")]
DIGITS = re.compile(r"(\\d+)(\\.\\d)?")
LIMIT = np.float64(2.5)
KEY = np.str_("apple")
START = pd.Timestamp("2000-01-01")

def clamp(value, low=0, *, high=10):
    if value < low:
        return low
    return high if value > high else value

def scaler(factor):
    return lambda value: value * factor

double = scaler(2)

def band(value):
    for limit, name in BANDS:
        if value <= limit:
            return name
    return "huge"

def tally(text):
    score = 1
    for one in text:
        if one in "ae":
            score += 2
        elif not one.isascii():
            score -= 1
    return score

def initial(text):
    for word in text.split(","):
        if word[0].isalpha():
            return word[0]
    return "?"

def as_number(text, otherwise):
    try:
        return float(text)
    except (ValueError, TypeError):
        return otherwise
"""
SCOPE = {"math": math, "np": np, "pd": pd, "re": re, "datetime": datetime}

CONSTANTS = {
    "int": ["0", "1", "2", "3", "-1", "10", "100", "True"],
    "num": ["0.5", "2.0", "-1.5", "0.1", "LIMIT", "1e3"],
    "str": ["'a'", "''", "'apple'", "' '", "'é'", "'1'"],
    "bool": ["True", "False"],
    "time": ["START"],
}
# Each {sort} is filled with a smaller tree.
FORMS = {
    "int": [
        "({int} + {int})", "({int} - {int})", "({int} * {int})", "({int} // {int})", "({int} % {int})",
        "({int} // 3)", "({int} % 7)", "(-{int})", "abs({int})", "({int} ** 2)", "min({int}, {int})",
        "max({int}, {int}, {int})", "len({str})", "int({num})", "round({num})", "int({bool})",
        "math.floor({num})", "math.ceil({num})", "{str}.find('a')", "{str}.find({str})", "{str}.count('p')",
        "len({str}.split())", "{time}.year", "{time}.month", "{time}.weekday()", "{time}.hour",
        "({time} - START).days", "(int({int}) & 6)", "(int({int}) >> 1)", "divmod({int}, 4)[1]",
        "({bool} + {bool})", "sum(k * {int} for k in (1, 2))", "[5, 6, 7][len({str}) % 4]",
        "({int} or {int})", "double({int})", "len(re.findall('[a-c]', {str}))", "round(int({int}), -1)",
        "sum(c.isalpha() for c in {str})", "sum([len(w) - 1 for w in {str}.split(',') if w])",
        "ord({str}[:1])", "math.floor(math.log(abs({num}) + 1, 10))", "tally({str})",
        "{time}.isocalendar()[0]", "{time}.week",
        "PAIRS.get(({str}, {int}), -1)", "len([k for k in (1, 2, 3) if k > {num}])",
    ],
    "num": [
        "{int}", "({num} + {num})", "({num} - {int})", "({num} * {num})", "({num} / {num})", "({int} / 4)",
        "({num} // {num})", "({num} % 2)", "(-{num})", "abs({num})", "({num} ** 2)", "min({num}, {num})",
        "max({num}, {int})", "round({num}, 2)", "round({num}, 1)", "float({int})", "math.sqrt(abs({num}))",
        "math.sqrt({num})", "np.sqrt(float({num}))", "np.float64({num})", "np.floor(float({num}))",
        "math.fabs({num})", "clamp({num})", "clamp({num}, -1, high={num})", "RATES.get({str}, {num})",
        "RATES.get({str}, 0)", "as_number({str}, {num})", "({num} and {num})", "sum([{num}, {num}, 0.1])",
        "np.round(float({num}), 1)", "({time} - START).total_seconds()", "max(({num}, {num}), key=abs)",
    ],
    "bool": [
        "({num} < {num})", "({num} >= {int})", "({int} == {int})", "({num} != {num})",
        "({num} < {num} <= {num})", "({str} == {str})", "({str} < {str})", "({bool} and {bool})",
        "({bool} or {bool})", "(not {any})", "bool({any})", "({int} in (1, 2, 100))",
        "({num} not in [0, 2.5])",
        "({str} in {{'a', 'apple', 'é'}})", "({str} in RATES)", "('a' in {str})", "({str} in {str})",
        "{str}.startswith('a')", "{str}.endswith(('e', 'c'))", "{str}.startswith({str})", "{str}.isdigit()",
        "{str}.isalpha()", "{str}.islower()", "pd.isna({any})", "pd.notna({any})", "math.isnan({num})",
        "np.isfinite({num})", "({any} is None)", "isinstance({any}, str)", "isinstance({any}, (int, float))",
        "bool(re.search(r'^\\w+$', {str}))", "(re.match('a.p', {str}) is not None)", "({time} > START)",
        "any(k in {str} for k in ('pp', '@'))", "all([{bool}, {bool}])", "(({int}, {str}) == (1, 'a'))",
        "(({int}, {num}) < (2, 1))", "({bool} & {bool})", "({int} in range(3))",
        "any(c.isdigit() for c in {str})", "all(len(w) > 1 for w in {str}.split())", "{time}.is_quarter_end",
        "({str} == KEY)",
    ],
    "str": [
        "({str} + {str})", "{str}.upper()", "{str}.lower()", "{str}.title()", "{str}.strip()",
        "{str}.lstrip('a ')", "{str}.replace('a', 'bb')", "{str}[:2]", "{str}[1:-1]", "{str}[::-1]",
        "{str}[0]", "{str}[-1:]", "{str}[:len({str})]", "{str}.split(',')[0]", "{str}.split(',')[-1]",
        "{str}.split(',')[1]", "{str}.split('p')[-3]", "{str}.replace('a', {str})", "{str}[{int}:{int}]",
        "{str}.split()[0]", "{str}.partition('@')[2]", "'-'.join({str}.split())", "{str}.zfill(4)",
        "{str}.center(7, '*')", "{str}.removeprefix('a')", "str({int})", "str(float({num}))", "str({bool})",
        "'{{}}: {{:.1f}}'.format({str}, {num})", "format({num}, ',.2f')", "format(float({num}), '+08.1%')",
        "format(int({int}), '>5,d')", "format({str}, '^6')", "('%s=%5.2f' % ({str}, {num}))",
        "re.sub(r'\\s+', '_', {str})", "re.sub(r'(\\w)(\\w)', r'\\2\\1', {str})", "band({num})",
        "NAMES.get({num}, 'other')", "({str} or {str})", "('ab' * (len({str}) % 3))", "max({str}, {str})",
        "(m.group(1) if (m := DIGITS.search({str})) else '')", "{time}.strftime('%Y/%m/%d')",
        "', '.join(k for k in ('p', 'q') if {bool})", "{time}.day_name()",
        "' '.join([w.title() for w in {str}.split() if w != 'a'])", "'+'.join({str}.split(',')[1:3])",
        "next((n for k, n in BANDS if {num} <= k), 'top')",
        "''.join(c.upper() for c in {str} if c not in 'a, ')", "initial({str})",
        "''.join([w[1] for w in {str}.split()])", "next((w for w in {str}.split('p') if w), '-')",
    ],
    "time": ["({time} + pd.Timedelta(days=40))", "max({time}, START)"],
}  # fmt: skip
# The last digit of these may differ from pandas', so nothing is computed from them.
ROUGH = [
    "math.log({num})",
    "math.exp({num})",
    "np.log1p(float({num}))",
    "math.sin({num})",
    "(abs({num}) ** 0.3)",
]
F_STRINGS = ['f"{{{str}}}-{{{int}}}"', 'f"{{{num}:.2f}} {{{str}!s:>4}}"']
# A reckless function has these in any place, whatever belongs there.
ODD_CONSTANTS = [
    "None", "pd.NA", "pd.NaT", "np.nan", "math.inf", "(-0.0)", "(2**63)", "(10**30)", "np.int8(100)",
    "np.uint64(3)", "np.float32(0.1)", "np.True_", "(1, 2)", "[]", "RATES", "b'a'", "START",
    "datetime.date(2000, 1, 1)", "datetime.timedelta(hours=36)", "clamp", "math",
]  # fmt: skip
ODDITIES = [
    *ODD_CONSTANTS, "{any}", "{any}", "{any}", "({any}, {any})", "[{any}]", "{{'a': {any}}}",
    "({num} ** min({int}, 70))", "({any} | {any})", "({any} ^ {any})", "(~{int})", "(+{any})", "({int} << 3)",
    "({any} is {any})", "({any} in ({any}, np.nan))", "({any} == {any})", "({any} * {any})",
    "({any} - {any})", "{str}[{int}]", "{str}[{int}:{int}]", "{str}.split(',')", "{str}.rsplit(None, 1)",
    "{str}.index('a')", "{str}.removesuffix({str})", "{str}.endswith({str})", "int({str})", "float({any})",
    "repr({any})", "str({any})", "round({num}, -1)", "round({num}, {int})", "np.int32({any})",
    "np.float32({any})", "np.minimum({num}, {num})", "np.abs({any})", "np.clip({num}, 0, 5)",
    "np.sign({num})", "np.ceil({any})", "np.power({int}, 2)", "np.mod({num}, {num})", "math.pow({int}, 2)",
    "math.trunc({any})", "{num}.is_integer()", "{num}.item()", "{num}.round(1)", "format({any}, '6')",
    "format({num}, '.3e')", "format({num}, '010g')", "('%d %-4s' % ({num}, {any}))", "type({any})",
    "list({any})", "sum({any})", "{time}.date()", "({time} - {time})", "str({time})",
    "re.split('[, ]', {str})", "DIGITS.fullmatch({str})[0]", "DIGITS.search({str}).groups()[1]",
    "NAMES[{any}]", "BANDS[{int}][1]", "dict(BANDS).get({any})", "{str}.translate({{97: 'xy', 112: None}})",
]  # fmt: skip
_HOLE = re.compile(r"\{\{|\}\}|\{(\w+)\}")


class Writer:
    def __init__(self, random, leaves, is_reckless=False):
        self.random = random
        self.is_reckless = is_reckless
        self.leaves = {sort: list(leaves.get(sort, ())) for sort in CONSTANTS}
        self.variables = 0
        self.in_comprehension = False

    def tree(self, sort, depth):
        random = self.random
        if self.is_reckless and random.random() < 0.12:
            return (
                self.fill(random.choice(ODDITIES), max(depth, 1)) if depth else random.choice(ODD_CONSTANTS)
            )
        if sort == "any":
            sort = random.choice([own for own, leaves in self.leaves.items() if leaves])
        if depth == 0 or random.random() < 0.15:
            return self.leaf(sort)
        if random.random() < 0.12:
            return self.fill(f"({{{sort}}} if {{bool}} else {{{sort}}})", depth)
        forms = [form for form in FORMS[sort] if ":=" not in form or not self.in_comprehension]
        # Forms that can use the function's argument are preferred.
        tries = [random.choice(forms) for _ in range(4)]
        return self.fill(next((form for form in tries if self.is_useful(form)), tries[0]), depth)

    def is_useful(self, form):
        return any(
            self.leaves.get(hole) or (hole == "num" and self.leaves["int"]) for hole in _HOLE.findall(form)
        )

    def leaf(self, sort):
        own = self.leaves[sort] + self.leaves["int"] * (sort == "num")
        leaf = self.random.choice(own if own and self.random.random() < 0.75 else CONSTANTS[sort])
        return leaf if leaf[0].isalpha() or leaf[0] == "'" else f"({leaf})"

    def fill(self, form, depth):
        outer, self.in_comprehension = self.in_comprehension, self.in_comprehension or " for " in form
        text = _HOLE.sub(lambda hole: self.tree(hole[1], depth - 1) if hole[1] else hole[0][0], form)
        self.in_comprehension = outer
        return text

    def result(self, sort):
        roll = self.random.random()
        if roll < 0.06 and sort != "bool":
            return self.random.choice(["None", "np.nan"])
        if roll < 0.2 and sort == "num":
            return self.fill(self.random.choice(ROUGH), 2)
        if roll < 0.3 and sort == "str":
            return self.fill(self.random.choice(F_STRINGS), 1)
        return self.tree(sort, 3) if sort != "bool" else f"bool({self.tree(sort, 3)})"

    def statements(self, sort, depth):
        """Lines, after which some rows may still go on."""
        random, lines = self.random, []
        for _ in range(random.randint(0, 2)):
            kind = random.choice(
                ["assign", "assign", "if", "if", "update", "loop", "try", "guard", "list", "raise"]
            )
            own = random.choice(["int", "num", "str"])
            name = f"v{self.variables}"
            self.variables += 1
            if kind == "if" and depth:
                for word in ["if", "elif", "else"][: random.randint(1, 3)]:
                    lines.append("else:" if word == "else" else f"{word} {self.tree('bool', 2)}:")
                    lines += self.block(sort, depth - 1, random.random() < 0.7)
            elif kind == "guard":
                lines += [
                    f"if pd.isna({self.leaf(self.sort_of_input())}):",
                    f"    return {self.result(sort)}",
                ]
            elif kind == "try" and depth:
                errors = random.choice(
                    ["Exception", "(ValueError, ZeroDivisionError)", "TypeError", "LookupError"]
                )
                lines += ["try:", *self.block(sort, depth - 1, True), f"except {errors}:"]
                lines += self.block(sort, 0, random.random() < 0.5)
            elif kind == "raise":
                lines += [f"if {self.tree('num', 1)} > 2000:", "    raise KeyError('too large')"]
            else:
                lines += self.assignment(kind, name, own)
                self.leaves["str" if kind == "list" else own].append(name)
        return lines

    def loop_over_pieces(self, name, result_sort):
        """Most read only their item, and so become the engine's."""
        random = self.random
        inner = Writer(random, {"str": ["w"] * 4 + self.leaves["str"] * (random.random() < 0.1)})
        start, update = random.choice(
            [
                ("1", " += {int}"),
                ("'>'", " += {str}"),
                ("[]", ".append({str})"),
                ("''", " = {str}"),
            ]
        )
        update = name + inner.fill(update, 1)
        leaving = random.choice(
            ["break", "continue", f"return {inner.result(result_sort)}", update, f"{update}; break"]
        )
        body = [f"if {inner.tree('bool', 1)}:", f"    {leaving}", random.choice([update, "pass"])]
        if random.random() < 0.2:
            body = [
                "try:",
                *(f"    {line}" for line in body),
                "except IndexError:",
                f"    {random.choice(['continue', 'break'])}",
            ]
        head = f"for w in {self.tree('str', 1)}.split({random.choice(['', repr(','), repr('p')])}):"
        lines = [f"{name} = {start}", head, *(f"    {line}" for line in body)]
        return [*lines, f"{name} = '|'.join({name})"] if start == "[]" else lines

    def assignment(self, kind, name, sort):
        if kind == "list":
            lines = [f"{name} = []"]
            for _ in range(2):
                lines += [f"if {self.tree('bool', 1)}:", f"    {name}.append({self.tree('str', 1)})"]
            return [*lines, f"{name} = '|'.join({name})"]
        if kind == "update":
            first = f"{name}, other = {self.tree(sort, 1)}, {self.tree(sort, 1)}"
            return [first, f"if {self.tree('bool', 2)}:", f"    {name} += other"]
        lines = [f"{name} = {self.tree(sort, 2)}"]
        if kind == "loop":
            ending = self.random.choice(["break", "continue", "pass"])
            lines += ["for step in (1, 2, 5):", f"    if {self.tree('num', 1)} < step:", f"        {ending}"]
            lines.append(f"    {name} = {name} + {'str(step)' if sort == 'str' else 'step'}")
        return lines

    def sort_of_input(self):
        return self.random.choice([sort for sort, leaves in self.leaves.items() if leaves])

    def block(self, sort, depth, returns):
        outer = {own: list(leaves) for own, leaves in self.leaves.items()}
        lines = self.statements(sort, depth) + [f"return {self.result(sort)}"] * returns
        self.leaves = outer
        return [f"    {line}" for line in lines or ["pass"]]


def random_table(random, names):
    length, oddness = random.randint(1, 9), random.choice([0, 0, 0.15, 0.4])
    backend = random.choice(["numpy", "numpy", "numpy", "masked", "arrow"])
    columns = {}
    for name in names:
        _, dtype, usual, odd = COLUMNS[name]
        values = [random.choice(odd if random.random() < oddness else usual) for _ in range(length)]
        column = pd.Series(list(map(pd.Timestamp, values)) if name == "when" else values, dtype=dtype)
        nulls = np.array([random.random() < oddness / 2 for _ in range(length)])
        columns[name] = column if name == "o" else on_backend(column, backend, nulls)
    return pd.DataFrame(columns)


def leaves_of(spelled):
    leaves = {}
    for name, leaf in spelled.items():
        leaves.setdefault(COLUMNS[name][0], []).append(leaf)
    return leaves


def random_case(random, is_reckless=False):
    """A table, the source of a function `f`, and the call to make on `df`."""
    if random.random() < 0.5:
        names = random.choice(FRAMES)
        call = "df.apply(f, axis=1)"
        spelled = {name: random.choice([f"v.{name}", f"v['{name}']"]) for name in names}
    else:
        names = [random.choice(list(COLUMNS))]
        call = random.choice(["{}.apply(f)", "{}.map(f)", "{}.map(f, na_action='ignore')", "df.map(f)"])
        call, spelled = call.format(f"df['{names[0]}']"), {names[0]: "v"}
    sort = random.choice(["int", "num", "num", "str", "str", "bool"])
    source = "\n".join(["def f(v):", *Writer(random, leaves_of(spelled), is_reckless).block(sort, 2, True)])
    # CPython calls the functions of a module otherwise if it has seen the import.
    imports = random.choice(["", "import math, re, numpy as np, pandas as pd\n"])
    return random_table(random, names), imports + source, call


RECORDS = [
    "({}, {})",
    "[{}, {}]",
    "{{'b': {}, 'a': {}}}",
    "pd.Series([{}, {}])",
    "pd.Series({{'b': {}, 'a': {}}})",
]


def random_loop(random):
    """The same, for a loop over the pieces of a string."""
    lines = [*Writer(random, {"str": ["v"]}).loop_over_pieces("kept", "str"), "return str(kept)"]
    if random.random() < 0.3:
        lines = [
            "try:",
            *(f"    {line}" for line in lines),
            "except (IndexError, TypeError):",
            "    return str(kept)",
        ]
    call = random.choice(["df.s.apply(f)", "df.s.fillna('').map(f)"])
    return random_table(random, ["s"]), "\n    ".join(["def f(v):", *lines]), call


def random_record(random):
    """The same, for a function that gives two values."""
    names = random.choice(FRAMES)
    call = random.choice(["df.apply(f, axis=1)", "df.apply(f, axis=1, result_type='expand')", None])
    spelled = {name: f"v['{name}']" for name in names} if call else {random.choice(names): "v"}
    writer = Writer(random, leaves_of(spelled))
    fields = (
        writer.fill("({any} if {bool} else None)", 1) if random.random() < 0.2 else writer.tree("any", 1)
        for _ in "ab"
    )
    source = f"def f(v):\n    return {random.choice(RECORDS).format(*fields)}"
    return random_table(random, names), source, call or f"df['{next(iter(spelled))}'].apply(f)"


# Their values are halves, so every sum is exact and so is whatever is computed from it.
REDUCTIONS = {
    "int": ["len({})", "{}.count()", "({} > 1).sum()", "{}.nunique()", "{}.size"],
    "num": ["{}.sum()", "{}.mean()", "{}.min()", "max({})", "{}.median()", "{}.iloc[-1]", "({} * 2).max()"],
    "bool": ["({} < 0).any()", "({} != 3).all()"],
}
SUMMARIES = [
    "df.groupby('k').x.agg(f)", "df.groupby('k').i.apply(f)", "df.groupby('k').x.transform(f)",
    "df.groupby('k').apply(lambda g: pd.Series({'a': f(g.x[g.i > 0]), 'n': len(g)}))",
    "df.groupby('k').filter(lambda g: bool(f(g.x)))", "df.x.rolling(2).apply(f)",
    "df.x.rolling(3, min_periods=1).apply(f)", "df[['i', 'x']].expanding(2).apply(f)",
]  # fmt: skip


def random_summary(random):
    """The same, for a function of a group or a window."""
    length, call = random.randint(1, 12), random.choice(SUMMARIES)
    choices = {
        "k": [1, 2, 3],
        "i": [0, 1, 3, -2, 8],
        "x": [0.5, 1.0, 3.0, -2.5, 40.0, random.choice([7.0, NAN])],
    }
    table = pd.DataFrame({name: random.choices(values, k=length) for name, values in choices.items()})
    leaves = {
        sort: [
            form.format("v")
            for form in forms
            if "groupby" in call or ("unique" not in form and "count" not in form)
        ]
        for sort, forms in REDUCTIONS.items()
    }
    return table, "\n".join(["def f(v):", *Writer(random, leaves).block("num", 1, True)]), call
