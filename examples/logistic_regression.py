"""Fits a logistic regression to a frame's values: pandas prepares them, and compiled loops descend the
gradient on all cores. It needs numba.

Usage: python logistic_regression.py [ROWS]
"""

import math
import sys

import numpy as np

import nock
import nock.pandas as pd

TRUE_WEIGHTS = {"income": -1.0, "debt": 2.0, "age": -0.5, "late_payments": 1.5}


def sample_loans(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    features = rng.normal(size=(rows, len(TRUE_WEIGHTS)))
    risk = 1 / (1 + np.exp(-features @ list(TRUE_WEIGHTS.values())))
    return pd.DataFrame(features * 10 + 50, columns=list(TRUE_WEIGHTS)).assign(
        defaulted=rng.random(rows) < risk
    )


@nock.jit(strict=True)
def descend(x: np.ndarray, y: np.ndarray, steps: int) -> np.ndarray:
    rows, columns = x.shape
    weights = np.zeros(columns)
    for _ in range(steps):
        gradient = np.zeros(columns)
        for i in nock.prange(rows):
            score = 0.0
            for j in range(columns):
                score += x[i, j] * weights[j]
            error = 1 / (1 + math.exp(-score)) - y[i]
            for j in range(columns):
                gradient[j] += error * x[i, j]
        weights -= 5 * gradient / rows
    return weights


@nock.jit(strict=True)
def fit(loans: pd.DataFrame, steps: int = 50) -> pd.Series:
    known = loans.dropna()
    features = known.drop(columns="defaulted")
    scaled = (features - features.mean()) / features.std()
    weights = descend(scaled.values, known["defaulted"].to_numpy(float), steps)
    return pd.Series(weights, index=features.columns)


if __name__ == "__main__":
    fitted = fit(sample_loans(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000))
    print(pd.DataFrame({"fitted": fitted, "true": TRUE_WEIGHTS}).round(2))
