/* Pools charge every byte to all their ancestors, and refuse cleanly. */
#include <string.h>

#include "base/pages.h"
#include "base/threads.h"
#include "support/harness.h"

static const int64_t SIZES[] = {0, 1, 63, 64, 1000, 32 << 10, (1 << 20) + 1, 5 << 20};

static void blocks_are_aligned_padded_and_charged(void **state)
{
    nk_ctx *ctx = *state;
    for (int i = 0; i < NK_COUNT(SIZES); i++) {
        const int64_t before = nk_pool_current(nk_pool_process());
        char *block = nk_alloc(ctx, SIZES[i], 1);
        assert_non_null(block);
        assert_int_equal((uintptr_t)block % NK_ALIGNMENT, 0);
        memset(block, 0xff, (size_t)SIZES[i] + NK_PADDING);
        assert_in_range(nk_pool_current(ctx->pool), SIZES[i] + NK_PADDING, SIZES[i] * 5 / 4 + 512);
        assert_int_equal(nk_pool_current(nk_pool_process()) - before, nk_pool_current(ctx->pool));
        nk_free(block);
        assert_int_equal(nk_pool_current(nk_pool_process()), before);
    }
    nk_free(NULL);
}

static void zeroed_blocks_are_zero_even_when_reused(void **state)
{
    nk_ctx *ctx = *state;
    for (int i = 1; i < NK_COUNT(SIZES); i++) {
        for (int round = 0; round < 3; round++) {
            char *block = nk_alloc_zeroed(ctx, SIZES[i], 1);
            assert_non_null(block);
            assert_true(block[0] == 0 && memcmp(block, block + 1, (size_t)SIZES[i] - 1) == 0);
            memset(block, 0xff, (size_t)SIZES[i]);
            nk_free(block);
            if (round == 1)
                nk_pages_trim(0);
        }
    }
}

static void the_peak_stays_until_it_is_reset(void **state)
{
    nk_ctx *ctx = *state;
    NK_AUTO_FREE void *kept = nk_alloc(ctx, 100, 1);
    nk_free(nk_alloc(ctx, 10000, 1));
    assert_true(nk_pool_peak(ctx->pool) >= 10100);
    nk_pool_reset_peak(ctx->pool);
    assert_non_null(kept);
    assert_int_equal(nk_pool_peak(ctx->pool), nk_pool_current(ctx->pool));
}

static void an_ancestors_limit_refuses_and_charges_nobody(void **state)
{
    nk_ctx *ctx = *state;
    NK_AUTO(nk_pool) *child = NULL;
    assert_ok(ctx, nk_pool_new(ctx, ctx->pool, "operator", &child));
    assert_int_equal(nk_pool_limit(child), INT64_MAX);
    nk_pool_set_limit(ctx->pool, 4096);
    assert_int_equal(nk_pool_limit(child), 4096);
    nk_ctx inner;
    nk_ctx_init(&inner, child, ctx->settings, NULL);
    NK_AUTO_FREE void *first = nk_alloc(&inner, 3000, 1);
    assert_non_null(first);
    const int64_t held = nk_pool_current(child);

    assert_null(nk_alloc(&inner, 3000, 1));
    assert_int_equal(inner.error.status, NK_NO_MEMORY);
    assert_message_has(&inner, "operator");
    assert_message_has(&inner, "limit of 4.0 KiB");
    assert_int_equal(nk_pool_current(child), held);
    assert_int_equal(nk_pool_current(ctx->pool), held);
    assert_int_equal(nk_pool_peak(ctx->pool), held);
}

static void impossible_sizes_are_refused(void **state)
{
    nk_ctx *ctx = *state;
    assert_null(nk_alloc(ctx, -1, 8));
    assert_null(nk_alloc(ctx, INT64_MAX, 1));
    assert_null(nk_alloc_zeroed(ctx, INT64_MAX / 4, 16));
    assert_int_equal(ctx->error.status, NK_NO_MEMORY);
}

static void realloc_keeps_the_bytes_and_on_failure_the_block(void **state)
{
    nk_ctx *ctx = *state;
    char *block = nk_realloc(ctx, NULL, 6, 1);
    memcpy(block, "quick", 6);
    block = nk_realloc(ctx, block, 100000, 1);
    assert_string_equal(block, "quick");
    nk_pool_fail_after(ctx->pool, 0);
    assert_null(nk_realloc(ctx, block, 200000, 1));
    block = nk_realloc(ctx, block, 3, 1);
    assert_memory_equal(block, "qui", 3);
    nk_free(block);
}

static void exactly_the_chosen_allocation_fails(void **state)
{
    nk_ctx *ctx = *state;
    nk_pool_fail_after(ctx->pool, 2);
    for (int i = 0; i < 5; i++) {
        NK_AUTO_FREE void *block = nk_alloc(ctx, 1, 1);
        assert_int_equal(block == NULL, i == 2);
    }
}

static void a_block_outlives_its_pools_owner(void **state)
{
    nk_ctx *ctx = *state;
    nk_ctx inner = *ctx;
    assert_ok(ctx, nk_pool_new(ctx, ctx->pool, "query", &inner.pool));
    void *result = nk_alloc(&inner, 500, 1);
    nk_pool_unref(inner.pool);
    assert_true(nk_pool_current(ctx->pool) >= 500);
    nk_free(result);
}

static nk_status churn(nk_ctx *ctx, void *shared, int64_t index)
{
    void *_Atomic *slot = shared;
    nk_free(atomic_exchange(slot, nk_alloc(ctx, 1 + index * 37 % 50000, 1)));
    return NK_OK;
}

static void threads_free_each_others_blocks_within_the_limit(void **state)
{
    nk_ctx *ctx = *state;
    void *_Atomic slot = NULL;
    nk_pool_set_limit(ctx->pool, 100000);
    assert_ok(ctx, nk_parallel_for(ctx, 20000, churn, (void *)&slot));
    nk_free(atomic_load(&slot));
    assert_in_range(nk_pool_peak(ctx->pool), 49000, 100000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(blocks_are_aligned_padded_and_charged),
        TEST(zeroed_blocks_are_zero_even_when_reused),
        TEST(the_peak_stays_until_it_is_reset),
        TEST(an_ancestors_limit_refuses_and_charges_nobody),
        TEST(impossible_sizes_are_refused),
        TEST(realloc_keeps_the_bytes_and_on_failure_the_block),
        TEST(exactly_the_chosen_allocation_fails),
        TEST(a_block_outlives_its_pools_owner),
        TEST(threads_free_each_others_blocks_within_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
