/* Joint steps end alike on every rank, whatever goes wrong on one. */
#include <string.h>

#include "cluster/channel.h"
#include "cluster/collectives.h"
#include "support/ranks.h"

#define REQUIRE(condition)                                     \
    do {                                                       \
        if (!(condition))                                      \
            return NK_FAIL(ctx, NK_INVALID, "%s", #condition); \
    } while (0)

enum {
    WORDS = 700001
};

static nk_status count_and_merge(nk_ctx *ctx, void *state)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t *starts;
    NK_TRY(nk_all_starts(ctx, 10 + nk_rank(ctx), &starts));
    for (int rank = 0; rank < nk_ranks(ctx); rank++)
        REQUIRE(starts[rank + 1] - starts[rank] == 10 + rank);
    const int64_t count = *(int64_t *)state;
    uint64_t *words;
    NK_SCRATCH(ctx, words, count);
    for (int64_t i = 0; i < count; i++)
        words[i] = (uint64_t)i << 8 | 1U << nk_rank(ctx);
    NK_TRY(nk_all_or(ctx, words, count));
    for (int64_t i = 0; i < count; i++)
        REQUIRE(words[i] == ((uint64_t)i << 8 | ((1U << nk_ranks(ctx)) - 1)));
    return NK_OK;
}

static nk_status merge_bitmaps(nk_ctx *ctx, void *state)
{
    NK_TRY(nk_together(ctx, "a merge", 0, count_and_merge, &(int64_t){2}));
    return nk_together(ctx, "a merge", 0, count_and_merge, &(int64_t){WORDS});
}

static void collectives_give_every_rank_the_same(void **state)
{
    for (int ranks = 1; ranks <= 3; ranks++)
        test_all_ranks(*state, ranks, merge_bitmaps, NULL);
}

static nk_status flood(nk_ctx *ctx, void *state)
{
    const int channel = nk_channel_open(ctx);
    int64_t block[512];
    for (int64_t i = 0; i < 50; i++) {
        for (int w = 0; w < NK_COUNT(block); w++)
            block[w] = i * w + nk_rank(ctx);
        NK_TRY(nk_channel_send(ctx, channel, NK_EVERY_RANK, i, 0, block, sizeof block));
    }
    NK_TRY(nk_channel_close(ctx, channel));
    for (int rounds = 0; !nk_channel_inbox(ctx, channel).is_closed;)
        NK_TRY(nk_cluster_idle(ctx, &rounds));
    REQUIRE(nk_pool_spilled(ctx->pool) > 0);
    int64_t next[TEST_MOST_RANKS] = {0};
    for (int i = 0; i < 50 * nk_ranks(ctx); i++) {
        __attribute__((cleanup(nk_letter_destroy))) nk_letter letter = {0};
        const uint8_t *bytes;
        REQUIRE(nk_channel_take(ctx, channel, 1, &letter) == 1);
        REQUIRE(letter.label == next[letter.from]++);
        NK_TRY(nk_letter_read(ctx, &letter, &bytes));
        REQUIRE(((const int64_t *)bytes)[511] == letter.label * 511 + letter.from);
    }
    return NK_OK;
}

static nk_status flood_within_a_limit(nk_ctx *ctx, void *state)
{
    ctx->settings.spill_bytes = 20000;
    return nk_together(ctx, "a flood", 0, flood, NULL);
}

static void letters_keep_their_order_and_spill(void **state)
{
    test_all_ranks(*state, 3, flood_within_a_limit, NULL);
}

static nk_status fail_on_some(nk_ctx *ctx, void *state)
{
    if (nk_rank(ctx) == 1)
        return NK_FAIL(ctx, NK_OVERFLOW, "too much");
    if (nk_rank(ctx) == 2)
        return count_and_merge(ctx, &(int64_t){WORDS});
    for (;;) /* a computation that never communicates */
        NK_TRY(nk_ctx_check(ctx));
}

static nk_status fail_and_go_on(nk_ctx *ctx, void *state)
{
    REQUIRE(nk_together(ctx, "a failure", 0, fail_on_some, NULL) == NK_OVERFLOW);
    REQUIRE(strcmp(ctx->error.message, "too much") == 0);
    return nk_together(ctx, "a merge", 0, count_and_merge, &(int64_t){100});
}

static void an_error_on_one_rank_is_the_error_of_all(void **state)
{
    test_all_ranks(*state, 4, fail_and_go_on, NULL);
}

static nk_status part_ways(nk_ctx *ctx, void *state)
{
    return nk_together(ctx, nk_rank(ctx) == 2 ? "a write" : "a query", 0, count_and_merge, &(int64_t){1});
}

static nk_status part_ways_within(nk_ctx *ctx, void *state)
{
    return nk_together(ctx, "a step", 0, part_ways, NULL);
}

static nk_status end_early(nk_ctx *ctx, void *cause)
{
    NK_TRY(nk_together(ctx, "a merge", 0, count_and_merge, &(int64_t){1}));
    if (nk_rank(ctx) == 1)
        return cause ? NK_FAIL(ctx, NK_IO, "%s", (const char *)cause) : NK_OK;
    return nk_together(ctx, "a merge", 0, count_and_merge, &(int64_t){1});
}

static void assert_first_rank_hears(nk_ctx *ctx, nk_joint_work work, void *state, const char *part)
{
    nk_error errors[3];
    test_run_ranks(ctx, NK_COUNT(errors), work, state, errors);
    assert_int_equal(errors[0].status, NK_INVALID);
    assert_int_equal(errors[2].status, NK_INVALID);
    ctx->error = errors[0];
    assert_message_has(ctx, part);
}

static void ranks_that_part_ways_are_told_so(void **state)
{
    assert_first_rank_hears(*state, part_ways, NULL, "rank 0 has come to a query, and rank 2 to a write");
    assert_first_rank_hears(*state, part_ways_within, NULL,
                            "rank 0 has come to a query, and rank 2 to a write");
    assert_first_rank_hears(*state, end_early, NULL,
                            "rank 1 has ended without joining the others for a merge");
    assert_first_rank_hears(*state, end_early, "no such file", "no such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(collectives_give_every_rank_the_same),
        TEST(letters_keep_their_order_and_spill),
        TEST(an_error_on_one_rank_is_the_error_of_all),
        TEST(ranks_that_part_ways_are_told_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
