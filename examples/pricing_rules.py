"""Row-wise pricing rules, written as plain Python. nock compiles `price` to one engine expression.

Usage: python -m nock pricing_rules.py [ROWS]
"""

import sys

import numpy as np
import pandas as pd

TAX = {"north": 0.2, "south": 0.07, "east": 0.19}
VOLUME_DISCOUNTS = [(100, 0.15), (50, 0.1), (10, 0.05)]


def discount(quantity: int) -> float:
    for least, rate in VOLUME_DISCOUNTS:
        if quantity >= least:
            return rate
    return 0.0


def price(order: pd.Series) -> float:
    amount = order["unit_price"] * order["quantity"] * (1 - discount(order["quantity"]))
    if pd.notna(order["coupon"]) and order["coupon"].startswith("SAVE"):
        amount = max(amount - int(order["coupon"][4:]), 0.0)
    if order["placed"].weekday() >= 5 and 20 <= amount < 500:
        amount += 4.5
    return round(amount * (1 + TAX.get(order["region"], 0.25)), 2)


rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
random = np.random.default_rng(1)
orders = pd.DataFrame(
    {
        "unit_price": random.integers(99, 5000, rows) / 100,
        "quantity": random.integers(1, 150, rows),
        "region": random.choice([*TAX, "abroad"], rows),
        "coupon": random.choice(np.array(["SAVE5", "SAVE20", "WELCOME", None]), rows),
        "placed": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(366, size=rows), "D"),
    }
)
orders["total"] = orders.apply(price, axis=1)
print(orders.groupby("region")["total"].agg(["size", "median", "max"]))
