"""Cleaning up a contact list with string methods, `re` and `try`. nock compiles each function.

Usage: python -m nock text_cleanup.py [ROWS]
"""

import re
import sys

import numpy as np
import pandas as pd

PHONE = re.compile(r"(\d{3})\D*(\d{3})\D*(\d{4})")


def clean_name(name: str | float) -> str:
    if not isinstance(name, str):
        return "Unknown"
    if "," in name:
        last, _, first = name.partition(",")
        name = f"{first} {last}"
    return " ".join(name.split()).title()


def clean_phone(text: str) -> str | None:
    found = PHONE.search(text)
    return f"({found[1]}) {found[2]}-{found[3]}" if found else None


def clean_amount(text: str) -> float:
    try:
        return float(text.strip("$€ ").replace(",", ""))
    except ValueError:
        return np.nan


rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
random = np.random.default_rng(1)
names = np.array(["  ada LOVELACE", "Hopper, Grace", "émile  borel ", "GÖDEL,kurt", None])
contacts = pd.DataFrame(
    {
        "name": random.choice(names, rows),
        "phone": random.choice(["202-555-0143", "(303) 555 0198", "tel. 4155550112", "ask"], rows),
        "amount": random.choice(["$1,200.50", " 80 €", "n/a", "15"], rows),
    }
)
contacts = contacts.assign(
    name=lambda table: table["name"].apply(clean_name),
    phone=lambda table: table["phone"].map(clean_phone),
    amount=lambda table: table["amount"].map(clean_amount),
)
print(
    contacts.groupby("name").agg(phones=("phone", "count"), first=("phone", "first"), most=("amount", "max"))
)
