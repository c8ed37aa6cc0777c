/* Claims, and queries that wait for each other's memory. */
#include <unistd.h>

#include "base/sharing.h"
#include "base/threads.h"
#include "support/harness.h"

enum {
    MIB = 1 << 20
};

static void a_claim_leaves_less_for_the_next(void **state)
{
    nk_ctx *ctx = *state;
    nk_pool_set_limit(ctx->pool, 64 * MIB);
    const int64_t most = nk_claimable(ctx);
    assert_in_range(most, 16 * MIB, 48 * MIB);
    nk_claim claim = {0};
    assert_false(nk_claim_raise(ctx, &claim, ctx->pool, 0, most + 1));
    assert_true(nk_claim_raise(ctx, &claim, ctx->pool, 0, most));
    const int64_t rest = nk_claimable(ctx);
    assert_in_range(rest, 1, most / 2);
    /* What was claimed does not count twice once it is used. */
    void *block = nk_alloc(ctx, 8, MIB);
    assert_int_equal(nk_claimable(ctx), rest);
    nk_free(block);
    nk_claim_end(&claim);
    assert_int_equal(nk_claimable(ctx), most);
}

typedef struct {
    nk_pool *pool;
    atomic_bool has_started;
    bool has_memory;
} rival;

static void *need_the_same_memory(void *argument)
{
    rival *self = argument;
    nk_ctx ctx;
    nk_ticket *ticket = NULL;
    nk_ctx_init(&ctx, self->pool, (nk_settings){1, 1, 1}, NULL);
    const nk_status status = nk_ticket_new(&ctx, &ticket);
    atomic_store(&self->has_started, true);
    if (status == NK_OK) {
        ctx.pool = nk_ticket_pool(ticket);
        void *block = nk_alloc(&ctx, 40, MIB);
        self->has_memory = block;
        nk_free(block);
    }
    nk_ticket_free(ticket);
    return NULL;
}

static void an_allocation_waits_for_a_query_that_runs_but_not_for_a_paused_one(void **state)
{
    nk_ctx *ctx = *state;
    nk_pool_set_limit(ctx->pool, 64 * MIB);
    ctx->settings.threads = 1;
    for (int is_paused = 0; is_paused < 2; is_paused++) {
        rival other = {ctx->pool};
        nk_ticket *ticket = NULL;
        pthread_t thread;
        assert_ok(ctx, nk_ticket_new(ctx, &ticket));
        NK_POOL_SCOPE(ctx, nk_ticket_pool(ticket));
        void *block = nk_alloc(ctx, 40, MIB);
        nk_query_pause(ctx, is_paused);
        assert_ok(ctx, nk_thread_start(ctx, need_the_same_memory, &other, &thread));
        if (is_paused)
            pthread_join(thread, NULL);
        while (!atomic_load(&other.has_started))
            usleep(1000);
        usleep(10 * 1000);
        nk_free(block);
        if (!is_paused)
            pthread_join(thread, NULL);
        nk_ticket_free(ticket);
        assert_int_equal(other.has_memory, !is_paused);
    }
}

static void a_query_waits_its_turn_while_another_works_without_allocating(void **state)
{
    nk_ctx *ctx = *state;
    nk_pool_set_limit(ctx->pool, 48 * MIB);
    ctx->settings.threads = 1;
    ctx->control = &(nk_control){0};
    rival other = {ctx->pool};
    nk_ticket *ticket = NULL;
    pthread_t thread;
    assert_ok(ctx, nk_ticket_new(ctx, &ticket));
    assert_ok(ctx, nk_thread_start(ctx, need_the_same_memory, &other, &thread));
    for (int i = 0; i < 1500; i++) { /* longer than a waiter's patience */
        nk_progress_add(ctx, 1);
        usleep(1000);
    }
    const bool started_early = atomic_load(&other.has_started);
    nk_ticket_free(ticket);
    pthread_join(thread, NULL);
    ctx->control = NULL;
    assert_true(!started_early && other.has_memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_claim_leaves_less_for_the_next),
        TEST(an_allocation_waits_for_a_query_that_runs_but_not_for_a_paused_one),
        TEST(a_query_waits_its_turn_while_another_works_without_allocating),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
