/* Every operator gives the same rows, in the same order and to the last bit, when it spills; and fails
 * cleanly. */
#include <dirent.h>
#include <errno.h>

#include "exec/stream.h"
#include "fs/temporary.h"
#include "support/plans.h"

enum {
    KEY,
    TEXT,
    NUMBER,
    FLAG,
    WIDE,
    NAME,
    COLUMN_COUNT
};

/* `crowded` in a hundred rows have the same key, which is null. */
static nk_plan *table(test_kit *kit, int64_t rows, int crowded, uint64_t seed)
{
    const test_column columns[] = {{NK_INT64, rows / 4 + 1, 1000003, crowded},
                                   {NK_STRING, rows / 2 + 1, .null_percent = 10},
                                   {NK_FLOAT32, 1000, 12345, 10},
                                   {NK_BOOL, 2},
                                   {NK_DECIMAL, 50, .null_percent = 5},
                                   {NK_STRING, 9, .dictionary = true}};
    return kit_table(kit, rows, COLUMN_COUNT, columns, seed);
}

/* Its number of rows is not known in advance. */
static nk_plan *filtered(test_kit *kit, nk_plan *input)
{
    return kit_filter(kit, input, kit_column(kit, input, FLAG));
}

static const nk_settings SPILLING[] = {{1, 64, 256, 12000}, {3, 7, 21, 1500}};

static int open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static void assert_same_when_spilled(nk_ctx *ctx, nk_plan *plan)
{
    const int descriptors = open_descriptors();
    ctx->settings = (nk_settings){2, 4096, 16384};
    int64_t spilled = nk_pool_spilled(ctx->pool);
    AUTO_CELLS expected = test_cells_run(ctx, plan);
    assert_int_equal(nk_pool_spilled(ctx->pool), spilled);
    for (int mode = TEST_STRIDE > 1; mode < NK_COUNT(SPILLING); mode++) {
        ctx->settings = SPILLING[mode];
        AUTO_CELLS actual = test_cells_run(ctx, plan);
        if (plan->any_order)
            assert_cells_equal_in_any_order(ctx, &actual, &expected);
        else
            assert_cells_equal(&actual, &expected);
        assert_true(nk_pool_spilled(ctx->pool) > spilled);
        spilled = nk_pool_spilled(ctx->pool);
    }
    assert_int_equal(open_descriptors(), descriptors);
}

static nk_plan *sorted(test_kit *kit, nk_plan *input, int count, const nk_sort_key *keys, int64_t limit)
{
    nk_plan *plan = NULL;
    assert_ok(kit->ctx, nk_plan_sort(kit->ctx, input, count, keys, limit, &plan));
    return kit_own(kit, plan);
}

static void sorts_stay_stable(void **state)
{
    AUTO_KIT kit = {.ctx = *state};
    nk_plan *input = table(&kit, 600, 50, 1);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const nk_sort_key keys[] = {{column, column % 2, column % 3 == 0},
                                    {(column + 1) % COLUMN_COUNT, true}};
        assert_same_when_spilled(kit.ctx, sorted(&kit, input, 1, keys, -1));
        assert_same_when_spilled(kit.ctx,
                                 sorted(&kit, filtered(&kit, input), 2, keys, column % 2 ? -1 : 200));
    }
    assert_same_when_spilled(kit.ctx, sorted(&kit, input, 0, NULL, 500));
}

static nk_plan *joined(test_kit *kit, nk_plan *left, nk_plan *right, nk_join join)
{
    nk_plan *plan = NULL;
    assert_ok(kit->ctx, nk_plan_join(kit->ctx, left, right, &join, &plan));
    plan->any_order = join.build_left && join.kind <= NK_JOIN_FULL;
    return kit_own(kit, plan);
}

static void joins_of_every_kind_survive_a_key_with_half_the_build_side(void **state)
{
    AUTO_KIT kit = {.ctx = *state};
    nk_plan *build = table(&kit, 300, 50, 2);
    nk_plan *probes[] = {filtered(&kit, table(&kit, 240, 3, 3)), table(&kit, 100, 0, 4)};
    const int keys[] = {KEY, NAME};
    for (nk_join_kind kind = NK_JOIN_INNER; kind <= NK_JOIN_MARK; kind++) {
        for (int variant = 0; variant < 6 && kind != NK_JOIN_RIGHT; variant++) {
            const nk_join join = {kind, 1 + (variant == 5), keys, keys, variant != 4, variant % 2};
            nk_plan *probe = probes[variant / 2 == 1];
            assert_same_when_spilled(kit.ctx, join.build_left ? joined(&kit, build, probe, join)
                                                              : joined(&kit, probe, build, join));
        }
    }
    const nk_join cross = {NK_JOIN_INNER, .outputs = (int[]){7, 0, 6}, .output_count = 3};
    assert_same_when_spilled(kit.ctx, joined(&kit, table(&kit, 5, 0, 5), build, cross));
    assert_same_when_spilled(kit.ctx, kit_join(&kit, NK_JOIN_FULL, table(&kit, 0, 0, 5), TEXT, build, TEXT));
}

