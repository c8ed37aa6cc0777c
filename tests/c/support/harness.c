/* Contexts for tests, and fault injection. */
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

int test_setup(void **state)
{
    nk_ctx *ctx = malloc(sizeof *ctx);
    if (!ctx)
        return -1;
    nk_ctx_init(ctx, nk_pool_process(), nk_settings_default(), NULL);
    ctx->settings.threads = 4;
    *state = ctx;
    return nk_pool_new(ctx, nk_pool_process(), "test", &ctx->pool) == NK_OK ? 0 : -1;
}

int test_teardown(void **state)
{
    nk_ctx *ctx = *state;
    nk_ctx_destroy(ctx);
    const int64_t leaked = nk_pool_current(ctx->pool);
    if (leaked)
        print_error("%lld bytes leaked\n", (long long)leaked);
    nk_pool_unref(ctx->pool);
    free(ctx);
    return leaked ? -1 : 0;
}

void assert_message_has(const nk_ctx *ctx, const char *part)
{
    if (!strstr(ctx->error.message, part))
        fail_msg("\"%s\" lacks \"%s\"", ctx->error.message, part);
}

void assert_survives_allocation_failures(nk_ctx *ctx, nk_status (*work)(nk_ctx *ctx, void *argument),
                                         void *argument)
{
    for (int64_t count = 0;; count += TEST_STRIDE) {
        NK_AUTO(nk_pool) *pool = NULL;
        assert_ok(ctx, nk_pool_new(ctx, ctx->pool, "attempt", &pool));
        nk_pool_fail_after(pool, count);
        nk_ctx attempt;
        nk_ctx_init(&attempt, pool, ctx->settings, NULL);
        const nk_status status = work(&attempt, argument);
        nk_ctx_destroy(&attempt);
        if (nk_pool_current(pool) != 0)
            fail_msg("failing allocation %lld leaks %lld bytes", (long long)count,
                     (long long)nk_pool_current(pool));
        if (status == NK_OK) {
            assert_true(count > 0);
            return;
        }
        if (status != NK_NO_MEMORY)
            fail_msg("failing allocation %lld gives: %s", (long long)count, attempt.error.message);
        assert_message_has(&attempt, "memory");
    }
}

uint64_t test_random(uint64_t *seed)
{
    return nk_hash_word(++*seed);
}

uint64_t test_setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}
