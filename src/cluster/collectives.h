/* Small things that all ranks compute together. Every rank makes the same calls in the same order, within a
 * joint step and on the thread that began it. */
#pragma once

#include "base/bytes.h"
#include "cluster/cluster.h"

/* Every rank's bytes, by rank, aligned and in ctx->scratch. Their sizes may differ. */
NK_CHECKED nk_status nk_all_gather_bytes(nk_ctx *ctx, const void *own, int64_t size, nk_bytes **out);
/* The same for values of one size, which are written side by side. */
NK_CHECKED nk_status nk_all_gather(nk_ctx *ctx, const void *own, int64_t size, void *out);
/* The sums of the counts before each rank, and then the sum of all, in ctx->scratch. */
NK_CHECKED nk_status nk_all_starts(nk_ctx *ctx, int64_t count, int64_t **out);
/* Sets each bit that is set on any rank. */
NK_CHECKED nk_status nk_all_or(nk_ctx *ctx, uint64_t *words, int64_t count);
/* Waits for one letter on a channel, and copies it to ctx->scratch. `*from` is its sender. */
NK_CHECKED nk_status nk_await_letter(nk_ctx *ctx, int channel, int *from, nk_bytes *out);
