/* Joins of every kind, on every sort of key, against nested loops. */
#include "exec/fetch.h"
#include "support/cells.h"

typedef struct {
    int key_count;
    test_column left[2];
    test_column right[2];
} key_case;

static bool rows_match(const nk_join *join, const nk_scalar *left, const nk_scalar *right)
{
    for (int k = 0; k < join->key_count; k++) {
        if (test_scalar_order(&left[k], &right[k]) != 0 || (!left[k].valid && !join->nulls_equal))
            return false;
    }
    return true;
}

static void add_pair(nk_ctx *ctx, test_cells *out, int width, const nk_scalar *left, const nk_scalar *right)
{
    nk_scalar *row = test_cells_add_row(ctx, out);
    if (left)
        memcpy(row, left, width * sizeof *row);
    if (right)
        memcpy(row + width, right, (out->columns - width) * sizeof *row);
}

static test_cells nested_loops(nk_ctx *ctx, const nk_join *join, const test_cells *left,
                               const test_cells *right)
{
    const nk_join_kind kind = join->kind;
    const int width = left->columns;
    const bool pairs = kind <= NK_JOIN_FULL;
    test_cells out = {.columns = width + (pairs ? right->columns : kind == NK_JOIN_MARK)};
    for (int64_t l = 0; l < left->rows; l++) {
        bool found = false;
        for (int64_t r = 0; r < right->rows; r++) {
            const bool match = rows_match(join, test_cell(left, l, 0), test_cell(right, r, 0));
            if (match && pairs)
                add_pair(ctx, &out, width, test_cell(left, l, 0), test_cell(right, r, 0));
            found |= match;
        }
        const nk_scalar mark = {nk_type_of(NK_BOOL), true, .value.boolean = found};
        if (kind == NK_JOIN_MARK || (kind != NK_JOIN_INNER && found == (kind == NK_JOIN_SEMI)))
            add_pair(ctx, &out, width, test_cell(left, l, 0), kind == NK_JOIN_MARK ? &mark : NULL);
    }
    for (int64_t r = 0; r < right->rows && kind == NK_JOIN_FULL; r++) {
        bool found = false;
        for (int64_t l = 0; l < left->rows; l++)
            found |= rows_match(join, test_cell(left, l, 0), test_cell(right, r, 0));
        if (!found)
            add_pair(ctx, &out, width, NULL, test_cell(right, r, 0));
    }
    return out;
}

static test_cells side(nk_ctx *ctx, int64_t rows, int key_count, const test_column *keys, uint64_t seed)
{
    test_column columns[3] = {0};
    memcpy(columns, keys, (size_t)key_count * sizeof *keys);
    columns[key_count] = (test_column){NK_STRING, 1000, .null_percent = 10};
    return test_cells_random(ctx, rows, key_count + 1, columns, seed);
}

static void check_joins(nk_ctx *ctx, const key_case *keys, int64_t left_rows, int64_t right_rows)
{
    static const nk_join_kind KINDS[] = {NK_JOIN_INNER, NK_JOIN_LEFT, NK_JOIN_FULL,
                                         NK_JOIN_SEMI,  NK_JOIN_ANTI, NK_JOIN_MARK};
    static const int KEYS[] = {0, 1};
    AUTO_CELLS left = side(ctx, left_rows, keys->key_count, keys->left, 1);
    AUTO_CELLS right = side(ctx, right_rows, keys->key_count, keys->right, 2);
    NK_AUTO(nk_plan) *left_scan = test_cells_scan(ctx, &left);
    NK_AUTO(nk_plan) *right_scan = test_cells_scan(ctx, &right);
    const bool has_nulls = keys->left[0].null_percent || keys->right[0].null_percent;
    for (int variant = 0; variant < NK_COUNT(KINDS) * (has_nulls ? 2 : 1); variant++) {
        nk_join join = {KINDS[variant % NK_COUNT(KINDS)], keys->key_count, KEYS, KEYS,
                        variant >= NK_COUNT(KINDS)};
        AUTO_CELLS expected = nested_loops(ctx, &join, &left, &right);
        for (int build_left = 0; build_left < 2; build_left++) {
            NK_AUTO(nk_plan) *plan = NULL;
            join.build_left = build_left;
            assert_ok(ctx, nk_plan_join(ctx, left_scan, right_scan, &join, &plan));
            for (int mode = 0; test_enter_mode(ctx, mode); mode++) {
                AUTO_CELLS actual = test_cells_run(ctx, plan);
                if (build_left && join.kind <= NK_JOIN_FULL)
                    assert_cells_equal_in_any_order(ctx, &actual, &expected);
                else
                    assert_cells_equal(&actual, &expected);
            }
        }
    }
}

