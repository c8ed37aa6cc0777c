"""Random queries over the sample tables. Each has one answer, in whatever order rows are met.

Each table is also a Parquet file of its name, in the working folder.
"""

import itertools
import random
import re
from dataclasses import dataclass, field, replace

from sql import forms
from sql.oracle import KINDS

_KINDS = [*forms.CONSTANTS, "int", "int", "int", "text"]
_COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
_PLACE = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Scope:
    """Columns are (text, kind). Rows that agree in `identity` agree in everything."""

    columns: tuple = ()
    outer: tuple = ()
    identity: tuple = ()
    rows: "Scope | None" = None  # what aggregates read, in a query with groups
    size: int = 0  # how many subqueries may still nest


@dataclass
class Generator:
    random: random.Random
    names: itertools.count = field(default_factory=itertools.count)
    ctes: list = field(default_factory=list)
    params: list = field(default_factory=list)

    def chance(self, share):
        return self.random.random() < share

    def pick(self, items):
        return self.random.choice(items)

    def name(self, letter):
        return f"{letter}{next(self.names)}"

    # Expressions.

    def fill(self, form, scope, depth, same=None, suffix=""):
        def part(match):
            word = match[1]
            kind = same if word.lower() == "same" else word.lower()
            if kind in forms.CONSTANTS:
                return self.leaf(kind, scope) if word.isupper() else self.expr(kind, scope, depth - 1)
            return suffix if word == "F" else self.pick(word.split("|"))

        return _PLACE.sub(part, form)

    def column(self, kind, columns):
        fitting = [text for text, own in columns if own == kind]
        return self.pick(fitting) if fitting else None

    def leaf(self, kind, scope):
        if scope.rows and self.chance(0.5):
            return self.aggregate(kind, scope.rows)
        column = self.column(kind, scope.outer if self.chance(0.15) else scope.columns)
        if column and self.chance(0.85):
            return column
        if kind == "int" and self.chance(0.1):
            self.params.append(self.random.randrange(5))
            return f"CAST(${len(self.params)} AS BIGINT)"
        return f"CAST(NULL AS {forms.TYPES[kind]})" if self.chance(0.04) else self.pick(forms.CONSTANTS[kind])

    def expr(self, kind, scope, depth):
        if depth <= 0 or self.chance(0.35 if kind != "bool" else 0.1):
            return self.leaf(kind, scope)
        if scope.size and self.chance(0.3 if kind == "bool" else 0.15):
            return self.test_of_subquery(scope) if kind == "bool" else self.scalar_subquery(kind, scope)
        return self.fill(
            self.pick(forms.CHOICES if self.chance(0.2) else forms.SCALARS[kind]), scope, depth, kind
        )

    def filter(self, scope):
        return f" FILTER (WHERE {self.expr('bool', scope, 1)})" if self.chance(0.2) else ""

    def aggregate(self, kind, rows):
        """It reads no outer column, and some of its own, so that it belongs to this query."""
        rows = replace(rows, outer=(), size=0)
        value, order = self.column(kind, rows.columns), ", ".join(rows.identity)
        if value and self.chance(0.12):
            name = (
                "string_agg"
                if kind == "text" and self.chance(0.7)
                else self.pick(["first", "last", "any_value"])
            )
            return f"{name}({value}{', '.join(['', repr('+')]) * (name == 'string_agg')} ORDER BY {order})"
        form = self.pick(forms.FRAMED[kind] + forms.UNFRAMED.get(kind, []))
        return self.fill(form, rows, 2, suffix=self.filter(rows))

    # Subqueries.

    def inner(self, scope):
        """FROM and WHERE of a subquery, which is mostly correlated."""
        visible = scope.columns + scope.outer if self.chance(0.8) else ()
        text, inner = self.sources(Scope(outer=visible, size=scope.size - 1), self.pick([1, 1, 1, 2]))
        conditions = [self.expr("bool", inner, 2)] * self.chance(0.4)
        for _ in range(self.pick([0, 1, 1, 1, 2]) if visible else 0):
            conditions.append(self.link(inner.columns, visible))
        return f"FROM {text}" + (" WHERE " + " AND ".join(conditions) if conditions else ""), inner

    def link(self, left, right):
        kind = self.pick(["int"] * 9 + ["text", "date", "float", "decimal"])
        first, second = self.column(kind, left), self.column(kind, right)
        if not first or not second:
            return "true"
        if kind == "int" and self.chance(0.15):
            second = f"{second} {self.pick(['+ 1', '% 3'])}"
        return f"({first} {self.pick(['='] * 8 + _COMPARISONS + ['IS NOT DISTINCT FROM'])} {second})"

    def scalar_subquery(self, kind, scope):
        if self.chance(0.25):
            outer = Scope(outer=scope.columns + scope.outer, size=scope.size - 1)
            return f"({self.query([kind], outer, limit='LIMIT 1')})"
        clauses, inner = self.inner(scope)
        if self.chance(0.15) and "WHERE" not in clauses and len(inner.identity) == 1:
            return f"(SELECT {self.expr(kind, inner, 1)} {clauses} WHERE {inner.identity[0]} IS NULL)"
        having = f" HAVING count(*) {self.pick(_COMPARISONS)} {self.pick('012')}" if self.chance(0.15) else ""
        value = self.aggregate(kind, inner)
        if self.chance(0.3):
            value = f"coalesce({value}, {self.leaf(kind, Scope(inner.outer))})"
        return f"(SELECT {value} {clauses}{having})"

    def test_of_subquery(self, scope):
        kind = self.pick(["int", "int", "int", "text", "decimal"])
        if self.chance(0.3):
            query = self.query([kind], Scope(outer=scope.columns + scope.outer, size=scope.size - 1))
        else:
            clauses, inner = self.inner(scope)
            query = f"SELECT {self.expr(kind, inner, 1)} {clauses}"
        subject = self.expr(kind, replace(scope, size=0), 1)
        quantified = f"{subject} {self.pick(_COMPARISONS)} {self.pick(['ANY', 'ALL'])}"
        test = self.pick(["EXISTS", "NOT EXISTS", f"{subject} IN", f"{subject} NOT IN", quantified])
        return f"({test} ({query}))"

    # FROM.

    def derived(self, scope, prefix=""):
        kinds = ["int", *(self.pick(_KINDS) for _ in range(self.pick([1, 2, 3])))]
        return f"{prefix}({self.query(kinds, replace(scope, size=scope.size - 1))})", kinds

    def source(self, scope, beside):
        alias = self.name("t")
        if self.ctes and self.chance(0.4):
            text, kinds = self.pick(self.ctes)
        elif scope.size and beside and self.chance(0.15):
            text, kinds = self.derived(Scope(outer=scope.outer + beside, size=scope.size), "LATERAL ")
        elif scope.size and self.chance(0.2):
            text, kinds = self.derived(Scope(outer=scope.outer, size=scope.size))
        elif self.chance(0.05):
            kinds = ["int", self.pick(_KINDS)]
            rows = (", ".join(self.leaf(kind, Scope()) for kind in kinds) for _ in range(3))
            text = f"(VALUES ({'), ('.join(rows)}))"
        else:
            table = self.pick(
                ["big"] * (5 if beside or scope.outer else 20) + ["mid"] * 20 + ["few"] * 10 + ["nil"]
            )
            if self.chance(0.1):
                table = self.pick([f"'{table}.parquet'", f"read_parquet('{table}.parquet')"])
            return (
                f"{table} {alias}",
                tuple((f"{alias}.{name}", kind) for name, kind in KINDS.items()),
                (f"{alias}.id",),
            )
        names = ["k", *(f"c{place}" for place in range(1, len(kinds)))]
        columns = tuple((f"{alias}.{name}", kind) for name, kind in zip(names, kinds, strict=True))
        return f"{text} {alias}({', '.join(names)})", columns, tuple(text for text, _ in columns)

    def sources(self, scope, count):
        text, columns, identity = self.source(scope, ())
        for joined in range(1, count):
            other, more, own = self.source(scope, columns)
            kind = self.pick(
                [
                    "JOIN",
                    "JOIN",
                    "LEFT JOIN",
                    "LEFT JOIN",
                    "RIGHT JOIN",
                    "FULL JOIN",
                    "CROSS JOIN",
                    "SEMI JOIN",
                    "ANTI JOIN",
                ]
            )
            both = Scope(
                columns + more,
                scope.outer if kind == "JOIN" else (),
                size=int(scope.size > 0 and kind != "FULL JOIN" and self.chance(0.3)),
            )
            conditions = [self.link(columns, more)]
            conditions += [self.pick([self.link(columns, more), self.expr("bool", both, 2)])] * self.chance(
                0.3
            )
            is_stored = own[0].endswith(".id") or identity[0].endswith(".id")  # so no names meet across types
            if other.startswith("LATERAL"):
                text += self.pick(
                    [
                        f" CROSS JOIN {other}",
                        f" LEFT JOIN {other} ON true",
                        f" JOIN {other} ON {conditions[0]}",
                    ]
                )
            elif kind == "CROSS JOIN":
                text += f"{',' if joined == count - 1 else ' CROSS JOIN'} {other}"
            elif (
                count == 2
                and kind not in ("SEMI JOIN", "ANTI JOIN")
                and not scope.outer
                and self.chance(0.15)
            ):
                text += self.pick(
                    [f" {kind} {other} USING (k)"] * 3 + [f" NATURAL {kind} {other}"] * is_stored
                )
            else:
                text += f" {kind} {other} ON {self.pick([' AND '] * 5 + [' OR ']).join(conditions)}"
            if other.startswith("LATERAL") or kind not in ("SEMI JOIN", "ANTI JOIN"):
                columns, identity = columns + more, identity + own
        return text, replace(scope, columns=columns, identity=identity)

    # Windows.

    def way(self):
        return self.pick(["", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST", " ASC NULLS LAST"])

    def frame(self, unit, offsets):
        ends = ["UNBOUNDED PRECEDING", *(f"{n} PRECEDING" for n in reversed(offsets)), "CURRENT ROW"]
        ends += [*(f"{n} FOLLOWING" for n in offsets), "UNBOUNDED FOLLOWING"]
        first = self.random.randrange(len(ends) - 1)
        exclusion = self.pick([""] * 9 + [" EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"])
        return f" {unit} BETWEEN {ends[first]} AND {self.pick(ends[max(first, 1) :])}{exclusion}"

    def window(self, kind, scope, may_count_rows, inexact=False):
        scope = replace(scope, size=0)
        keys = [
            self.expr(self.pick(["int", "bool", "text"]), scope, 1) for _ in range(self.pick([0, 1, 1, 2]))
        ]
        partition = f"PARTITION BY {', '.join(keys)} " if keys else ""
        order_kind = self.pick(["int", "int", "float", "decimal", "date", "time", "text"])
        order = f"ORDER BY {self.expr(order_kind, scope, 1)}{self.way()}"
        offsets = {
            "text": [],
            "date": ["INTERVAL 2 DAY", "INTERVAL 1 MONTH"],
            "time": ["INTERVAL 3 HOUR", "INTERVAL 20 DAY"],
        }
        over = self.pick(
            [
                order,
                order + self.frame("RANGE", offsets.get(order_kind, [1, 3])),
                order + self.frame("GROUPS", [1, 2]),
                "",
            ]
        )
        choices = list(forms.INEXACT_FRAMED if inexact else forms.FRAMED[kind])
        if not over:
            choices += forms.INEXACT_UNFRAMED if inexact else forms.UNFRAMED.get(kind, [])
        if may_count_rows and self.chance(0.5):
            over = ", ".join([order, *scope.identity]) + self.pick(["", self.frame("ROWS", [1, 2, 20])])
            choices = list(forms.INEXACT_FRAMED if inexact else forms.FRAMED[kind])
            choices += (
                []
                if inexact
                else [
                    "{first_value|last_value}({same})",
                    "nth_value({same}, 2)",
                    "{first_value|last_value}({same} IGNORE NULLS)",
                ]
                * 2
            )
            if "ROWS" not in over[len(order) :] and not inexact:
                choices += [
                    "{lag|lead}({same})",
                    "{lag|lead}({SAME}, {0|2})",
                    "{lag|lead}({SAME}, {1|2} IGNORE NULLS)",
                ] * 2
                choices += ["row_number()", "ntile({2|3|50})"] * 3 * (kind == "int")
        elif over == order:
            choices += (
                ["{percent_rank|cume_dist}()"] * 2
                if inexact
                else ["{rank|dense_rank}()"] * 5 * (kind == "int")
            )
        form = self.pick(choices)
        clause = f" OVER ({partition}{over})"
        return self.fill(form, scope, 2, kind, self.filter(scope) + clause) + clause * ("{F}" not in form)

    # Queries.

    def groups(self, rows):
        keys = dict.fromkeys(self.pick(rows.columns) for _ in range(self.pick([0, 1, 1, 2, 3])))
        texts = [text for text, _ in keys]
        scope = Scope(tuple(keys), rows.outer, tuple(texts), rows, rows.size)
        if not texts:
            return "", replace(scope, identity=())
        if self.chance(0.7):
            return f" GROUP BY {', '.join(texts)}", scope
        listed, bits = ", ".join(texts), f"GROUPING({', '.join(texts)})"
        sets = [
            f"ROLLUP ({listed})",
            f"CUBE ({listed})",
            f"GROUPING SETS (({listed}), ())",
            f"GROUPING SETS ({listed})",
        ]
        return f" GROUP BY {self.pick(sets)}", replace(scope, identity=(*texts, bits))

    def inexact(self, scope):
        if scope.rows:
            rows = replace(scope.rows, size=0)
            return self.fill(
                self.pick(forms.INEXACT_FRAMED + forms.INEXACT_UNFRAMED), rows, 2, suffix=self.filter(rows)
            )
        return (
            self.window("float", scope, False, True)
            if self.chance(0.5)
            else self.fill(self.pick(forms.INEXACT), scope, 2)
        )

    def select(self, kinds, scope):
        text, scope = self.sources(scope, self.pick([1, 1, 1, 2, 2, 3]))
        alternatives = [self.expr("bool", scope, 3) for _ in range(self.pick([0, 0, 0, 0, 1, 1, 2, 2]))]
        conditions = [f"({' OR '.join(alternatives)})"] if alternatives else []
        if scope.outer and self.chance(0.7):
            conditions.append(self.link(scope.columns, scope.outer))
        text += " WHERE " + " AND ".join(conditions) if conditions else ""
        outputs = []
        if self.chance(0.35):
            clause, scope = self.groups(scope)
            text += clause + (
                f" HAVING {self.expr('bool', scope, 2)} OR count(*) > 1" if self.chance(0.3) else ""
            )
            outputs.append(self.aggregate(kinds[0], scope.rows))
        windows = self.chance(0.3)
        may_count_rows = bool(scope.identity)
        for kind in kinds[len(outputs) :]:
            if kind == "inexact":
                outputs.append(self.inexact(scope))
            elif windows and self.chance(0.7):
                outputs.append(self.window(kind, scope, may_count_rows))
                may_count_rows = False  # two of them could number equal rows differently
            elif kind == "int" and any("GROUPING" in part for part in scope.identity) and self.chance(0.5):
                outputs.append(scope.identity[-1])
            else:
                outputs.append(self.expr(kind, scope, self.pick([0, 1, 2, 3])))
        if windows and self.chance(0.15):
            text += f" QUALIFY {self.window('int', scope, may_count_rows)} <= 3"
        listed = ", ".join(f"{one} AS o{place}" for place, one in enumerate(outputs))
        if "inexact" in kinds or self.chance(0.85):
            return f"SELECT {listed} FROM {text}"
        if self.chance(0.8):
            return f"SELECT DISTINCT {listed} FROM {text}"
        order = ", ".join(f"o{place}{self.way()}" for place in range(len(outputs)))
        return f"SELECT * FROM (SELECT DISTINCT ON (o0) {listed} FROM {text} ORDER BY {order})"

    def query(self, kinds, scope, limit=None):
        text = self.select(kinds, scope)
        for _ in range(self.pick([0] * 9 + [1, 1, 2]) * ("inexact" not in kinds)):
            operation = self.pick(["UNION", "UNION", "UNION", "INTERSECT", "EXCEPT", "EXCEPT"]) + self.pick(
                ["", " ALL"]
            )
            other = self.select(kinds, replace(scope, size=min(scope.size, 1)))
            if operation.startswith("INTERSECT") and self.chance(0.7):
                text = f"({text}) UNION ALL (({other}) UNION ({other}))"
            text = f"({text}) {operation} ({other})"
        if "inexact" in kinds or not (limit or self.chance(0.2)):
            return text
        order = ", ".join(
            f"{place + 1}{self.way()}" for place in self.random.sample(range(len(kinds)), len(kinds))
        )
        limit = limit or self.pick(
            ["LIMIT 3", "LIMIT 7 OFFSET 1", "OFFSET 1", "FETCH FIRST 2 ROWS ONLY", "LIMIT ALL"]
        )
        return f"{text} ORDER BY {order} {limit}"


def generate(seed):
    """A query, its parameters, and whether it fixes the order of its rows."""
    generator = Generator(random.Random(seed))
    definitions = []
    for _ in range(generator.pick([0, 0, 0, 0, 1, 2])):
        text, kinds = generator.derived(Scope(size=2))
        generator.ctes.append((generator.name("w"), kinds))
        definitions.append(f"{generator.ctes[-1][0]} AS {text}")
    kinds = [generator.pick(_KINDS) for _ in range(generator.pick([1, 2, 3]))] + [
        "inexact"
    ] * generator.chance(0.2)
    query = generator.query(kinds, Scope(size=generator.pick([0, 1, 1, 2, 2])))
    query = f"WITH {', '.join(definitions)} {query}" if definitions else query
    # Some parameters went with the parts that were made and not used.
    used = list(dict.fromkeys(re.findall(r"\$(\d+)", query)))
    params = [generator.params[int(number) - 1] for number in used]
    query = re.sub(r"\$(\d+)", lambda match: f"${used.index(match[1]) + 1}", query)
    return query, params, re.search(r"(LIMIT \w+|OFFSET 1|ONLY)$", query) is not None
