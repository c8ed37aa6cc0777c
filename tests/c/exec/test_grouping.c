/* Group-by and distinct, with each method of finding groups, against a search through the rows. */
#include <math.h>

#include "exec/group_table.h"
#include "support/cells.h"

static const int KEYS[] = {0, 1};

static bool same_key(const test_cells *cells, int key_count, int64_t a, int64_t b)
{
    for (int k = 0; k < key_count; k++) {
        if (test_scalar_order(test_cell(cells, a, k), test_cell(cells, b, k)) != 0)
            return false;
    }
    return true;
}

/* How many rows of [first, end) have the key of `row`. */
static int64_t occurrences(const test_cells *cells, int key_count, int64_t row, int64_t first, int64_t end)
{
    int64_t count = 0;
    for (int64_t other = first; other < end; other++)
        count += same_key(cells, key_count, row, other);
    return count;
}

static nk_scalar integer(int64_t value)
{
    return (nk_scalar){nk_type_of(NK_INT64), true, .value.int64 = value};
}

static nk_scalar real(double value, int64_t count)
{
    return (nk_scalar){nk_type_of(NK_FLOAT64), count > 0, .value.float64 = value};
}

/* The numbers are multiples of a quarter, so that any order of adding them is exact. */
static nk_scalar aggregate(const char *name, const nk_scalar *values, int64_t count, int64_t rows)
{
    nk_scalar least = {0};
    nk_scalar greatest = {0};
    double sum = 0;
    double middles = 0;
    int64_t distinct = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t rank = 0;
        bool is_first = true;
        for (int64_t j = 0; j < count; j++) {
            const int order = nk_scalar_compare(&values[j], &values[i]);
            rank += order < 0 || (order == 0 && j < i);
            is_first &= order != 0 || j >= i;
        }
        least = rank == 0 ? values[i] : least;
        greatest = rank == count - 1 ? values[i] : greatest;
        distinct += is_first;
        sum += nk_scalar_as_double(&values[i]);
        middles += ((rank == count / 2) + (rank == (count - 1) / 2)) * nk_scalar_as_double(&values[i]);
    }
    const struct {
        const char *name;
        nk_scalar value;
    } results[] = {
        {"count_rows", integer(rows)},
        {"count", integer(count)},
        {"count_distinct", integer(distinct)},
        {"sum", real(sum, count)},
        {"mean", real(sum / (double)count, count)},
        {"median", real(middles / 2, count)},
        {"min", least},
        {"max", greatest},
        {"first", count ? values[0] : least},
        {"last", count ? values[count - 1] : least},
    };
    int i = 0;
    while (strcmp(results[i].name, name) != 0)
        i++;
    return results[i].value;
}

static void add_group(nk_ctx *ctx, const nk_plan *plan, const test_cells *input, int64_t first,
                      test_cells *out)
{
    const int key_count = plan->aggregate.key_count;
    nk_scalar *row = test_cells_add_row(ctx, out);
    for (int k = 0; k < key_count; k++)
        row[k] = *test_cell(input, first, k);
    for (int a = 0; a < plan->aggregate.aggregation_count; a++) {
        const nk_aggregation *aggregation = &plan->aggregate.aggregations[a];
        AUTO_CELLS values = {.columns = 1};
        int64_t rows = 0;
        for (int64_t i = first; i < input->rows; i++) {
            if (!same_key(input, key_count, first, i))
                continue;
            rows++;
            if (aggregation->column >= 0 && test_cell(input, i, aggregation->column)->valid)
                *test_cells_add_row(ctx, &values) = *test_cell(input, i, aggregation->column);
        }
        row[key_count + a] =
            aggregate(nk_aggregate_name(aggregation->function), values.cells, values.rows, rows);
    }
}

static void check_in_all_modes(nk_ctx *ctx, nk_plan *plan, const test_cells *expected)
{
    for (int mode = 0; test_enter_mode(ctx, mode); mode++) {
        plan->any_order = false;
        AUTO_CELLS ordered = test_cells_run(ctx, plan);
        assert_cells_equal(&ordered, expected);
        plan->any_order = true;
        AUTO_CELLS unordered = test_cells_run(ctx, plan);
        assert_cells_equal_in_any_order(ctx, &unordered, expected);
    }
}

