/* Each node is run as it is made, so that its successors can draw their constants from its rows: filters then
 * keep some rows, and a cast that can fail is safe on exactly the rows that it was written for. */
#include "support/random_plans.h"

#include "support/formula.h"

enum {
    MAX_ROWS = 600,
    TABLES = 3,
};

void test_plans_destroy(test_plans *self)
{
    for (int n = 0; n < self->count; n++)
        test_cells_destroy(&self->nodes[n].rows);
    test_kit_destroy(&self->kit);
}

int test_below(test_plans *self, int64_t bound)
{
    return (int)((test_random(&self->seed) >> 20) % (uint64_t)bound);
}

const test_node *test_any_node(test_plans *self)
{
    return &self->nodes[test_below(self, 2) ? test_below(self, TABLES) : test_below(self, self->count)];
}

static int any_column(test_plans *self, const test_node *input)
{
    const int count = input->plan->column_count;
    return test_below(self, 4) ? test_below(self, count) : count - 1;
}

/* A column of this type, or -1. */
static int column_of(test_plans *self, const test_node *input, nk_type type)
{
    const int count = input->plan->column_count;
    for (int i = 0, first = test_below(self, count); i < count; i++)
        if (nk_type_equal(input->plan->fields[(first + i) % count].type, type))
            return (first + i) % count;
    return -1;
}

static nk_expr *value_in(test_plans *self, const test_node *input, int column)
{
    if (input->rows.rows == 0)
        return kit_literal(&self->kit, (nk_scalar){.type = input->plan->fields[column].type});
    return kit_literal(&self->kit, *test_cell(&input->rows, test_below(self, input->rows.rows), column));
}

/* Fails on any value below the least that the column has here. */
static nk_expr *tight_cast(test_plans *self, const test_node *input, int column)
{
    test_kit *kit = &self->kit;
    int64_t least = INT32_MAX;
    for (int64_t row = 0; row < input->rows.rows; row++)
        if (test_cell(&input->rows, row, column)->valid)
            least = NK_MIN(least, test_cell(&input->rows, row, column)->value.int64);
    nk_expr *excess =
        kit_call(kit, "subtract", kit_column(kit, input->plan, column), kit_integer(kit, least));
    return kit_cast(kit, "cast", kit_cast(kit, "cast_checked", excess, NK_UINT32), NK_INT64);
}

static nk_expr *any_test(test_plans *self, const test_node *input)
{
    static const char *const comparisons[] = {"equal", "not_equal", "less", "greater_equal", "less_equal"};
    test_kit *kit = &self->kit;
    const int column = any_column(self, input);
    nk_expr *operand = kit_column(kit, input->plan, column);
    const int choice = test_below(self, 10);
    if (operand->type.id == NK_FLOAT64 && choice == 9)
        return kit_call(kit, "less", kit_call(kit, "divide", value_in(self, input, column), operand),
                        value_in(self, input, column));
    if (operand->type.id == NK_BOOL && choice < 7)
        return choice < 4 ? operand : kit_call(kit, "not", operand, NULL);
    if (choice < 2) {
        nk_expr *test = kit_call(kit, "is_null", operand, NULL);
        return choice ? test : kit_call(kit, "not", test, NULL);
    }
    if (choice < 4)
        return kit_call(kit, comparisons[test_below(self, 3)], operand,
                        kit_column(kit, input->plan, column_of(self, input, operand->type)));
    if (choice == 4 && operand->type.id == NK_INT64)
        return kit_call(kit, "less", tight_cast(self, input, column),
                        kit_integer(kit, 1 + test_below(self, 8)));
    return kit_call(kit, comparisons[test_below(self, NK_COUNT(comparisons))], operand,
                    value_in(self, input, column));
}

