/* The binder as a host in C meets it. What queries answer is tested from Python, against DuckDB. */
#include <pthread.h>

#include "support/harness.h"
#include "support/sql_samples.h"

enum {
    STACK = 4 << 20 /* what the manual says is enough */
};

static nk_status bind_all(nk_ctx *ctx, void *text)
{
    const nk_sql_request request = sql_sample_request(text);
    NK_AUTO(nk_sql_script) *script = NULL;
    NK_TRY(nk_sql_script_new(ctx, &request, &script));
    for (bool is_done = false; !is_done;) {
        NK_AUTO(nk_sql_statement) *statement = NULL;
        NK_TRY(nk_sql_script_next(ctx, script, &statement));
        is_done = !statement;
    }
    return NK_OK;
}

static void every_sample_binds(void **state)
{
    nk_ctx *ctx = *state;
    for (const char *const *query = sql_sample_queries; *query; query++)
        assert_ok(ctx, bind_all(ctx, (void *)*query));
}

static void a_failed_allocation_unwinds_without_a_leak(void **state)
{
    static const char *const queries[] = {
        "create view v as select 'a' like $word as X; copy (values (1, 'text')) to 'x' (header); table v",
        "select (select count(*) where a < b) from (select 1 a, 2 b) order by sum(a) over ()",
    };
    for (int i = 0; i < NK_COUNT(queries) && TEST_STRIDE == 1; i++)
        assert_survives_allocation_failures(*state, bind_all, (void *)queries[i]);
}

static void a_script_gives_its_statements_in_turn(void **state)
{
    nk_ctx *ctx = *state;
    int64_t offset;
    nk_sql_request request = sql_sample_request(
        "copy u to 'a;b' (Header, sep '|');; explain analyze select k as Key from t order by 1; select nope");
    request.error_offset = &offset;
    NK_AUTO(nk_sql_script) *script = NULL;
    NK_AUTO(nk_sql_statement) *copy = NULL;
    NK_AUTO(nk_sql_statement) *explain = NULL;
    NK_AUTO(nk_sql_statement) *wrong = NULL;
    assert_ok(ctx, nk_sql_script_new(ctx, &request, &script));
    assert_ok(ctx, nk_sql_script_next(ctx, script, &copy));
    assert_ok(ctx, nk_sql_script_next(ctx, script, &explain));
    assert_int_equal(nk_sql_script_next(ctx, script, &wrong), NK_INVALID);
    assert_string_equal(request.text + offset, "nope");
    nk_sql_script_free(NK_MOVE(script));

    assert_int_equal(copy->kind, NK_SQL_COPY);
    assert_string_equal(copy->path, "a;b");
    assert_int_equal(copy->option_count, 2);
    assert_string_equal(copy->options[0].value, "true");
    assert_string_equal(copy->options[1].value, "|");
    assert_true(explain->kind == NK_SQL_EXPLAIN && explain->analyze && explain->is_ordered &&
                !copy->is_ordered);
    assert_string_equal(explain->plan->fields[0].name, "Key");
}

typedef struct {
    nk_pool *pool;
    const char *text;
    nk_status status;
} attempt;

static void *bind_on_thread(void *argument)
{
    attempt *work = argument;
    nk_ctx ctx;
    nk_ctx_init(&ctx, work->pool, nk_settings_default(), NULL);
    work->status = bind_all(&ctx, (void *)work->text);
    nk_ctx_destroy(&ctx);
    return NULL;
}

static nk_status bind_on_small_stack(nk_ctx *ctx, const char *text)
{
    attempt work = {ctx->pool, text};
    pthread_attr_t attributes;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&attributes) | pthread_attr_setstacksize(&attributes, STACK), 0);
    assert_int_equal(pthread_create(&thread, &attributes, bind_on_thread, &work), 0);
    assert_int_equal(pthread_join(thread, NULL) | pthread_attr_destroy(&attributes), 0);
    return work.status;
}

static void nesting_is_bound_or_refused_but_never_overflows(void **state)
{
    /* The start, what is repeated before and after the middle, and how many times must work. */
    static const struct {
        const char *start, *before, *middle, *after;
        int works;
    } shapes[] = {
        {"select ", "(", "1", ")", 199},
        {"select ", "(select ", "1", ")", 150},
        {"select ", "(select true or true and ", "true", ")", 60},
        {"", "select * from (", "select 1", ")", 150},
        {"select ", "case when true then ", "1", " end", 199},
        {"select ", "not ", "true", "", 900},
        {"select ", "", "1", " + 1", 900},
        {"select ", "", "1", "::int", 400},
        {"select ", "", "true", " between false and true is true", 150},
        {"select ", "", "?", "+? ", 0},
        {"", "", "select 1", " union all select 1", 900},
        {"", "", "select 1", " except select 1", 100},
        {"select 1 from ", "", "(select 1)", " left join (select 1) on true and true", 150},
        {"", "create function f() begin atomic ", "", "; end", 0},
    };
    nk_ctx *ctx = *state;
    for (int s = 0; s < NK_COUNT(shapes); s += TEST_STRIDE) {
        const int counts[] = {shapes[s].works, 198, 490, 995, 5000};
        for (int c = 0; c < NK_COUNT(counts); c++) {
            NK_AUTO_TEXT text = {.ctx = ctx};
            for (int i = 0; i <= 2 * counts[c]; i++)
                nk_text_append(&text, "%s%s", i ? "" : shapes[s].start,
                               i < counts[c]    ? shapes[s].before
                               : i == counts[c] ? shapes[s].middle
                                                : shapes[s].after);
            const nk_status status = bind_on_small_stack(ctx, text.length ? text.data : "");
            if (c == 0 ? status != NK_OK : c == NK_COUNT(counts) - 1 && status != NK_UNSUPPORTED)
                fail_msg("shape %d, %d deep, gives the status %d", s, counts[c], status);
        }
    }
}

static void threads_that_come_and_go_use_up_no_keys(void **state)
{
    pthread_key_t keys[2];
    for (int i = 0; i < 2; i++) {
        for (int repeat = 0; repeat < 5; repeat++)
            assert_int_equal(bind_on_small_stack(*state, "select 1"), NK_OK);
        assert_int_equal(pthread_key_create(&keys[i], NULL) | pthread_key_delete(keys[i]), 0);
    }
    assert_int_equal(keys[0], keys[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_sample_binds),
        TEST(a_failed_allocation_unwinds_without_a_leak),
        TEST(a_script_gives_its_statements_in_turn),
        TEST(nesting_is_bound_or_refused_but_never_overflows),
        TEST(threads_that_come_and_go_use_up_no_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
