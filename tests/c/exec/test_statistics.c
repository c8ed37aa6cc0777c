/* The aggregates that hold their values, against plain loops over the same rows. */
#include <math.h>
#include <stdlib.h>

#include "expr/pair.h"
#include "kernel/words.h"
#include "support/plans.h"

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void read_column(const test_cells *cells, int column, double *out)
{
    for (int64_t row = 0; row < cells->rows; row++)
        out[row] = nk_scalar_as_double(test_cell(cells, row, column));
}

/* The long lists are sampled first; few distinct values put the bounds among equal ones. */
static void neighbours_are_those_of_the_sorted_values(void **state)
{
    nk_ctx *ctx = *state;
    static double sorted[20000];
    static const double shares[] = {0, 0.001, 0.5, 0.77, 1};
    const struct {
        int64_t rows;
        test_column column;
    } cases[] = {{1, {NK_FLOAT64, 5}},
                 {97, {NK_INT64, 40}},
                 {NK_COUNT(sorted), {NK_FLOAT64, 100000}},
                 {NK_COUNT(sorted), {NK_INT64, 2}},
                 {NK_COUNT(sorted), {NK_INT64, 100000, .ascending = true}}};
    nk_aggregation aggregations[NK_COUNT(shares)];
    for (int i = 0; i < NK_COUNT(shares); i++)
        aggregations[i] = (nk_aggregation){nk_aggregate_find("neighbours"), 0, shares[i]};
    for (int c = 0; c < NK_COUNT(cases); c++) {
        const int64_t rows = cases[c].rows;
        AUTO_CELLS input = test_cells_random(ctx, rows, 1, &cases[c].column, 7);
        read_column(&input, 0, sorted);
        qsort(sorted, (size_t)rows, sizeof *sorted, compare_doubles);
        NK_AUTO(nk_plan) *scan = test_cells_scan(ctx, &input);
        NK_AUTO(nk_plan) *plan = NULL;
        assert_ok(ctx, nk_plan_aggregate(ctx, scan, 0, NULL, NK_COUNT(shares), aggregations, &plan));
        AUTO_CELLS found = test_cells_run(ctx, plan);
        for (int i = 0; i < NK_COUNT(shares); i++) {
            const nk_int128 pair = test_cell(&found, 0, i)->value.decimal;
            const uint64_t words[] = {nk_pair_first(pair), nk_pair_second(pair)};
            const int64_t rank = (int64_t)((double)(rows - 1) * shares[i]);
            for (int side = 0; side < 2; side++) {
                nk_scalar value = {nk_type_of(cases[c].column.type), true};
                nk_order_words_to_values(&words[side], 1, value.type, &value.value);
                assert_true(nk_scalar_as_double(&value) == sorted[NK_MIN(rank + side, rows - 1)]);
            }
        }
    }
}

static double sum_of_products(const double *x, const double *y, int count, int power)
{
    double means[2] = {0};
    for (int i = 0; i < count; i++) {
        means[0] += x[i] / count;
        means[1] += y[i] / count;
    }
    double total = 0;
    for (int i = 0; i < count; i++)
        total += pow(x[i] - means[0], power - 1) * (y[i] - means[1]);
    return total;
}

static void moments_and_pairs_agree_in_every_mode(void **state)
{
    enum {
        ROWS = 700
    };
    nk_ctx *ctx = *state;
    AUTO_KIT kit = {ctx};
    const test_column columns[] = {{NK_INT64, 50}, {NK_INT64, 9}, {NK_INT64, 1000}};
    nk_plan *table = kit_table(&kit, ROWS, NK_COUNT(columns), columns, 11);
    AUTO_CELLS input = test_cells_run(ctx, table);
    double values[NK_COUNT(columns)][ROWS];
    for (int column = 0; column < NK_COUNT(columns); column++)
        read_column(&input, column, values[column]);
    const double *x = values[0];
    const double *y = values[1];
    double total = 0;
    for (int row = 0; row < ROWS; row++)
        total += values[2][row];

    nk_expr *pairs = kit_call(&kit, "pair", kit_cast(&kit, "cast", kit_column(&kit, table, 0), NK_FLOAT64),
                              kit_cast(&kit, "cast", kit_column(&kit, table, 1), NK_FLOAT64));
    table = kit_assign(&kit, table, pairs);
    table = kit_assign(&kit, table, kit_cast(&kit, "pair_first", pairs, NK_FLOAT64));
    table = kit_assign(&kit, table, kit_cast(&kit, "pair_second", pairs, NK_FLOAT64));
    const double product = sum_of_products(x, y, ROWS, 2);
    const struct {
        const char *name;
        int column;
        double value;
    } wanted[] = {
        {"cubed_deviations", 4, sum_of_products(x, x, ROWS, 3)},
        {"fourth_deviations", 5, sum_of_products(y, y, ROWS, 4)},
        {"co_deviations", 3, product},
        {"correlation", 3, product / sqrt(sum_of_products(x, x, ROWS, 2) * sum_of_products(y, y, ROWS, 2))},
        {"pairwise_sum", 2, total},
    };
    for (int mode = 0; test_enter_mode(ctx, mode); mode++) {
        for (int i = 0; i < NK_COUNT(wanted); i++) {
            AUTO_CELLS found =
                test_cells_run(ctx, kit_aggregate(&kit, table, -1, wanted[i].name, wanted[i].column));
            const double value = test_cell(&found, 0, 0)->value.float64;
            if (!(fabs(value / wanted[i].value - 1) < 1e-9))
                fail_msg("%s is %g, not %g", wanted[i].name, value, wanted[i].value);
        }
    }
}

static void moments_leave_nan_out_and_ignore_the_threads(void **state)
{
    enum {
        ROWS = 700
    };
    nk_ctx *ctx = *state;
    AUTO_CELLS input = test_cells_random(ctx, ROWS, 1, &(test_column){NK_FLOAT64, 1000}, 3);
    double *values = (double *)input.table->columns[0].chunks[0]->values->data;
    double numbers[ROWS];
    int count = 0;
    for (int row = 0; row < ROWS; row++) {
        values[row] = row < 70 || row % 7 == 0 ? NAN : 1e9 + row * row % 97;
        numbers[count] = values[row] - 1e9;
        count += !isnan(values[row]);
    }
    const nk_aggregate *moment = nk_aggregate_find("moment");
    const nk_aggregation aggregations[] = {
        {nk_aggregate_find("count_numbers"), 0}, {moment, 0, 2}, {moment, 0, 3}, {moment, 0, 4}};
    NK_AUTO(nk_plan) *scan = test_cells_scan(ctx, &input);
    NK_AUTO(nk_plan) *plan = NULL;
    assert_ok(ctx, nk_plan_aggregate(ctx, scan, 0, NULL, NK_COUNT(aggregations), aggregations, &plan));
    for (int mode = 0; test_enter_mode(ctx, mode); mode++) {
        AUTO_CELLS found = test_cells_run(ctx, plan);
        assert_int_equal(test_cell(&found, 0, 0)->value.int64, count);
        for (int power = 2; power <= 4; power++) {
            const double wanted = sum_of_products(numbers, numbers, count, power);
            assert_true(fabs(test_cell(&found, 0, power - 1)->value.float64 / wanted - 1) < 1e-11);
        }
        ctx->settings.threads = 1;
        AUTO_CELLS alone = test_cells_run(ctx, plan);
        assert_cells_equal(&alone, &found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(neighbours_are_those_of_the_sorted_values),
        TEST(moments_leave_nan_out_and_ignore_the_threads),
        TEST(moments_and_pairs_agree_in_every_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