static nk_expr *any_predicate(test_plans *self, const test_node *input, int depth)
{
    test_kit *kit = &self->kit;
    const int choice = test_below(self, 10);
    if (depth == 0 || choice < 4)
        return any_test(self, input);
    nk_expr *first = any_predicate(self, input, depth - 1);
    if (choice < 6)
        return kit_call(kit, choice == 4 ? "is_true" : "not", first, NULL);
    nk_expr *second = any_predicate(self, input, depth - 1);
    if (choice < 9)
        return kit_call(kit, choice == 6 ? "and" : "or", first, second);
    nk_expr *other =
        kit_call(kit, "and", any_test(self, input), test_below(self, 2) ? first : any_test(self, input));
    return kit_call(kit, "or", kit_call(kit, "and", first, second), other);
}

static nk_expr *any_value(test_plans *self, const test_node *input)
{
    test_kit *kit = &self->kit;
    const int column = any_column(self, input);
    nk_expr *operand = kit_column(kit, input->plan, column);
    const int choice = test_below(self, 6);
    if (choice == 0)
        return any_predicate(self, input, 1);
    if (choice == 1)
        return value_in(self, input, column);
    if (operand->type.id == NK_FLOAT64 && choice < 5)
        return kit_call(kit, "nan_to_null", operand, NULL);
    if (operand->type.id != NK_INT64 || choice == 2)
        return kit_call(kit, "coalesce", operand, value_in(self, input, column));
    if (choice == 3)
        return tight_cast(self, input, column);
    nk_expr *other = choice == 4 ? kit_integer(kit, 1)
                                 : kit_column(kit, input->plan, column_of(self, input, operand->type));
    return kit_call(kit, "add", operand, other);
}

static nk_plan *step_filter(test_plans *self, const test_node *input)
{
    return kit_filter(&self->kit, input->plan, any_predicate(self, input, 2));
}

static nk_plan *step_assign(test_plans *self, const test_node *input)
{
    return kit_assign(&self->kit, input->plan, any_value(self, input));
}

static nk_plan *step_project(test_plans *self, const test_node *input)
{
    nk_expr *exprs[4];
    const int count = 1 + test_below(self, NK_COUNT(exprs));
    for (int c = 0; c < count; c++)
        exprs[c] = test_below(self, 4) ? kit_column(&self->kit, input->plan, any_column(self, input))
                                       : any_value(self, input);
    return kit_project(&self->kit, input->plan, count, exprs);
}

static nk_plan *join_of_kind(test_plans *self, const test_node *input, nk_join_kind kind)
{
    const bool swap = test_below(self, 4) == 0;
    const test_node *other = test_any_node(self);
    const test_node *left = swap ? other : input;
    const test_node *right = swap ? input : other;
    int left_keys[2];
    int right_keys[2];
    int outputs[TEST_MOST_COLUMNS];
    nk_join join = {kind, 0, left_keys, right_keys, .nulls_equal = test_below(self, 3)};
    for (int k = (const int[]){0, 1, 1, 1, 1, 1, 2, 2}[test_below(self, 8)]; k > 0; k--) {
        right_keys[join.key_count] = test_below(self, 2) ? 0 : any_column(self, right);
        left_keys[join.key_count] =
            column_of(self, left, right->plan->fields[right_keys[join.key_count]].type);
        join.key_count += left_keys[join.key_count] >= 0;
    }
    const int width = nk_join_width(kind, left->plan->column_count, right->plan->column_count);
    if (width > TEST_MOST_COLUMNS || test_below(self, 4) == 0) {
        join.outputs = outputs;
        join.output_count = 1 + test_below(self, 8);
        for (int c = 0; c < join.output_count; c++)
            outputs[c] = test_below(self, width);
    }
    if (left->rows.rows * right->rows.rows > 40 * MAX_ROWS)
        return NULL;
    nk_plan *plan = NULL;
    assert_ok(self->kit.ctx, nk_plan_join(self->kit.ctx, left->plan, right->plan, &join, &plan));
    return kit_own(&self->kit, plan);
}

static nk_plan *step_inner_join(test_plans *self, const test_node *input)
{
    return join_of_kind(self, input, NK_JOIN_INNER);
}

static nk_plan *step_join(test_plans *self, const test_node *input)
{
    return join_of_kind(self, input, test_below(self, 3) ? test_below(self, NK_JOIN_MARK + 1) : NK_JOIN_LEFT);
}

