/* Passes over held rows that are cut into blocks, for all threads: stable radix partitioning, and simpler
 * ones. */
#pragma once

#include "column/vector.h"

/* Writes the numbers 0 to count - 1 to `rows`, grouped by labels[row] >> shift, which is less than
 * `partitions`, and ascending within each group. Partition p is rows[starts[p]] up to rows[starts[p + 1]]. */
NK_CHECKED nk_status nk_partition(nk_ctx *ctx, const uint32_t *labels, int64_t count, int shift,
                                  int64_t partitions, uint32_t *rows, int64_t *starts);

/* How many blocks to cut `rows` rows into, for a pass that keeps some state per block. */
NK_INLINE int64_t nk_block_count(const nk_ctx *ctx, int64_t rows)
{
    const int64_t most = ctx->settings.threads == 1 ? 1 : 4 * (int64_t)ctx->settings.threads;
    /* Blocks also bound the time between two checks for cancellation. */
    return NK_MAX((rows >> 21) + 1, NK_MIN(most, rows / ctx->settings.morsel_rows + 1));
}

NK_INLINE int64_t nk_block_start(int64_t rows, int64_t blocks, int64_t block)
{
    return rows * block / blocks;
}

/* memset, on all threads if there is enough to share out. */
NK_CHECKED nk_status nk_parallel_clear(nk_ctx *ctx, void *memory, int64_t bytes);
/* The least and greatest of the valid values, likewise; min > max if there is none. */
NK_CHECKED nk_status nk_parallel_range(nk_ctx *ctx, const nk_vector *integers, int64_t *min, int64_t *max);

/* Turns counts[block][partition] into where that block's rows of that partition begin, and fills `starts`. */
void nk_partition_offsets(int64_t *counts, int64_t blocks, int64_t partitions, int64_t *starts);
