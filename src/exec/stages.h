/* Sorting rows into blocks for several targets: tapes, or other ranks. */
#pragma once

#include "exec/tape_block.h"

typedef struct {
    int count;            /* of targets */
    int lanes;            /* one for each thread that may add rows */
    int64_t buffer_bytes; /* for all of them together */
    /* Gets each block that is complete, on the thread that has its lane. `block.offset` is not set. */
    nk_status (*take)(nk_ctx *ctx, void *owner, int lane, int target, nk_tape_block block,
                      const uint8_t *bytes);
    bool (*compresses)(const nk_ctx *ctx, void *owner); /* may be NULL */
    void *owner;
} nk_stages_spec;

typedef struct nk_stages nk_stages;

/* Borrows `fields`. */
NK_CHECKED nk_status nk_stages_new(nk_ctx *ctx, int column_count, const nk_field *fields, nk_stages_spec spec,
                                   nk_stages **out);
void nk_stages_free(nk_stages *stages);

/* Adds each row for the target that its label names, or for the first if `labels` is NULL. A label equal to
 * the number of targets drops the row. A target's rows are in order once its blocks are, by their morsels and
 * then as they came. */
NK_CHECKED nk_status nk_stages_add(nk_ctx *ctx, nk_stages *stages, int lane, const nk_batch *batch,
                                   const uint32_t *labels, int64_t morsel);
/* Completes all blocks. */
NK_CHECKED nk_status nk_stages_flush(nk_ctx *ctx, nk_stages *stages);
