"""The table, and each function beside its rewriting as a Polars expression."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

TAX = {"north": 0.2, "south": 0.07, "east": 0.19, "west": 0.1, "islands": 0.0}
NAMES = ["  Ada Lovelace", "grace HOPPER ", "Émile Borel", "alan  turing", "Kurt Gödel", " Emmy Noether  "]
PARTICLES = ["ada", "alan", "kurt", "van", "de"]
DOMAINS = ["@example.com", "@mail.example.org", "@Example.NET", " (none)"]


def table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(7)

    def picked(words: list[str]) -> Any:
        return pa.array(words).take(random.integers(len(words), size=rows))

    def text(*parts: Any) -> pd.Series:
        return pd.Series(pc.binary_join_element_wise(*parts, "").cast(pa.large_string()), dtype="str")

    number = random.integers(1, 10**6, rows)
    digits = pa.array(number).cast(pa.string())
    columns = {
        "price": random.integers(100, 100_000, rows) / 100,
        "number": number,
        "quantity": random.integers(1, 200, rows),
        "member": random.random(rows) < 0.3,
        "region": text(picked([*TAX, "abroad"])),
        "name": text(picked(NAMES), digits, picked(["", " "])),
        "email": text(pa.scalar("user"), digits, picked(DOMAINS)),
    }
    return pd.DataFrame(columns)


def tax(price: float) -> float:
    if price < 100:
        return 0.0
    elif price < 500:
        return (price - 100) * 0.2
    return 80 + (price - 500) * 0.4


def total(row: Any) -> float:
    amount = row["price"] * row["quantity"]
    if row["quantity"] >= 100:
        amount *= 0.85
    elif row["member"] and amount > 500:
        amount *= 0.95
    return amount * (1 + TAX.get(row["region"], 0.25))


class Case(NamedTuple):
    """`columns` is one, whose values the function takes, or a list for its rows."""

    columns: Any
    function: Callable[[Any], Any]
    by_hand: pl.Expr


price, number, quantity, region, name, email = map(
    pl.col, ("price", "number", "quantity", "region", "name", "email")
)
_amount, _word = price * quantity, pl.element()
CASES = {
    "polynomial": Case("price", lambda x: 0.5 * x * x + 3 * x - 1, 0.5 * price * price + 3 * price - 1),
    "tax brackets": Case(
        "price",
        tax,
        pl.when(price < 100)
        .then(0.0)
        .when(price < 500)
        .then((price - 100) * 0.2)
        .otherwise(80 + (price - 500) * 0.4),
    ),
    "Collatz step": Case(
        "number",
        lambda n: 3 * n + 1 if n % 2 else n // 2,
        pl.when(number % 2 != 0).then(3 * number + 1).otherwise(number // 2),
    ),
    "roots and logarithms": Case("price", lambda x: math.sqrt(x) + math.log(x), price.sqrt() + price.log()),
    "clamp and round": Case(
        "price", lambda x: round(min(max(x, 10.0), 900.0) / 7, 2), (price.clip(10.0, 900.0) / 7).round(2)
    ),
    "labels": Case(
        "price",
        lambda x: "low" if x < 100 else "middle" if x < 700 else "high",
        pl.when(price < 100)
        .then(pl.lit("low"))
        .when(price < 700)
        .then(pl.lit("middle"))
        .otherwise(pl.lit("high")),
    ),
    "strip and lower": Case("name", lambda s: s.strip().lower(), name.str.strip_chars().str.to_lowercase()),
    "domain": Case(
        "email",
        lambda s: s.split("@")[1] if "@" in s else "",
        email.str.split_exact("@", 1).struct.field("field_1").fill_null(""),
    ),
    "tests of text": Case(
        "email",
        lambda s: s.endswith(".com") and len(s) > 21,
        email.str.ends_with(".com") & (email.str.len_chars() > 21),
    ),
    "dict look-up": Case("region", lambda s: TAX.get(s, 0.25), region.replace_strict(TAX, default=0.25)),
    "regular expression": Case("name", lambda s: re.sub(r"\d+", "#", s), name.str.replace_all(r"\d+", "#")),
    "loop over words": Case(
        "name",
        lambda s: " ".join(word[:4] for word in s.split(" ") if word and word not in PARTICLES),
        name.str.split(" ")
        .list.eval(_word.filter((_word != "") & ~_word.is_in(PARTICLES)).str.slice(0, 4))
        .list.join(" "),
    ),
    "loop over characters": Case(
        "email", lambda s: "".join(c for c in s if c.isdecimal()), email.str.replace_all(r"\D+", "")
    ),
    "rows: f-string": Case(
        ["region", "number"],
        lambda row: f"{row.region[:2].upper()}-{row.number}",
        pl.format("{}-{}", region.str.slice(0, 2).str.to_uppercase(), number),
    ),
    "rows: ratio": Case(["price", "quantity"], lambda row: row.price / row.quantity, price / quantity),
    "rows: pricing rules": Case(
        ["price", "quantity", "member", "region"],
        total,
        _amount
        * pl.when(quantity >= 100)
        .then(0.85)
        .when(pl.col("member") & (_amount > 500))
        .then(0.95)
        .otherwise(1.0)
        * (1 + region.replace_strict(TAX, default=0.25)),
    ),
}
