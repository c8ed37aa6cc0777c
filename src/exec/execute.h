/* Running plans: the engine's entry point. Memory is charged to ctx->pool. */
#pragma once

#include "plan/plan.h"

typedef struct {
    bool optimize;
    /* Nodes that the host expects to be asked about again, in any order. The highest one under the plans is
     * computed first and kept, with the columns that the plans need, if it is small and costly to repeat. */
    int keep_count;
    nk_plan *const *keep;
    bool in_shares; /* as in exec/prepare.h */
} nk_query_options;

/* Runs `count` plans together, sharing work, and writes a new table for each to `out`.
 *
 * Each column of a result is one chunk at offset 0, in writable buffers that nothing else refers to:
 * NK_LAYOUT_VALUES (bools are bytes) or, for strings, NK_LAYOUT_OFFSETS64. Its null_count is exact; it has
 * NK_NULLS_MASK, with bytes of 0 and 1, if that is positive and NK_NULLS_NONE otherwise. */
NK_CHECKED nk_status nk_execute(nk_ctx *ctx, int count, nk_plan *const *plans,
                                const nk_query_options *options, nk_table **out);

/* The plan that nk_execute would run, as text to free with nk_free. With `analyze` it is run, and each line
 * gains the rows, time and memory measured. */
NK_CHECKED nk_status nk_explain(nk_ctx *ctx, nk_plan *plan, const nk_query_options *options, bool analyze,
                                char **out);
