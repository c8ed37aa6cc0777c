"""The corners of SQL that generated queries rarely reach."""

import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import nock
from differential.modes import modes, settings
from sql.oracle import TABLES, check, rows_of

AS_IN_DUCKDB = {
    "nulls": [
        "SELECT id FROM few WHERE n NOT IN (SELECT n FROM mid)",
        "SELECT id, n IN (SELECT n FROM nil), n NOT IN (SELECT n FROM nil), n > ALL (SELECT n "
        "FROM nil) FROM mid",
        "SELECT id, k IN (SELECT NULL), k IN (SELECT NULL FROM nil), NULL IN (SELECT k FROM few) FROM mid",
        "SELECT id, k NOT IN (1, NULL), p AND NULL, p OR NULL FROM mid",
        "SELECT count(*), count(n), sum(n), avg(f), min(s), bool_and(p), string_agg(s, '') FROM nil",
        "SELECT k, count(*) FROM nil GROUP BY ROLLUP (k)",
        "SELECT 1 FROM nil HAVING count(*) = 0",
        "SELECT NULL UNION SELECT s FROM mid",
        "SELECT k FROM mid EXCEPT ALL SELECT k FROM few",
        "SELECT count(*) FROM few GROUP BY ROLLUP (k) HAVING 7 NOT IN (SELECT id FROM few)",
        "SELECT coalesce(k, 0) NOT IN (SELECT id + 1 FROM few), (k IS NULL) IN (SELECT id > 1 FROM few) "
        "FROM mid GROUP BY ROLLUP (coalesce(k, 0), k IS NULL)",
    ],
    "subqueries": [
        "SELECT id, (SELECT count(*) FROM few WHERE few.k = m.n), (SELECT count(*) + 1 FROM nil "
        "WHERE nil.k = m.k) FROM mid m",
        "SELECT id FROM mid m WHERE 0 = (SELECT count(*) FROM few WHERE few.n = m.n)",
        "SELECT id, (SELECT count(*) FROM few WHERE few.k = m.k GROUP BY few.k), "
        "(SELECT m.n + 1), (SELECT s FROM few WHERE id = m.n) FROM mid m",
        "SELECT id, (SELECT coalesce(m.k, -1) FROM few LIMIT 1), EXISTS (SELECT max(n) FROM nil "
        "WHERE k = m.k) FROM mid m",
        "SELECT k, (SELECT count(*) FROM few WHERE few.n > sum(m.n)) FROM mid m GROUP BY k",
        "SELECT (SELECT sum(m.n)) FROM mid m",
        "SELECT k FROM big GROUP BY k HAVING max(n) IN (SELECT n FROM mid)",
        "SELECT id FROM mid m WHERE EXISTS (SELECT 1 FROM few WHERE EXISTS (SELECT 1 FROM big "
        "WHERE big.n = m.n AND big.k < few.k))",
        "SELECT id, (WITH w AS (SELECT n FROM big WHERE k = m.k) SELECT count(*) "
        "FROM w a JOIN w b ON a.n < b.n) FROM mid m",
        "SELECT (SELECT max(n) FROM few WHERE few.k = m.k) AS top, count(*) FROM mid m GROUP BY 1",
        "SELECT id FROM few WHERE (k, n) IN (SELECT k, n FROM big)",
        "SELECT m.id, l.* FROM mid m, LATERAL (SELECT id AS best FROM big "
        "WHERE k = m.k ORDER BY n DESC, id LIMIT 2) l",
    ],
    "joins": [
        "SELECT id, k, other FROM few NATURAL JOIN (SELECT k, n AS other FROM mid)",
        "SELECT * FROM (SELECT k, n FROM mid) FULL JOIN (SELECT k, s FROM few) USING (k)",
        "SELECT j.k FROM (mid RIGHT JOIN (SELECT k, 1 AS one FROM few) USING (k)) j",
        "SELECT a.id, b.id FROM mid a FULL JOIN few b ON a.n BETWEEN b.n AND b.n + 1",
        "SELECT a.id, b.id FROM mid a FULL JOIN few b ON false",
        "SELECT a.id, b.id FROM mid a LEFT JOIN nil b ON true",
        "SELECT id FROM mid ANTI JOIN few USING (k)",
        "SELECT a.id, c.id FROM mid a, big c, few b WHERE a.id + 1 = b.id AND b.n * 2 = c.n",
    ],
    "choices that guard": [
        "SELECT CASE WHEN k <> 0 THEN n // k END, coalesce(1, 1 // (id - id)) FROM big",
        "SELECT CASE WHEN regexp_matches(x, '^[0-9]+$') THEN CAST(x AS INTEGER) ELSE -1 END "
        "FROM (VALUES ('12'), ('x')) v(x)",
        "SELECT id FROM big WHERE k <> 0 AND n % k = 0",
        "SELECT CASE WHEN k > 0 THEN n + 1 END, count(*) FROM big GROUP BY k, n + 1",
        "SELECT CASE " + " ".join(f"WHEN n + {i} = 290 THEN n * {i}" for i in range(300)) + " END FROM big",
    ],
    "types": [
        "SELECT 0.1 + 0.2, 0.1 + 0.2 = 0.3, 12345678901234567890.12 * 3, 9223372036854775807, "
        "-9223372036854775808, 1e3",
        "SELECT round(2.5), round(-2.5), round(2.5e0), CAST(2.5 AS INT), CAST(2.5e0 AS INT), "
        "round(1250, -2), 7 / 2, -7 // 2, -7 % 3, 1 + 7 // 2",
        "SELECT CAST('1.255' AS DECIMAL(4, 2)), CAST('-1e2' AS DECIMAL(5, 1)), "
        "CAST(' 12 ' AS INT), CAST('yes' AS BOOLEAN)",
        "SELECT TRY_CAST(x AS TINYINT), TRY_CAST(x AS DECIMAL(3, 1)), TRY_CAST(x AS DATE) "
        "FROM (VALUES ('1.5'), ('300'), ('x'), ('2020-02-29'), ('2021-02-29')) v(x)",
        "SELECT TRY_CAST(n * 20 AS TINYINT), TRY_CAST(f * 10 AS UTINYINT), "
        "TRY_CAST(d AS DECIMAL(1, 1)) FROM big",
        "SELECT 255::UTINYINT + (-1)::TINYINT, 18446744073709551615::UBIGINT > -1, "
        "18446744073709551615::UBIGINT % 10",
        "SELECT DATE '2020-01-31' + INTERVAL 1 MONTH, "
        "TIMESTAMP '2020-03-31 10:00:00' - INTERVAL '1 month 1 day', "
        "DATE '2020-01-01' + INTERVAL 2 WEEKS",
        "SELECT TIMESTAMPTZ '2020-06-01 12:00:00+02:00' AT TIME ZONE 'America/New_York', "
        "date_sub('hour', ts, dt) FROM few",
        "SELECT extract(day FROM ts - dt), extract(hour FROM ts - dt), extract(epoch FROM ts - dt) FROM few",
        "SELECT make_timestamp(2020, 2, 29, 23, 59, 1.5), strptime('03/02/2020', '%d/%m/%Y'), "
        "try_strptime('x', '%Y')",
        "SELECT CAST(ts + INTERVAL '0.3 seconds' AS TIMESTAMP(0)), "
        "CAST(ts + INTERVAL '700 us' AS TIMESTAMP(3)) FROM mid",
        "SELECT CAST(x AS DATE) FROM (VALUES ('2024-01-05 23:30:00-05:00'), "
        "('2024-01-05T00:30:00+09:00')) v(x)",
        "SELECT date_sub('month', a, b), date_sub('year', a, b) FROM range(DATE '2020-01-27', "
        "DATE '2020-03-03', INTERVAL 1 DAY) x(a), range(DATE '2021-02-26', DATE '2021-03-02', "
        "INTERVAL 1 DAY) y(b)",
    ],
    "functions": [
        "SELECT ifnull(k, 9), date_part('dow', dt), datepart('month', ts), dayofweek(dt), dayofyear(dt), "
        "dayofmonth(dt), weekofyear(dt), datetrunc('hour', ts), datediff('day', dt, ts), "
        "date_add(dt, INTERVAL 1 MONTH), epoch(timezone('Asia/Tokyo', ts)), epoch(to_timestamp(f)), "
        "time_bucket(INTERVAL 3 DAY, dt), time_bucket(INTERVAL 7 MINUTE, ts, "
        "TIMESTAMP '2020-02-10 00:01') FROM mid",
        "SELECT ceiling(f), mod(n, 4), pow(f, 3), log(id + 1), log(2, id + 1), pi(), degrees(f), tan(f), "
        "cot(id + 1), asin(f / 8), acos(f / 8), atan2(f, n), sinh(f), cosh(f), isinf(1 / f), "
        "isfinite(1 / f), "
        "xor(n, k) FROM mid",
        "SELECT char_length(s), character_length(s), strlen(s), ucase(s), lcase(s), substr(s, 2), "
        "instr(s, 'b'), "
        "unicode(s || 'x'), chr(CAST(230 + id AS INT)), regexp_full_match(s, 'a.') FROM big",
        "SELECT countif(p), variance(f), stddev_samp(f), regr_slope(f, n), regr_intercept(f, n), "
        "min_by(s, id), "
        "max_by(s, id), listagg(s, '' ORDER BY id), group_concat(s ORDER BY id) FROM big",
    ],
    "groups and windows": [
        "SELECT k, p, sum(n), GROUPING(p) FROM big GROUP BY k, ROLLUP (p), GROUPING SETS ((), (s, dt))",
        "SELECT k + 1 AS next, next * 2, count(*) AS rows FROM big WHERE next > 1 "
        "GROUP BY ALL HAVING rows > 1",
        "SELECT arg_min(s, id), arg_max(n, id), corr(f, n), product(f), count_if(p), median(f), "
        "avg(ts) FROM few",
        "SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY f DESC), percentile_disc(0.3) WITHIN "
        "GROUP (ORDER BY n DESC) FROM big",
        "SELECT DISTINCT ON (k) k, id FROM big ORDER BY k, n DESC, id",
        "SELECT k, sum(sum(n)) OVER (ORDER BY k), rank() OVER (ORDER BY count(*)) FROM big GROUP BY k",
        "SELECT lag(n, 2, k) OVER w, lead(s, 1, 'end') OVER w, lag(n, -1) OVER w, "
        "sum(n) OVER (w ROWS 2 PRECEDING) FROM big WINDOW w AS (ORDER BY id)",
        "SELECT sum(x) OVER w, min(x * 37 % 101) OVER w, stddev(x) OVER w FROM range(700) r(x) "
        "WINDOW w AS (PARTITION BY x % 2 ORDER BY x ROWS BETWEEN 100 PRECEDING AND 45 FOLLOWING "
        "EXCLUDE CURRENT ROW)",
        "SELECT string_agg(s, '+') OVER w, any_value(n) OVER w FROM big WINDOW w AS (PARTITION BY k "
        "ORDER BY id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
        "SELECT k, sum(n) AS n FROM big GROUP BY k HAVING n > 15 AND max(big.n) > 0",
        "SELECT count(*) AS k, sum(n) AS n FROM big GROUP BY k HAVING k > 1 AND sum(n) > 0",
    ],
    "syntax": [
        'SELECT ID, "id", Few.K AS "a ""b""", \'it\'\'s\' /* ( */ FROM FEW -- ?',
        "SELECT * EXCLUDE (s, DT), 1 FROM few",
        "SELECT * FROM ((SELECT 1) UNION ALL (SELECT 2)), ((SELECT 3 AS x))",
        "SELECT * FROM generate_series(10, 1, -3) g(x), range(2) r(y)",
        "SELECT * FROM generate_series(TIMESTAMP '2020-01-01', TIMESTAMP '2020-01-03', INTERVAL 1 DAY)",
        "SELECT * FROM generate_series(DATE '2020-01-15', DATE '2020-07-15', INTERVAL 2 MONTH) a(x), "
        "range(DATE '2021-01-01', DATE '2019-01-01', INTERVAL '-1 year') b(y), "
        "generate_series(DATE '2020-01-15', DATE '2020-02-14', INTERVAL 1 MONTH) c(z)",
        "SELECT dt + INTERVAL (k + 1) MONTH, ts - INTERVAL (k) HOURS AS day "
        "FROM mid ORDER BY ALL DESC LIMIT 3",
        "SELECT * FROM (VALUES (1, (SELECT max(n) FROM big)), (2.5, NULL))",
        f"SELECT id FROM big WHERE n IN ({', '.join(map(str, range(0, 6000, 3)))})",
    ],
}


