/* Collectives, over channels, so that they end when a rank fails as all other waiting does. */
#include "cluster/collectives.h"

#include "cluster/channel.h"

enum {
    /* Of each rank's part of a bitmap, at a time. */
    WORDS_AT_ONCE = 1 << 17
};

nk_status nk_await_letter(nk_ctx *ctx, int channel, int *from, nk_bytes *out)
{
    __attribute__((cleanup(nk_letter_destroy))) nk_letter letter = {0};
    for (int rounds = 0; nk_channel_take(ctx, channel, 1, &letter) == 0;)
        NK_TRY(nk_cluster_idle(ctx, &rounds));
    const uint8_t *bytes;
    NK_TRY(nk_letter_read(ctx, &letter, &bytes));
    NK_ASSIGN_MEMORY(bytes, nk_arena_copy(ctx, &ctx->scratch, bytes, letter.size));
    *from = letter.from;
    *out = nk_bytes_of(bytes, letter.size);
    return NK_OK;
}

nk_status nk_all_gather_bytes(nk_ctx *ctx, const void *own, int64_t size, nk_bytes **out)
{
    NK_SCRATCH(ctx, *out, nk_ranks(ctx));
    if (!ctx->settings.cluster) {
        NK_ASSIGN_MEMORY(own, nk_arena_copy(ctx, &ctx->scratch, own, size));
        **out = nk_bytes_of(own, size);
        return NK_OK;
    }
    const int channel = nk_channel_open(ctx);
    NK_TRY(nk_channel_send(ctx, channel, NK_EVERY_RANK, 0, 0, own, size));
    for (int i = 0; i < nk_ranks(ctx); i++) {
        int from;
        nk_bytes bytes;
        NK_TRY(nk_await_letter(ctx, channel, &from, &bytes));
        (*out)[from] = bytes;
    }
    return NK_OK;
}

nk_status nk_all_gather(nk_ctx *ctx, const void *own, int64_t size, void *out)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_bytes *all;
    NK_TRY(nk_all_gather_bytes(ctx, own, size, &all));
    for (int rank = 0; rank < nk_ranks(ctx); rank++) {
        if (nk_bytes_left(&all[rank]) != size)
            return NK_FAIL(ctx, NK_INVALID, "rank %d is out of step with this one", rank);
        memcpy((char *)out + rank * size, all[rank].next, (size_t)size);
    }
    return NK_OK;
}

nk_status nk_all_starts(nk_ctx *ctx, int64_t count, int64_t **out)
{
    NK_SCRATCH_ZEROED(ctx, *out, nk_ranks(ctx) + 1);
    NK_TRY(nk_all_gather(ctx, &count, sizeof count, *out + 1));
    for (int rank = 0; rank < nk_ranks(ctx); rank++)
        (*out)[rank + 1] += (*out)[rank];
    return NK_OK;
}

static nk_status send_part(nk_ctx *ctx, int channel, int to, const uint64_t *words, int64_t count, int part)
{
    const int64_t first = count * part / nk_ranks(ctx);
    const int64_t end = count * (part + 1) / nk_ranks(ctx);
    return nk_channel_send(ctx, channel, to, 0, 0, words + first, (end - first) * (int64_t)sizeof *words);
}

/* Takes a letter from each other rank: its own part of the words if `are_theirs`, else this rank's. */
static nk_status add_parts(nk_ctx *ctx, int channel, bool are_theirs, uint64_t *words, int64_t count)
{
    for (int i = 1; i < nk_ranks(ctx); i++) {
        NK_SCRATCH_SCOPE(ctx);
        int from;
        nk_bytes bytes;
        NK_TRY(nk_await_letter(ctx, channel, &from, &bytes));
        uint64_t *restrict part = words + count * (are_theirs ? from : nk_rank(ctx)) / nk_ranks(ctx);
        const uint64_t *theirs = (const uint64_t *)bytes.next;
        for (int64_t w = 0, end = nk_bytes_left(&bytes) / (int64_t)sizeof *words; w < end; w++)
            part[w] |= theirs[w];
    }
    return NK_OK;
}

/* Each rank merges one part and hands it round, so each sends about twice the bitmap however many there are.
 */
nk_status nk_all_or(nk_ctx *ctx, uint64_t *words, int64_t count)
{
    const int64_t most = (int64_t)WORDS_AT_ONCE * nk_ranks(ctx);
    for (; nk_ranks(ctx) > 1 && count > 0; words += most, count -= most) {
        const int64_t some = NK_MIN(count, most);
        const int inward = nk_channel_open(ctx);
        const int outward = nk_channel_open(ctx);
        for (int rank = 0; rank < nk_ranks(ctx); rank++) {
            if (rank != nk_rank(ctx))
                NK_TRY(send_part(ctx, inward, rank, words, some, rank));
        }
        NK_TRY(add_parts(ctx, inward, false, words, some));
        NK_TRY(send_part(ctx, outward, NK_OTHER_RANKS, words, some, nk_rank(ctx)));
        NK_TRY(add_parts(ctx, outward, true, words, some));
        if (some == count)
            break;
    }
    return NK_OK;
}