static nk_plan *step_aggregate(test_plans *self, const test_node *input)
{
    static const char *const functions[] = {"sum", "median",         "count_rows", "count", "min",
                                            "max", "count_distinct", "first",      "last"};
    int keys[2];
    nk_aggregation aggregations[2];
    const int key_count = test_below(self, 6) ? 1 + test_below(self, 2) : 0;
    const int count = key_count ? test_below(self, 3) : 1 + test_below(self, 2);
    for (int k = 0; k < key_count; k++)
        keys[k] = any_column(self, input);
    for (int a = 0; a < count; a++) {
        const int column = any_column(self, input);
        const nk_type_id type = input->plan->fields[column].type.id;
        const int first = type == NK_INT64 ? 0 : type == NK_FLOAT64 ? 1 : 2;
        const char *name = functions[first + test_below(self, NK_COUNT(functions) - first)];
        aggregations[a] = (nk_aggregation){nk_aggregate_find(name), column};
    }
    nk_plan *plan = NULL;
    assert_ok(self->kit.ctx,
              nk_plan_aggregate(self->kit.ctx, input->plan, key_count, keys, count, aggregations, &plan));
    return kit_own(&self->kit, plan);
}

static nk_plan *step_transform(test_plans *self, const test_node *input)
{
    const int key = any_column(self, input);
    nk_plan *groups = kit_aggregate(&self->kit, input->plan, key, "max", any_column(self, input));
    return kit_join(&self->kit, test_below(self, 2) ? NK_JOIN_LEFT : NK_JOIN_INNER, input->plan, key, groups,
                    0);
}

static nk_plan *step_distinct(test_plans *self, const test_node *input)
{
    int keys[2];
    for (int k = 0; k < NK_COUNT(keys); k++)
        keys[k] = any_column(self, input);
    const int count = 1 + test_below(self, 2);
    nk_plan *plan = NULL;
    assert_ok(self->kit.ctx,
              nk_plan_distinct(self->kit.ctx, input->plan, count, keys, test_below(self, 3), &plan));
    return kit_own(&self->kit, plan);
}

static nk_plan *step_sort(test_plans *self, const test_node *input)
{
    nk_sort_key keys[2];
    for (int k = 0; k < NK_COUNT(keys); k++) {
        const int flags = test_below(self, 4);
        keys[k] = (nk_sort_key){any_column(self, input), flags & 1, flags & 2};
    }
    const int count = 1 + test_below(self, 2);
    const int64_t limit = test_below(self, 6) ? -1 : test_below(self, 20);
    nk_plan *plan = NULL;
    assert_ok(self->kit.ctx, nk_plan_sort(self->kit.ctx, input->plan, count, keys, limit, &plan));
    return kit_own(&self->kit, plan);
}

static nk_plan *step_limit(test_plans *self, const test_node *input)
{
    const int64_t offset = test_below(self, 3) ? 0 : test_below(self, 5);
    return kit_limit(&self->kit, input->plan, offset, test_below(self, 40));
}

static nk_plan *step_concat(test_plans *self, const test_node *input)
{
    const test_node *other = test_any_node(self);
    int columns[TEST_MOST_COLUMNS];
    for (int c = 0; c < input->plan->column_count; c++) {
        columns[c] = column_of(self, other, input->plan->fields[c].type);
        if (columns[c] < 0)
            return kit_concat(&self->kit, 2, (nk_plan *[]){step_filter(self, input), input->plan});
    }
    nk_plan *fitted = kit_select(&self->kit, other->plan, input->plan->column_count, columns);
    return kit_concat(&self->kit, 2, (nk_plan *[]){input->plan, fitted});
}

static nk_plan *step_row_number(test_plans *self, const test_node *input)
{
    return kit_row_number(&self->kit, input->plan);
}