static nk_plan *aggregated(test_kit *kit, nk_plan *input, int key_count, const int *keys)
{
    static const char *const NAMES[] = {"count_rows",
                                        "count",
                                        "count_distinct",
                                        "sum",
                                        "product",
                                        "mean",
                                        "median",
                                        "squared_deviations",
                                        "cubed_deviations",
                                        "fourth_deviations",
                                        "co_deviations",
                                        "correlation",
                                        "integer_correlation",
                                        "neighbours",
                                        "pairwise_sum",
                                        "sum_checked",
                                        "concatenate",
                                        "min",
                                        "max",
                                        "first",
                                        "last",
                                        "any",
                                        "all"};
    nk_aggregation aggregations[NK_COUNT(NAMES) * COLUMN_COUNT];
    int count = 0;
    for (int i = 0; i < NK_COUNT(aggregations); i++) {
        const nk_aggregation each = {nk_aggregate_find(NAMES[i / COLUMN_COUNT]), i % COLUMN_COUNT, 0.3};
        const nk_field *argument =
            nk_aggregate_takes_column(each.function) ? &input->fields[each.column] : NULL;
        if (nk_aggregate_result(kit->ctx, each.function, argument, true, &(nk_field){0}) == NK_OK)
            aggregations[count++] = each;
    }
    nk_plan *plan = NULL;
    assert_ok(kit->ctx, nk_plan_aggregate(kit->ctx, input, key_count, keys, count, aggregations, &plan));
    return kit_own(kit, plan);
}

static void every_aggregate_keeps_its_bits(void **state)
{
    AUTO_KIT kit = {.ctx = *state};
    nk_plan *input = table(&kit, 200, 50, 6);
    assert_same_when_spilled(kit.ctx, aggregated(&kit, input, 1, (int[]){KEY}));
    assert_same_when_spilled(kit.ctx, aggregated(&kit, filtered(&kit, input), 2, (int[]){NAME, WIDE}));
    assert_same_when_spilled(kit.ctx, aggregated(&kit, input, 0, NULL));
    nk_plan *unordered = kit_aggregate(&kit, input, TEXT, "sum", NUMBER);
    unordered->any_order = true;
    assert_same_when_spilled(kit.ctx, unordered);
}

static nk_plan *distinct(test_kit *kit, nk_plan *input, int count, const int *keys, nk_keep keep)
{
    nk_plan *plan = NULL;
    assert_ok(kit->ctx, nk_plan_distinct(kit->ctx, input, count, keys, keep, &plan));
    return kit_own(kit, plan);
}

static void duplicates_are_dropped_in_order(void **state)
{
    AUTO_KIT kit = {.ctx = *state};
    nk_plan *input = table(&kit, 600, 50, 7);
    nk_plan *only_keys = kit_select(&kit, input, 2, (int[]){TEXT, FLAG});
    for (nk_keep keep = NK_KEEP_FIRST; keep <= NK_KEEP_UNIQUE; keep++) {
        assert_same_when_spilled(kit.ctx, distinct(&kit, input, 1, (int[]){KEY}, keep));
        assert_same_when_spilled(kit.ctx, distinct(&kit, only_keys, 2, (int[]){0, 1}, keep));
    }
}

static nk_plan *windowed(test_kit *kit, nk_plan *input, int key_count, int order_count)
{
    input = kit_assign(kit, input, kit_cast(kit, "cast", kit_column(kit, input, NUMBER), NK_FLOAT64));
    nk_expr *text = kit_column(kit, input, TEXT);
    nk_expr *number = kit_column(kit, input, COLUMN_COUNT);
    nk_expr *one = kit_integer(kit, 1);
    nk_expr *zero = kit_integer(kit, 0);
    const struct {
        const char *name;
        int count;
        nk_expr *arguments[5];
    } wanted[] = {{"running_sum", 1, {number}},
                  {"shift", 3, {text, kit_integer(kit, -2), kit_literal(kit, (nk_scalar){text->type})}},
                  {"fill_forward", 2, {text, one}},
                  {"moving_mean", 5, {number, kit_integer(kit, -9), zero, zero, one}},
                  {"moving_median", 5, {number, kit_integer(kit, -4), one, one, one}},
                  {"rows_after"},
                  {"dense_rank"}};
    nk_expr *calls[NK_COUNT(wanted)];
    int count = 0;
    for (int i = 0; i < NK_COUNT(wanted) - (key_count > 0); i++) {
        assert_ok(kit->ctx, nk_expr_call(kit->ctx, wanted[i].name, wanted[i].count, wanted[i].arguments, NULL,
                                         0, &calls[count++]));
    }
    const nk_window window = {key_count, &(int){KEY}, order_count, &(nk_sort_key){WIDE, true}, count, calls};
    nk_plan *plan = NULL;
    assert_ok(kit->ctx, nk_plan_window(kit->ctx, input, &window, &plan));
    for (int i = 0; i < count; i++)
        nk_expr_unref(calls[i]);
    return kit_own(kit, plan);
}

