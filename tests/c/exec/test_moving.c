/* Moving and decaying statistics, against their definitions. */
#include <math.h>
#include <stdio.h>

#include "base/cpu.h"
#include "support/plans.h"

enum {
    VALUE,
    TIME,
    COLUMNS,
    MOST_ARGUMENTS = 8,
};

static const char *const NAMES[] = {"sum", "max", "variance", "median", "distinct", "rank"};

static nk_expr *number(test_kit *kit, double value)
{
    return kit_literal(kit, (nk_scalar){nk_type_of(NK_FLOAT64), true, .value.float64 = value});
}

/* Multiples of `scale` below 41 of it, some of them null, at times that rise and repeat. */
static nk_plan *series_of(test_kit *kit, int64_t rows, double scale)
{
    const test_column columns[] = {{NK_INT64, 1000, .null_percent = 15},
                                   {NK_INT64, rows / 2, .ascending = true}};
    nk_plan *scan = kit_table(kit, rows, COLUMNS, columns, 4);
    nk_expr *small = kit_call(kit, "modulo", kit_column(kit, scan, VALUE), kit_integer(kit, 41));
    nk_expr *value = kit_call(kit, "multiply", kit_cast(kit, "cast", small, NK_FLOAT64), number(kit, scale));
    return kit_project(kit, scan, COLUMNS, (nk_expr *[]){value, kit_column(kit, scan, TIME)});
}

static nk_plan *window_of(test_kit *kit, nk_plan *input, const char *name, int count, nk_expr **arguments)
{
    NK_AUTO(nk_expr) *call = NULL;
    assert_ok(kit->ctx, nk_expr_call(kit->ctx, name, count, arguments, NULL, 0, &call));
    nk_plan *plan = NULL;
    assert_ok(kit->ctx,
              nk_plan_window(kit->ctx, input, &(nk_window){.call_count = 1, .calls = &call}, &plan));
    return kit_own(kit, plan);
}

static nk_plan *moving(test_kit *kit, nk_plan *input, const char *statistic, bool by_time, int64_t back)
{
    char name[32];
    assert_true(snprintf(name, sizeof name, "moving_%s%s", statistic, by_time ? "_by" : "") > 0);
    nk_expr *arguments[MOST_ARGUMENTS] = {kit_column(kit, input, VALUE), kit_column(kit, input, TIME)};
    int count = 1 + by_time;
    const int64_t frame[] = {-back, 0, 0, 1};
    for (int i = 0; i < NK_COUNT(frame); i++)
        arguments[count++] = kit_integer(kit, frame[i]);
    if (strcmp(statistic, "variance") == 0 || strcmp(statistic, "rank") == 0)
        arguments[count++] = number(kit, 0);
    return window_of(kit, input, name, count, arguments);
}

static bool is_sample(const nk_scalar *cell)
{
    return cell->valid && isfinite(cell->value.float64);
}

/* The statistics of NAMES, from a count of each value. */
static void define(const test_cells *input, int64_t first, int64_t row, double *out)
{
    int counts[41] = {0};
    int all = 0;
    for (int64_t other = NK_MAX(first, 0); other <= row; other++) {
        if (is_sample(test_cell(input, other, VALUE))) {
            counts[(int)test_cell(input, other, VALUE)->value.float64]++;
            all++;
        }
    }
    const nk_scalar *own = test_cell(input, row, VALUE);
    double sum = 0, greatest = 0, squares = 0, median = 0, distinct = 0, rank = NAN;
    for (int value = 0, below = 0; value < NK_COUNT(counts); below += counts[value++]) {
        const int upto = below + counts[value];
        sum += value * counts[value];
        squares += value * value * counts[value];
        greatest = counts[value] ? value : greatest;
        median += value * 0.5 *
                  ((below <= (all - 1) / 2 && (all - 1) / 2 < upto) + (below <= all / 2 && all / 2 < upto));
        distinct += counts[value] > 0;
        rank = is_sample(own) && own->value.float64 == value ? below + 1 : rank;
    }
    const double results[] = {sum, greatest, (squares - sum * sum / all) / all, median, distinct, rank};
    for (int f = 0; f < NK_COUNT(results); f++)
        out[f] = all > 0 ? results[f] : NAN;
}

static int64_t first_within(const test_cells *input, int64_t row, int64_t back)
{
    const int64_t earliest = test_cell(input, row, TIME)->value.int64 - back;
    while (row > 0 && test_cell(input, row - 1, TIME)->value.int64 >= earliest)
        row--;
    return row;
}

static double result_at(const test_cells *cells, int64_t row)
{
    return test_cell(cells, row, COLUMNS)->value.float64;
}