static nk_expr *any_window_call(test_plans *self, const test_node *input)
{
    static const char *const plain[] = {"rows_before", "partition_rows", "least_rank",
                                        "rows_after",  "is_last",        "dense_rank",
                                        "mean_rank",   "dense_ranks",    "greatest_rank"};
    nk_ctx *ctx = self->kit.ctx;
    nk_expr *call = NULL;
    const int column = any_column(self, input);
    nk_expr *arguments[6] = {kit_column(&self->kit, input->plan, column),
                             kit_integer(&self->kit, test_below(self, 9))};
    const nk_type_id type = arguments[0]->type.id;
    const int choice = test_below(self, 8);
    if (choice < 2) {
        assert_ok(ctx,
                  nk_expr_call(ctx, choice ? "fill_forward" : "fill_backward", 2, arguments, NULL, 0, &call));
    } else if (choice == 2) {
        arguments[1] = kit_integer(&self->kit, test_below(self, 15) - 7);
        arguments[2] = value_in(self, input, column);
        assert_ok(ctx, nk_expr_call(ctx, "shift", 3, arguments, NULL, 0, &call));
    } else if (choice < 5 && type == NK_INT64) {
        assert_ok(ctx, nk_expr_call(ctx, choice == 3 ? "running_sum" : "running_min", 1, arguments, NULL, 0,
                                    &call));
    } else if (choice < 5 && type == NK_FLOAT64) {
        arguments[1] = kit_integer(&self->kit, -test_below(self, 9));
        arguments[2] = kit_integer(&self->kit, test_below(self, 4));
        arguments[3] = kit_integer(&self->kit, test_below(self, 2));
        arguments[4] = kit_integer(&self->kit, 1);
        assert_ok(ctx, nk_expr_call(ctx, "moving_max", 5, arguments, NULL, 0, &call));
    } else {
        assert_ok(ctx, nk_expr_call(ctx, plain[test_below(self, NK_COUNT(plain))], 0, NULL, NULL, 0, &call));
    }
    return call;
}

static nk_plan *step_window(test_plans *self, const test_node *input)
{
    NK_AUTO(nk_expr) *first = any_window_call(self, input);
    NK_AUTO(nk_expr) *second = any_window_call(self, input);
    const int key = any_column(self, input);
    const nk_sort_key order = {any_column(self, input)};
    const int counts = test_below(self, 4);
    const nk_window window = {
        counts % 2, &key, counts / 2, &order, 1 + test_below(self, 2), (nk_expr *[]){first, second}};
    nk_plan *plan = NULL;
    assert_ok(self->kit.ctx, nk_plan_window(self->kit.ctx, input->plan, &window, &plan));
    return kit_own(&self->kit, plan);
}

/* A row for an empty string, and one for each digit of an integer. */
static nk_plan *step_explode(test_plans *self, const test_node *input)
{
    test_kit *kit = &self->kit;
    nk_expr *column = kit_column(kit, input->plan, any_column(self, input));
    if (column->type.id != NK_INT64)
        return input->plan;
    AUTO_FORMULA digits = {0};
    NK_AUTO(nk_expr) *list = NULL;
    const char *text = "all_matches(cast(int64[0] as string), '^|[1-9]', '', int64:0 as list)";
    assert_ok(kit->ctx, formula_parse(kit->ctx, text, &digits));
    assert_ok(kit->ctx, nk_expr_substitute(kit->ctx, digits.expr, &column, &list));
    nk_plan *plan = NULL;
    assert_ok(kit->ctx, nk_plan_explode(kit->ctx, input->plan, 1, &list, &plan));
    return kit_own(kit, plan);
}

static nk_plan *step_left_join(test_plans *self, const test_node *input)
{
    return join_of_kind(self, input, NK_JOIN_LEFT);
}

static nk_plan *step_mark_join(test_plans *self, const test_node *input)
{
    return join_of_kind(self, input, NK_JOIN_MARK);
}

/* Compares the two ends of a row, which after a join are from different sides. */
static nk_plan *step_equate(test_plans *self, const test_node *input)
{
    test_kit *kit = &self->kit;
    const int last = input->plan->column_count - 1 - test_below(self, NK_MIN(input->plan->column_count, 3));
    nk_expr *right = kit_column(kit, input->plan, last);
    nk_expr *left = kit_column(kit, input->plan, column_of(self, input, right->type));
    if (right->type.id == NK_INT64 && test_below(self, 2))
        left = kit_call(kit, "add", left, kit_integer(kit, 1));
    return kit_filter(kit, input->plan, kit_call(kit, "equal", left, right));
}