static void windows_cover_partitions_of_any_size(void **state)
{
    AUTO_KIT kit = {.ctx = *state};
    nk_plan *input = table(&kit, 400, 50, 8);
    for (int variant = 0; variant < 4; variant++) {
        nk_plan *window =
            windowed(&kit, variant % 3 ? input : filtered(&kit, input), variant / 2, variant % 2);
        assert_same_when_spilled(kit.ctx, window);
    }
    assert_same_when_spilled(kit.ctx, windowed(&kit, windowed(&kit, input, 0, 0), 1, 0));
}

/* Large enough for its blocks to lie in the mapped file. */
static nk_plan *paged_plan(test_kit *kit, int which)
{
    nk_plan *input = table(kit, 5000, 95, 9);
    return which == 0 ? windowed(kit, input, 1, 1)
                      : kit_aggregate(kit, input, KEY, which == 1 ? "median" : "count_distinct",
                                      which == 1 ? NUMBER : TEXT);
}

static void one_large_group_is_paged(void **state)
{
    AUTO_KIT kit = {.ctx = *state};
    for (int which = 0; which < 3; which++)
        assert_same_when_spilled(kit.ctx, paged_plan(&kit, which));
}

static nk_plan *held_plan(test_kit *kit, int64_t rows)
{
    nk_plan *shared = filtered(kit, table(kit, rows, 0, 10));
    return kit_limit(kit, kit_row_number(kit, kit_concat(kit, 2, (nk_plan *[]){shared, shared})), 3,
                     rows * 3 / 4);
}

static void shared_nodes_row_numbers_and_limits_spill(void **state)
{
    AUTO_KIT kit = {.ctx = *state};
    assert_same_when_spilled(kit.ctx, held_plan(&kit, 800));
    assert_same_when_spilled(kit.ctx,
                             kit_limit(&kit, kit_sort(&kit, table(&kit, 800, 0, 11), TEXT), 300, 20));
}

typedef struct {
    nk_writer base;
    const test_cells *expected;
    int64_t rows;
} checker;

static nk_status check_chunk(nk_ctx *ctx, nk_writer *writer, const nk_chunk *chunk)
{
    checker *self = (checker *)writer;
    for (const nk_batch *batch = chunk->batches; batch < chunk->batches + chunk->batch_count; batch++) {
        for (int64_t i = 0; self->expected && i < batch->rows * batch->column_count; i++) {
            const int column = (int)(i / batch->rows);
            const nk_scalar value = nk_vector_get(&batch->columns[column], i % batch->rows);
            assert_int_equal(
                test_scalar_order(&value, test_cell(self->expected, self->rows + i % batch->rows, column)),
                0);
        }
        self->rows += batch->rows;
    }
    return NK_OK;
}

static nk_status do_nothing(nk_ctx *ctx, nk_writer *writer)
{
    return NK_OK;
}

/* Each operator that spills, over few rows. */
static int small_plans(test_kit *kit, nk_plan **plans)
{
    nk_plan *input = table(kit, 24, 50, 12);
    int count = 0;
    plans[count++] = kit_sort(kit, input, TEXT);
    plans[count++] = kit_join(kit, NK_JOIN_FULL, table(kit, 4, 50, 13), KEY, input, KEY);
    plans[count++] = kit_aggregate(kit, input, FLAG, "count_distinct", TEXT);
    plans[count++] = distinct(kit, input, 1, (int[]){KEY}, NK_KEEP_UNIQUE);
    plans[count++] = windowed(kit, table(kit, 10, 50, 14), 1, 1);
    plans[count++] = held_plan(kit, 24);
    return count;
}

static void a_writer_gets_spilled_rows_in_order(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *plans[8];
    const int count = small_plans(&kit, plans);
    for (int i = 0; i < count; i++) {
        ctx->settings = (nk_settings){2, 4096, 16384};
        AUTO_CELLS expected = test_cells_run(ctx, plans[i]);
        ctx->settings = (nk_settings){3, 3, 6, 300};
        checker writer = {{5, check_chunk, do_nothing}, &expected};
        assert_ok(ctx, nk_execute_into(ctx, plans[i], &(nk_query_options){0}, &writer.base));
        assert_int_equal(writer.rows, expected.rows);
    }
}