static void check_distinct(nk_ctx *ctx, const test_cells *input, int key_count)
{
    NK_AUTO(nk_plan) *scan = test_cells_scan(ctx, input);
    for (nk_keep keep = NK_KEEP_FIRST; keep <= NK_KEEP_UNIQUE; keep++) {
        AUTO_CELLS expected = {.columns = input->columns};
        for (int64_t row = 0; row < input->rows; row++) {
            const int64_t first = keep == NK_KEEP_LAST ? row : 0;
            if (occurrences(input, key_count, row, first, keep == NK_KEEP_FIRST ? row + 1 : input->rows) == 1)
                memcpy(test_cells_add_row(ctx, &expected), test_cell(input, row, 0),
                       input->columns * sizeof(nk_scalar));
        }
        NK_AUTO(nk_plan) *plan = NULL;
        assert_ok(ctx, nk_plan_distinct(ctx, scan, key_count, KEYS, keep, &plan));
        check_in_all_modes(ctx, plan, &expected);
    }
}

static void check_grouping(nk_ctx *ctx, int64_t rows, int key_count, test_column first_key,
                           test_column second_key)
{
    const test_column columns[] = {first_key,
                                   second_key,
                                   {NK_INT16, 40},
                                   {NK_FLOAT32, 500, .null_percent = 30},
                                   {NK_STRING, 30, .null_percent = 10},
                                   {NK_DECIMAL, 100, .dictionary = true}};
    static const struct {
        const char *name;
        int column;
    } WANTED[] = {{"count_rows", -1}, {"sum", 2},  {"mean", 2},           {"min", 2},   {"count_distinct", 2},
                  {"count", 3},       {"sum", 3},  {"median", 3},         {"max", 3},   {"last", 3},
                  {"min", 4},         {"last", 4}, {"count_distinct", 4}, {"first", 4}, {"max", 5}};
    nk_aggregation aggregations[NK_COUNT(WANTED)];
    for (int i = 0; i < NK_COUNT(WANTED); i++)
        aggregations[i] = (nk_aggregation){nk_aggregate_find(WANTED[i].name), WANTED[i].column};
    AUTO_CELLS input = test_cells_random(ctx, rows, NK_COUNT(columns), columns, 3);
    NK_AUTO(nk_plan) *scan = test_cells_scan(ctx, &input);
    NK_AUTO(nk_plan) *plan = NULL;
    assert_ok(ctx, nk_plan_aggregate(ctx, scan, key_count, KEYS, NK_COUNT(WANTED), aggregations, &plan));
    AUTO_CELLS expected = {.columns = plan->column_count};
    for (int64_t row = 0; row < NK_MAX(rows, key_count == 0); row++) {
        if (occurrences(&input, key_count, row, 0, row) == 0)
            add_group(ctx, plan, &input, row, &expected);
    }
    check_in_all_modes(ctx, plan, &expected);
    if (key_count == 0)
        return;
    check_distinct(ctx, &input, key_count);
    AUTO_CELLS keys_alone = test_cells_random(ctx, rows, key_count, columns, 3);
    check_distinct(ctx, &keys_alone, key_count);
}

static const test_column OTHER = {NK_BOOL, 2};

static void ascending_keys(void **state)
{
    check_grouping(*state, 700, 1, (test_column){NK_INT64, 250, 1000, .ascending = true}, OTHER);
    check_grouping(*state, 300, 1, (test_column){NK_DATE, 3, .ascending = true}, OTHER);
}

static void keys_in_a_small_range(void **state)
{
    check_grouping(*state, 400, 1, (test_column){NK_INT32, 4}, OTHER);
    check_grouping(*state, 400, 1, (test_column){NK_INT64, 600}, OTHER);
    check_grouping(*state, 400, 1, (test_column){NK_UINT8, 256, .null_percent = 1}, OTHER);
}

static void several_integer_keys(void **state)
{
    check_grouping(*state, 400, 2, (test_column){NK_INT8, 7, .null_percent = 10}, (test_column){NK_INT64, 9});
    check_grouping(*state, 400, 2, (test_column){NK_UINT16, 300}, (test_column){NK_INT32, 300, 70000});
}