@pytest.mark.parametrize("topic", AS_IN_DUCKDB)
@pytest.mark.parametrize("mode", ["default", "optimiser off"])
def test_answers_are_duckdbs(topic, mode):
    for query in AS_IN_DUCKDB[topic]:
        try:
            with settings(**modes(3)[mode]):
                check(query)
        except Exception as error:
            error.add_note(query[:300])
            raise


def answer(query, **tables):
    return rows_of(nock.sql(query, **TABLES, **tables))


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT (1, 2) < (1, 3), (1, NULL) < (2, 0), (1, NULL) <= (1, 0)", [(True, True, None)]),
        (
            "SELECT 3 BETWEEN SYMMETRIC 5 AND 1, 'abc' SIMILAR TO '(a|x)_%', 'a.c' SIMILAR TO 'a.', "
            "'Ab' ~* '^a', 'a' !~ 'a'",
            [(True, True, False, True, False)],
        ),
        (
            "SELECT x FROM (VALUES (1), (2), (2), (3)) v(x) ORDER BY x FETCH FIRST 2 ROWS WITH TIES",
            [(1,), (2,), (2,)],
        ),
        ("SELECT count(*) FROM few GROUP BY DISTINCT ROLLUP (p), ROLLUP (p) HAVING GROUPING(p) = 1", [(5,)]),
        (
            "SELECT 2147483647 + 1, 7.5 // 2, divide(7, 2), divide(7.0, 2), 5 << 2, -5 >> 1",
            [(2**31, Decimal(3), 3, 3.5, 20, -3)],
        ),
        ("SELECT DATE '1998-12-01' - INTERVAL '90' DAY (3)", [(datetime.datetime(1998, 9, 2),)]),
        (
            "SELECT lag(n) IGNORE NULLS OVER (ORDER BY i) FROM (VALUES (1, 5), (2, NULL), (3, 6)) v(i, n)",
            [(None,), (5,), (5,)],
        ),
        ("SELECT CASE WHEN false OR id < 0 THEN (SELECT n FROM big) END FROM few LIMIT 1", [(None,)]),
        ("SELECT count(*) FROM mid LEFT SEMI JOIN (SELECT 1 AS id) USING (id)", [(1,)]),
        (
            "CREATE VIEW v (a) AS SELECT 1; CREATE OR REPLACE VIEW v AS SELECT a + 1 AS b FROM v; TABLE v",
            [(2,)],
        ),
        ("SELECT qualify, semi FROM (SELECT 1 AS qualify, 2 AS semi) AS anti WHERE qualify > 0", [(1, 2)]),
        ("SELECT (1, 2) = (1, NULL), (1, 2) = (0, NULL), (1, 2) <> (1, NULL)", [(None, False, None)]),
        ("SELECT * FROM (SELECT 1 AS a, 2 AS k) NATURAL JOIN (SELECT 3 AS b, 2 AS k)", [(2, 1, 3)]),
        ("SELECT sum(6 // id) FILTER (WHERE id > 0) FROM few", [(12,)]),
        (
            "SELECT (SELECT CAST(v AS INT) FROM (VALUES (1, '7'), (9, 'x')) kv(k, v) "
            "WHERE k = few.id) FROM few WHERE id = 1",
            [(7,)],
        ),
        (
            "SELECT 1.26 > '1.255', 1.26 IN ('1.255', '7'), 10.00 * '0.075', 3 * ' 1.5', 2 < '3000000000', "
            "typeof(coalesce(1::tinyint, '2'))",
            [(True, False, Decimal("0.75"), Decimal("4.5"), True, "tinyint")],
        ),
        ("SELECT count(*) FROM generate_series(DATE '2020-01-01', DATE '2020-01-05', '2 days')", [(3,)]),
        (
            "SELECT nvl(NULL, 1), iff(true, 1, 2), div(7, 2), bitand(6, 3), bitor(6, 3), shift_left(1, 3), "
            "shift_right(8, 2), octet_length('é'), btrim('xax', 'x'), regexp_like('A', 'a', 'i'), "
            "regexp_count('aba', 'a'), today() = CAST(now() AS DATE), "
            "minute(date_bin('15 min', TIMESTAMP '2020-01-01 10:29', TIMESTAMP '2001-01-01 00:01'))",
            [(1, 1, 3, 2, 7, 8, 2, 2, "a", True, 2, True, 16)],
        ),
        ("SELECT approx_count_distinct(id), every(id > 0) FROM big", [(40, False)]),
        ("SELECT user FROM (SELECT 'ann' AS user)", [("ann",)]),
    ],
)
def test_what_duckdb_lacks_or_does_otherwise(query, rows):
    assert answer(query) == rows


