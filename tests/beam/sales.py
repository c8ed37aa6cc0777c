"""Small tables of rows, for pipelines and for pandas."""

from typing import NamedTuple

import apache_beam as beam
import pandas as pd

from differential.reference import reference_pandas


class Sale(NamedTuple):
    id: int
    item: int
    shop: str
    amount: float


class Item(NamedTuple):
    item: int
    weight: int


SALES = [Sale(n, n * 7 % 5, "abc"[n % 3], n * 11 % 13 / 2) for n in range(30)]
ITEMS = [Item(n, 10 * n) for n in range(5)]


def rows_of(into, rows, cls=None):
    cls = cls or type(rows[0])
    return into | cls.__name__ >> beam.Create(rows, reshuffle=False).with_output_types(cls)


def in_pandas(function, *inputs):
    with reference_pandas():
        return function(*map(pd.DataFrame, inputs))


def tuples(rows):
    return sorted(map(tuple, rows))


def as_rows(frame):
    return sorted(frame.itertuples(index=False, name=None))
