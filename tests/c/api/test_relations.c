/* The C library's sessions, plans, SQL and streams. */
#include <errno.h>
#include <pthread.h>

#include "support/sessions.h"

static nk_relation *query(nk_session *session, const char *sql)
{
    nk_relation *relation;
    assert_succeeds(nk_relation_sql(session, sql, 0, NULL, &relation, P));
    return relation;
}

static void steps_build_one_plan(void **state)
{
    numbers source = {.part_rows = 5};
    nk_relation *steps[7];
    const nk_argument least = {.kind = NK_ARGUMENT_INTEGER, .integer = 2};
    assert_succeeds(numbers_relation(*state, &source, 2, &steps[0], P));
    assert_succeeds(nk_relation_filter(steps[0], "n >= $1 -- a comment", 1, &least, &steps[1], P));
    assert_succeeds(nk_relation_select(steps[1], "*, n * ? as twice", 1, &least, &steps[2], P));
    assert_succeeds(
        nk_relation_group(steps[2], "k + 1 as place", "max(twice) as most, count(*)", &steps[3], P));
    assert_succeeds(nk_relation_sort(steps[3], "most desc", &steps[4], P));
    assert_succeeds(nk_relation_limit(steps[4], 1, -1, &steps[5], P));
    assert_succeeds(nk_relation_group(steps[1], NULL, "min(n)", &steps[6], P));
    assert_int_equal(source.reads[0], 0);
    assert_int_equal(nk_relation_column_count(steps[5]), 3);
    assert_string_equal(nk_relation_column_name(steps[5], 0), "place");
    assert_string_equal(nk_relation_column_type(steps[5], 1), "int64");
    assert_null(nk_relation_column_name(steps[5], 3));
    for (int i = 0; i < 5; i++)
        nk_relation_free(steps[i]);
    assert_rows(steps[5], "3,16,3\n2,14,2\n");
    assert_rows(steps[6], "2\n");
    nk_relation_free(steps[5]);
    assert_int_equal(source.releases, 0);
    nk_relation_free(steps[6]);
    assert_int_equal(source.releases, 1);
}

static void relations_join_and_concatenate(void **state)
{
    static const char *const CASES[][2] = {
        {"inner", "2,2\n"}, {"left", "1,null\n2,2\n"}, {"right", "2,2\nnull,3\n"},
        {"semi", "2\n"},    {"anti", "1\n"},           {"full", "1,null\n2,2\nnull,3\n"},
    };
    NK_AUTO(nk_relation) *left = query(*state, "select 1 as a union all select 2");
    NK_AUTO(nk_relation) *right = query(*state, "select 2 as b union all select 3");
    for (int i = 0; i < NK_COUNT(CASES); i++) {
        NK_AUTO(nk_relation) *joined = NULL;
        NK_AUTO(nk_relation) *sorted = NULL;
        assert_succeeds(nk_relation_join(left, right, CASES[i][0], "l.a = r.b", &joined, P));
        assert_succeeds(nk_relation_sort(joined, "a nulls last", &sorted, P));
        assert_rows(sorted, CASES[i][1]);
    }
    NK_AUTO(nk_relation) *both = NULL;
    assert_fails(nk_relation_join(left, right, "outer", "true", &both, P), NK_ERROR_INVALID, "'outer'");
    assert_fails(nk_relation_filter(left, "aa > 1", 0, NULL, &both, P), NK_ERROR_INVALID, "aa > 1");
    assert_null(both);
    assert_succeeds(nk_relation_concat(right, left, &both, P));
    assert_rows(both, "2\n3\n1\n2\n");
}

static void arguments_stay_values(void **state)
{
    const nk_argument arguments[] = {
        {.kind = NK_ARGUMENT_TEXT, .bytes = "'; drop view x; --"},
        {.kind = NK_ARGUMENT_REAL, .real = 0.5},
        {.kind = NK_ARGUMENT_NULL},
        {.kind = NK_ARGUMENT_BOOL, .integer = 7},
        {.kind = NK_ARGUMENT_BINARY, .bytes = "a\0b", .integer = 3},
    };
    NK_AUTO(nk_relation) *result = NULL;
    const char *sql =
        "select $1, $2, $3 + 1, case when $4 then 3 end, ($5 = $5)::int4 + ($5 = 'a'::bytea)::int4";
    assert_fails(nk_relation_sql(*state, "select $1", 1, &(nk_argument){NK_ARGUMENT_TEXT, .bytes = "\xff"},
                                 &result, P),
                 NK_ERROR_VALUE, "argument 1: it is not UTF-8");
    assert_succeeds(nk_relation_sql(*state, sql, NK_COUNT(arguments), arguments, &result, P));
    assert_rows(result, "'; drop view x; --,0.5,null,3,1\n");
    nk_relation_free(NK_MOVE(result));
    const nk_argument named = {.kind = NK_ARGUMENT_INTEGER, .integer = 4, .name = "size"};
    assert_succeeds(nk_relation_sql(*state, "select $size", 1, &named, &result, P));
    assert_rows(result, "4\n");
}