static nk_status write_nowhere(nk_ctx *ctx, void *plan)
{
    checker writer = {{100, check_chunk, do_nothing}};
    return nk_execute_into(ctx, plan, &(nk_query_options){0}, &writer.base);
}

static void a_join_that_multiplies_one_morsel_stays_within_the_limit(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *side = kit_select(&kit, table(&kit, 1000, 0, 15), 1, (int[]){KEY});
    nk_plan *plan = joined(&kit, side, side, (nk_join){NK_JOIN_INNER});
    ctx->settings = (nk_settings){2, 1024, 4096};
    nk_pool_set_limit(ctx->pool, 6 << 20);
    checker writer = {{5000, check_chunk, do_nothing}};
    assert_ok(ctx, nk_execute_into(ctx, plan, &(nk_query_options){0}, &writer.base));
    assert_int_equal(writer.rows, 1000 * 1000);

    nk_table *result = NULL;
    assert_int_equal(nk_execute(ctx, 1, &plan, &(nk_query_options){0}, &result), NK_NO_MEMORY);
    assert_message_has(
        ctx, "the result has 1000000 rows and takes about 15.3 MiB, but the memory limit is 6.0 MiB");
}

/* A run makes hundreds of allocations for each of a few lines, so CI fails only some of them. */
static int64_t stride(int64_t usual)
{
    return getenv("NOCK_TEST_EXHAUSTIVE") ? 1 : usual * TEST_STRIDE;
}

static void a_failed_allocation_is_a_clean_error(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *plans[8];
    const int count = small_plans(&kit, plans);
    const int descriptors = open_descriptors();
    ctx->settings = (nk_settings){1, 8, 16, 900};
    for (int i = 0; i < count; i++) {
        nk_status status = NK_NO_MEMORY;
        for (int64_t n = 0; status != NK_OK; n += stride(7)) {
            nk_arena_destroy(&ctx->scratch);
            const int64_t before = nk_pool_current(ctx->pool);
            nk_pool_fail_after(ctx->pool, n);
            status = write_nowhere(ctx, plans[i]);
            assert_true(status == NK_NO_MEMORY || (status == NK_OK && n > 0));
            nk_arena_destroy(&ctx->scratch);
            assert_int_equal(nk_pool_current(ctx->pool), before);
        }
        nk_pool_fail_after(ctx->pool, -1);
    }
    assert_int_equal(open_descriptors(), descriptors);
}

static void fail_each_use_of_the_disk(nk_ctx *ctx, nk_plan *plan, int64_t step)
{
    const int descriptors = open_descriptors();
    for (int64_t n = 0;; n += step) {
        const int code = n % 2 ? EIO : ENOSPC;
        nk_temporary_fail_after(n, code);
        const nk_status status = write_nowhere(ctx, plan);
        if (nk_temporary_fail_after(-1, 0) >= 0) {
            assert_true(status == NK_OK && n > 0);
            break;
        }
        assert_int_equal(status, NK_IO);
        assert_int_equal(ctx->error.system_errno, code);
        assert_message_has(ctx, "cannot spill");
    }
    nk_arena_destroy(&ctx->scratch);
    assert_int_equal(open_descriptors(), descriptors);
}

static void a_failed_write_or_read_is_a_clean_error(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *plans[8];
    const int count = small_plans(&kit, plans);
    ctx->settings = (nk_settings){2, 8, 16, 900};
    for (int i = 0; i < count; i++)
        fail_each_use_of_the_disk(ctx, plans[i], stride(3));
    ctx->settings = (nk_settings){1, 4096, 4096, 20000};
    nk_plan *numbers = kit_select(&kit, table(&kit, 3000, 0, 16), 1, (int[]){NUMBER});
    fail_each_use_of_the_disk(ctx, kit_aggregate(&kit, numbers, -1, "median", 0), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sorts_stay_stable),
        TEST(joins_of_every_kind_survive_a_key_with_half_the_build_side),
        TEST(every_aggregate_keeps_its_bits),
        TEST(duplicates_are_dropped_in_order),
        TEST(windows_cover_partitions_of_any_size),
        TEST(one_large_group_is_paged),
        TEST(shared_nodes_row_numbers_and_limits_spill),
        TEST(a_writer_gets_spilled_rows_in_order),
        TEST(a_join_that_multiplies_one_morsel_stays_within_the_limit),
        TEST(a_failed_allocation_is_a_clean_error),
        TEST(a_failed_write_or_read_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