static void dense_integer_keys(void **state)
{
    check_joins(*state, &(key_case){1, {{NK_INT64, 90}}, {{NK_INT64, 60}}}, 200, 70);
    check_joins(*state, &(key_case){1, {{NK_INT64, 150}}, {{NK_INT64, 70, .ascending = true}}}, 200, 70);
    check_joins(*state, &(key_case){1, {{NK_INT16, 5000}}, {{NK_INT16, 5000}}}, 400, 30);
    check_joins(*state,
                &(key_case){1, {{NK_DATE, 50, .null_percent = 10}}, {{NK_DATE, 40, .null_percent = 10}}}, 90,
                70);
}

static void sparse_integer_keys(void **state)
{
    const int64_t spacing = INT64_MAX / 70;
    check_joins(*state, &(key_case){1, {{NK_INT64, 90, spacing}}, {{NK_INT64, 60, spacing}}}, 200, 70);
    check_joins(*state, &(key_case){1, {{NK_UINT64, 90, spacing, 10}}, {{NK_UINT64, 60, spacing}}}, 90, 70);
}

static void keys_that_are_compared(void **state)
{
    const test_column strings = {NK_STRING, 50, .null_percent = 10};
    check_joins(*state, &(key_case){1, {{NK_STRING, 70, .dictionary = true}}, {strings}}, 120, 70);
    check_joins(*state, &(key_case){1, {{NK_FLOAT64, 20}}, {{NK_FLOAT64, 12}}}, 60, 30);
    check_joins(*state, &(key_case){1, {{NK_DECIMAL, 50}}, {{NK_DECIMAL, 40}}}, 60, 30);
    check_joins(*state, &(key_case){2, {strings, {NK_INT8, 3, .null_percent = 20}}, {strings, {NK_INT8, 3}}},
                120, 70);
}

/* Some positions are null, and some lie outside the table. */
static void check_positions(nk_ctx *ctx, int64_t wanted)
{
    const test_column columns[] = {{NK_INT64, 1},
                                   {NK_STRING, 90, .null_percent = 10},
                                   {NK_BOOL, 2},
                                   {NK_INT16, 70, .null_percent = 10},
                                   {NK_FLOAT32, 9}};
    AUTO_CELLS left = side(ctx, wanted, 1, &(test_column){NK_INT64, 600, .null_percent = 5}, 1);
    AUTO_CELLS table = test_cells_random(ctx, 150, NK_COUNT(columns), columns, 2);
    NK_AUTO(nk_plan) *left_scan = test_cells_scan(ctx, &left);
    NK_AUTO(nk_plan) *plain = test_cells_scan(ctx, &table);
    NK_AUTO(nk_plan) *numbered = NULL;
    nk_scan scan = plain->scan;
    scan.columns = (const int[]){NK_ROW_POSITION, 1, 2, 3, 4};
    assert_ok(ctx, nk_plan_scan(ctx, &scan, &numbered));
    AUTO_CELLS right = test_cells_run(ctx, numbered);
    for (nk_join_kind kind = NK_JOIN_INNER; kind <= NK_JOIN_LEFT; kind++) {
        const nk_join join = {kind, 1, (const int[]){0}, (const int[]){0}};
        AUTO_CELLS expected = nested_loops(ctx, &join, &left, &right);
        NK_AUTO(nk_plan) *plan = NULL;
        assert_ok(ctx, nk_plan_join(ctx, left_scan, numbered, &join, &plan));
        for (int mode = 0; test_enter_mode(ctx, mode); mode++) {
            assert_true(nk_join_is_on_position(plan));
            assert_int_equal(numbered->exact_rows > ctx->settings.morsel_rows,
                             mode > 0); /* so it is fetched */
            AUTO_CELLS actual = test_cells_run(ctx, plan);
            assert_cells_equal(&actual, &expected);
        }
    }
}

/* Few are picked from the arrays, and many from records. */
static void positions_of_a_table(void **state)
{
    check_positions(*state, 45);
    check_positions(*state, 200);
}

static void empty_inputs_and_cross_joins(void **state)
{
    const key_case integers = {1, {{NK_INT64, 9}}, {{NK_INT64, 6}}};
    check_joins(*state, &integers, 0, 20);
    check_joins(*state, &integers, 20, 0);
    check_joins(*state, &(key_case){1, {{NK_INT64, 9}}, {{NK_INT64, 6, .null_percent = 100}}}, 20, 9);
    check_joins(*state, &(key_case){0}, 13, 17);
    check_joins(*state, &(key_case){0}, 13, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(dense_integer_keys),   TEST(sparse_integer_keys),          TEST(keys_that_are_compared),
        TEST(positions_of_a_table), TEST(empty_inputs_and_cross_joins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