static nk_code note_result(void *data, nk_statement_kind kind, const nk_relation *result, nk_problem *problem)
{
    char *notes = data;
    (void)snprintf(notes + strlen(notes), 20, "%d%s ", (int)kind, nk_relation_column_name(result, 0));
    if (kind == NK_STATEMENT_COPY)
        assert_rows(result, "1\n");
    (void)snprintf(problem->message, sizeof problem->message, "enough");
    return kind == NK_STATEMENT_EXPLAIN ? NK_ERROR_VALUE : NK_SUCCESS;
}

static void a_script_hands_over_each_result_until_a_failure(void **state)
{
    const char *script = "create view v as select 1 as one; select * from v;"
                         "copy (select * from v) to '/dev/null' (format csv); explain select 2; select 3";
    char notes[100] = "";
    assert_fails(nk_session_run(*state, script, 0, NULL, note_result, notes, P), NK_ERROR_VALUE, "enough");
    assert_string_equal(notes, "0one 1rows 2plan ");
}

static void a_stream_out_is_a_stream_in_and_outlives_its_session(void **state)
{
    nk_session *other;
    struct ArrowArrayStream stream;
    assert_succeeds(nk_session_new(NULL, &other, P));
    nk_relation *first =
        query(other, "select * from (values (1, 'a string longer than a view'), (null, null)) t(x, y)");
    assert_succeeds(nk_relation_stream(first, 1, &stream, P));
    nk_relation_free(first);
    nk_session_free(other);
    NK_AUTO(nk_relation) *second = NULL;
    assert_succeeds(nk_relation_from_stream(*state, &stream, &second, P));
    assert_null(stream.release);
    assert_string_equal(nk_relation_column_name(second, 1), "y");
    assert_rows(second, "1,a string longer than a view\nnull,null\n");

    struct ArrowSchema schema;
    assert_succeeds(nk_relation_schema(second, &schema, P));
    struct ArrowSchema moved = *schema.children[1];
    schema.children[1]->release = NULL;
    schema.release(&schema);
    assert_string_equal(moved.name, "y");
    moved.release(&moved);
}

static void a_child_sees_its_parents_tables_and_counts_against_its_limit(void **state)
{
    static numbers source = {.part_rows = 50000};
    const char *hungry = "select median(n::float8) from numbers";
    NK_AUTO(nk_session) *child = NULL;
    set_numbers(*state, &source, 4);
    assert_succeeds(nk_session_new(*state, &child, P));
    assert_query(child, hungry, "99999.5\n");
    int64_t peak;
    nk_session_memory(*state, NULL, &peak);
    assert_true(peak > 200000 * 8);
    assert_succeeds(nk_session_set(*state, "memory_limit", "0.1 MB", P));
    assert_fails(run_query(child, hungry, P), NK_ERROR_MEMORY, "limit");
    assert_succeeds(nk_session_set(*state, "memory_limit", "4MiB", P));
    assert_succeeds(nk_session_set(*state, "spill_dir", "/nowhere", P));
    const char *large = "select n, k, n + 1, n + 2 from numbers order by k, n desc";
    nk_problem spilling = {0};
    NK_AUTO(nk_relation) *sorted = query(child, large);
    const nk_code code = nk_relation_write(sorted, "/dev/null", LIST("format", "arrow"), NULL, &spilling);
    assert_succeeds(nk_session_set(*state, "spill_dir", "", P));
    assert_int_equal(code, NK_ERROR_IO);
    assert_non_null(strstr(spilling.message, "/nowhere"));
    assert_succeeds(nk_session_set(*state, "memory_limit", "none", P));

    NK_AUTO(nk_relation) *own = query(child, "select 7 as n");
    assert_succeeds(nk_session_set_table(child, "numbers", own, P));
    assert_query(child, "select max(n) from numbers", "7\n");
    assert_succeeds(nk_session_set_table(child, "numbers", NULL, P));
    assert_query(child, "select max(n) from numbers", "199999\n");
}

