/* Random plans give the same rows, in the same order, with and without the optimiser.
 * NOCK_TEST_PLANS sets how many plans are tried, and NOCK_TEST_SEED the first. */
#include <stdio.h>

#include "optimize/optimize.h"
#include "plan/kept.h"
#include "support/random_plans.h"

/* Lets some columns of a node's own rows stand in for it. */
static void keep_some(test_plans *self)
{
    const test_node *chosen = &self->nodes[test_below(self, self->count)];
    int positions[TEST_MOST_COLUMNS];
    for (int c = 0; c < chosen->plan->column_count; c++)
        positions[c] = test_below(self, 5) ? c : -1;
    assert_ok(self->kit.ctx,
              nk_plan_keep(self->kit.ctx, chosen->plan, chosen->rows.table, positions, test_below(self, 2)));
}

static void check_plan(test_plans *self, const test_node *root, nk_plan *optimized, bool any_order)
{
    nk_ctx *ctx = self->kit.ctx;
    assert_ptr_not_equal(optimized, root->plan);
    assert_true(optimized->estimated_rows >= 0);
    AUTO_CELLS rows = test_cells_run(ctx, optimized);
    if (any_order)
        assert_cells_equal_in_any_order(ctx, &rows, &root->rows);
    else
        assert_cells_equal(&rows, &root->rows);
}

/* Runs a whole query, which may keep one of the nodes for the plans that follow. */
static void execute_and_keep(test_plans *self, const test_node *root)
{
    nk_plan *candidate = self->nodes[test_below(self, self->count)].plan;
    const nk_query_options options = {.optimize = true, .keep_count = 1, .keep = &candidate};
    NK_AUTO(nk_table) *table = NULL;
    assert_ok(self->kit.ctx, nk_execute(self->kit.ctx, 1, &root->plan, &options, &table));
    assert_int_equal(table->rows, root->rows.rows);
}

static void check_seed(nk_ctx *ctx, uint64_t seed, bool verbose)
{
    AUTO_RANDOM_PLANS self = {.kit.ctx = ctx, .seed = seed << 24};
    test_plans_generate(&self);
    if (test_below(&self, 8) == 0)
        keep_some(&self);
    if (test_below(&self, 4) == 0)
        execute_and_keep(&self, &self.nodes[self.count - 1 - test_below(&self, 3)]);
    const test_node *roots[] = {&self.nodes[self.count - 1], test_any_node(&self)};
    const int count = test_below(&self, 4) ? 1 : 2;
    const bool any_order = test_below(&self, 3) == 0;
    nk_plan *optimized[2] = {0};
    for (int r = 0; verbose && r < count; r++)
        fputs(kit_explain(&self.kit, roots[r]->plan), stdout);
    assert_ok(ctx,
              nk_optimize(ctx, count, (nk_plan *[]){roots[0]->plan, roots[1]->plan}, any_order, optimized));
    for (int r = 0; r < count; r++) {
        kit_own(&self.kit, optimized[r]);
        if (verbose)
            printf("becomes\n%s", kit_explain(&self.kit, optimized[r]));
        check_plan(&self, roots[r], optimized[r], any_order);
    }
}

static uint64_t seed_in_hand;

static void optimised_plans_give_the_same_rows(void **state)
{
    nk_ctx *ctx = *state;
    const uint64_t first = test_setting("NOCK_TEST_SEED", 0);
    const uint64_t count = test_setting("NOCK_TEST_PLANS", 600 / TEST_STRIDE);
    for (seed_in_hand = first; seed_in_hand < first + count; seed_in_hand++) {
        ctx->settings = seed_in_hand % 8 ? (nk_settings){1, 1024, 4096} : (nk_settings){2, 16, 32};
        check_seed(ctx, seed_in_hand, count == 1);
    }
}

static nk_status optimize_and_explain(nk_ctx *ctx, void *plan)
{
    NK_AUTO(nk_plan) *optimized = NULL;
    NK_AUTO_TEXT text = {.ctx = ctx};
    NK_AUTO_FREE char *shown = NULL;
    NK_TRY(nk_optimize(ctx, 1, (nk_plan **)&plan, false, &optimized));
    NK_TRY(nk_plan_explain(ctx, optimized, NULL, NULL, &text));
    return nk_text_finish(&text, &shown);
}

static void any_allocation_may_fail(void **state)
{
    nk_ctx *ctx = *state;
    ctx->settings.threads = 1;
    for (uint64_t seed = 0; seed < 15; seed += TEST_STRIDE) {
        AUTO_RANDOM_PLANS self = {.kit.ctx = ctx, .seed = seed << 24};
        test_plans_generate(&self);
        assert_survives_allocation_failures(ctx, optimize_and_explain, self.nodes[self.count - 1].plan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(optimised_plans_give_the_same_rows),
                                       TEST(any_allocation_may_fail)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (failures)
        print_error("to see the last plan: NOCK_TEST_PLANS=1 NOCK_TEST_SEED=%llu\n",
                    (unsigned long long)seed_in_hand);
    return failures;
}