static void keys_that_seldom_repeat(void **state)
{
    check_grouping(*state, 500, 2, (test_column){NK_STRING, 900, .null_percent = 3}, OTHER);
    check_grouping(*state, 500, 1, (test_column){NK_INT64, 100000}, OTHER);
}

/* Among so many keys, some share the half of a hash that the table keeps. */
static void groups_keep_their_order_when_hashes_collide(void **state)
{
    enum {
        KEYS_IN_ALL = 1 << 19,
        BATCH = 4096
    };
    nk_ctx *ctx = *state;
    const nk_type type = nk_type_of(NK_INT64);
    NK_AUTO(nk_group_table) *table = NULL;
    assert_ok(ctx, nk_group_table_new(ctx, 1, &type, &table));
    for (uint64_t first = 0; first < (uint64_t)2 * KEYS_IN_ALL; first += BATCH / 2) {
        uint64_t keys[BATCH];
        uint32_t groups[BATCH];
        uint32_t expected[BATCH];
        for (int i = 0; i < BATCH; i++) {
            expected[i] = (uint32_t)((first + i % (BATCH / 2)) % KEYS_IN_ALL);
            keys[i] = nk_hash_word(expected[i]);
        }
        const nk_vector vector = nk_vector_flat(type, BATCH, keys, NULL);
        assert_ok(ctx, nk_group_table_find(ctx, table, &vector, BATCH, groups));
        assert_memory_equal(groups, expected, sizeof groups);
    }
}

static void hashed_keys(void **state)
{
    check_grouping(*state, 400, 1, (test_column){NK_INT64, 300, INT64_MAX / 210}, OTHER);
    check_grouping(*state, 300, 1, (test_column){NK_FLOAT64, 12, .null_percent = 5}, OTHER);
    check_grouping(*state, 400, 2, (test_column){NK_STRING, 90, .null_percent = 5}, OTHER);
}

static void dictionary_keys(void **state)
{
    const test_column small = {NK_STRING, 3, .dictionary = true};
    check_grouping(*state, 400, 2, small, (test_column){NK_INT64, 4, .dictionary = true});
    check_grouping(*state, 400, 2, small,
                   (test_column){NK_STRING, 40, .null_percent = 1, .dictionary = true});
}

static void no_keys_or_no_rows(void **state)
{
    check_grouping(*state, 300, 0, OTHER, OTHER);
    check_grouping(*state, 0, 0, OTHER, OTHER);
    check_grouping(*state, 0, 1, OTHER, OTHER);
}

static void float_results_do_not_depend_on_the_split_of_rows(void **state)
{
    nk_ctx *ctx = *state;
    const test_column columns[] = {{NK_INT32, 5}, {NK_FLOAT64, 100000}};
    AUTO_CELLS input = test_cells_random(ctx, 3000, 2, columns, 4);
    double *values = (double *)input.table->columns[1].chunks[0]->values->data;
    for (int64_t row = 0; row < input.rows; row++)
        values[row] = isnan(values[row]) ? 1 : 1 + values[row] / 70001;
    const nk_aggregation aggregations[] = {{nk_aggregate_find("sum"), 1},
                                           {nk_aggregate_find("product"), 1},
                                           {nk_aggregate_find("squared_deviations"), 1}};
    NK_AUTO(nk_plan) *scan = test_cells_scan(ctx, &input);
    NK_AUTO(nk_plan) *plan = NULL;
    assert_ok(ctx, nk_plan_aggregate(ctx, scan, 1, KEYS, NK_COUNT(aggregations), aggregations, &plan));
    AUTO_CELLS expected = test_cells_run(ctx, plan);
    check_in_all_modes(ctx, plan, &expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(ascending_keys),
        TEST(keys_in_a_small_range),
        TEST(several_integer_keys),
        TEST(keys_that_seldom_repeat),
        TEST(groups_keep_their_order_when_hashes_collide),
        TEST(hashed_keys),
        TEST(dictionary_keys),
        TEST(no_keys_or_no_rows),
        TEST(float_results_do_not_depend_on_the_split_of_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
