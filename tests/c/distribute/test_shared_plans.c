/* Random plans give the same rows, in the same order, on several ranks as on one.
 * NOCK_TEST_PLANS sets how many plans are tried, and NOCK_TEST_SEED the first. */
#include <stdio.h>

#include "support/random_plans.h"
#include "support/ranks.h"

typedef struct {
    int count;
    nk_plan *plans[2];
    nk_query_options options;
    uint64_t seed;
    bool verbose;
    nk_table *tables[TEST_MOST_RANKS][2];
} query;

/* Ranks need not be alike in threads, batches or memory. */
static void vary_settings(nk_ctx *ctx, uint64_t seed)
{
    const uint64_t choice = nk_hash_word(seed * TEST_MOST_RANKS + (uint64_t)nk_rank(ctx));
    ctx->settings.threads = choice % 8 ? 1 : 2;
    ctx->settings.batch_rows = 3 + (int64_t)(choice >> 8 & 31);
    ctx->settings.spill_bytes = (choice >> 16) % 12 ? 0 : 600;
}

static nk_status run_query(nk_ctx *ctx, void *state)
{
    query *self = state;
    vary_settings(ctx, self->seed);
    if (self->verbose && nk_rank(ctx) == 0) {
        NK_AUTO_FREE char *text = NULL;
        NK_TRY(nk_explain(ctx, self->plans[0], &self->options, false, &text));
        printf("on %d ranks:\n%s", nk_ranks(ctx), text);
    }
    return nk_execute(ctx, self->count, self->plans, &self->options, self->tables[nk_rank(ctx)]);
}

static void check_shares(nk_ctx *ctx, query *self, int ranks, int root, const test_cells *expected)
{
    test_cells rest = *expected;
    for (int rank = 0; rank < ranks; rank++) {
        AUTO_CELLS rows = test_cells_of(ctx, self->tables[rank][root]);
        test_cells share = rest;
        if (self->options.in_shares) {
            share.rows = NK_MIN(rest.rows, rows.rows);
            rest.rows -= share.rows;
            rest.cells = share.rows ? test_cell(&rest, share.rows, 0) : rest.cells;
        }
        assert_cells_equal(&rows, &share);
    }
    assert_int_equal(rest.rows, self->options.in_shares ? 0 : expected->rows);
}

static void check_seed(nk_ctx *ctx, uint64_t seed, bool verbose)
{
    static const int RANKS[] = {2, 2, 3, 3, 3, 4, 5, 8};
    static const int64_t LEAST_SHARED[] = {0, 0, 0, 10, 25};
    ctx->settings = (nk_settings){1, 1024, 4096};
    AUTO_RANDOM_PLANS plans = {.kit.ctx = ctx, .seed = seed << 24};
    test_plans_generate(&plans);
    const test_node *roots[] = {&plans.nodes[plans.count - 1], test_any_node(&plans)};
    query self = {
        test_below(&plans, 4) ? 1 : 2, {roots[0]->plan, roots[1]->plan}, .seed = seed, .verbose = verbose};
    self.options.optimize = test_below(&plans, 4);
    self.options.in_shares = test_below(&plans, 4) == 0;
    const int ranks = RANKS[test_below(&plans, NK_COUNT(RANKS))];
    ctx->settings.morsel_rows = test_below(&plans, 2) ? 40 : 4096;
    ctx->settings.least_shared_rows = LEAST_SHARED[test_below(&plans, NK_COUNT(LEAST_SHARED))];
    test_all_ranks(ctx, ranks, run_query, &self);
    for (int root = 0; root < NK_MIN(self.count, NK_COUNT(roots)); root++)
        check_shares(ctx, &self, ranks, root, &roots[root]->rows);
}

static uint64_t seed_in_hand;

static void plans_give_the_same_rows_on_any_number_of_ranks(void **state)
{
    const uint64_t first = test_setting("NOCK_TEST_SEED", 0);
    const uint64_t count = test_setting("NOCK_TEST_PLANS", 250 / TEST_STRIDE);
    for (seed_in_hand = first; seed_in_hand < first + count; seed_in_hand++)
        check_seed(*state, seed_in_hand, count == 1);
}

typedef struct {
    nk_plan *plan;
    int64_t allocations;
} faulty_query;

static nk_status run_with_a_fault(nk_ctx *ctx, void *state)
{
    const faulty_query *self = state;
    NK_AUTO(nk_table) *table = NULL;
    nk_pool_fail_after(ctx->pool, nk_rank(ctx) == 1 ? self->allocations : -1);
    return nk_execute(ctx, 1, &self->plan, &(nk_query_options){true}, &table);
}

static void any_allocation_may_fail_on_one_rank(void **state)
{
    nk_ctx *ctx = *state;
    ctx->settings = (nk_settings){1, 1024, 4096};
    for (seed_in_hand = 0; seed_in_hand < 8; seed_in_hand += TEST_STRIDE) {
        AUTO_RANDOM_PLANS plans = {.kit.ctx = ctx, .seed = seed_in_hand << 24};
        test_plans_generate(&plans);
        nk_error errors[2] = {{NK_NO_MEMORY}, {NK_NO_MEMORY}};
        faulty_query self = {plans.nodes[plans.count - 1].plan};
        for (; errors[1].status != NK_OK; self.allocations += 3 * TEST_STRIDE) {
            test_run_ranks(ctx, NK_COUNT(errors), run_with_a_fault, &self, errors);
            assert_true(errors[1].status == NK_OK || errors[1].status == NK_NO_MEMORY);
            ctx->error = errors[0];
            if (errors[0].status != NK_OK)
                assert_message_has(ctx, "memory");
        }
        assert_int_equal(errors[0].status, NK_OK);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(plans_give_the_same_rows_on_any_number_of_ranks),
                                       TEST(any_allocation_may_fail_on_one_rank)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (failures)
        print_error("to see a plan: NOCK_TEST_PLANS=1 NOCK_TEST_SEED=%llu\n",
                    (unsigned long long)seed_in_hand);
    return failures;
}