static void check_frames(nk_ctx *ctx, int64_t rows, int64_t back, bool by_time)
{
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *scan = series_of(&kit, rows, 1);
    AUTO_CELLS input = test_cells_run(ctx, scan);
    for (int f = 0; f < NK_COUNT(NAMES); f++) {
        AUTO_CELLS actual = test_cells_run(ctx, moving(&kit, scan, NAMES[f], by_time, back));
        for (int64_t row = 0; row < rows; row += 1 + rows / 150) {
            double expected[NK_COUNT(NAMES)];
            define(&input, by_time ? first_within(&input, row, back) : row - back, row, expected);
            const double found = result_at(&actual, row);
            assert_true(isnan(expected[f]) ? isnan(found) : fabs(found - expected[f]) < 1e-9);
        }
    }
}

static void short_frames(void **state)
{
    for (int mode = 0; test_enter_mode(*state, mode); mode++)
        check_frames(*state, 60, 4, mode % 2);
}

static void long_frames(void **state)
{
    check_frames(*state, 4500, 600, false);
    check_frames(*state, 4500, 1500, true);
}

static void cuts_change_no_bit(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *scan = series_of(&kit, 20000, 0.1);
    AUTO_CELLS input = test_cells_run(ctx, scan);
    nk_plan *plan = moving(&kit, scan, "variance", true, 30);
    AUTO_CELLS whole = test_cells_run(ctx, plan);
    ctx->settings.batch_rows = ctx->settings.morsel_rows = 777;
    AUTO_CELLS cut = test_cells_run(ctx, plan);
    for (int64_t row = 0; row < input.rows; row++)
        assert_memory_equal(&test_cell(&whole, row, COLUMNS)->value, &test_cell(&cut, row, COLUMNS)->value,
                            sizeof(double));
}

static void blocks_side_by_side_change_no_bit(void **state)
{
    static const char *const STATISTICS[] = {"sum", "mean", "min", "variance"};
    nk_ctx *ctx = *state;
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *scan = series_of(&kit, 42000, 0.1);
    for (int f = 0; f < NK_COUNT(STATISTICS); f++) {
        nk_plan *plan = moving(&kit, scan, STATISTICS[f], false, 1 + 2 * f);
        nk_cpu_limit_isa(NK_ISA_BASELINE);
        AUTO_CELLS plain = test_cells_run(ctx, plan);
        nk_cpu_limit_isa(NK_ISA_AVX2);
        AUTO_CELLS wide = test_cells_run(ctx, plan);
        for (int64_t row = 0; row < plain.rows; row++)
            assert_memory_equal(&test_cell(&plain, row, COLUMNS)->value,
                                &test_cell(&wide, row, COLUMNS)->value, sizeof(double));
    }
}

static void a_decaying_mean_is_a_weighted_one(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *scan = series_of(&kit, 30, 1);
    AUTO_CELLS input = test_cells_run(ctx, scan);
    nk_expr *zero = kit_integer(&kit, 0);
    nk_expr *arguments[] = {kit_column(&kit, scan, VALUE), number(&kit, 0.25), zero, zero, zero};
    AUTO_CELLS actual =
        test_cells_run(ctx, window_of(&kit, scan, "decaying_mean", NK_COUNT(arguments), arguments));
    for (int64_t row = 0; row < input.rows; row++) {
        double sum = 0, weights = 0;
        for (int64_t other = 0; other <= row; other++) {
            if (is_sample(test_cell(&input, other, VALUE))) {
                sum += pow(0.75, (double)(row - other)) * test_cell(&input, other, VALUE)->value.float64;
                weights += pow(0.75, (double)(row - other));
            }
        }
        const double found = result_at(&actual, row);
        assert_true(weights > 0 ? fabs(found - sum / weights) < 1e-12 : isnan(found));
    }
}

static nk_status run(nk_ctx *ctx, void *plan)
{
    NK_AUTO(nk_table) *table = NULL;
    return nk_execute(ctx, 1, (nk_plan *[]){plan}, &(nk_query_options){0}, &table);
}

static void failures_are_clean(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *scan = series_of(&kit, 600, 1);
    assert_survives_allocation_failures(ctx, run, moving(&kit, scan, "median", false, 550));
    assert_survives_allocation_failures(ctx, run, moving(&kit, scan, "sum", false, 9));
    assert_int_equal(run(ctx, moving(&kit, kit_sort(&kit, scan, VALUE), "sum", true, 9)), NK_VALUE);
    assert_message_has(ctx, "out of order");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(short_frames),       TEST(long_frames),
        TEST(cuts_change_no_bit), TEST(a_decaying_mean_is_a_weighted_one),
        TEST(failures_are_clean), TEST(blocks_side_by_side_change_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
