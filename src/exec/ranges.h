/* Cutting rows into ranges of a sort's keys, by a sample. Rows with equal keys are told apart by their
 * positions, so a sort of each range is stable as a whole, and a key that many rows share is cut up like any
 * other range. */
#pragma once

#include "exec/rowset.h"

typedef struct {
    const nk_vector *columns;
    uint64_t **words;
} nk_keyed_rows;

/* It lives in ctx->scratch, and borrows the keys and the sample. */
typedef struct {
    int key_count; /* at least 1 */
    const nk_sort_key *keys;
    int *key_columns;
    int64_t border_count;
    nk_keyed_rows borders; /* the first row of each range but the first */
    const int64_t *border_positions;
} nk_ranges;

NK_CHECKED nk_status nk_ranges_init(nk_ctx *ctx, int key_count, const nk_sort_key *keys, nk_ranges *out);
/* Into at least two ranges. `sample` has some rows, in order: their keys and then their positions. */
NK_CHECKED nk_status nk_ranges_cut(nk_ctx *ctx, nk_ranges *ranges, const nk_rowset *sample, int count);
/* The range of each row of a batch that starts at `position`, in ctx->scratch. */
NK_CHECKED nk_status nk_ranges_find(nk_ctx *ctx, const nk_ranges *ranges, const nk_batch *batch,
                                    int64_t position, uint32_t **out);