static nk_plan *step_keep_nulls(test_plans *self, const test_node *input)
{
    nk_expr *column = kit_column(&self->kit, input->plan, any_column(self, input));
    return kit_filter(&self->kit, input->plan, kit_call(&self->kit, "is_null", column, NULL));
}

static nk_plan *step_count(test_plans *self, const test_node *input)
{
    const char *function = test_below(self, 2) ? "count" : "count_rows";
    return kit_aggregate(&self->kit, input->plan, 0, function, any_column(self, input));
}

typedef nk_plan *(*step)(test_plans *self, const test_node *input);

/* Single steps, and the runs of steps that some rule waits for. */
static const step scripts[][3] = {
    {step_filter},
    {step_filter},
    {step_filter},
    {step_assign},
    {step_window},
    {step_explode, step_window, step_filter},
    {step_project},
    {step_inner_join},
    {step_join},
    {step_aggregate},
    {step_transform},
    {step_distinct},
    {step_sort},
    {step_limit},
    {step_concat},
    {step_row_number},
    {step_inner_join, step_inner_join, step_filter},
    {step_inner_join, step_equate},
    {step_inner_join, step_aggregate},
    {step_inner_join, step_assign, step_join},
    {step_left_join, step_count},
    {step_left_join, step_keep_nulls},
    {step_mark_join, step_filter},
    {step_join, step_row_number, step_filter},
    {step_aggregate, step_sort, step_sort},
    {step_distinct, step_project, step_mark_join},
    {step_transform, step_filter, step_project},
};

/* Keeps the node unless it is too large to build on, or is one of most of the empty ones. */
static void add_node(test_plans *self, nk_plan *plan)
{
    if (!plan || plan->column_count > TEST_MOST_COLUMNS)
        return;
    test_cells rows = test_cells_run(self->kit.ctx, plan);
    if (self->count >= TABLES && (rows.rows > MAX_ROWS || (rows.rows == 0 && test_below(self, 8))))
        test_cells_destroy(&rows);
    else
        self->nodes[self->count++] = (test_node){plan, rows};
}

static void add_table(test_plans *self)
{
    static const int64_t sizes[] = {0, 1, 4, 6, 8, 12, 12, 20, 20, 30, 60, 150};
    const int64_t rows = sizes[test_below(self, NK_COUNT(sizes))];
    test_column columns[] = {{NK_INT64}, {NK_INT64}, {test_below(self, 2) ? NK_STRING : NK_FLOAT64}};
    for (int c = 0; c < NK_COUNT(columns); c++) {
        columns[c].distinct = 2 + test_below(self, test_below(self, 4) ? 2 + rows / 2 : 3);
        columns[c].null_percent = test_below(self, 2) ? 0 : 15;
    }
    add_node(self, kit_table(&self->kit, rows, NK_COUNT(columns), columns, test_random(&self->seed)));
}

void test_plans_generate(test_plans *self)
{
    for (int t = 0; t < TABLES; t++)
        add_table(self);
    const int favourite = test_below(self, NK_COUNT(scripts));
    const int wanted = TABLES + 1 + test_below(self, TEST_MOST_NODES - TABLES);
    for (int attempt = 0; attempt < 4 * TEST_MOST_NODES && self->count < wanted; attempt++) {
        const test_node *input = test_below(self, 6) ? &self->nodes[self->count - 1] : test_any_node(self);
        const step *script = scripts[test_below(self, 3) ? test_below(self, NK_COUNT(scripts)) : favourite];
        for (int s = 0; s < NK_COUNT(scripts[0]) && script[s] && self->count < TEST_MOST_NODES; s++) {
            add_node(self, script[s](self, input));
            input = &self->nodes[self->count - 1];
        }
    }
}