static void cancelling_stops_a_running_query_until_the_session_resumes(void **state)
{
    static numbers source = {.part_rows = 100000};
    enum {
        PARTS = 50000
    };
    NK_AUTO(nk_session) *child = NULL;
    assert_succeeds(nk_session_new(*state, &child, P));
    set_numbers(child, &source, PARTS);
    source.cancels = *state;
    assert_fails(run_query(child, "select max(n) from numbers", P), NK_ERROR_CANCELLED, "cancelled");
    assert_in_range(source.reads[0], 1, PARTS / 2);
    assert_fails(run_query(child, "select 1", P), NK_ERROR_CANCELLED, "cancelled");

    nk_session_resume(*state);
    NK_AUTO(nk_relation) *total = query(child, "select max(n) from numbers");
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    assert_succeeds(nk_relation_stream(total, 0, &stream, P));
    assert_int_equal(stream.get_next(&stream, &batch), ECANCELED);
    nk_session_resume(*state);
    assert_int_equal(stream.get_next(&stream, &batch), ECANCELED);
    assert_non_null(strstr(stream.get_last_error(&stream), "cancelled"));
    stream.release(&stream);
    assert_query(child, "select 1", "1\n");
}

static void *replace_and_query(void *session)
{
    static numbers source = {.part_rows = 20000};
    nk_code code = NK_SUCCESS;
    for (int i = 0; i < 10 && code == NK_SUCCESS; i++) {
        NK_AUTO(nk_relation) *relation = NULL;
        if (numbers_relation(session, &source, 2, &relation, NULL) ||
            nk_session_set_table(session, "numbers", relation, NULL) ||
            nk_session_set(session, "threads", "2", NULL))
            return session;
        code = run_query(session, "select k, count(*) from numbers group by k", NULL);
    }
    return code == NK_SUCCESS ? NULL : session;
}

static void threads_share_a_session(void **state)
{
    pthread_t threads[3];
    for (int i = 0; i < NK_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, replace_and_query, *state), 0);
    for (int i = 0; i < NK_COUNT(threads); i++) {
        void *failure;
        assert_int_equal(pthread_join(threads[i], &failure), 0);
        assert_null(failure);
    }
}

static void bad_calls_are_refused_by_name(void **state)
{
    NK_AUTO(nk_relation) *one = query(*state, "select 1");
    nk_relation *none = one;
    assert_fails(nk_relation_sql(NULL, "select 1", 0, NULL, &none, P), NK_ERROR_INVALID, "`session` is NULL");
    assert_null(none);
    assert_fails(nk_session_set(*state, "threads", "1.5", P), NK_ERROR_INVALID, "from 1 to 256");
    assert_fails(nk_session_set(*state, "memory_limit", "2 gallons", P), NK_ERROR_INVALID, "2GiB");
    assert_fails(nk_session_set(*state, "colour", "red", P), NK_ERROR_INVALID, "'colour'");
    assert_fails(nk_relation_limit(one, -1, 1, &none, P), NK_ERROR_INVALID, "negative");
    assert_fails(nk_relation_write(one, "-", LIST("format"), NULL, P), NK_ERROR_INVALID, "has no value");
    assert_fails(nk_relation_open(*state, "/nowhere/x.csv", NULL, &none, P), NK_ERROR_IO, "/nowhere/x.csv");
    assert_fails(nk_relation_open(*state, "s9://x.csv", NULL, &none, P), NK_ERROR_UNSUPPORTED, "for s9://");
    assert_fails(run_query(*state, "select 9223372036854775807 + 1", P), NK_ERROR_OVERFLOW,
                 "9223372036854775807");
    assert_string_equal(nk_version(), NK_VERSION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(steps_build_one_plan),
        SESSION_TEST(relations_join_and_concatenate),
        SESSION_TEST(arguments_stay_values),
        SESSION_TEST(a_script_hands_over_each_result_until_a_failure),
        SESSION_TEST(a_stream_out_is_a_stream_in_and_outlives_its_session),
        SESSION_TEST(a_child_sees_its_parents_tables_and_counts_against_its_limit),
        SESSION_TEST(cancelling_stops_a_running_query_until_the_session_resumes),
        SESSION_TEST(threads_share_a_session),
        SESSION_TEST(bad_calls_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