def test_a_time_with_a_zone_goes_by_its_clock():
    times = pd.DataFrame(
        {"t": pd.to_datetime(["2024-03-01 23:30", "2024-10-27 01:30"]).tz_localize("Europe/Paris")}
    )
    query = (
        "SELECT day(t), t > '2024-03-01 23:00', CAST(t AS TEXT), t + INTERVAL 1 MONTH, "
        "date_trunc('day', t) FROM times"
    )
    assert answer(query, times=times) == [
        (day, True, str(t), t + pd.DateOffset(months=1), t.normalize())
        for day, t in zip((1, 27), times.t, strict=True)
    ]


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        ("SELECT (SELECT n FROM big)", ValueError, "has several rows: 40"),
        ("SELECT (SELECT id FROM big WHERE k = few.k) FROM few", ValueError, "has several rows"),
        ("SELECT id // (id - id) FROM few", ZeroDivisionError, "divides by zero"),
        ("SELECT id + 9223372036854775807 FROM few", OverflowError, "overflows"),
        ("SELECT sum(id + 9223372036854775000) FROM few", OverflowError, "more than 64 bits"),
        ("SELECT sum(id + 9223372036854775000) OVER (ORDER BY id) FROM few", OverflowError, "overflows"),
        ("SELECT CAST(id * 100 AS TINYINT) FROM few", OverflowError, "out of range"),
        ("SELECT CAST(s AS DATE) FROM few", ValueError, "not a valid date: '"),
        ("SELECT make_date(2021, 2, 25 + id) FROM few", ValueError, "no such date: 20210229"),
    ],
)
def test_a_bad_value_fails_when_it_is_computed(query, error, message):
    frame = nock.sql(query, **TABLES)
    with pytest.raises(error, match=message):
        nock.collect(frame)


def test_nested_values_are_moved_whole():
    nested = pa.table({"k": [2, 1, 2], "items": [[1, None], [], None]})
    frame = nock.sql(
        "SELECT items, lag(items) OVER (ORDER BY k) AS before FROM nested ORDER BY k", nested=nested
    )
    assert pa.table(frame).to_pydict() == {"items": [[], [1, None], None], "before": [None, [], [1, None]]}
