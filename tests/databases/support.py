import contextlib
import sqlite3

import pandas as pd
import psycopg
import sqlalchemy

import nock
from differential.modes import on_engine
from nock._report import forget_fallbacks

ODD = 'a "b"; DROP TABLE things; --\'%s'


def execute(uri, *statements):
    """The rows of the last."""
    is_file = uri.startswith("sqlite")
    opened = (
        sqlite3.connect(uri[10:], isolation_level=None) if is_file else psycopg.connect(uri, autocommit=True)
    )
    with contextlib.closing(opened) as connection:
        for statement in statements:
            cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextlib.contextmanager
def engine_for(uri, **options):
    engine = sqlalchemy.create_engine(uri, **options)
    try:
        yield engine
    finally:
        engine.dispose()


def assert_same(actual, expected):
    pd.testing.assert_frame_equal(actual, expected, check_exact=True, check_index_type=True)
    for place in range(expected.shape[1]):
        if expected.dtypes.iloc[place] == "object":
            assert list(map(repr, actual.iloc[:, place])) == list(map(repr, expected.iloc[:, place]))


def assert_native(read):
    expected = read()
    with on_engine():
        before = nock.stats().native_calls
        actual = nock.collect(read())
        assert nock.stats().native_calls > before
    assert_same(actual, expected)


@contextlib.contextmanager
def falling_back(reason):
    forget_fallbacks()
    with on_engine(on_fallback="allow"):
        yield
    (fallback,) = nock.fallbacks()
    assert reason in fallback.reason
    assert "made-up" not in repr(fallback)


def assert_falls_back(read, reason):
    expected = read()
    with falling_back(reason):
        actual = read()
    assert_same(actual, expected)
