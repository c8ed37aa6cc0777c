"""SQL and then scikit-learn: groups a shop's book buyers by the kinds of book that they buy.

The query has the shape of TPCx-BB's query 26: a join, a count for each class of item, and HAVING.

Usage: python customer_segments.py [NUMBER_OF_SALES]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import nock

CLASSES = 15
TASTES = 5

COUNTS = ",\n".join(
    f"count(CASE WHEN i.class_id = {number} THEN 1 END) AS class_{number}" for number in range(1, CLASSES + 1)
)
QUERY = f"""
    SELECT s.customer_id, {COUNTS}
    FROM sales s JOIN items i ON s.item_id = i.item_id
    WHERE i.category = 'Books' AND s.customer_id IS NOT NULL
    GROUP BY s.customer_id
    HAVING count(s.item_id) > 5
    ORDER BY s.customer_id
"""


def invent_tables(sale_count: int) -> dict[str, pd.DataFrame]:
    """Each customer has one of a few tastes, for three classes, and one sale in twenty has no customer."""
    random = np.random.default_rng(26)
    item = np.arange(CLASSES * 200)
    categories = np.where(item // CLASSES % 2, "Books", "Music")
    items = pd.DataFrame({"item_id": item, "class_id": item % CLASSES + 1, "category": categories})
    customer = random.integers(sale_count // 60, size=sale_count)
    liked = customer % TASTES * 3 + random.integers(3, size=sale_count)
    bought = np.where(random.random(sale_count) < 0.85, liked, random.integers(CLASSES, size=sale_count))
    sales = pd.DataFrame(
        {
            "customer_id": pd.arrays.IntegerArray(customer, random.random(sale_count) < 0.05),
            "item_id": random.integers(200, size=sale_count) * CLASSES + bought,
        }
    )
    return {"sales": sales, "items": items}


def segments(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each customer's counts, and the segment that k-means finds for them."""
    counts = nock.SQLContext(tables).sql(QUERY).set_index("customer_id")
    return counts.assign(segment=KMeans(TASTES, n_init=3, random_state=0).fit_predict(counts))


if __name__ == "__main__":
    found = segments(invent_tables(int(sys.argv[1]) if len(sys.argv) > 1 else 3_000_000))
    summary = (
        "SELECT segment, count(*) AS customers, avg(class_1) AS class_1, avg(class_4) AS class_4 "
        "FROM found GROUP BY 1 ORDER BY 1"
    )
    print(nock.sql(summary, found=found).round(1))
