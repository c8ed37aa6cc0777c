/* See sql_samples.h. */
#include "support/sql_samples.h"

static nk_status find_table(nk_ctx *ctx, void *host, const char *name, nk_plan **out)
{
    static const char T[] =
        "select * from (values (1, 5000000000, 1.5e0, 2.25, 'ab', date '2020-01-31', timestamp '2020-01-31 "
        "10:00', true),"
        "(1, -3, null, -0.5, 'a longer piece of text', null, null, false),"
        "(null, 0, 0e0, null, 'é', date '1969-12-31', timestamp '1999-12-31 23:59:59.5', null)"
        ") v(k, n, f, d, s, dt, ts, p)";
    static const char U[] =
        "select * from (values (1, 'x', 7::tinyint), (2, null, (-128)::int1), (2, '12', null)) v(k, w, b)";
    NK_AUTO(nk_sql_statement) *statement = NULL;
    NK_TRY(nk_sql_prepare(ctx, &(nk_sql_request){strcmp(name, "u") == 0 ? U : T}, &statement));
    *out = nk_plan_ref(statement->plan);
    return NK_OK;
}

static nk_status open_file(nk_ctx *ctx, void *host, const char *path, const nk_open_options *options,
                           nk_plan **out)
{
    return find_table(ctx, host, "t", out);
}

static const char *const TABLES[] = {"t", "u"};

nk_sql_request sql_sample_request(const char *text)
{
    static const nk_sql_parameter PARAMETERS[] = {
        {"word", {{NK_STRING}, true, {.string = {.inline_length = 2, .bytes = "ab"}}}},
        {NULL, {{NK_INT64}, true, {.int64 = 2}}},
    };
    return (nk_sql_request){
        text, {NULL, NK_COUNT(TABLES), TABLES, find_table, open_file}, NK_COUNT(PARAMETERS), PARAMETERS};
}

const char *const sql_sample_queries[] = {
    "select k + n * 2 as Total, -d, f / k, n % 7, n // $1, d * d - 1, s || k from t where s <> $word order "
    "by 1 desc limit ?",
    "select case when k > 0 then n // k when p then 1 end, case k when 1 then s else 'x' end, coalesce(d, "
    "k), nullif(k, 1), greatest(k, n, d) from t",
    "select cast(f as decimal(10, 1)), d::int, k::text, ts::date, try_cast(s as double), try_cast(n as "
    "smallint), '1'::boolean, ts::text from t",
    "select dt + interval '1 month 2 days', ts - interval 3 hours, dt - dt, ts - ts, k * interval '1' year + "
    "dt, extract(week from dt), date_trunc('quarter', ts), date_diff('day', dt, ts), ts at time zone "
    "'+02:00', strftime(ts, '%Y') from t",
    "select upper(s), substring(s from 2 for k), trim(both 'a' from s), lpad(s, 5, '*'), replace(s, 'a', s), "
    "split_part(s, ' ', -1), position('b' in s), concat_ws(',', s, k), regexp_replace(s, '(a)', '\\1x', "
    "'g'), translate(s, 'ab', 'c') from t",
    "select round(d, 1), round(f), floor(d), abs(n), sign(f), power(f, 2), log(2, 8), k << 2, n & 3, "
    "typeof(d) from t",
    "select * from t where s like 'a%' or s not ilike '_!%' escape '!' or s similar to '(a|b)%' or s ~* 'A' "
    "or k between 0 and n",
    "select k in (1, null, n), (k, n) < (1, 2), (k, s) in ((1, 'ab')), p is not true, k is distinct from n "
    "from t",
    "select k, count(*), sum(distinct n), avg(d) filter (where p), stddev(f), string_agg(s, '-' order by n), "
    "arg_max(s, n), percentile_cont(0.5) within group (order by f) from t group by k having min(n) < 9 order "
    "by k",
    "select k, p, grouping(k, p), sum(d) from t group by rollup (k, p), cube (s), grouping sets ((n), ())",
    "select distinct on (k) k, s from t order by k nulls first, s desc fetch first 1 row with ties",
    "select distinct k + 1, count(*) from t group by all order by all offset 1",
    "select row_number() over w, rank() over w, lag(s, 1, s) over w, ntile(2) over w, sum(n) over (partition "
    "by k), min(s) over (w rows between 1 preceding and 1 following exclude ties) from t window w as "
    "(partition by p order by n) qualify cume_dist() over w > 0",
    "select avg(f) over (order by d range between 1 preceding and current row), count(*) over (order by ts "
    "desc range interval '1' month preceding), last_value(s) over (order by k groups 1 preceding) from t",
    "select * from t a left join u on a.k = u.k and a.n < u.b full join u v on v.b > a.n right join 'x.csv' "
    "on x.k = v.k",
    "select * from t natural join u cross join (select 1) anti join u v on v.b = t.n semi join (values (1)) "
    "z(k) using (k)",
    "select * from t, lateral (select w from u where u.k >= t.k order by b limit 1) l, generate_series(1, 3) "
    "g, read_csv('x', sep = ';') r where g = t.k",
    "select (select count(*) from u where u.k = t.k), (select w from u where b = t.k + 6), exists (select 1 "
    "from u where b <> n) from t where k not in (select k from u where w > s) or n >= all (select b from u)",
    "select k, (select sum(b) + max(t.n) from (select b from u where u.k = t.k union all select t.k) x) from "
    "t group by k",
    "with a(x) as (select k from t), b as (select * from a union select k from u) (select * from a intersect "
    "all select * from b) except (values (null), (2)) order by 1",
    "create view v (a) as select k from t; copy (select * from v) to 'out.csv' (format csv, header); drop "
    "view v",
    "explain analyze select t.* from t join u using (k) -- a comment",
    "copy t (k, s) to stdout",
    NULL,
};
