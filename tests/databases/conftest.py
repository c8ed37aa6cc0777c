"""One PostgreSQL server for all the tests of a process, and what they have in common."""

import logging

import pytest

from bench import postgres as servers
from databases.support import execute

THINGS = """
    CREATE TABLE things AS SELECT i::int8 AS id, (i % 7)::int2 AS small, nullif(i % 5, 0)::int4 AS gappy,
        CASE i % 11 WHEN 0 THEN 'NaN' WHEN 1 THEN NULL WHEN 2 THEN '-Infinity' ELSE i / 8.0::float8 END AS f,
        nullif(i / 10.0, 0.3)::float4 AS r, nullif(i / 7.0, 1)::numeric(12, 4) AS money, i % 2 = 0 AS even,
        CASE WHEN i % 4 > 0 THEN i % 3 = 0 END AS maybe,
        (ARRAY['a', 'B', 'é', NULL, '', 'it''s; --', 'a '])[i % 7 + 1] COLLATE "und-x-icu" AS s,
        ('c' || i % 3)::char(4) AS padded, CASE WHEN i % 6 > 0 THEN date '1969-12-01' + i END AS day,
        CASE WHEN i % 9 > 0 THEN timestamp '2024-03-30' + i * interval '1:00:00.5' END AS at,
        timestamptz '2024-03-30Z' + i * interval '1 hour' AS zoned,
        NULL::int4 AS no_int, NULL::text AS no_text
    FROM generate_series(1, 400) AS i
"""


@pytest.fixture(scope="session")
def server():
    with servers.running() as running:
        execute(running.uri(), THINGS, "ANALYZE")
        yield running


@pytest.fixture
def uri(server):
    return server.uri()


@pytest.fixture
def sent(caplog):
    """Gives the statements that nock has sent since it was last called."""
    caplog.set_level(logging.DEBUG, "nock.sql")

    def take():
        statements = [record.getMessage() for record in caplog.records]
        caplog.clear()
        return statements

    return take
