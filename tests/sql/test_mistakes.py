"""A mistake raises at the call, says what it is, and points at it: here, at what follows the ↓."""

import pytest

import nock
from sql.oracle import TABLES

MISTAKES = [
    ("SELECT ↓idd FROM few", 'no column named "idd"; did you mean "id"?'),
    ("SELECT 'é',\n  ↓few.tss FROM few", 'no column of few named "tss"; did you mean "ts"?'),
    ("SELECT 1 FROM ↓bigg", 'no table named "bigg"; did you mean "big"?'),
    ("SELECT 1 FROM ↓nowhere", 'there are "big", "mid", "few", "nil"'),
    ('SELECT 1 FROM ↓"sales.csv"', "a path goes in single quotes"),
    ("SELECT ↓few.id FROM few f", 'no table in FROM named "few"'),
    ("SELECT ↓Uper(s) FROM few", 'no function named "uper"; did you mean "upper"?'),
    ("SELECT CAST(1 AS ↓bigit)", 'no type named "bigit"; did you mean "bigint"?'),
    ("SELECT ↓sum(n) OVER v FROM few WINDOW w AS ()", 'no window named "v"'),
    ("SELECT ↓id FROM few, mid", "ambiguous; write few.id or mid.id"),
    ("SELECT 1 FROM few, ↓few", 'two tables named "few"'),
    ("SELECT 1 FROM few JOIN ↓mid USING (kk)", 'on the left of the join named "kk"'),
    ("SELECT k, ↓n + 1 FROM few GROUP BY k", '"n" must be in GROUP BY'),
    ("SELECT ↓(SELECT 1 FROM mid WHERE n = few.n) FROM few GROUP BY k", '"n" must be in GROUP BY'),
    ("SELECT 1 FROM few WHERE ↓sum(n) > 1", "an aggregate is not allowed in WHERE"),
    ("SELECT sum(↓max(n)) FROM few", "an aggregate is not allowed in an aggregate"),
    ("SELECT 1 FROM few GROUP BY ↓rank() OVER ()", "a window function is not allowed in GROUP BY"),
    ("SELECT ↓rank() FROM few", "rank needs OVER"),
    ("SELECT k FROM few ORDER BY ↓2", "there is no column 2"),
    ("SELECT DISTINCT k FROM few ORDER BY ↓n", "ORDER BY can use only what is selected"),
    ("SELECT s ↓+ n FROM few", "no operator + for text and bigint"),
    ("SELECT s ↓+ s FROM few", "|| joins texts"),
    ("SELECT dt ↓> n FROM few", "cannot mix date and bigint"),
    ("SELECT dt ↓> 'soon' FROM few", "'soon' is not a valid date"),
    ("SELECT 1 FROM few WHERE ↓n", "WHERE needs boolean, not bigint"),
    ("SELECT ↓sum(s) FROM few", "sum does not take text"),
    ("SELECT ↓left(s, f) FROM few", "argument 2 of left needs bigint, not double"),
    ("SELECT ↓upper(s, s) FROM few", "upper takes 1 argument, not 2"),
    ("SELECT ↓CAST(dt AS INT) FROM few", "date cannot be cast to integer"),
    ("SELECT 1 UNION SELECT ↓1, 2", "have 1 and 2 columns"),
    ("SELECT ↓(SELECT 1, 2)", "must have one column"),
    ("SELECT ↓INTERVAL 'a while'", "not a valid interval"),
    ("SELECT 1 LIMIT ↓-1", "LIMIT cannot be negative"),
    ("SELECT ↓?", "parameter 1 has no value"),
    ("SELECT ↓$day", 'no parameter named "day"'),
    ("SELECT Id, ↓FROM few", "syntax error at FROM"),
    ("SELECT (1↓", "syntax error at end of input"),
    ("SELECT ↓'open", "unterminated quoted string"),
    ("SELECT ↓INTERVAL 1 MONTH", "interval of months or years is supported only in a sum"),
    ("WITH RECURSIVE r AS (SELECT 1 UNION SELECT * FROM ↓r) TABLE r", "a recursive query is not supported"),
    ("SELECT ↓ARRAY[1]", "ARRAY is not supported"),
    ("SELECT ↓random()", "the function random is not supported"),
    (
        "SELECT ↓median(n) OVER (ORDER BY id) FROM few",
        "median over a frame that is not the whole partition is not",
    ),
    ("SELECT 1 FROM few ↓ASOF JOIN mid USING (k)", "ASOF and POSITIONAL joins are not supported"),
    ("SELECT * FROM few ↓PIVOT (sum(n) FOR k IN (1))", "PIVOT is not supported"),
    ("SELECT ↓* REPLACE (1 AS k) FROM few", "* REPLACE is not supported"),
    ("TABLE few UNION ALL ↓BY NAME TABLE mid", "UNION BY NAME is not supported"),
    ("SELECT k FROM few GROUP BY k ↓WITH ROLLUP", "WITH ROLLUP is not supported"),
    ("SELECT * FROM ↓range(DATE '2020-01-31', DATE '2021-01-01', INTERVAL 1 MONTH)", "after the 28th"),
    ("SELECT 1; ↓DELETE FROM few", "this statement is not supported"),
    ("↓COPY few TO PROGRAM 'true'", "COPY to a program is not supported"),
]


@pytest.mark.parametrize(("marked", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_and_placed(marked, message):
    queries = nock.stats().queries
    with pytest.raises(nock.SQLError) as caught:
        nock.sql(marked.replace("↓", ""), **TABLES)
    assert message in str(caught.value)
    assert caught.value.position == marked.index("↓")
    assert nock.stats().queries == queries


def test_the_message_shows_the_line():
    with pytest.raises(nock.SQLError) as caught:
        nock.sql("SELECT id\nFROM few\nWHERE 'é' = ss", **TABLES)
    assert str(caught.value).splitlines() == [
        'there is no column named "ss"; did you mean "s"? (line 3, column 13)',
        "    WHERE 'é' = ss",
        "                ^",
    ]


DOUBLING = "WITH t0 AS (SELECT 1), " + ", ".join(
    f"t{i + 1} AS (SELECT * FROM t{i} a, t{i} b)" for i in range(40)
)
TOO_MUCH = {
    "brackets are nested more than 200 deep": "SELECT " + "(" * 20_000,
    "nested more than 1000 deep": "SELECT 1" + " + 1" * 20_000,
    "nested more than 256 deep": "SELECT id" + " + id" * 300 + " FROM few",
    "longer than the limit of 8 MiB": "SELECT 1" + " " * (8 << 20),
    "more than 1024 grouping sets": "SELECT 1 FROM few GROUP BY CUBE (k" + ", k" * 39 + ")",
    "more than 32768 columns": f"{DOUBLING} TABLE t40",
    "more than 65536 parts": "SELECT id AS a0, "
    + ", ".join(f"a{i} + a{i} AS a{i + 1}" for i in range(40))
    + " FROM few",
    "must have one query, but has several": "SELECT 1; SELECT 2",
    "must have one query, but has none": "-- nothing",
    "has a zero byte": "SELECT 1\0; SELECT 2",
}


@pytest.mark.parametrize("message", TOO_MUCH)
def test_a_limit_is_named(message):
    with pytest.raises(nock.SQLError, match=message):
        nock.sql(TOO_MUCH[message], **TABLES)
